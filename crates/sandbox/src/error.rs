//! An error as AWS reports it.

use serde_json::{Map, Value};

pub type AwsResult<T> = Result<T, AwsError>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{code}: {message}")]
pub struct AwsError {
    pub status: u16,
    pub code: String,
    pub message: String,
    /// Further members of the error's shape. Only the JSON protocols carry them.
    pub fields: Map<String, Value>,
}

impl AwsError {
    pub fn new(status: u16, code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { status, code: code.into(), message: message.into(), fields: Map::new() }
    }

    pub fn bad(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(400, code, message)
    }

    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.fields.insert(field.to_owned(), value.into());
        self
    }
}

/// Returns a 400 error with this code and formatted message.
macro_rules! refuse {
    ($code:expr, $($message:tt)+) => {
        return Err($crate::error::AwsError::bad($code, format!($($message)+)))
    };
}
pub(crate) use refuse;
