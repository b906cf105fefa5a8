//! The multilevel fast multipole method, for the spheres in boxes that are not near each other
//! (Gumerov and Duraiswami 2005, J. Acoust. Soc. Am. 117, 1744; for vector waves, Markkanen and Yuffa
//! 2017, JQSRT 189, 181).
//!
//! Each box's coefficients are scaled by the size that they have on average, if the spheres' balanced
//! ones are random and of size 1. An entry of a translation is then the error that leaving it out
//! makes, so each translation is cut to the degrees and the m that the tolerance needs.

use super::Options;
use super::axial::{Axial, inverse};
use super::links::{self, Links, Network};
use super::octree::{Cell, Level, Octree, parent, square, step};
use super::pairs;
use super::vectors::{Members, Vectors};
use crate::basis::pairs_per_sphere;
use crate::cluster::{difference, distance};
use crate::layout::Expansion;
use crate::riccati::{Waves, ln_sigmas, riccati};
use crate::{Complex64, Method, Scene};
use rayon::prelude::*;
use scicube_core::Result;
use scicube_core::prelude::{Device, Real, Watch};
use std::collections::HashMap;

/// Fewer spheres never repay the tables.
pub(crate) const LEAST_SPHERES: usize = 500;
pub(crate) const MOST_BOX_ORDER: usize = 100;
/// The spheres' distances from their boxes' centres are counted in so many shells.
const SHELLS: usize = 48;
/// The errors of so many translations add up at a sphere, in effect.
const EFFECTIVE_LINKS: f64 = 30.0;
/// The share of the direct sum's operations under which the method is quicker.
const WORTHWHILE: f64 = 0.55;

/// ln Σ e^term
fn ln_sum(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = terms.clone().fold(f64::MIN, f64::max);
    largest + terms.map(|term| (term - largest).exp()).sum::<f64>().ln()
}

/// The expansions of one level's boxes.
struct Boxes {
    level: Level,
    /// ln of the size of an outgoing coefficient, by degree.
    scale: Vec<f64>,
    /// The square of what a coefficient of each degree brings about in the nearest far box.
    gains: Vec<f64>,
    /// The squares that a translation may leave out.
    budget: f64,
}

impl Boxes {
    fn start(&self, number: usize) -> usize {
        number * pairs_per_sphere(self.scale.len())
    }
}

/// The tree, and the translations across each level, before they go to a device.
pub(crate) struct Scheme {
    pub tree: Octree,
    /// In the tree's order.
    pub spheres: Vec<Expansion>,
    centres: Vec<[f64; 3]>,
    wavenumber: Complex64,
    levels: Vec<Boxes>,
    across: Vec<(Network, Vec<Axial>)>,
}

