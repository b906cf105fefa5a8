//! Sums of translations between expansions of any orders, with their tables stored.

use super::axial::Axial;
use super::vectors::{Members, Vectors};
use crate::Complex64;
use crate::basis::pairs_per_sphere;
use crate::kernels::helicities::slot;
use crate::kernels::links::{self as kernel, BLOCK, NetworkLaunch, Target, Translation, axial_len};
use crate::light::Frame;
use crate::wigner::wigner_d;
use rayon::prelude::*;
use scicube_core::prelude::{Device, DeviceArray, Launch, Real, Records, Watch};
use scicube_core::{Limits, Result, launch};
use std::collections::HashMap;
use std::f64::consts::FRAC_1_SQRT_2;

/// Which expansions feed which. It is the same in all scenes.
#[derive(Default)]
pub(crate) struct Network {
    targets: Vec<Target>,
    links: Vec<kernel::Link>,
    /// From a source to its target, and the number of the [`Axial`].
    translations: Vec<([f64; 3], usize)>,
}

impl Network {
    /// Adds a displacement, which any number of links may share.
    pub fn translation(&mut self, displacement: [f64; 3], axial: usize) -> usize {
        self.translations.push((displacement, axial));
        self.translations.len() - 1
    }

    /// Expansions are known by their first slots. The links of one target must follow each other.
    pub fn link(&mut self, target: usize, source: usize, translation: usize) {
        match self.targets.last_mut() {
            Some(last) if last.start == target => last.count += 1,
            _ => self.targets.push(Target {
                start: target,
                first: self.links.len(),
                count: 1,
            }),
        }
        self.links.push(kernel::Link {
            source,
            translation,
        });
    }

    pub fn is_empty(&self) -> bool {
        self.links.is_empty()
    }

    /// The kernels' multiply-adds for one group of waves.
    pub fn operations(&self, axials: &[Axial]) -> f64 {
        let of = |link: &kernel::Link| {
            let own = &axials[self.translations[link.translation].1];
            operations(own.orders, own.highest_m)
        };
        self.links.iter().map(of).sum()
    }
}

/// The multiply-adds of one link, or about the numbers in its tables.
pub(crate) fn operations(orders: [usize; 2], highest_m: usize) -> f64 {
    let m = highest_m as f64;
    let [target, source] = orders.map(|order| order as f64 + 1.0);
    (target * target + source * source) * (0.7 * m + 4.0)
        + 4.0 * (m + 1.0) * (target - 0.45 * m) * (source - 0.45 * m)
}

/// One table of a [`Links`].
enum Table<'a> {
    /// e^(iφ), and the order.
    Azimuth(Complex64, usize),
    /// e^(iθ), the order and the highest m.
    Rotation(Complex64, usize, usize),
    Axial(&'a Axial),
}

impl Table<'_> {
    fn len(&self) -> usize {
        match *self {
            Self::Azimuth(_, order) => 2 * (order + 1),
            Self::Rotation(_, order, highest_m) => {
                (highest_m / BLOCK + 1) * pairs_per_sphere(order) * BLOCK
            }
            Self::Axial(axial) => 4 * axial.values.len(),
        }
    }

    fn write<F: Real>(&self, out: &mut [F]) {
        match *self {
            Self::Azimuth(turn, _) => {
                let mut power = Complex64::ONE;
                for pair in out.as_chunks_mut().0 {
                    *pair = [power.re, power.im].map(F::narrow);
                    power *= turn;
                }
            }
            Self::Rotation(polar, order, highest_m) => write_rotation(polar, order, highest_m, out),
            Self::Axial(axial) => {
                for (entry, [a, b]) in out.as_chunks_mut().0.iter_mut().zip(&axial.values) {
                    let (sum, difference) = (0.5 * (a + b), 0.5 * (a - b));
                    *entry = [sum.re, sum.im, difference.re, difference.im].map(F::narrow);
                }
            }
        }
    }
}

