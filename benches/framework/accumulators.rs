//! 2²² additions to scattered bins by each strategy, from making the bins to their totals.

use criterion::{Criterion, Throughput};
use scicube::Element;
use scicube::accumulate::{Accumulator, Bins, Scatter, Strategy};
use scicube::prelude::*;

const TERMS: usize = 1 << 22;

/// bins[the top `bits` of a hash of the item] += 1
#[derive(CubeType, CubeLaunch)]
struct Hashed {
    bits: u32,
}

#[cube]
impl<T: Element> Scatter<T> for Hashed {
    fn scatter(this: &Self, item: usize, bins: &mut Bins<T>) {
        let hash = item as u32 * 0x9e37_79b9u32;
        bins.add((hash >> (32 - this.bits)) as usize, T::from_int(1));
    }
}

pub fn run<T: Element>(criterion: &mut Criterion, device: &Device) {
    for bits in [4, 10, 16, 20, 22, 24] {
        let mut group =
            criterion.benchmark_group(format!("accumulate/{}/2^{bits} bins", T::type_name()));
        group.throughput(Throughput::Elements(TERMS as u64));
        for &strategy in Strategy::ALL
            .iter()
            .filter(|each| each.is_available::<T>(device))
        {
            let add = || {
                let mut sums = Accumulator::<T>::with_strategy(device, 1 << bits, strategy)?;
                sums.add::<Hashed>(TERMS, 1, || HashedLaunch::new(bits))?;
                let totals = sums.totals()?;
                device.sync().map(|()| totals)
            };
            group.bench_function(strategy.to_string(), |bencher| {
                add().unwrap();
                bencher.iter(|| add().unwrap())
            });
        }
    }
}
