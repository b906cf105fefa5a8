//! MSTM 4's inputs: lines of keywords and of values in turn.

use super::job::{Beside, Job, Medium};
use super::{Spheres, Unit, spheres};
use crate::{Direction, Order, Orientation, Params};
use num_complex::Complex64;
use scicube_formats::{Error, Result, text};
use scicube_formats::{excerpt, refuse};
use std::collections::BTreeMap;
use std::f64::consts::TAU;

/// The starts of the keywords that choose only what MSTM prints, or how it gets there.
const HARMLESS: [&str; 22] = [
    "output_file",
    "append_output_file",
    "copy_input_file",
    "run_file",
    "print_",
    "calculate_scattering_matrix",
    "calculate_up_down_scattering",
    "single_origin_expansion",
    "normalize_s11",
    "azimuthal_average",
    "scattering_map_model",
    "scattering_map_dimension",
    "fft_translation_option",
    "cell_volume_fraction",
    "node_order",
    "translation_epsilon",
    "t_matrix_",
    "max_t_matrix_order",
    "store_",
    "near_field_",
    "incident_frame",
    "solution_method",
];
/// Features that are not supported, but may be turned off.
const SWITCHES: [&str; 8] = [
    "number_plane_boundaries",
    "gaussian_beam_constant",
    "periodic_lattice",
    "random_configuration",
    "configuration_average",
    "x_shift",
    "y_shift",
    "z_shift",
];

/// The numbered lines that hold anything but a comment.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let end = if text.contains('\n') { '\n' } else { '\r' };
    let lines = (1..)
        .zip(text.split(end))
        .map(|(number, line)| (number, line.split('!').next().unwrap_or("").trim()));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with(['%', '#']))
}

/// Whether the text starts with a bare keyword, which no JSON or YAML config does.
pub fn is_input(text: &str) -> bool {
    lines(text)
        .next()
        .is_some_and(|(_, line)| line.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

/// The keywords not yet used, with their lines and values.
struct Keywords<'a>(BTreeMap<String, (usize, &'a str)>);

fn numbers(value: &str) -> Option<Vec<f64>> {
    let words = value
        .split(['(', ')', ',', ' ', '\t'])
        .filter(|word| !word.is_empty());
    words
        .map(|word| text::plain_number(word).filter(|number| number.is_finite()))
        .collect()
}

fn logical(value: &str) -> Option<bool> {
    match value.trim_matches('.').to_lowercase().as_str() {
        "t" | "true" => Some(true),
        "f" | "false" => Some(false),
        _ => None,
    }
}

impl<'a> Keywords<'a> {
    fn take<T>(
        &mut self,
        keyword: &str,
        kind: &str,
        parse: impl Fn(&'a str) -> Option<T>,
    ) -> Result<Option<T>> {
        let parsed = |(line, value)| {
            parse(value).ok_or_else(|| {
                Error::bad_input(format!(
                    "line {line}: `{keyword}` needs {kind}, not `{}`",
                    excerpt(value)
                ))
            })
        };
        self.0.remove(keyword).map(parsed).transpose()
    }

    fn number(&mut self, keyword: &str) -> Result<Option<f64>> {
        self.take(keyword, "a number", |value| {
            numbers(value).filter(|numbers| numbers.len() == 1)?.pop()
        })
    }

    fn positive(&mut self, keyword: &str) -> Result<Option<f64>> {
        self.take(keyword, "a positive number", |value| {
            text::plain_number(value).filter(|number| *number > 0.0 && number.is_finite())
        })
    }

    fn count(&mut self, keyword: &str) -> Result<Option<usize>> {
        self.take(keyword, "a whole number from 1", |value| {
            value.parse().ok().filter(|&count| count > 0)
        })
    }

    fn is_on(&mut self, keyword: &str) -> Result<bool> {
        Ok(self.take(keyword, "t or f", logical)?.unwrap_or(false))
    }

    fn index(&mut self, keyword: &str) -> Result<Option<Complex64>> {
        self.take(keyword, "one index, as (n,k)", |value| {
            match numbers(value)?[..] {
                [n] => Some(n.into()),
                [n, k] => Some(Complex64::new(n, k)),
                _ => None,
            }
        })
    }
}

/// A row of `sphere_data`. Where it leaves out the radius or the index, that is 1.
fn sphere(line: usize, row: &str) -> Result<([f64; 3], f64, Complex64)> {
    let (centre, radius, index) = match numbers(row).as_deref() {
        Some(&[x, y, z]) => ([x, y, z], 1.0, Complex64::ONE),
        Some(&[x, y, z, r]) => ([x, y, z], r, Complex64::ONE),
        Some(&[x, y, z, r, n, k]) => ([x, y, z], r, Complex64::new(n, k)),
        Some([_, _, _, _, _, _, _, _]) => {
            refuse!(
                at line, "line {line}: a sphere with two indices is optically active, which is not supported"
            )
        }
        _ => refuse!(
            at line, "line {line}: a sphere needs x, y and z, then perhaps r and (n,k), not `{}`",
            excerpt(row)
        ),
    };
    if radius <= 0.0 {
        refuse!(at line, "line {line}: the radius is {radius}, but must be positive");
    }
    Ok((centre, radius, index))
}

/// The rows up to `end_of_sphere_data`, of a list that begins on the line `start`.
fn list<'a>(start: usize, lines: impl Iterator<Item = (usize, &'a str)>) -> Result<Spheres> {
    let mut rows = Vec::new();
    for (line, row) in lines {
        if !row.eq_ignore_ascii_case("end_of_sphere_data") {
            rows.push((line, row));
            continue;
        }
        if rows.is_empty() {
            refuse!(at start, "line {start}: `sphere_data` lists no spheres");
        }
        let rows = rows.into_iter().map(|(line, row)| sphere(line, row));
        let (centres, radii, indices): (_, _, Vec<_>) = rows.collect::<Result<_>>()?;
        let (materials, indices) = spheres::distinct(indices.into_iter());
        return Ok(Spheres {
            centres,
            radii,
            materials,
            indices,
            notes: Vec::new(),
        });
    }
    refuse!(at start, "line {start}: `sphere_data` has no `end_of_sphere_data`; the file may be cut short")
}

