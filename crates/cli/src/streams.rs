//! Standard output and standard error. Text is always styled, and loses its colours here if the stream takes none.

use std::io::{ErrorKind, Write};

use console::{Style, strip_ansi_codes};
use serde::Serialize;

use crate::failure::Failure;

/// The start of every style.
pub fn style() -> Style {
    Style::new().force_styling(true)
}

/// Writes bytes to standard output as they are. A reader that has gone, as `head` does, is no failure.
pub fn data(bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::io("write to standard output")(error)),
        _ => Ok(()),
    }
}

pub fn json(value: &impl Serialize) -> Result<(), Failure> {
    let text = serde_json::to_string_pretty(value).map_err(|error| Failure::new(format!("cannot write JSON: {error}")));
    data(text? + "\n")
}

/// Writes styled lines to standard output.
pub fn out(text: &str) -> Result<(), Failure> {
    data(lines(text, console::colors_enabled()))
}

/// Writes styled lines to standard error. A failure there has nowhere to be told, and must not stop a run.
pub fn log(text: &str) {
    let _ = std::io::stderr().lock().write_all(lines(text, console::colors_enabled_stderr()).as_bytes());
}

pub fn lines(text: &str, coloured: bool) -> String {
    let text = if coloured { text.into() } else { strip_ansi_codes(text) };
    format!("{text}\n")
}
