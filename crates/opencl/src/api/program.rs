//! Programs. Each build ends before its call returns.

use lanedb_hip::driver::{In, Out, Text};
use opencl_sys::*;

use crate::call::{Answer, conclude};
use crate::lock;
use crate::objects::{Binary, Context, Handle, Program, Ref, Task, create, get, release, retain};
use crate::status::{Result, require, valid};

type Notify = Option<extern "C" fn(Handle, u64)>;

/// Checks the parameters that all calls which build have, and gives the options.
fn check_build(
    context: &Context,
    count: u32,
    devices: In<Handle>,
    options: Text,
    notify: Notify,
    data: u64,
) -> Result<String> {
    valid((count == 0) == devices.is_null() && (notify.is_some() || data == 0))?;
    // SAFETY: the caller passes `count` devices.
    unsafe { devices.list(count as usize) }?.into_iter().try_for_each(|device| context.device(device).map(drop))?;
    Ok(options.get().map(|options| options.to_string_lossy().into_owned()).unwrap_or_default())
}

fn run(program: &Ref<Program>, task: Task, options: String, notify: Notify, data: u64) -> Result {
    let result = program.run(task, options);
    notify.into_iter().for_each(|notify| notify(program.handle, data));
    result
}

fn read_programs(count: u32, list: In<Handle>) -> Result<Vec<Ref<Program>>> {
    valid((count == 0) == list.is_null())?;
    // SAFETY: the caller passes `count` programs.
    unsafe { list.list(count as usize) }?.into_iter().map(get).collect()
}

creators! {
    fn clCreateProgramWithSource(context: Handle, count: u32, strings: In<In<u8>>, lengths: In<usize>) {
        let (context, mut source) = (get(context)?, Vec::new());
        valid(count > 0)?;
        for index in 0..count as usize {
            // SAFETY: there are `count` strings, and as many lengths or none. A string with no length is terminated.
            unsafe {
                let (string, length) = (strings.at(index)?, lengths.at(index).unwrap_or(0));
                valid(!string.is_null())?;
                let bytes = (0..if length == 0 { usize::MAX } else { length }).map_while(|at| string.at(at).ok());
                // Programs often count the terminator too.
                source.extend(bytes.take_while(|&byte| byte != 0));
            }
        }
        Ok(create(Program::new(context, Some(source), None)).handle)
    }

    fn clCreateProgramWithBinary(
        context: Handle, count: u32, devices: In<Handle>, lengths: In<usize>, binaries: In<In<u8>>, each: Out<cl_int>,
    ) {
        let (context, mut read) = (get::<Context>(context)?, Vec::new());
        for index in 0..count as usize {
            // SAFETY: each array has `count` entries, and each binary its length.
            read.push(unsafe {
                context.device(devices.at(index)?)?;
                binaries.at(index)?.list(lengths.at(index)?).map(|bytes| Binary(bytes.into()))
            });
        }
        let status = |binary: &std::result::Result<Binary, _>| match binary {
            Ok(binary) if binary.kind() != CL_PROGRAM_BINARY_TYPE_NONE => CL_SUCCESS,
            Ok(binary) if !binary.0.is_empty() => CL_INVALID_BINARY,
            _ => CL_INVALID_VALUE,
        };
        if !each.is_null() {
            // SAFETY: it has `count` entries.
            unsafe { each.set_all(read.iter().map(status)) }?;
        }
        read.iter().map(status).try_for_each(|code| require(code == CL_SUCCESS, code))?;
        let binary = read.into_iter().flatten().next().ok_or(CL_INVALID_VALUE)?;
        Ok(create(Program::new(context, None, Some(binary))).handle)
    }
}

/// Unlike the others, it gives a program even if it fails, for its log.
pub extern "C" fn clLinkProgram(
    context: Handle,
    count: u32,
    devices: In<Handle>,
    options: Text,
    input_count: u32,
    inputs: In<Handle>,
    notify: Notify,
    data: u64,
    status: Out<cl_int>,
) -> Handle {
    let mut made = 0;
    let ((), code) = conclude("clLinkProgram", || {
        let context = get::<Context>(context)?;
        let options = check_build(&context, count, devices, options, notify, data)?;
        let bitcode = |program: Ref<Program>| lock(&program.build).binary.as_ref().and_then(Binary::bitcode);
        let modules: Option<Vec<_>> = read_programs(input_count, inputs)?.into_iter().map(bitcode).collect();
        let modules = valid(input_count > 0).and(modules.ok_or(CL_INVALID_OPERATION.into()))?;
        let program = create(Program::new(context, None, None));
        made = program.handle;
        run(&program, Task::Link(modules), options, notify, data)
    });
    status.offer(code);
    made
}