/// The keywords, and the spheres if they are listed.
fn split(text: &str) -> Result<(Keywords<'_>, Option<Spheres>)> {
    let (mut keywords, mut listed, mut lines) = (BTreeMap::new(), None, lines(text));
    while let Some((number, line)) = lines.next() {
        match line.to_lowercase().as_str() {
            "end_of_options" => break,
            "new_run" | "loop_variable" => {
                refuse!(at number, "line {number}: `{line}` is not supported; give each run a file of its own")
            }
            "sphere_data" => listed = Some(list(number, &mut lines)?),
            keyword => match lines.next() {
                Some(value) => drop(keywords.insert(keyword.to_owned(), value)),
                None => refuse!(at number, "line {number}: `{}` has no value", excerpt(line)),
            },
        }
    }
    Ok((Keywords(keywords), listed))
}

fn read_spheres(
    keywords: &mut Keywords<'_>,
    listed: Option<Spheres>,
    beside: &Beside<'_>,
) -> Result<Spheres> {
    let file = keywords.take("sphere_data_input_file", "a name", |name| {
        Some(name.trim_matches(['\'', '"']))
    })?;
    let mut spheres = match (listed, file, beside.spheres) {
        (Some(listed), _, None) => listed,
        (None, None, None) => refuse!(
            "has neither `sphere_data` nor `sphere_data_input_file`; supply the spheres with --spheres"
        ),
        _ => beside.read_spheres(file.unwrap_or_default(), Unit::NANOMETRE)?,
    };
    if let Some(count) = keywords
        .count("number_spheres")?
        .filter(|&count| count != spheres.radii.len())
    {
        spheres.notes.push(format!(
            "`number_spheres` is {count}, so the first {} are used",
            count.min(spheres.radii.len())
        ));
        spheres.centres.truncate(count);
        spheres.radii.truncate(count);
        spheres.materials.truncate(count);
    }
    Ok(spheres)
}

pub fn parse(text: &str, beside: &Beside<'_>) -> Result<Job> {
    let (mut keywords, listed) = split(text)?;
    for keyword in SWITCHES {
        let is_off =
            |value: &str| logical(value) == Some(false) || text::plain_number(value) == Some(0.0);
        if let Some((line, value)) = keywords
            .0
            .remove(keyword)
            .filter(|(_, value)| !is_off(value))
        {
            refuse!(
                at line, "line {line}: `{keyword}` of {} is not supported: only free spheres in a plane wave are",
                excerpt(value)
            );
        }
    }
    let mut spheres = read_spheres(&mut keywords, listed, beside)?;
    let factor = keywords
        .index("ref_index_scale_factor")?
        .unwrap_or(Complex64::ONE);
    if spheres.indices.is_empty() {
        spheres.indices.push(Complex64::ONE);
    }
    if keywords.is_on("calculate_near_field")? {
        spheres.notes.push(
            "`calculate_near_field` is not used: ask for fields with --points or --plane"
                .to_owned(),
        );
    }
    let directions = keywords.count("number_incident_directions")?;
    let usual = Params::default();
    let job = Job {
        unit: None,
        wavelengths: vec![TAU / keywords.positive("length_scale_factor")?.unwrap_or(1.0)],
        materials: spheres
            .indices
            .iter()
            .map(|index| Medium::Constant(index * factor))
            .collect(),
        host: Medium::Constant(
            keywords
                .index("layer_ref_index")?
                .or(keywords.index("medium_ref_index")?)
                .unwrap_or(Complex64::ONE),
        ),
        params: Params {
            direction: Direction::degrees(
                keywords.number("incident_beta_deg")?.unwrap_or(0.0),
                keywords.number("incident_alpha_deg")?.unwrap_or(0.0),
            ),
            orientation: match (
                keywords.is_on("random_orientation")?,
                keywords.is_on("incidence_average")?,
            ) {
                (true, _) => Orientation::Random,
                (_, true) => directions.map_or(Orientation::Random, Orientation::Sampled),
                _ => Orientation::Fixed,
            },
            order: keywords
                .number("mie_epsilon")?
                .filter(|&epsilon| epsilon < 0.0)
                .map_or(usual.order, |order| Order::Fixed(-order as usize)),
            // MSTM bounds the square of the relative residual.
            tolerance: keywords.positive("solution_epsilon")?.map(f64::sqrt),
            max_iterations: keywords
                .count("max_iterations")?
                .unwrap_or(usual.max_iterations),
            angles: keywords
                .positive("scattering_map_increment")?
                .map_or(usual.angles, |step| (180.0 / step + 1.5) as usize),
            ..usual
        },
        spheres,
    };
    let unknown = keywords
        .0
        .iter()
        .filter(|(keyword, _)| !HARMLESS.iter().any(|start| keyword.starts_with(start)));
    match unknown.min_by_key(|(_, (line, _))| *line) {
        Some((keyword, (line, _))) => refuse!(
            "the keyword `{}`, above line {line}, is not supported",
            excerpt(keyword)
        ),
        None => Ok(job),
    }
}
