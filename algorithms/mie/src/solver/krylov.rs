//! A batch's vectors on the device, and the launches on them.

use super::blocks::Blocks;
use crate::basis::{orders, push_tiles};
use crate::coupling::{Coupler, Partial, Waves};
use crate::kernels::coupling::Member;
use crate::kernels::krylov::{self as kernel, FROM_ZERO, KEEP, NORMALISE, SystemLaunch};
use crate::{Complex64, Scene};
use scicube_core::prelude::{Device, DeviceArray, Launch, Real, Records, Watch};
use scicube_core::reduce::{Rows, sum};
use scicube_core::{Result, launch};

/// The terms that one lane adds up for a dot product, which keeps an f32 sum's digits.
const DOT_TERMS: usize = 512;
/// The same on a GPU, which needs more and shorter parts.
const GPU_DOT_TERMS: usize = 32;

/// The solves that a launch works on.
pub(super) struct Members {
    pub places: Vec<usize>,
    pub array: Records<Member>,
}

impl Members {
    pub fn new(device: &Device, places: Vec<usize>, scene_of: &[usize]) -> Result<Self> {
        let members = places.iter().map(|&place| Member {
            place,
            scene: scene_of[place],
        });
        let array = Records::new(device, &Vec::from_iter(members))?;
        Ok(Self { places, array })
    }
}

pub(super) struct Krylov<'a, F: Real> {
    pub coupler: &'a Coupler<'a, F>,
    /// The basis vectors of each solve.
    pub rows: usize,
    pub basis: DeviceArray<F>,
    /// What the next product is taken of: the newest basis vector, preconditioned.
    pub input: DeviceArray<F>,
    pub solutions: DeviceArray<F>,
    right_sides: DeviceArray<F>,
    scenes: usize,
    degrees: DeviceArray<u32>,
    t_matrix: DeviceArray<F>,
}

impl<'a, F: Real> Krylov<'a, F> {
    pub fn new(
        coupler: &'a Coupler<'a, F>,
        scenes: &[&Scene],
        right_sides: DeviceArray<F>,
        restart: usize,
    ) -> Result<Self> {
        let (device, order, len) = (coupler.device(), coupler.tables.order, right_sides.len());
        let mut responses = Vec::new();
        for scene in scenes {
            let all = (0..coupler.spheres)
                .flat_map(|number| &scene.sphere(number).orders)
                .map(|order| order.response);
            let mixed =
                all.flat_map(|[magnetic, electric]| [magnetic + electric, magnetic - electric]);
            push_tiles(
                &mut responses,
                mixed.flat_map(|twice| [0.5 * twice.re, 0.5 * twice.im]),
                4 * order,
                coupler.lanes(),
            );
        }
        Ok(Self {
            coupler,
            rows: restart + 1,
            basis: DeviceArray::uninit(device, len * (restart + 1))?,
            input: DeviceArray::uninit(device, len)?,
            solutions: DeviceArray::zeros(device, len)?,
            scenes: scenes.len(),
            degrees: DeviceArray::from_vec(device, orders(order).map(|l| l as u32).collect())?,
            t_matrix: DeviceArray::from_vec(device, responses)?,
            right_sides,
        })
    }

    /// The solves, and the pairs of helicities in a vector's tiles.
    fn shape(&self) -> [usize; 2] {
        let [places, tiles, pairs] = self.coupler.shape_of(&self.input);
        [places, tiles * pairs]
    }

    /// Makes b − A·u the first row, given the coupling of u unless u is 0.
    pub fn residuals(&self, members: &Members, partial: Option<&Partial<F>>) -> Result<()> {
        self.apply(members, &self.solutions, partial, 0)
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
        let partial = self
            .coupler
            .launch(&members.array, &self.input, Waves::Outgoing, watch)?;
        self.apply(members, &self.input, Some(&partial), row + 1)
    }

    fn apply(
        &self,
        members: &Members,
        input: &DeviceArray<F>,
        partial: Option<&Partial<F>>,
        row: usize,
    ) -> Result<()> {
        let Self { coupler, .. } = self;
        let (sums, slices) = partial.map_or((input, 0), |partial| (&partial.sums, partial.slices));
        let shape @ [places, tiles, pairs] = coupler.shape_of(input);
        let count = members.places.len();
        launch!(
            Launch::grid([count, tiles, pairs]).steps(slices + 1),
            coupler.device(),
            kernel::apply::<F>[coupler.lanes()](
                members.array.view(),
                SystemLaunch::new(
                    self.t_matrix
                        .view_as([self.scenes, tiles, coupler.tables.order]),
                    self.degrees.view(),
                    self.right_sides.view_as(shape),
                ),
                sums.view_as([count, slices, tiles, pairs]),
                input.view_as(shape),
                self.basis.view_as([places, self.rows, tiles, pairs]),
                row,
            )
        )
    }

