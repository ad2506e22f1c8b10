//! How a process comes under lanedb's control, replaces its program, and leaves.

use lanedb_target::{Error, Event, ExitStatus, Launch, Result, Scope, ThreadId};
use libc::c_int;

use super::thread::{Role, State, Thread};
use super::{Origin, Process, Program};
use crate::displaced::ScratchPad;
use crate::launch;
use crate::modules::{Auxiliary, foreign_program};
use crate::rescue::Rescue;
use crate::task::Task;
use crate::watch::DebugRegisters;

const OPTIONS: c_int = libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACEEXEC
    | libc::PTRACE_O_TRACEEXIT
    | libc::PTRACE_O_TRACESYSGOOD;
/// The code segment of 64-bit programs.
const USER_CS: u64 = 0x33;

impl Process {
    pub fn launch(launch: Launch) -> Result<Process> {
        let leader = launch::start(launch)?;
        let mut process = Process::new(leader, Origin::Launched).inspect_err(|_| {
            _ = leader.kill().and_then(|()| leader.wait());
        })?;
        let id = process.add_thread(leader, Role::Program);
        leader.set_options(OPTIONS | libc::PTRACE_O_EXITKILL).map_err(|error| launch::refusal(leader, error))?;
        process.begin_program(id)?;
        Ok(process)
    }

    pub fn attach(pid: u32) -> Result<Process> {
        let given = Task(i32::try_from(pid).unwrap_or(0));
        let leader = given.status_field("Tgid").and_then(|id| id.parse().ok()).map_or(given, Task);
        let process = Process::new(leader, Origin::Attached);
        // The refusal of ptrace is the better explanation of why the memory can't be opened.
        leader.seize(OPTIONS).map_err(|error| launch::refusal(leader, error))?;
        let mut process = process?;
        let first = process.add_thread(leader, Role::Program);
        // Threads that aren't traced yet can start others.
        process.set_scope(Scope::None)?;
        while process.seize_new_threads() {
            process.set_scope(Scope::None)?;
        }
        process.load_program(first)?;
        Ok(process)
    }

