//! What the kernels are told.

use scicube_core::math::phase::Phase;
use scicube_core::prelude::*;

/// The model, as a compile-time key. Column 0 is the constant, 2h − 1 is sin hx and 2h is cos hx.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Terms {
    /// H
    pub harmonics: usize,
    /// The first column: 1 without a floating mean.
    pub first: usize,
    /// One past the last of each band's own columns.
    pub own: usize,
    /// The columns that all bands share; 0 if they are independent.
    pub shared: usize,
    /// Whether a band may have several runs: the parts with offsets of their own, then the trend's columns.
    pub is_pooled: bool,
    /// Whether the curve is one run, whose Σw is 1.
    pub is_one_run: bool,
}

impl Terms {
    pub fn slots(self) -> usize {
        3 * self.harmonics
    }

    /// The columns that one band's points enter.
    pub fn columns(self) -> usize {
        self.own - self.first + self.shared
    }

    pub fn is_one_sinusoid(self) -> bool {
        self.harmonics == 1 && self.shared == 0 && !self.is_pooled
    }

    /// An upper bound on the loop steps of one power.
    pub fn steps(self, runs: usize) -> usize {
        let size = self.columns() + 3;
        if self.is_one_sinusoid() {
            runs + 1
        } else {
            (runs + 1) * (size.pow(3) / 6 + 3 * size * size)
        }
    }
}

/// The bits of a run's role. A run of the trend has w·q in place of w·y, for a column q.
pub const OF_TREND: u32 = 1;
pub const ENDS_BAND: u32 = 2;

pub type One = Const<1>;

record! {
    /// One group of tiles of one curve, or of one draw from it.
    pub struct Group {
        /// Where the curve's phases start.
        pub points: usize,
        /// Where the runs' first points, counted from the curve's, start among the bounds.
        pub bounds: usize,
        pub runs: usize,
        /// Where the weights and weighted values start.
        pub terms: usize,
        /// Where each run's sum of weights starts.
        pub shares: usize,
        /// The index of the first frequency: on the curve's grid, or for direct sums in the batch's list.
        pub first: usize,
        /// Where the curve's cell lists start, for the gathering kernel.
        pub lists: usize,
        /// The group's place in the output.
        pub out: usize,
    }
}

/// The points of a batch.
#[derive(CubeType, CubeLaunch)]
pub struct Points<F: Real> {
    pub bounds: View1<usize>,
    /// f₀·t; only for tiles.
    pub starts: View1<Phase<One>>,
    /// Δf·t, or for direct sums the fraction t/S.
    pub steps: View1<Phase<One>>,
    /// w
    pub weights: Buffer<F>,
    /// w·y
    pub values: Buffer<F>,
}

#[cube]
impl<F: Real> Points<F> {
    /// A run's first point and one past its last, counted from the curve's first.
    pub fn of_run(&self, group: &Group, run: usize) -> (usize, usize) {
        (
            self.bounds[group.bounds + run],
            self.bounds[group.bounds + run + 1],
        )
    }
}

/// The fine grid of the non-uniform FFT, which has 2^`bits` cells and wraps round.
#[derive(CubeType, CubeLaunch)]
pub struct FineGrid<F: Real> {
    /// The coefficients of each tap's polynomial, with a row of `MOST_TAPS` for each power.
    pub stencil: Buffer<F>,
    pub bits: u32,
    /// The frequencies of a tile.
    pub tile: usize,
    #[cube(comptime)]
    pub window: super::tiles::Window,
}

/// What turns a tile's sums into powers.
#[derive(CubeType, CubeLaunch)]
pub struct Fit<F: Real> {
    /// For each frequency of a tile, the place of its sum in a slot, and the factor that undoes the stencil.
    pub places: View1<usize>,
    pub scales: Buffer<F>,
    /// Each run's Σw.
    pub shares: Buffer<F>,
    /// Each run's role, in step with the bounds.
    pub roles: Buffer<u32>,
    /// On the diagonal of the normal matrix, in the shared columns and in each band's own.
    pub base_ridge: F,
    pub band_ridge: F,
    /// A fit with a lesser eigenvalue is marked, however well its power is known.
    pub least_eigenvalue: F,
    #[cube(comptime)]
    pub terms: Terms,
}

/// The output, by a group's place in it.
#[derive(CubeType, CubeLaunch)]
pub struct Spectra<F: Real, N: Size> {
    pub powers: View2<Vector<F, N>>,
    /// The highest power of each segment of a tile.
    pub maxima: View2<Vector<F::Acc, N>>,
}

/// (high·2⁻³² + low·2⁻⁶⁴), with `high` read as signed: from −½ to ½.
#[cube]
pub fn signed_turns<F: Real, N: Size>(phase: Phase<N>) -> Vector<F, N> {
    let high = Vector::<F, N>::cast_from(Vector::<i32, N>::reinterpret(phase.high))
        * constant::<F, N>(comptime!(0.5f64.powi(32)));
    if comptime!(F::PRECISION == Precision::F32) {
        high
    } else {
        fma(
            Vector::<F, N>::cast_from(phase.low),
            constant::<F, N>(comptime!(0.5f64.powi(64))),
            high,
        )
    }
}
