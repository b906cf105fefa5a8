//! A batch's vectors on the device, and the launches on them.

use super::blocks::Blocks;
use crate::basis::orders;
use crate::coupling::Coupler;
use crate::coupling::vectors::{Members, Vectors};
use crate::kernels::krylov::{self as kernel, FROM_ZERO, KEEP, NORMALISE, RUN, SystemLaunch};
use crate::kernels::quad::QUAD;
use crate::{Complex64, Scene};
use scicube_core::prelude::{DeviceArray, Launch, Real, Watch};
use scicube_core::reduce::{Rows, sum};
use scicube_core::{Result, launch};

/// The terms that one lane adds up for a dot product, which keeps an f32 sum's digits.
const DOT_TERMS: usize = 2048;
/// The same on a GPU, which needs more and shorter parts.
const GPU_DOT_TERMS: usize = 32;

pub(super) struct Krylov<'a, F: Real> {
    pub coupler: &'a Coupler<'a, F>,
    /// The basis vectors of each solve.
    pub rows: usize,
    pub basis: DeviceArray<F>,
    /// What the next product is taken of: the newest basis vector, preconditioned.
    pub input: Vectors<F>,
    pub solutions: Vectors<F>,
    right_sides: Vectors<F>,
    /// Whether Gram–Schmidt is done twice.
    reorthogonalises: bool,
    /// No member's sum in Gram–Schmidt ends early.
    no_ends: DeviceArray<u32>,
    /// The scenes and their rows.
    surfaces_shape: [usize; 2],
    surfaces: DeviceArray<F>,
    slots: DeviceArray<u32>,
}

/// The kernel's factors for each degree of each expansion, and zeros for the padding.
fn surfaces<'a>(
    coupler: &'a Coupler<'_, impl Real>,
    scene: &'a Scene,
) -> impl Iterator<Item = f64> + 'a {
    let rows = coupler.layout.expansions.iter().flat_map(move |own| {
        let surface = scene.surface(own.sphere);
        let has_inclusions = scene.cluster.has_inclusions(own.sphere);
        (1..=own.order).flat_map(move |l| {
            let degree = &surface.degrees[l - 1];
            let [escaping, reflected] = match has_inclusions {
                true => surface.answer_to_enclosed(l),
                false => Default::default(),
            };
            if own.is_internal {
                [reflected, degree.internal]
            } else {
                [degree.response, escaping]
            }
        })
    });
    let mixed = rows.flat_map(|[magnetic, electric]| [magnetic + electric, magnetic - electric]);
    mixed
        .flat_map(|twice| [0.5 * twice.re, 0.5 * twice.im])
        .chain([0.0; 8])
}

impl<'a, F: Real> Krylov<'a, F> {
    pub fn new(
        coupler: &'a Coupler<'a, F>,
        scenes: &[&Scene],
        right_sides: Vectors<F>,
        restart: usize,
        reorthogonalises: bool,
    ) -> Result<Self> {
        let (device, layout) = (coupler.device, coupler.layout);
        let (mut slots, mut rows) = (Vec::new(), 0);
        for own in &layout.expansions {
            let len = own.range().len() / 2;
            let opposite = match (
                own.is_internal,
                scenes[0].cluster.has_inclusions(own.sphere),
            ) {
                (true, _) => own.start - len,
                (false, true) => own.start + len,
                (false, false) => own.start,
            };
            slots.extend(
                orders(own.order)
                    .zip(opposite..)
                    .flat_map(|(l, other)| [(rows + l - 1) as u32, other as u32]),
            );
            rows += own.order;
        }
        slots.extend([rows as u32, 0].repeat(layout.padded_slots() - layout.slots));
        let zeros = || Vectors::zeros(device, right_sides.shape, right_sides.lanes);
        Ok(Self {
            coupler,
            rows: restart + 1,
            basis: DeviceArray::uninit(device, right_sides.array.len() * (restart + 1))?,
            input: zeros()?,
            solutions: zeros()?,
            reorthogonalises,
            no_ends: DeviceArray::from_vec(device, vec![restart as u32; right_sides.shape[0]])?,
            surfaces_shape: [scenes.len(), rows + 1],
            surfaces: DeviceArray::from_f64(
                device,
                scenes.iter().flat_map(|scene| surfaces(coupler, scene)),
            )?,
            slots: DeviceArray::from_vec(device, slots)?,
            right_sides,
        })
    }

    fn basis_shape(&self) -> [usize; 3] {
        [self.rows, self.input.shape[0], self.input.shape[1]]
    }

    /// Makes b − A·u the first row, given W·u.
    pub fn residuals(&self, members: &Members, coupled: &Vectors<F>) -> Result<()> {
        self.apply(members, &self.solutions, coupled, 0)
    }

    /// Makes A·M⁻¹ times this row the next one.
    pub fn extend(
        &self,
        members: &Members,
        row: usize,
        blocks: Option<&Blocks<F>>,
        watch: &Watch,
    ) -> Result<()> {
        blocks.map_or(Ok(()), |blocks| blocks.apply(self, members, row))?;
        let coupled = self.coupler.product(members, &self.input, watch)?;
        self.apply(members, &self.input, &coupled, row + 1)
    }

    fn apply(
        &self,
        members: &Members,
        input: &Vectors<F>,
        coupled: &Vectors<F>,
        row: usize,
    ) -> Result<()> {
        launch!(
            Launch::grid([members.len(), input.shape[1]]),
            self.coupler.device,
            kernel::apply::<F>[input.lanes](
                members.records.view(),
                SystemLaunch::new(
                    self.surfaces.view_as(self.surfaces_shape),
                    self.slots.view(),
                    self.right_sides.view()
                ),
                coupled.view(),
                input.view(),
                self.basis.view_as(self.basis_shape()),
                row,
            )
        )
    }

