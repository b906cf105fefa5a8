//! `scicube mie sphere`

use super::report::transposed;
use super::{plot, values};
use crate::{Complex64, LoneSphere};
use scicube_cli::{Outcome, Session, Table, rounded};
use serde_json::json;

const COLUMNS: [&str; 7] = [
    "angle",
    "phase_function",
    "linear_polarization",
    "s1_re",
    "s1_im",
    "s2_re",
    "s2_im",
];

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// 2π·radius over the wavelength in the host
    #[arg(long, value_name = "X")]
    size_parameter: f64,
    /// n + ik, with k ≥ 0, relative to the host
    #[arg(long, value_name = "N,K", allow_hyphen_values = true, value_parser = values::index)]
    index: Complex64,
    /// The scattering angles from 0° to 180°, for --out and --plot
    #[arg(long, default_value_t = 181, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=100_001))]
    angles: u32,
}

pub fn run(arguments: &Arguments, mut session: Session) -> Outcome {
    let Arguments {
        size_parameter,
        index,
        angles,
    } = *arguments;
    let (found, sphere) = session.timed(|_| {
        LoneSphere::new(size_parameter, index).map(|sphere| (sphere.efficiencies(), sphere))
    })?;
    if session.wants_table() || session.wants_plot() {
        let share = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 };
        let row = |step: u32| {
            let angle = 180.0 * f64::from(step) / f64::from(angles - 1);
            let [s1, s2] = sphere.amplitudes(angle.to_radians().cos());
            let both = s1.norm_sqr() + s2.norm_sqr();
            [
                angle,
                share(2.0 * both, size_parameter.powi(2) * found.q_sca),
                share(s1.norm_sqr() - s2.norm_sqr(), both),
                s1.re,
                s1.im,
                s2.re,
                s2.im,
            ]
        };
        let columns = transposed(&COLUMNS, &Vec::from_iter((0..angles).map(row)));
        session.set_numbers(&columns)?;
        if session.wants_plot() {
            let curve = plot::Angular {
                name: format!("x = {}", rounded(size_parameter, 6)),
                angle: &columns[0].1,
                values: [&columns[1].1, &columns[2].1],
            };
            session.draw(2, plot::angular(&[curve]))?;
        }
    }
    let mut table = Table::new(&["Q_ext", "Q_sca", "Q_abs", "Q_back", "g", "order"]);
    table.push(
        [found.q_ext, found.q_sca, found.q_abs, found.q_back, found.g]
            .map(|value| rounded(value, 7))
            .into_iter()
            .chain([sphere.order().to_string()]),
    );
    let mut fields = json!(found);
    fields["order"] = sphere.order().into();
    session.finish(fields, table)
}
