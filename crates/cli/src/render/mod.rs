//! Turns the library's values into text.

mod changes;
pub mod checks;
pub mod dot;
pub mod findings;
pub mod markdown;
pub mod summary;
mod tags;
pub mod teardown;
pub mod text;
mod value;
pub mod words;
