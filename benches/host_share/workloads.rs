//! The workloads, and the most that one warm run of each may ask of the driver.

pub struct Row {
    /// `ALGORITHM/WORKLOAD`, or `ALGORITHM/SIZE` for a sample.
    pub name: &'static str,
    pub is_quick: bool,
    /// Launches, blocking reads, other waits, allocations, and bytes both ways.
    pub most: [u64; 5],
}

const fn row(name: &'static str, is_quick: bool, most: [u64; 5]) -> Row {
    Row {
        name,
        is_quick,
        most,
    }
}

/// The counts have an eighth to spare, since rounding can add an iteration. The other waits and the
/// allocations depend on when CubeCL frees its buffers.
pub const ROWS: &[Row] = &[
    row("bls/short", true, [2, 2, 2, 2, 640_000]),
    row("bls/long", false, [3, 2, 3, 2, 13_000_000]),
    row("lsp/spectrum", true, [5, 2, 2, 2, 5_500_000]),
    row("lsp/survey", false, [48, 47, 6, 2, 120_000_000]),
    row("match/arrays", false, [94, 24, 4, 2, 58_000_000]),
    row("ot/large", false, [482, 160, 13, 2, 77_000_000]),
    row("mie/powder", true, [228, 43, 4, 2, 4_800_000]),
    row("sum", true, [3, 1, 0, 2, 12_000]),
    row("lsp/medium", true, [1, 2, 2, 2, 1_200_000]),
    row("match/medium", true, [12, 4, 3, 2, 490_000]),
    row("ot/medium", true, [40, 20, 3, 2, 430_000]),
    row("bls-search/medium", true, [18, 18, 2, 2, 860_000]),
    row("lsp-prewhiten/medium", true, [87, 36, 4, 2, 7_400_000]),
    row("match-verify/medium", true, [67, 39, 4, 2, 140_000]),
    row("match-place/medium", true, [67, 46, 4, 2, 4_100_000]),
    row("match-snr/medium", true, [49, 20, 3, 2, 11_000_000]),
    row("ot-fit/medium", true, [6, 6, 2, 2, 480_000]),
    row("ot-score/medium", true, [9, 4, 3, 2, 720_000]),
    row("ot-locate/medium", true, [19, 19, 3, 2, 150_000]),
    row("mie-fields/medium", true, [102, 37, 4, 2, 870_000]),
    row("histogram/medium", true, [4, 2, 3, 2, 19_000_000]),
];
