//! New threads, and the children that run free.

use lanedb_target::{Event, Result, ThreadId};
use libc::{c_int, user_regs_struct};

use super::Process;
use super::thread::Role;
use crate::memory::Memory;
use crate::task::Task;

impl Process {
    /// Handles a `clone`, `fork` or `vfork` by the thread `parent`.
    pub fn child_created(&mut self, parent: ThreadId, event: c_int) -> Result<()> {
        let task = self.thread(parent)?.task;
        if let (Ok(child), Ok(registers)) = (task.event_task(), task.registers())
            && self.inbox.await_first_stop(child)
        {
            let (flags, vfork) = (self.clone_flags(&registers), event == libc::PTRACE_EVENT_VFORK);
            let (is_ours, shares_memory) = (self.thread(parent)?.role == Role::Program, flags & libc::CLONE_VM != 0);
            if is_ours && flags & libc::CLONE_THREAD != 0 {
                let id = self.add_thread(child, Role::Program);
                self.raise(Event::ThreadStarted(id));
                self.gate(id);
                self.paused(id)?;
            } else if is_ours && (vfork || !shares_memory) {
                return self.offer_child(parent, child, vfork, shares_memory);
            } else {
                self.let_run_free(child, shares_memory)?;
            }
        }
        // Its registers can't be used halfway through the system call, so it finishes that even if it must then stop.
        let thread = self.thread(parent)?;
        if !self.may_run(thread) {
            _ = task.interrupt();
        }
        _ = task.resume(thread.was_stepped, None);
        Ok(())
    }

    pub fn let_run_free(&mut self, child: Task, shares_memory: bool) -> Result<()> {
        if !shares_memory {
            self.set_free(child);
            return Ok(());
        }
        // Taking the traps out for its sake would let the program's own threads run through them.
        let id = self.add_thread(child, Role::VforkChild);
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

    /// Takes the traps out of a child that is still, and lets it go.
    fn set_free(&self, child: Task) {
        if let Ok(memory) = Memory::open(child) {
            self.program.traps.clean(&memory);
        }
        _ = child.detach(None);
    }

    /// Lets go of a `vfork` child that now has memory of its own.
    pub fn free_vfork_child(&mut self, id: ThreadId) {
        if let Some(child) = self.remove_thread(id) {
            _ = child.task.detach(None);
        }
    }

    /// Lets go of the children that are still traced, once the program has no more use for their memory.
    pub fn free_children(&mut self) {
        let children: Vec<ThreadId> =
            self.threads.values().filter(|thread| thread.role == Role::VforkChild).map(|thread| thread.id).collect();
        for id in children {
            if let Ok(child) = self.thread_mut(id) {
                (child.role, child.is_held) = (Role::Program, true);
            }
            _ = self.settle(&[id]);
            if let Some(mut child) = self.remove_thread(id) {
                _ = child.flush_registers();
                self.set_free(child.task);
            }
        }
        let undecided = std::mem::take(&mut self.new_children).into_iter().map(|child| child.task);
        for child in undecided.chain(self.inbox.take_orphans()) {
            self.set_free(child);
        }
    }
}
