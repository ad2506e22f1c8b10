//! When each operation starts, and when each waiting thread is answered.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::hash::BuildHasher;
use std::time::Duration;

use lanedb_wire::{Operation, Point, Reply, ValueWait};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::delays::News;
use super::operations::Outcome;
use super::session::Session;
use super::socket::ProtocolError;
use super::waits::{Sleeper, Sleepers, Unfinished};
use super::x86;
use crate::{Error, HostCall, QueueId};

/// About the most memory that operations which have not started may take. The library keeps far below it.
const LARGEST_BACKLOG: usize = 1 << 30;
/// The most queues, and the most events with a time.
pub(super) const MOST_OBJECTS: usize = 1 << 22;
/// How often a value that a queue waits for is looked at. Nothing tells when the host or another process stores it.
const VALUE_INTERVAL: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(super) struct Queues {
    all: FxHashMap<u64, Queue>,
    /// Those whose next operation may be ready, and that have none in progress.
    startable: BTreeSet<u64>,
    sleepers: Sleepers,
    /// Those that have an error to pass on.
    failed: BTreeSet<u64>,
    backlog: usize,
    /// The time of the host's latest event. Each is later than the last.
    time: u64,
    unfinished: Unfinished,
    /// How many operations that have yet to end use memory.
    work: usize,
    /// By their lines.
    waiters: BTreeMap<u32, Waiter>,
    /// Whether there were any when the scheduler was last told.
    was_awaited: bool,
    /// The lines whose waits may be over.
    answerable: BTreeSet<u32>,
    /// The queue and token of each callback that the program has yet to collect.
    callbacks: VecDeque<(u64, u64)>,
    /// How many more are delayed.
    delayed_callbacks: usize,
    /// The line that asks for the next of them.
    collector: Option<u32>,
    /// The queues that wait for a value now.
    held: BTreeMap<u64, ValueWait>,
    /// When each wait for a value that has yet to end was issued.
    value_waits: BTreeSet<u64>,
}

/// What a thread waits for.
struct Waiter {
    points: Vec<Point>,
    /// Whether the program asked for that, so that it orders its work.
    orders: bool,
    /// If it waits for all work, the device. Its points are then only for the checker.
    all_of: Option<Option<u32>>,
}

struct Queue {
    id: QueueId,
    device: u32,
    pending: VecDeque<Pending>,
    /// For the operation in progress and each pending one: when it was issued, and whether it uses memory.
    unfinished: VecDeque<(u64, bool)>,
    ended: u64,
    state: State,
    /// What went wrong with an operation, for the next thread that waits for this queue.
    error: Option<Error>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Idle,
    InKernel,
    /// Its callback is due, and is [delayed](super::delays).
    BeforeCallback,
    InCallback,
    Held,
}

struct Pending {
    after: Vec<Point>,
    operation: Operation,
    site: Vec<u64>,
}

impl Pending {
    fn weight(&self) -> usize {
        let payload = match &self.operation {
            Operation::Launch { launch } | Operation::PartialLaunch { launch, .. } => {
                let bindings = launch.range.iter().flat_map(|range| &range.bindings);
                launch.arguments.len() + bindings.map(|it| size_of_val(it) + it.name.len()).sum::<usize>()
            }
            Operation::Write { bytes, .. } => bytes.len(),
            _ => 0,
        };
        size_of::<Pending>() + size_of_val(&self.after[..]) + size_of_val(&self.site[..]) + payload
    }
}

impl Queues {
    pub fn has_waiters(&self) -> bool {
        !self.waiters.is_empty()
    }

    /// How soon they are to be moved on again, if nothing else happens.
    pub fn timeout(&self) -> Option<Duration> {
        (!self.value_waits.is_empty()).then_some(VALUE_INTERVAL)
    }

    /// Whether nothing goes on until a value arrives.
    pub fn are_all_held(&self) -> bool {
        !self.held.is_empty() && self.all.values().all(|queue| matches!(queue.state, State::Idle | State::Held))
    }

