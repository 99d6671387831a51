//! The record's stored formats, and what a kill between two of its writes leaves.

use std::collections::BTreeMap;

use eksact_model::record::{
    Entries, EntryTooLarge, MOST_BYTES, Parameter, Record, RecordError, RecordWrite, StoredRecord,
};
use eksact_model::{Key, Scope};

const FIRST: &str = "/eksact/shop/record";
const FORMAT_1: &str = include_str!("../../../../tests/product/stored/1/record.json");
const FORMAT_2: &str = include_str!("../../../../tests/product/stored/2/record.json");

fn scope() -> Scope {
    Scope::new("shop", "us-west-2")
}

/// Parameter Store: the value of each name.
#[derive(Clone, Default)]
struct Store(BTreeMap<String, String>);

impl Store {
    fn of(first: &str) -> Self {
        Self([(FIRST.to_owned(), first.trim().to_owned())].into())
    }

    fn list(&self) -> Vec<Parameter> {
        let parameter = |(name, value): (&String, &String)| Parameter {
            name: name.clone(),
            value: value.clone(),
            modified: Default::default(),
        };
        self.0.iter().map(parameter).collect()
    }

    fn read(&self) -> StoredRecord {
        StoredRecord::read(&scope(), &self.list()).unwrap()
    }

    fn record(&self) -> Record {
        self.read().record().unwrap()
    }

    fn write(&mut self, write: &RecordWrite) {
        match write.value() {
            Some(value) => {
                assert!(value.len() <= MOST_BYTES, "{} bytes", value.len());
                self.0.insert(write.name(&scope()), value)
            }
            None => self.0.remove(&write.name(&scope())),
        };
    }

    /// Returns how many writes it took.
    fn store(&mut self, record: &Record) -> usize {
        let writes = self.read().writes(record).unwrap();
        writes.iter().for_each(|write| self.write(write));
        assert_eq!(self.record(), *record);
        assert_eq!(self.read().writes(record), Ok(Vec::new()));
        writes.len()
    }

    /// Stores the record, and checks what a kill after each write would leave, and that a next run gets on from there.
    fn store_with_kills(&mut self, record: &Record) {
        let earlier = self.record();
        let (old, new) = (earlier.entries.to_stored(), record.entries.to_stored());
        for write in self.read().writes(record).unwrap() {
            self.write(&write);
            let left = self.record().entries.to_stored();
            for name in old.keys().chain(new.keys()).chain(left.keys()) {
                assert!(
                    [old.get(name), new.get(name)].contains(&left.get(name)),
                    "{name} after {}",
                    write.name(&scope())
                );
            }
            self.clone().store(record);
            self.clone().store(&earlier);
        }
        assert_eq!(self.record(), *record);
    }
}

/// With so many adopted roles and so many finished commands, all with the longest names.
fn record(roles: usize, commands: usize) -> Record {
    let mut record = Record::new("5d1c0f6e-3b7a-4c52-9e84-2f6a1b0c7d93".to_owned());
    record.entries.added = (0..roles).map(|number| Key::new("role", format!("{number:x<64}"))).collect();
    record.entries.commands =
        (0..commands).map(|number| (format!("{number:x<63}"), "0f3a9c21b7d4".to_owned())).collect();
    record
}

