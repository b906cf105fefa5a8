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

pub const ROWS: &[Row] = &[
    row("bls/short", true, [u64::MAX; 5]),
    row("bls/long", true, [u64::MAX; 5]),
    row("lsp/spectrum", true, [u64::MAX; 5]),
    row("lsp/survey", true, [u64::MAX; 5]),
    row("match/arrays", true, [u64::MAX; 5]),
    row("ot/large", true, [u64::MAX; 5]),
    row("mie/powder", true, [u64::MAX; 5]),
    row("sum", true, [u64::MAX; 5]),
    row("lsp/medium", true, [u64::MAX; 5]),
    row("match/medium", true, [u64::MAX; 5]),
    row("ot/medium", true, [u64::MAX; 5]),
    row("bls-search/medium", true, [u64::MAX; 5]),
    row("lsp-prewhiten/medium", true, [u64::MAX; 5]),
    row("match-verify/medium", true, [u64::MAX; 5]),
    row("match-place/medium", true, [u64::MAX; 5]),
    row("match-snr/medium", true, [u64::MAX; 5]),
    row("ot-fit/medium", true, [u64::MAX; 5]),
    row("ot-score/medium", true, [u64::MAX; 5]),
    row("ot-locate/medium", true, [u64::MAX; 5]),
    row("mie-fields/medium", true, [u64::MAX; 5]),
    row("histogram/medium", true, [u64::MAX; 5]),
];
