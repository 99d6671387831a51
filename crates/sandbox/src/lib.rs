//! Internal to eksact: a strict local stand-in for AWS, with real Kubernetes control planes.
