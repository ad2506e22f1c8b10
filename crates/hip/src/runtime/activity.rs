//! Records of the GPU's kernels, copies and markers, with their times, for a tracer that asks for them.
//!
//! Such an operation goes between two stamps. Its record is delivered at the end of the first call after it has ended,
//! so tracing adds no thread and no order to the program.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock};

use lanedb_wire::{Call, Operation, Point, Request, Strided};

use super::table::{Handle, new_handle};
use super::{Gpu, Kernel, State};
use crate::status::Result;

/// `ACTIVITY_DOMAIN_HIP_OPS`.
const OPERATIONS: u32 = 2;

/// The classes of operation, as `OpId`.
const DISPATCH: u32 = 0;
const COPY: u32 = 1;
const BARRIER: u32 = 2;

/// The kinds of operation, which are OpenCL's commands.
const KERNEL: u32 = 0x11f0;
const FILL: u32 = 0x1207;
const MARKER: u32 = 0x11fe;
/// The first of three: a copy to the host, from it, and within the device.
const LINEAR_COPIES: u32 = 0x11f3;
const BOX_COPIES: u32 = 0x1201;

/// Their names, from [`KERNEL`] on.
#[rustfmt::skip]
const COMMANDS: [&CStr; 30] = [
    c"KernelExecution", c"Task", c"NativeKernel", c"CopyDeviceToHost", c"CopyHostToDevice", c"CopyDeviceToDevice",
    c"ReadImage", c"WriteImage", c"CopyImage", c"CopyImageToBuffer", c"CopyBufferToImage", c"MapBuffer", c"MapImage",
    c"UnmapMemObject", c"Marker", c"AcquireGLObjects", c"ReleaseGLObjects", c"CopyDeviceToHost2D",
    c"CopyHostToDevice2D", c"CopyDeviceToDevice2D", c"User", c"Barrier", c"MigrateMemObjects", c"FillBuffer",
    c"FillImage", c"SvmFree", c"SvmMemcpy", c"SvmMemFill", c"SvmMap", c"SvmUnmap",
];

pub fn command_name(command: u32) -> &'static CStr {
    let name = COMMANDS.get(command.wrapping_sub(KERNEL) as usize).copied();
    name.unwrap_or(if command == 0 { c"InternalMarker" } else { c"Unknown command kind" })
}

/// Is given a domain, a number in that and its data. With no data it is being asked, and 0 is yes.
pub type Tracer = extern "C" fn(u32, u32, *mut u8) -> i32;
/// `activity_id_callback_t`, which is told the id that the record of a new operation will have.
pub type Announce = extern "C" fn(u64);
/// `activity_async_callback_t`.
pub type Receive = extern "C" fn(u32, *mut Record, u64);

/// What tracers have registered. All but the first are of the interface from before ROCm 5.4.
#[derive(Clone, Copy)]
pub struct Subscribers {
    pub tracer: Option<Tracer>,
    pub announce: Option<Announce>,
    pub receive: Option<(Receive, u64)>,
    /// By class.
    pub wanted: [bool; 3],
}

static SUBSCRIBERS: RwLock<Subscribers> =
    RwLock::new(Subscribers { tracer: None, announce: None, receive: None, wanted: [false; 3] });
static HAS_SUBSCRIBERS: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The tracer's number for the current call.
    pub static CORRELATION: Cell<u64> = const { Cell::new(0) };
}

pub fn subscribe<T>(change: impl FnOnce(&mut Subscribers) -> T) -> T {
    HAS_SUBSCRIBERS.store(true, Relaxed);
    change(&mut SUBSCRIBERS.write().unwrap_or_else(PoisonError::into_inner))
}

fn subscribers() -> Option<Subscribers> {
    HAS_SUBSCRIBERS.load(Relaxed).then(|| *SUBSCRIBERS.read().unwrap_or_else(PoisonError::into_inner))
}

pub fn tracer() -> Option<Tracer> {
    subscribers()?.tracer
}

/// `activity_record_t`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Record {
    domain: u32,
    command: u32,
    class: u32,
    correlation: u64,
    /// When it began and ended, in nanoseconds of `CLOCK_MONOTONIC`.
    times: [u64; 2],
    device: u32,
    queue: u64,
    /// The bytes copied, or the kernel's name.
    detail: u64,
}

/// An operation that is being timed.
pub(super) struct Timed {
    record: Record,
    stamps: [Handle; 2],
    kernel: Option<Arc<Kernel>>,
    /// Whether the [`Tracer`] wants it.
    is_traced: bool,
    /// Its class and id in the older interface, if that wants it.
    announced: Option<(u32, u64)>,
}

