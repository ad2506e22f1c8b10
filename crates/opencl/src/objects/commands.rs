//! Queues, events, and the order of commands.
//!
//! A command goes to the GPU at once, with the points that it must follow, unless it waits for a user event. It is then
//! *held* here, as that event may yet cancel it. A queue that is out of order has several streams, so that the GPU and
//! its checker know of no order that the program didn't ask for.

use std::any::Any;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};

use lanedb_hip::driver;
use lanedb_wire::{Operation, Point, Span};
use opencl_sys::*;

use super::callbacks::{self, Callback};
use super::{Context, Device, Handle, Kind, Ref, create, loans};
use crate::status::{Result, require};
use crate::{lock, site};

/// The most streams of one queue. Commands beyond those wait for one that they needn't.
const MOST_STREAMS: usize = 256;

/// The commands that are held, oldest first. Its lock is taken to send any command, and before a queue's.
static HELD: Mutex<Vec<Pending>> = Mutex::new(Vec::new());
/// Is notified when a user event is set.
static RELEASED: Condvar = Condvar::new();

/// How far a command or a user event has got.
#[derive(Default)]
struct Progress {
    /// Is set once it is held no more.
    sent: OnceLock<Sent>,
    /// Whether the program has seen it end.
    is_seen: AtomicBool,
    /// What is to run once it is sent, and whether only once it has ended too.
    callbacks: Mutex<Vec<(bool, Callback)>>,
}

#[derive(Clone, Copy)]
struct Sent {
    /// Where it ends, unless the GPU has no part in it.
    end: Option<Point>,
    /// `CL_COMPLETE`, or the error that cancelled it.
    status: cl_int,
}

impl Progress {
    fn settle(&self, sent: Sent) {
        self.sent.get_or_init(|| sent);
        self.start_callbacks();
    }

    fn start_callbacks(&self) {
        let Some(sent) = self.sent.get() else { return };
        for (waits, callback) in lock(&self.callbacks).drain(..) {
            callbacks::run_after(sent.end.filter(|_| waits), callback);
        }
    }

    /// Waits for all to end, and says whether none was cancelled.
    fn wait(all: &[Arc<Progress>]) -> Result<bool> {
        let is_held = |_: &mut _| all.iter().any(|it| it.sent.get().is_none());
        drop(RELEASED.wait_while(lock(&HELD), is_held).unwrap_or_else(PoisonError::into_inner));
        driver::wait(ends(all)).map_err(|_| CL_OUT_OF_RESOURCES)?;
        all.iter().for_each(|it| it.is_seen.store(true, Relaxed));
        loans::end_before(&ends(all));
        Ok(!all.iter().any(|it| it.has_failed()))
    }

    fn has_failed(&self) -> bool {
        self.sent.get().is_some_and(|sent| sent.status < 0)
    }
}

/// The last point that any of them has in each stream.
fn ends<'a>(all: impl IntoIterator<Item = &'a Arc<Progress>>) -> Vec<Point> {
    let mut points: Vec<Point> = all.into_iter().filter_map(|it| it.sent.get()?.end).collect();
    points.sort_unstable_by_key(|point| (point.queue, !point.count));
    points.dedup_by_key(|point| point.queue);
    points
}

pub struct Event {
    pub context: Ref<Context>,
    /// A user event has none.
    pub queue: Option<Ref<Queue>>,
    pub command_type: cl_command_type,
    progress: Arc<Progress>,
    /// The GPU's names for when it was enqueued, started and ended, if its queue is profiled.
    stamps: Option<[u64; 3]>,
}

impl Kind for Event {
    const INVALID: cl_int = CL_INVALID_EVENT;
    const NAME: &str = "event";

    fn destroy(&mut self, _: Handle) {
        self.stamps.into_iter().flatten().for_each(driver::forget_time);
    }
}

impl Event {
    pub fn for_user(context: Ref<Context>) -> Event {
        Event { context, queue: None, command_type: CL_COMMAND_USER, progress: Arc::default(), stamps: None }
    }

    pub fn status(&self) -> Result<cl_int> {
        let Some(&Sent { end, status }) = self.progress.sent.get() else {
            return Ok(if self.queue.is_some() { CL_QUEUED } else { CL_SUBMITTED });
        };
        let has_ended = self.progress.is_seen.load(Relaxed) || end.map_or(Ok(true), driver::has_reached)?;
        self.progress.is_seen.fetch_or(has_ended, Relaxed);
        loans::end_before(end.filter(|_| has_ended).as_slice());
        Ok(if has_ended || status < 0 { status } else { CL_SUBMITTED })
    }

