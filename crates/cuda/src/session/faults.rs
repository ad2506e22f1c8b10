//! The hardware's exceptions, as signals and in words.

use lanedb_machine::LaneMask;
use lanedb_target::{Result, Signal};
use nix::libc::{SIGABRT, SIGBUS, SIGILL, SIGSEGV};

use super::Session;
use crate::api::{Grid, Slot, WarpState};
use crate::warps::Warp;

pub const ASSERTION: u32 = 12;

fn meaning(exception: u32) -> (i32, &'static str) {
    match exception {
        1 | 10 | 14 | 30 => (SIGSEGV, "Illegal address: nothing is allocated there, or it may not be used this way"),
        2 | 3 | 9 | 35 => (SIGSEGV, "Stack overflow: the calls go deeper than cudaLimitStackSize allows"),
        4 | 25..=28 => (SIGILL, "Illegal instruction"),
        5 => (SIGSEGV, "Address out of range: it is beyond the block's shared memory or the thread's local memory"),
        6 | 11 => (SIGBUS, "Misaligned address: it is not a multiple of the size of the access"),
        7 => (SIGSEGV, "Invalid address space: the instruction can't be used on this kind of memory"),
        8 | 23 | 24 => (SIGILL, "Invalid program counter: a call or jump went where there is no code"),
        ASSERTION => (SIGABRT, "Assertion failed"),
        13 => (SIGABRT, "A call of malloc, free or printf failed"),
        15 | 16 => (SIGBUS, "A system-wide atomic operation can't be done on this memory"),
        17 => (SIGSEGV, "Address out of range: it is beyond the shared memory of the other block in the cluster"),
        18 | 34 => (SIGSEGV, "The block whose shared memory was used has exited, or has not started"),
        19 => (SIGABRT, "The stack has been overwritten"),
        29 => (SIGSEGV, "Address out of range: it is beyond constant memory"),
        _ => (SIGSEGV, "The GPU raised an exception"),
    }
}

/// An assertion that was caught before it became an exception.
pub fn assertion(lanes: LaneMask, text: Option<String>) -> Signal {
    let explanation = text.map_or("Assertion failed.".into(), |text| format!("Assertion `{text}' failed."));
    Signal { number: SIGABRT, lanes, explanation: Some(explanation) }
}

/// The hardware blames a warp, so this blames all its active lanes.
pub fn signal_of(warp: &WarpState) -> Signal {
    let (number, words) = meaning(warp.exception);
    Signal { number, lanes: warp.active, explanation: Some(format!("{words} (CUDA_EXCEPTION_{}).", warp.exception)) }
}

impl Session {
    /// A bad store can be the last thing that a warp does. Then only its multiprocessor knows of the fault, so a warp
    /// with no live lane stands in for it until the GPU next moves.
    pub fn blame_exited_warp(&mut self) {
        let mut multiprocessors = self
            .devices
            .iter()
            .flat_map(|(&index, device)| (0..device.info.multiprocessors).map(move |sm| (index, sm)));
        match multiprocessors.find_map(|(device, sm)| self.stand_in(device, sm)) {
            Some(warp) => self.warps.add(warp),
            None => self.warn("A kernel faulted, but the driver does not say how or where."),
        }
    }

    fn stand_in(&self, device: u32, sm: u32) -> Option<Warp> {
        let (exception, error_pc) = self.api.exception(device, sm).ok().filter(|&(exception, _)| exception != 0)?;
        let state = WarpState { exception, error_pc, active: LaneMask::only(0), ..WarpState::default() };
        Some(Warp::new(Slot { device, sm, warp: u32::MAX }, Grid::default(), state))
    }

    /// The multiprocessors that may have raised an exception since the last look, each with its device.
    fn troubled(&self) -> Vec<(u32, u32)> {
        let in_use = self.devices.iter().filter(|(_, device)| device.contexts > 0);
        let lists = in_use.map(|(&index, device)| {
            // It fails if the program is just ending its use of the GPU.
            let troubled = self.api.troubled_multiprocessors(index).unwrap_or_default();
            troubled.into_iter().filter(|sm| !device.blamed.contains(sm)).map(move |sm| (index, sm))
        });
        lists.flatten().collect()
    }

    /// Stand-ins for the exceptions of GPUs that are stopped. No later call gives them again.
    pub fn take_new_exceptions(&mut self) -> Vec<Warp> {
        let found: Vec<Warp> =
            self.troubled().into_iter().filter_map(|(device, sm)| self.stand_in(device, sm)).collect();
        for Slot { device, sm, .. } in found.iter().map(|warp| warp.slot) {
            self.devices.entry(device).and_modify(|device| _ = device.blamed.insert(sm));
        }
        found
    }

    /// If a warp has exited by the time that memory refuses its store, nothing traps. Under a debugger the driver then
    /// tells nobody, not even the program, so this asks the hardware. It takes a tenth of a millisecond.
    pub fn look_for_silent_fault(&mut self) -> Result<()> {
        if !self.troubled().is_empty() {
            self.suspend()?;
            let found = self.take_new_exceptions().into_iter().next();
            if let Some(warp) = found.filter(|_| self.warps.find_notable(|warp| warp.state.exception != 0).is_none()) {
                self.warps.add(warp);
            }
        }
        Ok(())
    }

    pub fn has_unreported_fault(&self) -> bool {
        !self.has_reported_fault && self.warps.find_notable(|warp| warp.state.exception != 0).is_some()
    }
}
