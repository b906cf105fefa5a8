//! MSTM 4's inputs: lines of keywords and of values in turn.

mod keywords;
mod runs;

pub use runs::{Runs, is_input};

use super::job::{Beside, Job, Medium};
use super::{Spheres, Unit};
use crate::{Beam, Direction, Order, Orientation, Params};
use keywords::{Keywords, logical, numbers};
use num_complex::Complex64;
use runs::Run;
use scicube_formats::table::is_text;
use scicube_formats::{Result, excerpt, input, refuse, text};
use std::f64::consts::{PI, TAU};
use std::path::Path;

/// That of MSTM's default. Its cross-sections can be far better than a looser residual, which those of GMRES are not.
const LOOSEST_TOLERANCE: f64 = 1e-3;
/// The starts of the keywords that choose only what MSTM prints or how it gets there, or that belong to one of the [`SWITCHES`].
const HARMLESS: &str = "output_file append_output_file copy_input_file run_file print_ calculate_scattering_matrix \
    calculate_up_down_scattering single_origin_expansion normalize_ azimuthal_average scattering_map_model \
    scattering_map_dimension fft_translation_option cell_ node_order min_fft_nsphere neighbor_node_model \
    translation_epsilon t_matrix_ max_t_matrix_order store_ near_field_ incident_frame solution_method \
    layer_thickness move_to_ maximum_integration_ minimum_integration_ integration_ real_axis_integration_ \
    gf_switch_factor s_scale_constant phase_shift_form finite_lattice random_configuration_output_file target_ \
    psd_sigma sphere_volume_fraction number_configurations max_diffusion_ max_collisions_ periodic_bc \
    sphere_1_fixed frozen_configuration absorption_sample_ auto_absorption_sample_";
/// Features that are not supported, but may be turned off.
const SWITCHES: [(&str, &str); 5] = [
    (
        "number_plane_boundaries",
        "substrates and other plane boundaries",
    ),
    ("periodic_lattice", "lattices"),
    ("random_configuration", "targets that MSTM fills at random"),
    ("configuration_average", "targets that MSTM fills at random"),
    ("reflection_model", "reflection models"),
];

/// A file of spheres. With any index in brackets it is MSTM's own, whose rows may differ in length.
pub(super) fn read_list(path: &Path) -> Result<Spheres> {
    let bytes = input::bytes(path).map_err(|error| error.in_file(path))?;
    let text = is_text(&bytes)
        .then(|| input::text(&bytes))
        .transpose()?
        .unwrap_or_default();
    let rows = Vec::from_iter(runs::lines(&text));
    if rows.iter().any(|(_, row)| row.contains('('))
        && rows.iter().all(|(_, row)| numbers(row).is_some())
    {
        return runs::spheres(rows.into_iter()).map_err(|error| error.in_file(path));
    }
    let mut spheres = super::read_spheres(path, None, Unit::NANOMETRE)?;
    if !spheres.indices.is_empty() && !text.contains('(') {
        spheres.notes.push(runs::BARE_INDEX.to_owned());
    }
    Ok(spheres)
}

