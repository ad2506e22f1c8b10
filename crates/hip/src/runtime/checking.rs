//! What the library does only under `lanedb check`: it has the host's accesses to memory that the GPU shares watched.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::os::fd::AsRawFd;

use lanedb_wire::{Call, Reply, Request, Span};

use super::callbacks::IN_CALLBACK;
use super::{Gpu, MemoryKind, tell_checker};
use crate::status::Result;
use crate::system::watch::trace::{Ticket, Trace};
use crate::system::watch::{self, Alias};
use crate::system::{self, Waiting};

thread_local! {
    /// The process in which this thread has had its system calls intercepted.
    static ENLISTED_IN: Cell<u32> = const { Cell::new(0) };
}

#[derive(Default)]
pub struct Watch {
    /// The process's id, once it has begun to watch.
    process: Option<u32>,
    /// Whether lanedb has been told that it has several threads.
    has_threads: bool,
    /// How many buffers are watched.
    buffers: usize,
    /// The registered ones, by address, each with the mapping through which the GPU reaches it.
    registered: BTreeMap<u64, Option<Alias>>,
    /// Whether any work that the host has not waited for uses them, or may yet.
    is_in_flight: bool,
    /// Present while that work uses memory that can't be protected.
    trace: Option<Trace>,
    /// Whether the current call has given the GPU work.
    pub has_enqueued: bool,
    /// Whether it has seen work done.
    pub has_waited: bool,
    /// Whether a callback is running.
    pub is_in_callback: bool,
}

impl Watch {
    /// The pages that only later work will use are to be opened for it.
    pub fn begin_callback(&mut self) {
        (self.is_in_callback, self.has_waited, self.is_in_flight) = (true, true, true);
    }
}

/// Begins what needs no memory that the GPU shares. `window` is the GPU's addresses.
pub fn begin(window: Span) {
    // Most programs have had this done before `main`.
    system::heap::take_over(false);
    system::strays::report_to(window, |address, writes, site| tell_checker(|| Call::Faulted { address, writes, site }));
}

impl Gpu {
    /// Gives the address at which the GPU is to reach memory that is being registered, if that is not its own.
    pub(super) fn will_register(&mut self, span: Span) -> Option<u64> {
        let alias = self.welcome.checks_host.then(|| Alias::of(span))?;
        let address = alias.as_ref().map(|alias| alias.address);
        self.watch.registered.insert(span.address, alias);
        system::heap::note_registered(span.address);
        address
    }

    /// Watches memory that the host can see, if lanedb asks for that.
    pub(super) fn watch(&mut self, span: Span, kind: MemoryKind) -> Result {
        if self.welcome.checks_host && self.watch.process.is_none() && !watch::is_traced() {
            let [reports, releases] = [system::packet_pair()?, system::packet_pair()?];
            self.connection.send_with(&Request::WatchHost, &[reports.1.as_raw_fd(), releases.1.as_raw_fd()])?;
            watch::start([reports.0, releases.0]);
            self.watch.process = Some(std::process::id());
        }
        if self.watch.process.is_some() {
            self.watch.buffers += 1;
            let has_room = match self.watch.registered.get(&span.address).filter(|_| kind == MemoryKind::Registered) {
                Some(alias) => watch::add_registered(span, alias.is_some()),
                None => watch::add_shared(span),
            };
            if !has_room {
                self.admit_gap("it has more than 65,536 pinned, managed and registered buffers");
            }
        }
        Ok(())
    }

    pub(super) fn unwatch(&mut self, span: Span) {
        self.forget_registered(span);
        if self.watch.process.is_some() {
            self.watch.buffers -= 1;
            watch::remove(span);
            self.update_trace();
        }
    }

    pub(super) fn forget_registered(&mut self, span: Span) {
        self.watch.registered.remove(&span.address);
    }

    /// Makes the check fail, as the host's accesses can't all be seen.
    fn admit_gap(&self, why: &str) {
        self.fail_check(format!("A race of the host's may be missed: {why}."));
    }

    /// Makes it fail, for the reason in this sentence.
    pub(super) fn fail_check(&self, reason: String) {
        // A lost connection has been explained.
        let _ = self.connection.send(&Request::Unwatched { reason });
    }

