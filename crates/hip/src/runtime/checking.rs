//! What the library does only under `lanedb check`: it has the host's accesses to memory that the GPU shares watched.

use std::cell::Cell;
use std::os::fd::AsRawFd;

use lanedb_wire::{Call, Reply, Request, Span};

use super::callbacks::IN_CALLBACK;
use super::{Gpu, MemoryKind};
use crate::status::Result;
use crate::system::{self, Waiting, watch};

thread_local! {
    /// The process in which this thread has had its system calls intercepted.
    static ENLISTED_IN: Cell<u32> = const { Cell::new(0) };
}

#[derive(Default)]
pub struct Watch {
    /// The process's id, once it has begun to watch.
    process: Option<u32>,
    /// How many buffers are watched.
    buffers: usize,
    /// Whether any work that the host has not waited for uses them, or may yet.
    is_in_flight: bool,
    /// Whether the current call has given the GPU work.
    pub has_enqueued: bool,
    /// Whether it has seen work done.
    pub has_waited: bool,
}

impl Gpu {
    /// Watches memory that the host can see, if lanedb asks for that.
    pub(super) fn watch(&mut self, span: Span, kind: MemoryKind) -> Result {
        if self.welcome.checks_host && self.watch.process.is_none() && !watch::is_traced() {
            let (ours, theirs) = system::packet_pair()?;
            self.connection.send_with(&Request::WatchHost, &[theirs.as_raw_fd()])?;
            watch::start(ours);
            self.watch.process = Some(std::process::id());
        }
        if self.watch.process.is_some() {
            self.watch.buffers += 1;
            if kind == MemoryKind::Registered { watch::add_registered(span) } else { watch::add_shared(span) }
        }
        Ok(())
    }

    pub(super) fn unwatch(&mut self, span: Span) {
        if self.watch.process.is_some() {
            self.watch.buffers -= 1;
            watch::remove(span);
        }
    }

    /// Says whether the current call has changed which pages need protection.
    pub(super) fn outdates_protections(&mut self) -> bool {
        let Watch { process, buffers, is_in_flight, has_enqueued, has_waited } = &mut self.watch;
        if let Some(process) = *process
            && ENLISTED_IN.replace(process) != process
        {
            watch::enlist_thread();
        }
        let (has_enqueued, has_waited) = (std::mem::take(has_enqueued), std::mem::take(has_waited));
        *buffers > 0 && (has_enqueued || (has_waited && *is_in_flight))
    }

    /// Asks which pages need protection once the GPU has done what it can, so that they are as few as can be.
    pub(super) fn ask_for_protections(&mut self) -> Result<Waiting> {
        self.watch.is_in_flight = true;
        self.connection.begin(Call::Drain { in_callback: IN_CALLBACK.get(), has_threads: watch::threads() != Some(1) })
    }

    pub(super) fn protect(&mut self, reply: &Reply) {
        if let Reply::Protections { protections } = reply
            && let Some(is_in_flight) = watch::protect(protections)
        {
            self.watch.is_in_flight = is_in_flight;
        }
    }
}
