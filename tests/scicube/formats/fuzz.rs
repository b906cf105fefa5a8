//! Every reader on mutated files: an error or a result, and never a panic.
//!
//! `SCICUBE_FUZZ=MILLIONS` sets how many files are tried, and takes a new seed.

use std::panic::catch_unwind;
use std::path::Path;

use fastrand::Rng;
use scicube::matching::files as gravitational;
use scicube::mie::files::{self as scattering, Material, Unit};
use scicube::ot::files as radio;
use scicube_formats::{light_curve, read_numbers};

use super::fits::mission_file;
use super::support::{gzip, npy, options, test_data};

/// Whether it took the file.
type Reader = fn(&Path) -> bool;

const CURVES: Reader = |path| {
    let file = light_curve::read(path, &options(""));
    for curve in file.iter().flat_map(|file| &file.curves) {
        assert_eq!(curve.time.len(), curve.value.len());
        assert!(curve.time.iter().chain(&curve.value).all(|x| x.is_finite()));
    }
    file.is_ok() | read_numbers(path).is_ok()
};
const WAVES: Reader = |path| {
    gravitational::read_waveforms(path).is_ok() | gravitational::read_noise(path, None).is_ok()
};
const RADIO: Reader = |path| {
    let columns = radio::SensorColumns::new(2, vec!["a".into(), "b".into()]);
    radio::read_survey(path, &Default::default()).is_ok()
        | radio::read_covariance(path).is_ok()
        | radio::read_sites(path, true).is_ok()
        | radio::read_readings(path, &columns, &[1]).is_ok()
};
const FOLDER: Reader = |path| radio::read_folder(path.parent().unwrap()).is_ok();
const LISTS: Reader = |path| {
    scattering::read_spheres(path, None, Unit::NANOMETRE).is_ok()
        | scattering::read_indices(path, Unit::NANOMETRE).is_ok()
        | scattering::read_directions(path).is_ok()
};
const MATERIAL: Reader = |path| {
    Material::read(path, None).is_ok_and(|material| material.index(2.0, Unit::MICROMETRE).is_ok())
};
const JOB: Reader = |path| {
    scattering::Jobs::read(path, None)
        .and_then(|jobs| jobs.get(jobs.count() - 1))
        .is_ok()
};

fn samples() -> Vec<(Reader, Vec<u8>)> {
    let texts = [
        (
            CURVES,
            "Title\nid,time [d],flux,err,band\n\"é\",2020-01-01T00:00+01,2.5,0.1,g\nb,2020-01-02,3,1,r\n",
        ),
        (
            CURVES,
            "# 0 - t - x\n# 1 - y - x\n# t (d) y\n1,5 2d0\n\"2\" -- # x\n",
        ),
        (CURVES, "1;2;\n3;4;\n"),
        (
            CURVES,
            "name,BJD - 2457000,g_mag,g_err,r_mag,r_err,flag\n#a,1,>2,1,2,1,G\n#a,2,2,1,-99,1,0\n",
        ),
        (
            CURVES,
            "\\K = 'v'\n|time|flux|\n|real|real|\n|   h| mag|\n|null|  -9|\n  1.5   2 \n  2.5  -9 \n",
        ),
        (
            WAVES,
            "mchirp,q,a_1,tilt_1 (deg),lambda_tilde,f_final\n1.2,1,0.1,180,300,900\n",
        ),
        (
            CURVES,
            "# %ECSV 1.0\n# ---\n# datatype:\n# - {name: time, unit: d, datatype: float64}\n# - {name: mag, unit: mmag}\ntime mag\n1 2\n2 3\n",
        ),
        (
            WAVES,
            "mass1,mass2,spin1z,approximant\n30,20,0.1,TaylorF2\n",
        ),
        (WAVES, "frequency,re,im\n1,0,1\n2,1,0\n3,1,1\n"),
        (WAVES, "time,strain\n0,1\n0.25,2\n0.5,3\n"),
        (WAVES, XML_BANK),
        (WAVES, XML_NOISE),
        (
            RADIO,
            "location,a,b\nhall,-50,-60\nhall,-51,\nden,-70,-40\n",
        ),
        (RADIO, "x,y,cost\n0,1,2\n1,1,3\n"),
        (RADIO, "1 0.5\n0.5 2\n"),
        (
            FOLDER,
            "0 0 1 1 -50 1\n0 0 2 2 -60 1\n0 1 1 1 -55 1\n0 1 2 2 -58 1\n",
        ),
        (
            LISTS,
            "x (um),y_um,z [nm],diameter (um),material\n0,0,0,2,0\n5,0,0,2,1\n",
        ),
        (LISTS, "0.d0,0,0,1,(1.5,0.1)\n3,0,0,1,(1.4,0)\n"),
        (LISTS, "wavelength,n_medium,n0,k0\n500,1,1.5,0\n"),
        (
            MATERIAL,
            "DATA:\n  - type: formula 4\n    range: 1 3\n    coefficients: 1 3 1 2 1 1 0 3 1 0.5 2\n  - type: tabulated k\n    data: |\n      1 0\n      3 1\n",
        ),
        (MATERIAL, "wl,n\n1,1\n3,2\n\nwl,k\n1,0\n5,1\n"),
        (JOB, MSTM),
        (JOB, YASF),
    ];
    let mut samples = Vec::from(texts.map(|(reader, text)| (reader, Vec::from(text))));
    samples.extend([
        (CURVES, mission_file("TESS")),
        (CURVES, gzip("time,flux\n1,2\n2,3\n")),
        (CURVES, npy("<i2", "False", "(2, 2)", &[1; 8])),
        (WAVES, npy(">c8", "True", "(2, 3)", &[1; 48])),
        (CURVES, test_data("files/stars.parquet")),
        (CURVES, test_data("files/lists.parquet")),
        (CURVES, test_data("files/stars-tabledata.vot")),
        (CURVES, test_data("files/stars-binary2.vot")),
        (WAVES, test_data("files/bank-gzip.hdf")),
        (WAVES, test_data("files/bank-growing.hdf")),
    ]);
    samples
}

