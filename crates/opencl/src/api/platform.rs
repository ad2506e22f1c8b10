//! The platform, and its place among the machine's others.

use std::sync::OnceLock;

use lanedb_hip::driver::{self, Out};
use lanedb_wire::variables;
use opencl_sys::*;

use crate::call::{Answer, give_list, version};
use crate::objects::{Handle, Platform};
use crate::status::{Result, require, valid};

pub const VERSION: &str = concat!("OpenCL 3.0 lanedb ", env!("CARGO_PKG_VERSION"));

/// The return address of the loader's call of its own code that finds platforms.
static LOADING: OnceLock<Option<u64>> = OnceLock::new();

/// Whether the caller is a loader that is still finding platforms. ocl-icd then sorts them by their numbers of devices.
fn is_being_ranked() -> bool {
    LOADING.get().copied().flatten().is_some_and(|address| driver::call_site().contains(&address))
}

/// The handles of the devices of these types.
pub fn devices_of(types: cl_device_type) -> Result<Vec<Handle>> {
    let known = CL_DEVICE_TYPE_DEFAULT
        | CL_DEVICE_TYPE_CPU
        | CL_DEVICE_TYPE_GPU
        | CL_DEVICE_TYPE_ACCELERATOR
        | CL_DEVICE_TYPE_CUSTOM;
    require(types == CL_DEVICE_TYPE_ALL || (types != 0 && types & !known == 0), CL_INVALID_DEVICE_TYPE)?;
    require(types & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT) != 0, CL_DEVICE_NOT_FOUND)?;
    let most = if types & CL_DEVICE_TYPE_GPU == 0 { 1 } else { usize::MAX };
    let all: Vec<_> = Platform::devices().iter().take(most).map(|device| device.handle).collect();
    require(!all.is_empty(), CL_DEVICE_NOT_FOUND).map(|()| all)
}

actions! {
    fn clGetPlatformIDs(room: u32, platforms: Out<Handle>, count: Out<u32>) {
        LOADING.get_or_init(|| driver::call_site().get(1).copied());
        valid(!platforms.is_null() || !count.is_null())?;
        // A SYCL runtime would prefer this GPU to the processor, and then give it SPIR-V, which it can't read.
        if std::fs::read_to_string("/proc/self/maps").is_ok_and(|maps| maps.contains("/libsycl.so")) {
            count.offer(0);
            return Err(CL_PLATFORM_NOT_FOUND_KHR.into());
        }
        // SAFETY: the caller says how much room it has.
        unsafe { give_list(vec![Platform::handle()], room, platforms, count) }
    }

    fn clGetDeviceIDs(platform: Handle, types: cl_device_type, room: u32, devices: Out<Handle>, count: Out<u32>) {
        Platform::check(platform)?;
        if devices.is_null() && is_being_ranked() {
            let is_first = std::env::var_os(variables::OPENCL).is_some_and(|place| place == "first");
            return Ok(count.set(if is_first { u32::MAX } else { 0 })?);
        }
        valid(!devices.is_null() || !count.is_null())?;
        count.offer(0);
        // SAFETY: the caller says how much room it has.
        unsafe { give_list(devices_of(types)?, room, devices, count) }
    }

    fn clUnloadCompiler() {
        Ok(())
    }

    fn clUnloadPlatformCompiler(platform: Handle) {
        Platform::check(platform)
    }
}

queries! {
    fn clGetPlatformInfo(platform: Handle, name: cl_platform_info) {
        Platform::check(platform)?;
        match name {
            CL_PLATFORM_PROFILE => "FULL_PROFILE".into(),
            CL_PLATFORM_VERSION => VERSION.into(),
            CL_PLATFORM_NUMERIC_VERSION => version(3, 0).into(),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => "lanedb".into(),
            CL_PLATFORM_EXTENSIONS => "cl_khr_icd".into(),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => Answer::versions([("cl_khr_icd", version(1, 0))]),
            CL_PLATFORM_HOST_TIMER_RESOLUTION => 0u64.into(),
            CL_PLATFORM_ICD_SUFFIX_KHR => "LANEDB".into(),
            _ => return Err(CL_INVALID_VALUE.into()),
        }
    }
}
