//! What a device is: `hipDeviceProp_t` in both layouts, and `hipDeviceAttribute_t`, from one table.

use lanedb_wire::launch::{GROUP_SIZE, WAVES_PER_UNIT};
use lanedb_wire::texture::{LARGEST_DEPTH, LARGEST_SIDE};
use lanedb_wire::{Chip, Device};

use crate::ffi::Out;
use crate::runtime::{LONGEST_BUFFER, TEXTURE_ALIGNMENT, with};
use crate::status::{Error, Result, valid};

/// A field of `hipDeviceProp_t`: its offset before ROCm 6, its offset since, its attribute, and its value.
type Row = (Option<usize>, Option<usize>, Option<u32>, Value);

enum Value {
    Int(u32),
    Size(u64),
    Text(String),
}

const LARGEST: u32 = i32::MAX as u32;
const KILOHERTZ: u32 = 1_700_000;
/// `wall_clock64` counts at 100 MHz.
const WALL_KILOHERTZ: u32 = 100_000;
/// Every flag of `hipDeviceArch_t` that ROCm sets: not funnel shifts, `__syncthreads_count`, surfaces or dynamic
/// parallelism.
const FEATURES: u32 = 0b0_1001_0111_1111_1111;

/// `[9, 0, 10]` for `gfx90a`. Only the last two digits are hexadecimal.
fn generation(device: &Device) -> [u32; 3] {
    let digits = u32::from_str_radix(device.architecture.trim_start_matches("gfx"), 16).unwrap_or(0);
    [10 * (digits >> 12) + (digits >> 8 & 0xf), digits >> 4 & 0xf, digits & 0xf]
}

fn uuid(ordinal: u32) -> String {
    format!("lanedb{ordinal:010}")
}

/// The limits of textures and surfaces, which are zero on a chip that has none.
fn image_rows() -> Vec<Row> {
    const SIDE: u32 = LARGEST_SIDE;
    // For an array of the struct: its two offsets, the attributes of its first elements, and its values.
    type Limit = (Option<usize>, usize, &'static [u32], &'static [u32]);
    let limits: [Limit; 19] = [
        (Some(668), 408, &[39], &[SIDE]),                              // maxTexture1D
        (None, 412, &[42], &[SIDE]),                                   // maxTexture1DMipmap
        (Some(664), 416, &[41], &[LONGEST_BUFFER]),                    // maxTexture1DLinear
        (Some(672), 420, &[43, 44], &[SIDE, SIDE]),                    // maxTexture2D
        (None, 428, &[48], &[SIDE, SIDE]),                             // maxTexture2DMipmap
        (None, 436, &[47], &[SIDE, SIDE, LARGEST]),                    // maxTexture2DLinear
        (None, 448, &[45], &[SIDE, SIDE]),                             // maxTexture2DGather
        (Some(680), 456, &[49, 50, 51], &[SIDE, SIDE, LARGEST_DEPTH]), // maxTexture3D
        (None, 480, &[53], &[SIDE]),                                   // maxTextureCubemap
        (None, 484, &[40], &[SIDE, LARGEST_DEPTH]),                    // maxTexture1DLayered
        (None, 492, &[46], &[SIDE, SIDE, LARGEST_DEPTH]),              // maxTexture2DLayered
        (None, 504, &[54], &[SIDE, LARGEST_DEPTH]),                    // maxTextureCubemapLayered
        (None, 512, &[32], &[SIDE]),                                   // maxSurface1D
        (None, 516, &[34], &[SIDE, SIDE]),                             // maxSurface2D
        (None, 524, &[36], &[SIDE, SIDE, LARGEST_DEPTH]),              // maxSurface3D
        (None, 536, &[33], &[SIDE, LARGEST_DEPTH]),                    // maxSurface1DLayered
        (None, 544, &[35], &[SIDE, SIDE, LARGEST_DEPTH]),              // maxSurface2DLayered
        (None, 556, &[37], &[SIDE]),                                   // maxSurfaceCubemap
        (None, 560, &[38], &[SIDE, LARGEST_DEPTH]),                    // maxSurfaceCubemapLayered
    ];
    let mut rows = vec![
        (None, None, Some(10014), Value::Int(1)),                    // ImageSupport
        (None, Some(568), Some(79), Value::Size(TEXTURE_ALIGNMENT)), // surfaceAlignment
    ];
    for (old, new, attributes, values) in limits {
        rows.extend(values.iter().enumerate().map(|(index, &value)| {
            (old.map(|old| old + 4 * index), Some(new + 4 * index), attributes.get(index).copied(), Value::Int(value))
        }));
    }
    rows
}

