//! Settings of the control plane and its compute that the spec has and the planner does not act on.
//!
//! Deleting a row honours its fields: their types, classes and checks are in place.

pub(super) const ROWS: super::refused::Rows = &[
    (
        "eksact does not manage Fargate",
        &["fargateProfiles", "iam.fargatePodExecutionRoleARN", "iam.fargatePodExecutionRolePermissionsBoundary"],
    ),
    ("eksact does not set a KMS key of your own for Secrets", &["secretsEncryption"]),
    ("eksact does not manage EKS Auto Mode", &["autoModeConfig"]),
    ("eksact does not manage zonal shift", &["zonalShiftConfig"]),
    ("eksact does not set the control plane's tier", &["controlPlaneScalingConfig"]),
    (
        "eksact does not tune the control plane's components",
        &["kubeAPIServerConfig", "kubeControllerManagerConfig", "kubeSchedulerConfig"],
    ),
    ("eksact does not roll Kubernetes versions back", &["metadata.rollbackConfig"]),
];
