//! The environment variables of ROCm's that change what a program sees.

use lanedb_wire::Operation;

use crate::system::{abi, allows_core_files, complain};

/// The bits of `AMD_SERIALIZE_KERNEL` and `AMD_SERIALIZE_COPY`: the host waits for the work before, and for its own.
const BEFORE: i32 = 1;
const AFTER: i32 = 2;

/// When the host waits although it hasn't asked to.
pub struct Serialization {
    kernels: i32,
    copies: i32,
}

impl Serialization {
    pub fn from_environment() -> Serialization {
        let number = |name| variable(name).and_then(|text| text.trim().parse().ok()).unwrap_or(0);
        let blocking = number("HIP_LAUNCH_BLOCKING") | number("CUDA_LAUNCH_BLOCKING");
        let kernels = number("AMD_SERIALIZE_KERNEL") | blocking << 1;
        Serialization { kernels, copies: number("AMD_SERIALIZE_COPY") }
    }

    /// Whether the host waits for `operation` itself, or only for the work before it, if it waits at all.
    pub fn waits_for(&self, operation: &Operation) -> Option<bool> {
        let bits = match operation {
            Operation::Launch { .. } | Operation::PartialLaunch { .. } => self.kernels,
            Operation::Copy { .. } | Operation::Write { .. } | Operation::Fill { .. } => self.copies,
            _ => 0,
        };
        (bits & (BEFORE | AFTER) != 0).then_some(bits & AFTER != 0)
    }
}

/// Whether a fat binary is loaded when it is first used, and not as soon as it is registered.
pub fn defers_loading() -> bool {
    variable("HIP_ENABLE_DEFERRED_LOADING").is_none_or(|text| text.trim().parse::<i32>().is_ok_and(|it| it != 0))
}

/// Whether a kernel's fault makes calls fail, as it does since ROCm 7 where no core file is wanted, or aborts the program.
pub fn survives_faults() -> bool {
    let is_asked = variable("HIP_SKIP_ABORT_ON_GPU_ERROR").map(|text| text.trim().parse().is_ok_and(|it: i32| it != 0));
    is_asked.unwrap_or_else(|| abi() >= 7) && !allows_core_files()
}

/// Which of `count` devices the program sees, in its order. HIP's list picks from those that ROCr's has left.
pub fn visible_devices(count: u32) -> Vec<u32> {
    let hip = ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"].into_iter().find(|name| variable(name).is_some());
    let mut devices: Vec<u32> = (0..count).collect();
    for name in ["ROCR_VISIBLE_DEVICES"].into_iter().chain(hip) {
        let Some(list) = variable(name).filter(|_| !devices.is_empty()) else { continue };
        devices = pick(&devices, &list, Some(name) != hip);
        if devices.is_empty() && !list.is_empty() && !list.starts_with('-') {
            complain(format_args!("{name} is {list:?}, which hides every virtual GPU; unset it, or give --devices"));
        }
    }
    devices
}

/// A list ends at its first entry that is no device. ROCr allows spaces and ends at a repeat, and HIP skips a repeat.
fn pick(devices: &[u32], list: &str, is_rocr: bool) -> Vec<u32> {
    let mut picked = Vec::new();
    for entry in list.split(',').map(|entry| if is_rocr { entry.trim() } else { entry }) {
        match entry.parse().ok().and_then(|index: usize| devices.get(index)) {
            Some(device) if !picked.contains(device) => picked.push(*device),
            Some(_) if !is_rocr => {}
            _ => break,
        }
    }
    picked
}

fn variable(name: &str) -> Option<String> {
    Some(std::env::var_os(name)?.to_string_lossy().into_owned())
}
