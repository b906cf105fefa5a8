use super::DeviceKind;
use crate::Error;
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
    /// The units that it runs at once: a launch with fewer leaves part of it idle.
    pub busy_units: usize,
    /// The width of a vector register, or 0 where a unit works on scalars.
    pub vector_bytes: usize,
    /// The shared memory that one cube may take.
    pub shared_bytes: usize,
    /// The size of the largest array.
    pub buffer_bytes: usize,
    /// The size of all arrays together: on CUDA, what was free when the device was opened.
    pub memory_bytes: usize,
    /// The arrays that one kernel may take.
    pub arrays_per_kernel: usize,
    /// The cubes along each axis of one launch.
    pub cubes_per_axis: usize,
    /// The loop iterations that one unit may run in one launch, all its loops together.
    pub steps_per_unit: usize,
    /// The loop iterations of all units in one launch. It paces progress and cancellation, and
    /// keeps a launch well under the two seconds after which a display's watchdog ends it.
    pub steps_per_launch: usize,
}

/// What a GPU says of itself.
pub(crate) struct Card {
    /// Whether it is imitated on the processor, as by Mesa.
    pub is_software: bool,
    /// Its multiprocessors; wgpu does not tell.
    pub processors: Option<usize>,
    pub units: usize,
    pub shared_bytes: usize,
    pub buffer_bytes: usize,
    pub memory_bytes: usize,
    pub arrays_per_kernel: usize,
    pub cubes_per_axis: usize,
    /// How many times the steps of a desktop card's launch it may take. Fast f64 ends them as soon,
    /// and without a watchdog nothing is lost if they run longer.
    pub launch_factor: usize,
}

const UNITS_PER_PROCESSOR: usize = 2048;
/// A mid-range card's, where the number is not known.
const USUAL_PROCESSORS: usize = 32;
/// More would leave few cubes on each processor. It is also what Mesa's software driver has, so
/// the kernels that a large card runs are those that are tested without one.
const MOST_SHARED_BYTES: usize = 32 << 10;
/// Mesa's software driver leaves a shader's loops after 65,535 iterations in all, with no error.
/// Half of that leaves room for the iterations that end a loop, which it counts too.
const SOFTWARE_STEPS: usize = 1 << 15;
/// Half a second, if every step waits half a microsecond for memory.
const LONE_UNIT_STEPS: usize = 1 << 20;
/// For each unit of a full card: a fifth of a second, at 20 operations a step and at the two f64
/// operations a cycle of a desktop card's processor.
const BUSY_UNIT_STEPS: usize = 1 << 14;
/// The units of a checked cube: enough for a tree of sums to have several levels.
const CHECKED_UNITS: usize = 8;

impl Card {
    /// As far as CubeCL knows it.
    pub(super) fn of(properties: &DeviceProperties) -> Self {
        let (hardware, memory) = (&properties.hardware, &properties.memory);
        let (x, y, _) = hardware.max_cube_count;
        Self {
            is_software: false,
            processors: hardware
                .num_streaming_multiprocessors
                .map(|count| count as usize),
            units: hardware.max_units_per_cube as usize,
            shared_bytes: hardware.max_shared_memory_size,
            buffer_bytes: memory.max_page_size as usize,
            memory_bytes: memory
                .max_memory()
                .map_or(usize::MAX, |bytes| bytes as usize),
            // CubeCL binds one more, for the scalars.
            arrays_per_kernel: (hardware.max_bindings as usize).saturating_sub(1),
            cubes_per_axis: x.min(y) as usize,
            launch_factor: 1,
        }
    }
}

impl Limits {
    pub(super) fn of(kind: DeviceKind, properties: &DeviceProperties, threads: usize) -> Self {
        let card = Card::of(properties);
        if kind != DeviceKind::Cpu {
            return Self::of_card(&card);
        }
        let units = card.units.min(threads);
        Self {
            cooperative: false,
            units,
            busy_units: units,
            vector_bytes: properties.hardware.load_width as usize / 8,
            shared_bytes: card.shared_bytes,
            steps_per_unit: u32::MAX as usize,
            steps_per_launch: units << 27,
            ..Self::of_card(&card)
        }
    }

    pub(crate) fn of_card(card: &Card) -> Self {
        let busy_units = card.processors.unwrap_or(USUAL_PROCESSORS) * UNITS_PER_PROCESSOR;
        Self {
            cooperative: true,
            units: 1 << card.units.clamp(1, 256).ilog2(),
            busy_units,
            vector_bytes: 0,
            shared_bytes: card.shared_bytes.min(MOST_SHARED_BYTES),
            // Kernels hold lengths in 32 bits.
            buffer_bytes: (card.buffer_bytes.min(card.memory_bytes)).min(u32::MAX as usize),
            memory_bytes: card.memory_bytes,
            arrays_per_kernel: card.arrays_per_kernel,
            cubes_per_axis: card.cubes_per_axis,
            steps_per_unit: match card.is_software {
                true => SOFTWARE_STEPS,
                false => LONE_UNIT_STEPS,
            },
            steps_per_launch: busy_units * BUSY_UNIT_STEPS * card.launch_factor,
        }
    }

    /// A CPU's limits for checked mode, where a race needs two units even on one core.
    pub(super) fn to_check(&self, as_gpu: bool) -> Self {
        let gpu = Self::of_card(&Card {
            is_software: true,
            processors: Some(1),
            units: CHECKED_UNITS,
            shared_bytes: MOST_SHARED_BYTES,
            buffer_bytes: self.buffer_bytes,
            memory_bytes: self.memory_bytes,
            arrays_per_kernel: self.arrays_per_kernel,
            cubes_per_axis: self.cubes_per_axis,
            launch_factor: 1,
        });
        let cpu = Self {
            units: 2,
            busy_units: 2,
            ..self.clone()
        };
        Self {
            steps_per_launch: gpu.steps_per_launch,
            ..if as_gpu { gpu } else { cpu }
        }
    }

    /// The error for a problem that is past these limits. On a GPU it is an [`Error::Device`], after
    /// which `auto` turns to the CPU; on the CPU it is the input's fault.
    pub fn refusal(&self, reason: String) -> Error {
        match self.cooperative {
            true => Error::Device(reason),
            false => Error::input(reason),
        }
    }

    /// The `N` of `Vector<T, N>` that fills a register: 1 on a GPU.
    pub fn lanes<T>(&self) -> usize {
        (self.vector_bytes / size_of::<T>()).max(1)
    }

    /// The budget of a batch on a device with room to spare, for a bound in a [`Cost`](crate::Cost).
    pub const BATCH_BUDGET: usize = 96 << 20;

    /// How many items to work on at once, if each needs `item_bytes` of scratch: at least 1.
    pub fn batch_len(&self, item_bytes: usize) -> usize {
        (self.batch_bytes().min(Self::BATCH_BUDGET) / item_bytes.max(1)).max(1)
    }

    /// The most that one array should take, so that several fit at once.
    pub fn batch_bytes(&self) -> usize {
        self.buffer_bytes.min(self.memory_bytes / 8)
    }
}