    /// The products of a row with each row up to itself.
    fn dots(&self, members: &Members, row: usize) -> Result<DeviceArray<F::Acc>> {
        let device = self.coupler.device();
        let [places, pairs] = self.shape();
        let len = 2 * pairs;
        let count = members.places.len();
        let is_gpu = device.limits().cooperative;
        let parts = len.div_ceil(if is_gpu {
            GPU_DOT_TERMS
        } else {
            DOT_TERMS.max(len.isqrt())
        });
        let shape = [count, row + 1, 2, parts];
        let in_parts = DeviceArray::uninit(device, shape.iter().product::<usize>())?;
        launch!(
            Launch::grid([count, row + 1, parts]).steps(len.div_ceil(parts)),
            device,
            kernel::dot_parts::<F>[self.coupler.lanes()](
                members.array.view(),
                self.basis.view_as([places, self.rows, len]),
                in_parts.view_as(shape),
                is_gpu,
            )
        )?;
        if parts == 1 {
            return Ok(in_parts);
        }
        sum(&in_parts, &Rows::along(&shape, 3)?)
    }

    fn subtract(
        &self,
        members: &Members,
        products: &DeviceArray<F::Acc>,
        row: usize,
        mode: u32,
    ) -> Result<()> {
        let shape @ [places, pairs] = self.shape();
        launch!(
            Launch::grid([members.places.len(), pairs]).steps(row + 1),
            self.coupler.device(),
            kernel::subtract::<F>[self.coupler.lanes()](
                members.array.view(),
                products.view_as([members.places.len(), row + 1]),
                self.basis.view_as([places, self.rows, pairs]),
                self.input.view_as(shape),
                mode,
            )
        )
    }

    /// Gram–Schmidt, twice. Each member's column has the row's parts along the earlier rows, then
    /// the norm of the rest.
    pub fn orthonormalise(&self, members: &Members, row: usize) -> Result<Vec<Vec<Complex64>>> {
        let mut passes = Vec::new();
        for mode in [KEEP, NORMALISE] {
            passes.push(self.dots(members, row)?);
            self.subtract(members, &passes[passes.len() - 1], row, mode)?;
        }
        let complex = |values: &[F::Acc]| {
            Vec::from_iter(
                values
                    .chunks_exact(2)
                    .map(|pair| Complex64::new(pair[0].widen(), pair[1].widen())),
            )
        };
        let (first, second) = (passes[0].read(complex)?, passes[1].read(complex)?);
        let column = |(first, second): (&[Complex64], &[Complex64])| {
            let square = second[row].re
                - second[..row]
                    .iter()
                    .map(|part| part.norm_sqr())
                    .sum::<f64>();
            // Not `max`, which would turn a failure's NaN into convergence.
            let rest = if square < 0.0 { 0.0 } else { square.sqrt() };
            first[..row]
                .iter()
                .zip(second)
                .map(|(a, b)| a + b)
                .chain([rest.into()])
                .collect()
        };
        Ok(first
            .chunks_exact(row + 1)
            .zip(second.chunks_exact(row + 1))
            .map(column)
            .collect())
    }

    /// u += M⁻¹·Σ weightᵢ·vᵢ
    pub fn advance(
        &self,
        members: &Members,
        weights: &[Vec<Complex64>],
        blocks: Option<&Blocks<F>>,
    ) -> Result<()> {
        let device = self.coupler.device();
        let row = weights.iter().map(Vec::len).max().unwrap_or(0);
        let padded = weights.iter().flat_map(|own| {
            (0..=row).map(|other| own.get(other).map_or(Complex64::ZERO, |weight| -weight))
        });
        self.subtract(
            members,
            &DeviceArray::from_f64(device, padded.flat_map(|weight| [weight.re, weight.im]))?,
            row,
            FROM_ZERO,
        )?;
        blocks.map_or(Ok(()), |blocks| blocks.apply(self, members, row))?;
        let shape = self.shape();
        launch!(
            Launch::grid([members.places.len(), shape[1]]),
            device,
            kernel::advance::<F>[self.coupler.lanes()](
                members.array.view(),
                self.input.view_as(shape),
                self.solutions.view_as(shape)
            )
        )
    }
}
