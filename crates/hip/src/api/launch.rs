//! The many ways to launch a kernel.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use super::outcome::IN_CHEVRONS;
use super::request::{Pointers, Request, Source};
use crate::ffi::{Dim3, In, Out};
use crate::runtime::Handle;
use crate::status::{Error, Result, require, valid};

/// `hipLaunchAttributeCooperative`.
pub const COOPERATIVE: u32 = 2;
/// `hipLaunchAttributePriority`.
pub const PRIORITY: u32 = 8;
/// `hipSetupArgument` refuses what lies beyond this.
const LARGEST_ARGUMENTS: usize = 64 << 10;

/// What `<<<...>>>` says.
struct Configuration {
    grid: Dim3,
    block: Dim3,
    shared_size: u64,
    stream: Handle,
    arguments: Vec<u8>,
}

thread_local! {
    /// A stack, as a launch's arguments may launch kernels. It has no destructor, so that others' can launch too.
    static CONFIGURATIONS: RefCell<ManuallyDrop<Vec<Configuration>>> =
        const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

fn push(grid: Dim3, block: Dim3, shared_size: u64, stream: Handle) -> Result {
    let configuration = Configuration { grid, block, shared_size, stream, arguments: Vec::new() };
    CONFIGURATIONS.with_borrow_mut(|stack| stack.push(configuration));
    Ok(())
}

fn pop() -> Result<Configuration> {
    CONFIGURATIONS.with_borrow_mut(|stack| stack.pop()).ok_or(Error::MissingConfiguration)
}

/// `hipLaunchConfig_t`, and `HIP_LAUNCH_CONFIG` but for the width of `shared_size`.
#[repr(C)]
struct Extended<Size> {
    grid: Dim3,
    block: Dim3,
    shared_size: Size,
    stream: Handle,
    attributes: In<Attribute>,
    attribute_count: u32,
}

/// `hipLaunchAttribute`: an id, and a union of which only the first word matters here.
#[repr(C)]
struct Attribute(u32, [u64; 8]);

fn launch_extended<Size: Into<u64>>(configuration: Extended<Size>, function: u64, arguments: Source) -> Result {
    let Extended { grid, block, shared_size, stream, attributes, attribute_count } = configuration;
    // SAFETY: the configuration says how many attributes it points at.
    let attributes = unsafe { attributes.list(attribute_count as usize) }?;
    let cooperative = attributes.iter().any(|Attribute(id, value)| *id == COOPERATIVE && value[0] as u32 != 0);
    Request { cooperative, ..Request::new(function, grid, block, shared_size.into(), arguments) }.launch(stream)
}

exports! {
    fn __hipPushCallConfiguration & hipConfigureCall(grid: Dim3, block: Dim3, shared: u64, stream: Handle) {
        push(grid, block, shared, stream)
    }

    fn __hipPopCallConfiguration(grid: Out<Dim3>, block: Out<Dim3>, shared: Out<u64>, stream: Out<Handle>) {
        let last = pop()?;
        IN_CHEVRONS.set(true);
        grid.set(last.grid).and(block.set(last.block)).and(shared.set(last.shared_size)).and(stream.set(last.stream))
    }

    fn hipSetupArgument(argument: In<u8>, size: usize, offset: usize) {
        valid(offset.saturating_add(size) <= LARGEST_ARGUMENTS)?;
        CONFIGURATIONS.with_borrow_mut(|stack| {
            let bytes = &mut stack.last_mut().ok_or(Error::MissingConfiguration)?.arguments;
            bytes.resize(bytes.len().max(offset + size), 0);
            // SAFETY: the caller passes an argument of `size` bytes.
            unsafe { argument.read(&mut bytes[offset..][..size]) }
        })
    }

    fn hipLaunchByPtr(function: u64) {
        let Configuration { grid, block, shared_size, stream, arguments } = pop()?;
        Request::new(function, grid, block, shared_size, Source::Packed(arguments)).launch(stream)
    }

    fn hipLaunchKernel | hipLaunchKernel_spt(
        function: u64,
        grid: Dim3,
        block: Dim3,
        each: Pointers,
        shared: u64,
        stream: Handle,
    ) {
        Request::plain(function, grid, block, each, shared).launch(stream)
    }

    fn hipExtLaunchKernel(
        function: u64,
        grid: Dim3,
        block: Dim3,
        each: Pointers,
        shared: u64,
        stream: Handle,
        start: Handle,
        stop: Handle,
        _flags: u32,
    ) {
        Request::plain(function, grid, block, each, shared).launch_between(stream, start, stop)
    }

    fn hipLaunchCooperativeKernel | hipLaunchCooperativeKernel_spt(
        function: u64,
        grid: Dim3,
        block: Dim3,
        each: Pointers,
        shared: u32,
        stream: Handle,
    ) {
        Request::plain(function, grid, block, each, shared.into()).cooperative().launch(stream)
    }

    fn hipLaunchKernelExC(configuration: In<Extended<u64>>, function: u64, each: Pointers) {
        launch_extended(configuration.get()?, function, Source::Caller { each, extra: In::NULL })
    }

    fn hipDrvLaunchKernelEx(configuration: In<Extended<u32>>, function: Handle, each: Pointers, extra: Pointers) {
        launch_extended(configuration.get()?, function, Source::Caller { each, extra })
    }

    fn hipModuleLaunchKernel(
        function: Handle, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32, shared: u32,
        stream: Handle, each: Pointers, extra: Pointers,
    ) {
        let (grid, block) = (Dim3([x, y, z]), Dim3([width, height, depth]));
        Request::new(function, grid, block, shared.into(), Source::Caller { each, extra }).launch(stream)
    }

    /// The grid is in work-items. Both functions have C++ names too.
    fn hipExtModuleLaunchKernel
        & hipHccModuleLaunchKernel
        & _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j
        & _Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_(
        function: Handle, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32, shared_size: u64,
        stream: Handle, each: Pointers, extra: Pointers, start: Handle, stop: Handle, _flags: u32,
    ) {
        let (items, block) = ([x, y, z], [width.min(x), height.min(y), depth.min(z)]);
        require(!block.contains(&0), Error::InvalidConfiguration)?;
        let grid = Dim3([0, 1, 2].map(|axis| items[axis].div_ceil(block[axis])));
        let items = (0..3).any(|axis| !items[axis].is_multiple_of(block[axis])).then_some(items);
        let request = Request::new(function, grid, Dim3(block), shared_size, Source::Caller { each, extra });
        Request { items, ..request }.launch_between(stream, start, stop)
    }

    fn hipModuleLaunchCooperativeKernel(
        function: Handle, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32, shared: u32,
        stream: Handle, each: Pointers,
    ) {
        Request::plain(function, Dim3([x, y, z]), Dim3([width, height, depth]), each, shared.into())
            .cooperative()
            .launch(stream)
    }
}
