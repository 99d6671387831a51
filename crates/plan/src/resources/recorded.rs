//! What carries no tags or has no listing, and so is known as ours only from the record.

use eksact_model::{FieldPath, Key, Live, Resource};

use crate::{Observed, PlanBuilder, Stop};

pub(crate) fn has<R: Resource>(cx: &Observed<'_>, id: &str) -> bool {
    cx.recorded().added.contains(&Key::of::<R>(id))
}

/// Those of one kind that the record names and that are still there.
pub(crate) fn live<'a, R: Resource>(cx: &Observed<'a>) -> Result<Vec<&'a Live<R>>, Stop> {
    let keys = cx.recorded().added.iter().filter(|key| key.kind() == R::KIND.name);
    let readings: Vec<_> = keys.map(|key| cx.get::<R>(key.name())).collect();
    readings.into_iter().filter_map(Result::transpose).collect()
}

/// Those of them that the plan has not wanted so far.
pub(crate) fn unwanted<'a, R: Resource>(cx: &PlanBuilder<'a>) -> Result<Vec<&'a Live<R>>, Stop> {
    let wanted: Vec<_> = cx.wanted_so_far::<R>().iter().filter_map(|(_, it)| cx.filled(it).natural_id()).collect();
    Ok(live(cx)?.into_iter().filter(|live| !wanted.contains(&live.id)).collect())
}

/// Deletes those, after the `successors`. Returns the steps.
pub(crate) fn remove_unwanted<R: Resource>(
    cx: &mut PlanBuilder<'_>,
    successors: &[Key],
    origin: &FieldPath,
) -> Result<Vec<Key>, Stop> {
    let unwanted = unwanted::<R>(cx)?;
    let remove = |live| successors.iter().fold(cx.remove(live), |step, key| step.after(key)).origin(origin).key();
    Ok(unwanted.into_iter().map(remove).collect())
}
