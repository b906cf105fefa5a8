//! The least-squares fit at given frequencies, in f64, by orthogonalising the model's columns. It stays
//! right where the normal equations fail, so it also repairs ill-conditioned powers.

use crate::curve::Curve;
use crate::design::Design;
use crate::triangle::Triangle;
use std::ops::Range;

/// A column is left out if the earlier ones leave less of its weighted mean square than this.
pub(crate) const LEAST_SQUARE: f64 = 1e-13;

/// The standard power.
pub(crate) fn power(curve: &Curve, frequency: f64) -> f64 {
    let design = Design::new(curve, std::slice::from_ref(&frequency));
    let together = if curve.terms().shared > 0 {
        curve.bands.len()
    } else {
        1
    };
    let explained = (0..curve.bands.len()).step_by(together).map(|first| {
        System::new(design, first..first + together, |band, part| {
            reduce(design, band, part)
        })
        .explained()
    });
    explained.sum::<f64>().min(1.0)
}

/// The unknowns are each band's trend, the columns that bands share, each band's own, and the steps
/// in frequency. An offset with no ridge is eliminated within its part, and is none of them.
#[derive(Clone)]
struct System {
    /// For each band and each column of the design but the values, the unknowns that it multiplies.
    unknowns: Vec<Vec<[Option<usize>; 2]>>,
    waves: Range<usize>,
    count: usize,
    triangle: Triangle,
    /// Each part's first row, which gives its eliminated offset.
    first_rows: Vec<Vec<f64>>,
}

impl System {
    /// `reduce` gives the triangle of a band's part.
    fn new(design: Design, bands: Range<usize>, reduce: impl Fn(usize, usize) -> Triangle) -> Self {
        let (curve, width) = (design.curve, design.width());
        let terms = curve.terms();
        let (unknowns, waves, ridges) = number_unknowns(design, bands.len());
        let count = waves.end + width - 1 - design.waves().end;
        let eliminated = usize::from(terms.shared == 0);
        let rows_each = width - eliminated;
        let parts = curve.bands[bands.start].start..curve.bands[bands.end - 1].end;
        let height = parts.len() * rows_each + ridges.len();
        let mut stacked = vec![0.0; (count + 1) * height];
        let mut first_rows = Vec::new();
        for (band, unknowns) in bands.zip(&unknowns) {
            for part in curve.bands[band].clone() {
                let own = reduce(band, part);
                let top = (part - parts.start) * rows_each;
                for (column, unknowns) in unknowns.iter().chain([&[Some(count), None]]).enumerate()
                {
                    for unknown in unknowns.iter().flatten() {
                        for row in eliminated..=column {
                            stacked[unknown * height + top + row - eliminated] =
                                own.at(row, column);
                        }
                    }
                }
                first_rows.push((0..width).map(|column| own.at(0, column)).collect());
            }
        }
        for (row, (unknown, ridge)) in (height - ridges.len()..).zip(ridges) {
            stacked[unknown * height + row] = ridge.sqrt();
        }
        let mut triangle = Triangle::new(count + 1);
        triangle.absorb(&mut stacked, LEAST_SQUARE);
        Self {
            unknowns,
            waves,
            count,
            triangle,
            first_rows,
        }
    }

    fn explained(&self) -> f64 {
        self.triangle.explained(self.waves.clone())
    }
}

/// The triangle of one part's columns.
fn reduce(design: Design, band: usize, part: usize) -> Triangle {
    let width = design.width();
    let absorb = |own: &mut Triangle, points: Range<usize>, columns: &mut [f64]| {
        // Without a floating mean, the constant is no column of the model.
        columns[..design.curve.terms().first * points.len()].fill(0.0);
        own.absorb(columns, 0.0);
    };
    let tasks = design.fold(band, part, || Triangle::new(width), absorb);
    tasks
        .into_iter()
        .reduce(Triangle::merged)
        .unwrap_or_else(|| Triangle::new(width))
}

type Numbering = (
    Vec<Vec<[Option<usize>; 2]>>,
    Range<usize>,
    Vec<(usize, f64)>,
);

