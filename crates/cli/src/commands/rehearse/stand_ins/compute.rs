//! Images, SSH keys and KMS keys.

use serde_json::{Value, json};

use super::{Mention, StandIns, groups, is_id, text};
use crate::failure::Failure;

/// `ssh-ed25519` with a key of zeros, in base64 as EC2 takes it.
const PUBLIC_KEY: &str =
    "c3NoLWVkMjU1MTkgQUFBQUMzTnphQzFsWkRJMU5URTVBQUFBSUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUE=";

impl StandIns<'_> {
    pub(super) async fn compute(&mut self, file: &Value, mentions: &[Mention<'_>]) -> Result<(), Failure> {
        for group in groups(file) {
            let image = text(&group["ami"]);
            if is_id(image, "ami")
                && !self.swaps.contains_key(image)
                && let Some(official) = self.official_image(file, group).await?
            {
                self.is_new("image", image);
                self.swaps.insert(image.to_owned(), official);
            }
        }
        for &Mention { key, value } in mentions {
            match key {
                "publicKeyName" if self.is_new("key-pair", value) => {
                    self.call("ec2:ImportKeyPair", json!({"KeyName": value, "PublicKeyMaterial": PUBLIC_KEY})).await?;
                }
                "keyARN" | "volumeKmsKeyID" => self.make_key(value).await?,
                _ => {}
            }
        }
        Ok(())
    }

    /// `stated` is a key's or an alias's name or ARN.
    async fn make_key(&mut self, stated: &str) -> Result<(), Failure> {
        let (account, name) = match stated.split(':').collect::<Vec<_>>().as_slice() {
            &["arn", _, "kms", _, account, name] => (Some(account), name),
            _ => (None, stated),
        };
        let (_, ours) = self.account().await?;
        self.swaps.extend(account.map(|account| (account.to_owned(), ours)));
        let name = name.trim_start_matches("key/");
        if self.call("kms:DescribeKey", json!({"KeyId": name})).await.is_ok() || !self.is_new("kms-key", name) {
            return Ok(());
        }
        let id = self.get("kms:CreateKey", json!({}), "/KeyMetadata/KeyId").await?;
        if name.starts_with("alias/") && !name.starts_with("alias/aws/") {
            self.call("kms:CreateAlias", json!({"AliasName": name, "TargetKeyId": id})).await?;
        } else {
            let swapped = if name.starts_with("alias/") && account.is_some() { format!("key/{id}") } else { id };
            self.swaps.insert(name.to_owned(), swapped);
        }
        Ok(())
    }

    /// One for the group's OS, processor and Kubernetes version that stands in for no other yet.
    async fn official_image(&self, file: &Value, group: &Value) -> Result<Option<String>, Failure> {
        let version = match file["metadata"]["version"].as_str() {
            Some(version) => version.to_owned(),
            None => {
                let default = json!({"defaultOnly": true});
                self.get("eks:DescribeClusterVersions", default, "/clusterVersions/0/clusterVersion").await?
            }
        };
        let name = match text(&group["amiFamily"]) {
            "AmazonLinux2" => format!("amazon-eks*-node-{version}-*"),
            family if family.starts_with("Bottlerocket") => format!("bottlerocket-aws-k8s-{version}-*"),
            family if family.starts_with("Ubuntu") => format!("ubuntu-eks/k8s_{version}/*"),
            family if family.starts_with("Windows") => format!("Windows_Server-2022-*-{version}-*"),
            _ => format!("amazon-eks-node-al2023-*-standard-{version}-*"),
        };
        let types = ["/instanceType", "/instanceTypes/0", "/instancesDistribution/instanceTypes/0"];
        let instance_type = types.iter().find_map(|at| group.pointer(at)?.as_str()).unwrap_or("m5.large");
        let processor = "/instanceTypeSet/0/processorInfo/supportedArchitectures/0";
        let processor =
            self.get("ec2:DescribeInstanceTypes", json!({"InstanceType": [instance_type]}), processor).await;
        // The plan names a type that the sandbox does not know.
        let Ok(processor) = processor else { return Ok(None) };
        let filters = json!([{"Name": "name", "Value": [name]}, {"Name": "architecture", "Value": [processor]}]);
        let reply = self.call("ec2:DescribeImages", json!({"Filter": filters})).await?;
        let mut images = reply["imagesSet"].as_array().into_iter().flatten().map(|image| text(&image["imageId"]));
        Ok(images.find(|id| !self.swaps.values().any(|used| used == id)).map(str::to_owned))
    }
}
