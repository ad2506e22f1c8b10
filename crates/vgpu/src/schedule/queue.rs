//! Takes launches in, and begins them when their queue and the schedule allow.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use lanedb_target::{Dim3, Writer};

use super::progress::Progress;
use super::{Completion, State};
use crate::amd::PrintfBuffer;
use crate::execute::{Client, Dispatch};
use crate::{Allocation, Error, Launch, QueueId, Result, amd, limits};

/// How long a deterministic schedule holds a launch back from a host that neither waits nor asks.
const ADMISSION_DELAY: Duration = Duration::from_secs(1);
/// The same, where the host could be polling memory that it shares with the device.
const ADMISSION_DELAY_WITH_POLLING: Duration = Duration::from_millis(50);

/// A launch that has not begun.
pub(super) struct Submitted {
    dispatch: Arc<Dispatch>,
    /// What its queue's launch buffer must hold.
    buffer: Vec<u8>,
    pub completion: Completion,
}

pub(crate) struct Queue {
    pub agent: u32,
    /// How many dispatches it has finished.
    pub read: u64,
    /// How many dispatches it was given.
    pub write: u64,
    buffer: Arc<Allocation>,
    printf_buffer: Option<PrintfBuffer>,
    pub(super) waiting: VecDeque<Submitted>,
    destroyed: bool,
}

impl Queue {
    pub fn new(agent: u32, buffer: Arc<Allocation>) -> Queue {
        Queue { agent, read: 0, write: 0, buffer, printf_buffer: None, waiting: VecDeque::new(), destroyed: false }
    }

    /// Its buffer for `printf`, if `launch` needs one.
    fn printf_buffer(&mut self, launch: &Launch, client: &Client) -> Result<Option<PrintfBuffer>> {
        if !PrintfBuffer::is_needed_by(&launch.kernel) {
            return Ok(None);
        }
        self.printf_buffer = Some(self.printf_buffer.map_or_else(|| PrintfBuffer::new(&client.memory), Ok)?);
        Ok(self.printf_buffer)
    }

    /// The id of the dispatch that it could begin now.
    fn next(&self) -> Option<u64> {
        self.waiting.front().filter(|next| next.dispatch.packet == self.read).map(|next| next.dispatch.id)
    }
}

/// Which launches a deterministic schedule may begin.
#[derive(Default)]
pub(super) struct Admission {
    /// The last dispatch that the host has waited for or asked about.
    through: u64,
    /// When the later ones are let in anyway.
    deadline: Option<Instant>,
}

impl State {
    pub fn add_queue(&mut self, queue: Queue) -> QueueId {
        self.last_queue += 1;
        self.queues.insert(QueueId(self.last_queue), queue);
        QueueId(self.last_queue)
    }

    pub fn destroy_queue(&mut self, id: QueueId) {
        if let Some(queue) = self.queues.get_mut(&id) {
            queue.destroyed = true;
            self.remove_queue_if_done(id);
        }
    }

