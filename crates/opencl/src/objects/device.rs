//! The platform, its devices and their contexts.

use std::sync::{LazyLock, Mutex, OnceLock};

use lanedb_hip::driver;
use opencl_sys::*;

use super::{Handle, Kind, Ref, create, get};
use crate::lock;
use crate::status::{Result, require};

const EXTENSIONS: [&str; 10] = [
    "cl_khr_icd",
    "cl_khr_byte_addressable_store",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
];

pub struct Platform;

impl Kind for Platform {
    const INVALID: cl_int = CL_INVALID_PLATFORM;
    const NAME: &str = "platform";
}

impl Platform {
    pub fn handle() -> Handle {
        static HANDLE: LazyLock<Handle> = LazyLock::new(|| create(Platform).handle);
        *HANDLE
    }

    /// Fails unless `handle` is the platform's, or null for the default one.
    pub fn check(handle: Handle) -> Result {
        require(handle == 0 || handle == Platform::handle(), CL_INVALID_PLATFORM)
    }

    /// The first call connects to the virtual GPU. There are none if that fails.
    pub fn devices() -> &'static [Ref<Device>] {
        static DEVICES: OnceLock<Vec<Ref<Device>>> = OnceLock::new();
        DEVICES.get_or_init(|| {
            let Ok((count, facts)) = driver::devices() else { return Vec::new() };
            (0..count).map(|number| create(Device { number, facts: facts.clone() })).collect()
        })
    }
}

pub struct Device {
    pub number: u32,
    pub facts: lanedb_wire::Device,
}

impl Kind for Device {
    const INVALID: cl_int = CL_INVALID_DEVICE;
    const NAME: &str = "device";
}

impl Device {
    /// The bytes that every buffer is aligned to, and every sub-buffer must be: those of a `long16`.
    pub const ALIGNMENT: u64 = 128;

    pub fn extensions(&self) -> impl Iterator<Item = &'static str> {
        EXTENSIONS.into_iter().chain(self.facts.has_images().then_some("cl_khr_3d_image_writes"))
    }

    /// The optional features of OpenCL C 3.0 that it has.
    pub fn features(&self) -> impl Iterator<Item = &'static str> {
        let of_images = ["__opencl_c_images", "__opencl_c_3d_image_writes"];
        ["__opencl_c_int64", "__opencl_c_fp64"]
            .into_iter()
            .chain(of_images.into_iter().filter(|_| self.facts.has_images()))
    }

    pub fn largest_allocation(&self) -> u64 {
        self.facts.memory / 2
    }
}

pub struct Context {
    /// There is at least one.
    pub devices: Vec<Ref<Device>>,
    pub properties: Vec<u64>,
    pub destructors: Destructors,
}

impl Kind for Context {
    const INVALID: cl_int = CL_INVALID_CONTEXT;
    const NAME: &str = "context";

    fn destroy(&mut self, handle: Handle) {
        self.destructors.run(handle);
    }
}

impl Context {
    /// The device that has its memory objects, which all the others can reach. All are the same chip.
    pub fn home(&self) -> &Device {
        &self.devices[0]
    }

    /// One of its devices.
    pub fn device(&self, handle: Handle) -> Result<Ref<Device>> {
        let device = get::<Device>(handle)?;
        require(self.devices.contains(&device), CL_INVALID_DEVICE).map(|()| device)
    }

    pub fn device_handles(&self) -> Vec<Handle> {
        self.devices.iter().map(|device| device.handle).collect()
    }
}

/// What the program wants called when an object is destroyed, each with its data.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<(Destructor, u64)>>);

type Destructor = extern "C" fn(Handle, u64);

impl Destructors {
    pub fn add(&self, function: Option<Destructor>, data: u64) -> Result {
        lock(&self.0).push((function.ok_or(CL_INVALID_VALUE)?, data));
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    /// The last one added comes first.
    pub fn run(&mut self, handle: Handle) {
        let all = std::mem::take(&mut *lock(&self.0));
        all.into_iter().rev().for_each(|(function, data)| function(handle, data));
    }
}