const XML_BANK: &str = r#"<?xml version='1.0'?><LIGO_LW><Table Name="sngl_inspiral:table">
<Column Name="mass1" Type="real_4"/><Column Name="sngl_inspiral:mass2" Type="real_4"/><Column Name="ifo" Type="lstring"/>
<Stream Name="sngl_inspiral:table" Delimiter="," Type="Local">30,20,"H\"1",
29,21,"L1"</Stream></Table></LIGO_LW>"#;
const XML_NOISE: &str = r#"<?xml version='1.0'?><LIGO_LW><LIGO_LW Name="REAL8FrequencySeries">
<Param Name="f0:param" Type="real_8">10</Param><Array Name="psd:array" Type="real_8">
<Dim Name="Frequency" Start="10" Scale="1">3</Dim><Dim Name="Frequency,Real">2</Dim>
<Stream Delimiter=" " Type="Local">0 1e-46 1 2e-46 2 3e-46</Stream></Array>
<Param Name="instrument:param" Type="lstring">H1</Param></LIGO_LW></LIGO_LW>"#;
const MSTM: &str = "number_spheres\n2\nlength_scale_factor\n1.d0\nref_index_scale_factor\n(1.5d0,0.01d0)\nmie_epsilon\n-3\n\
sphere_data\n0,0,0,1\n3,0,0,1,(1.2,0)\nend_of_sphere_data\nend_of_options\n";
const YASF: &str = "particles:\n  geometry: {file: spheres, scale: 1.0e-9}\n  material: [{url: spheres}]\n\
parameters:\n  wavelength: {data: {start: 400, stop: 600, step: 100}, scale: 1.0e-9}\n  medium: {url: spheres}\nnumerics: {lmax: 2}\n";

const TOKENS: [&str; 22] = [
    "\n",
    "\r",
    ",",
    ";",
    "\t",
    "\"",
    "#",
    "(",
    ")",
    "[",
    "-",
    "é",
    "0",
    "-1",
    "nan",
    "1e308",
    "1e-320",
    "4294967296",
    "18446744073709551615",
    "9223372036854775807",
    "99999999",
    "\u{feff}",
];

fn mutate(file: &mut Vec<u8>, rng: &mut Rng) {
    // Padding is most of a binary file, and no parser looks at it.
    let places = std::iter::repeat_with(|| rng.usize(..=file.len())).take(8);
    let start = places
        .max_by_key(|&place| file.get(place).is_some_and(|byte| !b"\0 ".contains(byte)))
        .unwrap();
    let end = file.len().min(start + rng.usize(..12));
    let token = rng.choice(TOKENS).unwrap().bytes();
    match rng.u8(..8) {
        0 => drop(file.drain(start..end)),
        1 => drop(file.splice(start..start, file[start..end].to_vec())),
        2 => drop(file.splice(start..end, token)),
        3 => drop(file.splice(start..start, token)),
        4 => file[start..]
            .iter_mut()
            .zip(token)
            .for_each(|(byte, new)| *byte = new),
        5 => file[..start]
            .iter_mut()
            .rev()
            .zip(token.rev())
            .for_each(|(byte, new)| *byte = new),
        6 => file[start..]
            .iter_mut()
            .take(1)
            .for_each(|byte| *byte = rng.u8(..)),
        _ => file.truncate(start.max(rng.usize(..=file.len()))),
    }
}

#[test]
fn mutated_files_never_panic() {
    let millions = std::env::var("SCICUBE_FUZZ")
        .ok()
        .map(|text| text.parse::<f64>().unwrap());
    let seed = millions.map_or(0, |_| std::process::id().into());
    let mut rng = Rng::with_seed(seed);
    let samples = samples();
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("cov", "1,0\n0,1\n"),
        ("sensors", "1 1 1 1\n2 2 1 1\n"),
        ("spheres", "0 0 0 1 0\n"),
    ] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let path = folder.path().join("hypothesis");
    for (reader, sample) in &samples {
        std::fs::write(&path, sample).unwrap();
        assert!(
            reader(&path),
            "this is refused as it is: {}",
            sample.escape_ascii()
        );
    }
    for (reader, sample) in samples
        .iter()
        .cycle()
        .take((1e6 * millions.unwrap_or(0.02)) as usize)
    {
        let mut file = sample.clone();
        (0..rng.usize(1..5)).for_each(|_| mutate(&mut file, &mut rng));
        std::fs::write(&path, &file).unwrap();
        assert!(
            catch_unwind(|| reader(&path)).is_ok(),
            "seed {seed}: {}",
            file.escape_ascii()
        );
    }
}
