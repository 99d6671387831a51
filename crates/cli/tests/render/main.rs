//! The command's text.
#![cfg(test)]

mod impact;
mod markup;
mod table;
