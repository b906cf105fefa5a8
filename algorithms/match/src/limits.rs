//! Sizes past which a problem is refused before anything is allocated.

/// The frequencies in a band, whose numbers must be exact in f32.
pub(crate) const MOST_BINS: usize = 1 << 24;
/// The frequencies from 0 to the top of a band, and half the samples of a waveform's series.
pub(crate) const MOST_GRID: usize = 1 << 25;
pub(crate) const MOST_STRAIN_SAMPLES: usize = 1 << 29;
/// Of the generated spectra that are held at once.
pub(crate) const MOST_GENERATED_BYTES: f64 = (8u64 << 30) as f64;
pub(crate) const MOST_WAVEFORMS: usize = 10_000_000;
/// The entries of a matrix of matches.
pub(crate) const MOST_PAIRS: usize = 25_000_000;
/// The proposals for each new template that a placement may be asked to wait for.
pub(crate) const MOST_THRESHOLD: f64 = 1e7;
/// In solar masses.
pub(crate) const MASSES: std::ops::RangeInclusive<f64> = 1e-3..=1e9;
/// In Mpc.
pub(crate) const DISTANCES: std::ops::RangeInclusive<f64> = 1e-30..=1e30;
pub(crate) const MOST_MASS_RATIO: f64 = 1000.0;
pub(crate) const MOST_LAMBDA: f64 = 1e6;
/// Past this many cycles in the band, f32's phases in fixed point are no longer right to 10⁻³ radians.
pub(crate) const MOST_CYCLES: f64 = 1e8;
