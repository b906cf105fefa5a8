//! Reductions, accumulators and histograms of seeded random problems, against exact arithmetic.

use crate::accumulate::strategies;
use crate::support::*;
use fastrand::Rng;
use scicube_core::accumulate::{Accumulator, Bins, Scatter, Strategy, histogram};
use scicube_core::reduce::{NO_POSITION, Rows, arg_max, scan, sum, top_k};
use scicube_core::{Element, device_tests, prelude::*};

device_tests!(
    reductions,
    float_accumulators,
    integer_accumulators,
    histograms
);

const SEEDS: std::ops::Range<u64> = 0..24;

/// From 0 to `most`, with each order of magnitude as likely.
fn size(rng: &mut Rng, most: usize) -> usize {
    ((most + 1) as f64).powf(rng.f64()) as usize - 1
}

/// An integer that `F` holds exactly, of either sign, and of any size up to 2⁴⁰ times its last digit's reach.
fn exact_term<F: Real>(rng: &mut Rng, minus: f64) -> i128 {
    let magnitude = rng.i128(0..1 << F::MANTISSA_DIGITS) << rng.u32(0..=40);
    if rng.f64() < minus {
        -magnitude
    } else {
        magnitude
    }
}

/// `got` is a whole number, and within so many epsilon of Σ|term| from the sum.
#[track_caller]
fn assert_sums_to<F: Real>(got: f64, terms: &[i128], epsilons: f64, what: impl std::fmt::Debug) {
    let size: i128 = terms.iter().map(|term| term.abs()).sum();
    let error = (got as i128 - terms.iter().sum::<i128>()).abs() as f64;
    let bound = epsilons * F::PRECISION.epsilon() * size as f64;
    assert!(
        got.is_finite() && error <= bound,
        "{what:?}: {got} is off by {error}, over {bound}"
    );
}

fn reductions<F: Real>(device: &Device) {
    for seed in SEEDS {
        let rng = &mut Rng::with_seed(seed);
        // The places of each row's terms.
        let (rows, places): (Rows, Vec<Vec<usize>>) = if rng.bool() {
            let lengths = Vec::from_iter((0..size(rng, 30)).map(|_| size(rng, 3000)));
            let mut next = 0..;
            let places = lengths
                .iter()
                .map(|&len| next.by_ref().take(len).collect())
                .collect();
            (Rows::ragged(lengths), places)
        } else {
            let [outer, len, inner] = [8, 3000, 20].map(|most| 1 + size(rng, most));
            let row = |row: usize| {
                (0..len)
                    .map(|k| (row / inner * len + k) * inner + row % inner)
                    .collect()
            };
            (
                Rows::along(&[outer, len, inner], 1).unwrap(),
                (0..outer * inner).map(row).collect(),
            )
        };
        let len = places.iter().map(Vec::len).sum();
        let minus = rng.f64();
        let terms = Vec::from_iter((0..len).map(|_| exact_term::<F>(rng, minus)));
        let values =
            DeviceArray::<F>::from_f64(device, terms.iter().map(|&term| term as f64)).unwrap();
        let sums = download(&sum(&values, &rows).unwrap());

        // Few distinct values make ties, and their running sums are exact.
        let small = Vec::from_iter((0..len).map(|_| f64::from(rng.i8(-20..=20))));
        let running = download(&scan(&upload::<F>(device, &small), &rows).unwrap());
        let holed = Vec::from_iter(
            small
                .iter()
                .map(|&x| if rng.u8(..8) == 0 { f64::NAN } else { x }),
        );
        let on_device = upload::<F>(device, &holed);
        let best = arg_max(&on_device, &rows)
            .unwrap()
            .positions
            .to_vec()
            .unwrap();
        let top = top_k(&on_device, &rows, 3).unwrap().positions;
        let top = top.to_ndarray().unwrap();
        let longest = places.iter().map(Vec::len).max().unwrap_or(0);

        for (row, places) in places.iter().enumerate() {
            let own = Vec::from_iter(places.iter().map(|&place| terms[place]));
            assert_sums_to::<F>(sums[row], &own, 4.0, (seed, row));
            let mut total = 0.0;
            for &place in places {
                total += small[place];
                assert_eq!(running[place], total, "seed {seed}, place {place}");
            }
            let value = |k: &u32| holed[places[*k as usize]];
            let mut ranked =
                Vec::from_iter((0..places.len() as u32).filter(|k| !value(k).is_nan()));
            ranked.sort_by(|a, b| value(b).total_cmp(&value(a)));
            ranked.resize(3, NO_POSITION);
            assert_eq!(best[row], ranked[0], "seed {seed}, row {row}");
            assert_eq!(
                top.row(row).to_vec(),
                ranked[..longest.min(3)],
                "seed {seed}, row {row}"
            );
        }
    }
}

/// bins[places[item]] += values[item]
#[derive(CubeType, CubeLaunch)]
pub struct Listed<T: Element> {
    places: Buffer<u32>,
    values: Buffer<T>,
}

#[cube]
impl<T: Element> Scatter<T> for Listed<T> {
    fn scatter(this: &Self, item: usize, bins: &mut Bins<T>) {
        bins.add(this.places[item] as usize, this.values[item]);
    }
}

