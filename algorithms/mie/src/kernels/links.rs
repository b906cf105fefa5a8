//! Translations between expansions of any orders, from stored tables: rotate until the link lies along
//! z, translate, and rotate back (Mackowski and Mishchenko 1996). The lanes are [`quad`](super::quad)s.
//!
//! A CPU takes a link through all three steps at once. A GPU has a launch for each, with a unit for
//! each degree or each m, so that two spheres of a high order still give it work.

use super::helicities::slot;
use super::pairs::Member;
use super::quad::{add_scaled, times_i, times_ih};
use crate::limits::MOST_ORDER;
use scicube_core::prelude::*;

/// The m about the link's axis that are rotated together.
pub const BLOCK: usize = 4;

/// The values of an expansion about a link's axis, by (m, l − 1, side).
pub const fn axial_len(order: usize, highest_m: usize) -> usize {
    2 * order * (highest_m / BLOCK + 1) * BLOCK
}

const MOST_AXIAL_LEN: usize = axial_len(MOST_ORDER + 1, MOST_ORDER + 1);

record! {
    /// One displacement in one scene, with the starts of its tables.
    pub struct Translation {
        pub target_order: usize,
        pub source_order: usize,
        pub highest_m: usize,
        /// cos mφ and sin mφ, by m.
        pub azimuth: usize,
        /// The real form of dˡ(θ), by (block of the link's m, slot, m in the block).
        pub rotation: usize,
        pub rotation_slots: usize,
        /// (A + B)/2 and (A − B)/2, in the order of [`Axial`](crate::coupling::axial::Axial).
        pub axial: usize,
    }
}

record! {
    pub struct Link {
        /// The source's first slot.
        pub source: usize,
        pub translation: usize,
    }
}

record! {
    /// An expansion's first slot, and the links into it.
    pub struct Target {
        pub start: usize,
        pub first: usize,
        pub count: usize,
    }
}

#[derive(CubeType, CubeLaunch)]
pub struct Network<F: Real> {
    pub members: View1<Member>,
    pub links: View1<Link>,
    /// Each scene's in turn.
    pub translations: View1<Translation>,
    pub per_scene: usize,
    pub tables: View1<F>,
}

#[cube]
impl<F: Real> Network<F> {
    fn translation(&self, member: usize, link: usize) -> Translation {
        self.translations
            [self.members[member].scene * self.per_scene + self.links[link].translation]
    }

    /// The entries of one degree and one block, by (m, cosine or sine, m in the block).
    fn rotation(&self, own: Translation, block: usize, l: usize) -> View1<F> {
        let first = own.rotation + (block * own.rotation_slots + slot(l, 0usize)) * BLOCK;
        self.tables.between(first, first + 2 * (l + 1) * BLOCK)
    }

    /// Rotates one degree of `source` onto the axis. With c and s for the coefficients of cos mφ and
    /// sin mφ, the two sides are c ∓ i·h·s, each of which meets one of A ± B in all its lanes.
    fn rotate_onto_axis<N: Size>(
        &self,
        own: Translation,
        l: usize,
        source: &View1<Vector<F, N>>,
        work: &mut View1<Vector<F, N>>,
    ) {
        let degree = source.between(slot(l, 0usize), slot(l + 1, 0usize));
        let azimuth = self.tables.between(own.azimuth, own.azimuth + 2 * l + 2);
        for block in 0..min(l, own.highest_m) / BLOCK + 1 {
            let entries = self.rotation(own, block, l);
            let mut sums = View1::<Vector<F, N>>::zeros(comptime!(2 * BLOCK));
            for m in 0..l + 1 {
                let (c, s) = (degree[2 * m], degree[2 * m + 1]);
                let (re, im) = (azimuth[2 * m], azimuth[2 * m + 1]);
                let cosine = add_scaled::<F, N>(c * Vector::new(re), s, im);
                let sine = add_scaled::<F, N>(s * Vector::new(re), c, -im);
                #[unroll]
                for k in 0..BLOCK {
                    sums[k] = add_scaled::<F, N>(sums[k], cosine, entries[2 * BLOCK * m + k]);
                    sums[BLOCK + k] = add_scaled::<F, N>(
                        sums[BLOCK + k],
                        sine,
                        entries[2 * BLOCK * m + BLOCK + k],
                    );
                }
            }
            #[unroll]
            for k in 0..BLOCK {
                let at = 2 * ((block * BLOCK + k) * own.source_order + l - 1);
                let sine = times_ih::<F, N>(sums[BLOCK + k]);
                work[at] = sums[k] - sine;
                work[at + 1] = sums[k] + sine;
            }
        }
    }

