//! A process as the engine sees it.

use std::cell::RefCell;
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};
use std::rc::Rc;
use std::sync::Arc;

use lanedb_machine::{Address, LaneMask, Register};
use lanedb_target::{
    Architecture, Call, Condition, Control, DummyFrame, Error, Event, Focus, Gpu, Host, Inspect, ModuleId, Result,
    Resume, SavedStop, Scope, SignalMasks, ThreadId, ThreadInfo, Watch, WatchId, Watchpoints,
};

use crate::displaced::ScratchPad;
use crate::memory::host_offset;
use crate::process::{LANE, Process};
use crate::wakeup::Wakeup;
use crate::x86::{X86, registers};

pub struct LinuxHost {
    /// Writing memory and registers changes it through a shared reference.
    process: RefCell<Process>,
    wakeup: Rc<Wakeup>,
}

impl LinuxHost {
    pub fn new(process: Process) -> LinuxHost {
        LinuxHost { wakeup: Rc::clone(&process.wakeup), process: RefCell::new(process) }
    }
}

impl Inspect for LinuxHost {
    fn threads(&self) -> Vec<ThreadId> {
        self.process.borrow().own_threads().map(|thread| thread.id).collect()
    }

    fn thread_info(&self, thread: ThreadId) -> Result<ThreadInfo> {
        let process = self.process.borrow();
        let thread = process.thread(thread)?;
        // glibc's `pthread_t` is the address of the thread's control block.
        let (handle, lwp) = (thread.registers.fs_base, thread.task.0);
        let is_alone = thread.task == process.leader && process.own_threads().nth(1).is_none();
        let target_id = if handle != 0 && (!is_alone || process.program.modules.has_thread_library()) {
            format!("Thread {handle:#x} (LWP {lwp})")
        } else if is_alone {
            format!("process {lwp}")
        } else {
            format!("LWP {lwp}")
        };
        let name = std::fs::read(process.leader.file(&format!("task/{lwp}/comm"))).ok();
        let name = name.map(|name| String::from_utf8_lossy(name.strip_suffix(b"\n").unwrap_or(&name)).into_owned());
        Ok(ThreadInfo { target_id, name, used_lanes: 1, position: None })
    }

    fn architecture(&self, _: ThreadId) -> Result<Arc<dyn Architecture>> {
        Ok(X86::shared())
    }

    fn module_architecture(&self, _: ModuleId) -> Result<Arc<dyn Architecture>> {
        Ok(X86::shared())
    }

    fn active_lanes(&self, _: ThreadId) -> Result<LaneMask> {
        Ok(LANE)
    }

    fn read_memory(&self, _: Option<Focus>, address: Address, bytes: &mut [u8]) -> Result<()> {
        let process = self.process.borrow();
        // Its id may be another process's by now.
        if !process.is_traced {
            return Err(Error::Memory(address));
        }
        process.program.traps.read(host_offset(address)?, bytes)
    }

    fn read_register(&self, focus: Focus, register: Register) -> Result<Vec<u8>> {
        self.process.borrow().thread(focus.thread)?.read_register(register)
    }

    fn thread_local(&self, thread: ThreadId, module: ModuleId, offset: u64) -> Result<u64> {
        let process = self.process.borrow();
        let thread_pointer = process.thread(thread)?.registers.fs_base;
        let block = process.program.modules.thread_block(module, thread_pointer, &process.program.traps.memory)?;
        Ok(block.wrapping_add(offset))
    }

    fn signal_info(&self, thread: ThreadId) -> Option<Vec<u8>> {
        self.process.borrow().thread(thread).ok()?.task.signal_bytes().ok().map(Vec::from)
    }
}

