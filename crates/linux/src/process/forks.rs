//! The children that the engine may take control of.

use std::rc::Rc;

use lanedb_target::{Error, Event, Result, ThreadId};

use super::thread::{Role, Thread};
use super::{Process, Program};
use crate::displaced::ScratchPad;
use crate::memory::Memory;
use crate::task::Task;
use crate::wakeup::Wakeup;

/// A child at its first stop.
pub struct NewChild {
    pub task: Task,
    shares_memory: bool,
    vfork_link: Option<Rc<VforkLink>>,
}

/// Keeps the thread that called `vfork` at its ptrace stop, and wakes its process when it is dropped. A thread that
/// went on to wait in the kernel couldn't be paused while its child is.
pub struct VforkLink(Rc<Wakeup>);

impl Drop for VforkLink {
    fn drop(&mut self) {
        self.0.ring();
    }
}

impl Process {
    /// Tells the engine of a child, and leaves both it and the thread that made it still.
    pub fn offer_child(&mut self, parent: ThreadId, task: Task, vfork: bool, shares_memory: bool) -> Result<()> {
        let vfork_link = vfork.then(|| Rc::new(VforkLink(Rc::clone(&self.wakeup))));
        self.vfork_parents.extend(vfork_link.as_ref().map(|link| (parent, Rc::downgrade(link))));
        self.new_children.push(NewChild { task, shares_memory, vfork_link });
        self.raise(Event::Forked { thread: parent, pid: task.0 as u32, vfork });
        self.gate(parent);
        self.paused_in_system_call(parent)?;
        // The kernel has yet to store the result, and would not do so again after a called function.
        self.thread_mut(parent)?.registers.rax = task.0 as u64;
        Ok(())
    }

    fn new_child(&mut self, pid: u32) -> Result<NewChild> {
        let child = self.new_children.extract_if(.., |child| child.task.0 as u32 == pid).next();
        child.ok_or_else(|| Error::Refused(format!("Process {pid} is no longer a child that can be followed.")))
    }

    pub fn release_child(&mut self, pid: u32) -> Result<()> {
        let child = self.new_child(pid)?;
        self.let_run_free(child.task, child.shares_memory)
    }

    pub fn take_child(&mut self, pid: u32) -> Result<Process> {
        let NewChild { task, shares_memory, vfork_link } = self.new_child(pid)?;
        let made = self.program_of_child(task, shares_memory);
        let mut child =
            made.and_then(|program| Process::with_program(task, self.origin, program)).inspect_err(|_| {
                _ = self.let_run_free(task, shares_memory);
            })?;
        child.vfork_link = vfork_link;
        let id = child.add_thread(task, Role::Program);
        child.paused(id)?;
        if let Some(address) = child.program.scratch_pad.as_ref().map(ScratchPad::return_trap) {
            child.insert_breakpoint(address, None)?;
        }
        Ok(child)
    }

    fn program_of_child(&self, child: Task, shares_memory: bool) -> Result<Program> {
        let Program { traps, scratch_pad, modules, rescue, .. } = &self.program;
        if shares_memory {
            // Through the parent, so that the child's traps can be taken out once it has memory of its own.
            let traps = traps.shared(Memory::open(self.leader)?);
            return Ok(Program { scratch_pad: scratch_pad.clone(), ..Program::with_traps(traps, modules.clone()) });
        }
        let mut traps = traps.inherited(Memory::open(child)?);
        modules.plant_hooks(&mut traps).inspect_err(|_| traps.clean(&traps.memory))?;
        let scratch_pad = scratch_pad.as_ref().map(ScratchPad::inherited);
        Ok(Program { scratch_pad, rescue: *rescue, ..Program::with_traps(traps, modules.clone()) })
    }

    pub fn awaits_vfork_child(&self, id: ThreadId) -> bool {
        self.vfork_parents.iter().any(|(parent, link)| *parent == id && link.strong_count() > 0)
    }

    /// Lets the threads go on whose `vfork` children are done with their memory.
    pub fn wake_vfork_parents(&mut self) -> Result<()> {
        let done: Vec<_> = self.vfork_parents.extract_if(.., |(_, link)| link.strong_count() == 0).collect();
        done.into_iter().try_for_each(|(id, _)| self.run_if_free(id))
    }

    /// Takes the traps of a `vfork` child out of its parent's memory, which it has done with.
    pub fn leave_vfork_parent(&mut self) {
        if let Some(_link) = self.vfork_link.take() {
            let Program { traps, breakpoints, .. } = &mut self.program;
            let of_threads = self.threads.values().flat_map(Thread::traps);
            std::mem::take(breakpoints).into_keys().chain(of_threads).for_each(|address| traps.release(address));
        }
    }
}
