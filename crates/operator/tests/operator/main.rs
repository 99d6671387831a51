//! The operator's parts that need no cluster.
#![cfg(test)]

mod accounts;
mod impact;
mod report;
mod schedule;
mod slots;
mod windows;
