//! Calls of the program's functions that have not returned.

use std::time::{Duration, Instant};

use lanedb_expr::ContextError;
use lanedb_machine::{Address, Register};
use lanedb_target::{Call, DummyFrame, ReturnLocation, Shape};

use super::queue::HOST_STEP_PRIORITY;
use super::{Delivery, QueuedStop, RunControl};
use crate::error::{Error, Result};
use crate::ids::ThreadKey;
use crate::inferior::process::{Process, little_endian};

/// A dummy frame, and the stop that its thread was at when the call was made.
pub(crate) struct SuspendedStop {
    pub thread: ThreadKey,
    pub frame: DummyFrame,
    held: Option<Option<Delivery>>,
    hidden_frames: Option<usize>,
    queued: Vec<QueuedStop>,
}

/// A call whose result an expression is waiting for. If the program stops in it, only its dummy frame is left.
pub(crate) struct AwaitedCall {
    pub thread: ThreadKey,
    pub frame: DummyFrame,
    pub began: Instant,
    /// Set when it has returned or failed.
    pub outcome: Option<Result<(), ContextError>>,
}

impl AwaitedCall {
    /// How much longer its thread has priority over all others, as one that is stepping has.
    pub fn priority_left(&self) -> Option<Duration> {
        HOST_STEP_PRIORITY.checked_sub(self.began.elapsed())
    }
}

impl RunControl {
    /// The innermost call that a thread is running for an expression.
    pub fn call_of(&mut self, thread: ThreadKey) -> Option<&mut AwaitedCall> {
        self.calls.iter_mut().rfind(|call| call.thread == thread)
    }

    /// A thread's dummy frames, oldest first.
    pub fn dummy_frames(&self, thread: ThreadKey) -> impl Iterator<Item = DummyFrame> {
        self.suspended.iter().filter(move |stop| stop.thread == thread).map(|stop| stop.frame)
    }

    /// Fails the calls of threads that are gone, and forgets their dummy frames.
    pub fn lose_calls(&mut self, is_gone: impl Fn(ThreadKey) -> bool, reason: ContextError) {
        self.suspended.retain(|stop| !is_gone(stop.thread));
        for call in self.calls.iter_mut().filter(|call| is_gone(call.thread)) {
            call.outcome = Some(Err(reason.clone()));
        }
    }
}

impl Process {
    /// Puts a host thread at the start of a function, and sets its stop aside.
    pub fn push_dummy_frame(&mut self, thread: ThreadKey, call: &Call<'_>) -> Result<DummyFrame> {
        let host = self.host_mut()?;
        host.hold(thread.id)?;
        let frame = host.push_dummy_frame(thread.id, call)?;
        let control = &mut self.control;
        let (held, hidden_frames) = (control.held.remove(&thread), control.hidden_frames.remove(&thread));
        let queued = control.take_stops(thread, |_| true);
        control.suspended.push(SuspendedStop { thread, frame, held, hidden_frames, queued });
        Ok(frame)
    }

    /// Drops a held thread's dummy frames from `index` on. With `restore`, it is back at the stop from before that call.
    pub fn pop_dummy_frames(&mut self, thread: ThreadKey, index: usize, restore: bool) -> Result {
        self.invalidate();
        for next in (index..self.control.dummy_frames(thread).count()).rev() {
            let restores = restore && next == index;
            self.host_mut()?.pop_dummy_frame(thread.id, restores)?;
            let control = &mut self.control;
            let newest = control.suspended.iter().rposition(|stop| stop.thread == thread);
            if let Some(stop) = newest.map(|newest| control.suspended.remove(newest)).filter(|_| restores) {
                control.take_stops(thread, |_| true);
                stop.queued.into_iter().rev().for_each(|queued| control.queue.push_front(queued));
                control.held.extend(stop.held.map(|delivery| (thread, delivery)));
                control.hidden_frames.remove(&thread);
                control.hidden_frames.extend(stop.hidden_frames.map(|count| (thread, count)));
            }
        }
        Ok(())
    }

    /// The index of the thread's dummy frame that has this program counter and stack pointer.
    pub fn dummy_frame_at(&self, thread: ThreadKey, pc: u64, sp: impl Fn() -> Option<u64>) -> Option<usize> {
        let is_here = |frame: &DummyFrame| frame.return_address == pc && Some(frame.stack_pointer) == sp();
        self.control.dummy_frames(thread).enumerate().filter(|(_, frame)| is_here(frame)).last().map(|(index, _)| index)
    }

    /// The bytes of what a function has just returned on a host thread.
    pub fn returned_bytes(&self, thread: ThreadKey, shape: &Shape) -> Result<Vec<u8>> {
        let host = self.target(thread.target);
        let read = |register: Register| host.read_register(thread.focus(0), register);
        let mut value = vec![0; shape.size as usize];
        match host.architecture(thread.id)?.return_location(shape, 0).ok_or(Error::UnknownReturnLocation)? {
            ReturnLocation::Memory(register) => {
                self.read_memory(None, Address::global(little_endian(&read(register)?)), &mut value)?;
            }
            ReturnLocation::Registers(parts) => {
                for part in parts {
                    let bytes = read(part.register)?.into_iter().skip(part.register_offset).take(part.size);
                    value.iter_mut().skip(part.value_offset).zip(bytes).for_each(|(byte, read)| *byte = read);
                }
            }
        }
        Ok(value)
    }
}