impl Scheme {
    /// `None` if the direct sum is quicker, or no two boxes are far apart.
    pub fn new(scene: &Scene, spheres: &[Expansion], options: &Options) -> Option<Self> {
        let is_forced = options.method == Method::Multipole;
        if options.method == Method::Direct || (spheres.len() < LEAST_SPHERES && !is_forced) {
            return None;
        }
        let body = |sphere: &Expansion| &scene.cluster.spheres[sphere.sphere];
        let centres = Vec::from_iter(spheres.iter().map(|sphere| body(sphere).centre));
        let largest = spheres
            .iter()
            .map(|sphere| body(sphere).radius)
            .fold(0.0, f64::max);
        let (order, digits) = (spheres[0].order, -options.tolerance.log10());
        // More digits converge sooner between boxes that are farther apart.
        // The occupancies, for order 3, make the near pairs about as much work as the boxes.
        let (reach_square, occupancy) = if digits < 6.5 {
            (4, 2.7 * digits - 1.0)
        } else {
            (6, 1.8 * digits)
        };
        let occupancy = (occupancy * 4.0 / (order as f64 + 1.0))
            .min(spheres.len() as f64 / 16.0)
            .max(1.5);
        let tree = Octree::new(&centres, occupancy, 3.0 * largest, reach_square);
        let mut scheme = Self {
            spheres: tree.sorted.iter().map(|&number| spheres[number]).collect(),
            centres: tree.sorted.iter().map(|&number| centres[number]).collect(),
            wavenumber: scene.wavenumber_round(spheres[0].sphere),
            tree,
            levels: Vec::new(),
            across: Vec::new(),
        };
        let scales = Vec::from_iter(spheres.iter().map(|sphere| options.scale(scene, sphere)));
        let mean_square =
            |n: usize| ln_sum(scales.iter().map(|own| 2.0 * own[n])) - (scales.len() as f64).ln();
        let ln_squares = Vec::from_iter((0..order).map(mean_square));
        while let Some(boxes) = scheme.boxes(scheme.levels.len(), &ln_squares, options) {
            scheme.levels.push(boxes);
        }
        let direct = (spheres.len() as f64).powi(2) * pairs::operations(order);
        let allowed = if is_forced {
            f64::INFINITY
        } else {
            WORTHWHILE * direct
        };
        let top = scheme.levels.last()?;
        if (top.level.cells.len() as f64).powi(2) * links::operations([top.scale.len() / 2; 2], 2)
            > allowed
        {
            return None;
        }
        scheme.across = (0..scheme.levels.len())
            .map(|height| scheme.across(height, options))
            .collect();
        (scheme.operations() < allowed).then_some(scheme)
    }

    fn operations(&self) -> f64 {
        let order = self.spheres[0].order;
        let leaves = self.tree.leaves.spheres.iter();
        let near: usize = leaves
            .map(|own| own.len() * self.tree.near(own.clone()).count())
            .sum();
        let gathering = links::operations([self.levels[0].scale.len(), order], order);
        let across: f64 = self
            .across
            .iter()
            .map(|(network, axials)| network.operations(axials))
            .sum();
        near as f64 * pairs::operations(order)
            + 2.0 * self.spheres.len() as f64 * gathering
            + across
    }

    /// `None` if no boxes of this height are far apart, or their order is too high. `ln_squares` has
    /// the mean square of the spheres' scales.
    fn boxes(&self, height: usize, ln_squares: &[f64], options: &Options) -> Option<Boxes> {
        let level = self.tree.level(height);
        let last =
            [0, 1, 2].map(|axis| level.cells.iter().map(|cell| cell[axis]).max().unwrap_or(0));
        let (radius, nearest) = (
            0.75f64.sqrt() * level.side,
            f64::from(self.tree.reach_square).sqrt(),
        );
        let size = self.wavenumber.norm() * radius;
        let tail = options.tolerance.ln() / (0.75f64.sqrt() / (nearest - 0.7)).ln();
        let generous = (size + 4.0 * size.cbrt() + tail) as usize + 2 * ln_squares.len() + 2;
        if self.tree.is_near(last) || size > MOST_BOX_ORDER as f64 {
            return None;
        }
        let generous = generous.min(MOST_BOX_ORDER + 4);

        // A wave of degree n, moved by r, has about Σ jₚ²(kr) over |l − n| ≤ p ≤ l + n in each wave of degree l.
        let mut shares = [0.0f64; SHELLS];
        for (&cell, own) in level.cells.iter().zip(&level.spheres) {
            for &centre in &self.centres[own.clone()] {
                let shell =
                    distance(centre, self.tree.centre(&level, cell)) / radius * SHELLS as f64;
                shares[(shell as usize).min(SHELLS - 1)] += 1.0 / self.centres.len() as f64;
            }
        }
        let top = generous + ln_squares.len();
        let of_shell = |(shell, share): (usize, &f64)| {
            let z = self.wavenumber * radius * (shell + 1) as f64 / SHELLS as f64;
            let degrees = riccati(z, top);
            let each = degrees.iter().zip(ln_sigmas(z, &degrees));
            Vec::from_iter(
                each.map(|(own, ln)| share.ln() + (own.psi / z).norm_sqr().ln() + 2.0 * ln),
            )
        };
        let shells = Vec::from_iter(
            shares
                .iter()
                .enumerate()
                .filter(|own| *own.1 > 0.0)
                .map(of_shell),
        );
        let bessels =
            Vec::from_iter((0..=top).map(|p| ln_sum(shells.iter().map(|shell| shell[p]))));
        let of_degree = |l: usize| {
            let of_wave = |(n, square): (usize, &f64)| {
                square + ln_sum(bessels[l.abs_diff(n)..=l + n].iter().copied())
            };
            0.5 * ln_sum((1..).zip(ln_squares).map(of_wave))
        };
        let mut scale = Vec::from_iter((1..=generous).map(of_degree));

        let budget = options.tolerance.powi(2) / (EFFECTIVE_LINKS * level.occupancy());
        let phase = self.wavenumber * nearest * level.side;
        let axial = Axial::new(options.waves, phase, &inverse(&scale), &scale);
        let [.., squares] = axial.squares([&[], &[]]);
        let order = super::axial::last_needed(&squares, budget / 3.0).max(1);
        scale.truncate(order);
        (order <= MOST_BOX_ORDER && order < generous).then(|| Boxes {
            gains: (1..=order)
                .map(|l| squares[l] / (2 * l + 1) as f64)
                .collect(),
            level,
            scale,
            budget,
        })
    }