impl Control for LinuxHost {
    fn event_fd(&self) -> BorrowedFd<'_> {
        self.wakeup.as_fd()
    }

    fn next_event(&mut self) -> Result<Option<Event>> {
        self.process.get_mut().next_event()
    }

    fn set_scope(&mut self, scope: Scope) -> Result<()> {
        self.process.get_mut().set_scope(scope)
    }

    fn hold(&mut self, thread: ThreadId) -> Result<()> {
        self.process.get_mut().hold(thread)
    }

    fn resume(&mut self, thread: ThreadId, resume: Resume) -> Result<()> {
        self.process.get_mut().resume(thread, resume)
    }

    fn write_memory(&self, _: Option<Focus>, address: Address, bytes: &[u8]) -> Result<()> {
        let program = &mut self.process.borrow_mut().program;
        program.scratch_pad.iter_mut().for_each(ScratchPad::invalidate);
        program.traps.write(host_offset(address)?, bytes)
    }

    fn write_register(&self, focus: Focus, register: Register, bytes: &[u8]) -> Result<()> {
        self.process.borrow_mut().thread_mut(focus.thread)?.write_register(register, bytes)
    }

    fn insert_breakpoint(&mut self, address: u64, filter: Option<Arc<Condition>>) -> Result<()> {
        self.process.get_mut().insert_breakpoint(address, filter)
    }

    fn remove_breakpoint(&mut self, address: u64) -> Result<()> {
        self.process.get_mut().remove_breakpoint(address);
        Ok(())
    }

    fn watchpoints(&mut self) -> Option<&mut dyn Watchpoints> {
        Some(self)
    }
}

impl Watchpoints for LinuxHost {
    fn insert(&mut self, id: WatchId, watch: Watch) -> Result<()> {
        self.process.get_mut().insert_watch(id, watch)
    }

    fn insert_in_software(&mut self, id: WatchId, watch: Watch) -> Result<bool> {
        self.process.get_mut().insert_software_watch(id, watch)
    }

    fn insert_for_registers(&mut self, id: WatchId, thread: ThreadId) -> Result<bool> {
        self.process.get_mut().insert_register_watch(id, thread)
    }

    fn remove(&mut self, id: WatchId) -> Result<()> {
        self.process.get_mut().program.watches.remove(id);
        Ok(())
    }
}

impl Host for LinuxHost {
    fn pid(&self) -> u32 {
        self.process.borrow().leader.0 as u32
    }

    fn kill(&mut self) -> Result<()> {
        self.process.get_mut().kill()
    }

    fn detach(&mut self) -> Result<()> {
        self.process.get_mut().detach()
    }

    fn take_child(&mut self, pid: u32) -> Result<Box<dyn Host>> {
        Ok(Box::new(LinuxHost::new(self.process.get_mut().take_child(pid)?)))
    }

    fn release_child(&mut self, pid: u32) -> Result<()> {
        self.process.get_mut().release_child(pid)
    }

    fn waiting_thread(&self) -> Option<ThreadId> {
        self.process.borrow().waiting_thread()
    }

    fn trace_system_calls(&mut self, on: bool) -> Result<()> {
        let process = self.process.get_mut();
        // A thread takes up the new way of running when it is next resumed.
        if std::mem::replace(&mut process.traces_system_calls, on) || !on {
            Ok(())
        } else {
            process.while_paused(|_| Ok(()))
        }
    }

    fn write_core(
        &self,
        file: &File,
        stop: Option<&SavedStop>,
        gpus: &[(&dyn Gpu, Option<&SavedStop>)],
    ) -> Result<Vec<String>> {
        crate::saved::write(&self.process.borrow(), file, stop, gpus)
    }

    fn push_dummy_frame(&mut self, thread: ThreadId, call: &Call<'_>) -> Result<DummyFrame> {
        self.process.get_mut().push_dummy_frame(thread, call)
    }

    fn pop_dummy_frame(&mut self, thread: ThreadId, restore: bool) -> Result<()> {
        self.process.get_mut().pop_dummy_frame(thread, restore)
    }

    fn saved_register(&self, thread: ThreadId, index: usize, register: Register) -> Result<Vec<u8>> {
        self.process.borrow().saved_register(thread, index, register)
    }

    fn handle_signals(&self, masks: SignalMasks) {
        self.process.borrow_mut().signals = masks;
    }

    fn long_jump_destination(&self, thread: ThreadId) -> Option<u64> {
        let process = self.process.borrow();
        registers::long_jump_destination(&process.thread(thread).ok()?.registers, &process.program.traps.memory).ok()
    }
}
