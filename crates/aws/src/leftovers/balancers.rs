//! Load balancers and target groups. Neither API filters by VPC or tag, so the region is listed and tags are read after.

use async_trait::async_trait;
use eksact_model::leftovers::{Balancer, ListBalancers, ListTargetGroups, TargetGroup};
use eksact_model::{Fault, FaultClass, Handler, Scope, Tags, Tolerate};

use crate::Aws;
use crate::fault::Called;

const LIST: &str = "elasticloadbalancing:DescribeLoadBalancers";
const DESCRIBE_TAGS: &str = "elasticloadbalancing:DescribeTags";
/// The most that either DescribeTags takes.
const BATCH: usize = 20;

/// An ID with its tags.
type Tagged = (String, Tags);

#[async_trait]
impl Handler<ListBalancers> for Aws {
    async fn handle(&self, _: &Scope, request: &ListBalancers) -> Result<Vec<Balancer>, Fault> {
        let classic = async {
            let all = self.elb().describe_load_balancers().into_paginator().items().send().try_collect().await;
            let here = all.called(LIST)?.into_iter().filter(|balancer| balancer.vpc_id() == Some(&request.vpc));
            with_tags(here.filter_map(|it| it.load_balancer_name).collect(), |names| self.classic_tags(names)).await
        };
        let newer = async {
            let all = self.elbv2().describe_load_balancers().into_paginator().items().send().try_collect().await;
            let here = all.called(LIST)?.into_iter().filter(|balancer| balancer.vpc_id() == Some(&request.vpc));
            with_tags(here.filter_map(|it| it.load_balancer_arn).collect(), |arns| self.tags_by_arn(arns)).await
        };
        let (classic, newer) = tokio::try_join!(classic, newer)?;
        Ok(classic.into_iter().chain(newer).map(|(id, tags)| Balancer { id, tags }).collect())
    }
}

#[async_trait]
impl Handler<ListTargetGroups> for Aws {
    async fn handle(&self, _: &Scope, request: &ListTargetGroups) -> Result<Vec<TargetGroup>, Fault> {
        let all = self.elbv2().describe_target_groups().into_paginator().items().send().try_collect().await;
        let mut here = all.called("elasticloadbalancing:DescribeTargetGroups")?;
        here.retain(|group| group.vpc_id() == Some(&request.vpc));
        let arns = here.iter().filter_map(|group| group.target_group_arn.clone()).collect();
        let read = |(arn, tags): Tagged| {
            let group = here.iter().find(|group| group.target_group_arn() == Some(&arn))?;
            Some(TargetGroup { balancers: group.load_balancer_arns().to_vec(), arn, tags })
        };
        Ok(with_tags(arns, |arns| self.tags_by_arn(arns)).await?.into_iter().filter_map(read).collect())
    }
}

/// One that was deleted after it was listed fails its whole batch, which is then read one by one.
async fn with_tags<F>(ids: Vec<String>, read: impl Fn(Vec<String>) -> F) -> Result<Vec<Tagged>, Fault>
where
    F: Future<Output = Result<Vec<Tagged>, Fault>>,
{
    let mut found = Vec::new();
    for batch in ids.chunks(BATCH) {
        match read(batch.to_vec()).await.tolerate(FaultClass::NotFound)? {
            Some(tagged) => found.extend(tagged),
            None => {
                for id in batch {
                    found.extend(read(vec![id.clone()]).await.tolerate(FaultClass::NotFound)?.into_iter().flatten());
                }
            }
        }
    }
    Ok(found)
}

impl Aws {
    async fn classic_tags(&self, names: Vec<String>) -> Result<Vec<Tagged>, Fault> {
        let reply =
            self.elb().describe_tags().set_load_balancer_names(Some(names)).send().await.called(DESCRIBE_TAGS)?;
        let read = |of: &aws_sdk_elasticloadbalancing::types::TagDescription| {
            let tags = of.tags().iter().map(|tag| (tag.key().to_owned(), tag.value().unwrap_or("").to_owned()));
            Some((of.load_balancer_name.clone()?, tags.collect()))
        };
        Ok(reply.tag_descriptions().iter().filter_map(read).collect())
    }

    async fn tags_by_arn(&self, arns: Vec<String>) -> Result<Vec<Tagged>, Fault> {
        let reply = self.elbv2().describe_tags().set_resource_arns(Some(arns)).send().await.called(DESCRIBE_TAGS)?;
        let read = |of: &aws_sdk_elasticloadbalancingv2::types::TagDescription| {
            let tags =
                of.tags().iter().filter_map(|tag| Some((tag.key.clone()?, tag.value().unwrap_or("").to_owned())));
            Some((of.resource_arn.clone()?, tags.collect()))
        };
        Ok(reply.tag_descriptions().iter().filter_map(read).collect())
    }
}
