//! `create` and `update` of Fargate profiles, access entries, Pod Identity associations and capabilities.

use eksact_model::Resource;
use eksact_model::resources::{cluster, identity};
use eksact_model::spec::{AccessEntry, Capability, ClusterConfig, FargateProfile, PodIdentityAssociation};

use super::{Partial, Target};
use crate::unstable::{export, live};
use crate::{Client, Config, Error, ErrorKind};

/// An entry of one of the file's lists.
pub trait Entry: Clone {
    /// What it stands for in the account.
    type Resource: Resource;
    /// Such as `access entry`.
    const NOUN: &'static str;
    /// The path of its list.
    const LIST: &'static str;

    /// The name that its resource has.
    fn name(&self) -> String;
    /// Its list in a file.
    fn list(spec: &mut ClusterConfig) -> &mut Option<Vec<Self>>;

    /// The name of a live one.
    fn name_of(live: &eksact_model::Live<Self::Resource>) -> &str {
        &live.id
    }

    /// What else of the target's file it needs.
    fn context(_: &Target) -> Result<ClusterConfig, Error> {
        Ok(ClusterConfig::default())
    }
}

impl Entry for FargateProfile {
    type Resource = cluster::FargateProfile;
    const NOUN: &'static str = "Fargate profile";
    const LIST: &'static str = "fargateProfiles";

    fn name(&self) -> String {
        self.name.clone()
    }

    fn list(spec: &mut ClusterConfig) -> &mut Option<Vec<Self>> {
        &mut spec.fargate_profiles
    }

    fn name_of(live: &eksact_model::Live<Self::Resource>) -> &str {
        eksact_plan::orders::profile_name(live)
    }

    fn context(target: &Target) -> Result<ClusterConfig, Error> {
        let mut sections = ClusterConfig { vpc: target.subnets()?, ..ClusterConfig::default() };
        if let Some(stated) = target.spec()?.and_then(|spec| spec.iam.clone()) {
            let iam = sections.iam.get_or_insert_default();
            iam.fargate_pod_execution_role_arn = stated.fargate_pod_execution_role_arn;
            iam.fargate_pod_execution_role_permissions_boundary =
                stated.fargate_pod_execution_role_permissions_boundary;
        }
        Ok(sections)
    }
}

impl Entry for AccessEntry {
    type Resource = cluster::AccessEntry;
    const NOUN: &'static str = "access entry";
    const LIST: &'static str = "accessConfig.accessEntries";

    fn name(&self) -> String {
        self.principal_arn.clone()
    }

    fn list(spec: &mut ClusterConfig) -> &mut Option<Vec<Self>> {
        &mut spec.access_config.get_or_insert_default().access_entries
    }
}

impl Entry for PodIdentityAssociation {
    type Resource = identity::PodIdentityAssociation;
    const NOUN: &'static str = "Pod Identity association";
    const LIST: &'static str = "iam.podIdentityAssociations";

    fn name(&self) -> String {
        self.full_name()
    }

    fn list(spec: &mut ClusterConfig) -> &mut Option<Vec<Self>> {
        &mut spec.iam.get_or_insert_default().pod_identity_associations
    }
}

impl Entry for Capability {
    type Resource = cluster::Capability;
    const NOUN: &'static str = "capability";
    const LIST: &'static str = "capabilities";

    fn name(&self) -> String {
        self.name.clone()
    }

    fn list(spec: &mut ClusterConfig) -> &mut Option<Vec<Self>> {
        &mut spec.capabilities
    }
}

/// Those of the target's file, of which there must be some. `None` if it has no file.
pub fn of_file<E: Entry>(target: &Target) -> Result<Option<Vec<E>>, Error> {
    target.entries(E::LIST, |mut spec| E::list(&mut spec).take())
}

/// Adds entries. One that exists is passed over if a file lists it, and is an error if flags describe it.
pub async fn create<E: Entry>(client: &Client, target: &Target, entries: Vec<E>) -> Result<Partial, Error> {
    let names = live_names::<E>(client, target).await?;
    let (old, new): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| names.contains(&entry.name()));
    let exists = |entry: &E| format!("the {} {} exists", E::NOUN, entry.name());
    if let Some(entry) = old.first().filter(|_| target.file.is_none()) {
        return Err(Error::new(ErrorKind::Refused, exists(entry))
            .remedied_by("to change it, write it in a file and run `eksact apply`"));
    }
    let notes = old.iter().map(|entry| format!("{} and is left as it is; `eksact apply` changes it", exists(entry)));
    Ok(Partial { config: config(target, new)?, notes: notes.collect() })
}

/// Changes entries, each of which must exist.
pub async fn update<E: Entry>(client: &Client, target: &Target, entries: Vec<E>) -> Result<Config, Error> {
    let names = live_names::<E>(client, target).await?;
    match entries.iter().find(|entry| !names.contains(&entry.name())) {
        Some(absent) => Err(not_found::<E>(target, &absent.name())),
        None => config(target, entries),
    }
}

/// The entry that keeps the live one of this name as it is.
pub async fn live_entry<E: Entry>(client: &Client, target: &Target, name: &str) -> Result<E, Error> {
    let mut spec = export::live_spec(client, &target.cluster, true).await?.spec;
    let entry = E::list(&mut spec).take().into_iter().flatten().find(|entry| entry.name() == name);
    entry.ok_or_else(|| not_found::<E>(target, name))
}

/// One whose creation failed does not count, so that `create` tries it again.
async fn live_names<E: Entry>(client: &Client, target: &Target) -> Result<Vec<String>, Error> {
    let live = live::listing::<E::Resource>(client, &target.cluster).await?;
    let usable = live.iter().filter(|live| !matches!(live.status, eksact_model::Status::Failed(_)));
    Ok(usable.map(|live| E::name_of(live).to_owned()).collect())
}

fn config<E: Entry>(target: &Target, entries: Vec<E>) -> Result<Config, Error> {
    let mut sections = E::context(target)?;
    *E::list(&mut sections) = Some(entries);
    target.config(sections)
}

fn not_found<E: Entry>(target: &Target, name: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("cluster {} has no {} {name}", target.cluster.name, E::NOUN))
        .remedied_by("eksact get lists what it has")
}
