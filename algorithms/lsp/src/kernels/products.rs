//! The normal equations A′A of a fit of many sinusoids, for the columns A of a
//! [`Design`](crate::design::Design). Each vector lane is a point.

use super::direct::turns_at;
use super::inputs::signed_turns;
use scicube_core::lanes;
use scicube_core::math::Complex;
use scicube_core::math::phase::Phase;
use scicube_core::prelude::*;
use std::f64::consts::PI;

/// The columns of a *panel*, which lie side by side. The nine sums of two panels stay in registers.
pub const PANEL: usize = 3;

record! {
    /// Some points of one part of a curve, in one fit.
    pub struct Block {
        /// Its first vector of points, and their number.
        pub first: usize,
        pub height: usize,
        pub degree: usize,
        pub harmonics: usize,
        pub modes: usize,
        /// The columns that are derivatives: none, or one for each mode.
        pub slopes: usize,
        pub panels: usize,
        /// Where its part's values start in the [`Models`].
        pub wholes: usize,
        pub numbers: usize,
        /// Where its output starts.
        pub columns: usize,
        pub products: usize,
    }
}

/// The points, with zero weights up to a whole vector at the end of each part.
#[derive(CubeType, CubeLaunch)]
pub struct Rows<F: Real, N: Size> {
    /// τ = t/S
    pub times: View1<Phase<N>>,
    /// √w and y
    pub terms: View2<Vector<F, N>>,
}

/// The models so far. Frequencies are split as for [direct sums](super::direct::Frequencies).
#[derive(CubeType, CubeLaunch)]
pub struct Models<F: Real> {
    pub wholes: Buffer<u32>,
    /// For each part: 2S/T, the offset and the trend; then each mode's rest, and its aₕ and bₕ.
    pub numbers: Buffer<F>,
}

#[cube]
fn place(block: &Block, row: usize, column: usize) -> usize {
    block.columns + (column / PANEL * block.height + row) * PANEL + column % PANEL
}

/// With u = 2t/T − 1 and x = 2πft, the columns are √w times: uᵈ; sin hx and cos hx; the derivatives
/// πu·Σₕ h·(aₕ·cos hx − bₕ·sin hx); and y less the model. An item is one vector of points.
#[cube(launch)]
pub fn columns<F: Real, N: Size>(
    items: Items,
    blocks: &View1<Block>,
    rows: &Rows<F, N>,
    models: &Models<F>,
    columns: &mut Buffer<Vector<F, N>>,
) {
    for item in items.start()..items.end() {
        let (_, number, row) = items.position(item);
        let block = blocks[number];
        if row < block.height {
            let time = rows.times[block.first + row];
            let root = rows.terms[(block.first + row, 0)];
            let tau = signed_turns::<F, N>(time);
            let u = tau * Vector::new(models.numbers[block.numbers]) - constant::<F, N>(1.0f64);
            let mut residual = root * rows.terms[(block.first + row, 1)];
            let mut power = root;
            for degree in 0..block.degree + 1 {
                columns[place(&block, row, degree)] = power;
                residual -= power * Vector::new(models.numbers[block.numbers + 1 + degree]);
                power *= u;
            }
            let first_slope = block.degree + 1 + 2 * block.harmonics * block.modes;
            for mode in 0..block.modes {
                let at = block.numbers + block.degree + 2 + mode * (2 * block.harmonics + 1);
                let whole = Vector::new(models.wholes[block.wholes + mode]);
                let rest = Vector::new(models.numbers[at]);
                let phasor = Complex::<F, N>::unit_turns(turns_at::<F, N>(time, whole, rest));
                let mut wave = Complex::<F, N>::new(root * phasor.re, root * phasor.im);
                let mut slope = constant::<F, N>(0.0f64);
                for harmonic in 0..block.harmonics {
                    let column = block.degree + 1 + 2 * (mode * block.harmonics + harmonic);
                    columns[place(&block, row, column)] = wave.im;
                    columns[place(&block, row, column + 1)] = wave.re;
                    let a = Vector::new(models.numbers[at + 2 * harmonic + 1]);
                    let b = Vector::new(models.numbers[at + 2 * harmonic + 2]);
                    residual -= a * wave.im + b * wave.re;
                    slope += Vector::new(F::cast_from(harmonic + 1)) * (a * wave.re - b * wave.im);
                    wave = wave * phasor;
                }
                if mode < block.slopes {
                    columns[place(&block, row, first_slope + mode)] =
                        constant::<F, N>(PI) * u * slope;
                }
            }
            // It also fills the last panel.
            for column in first_slope + block.slopes..block.panels * PANEL {
                columns[place(&block, row, column)] = residual;
            }
        }
    }
}

/// Where the sums of a pair of panels start among a block's.
#[cube]
pub fn first_product(earlier: usize, later: usize) -> usize {
    (later * (later + 1) / 2 + earlier) * PANEL * PANEL
}

/// Σ aᵢ·aⱼ over a block's points, for the columns i and j of two panels. An item is a pair of panels,
/// of which the earlier changes fastest, and its sums are stored by (i, j).
#[cube(launch)]
pub fn products<F: Real, N: Size>(
    items: Items,
    blocks: &View1<Block>,
    columns: &Buffer<Vector<F, N>>,
    products: &mut Buffer<F>,
) {
    let mut sums = View1::<Vector<F, N>>::private(comptime!(PANEL * PANEL));
    for item in items.start()..items.end() {
        let (number, later, earlier) = items.position(item);
        let block = blocks[number];
        if earlier <= later && later < block.panels {
            #[unroll]
            for pair in 0..comptime!(PANEL * PANEL) {
                sums[pair] = constant::<F, N>(0.0f64);
            }
            let left = place(&block, 0usize, earlier * PANEL);
            let right = place(&block, 0usize, later * PANEL);
            for row in 0..block.height {
                #[unroll]
                for pair in 0..comptime!(PANEL * PANEL) {
                    sums[pair] = fma(
                        columns[left + row * PANEL + pair / PANEL],
                        columns[right + row * PANEL + pair % PANEL],
                        sums[pair],
                    );
                }
            }
            let first = block.products + first_product(earlier, later);
            #[unroll]
            for pair in 0..comptime!(PANEL * PANEL) {
                products[first + pair] = lanes::total::<F, N>(sums[pair]);
            }
        }
    }
}
