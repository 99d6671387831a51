//! Internal to eksact: drivers on the AWS SDK. No other crate uses the SDK.

mod account;
mod addons;
mod adoption;
mod client;
mod cluster;
mod credentials;
mod details;
mod fan_out;
pub mod fault;
mod iam;
mod identity;
mod instances;
mod karpenter;
mod leftovers;
mod managed_resources;
mod mfa;
mod named;
mod network;
mod nodes;
mod parameters;
mod pods;
mod preflight;
mod prices;
mod sharing;
mod stacks;
pub mod tagging;
mod token;
mod users;

use eksact_model::Ports;

pub use client::{Aws, Settings};
pub use mfa::AskForCode;

impl Aws {
    /// Adds every AWS driver and handler.
    pub fn register(&self, ports: &mut Ports) {
        eksact_model::resources::add_aws_drivers(ports, self);
        let areas = [
            account::register,
            parameters::register,
            named::register,
            network::register,
            iam::register,
            cluster::register,
            addons::register,
            pods::register,
            nodes::register,
            instances::register,
            karpenter::register,
            stacks::register,
            leftovers::register,
            users::register,
            adoption::register,
            preflight::register,
            prices::register,
            details::register,
        ];
        for register in areas {
            register(self, ports);
        }
    }
}
