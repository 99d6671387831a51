//! Helm's hooks. Helm deletes whatever has a hook's name before it makes the hook (helm/helm, pkg/action/hooks.go).

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::PodSetting;
use crate::kubernetes::ObjectRef;

/// A hook whose earlier object pods may depend on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Hook {
    pub at: ObjectRef,
    /// Helm leaves it there once it has run.
    pub stays: bool,
    pub keys: Vec<PodSetting>,
}

impl Hook {
    const EVENTS: &str = "helm.sh/hook";

    /// Whether the object is a hook of any event, and so no part of the release.
    pub fn marks(object: &Value) -> bool {
        object["metadata"]["annotations"][Self::EVENTS].is_string()
    }

    /// The object as a hook that runs with `verb`, which is `install` or `upgrade`.
    pub fn of(object: &Value, home: &str, verb: &str) -> Option<Self> {
        let lists = |annotation: &str, word: &str| {
            let words = object["metadata"]["annotations"][annotation].as_str().unwrap_or_default().split(',');
            words.map(str::trim).any(|it| it.eq_ignore_ascii_case(word))
        };
        let at = ObjectRef::within(object, home)?;
        let runs = ["pre", "post"].iter().any(|when| lists(Self::EVENTS, &format!("{when}-{verb}")));
        // Helm never deletes a definition.
        let holds_data = at.is_container() && at.kind != "CustomResourceDefinition";
        (runs && (holds_data || PodSetting::KEYED.contains(&at.kind.as_str()))).then(|| Self {
            stays: !lists("helm.sh/hook-delete-policy", "hook-succeeded"),
            keys: PodSetting::keys_of(object, home),
            at,
        })
    }
}