    /// The products of a row with each row up to itself.
    fn dots(&self, members: &Members, row: usize) -> Result<DeviceArray<F::Acc>> {
        let (device, lanes, len) = (self.coupler.device, self.input.lanes, self.input.shape[1]);
        let is_gpu = device.limits().cooperative;
        let parts = len.div_ceil(if is_gpu { GPU_DOT_TERMS } else { DOT_TERMS });
        let shape = [members.len(), parts, row + 1];
        let in_parts = DeviceArray::uninit(device, shape.iter().product::<usize>() * 2 * lanes)?;
        let grid = if is_gpu {
            [shape[0], shape[2], shape[1]]
        } else {
            shape
        };
        launch!(
            Launch::grid(grid).steps(len.div_ceil(parts)),
            device,
            kernel::dot_parts::<F>[lanes](
                members.records.view(),
                self.basis.view_as(self.basis_shape()),
                in_parts.view_as(shape),
                is_gpu,
            )
        )?;
        if parts == 1 {
            return Ok(in_parts);
        }
        sum(
            &in_parts,
            &Rows::along(&[shape[0], parts, shape[2] * 2 * lanes], 1)?,
        )
    }

    fn subtract(
        &self,
        members: &Members,
        ends: &DeviceArray<u32>,
        products: &DeviceArray<F::Acc>,
        row: usize,
        mode: u32,
    ) -> Result<()> {
        let device = self.coupler.device;
        let run = if device.limits().cooperative { 1 } else { RUN };
        launch!(
            Launch::grid([members.len(), self.input.shape[1] / run]).steps(run * (row + 1)),
            device,
            kernel::subtract::<F>[self.input.lanes](
                members.records.view(),
                ends.view(),
                products.view_as([members.len(), row + 1]),
                self.basis.view_as(self.basis_shape()),
                self.input.view(),
                mode,
                run,
            )
        )
    }

    /// Gram–Schmidt. Each wave's column has the row's parts along the earlier rows, then the norm of the rest.
    pub fn orthonormalise(&self, members: &Members, row: usize) -> Result<Vec<Vec<Complex64>>> {
        let mut passes = Vec::new();
        let modes: &[u32] = if self.reorthogonalises && row > 0 {
            &[KEEP, NORMALISE]
        } else {
            &[NORMALISE]
        };
        for &mode in modes {
            passes.push(self.dots(members, row)?);
            self.subtract(members, &self.no_ends, &passes[passes.len() - 1], row, mode)?;
        }
        let passes = passes
            .iter()
            .map(DeviceArray::to_f64)
            .collect::<Result<Vec<_>>>()?;
        let (lanes, waves) = (self.input.lanes, self.input.lanes / QUAD);
        let column = |wave: usize| {
            let entry = |pass: &[f64], other: usize| {
                let at = (wave / waves * (row + 1) + other) * 2 * lanes + wave % waves * QUAD;
                Complex64::new(pass[at], pass[at + lanes])
            };
            let last = &passes[passes.len() - 1];
            let square = entry(last, row).re
                - (0..row)
                    .map(|other| entry(last, other).norm_sqr())
                    .sum::<f64>();
            // Not `max`, which would turn a failure's NaN into convergence.
            let rest = if square < 0.0 { 0.0 } else { square.sqrt() };
            let along = |other: usize| passes.iter().map(|pass| entry(pass, other)).sum();
            (0..row).map(along).chain([rest.into()]).collect()
        };
        Ok((0..members.len() * waves).map(column).collect())
    }

    /// Takes the first row of a system in more digits as its own.
    pub fn start_from<Wide: Real>(&self, members: &Members, wide: &Krylov<Wide>) -> Result<()> {
        launch!(
            Launch::grid([members.len(), self.input.shape[1]]),
            self.coupler.device,
            kernel::narrow::<Wide, F>[self.input.lanes](
                members.records.view(),
                wide.input.view(),
                self.basis.view_as(self.basis_shape()),
                self.input.view()
            )
        )
    }

    /// solutions += M⁻¹·Σ weightᵢ·vᵢ, with the weights of each wave.
    pub fn advance<Wide: Real>(
        &self,
        solutions: &Vectors<Wide>,
        members: &Members,
        weights: &[Vec<Complex64>],
        blocks: Option<&Blocks<F>>,
    ) -> Result<()> {
        let device = self.coupler.device;
        let groups = || weights.chunks(self.input.lanes / QUAD);
        let ends = Vec::from_iter(
            groups().map(|group| group.iter().map(Vec::len).max().unwrap_or(0) as u32),
        );
        let row = ends.iter().copied().max().unwrap_or(0) as usize;
        let mut negated = Vec::new();
        for (group, other) in groups().flat_map(|group| (0..=row).map(move |other| (group, other)))
        {
            let own = || {
                group
                    .iter()
                    .map(|own| own.get(other).copied().unwrap_or_default())
            };
            negated.extend(
                own()
                    .flat_map(|weight| [-weight.re; QUAD])
                    .chain(own().flat_map(|weight| [-weight.im; QUAD])),
            );
        }
        let (ends, negated) = (
            DeviceArray::from_vec(device, ends)?,
            DeviceArray::from_f64(device, negated)?,
        );
        self.subtract(members, &ends, &negated, row, FROM_ZERO)?;
        blocks.map_or(Ok(()), |blocks| blocks.apply(self, members, row))?;
        launch!(
            Launch::grid([members.len(), self.input.shape[1]]),
            device,
            kernel::advance::<Wide, F>[self.input.lanes](
                members.records.view(),
                self.input.view(),
                solutions.view()
            )
        )
    }
}
