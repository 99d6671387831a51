//! Internal to eksact: drivers on the AWS SDK.
