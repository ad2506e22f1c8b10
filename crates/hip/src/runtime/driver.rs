//! What another API of the same library builds on: devices, memory, code and streams, with none of HIP's rules.
//!
//! The functions that release something give no error. A lost connection has been explained, and frees all anyway.

use lanedb_wire::compiler::{Job, Outcome, Watcher};
use lanedb_wire::{Call, Declaration, Device, Excuse, FailedCall, Kernel, Operation, Point, Reply, Request, Span};

use super::streams::NON_BLOCKING;
pub use super::table::{Handle, new_handle};
use super::{CURRENT_DEVICE, MemoryKind, with};
pub use crate::ffi::{In, Out, Text};
pub use crate::status::Error;
use crate::status::Result;
use crate::system;
pub use crate::system::python::is_python;
pub use crate::system::{at, call_site};

/// As much as a thread that the program started itself would have.
const STACK_SIZE: usize = 8 << 20;

/// How many devices there are, and what each is. Unless the user or the program's HIP code has chosen a chip, it is one
/// that has images.
pub fn devices() -> Result<(u32, Device)> {
    with(|gpu| {
        if gpu.registry.images().is_empty() {
            gpu.connection.call(Call::PreferImages)?;
        }
        Ok((gpu.device_count(), gpu.description()?.clone()))
    })
}

/// Whether a debugger or the checker watches the program.
pub fn is_watched() -> bool {
    with(|gpu| Ok(gpu.welcome.launch_sites)).unwrap_or(false)
}

/// Which of them does.
pub fn watcher() -> Option<Watcher> {
    let is_checked = with(|gpu| Ok(gpu.welcome.checks_host)).unwrap_or(false);
    if is_checked { Some(Watcher::Checker) } else { is_watched().then_some(Watcher::Debugger) }
}

/// Allocates device memory. If there is none, it waits for what is about to be freed.
pub fn allocate(size: u64, device: u32) -> Result<u64> {
    let attempt = || with(|gpu| gpu.allocate(size, MemoryKind::Device, device, 0));
    attempt().or_else(|_| {
        outlast_all_work();
        attempt()
    })
}

/// The same, for memory that is no call's and so is no leak.
pub fn allocate_internal(size: u64, device: u32) -> Result<u64> {
    with(|gpu| gpu.allocate(size, MemoryKind::Internal, device, 0))
}

/// Frees memory once all work so far has ended.
pub fn free_after_all_work(address: u64) {
    let _ = with(|gpu| {
        let device = gpu.forget(address).ok_or(Error::InvalidValue)?.device;
        gpu.run_after_all(device, Operation::Free { address })
    });
}

/// Has the checker watch the program's own accesses to some of its memory, if it does so at all, and says whether it
/// does. No copy may then reach both that memory and other.
pub fn watch(span: Span) -> bool {
    with(|gpu| if gpu.welcome.checks_host { gpu.register(span, 0, 0).map(|()| true) } else { Ok(false) })
        .unwrap_or(false)
}

/// Ends a [`watch`], for memory that no work is using.
pub fn unwatch(address: u64) {
    let _ = with(|gpu| gpu.free(address));
}

/// Loads a code object.
pub fn load(code: &[u8], device: u32) -> Result<Handle> {
    with(|gpu| gpu.load_module(code.as_ptr() as u64, code.len() as u64, device))
}

/// Unloads one once all work so far has ended.
pub fn unload(module: Handle) {
    outlast_all_work();
    let _ = with(|gpu| gpu.unload_module(module));
}

/// The kernels of a code object.
pub fn kernel_names(module: Handle) -> Result<Vec<String>> {
    with(|gpu| gpu.kernel_names(module))
}

/// What it takes to launch one of them.
pub fn kernel(module: Handle, name: &str) -> Result<Kernel> {
    with(|gpu| {
        let function = gpu.module_function(module, name)?;
        Ok(gpu.kernel(function, 0)?.facts.clone())
    })
}

/// What its source says of it, and of each of its parameters.
pub fn declaration(module: Handle, name: &str) -> Result<(Declaration, Vec<Declaration>)> {
    let kernel = kernel(module, name)?.id;
    match with(|gpu| gpu.connection.call(Call::Declaration { kernel }))? {
        Reply::Declaration { kernel, parameters } => Ok((kernel, parameters)),
        _ => Err(Error::Unknown),
    }
}

