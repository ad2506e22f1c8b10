//! The kinds of graph node: adding one, and reading and changing its parameters.

use super::copy::{Copy3D, DriverCopy3D, driver_copy_3d, from_symbol, to_symbol};
use super::cuda::is_cuda;
use super::launch::{COOPERATIVE, PRIORITY};
use super::pool::PoolProperties;
use super::request::{Pointers, Request, Source};
use super::stream_values::{BatchParameters, describe};
use super::{current_device, fill};
use crate::ffi::{Dim3, HostFunction, In, Opaque, Out};
use crate::runtime::{AccessWindow, Callback, Fill, Handle, KernelWork, MemoryKind, Transfer, Work, with};
use crate::status::{Error, Result, valid};

/// `hipKernelNodeAttributeAccessPolicyWindow`.
const ACCESS_WINDOW: u32 = 1;

/// `hipKernelNodeParams`. What `each` is depends on the way that it goes.
#[repr(C)]
struct KernelParameters<Each> {
    block: Dim3,
    extra: Pointers,
    function: u64,
    grid: Dim3,
    each: Each,
    shared_size: u32,
}

/// `hipMemsetParams`.
#[repr(C)]
struct FillParameters {
    address: u64,
    element_size: u32,
    height: u64,
    pitch: u64,
    value: u32,
    width: u64,
}

/// `hipHostNodeParams`.
#[repr(C)]
struct HostParameters(Option<HostFunction>, u64);

/// `hipMemAllocNodeParams`.
#[derive(Clone, Copy)]
#[repr(C)]
struct AllocationParameters {
    pool: PoolProperties,
    access: [u64; 2],
    size: u64,
    address: u64,
}

fn kernel(parameters: In<KernelParameters<Pointers>>) -> Result<Work> {
    let KernelParameters { block, extra, function, grid, each, shared_size } = parameters.get()?;
    let request = Request::new(function, grid, block, shared_size.into(), Source::Caller { each, extra });
    with(|gpu| request.prepare(gpu, current_device())).map(Work::Kernel)
}

fn describe_kernel(work: &KernelWork) -> KernelParameters<*const u64> {
    let &KernelWork { function, grid, block, shared_size, .. } = work;
    let each = work.arguments.pointers(&work.kernel);
    KernelParameters { block: Dim3(block), extra: In::NULL, function, grid: Dim3(grid), each, shared_size }
}

fn copy(parameters: In<Copy3D>) -> Result<Work> {
    parameters.get()?.transfer().map(Work::Copy)
}

fn fill(parameters: In<FillParameters>) -> Result<Work> {
    let FillParameters { address, element_size, height, pitch, value, width } = parameters.get()?;
    valid(matches!(element_size, 1 | 2 | 4) && width > 0 && height > 0)?;
    Ok(Work::Fill(match height {
        1 => fill::linear(address, value, element_size as u8, width),
        _ => fill::rows(address, pitch, value, element_size as u8, [width, height]),
    }))
}

fn describe_fill(Fill { to, extent: [bytes, height, _], value, width }: Fill) -> FillParameters {
    let (address, pitch) = (to.address, to.row_pitch);
    FillParameters { address, element_size: width.into(), height, pitch, value, width: bytes / u64::from(width) }
}

fn host(parameters: In<HostParameters>) -> Result<Work> {
    let HostParameters(function, data) = parameters.get()?;
    Ok(Work::Host(Callback::Host { function: function.ok_or(Error::InvalidValue)?, data }))
}

/// The memory exists from now on, so that every launch finds it at the address that other nodes are given.
fn allocation(parameters: &Out<AllocationParameters>) -> Result<Work> {
    let given = parameters.get()?;
    valid(given.size > 0)?;
    let address = with(|gpu| {
        gpu.allocate(given.size, MemoryKind::Device, given.pool.device(gpu).or(Err(Error::InvalidValue))?, 0)
    })?;
    parameters.set(AllocationParameters { address, ..given }).map(|()| Work::Allocate(address))
}

/// `hipGraphNodeParams`: a type, then a union at byte 16.
fn any(parameters: In<u8>) -> Result<Work> {
    // SAFETY: the caller passes a whole `hipGraphNodeParams`, and each arm reads the member that its type names.
    unsafe {
        let union = parameters.skip(16);
        match parameters.cast::<u32>().get()? {
            0 => kernel(union.cast()),
            1 => copy(union.skip(16).cast()),
            2 => fill(union.cast()),
            3 => host(union.cast()),
            4 => union.cast().get().map(Work::Child),
            5 => Ok(Work::Empty),
            6 => union.cast().get().map(Work::WaitEvent),
            7 => union.cast().get().map(Work::RecordEvent),
            10 => allocation(&union.writable()),
            11 => union.cast().get().map(Work::Free),
            _ => Err(Error::InvalidValue),
        }
    }
}

