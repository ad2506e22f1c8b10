//! What a device says of itself.

use lanedb_hip::driver;
use lanedb_wire::compiler::Watcher;
use lanedb_wire::launch::GROUP_SIZE;
use lanedb_wire::texture::{LARGEST_DEPTH, LARGEST_SIDE};
use opencl_sys::*;

use super::platform::VERSION;
use super::queue::QUEUE_FLAGS;
use crate::call::{Answer, version};
use crate::objects::{Device, Handle, Picture, Platform, get};

/// AMD's, on the PCI bus.
const VENDOR: u32 = 0x1002;

const FLOATS: u64 =
    CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;

actions! {
    fn clRetainDevice(device: Handle) {
        get::<Device>(device).map(drop)
    }

    fn clReleaseDevice(device: Handle) {
        get::<Device>(device).map(drop)
    }
}

queries! {
    fn clGetDeviceInfo(device: Handle, name: cl_device_info) {
        let device = get::<Device>(device)?;
        let answer = word(&device, name).map(Answer::from).or_else(|| long_word(&device, name).map(Answer::from));
        answer.or_else(|| text_or_list(&device, name)).ok_or(CL_INVALID_VALUE)?
    }
}

/// The answers that are a `cl_uint` or a `cl_bool`.
fn word(device: &Device, name: cl_device_info) -> Option<u32> {
    let with_images = |number: u32| if device.facts.has_images() { number } else { 0 };
    Some(match name {
        CL_DEVICE_VENDOR_ID => VENDOR,
        CL_DEVICE_NUMERIC_VERSION => version(3, 0),
        CL_DEVICE_MAX_COMPUTE_UNITS => device.facts.chip.compute_units,
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => 3,
        CL_DEVICE_MAX_CLOCK_FREQUENCY => 1000,
        CL_DEVICE_ADDRESS_BITS | CL_DEVICE_MAX_CONSTANT_ARGS | CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => 64,
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => 8 * Device::ALIGNMENT as u32,
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => Device::ALIGNMENT as u32,
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => CL_READ_WRITE_CACHE,
        CL_DEVICE_LOCAL_MEM_TYPE => CL_LOCAL,
        CL_DEVICE_IMAGE_SUPPORT => with_images(CL_TRUE),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => with_images(128),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS => with_images(64),
        CL_DEVICE_MAX_SAMPLERS => with_images(16),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF
        | CL_DEVICE_REFERENCE_COUNT => 1,
        CL_DEVICE_ENDIAN_LITTLE
        | CL_DEVICE_AVAILABLE
        | CL_DEVICE_COMPILER_AVAILABLE
        | CL_DEVICE_LINKER_AVAILABLE
        | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => CL_TRUE,
        CL_DEVICE_ERROR_CORRECTION_SUPPORT
        | CL_DEVICE_HOST_UNIFIED_MEMORY
        | CL_DEVICE_PARTITION_MAX_SUB_DEVICES
        | CL_DEVICE_IMAGE_PITCH_ALIGNMENT
        | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_PIPE_SUPPORT
        | CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_MAX_NUM_SUB_GROUPS
        | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS
        | CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
        | CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => 0,
        _ => return None,
    })
}

/// The answers that are a size, a bit field or a handle.
fn long_word(device: &Device, name: cl_device_info) -> Option<u64> {
    let with_images = |number: u32| if device.facts.has_images() { number.into() } else { 0 };
    let in_groups = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
    Some(match name {
        CL_DEVICE_TYPE => CL_DEVICE_TYPE_GPU,
        CL_DEVICE_PLATFORM => Platform::handle(),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => GROUP_SIZE.into(),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => device.facts.chip.wave_width.into(),
        CL_DEVICE_GLOBAL_MEM_SIZE => device.facts.memory,
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => device.largest_allocation(),
        // A larger one works too. Programs fill as much as this says.
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => device.largest_allocation().min(16 << 20),
        CL_DEVICE_LOCAL_MEM_SIZE => device.facts.chip.shared_size.into(),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => 16 << 10,
        CL_DEVICE_PRINTF_BUFFER_SIZE => 1 << 20,
        CL_DEVICE_MAX_PARAMETER_SIZE => 1 << 10,
        CL_DEVICE_IMAGE2D_MAX_WIDTH
        | CL_DEVICE_IMAGE2D_MAX_HEIGHT
        | CL_DEVICE_IMAGE3D_MAX_WIDTH
        | CL_DEVICE_IMAGE3D_MAX_HEIGHT => with_images(LARGEST_SIDE),
        CL_DEVICE_IMAGE3D_MAX_DEPTH | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => with_images(LARGEST_DEPTH),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => with_images(Picture::LONGEST_BUFFER),
        CL_DEVICE_SINGLE_FP_CONFIG => FLOATS | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
        CL_DEVICE_DOUBLE_FP_CONFIG | CL_DEVICE_HALF_FP_CONFIG => FLOATS,
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => 1,
        CL_DEVICE_EXECUTION_CAPABILITIES => CL_EXEC_KERNEL,
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => QUEUE_FLAGS,
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => in_groups,
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => in_groups | CL_DEVICE_ATOMIC_ORDER_ACQ_REL,
        CL_DEVICE_PARENT_DEVICE
        | CL_DEVICE_PARTITION_PROPERTIES
        | CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | CL_DEVICE_PARTITION_TYPE
        | CL_DEVICE_SVM_CAPABILITIES
        | CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE
        | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => 0,
        _ => return None,
    })
}

fn text_or_list(device: &Device, name: cl_device_info) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_NAME => format!("{} ({})", device.facts.name, device.facts.architecture).into(),
        CL_DEVICE_VENDOR => "lanedb".into(),
        CL_DEVICE_PROFILE => "FULL_PROFILE".into(),
        CL_DEVICE_VERSION => VERSION.into(),
        // Programs that keep binaries compile again when this changes.
        CL_DRIVER_VERSION => match driver::watcher() {
            None => env!("CARGO_PKG_VERSION").into(),
            Some(Watcher::Debugger) => concat!(env!("CARGO_PKG_VERSION"), " (for debugging)").into(),
            Some(Watcher::Checker) => concat!(env!("CARGO_PKG_VERSION"), " (for checking)").into(),
        },
        CL_DEVICE_OPENCL_C_VERSION => "OpenCL C 1.2 lanedb".into(),
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => "v0000-01-01-00".into(),
        CL_DEVICE_BUILT_IN_KERNELS | CL_DEVICE_IL_VERSION => "".into(),
        CL_DEVICE_ILS_WITH_VERSION | CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => Answer(Vec::new()),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => vec![u64::from(GROUP_SIZE); 3].into(),
        CL_DEVICE_EXTENSIONS => device.extensions().collect::<Vec<_>>().join(" ").into(),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => Answer::versions(device.extensions().map(|name| (name, version(1, 0)))),
        CL_DEVICE_OPENCL_C_FEATURES => Answer::versions(device.features().map(|name| (name, version(3, 0)))),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            Answer::versions([(1, 0), (1, 1), (1, 2), (3, 0)].map(|(major, minor)| ("OpenCL C", version(major, minor))))
        }
        _ => return None,
    })
}
