//! The sizes of one virtual device. A wave's width is its kernel's, and the size of shared memory its chip's.

pub use lanedb_wire::launch::{GROUP_SIZE, PRIVATE_SIZE, WAVES_PER_UNIT};

/// What a device calls itself.
pub const DEVICE_NAME: &str = "lanedb virtual GPU";
/// Compute units that a device reports. They are a figure for programs to size their grids by: groups run on the
/// host's cores.
pub const COMPUTE_UNITS: u32 = 64;
/// Waves of 64 lanes of one dispatch that can have begun and not ended. All of those make progress.
pub const RESIDENT_WAVES: u32 = COMPUTE_UNITS * WAVES_PER_UNIT;
/// The same, once a debugger holds all of those: as many as an MI300X has, on its 304 compute units.
pub const STOPPED_WAVES: u32 = 304 * WAVES_PER_UNIT;
/// Bytes of a kernel's arguments, hidden ones included, at most.
pub const ARGUMENTS_SIZE: u32 = 60 << 10;
/// Bytes of stack that a lane gets at first, in a kernel whose depth of calls the compiler couldn't tell.
pub const DEFAULT_STACK_SIZE: u32 = 16 << 10;
