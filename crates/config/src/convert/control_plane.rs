//! Cluster and AWSManagedControlPlane.

use eksact_model::{Code, Finding};

use super::manifest::{Kind, Part};
use super::map_builder::MapBuilder;
use super::{Context, addon_version, machine, network};
use crate::yaml::Node;

const LOGS: [(&str, &str); 5] = [
    ("apiServer", "api"),
    ("audit", "audit"),
    ("authenticator", "authenticator"),
    ("controllerManager", "controllerManager"),
    ("scheduler", "scheduler"),
];

pub(super) fn cluster(cx: &mut Context<'_>, spec: &Part<'_>, file: &mut MapBuilder) {
    let other_kind =
        spec.get("controlPlaneRef.kind").filter(|kind| kind.text().and_then(Kind::named) != Some(Kind::ControlPlane));
    if let Some(kind) = other_kind {
        cx.refuse(&kind, "eksact makes EKS clusters only");
    }
    file.put(
        "kubernetesNetworkConfig.serviceIPv4CIDR",
        spec.items("clusterNetwork.services.cidrBlocks").first().map(Part::take),
    );
    if let Some(pods) = spec.get("clusterNetwork.pods").filter(|pods| !pods.take().is_blank()) {
        let note = Finding::note(
            Code::NotConverted,
            "`clusterNetwork.pods` is left out: on EKS it has no effect, and pods get addresses of the VPC",
        );
        cx.report(note.remedy("`vpcCni.customNetworking` gives pods a range of their own"), &pods);
    }
}

pub(super) fn translate(cx: &mut Context<'_>, file: &mut MapBuilder) {
    let Some(spec) = cx.control_plane.clone() else { return };
    if let Some(part) = cx.cluster_version() {
        file.put("metadata.version", cx.version(&part).map(|version| part.scalar(&version.to_string())));
    }
    file.copy(
        &spec,
        &[
            ("additionalTags", "metadata.tags"),
            ("roleName", "iam.serviceRoleARN"),
            ("rolePermissionsBoundary", "iam.serviceRolePermissionsBoundary"),
            ("endpointAccess.public", "vpc.clusterEndpoints.publicAccess"),
            ("endpointAccess.private", "vpc.clusterEndpoints.privateAccess"),
            ("endpointAccess.publicCIDRs", "vpc.publicAccessCIDRs"),
            ("secondaryCidrBlock", "vpcCni.customNetworking.cidr"),
            (
                "accessConfig.bootstrapClusterCreatorAdminPermissions",
                "accessConfig.bootstrapClusterCreatorAdminPermissions",
            ),
        ],
    );
    for policy in spec.items("roleAdditionalPolicies") {
        if policy.node.text().is_some_and(|arn| arn.ends_with(":aws:policy/AmazonEKSVPCResourceController")) {
            policy.take();
            file.put_text("iam.vpcResourceControllerPolicy", "true");
        }
    }
    let enabled = LOGS.into_iter().filter(|(theirs, _)| spec.flag(&format!("logging.{theirs}")) == Some(true));
    file.put_list("cloudWatch.clusterLogging.enableTypes", enabled.map(|(_, ours)| spec.scalar(ours)));
    file.put("upgradePolicy.supportType", upper_case(&spec, "upgradePolicy"));
    file.put("accessConfig.authenticationMode", upper_case(&spec, "accessConfig.authenticationMode"));
    file.put_list("accessConfig.accessEntries", spec.items("accessEntries").iter().map(access_entry));
    identities(&spec, file);
    encryption(&spec, file);
    addons(cx, &spec, file);
    cni_variables(cx, &spec, file);
    network::translate(&spec, file);
    controller_settings(cx, &spec);
}

fn upper_case(spec: &Part<'_>, dotted: &str) -> Option<Node> {
    let part = spec.get(dotted)?;
    part.text().map(|text| part.scalar(&text.to_uppercase()))
}

fn access_entry(entry: &Part<'_>) -> Node {
    let same = ["principalARN", "kubernetesGroups"].map(|name| (name, name));
    let mut builder = MapBuilder::of(entry, &same);
    builder.put("kubernetesUsername", entry.take_at("username"));
    builder.put("type", upper_case(entry, "type"));
    let policies = entry.items("accessPolicies").into_iter().map(|policy| {
        let mut builder = MapBuilder::at(&policy);
        builder.put_text("accessScope.type", "cluster");
        builder.copy(&policy, &["policyARN", "accessScope.type", "accessScope.namespaces"].map(|name| (name, name)));
        builder.finish()
    });
    builder.put_list("accessPolicies", policies);
    builder.finish()
}

