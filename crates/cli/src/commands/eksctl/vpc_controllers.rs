//! `eksact utils install-vpc-controllers`.

use clap::Args;
use eksact::unstable::{delete_legacy_vpc_controller, legacy_vpc_controller};
use serde_json::json;

use crate::cloud::CloudArgs;
use crate::execution::Output;
use crate::failure::Failure;
use crate::render::words::count;
use crate::streams;

const OBSOLETE: &str =
    "Nothing was installed: the in-cluster VPC resource controller is obsolete, since EKS runs its own.
Add a Windows node group to the file, and `eksact apply` turns on all that it needs.
To remove a controller that was installed earlier, pass --delete.";

/// The flags of `utils install-vpc-controllers`.
#[derive(Debug, Args)]
pub struct InstallVpcControllers {
    /// The cluster's name
    #[arg(short, long, value_name = "NAME", alias = "name", required_if_eq("delete", "true"))]
    cluster: Option<String>,
    /// List the legacy controller's objects that are present
    #[arg(long)]
    delete: bool,
    /// With --delete, delete them
    #[arg(long)]
    approve: bool,
    #[command(flatten)]
    output: Output,
}

impl InstallVpcControllers {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let Some(name) = self.cluster.filter(|_| self.delete) else {
            self.output.say(OBSOLETE)?;
            return self.output.report(&json!({"objects": [], "deleted": false}));
        };
        let cloud = cloud.open().await?;
        let cluster = cloud.cluster(&name).await?;
        let objects = match self.approve {
            true => cloud.wait("deleting", delete_legacy_vpc_controller(&cloud.client, &cluster)).await?,
            false => cloud.read(legacy_vpc_controller(&cloud.client, &cluster)).await?,
        };
        for object in &objects {
            let namespace = object.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
            self.output.say(&format!("{} {namespace}{}", object.kind, object.name))?;
        }
        streams::log(&match (objects.len(), self.approve) {
            (0, _) => format!("Cluster {name} has nothing of the legacy controller."),
            (number, true) => format!("Deleted {}.", count(number, "object")),
            (number, false) => format!("Nothing was changed. To delete {}, pass --approve.", count(number, "object")),
        });
        self.output.report(&json!({"objects": objects, "deleted": self.approve}))
    }
}