    /// From each box to the far ones whose parents are near; at the top, to all far ones.
    fn across(&self, height: usize, options: &Options) -> (Network, Vec<Axial>) {
        let (boxes, tree) = (&self.levels[height], &self.tree);
        let level = &boxes.level;
        let mut children = HashMap::<Cell, Vec<usize>>::new();
        for (number, &cell) in level.cells.iter().enumerate() {
            children.entry(parent(cell)).or_default().push(number);
        }
        let (mut network, mut squares) = (Network::default(), Vec::new());
        let (mut translations, mut axials) = (HashMap::new(), HashMap::new());
        let (mut candidates, mut last_parent) = (Vec::from_iter(0..level.cells.len()), None);
        for (target, &cell) in level.cells.iter().enumerate() {
            if height + 1 < self.levels.len()
                && last_parent.replace(parent(cell)) != Some(parent(cell))
            {
                candidates = tree
                    .around(parent(cell))
                    .filter_map(|own| children.get(&own))
                    .flatten()
                    .copied()
                    .collect();
            }
            for &source in &candidates {
                let step = step(cell, level.cells[source]);
                if tree.is_near(step) {
                    continue;
                }
                let translation = *translations.entry(step).or_insert_with(|| {
                    let axial = *axials.entry(square(step)).or_insert_with(|| {
                        squares.push(square(step));
                        squares.len() - 1
                    });
                    network.translation(step.map(f64::from), axial)
                });
                network.link(boxes.start(target), boxes.start(source), translation);
            }
        }
        let axial = |&square: &i64| {
            let phase = self.wavenumber * (square as f64).sqrt() * level.side;
            Axial::new(options.waves, phase, &inverse(&boxes.scale), &boxes.scale)
                .truncated([&[], &[]], boxes.budget)
        };
        (network, squares.par_iter().map(axial).collect())
    }

    /// Into the boxes of one level from their members, and back.
    fn to_and_from<F: Real>(
        &self,
        device: &Device,
        boxes: &Boxes,
        members: &[Member],
    ) -> Result<[Links<F>; 2]> {
        let (mut known, mut distinct) = (HashMap::new(), Vec::new());
        let [mut up, mut down] = [(); 2].map(|()| Network::default());
        for member in members {
            let centre = self
                .tree
                .centre(&boxes.level, boxes.level.cells[member.holder]);
            let offset = difference(centre, member.centre);
            let translation = *known.entry(member.kind).or_insert_with(|| {
                up.translation(offset, distinct.len());
                down.translation(offset.map(|part| -part), distinct.len());
                distinct.push((
                    self.wavenumber * distance(centre, member.centre),
                    &member.scale,
                ));
                distinct.len() - 1
            });
            up.link(boxes.start(member.holder), member.start, translation);
            down.link(member.start, boxes.start(member.holder), translation);
        }
        let both = |&(phase, scale): &(Complex64, &Vec<f64>)| {
            let up = Axial::new(Waves::Regular, phase, &boxes.scale, scale)
                .truncated([&boxes.gains, &[]], boxes.budget);
            let down = up.transposed();
            (up, down)
        };
        let (ups, downs) = distinct.par_iter().map(both).unzip();
        Ok([
            Links::new(device, up, &[ups])?,
            Links::new(device, down, &[downs])?,
        ])
    }
}

