//! What becomes of the program's children, and of a process that calls `exec`.
//!
//! A child is let go, or made an inferior as in GDB, or *watched*: it gets the breakpoints and a GPU of its own, and
//! runs with no number and no notices until it stops at one. So a shell's hundred helpers go unseen, and the test that
//! it starts doesn't.

use std::path::PathBuf;

use lanedb_target::ThreadId;

use super::Debugger;
use crate::breakpoint::{Breakpoint, Incident};
use crate::error::Result;
use crate::ids::{InferiorKey, TargetId, ThreadKey};
use crate::inferior::control::{Fork, Heed};
use crate::inferior::jit::Jit;
use crate::inferior::process::Targets;
use crate::inferior::threads::Threads;
use crate::module::LoadedModule;
use crate::notice::{Notice, VforkEnd, Warning};
use crate::settings::Invocation;

impl Debugger {
    pub(super) fn on_fork(&mut self, fork: Fork) -> Result {
        let Fork { thread, pid, vfork } = fork;
        match self.catch(thread, &Incident::Fork { pid, vfork }) {
            Ok(true) => self.process_mut().map(|process| process.control.forks.push(fork)),
            outcome => self.follow_fork(fork).and(outcome.map(drop)),
        }
    }

    /// Deals with the forks that were caught, and whose threads have now been let go.
    pub(super) fn follow_caught_forks(&mut self) -> Result {
        while let Some(control) = self.inferiors.process_mut().map(|process| &mut process.control) {
            let is_due = |fork: &Fork| !control.held.contains_key(&fork.thread) && !control.has_queued(fork.thread);
            let Some(index) = control.forks.iter().position(is_due) else { break };
            let fork = control.forks.remove(index);
            self.follow_fork(fork)?;
        }
        Ok(())
    }

    fn follow_fork(&mut self, fork: Fork) -> Result {
        let (Fork { pid, vfork, .. }, settings, control) = (fork, &self.settings, &self.process()?.control);
        // An expression that is being evaluated must end in the process that it began in.
        let is_free = control.calls.is_empty();
        let follows = is_free && self.is_listed() && settings.follow_child;
        let lists = follows || (is_free && self.is_listed() && !settings.detach_on_fork);
        let watches = is_free && settings.watch_children && self.breakpoints().any(Breakpoint::concerns_children);
        let (is_running, both_run) = (control.running, control.non_stop || settings.schedule_multiple);
        if !lists && !watches {
            self.process_mut()?.host_mut()?.release_child(pid)?;
            self.notify(Notice::Forked { pid, vfork });
            return Ok(());
        }
        if follows && let Some(parent) = self.process()?.describe(fork.thread) {
            self.notify(Notice::FollowingChild { parent, pid, vfork });
        }
        let child = self.adopt_child(fork, lists)?;
        if follows {
            self.hand_over(fork, child, both_run)?;
        }
        // The parent of a `vfork` child can't go on before it does.
        if !lists || (is_running && (follows || both_run || vfork)) {
            self.in_inferior(child, Debugger::release_all_threads)?;
        }
        Ok(())
    }

    /// Makes an inferior of a child, and leaves it stopped.
    fn adopt_child(&mut self, Fork { pid, vfork, .. }: Fork, lists: bool) -> Result<InferiorKey> {
        let (parent, family) = (self.current_key(), self.inferiors.current().family);
        let (host, attached) = (self.process_mut()?.host_mut()?.take_child(pid)?, self.is_attached());
        let gpus = self.gpus_for(|backend| backend.follow(pid));
        let invocation = if lists { self.invocation_of(parent) } else { Invocation::default() };
        let child = self.inferiors.add(invocation);
        child.family = if lists { child.key } else { family };
        (child.is_forked, child.vfork_parent) = (true, vfork.then_some(parent));
        let key = child.key;
        let inherited = self.modules().iter().filter(|module| module.target.is_host());
        let modules = inherited.map(|module| LoadedModule { target: TargetId::host(key), ..module.clone() }).collect();
        self.in_inferior(key, |debugger| {
            debugger.adopt(Targets::Live { host, gpus, attached }, modules, Jit::default())?;
            if lists {
                debugger.list_current()?;
            }
            Ok(key)
        })
    }

    /// Makes a child the selected inferior, and has it finish the step of the thread that made it.
    fn hand_over(&mut self, Fork { thread, vfork, .. }: Fork, child: InferiorKey, both_run: bool) -> Result {
        let parent = self.process_mut()?;
        let (step, was_locked) = (parent.control.steps.remove(&thread), parent.control.locked.take().is_some());
        parent.hold(thread)?;
        self.in_inferior(child, |debugger| {
            let process = debugger.process_mut()?;
            if let Some(&heir) = process.live_threads().first() {
                process.control.steps.extend(step.map(|step| (heir, step)));
                process.control.locked = was_locked.then_some(heir);
            }
            Result::<()>::Ok(())
        })?;
        self.switch_to(child);
        self.sync_sites();
        match (self.settings.detach_on_fork, vfork) {
            (true, false) => self.detach_parent(None),
            (false, _) if both_run => self.release_threads(|held| held == thread),
            (detaches, _) => {
                // The child's breakpoints are in the parent's memory, which must not run into them.
                self.inferiors.current_mut().detaches_after_vfork = detaches;
                self.pause()
            }
        }
    }