    /// Whether nothing goes on until a callback that is delayed has run.
    pub fn wait_for_delayed_callback(&self) -> bool {
        self.delayed_callbacks > 0
            && self.all.values().all(|queue| matches!(queue.state, State::Idle | State::Held | State::BeforeCallback))
    }

    pub fn has_running_kernel(&self) -> bool {
        self.all.values().any(|queue| queue.state == State::InKernel)
    }

    pub fn is_idle(&self) -> bool {
        self.unfinished.oldest().is_none()
    }

    /// Whether any kernel, copy or fill has yet to end.
    pub fn has_work(&self) -> bool {
        self.work > 0
    }

    /// The same, in the queues that no callback holds back.
    pub fn has_work_beside_callbacks(&self) -> bool {
        let has_work = |queue: &Queue| queue.unfinished.iter().any(|&(_, uses_memory)| uses_memory);
        self.has_work() && self.all.values().any(|queue| queue.state != State::InCallback && has_work(queue))
    }

    /// Gives the time of a new event of the host's.
    pub fn tick(&mut self) -> u64 {
        self.time = lanedb_check::now().max(self.time + 1);
        self.time
    }

    fn forget(&mut self, device: u32, unfinished: impl IntoIterator<Item = (u64, bool)>) {
        for (issued, uses_memory) in unfinished {
            self.unfinished.remove(device, issued, &mut self.answerable);
            self.value_waits.remove(&issued);
            self.work -= usize::from(uses_memory);
        }
    }

    /// Whether any kernel is running or waits its turn.
    pub fn has_launches(&self) -> bool {
        let is_launch =
            |pending: &Pending| matches!(pending.operation, Operation::Launch { .. } | Operation::PartialLaunch { .. });
        self.all.values().any(|queue| queue.state == State::InKernel || queue.pending.iter().any(is_launch))
    }

    fn reached(&self, points: &[Point]) -> bool {
        points.iter().all(|point| is_reached(&self.all, point))
    }

    /// Has those who waited for `point` looked at again.
    fn wake(&mut self, point: Point) {
        while let Some(sleeper) = self.sleepers.wake(point) {
            match sleeper {
                Sleeper::Queue(name) => self.startable.insert(name),
                Sleeper::Line(line) => self.answerable.insert(line),
            };
        }
    }

    /// Takes a line whose wait is over.
    fn take_answerable(&mut self) -> Option<(u32, Waiter)> {
        while let Some(line) = self.answerable.pop_first() {
            let Some(Waiter { points, all_of, .. }) = self.waiters.get(&line) else { continue };
            if all_of.is_some() || !self.sleepers.file(Sleeper::Line(line), points, |it| is_reached(&self.all, it)) {
                return self.waiters.remove_entry(&line);
            }
        }
        None
    }

    fn take_error(&mut self, name: u64) -> Option<Error> {
        self.failed.remove(&name).then(|| self.all.get_mut(&name)?.error.take())?
    }

    /// Takes an operation that nothing holds back any more.
    fn take_ready(&mut self) -> Option<(u64, QueueId, Pending)> {
        let name = std::iter::from_fn(|| self.startable.pop_first()).find(|&name| {
            let next = self.all.get(&name).and_then(|queue| queue.pending.front());
            next.is_some_and(|next| {
                !self.sleepers.file(Sleeper::Queue(name), &next.after, |it| is_reached(&self.all, it))
            })
        })?;
        let queue = self.all.get_mut(&name)?;
        let pending = queue.pending.pop_front()?;
        self.backlog -= pending.weight();
        Some((name, queue.id, pending))
    }

