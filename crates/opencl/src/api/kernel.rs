//! Kernels and their launches.

use lanedb_hip::driver::{In, Out, Text};
use opencl_sys::*;

use super::queue::{Events, enqueue};
use crate::lock;
use crate::objects::{Grid, Handle, Kernel, Memory, Parameter, Program, Value, create, get, release, retain};
use crate::status::{Error, Result, require, valid};

/// What the `size` bytes at `pointer` mean to a parameter.
fn value_for(parameter: &Parameter, size: u64, pointer: In<u8>) -> Result<Value> {
    let kind = parameter.field("value_kind");
    if kind == "dynamic_shared_pointer" {
        require(pointer.is_null(), CL_INVALID_ARG_VALUE)?;
        return require(size > 0, CL_INVALID_ARG_SIZE).map(|()| Value::Local(size));
    }
    if size != parameter.span.size {
        let reason = format_args!("{} has {} bytes, and is given {size}", parameter.field("name"), parameter.span.size);
        return Err(Error::because(CL_INVALID_ARG_SIZE, reason));
    }
    require(!pointer.is_null() || kind == "global_buffer", CL_INVALID_ARG_VALUE)?;
    // SAFETY: the caller passes `size` bytes.
    let bytes = unsafe { pointer.list(size as usize) }.unwrap_or_else(|_| vec![0; size as usize]);
    let handle = bytes.first_chunk().map_or(0, |&bytes| Handle::from_ne_bytes(bytes));
    match kind {
        "sampler" => get(handle).map(Value::Sampler),
        "image" => {
            let image = get::<Memory>(handle)?;
            let picture = image.picture.as_ref().ok_or(CL_INVALID_MEM_OBJECT)?;
            let forbidden = match parameter.field("access") {
                "read_only" => CL_MEM_WRITE_ONLY,
                "write_only" => CL_MEM_READ_ONLY,
                _ => CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY,
            };
            let type_name = match picture.kind {
                CL_MEM_OBJECT_IMAGE1D => "image1d_t",
                CL_MEM_OBJECT_IMAGE1D_BUFFER => "image1d_buffer_t",
                CL_MEM_OBJECT_IMAGE1D_ARRAY => "image1d_array_t",
                CL_MEM_OBJECT_IMAGE2D => "image2d_t",
                CL_MEM_OBJECT_IMAGE2D_ARRAY => "image2d_array_t",
                _ => "image3d_t",
            };
            // The name may be a typedef's.
            let declared = parameter.field("type_name");
            let is_other_type = declared.starts_with("image") && declared.ends_with("_t") && declared != type_name;
            require(image.flags & forbidden == 0 && !is_other_type, CL_INVALID_ARG_VALUE)
                .map(|()| Value::Memory(handle))
        }
        "global_buffer" if handle != 0 => {
            require(get::<Memory>(handle)?.picture.is_none(), CL_INVALID_MEM_OBJECT).map(|()| Value::Memory(handle))
        }
        _ => Ok(Value::Bytes(bytes)),
    }
}

fn launch(queue: Handle, kernel: Handle, kind: cl_command_type, grid: Result<Grid>, events: Events) -> Result {
    enqueue(queue, events, |queue| {
        let kernel = get::<Kernel>(kernel)?;
        require(kernel.program.context == queue.context, CL_INVALID_CONTEXT)?;
        kernel.launch(queue, &grid?, kind)
    })
}

creators! {
    fn clCreateKernel(program: Handle, name: Text) {
        Ok(create(Kernel::new(get(program)?, &name.get()?.to_string_lossy())?).handle)
    }

    fn clCloneKernel(kernel: Handle) {
        let kernel = get::<Kernel>(kernel)?;
        let copy = Kernel::new(kernel.program.clone(), &kernel.name)?;
        lock(&copy.values).clone_from(&lock(&kernel.values));
        Ok(create(copy).handle)
    }
}

