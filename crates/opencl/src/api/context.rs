//! Contexts. A kernel's fault ends the program, so a context's callback for errors is never called.

use lanedb_hip::driver::In;
use opencl_sys::*;

use super::platform::devices_of;
use crate::call::{pairs, properties};
use crate::objects::{Context, Device, Handle, Platform, create, get, release, retain};
use crate::status::{Result, require, valid};

fn create_context(
    list: In<u64>,
    handles: impl FnOnce() -> Result<Vec<Handle>>,
    callback: u64,
    data: u64,
) -> Result<Handle> {
    let properties = properties(list);
    for &[name, value] in pairs(&properties, CL_INVALID_PROPERTY)? {
        match name as cl_context_properties {
            CL_CONTEXT_PLATFORM => require(value == Platform::handle(), CL_INVALID_PLATFORM)?,
            name => require(name == CL_CONTEXT_INTEROP_USER_SYNC && value <= 1, CL_INVALID_PROPERTY)?,
        }
    }
    valid(callback != 0 || data == 0)?;
    let mut devices = Vec::new();
    for handle in handles()? {
        let device = get::<Device>(handle)?;
        devices.extend((!devices.contains(&device)).then_some(device));
    }
    valid(!devices.is_empty())?;
    Ok(create(Context { devices, properties, destructors: Default::default() }).handle)
}

creators! {
    fn clCreateContext(list: In<u64>, count: u32, devices: In<Handle>, callback: u64, data: u64) {
        // SAFETY: the caller passes `count` devices.
        create_context(list, || Ok(unsafe { devices.list(count as usize) }?), callback, data)
    }

    fn clCreateContextFromType(list: In<u64>, types: cl_device_type, callback: u64, data: u64) {
        create_context(list, || devices_of(types), callback, data)
    }
}

actions! {
    fn clRetainContext(context: Handle) {
        retain::<Context>(context)
    }

    fn clReleaseContext(context: Handle) {
        release::<Context>(context)
    }

    fn clSetContextDestructorCallback(context: Handle, function: Option<extern "C" fn(Handle, u64)>, data: u64) {
        get::<Context>(context)?.destructors.add(function, data)
    }
}

queries! {
    fn clGetContextInfo(context: Handle, name: cl_context_info) {
        let context = get::<Context>(context)?;
        match name {
            CL_CONTEXT_REFERENCE_COUNT => context.count().into(),
            CL_CONTEXT_NUM_DEVICES => (context.devices.len() as u32).into(),
            CL_CONTEXT_DEVICES => context.device_handles().into(),
            CL_CONTEXT_PROPERTIES => context.properties.clone().into(),
            _ => return Err(CL_INVALID_VALUE.into()),
        }
    }
}
