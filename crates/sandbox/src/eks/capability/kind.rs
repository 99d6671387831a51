//! The types of capability. Versions, times and access policies are from public measurements of October 2026
//! (blog.atomai.click/eks-capabilities-argocd, as its author's guide sums them up).

use crate::eks::access::policies::{ACK, ARGO_CD, ARGO_CD_CLUSTER, KRO};
use crate::error::AwsResult;
use crate::wire::Params;

pub(super) struct Kind {
    pub name: &'static str,
    pub version: &'static str,
    pub seconds_to_create: f64,
    pub seconds_to_delete: f64,
    cluster_policy: &'static str,
}

static KINDS: [Kind; 3] = [
    Kind {
        name: "ACK",
        version: "46.186.1-eks-1",
        seconds_to_create: 386.0,
        seconds_to_delete: 67.0,
        cluster_policy: ACK,
    },
    Kind { name: "KRO", version: "0.9.4-eks-1", seconds_to_create: 70.0, seconds_to_delete: 47.0, cluster_policy: KRO },
    Kind {
        name: "ARGOCD",
        version: "3.4.6-eks-2",
        seconds_to_create: 349.0,
        seconds_to_delete: 100.0,
        cluster_policy: ARGO_CD_CLUSTER,
    },
];

impl Kind {
    pub(super) fn read(params: &Params) -> AwsResult<&'static Self> {
        let name = params.choice("type", &KINDS.each_ref().map(|kind| kind.name))?;
        KINDS.iter().find(|kind| Some(kind.name) == name.as_deref()).ok_or_else(|| params.missing("type"))
    }

    /// Each access policy of the role, and its namespace if it is not for the whole cluster.
    pub(super) fn policies(&self, argo_namespace: Option<&str>) -> Vec<(&'static str, Option<String>)> {
        let of_argo = argo_namespace.map(|namespace| (ARGO_CD, Some(namespace.to_owned())));
        [(self.cluster_policy, None)].into_iter().chain(of_argo).collect()
    }
}
