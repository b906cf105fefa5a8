//! Every limit on input. Each is checked before the memory it guards is allocated.

/// The size of one file, after decompression.
pub const FILE_BYTES: u64 = 4 << 30;
/// The columns of one table.
pub const COLUMNS: usize = 10_000;
/// The lines, other than comments and empty ones, in which a text table's layout must show.
pub const LAYOUT_LINES: usize = 200;
/// The size of a `.npy` header.
pub const NPY_HEADER_BYTES: usize = 1 << 16;
/// How deep the brackets of a `.npy` header nest.
pub const NPY_HEADER_DEPTH: usize = 4;
/// The wavelengths that a range in a config may give.
pub const WAVELENGTHS: usize = 100_000;