    /// Ends a queue's operation in progress.
    pub fn end(&mut self, name: u64, error: Option<Error>) {
        let Some(queue) = self.all.get_mut(&name) else { return };
        queue.ended += 1;
        queue.state = State::Idle;
        queue.error = queue.error.take().or(error);
        if !queue.pending.is_empty() {
            self.startable.insert(name);
        }
        self.failed.extend(queue.error.is_some().then_some(name));
        let (device, count, ended) = (queue.device, queue.ended, queue.unfinished.pop_front());
        self.forget(device, ended);
        self.wake(Point { queue: name, count });
    }

    fn occupy(&mut self, name: u64, state: State) {
        self.all.entry(name).and_modify(|queue| queue.state = state);
    }

    /// The same points as the checker names them. A queue that is closed has been waited for.
    fn for_checker(&self, points: &[Point]) -> Vec<lanedb_check::Point> {
        let name =
            |point: &Point| Some(lanedb_check::Point { queue: self.all.get(&point.queue)?.id, count: point.count });
        points.iter().filter_map(name).collect()
    }
}

/// A queue that is closed has reached every point.
fn is_reached(queues: &FxHashMap<u64, Queue>, point: &Point) -> bool {
    queues.get(&point.queue).is_none_or(|queue| queue.ended >= point.count)
}

impl Session {
    pub fn open_queue(&mut self, name: u64, device: u32) -> Result<(), ProtocolError> {
        if self.queues.all.len() == MOST_OBJECTS || self.queues.all.contains_key(&name) {
            return Err(ProtocolError("a stream that it has already, or too many"));
        }
        let id =
            self.context.create_queue(device).map_err(|_| ProtocolError("a stream that its device has no room for"))?;
        let (pending, unfinished) = Default::default();
        self.queues
            .all
            .insert(name, Queue { id, device, pending, unfinished, ended: 0, state: State::Idle, error: None });
        Ok(())
    }

    pub fn close_queue(&mut self, name: u64) {
        if let Some(queue) = self.queues.all.remove(&name) {
            self.queues.startable.remove(&name);
            self.queues.held.remove(&name);
            self.delays.close_queue(name);
            self.queues.backlog -= queue.pending.iter().map(Pending::weight).sum::<usize>();
            self.queues.forget(queue.device, queue.unfinished);
            self.queues.failed.remove(&name);
            self.queues.sleepers.remove(Sleeper::Queue(name));
            self.queues.wake(Point { queue: name, count: u64::MAX });
            self.context.destroy_queue(queue.id);
            self.context.check(|checker| checker.queue_closed(queue.id));
        }
    }

    pub fn enqueue(
        &mut self,
        name: u64,
        after: Vec<Point>,
        operation: Operation,
        site: Vec<u64>,
    ) -> Result<(), ProtocolError> {
        let (issued, has_others) = (self.queues.tick(), self.delays.is_on && self.has_others());
        let queue = self.queues.all.get_mut(&name).ok_or(ProtocolError("work for a stream that it hasn't made"))?;
        let pending = Pending { after, operation, site };
        self.queues.backlog += pending.weight();
        if self.queues.backlog > LARGEST_BACKLOG {
            return Err(ProtocolError("more work than can wait its turn"));
        }
        let is_wait = matches!(pending.operation, Operation::WaitValue { .. });
        self.queues.value_waits.extend(is_wait.then_some(issued));
        let uses_memory = !is_wait
            && !matches!(pending.operation, Operation::Marker | Operation::Stamp { .. } | Operation::Callback { .. });
        if self.delays.is_on {
            let end = Point { queue: name, count: queue.ended + queue.unfinished.len() as u64 + 1 };
            let is_launch = matches!(pending.operation, Operation::Launch { .. } | Operation::PartialLaunch { .. });
            if is_launch {
                self.last_launch.clone_from(&pending.site);
            }
            let is_worthy =
                is_launch || matches!(pending.operation, Operation::Callback { .. }) || uses_memory && has_others;
            self.delays.issued(end, &pending.after, FxBuildHasher.hash_one(&pending.site), is_worthy);
        }
        queue.pending.push_back(pending);
        queue.unfinished.push_back((issued, uses_memory));
        self.queues.unfinished.add(queue.device, issued);
        self.queues.work += usize::from(uses_memory);
        if queue.state == State::Idle {
            self.queues.startable.insert(name);
        }
        Ok(())
    }