/// The unknowns of each band's columns, those of the sinusoids, and the ridge on each that has one.
fn number_unknowns(design: Design, bands: usize) -> Numbering {
    let (terms, waves) = (design.curve.terms(), design.waves());
    let [base_ridge, band_ridge] = design.curve.model.ridges();
    let mut unknowns = vec![vec![[None; 2]; design.width() - 1]; bands];
    let (mut count, mut ridges) = (0, Vec::new());
    let mut next = |ridge: f64| {
        ridges.extend((ridge > 0.0).then_some((count, ridge)));
        count += 1;
        Some(count - 1)
    };
    for own in &mut unknowns {
        own[1..waves.start].fill_with(|| [next(0.0), None]);
    }
    // Each column, with its place among those of one frequency as `Terms` counts them.
    let columns = || {
        let constant = (terms.shared > 0).then_some((0, 0));
        let place = |column| (column, 1 + (column - waves.start) % design.per_frequency());
        constant.into_iter().chain(waves.clone().map(place))
    };
    for (column, _) in columns().filter(|&(_, place)| place < terms.shared) {
        let shared = next(base_ridge);
        unknowns.iter_mut().for_each(|own| own[column][1] = shared);
    }
    for own in &mut unknowns {
        for (column, _) in columns().filter(|&(_, place)| place < terms.own) {
            own[column][0] = next(band_ridge);
        }
    }
    for own in &mut unknowns {
        for (step, column) in (count..).zip(&mut own[waves.end..]) {
            column[0] = Some(step);
        }
    }
    (unknowns, bands * (waves.start - 1)..count, ridges)
}

/// The best model at some frequencies, on the curve's scale.
#[derive(Clone)]
pub(crate) struct Regression {
    pub frequencies: Vec<f64>,
    /// For each part.
    pub offsets: Vec<f64>,
    /// For each band, the coefficients of the trend's powers.
    pub trends: Vec<Vec<f64>>,
    /// For each band, the sine and cosine of each frequency and harmonic.
    pub waves: Vec<Vec<f64>>,
    /// The shares of the variance that the sinusoids explain and leave.
    pub explained: f64,
    pub unexplained: f64,
    system: System,
}

impl Regression {
    pub fn new(curve: &Curve, frequencies: &[f64]) -> Self {
        Self::of(Design::new(curve, frequencies))
    }

    /// With [`slopes`](Design::slopes), it also has steps in frequency, and their errors.
    pub fn of(design: Design) -> Self {
        Self::of_triangles(design, |band, part| reduce(design, band, part))
    }

    /// The same from the triangle of each band's parts.
    pub fn of_triangles(design: Design, triangle: impl Fn(usize, usize) -> Triangle) -> Self {
        let curve = design.curve;
        let system = System::new(design, 0..curve.bands.len(), triangle);
        let (solved, columns) = (system.triangle.unknowns(system.waves.end), design.waves());
        let (mut offsets, mut trends, mut waves) = (Vec::new(), Vec::new(), Vec::new());
        for (parts, unknowns) in curve.bands.iter().zip(&system.unknowns) {
            let total = |unknowns: &[Option<usize>; 2]| {
                unknowns.iter().flatten().map(|&own| solved[own]).sum()
            };
            let totals: Vec<f64> = unknowns[..columns.end].iter().map(total).collect();
            offsets.extend(system.first_rows[parts.clone()].iter().map(|row| {
                if curve.terms().shared > 0 || row[0] == 0.0 {
                    return totals[0];
                }
                let known: f64 = row
                    .iter()
                    .zip(&totals)
                    .map(|(entry, total)| entry * total)
                    .sum();
                (row[row.len() - 1] - known) / row[0]
            }));
            trends.push(totals[1..columns.start].to_vec());
            waves.push(totals[columns.clone()].to_vec());
        }
        Self {
            explained: system.explained().min(1.0),
            unexplained: system
                .triangle
                .explained(system.waves.end..system.count + 1),
            frequencies: design.frequencies.to_vec(),
            offsets,
            trends,
            waves,
            system,
        }
    }

    /// The Gauss–Newton step of each frequency in cycles over the span, and the variance that they would explain.
    pub fn steps(&self) -> (Vec<f64>, f64) {
        let System {
            triangle,
            waves,
            count,
            ..
        } = &self.system;
        (
            triangle.unknowns(*count).split_off(waves.end),
            triangle.explained(waves.end..*count),
        )
    }

