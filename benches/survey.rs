//! Reading a survey of 10⁵ curves of 100 points from Parquet, beside its CSV.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use criterion::{Criterion, criterion_group, criterion_main};
use scicube_formats::Error;
use scicube_formats::light_curve::Survey;
use scicube_formats::output::{Column, Shape};

const STARS: usize = 100_000;
const POINTS: usize = 100;

fn write(path: &Path) {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut shape = Shape::new(&["id", "mjd", "mag", "magerr"]);
    let none = Column::Numbers(&[]);
    shape
        .measure(&[Column::Repeated("", 0), none, none, none])
        .unwrap();
    let mut sink = BufWriter::new(File::create(path).unwrap());
    let mut writer = shape.writer(path, &mut sink).unwrap();
    for star in 0..STARS {
        let [time, mag, error] =
            [(58_000.0, 1000.0), (15.0, 1.0), (0.01, 0.02)].map(|(least, range): (f64, f64)| {
                Vec::from_iter(
                    (0..POINTS).map(|_| (1e5 * (least + range * rng.f64())).round() / 1e5),
                )
            });
        let id = star.to_string();
        let columns = [
            Column::Repeated(&id, POINTS),
            Column::Numbers(&time),
            Column::Numbers(&mag),
            Column::Numbers(&error),
        ];
        writer.write(&columns).unwrap();
    }
    writer.finish().unwrap();
}

fn read(path: &Path) {
    let mut rows = 0;
    let survey = Survey::open(path, &Default::default()).unwrap();
    survey
        .for_each::<Error>(|_, curve| curve.map(|curve| rows += curve.time.len()))
        .unwrap();
    assert_eq!(rows, STARS * POINTS);
}

fn survey(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let mut group = criterion.benchmark_group("survey");
    group.sample_size(10);
    for extension in ["parquet", "csv"] {
        let path = folder.path().join("survey").with_extension(extension);
        write(&path);
        group.bench_function(extension, |bencher| bencher.iter(|| read(&path)));
    }
}

criterion_group!(benches, survey);
criterion_main!(benches);
