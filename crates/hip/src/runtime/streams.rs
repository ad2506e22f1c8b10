//! Streams, as queues of the GPU, and the order that HIP promises among them.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;

use lanedb_wire::{Call, Operation, Point, Request};

use super::capture::Capturing;
use super::table::{Handle, Object, Table, new_handle};
use super::{CURRENT_DEVICE, Gpu};
use crate::status::{Error, Result, require};
use crate::system::{call_site, this_thread};

pub const NULL_STREAM: Handle = 0;
/// `hipStreamLegacy`.
const LEGACY: Handle = 1;
/// `hipStreamPerThread`.
const PER_THREAD: Handle = 2;
/// `hipStreamNonBlocking`.
pub(super) const NON_BLOCKING: u32 = 1;
/// A thread that gets between one and two times this many operations ahead of a stream waits for it.
const DEPTH: u64 = 4096;
/// The most streams at a time, since one message may name them all.
const MOST_STREAMS: usize = 32768;
const FEW_STREAMS: usize = 8;

thread_local! {
    static DEFAULT_STREAM: Cell<Handle> = const { Cell::new(LEGACY) };
    /// Where an interpreted program makes its next launch, which return addresses wouldn't tell. It has no destructor.
    pub static LAUNCH_SITE: RefCell<ManuallyDrop<Vec<u64>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

/// Runs `body` with the null stream meaning the calling thread's own.
pub fn with_per_thread_default<T>(body: impl FnOnce() -> T) -> T {
    let before = use_per_thread_default(true);
    let result = body();
    use_per_thread_default(before);
    result
}

/// Sets whether the null stream means the calling thread's own, and gives whether it did.
pub fn use_per_thread_default(is_own: bool) -> bool {
    DEFAULT_STREAM.replace(if is_own { PER_THREAD } else { LEGACY }) == PER_THREAD
}

#[derive(Default)]
pub struct Streams {
    pub(super) table: Table<Stream>,
    count: usize,
    /// The streams that nobody creates, by device.
    implicit: BTreeMap<(u32, Role), Handle>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Created,
    /// The null stream.
    Legacy,
    PerThread(u64),
    /// The runtime's own work that waits for nothing.
    Prompt,
    /// The runtime's own work that waits for everything.
    Trailing,
}

pub struct Stream {
    pub device: u32,
    pub flags: u32,
    pub priority: i32,
    /// What the program has set, which is only read back: its compute units, and how the host waits for it.
    pub units: Option<Vec<u32>>,
    pub wait_policy: i32,
    role: Role,
    /// The end of its last operation.
    pub(super) tail: Point,
    /// The tails of the queues that run the other branches of its graphs. Each graph ends by joining them.
    pub(super) branches: Vec<Point>,
    pub(super) capturing: Option<Capturing>,
}

impl Object for Stream {
    const UNKNOWN: Error = Error::ContextIsDestroyed;
    const NAME: Option<&str> = Some("stream");
}

impl Stream {
    /// Whether it and `other` take turns, as a device's null stream and its blocking streams do.
    fn takes_turns_with(&self, other: &Stream) -> bool {
        let pair = |null: &Stream, other: &Stream| {
            null.role == Role::Legacy && other.role != Role::Legacy && other.flags & NON_BLOCKING == 0
        };
        self.device == other.device && (pair(self, other) || pair(other, self))
    }

    pub fn is_legacy(&self) -> bool {
        self.role == Role::Legacy
    }
}

impl Gpu {
    pub fn create_stream(&mut self, flags: u32, priority: i32) -> Result<Handle> {
        require(flags & !NON_BLOCKING == 0, Error::InvalidValue)?;
        self.add_stream(CURRENT_DEVICE.get(), flags, priority, Role::Created)
    }

    fn add_stream(&mut self, device: u32, flags: u32, priority: i32, role: Role) -> Result<Handle> {
        require(self.streams.count < MOST_STREAMS, Error::OutOfMemory)?;
        let tail = self.open_queue(device)?;
        self.streams.count += 1;
        Ok(self.streams.table.add(Stream {
            device,
            flags,
            priority,
            units: None,
            wait_policy: 1,
            role,
            tail,
            branches: Vec::new(),
            capturing: None,
        }))
    }

    pub(super) fn open_queue(&self, device: u32) -> Result<Point> {
        let queue = new_handle();
        self.connection.send(&Request::OpenQueue { queue, device: self.physical(device) })?;
        Ok(Point { queue, count: 0 })
    }

    /// Has the current call wait until a stream can be destroyed.
    pub fn drain_stream(&mut self, handle: Handle) -> Result {
        require(handle > PER_THREAD, Error::InvalidHandle)?;
        self.awaited.push(self.streams.table.get(handle)?.tail);
        Ok(())
    }

    /// Destroys an idle stream that the program created.
    pub fn destroy_stream(&mut self, handle: Handle) -> Result {
        require(self.streams.table.get(handle)?.role == Role::Created, Error::InvalidHandle)?;
        self.abandon_capture(handle)?;
        let stream = self.streams.table.remove(handle)?;
        self.streams.count -= 1;
        let mut queues = stream.branches.iter().chain([&stream.tail]);
        queues.try_for_each(|tail| self.connection.send(&Request::CloseQueue { queue: tail.queue }))
    }

    pub(super) fn destroy_streams_of(&mut self, device: u32) -> Result {
        let created = self.streams.table.select(|stream| stream.device == device && stream.role == Role::Created);
        created.into_iter().try_for_each(|stream| self.destroy_stream(stream))
    }

    fn implicit_stream(&mut self, device: u32, role: Role) -> Result<Handle> {
        if let Some(&stream) = self.streams.implicit.get(&(device, role)) {
            return Ok(stream);
        }
        let flags = if matches!(role, Role::Prompt | Role::Trailing) { NON_BLOCKING } else { 0 };
        let stream = self.add_stream(device, flags, 0, role)?;
        self.streams.implicit.insert((device, role), stream);
        Ok(stream)
    }

    /// The handle in the table for what the program passed, which may be one of HIP's special values.
    pub fn resolve(&mut self, handle: Handle) -> Result<Handle> {
        match if handle == NULL_STREAM { DEFAULT_STREAM.get() } else { handle } {
            LEGACY => self.implicit_stream(CURRENT_DEVICE.get(), Role::Legacy),
            PER_THREAD => self.implicit_stream(CURRENT_DEVICE.get(), Role::PerThread(this_thread())),
            handle => self.streams.table.get(handle).map(|_| handle),
        }
    }

    pub fn stream(&mut self, handle: Handle) -> Result<&mut Stream> {
        let handle = self.resolve(handle)?;
        self.streams.table.get_mut(handle)
    }

    /// The same, for the calls that give an `error` of their own for a stream that isn't there.
    pub fn stream_or(&mut self, handle: Handle, error: Error) -> Result<&mut Stream> {
        self.stream(handle).map_err(|_| error.misuse("the stream was destroyed, or never created", None))
    }

    /// Fails if `handle` is the null stream, and a stream that takes turns with it is capturing.
    pub fn require_no_blocking_capture(&mut self, handle: Handle) -> Result {
        let is_legacy = self.stream(handle)?.is_legacy();
        let is_blocking = |stream: &Stream| stream.capturing.is_some() && stream.flags & NON_BLOCKING == 0;
        require(!is_legacy || !self.streams.table.values().any(is_blocking), Error::StreamCaptureImplicit)
    }

    /// The work in other streams that this one's next operation must follow.
    fn turns_before(&mut self, handle: Handle) -> Result<Vec<Point>> {
        let stream = self.streams.table.get(handle)?;
        let others: Vec<&Stream> = if stream.is_legacy() {
            self.streams.table.values().filter(|other| stream.takes_turns_with(other)).collect()
        } else {
            let null = self.streams.implicit.get(&(stream.device, Role::Legacy));
            null.and_then(|&null| self.streams.table.get(null).ok())
                .filter(|null| stream.takes_turns_with(null))
                .into_iter()
                .collect()
        };
        let points = others.iter().map(|other| other.tail).filter(|tail| tail.count > 0).collect();
        let captures: Vec<_> = others.iter().filter_map(|other| Some(other.capturing.as_ref()?.capture)).collect();
        self.invalidate(&captures, Error::StreamCaptureImplicit)?;
        Ok(points)
    }

    /// Appends an operation to a stream that isn't capturing, to start after `after` too, and gives its end.
    pub(super) fn enqueue(&mut self, stream: Handle, mut after: Vec<Point>, operation: Operation) -> Result<Point> {
        let stream = self.resolve(stream)?;
        after.append(&mut self.turns_before(stream)?);
        let Stream { tail: before, device, .. } = *self.streams.table.get(stream)?;
        let waits_for_it = self.serialization.waits_for(&operation);
        let tail = self.append(before, device, after, operation)?;
        self.awaited.extend(waits_for_it.map(|itself| if itself { tail } else { before }));
        self.streams.table.get_mut(stream)?.tail = tail;
        Ok(tail)
    }

    /// Appends an operation to the queue that ends at `tail`, and gives the new end.
    pub(super) fn append(
        &mut self,
        tail: Point,
        device: u32,
        after: Vec<Point>,
        operation: Operation,
    ) -> Result<Point> {
        match self.ask_tracers(&operation, tail.queue, device) {
            Some(timed) => self.append_timed(timed, tail, after, operation),
            None => self.append_untimed(tail, after, operation),
        }
    }

    /// The same, unseen by tracers.
    pub(super) fn append_untimed(&mut self, tail: Point, after: Vec<Point>, operation: Operation) -> Result<Point> {
        let Point { queue, count } = tail;
        let site = match operation {
            Operation::Free { .. } => call_site(),
            Operation::Marker | Operation::Stamp { .. } | Operation::Callback { .. } => Vec::new(),
            Operation::Launch { .. } if self.welcome.launch_sites && LAUNCH_SITE.with_borrow(|it| !it.is_empty()) => {
                LAUNCH_SITE.with_borrow_mut(|site| std::mem::take(&mut **site))
            }
            _ if self.welcome.launch_sites => call_site(),
            // A fault then names its line, which costs little beside the interpreter's own work.
            Operation::Launch { .. } if crate::system::python::is_python() => call_site(),
            _ => Vec::new(),
        };
        self.will_enqueue();
        self.connection.send(&Request::Enqueue { queue, after, operation, site })?;
        if count > DEPTH && count.is_multiple_of(DEPTH) {
            self.throttled.push(Point { queue, count: count - DEPTH });
        }
        Ok(Point { queue, count: count + 1 })
    }

    /// Has the GPU do something that takes no turn, and sees it done, so that all later work is ordered after it.
    pub(super) fn run_at_once(&mut self, device: u32, operation: Operation) -> Result {
        let stream = self.implicit_stream(device, Role::Prompt)?;
        let end = self.enqueue(stream, Vec::new(), operation)?;
        self.query(vec![end])
    }

    /// The same for a kernel, which is waited for with the lock held so that no other thread gets ahead of it.
    pub(super) fn run_to_end(&mut self, device: u32, operation: Operation) -> Result {
        let stream = self.implicit_stream(device, Role::Prompt)?;
        let points = vec![self.enqueue(stream, Vec::new(), operation)?];
        self.connection.begin(Call::Wait { points })?.finish().map(drop)
    }

    /// Appends an operation to the current device's null stream, which takes its turn in those of `devices` too.
    pub(super) fn enqueue_across(&mut self, devices: [u32; 2], operation: Operation) -> Result {
        let after = devices.into_iter().flat_map(|device| self.tails(Some(device))).collect();
        let end = self.enqueue(NULL_STREAM, after, operation)?;
        devices.into_iter().try_for_each(|device| {
            let null = self.implicit_stream(device, Role::Legacy)?;
            self.enqueue(null, vec![end], Operation::Marker).map(drop)
        })
    }

    /// Appends an operation to a device's null stream, so that it takes its turn in `stream` too, and gives its end there.
    pub(super) fn enqueue_through(&mut self, device: u32, stream: Handle, operation: Operation) -> Result<Point> {
        let (null, start) =
            (self.implicit_stream(device, Role::Legacy)?, self.enqueue(stream, Vec::new(), Operation::Marker)?);
        let end = self.enqueue(null, vec![start], operation)?;
        self.enqueue(stream, vec![end], Operation::Marker)
    }

    /// Has the GPU do something once all work so far has ended.
    pub(super) fn run_after_all(&mut self, device: u32, operation: Operation) -> Result {
        let stream = self.implicit_stream(device, Role::Trailing)?;
        self.enqueue(stream, self.tails(None), operation).map(drop)
    }

    pub(super) fn tails(&self, device: Option<u32>) -> Vec<Point> {
        let streams = self.streams.table.values().filter(|stream| device.is_none_or(|device| stream.device == device));
        streams.map(|stream| stream.tail).filter(|tail| tail.count > 0).collect()
    }

    /// What must be reached for a stream to be idle.
    fn outstanding(&mut self, stream: Handle) -> Result<Vec<Point>> {
        let handle = self.resolve(stream)?;
        let stream = self.streams.table.get(handle)?;
        let (tail, legacy) = (stream.tail, stream.is_legacy());
        let mut points = if legacy {
            self.turns_before(handle)?
        } else {
            self.forbid_in_capture(Some(handle)).map(|()| Vec::new())?
        };
        points.push(tail);
        Ok(points)
    }

    pub fn query_stream(&mut self, stream: Handle) -> Result {
        let points = self.outstanding(stream)?;
        self.query_for_program(points)
    }

    /// Has the current call wait for a stream.
    pub fn await_stream(&mut self, stream: Handle) -> Result {
        let points = self.outstanding(stream)?;
        self.awaited.extend(points);
        Ok(())
    }

    /// Has the current call wait for all work on a device, or on every device.
    pub fn await_device(&mut self, device: Option<u32>) {
        // Naming each of many streams would make a wait cost as much as there are.
        if self.streams.count > FEW_STREAMS && self.awaited_device.is_none() {
            self.awaited_device = Some(device.map(|device| self.physical(device)));
        } else {
            self.awaited.extend(self.tails(device));
        }
    }
}