fn read_spheres(run: &mut Run, beside: &Beside) -> Result<Spheres> {
    let keywords = &mut run.keywords;
    let file = keywords.take("sphere_data_input_file", "a name", |name| {
        Some(name.trim_matches(['\'', '"']).to_owned())
    })?;
    let mut spheres = match (&run.listed, file, &beside.spheres) {
        (Some(listed), _, None) => Spheres::clone(listed),
        (None, None, None) => refuse!(
            "has neither `sphere_data` nor `sphere_data_input_file`; supply the spheres with --spheres"
        ),
        (_, file, _) => beside.read_spheres(&file.unwrap_or_default(), read_list)?,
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
    // From 1. MSTM shifts all spheres for 0, and for one that it does not have.
    let shifted = keywords.take("shifted_sphere", "a whole number", |value| {
        value.parse::<usize>().ok()
    })?;
    let count = spheres.centres.len();
    let shifted = shifted
        .filter(|own| (1..=count).contains(own))
        .map_or(0..count, |own| own - 1..own);
    for (axis, keyword) in ["x_shift", "y_shift", "z_shift"].into_iter().enumerate() {
        let shift = keywords.number(keyword)?.unwrap_or(0.0);
        spheres.centres[shifted.clone()]
            .iter_mut()
            .for_each(|centre| centre[axis] += shift);
    }
    if spheres.indices.is_empty() {
        spheres.indices.push(Complex64::ONE);
    }
    Ok(spheres)
}

fn direction(keywords: &mut Keywords, host: f64, notes: &mut Vec<String>) -> Result<Direction> {
    let is_downwards = keywords.take("incident_direction", "1 or 2", |value| {
        ["1", "2"].iter().position(|own| *own == value)
    })? == Some(1);
    let within_host = |value: &str| text::plain_number(value).filter(|sine| sine.abs() <= host);
    let sine = keywords.take(
        "incident_sin_beta",
        "a number that is no larger than the host's index",
        within_host,
    )?;
    let theta = match keywords.number("incident_beta_deg")?.map(f64::to_radians) {
        Some(beta) => {
            let bent = (beta.sin() / (host * host)).asin();
            let bent = if beta > 0.5 * PI { PI - bent } else { bent };
            if host != 1.0 && (bent - beta).abs() > 1e-9 {
                notes.push(format!(
                    "`incident_beta_deg` is taken as it stands. In this host MSTM bends the light, to {:.4}°: give --direction that angle for its answer",
                    bent.to_degrees()
                ));
            }
            beta
        }
        None if is_downwards => PI - (sine.unwrap_or(0.0) / host).asin(),
        None => (sine.unwrap_or(0.0) / host).asin(),
    };
    Ok(Direction {
        theta,
        phi: keywords
            .number("incident_alpha_deg")?
            .unwrap_or(0.0)
            .to_radians(),
    })
}

/// `scale` is the wavenumber in vacuum.
fn beam(
    keywords: &mut Keywords,
    scale: f64,
    host: f64,
    notes: &mut Vec<String>,
) -> Result<Option<Beam>> {
    // MSTM repeats the last number of a short list.
    let point = |value: &str| {
        numbers(value)
            .filter(|own| (1..=3).contains(&own.len()))
            .map(|own| [0, 1, 2].map(|axis| own[axis.min(own.len() - 1)]))
    };
    let focus = keywords
        .take("gaussian_beam_focal_point", "three numbers", point)?
        .unwrap_or_default();
    let Some(constant) = keywords
        .number("gaussian_beam_constant")?
        .filter(|&own| own != 0.0)
    else {
        return Ok(None);
    };
    if scale != 1.0 && focus != [0.0; 3] {
        notes.push("as in MSTM, `gaussian_beam_focal_point` is not multiplied by `length_scale_factor`, though the spheres' positions are".to_owned());
    }
    Ok(Some(Beam {
        waist: (constant.abs() * scale * host).recip(),
        focus: focus.map(|length| length / scale),
    }))
}

pub(super) fn job(mut run: Run, beside: &Beside) -> Result<Job> {
    for (keyword, feature) in SWITCHES {
        let is_off =
            |value: &str| logical(value) == Some(false) || text::plain_number(value) == Some(0.0);
        if let Some((line, value)) = run
            .keywords
            .0
            .remove(keyword)
            .filter(|(_, value)| !is_off(value))
        {
            refuse!(at line, "line {line}: `{keyword}` is {}, and {feature} are not supported", excerpt(&value));
        }
    }
    let mut spheres = read_spheres(&mut run, beside)?;
    let keywords = &mut run.keywords;
    let factor = keywords
        .index("ref_index_scale_factor")?
        .unwrap_or(Complex64::ONE);
    if keywords.is_on("calculate_near_field")? {
        spheres.notes.push(
            "`calculate_near_field` is not used: ask for fields with --points or --plane"
                .to_owned(),
        );
    }
    let scale = keywords.positive("length_scale_factor")?.unwrap_or(1.0);
    let host = keywords
        .index("layer_ref_index")?
        .or(keywords.index("medium_ref_index")?)
        .unwrap_or(Complex64::ONE);
    let directions = keywords.count("number_incident_directions")?;
    let usual = Params::default();
    let params = Params {
        direction: direction(keywords, host.re, &mut spheres.notes)?,
        beam: beam(keywords, scale, host.re, &mut spheres.notes)?,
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
        tolerance: keywords
            .positive("solution_epsilon")?
            .map(|epsilon| epsilon.sqrt().min(LOOSEST_TOLERANCE)),
        max_iterations: keywords
            .count("max_iterations")?
            .unwrap_or(usual.max_iterations),
        angles: keywords
            .positive("scattering_map_increment")?
            .map_or(usual.angles, |step| (180.0 / step + 1.5) as usize),
        ..usual
    };
    let unknown = keywords.0.iter().filter(|(keyword, _)| {
        !HARMLESS
            .split_whitespace()
            .any(|start| keyword.starts_with(start))
    });
    if let Some((keyword, (line, _))) = unknown.min_by_key(|(_, (line, _))| *line) {
        refuse!(
            "the keyword `{}`, above line {line}, is not supported",
            excerpt(keyword)
        );
    }
    Ok(Job {
        unit: None,
        wavelengths: vec![TAU / scale],
        materials: spheres
            .indices
            .iter()
            .map(|index| Medium::Constant(index * factor))
            .collect(),
        host: Medium::Constant(host),
        varied: run.varied,
        params,
        spheres,
    })
}
