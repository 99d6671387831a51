use std::collections::BTreeMap;
use std::convert::Infallible;

use async_trait::async_trait;
use aws_sdk_ec2::types::{self, Filter, IpPermission, IpRange, Ipv6Range, PrefixListId, ResourceType, UserIdGroupPair};
use eksact_model::resources::network::{
    Admission, IngressRule, Peer, SecurityGroup, SecurityGroupEdit, SecurityGroupFacts, TrafficRule,
};
use eksact_model::{Call, Driver, Fault, FaultClass, Live, Resource, Scope, Started, Status, Tags, Tolerate};

use crate::Aws;
use crate::fault::{Called, required};
use crate::tagging::{filter, from_ec2, of_cluster, on_create};

impl Aws {
    async fn allow_ingress(&self, id: &str, rule: &TrafficRule) -> Result<(), Fault> {
        let request = self.ec2().authorize_security_group_ingress().group_id(id).ip_permissions(permission(rule, id));
        request.send().await.called("ec2:AuthorizeSecurityGroupIngress").map(drop)
    }

    async fn revoke_ingress(&self, id: &str, rule: &TrafficRule) -> Result<(), Fault> {
        let request = self.ec2().revoke_security_group_ingress().group_id(id).ip_permissions(permission(rule, id));
        request.send().await.called("ec2:RevokeSecurityGroupIngress").tolerate(FaultClass::NotFound).map(drop)
    }

    pub(super) async fn security_groups(&self, filter: Filter) -> Result<Vec<Live<SecurityGroup>>, Fault> {
        let pages = self.ec2().describe_security_groups().filters(filter).into_paginator();
        Ok(pages
            .items()
            .send()
            .try_collect()
            .await
            .called("ec2:DescribeSecurityGroups")?
            .iter()
            .filter_map(read)
            .collect())
    }
}

fn read(group: &types::SecurityGroup) -> Option<Live<SecurityGroup>> {
    let id = group.group_id()?;
    let (tags, ingress) = (from_ec2(group.tags()), rules(group.ip_permissions(), id));
    let spec = SecurityGroup {
        vpc: group.vpc_id.clone()?,
        name: group.group_name.clone()?,
        description: group.description.clone().unwrap_or_default(),
        ingress: ingress.keys().cloned().collect(),
        egress: rules(group.ip_permissions_egress(), id).into_keys().collect(),
        tags: tags.clone(),
    };
    let descriptions = ingress.into_iter().filter_map(|(rule, text)| Some((rule, text?.to_owned()))).collect();
    Some(Live { id: id.to_owned(), spec, observed: SecurityGroupFacts { descriptions }, tags, status: Status::Ready })
}

/// Each with its description.
fn rules<'a>(permissions: &'a [IpPermission], own_id: &str) -> BTreeMap<TrafficRule, Option<&'a str>> {
    let mut rules = BTreeMap::new();
    for permission in permissions {
        let protocol = permission.ip_protocol().unwrap_or("-1");
        let ports = permission.from_port.zip(permission.to_port).filter(|_| protocol != "-1");
        let group = |id: String| if id == own_id { Peer::Itself } else { Peer::Group(id) };
        let v4 = permission.ip_ranges().iter().map(|it| (it.cidr_ip.clone().map(Peer::Cidr), it.description()));
        let v6 = permission.ipv6_ranges().iter().map(|it| (it.cidr_ipv6.clone().map(Peer::Cidr), it.description()));
        let lists = permission.prefix_list_ids().iter();
        let lists = lists.map(|it| (it.prefix_list_id.clone().map(Peer::PrefixList), it.description()));
        let groups =
            permission.user_id_group_pairs().iter().map(|it| (it.group_id.clone().map(group), it.description()));
        for (peer, description) in v4.chain(v6).chain(lists).chain(groups) {
            rules.extend(peer.map(|peer| (TrafficRule { protocol: protocol.to_owned(), ports, peer }, description)));
        }
    }
    rules
}

fn permission(rule: &TrafficRule, own_id: &str) -> IpPermission {
    let (from, to) = rule.ports.unzip();
    let permission = IpPermission::builder().ip_protocol(&rule.protocol).set_from_port(from).set_to_port(to);
    let group = |id: &str| UserIdGroupPair::builder().group_id(id).build();
    match &rule.peer {
        Peer::Cidr(cidr) if cidr.contains(':') => permission.ipv6_ranges(Ipv6Range::builder().cidr_ipv6(cidr).build()),
        Peer::Cidr(cidr) => permission.ip_ranges(IpRange::builder().cidr_ip(cidr).build()),
        Peer::PrefixList(id) => permission.prefix_list_ids(PrefixListId::builder().prefix_list_id(id).build()),
        Peer::Group(id) => permission.user_id_group_pairs(group(id)),
        Peer::Itself => permission.user_id_group_pairs(group(own_id)),
    }
    .build()
}

