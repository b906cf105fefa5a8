mod command;

pub use command::program;

use scicube_core::formula::{Pairs, pair_histogram};
use scicube_core::math::random::HostDraw;
use scicube_core::{prelude::*, *};

record! {
    struct Point<F: Real> { x: F, y: F, z: F, weight: F }
}

/// A pair's bin, scale·ln r², and its weight. Lengths are in units of the least radius.
#[cube]
fn pair<F: Real>(i: usize, j: usize, points: &View1<Point<F>>, scale: F) -> (F, F) {
    let (a, b) = (points[i], points[j]);
    let (dx, dy, dz) = (a.x - b.x, a.y - b.y, a.z - b.z);
    (scale * ln(dx * dx + dy * dy + dz * dz), a.weight * b.weight)
}

#[derive(Clone, clap::Args, serde::Serialize, serde::Deserialize)]
pub struct Radii {
    /// The inner edge of the first bin
    #[arg(long)]
    pub least: f64,
    /// The outer edge of the last bin
    #[arg(long)]
    pub most: f64,
    /// The number of bins
    #[arg(long, default_value_t = 20)]
    pub bins: usize,
}

pub struct PairCounts;

impl Job for PairCounts {
    const NAME: &str = "pairs";
    const SUMMARY: &str = "Weighted counts of pairs of points, in logarithmic bins of distance";

    type Params = Radii;
    type Input = Vec<[f64; 4]>;
    type Output = Vec<f64>;

    fn run<F: Real>(device: &Device, radii: &Radii, rows: &Self::Input) -> Result<Vec<f64>> {
        let Radii { least, most, bins } = *radii;
        check_positive("least", least)?;
        check_positive("most − least", most - least)?;
        check_count("bins", bins, 1..=1_000_000)?;
        check_finite("points", rows.as_flattened())?;
        // The origin goes in f64, before anything is narrowed.
        let moved = |p: &[f64; 4], axis: usize| (p[axis] - rows[0][axis]) / least;
        let point = |p| [moved(p, 0), moved(p, 1), moved(p, 2), p[3]];
        let points = Records::<Point<F>>::from_f64(device, rows.iter().map(point))?;
        let scale = F::narrow(0.5 * bins as f64 / (most / least).ln());
        let pair = formula!(pair::<F>(points.view(), scale));
        pair_histogram(device, Pairs::Within(rows.len()), bins, pair)?.to_f64()
    }

    fn reference(radii: &Radii, rows: &Self::Input) -> Result<Vec<f64>> {
        let edges = radii.edges();
        let mut counts = vec![0.0; radii.bins];
        for (i, p) in rows.iter().enumerate() {
            // One running sum of millions of pairs would be less accurate than the device.
            let mut partners = vec![0.0; radii.bins];
            for q in &rows[..i] {
                let distance = (p[0] - q[0]).hypot(p[1] - q[1]).hypot(p[2] - q[2]);
                let above = edges.partition_point(|&edge| edge <= distance);
                if (1..=radii.bins).contains(&above) {
                    partners[above - 1] += q[3];
                }
            }
            for (count, weight) in counts.iter_mut().zip(partners) {
                *count += p[3] * weight;
            }
        }
        Ok(counts)
    }

    fn sample(size: SampleSize, seed: u64) -> Option<(Radii, Self::Input)> {
        let uniform = |i, field| HostDraw::new([seed as u32, 0], [i, field, 0, 0]).uniform();
        let point = |i| [0, 1, 2, 3].map(|field| uniform(i, field));
        let points = (0..[5, 1500, 6000, 20_000][size as usize]).map(point);
        let (least, most, bins) = (0.01, 1.0, 20);
        Some((Radii { least, most, bins }, points.collect()))
    }
}

conformance!(PairCounts);
