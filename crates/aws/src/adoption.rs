//! Reading around a cluster that another tool made, and tagging what is adopted.

use async_trait::async_trait;
use eksact_model::adoption::{AddTags, ListNeighbours, ListSelfManagedGroups, ListVpcContents, Neighbour, Taggable};
use eksact_model::resources::cluster::{Cluster, FargateProfile, ListClusters};
use eksact_model::resources::iam::name_in_arn;
use eksact_model::resources::nodes::NodeGroup;
use eksact_model::{Driver, Fault, Handler, Ports, Scope, TagEdit};

use crate::Aws;
use crate::fault::Called;
use crate::tagging::to_iam;

pub(crate) fn register(aws: &Aws, ports: &mut Ports) {
    ports.add_handler::<AddTags>(aws.clone());
    ports.add_handler::<ListNeighbours>(aws.clone());
    ports.add_handler::<ListSelfManagedGroups>(aws.clone());
    ports.add_handler::<ListVpcContents>(aws.clone());
}

#[async_trait]
impl Handler<AddTags> for Aws {
    async fn handle(&self, _: &Scope, request: &AddTags) -> Result<(), Fault> {
        let edit = TagEdit { remove: Vec::new(), set: request.tags.clone() };
        let tags = Some(to_iam(&request.tags));
        match &request.target {
            Taggable::Ec2(id) => self.edit_ec2_tags(id, &edit).await.map(drop),
            Taggable::Eks(arn) => self.edit_eks_tags(arn, &edit).await.map(drop),
            Taggable::AutoScalingGroup(name) => self.edit_auto_scaling_tags(name, &edit).await.map(drop),
            Taggable::Role(name) => {
                self.iam().tag_role().role_name(name).set_tags(tags).send().await.called("iam:TagRole").map(drop)
            }
            Taggable::InstanceProfile(name) => {
                let request = self.iam().tag_instance_profile().instance_profile_name(name).set_tags(tags);
                request.send().await.called("iam:TagInstanceProfile").map(drop)
            }
            Taggable::OidcProvider(arn) => {
                let request = self.iam().tag_open_id_connect_provider().open_id_connect_provider_arn(arn);
                request.set_tags(tags).send().await.called("iam:TagOpenIDConnectProvider").map(drop)
            }
        }
    }
}

#[async_trait]
impl Handler<ListNeighbours> for Aws {
    /// One cluster at a time, since an account may have a hundred.
    async fn handle(&self, scope: &Scope, _: &ListNeighbours) -> Result<Vec<Neighbour>, Fault> {
        let mut neighbours = Vec::new();
        for name in self.handle(scope, &ListClusters).await?.into_iter().filter(|name| *name != scope.cluster) {
            let other = Scope::new(&name, &scope.region);
            let (cluster, groups, profiles) = futures::try_join!(
                Driver::<Cluster>::get(self, &other, &name),
                Driver::<NodeGroup>::list(self, &other),
                Driver::<FargateProfile>::list(self, &other),
            )?;
            let Some(cluster) = cluster else { continue };
            let roles = (std::iter::once(&cluster.spec.role))
                .chain(cluster.spec.features.auto_mode.iter().flat_map(|auto| &auto.node_role))
                .chain(groups.iter().map(|group| &group.spec.role))
                .chain(profiles.iter().map(|profile| &profile.spec.role));
            let templates = groups.iter().filter_map(|group| Some(group.spec.launch_template.as_ref()?.id.clone()));
            let uses =
                roles.map(|arn| name_in_arn(arn).to_owned()).chain(templates).chain(cluster.observed.vpc.clone());
            neighbours.push(Neighbour { uses: uses.collect(), name });
        }
        Ok(neighbours)
    }
}