    /// Translates one m, whose table starts at `first`, back into c and s.
    fn translate_along_axis<N: Size>(
        &self,
        own: Translation,
        m: usize,
        first: usize,
        work: &View1<Vector<F, N>>,
        moved: &mut View1<Vector<F, N>>,
    ) {
        let least = max(m, 1usize);
        let width = own.source_order + 1 - least;
        let sides = work.between(
            2 * (m * own.source_order + least - 1),
            2 * (m + 1) * own.source_order,
        );
        for l in least..own.target_order + 1 {
            let start = first + 4 * (l - least) * width;
            let entries = self.tables.between(start, start + 4 * width);
            let mut sums = View1::<Vector<F, N>>::zeros(4usize);
            for n in 0..width {
                #[unroll]
                for k in 0..4usize {
                    sums[k] = add_scaled::<F, N>(sums[k], sides[2 * n + k / 2], entries[4 * n + k]);
                }
            }
            let lower = sums[0] + times_i::<F, N>(sums[1]);
            let upper = sums[2] + times_i::<F, N>(sums[3]);
            let at = 2 * (m * own.target_order + l - 1);
            moved[at] = lower + upper;
            moved[at + 1] = times_ih::<F, N>(lower - upper);
        }
    }

    /// Rotates one degree of `moved` back, and adds it to `total`.
    fn add_from_axis<N: Size>(
        &self,
        own: Translation,
        l: usize,
        moved: &View1<Vector<F, N>>,
        total: &mut View1<Vector<F, N>>,
    ) {
        let mut degree = total.between(slot(l, 0usize), slot(l + 1, 0usize));
        let azimuth = self.tables.between(own.azimuth, own.azimuth + 2 * l + 2);
        let highest = min(l, own.highest_m);
        for block in 0..highest / BLOCK + 1 {
            let entries = self.rotation(own, block, l);
            let mut parts = View1::<Vector<F, N>>::zeros(comptime!(2 * BLOCK));
            #[unroll]
            for k in 0..BLOCK {
                if block * BLOCK + k <= highest {
                    let at = 2 * ((block * BLOCK + k) * own.target_order + l - 1);
                    parts[k] = moved[at];
                    parts[BLOCK + k] = moved[at + 1];
                }
            }
            for m in 0..l + 1 {
                let mut c = parts[0] * Vector::new(entries[2 * BLOCK * m]);
                let mut s = parts[BLOCK] * Vector::new(entries[2 * BLOCK * m + BLOCK]);
                #[unroll]
                for k in 1..BLOCK {
                    c = add_scaled::<F, N>(c, parts[k], entries[2 * BLOCK * m + k]);
                    s = add_scaled::<F, N>(s, parts[BLOCK + k], entries[2 * BLOCK * m + BLOCK + k]);
                }
                let (re, im) = (azimuth[2 * m], azimuth[2 * m + 1]);
                degree[2 * m] =
                    add_scaled::<F, N>(add_scaled::<F, N>(degree[2 * m], c, re), s, -im);
                degree[2 * m + 1] =
                    add_scaled::<F, N>(add_scaled::<F, N>(degree[2 * m + 1], s, re), c, im);
            }
        }
    }
}

/// The numbers in the table of one m.
#[cube]
fn table_len(own: Translation, m: usize) -> usize {
    let least = max(m, 1usize);
    4 * (own.target_order + 1 - least) * (own.source_order + 1 - least)
}