    fn detach_parent(&mut self, vfork: Option<VforkEnd>) -> Result {
        let (inferior, pid) = (self.current_inferior(), self.process()?.pid());
        self.detach_process()?;
        self.notify(Notice::ParentDetached { inferior, pid, vfork });
        self.release_strays();
        Ok(())
    }

    /// Lets the parent of a `vfork` child go, if it was only waiting for the child to be done with its memory.
    pub(super) fn end_vfork(&mut self, end: VforkEnd) {
        let parent = self.inferiors.current_mut().vfork_parent.take();
        if let Some(parent) = parent.filter(|&parent| self.process_in(parent).is_ok())
            && std::mem::take(&mut self.inferiors.get_mut(parent).detaches_after_vfork)
            && let Err(error) = self.in_inferior(parent, |debugger| debugger.detach_parent(Some(end)))
        {
            self.warn(Warning::Failed(error));
        }
    }

    /// Gives the current inferior a number, if it is a child that has none.
    pub(super) fn list_current(&mut self) -> Result {
        if self.is_listed() {
            return Ok(());
        }
        let (pid, id) = (self.process()?.pid(), self.inferiors.next_id());
        let mut threads = Threads::of_listed(id, &self.last_thread_number);
        let inferior = self.inferiors.current_mut();
        inferior.id = Some(id);
        let heed = if inferior.is_watched_child() { Heed::Faults } else { Heed::All };
        let process = self.process_mut()?;
        threads.selected = process.threads.get_mut().selected;
        (process.threads, process.control.heed) = (threads.into(), heed);
        process.live_threads();
        self.take_program_from_process();
        self.notify(Notice::InferiorAdded { id, pid });
        self.list_locations();
        self.sync_own_sites();
        Ok(())
    }

    /// Lists the watched children of the current family that are `wanted`.
    pub(super) fn list_children(&mut self, wanted: fn(&Debugger) -> bool) {
        let unlisted = self.inferiors.relatives().filter(|inferior| !inferior.is_listed());
        for key in unlisted.map(|inferior| inferior.key).collect::<Vec<_>>() {
            // It fails only if there is no process.
            let _ = self.in_inferior(key, |debugger| if wanted(debugger) { debugger.list_current() } else { Ok(()) });
        }
    }

    pub(super) fn uses_gpu(&self) -> bool {
        !self.agents().is_empty()
    }

    /// Whether the current process has code that a breakpoint is in, or is waiting for. It is past the start of `main`.
    pub(super) fn may_hit_breakpoint(&self) -> bool {
        let has_kernels =
            |module: &LoadedModule| module.carries_device_code() && module.symbols.object.has_debug_info();
        let has_kernels = self.modules().iter().any(has_kernels);
        let is_ahead =
            |breakpoint: &&Breakpoint| breakpoint.kind.spec().and_then(|spec| spec.as_function()) != Some("main");
        self.breakpoints().filter(|breakpoint| breakpoint.concerns_children()).filter(is_ahead).any(|breakpoint| {
            let is_in_kernel = || breakpoint.locations.iter().all(|location| !location.place.target.is_host());
            breakpoint.locations_in(self.current_key()).next().is_some() || (has_kernels && is_in_kernel())
        })
    }

    pub(super) fn on_exec(&mut self, id: ThreadId, path: PathBuf) -> Result {
        self.end_vfork(VforkEnd::Exec);
        let survivor = ThreadKey { target: self.host_id(), id };
        let process = self.process_mut()?;
        process.modules.retain(|module| !module.target.is_host());
        process.unread.clear();
        process.gpus_mut().iter_mut().for_each(|gpu| gpu.host_replaced());
        process.sites.forget(|target, _| target.is_host());
        process.python = Default::default();
        process.control.keep_only_host_thread(survivor);
        process.threads.get_mut().selected = Some((survivor, 0));
        let pid = process.pid();
        self.expire_watchpoints();
        self.rebind_breakpoints();
        self.notify(Notice::Exec { pid, path: path.clone() });
        if let Some(old) = self.inferiors.current().id.filter(|_| self.settings.exec_makes_inferior) {
            // The process stays where it is, and the old number and program move.
            self.add_copy(self.current_key(), old);
            let id = self.inferiors.next_id();
            let inferior = self.inferiors.current_mut();
            (inferior.id, inferior.program) = (Some(id), None);
            self.process_mut()?.threads.get_mut().inferior = Some(id);
            self.set_inferior_variables();
            self.notify(Notice::InferiorAdded { id, pid });
        }
        self.catch(survivor, &Incident::Exec(path)).map(drop)
    }
}