/// The rotation of the real harmonics: dₘₙ ± (−1)ⁿ·dₘ,₋ₙ for cosines and sines, over √2 for each of m and n that is 0.
fn write_rotation<F: Real>(polar: Complex64, order: usize, highest_m: usize, out: &mut [F]) {
    out.fill(F::narrow(0.0));
    let mut direct = vec![0.0; order + 1];
    for n in 0..=highest_m {
        let block = &mut out[n / BLOCK * pairs_per_sphere(order) * BLOCK + n % BLOCK..];
        let sign = if n % 2 == 1 { -1.0 } else { 1.0 };
        for m in 0..=order {
            let weight = [m, n].map(|own| if own == 0 { FRAC_1_SQRT_2 } else { 1.0 });
            wigner_d(polar, [m as isize, n as isize], order, |l, d| direct[l] = d);
            wigner_d(polar, [m as isize, -(n as isize)], order, |l, d| {
                let at = slot(l, m) * BLOCK;
                block[at] = F::narrow(weight[0] * weight[1] * (direct[l] + sign * d));
                if m > 0 && n > 0 {
                    block[at + BLOCK] = F::narrow(direct[l] - sign * d);
                }
            });
        }
    }
}

/// A [`Network`] on a device.
pub(crate) struct Links<F: Real> {
    targets: Vec<Target>,
    target_records: Records<Target>,
    links: Records<kernel::Link>,
    translations: Records<Translation>,
    per_scene: usize,
    tables: DeviceArray<F>,
    /// The highest of any target, of any source, and m.
    highest: [usize; 3],
}

/// The most bytes of the tables of one [`Links`].
pub(crate) fn most_table_bytes(limits: &Limits) -> usize {
    limits.buffer_bytes.min(limits.memory_bytes / 4)
}

impl<F: Real> Links<F> {
    /// `axials` has a list for each scene.
    pub fn new(device: &Device, network: Network, axials: &[Vec<Axial>]) -> Result<Self> {
        // Translations with one θ share a rotation, of the highest orders among them.
        let (mut tables, mut known, mut highest) = (Vec::new(), HashMap::new(), [1, 1, 0]);
        let mut own_tables = Vec::new();
        for &(displacement, axial) in &network.translations {
            let Frame { polar, azimuth } = Frame::along(displacement);
            let (mut order, mut highest_m) = (0, 0);
            for own in axials.iter().map(|scene| &scene[axial]) {
                let sizes = [own.orders[0], own.orders[1], own.highest_m];
                highest = [0, 1, 2].map(|part| highest[part].max(sizes[part]));
                (order, highest_m) = (order.max(sizes[0]).max(sizes[1]), highest_m.max(sizes[2]));
            }
            let key = [polar.re, polar.im].map(|part| (part * 1e15).round() as i64);
            let rotation = *known.entry(key).or_insert_with(|| {
                tables.push(Table::Rotation(polar, 0, 0));
                tables.len() - 1
            });
            if let Table::Rotation(_, shared_order, shared_m) = &mut tables[rotation] {
                (*shared_order, *shared_m) = (order.max(*shared_order), highest_m.max(*shared_m));
            }
            own_tables.push((rotation, tables.len(), axial));
            tables.push(Table::Azimuth(azimuth, order));
        }
        let first_axial = tables.len();
        tables.extend(axials.iter().flatten().map(Table::Axial));
        let mut starts = vec![0];
        tables
            .iter()
            .for_each(|table| starts.push(starts[starts.len() - 1] + table.len()));

        let mut translations = Vec::new();
        for (scene, axials) in axials.iter().enumerate() {
            translations.extend(
                own_tables
                    .iter()
                    .map(|&(rotation, azimuth, axial)| Translation {
                        target_order: axials[axial].orders[0],
                        source_order: axials[axial].orders[1],
                        highest_m: axials[axial].highest_m,
                        azimuth: starts[azimuth],
                        rotation: starts[rotation],
                        rotation_slots: match tables[rotation] {
                            Table::Rotation(_, order, _) => pairs_per_sphere(order),
                            _ => 0,
                        },
                        axial: starts[first_axial + scene * axials.len() + axial],
                    }),
            );
        }
        let fill = |mut rest: &mut [F]| {
            let parts =
                Vec::from_iter(tables.iter().map(|table| rest.split_off_mut(..table.len())));
            (tables.par_iter().zip(parts))
                .for_each(|(table, part)| table.write(part.unwrap_or_default()));
        };
        Ok(Self {
            tables: DeviceArray::filled_by(device, starts[tables.len()], fill)?,
            translations: Records::new(device, &translations)?,
            per_scene: own_tables.len(),
            links: Records::new(device, &network.links)?,
            target_records: Records::new(device, &network.targets)?,
            targets: network.targets,
            highest,
        })
    }

