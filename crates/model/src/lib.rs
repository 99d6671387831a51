//! Internal to eksact: the cluster spec, resource kinds, diffs and ports.
