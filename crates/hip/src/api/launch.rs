//! The many ways to launch a kernel.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use super::occupancy::groups_per_unit;
use super::{LARGEST_BLOCK, SHARED_SIZE};
use crate::ffi::{Dim3, In, Out};
use crate::runtime::{Arguments, Gpu, Handle, KernelWork, Work, with};
use crate::status::{Error, Result, require, valid};
use crate::system::complain;

/// `HIP_LAUNCH_PARAM_BUFFER_POINTER` and `HIP_LAUNCH_PARAM_BUFFER_SIZE`.
const BUFFER_POINTER: u64 = 1;
const BUFFER_SIZE: u64 = 2;
/// `hipLaunchAttributeCooperative`.
pub const COOPERATIVE: u32 = 2;
/// The most groups in a grid.
const MOST_GROUPS: u128 = (1 << 44) - 1;
/// `hipSetupArgument` refuses what lies beyond this.
const LARGEST_ARGUMENTS: usize = 64 << 10;

/// `void **`: a pointer to each argument, or the keys and values of `extra`.
pub type Pointers = In<In<u8>>;

/// Where a launch's arguments are.
pub enum Source {
    Caller { each: Pointers, extra: Pointers },
    Packed(Vec<u8>),
}

/// A launch as the program describes it.
pub struct Request {
    function: u64,
    grid: [u32; 3],
    block: [u32; 3],
    /// The work-items along each axis, if the last groups are cut short.
    items: Option<[u32; 3]>,
    shared_size: u64,
    arguments: Source,
    cooperative: bool,
}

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

impl Request {
    pub fn new(function: u64, Dim3(grid): Dim3, Dim3(block): Dim3, shared_size: u64, arguments: Source) -> Request {
        Request { function, grid, block, items: None, shared_size, arguments, cooperative: false }
    }

    fn plain(function: u64, grid: Dim3, block: Dim3, each: Pointers, shared_size: u64) -> Request {
        Request::new(function, grid, block, shared_size, Source::Caller { each, extra: In::NULL })
    }

    fn cooperative(self) -> Request {
        Request { cooperative: true, ..self }
    }

    /// Checks the launch and copies its arguments.
    pub fn prepare(self, gpu: &mut Gpu, device: u32) -> Result<KernelWork> {
        let Request { function, grid, block, items, shared_size, cooperative, .. } = self;
        let kernel = gpu.kernel(function, device)?;
        let size = block.iter().fold(1, |size: u32, &side| size.saturating_mul(side));
        let fits = (0..3).all(|axis| grid[axis].checked_mul(block[axis]).is_some_and(|items| items > 0));
        let groups: u128 = grid.into_iter().map(u128::from).product();
        require(fits && groups <= MOST_GROUPS && (1..=LARGEST_BLOCK).contains(&size), Error::InvalidConfiguration)?;
        valid(shared_size <= SHARED_SIZE.saturating_sub(kernel.facts.shared_size).into())?;
        if size > kernel.facts.largest_block {
            let (name, largest) = (kernel.name.to_string_lossy(), kernel.facts.largest_block);
            complain(format_args!(
                "{name} is launched with {size} threads a block, and was compiled for at most {largest}"
            ));
            return Err(Error::LaunchFailure);
        }
        if items.is_some() && !gpu.allows_partial_groups(&kernel)? {
            let name = kernel.name.to_string_lossy();
            complain(format_args!(
                "{name} is launched with a partial block, and was compiled without -fno-offload-uniform-block"
            ));
            return Err(Error::InvalidValue);
        }
        if cooperative {
            let room = groups_per_unit(&kernel.facts, size, shared_size) * gpu.description()?.compute_units;
            require(groups <= room.into(), Error::CooperativeLaunchTooLarge)?;
        }
        let arguments = Arguments::new(self.arguments.gather(&kernel.facts)?);
        Ok(KernelWork {
            function,
            kernel,
            grid,
            block,
            items,
            shared_size: shared_size as u32,
            cooperative,
            priority: 0,
            arguments,
        })
    }

    fn launch(self, stream: Handle) -> Result {
        with(|gpu| {
            let device = gpu.stream(stream)?.device;
            let work = self.prepare(gpu, device)?;
            gpu.submit(stream, Work::Kernel(work))
        })
    }

    /// Either event may be null.
    fn launch_between(self, stream: Handle, start: Handle, stop: Handle) -> Result {
        let record = |event| if event == 0 { Ok(()) } else { with(|gpu| gpu.record_event(event, stream)) };
        record(start).and_then(|()| self.launch(stream)).and_then(|()| record(stop))
    }
}