#[test]
fn format_1_is_read_into_its_fields_and_written_back_byte_for_byte() {
    let read = Store::of(FORMAT_1).record();
    let keys = |key| [Key::parse(key).unwrap()].into();
    let map = |name: &str, value: &str| [(name.to_owned(), value.to_owned())].into();
    let text = |text: &str| Some(text.to_owned());
    let mut expected = Entries::default();
    expected.added = keys("role/shop-nodes");
    expected.intents = keys("nat-gateway/us-west-2a");
    expected.pending = keys("addon/coredns");
    expected.taken = keys("addon/vpc-cni");
    expected.left = keys("vpc/vpc-0a1b");
    expected.commands = map("cilium", "0f3a9c21b7d4");
    expected.node_tags = map("web", "1a2b3");
    expected.service_account_roles = map("shop/api", "eksctl-shop-api");
    expected.is_guest = Some(true);
    expected.has_default_addons = Some(false);
    expected.holder = text("fleet");
    expected.vpc = text("vpc-0a1b");
    expected.shared_node_group = text("sg-0a1b");
    expected.manifest_kinds = Some(vec!["apps/v1 DaemonSet".to_owned(), "v1 ConfigMap".to_owned()]);
    expected.instances = Some(vec!["i-01".to_owned(), "i-02".to_owned()]);
    expected.cni_in_force = text(r#"[{"env":{"ENABLE_PREFIX_DELEGATION":"true"}},{}]"#);
    expected.baseline = text(include_str!("../../../../tests/product/stored/1/baseline.json").trim());
    expected.variable_keys = text("1f2e9a0b");
    assert_eq!(read.entries, expected);

    let mut store = Store::default();
    store.store(&read);
    assert_eq!(store.0, Store::of(FORMAT_1).0);
}

#[test]
fn format_2_is_read_and_the_earlier_copy_of_an_entry_counts() {
    let entries = Store(serde_json::from_str(FORMAT_2).unwrap()).record().entries;
    assert_eq!(entries.added.iter().map(Key::name).collect::<Vec<_>>(), ["shop-api", "shop-nodes"]);
    assert_eq!(entries.commands["cilium"], "0f3a9c21b7d4");
    assert_eq!(entries.holder.as_deref(), Some("fleet"));
}

#[test]
fn entries_that_are_not_understood_survive_a_write() {
    let odd = r#""added/no-slash":"","cluster/guest":"maybe","later/thing":"x","nodes/instances":"","taken/a/b":"y""#;
    let mut store = Store::of(&format!(r#"{{"version":1,"uid":"u","entries":{{{odd}}}}}"#));
    let mut record = store.record();
    record.entries.baseline = Some("b".to_owned());
    store.store(&record);
    assert_eq!(store.0[FIRST], format!(r#"{{"version":1,"uid":"u","entries":{{{odd},"workloads/baseline":"b"}}}}"#));
}

#[test]
fn a_newer_format_and_a_damaged_part_are_refused_by_name() {
    let error = |store: Store| StoredRecord::read(&scope(), &store.list()).unwrap_err();
    assert!(matches!(error(Store::of(r#"{"version":3}"#)), RecordError::Newer { version: 3, .. }));
    let mut damaged = Store(serde_json::from_str(FORMAT_2).unwrap());
    damaged.0.insert(format!("{FIRST}-3"), "{".to_owned());
    assert_eq!(error(damaged).parameter(), format!("{FIRST}-3"));
}

#[test]
fn a_record_is_split_only_while_one_parameter_cannot_hold_it() {
    let (mut store, mut record) = (Store::default(), record(50, 0));
    record.entries.holder = Some(String::new());
    store.store(&record);
    let spare = MOST_BYTES - store.0[FIRST].len();
    for (bytes, parameters, version) in [(spare, 1, 1), (spare + 1, 2, 2), (spare, 1, 1)] {
        record.entries.holder = Some("h".repeat(bytes));
        store.store_with_kills(&record);
        assert_eq!(store.0.len(), parameters);
        assert!(store.0[FIRST].starts_with(&format!(r#"{{"version":{version},"#)));
    }
}

#[test]
fn a_thousand_adopted_roles_and_a_thousand_commands_are_stored_and_one_more_takes_one_write() {
    let mut store = Store::default();
    store.store(&record(1000, 1000));
    // They come to 170,000 bytes.
    assert_eq!(store.0.len(), 21);
    assert_eq!(store.store(&record(1001, 1000)), 1);
    assert_eq!(store.store(&record(1001, 1001)), 1);
}

#[test]
fn a_kill_at_any_write_loses_no_entry() {
    let with_baseline = |mut record: Record, bytes| {
        record.entries.baseline = Some("b".repeat(bytes));
        record
    };
    let mut store = Store::default();
    store.store(&with_baseline(record(10, 0), 10));
    for next in [
        with_baseline(record(1000, 0), 10),
        // It outgrows its parameter, so entries move on.
        with_baseline(record(1000, 0), 7000),
        with_baseline(record(150, 300), 8000),
        record(20, 0),
        record(0, 1000),
    ] {
        store.store_with_kills(&next);
    }
}

#[test]
fn the_parts_of_an_earlier_cluster_do_not_count() {
    let mut store = Store::default();
    store.store(&record(1000, 0));
    let successor = Record { uid: "another".to_owned(), ..record(0, 200) };
    store.store(&successor);
    assert_eq!(store.0.len(), 3);
    store.0.remove(FIRST);
    assert_eq!(store.read().record(), None);
}

#[test]
fn a_destroy_deletes_the_first_parameter_last_and_no_lease() {
    let mut store = Store(serde_json::from_str(FORMAT_2).unwrap());
    store.0.extend(["lease/1", "record-02", "records"].map(|name| (format!("/eksact/shop/{name}"), String::new())));
    assert_eq!(
        StoredRecord::names(&scope(), &store.list()),
        [format!("{FIRST}-2"), format!("{FIRST}-3"), FIRST.to_owned()]
    );
}

#[test]
fn an_entry_that_no_parameter_can_hold_is_an_error() {
    let mut record = record(0, 0);
    record.entries.holder = Some("h".repeat(MOST_BYTES));
    assert_eq!(StoredRecord::default().writes(&record), Err(EntryTooLarge("holder".to_owned())));
}