/// A sphere or a box in a box.
struct Member {
    holder: usize,
    start: usize,
    centre: [f64; 3],
    scale: Vec<f64>,
    /// Members of one kind have the same translation.
    kind: usize,
}

/// One level's translations on a device.
struct Stage<F: Real> {
    slots: usize,
    /// From the level below, or from the spheres, and back.
    up: Links<F>,
    down: Links<F>,
    across: Links<F>,
}

pub(crate) struct Multipole<F: Real>(Vec<Stage<F>>);

impl<F: Real> Multipole<F> {
    pub fn new(
        device: &Device,
        scene: &Scene,
        mut scheme: Scheme,
        options: &Options,
    ) -> Result<Self> {
        let mut stages = Vec::new();
        for (height, (network, axials)) in
            std::mem::take(&mut scheme.across).into_iter().enumerate()
        {
            device.check_cancelled()?;
            let boxes = &scheme.levels[height];
            let members = match height.checked_sub(1).map(|below| &scheme.levels[below]) {
                None => {
                    let held = boxes
                        .level
                        .spheres
                        .iter()
                        .enumerate()
                        .flat_map(|(holder, own)| own.clone().map(move |kind| (holder, kind)));
                    Vec::from_iter(held.map(|(holder, kind)| Member {
                        holder,
                        start: scheme.spheres[kind].start,
                        centre: scheme.centres[kind],
                        scale: options.scale(scene, &scheme.spheres[kind]),
                        kind,
                    }))
                }
                Some(below) => {
                    Vec::from_iter(below.level.cells.iter().enumerate().map(|(number, &cell)| {
                        Member {
                            holder: boxes.level.number(parent(cell)).unwrap_or(0),
                            start: below.start(number),
                            centre: scheme.tree.centre(&below.level, cell),
                            scale: below.scale.clone(),
                            kind: cell
                                .iter()
                                .fold(0, |octant, part| 2 * octant + (part & 1) as usize),
                        }
                    }))
                }
            };
            let [up, down] = scheme.to_and_from(device, boxes, &members)?;
            stages.push(Stage {
                slots: boxes.start(boxes.level.cells.len()),
                up,
                down,
                across: Links::new(device, network, &[axials])?,
            });
        }
        Ok(Self(stages))
    }

    /// As [`Links::add`].
    pub fn add(
        &self,
        members: &Members,
        input: &Vectors<F>,
        output: &Vectors<F>,
        watch: &Watch,
    ) -> Result<()> {
        let in_turn = Members::all(input.array.device(), vec![0; members.len()])?;
        add_stages(&self.0, [members, &in_turn], input, output, watch)
    }
}

/// `members` has those of `input`, and those of vectors that have one for each.
fn add_stages<F: Real>(
    stages: &[Stage<F>],
    [members, in_turn]: [&Members; 2],
    input: &Vectors<F>,
    output: &Vectors<F>,
    watch: &Watch,
) -> Result<()> {
    let Some((stage, above)) = stages.split_first() else {
        return Ok(());
    };
    let zeros = || {
        Vectors::zeros(
            input.array.device(),
            [members.len(), stage.slots],
            input.lanes,
        )
    };
    let (outgoing, regular) = (zeros()?, zeros()?);
    stage.up.add(members, input, &outgoing, watch)?;
    stage.across.add(in_turn, &outgoing, &regular, watch)?;
    add_stages(above, [in_turn; 2], &outgoing, &regular, watch)?;
    stage.down.add(in_turn, &regular, output, watch)
}