impl Source {
    fn gather(self, kernel: &lanedb_wire::Kernel) -> Result<Vec<u8>> {
        let size = kernel.parameters.iter().map(|span| span.address + span.size).max().unwrap_or(0) as usize;
        let mut bytes = vec![0; size];
        match self {
            Source::Packed(packed) => bytes.iter_mut().zip(packed).for_each(|(byte, given)| *byte = given),
            Source::Caller { each, extra } if extra.is_null() => {
                for (index, span) in kernel.parameters.iter().enumerate() {
                    each.at(index)?.read(&mut bytes[span.address as usize..][..span.size as usize])?;
                }
            }
            Source::Caller { each, extra } => {
                valid(
                    each.is_null() && extra.at(0)?.address() == BUFFER_POINTER && extra.at(2)?.address() == BUFFER_SIZE,
                )?;
                let given: usize = extra.at(3)?.typed().get()?;
                if given.min(size) > 0 {
                    extra.at(1)?.read(&mut bytes[..given.min(size)])?;
                }
            }
        }
        Ok(bytes)
    }
}

fn push(grid: Dim3, block: Dim3, shared_size: u64, stream: Handle) -> Result {
    let configuration = Configuration { grid, block, shared_size, stream, arguments: Vec::new() };
    CONFIGURATIONS.with_borrow_mut(|stack| stack.push(configuration));
    Ok(())
}

fn pop() -> Result<Configuration> {
    CONFIGURATIONS.with_borrow_mut(|stack| stack.pop()).ok_or(Error::MissingConfiguration)
}

/// `hipLaunchParams`.
#[repr(C)]
struct Listed {
    function: u64,
    grid: Dim3,
    block: Dim3,
    arguments: Pointers,
    shared_size: u64,
    stream: Handle,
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
    let attributes = attributes.list(attribute_count as usize)?;
    let cooperative = attributes.iter().any(|Attribute(id, value)| *id == COOPERATIVE && value[0] as u32 != 0);
    Request { cooperative, ..Request::new(function, grid, block, shared_size.into(), arguments) }.launch(stream)
}

/// Declares launches whose grid is in work-items. Each has a C++ name too.
macro_rules! launches_by_items {
    ($($name:ident)*) => {$(exports! {
        fn $name(
            function: Handle, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32, shared_size: u64,
            stream: Handle, each: Pointers, extra: Pointers, start: Handle, stop: Handle,
        ) {
            let (items, block) = ([x, y, z], [width.min(x), height.min(y), depth.min(z)]);
            require(!block.contains(&0), Error::InvalidConfiguration)?;
            let grid = Dim3([0, 1, 2].map(|axis| items[axis].div_ceil(block[axis])));
            let items = (0..3).any(|axis| !items[axis].is_multiple_of(block[axis])).then_some(items);
            let request = Request::new(function, grid, Dim3(block), shared_size, Source::Caller { each, extra });
            Request { items, ..request }.launch_between(stream, start, stop)
        }
    })*};
}

launches_by_items! {
    hipExtModuleLaunchKernel
    hipHccModuleLaunchKernel
    _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j
    _Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_
}

exports! {
    fn __hipPushCallConfiguration(grid: Dim3, block: Dim3, shared: u64, stream: Handle) {
        push(grid, block, shared, stream)
    }

    fn hipConfigureCall(grid: Dim3, block: Dim3, shared: u64, stream: Handle) {
        push(grid, block, shared, stream)
    }

    fn __hipPopCallConfiguration(grid: Out<Dim3>, block: Out<Dim3>, shared: Out<u64>, stream: Out<Handle>) {
        let last = pop()?;
        grid.set(last.grid).and(block.set(last.block)).and(shared.set(last.shared_size)).and(stream.set(last.stream))
    }

    fn hipSetupArgument(argument: In<u8>, size: usize, offset: usize) {
        valid(offset.saturating_add(size) <= LARGEST_ARGUMENTS)?;
        CONFIGURATIONS.with_borrow_mut(|stack| {
            let bytes = &mut stack.last_mut().ok_or(Error::MissingConfiguration)?.arguments;
            bytes.resize(bytes.len().max(offset + size), 0);
            argument.read(&mut bytes[offset..][..size])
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

    fn hipExtLaunchMultiKernelMultiDevice(list: In<Listed>, count: u32) {
        valid(count > 0)?;
        list.list(count as usize)?.into_iter().try_for_each(|listed| {
            let Listed { function, grid, block, arguments, shared_size, stream } = listed;
            Request::plain(function, grid, block, arguments, shared_size).launch(stream)
        })
    }

    fn hipModuleLaunchKernel(
        function: Handle,
        x: u32,
        y: u32,
        z: u32,
        width: u32,
        height: u32,
        depth: u32,
        shared: u32,
        stream: Handle,
        each: Pointers,
        extra: Pointers,
    ) {
        let (grid, block) = (Dim3([x, y, z]), Dim3([width, height, depth]));
        Request::new(function, grid, block, shared.into(), Source::Caller { each, extra }).launch(stream)
    }

    fn hipModuleLaunchCooperativeKernel(
        function: Handle,
        x: u32,
        y: u32,
        z: u32,
        width: u32,
        height: u32,
        depth: u32,
        shared: u32,
        stream: Handle,
        each: Pointers,
    ) {
        Request::plain(function, Dim3([x, y, z]), Dim3([width, height, depth]), each, shared.into())
            .cooperative()
            .launch(stream)
    }
}