    /// Adds the translations of each member's vector in `input` to its own in `output`, which has one
    /// for each member in turn.
    pub fn add(
        &self,
        members: &Members,
        input: &Vectors<F>,
        output: &Vectors<F>,
        watch: &Watch,
    ) -> Result<()> {
        let (device, lanes, count) = (self.tables.device(), input.lanes, members.len());
        let network = || {
            NetworkLaunch::new(
                members.records.view(),
                self.links.view(),
                self.translations.view(),
                self.per_scene,
                self.tables.view(),
            )
        };
        let [target_order, source_order, highest_m] = self.highest;
        let rotation_steps = |order: usize| (highest_m / BLOCK + 1) * (order + 2);
        let most_links =
            |targets: &[Target]| targets.iter().map(|target| target.count).max().unwrap_or(0);
        if !device.limits().cooperative {
            let steps = operations([target_order, source_order], highest_m) as usize / 8;
            let items = Launch::grid([count, self.targets.len()])
                .long_loop(most_links(&self.targets), steps);
            return launch!(
                items.watch(watch),
                device,
                kernel::translate::<F>[lanes](
                    network(),
                    self.target_records.view(),
                    input.view(),
                    output.view()
                )
            );
        }
        let lens = [source_order, target_order].map(|order| axial_len(order, highest_m));
        let bytes = count * (lens[0] + lens[1]) * lanes * size_of::<F>();
        let at_once = device
            .limits()
            .batch_len(bytes)
            .min(self.links.len())
            .max(1);
        let work = DeviceArray::<F>::uninit(device, count * at_once * lens[0] * lanes)?;
        let moved = DeviceArray::<F>::uninit(device, count * at_once * lens[1] * lanes)?;
        for first in (0..self.links.len()).step_by(at_once) {
            let links = at_once.min(self.links.len() - first);
            let [work_shape, moved_shape] = lens.map(|len| [count, links, len]);
            launch!(
                Launch::grid([count, links, source_order])
                    .steps(rotation_steps(source_order))
                    .watch(watch),
                device,
                kernel::rotate_sources::<F>[lanes](
                    network(),
                    first,
                    input.view(),
                    work.view_as(work_shape)
                )
            )?;
            launch!(
                Launch::grid([count, links, highest_m + 1])
                    .steps(target_order * (source_order + 2)),
                device,
                kernel::translate_on_axes::<F>[lanes](
                    network(),
                    first,
                    work.view_as(work_shape),
                    moved.view_as(moved_shape)
                )
            )?;
            let first_target = self
                .targets
                .partition_point(|target| target.first + target.count <= first);
            let end = self
                .targets
                .partition_point(|target| target.first < first + links);
            let most = most_links(&self.targets[first_target..end]).min(links);
            launch!(
                Launch::grid([count, end - first_target, target_order])
                    .long_loop(most, rotation_steps(target_order)),
                device,
                kernel::add_at_targets::<F>[lanes](
                    network(),
                    self.target_records.view(),
                    first_target,
                    first,
                    moved.view_as(moved_shape),
                    output.view()
                )
            )?;
        }
        Ok(())
    }
}