fn identities(spec: &Part<'_>, file: &mut MapBuilder) {
    if spec.flag("associateOIDCProvider") == Some(true) {
        file.put("iam.withOIDC", spec.take_at("associateOIDCProvider"));
    }
    let mappings =
        ["mapRoles", "mapUsers"].into_iter().flat_map(|list| spec.items(&format!("iamAuthenticatorConfig.{list}")));
    let fields = [("rolearn", "arn"), ("userarn", "arn"), ("username", "username"), ("groups", "groups")];
    file.put_list("iamIdentityMappings", mappings.map(|mapping| MapBuilder::of(&mapping, &fields).finish()));

    let provider =
        spec.get("oidcIdentityProviderConfig").filter(|provider| !provider.node.is_blank()).map(|provider| {
            let renamed =
                [("identityProviderConfigName", "name"), ("issuerUrl", "issuerURL"), ("clientId", "clientID")];
            let same = ["usernameClaim", "usernamePrefix", "groupsClaim", "groupsPrefix", "requiredClaims", "tags"];
            let mut builder = MapBuilder::of(&provider, &renamed);
            builder.copy(&provider, &same.map(|name| (name, name)));
            builder.put_text("type", "oidc");
            builder.finish()
        });
    file.put_list("identityProviders", provider);
}

fn encryption(spec: &Part<'_>, file: &mut MapBuilder) {
    file.put("secretsEncryption.keyARN", spec.take_at("encryptionConfig.provider"));
    for resource in spec.items("encryptionConfig.resources").iter().filter(|item| item.node.text() == Some("secrets")) {
        resource.take();
    }
}

fn addons(cx: &mut Context<'_>, spec: &Part<'_>, file: &mut MapBuilder) {
    let fields = [
        ("name", "name"),
        ("configuration", "configurationValues"),
        ("conflictResolution", "resolveConflicts"),
        ("serviceAccountRoleARN", "serviceAccountRoleARN"),
    ];
    let mut addons = Vec::new();
    for addon in spec.items("addons") {
        let mut builder = MapBuilder::of(&addon, &fields);
        builder.put("version", addon_version::translate(cx, &addon));
        addons.push(builder.finish());
    }
    let no_cni = [spec.flag("vpcCni.disable"), spec.flag("disableVPCCNI")].contains(&Some(true));
    let no_proxy = spec.flag("kubeProxy.disable") == Some(true);
    let none = spec.flag("bootstrapSelfManagedAddons") == Some(false);
    if no_cni || no_proxy || none {
        file.put_text("addonsConfig.disableDefaultAddons", "true");
        // One switch turns all the defaults off, so those that stay are listed.
        for (name, is_off) in [("vpc-cni", no_cni), ("kube-proxy", no_proxy), ("coredns", false)] {
            if !none && !is_off && !addons.iter().any(|addon| addon.get("name").and_then(Node::text) == Some(name)) {
                let mut addon = MapBuilder::at(spec);
                addon.put_text("name", name);
                addons.push(addon.finish());
            }
        }
    }
    file.put_list("addons", addons);
}

fn cni_variables(cx: &mut Context<'_>, spec: &Part<'_>, file: &mut MapBuilder) {
    let mut variables = MapBuilder::at(spec);
    for variable in spec.items("vpcCni.env") {
        match variable.get("name").and_then(|name| name.text()) {
            Some(name) if variables.get(name).is_some() => cx.refuse(&variable, "the variable is set twice: keep one"),
            Some(name) => variables.put_key(name, variable.take_at("value").unwrap_or_else(|| variable.scalar(""))),
            None => {}
        }
    }
    file.put_map("vpcCni.env", variables);
}

/// Settings of how Cluster API itself reaches AWS and the nodes.
fn controller_settings(cx: &mut Context<'_>, spec: &Part<'_>) {
    let kind = spec.get("identityRef.kind").and_then(|kind| kind.text());
    spec.take_at("identityRef");
    if let Some(identity) = spec.get("identityRef").filter(|_| kind != Some("AWSClusterControllerIdentity")) {
        let warning = Finding::warning(
            Code::NotConverted,
            "`identityRef` is left out: eksact uses the credentials that it is run with",
        );
        cx.report(warning.remedy("choose the same account with --profile"), &identity);
    }
    if spec.flag("bastion.enabled") == Some(true) {
        spec.get("bastion")
            .iter()
            .for_each(|bastion| cx.refuse(bastion, "turn it off, and reach nodes with `ssh.enableSsm`"));
    }
    spec.take_at("bastion");
    let has_remote_access = cx.all(Kind::ManagedPool).any(|pool| pool.spec().get("remoteAccess").is_some());
    let is_inherited =
        has_remote_access || cx.all(Kind::MachineTemplate).any(|template| machine::omits_key(&template.spec()));
    if let Some(key) = spec.get("sshKeyName").filter(|key| key.text().is_some() && !is_inherited) {
        let note = Finding::note(
            Code::NotConverted,
            "`sshKeyName` is left out: it is for the bastion, pools with `remoteAccess`, and machines that name no key",
        );
        cx.report(note.remedy("a node group's `ssh` gives its nodes a key"), &key);
    }
}
