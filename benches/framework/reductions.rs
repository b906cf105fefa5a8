//! Reductions of 512 MiB, beside a plain read of as much by every core.

use criterion::{Criterion, Throughput};
use scicube::f16;
use scicube::prelude::*;
use scicube::reduce::{self, At, Lanes, MapReduce, PerTerm, Rows};
use std::hint::black_box;

const BYTES: usize = 512 << 20;

/// (Σ (x − ½)², Σ (x − ½)³)
#[derive(CubeType, CubeLaunch)]
struct Fused<F: Real> {
    x: PerTerm<F>,
}

#[cube]
impl<F: Real> MapReduce for Fused<F> {
    type Value = (Vector<F::Acc, Lanes>, Vector<F::Acc, Lanes>);
    const COMMUTES: bool = true;

    fn term(this: &Self, at: &At) -> Self::Value {
        let x = Vector::<F::Acc, Lanes>::cast_from(at.load(&this.x));
        let gap = x - constant::<F::Acc, Lanes>(0.5);
        (gap * gap, gap * gap * gap)
    }
    fn identity() -> Self::Value {
        (Vector::zeroed(), Vector::zeroed())
    }
    fn join(a: Self::Value, b: Self::Value) -> Self::Value {
        (a.0 + b.0, a.1 + b.1)
    }
}

fn plain_read(words: &[u64]) -> u64 {
    std::thread::scope(|scope| {
        let parts = words.chunks(words.len().div_ceil(super::threads()));
        let readers = Vec::from_iter(
            parts.map(|part| scope.spawn(|| part.iter().fold(0, |all, word| all ^ word))),
        );
        readers
            .into_iter()
            .fold(0, |all, reader| all ^ reader.join().unwrap())
    })
}

pub fn run(criterion: &mut Criterion, device: &Device) {
    let words = Vec::from_iter(0..BYTES as u64 / 8);
    let mut group = criterion.benchmark_group("reduce");
    group.throughput(Throughput::BytesDecimal(BYTES as u64));
    group.bench_function("plain read", |bencher| {
        bencher.iter(|| plain_read(black_box(&words)))
    });
    drop((group, words));
    in_precision::<f32>(criterion, device);
    in_precision::<f64>(criterion, device);
    in_precision::<f16>(criterion, device);
}

fn in_precision<F: Real>(criterion: &mut Criterion, device: &Device) {
    let values = (0..BYTES / size_of::<F>()).map(|i| (i % 1009) as f64 / 1009.0);
    let x = match DeviceArray::<F>::from_f64(device, values) {
        Ok(x) => x,
        Err(error) => return eprintln!("reduce: {error}"),
    };
    let rows = Rows::whole(x.len());
    let inputs = || Ok(FusedLaunch::new(rows.per_term("x", &x)?));
    let mut group = criterion.benchmark_group("reduce");
    group.throughput(Throughput::BytesDecimal(BYTES as u64));
    let mut time = |name, reduce: &dyn Fn() -> scicube::Result<DeviceArray<F::Acc>>| {
        group.bench_function(format!("{name}/{}", F::PRECISION), |bencher| {
            reduce().unwrap().to_vec().unwrap();
            bencher.iter(|| reduce().unwrap().to_vec().unwrap())
        });
    };
    time("sum", &|| reduce::sum(&x, &rows));
    time("arg-max", &|| Ok(reduce::arg_max(&x, &rows)?.values));
    time("map-reduce", &|| {
        Ok(reduce::map_reduce::<Fused<F>>(device, &rows, inputs)?.1)
    });
}
