//! Bounds on what the reader takes, all far above any real file.

/// The size of a file. A caller need read only one byte more than this.
pub const MAX_FILE_BYTES: usize = 4 << 20;

/// Lists and maps inside one another, with aliases expanded.
pub const MAX_DEPTH: usize = 64;

/// Keys and values, with aliases expanded.
pub const MAX_VALUES: usize = 250_000;

/// The text of all keys and values, with aliases and variables expanded.
pub const MAX_EXPANDED_BYTES: usize = 16 << 20;

/// Findings reported for one file. The rest are counted.
pub const MAX_FINDINGS: usize = 200;
