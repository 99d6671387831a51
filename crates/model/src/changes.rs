//! The result of comparing a wanted resource with a live one.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Tags;
use crate::tags::{self, TagEdit};

/// What it takes to change a field, from least to most disruptive.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Update,
    /// Changed in place, and every node is replaced.
    Roll,
    /// Needs a new resource.
    Replace,
    Refuse,
}

/// One field that differs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FieldChange {
    pub name: String,
    pub from: Value,
    pub to: Value,
    pub effect: Effect,
    /// Why it is refused, or what the user should know.
    pub reason: Option<String>,
}

/// The fields that differ, and the edits that mend them, in order.
#[derive(Debug)]
pub struct Changes<E> {
    pub fields: Vec<FieldChange>,
    pub edits: Vec<E>,
    /// How long the edits typically take.
    pub seconds: u32,
}

impl<E> Default for Changes<E> {
    fn default() -> Self {
        Self { fields: Vec::new(), edits: Vec::new(), seconds: 0 }
    }
}

impl<E> Changes<E> {
    /// The most disruptive effect, or `None` if nothing differs.
    pub fn effect(&self) -> Option<Effect> {
        self.fields.iter().map(|field| field.effect).max()
    }
}

impl<E: PartialEq> Changes<E> {
    /// Compares one field. The rule that follows applies only if the values differ.
    pub fn field<T: PartialEq + Serialize + ?Sized>(&mut self, name: &str, wanted: &T, live: &T) -> Rule<'_, E> {
        let json = |value: &T| serde_json::to_value(value).unwrap_or_default();
        let difference = (wanted != live).then(|| FieldChange {
            name: name.to_owned(),
            from: json(live),
            to: json(wanted),
            effect: Effect::Update,
            reason: None,
        });
        Rule { changes: self, difference, seconds: 1 }
    }

    /// Compares a field for which `None` means "as it is".
    pub fn if_set<T: PartialEq + Serialize>(
        &mut self,
        name: &str,
        wanted: &Option<T>,
        live: &Option<T>,
    ) -> Rule<'_, E> {
        self.field(name, if wanted.is_some() { wanted } else { live }, live)
    }

    /// Compares the tags that we manage, and leaves other people's alone.
    pub fn tags(&mut self, wanted: &Tags, live: &Tags, edit: impl FnOnce(TagEdit) -> E) {
        let mut ours = tags::managed(live);
        ours.extend(live.iter().filter(|(key, _)| wanted.contains_key(*key)).map(|(k, v)| (k.clone(), v.clone())));
        self.field("tags", wanted, &ours).edit(edit(TagEdit::between(wanted, live)));
    }
}

/// What to do if a field differs.
#[must_use = "every field needs a rule"]
pub struct Rule<'a, E> {
    changes: &'a mut Changes<E>,
    difference: Option<FieldChange>,
    seconds: u32,
}

impl<E: PartialEq> Rule<'_, E> {
    /// How long the edit typically takes.
    pub fn takes(mut self, seconds: u32) -> Self {
        self.seconds = seconds;
        self
    }

    /// A remark to show beside the field in the plan.
    pub fn because(mut self, reason: &str) -> Self {
        if let Some(difference) = &mut self.difference {
            difference.reason = Some(reason.to_owned());
        }
        self
    }

    pub fn edit(self, edit: E) {
        self.record(Effect::Update, [edit]);
    }

    /// For a field that takes several calls, such as a set of policies.
    pub fn edits(self, edits: impl IntoIterator<Item = E>) {
        self.record(Effect::Update, edits);
    }

    pub fn roll(self, edit: E) {
        self.record(Effect::Roll, [edit]);
    }

    /// The feature that wants the resource must plan its successor; if it does not, the change is refused.
    pub fn replace(self) {
        self.record(Effect::Replace, []);
    }

    pub fn refuse(self, reason: &str) {
        self.because(reason).record(Effect::Refuse, []);
    }

    fn record(self, effect: Effect, edits: impl IntoIterator<Item = E>) {
        let Some(difference) = self.difference else { return };
        self.changes.fields.push(FieldChange { effect, ..difference });
        for edit in edits {
            if !self.changes.edits.contains(&edit) {
                self.changes.edits.push(edit);
                self.changes.seconds += self.seconds;
            }
        }
    }
}
