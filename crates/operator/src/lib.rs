//! The controller that runs clusters from Kubernetes.
