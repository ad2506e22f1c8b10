//! Setting watchpoints, which needs every thread to be still.

use lanedb_target::{Error, Result, ThreadId, Watch, WatchId};

use super::Process;
use super::thread::State;

impl Process {
    pub fn insert_software_watch(&mut self, id: WatchId, watch: Watch) -> Result<bool> {
        self.without_patches(|Process { program, .. }| {
            program.watches.insert_in_software(id, watch, &program.traps.memory)
        })
    }

    pub fn insert_register_watch(&mut self, id: WatchId, thread: ThreadId) -> Result<bool> {
        self.without_patches(|process| {
            process.program.watches.stepped.push((id, thread));
            Ok(true)
        })
    }

    pub fn insert_watch(&mut self, id: WatchId, watch: Watch) -> Result<()> {
        self.without_patches(|process| {
            let mut watches = process.program.watches.clone();
            watches.remove(id);
            watches.insert(id, watch)?;
            // Only the kernel knows which addresses it allows.
            if let Some(thread) = process.threads.values_mut().find(|thread| thread.state == State::Still) {
                let updated = thread.debug_registers.update(thread.task, watches.registers());
                updated.map_err(|error| Error::io("Cannot set a hardware watchpoint", error))?;
            }
            process.program.watches = watches;
            Ok(())
        })
    }

    /// Does `action` while no thread runs. A trampoline's own instructions might set the new watchpoint off.
    fn without_patches<T>(&mut self, action: impl FnOnce(&mut Process) -> Result<T>) -> Result<T> {
        self.program.traps.unpatch(0..u64::MAX);
        self.while_paused(action)
    }
}
