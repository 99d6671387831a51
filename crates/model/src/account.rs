//! Questions about the account and the region.

use crate::{Query, Request};

#[derive(Debug, Clone)]
pub struct WhoAmI;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caller {
    pub account: String,
    pub arn: String,
}

impl Request for WhoAmI {
    type Reply = Caller;
}
impl Query for WhoAmI {}

/// The region's availability zones that are open to this account. Local and Wavelength Zones are left out.
#[derive(Debug, Clone)]
pub struct ListZones;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Zone {
    pub name: String,
    /// The same in every account, such as `use1-az3`.
    pub id: String,
}

impl Request for ListZones {
    type Reply = Vec<Zone>;
}
impl Query for ListZones {}