    pub fn callback_returned(&mut self, name: u64) -> Result<(), ProtocolError> {
        let queue = self.queues.all.get(&name).filter(|queue| queue.state == State::InCallback);
        let queue = queue.ok_or(ProtocolError("the end of a callback that wasn't due"))?;
        let (id, time) = (queue.id, self.queues.tick());
        self.context.check(|checker| checker.callback_returned(id, time));
        self.queues.end(name, None);
        Ok(())
    }

    pub fn wait(&mut self, line: u32, points: Vec<Point>, orders: bool) {
        self.queues.sleepers.remove(Sleeper::Line(line));
        self.queues.waiters.insert(line, Waiter { points, orders, all_of: None });
        self.queues.answerable.insert(line);
    }

    pub fn wait_for_all(&mut self, line: u32, device: Option<u32>) {
        let ends = self.context.check(|_| {
            let queues = self.queues.all.iter().filter(|(_, queue)| device.is_none_or(|device| device == queue.device));
            let ends =
                queues.map(|(&name, queue)| Point { queue: name, count: queue.ended + queue.unfinished.len() as u64 });
            ends.filter(|end| end.count > 0).collect()
        });
        let waiter = Waiter { points: ends.unwrap_or_default(), orders: true, all_of: Some(device) };
        let now = self.queues.tick();
        // No library of ours calls on a line that is waiting, and the lines that are held must not pile up.
        if self.queues.waiters.insert(line, waiter).is_some() || !self.queues.unfinished.hold(line, device, now) {
            self.queues.answerable.insert(line);
        }
    }

    pub fn collect_callback(&mut self, line: u32) {
        self.queues.collector = Some(line);
    }

    /// Answers whether all of `points` are reached.
    pub fn query(&mut self, line: u32, mut points: Vec<Point>, site: &[u64]) {
        self.context.host_waits();
        if self.aborted || self.queues.reached(&points) {
            if !site.is_empty() && !x86::uses_status(&|at, bytes| self.context.peek(at, bytes), site) {
                // The start of each queue is enough to be told its error.
                points.iter_mut().for_each(|point| point.count = 0);
            }
            self.announce(News::Answer { line, points, success: Reply::Number { number: 1 } });
        } else {
            self.reply(line, &Reply::Number { number: 0 }, None);
        }
    }

    /// Tells the program, now or after a delay.
    pub fn announce(&mut self, news: News) {
        if let Some(news) = self.delay(news) {
            self.tell(news);
        }
    }

    fn tell(&mut self, news: News) {
        match news {
            News::Answer { line, points, success } => {
                let reply = self.conclude(&points, success);
                self.hide_progress();
                if reply != Reply::Done || !self.crowd.admit(line) {
                    self.reply(line, &reply, None);
                }
            }
            News::Callback { end, token } => {
                self.host_waited(&[end]);
                self.queues.delayed_callbacks -= 1;
                self.queues.occupy(end.queue, State::InCallback);
                self.queues.callbacks.push_back((end.queue, token));
            }
            News::Release => self.release_held_accesses(),
        }
    }

    /// What the host is told once it has seen `points` reached.
    fn conclude(&mut self, points: &[Point], success: Reply) -> Reply {
        if self.aborted {
            return self.reply_after_fault();
        }
        self.host_waited(points);
        self.supervisor.iter().for_each(|supervisor| supervisor.work_ended());
        let error = points.iter().find_map(|point| self.queues.take_error(point.queue));
        error.map_or(success, Reply::from)
    }

    fn host_waited(&mut self, points: &[Point]) {
        self.judge_held_accesses();
        let time = self.queues.tick();
        self.context.check(|checker| checker.host_waited(&self.queues.for_checker(points), time));
    }