    /// Ends a user event, and sends or cancels the commands that nothing else holds.
    pub fn set(&self, status: cl_int) -> Result {
        let mut held = lock(&HELD);
        require(self.progress.sent.get().is_none(), CL_INVALID_OPERATION)?;
        self.progress.settle(Sent { end: None, status });
        // A command waits only for older ones, so one pass finds all.
        let _sent: Vec<_> = held.extract_if(.., |pending| pending.try_to_send().unwrap_or(true)).collect();
        // What they kept may have destructors, which must find no lock held.
        drop(held);
        RELEASED.notify_all();
        Ok(())
    }

    pub fn wait(all: &[Ref<Event>]) -> Result {
        let all: Vec<_> = all.iter().map(|event| event.progress.clone()).collect();
        require(Progress::wait(&all)?, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    }

    /// Has `callback` run once it has got to `stage`. It is given that, or the error that cancelled it.
    pub fn call_back(&self, stage: cl_int, callback: impl FnOnce(cl_int) + Send + 'static) {
        if stage == CL_SUBMITTED && self.queue.is_none() && self.progress.sent.get().is_none() {
            return callbacks::run_after(None, Box::new(move || callback(stage)));
        }
        let progress = self.progress.clone();
        let status = move || progress.sent.get().map(|sent| sent.status).filter(|&it| it < 0).unwrap_or(stage);
        lock(&self.progress.callbacks).push((stage != CL_SUBMITTED, Box::new(move || callback(status()))));
        self.progress.start_callbacks();
    }

    /// When it was enqueued, started or ended, by that index, in nanoseconds.
    pub fn time(&self, index: usize) -> Result<u64> {
        let stamps = self.stamps.ok_or(CL_PROFILING_INFO_NOT_AVAILABLE)?;
        require(self.status()? == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE)?;
        Ok(driver::time(stamps[index])?)
    }
}

pub struct Queue {
    pub context: Ref<Context>,
    pub device: Ref<Device>,
    pub flags: cl_command_queue_properties,
    pub properties: Vec<u64>,
    order: Mutex<Order>,
}

#[derive(Default)]
struct Order {
    /// What every later command follows.
    barrier: Option<Arc<Progress>>,
    /// The other commands that it doesn't follow itself.
    open: Vec<Arc<Progress>>,
    /// How many barriers have followed all commands before them.
    epoch: u64,
    streams: Vec<Stream>,
}

struct Stream {
    handle: driver::Handle,
    /// Its last command, and that one's epoch.
    last: Arc<Progress>,
    epoch: u64,
}

impl Kind for Queue {
    const INVALID: cl_int = CL_INVALID_COMMAND_QUEUE;
    const NAME: &str = "queue";

    fn destroy(&mut self, _: Handle) {
        std::mem::take(&mut lock(&self.order).streams).into_iter().for_each(|it| driver::close_stream(it.handle));
    }
}

impl Queue {
    pub fn new(context: Ref<Context>, device: Ref<Device>, flags: u64, properties: Vec<u64>) -> Queue {
        Queue { context, device, flags, properties, order: Mutex::default() }
    }

    pub fn finish(&self) -> Result {
        let order = lock(&self.order);
        let lasts = order.streams.iter().map(|stream| &stream.last);
        let all: Vec<_> = order.barrier.iter().chain(&order.open).chain(lasts).cloned().collect();
        drop(order);
        Progress::wait(&all).map(drop)
    }
}

/// Which other commands of its queue a command is ordered with, if that is out of order.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ordering {
    #[default]
    None,
    /// With no events to wait for, it follows all before it.
    Marker,
    /// The same, and all after it follow it.
    Barrier,
}

/// What a call gives a queue to do.
#[derive(Default)]
pub struct Command {
    pub kind: cl_command_type,
    pub operations: Vec<Operation>,
    /// The objects that the operations use.
    pub keeps: Vec<Arc<dyn Any + Send + Sync>>,
    /// The program's own memory that they use.
    pub host: Option<Span>,
    pub ordering: Ordering,
    /// Whether the call waits for it.
    pub blocks: bool,
}

