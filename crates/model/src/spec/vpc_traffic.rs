//! Where the VPC's traffic goes, what is let in, and what is recorded.

use ipnet::IpNet;

use super::declare::{choices, sections};

sections! {
    /// A route.
    pub struct VpcRoute {
        /// The range that it is for.
        #[schemars(with = "super::vpc::AnyCidrText")]
        pub destination: IpNet,
        /// The ID of a transit gateway, a virtual private gateway, a peering connection, a NAT gateway or an interface.
        pub target: String,
        /// Whose route tables get it. Default: `private`.
        pub subnets: Option<RoutedSubnets>,
    }

    /// An inbound rule. It has one of `cidr`, `securityGroupID` and `prefixListID`.
    pub struct SecurityGroupRule {
        /// `tcp` and `udp` need a port.
        pub protocol: Protocol,
        /// The first port.
        pub from_port: Option<u32>,
        /// The last port. Default: `fromPort`.
        pub to_port: Option<u32>,
        /// A range to let in.
        #[schemars(with = "Option<super::vpc::AnyCidrText>")]
        pub cidr: Option<IpNet>,
        /// A security group whose members are let in.
        #[serde(rename = "securityGroupID")]
        pub security_group_id: Option<String>,
        /// A prefix list whose ranges are let in.
        #[serde(rename = "prefixListID")]
        pub prefix_list_id: Option<String>,
    }

    /// Records the VPC's traffic.
    pub struct FlowLogs {
        /// With `false`, the flow log is removed. What it has recorded stays. Default: `true`.
        pub enabled: Option<bool>,
        /// Which traffic is recorded. Default: `ALL`.
        pub traffic_type: Option<TrafficType>,
        /// An S3 bucket, or a folder in one, to write to. Default: a log group in CloudWatch.
        #[serde(rename = "bucketARN")]
        pub bucket_arn: Option<String>,
        /// Days that CloudWatch keeps the records. For ever if omitted.
        pub log_retention_in_days: Option<u32>,
    }
}

choices! {
    pub enum RoutedSubnets {
        Private = "private",
        Public = "public",
        All = "all",
    }

    #[derive(Default)]
    pub enum Protocol {
        #[default]
        Tcp = "tcp",
        Udp = "udp",
        Icmp = "icmp",
        All = "all",
    }

    pub enum TrafficType {
        All = "ALL",
        Accept = "ACCEPT",
        Reject = "REJECT",
    }
}
