//! Sensor selection.

use crate::target::{Target, compute};
use crate::values::{Object, Options, object};
use pyo3::prelude::*;
use scicube::ot::{Goal, Network, NotHeard, Objective, RadioMap, SensorSelection, Survey};
use scicube::with_precision;
use serde_json::json;

fn radio_map(map: &Options<'_>) -> PyResult<RadioMap> {
    let mut own = RadioMap::new(map.rows("means")?, map.rows("covariance")?);
    (own.floor, own.prior, own.costs) = (
        map.get("floor")?,
        map.optional_vector("prior")?,
        map.optional_vector("costs")?,
    );
    (own.locations, own.sensors) = (map.get("locations")?, map.get("sensors")?);
    Ok(own)
}

/// With the floor for what was not heard.
fn readings(options: &Options<'_>, map: &RadioMap) -> PyResult<Vec<Vec<f64>>> {
    let mut rows = options.rows("readings")?;
    let not_heard = options
        .get::<Option<NotHeard>>("not_heard")?
        .unwrap_or_default();
    not_heard.fill(map, &mut rows, &options.get::<Vec<bool>>("is_asked")?);
    Ok(rows)
}

/// Evaluates `$work` on the network of a map, and converts its result.
macro_rules! on_network {
    ($options:ident, $map:expr, |$network:ident, $watch:ident| $work:expr) => {{
        let (Target { device, precision }, map, rule) = (Target::of(&$options)?, $map, $options.get("rule")?);
        let found = compute($options.py(), move |$watch| {
            with_precision!(precision, F for SensorSelection => {
                let $network = Network::<F>::new(&device.cancelled_by($watch), &map, rule)?;
                $work
            })
        })?;
        object($options.py(), &found)
    }};
}

#[pyfunction]
pub fn ot_select(options: Options<'_>) -> PyResult<Object<'_>> {
    let mut goal = Goal::new(options.get("budget")?);
    (goal.use_costs, goal.target) = (options.get("use_costs")?, options.get("target")?);
    (goal.objective, goal.method) = (options.get("objective")?, options.get("method")?);
    (goal.required, goal.excluded) = (options.get("require")?, options.get("exclude")?);
    on_network!(options, radio_map(&options)?, |network, watch| network
        .select(&goal, watch))
}

#[pyfunction]
pub fn ot_score(options: Options<'_>) -> PyResult<Object<'_>> {
    let (subset, trials, seed): (Vec<usize>, _, _) = (
        options.get("subset")?,
        options.get("trials")?,
        options.get("seed")?,
    );
    let has_coordinates = !options.item("locations")?.is_none();
    on_network!(options, radio_map(&options)?, |network, watch| {
        let score = |objective| {
            network
                .score(&subset, objective, watch)
                .map(|score| score.value)
        };
        Ok(json!({
            "union_error": score(Objective::UnionError)?,
            "distance_error": has_coordinates.then(|| score(Objective::DistanceError)).transpose()?,
            "o_t": score(Objective::Ot)?,
            "simulated": network.simulate(&subset, trials, seed, watch)?.prefixes.pop(),
        }))
    })
}

#[pyfunction]
pub fn ot_locate(options: Options<'_>) -> PyResult<Object<'_>> {
    let map = radio_map(&options)?;
    let (rows, keep) = (readings(&options, &map)?, options.get("top")?);
    on_network!(options, map, |network, watch| network
        .locate(&rows, keep, watch))
}

#[pyfunction]
pub fn ot_information(options: Options<'_>) -> PyResult<Object<'_>> {
    let map = radio_map(&options)?;
    let readings = readings(&options, &map)?.concat();
    on_network!(options, map, |network, watch| network
        .information(&readings))
}

#[pyfunction]
pub fn ot_fit_survey(options: Options<'_>) -> PyResult<Object<'_>> {
    let mut survey = Survey::new(options.rows("readings")?, options.get("locations")?);
    (survey.floor, survey.shrinkage) = (options.get("floor")?, options.get("shrinkage")?);
    survey.least_variance = options.get("least_variance")?;
    let not_heard = NotHeard::of_samples(&survey.readings, options.get("missing")?);
    not_heard.mark(&mut survey.readings);
    let map = compute(options.py(), move |watch| survey.fit_watched(watch))?;
    object(options.py(), &(map, not_heard))
}
