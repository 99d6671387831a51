//! `create addon`, `update addon`, `get addon` and `utils update-*`.

use eksact_model::spec::{Addon, AddonsConfig, ClusterConfig, ResolveConflicts};

use super::{Partial, Target};
use crate::unstable::live::{self, LiveAddon};
use crate::{Client, ClusterId, Config, Error, ErrorKind};

/// Which add-ons a verb is about.
#[derive(Debug, Clone)]
pub enum Addons {
    /// Those of the target's file, as it states them.
    OfFile,
    /// One add-on. If it is installed, it keeps its settings and tags.
    Named(Box<Addon>),
}

/// Installs the add-ons that are not installed yet. `force` overwrites fields that someone else has edited.
pub async fn create(client: &Client, target: &Target, addons: Addons, force: bool) -> Result<Partial, Error> {
    let installed = installed(client, &target.cluster).await?;
    let (old, new): (Vec<_>, Vec<_>) =
        entries(target, addons, &installed)?.into_iter().partition(|entry| find(&installed, &entry.name).is_some());
    let note = |entry: &Addon| {
        format!("the add-on {} exists and is left as it is; `eksact update addon` changes it", entry.name)
    };
    Ok(Partial { config: config(target, new, force)?, notes: old.iter().map(note).collect() })
}

/// Changes add-ons, each of which must be installed. `force` is as for [`create`].
pub async fn update(client: &Client, target: &Target, addons: Addons, force: bool) -> Result<Config, Error> {
    let installed = installed(client, &target.cluster).await?;
    let is_named = matches!(addons, Addons::Named(_));
    let mut entries = entries(target, addons, &installed)?;
    for entry in entries.iter_mut().filter(|entry| is_named && entry.attach_policy_arns.is_some()) {
        let role = find(&installed, &entry.name).and_then(|live| live.role.as_deref());
        let kept = live::role_fields(client, &target.cluster, role).await?;
        (entry.attach_policy, entry.well_known_policies) = (kept.attach_policy, kept.well_known_policies);
        entry.permissions_boundary = kept.permissions_boundary;
    }
    match entries.iter().find(|entry| find(&installed, &entry.name).is_none()) {
        Some(absent) => Err(not_installed(&target.cluster, &absent.name)),
        None => config(target, entries, force),
    }
}

/// Moves an add-on to its newest version for the cluster.
pub async fn update_to_latest(client: &Client, target: &Target, name: &str) -> Result<Config, Error> {
    let latest = |live: LiveAddon| Addon { version: Some("latest".to_owned()), ..live.entry };
    config(target, get(client, &target.cluster, Some(name)).await?.into_iter().map(latest).collect(), false)
}

/// A cluster's add-ons, or the one of this name, which must be there.
pub async fn get(client: &Client, cluster: &ClusterId, name: Option<&str>) -> Result<Vec<LiveAddon>, Error> {
    let mut addons = live::addons(client, cluster).await?;
    let Some(name) = name else { return Ok(addons) };
    addons.retain(|addon| addon.name == name);
    if addons.is_empty() { Err(not_installed(cluster, name)) } else { Ok(addons) }
}

/// One whose creation failed does not count, so that `create addon` tries it again.
async fn installed(client: &Client, cluster: &ClusterId) -> Result<Vec<LiveAddon>, Error> {
    let mut addons = live::addons(client, cluster).await?;
    addons.retain(|addon| addon.status != "CREATE_FAILED");
    Ok(addons)
}

fn find<'a>(addons: &'a [LiveAddon], name: &str) -> Option<&'a LiveAddon> {
    addons.iter().find(|addon| addon.name == name)
}

fn entries(target: &Target, addons: Addons, installed: &[LiveAddon]) -> Result<Vec<Addon>, Error> {
    Ok(match addons {
        Addons::OfFile => target.spec()?.and_then(|spec| spec.addons.clone()).unwrap_or_default(),
        Addons::Named(stated) => {
            let live = find(installed, &stated.name).map(|live| live.entry.clone()).unwrap_or_default();
            vec![Addon { configuration_values: live.configuration_values, tags: live.tags, ..*stated }]
        }
    })
}

fn config(target: &Target, mut entries: Vec<Addon>, force: bool) -> Result<Config, Error> {
    if force {
        entries.iter_mut().for_each(|entry| entry.resolve_conflicts = Some(ResolveConflicts::Overwrite));
    }
    let for_all = target.spec()?.and_then(|spec| spec.addons_config.as_ref()?.auto_apply_pod_identity_associations);
    let addons_config =
        for_all.map(|on| AddonsConfig { auto_apply_pod_identity_associations: Some(on), ..AddonsConfig::default() });
    target.config(ClusterConfig { addons: Some(entries), addons_config, ..ClusterConfig::default() })
}

fn not_installed(cluster: &ClusterId, name: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("cluster {} has no add-on {name}", cluster.name))
        .remedied_by("`eksact create addon` installs it")
}
