//! The Secrets and ConfigMaps, and their keys, without which a pod does not start.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::kubernetes::ObjectRef;

/// Each field under which a pod's spec names one, with its kind.
const REFERENCES: [(&str, &str); 7] = [
    ("secret", "Secret"),
    ("secretRef", "Secret"),
    ("secretKeyRef", "Secret"),
    ("nodePublishSecretRef", "Secret"),
    ("configMap", "ConfigMap"),
    ("configMapRef", "ConfigMap"),
    ("configMapKeyRef", "ConfigMap"),
];

const PULL_SECRETS: &str = "imagePullSecrets";

/// A Secret or a ConfigMap, or one key of it. A ServiceAccount has one key, which stands for having any pull secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PodSetting {
    pub at: ObjectRef,
    pub key: Option<String>,
    /// The key as a variable reads it, which is never from `binaryData` (kubernetes, pkg/kubelet/kubelet_pods.go).
    pub as_variable: bool,
}

impl PodSetting {
    pub const KINDS: [&str; 2] = ["Secret", "ConfigMap"];
    /// The kinds that have keys.
    pub(super) const KEYED: [&str; 3] = ["Secret", "ConfigMap", NeededSettings::ACCOUNT.1];
    /// The fields that hold keys.
    pub(super) const MAPS: [&str; 3] = ["data", "stringData", "binaryData"];

    pub fn whole(at: ObjectRef) -> Self {
        Self { at, key: None, as_variable: false }
    }

    fn pull_secrets_of(account: ObjectRef) -> Self {
        Self { at: account, key: Some(PULL_SECRETS.to_owned()), as_variable: false }
    }

    /// Whether the object is this one, or has this key.
    pub fn is_in(&self, object: &Value) -> bool {
        ObjectRef::within(object, "default").as_ref() == Some(&self.at)
            && (self.key.is_none() || Self::keys_of(object, "default").contains(self))
    }

    /// Each key of the object, which is in `home` unless it names its namespace. Other kinds have none.
    pub fn keys_of(object: &Value, home: &str) -> Vec<Self> {
        let Some(at) = ObjectRef::within(object, home).filter(|at| Self::KEYED.contains(&at.kind.as_str())) else {
            return Vec::new();
        };
        if items(&object[PULL_SECRETS]).next().is_some() {
            return vec![Self::pull_secrets_of(at)];
        }
        let keys =
            Self::MAPS.iter().flat_map(|map| object[map].as_object().into_iter().flatten().map(move |it| (map, it.0)));
        let uses = |(map, key): (&&str, &String)| {
            let of = |as_variable| Self { at: at.clone(), key: Some(key.clone()), as_variable };
            (*map != "binaryData").then(|| of(true)).into_iter().chain([of(false)])
        };
        keys.flat_map(uses).collect()
    }
}

impl fmt::Display for PodSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.key {
            Some(_) if self.at.kind == NeededSettings::ACCOUNT.1 => write!(f, "the pull secrets of the {}", self.at),
            Some(key) => write!(f, "the key {key} of the {}", self.at),
            None => write!(f, "the {}", self.at),
        }
    }
}

/// What the pods of one object need from their namespace. For a ServiceAccount, it is what that hands to its pods.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NeededSettings {
    pub by: ObjectRef,
    /// No pod works without each of these. Its ServiceAccount and its claims count too.
    pub required: Vec<PodSetting>,
    pub pull_secrets: Vec<PodSetting>,
    /// What it may do without. If one is there, the pods are taken to depend on it.
    relied_on: Vec<PodSetting>,
    /// The ServiceAccount whose pull secrets its pods get, since they name none (Kubernetes documentation, "Managing
    /// Service Accounts").
    pub pulls_as: Option<ObjectRef>,
    /// Its pods go on with their old spec when its template changes.
    pub keeps_pods: bool,
    /// It makes no pod when it is written, so no wait shows whether one would start.
    pub starts_later: bool,
}

impl NeededSettings {
    /// The kinds that hold a pod's spec, or a template for one.
    pub const HOLDERS: [(&str, &str); 8] = [
        ("v1", "Pod"),
        ("v1", "ReplicationController"),
        ("apps/v1", "DaemonSet"),
        ("apps/v1", "Deployment"),
        ("apps/v1", "ReplicaSet"),
        ("apps/v1", "StatefulSet"),
        ("batch/v1", "CronJob"),
        ("batch/v1", "Job"),
    ];
    pub const ACCOUNT: (&str, &str) = ("v1", "ServiceAccount");

