//! The whole state of the simulated account.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::cloud::{Cloud, Entry, Latency, Timers};
use crate::faults::Faults;
use crate::floor::Waits;
use crate::hold::Hold;
use crate::ids::Ids;
use crate::keys::Keys;
use crate::region::Region;
use crate::token::Tokens;
use crate::{autoscaling, cloudformation, ec2, eks, elb, events, iam, kms, logs, roles_anywhere, sqs, ssm};

#[derive(Default)]
struct Regional {
    timers: Timers,
    tokens: Tokens,
    ec2: ec2::State,
    ec2_history: ec2::History,
    ec2_buckets: ec2::Buckets,
    ssm: ssm::State,
    autoscaling: autoscaling::State,
    elb: elb::State,
    logs: logs::State,
    kms: kms::State,
    roles_anywhere: roles_anywhere::State,
    sqs: sqs::State,
    events: events::State,
    cloudformation: cloudformation::State,
    eks: eks::State,
}

/// Which EC2 state an operation works on.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    Current,
    /// What EC2's reads show, which is behind under `stale-reads`.
    Lagging,
}

pub struct Account {
    pub faults: Faults,
    /// Decides faults and request IDs, apart from `ids`, so that reads and retries change no resource's ID.
    pub chance: fastrand::Rng,
    /// One JSON line for each call that came over the wire.
    pub calls: String,
    pub waits: Waits,
    pub hold: Option<Hold>,
    pub keys: Keys,
    latency: Latency,
    /// The day of EKS's calendar of versions, if that is not to follow the clock.
    date: Option<Date>,
    kubernetes: bool,
    ids: Ids,
    seeds: BTreeSet<u64>,
    /// IAM is global within a partition.
    iam: BTreeMap<&'static str, iam::State>,
    regions: BTreeMap<&'static str, Regional>,
}

impl Account {
    pub fn new(seed: u64, latency: Latency, date: Option<Date>, kubernetes: bool, faults: Faults) -> Self {
        Self {
            faults,
            chance: fastrand::Rng::with_seed(!seed),
            calls: String::new(),
            waits: Waits::default(),
            hold: None,
            keys: Keys::generate(),
            latency,
            date,
            kubernetes,
            ids: Ids::new(seed),
            seeds: [seed].into(),
            iam: BTreeMap::new(),
            regions: BTreeMap::new(),
        }
    }

    /// Starts IDs and faults afresh. A seed that was used before is refused, since it would repeat IDs.
    pub fn reseed(&mut self, seed: u64) -> Result<(), String> {
        if !self.seeds.insert(seed) {
            return Err(format!("this sandbox has used the seed {seed} already"));
        }
        (self.ids, self.chance) = (Ids::new(seed), fastrand::Rng::with_seed(!seed));
        Ok(())
    }

    /// The regions that have been called so far.
    pub fn regions(&self) -> Vec<&'static Region> {
        self.regions.keys().filter_map(|name| Region::named(name)).collect()
    }

    pub fn cloud(&mut self, region: &'static Region) -> Cloud<'_> {
        let mut cloud = self.view(region, View::Current);
        cloud.run_due_transitions();
        cloud
    }

    pub fn view(&mut self, region: &'static Region, view: View) -> Cloud<'_> {
        let now = Timestamp::now();
        let regional = self.regions.entry(region.name).or_default();
        let lagging = regional.ec2_history.advance(&regional.ec2, now, self.faults.stale_reads);
        Cloud {
            now,
            calendar: eks::Calendar { today: self.date.unwrap_or_else(|| TimeZone::UTC.to_datetime(now).date()) },
            region,
            latency: self.latency,
            kubernetes: self.kubernetes,
            faults: &self.faults,
            waits: &self.waits,
            ids: &mut self.ids,
            timers: &mut regional.timers,
            tokens: &mut regional.tokens,
            iam: self.iam.entry(region.partition).or_insert_with(|| iam::State::new(region.partition, &self.keys, now)),
            ec2: lagging.filter(|_| view == View::Lagging).unwrap_or(&mut regional.ec2),
            ssm: &mut regional.ssm,
            autoscaling: &mut regional.autoscaling,
            elb: &mut regional.elb,
            logs: &mut regional.logs,
            kms: &mut regional.kms,
            roles_anywhere: &mut regional.roles_anywhere,
            sqs: &mut regional.sqs,
            events: &mut regional.events,
            cloudformation: &mut regional.cloudformation,
            eks: &mut regional.eks,
        }
    }

    /// Whether EC2's rate limit lets this call through.
    pub fn ec2_admits(&mut self, region: &'static Region, operation: &'static str) -> bool {
        self.regions.entry(region.name).or_default().ec2_buckets.admit(operation, self.latency, Timestamp::now())
    }

    pub fn tick(&mut self) {
        for region in self.regions() {
            let mut cloud = self.cloud(region);
            autoscaling::tick(&mut cloud);
            eks::tick(&mut cloud);
            cloudformation::tick(&mut cloud);
        }
    }

    pub fn inventory(&self) -> Vec<Entry> {
        let mut entries: Vec<Entry> = self.iam.values().flat_map(iam::State::inventory).collect();
        for regional in self.regions.values() {
            entries.extend(regional.ec2.inventory());
            entries.extend(regional.ssm.inventory());
            entries.extend(regional.autoscaling.inventory());
            entries.extend(regional.elb.inventory());
            entries.extend(regional.logs.inventory());
            entries.extend(regional.kms.inventory());
            entries.extend(regional.roles_anywhere.inventory());
            entries.extend(regional.sqs.inventory());
            entries.extend(regional.events.inventory());
            entries.extend(regional.cloudformation.inventory());
            entries.extend(eks::inventory(&regional.eks));
        }
        entries
    }
}
