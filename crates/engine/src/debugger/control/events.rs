//! The event loop: sleeps on the targets and the front end's descriptors together, and serves what arrives.

use std::os::fd::BorrowedFd;
use std::time::Duration;

use lanedb_expr::ContextError;
use lanedb_target::Event;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::breakpoint::Incident;
use crate::debugger::Debugger;
use crate::error::Result;
use crate::ids::{TargetId, ThreadKey};
use crate::inferior::control::Fork;
use crate::inferior::launches::Launch;
use crate::inferior::process::Process;
use crate::notice::{Notice, Warning};

/// How many events are taken or served before the front end gets a turn, so that a flood can't shut out Ctrl-C.
pub(super) const BATCH: usize = 256;

/// Why a wait ended.
#[derive(Debug)]
pub enum Wakeup {
    /// Something happened to the program.
    Notice(Notice),
    /// The front end's descriptor with this index is readable or closed.
    Ready(usize),
}

impl Debugger {
    /// Keeps the program going until there is a notice, or one of `others` is readable.
    pub fn wait(&mut self, others: &[BorrowedFd<'_>]) -> Result<Wakeup> {
        loop {
            // Taken first too, as a step may lose its priority just after a stop was passed over for it.
            let earlier = self.next_deadline();
            let busy = self.notices.is_empty() && self.serve_events();
            if let Some(notice) = self.notices.pop_front() {
                return Ok(Wakeup::Notice(notice));
            }
            let limit = if busy { Some(Duration::ZERO) } else { self.next_deadline().or(earlier) };
            if let Some(index) = sleep(others, self.inferiors.processes(), limit)? {
                return Ok(Wakeup::Ready(index));
            }
        }
    }

    /// A notice that has arisen already. It never blocks.
    pub fn take_notice(&mut self) -> Option<Notice> {
        self.notices.pop_front()
    }

    /// Serves a batch of each inferior's events, and says whether more may be waiting.
    fn serve_events(&mut self) -> bool {
        self.prune_inferiors();
        let mut busy = false;
        for key in self.inferiors.keys() {
            busy |= self.in_inferior(key, Debugger::serve_own_events);
            // The front end goes on to look at the thread.
            if self
                .notices
                .iter()
                .any(|notice| matches!(notice, Notice::Stopped(_) | Notice::Logged { .. } | Notice::Consulted { .. }))
            {
                return true;
            }
        }
        busy
    }

    pub(super) fn serve_own_events(&mut self) -> bool {
        if let Some(process) = self.inferiors.process_mut() {
            process.control.logging = None;
        }
        let more_events = self.collect_events();
        self.advance() || more_events
    }

    /// Serves a batch of queued stops, then lets the program run unless one was reported. Says whether a target may
    /// have more to tell, as it may after any thread is resumed.
    pub(super) fn advance(&mut self) -> bool {
        self.in_inferior(self.current_key(), Debugger::advance_current)
    }

    fn advance_current(&mut self) -> bool {
        let served = self.serve_queue().and_then(|count| {
            self.follow_caught_forks()?;
            let control = self.inferiors.process_mut().map(|process| &mut process.control);
            if let Some(status) = control.filter(|control| control.running).and_then(|control| control.exit.take()) {
                self.on_exit(status)?;
            }
            if let Some(process) = self.inferiors.process_mut() {
                process.release_withheld(&self.settings.signals)?;
                process.apply_scopes()?;
            }
            Ok(count > 0)
        });
        served.unwrap_or_else(|error| {
            let _ = self.pause();
            self.notify(Notice::Failed(error));
            false
        })
    }

    /// Takes every event of targets that are paused.
    pub(crate) fn collect_all_events(&mut self) {
        while self.collect_events() {}
    }

    /// Takes a batch of events from each target, and says whether more may be waiting.
    pub(super) fn collect_events(&mut self) -> bool {
        let targets: Vec<TargetId> =
            self.inferiors.process().into_iter().flat_map(|process| process.target_ids()).collect();
        let mut more = false;
        for target in targets {
            match self.in_inferior(target.inferior, |debugger| debugger.collect_from(target)) {
                Ok(full) => more |= full,
                Err(error) => self.warn(Warning::Failed(error)),
            }
        }
        more
    }

    pub(crate) fn collect_from(&mut self, target: TargetId) -> Result<bool> {
        for _ in 0..BATCH {
            let Some(process) = self.inferiors.process_mut().filter(|process| process.is_live()) else {
                return Ok(false);
            };
            process.tell_host_of(&self.settings.signals)?;
            let Some(event) = process.live_mut(target)?.next_event()? else { return Ok(false) };
            match self.on_event(target, event) {
                Err(error) if !error.is_lost_thread() => self.warn(Warning::Failed(error)),
                _ => {}
            }
        }
        Ok(true)
    }

    fn on_event(&mut self, target: TargetId, event: Event) -> Result {
        let key = |id| ThreadKey { target, id };
        match event {
            Event::Stopped { thread, reason } => return self.enqueue(key(thread), reason),
            Event::Blocked { thread, on } => return self.bring_to_barrier(key(thread), on.into_iter().map(key)),
            Event::ThreadExited(thread) => return self.on_thread_exit(key(thread)),
            Event::Loaded(modules) => return self.on_loaded(target, modules),
            Event::Unloaded(modules) => return self.on_unloaded(target, &modules),
            Event::Exec { thread, path } => return self.on_exec(thread, path),
            Event::Exited(status) => return self.on_exit(status),
            Event::ThreadStarted(thread) => {
                let thread = self.process()?.describe(key(thread));
                self.notices.extend(thread.map(Notice::ThreadStarted));
            }
            Event::Forked { thread, pid, vfork } => return self.on_fork(Fork { thread: key(thread), pid, vfork }),
            Event::SystemCall { thread, number, returning } => {
                self.catch(key(thread), &Incident::SystemCall { number, returning })?;
            }
            Event::Launched { task, agent, dispatch, kernel } => {
                self.process_mut()?.note_launch(Launch { target, agent, dispatch, kernel }, task);
            }
            Event::Overwritten(ids) => self.reread_overwritten(target, &ids),
            Event::ReachedPresent => self.process_mut()?.control.replaying = None,
            Event::Warning(text) => self.warn(Warning::Backend(text)),
        }
        Ok(())
    }

    fn on_thread_exit(&mut self, thread: ThreadKey) -> Result {
        self.announce_queued_hits(thread)?;
        let process = self.process_mut()?;
        let was_bound_for_barrier = process.control.bound_for_barrier.remove(&thread);
        let known = process.threads.get_mut().is_numbered(thread) && !was_bound_for_barrier;
        let described = known.then(|| process.describe(thread)).flatten();
        process.threads.get_mut().forget(thread);
        let control = &mut process.control;
        control.queue.retain(|stop| stop.thread != thread);
        control.held.remove(&thread);
        control.lose_calls(|caller| caller == thread, ContextError::CallExited);
        let (stepped, alone) = (control.steps.remove(&thread).is_some(), control.locked == Some(thread));
        let (running, non_stop) = (control.running, control.non_stop);
        self.notices.extend(described.map(Notice::ThreadExited));
        if running && (stepped || alone || (non_stop && self.is_all_held()?)) {
            if !non_stop {
                self.pause()?;
            }
            self.sync_sites();
            self.notify(if stepped { Notice::StepAbandoned } else { Notice::NothingRunning });
        }
        Ok(())
    }

    /// Whether there are threads, and the user holds them all.
    fn is_all_held(&self) -> Result<bool> {
        let process = self.process()?;
        let held = &process.control.held;
        Ok(!held.is_empty() && process.live_threads().iter().all(|thread| held.contains_key(thread)))
    }
}

/// Sleeps until a target of `processes` has news, or the one of `others` with the returned index is readable.
pub(super) fn sleep<'a>(
    others: &[BorrowedFd<'a>],
    processes: impl IntoIterator<Item = &'a Process>,
    limit: Option<Duration>,
) -> Result<Option<usize>> {
    let targets = processes.into_iter().flat_map(|process| process.target_ids().flat_map(|id| process.live(id)));
    let fds = others.iter().copied().chain(targets.map(|target| target.event_fd()));
    let mut fds: Vec<_> = fds.map(|fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
    let milliseconds = limit.map(|limit| limit.as_micros().div_ceil(1000));
    let timeout = milliseconds.and_then(|count| PollTimeout::try_from(count).ok());
    match poll(&mut fds, timeout.unwrap_or(PollTimeout::NONE)) {
        Ok(_) | Err(nix::Error::EINTR) => Ok(fds[..others.len()].iter().position(|fd| fd.any() != Some(false))),
        Err(error) => Err(lanedb_target::Error::io("Cannot wait for the program", error).into()),
    }
}
