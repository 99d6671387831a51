//! Internal to eksact: a strict local stand-in for AWS, with real Kubernetes control planes.
//!
//! It is written from AWS's API models and documentation, and shares no code with the rest of eksact.

mod account;
mod account_id;
mod authorization;
mod autoscaling;
mod cloud;
mod cloudformation;
mod control;
mod dispatch;
mod ec2;
mod eks;
mod elb;
mod error;
mod events;
mod faults;
mod floor;
mod hold;
mod iam;
mod ids;
mod karpenter;
mod keys;
mod kms;
mod kubernetes;
mod lifecycle;
mod logs;
mod operation;
mod prices;
mod quotas;
mod region;
pub mod rehearsal;
mod roles_anywhere;
mod server;
mod shared;
mod signature;
mod spread;
mod sqs;
mod ssm;
mod sts;
mod token;
mod wire;

pub use kubernetes::{BinariesError, helm, kubectl_off_path};
pub use lifecycle::{Running, SandboxCommand, SandboxError, StartOptions, Throwaway, ensure_running, run, start_in};
