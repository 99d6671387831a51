//! What controllers inside a cluster leave in the account.
