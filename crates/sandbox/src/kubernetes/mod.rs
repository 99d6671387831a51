//! Real Kubernetes control planes on loopback, and a plain JSON client for them. Nothing here knows of AWS.

mod api;
mod binaries;
mod control_plane;
mod gate;
mod json;
mod kubelet;
mod mirror;
mod pki;
mod process;
mod webhook;

pub(crate) use api::{Api, ApiError, path_of};
pub(crate) use binaries::{Binaries, binaries};
pub use binaries::{BinariesError, ensure_binaries, helm, kubectl_off_path};
pub(crate) use control_plane::{ControlPlane, Settings, Tuning};
pub(crate) use gate::Gate;
pub use json::workload_of;
pub(crate) use json::{Json, overlay, without_nulls};
pub(crate) use kubelet::KubeletStart;
pub(crate) use mirror::{Kind, Mirror, Object};
pub(crate) use pki::Pki;
pub(crate) use webhook::{Attempt, Reviewer, User};