/// Those of each queue, oldest first.
pub(super) type Unreported = BTreeMap<u64, VecDeque<Timed>>;

/// Gives tracers the records of the operations that have ended. No lock is held meanwhile.
pub fn deliver() {
    let Some(Subscribers { tracer, receive, .. }) = subscribers().filter(|_| !super::is_reentered()) else { return };
    let ended = if let State::Connected(gpu) = &mut **super::lock().0 { gpu.take_ended() } else { Vec::new() };
    for Timed { record, kernel, is_traced, announced, .. } in ended {
        if let Some(tracer) = tracer.filter(|_| is_traced) {
            let detail = kernel.as_ref().map_or(record.detail, |kernel| kernel.name.as_ptr() as u64);
            tracer(OPERATIONS, record.class, std::ptr::from_mut(&mut Record { detail, ..record }).cast());
        }
        if let Some(((receive, argument), (class, correlation))) = receive.zip(announced) {
            receive(class, &mut Record { class, correlation, ..record }, argument);
        }
    }
}

impl Gpu {
    /// Asks the tracers whether they want the record of an operation for `queue`, which is on `device`.
    pub(super) fn ask_tracers(&self, operation: &Operation, queue: u64, device: u32) -> Option<Timed> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let Subscribers { tracer, announce, wanted, .. } = subscribers()?;
        let (class, command, detail) = self.classify(operation)?;
        let is_traced = tracer.is_some_and(|tracer| tracer(OPERATIONS, class, std::ptr::null_mut()) == 0);
        // The older interface takes all but kernels for copies.
        let older_class = class.min(COPY);
        let announced = wanted[older_class as usize].then(|| (older_class, NEXT_ID.fetch_add(1, Relaxed)));
        announce.zip(announced).into_iter().for_each(|(announce, (_, id))| announce(id));
        let kernel = match operation {
            Operation::Launch { launch } | Operation::PartialLaunch { launch, .. } => self.kernel_by_id(launch.kernel),
            _ => None,
        };
        let (domain, correlation) = (OPERATIONS, CORRELATION.get());
        let record = Record { domain, command, class, correlation, times: [0; 2], device, queue, detail };
        let stamps = [new_handle(), new_handle()];
        (is_traced || announced.is_some()).then_some(Timed { record, stamps, kernel, is_traced, announced })
    }

    /// An operation's class, command and bytes, if it is of a kind that ROCm reports.
    fn classify(&self, operation: &Operation) -> Option<(u32, u32, u64)> {
        let is_device = |address| self.allocation(address).is_some_and(|allocation| !allocation.is_host());
        let direction = |to, is_from_device| if is_device(to) { 1 + u32::from(is_from_device) } else { 0 };
        Some(match *operation {
            Operation::Launch { .. } | Operation::PartialLaunch { .. } => (DISPATCH, KERNEL, 0),
            Operation::Copy { to: Strided { address, .. }, from, extent } => {
                let first = if extent[1..] == [1, 1] { LINEAR_COPIES } else { BOX_COPIES };
                (COPY, first + direction(address, is_device(from.address)), extent.iter().product())
            }
            Operation::Write { ref bytes, .. } => (COPY, LINEAR_COPIES + 1, bytes.len() as u64),
            Operation::Fill { extent, .. } => (COPY, FILL, extent.iter().product()),
            Operation::Marker | Operation::Stamp { .. } => (BARRIER, MARKER, 0),
            _ => return None,
        })
    }

    /// Appends an operation between its stamps.
    pub(super) fn append_timed(
        &mut self,
        timed: Timed,
        tail: Point,
        after: Vec<Point>,
        it: Operation,
    ) -> Result<Point> {
        let [begin, end] = timed.stamps.map(|event| Operation::Stamp { event });
        let tail = self.append_untimed(tail, after, begin)?;
        let tail = self.append_untimed(tail, Vec::new(), it)?;
        self.unreported.entry(tail.queue).or_default().push_back(timed);
        self.append_untimed(tail, Vec::new(), end)
    }

    fn take_ended(&mut self) -> Vec<Timed> {
        let (connection, mut ended) = (&self.connection, Vec::new());
        let time = |event| connection.ask(Call::EventTime { event }).ok();
        self.unreported.retain(|_, queue| {
            while let Some(end) = queue.front().and_then(|first| time(first.stamps[1]))
                && let Some(mut timed) = queue.pop_front()
            {
                timed.record.times = [time(timed.stamps[0]).unwrap_or(end), end];
                // A lost connection has been explained.
                timed.stamps.into_iter().for_each(|event| _ = connection.send(&Request::ForgetEvent { event }));
                ended.push(timed);
            }
            !queue.is_empty()
        });
        ended
    }
}