    /// Starts all that can start, and answers all who can be answered.
    pub fn advance(&mut self) {
        while !self.aborted {
            match self.queues.take_ready() {
                Some((name, id, pending)) => self.start(name, id, pending),
                None if self.release_held() => {}
                None => break,
            }
        }
        while let Some((line, Waiter { mut points, orders, all_of })) =
            if self.aborted { self.queues.waiters.pop_first() } else { self.queues.take_answerable() }
        {
            // The empty start of a queue is enough to be told its error.
            let is_awaited =
                |name: &&u64| all_of.is_some_and(|it| it.is_none_or(|it| it == self.queues.all[name].device));
            points.extend(self.queues.failed.iter().filter(is_awaited).map(|&queue| Point { queue, count: 0 }));
            self.announce(News::Answer {
                line,
                points: if orders { points } else { Vec::new() },
                success: Reply::Done,
            });
        }
        while let Some(news) = self.take_delayed() {
            self.tell(news);
        }
        if let Some(line) = self.queues.collector
            && let Some((queue, token)) = self.queues.callbacks.pop_front()
        {
            self.queues.collector = None;
            self.reply(line, &Reply::Callback { queue, token }, None);
        }
        let is_awaited = self.queues.has_waiters();
        if std::mem::replace(&mut self.queues.was_awaited, is_awaited) != is_awaited {
            self.context.set_awaited(is_awaited);
        }
        if is_awaited || !self.queues.held.is_empty() {
            self.context.host_waits();
        }
        self.answer_drains();
    }

    /// Ends a wait whose value has arrived, and says whether there was one.
    fn release_held(&mut self) -> bool {
        let is_met = |wait: &ValueWait| {
            let mut bytes = [0; 8];
            let is_there = self.context.peek(wait.address, &mut bytes[..usize::from(wait.width).min(8)]);
            is_there && wait.is_met(u64::from_le_bytes(bytes))
        };
        let Some((&name, wait)) = self.queues.held.iter().find(|(_, wait)| is_met(wait)) else { return false };
        let bytes = wait.address..wait.address + u64::from(wait.width).clamp(1, 8);
        self.queues.held.remove(&name);
        let (id, time) = (self.queues.all[&name].id, self.queues.tick());
        self.context.check(|checker| {
            let begun = |queue: &Queue| queue.ended + u64::from(queue.state == State::InKernel);
            let ends =
                self.queues.all.values().map(|queue| lanedb_check::Point { queue: queue.id, count: begun(queue) });
            checker.value_arrived(id, bytes, &ends.collect::<Vec<_>>(), time);
        });
        self.queues.end(name, None);
        true
    }

    fn start(&mut self, name: u64, id: QueueId, Pending { after, operation, site }: Pending) {
        let queue = &self.queues.all[&name];
        let (count, (issued, _)) = (queue.ended + 1, queue.unfinished[0]);
        self.context.check(|checker| {
            let (end, after) = (lanedb_check::Point { queue: id, count }, self.queues.for_checker(&after));
            let oldest = self.queues.unfinished.oldest().unwrap_or(issued);
            checker.operation_started(lanedb_check::Operation { end, issued, after, oldest });
        });
        match self.perform(name, id, operation, HostCall { queue: Some(id), callers: site }) {
            Ok(Outcome::Launched) => self.queues.occupy(name, State::InKernel),
            Ok(Outcome::Callback(token)) => {
                self.queues.delayed_callbacks += 1;
                self.queues.occupy(name, State::BeforeCallback);
                self.announce(News::Callback { end: Point { queue: name, count }, token });
            }
            Ok(Outcome::Held(wait)) => {
                self.queues.occupy(name, State::Held);
                self.queues.held.insert(name, wait);
            }
            Ok(Outcome::Ended) => self.queues.end(name, None),
            Err(error) => self.queues.end(name, Some(error)),
        }
    }
}
