//! Parses what a caller accepts.

use eksact_model::{Acceptance, AcceptanceError};

use crate::{Error, ErrorKind};

pub(crate) fn parse(names: &[String]) -> Result<Vec<Acceptance>, Error> {
    let parse = |name: &String| {
        name.parse().map_err(|error: AcceptanceError| {
            Error::new(ErrorKind::InvalidInput, format!("--accept {name:?} {error}")).remedied_by(error.remedy())
        })
    };
    names.iter().map(parse).collect()
}
