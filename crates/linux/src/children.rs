//! New threads, and the children that the program forks.

use lanedb_target::{Event, Result, ThreadId};
use libc::{c_int, user_regs_struct};

use crate::memory::Memory;
use crate::process::Process;
use crate::task::{Status, Task};
use crate::thread::Role;

impl Process {
    /// Handles a `clone`, `fork` or `vfork` by the thread `parent`.
    pub fn child_created(&mut self, parent: ThreadId, event: c_int) -> Result<()> {
        let task = self.thread(parent)?.task;
        if let (Ok(child), Ok(registers)) = (task.event_task(), task.registers())
            && self.await_first_stop(child)
        {
            self.adopt(parent, child, self.clone_flags(&registers), event == libc::PTRACE_EVENT_VFORK)?;
        }
        // It is no use to anyone halfway through the system call, so it finishes that even if it must then be still.
        let thread = self.thread(parent)?;
        if !self.may_run(thread) {
            _ = task.interrupt();
        }
        _ = task.resume(thread.was_stepped, None);
        Ok(())
    }

    fn adopt(&mut self, parent: ThreadId, child: Task, flags: c_int, vfork: bool) -> Result<()> {
        let is_ours = self.thread(parent)?.role != Role::Guest;
        if is_ours && flags & libc::CLONE_THREAD != 0 {
            let id = self.add_thread(child, Role::Program);
            self.raise(Event::ThreadStarted(id));
            self.gate(id);
            return self.paused(id);
        }
        if is_ours {
            self.raise(Event::Forked { pid: child.0 as u32, vfork });
        }
        if flags & libc::CLONE_VM == 0 {
            self.set_free(child);
            return Ok(());
        }
        // Taking the traps out for its sake would let the program's own threads run through them.
        let id = self.add_thread(child, Role::Guest);
        self.paused(id)
    }

    /// The flags of the system call that a task is making a child with.
    fn clone_flags(&self, registers: &user_regs_struct) -> c_int {
        match registers.orig_rax as i64 {
            libc::SYS_clone => registers.rdi as c_int,
            libc::SYS_clone3 => self.program.traps.memory.word(registers.rdi).unwrap_or(0) as c_int,
            libc::SYS_vfork => libc::CLONE_VM,
            _ => 0,
        }
    }

    /// Waits until a new task is still. False if it was killed first.
    fn await_first_stop(&mut self, child: Task) -> bool {
        if self.unclaimed.extract_if(.., |task| *task == child).count() > 0 {
            return true;
        }
        let reaped = self.reaped.iter().position(|&(task, _)| task == child);
        let status = reaped.and_then(|index| self.reaped.remove(index)).map(|(_, status)| status);
        match status.or_else(|| child.wait().ok()) {
            Some(Status::Event(libc::PTRACE_EVENT_STOP)) => true,
            Some(Status::Event(libc::PTRACE_EVENT_EXIT)) => {
                _ = child.resume(false, None);
                false
            }
            _ => false,
        }
    }

    /// Takes the traps out of a child that is still, and lets it go.
    fn set_free(&self, child: Task) {
        if let Ok(memory) = Memory::open(child) {
            self.program.traps.clean(&memory);
        }
        _ = child.detach(None);
    }

    /// Lets go of a guest that now has memory of its own.
    pub fn free_guest(&mut self, id: ThreadId) {
        if let Some(guest) = self.remove_thread(id) {
            _ = guest.task.detach(None);
        }
    }

    /// Lets go of the children that are still traced, once the program has no more use for their memory.
    pub fn free_children(&mut self) {
        let guests: Vec<ThreadId> =
            self.threads.values().filter(|thread| thread.role == Role::Guest).map(|thread| thread.id).collect();
        for id in guests {
            if let Ok(guest) = self.thread_mut(id) {
                (guest.role, guest.is_held) = (Role::Program, true);
            }
            _ = self.settle(&[id]);
            if let Some(mut guest) = self.remove_thread(id) {
                _ = guest.flush_registers();
                self.set_free(guest.task);
            }
        }
        for child in std::mem::take(&mut self.unclaimed) {
            self.set_free(child);
        }
    }
}
