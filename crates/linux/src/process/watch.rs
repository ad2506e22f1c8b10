//! Setting watchpoints, which needs every thread to be still.

use lanedb_target::{Error, Result, ThreadId, Watch, WatchId};

use super::Process;
use super::thread::State;

impl Process {
    pub fn insert_software_watch(&mut self, id: WatchId, watch: Watch) -> Result<bool> {
        self.while_paused(|Process { program, .. }| {
            program.watches.insert_in_software(id, watch, &program.traps.memory)
        })
    }

    pub fn insert_register_watch(&mut self, id: WatchId, thread: ThreadId) -> Result<bool> {
        self.while_paused(|process| {
            process.program.watches.stepped.push((id, thread));
            Ok(true)
        })
    }

    pub fn insert_watch(&mut self, id: WatchId, watch: Watch) -> Result<()> {
        self.while_paused(|process| {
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
}