/// Fields that aren't here are zero.
fn rows(device: &Device, ordinal: u32) -> Vec<Row> {
    use Value::{Int, Size, Text};
    let [major, minor, stepping] = generation(device);
    let Chip { wave_width, shared_size, compute_units } = device.chip;
    let mut rows = vec![
        (Some(0), Some(0), None, Text(device.name.clone())), // name
        (Some(396), Some(1160), None, Text(format!("{}{}", device.architecture, device.switches))), // gcnArchName
        (None, Some(256), None, Text(uuid(ordinal))),        // uuid
        (Some(392), None, None, Int(major * 100 + minor * 10 + stepping)), // gcnArch
        (Some(328), Some(360), Some(23), Int(major)),        // major
        (Some(332), Some(364), Some(61), Int(minor)),        // minor
        (Some(356), Some(1428), None, Int(FEATURES)),        // arch
        (Some(368), Some(584), Some(67), Int(ordinal + 1)),  // pciBusID
        (Some(256), Some(288), Some(84), Size(device.memory)), // totalGlobalMem
        (Some(320), Some(352), Some(83), Size(LARGEST.into())), // totalConstMem
        (Some(264), Some(296), Some(74), Size(shared_size.into())), // sharedMemPerBlock
        (None, Some(696), Some(75), Size(shared_size.into())), // sharedMemPerBlockOptin
        (None, Some(640), Some(76), Size(shared_size.into())), // sharedMemPerMultiprocessor
        (Some(376), Some(1416), Some(10002), Size(shared_size.into())), // maxSharedMemoryPerMultiProcessor
        (Some(272), Some(304), Some(71), Int(64 << 10)),     // regsPerBlock
        (None, Some(648), Some(72), Int(64 << 10)),          // regsPerMultiprocessor
        (Some(276), Some(308), Some(87), Int(wave_width)),   // warpSize
        (Some(280), Some(320), Some(56), Int(GROUP_SIZE)),   // maxThreadsPerBlock
        (Some(284), Some(324), Some(26), Int(GROUP_SIZE)),   // maxThreadsDim[0]
        (Some(288), Some(328), Some(27), Int(GROUP_SIZE)),   // maxThreadsDim[1]
        (Some(292), Some(332), Some(28), Int(GROUP_SIZE)),   // maxThreadsDim[2]
        (Some(296), Some(336), Some(29), Int(LARGEST)),      // maxGridSize[0]
        (Some(300), Some(340), Some(30), Int(1 << 16)),      // maxGridSize[1]
        (Some(304), Some(344), Some(31), Int(1 << 16)),      // maxGridSize[2]
        (Some(336), Some(388), Some(63), Int(compute_units)), // multiProcessorCount
        (None, None, Some(10015), Int(compute_units)),       // PhysicalMultiProcessorCount
        (Some(344), Some(624), Some(57), Int(WAVES_PER_UNIT * 64)), // maxThreadsPerMultiProcessor
        (None, Some(712), Some(25), Int(WAVES_PER_UNIT)),    // maxBlocksPerMultiProcessor
        (Some(308), Some(348), Some(5), Int(KILOHERTZ)),     // clockRate
        (Some(352), Some(1424), Some(10000), Int(KILOHERTZ)), // clockInstructionRate
        (None, None, Some(10017), Int(WALL_KILOHERTZ)),      // WallClockRate
        (None, None, Some(10018), Int(1)),                   // NumberOfXccs
        (Some(312), Some(608), Some(60), Int(KILOHERTZ)),    // memoryClockRate
        (Some(316), Some(612), Some(59), Int(128)),          // memoryBusWidth
        (Some(340), Some(616), Some(19), Int(4 << 20)),      // l2CacheSize
        (Some(712), Some(312), Some(58), Size(LARGEST.into())), // memPitch
        (Some(720), Some(368), Some(81), Size(256)),         // textureAlignment
        (Some(728), Some(376), Some(82), Size(256)),         // texturePitchAlignment
        (None, Some(668), Some(77), Int(2)),                 // singleToDoublePrecisionPerfRatio
        (None, Some(600), Some(2), Int(1)),                  // asyncEngineCount
        (None, Some(384), Some(12), Int(1)),                 // deviceOverlap
        (Some(360), Some(576), Some(8), Int(1)),             // concurrentKernels
        (None, Some(628), Some(78), Int(1)),                 // streamPrioritiesSupported
        (Some(656), Some(688), Some(10), Int(1)),            // cooperativeLaunch
        (Some(660), Some(692), Some(11), Int(1)),            // cooperativeMultiDeviceLaunch
        (None, Some(604), Some(85), Int(1)),                 // unifiedAddressing
        (Some(388), Some(400), Some(3), Int(1)),             // canMapHostMemory
        (None, Some(728), Some(90), Int(1)),                 // hostRegisterSupported
        (None, Some(684), Some(4), Int(1)),                  // canUseHostPointerForRegisteredMem
        (None, Some(664), Some(15), Int(1)),                 // hostNativeAtomicSupported
        (Some(772), Some(652), Some(24), Int(1)),            // managedMemory
        (Some(780), Some(676), Some(9), Int(1)),             // concurrentManagedAccess
        (Some(776), Some(708), Some(13), Int(1)),            // directManagedMemAccessFromHost
        (None, None, Some(10016), Int(1)),                   // FineGrainSupport
        (None, Some(744), Some(88), Int(1)),                 // memoryPoolsSupported
        (None, Some(760), Some(91), Int(1)),                 // memoryPoolSupportedHandleTypes
        (None, Some(768), None, Int(1)),                     // ipcEventSupported
        (None, None, Some(89), Int(1)),                      // VirtualMemoryManagementSupported
        (None, None, Some(10013), Int(1)),                   // CanUseStreamWaitValue
    ];
    rows.extend(device.has_images().then(image_rows).into_iter().flatten());
    rows
}