fn add(
    out: &Out<Handle>,
    graph: Handle,
    after: In<Handle>,
    count: usize,
    work: impl FnOnce() -> Result<Work>,
) -> Result {
    out.fill(|| {
        // SAFETY: every call that adds a node passes `count` dependencies.
        let (after, work) = (unsafe { after.list(count) }?, work()?);
        with(|gpu| gpu.add_node(graph, after, work))
    })
}

/// Stores what `read` makes of a node's work, if that is of the kind that it expects.
fn get<T>(node: Handle, out: &Out<T>, read: impl FnOnce(&Work) -> Option<T>) -> Result {
    with(|gpu| out.set(read(&gpu.node(node)?.work).ok_or(Error::InvalidValue)?))
}

fn kernel_in(node: Handle) -> Result<KernelWork> {
    with(|gpu| if let Work::Kernel(work) = &gpu.node(node)?.work { Ok(work.clone()) } else { Err(Error::InvalidValue) })
}

fn copy_in(node: Handle) -> Result<Transfer> {
    with(|gpu| if let Work::Copy(transfer) = gpu.node(node)?.work { Ok(transfer) } else { Err(Error::InvalidValue) })
}

/// A copy of nothing, or to where it is from, can be added to a graph. ROCm lets no node be changed to one.
fn check_change(work: &Work) -> Result {
    let is_idle =
        |copy: &Transfer| matches!(copy.extent, [size, 1, 1] if size == 0 || copy.to.address == copy.from.address);
    valid(is_cuda() || !matches!(work, Work::Copy(copy) if is_idle(copy)))
}

fn set(node: Handle, work: Work) -> Result {
    check_change(&work).and_then(|()| with(|gpu| gpu.set_work(node, work)))
}

/// Gives an executable graph's copy of a node other work.
fn update(executable: Handle, node: Handle, work: Work) -> Result {
    check_change(&work)?;
    with(|gpu| {
        let node = gpu.executable_node(executable, node)?;
        match (&gpu.node(node)?.work, &work) {
            // ROCm doesn't even let a direction be spelled another way.
            (Work::Copy(old), Work::Copy(new)) if old.opposes(new) || old.kind != new.kind && !is_cuda() => {
                return Err(Error::InvalidValue.misuse("an executable graph's copy can't change its direction", None));
            }
            (&Work::Child(old), &Work::Child(new)) if gpu.mismatch(old, new)?.is_some() => {
                return Err(Error::Unknown.misuse("an executable graph's child can't change its shape", None));
            }
            _ => {}
        }
        gpu.set_work(node, work)
    })
}

fn set_kernel(node: Handle, work: KernelWork) -> Result {
    with(|gpu| gpu.set_work(node, Work::Kernel(work)))
}

/// Declares the functions that add a node, set it in a graph and set it in an executable graph, which all end in the
/// same parameters.
macro_rules! nodes {
    ($(($($argument:ident: $kind:ty),*) => $work:expr; $add:ident, $set:tt, $set_executable:tt;)*) => {$(
        exports! {
            fn $add(out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, $($argument: $kind),*) {
                add(&out, graph, after, count, || $work)
            }
        }
        nodes!(@set $set ($($argument: $kind),*) $work);
        nodes!(@set_executable $set_executable ($($argument: $kind),*) $work);
    )*};
    (@$which:ident _ $($rest:tt)*) => {};
    (@set $name:ident ($($argument:ident: $kind:ty),*) $work:expr) => {
        exports! {
            fn $name(node: Handle, $($argument: $kind),*) {
                $work.and_then(|work| set(node, work))
            }
        }
    };
    (@set_executable $name:ident ($($argument:ident: $kind:ty),*) $work:expr) => {
        exports! {
            fn $name(executable: Handle, node: Handle, $($argument: $kind),*) {
                $work.and_then(|work| update(executable, node, work))
            }
        }
    };
}

