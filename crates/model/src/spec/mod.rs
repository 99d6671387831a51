//! The file, as typed data.