/// Has another lanedb compile something.
pub fn compile(job: &Job) -> std::io::Result<Outcome> {
    system::compile(job)
}

/// Makes a stream that takes turns with no other.
pub fn open_stream(device: u32) -> Result<Handle> {
    let current = CURRENT_DEVICE.replace(device);
    let stream = with(|gpu| gpu.create_stream(NON_BLOCKING, 0));
    CURRENT_DEVICE.set(current);
    stream
}

/// Waits for a stream, and destroys it.
pub fn close_stream(stream: Handle) {
    let _ = with(|gpu| gpu.drain_stream(stream));
    let _ = with(|gpu| gpu.destroy_stream(stream));
}

/// Appends any number of operations to a stream, to start once `after` are reached, and gives their end.
pub fn enqueue(stream: Handle, mut after: Vec<Point>, operations: Vec<Operation>) -> Result<Point> {
    with(|gpu| {
        if operations.iter().any(|operation| matches!(operation, Operation::Launch { .. })) {
            gpu.prepare_to_print()?;
        }
        let mut operations = operations.into_iter().map(|it| gpu.checked(it)).collect::<Vec<_>>().into_iter();
        let tail = gpu.stream(stream)?.tail;
        after.retain(|point| point.queue != tail.queue);
        let first = gpu.enqueue(stream, after, operations.next().unwrap_or(Operation::Marker))?;
        operations.try_fold(first, |_, operation| gpu.enqueue(stream, Vec::new(), operation))
    })
}

/// Has the GPU make a copy or a store before all later work.
pub fn run_at_once(device: u32, operation: Operation) -> Result {
    with(|gpu| {
        let operation = gpu.checked(operation);
        gpu.run_at_once(device, operation)
    })
}

/// Waits until all of `points` are reached.
pub fn wait(points: Vec<Point>) -> Result {
    with(|gpu| {
        gpu.awaited.extend(points);
        Ok(())
    })
}

/// Whether a point is reached.
pub fn has_reached(point: Point) -> Result<bool> {
    match with(|gpu| gpu.query(vec![point])) {
        Err(Error::NotReady) => Ok(false),
        result => result.map(|()| true),
    }
}

/// Waits for all work so far. The program didn't ask for that, so to the checker it orders nothing.
pub fn outlast_all_work() {
    let _ = with(|gpu| {
        gpu.throttled.extend(gpu.tails(None));
        Ok(())
    });
}

/// Gives the present time a name, as [`Operation::Stamp`] does in its turn.
pub fn note_time(name: Handle) -> Result {
    run_at_once(0, Operation::Stamp { event: name })
}

/// The time with this name, in nanoseconds.
pub fn time(name: Handle) -> Result<u64> {
    with(|gpu| gpu.connection.ask(Call::EventTime { event: name }))
}

/// Gives up the name of a time.
pub fn forget_time(name: Handle) {
    let _ = with(|gpu| gpu.connection.send(&Request::ForgetEvent { event: name }));
}

/// Tells the checker, if there is one, that a call has failed by the program's fault.
pub fn report(function: &str, error: &str, reason: &str, excuse: Excuse, site: Vec<u64>) {
    super::tell_checker(|| {
        let (function, error, reason, thread) = (function.into(), error.into(), reason.into(), system::this_thread());
        Call::Failed { call: FailedCall { function, error, reason, memory: Vec::new(), excuse, thread, site } }
    });
}

/// Starts a thread that runs the program's callbacks, and takes none of its signals. It says whether it could.
pub fn start_thread(name: &str, body: impl FnOnce() + Send + 'static) -> bool {
    let thread = std::thread::Builder::new().name(name.into()).stack_size(STACK_SIZE);
    let started = system::without_signals(|| thread.spawn(body));
    started.inspect_err(|error| system::complain(format_args!("can't start a thread for callbacks: {error}"))).is_ok()
}

/// The bits of the half-precision number that is nearest.
pub fn half_of(float: f32) -> u16 {
    crate::half::__gnu_f2h_ieee(float)
}
