//! Stopping at lines that CPython interprets.
//!
//! The interpreter has no instruction of its own for a line, so a small helper runs inside it, and calls a function of
//! the C library that has a breakpoint. It is started only when a Python line has a breakpoint or is stepped.

mod helper;
mod locate;
mod steps;

pub(crate) use steps::is_same;

use super::Debugger;
use crate::inferior::sites::Sites;

impl Debugger {
    /// The sites that the helper and a step by Python lines need.
    pub(crate) fn python_sites(&self) -> Sites {
        let step = self.inferiors.process().and_then(|process| process.python.step.as_ref());
        let in_host = self.helper_sites().into_iter().chain(step.into_iter().flat_map(|step| step.launches.clone()));
        let mut sites = Sites::default();
        for (target, address) in in_host.map(|address| (self.host_id(), address)).chain(self.python_step_entries()) {
            sites.add(target, address, None);
        }
        sites
    }
}