/// What a device is, and the virtual GPU's number for it.
fn describe(ordinal: i32) -> Result<(Device, u32)> {
    with(|gpu| Ok((gpu.device(ordinal).and(gpu.description())?.clone(), gpu.physical(ordinal as u32))))
}

fn fill<const SIZE: usize>(out: &Out<[u8; SIZE]>, ordinal: i32, offset_of: fn(&Row) -> Option<usize>) -> Result {
    valid(!out.is_null())?;
    let (device, ordinal) = describe(ordinal)?;
    let mut bytes = [0; SIZE];
    for row in rows(&device, ordinal) {
        let Some(offset) = offset_of(&row) else { continue };
        let value = match row.3 {
            Value::Int(value) => value.to_le_bytes().to_vec(),
            Value::Size(value) => value.to_le_bytes().to_vec(),
            Value::Text(text) => text.bytes().take(255).collect(),
        };
        bytes[offset..][..value.len()].copy_from_slice(&value);
    }
    out.set(bytes)
}

exports! {
    fn hipGetDeviceProperties & hipGetDevicePropertiesR0000(out: Out<[u8; 792]>, ordinal: i32) {
        fill(&out, ordinal, |row| row.0)
    }

    fn hipGetDevicePropertiesR0600(out: Out<[u8; 1472]>, ordinal: i32) {
        fill(&out, ordinal, |row| row.1)
    }

    fn hipDeviceGetAttribute(out: Out<u32>, attribute: u32, ordinal: i32) {
        let (device, ordinal) = describe(ordinal)?;
        match rows(&device, ordinal).into_iter().find(|row| row.2 == Some(attribute)) {
            Some((.., Value::Int(value))) => out.set(value),
            Some((.., Value::Size(value))) => out.set(value.min(LARGEST.into()) as u32),
            None if matches!(attribute, 0..=91 | 10_000..=10_017) => out.set(0),
            _ => Err(Error::InvalidValue),
        }
    }

    fn hipDeviceGetName(out: Out<u8>, capacity: i32, ordinal: i32) {
        let name = describe(ordinal)?.0.name;
        // SAFETY: the caller passes a buffer of `capacity` bytes.
        unsafe { out.set_text(&name, capacity) }
    }

    fn hipDeviceTotalMem(out: Out<u64>, ordinal: i32) {
        out.set(describe(ordinal)?.0.memory)
    }

    fn hipDeviceGetUuid(out: Out<[u8; 16]>, ordinal: i32) {
        out.set(uuid(describe(ordinal)?.1).as_bytes().try_into().map_err(|_| Error::Unknown)?)
    }

    fn hipDeviceComputeCapability(major_out: Out<u32>, minor_out: Out<u32>, ordinal: i32) {
        let [major, minor, _] = generation(&describe(ordinal)?.0);
        major_out.set(major).and(minor_out.set(minor))
    }
}