    /// Accepts a valid launch. A refusal hands the completion back, to be dropped without the lock.
    pub fn submit(
        &mut self,
        client: &Arc<Client>,
        id: QueueId,
        launch: Launch,
        items: Dim3,
        completion: Completion,
    ) -> Result<(), (Error, Completion)> {
        let Some(queue) = self.queues.get_mut(&id) else { return Err((Error::Unknown("queue"), completion)) };
        let stack = if launch.kernel.dynamic_stack { client.stack_size.load(Ordering::Relaxed) } else { 0 };
        let private_size = (launch.kernel.private_size + stack).min(limits::PRIVATE_SIZE);
        let prepared = queue.printf_buffer(&launch, client).and_then(|printf_buffer| {
            let (buffer, number) = (queue.buffer.address, queue.write);
            Ok((
                amd::prepare(&launch, items, buffer, number, private_size, &client.hostcalls, printf_buffer)?,
                printf_buffer,
            ))
        });
        let ((buffer, shapes), printf_buffer) = match prepared {
            Ok(prepared) => prepared,
            Err(error) => return Err((error, completion)),
        };
        self.threads.assistance.consider(&launch);
        let first_wave = self.last_wave + 1;
        self.last_wave += launch.groups() * launch.waves_per_group();
        self.last_dispatch += 1;
        let dispatch = Arc::new(Dispatch {
            id: self.last_dispatch,
            agent: queue.agent,
            queue: id,
            launch,
            packet: queue.write,
            first_wave,
            private_size,
            buffer: queue.buffer.address,
            printf_buffer,
            shapes,
            client: client.clone(),
            grid_arrivals: 0.into(),
        });
        queue.write += 1;
        queue.waiting.push_back(Submitted { dispatch, buffer, completion });
        self.ready_queues.extend(queue.next().map(|next| (next, id)));
        if self.is_deterministic() {
            let delay =
                if client.memory.is_shared_with_host() { ADMISSION_DELAY_WITH_POLLING } else { ADMISSION_DELAY };
            self.admission.deadline.get_or_insert_with(|| Instant::now() + delay);
        }
        Ok(())
    }

    pub fn admit_submitted(&mut self) {
        self.admission = Admission { through: self.last_dispatch, deadline: None };
    }

    /// How long until launches that are held back are let in.
    pub(super) fn admission_delay(&mut self) -> Option<Duration> {
        let left = self.admission.deadline?.checked_duration_since(Instant::now());
        if left.is_none() {
            self.admit_submitted();
        }
        left
    }

    /// Begins the oldest launch that can begin, and returns whether there was one.
    pub(super) fn begin_next(&mut self) -> bool {
        let through = if self.is_deterministic() { self.admission.through } else { u64::MAX };
        let Some(head) = self.ready_queues.first_entry().filter(|head| *head.key() <= through) else { return false };
        let queue = head.remove();
        if let Some(submitted) = self.queues.get_mut(&queue).and_then(|queue| queue.waiting.pop_front()) {
            self.begin(submitted);
        }
        true
    }

    fn begin(&mut self, Submitted { dispatch, buffer, completion }: Submitted) {
        self.tools.record(|recorder| recorder.catch_up());
        let printf_header = dispatch.printf_buffer.map(|PrintfBuffer(address)| (address, &PrintfBuffer::EMPTY[..]));
        for (address, bytes) in [(dispatch.buffer, &buffer[..])].into_iter().chain(printf_header) {
            self.tools.record(|recorder| recorder.will_change(address..address + bytes.len() as u64, Writer::Runtime));
            // The buffers are device memory, which can always be written.
            let _ = dispatch.client.memory.store(address, bytes);
        }
        if let Some(observer) = &mut self.tools.observer {
            observer.dispatch_began(dispatch.describe());
        }
        // With the first group ahead of the rest, a debugger's first stop is the same in every run.
        let first_group_only = self.debugger.is_some();
        self.running.insert(dispatch.id, Progress::new(dispatch, completion, first_group_only));
    }

    /// Lets a queue go on, once its dispatch's completion has returned.
    pub(super) fn completed(&mut self, id: QueueId) {
        if let Some(queue) = self.queues.get_mut(&id) {
            queue.read += 1;
            self.ready_queues.extend(queue.next().map(|next| (next, id)));
            self.remove_queue_if_done(id);
        }
    }

    fn remove_queue_if_done(&mut self, id: QueueId) {
        let done = self.queues.get(&id).is_some_and(|queue| queue.destroyed && queue.read == queue.write);
        if done && let (Some(queue), Some(client)) = (self.queues.remove(&id), &self.client) {
            for address in [queue.buffer.address].into_iter().chain(queue.printf_buffer.map(|buffer| buffer.0)) {
                client.memory.free(address, Vec::new());
            }
        }
    }
}
