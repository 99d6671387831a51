//! Parameter Store, with the record and the leases.

use eksact_model::FaultClass;
use eksact_model::record::{DeleteParameter, ListParameters, Parameter, PutParameter};
use jiff::Timestamp;
use serde_json::Value;

use super::account::Wiring;
use super::{World, refuse};

/// Higher than any that a kernel hands out.
const DEAD_PROCESS: i32 = i32::MAX;

pub(super) fn register(wiring: &mut Wiring) {
    wiring.read::<ListParameters>(|world, _| Ok(world.parameters.values().cloned().collect()));
    wiring.write::<PutParameter>(
        |put| format!("put {}", put.name),
        |world, PutParameter { name, value, overwrite }| {
            if !overwrite && world.parameters.contains_key(name) {
                return refuse(FaultClass::Exists, format!("{name} exists"));
            }
            let parameter = Parameter { name: name.clone(), value: value.clone(), modified: Timestamp::now() };
            world.parameters.insert(name.clone(), parameter);
            Ok(())
        },
    );
    wiring.write::<DeleteParameter>(
        |DeleteParameter(name)| format!("delete {name}"),
        |world, DeleteParameter(name)| {
            world.parameters.remove(name);
            Ok(())
        },
    );
}

impl World {
    /// Has every lease name a process that died a moment ago.
    pub(super) fn orphan_leases(&mut self) {
        for lease in self.parameters.values_mut().filter(|parameter| parameter.name.contains("/lease/")) {
            let mut holder: Value = serde_json::from_str(&lease.value).unwrap();
            holder["process"] = DEAD_PROCESS.into();
            (lease.value, lease.modified) = (holder.to_string(), Timestamp::now());
        }
    }

    pub fn forget_dead_lease(&mut self) {
        let is_dead = |value: &str| serde_json::from_str::<Value>(value).unwrap()["process"] == DEAD_PROCESS;
        self.parameters.retain(|_, parameter| !is_dead(&parameter.value));
    }
}
