//! A traced process: its threads, who may run, and the queue of events.

mod call;
mod children;
mod forks;
mod lifetime;
mod loading;
mod motion;
mod patches;
mod registers;
mod signals;
mod stops;
mod thread;
mod watch;

use std::collections::{BTreeMap, VecDeque};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use lanedb_target::{Condition, Error, Event, Result, Scope, SignalMasks, ThreadId};
use rustc_hash::FxHashMap;

use self::forks::{NewChild, VforkLink};
pub use self::registers::extract as extract_register;
pub use self::stops::LANE;
use self::thread::{Role, State, Thread};
use crate::displaced::ScratchPad;
use crate::memory::Memory;
use crate::modules::Modules;
use crate::rescue::Rescue;
use crate::task::Task;
use crate::tracer::Inbox;
use crate::traps::Traps;
use crate::wakeup::Wakeup;
use crate::watch::Watches;

/// How lanedb came by a process, which decides what becomes of it in the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Launched,
    Attached,
}

/// Everything that `exec` replaces.
pub struct Program {
    pub traps: Traps,
    /// `None` in a program that lanedb can't debug, which it only lets run.
    pub scratch_pad: Option<ScratchPad>,
    /// The engine's breakpoints and their filters.
    pub breakpoints: FxHashMap<u64, Option<Arc<Condition>>>,
    misses: FxHashMap<u64, patches::Misses>,
    /// The breakpoints that are due to be patched.
    hot: Vec<u64>,
    pub modules: Modules,
    pub watches: Watches,
    /// Present in a process that is to outlive lanedb.
    pub rescue: Option<Rescue>,
}

impl Program {
    pub fn new(task: Task, modules: Modules) -> Result<Program> {
        Ok(Program::with_traps(Traps::new(Memory::open(task)?), modules))
    }

    fn with_traps(traps: Traps, modules: Modules) -> Program {
        Program {
            traps,
            scratch_pad: None,
            breakpoints: FxHashMap::default(),
            misses: FxHashMap::default(),
            hot: Vec::new(),
            modules,
            watches: Watches::default(),
            rescue: None,
        }
    }
}

enum Queued {
    Event(Event),
    /// The engine has seen the events before this, so the thread need wait for them no longer.
    Gate(ThreadId),
}

pub struct Process {
    /// The first thread, whose id is the process's.
    pub leader: Task,
    pub origin: Origin,
    /// False once it has ended or been detached.
    pub is_traced: bool,
    pub program: Program,
    pub threads: BTreeMap<ThreadId, Thread>,
    pub ids: FxHashMap<Task, ThreadId>,
    last_id: u64,
    pub scope: Scope,
    inbox: Inbox,
    /// Threads that have ended because the whole program is ending.
    pub exited_with_process: Vec<ThreadId>,
    pub signals: SignalMasks,
    pub traces_system_calls: bool,
    /// The children that the engine has yet to take or release.
    new_children: Vec<NewChild>,
    /// Threads that stay still for as long as their `vfork` children keep these links.
    vfork_parents: Vec<(ThreadId, Weak<VforkLink>)>,
    /// Present in a `vfork` child until it calls `exec` or ends.
    vfork_link: Option<Rc<VforkLink>>,
    queue: VecDeque<Queued>,
    pub wakeup: Rc<Wakeup>,
}

impl Process {
    /// A process with no threads yet.
    pub fn new(leader: Task, origin: Origin) -> Result<Process> {
        Process::with_program(leader, origin, Program::new(leader, Modules::default())?)
    }

    fn with_program(leader: Task, origin: Origin, program: Program) -> Result<Process> {
        Ok(Process {
            leader,
            origin,
            is_traced: true,
            program,
            threads: BTreeMap::new(),
            ids: FxHashMap::default(),
            last_id: 0,
            scope: Scope::None,
            inbox: Inbox::new(),
            exited_with_process: Vec::new(),
            signals: SignalMasks { stop: 0, print: !0, pass: !0 },
            traces_system_calls: false,
            new_children: Vec::new(),
            vfork_parents: Vec::new(),
            vfork_link: None,
            queue: VecDeque::new(),
            wakeup: Rc::new(Wakeup::new().map_err(|error| Error::io("Cannot watch for the program's stops", error))?),
        })
    }

    pub fn thread(&self, id: ThreadId) -> Result<&Thread> {
        self.threads.get(&id).ok_or(Error::NoThread)
    }

    pub fn thread_mut(&mut self, id: ThreadId) -> Result<&mut Thread> {
        self.threads.get_mut(&id).ok_or(Error::NoThread)
    }

    /// The threads that the engine knows of.
    pub fn own_threads(&self) -> impl Iterator<Item = &Thread> {
        self.threads.values().filter(|thread| thread.role != Role::VforkChild)
    }

    pub fn add_thread(&mut self, task: Task, role: Role) -> ThreadId {
        self.last_id += 1;
        let id = ThreadId(self.last_id);
        self.insert_thread(Thread::new(id, task, role));
        id
    }

    pub fn insert_thread(&mut self, thread: Thread) {
        self.inbox.claim(thread.task);
        self.ids.insert(thread.task, thread.id);
        self.threads.insert(thread.id, thread);
    }

