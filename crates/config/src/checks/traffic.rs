//! The VPC's routes, endpoints, security group rules and flow logs.

use eksact_model::spec::{ClusterConfig, Protocol, RoutedSubnets, SecurityGroupRule};
use eksact_model::{Code, FieldPath, Finding};

use super::{Checks, items};

pub(super) fn check(spec: &ClusterConfig, checks: &mut Checks) {
    let Some(vpc) = &spec.vpc else { return };
    let path = FieldPath::of("vpc");
    checks.unique("service", items(&vpc.endpoints, &path.key("endpoints")));
    for other in [RoutedSubnets::Public, RoutedSubnets::Private] {
        let routes = items(&vpc.routes, &path.key("routes"));
        let routes = routes.filter(|(route, _)| route.subnets.unwrap_or(RoutedSubnets::Private) != other);
        checks.unique("destination", routes.map(|(route, path)| (route.destination, path.key("destination"))));
    }
    let rules = || items(&vpc.security_group_rules, &path.key("securityGroupRules"));
    rules().for_each(|(given, path)| rule(given, &path, checks));
    if let Some(logs) = &vpc.flow_logs {
        let fields =
            [("bucketARN", logs.bucket_arn.is_some()), ("logRetentionInDays", logs.log_retention_in_days.is_some())];
        checks.exclusive(&path.key("flowLogs"), &fields, "a bucket has its own life cycle rules");
    }
}

fn rule(rule: &SecurityGroupRule, path: &FieldPath, checks: &mut Checks) {
    let sources = [
        ("cidr", rule.cidr.is_some()),
        ("securityGroupID", rule.security_group_id.is_some()),
        ("prefixListID", rule.prefix_list_id.is_some()),
    ];
    checks.exclusive(path, &sources, "a rule has one source");
    let has_ports = matches!(rule.protocol, Protocol::Tcp | Protocol::Udp);
    let (code, message, remedy) = match (rule.from_port, rule.to_port) {
        _ if !sources.iter().any(|(_, is_given)| *is_given) => {
            (Code::MissingField, "this rule has no source", "set `cidr`, `securityGroupID` or `prefixListID`")
        }
        (None, _) if has_ports => (Code::MissingField, "this rule has no `fromPort`", "for every port, use 0 to 65535"),
        (Some(_), _) | (_, Some(_)) if !has_ports => {
            (Code::ConflictingFields, "only `tcp` and `udp` have ports", "remove the ports")
        }
        (Some(from), Some(to)) if from > to => {
            (Code::ConflictingFields, "`fromPort` is more than `toPort`", "swap them")
        }
        _ => return,
    };
    checks.add(Finding::error(code, message).at(path.clone()).remedy(remedy));
}
