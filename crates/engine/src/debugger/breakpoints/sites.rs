//! Works out which sites the targets need.

use crate::breakpoint::BreakpointKind;
use crate::debugger::Debugger;
use crate::ids::TargetId;
use crate::notice::Warning;

impl Debugger {
    /// Brings the targets' breakpoints in line with what is wanted now.
    pub(crate) fn sync_sites(&mut self) {
        self.in_each_inferior(Debugger::sync_own_sites);
    }

    pub(crate) fn sync_own_sites(&mut self) {
        self.sync_catches();
        self.sync_checks();
        let inferior = self.current_key();
        let mut wanted = self.python_sites();
        let Some(process) = self.inferiors.process_mut() else { return };
        for breakpoint in self.breakpoints.all.values().filter(|breakpoint| breakpoint.applies_to(inferior)) {
            if let BreakpointKind::Watch(watchpoint) = &breakpoint.kind
                && let Some((thread, address)) = watchpoint.scope_end()
            {
                wanted.add_for(thread, address, None);
            }
            for location in breakpoint.locations_in(inferior).filter(|location| {
                breakpoint.enabled && location.is_active() && location.place.interpreted_line().is_none()
            }) {
                let (place, filter) = (&location.place, location.filter.clone());
                match breakpoint.thread.map(|number| process.key_of(number)) {
                    None => wanted.add(place.target, place.address, filter),
                    Some(Ok(thread)) if thread.target == place.target => wanted.add_for(thread, place.address, filter),
                    Some(_) => {}
                }
            }
        }
        process.hooks = process.find_hooks();
        process.hooks.iter().for_each(|&(.., address)| wanted.add(TargetId::host(inferior), address, None));
        process.control.destinations().for_each(|(thread, address)| wanted.add_for(thread, address, None));
        for (address, error) in process.replace_sites(wanted) {
            self.warn(Warning::BreakpointNotInserted(address, error));
        }
    }
}
