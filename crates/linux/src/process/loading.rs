//! Telling the engine of code that is loaded and unloaded.

use lanedb_target::{Event, ThreadId};

use super::Process;
use crate::modules::Changes;

impl Process {
    /// Reports the code that came or went, if the thread is at a hook.
    pub fn run_hook(&mut self, id: ThreadId, pc: u64) {
        let changes = self.program.modules.run_hook(pc, &mut self.program.traps);
        self.announce(id, changes);
    }

    /// Raises the events for `changes`, and keeps the thread that made them still until the engine has acted.
    pub fn announce(&mut self, id: ThreadId, changes: Changes) {
        let Changes { loaded, unloaded, warnings } = changes;
        if !unloaded.is_empty() {
            for range in unloaded.iter().flat_map(|module| &module.ranges) {
                self.program.traps.forget(range.clone());
                self.program.breakpoints.retain(|address, _| !range.contains(address));
            }
            self.raise(Event::Unloaded(unloaded.iter().map(|module| module.id).collect()));
        }
        let is_news = !loaded.is_empty() || !unloaded.is_empty();
        if !loaded.is_empty() {
            self.raise(Event::Loaded(loaded));
        }
        warnings.into_iter().for_each(|warning| self.raise(Event::Warning(warning)));
        if is_news {
            self.gate(id);
        }
    }
}