    /// Whether the offsets and the earlier unknowns leave more than this share of each unknown's square.
    pub fn has_pivots_over(&self, curve: &Curve, share: f64) -> bool {
        let system = &self.system;
        let square = |row, column| system.triangle.at(row, column).powi(2);
        let mut squares: Vec<f64> = (0..system.count)
            .map(|column| (0..=column).map(|row| square(row, column)).sum())
            .collect();
        for (parts, unknowns) in curve.bands.iter().zip(&system.unknowns) {
            for row in &system.first_rows[parts.clone()] {
                for (entry, [own, _]) in row.iter().zip(unknowns) {
                    own.iter().for_each(|&own| squares[own] += entry * entry);
                }
            }
        }
        (squares.iter().enumerate()).all(|(own, whole)| square(own, own) > share * whole)
    }

    /// The points less the unknowns.
    pub fn freedom(&self, curve: &Curve) -> f64 {
        let steps = self.system.count - self.system.waves.end;
        let unknowns =
            curve.baseline_unknowns() + self.frequencies.len() * curve.wave_unknowns() + steps;
        curve.len() as f64 - unknowns as f64
    }

    /// The variance of a sum of one band's coefficients, each given as its column of the design and a
    /// factor. The noise is taken to be white, and as large as the residuals.
    pub fn variance(&self, curve: &Curve, band: usize, terms: &[(usize, f64)]) -> f64 {
        let unknowns = terms.iter().flat_map(|&(column, factor)| {
            let own = self.system.unknowns[band][column];
            own.into_iter()
                .flatten()
                .map(move |unknown| (unknown, factor))
        });
        match (self.system.triangle.variance(unknowns), self.freedom(curve)) {
            (variance, freedom) if variance.is_finite() && freedom > 0.0 => {
                variance * self.unexplained / freedom
            }
            _ => f64::INFINITY,
        }
    }

    /// The sines and the cosines of one frequency in one band, in the values' unit.
    pub fn harmonics(&self, curve: &Curve, band: usize, mode: usize) -> (Vec<f64>, Vec<f64>) {
        let each = self.design(curve).per_frequency();
        let pairs = self.waves[band][mode * each..][..each].as_chunks().0;
        pairs
            .iter()
            .map(|[a, b]| (curve.scale * a, curve.scale * b))
            .unzip()
    }

    pub fn design<'a>(&'a self, curve: &'a Curve) -> Design<'a> {
        Design::new(curve, &self.frequencies)
    }

    /// Takes the model from the last of a block's `columns`, and gives the others and that one.
    pub fn subtract<'a>(
        &self,
        band: usize,
        part: usize,
        columns: &'a mut [f64],
    ) -> (&'a [f64], &'a [f64]) {
        let height = columns.len() / (self.trends[band].len() + self.waves[band].len() + 2);
        let (model, residuals) = columns.split_at_mut(columns.len() - height);
        let coefficients = [&self.offsets[part]]
            .into_iter()
            .chain(&self.trends[band])
            .chain(&self.waves[band]);
        for (column, coefficient) in model.chunks_exact(height).zip(coefficients) {
            residuals
                .iter_mut()
                .zip(column)
                .for_each(|(y, x)| *y -= coefficient * x);
        }
        (model, residuals)
    }

    /// Each point's value less the model's.
    pub fn residuals(&self, curve: &Curve) -> Vec<f64> {
        let mut all = Vec::with_capacity(curve.len());
        for (band, parts) in curve.bands.iter().enumerate() {
            for part in parts.clone() {
                let add = |own: &mut Vec<f64>, _, columns: &mut [f64]| {
                    let (model, residuals) = self.subtract(band, part, columns);
                    own.extend(
                        residuals
                            .iter()
                            .zip(model)
                            .map(|(residual, root)| residual / root),
                    );
                };
                all.extend(
                    self.design(curve)
                        .fold(band, part, Vec::new, add)
                        .into_iter()
                        .flatten(),
                );
            }
        }
        all
    }
}
