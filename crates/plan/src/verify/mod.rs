//! Whether the running nodes and pods show what the file says.