actions! {
    fn clCreateKernelsInProgram(program: Handle, room: u32, kernels: Out<Handle>, count: Out<u32>) {
        let program = get::<Program>(program)?;
        let names = &program.executable()?.kernel_names;
        if !kernels.is_null() {
            valid(names.len() <= room as usize)?;
            let all = names.iter().map(|name| Kernel::new(program.clone(), name)).collect::<Result<Vec<_>>>()?;
            // SAFETY: there is room for all.
            unsafe { kernels.set_all(all.into_iter().map(|kernel| create(kernel).handle)) }?;
        }
        count.offer(names.len() as u32);
        Ok(())
    }

    fn clRetainKernel(kernel: Handle) {
        retain::<Kernel>(kernel)
    }

    fn clReleaseKernel(kernel: Handle) {
        release::<Kernel>(kernel)
    }

    fn clSetKernelArg(kernel: Handle, index: u32, size: u64, pointer: In<u8>) {
        let kernel = get::<Kernel>(kernel)?;
        let value = value_for(kernel.parameters.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)?, size, pointer)?;
        lock(&kernel.values)[index as usize] = Some(value);
        Ok(())
    }

    fn clEnqueueNDRangeKernel(
        queue: Handle, kernel: Handle, dimensions: u32, offset: In<u64>, size: In<u64>, group: In<u64>,
        count: u32, waits: In<Handle>, event: Out<Handle>,
    ) {
        let grid = require((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION).map(|()| {
            // SAFETY: each is null or has a number for each dimension.
            let [offset, size, group] = [offset, size, group].map(|it| unsafe { it.list(dimensions as usize) }.ok());
            Grid { offset: offset.unwrap_or_default(), size: size.unwrap_or_else(|| vec![0]), group }
        });
        launch(queue, kernel, CL_COMMAND_NDRANGE_KERNEL, grid, Events(count, waits, event))
    }

    fn clEnqueueTask(queue: Handle, kernel: Handle, count: u32, waits: In<Handle>, event: Out<Handle>) {
        let grid = Grid { offset: Vec::new(), size: vec![1], group: Some(vec![1]) };
        launch(queue, kernel, CL_COMMAND_TASK, Ok(grid), Events(count, waits, event))
    }
}

queries! {
    fn clGetKernelInfo(kernel: Handle, name: cl_kernel_info) {
        let kernel = get::<Kernel>(kernel)?;
        match name {
            CL_KERNEL_FUNCTION_NAME => kernel.name.as_str().into(),
            CL_KERNEL_NUM_ARGS => (kernel.parameters.len() as u32).into(),
            CL_KERNEL_REFERENCE_COUNT => kernel.count().into(),
            CL_KERNEL_CONTEXT => kernel.program.context.handle.into(),
            CL_KERNEL_PROGRAM => kernel.program.handle.into(),
            CL_KERNEL_ATTRIBUTES => kernel.attributes().into(),
            _ => return Err(CL_INVALID_VALUE.into()),
        }
    }

    fn clGetKernelArgInfo(kernel: Handle, index: u32, name: cl_kernel_arg_info) {
        let kernel = get::<Kernel>(kernel)?;
        let parameter = kernel.parameters.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)?;
        match name {
            CL_KERNEL_ARG_NAME => parameter.field("name").into(),
            CL_KERNEL_ARG_TYPE_NAME => parameter.field("type_name").into(),
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => Into::into(match (parameter.field("value_kind"), parameter.field("address_space")) {
                ("global_buffer", "constant") => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                ("global_buffer" | "image", _) => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                ("dynamic_shared_pointer", _) => CL_KERNEL_ARG_ADDRESS_LOCAL,
                _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => Into::into(match parameter.field("access") {
                "read_only" => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                "write_only" => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                "read_write" => CL_KERNEL_ARG_ACCESS_READ_WRITE,
                _ => CL_KERNEL_ARG_ACCESS_NONE,
            }),
            CL_KERNEL_ARG_TYPE_QUALIFIER => {
                let all = [
                    ("is_const", CL_KERNEL_ARG_TYPE_CONST),
                    ("is_restrict", CL_KERNEL_ARG_TYPE_RESTRICT),
                    ("is_volatile", CL_KERNEL_ARG_TYPE_VOLATILE),
                ];
                all.iter().filter(|(field, _)| parameter.field(field) == "true").map(|&(_, bit)| u64::from(bit)).sum::<u64>().into()
            }
            _ => return Err(CL_INVALID_VALUE.into()),
        }
    }

    fn clGetKernelWorkGroupInfo(kernel: Handle, device: Handle, name: cl_kernel_work_group_info) {
        let kernel = get::<Kernel>(kernel)?;
        if device != 0 || kernel.program.context.devices.len() > 1 {
            kernel.program.context.device(device)?;
        }
        match name {
            CL_KERNEL_WORK_GROUP_SIZE => u64::from(kernel.facts.largest_block).into(),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => kernel.required_group().unwrap_or_default().to_vec().into(),
            CL_KERNEL_LOCAL_MEM_SIZE => kernel.local_memory(&lock(&kernel.values), 0).1.into(),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => u64::from(kernel.facts.chip.wave_width).into(),
            CL_KERNEL_PRIVATE_MEM_SIZE => u64::from(kernel.facts.private_size).into(),
            _ => return Err(CL_INVALID_VALUE.into()),
        }
    }
}
