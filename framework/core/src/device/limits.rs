use super::DeviceKind;
use cubecl::prelude::DeviceProperties;

/// What a device can take, and the shape of work that suits it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Whether units are many and light, and share memory and barriers cheaply, as on a GPU.
    /// If not, a unit is a thread with wide vectors, and cubes run one after another.
    pub cooperative: bool,
    /// The units in each cube of a [`Launch`](crate::launch::Launch); a power of two if cooperative.
    pub units: usize,
    /// The width of a vector register, or 0 where a unit works on scalars.
    pub vector_bytes: usize,
    /// The shared memory of one cube.
    pub shared_bytes: usize,
    /// The size of the largest array.
    pub buffer_bytes: usize,
    /// The cubes along each axis of one launch.
    pub cubes_per_axis: usize,
    /// The loop iterations that one unit may run in one launch, all its loops together.
    pub steps_per_unit: usize,
    /// The loop iterations of all units in one launch: it paces progress and cancellation.
    pub steps_per_launch: usize,
}

/// Mesa's software driver leaves a shader's loops after 65,535 iterations in all, with no error.
/// Half of that leaves room for the iterations that end a loop, which it counts too.
const SHADER_STEPS: usize = 1 << 15;

impl Limits {
    pub(super) fn of(kind: DeviceKind, properties: &DeviceProperties) -> Self {
        let hardware = &properties.hardware;
        let cooperative = kind != DeviceKind::Cpu;
        let most_units = hardware.max_units_per_cube as usize;
        let (x, y, _) = hardware.max_cube_count;
        Self {
            cooperative,
            units: if cooperative {
                1 << most_units.min(256).ilog2()
            } else {
                most_units
            },
            vector_bytes: if cooperative {
                0
            } else {
                hardware.load_width as usize / 8
            },
            shared_bytes: hardware.max_shared_memory_size,
            // Kernels hold lengths in 32 bits.
            buffer_bytes: properties.memory.max_page_size.min(u32::MAX.into()) as usize,
            cubes_per_axis: x.min(y) as usize,
            steps_per_unit: if kind == DeviceKind::Wgpu {
                SHADER_STEPS
            } else {
                u32::MAX as usize
            },
            steps_per_launch: match kind {
                DeviceKind::Cpu => most_units << 27,
                DeviceKind::Wgpu => 1 << 29,
                _ => u32::MAX as usize,
            },
        }
    }

    /// The `N` of `Vector<T, N>` that fills a register: 1 on a GPU.
    pub fn lanes<T>(&self) -> usize {
        (self.vector_bytes / size_of::<T>()).max(1)
    }
}
