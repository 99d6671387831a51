//! What is installed in the cluster: Kubernetes objects and Helm releases.

mod chart;
mod hook;
mod object;
pub mod readiness;
mod release;
mod scaling;
mod settings;
mod tasks;

pub use chart::{Chart, ChartFacts, FindHelm, ReadChart, RenderChart, RenderedChart, Rendering};
pub use hook::Hook;
pub use object::{DryRunApply, KubernetesObject, ObjectFacts};
pub use release::{HelmRelease, ListReleases, ReleaseFacts};
pub use scaling::Scaling;
pub use settings::{NeededSettings, PodSetting};
pub use tasks::{AwaitReady, RunCommand};
