//! Destroying a cluster.
