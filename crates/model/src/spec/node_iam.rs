//! The `iam` section of a node group.

use serde_json::Value;

use super::declare::sections;

sections! {
    /// The nodes' IAM role.
    pub struct NodeIam {
        /// The ARN, or the name, of an existing role. eksact creates one if omitted.
        #[serde(rename = "instanceRoleARN")]
        pub instance_role_arn: Option<String>,
        /// The ARN, or the name, of an existing instance profile.
        #[serde(rename = "instanceProfileARN")]
        pub instance_profile_arn: Option<String>,
        /// The name of the role that eksact creates.
        pub instance_role_name: Option<String>,
        /// The ARN of a permissions boundary for the role that eksact creates.
        pub instance_role_permissions_boundary: Option<String>,
        /// Managed policies for the role. They replace the default ones.
        #[serde(rename = "attachPolicyARNs")]
        pub attach_policy_arns: Option<Vec<String>>,
        /// An IAM policy document to put on the role.
        pub attach_policy: Option<Value>,
        /// Permissions for well-known software that runs on the nodes.
        pub with_addon_policies: Option<AddonPolicies>,
    }

    /// Permissions for well-known software that runs on the nodes.
    pub struct AddonPolicies {
        /// The older name of `awsLoadBalancerController`.
        pub alb_ingress: Option<bool>,
        /// For App Mesh.
        pub app_mesh: Option<bool>,
        /// For App Mesh's preview channel.
        pub app_mesh_preview: Option<bool>,
        /// For Cluster Autoscaler.
        pub auto_scaler: Option<bool>,
        /// For the AWS Load Balancer Controller.
        pub aws_load_balancer_controller: Option<bool>,
        /// For cert-manager's Route 53 challenges.
        pub cert_manager: Option<bool>,
        /// For the CloudWatch agent.
        pub cloud_watch: Option<bool>,
        /// For the EBS CSI driver.
        pub ebs: Option<bool>,
        /// For the EFS CSI driver.
        pub efs: Option<bool>,
        /// For ExternalDNS.
        #[serde(rename = "externalDNS")]
        pub external_dns: Option<bool>,
        /// For the FSx CSI driver.
        pub fsx: Option<bool>,
        /// For pushing images to ECR.
        pub image_builder: Option<bool>,
        /// For the X-Ray daemon.
        pub x_ray: Option<bool>,
    }
}
