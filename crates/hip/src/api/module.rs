//! The module API, and what a kernel is like.

use std::ffi::{OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

use super::current_device;
use crate::ffi::{Out, Text};
use crate::runtime::{Handle, finish_all, with};
use crate::status::{Error, Result, valid};

/// `hipFuncAttributes`.
#[derive(Default)]
#[repr(C)]
struct Attributes {
    binary_version: u32,
    cache_mode: u32,
    constant_size: u64,
    private_size: u64,
    largest_dynamic_shared_size: u32,
    largest_block: u32,
    registers: u32,
    carveout: u32,
    ptx_version: u32,
    shared_size: u64,
}

fn attributes(function: u64) -> Result<Attributes> {
    let kernel = with(|gpu| gpu.kernel(function, current_device()))?;
    let facts = &kernel.facts;
    Ok(Attributes {
        binary_version: 90,
        ptx_version: 90,
        private_size: facts.private_size.into(),
        largest_dynamic_shared_size: facts.largest_dynamic_shared(),
        largest_block: facts.largest_block,
        registers: facts.registers,
        shared_size: facts.shared_size.into(),
        ..Attributes::default()
    })
}

/// One `hipFunction_attribute`.
pub fn attribute(function: u64, which: u32) -> Result<u32> {
    let all = attributes(function)?;
    let by_number = [
        all.largest_block,
        all.shared_size as u32,
        all.constant_size as u32,
        all.private_size as u32,
        all.registers,
        all.ptx_version,
        all.binary_version,
        all.cache_mode,
        all.largest_dynamic_shared_size,
        all.carveout,
    ];
    by_number.get(which as usize).copied().ok_or(Error::InvalidValue)
}

/// A kernel may always use all shared memory, and there is no cache to carve it from.
pub fn set_attribute(function: u64, which: u32, value: i32) -> Result {
    let largest = attributes(function)?.largest_dynamic_shared_size as i32;
    valid(which == 8 && (0..=largest).contains(&value) || which == 9 && (-1..=100).contains(&value))
}

pub fn load_file(out: &Out<Handle>, path: Text, if_absent: Error) -> Result {
    valid(!path.get()?.is_empty())?;
    let image = std::fs::read(OsStr::from_bytes(path.get()?.to_bytes())).map_err(|_| if_absent)?;
    if image.is_empty() { Err(Error::InvalidImage) } else { load(out, image.as_ptr() as u64, image.len() as u64) }
}

pub fn load(out: &Out<Handle>, image: u64, size: u64) -> Result {
    valid(image != 0).and_then(|()| out.fill(|| with(|gpu| gpu.load_module(image, size, current_device()))))
}

/// The name lasts as long as the kernel's module.
#[unsafe(no_mangle)]
extern "C" fn hipKernelNameRef(function: u64) -> *const c_char {
    with(|gpu| gpu.kernel(function, current_device())).map_or(std::ptr::null(), |kernel| kernel.name.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn hipKernelNameRefByPtr(function: u64, _stream: Handle) -> *const c_char {
    hipKernelNameRef(function)
}

exports! {
    fn hipModuleLoad(out: Out<Handle>, path: Text) {
        load_file(&out, path, Error::FileNotFound)
    }

    fn hipModuleLoadData & hipModuleLoadFatBinary(out: Out<Handle>, image: u64) {
        load(&out, image, u64::MAX)
    }

    /// The options are for a run-time compiler, and ROCm ignores them too.
    fn hipModuleLoadDataEx(out: Out<Handle>, image: u64, _count: u32, _options: u64, _values: u64) {
        load(&out, image, u64::MAX)
    }

    fn hipModuleUnload(module: Handle) {
        let unknown = if module == 0 { Error::InvalidHandle } else { Error::NotFound };
        finish_all().and_then(|()| with(|gpu| gpu.kernel_names(module).or(Err(unknown)).and_then(|_| gpu.unload_module(module))))
    }

    fn hipGetFuncBySymbol(out: Out<Handle>, address: u64) {
        with(|gpu| out.set(gpu.function(address, current_device())?))
    }

    fn hipModuleGetFunction(out: Out<Handle>, module: Handle, name: Text) {
        out.fill(|| with(|gpu| gpu.module_function(module, &name.get()?.to_string_lossy())))
    }

    fn hipModuleGetGlobal(address: Out<u64>, size: Out<u64>, module: Handle, name: Text) {
        let span = with(|gpu| gpu.module_variable(module, &name.get()?.to_string_lossy()))?;
        address.offer(span.address);
        size.offer(span.size);
        Ok(())
    }

    fn hipFuncGetAttributes(out: Out<Attributes>, function: u64) {
        out.fill(|| attributes(function))
    }

    fn hipFuncGetAttribute(out: Out<u32>, which: u32, function: Handle) {
        out.set(attribute(function, which)?)
    }

    fn hipFuncSetAttribute(function: u64, which: u32, value: i32) {
        set_attribute(function, which, value)
    }

    fn hipFuncSetCacheConfig(function: u64, configuration: u32) {
        attributes(function).and(valid(configuration <= 3))
    }

    fn hipFuncSetSharedMemConfig(function: u64, configuration: u32) {
        attributes(function).and(valid(configuration <= 2))
    }
}
