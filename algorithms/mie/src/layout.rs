//! The unknowns of a solve.

use crate::Scene;
use crate::basis::pairs_per_sphere;
use crate::kernels::krylov::RUN;
use std::ops::Range;

/// The waves that leave one side of a sphere's surface: outgoing ones outside, or regular ones inside.
/// The same slots of a product hold the waves that arrive there.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Expansion {
    pub sphere: usize,
    pub is_internal: bool,
    pub order: usize,
    /// Its first slot, which holds a pair of helicities.
    pub start: usize,
}

impl Expansion {
    /// Its packed coefficients in a vector.
    pub fn range(&self) -> Range<usize> {
        2 * self.start..2 * (self.start + pairs_per_sphere(self.order))
    }
}

/// Every sphere but the inner layers of concentric ones has an expansion outside. A sphere with
/// inclusions has one inside too, which comes next.
#[derive(Default)]
pub(crate) struct Layout {
    pub expansions: Vec<Expansion>,
    pub slots: usize,
}

impl Layout {
    pub fn new(scene: &Scene) -> Self {
        let cluster = &scene.cluster;
        Self::of(
            scene,
            (0..cluster.len()).filter(|&sphere| !cluster.is_layer(sphere)),
        )
    }

    /// Of some of the spheres.
    pub fn of(scene: &Scene, spheres: impl Iterator<Item = usize>) -> Self {
        let mut layout = Self::default();
        for sphere in spheres {
            let order = scene.orders[sphere];
            for is_internal in [false, true] {
                if !is_internal || scene.cluster.has_inclusions(sphere) {
                    let start = layout.slots;
                    layout.expansions.push(Expansion {
                        sphere,
                        is_internal,
                        order,
                        start,
                    });
                    layout.slots += pairs_per_sphere(order);
                }
            }
        }
        layout
    }

    /// Of a vector on a device.
    pub fn padded_slots(&self) -> usize {
        self.slots.next_multiple_of(RUN)
    }
}