    /// Tells whether there were any.
    fn seize_new_threads(&mut self) -> bool {
        let before = self.threads.len();
        let entries = std::fs::read_dir(self.leader.file("task")).into_iter().flatten().flatten();
        for task in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Task) {
            if !self.ids.contains_key(&task) && task.seize(OPTIONS).is_ok() {
                let id = self.add_thread(task, Role::Program);
                self.raise(Event::ThreadStarted(id));
            }
        }
        self.threads.len() > before
    }

    /// Sets up a program whose one thread is at the end of `exec`.
    fn begin_program(&mut self, id: ThreadId) -> Result<()> {
        let thread = self.thread_mut(id)?;
        thread.state = State::Still;
        thread.fetch_registers().map_err(|error| Error::io("Cannot read the program's registers", error))?;
        // The result of `exec`, which the kernel would store on a thread that had not been made to call `mmap` first.
        thread.registers.rax = 0;
        self.load_program(id)
    }

    /// Maps lanedb's pages and reports the modules, while no thread runs.
    fn load_program(&mut self, id: ThreadId) -> Result<()> {
        let thread = self.thread(id)?;
        if thread.registers.cs != USER_CS {
            return Err(foreign_program());
        }
        let auxiliary = Auxiliary::read(self.leader)?;
        let task = thread.task;
        let pad = ScratchPad::map(task, &self.program.traps.memory, auxiliary.program_headers)?;
        if self.origin == Origin::Attached {
            self.install_rescue(task);
        }
        self.insert_breakpoint(pad.return_trap(), None)?;
        self.program.scratch_pad = Some(pad);
        let changes = self.program.modules.start(self.leader, &auxiliary, &mut self.program.traps)?;
        self.announce(id, changes);
        Ok(())
    }

    fn install_rescue(&mut self, task: Task) {
        match Rescue::install(task, &self.program.traps.memory) {
            Ok((rescue, ledger)) => {
                self.program.rescue = Some(rescue);
                self.program.traps.keep_ledger(ledger);
            }
            Err(error) => {
                let warning = Error::io("The process will die at a breakpoint if lanedb is killed", error);
                self.raise(Event::Warning(warning.to_string()));
            }
        }
    }

    /// If this fails the handler stays, and passes every `SIGTRAP` on.
    fn remove_rescue(&mut self) {
        let is_usable = |thread: &&Thread| thread.state == State::Still && !self.awaits_vfork_child(thread.id);
        let id = self.own_threads().find(is_usable).map(|thread| thread.id);
        if let (Some(rescue), Some(thread)) = (self.program.rescue.take(), id.and_then(|id| self.threads.get_mut(&id)))
        {
            thread.back_out_of_system_call();
            _ = thread.flush_registers().and_then(|()| rescue.remove(thread.task, &self.program.traps.memory));
        }
    }

    /// Handles an `exec`. Whichever thread called it now has the leader's id.
    pub fn replace_program(&mut self) -> Result<()> {
        let caller = self.leader.event_task().ok().and_then(|task| self.ids.get(&task).copied());
        let old = caller.and_then(|id| self.remove_thread(id));
        self.forget_threads();
        let id = match old {
            Some(old) => {
                self.insert_thread(Thread { is_held: old.is_held, ..Thread::new(old.id, self.leader, Role::Program) });
                old.id
            }
            None => self.add_thread(self.leader, Role::Program),
        };
        let path = std::fs::read_link(self.leader.file("exe")).unwrap_or_default();
        self.raise(Event::Exec { thread: id, path });
        self.gate(id);
        let begun = Program::new(self.leader, self.program.modules.successor()).and_then(|program| {
            self.program = program;
            self.begin_program(id)
        });
        if let Err(error) = begun {
            self.thread_mut(id)?.state = State::Still;
            self.raise(Event::Warning(error.to_string()));
        }
        Ok(())
    }

    /// Drops the threads of a program that is gone.
    fn forget_threads(&mut self) {
        self.leave_vfork_parent();
        std::mem::take(&mut self.exited_with_process).into_iter().for_each(|id| self.raise(Event::ThreadExited(id)));
        self.threads.retain(|_, thread| thread.role == Role::VforkChild);
        self.ids.retain(|_, id| self.threads.contains_key(id));
        self.inbox.release(|task| task != self.leader && !self.ids.contains_key(&task));
        self.free_children();
    }

    /// Handles the last stop of a task.
    pub fn task_exiting(&mut self, task: Task) {
        let leaves_alone = || task.registers().is_ok_and(|registers| registers.orig_rax == libc::SYS_exit as u64);
        if task != self.leader || (self.own_threads().count() > 1 && leaves_alone()) {
            self.thread_ended(task, leaves_alone());
        } else if let Some(thread) = self.ids.get(&task).and_then(|id| self.threads.get_mut(id)) {
            thread.state = State::Exiting;
        }
        _ = task.resume(false, None);
    }

    pub fn task_ended(&mut self, task: Task, status: ExitStatus) {
        if task == self.leader {
            self.forget_threads();
            self.stop_tracing();
            self.raise(Event::Exited(status));
        } else {
            self.thread_ended(task, false);
        }
    }

    /// A thread that doesn't end `alone` ends with its program, and is announced then.
    fn thread_ended(&mut self, task: Task, alone: bool) {
        let thread = self.ids.get(&task).copied().and_then(|id| self.remove_thread(id));
        match thread.filter(|thread| thread.role != Role::VforkChild) {
            Some(thread) if alone => self.raise(Event::ThreadExited(thread.id)),
            Some(thread) => self.exited_with_process.push(thread.id),
            None => {}
        }
    }

    fn stop_tracing(&mut self) {
        self.ids.clear();
        self.inbox.release(|_| true);
        self.is_traced = false;
    }

    pub fn kill(&mut self) -> Result<()> {
        if self.is_traced {
            self.leader.kill().map_err(|error| Error::io("Cannot kill the program", error))?;
            // A thread that is already at its last stop takes no notice of the signal.
            _ = self.leader.resume(false, None);
        }
        while self.is_traced {
            self.handle_next()?;
        }
        self.discard_events();
        Ok(())
    }

    pub fn detach(&mut self) -> Result<()> {
        self.set_scope(Scope::None)?;
        self.free_children();
        self.program.traps.clean(&self.program.traps.memory);
        self.unmap_trampolines();
        self.remove_rescue();
        for mut thread in std::mem::take(&mut self.threads).into_values() {
            // As in GDB, the signals that a debugger uses are not the program's to take.
            let unhandled =
                thread.stepping.stop_signal.filter(|signal| ![libc::SIGINT, libc::SIGTRAP].contains(signal));
            // These fail only for a thread that is dying.
            _ = thread.flush_registers();
            _ = thread.debug_registers.update(thread.task, DebugRegisters::default());
            _ = thread.task.detach(thread.stepping.signal.or(unhandled));
        }
        self.stop_tracing();
        self.discard_events();
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.is_traced {
            _ = match self.origin {
                Origin::Launched => self.kill(),
                Origin::Attached => self.detach(),
            };
        }
    }
}