nodes! {
    (parameters: In<u8>) => any(parameters);
    hipGraphAddNode, hipGraphNodeSetParams, hipGraphExecNodeSetParams;

    (parameters: In<KernelParameters<Pointers>>) => kernel(parameters);
    hipGraphAddKernelNode, hipGraphKernelNodeSetParams, hipGraphExecKernelNodeSetParams;

    (parameters: In<Copy3D>) => copy(parameters);
    hipGraphAddMemcpyNode, hipGraphMemcpyNodeSetParams, hipGraphExecMemcpyNodeSetParams;

    (parameters: In<u8>, _context: u64) => driver_copy_3d(parameters).map(Work::Copy);
    hipDrvGraphAddMemcpyNode, hipDrvGraphMemcpyNodeSetParams, hipDrvGraphExecMemcpyNodeSetParams;

    (to: u64, from: u64, size: u64, kind: u32) => Ok(Work::Copy(Transfer::linear(to, from, size, kind)));
    hipGraphAddMemcpyNode1D, hipGraphMemcpyNodeSetParams1D, hipGraphExecMemcpyNodeSetParams1D;

    (symbol: u64, from: u64, size: u64, offset: u64, kind: u32)
        => to_symbol(symbol, from, size, offset, kind).map(Work::Copy);
    hipGraphAddMemcpyNodeToSymbol, hipGraphMemcpyNodeSetParamsToSymbol, hipGraphExecMemcpyNodeSetParamsToSymbol;

    (to: u64, symbol: u64, size: u64, offset: u64, kind: u32)
        => from_symbol(to, symbol, size, offset, kind).map(Work::Copy);
    hipGraphAddMemcpyNodeFromSymbol, hipGraphMemcpyNodeSetParamsFromSymbol, hipGraphExecMemcpyNodeSetParamsFromSymbol;

    (parameters: In<FillParameters>) => fill(parameters);
    hipGraphAddMemsetNode, hipGraphMemsetNodeSetParams, hipGraphExecMemsetNodeSetParams;

    (parameters: In<FillParameters>, _context: u64) => fill(parameters);
    hipDrvGraphAddMemsetNode, _, hipDrvGraphExecMemsetNodeSetParams;

    (parameters: In<BatchParameters<In<[u64; 6]>>>) => parameters.get().and_then(BatchParameters::work);
    hipGraphAddBatchMemOpNode, hipGraphBatchMemOpNodeSetParams, hipGraphExecBatchMemOpNodeSetParams;

    (parameters: In<HostParameters>) => host(parameters);
    hipGraphAddHostNode, hipGraphHostNodeSetParams, hipGraphExecHostNodeSetParams;

    (child: Handle) => Ok(Work::Child(child));
    hipGraphAddChildGraphNode, _, hipGraphExecChildGraphNodeSetParams;

    (event: Handle) => Ok(Work::RecordEvent(event));
    hipGraphAddEventRecordNode, hipGraphEventRecordNodeSetEvent, hipGraphExecEventRecordNodeSetEvent;

    (event: Handle) => Ok(Work::WaitEvent(event));
    hipGraphAddEventWaitNode, hipGraphEventWaitNodeSetEvent, hipGraphExecEventWaitNodeSetEvent;

    () => Ok(Work::Empty);
    hipGraphAddEmptyNode, _, _;

    (parameters: Out<AllocationParameters>) => allocation(&parameters);
    hipGraphAddMemAllocNode, _, _;

    (address: u64) => Ok(Work::Free(address));
    hipGraphAddMemFreeNode, _, _;

    (address: u64) => Ok(Work::Free(address));
    hipDrvGraphAddMemFreeNode, _, _;
}

