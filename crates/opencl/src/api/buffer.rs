//! Buffers, and what images share with them.

use lanedb_hip::driver::In;
use opencl_sys::*;

use crate::call::properties;
use crate::lock;
use crate::objects::{Context, Handle, Memory, Region, create, get, release, retain};
use crate::status::{Result, require, valid};

/// A list for a memory object, which can only be empty.
pub fn memory_properties(list: In<u64>) -> Result<Vec<u64>> {
    let properties = properties(list);
    require(properties.len() <= 1, CL_INVALID_PROPERTY).map(|()| properties)
}

fn create_buffer(context: Handle, list: In<u64>, flags: cl_mem_flags, size: u64, host: u64) -> Result<Handle> {
    let (context, properties) = (get::<Context>(context)?, memory_properties(list)?);
    Memory::check_flags(flags, host)?;
    require((1..=context.home().largest_allocation()).contains(&size), CL_INVALID_BUFFER_SIZE)?;
    let contents = (host != 0).then(|| Region::linear(host, size)).transpose()?;
    let mut memory = Memory::allocate(context, flags, [size, 1, 1], contents)?;
    memory.properties = properties;
    Ok(create(memory).handle)
}

creators! {
    fn clCreateBuffer(context: Handle, flags: cl_mem_flags, size: u64, host: u64) {
        create_buffer(context, In::NULL, flags, size, host)
    }

    fn clCreateBufferWithProperties(context: Handle, list: In<u64>, flags: cl_mem_flags, size: u64, host: u64) {
        create_buffer(context, list, flags, size, host)
    }

    fn clCreateSubBuffer(buffer: Handle, flags: cl_mem_flags, kind: cl_buffer_create_type, region: In<[u64; 2]>) {
        let parent = get::<Memory>(buffer)?;
        require(parent.parent.is_none() && parent.picture.is_none(), CL_INVALID_MEM_OBJECT)?;
        valid(kind == CL_BUFFER_CREATE_TYPE_REGION)?;
        let [offset, size] = region.get()?;
        require(size > 0, CL_INVALID_BUFFER_SIZE)?;
        Ok(create(Memory::part_of(parent, flags, offset, size)?).handle)
    }
}

actions! {
    fn clRetainMemObject(memory: Handle) {
        retain::<Memory>(memory)
    }

    fn clReleaseMemObject(memory: Handle) {
        release::<Memory>(memory)
    }

    fn clSetMemObjectDestructorCallback(memory: Handle, function: Option<extern "C" fn(Handle, u64)>, data: u64) {
        get::<Memory>(memory)?.destructors.add(function, data)
    }
}

queries! {
    fn clGetMemObjectInfo(memory: Handle, name: cl_mem_info) {
        let memory = get::<Memory>(memory)?;
        match name {
            CL_MEM_TYPE => memory.picture.as_ref().map_or(CL_MEM_OBJECT_BUFFER, |picture| picture.kind).into(),
            CL_MEM_FLAGS => memory.flags.into(),
            CL_MEM_SIZE => memory.size.into(),
            CL_MEM_HOST_PTR => memory.host.into(),
            CL_MEM_MAP_COUNT => (lock(&memory.mappings).len() as u32).into(),
            CL_MEM_REFERENCE_COUNT => memory.count().into(),
            CL_MEM_CONTEXT => memory.context.handle.into(),
            CL_MEM_ASSOCIATED_MEMOBJECT => memory.parent.as_ref().map_or(0, |parent| parent.handle).into(),
            CL_MEM_OFFSET => memory.parent.as_ref().map_or(0, |parent| memory.address - parent.address).into(),
            CL_MEM_USES_SVM_POINTER => false.into(),
            CL_MEM_PROPERTIES => memory.properties.clone().into(),
            _ => return Err(CL_INVALID_VALUE.into()),
        }
    }
}