/// output[member, target] += Σ (the translation of a link)·input[place, its source]. The long loop is
/// over a target's links.
#[cube(launch)]
pub fn translate<F: Real, N: Size>(
    items: Items,
    network: &Network<F>,
    targets: &View1<Target>,
    input: &View2<Vector<F, N>>,
    output: &mut View2<Vector<F, N>>,
) {
    let mut work = View1::<Vector<F, N>>::private(MOST_AXIAL_LEN);
    let mut moved = View1::<Vector<F, N>>::private(MOST_AXIAL_LEN);
    for item in items.start()..items.end() {
        let (_, member, number) = items.position(item);
        let Target {
            start,
            first,
            count,
        } = targets[number];
        let sources = input.row(network.members[member].place);
        let mut total = output.row(member).between(start, output.shape(1));
        for link in first + items.loop_start()..first + min(items.loop_end(), count) {
            let own = network.translation(member, link);
            let source = sources.between(network.links[link].source, sources.len());
            for l in 1..own.source_order + 1 {
                network.rotate_onto_axis::<N>(own, l, &source, &mut work);
            }
            let mut table = own.axial;
            for m in 0..own.highest_m + 1 {
                network.translate_along_axis::<N>(own, m, table, &work, &mut moved);
                table += table_len(own, m);
            }
            for l in 1..own.target_order + 1 {
                network.add_from_axis::<N>(own, l, &moved, &mut total);
            }
        }
    }
}

/// The first step of [`translate`], for the links from `first`. An item is one member, link and degree.
#[cube(launch)]
pub fn rotate_sources<F: Real, N: Size>(
    items: Items,
    network: &Network<F>,
    first: usize,
    input: &View2<Vector<F, N>>,
    work: &mut View3<Vector<F, N>>,
) {
    for item in items.start()..items.end() {
        let (member, link, degree) = items.position(item);
        let own = network.translation(member, first + link);
        if degree < own.source_order {
            let sources = input.row(network.members[member].place);
            let source = sources.between(network.links[first + link].source, sources.len());
            network.rotate_onto_axis::<N>(
                own,
                degree + 1,
                &source,
                &mut work.row(member).row(link),
            );
        }
    }
}

/// The second. An item is one member, link and m.
#[cube(launch)]
pub fn translate_on_axes<F: Real, N: Size>(
    items: Items,
    network: &Network<F>,
    first: usize,
    work: &View3<Vector<F, N>>,
    moved: &mut View3<Vector<F, N>>,
) {
    for item in items.start()..items.end() {
        let (member, link, m) = items.position(item);
        let own = network.translation(member, first + link);
        if m <= own.highest_m {
            let mut table = own.axial;
            for lower in 0..m {
                table += table_len(own, lower);
            }
            let sides = work.row(member).row(link);
            network.translate_along_axis::<N>(
                own,
                m,
                table,
                &sides,
                &mut moved.row(member).row(link),
            );
        }
    }
}

/// The third, for the targets from `first_target`. An item is one member, target and degree, and the
/// long loop is over the target's links in `moved`.
#[cube(launch)]
pub fn add_at_targets<F: Real, N: Size>(
    items: Items,
    network: &Network<F>,
    targets: &View1<Target>,
    first_target: usize,
    first: usize,
    moved: &View3<Vector<F, N>>,
    output: &mut View2<Vector<F, N>>,
) {
    for item in items.start()..items.end() {
        let (member, number, degree) = items.position(item);
        let target = targets[first_target + number];
        let mut total = output.row(member).between(target.start, output.shape(1));
        let start = max(target.first, first);
        let end = min(target.first + target.count, first + moved.shape(1));
        for link in start + items.loop_start()..min(start + items.loop_end(), end) {
            let own = network.translation(member, link);
            if degree < own.target_order {
                network.add_from_axis::<N>(
                    own,
                    degree + 1,
                    &moved.row(member).row(link - first),
                    &mut total,
                );
            }
        }
    }
}