    /// `None` for any other kind. The object is in `home` unless it names its namespace.
    pub fn of(object: &Value, home: &str) -> Option<Self> {
        let by = ObjectRef::within(object, home)?;
        let home = by.namespace.clone().unwrap_or_default();
        if by.kind == Self::ACCOUNT.1 {
            let (pull_secrets, (required, relied_on, pulls_as)) = (pull_secrets(object, &home), Default::default());
            return Some(Self {
                by,
                required,
                pull_secrets,
                relied_on,
                pulls_as,
                keeps_pods: false,
                starts_later: true,
            });
        }
        Self::HOLDERS.iter().find(|(_, kind)| *kind == by.kind)?;
        let places = ["/spec/jobTemplate/spec/template/spec", "/spec/template/spec", "/spec"];
        let (pod, spec) = (places.iter().find_map(|place| object.pointer(place))?, &object["spec"]);
        let account = pod["serviceAccountName"].as_str().filter(|name| !name.is_empty()).unwrap_or("default");
        let beside = |kind, name| ObjectRef::namespaced("v1", kind, &home, name);
        let claims = items(&pod["volumes"]).filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str());
        let objects = claims.map(|name| beside("PersistentVolumeClaim", name));
        let objects = objects.chain((account != "default").then(|| beside(Self::ACCOUNT.1, account)));
        let (certain, possible) = mounted_keys(pod, &home);
        let pull_secrets = pull_secrets(pod, &home);
        let pulls_as = pull_secrets.is_empty().then(|| beside(Self::ACCOUNT.1, account));
        let inherited = pulls_as.clone().map(PodSetting::pull_secrets_of);
        let strategy = &spec["updateStrategy"];
        let keeps_pods = spec["paused"] == true
            || strategy["type"] == "OnDelete"
            || strategy["rollingUpdate"]["partition"].as_u64().is_some_and(|partition| partition > 0);
        Some(Self {
            starts_later: keeps_pods || by.kind == "CronJob" || spec["replicas"] == 0 || spec["suspend"] == true,
            by,
            required: [named_in("", pod, &home), objects.map(PodSetting::whole).collect(), certain].concat(),
            pull_secrets,
            relied_on: possible.into_iter().chain(inherited).collect(),
            pulls_as,
            keeps_pods,
        })
    }

    pub fn on_behalf_of(self, by: ObjectRef) -> Self {
        Self { by, ..self }
    }

    pub fn include(&self, setting: &PodSetting) -> bool {
        [&self.required, &self.pull_secrets, &self.relied_on].iter().any(|all| all.contains(setting))
    }
}

/// Those that a pod's spec or a ServiceAccount names.
fn pull_secrets(holder: &Value, home: &str) -> Vec<PodSetting> {
    let names = items(&holder[PULL_SECRETS]).filter_map(|it| it["name"].as_str());
    names.map(|name| PodSetting::whole(ObjectRef::namespaced("v1", "Secret", home, name))).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// What `part`, the value of `field`, names at any depth, unless it is optional.
fn named_in(field: &str, part: &Value, home: &str) -> Vec<PodSetting> {
    let Value::Object(map) = part else { return items(part).flat_map(|item| named_in(field, item, home)).collect() };
    let mut found: Vec<_> = map.iter().flat_map(|(field, inner)| named_in(field, inner, home)).collect();
    let kind = REFERENCES.iter().find(|(known, _)| *known == field).filter(|_| part["optional"] != true);
    if let Some(((_, kind), name)) = kind.zip(part["name"].as_str().or(part["secretName"].as_str())) {
        let at = ObjectRef::namespaced("v1", kind, home, name);
        let keys = items(&part["items"]).chain([part]).filter_map(|it| it["key"].as_str().map(str::to_owned));
        found.extend(keys.map(|key| PodSetting {
            at: at.clone(),
            key: Some(key),
            as_variable: field.ends_with("KeyRef"),
        }));
        found.push(PodSetting::whole(at));
    }
    found
}

/// The keys that containers mount as single files: those that a path certainly means, and those that it may.
fn mounted_keys(pod: &Value, home: &str) -> (Vec<PodSetting>, Vec<PodSetting>) {
    let containers = items(&pod["containers"]).chain(items(&pod["initContainers"]));
    let (mut certain, mut possible) = (Vec::new(), Vec::new());
    for (name, file) in containers.flat_map(mounted_files).collect::<BTreeSet<_>>() {
        let sources = items(&pod["volumes"]).filter(|it| it["name"] == name).flat_map(|it| named_in("", it, home));
        let keys: Vec<_> = sources.map(|source| PodSetting { key: Some(file.clone()), ..source }).collect();
        // With several sources, or with `items`, a path is no key of one object.
        let is_certain = keys.len() == 1 && !file.is_empty() && !file.contains(['$', '/']);
        if is_certain { &mut certain } else { &mut possible }.extend(keys);
    }
    (certain, possible)
}

/// Each as the name of its volume and its path in that.
fn mounted_files(container: &Value) -> impl Iterator<Item = (&str, String)> {
    let expand = |expression: &str| {
        let stated = items(&container["env"]).filter_map(|it| it["name"].as_str().zip(it["value"].as_str()));
        stated.fold(expression.to_owned(), |text, (name, value)| text.replace(&format!("$({name})"), value))
    };
    items(&container["volumeMounts"]).filter_map(move |mount| {
        let path = mount["subPathExpr"].as_str().map(expand).or(mount["subPath"].as_str().map(str::to_owned))?;
        Some((mount["name"].as_str()?, path.trim_start_matches("./").to_owned()))
    })
}