impl Command {
    /// Gives it to `queue`, to follow `events`. Gives an event for it if that `is_wanted`.
    pub fn enqueue(self, queue: &Ref<Queue>, events: &[Ref<Event>], is_wanted: bool) -> Result<Option<Handle>> {
        let (kind, blocks, progress) = (self.kind, self.blocks, Arc::new(Progress::default()));
        let stamps =
            (is_wanted && queue.flags & CL_QUEUE_PROFILING_ENABLE != 0).then(|| [(); 3].map(|()| driver::new_handle()));
        stamps.map_or(Ok(()), |[enqueued, ..]| driver::note_time(enqueued))?;
        let is_named = driver::is_watched() || driver::is_python();
        let site = if is_named && !self.operations.is_empty() { site::current() } else { Vec::new() };

        let mut held = lock(&HELD);
        let (follows, epoch) = lock(&queue.order).add(&progress, queue.flags, self.ordering, events.is_empty());
        let waits = events.iter().map(|event| event.progress.clone()).collect();
        let mut pending = Pending {
            command: self,
            queue: queue.clone(),
            progress: progress.clone(),
            waits,
            follows,
            epoch,
            stamps,
            site,
        };
        let sent = pending.try_to_send();
        if matches!(sent, Ok(false)) {
            held.push(pending);
        }
        drop(held);
        sent?;
        if blocks {
            require(Progress::wait(std::slice::from_ref(&progress))?, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)?;
        }
        let (context, queue) = (queue.context.clone(), Some(queue.clone()));
        Ok(is_wanted.then(|| create(Event { context, queue, command_type: kind, progress, stamps }).handle))
    }
}

impl Order {
    /// Notes a new command, and gives those that it follows, and its epoch.
    fn add(
        &mut self,
        new: &Arc<Progress>,
        flags: u64,
        ordering: Ordering,
        has_no_events: bool,
    ) -> (Vec<Arc<Progress>>, u64) {
        let is_in_order = flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let follows_all = is_in_order || (ordering != Ordering::None && has_no_events);
        let mut follows: Vec<_> = self.barrier.iter().cloned().collect();
        if follows_all {
            follows.append(&mut self.open);
        }
        if is_in_order || ordering == Ordering::Barrier {
            self.barrier = Some(new.clone());
            self.epoch += u64::from(follows_all);
        } else {
            if self.open.len() > 2 * MOST_STREAMS {
                // The last command of a stream stands for the others.
                let is_last = |it: &Arc<Progress>| self.streams.iter().any(|stream| Arc::ptr_eq(&stream.last, it));
                self.open.retain(|it| it.sent.get().is_none() || is_last(it));
            }
            self.open.push(new.clone());
        }
        (follows, self.epoch)
    }

    /// The stream for a command that follows `after`: if there is one, a stream whose work it follows anyway.
    fn stream(&mut self, device: u32, after: &[Point], epoch: u64) -> Result<&mut Stream> {
        let is_followed = |stream: &Stream| {
            let end = stream.last.sent.get().and_then(|sent| sent.end);
            stream.epoch < epoch || stream.last.is_seen.load(Relaxed) || end.is_none_or(|end| after.contains(&end))
        };
        let index = match self.streams.iter().position(is_followed) {
            Some(index) => index,
            None if self.streams.len() == MOST_STREAMS => {
                self.streams.rotate_left(1);
                0
            }
            None => {
                self.streams.push(Stream { handle: driver::open_stream(device)?, last: Arc::default(), epoch });
                self.streams.len() - 1
            }
        };
        Ok(&mut self.streams[index])
    }
}

/// A command that has yet to be sent.
struct Pending {
    command: Command,
    queue: Ref<Queue>,
    progress: Arc<Progress>,
    /// What the program named. If one of these is cancelled, so is it.
    waits: Vec<Arc<Progress>>,
    /// What its queue's order adds.
    follows: Vec<Arc<Progress>>,
    epoch: u64,
    stamps: Option<[u64; 3]>,
    site: Vec<u64>,
}

impl Pending {
    /// Says whether it is held no more, as it isn't after an error either.
    fn try_to_send(&mut self) -> Result<bool> {
        if self.waits.iter().chain(&self.follows).any(|it| it.sent.get().is_none()) {
            return Ok(false);
        }
        let sent = self.send();
        self.progress.settle(*sent.as_ref().unwrap_or(&Sent { end: None, status: CL_OUT_OF_RESOURCES }));
        sent.map(|_| true)
    }

    fn send(&mut self) -> Result<Sent> {
        let is_cancelled = self.waits.iter().any(|it| it.has_failed());
        let mut operations = if is_cancelled { Vec::new() } else { std::mem::take(&mut self.command.operations) };
        if let Some([_, started, ended]) = self.stamps {
            operations.insert(0, Operation::Stamp { event: started });
            operations.push(Operation::Stamp { event: ended });
        }
        let after = ends(self.waits.iter().chain(&self.follows));
        let mut order = lock(&self.queue.order);
        let stream = order.stream(self.queue.device.number, &after, self.epoch)?;
        let enqueue = || driver::enqueue(stream.handle, after, operations);
        let end = driver::at(&self.site, || match self.command.host {
            Some(span) => loans::lend(span, !self.command.blocks, enqueue),
            None => enqueue(),
        })?;
        (stream.last, stream.epoch) = (self.progress.clone(), self.epoch);
        let status = if is_cancelled { CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST } else { CL_COMPLETE };
        Ok(Sent { end: Some(end), status })
    }
}
