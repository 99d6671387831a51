use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use crate::{Changes, Kind, Live, Resource, TagEdit, Tags};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Vpc {
    pub cidr: Ipv4Net,
    pub dns_support: bool,
    pub dns_hostnames: bool,
    pub tags: Tags,
}

#[derive(Debug, Clone, Default)]
pub struct VpcBlocks {
    /// The primary block and the associated secondary ones.
    pub cidrs: Vec<Ipv4Net>,
}

#[derive(Debug, PartialEq)]
pub enum VpcEdit {
    DnsSupport,
    DnsHostnames,
    Tags(TagEdit),
}

impl Resource for Vpc {
    const KIND: Kind = Kind {
        duplicates: true,
        outlives: &["subnet", "route-table", "internet-gateway", "security-group"],
        create_seconds: 2,
        ..Kind::named("vpc")
    };
    type Edit = VpcEdit;
    type Observed = VpcBlocks;

    fn diff(&self, live: &Live<Self>, changes: &mut Changes<VpcEdit>) {
        let Self { cidr, dns_support, dns_hostnames, tags } = self;
        changes
            .field("cidr", cidr, &live.spec.cidr)
            .refuse("a VPC's primary block is fixed, and a VPC is never replaced");
        changes.field("dnsSupport", dns_support, &live.spec.dns_support).edit(VpcEdit::DnsSupport);
        changes.field("dnsHostnames", dns_hostnames, &live.spec.dns_hostnames).edit(VpcEdit::DnsHostnames);
        changes.tags(tags, &live.tags, VpcEdit::Tags);
    }
}