#[async_trait]
impl Driver<SecurityGroup> for Aws {
    async fn list(&self, scope: &Scope) -> Result<Vec<Live<SecurityGroup>>, Fault> {
        self.security_groups(of_cluster(scope)).await
    }

    async fn get(&self, _: &Scope, id: &str) -> Result<Option<Live<SecurityGroup>>, Fault> {
        Ok(self.security_groups(filter("group-id", id)).await?.pop())
    }

    async fn create(&self, call: &Call, wanted: &SecurityGroup) -> Result<String, Fault> {
        const ACTION: &str = "ec2:CreateSecurityGroup";
        let request = self
            .ec2()
            .create_security_group()
            .vpc_id(&wanted.vpc)
            .group_name(&wanted.name)
            .description(&wanted.description);
        let tags = on_create(ResourceType::SecurityGroup, call, &wanted.tags);
        required(request.set_tag_specifications(tags).send().await.called(ACTION)?.group_id, ACTION, "GroupId")
    }

    async fn edit(
        &self,
        _: &Call,
        live: &Live<SecurityGroup>,
        _: &SecurityGroup,
        edit: &SecurityGroupEdit,
    ) -> Result<Started, Fault> {
        let id = &live.id;
        match edit {
            SecurityGroupEdit::AllowIngress(rule) => self.allow_ingress(id, rule).await?,
            SecurityGroupEdit::RevokeIngress(rule) => self.revoke_ingress(id, rule).await?,
            SecurityGroupEdit::AllowEgress(rule) => {
                let request =
                    self.ec2().authorize_security_group_egress().group_id(id).ip_permissions(permission(rule, id));
                request.send().await.called("ec2:AuthorizeSecurityGroupEgress")?;
            }
            SecurityGroupEdit::Tags(tags) => return self.edit_ec2_tags(id, tags).await,
        }
        Ok(Started::Done)
    }

    async fn delete(&self, _: &Scope, live: &Live<SecurityGroup>) -> Result<(), Fault> {
        self.ec2().delete_security_group().group_id(&live.id).send().await.called("ec2:DeleteSecurityGroup").map(drop)
    }
}

#[async_trait]
impl Driver<Admission> for Aws {
    async fn get(&self, scope: &Scope, id: &str) -> Result<Option<Live<Admission>>, Fault> {
        let Some((group, from)) = id.split_once(' ') else { return Ok(None) };
        let spec = Admission { group: group.to_owned(), from: from.to_owned() };
        let group = Driver::<SecurityGroup>::get(self, scope, group)
            .await?
            .filter(|group| group.spec.ingress.contains(&spec.rule()));
        Ok(group.map(|_| Live { id: id.to_owned(), spec, observed: (), tags: Tags::new(), status: Status::Ready }))
    }

    async fn create(&self, _: &Call, wanted: &Admission) -> Result<String, Fault> {
        self.allow_ingress(&wanted.group, &wanted.rule()).await.map(|()| wanted.natural_id().unwrap_or_default())
    }

    async fn edit(&self, _: &Call, _: &Live<Admission>, _: &Admission, edit: &Infallible) -> Result<Started, Fault> {
        match *edit {}
    }

    async fn delete(&self, _: &Scope, live: &Live<Admission>) -> Result<(), Fault> {
        self.revoke_ingress(&live.spec.group, &live.spec.rule()).await
    }
}

#[async_trait]
impl Driver<IngressRule> for Aws {
    async fn get(&self, scope: &Scope, id: &str) -> Result<Option<Live<IngressRule>>, Fault> {
        let Some(spec) = IngressRule::with_id(id) else { return Ok(None) };
        let group = Driver::<SecurityGroup>::get(self, scope, &spec.group).await?;
        let has_it = group.is_some_and(|group| group.spec.ingress.contains(&spec.rule));
        Ok(has_it.then(|| Live { id: id.to_owned(), spec, observed: (), tags: Tags::new(), status: Status::Ready }))
    }

    async fn create(&self, _: &Call, wanted: &IngressRule) -> Result<String, Fault> {
        self.allow_ingress(&wanted.group, &wanted.rule).await.map(|()| wanted.natural_id().unwrap_or_default())
    }

    async fn edit(
        &self,
        _: &Call,
        _: &Live<IngressRule>,
        _: &IngressRule,
        edit: &Infallible,
    ) -> Result<Started, Fault> {
        match *edit {}
    }

    async fn delete(&self, _: &Scope, live: &Live<IngressRule>) -> Result<(), Fault> {
        self.revoke_ingress(&live.spec.group, &live.spec.rule).await
    }
}