    pub fn remove_thread(&mut self, id: ThreadId) -> Option<Thread> {
        let thread = self.threads.remove(&id)?;
        self.ids.remove(&thread.task);
        // The first thread's end is that of the process, which is reported after all the others'.
        if thread.task != self.leader {
            self.inbox.release_task(thread.task);
        }
        thread.traps().for_each(|address| self.program.traps.release(address));
        Some(thread)
    }

    pub fn raise(&mut self, event: Event) {
        self.enqueue(Queued::Event(event));
    }

    /// Keeps a thread still until the engine has dealt with the events raised so far.
    pub fn gate(&mut self, id: ThreadId) {
        if let Some(thread) = self.threads.get_mut(&id) {
            thread.gates += 1;
            self.enqueue(Queued::Gate(id));
        }
    }

    fn enqueue(&mut self, item: Queued) {
        if self.queue.is_empty() {
            self.wakeup.ring();
        }
        self.queue.push_back(item);
    }

    /// The thread that waits for the last event that was delivered.
    pub fn waiting_thread(&self) -> Option<ThreadId> {
        self.queue.iter().find_map(|item| if let Queued::Gate(id) = item { Some(*id) } else { None })
    }

    pub fn discard_events(&mut self) {
        self.queue.clear();
    }

    pub fn next_event(&mut self) -> Result<Option<Event>> {
        if let Some(event) = self.dequeue()? {
            return Ok(Some(event));
        }
        self.handle_ready()?;
        self.patch_hot_sites()?;
        self.dequeue()
    }

    fn dequeue(&mut self) -> Result<Option<Event>> {
        while let Some(item) = self.queue.pop_front() {
            match item {
                Queued::Event(event) => return Ok(Some(event)),
                Queued::Gate(id) => {
                    if let Some(thread) = self.threads.get_mut(&id) {
                        thread.gates = thread.gates.saturating_sub(1);
                        self.run_if_free(id)?;
                    }
                }
            }
        }
        Ok(None)
    }

    /// Handles the stops that have happened by now. Taking them all before resuming any is fair to every thread, and
    /// ends even if one traps in a tight loop.
    pub fn handle_ready(&mut self) -> Result<()> {
        self.wakeup.clear();
        self.wake_vfork_parents()?;
        self.inbox.fetch();
        while let Some((task, status)) = self.inbox.pop() {
            self.handle(task, status).inspect_err(|_| self.wakeup.ring())?;
        }
        Ok(())
    }

    /// Waits for one change of state and handles it.
    pub fn handle_next(&mut self) -> Result<()> {
        let (task, status) = self.inbox.wait().map_err(|error| Error::io("Cannot wait for the program", error))?;
        self.handle(task, status)
    }

    pub fn may_run(&self, thread: &Thread) -> bool {
        let in_scope = self.scope == Scope::All || self.scope == Scope::Only(thread.id);
        thread.role != Role::Program
            || (in_scope && !thread.is_held && thread.gates == 0 && !self.awaits_vfork_child(thread.id))
    }

    pub fn run_if_free(&mut self, id: ThreadId) -> Result<()> {
        match self.threads.get(&id) {
            Some(thread) if thread.state == State::Still && self.may_run(thread) => self.run(id),
            _ => Ok(()),
        }
    }

    pub fn set_scope(&mut self, scope: Scope) -> Result<()> {
        self.scope = scope;
        let ids: Vec<ThreadId> = self.threads.keys().copied().collect();
        self.settle(&ids)?;
        ids.into_iter().try_for_each(|id| self.run_if_free(id))
    }

    pub fn hold(&mut self, id: ThreadId) -> Result<()> {
        self.thread_mut(id)?.is_held = true;
        self.settle(&[id])
    }

    /// Returns once those of `ids` that may not run are still, or gone.
    pub fn settle(&mut self, ids: &[ThreadId]) -> Result<()> {
        for thread in ids.iter().filter_map(|&id| self.must_stop(id)) {
            // It fails if the thread is dying, which a wait will tell.
            _ = thread.task.interrupt();
        }
        for &id in ids {
            while self.must_stop(id).is_some() {
                self.handle_next()?;
            }
        }
        Ok(())
    }

    /// The thread, if it runs and may not.
    fn must_stop(&self, id: ThreadId) -> Option<&Thread> {
        self.threads.get(&id).filter(|thread| thread.state == State::Running && !self.may_run(thread))
    }

    /// Does `action` while no thread runs.
    pub fn while_paused<T>(&mut self, action: impl FnOnce(&mut Process) -> Result<T>) -> Result<T> {
        let scope = self.scope;
        let outcome = self.set_scope(Scope::None).and_then(|()| action(self));
        self.set_scope(scope)?;
        outcome
    }

    pub fn insert_breakpoint(&mut self, address: u64, filter: Option<Arc<Condition>>) -> Result<()> {
        let program = &mut self.program;
        if !program.breakpoints.contains_key(&address) {
            program.traps.plant(address)?;
        }
        if program.breakpoints.insert(address, filter.clone()) != Some(filter) {
            program.traps.unpatch(address..address + 1);
            program.misses.remove(&address);
        }
        Ok(())
    }

    pub fn remove_breakpoint(&mut self, address: u64) {
        if self.program.breakpoints.remove(&address).is_some() {
            self.program.traps.release(address);
            self.program.misses.remove(&address);
        }
    }
}
