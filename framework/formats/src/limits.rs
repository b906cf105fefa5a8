//! Every limit on input. Each is checked before the memory it guards is allocated.

/// The size of a file that is held in memory, after decompression.
pub const FILE_BYTES: u64 = 4 << 30;
/// The size of a table of light curves, which is read in parts.
pub const SURVEY_BYTES: u64 = 256 << 30;
/// The size of such a part, and so of a line or a FITS header.
pub const PART_BYTES: usize = 16 << 20;
/// The ids, and the bands, in one table.
pub const LABELS: usize = 10_000_000;
/// The rows of the light curves that have begun and not ended.
pub const HELD_ROWS: usize = 50_000_000;
/// How deep XML and YAML nest.
pub const NESTING: usize = 64;
/// The columns of one table.
pub const COLUMNS: usize = 10_000;
/// The lines, other than comments and empty ones, in which a text table's layout must show.
pub const LAYOUT_LINES: usize = 200;
/// The size of a `.npy` header.
pub const NPY_HEADER_BYTES: usize = 1 << 16;
/// How deep the brackets of a `.npy` header nest.
pub const NPY_HEADER_DEPTH: usize = 4;
/// The values of a column that are read at a time from Parquet, and the cells from a VOTable.
pub const PART_VALUES: usize = 1 << 19;
/// The size of a Parquet page after decompression, and of the file's footer.
pub const PAGE_BYTES: usize = 512 << 20;
