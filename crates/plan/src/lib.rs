//! Internal to eksact: the pure planner.
