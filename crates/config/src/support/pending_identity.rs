//! Settings of identities and add-ons that the spec has and the planner does not act on.
//!
//! Deleting a row honours its fields: their types, classes and checks are in place.

pub(super) const ROWS: super::refused::Rows = &[
    ("eksact does not manage IAM roles for service accounts", &["iam.withOIDC", "iam.serviceAccounts"]),
    (
        "eksact does not manage EKS Pod Identity",
        &[
            "iam.podIdentityAssociations",
            "addonsConfig.autoApplyPodIdentityAssociations",
            "addons[].podIdentityAssociations",
            "addons[].useDefaultPodIdentityAssociations",
        ],
    ),
    (
        "eksact does not create roles for add-ons; name an existing one in `serviceAccountRoleARN`",
        &[
            "addons[].attachPolicy",
            "addons[].attachPolicyARNs",
            "addons[].permissionsBoundary",
            "addons[].wellKnownPolicies",
        ],
    ),
    ("eksact finds an add-on by its name alone", &["addons[].owners", "addons[].publishers", "addons[].types"]),
    ("eksact installs an add-on in its default namespace", &["addons[].namespaceConfig"]),
    ("eksact does not manage mappings in aws-auth; use `accessConfig.accessEntries`", &["iamIdentityMappings"]),
    ("eksact does not associate OIDC identity providers", &["identityProviders"]),
];
