//! Internal to eksact: observes a cluster and executes plans.
