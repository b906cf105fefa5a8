//! An upper bound on the device memory of a run, on a GPU or up to 256 cores.

use crate::basis::{modes, values_per_sphere};
use crate::cluster::distance;
use crate::coupling::links::operations;
use crate::coupling::multipole::{LEAST_SPHERES, MOST_BOX_ORDER};
use crate::coupling::pairs::MOST_SLICES;
use crate::kernels::links::axial_len;
use crate::limits::{MOST_DEGREE, MOST_ORDER, MOST_TMATRIX_ORDER};
use crate::pattern::{DIRECTIONS_AT_ONCE, degree};
use crate::solver::{
    LEAST_RESTART, MOST_BLOCK_SPHERES, MOST_BLOCK_UNKNOWNS, MOST_MEMBERS, MOST_RESTART,
    OTHER_VECTORS,
};
use crate::{Method, Optics, Order, Orientation, Params, Preconditioner, Sphere};
use scicube_core::Limits;

const MOST_LANES: usize = 16;
const MOST_CORES: usize = 256;

/// `size` is that of one real number.
pub(crate) fn peak_bytes(
    spheres: &[Sphere],
    optics: &[Optics],
    params: &Params,
    size: usize,
) -> u64 {
    let order = highest_order(params);
    let count = spheres.len();
    let sphere_bytes = values_per_sphere(order) * size;
    let vector = count.next_multiple_of(MOST_LANES) * sphere_bytes;

    let solves = match params.orientation {
        Orientation::Fixed => MOST_MEMBERS.min(2 * optics.len()),
        _ => MOST_MEMBERS,
    };
    let least = 2 * (LEAST_RESTART + 1 + OTHER_VECTORS) * vector;
    let vectors =
        (solves * (MOST_RESTART + 1 + OTHER_VECTORS) * vector).min(params.memory.max(least));
    // A product has its sums and two scratch arrays, and the residual's sums are kept meanwhile.
    let slices = (count / 4).clamp(1, MOST_SLICES);
    let sums =
        4 * (solves * slices * vector).min(Limits::BATCH_BUDGET.max(vectors / LEAST_RESTART));

    let group = MOST_BLOCK_SPHERES
        .min(count)
        .min(MOST_BLOCK_UNKNOWNS / modes(order));
    let preconditioner = if params.preconditioner == Preconditioner::None || group < 2 {
        0
    } else {
        let unknowns = (group * modes(order)).next_multiple_of(MOST_LANES);
        let blocks = optics.len().min(MOST_MEMBERS) * count.div_ceil(group);
        // Each core builds a block from its products with all the unit vectors.
        let slices = (group / 4).max(1);
        let padded = (MOST_LANES * (1 + slices)).max(group * (1 + 3 * slices));
        (blocks * 2 * unknowns.pow(2) * size).min(params.memory / 2)
            + blocks.min(MOST_CORES) * unknowns * padded * sphere_bytes
    };

    let farthest = |sphere: &Sphere| distance(sphere.centre, spheres[0].centre);
    let reach = 2.0 * spheres.iter().map(farthest).fold(0.0, f64::max);
    let wavenumber = optics.iter().map(Optics::wavenumber).fold(0.0, f64::max);
    let degree = degree(wavenumber * reach, order).unwrap_or(MOST_DEGREE);
    let rings = params.angles.min(DIRECTIONS_AT_ONCE) + degree + 1;
    let directions = (rings * (2 * degree + 2)).min(2 * DIRECTIONS_AT_ONCE);
    let series = 8 * (order + 1) * size;
    let far_field = 16 * directions * size
        + (2 * degree + MOST_LANES) * series
        + (rings * count * series).min(Limits::BATCH_BUDGET)
        + 2 * vector;

    let tables = (order + 2).pow(4) * size;
    let all = tables + far_field + vectors + sums + preconditioner;
    // A solve in f64 may hold the tables in f32 too.
    let of_link = size + if size > 4 { 4 } else { 0 };
    (all as f64 + link_numbers(count, order, solves, degree, params) * of_link as f64) as u64
}

/// The numbers in the tables of links and in a GPU's scratch for them, if the far field has this `degree`.
fn link_numbers(
    spheres: usize,
    order: usize,
    solves: usize,
    degree: usize,
    params: &Params,
) -> f64 {
    let of_links = |links: f64, orders: [usize; 2]| {
        let lowest = orders[0].min(orders[1]);
        let scratch = links
            * (4 * solves * (axial_len(orders[0], lowest) + axial_len(orders[1], lowest))) as f64;
        2.0 * links * operations(orders, lowest) + scratch.min(Limits::BATCH_BUDGET as f64 / 4.0)
    };
    let (count, scenes) = (spheres as f64, solves.div_ceil(2) as f64);
    let among = of_links((count * count).min(count * 1e3), [order; 2]);
    let mut all = among + ((scenes - 1.0) * among).min(Limits::BATCH_BUDGET as f64 / 4.0);
    if params.method == Method::Multipole
        || (params.method == Method::Auto && spheres >= LEAST_SPHERES)
    {
        all += of_links(2.0 * count, [MOST_BOX_ORDER, order]) + of_links(1e3, [MOST_BOX_ORDER; 2]);
    }
    if params.tmatrix || params.orientation != Orientation::Fixed {
        let degree = degree.min(MOST_TMATRIX_ORDER);
        all += of_links(count, [degree, order])
            + (2 * modes(degree).pow(2) + Limits::BATCH_BUDGET / 4) as f64;
    }
    all
}

fn highest_order(params: &Params) -> usize {
    match params.order {
        Order::Fixed(order) => order,
        Order::Checked(order) => order.saturating_add(2),
        Order::Automatic => MOST_ORDER,
    }
    .clamp(1, MOST_ORDER)
        + usize::from(params.forces)
}

/// What the fields at so many points and directions hold: at most a sphere's waves at each.
pub(crate) fn field_bytes(places: usize, spheres: usize, params: &Params, size: usize) -> u64 {
    let each = values_per_sphere(highest_order(params)) + 32;
    ((places + 2 * spheres + 4 * MOST_LANES) * each * size) as u64
}