exports! {
    fn hipGraphKernelNodeGetParams(node: Handle, out: Out<KernelParameters<*const u64>>) {
        out.set(describe_kernel(&kernel_in(node)?))
    }

    fn hipGraphKernelNodeGetAttribute(node: Handle, attribute: u32, out: Out<Opaque>) {
        let KernelWork { cooperative, hints, .. } = kernel_in(node)?;
        // SAFETY: the caller passes a union that has both.
        let (number, window) = unsafe { (out.cast::<i32>(), out.cast::<AccessWindow>()) };
        match attribute {
            ACCESS_WINDOW => window.set(hints.window),
            COOPERATIVE => number.set(cooperative.into()),
            PRIORITY => number.set(hints.priority),
            _ => Err(Error::InvalidValue),
        }
    }

    fn hipGraphKernelNodeSetAttribute(node: Handle, attribute: u32, value: In<u8>) {
        const PERSISTING: u32 = 2;
        let mut work = kernel_in(node)?;
        // SAFETY: the caller passes a union that has both.
        let (number, window) = unsafe { (value.cast::<i32>(), value.cast::<AccessWindow>()) };
        match attribute {
            ACCESS_WINDOW => {
                let window = window.get()?;
                // `accessPolicyMaxWindowSize` is 0.
                valid((0.0..=1.0).contains(&window.hit_ratio) && window.on_miss != PERSISTING && window.size == 0)?;
                work.hints.window = window;
            }
            COOPERATIVE => work.cooperative = number.get()? != 0,
            PRIORITY => work.hints.priority = number.get()?,
            _ => return Err(Error::InvalidValue),
        }
        set_kernel(node, work)
    }

    fn hipGraphKernelNodeCopyAttributes(from: Handle, to: Handle) {
        let KernelWork { cooperative, hints, .. } = kernel_in(from)?;
        set_kernel(to, KernelWork { cooperative, hints, ..kernel_in(to)? })
    }

    fn hipGraphMemAllocNodeGetParams(node: Handle, out: Out<AllocationParameters>) {
        with(|gpu| {
            let Work::Allocate(address) = gpu.node(node)?.work else { return Err(Error::InvalidValue) };
            let allocation = gpu.allocation(address).ok_or(Error::InvalidValue)?;
            let (pool, size) = (PoolProperties::on(allocation.device), allocation.span.size);
            out.set(AllocationParameters { pool, access: [0; 2], size, address })
        })
    }

    fn hipGraphMemcpyNodeGetParams(node: Handle, out: Out<Copy3D>) {
        out.set(Copy3D::describe(copy_in(node)?)?)
    }

    fn hipGraphMemsetNodeGetParams(node: Handle, out: Out<FillParameters>) {
        get(node, &out, |work| if let &Work::Fill(fill) = work { Some(describe_fill(fill)) } else { None })
    }

    fn hipGraphHostNodeGetParams(node: Handle, out: Out<HostParameters>) {
        get(node, &out, |work| match *work {
            Work::Host(Callback::Host { function, data }) => Some(HostParameters(Some(function), data)),
            _ => None,
        })
    }

    fn hipGraphChildGraphNodeGetGraph(node: Handle, out: Out<Handle>) {
        get(node, &out, |work| if let &Work::Child(child) = work { Some(child) } else { None })
    }

    fn hipGraphEventRecordNodeGetEvent(node: Handle, out: Out<Handle>) {
        get(node, &out, |work| if let &Work::RecordEvent(event) = work { Some(event) } else { None })
    }

    fn hipGraphEventWaitNodeGetEvent(node: Handle, out: Out<Handle>) {
        get(node, &out, |work| if let &Work::WaitEvent(event) = work { Some(event) } else { None })
    }

    fn hipGraphMemFreeNodeGetParams(node: Handle, out: Out<u64>) {
        get(node, &out, |work| if let &Work::Free(address) = work { Some(address) } else { None })
    }

    /// A graph's memory is freed with the graph, so none is ever held in reserve.
    fn hipDeviceGraphMemTrim(ordinal: i32) {
        super::device::device(ordinal).map(drop)
    }

    fn hipDrvGraphMemcpyNodeGetParams(node: Handle, out: Out<DriverCopy3D<u64>>) {
        out.set(DriverCopy3D::describe(copy_in(node)?)?)
    }

    fn hipGraphBatchMemOpNodeGetParams(node: Handle, out: Out<BatchParameters<*const [u64; 6]>>) {
        get(node, &out, |work| if let Work::Batch(batch) = work { Some(describe(batch)) } else { None })
    }

    /// The attributes are the memory in use and its peak, and then the same for the memory that is reserved.
    fn hipDeviceGetGraphMemAttribute(ordinal: i32, attribute: u32, out: Out<u64>) {
        with(|gpu| {
            let device = gpu.device(ordinal)?;
            match attribute {
                0 | 2 => out.set(gpu.graph_memory(device)),
                1 | 3 => out.set(gpu.settings.graph_peaks.get(&device).copied().unwrap_or(0)),
                _ => Err(Error::InvalidValue),
            }
        })
    }

    fn hipDeviceSetGraphMemAttribute(ordinal: i32, attribute: u32, value: In<u64>) {
        with(|gpu| {
            let device = gpu.device(ordinal)?;
            valid(matches!(attribute, 1 | 3) && value.get()? == 0)?;
            gpu.settings.graph_peaks.remove(&device);
            Ok(())
        })
    }
}