actions! {
    fn clRetainProgram(program: Handle) {
        retain::<Program>(program)
    }

    fn clReleaseProgram(program: Handle) {
        release::<Program>(program)
    }

    fn clBuildProgram(program: Handle, count: u32, devices: In<Handle>, options: Text, notify: Notify, data: u64) {
        let program = get::<Program>(program)?;
        let options = check_build(&program.context, count, devices, options, notify, data)?;
        run(&program, Task::Build, options, notify, data)
    }

    fn clCompileProgram(
        program: Handle, count: u32, devices: In<Handle>, options: Text,
        header_count: u32, headers: In<Handle>, names: In<Text>, notify: Notify, data: u64,
    ) {
        let program = get::<Program>(program)?;
        let options = check_build(&program.context, count, devices, options, notify, data)?;
        require(program.source.is_some(), CL_INVALID_OPERATION)?;
        // SAFETY: each header has a name.
        let names = unsafe { names.list(header_count as usize) }?;
        let header = |(name, header): (&Text, Ref<Program>)| {
            Ok((name.get()?.to_string_lossy().into_owned(), header.source.clone().ok_or(CL_INVALID_OPERATION)?))
        };
        let headers = names.iter().zip(read_programs(header_count, headers)?).map(header).collect::<Result<_>>()?;
        run(&program, Task::Compile(headers), options, notify, data)
    }

    fn clGetProgramInfo(program: Handle, name: cl_program_info, room: usize, value: Out<u8>, size: Out<usize>) {
        let program = get::<Program>(program)?;
        let (devices, binary) = (program.context.devices.len(), lock(&program.build).binary.clone());
        let binary = binary.as_ref().map_or(&[][..], |binary| &binary.0);
        let answer: Answer = match name {
            CL_PROGRAM_REFERENCE_COUNT => program.count().into(),
            CL_PROGRAM_CONTEXT => program.context.handle.into(),
            CL_PROGRAM_NUM_DEVICES => (devices as u32).into(),
            CL_PROGRAM_DEVICES => program.context.device_handles().into(),
            CL_PROGRAM_SOURCE => Answer(program.source.iter().flatten().copied().chain([0]).collect()),
            CL_PROGRAM_IL => Answer(Vec::new()),
            CL_PROGRAM_BINARY_SIZES => vec![binary.len() as u64; devices].into(),
            CL_PROGRAM_NUM_KERNELS => (program.executable()?.kernel_names.len() as u64).into(),
            CL_PROGRAM_KERNEL_NAMES => program.executable()?.kernel_names.join(";").into(),
            CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => false.into(),
            CL_PROGRAM_BINARIES => {
                size.offer(devices * size_of::<u64>());
                valid(value.is_null() || room >= devices * size_of::<u64>())?;
                for index in 0..if value.is_null() { 0 } else { devices } {
                    // SAFETY: there is a pointer for each device, which is null or has room for its binary.
                    unsafe {
                        let to = (value.address() as *const *mut u8).add(index).read_unaligned();
                        if !to.is_null() {
                            to.copy_from(binary.as_ptr(), binary.len());
                        }
                    }
                }
                return Ok(());
            }
            _ => return Err(CL_INVALID_VALUE.into()),
        };
        // SAFETY: the caller says how much room it has.
        unsafe { answer.give(room, value, size) }
    }
}

queries! {
    fn clGetProgramBuildInfo(program: Handle, device: Handle, name: cl_program_build_info) {
        let program = get::<Program>(program)?;
        program.context.device(device)?;
        let build = lock(&program.build);
        match name {
            CL_PROGRAM_BUILD_STATUS => build.status.into(),
            CL_PROGRAM_BUILD_OPTIONS => build.options.as_str().into(),
            CL_PROGRAM_BUILD_LOG => build.log.as_str().into(),
            CL_PROGRAM_BINARY_TYPE => build.binary.as_ref().map_or(CL_PROGRAM_BINARY_TYPE_NONE, Binary::kind).into(),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => 0u64.into(),
            _ => return Err(CL_INVALID_VALUE.into()),
        }
    }
}
