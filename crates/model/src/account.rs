//! Questions about the account and the region.

use serde::{Deserialize, Serialize};

use crate::{Query, Request};

#[derive(Debug, Clone, Serialize)]
pub struct WhoAmI;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    pub account: String,
    pub arn: String,
}

impl Request for WhoAmI {
    type Reply = Caller;
}
impl Query for WhoAmI {
    const NAME: &'static str = "WhoAmI";
}

/// The region's availability zones that are open to this account. Local and Wavelength Zones are left out.
#[derive(Debug, Clone, Serialize)]
pub struct ListZones;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Zone {
    pub name: String,
    /// The same in every account, such as `use1-az3`.
    pub id: String,
}

impl Request for ListZones {
    type Reply = Vec<Zone>;
}
impl Query for ListZones {
    const NAME: &'static str = "ListZones";
    const IS_CATALOGUE: bool = true;
}

/// The region's Local Zones, whether or not the account has opted in to them.
#[derive(Debug, Clone, Serialize)]
pub struct ListLocalZones;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LocalZone {
    pub name: String,
    /// What an account opts in to.
    pub group: String,
    pub is_open: bool,
}

impl Request for ListLocalZones {
    type Reply = Vec<LocalZone>;
}
impl Query for ListLocalZones {
    const NAME: &'static str = "ListLocalZones";
}
