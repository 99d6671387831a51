//! Every code. `docs/reference/findings.md` is generated from this table.

const ACCEPTABLE: bool = true;
const FINAL: bool = false;

const WORKLOAD: &str = "the workload, as `NAMESPACE/NAME`";
const FIELD: &str = "the field";
const ENTRY: &str = "the node group or the add-on, or else the field";
const RESOURCE: &str = "the resource, or else the field";
const CLUSTER: &str = "the cluster";

super::codes! {
    // What a change is foreseen to do to what runs. The user may overrule these.

    /// A pod that the change displaces would have no node to run on. Keep or add a node group that fits its selectors,
    /// tolerations, requests and volumes, or change the workload first.
    WorkloadStranded = "workload-stranded", ACCEPTABLE, WORKLOAD;
    /// A node would end with a volume on it whose data is nowhere else. Move the data first, or leave that node's group
    /// as it is.
    LocalDataLost = "local-data-lost", ACCEPTABLE, "the workload or the claim, as `NAMESPACE/NAME`";
    /// Nodes would lose their way to the Kubernetes API, their access to it, or their CNI, and turn NotReady. Keep the
    /// endpoint, the access entry or the add-on that they rely on. It is also given to a new node role that lacks a policy.
    NodesCutOff = "nodes-cut-off", ACCEPTABLE, "the node group, or the node";
    /// The subnets have no default route and the VPC lacks endpoints for EC2, ECR or S3, so nodes could pull no image
    /// and would not join. Add the route or the endpoints. Accept it if nodes go out another way, such as through a
    /// proxy.
    NoRouteOut = "no-route-out", ACCEPTABLE, "the node group or the Fargate profile";
    /// A PodDisruptionBudget would never let its pods be evicted, so a drain could not finish. Add a replica or relax
    /// the budget. If it is accepted, those pods are deleted rather than evicted.
    BudgetBlocksDrain = "budget-blocks-drain", ACCEPTABLE, "the PodDisruptionBudget, as `NAMESPACE/NAME`";
    /// No pod is displaced, but the next one would find no node: that of a CronJob, of a workload that runs on or is
    /// scaled to zero, or of a claim whose zone has no node left. Keep nodes that fit it, or change or delete it first.
    NoNodeAfterRestart = "no-node-after-restart", ACCEPTABLE, "the workload or the claim, as `NAMESPACE/NAME`";
    /// A rehearsal could not simulate this, so it says nothing of what the change does to it. Check that by other means,
    /// and then accept it.
    NotTested = "not-tested", ACCEPTABLE, "the workload, as `NAMESPACE/NAME`, or the resource";
    /// A workload's pods would all end at once or be preempted, or it is already so short of Ready pods that a drain
    /// could not keep one. Make the change in a way that drains the nodes, or mend the workload or its budget first.
    WorkloadInterrupted = "workload-interrupted", ACCEPTABLE, WORKLOAD;
    /// A pod or a node that the change disturbs is marked `cluster-autoscaler.kubernetes.io/safe-to-evict=false` or
    /// `karpenter.sh/do-not-disrupt`. Wait until its work is done, or remove the annotation.
    EvictionForbidden = "eviction-forbidden", ACCEPTABLE, "the workload, as `NAMESPACE/NAME`, or the node";
    /// A pod that has no controller would end, and nothing would start it again. Move or delete it, or annotate it
    /// `cluster-autoscaler.kubernetes.io/safe-to-evict=true`. The same goes for a Job that has no retry left.
    PodNotRecreated = "pod-not-recreated", ACCEPTABLE, "the pod or the Job, as `NAMESPACE/NAME`";
    /// Nodes would end with no drain, as under `--aws-only`, so no disruption budget would be kept. Run the command
    /// from where the Kubernetes API can be reached.
    DrainSkipped = "drain-skipped", ACCEPTABLE, "the node group";
    /// An add-on would be removed while volumes or pods depend on it. Keep it in the file, or remove what uses it
    /// first.
    AddonInUse = "addon-in-use", ACCEPTABLE, "the add-on";
    /// No node could run an add-on's pods, or they would have no credentials. Add a node group or a Fargate profile that
    /// fits them, or give the add-on tolerations or a role.
    AddonCannotRun = "addon-cannot-run", ACCEPTABLE, "the add-on";
    /// A service account's role or pod identity association would go while pods use it. Keep it in the file, or stop
    /// those pods first.
    CredentialsInUse = "credentials-in-use", ACCEPTABLE, "the service account, as `NAMESPACE/NAME`";
    /// A Kubernetes object, or a key of a Secret or ConfigMap, would be deleted while pods depend on it. Keep it in the
    /// file, or remove those pods first.
    ObjectInUse = "object-in-use", ACCEPTABLE, "the Kubernetes object";
    /// An edit has a workload that makes its pods later, such as a CronJob, name an object or a key that will not be
    /// there. Mend the name, or make that first.
    ObjectMissing = "object-missing", ACCEPTABLE, "the workload or ServiceAccount, as `NAMESPACE/NAME`";
    /// Pods would run, and what calls them could not reach them: Auto Mode's load balancer would be deleted, or webhooks
    /// would move to a CIDR block that EKS does not know yet. Move the traffic first, or add the block 5 hours ahead.
    PodsUnreachable = "pods-unreachable", ACCEPTABLE, "the Service or Ingress, as `NAMESPACE/NAME`, or the block";
    /// Helm could not make objects from the chart and its values. Mend the values. The plan renders a chart with no view of
    /// the cluster's objects, so accept this if the chart needs one, or needs an API that an earlier step installs.
    ChartRefused = "chart-refused", ACCEPTABLE, "the release, as `NAMESPACE/NAME`";
    /// Whoever runs eksact would lose access to the Kubernetes API. Keep the caller's access entry or mapping, or run
    /// as another administrator.
    CallerLockedOut = "caller-locked-out", ACCEPTABLE, "the caller's ARN";
    /// A workload has fewer Ready pods than it had before the run. Look at its pods and their events, then mend the
    /// cause or apply the earlier file.
    WorkloadDegraded = "workload-degraded", ACCEPTABLE, WORKLOAD;
    /// Karpenter has stopped short of replacing the nodes that the run outdated, so the new ones are untried. Look at
    /// `kubectl describe nodeclaims`. Accept this to end the run without waiting for Karpenter.
    NodesDrifted = "nodes-drifted", ACCEPTABLE, "the NodePool";

    // What others have done to the cluster. The user may overrule these too.

    /// The file's permissions boundary or session policy would take the place of one that eksact is not known to have
    /// set, or a new role would take the place of a restricted one. State what is live, or accept this if it is yours to
    /// replace.
    RestrictionReplaced = "restriction-replaced", ACCEPTABLE, "the role's name, or the association's `NAMESPACE/NAME`";
    /// An access entry, an aws-auth mapping or a security group rule is not in the file, and is not known to be eksact's,
    /// EKS's or a controller's. It refuses no plan, but fails `--fail-on drift`. Remove it, or add it to the file.
    ForeignAccess = "foreign-access", ACCEPTABLE, "its name in the plan";

    // What else a change does to what runs.

    /// A read failed, so the plan cannot say what the change does to workloads. Plan from where the Kubernetes API
    /// can be reached, with leave to list nodes, pods and their controllers.
    ImpactUnknown = "impact-unknown", FINAL, CLUSTER;
    /// A pod that moves loses what is in its `emptyDir` volumes. Copy out first whatever is more than a cache.
    EmptyDirLost = "empty-dir-lost", FINAL, WORKLOAD;
    /// Displaced pods fit only on nodes that an autoscaler has yet to add. See that it runs, or grow a group first.
    AutoscalerNeeded = "autoscaler-needed", FINAL, WORKLOAD;
    /// A pod tolerates the cordon, so it is evicted once and may come back to the same node, and then ends with it.
    /// Narrow its tolerations if that matters.
    PodReturns = "pod-returns", FINAL, WORKLOAD;
    /// A PodDisruptionBudget allows no disruption just now. The drain waits for more of its pods to be healthy, and
    /// stops if they are not.
    BudgetAtLimit = "budget-at-limit", FINAL, "the PodDisruptionBudget, as `NAMESPACE/NAME`";
    /// Something that eksact manages has failed or does not work. The message gives what EKS or Kubernetes reports:
    /// mend that, then run the command again.
    Unhealthy = "unhealthy", FINAL, "the node group, the node or the add-on; else the cluster";
    /// Nodes have stopped reporting, or say that they are not Ready long after they started. Check that their instances
    /// run, reach the cluster's endpoint and have a working CNI. `kubectl describe node` shows what a kubelet reports.
    NodesNotReady = "nodes-not-ready", FINAL, "the node group; else the kind of node, or one of the nodes";
    /// A node group has fewer Ready nodes than it is meant to, and they are not just on their way. The message gives what
    /// Auto Scaling and an instance's console say: mend that, or wait if the group is new.
    NodesMissing = "nodes-missing", FINAL, "the node group";
    /// A node group's role has no access entry or aws-auth mapping, or has one that is not for such nodes. For a group of
    /// eksact's, `apply` puts it back.
    NodesWithoutAccess = "nodes-without-access", FINAL, "the node group";
    /// CoreDNS has no Ready pod, so no pod can resolve a name. Give it a Linux node whose taints it tolerates, or a
    /// Fargate profile that selects it.
    DnsUnavailable = "dns-unavailable", FINAL, "the add-on, `coredns`";
    /// An `--accept` flag overrules nothing in the plan, so it is probably mistyped. Copy it from the error that it is
    /// meant for, or leave it out.
    UnusedAccept = "unused-accept", FINAL, "what the flag names";

    // The file by itself.

    /// The file is not YAML or JSON that eksact can read. Mend the line that is shown.
    InvalidYaml = "invalid-yaml", FINAL, FIELD;
    /// A document is not of the kind that the command reads, or the file holds none or several. Keep one ClusterConfig
    /// in a file; `eksact convert` reads Cluster API manifests.
    WrongDocument = "wrong-document", FINAL, FIELD;
    /// The format has no such field. Check its spelling and its indentation.
    UnknownField = "unknown-field", FINAL, FIELD;
    /// A field that is required, or that another field needs, is not there. Add it.
    MissingField = "missing-field", FINAL, ENTRY;
    /// A value is of the wrong type or form, or out of range. The message says what is allowed.
    InvalidValue = "invalid-value", FINAL, ENTRY;
    /// A field that restricts something is there and has no value, so the restriction would be lost. Give it a value, or
    /// remove the field.
    EmptyValue = "empty-value", FINAL, FIELD;
    /// eksact does not honour this field or value here, and refuses it rather than ignore it. Remove it, or use what
    /// the message names.
    UnsupportedField = "unsupported-field", FINAL, ENTRY;
    /// Settings that are each valid cannot be used together. Change or remove one of them.
    ConflictingFields = "conflicting-fields", FINAL, ENTRY;
    /// One thing is stated twice. Keep one.
    DuplicateEntry = "duplicate-entry", FINAL, FIELD;
    /// A `${NAME}` was not replaced. Set the variable and pass `--expand-env`, or write the value.
    UnsetVariable = "unset-variable", FINAL, FIELD;
    /// Something is larger or more numerous than AWS or eksact takes. Shorten it or split it.
    LimitExceeded = "limit-exceeded", FINAL, ENTRY;
    /// A local file that the config names is missing, or cannot be used. Relative paths start at the config's folder.
    UnusableFile = "unusable-file", FINAL, ENTRY;
    /// The kubelet or the node's start-up would refuse or drop a setting, so nodes might never join. Correct the
    /// setting.
    InvalidBootstrap = "invalid-bootstrap", FINAL, FIELD;
    /// An add-on's schema does not take its `configurationValues`. `aws eks describe-addon-configuration` prints the
    /// schema.
    InvalidAddonValues = "invalid-addon-values", FINAL, "the add-on, or else the field";
    /// A setting would do nothing where it stands. Remove it, or add what it depends on.
    NoEffect = "no-effect", FINAL, ENTRY;
    /// A Kubernetes version, an image family or a field is retired or on its way out. Move to the one that the message
    /// names.
    Deprecated = "deprecated", FINAL, FIELD;
    /// A setting is allowed, but is likely to keep nodes or pods from working as meant. Change it unless you have
    /// provided for what the message says.
    RiskySetting = "risky-setting", FINAL, ENTRY;
    /// A part of the Cluster API manifests has no counterpart in a ClusterConfig. Remove it from the manifests, or
    /// state what it stood for in the result.
    NotConverted = "not-converted", FINAL, FIELD;
    /// The Cluster API manifests do not settle a value, so eksact chose one. Check it in the result.
    AssumedValue = "assumed-value", FINAL, FIELD;

    // The file against what is live.

    /// The credentials are of an account that `allowedAccounts` does not list. Use those of one that it lists.
    AccountNotAllowed = "account-not-allowed", FINAL, "the account";
    /// The file or a flag names something that does not exist. Check the name, the region and the account.
    NotFound = "not-found", FINAL, "what is missing, or the node group or add-on that names it; else the field";
    /// AWS does not offer this version, image, instance type, zone or service here. Choose one that it offers.
    NotOffered = "not-offered", FINAL, ENTRY;
    /// Several things fit, and eksact does not guess. Name the one that is meant, or delete the others.
    Ambiguous = "ambiguous", FINAL, FIELD;
    /// An existing resource, such as a subnet, a role or an image, is not what the file needs it to be. Mend it or name
    /// another.
    UnsuitableResource = "unsuitable-resource", FINAL, ENTRY;
    /// Something that eksact did not make for this cluster has the name or the place. Choose another name, or delete
    /// the other.
    NameTaken = "name-taken", FINAL, RESOURCE;
    /// The change cannot be made to what exists. Put the live value back in the file, or make a new resource under
    /// another name.
    ImmutableField = "immutable-field", FINAL, RESOURCE;
    /// Another tool or person made this, so eksact does not change or delete it unasked. Use that tool, pass `--take`
    /// where the message offers it, or run `eksact adopt`.
    NotOwned = "not-owned", FINAL, RESOURCE;
    /// A role of the cluster or of its nodes lacks a policy or a trust that it needs. Add what the message names.
    RoleLacksPermission = "role-lacks-permission", FINAL, ENTRY;
    /// Administrators, nodes or eksact itself would have no access to the cluster. Give them an access entry or a
    /// mapping first.
    AccessLost = "access-lost", FINAL, FIELD;
    /// Nodes or this machine may have no way to the cluster's endpoint. Open the endpoint to them, or run from inside
    /// the VPC.
    EndpointUnreachable = "endpoint-unreachable", FINAL, FIELD;
    /// The work needs the Kubernetes API, which this run does not use. Run it without `--aws-only`, from where the API
    /// can be reached.
    KubernetesNeeded = "kubernetes-needed", FINAL, ENTRY;
    /// Subnets or blocks have, or may come to have, too few addresses. As a note, it gives the figures. Use larger
    /// subnets, or give pods their own with `vpcCni.customNetworking`.
    AddressSpace = "address-space", FINAL, ENTRY;
    /// How many pods a group's nodes can give addresses to. If that is too few, choose a larger instance type or turn
    /// on prefix delegation.
    MaxPods = "max-pods", FINAL, "the node group";
    /// The cluster would have Windows nodes alone, and CoreDNS runs only on Linux. Add a Linux node group.
    NoLinuxNode = "no-linux-node", FINAL, FIELD;
    /// The live CNI has settings that were made by hand and are not in the file. Put them in the file, or choose
    /// `resolveConflicts`.
    HandEdit = "hand-edit", FINAL, FIELD;
    /// A role or an association has a restriction that the file does not state and eksact is not known to have set, so it
    /// stays. If it is to go, remove it in AWS.
    RestrictionKept = "restriction-kept", FINAL, "the role's name, or the association's `NAMESPACE/NAME`";
    /// A managed policy, a security group or aws-auth could not be read, so it may grant what the file does not. This
    /// fails `--fail-on drift`. Allow the read, or mend aws-auth.
    DriftUnknown = "drift-unknown", FINAL, "the role's name, the group's ID, or `aws-auth`";
    /// The versions of the control plane, the nodes and their images would not go together. Upgrade what is behind
    /// first, one minor version at a time.
    VersionSkew = "version-skew", FINAL, ENTRY;
    /// One of EKS's upgrade checks does not pass. Mend it, or set `metadata.forceUpdateVersion: true`.
    UpgradeInsight = "upgrade-insight", FINAL, FIELD;
    /// The plan makes a new cluster, and the region has one of a similar name. Check `metadata.name`.
    SimilarName = "similar-name", FINAL, FIELD;
    /// A group stays on its image although a newer one exists. `eksact upgrade nodegroup` moves it.
    NewerImage = "newer-image", FINAL, "the node group";
    /// Something stays as it is that you might expect to change. It needs no action.
    LeftUnchanged = "left-unchanged", FINAL, ENTRY;
    /// An earlier replacement, roll, adoption or deletion has not finished. Finish it with the command that the message
    /// names.
    UnfinishedWork = "unfinished-work", FINAL, "the node group, or else the cluster";
    /// The cluster cannot be adopted as it is. Make the file say what is live, starting from `eksact export`, or mend
    /// the CloudFormation stack that is named.
    AdoptionBlocked = "adoption-blocked", FINAL, FIELD;
    /// A destroy is stopped, or may be, by deletion protection, a partial file or resources that are not the cluster's.
    /// The message says which, and how to go on.
    DeletionBlocked = "deletion-blocked", FINAL, CLUSTER;

    // The run.

    /// A read of AWS or Kubernetes failed, and eksact never takes that to mean that something is absent. Check the
    /// credentials, the permissions and the network.
    ReadFailed = "read-failed", FINAL, CLUSTER;
    /// A check could not be made, and eksact goes on without it. Grant what it needs, or check by hand.
    NotChecked = "not-checked", FINAL, ENTRY;
    /// The plan was made from a snapshot, and knows nothing of what has happened since. It is a warning once that is a day.
    FromSnapshot = "from-snapshot", FINAL, CLUSTER;
    /// The caller lacks a permission that the run needs. `eksact iam-policy` prints those for AWS.
    PermissionDenied = "permission-denied", FINAL, FIELD;
    /// The run would, or might, go over one of the account's quotas. Ask AWS for more, or free some.
    QuotaExceeded = "quota-exceeded", FINAL, FIELD;
    /// The plan goes beyond what was approved, or the cluster has changed hands since it was read. Plan again and
    /// review it.
    NotApproved = "not-approved", FINAL, CLUSTER;
    /// The file runs commands on this machine. If you trust it, pass `--allow-commands`.
    CommandsNotAllowed = "commands-not-allowed", FINAL, FIELD;
    /// The file states a lower Kubernetes version than the cluster runs. If that is meant, pass `--allow-rollback`.
    RollbackNotAllowed = "rollback-not-allowed", FINAL, FIELD;
    /// The plan installs, changes or removes a Helm release, and there is no `helm` to run. Install Helm 3 or 4.
    HelmMissing = "helm-missing", FINAL, FIELD;
    /// The API server would refuse an object of a manifest, as for a field that is unknown or cannot change. Mend the
    /// object, or delete the live one so that it is made again.
    ObjectRefused = "object-refused", FINAL, "the Kubernetes object";
    /// A step of the run failed, and nothing was rolled back. Mend the cause, then run the same command again to
    /// resume.
    StepFailed = "step-failed", FINAL, RESOURCE;
    /// Every step was done, yet a new plan still has this change. See whether something else is changing the cluster.
    NotConverged = "not-converged", FINAL, RESOURCE;
    /// The cluster's record in Parameter Store is damaged, or a newer release wrote it. Use that release or a later
    /// one.
    UnreadableRecord = "unreadable-record", FINAL, CLUSTER;
    /// eksact found a fault in its own plan, and did not act on it. Report it, with the file.
    InternalError = "internal-error", FINAL, CLUSTER;
}