    /// A call begins in a thread that `was_stepped`, or wasn't.
    pub(super) fn enter_call(&mut self, was_stepped: bool) {
        self.watch.trace.iter_mut().for_each(|trace| trace.enter(was_stepped));
        self.note_threads();
    }

    /// Tells lanedb once there are threads to delay waits for.
    pub(super) fn note_threads(&mut self) {
        if self.welcome.checks_host && !self.watch.has_threads && watch::threads() != Some(1) {
            self.watch.has_threads = self.connection.send(&Request::Threaded).is_ok();
        }
    }

    /// What has the calling thread stepped after its call, if it must be.
    pub(super) fn trace_ticket(&self) -> Option<Ticket> {
        self.watch.trace.as_ref().filter(|_| watch::can_intercept())?.ticket()
    }

    fn update_trace(&mut self) {
        if watch::needs_trace() {
            self.watch.trace.get_or_insert_with(Trace::begin);
        } else if self.watch.trace.take().is_some_and(Trace::end) {
            self.admit_gap(
                "while the GPU used registered memory on a stack, it ran over a million instructions, started a process or \
                ran a thread that made no HIP call. Use memory from malloc or hipHostMalloc there",
            );
        }
    }

    /// The current call is about to give the GPU work. Other threads run on meanwhile, so they must find all protected.
    pub(super) fn will_enqueue(&mut self) {
        if !self.watch.registered.is_empty() {
            self.report_freed();
        }
        if !std::mem::replace(&mut self.watch.has_enqueued, true) && self.watch.buffers > 0 {
            self.enlist_this_thread();
            watch::cover();
        }
    }

    /// Tells lanedb of the registered memory that the program has given back to its allocator.
    fn report_freed(&self) {
        for (block, site) in system::heap::take_freed_while_registered() {
            for (&address, _) in self.watch.registered.range(block) {
                // A lost connection has been explained.
                let _ = self.connection.send(&Request::Abandon { address, site: site.clone() });
            }
        }
    }

    /// Lets another thread's callback run on before a call begins. Each access that it made during the call would be stepped.
    pub(super) fn wait_for_callback(&mut self) -> Option<Result<Waiting>> {
        let must_wait = self.watch.is_in_callback && self.watch.buffers > 0 && !IN_CALLBACK.get();
        must_wait.then(|| self.drain())
    }

    fn drain(&mut self) -> Result<Waiting> {
        self.connection
            .begin(Call::Drain { in_callback: IN_CALLBACK.get(), may_poll_unseen: !watch::sees_every_load() })
    }

    fn enlist_this_thread(&self) {
        if let Some(process) = self.watch.process
            && ENLISTED_IN.replace(process) != process
        {
            watch::enlist_thread();
        }
    }

    /// Says whether the current call has changed which pages need protection.
    pub(super) fn outdates_protections(&mut self) -> bool {
        self.enlist_this_thread();
        let Watch { buffers, is_in_flight, has_enqueued, has_waited, .. } = &mut self.watch;
        let (has_enqueued, has_waited) = (std::mem::take(has_enqueued), std::mem::take(has_waited));
        *buffers > 0 && (has_enqueued || (has_waited && *is_in_flight))
    }

    /// Asks which pages need protection once the GPU has done what it can, so that they are as few as can be.
    /// The number is for [`protect`](Gpu::protect).
    pub(super) fn ask_for_protections(&mut self) -> Result<(Waiting, u64)> {
        self.watch.is_in_flight = true;
        Ok((self.drain()?, watch::covers()))
    }

    pub(super) fn protect(&mut self, reply: &Reply, covers: u64) {
        if let Reply::Protections { protections } = reply
            && let Some(is_in_flight) = watch::protect(protections, covers)
        {
            self.watch.is_in_flight = is_in_flight;
            self.update_trace();
            let needs_interception =
                || protections.unfinished || self.watch.trace.is_some() || watch::has_shared_edges();
            if is_in_flight && !watch::can_intercept() && needs_interception() {
                self.admit_gap("its system calls can't be intercepted, which takes Linux 5.11");
            }
        }
    }
}
