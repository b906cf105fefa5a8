//! The values that flags take.

use crate::files::Medium;
use crate::{Complex64, Orientation, Polarization};
use scicube_cli::values::{finite, positive};

const MOST_WAVELENGTHS: usize = 100_000;

type Parsed<T> = Result<T, String>;

/// `N,K` or `N+Ki`. It is one value, since the flag is repeated for each material.
pub fn index(text: &str) -> Parsed<Complex64> {
    let index = match text.split_once(',') {
        Some((n, k)) => finite(n)
            .and_then(|n| Ok(Complex64::new(n, finite(k)?)))
            .ok(),
        None => text
            .parse()
            .ok()
            .filter(|index: &Complex64| index.is_finite()),
    };
    index.ok_or_else(|| "an index is N,K, as in 1.5,0.01".to_owned())
}

pub fn host(text: &str) -> Parsed<Medium> {
    match index(text) {
        // `1,33` is likelier a decimal comma than a metal.
        Ok(index) if text.contains(',') && index.im != 0.0 => {
            Err("the host takes one real index, with a decimal point".to_owned())
        }
        Ok(index) => Ok(Medium::Constant(index)),
        Err(_) => Ok(Medium::File(text.into(), None)),
    }
}

#[derive(Clone)]
pub struct Wavelengths(pub Vec<f64>);

pub fn wavelengths(text: &str) -> Parsed<Wavelengths> {
    let [start, stop, count] = Vec::from_iter(text.split(':'))[..] else {
        return Ok(Wavelengths(vec![positive(text)?]));
    };
    let (start, stop) = (positive(start)?, positive(stop)?);
    match count.trim().parse() {
        Ok(count @ 1..=MOST_WAVELENGTHS) => Ok(Wavelengths(
            (0..count)
                .map(|step| start + (stop - start) * step as f64 / (count - 1).max(1) as f64)
                .collect(),
        )),
        _ => Err(format!(
            "in START:STOP:COUNT, the count is a whole number from 1 to {MOST_WAVELENGTHS}"
        )),
    }
}

pub fn polarization(text: &str) -> Parsed<Polarization> {
    let numbers: Parsed<Vec<_>> = text.split(',').map(finite).collect();
    match (text.to_lowercase().as_str(), numbers.as_deref()) {
        ("tm", _) => Ok(Polarization::Tm),
        ("te", _) => Ok(Polarization::Te),
        ("left", _) => Ok(Polarization::Left),
        ("right", _) => Ok(Polarization::Right),
        ("unpolarized" | "unpolarised" | "unp", _) => Ok(Polarization::Unpolarized),
        (_, Ok(&[a, b, c, d])) => Ok(Polarization::Jones([
            Complex64::new(a, b),
            Complex64::new(c, d),
        ])),
        _ => Err(
            "choose tm, te, left, right, unpolarized, or the four parts of a Jones vector"
                .to_owned(),
        ),
    }
}

pub fn point(text: &str) -> Parsed<[f64; 3]> {
    let numbers = text.split(',').map(finite).collect::<Parsed<Vec<_>>>()?;
    numbers
        .try_into()
        .map_err(|_| "a point is X,Y,Z".to_owned())
}

pub fn orientation(text: &str) -> Parsed<Orientation> {
    match text {
        "fixed" => Ok(Orientation::Fixed),
        "random" => Ok(Orientation::Random),
        _ => Err("choose fixed or random".to_owned()),
    }
}

pub fn incidences(text: &str) -> Parsed<Orientation> {
    if text == "exact" {
        Ok(Orientation::Random)
    } else {
        text.parse()
            .map(Orientation::Sampled)
            .map_err(|_| "give a count, or `exact`".to_owned())
    }
}

/// The axis across the plane, and the plane's place along it.
pub fn plane(text: &str) -> Parsed<(usize, f64)> {
    let (axis, place) = text.split_once('=').unwrap_or((text, "0"));
    let axis = ["x", "y", "z"]
        .iter()
        .position(|name| name.eq_ignore_ascii_case(axis.trim()));
    Ok((
        axis.ok_or("a plane is x=, y= or z= and its place, as in y=0")?,
        finite(place)?,
    ))
}

pub fn extent(ends: &[f64]) -> Parsed<[[f64; 2]; 2]> {
    match *ends {
        [half] if half > 0.0 => Ok([[-half, half]; 2]),
        [a, b, c, d] if a < b && c < d => Ok([[a, b], [c, d]]),
        _ => Err(
            "--extent: give a half-width, or the least and the most of both coordinates".to_owned(),
        ),
    }
}