/// The totals, from three calls of `add`.
pub fn accumulate<T: Element>(
    device: &Device,
    strategy: Strategy,
    bins: usize,
    terms: &[(u32, T)],
) -> scicube_core::Result<Vec<T::Sum>> {
    let mut sums = Accumulator::<T>::with_strategy(device, bins, strategy)?;
    for part in terms.chunks(terms.len().div_ceil(3).max(1)) {
        let (places, values): (Vec<_>, Vec<_>) = part.iter().copied().unzip();
        let places = array(device, &places);
        let values = array(device, &values);
        sums.add::<Listed<T>>(part.len(), 1, || {
            ListedLaunch::new(places.arg(), values.arg())
        })?;
    }
    sums.totals()?.to_vec()
}

fn float_accumulators<F: Real>(device: &Device) {
    for seed in SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let bins = 1 + size(rng, 2000);
        // Each bin has a unit of its own, so that a common scale would lose most of them.
        let reach = either::<F, _>(40, 800);
        let units = Vec::from_iter((0..bins).map(|_| 2f64.powi(rng.i32(-reach..reach))));
        let minus = rng.f64();
        let mut exact = vec![Vec::new(); bins];
        let terms = Vec::from_iter((0..size(rng, 60_000)).map(|_| {
            let bin = size(rng, bins);
            let term = exact_term::<F>(rng, minus);
            exact[bin].push(term);
            (bin as u32, F::narrow(term as f64 * units[bin]))
        }));
        // Small buffers part the cells of many bins.
        let device = &device.with_limits(|limits| {
            if seed % 3 == 0 {
                limits.buffer_bytes = (bins.max(terms.len() / 3 + 1) + 64) * size_of::<F>();
            }
        });
        for strategy in [Strategy::PrivateCopies, Strategy::FixedPoint] {
            let totals = accumulate(device, strategy, bins, &terms).unwrap();
            for (bin, total) in totals.iter().enumerate() {
                assert_sums_to::<F>(
                    total.widen() / units[bin],
                    &exact[bin],
                    2.0,
                    (seed, strategy, bin),
                );
            }
            assert_same(
                &accumulate(device, strategy, bins, &terms).unwrap(),
                &totals,
                (seed, strategy),
            );
        }
    }
}

fn check_integers<T>(device: &Device, least: i128, most: i128)
where
    T: Element<Sum = T> + TryFrom<i128> + PartialEq,
{
    let mut overflows = 0;
    for seed in SEEDS.step_by(2) {
        let rng = &mut Rng::with_seed(seed);
        let bins = 1 + size(rng, 40);
        // Terms as large as the type make running sums wrap, whether or not the totals do.
        let shift = if least < 0 { 0 } else { rng.u32(0..12) };
        let mut terms = Vec::from_iter((0..size(rng, 2000)).map(|_| {
            (
                size(rng, bins) as u32,
                rng.i128(least.max(-most)..=most) >> shift,
            )
        }));
        if least < 0 && seed % 4 == 0 {
            terms.extend(terms.clone().iter().map(|&(bin, term)| (bin, -term)));
            terms.push((0, least));
        }
        let mut exact = vec![0; bins];
        terms
            .iter()
            .for_each(|&(bin, term)| exact[bin as usize] += term);
        let narrow = |value: i128| T::try_from(value).ok();
        let want: Option<Vec<T>> = exact.iter().copied().map(narrow).collect();
        let terms = Vec::from_iter(
            terms
                .iter()
                .map(|&(bin, term)| (bin, narrow(term).unwrap())),
        );
        overflows += usize::from(want.is_none());
        for strategy in strategies::<T>(device) {
            let got = accumulate(device, strategy, bins, &terms);
            match &want {
                Some(want) => assert_eq!(got.as_ref(), Ok(want), "seed {seed}, {strategy}"),
                None => assert_fails(got, "overflows"),
            }
        }
    }
    assert!((2..=10).contains(&overflows), "{overflows} of 12 overflow");
}

fn integer_accumulators<F: Real>(device: &Device) {
    if F::PRECISION == Precision::F32 {
        check_integers::<i32>(device, i32::MIN.into(), i32::MAX.into());
        check_integers::<u32>(device, 0, u32::MAX.into());
    } else {
        check_integers::<i64>(device, i64::MIN.into(), i64::MAX.into());
        check_integers::<u64>(device, 0, u64::MAX.into());
    }
}

fn histograms<F: Real>(device: &Device) {
    for seed in SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let bins = 1 + size(rng, 3000);
        let unit = 10f64.powi(rng.i32(-6..6));
        let low = f64::from(rng.i32(-500..500)) * unit;
        let high = low + f64::from(rng.i32(10..1000)) * unit;
        let mut edges =
            Vec::from_iter((0..bins).map(|k| k as f64 * ((high - low) / bins as f64) + low));
        edges.push(high);
        let edges = Vec::from_iter(edges.into_iter().map(rounded::<F>));
        // On each edge, just to each side of it, and anywhere.
        let nudge = F::PRECISION.epsilon();
        let near = edges
            .iter()
            .flat_map(|edge| [1.0 - nudge, 1.0, 1.0 + nudge].map(|by| edge * by));
        let anywhere = (0..size(rng, 5000)).map(|_| low + (1.2 * rng.f64() - 0.1) * (high - low));
        let values = Vec::from_iter(near.chain(anywhere).map(rounded::<F>));
        let mut want = vec![0u32; bins];
        for value in values
            .iter()
            .filter(|value| (edges[0]..=edges[bins]).contains(value))
        {
            want[edges[1..bins].partition_point(|edge| edge <= value)] += 1;
        }
        let got = histogram(&upload::<F>(device, &values), low..=high, bins).unwrap();
        assert_same(&got.to_vec().unwrap(), &want, seed);
    }
}
