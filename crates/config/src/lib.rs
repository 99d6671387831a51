//! Internal to eksact: reads and validates ClusterConfig files.
