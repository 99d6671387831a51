//! Internal to eksact: drivers on the Kubernetes API.
