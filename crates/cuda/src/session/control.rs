//! Stopping and starting the GPUs, and deciding which stop to report.

use std::collections::hash_map::Entry;

use lanedb_target::{Event, Motion, Result, Resume, Scope, StopReason, ThreadId};
use rustc_hash::FxHashMap;

use super::Session;
use super::faults;
use crate::api::Slot;
use crate::sass::INSTRUCTION_SIZE;
use crate::warps::{Hit, Progress, Warp};

/// How many bursts a warp travels alone towards an address before the whole GPU is let run, which is much faster.
pub const BURSTS_ALONE: u32 = 128;

impl Session {
    pub fn set_scope(&mut self, scope: Scope) -> Result<()> {
        self.scope = scope;
        if scope == Scope::All {
            return Ok(());
        }
        let was_running = !self.is_still;
        self.suspend()?;
        if was_running {
            self.look_for_silent_fault()?;
            if self.has_unreported_fault() {
                self.warn("A kernel has faulted. The fault is reported when the program goes on.");
            }
        }
        Ok(())
    }

    pub fn hold(&mut self, id: ThreadId) -> Result<()> {
        self.warps.change(id, |warp| warp.is_held = true)?;
        self.has_announced_wait = false;
        self.suspend()
    }

    pub fn resume(&mut self, id: ThreadId, resume: Resume) -> Result<()> {
        let state = &self.warps.get(id)?.state;
        if resume.signal.is_some() && (state.exception != 0 || self.is_assertion(state.pc())) {
            self.end_program();
            return Ok(());
        }
        if self.warps.get(id)?.has_exited() {
            self.warps.remove(id);
            self.events.push_back(Event::ThreadExited(id));
            return Ok(());
        }
        self.has_announced_wait = false;
        let progress = Progress::of(resume);
        let is_travelling = progress.is_some();
        self.warps.change(id, |warp| (warp.is_held, warp.progress) = (false, progress))?;
        if is_travelling { self.suspend() } else { Ok(()) }
    }

    /// Once it has shown a fault to a debugger, the driver forgets it, and would tell the program that all went well.
    fn end_program(&mut self) {
        self.warn("The driver cannot pass a GPU fault on to the program, so the program is ended.");
        if let Some(pid) = self.pid {
            _ = nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid as i32), nix::sys::signal::SIGKILL);
        }
    }

    pub fn suspend(&mut self) -> Result<()> {
        self.stop_devices().map(drop)
    }

    /// Tells whether the driver took any to be running.
    fn stop_devices(&mut self) -> Result<bool> {
        if self.is_still && self.devices.values().all(|device| device.is_suspended || device.contexts == 0) {
            return Ok(false);
        }
        let mut was_running = Vec::new();
        for (&index, device) in self.devices.iter_mut().filter(|(_, device)| device.contexts > 0) {
            was_running.extend(self.api.suspend(index)?.then_some(index));
            device.is_suspended = true;
        }
        self.is_still = true;
        self.refresh(true)?;
        // A trap that the driver didn't announce leaves no mark on its warp, which would then be run past it.
        let unannounced = self.warps.ids(|warp| was_running.contains(&warp.slot.device));
        unannounced.into_iter().try_for_each(|id| self.notice_breakpoint(id))?;
        Ok(!was_running.is_empty())
    }

    /// Stops the GPUs after a time with no events, in case a warp has trapped and the driver hasn't said so.
    pub fn look_for_lost_traps(&mut self) -> Result<()> {
        if self.stop_devices()? && !self.warps.ids(|warp| warp.has_trapped).is_empty() {
            self.warn("The driver missed this trap, as happens when debuggers share a GPU. It may hang if you go on.");
        }
        Ok(())
    }

    /// Lets the GPUs run, with one more breakpoint at `destination`. Tells whether there is more to do first.
    fn release(&mut self, destination: Option<u64>) -> Result<bool> {
        // A warp that was stepped onto a breakpoint leaves it the same way, or it might be taken to hit it again.
        let is_astride =
            |warp: &Warp| warp.hit == Hit::Settled && !warp.has_trapped && self.is_planted(warp.state.pc());
        if let Some(&id) = self.warps.ids(is_astride).first()
            && self.travel(id)?
        {
            return Ok(true);
        }
        self.remove_guards()?;
        self.set_destination(destination)?;
        self.forget_stale_hits();
        self.resume_devices().map(|()| false)
    }

    pub fn resume_devices(&mut self) -> Result<()> {
        (self.is_still, self.has_reported_fault) = (false, false);
        for (&index, device) in self.devices.iter_mut().filter(|(_, device)| device.is_suspended) {
            device.is_suspended = false;
            self.api.resume(index)?;
        }
        Ok(())
    }

    /// Reads the warps again, after a burst or, if `has_run`, after the whole GPU ran. Only then can a warp have come
    /// round to the same place.
    pub fn refresh(&mut self, has_run: bool) -> Result<()> {
        let resident = self.resident_warps()?;
        let ended = self.warps.replace(resident, |before, now| {
            (now.has_trapped, now.is_released) = (now.state.is_broken, now.state.is_broken);
            // The driver steps a warp past a breakpoint that it has trapped at. Any other traps there now.
            let has_stayed = |before: &&Warp| before.place() == now.place() && !(has_run && before.has_trapped);
            if let Some(before) = before.filter(has_stayed) {
                now.has_trapped |= before.has_trapped;
                now.is_released |= before.is_released && !has_run;
                now.hit = before.hit;
            }
            if now.hit == Hit::None && now.state.is_broken {
                now.hit = Hit::Untested;
            }
        });
        let is_awaited = |id, warp: &Warp| warp.progress.is_some() || self.scope == Scope::Only(id);
        let awaited = ended.iter().filter(|&(&id, warp)| is_awaited(id, warp));
        self.events.extend(awaited.map(|(&id, _)| Event::ThreadExited(id)));
        Ok(())
    }

    fn resident_warps(&mut self) -> Result<Vec<Warp>> {
        let mut resident = Vec::new();
        for (&device, state) in self.devices.iter_mut().filter(|(_, device)| device.is_suspended) {
            self.api.update_snapshot(device, &mut state.snapshot)?;
            let mut grids = FxHashMap::default();
            for (&sm, warps) in &state.snapshot.multiprocessors {
                for (&warp, state) in warps.iter().filter(|(_, state)| !state.valid.is_empty()) {
                    let slot = Slot { device, sm, warp };
                    let grid = match grids.entry(state.grid) {
                        Entry::Occupied(known) => *known.get(),
                        Entry::Vacant(place) => *place.insert(self.api.grid(slot, state.grid)?),
                    };
                    resident.push(Warp::new(slot, grid, state.clone()));
                }
            }
        }
        Ok(resident)
    }

    /// Takes the next small step towards an event. Tells whether there is more to do without waiting for the driver.
    pub fn advance(&mut self) -> Result<bool> {
        if !self.is_still || self.scope == Scope::None {
            return Ok(false);
        }
        if let Some(id) = self.warps.find_notable(|warp| warp.state.exception != 0 && !self.has_reported_fault) {
            self.has_reported_fault = true;
            return self.report(id, StopReason::Signal(faults::signal_of(&self.warps.get(id)?.state)));
        }
        if self.stop_unneeded_warp()? {
            return Ok(true);
        }
        if let Scope::Only(id) = self.scope {
            return if self.warps.get(id).is_ok_and(|warp| !warp.is_held) { self.travel(id) } else { Ok(false) };
        }
        let is_frozen = self.warps.find_notable(|warp| warp.is_held).is_some();
        let moving =
            self.warps.find_notable(|warp| warp.progress.is_some() && !warp.is_held && !warp.is_bound_for_barrier());
        let destination = moving.and_then(|id| self.long_progress(id));
        if let Some(id) = moving.filter(|&id| is_frozen || destination.is_none() || self.has_news(id)) {
            return self.travel(id);
        }
        if is_frozen {
            return Ok(false);
        }
        let is_due = |warp: &Warp| warp.hit == Hit::Due;
        if self.warps.find_notable(is_due).is_none() && !self.test_filters() {
            return Ok(true);
        }
        match (self.warps.find_notable(is_due), moving) {
            // A step is finished before another warp's hit is reported.
            (Some(_), Some(id)) if destination != Some(None) && self.travel(id)? => Ok(true),
            (Some(id), _) => self.report_hit(id),
            (None, _) => self.release(destination.flatten()),
        }
    }

    /// If the warp should now travel with the whole GPU running: where it is going, if anywhere.
    fn long_progress(&self, id: ThreadId) -> Option<Option<u64>> {
        let warp = self.warps.get(id).ok()?;
        match warp.progress.as_ref().filter(|progress| progress.bursts >= BURSTS_ALONE)?.motion {
            Motion::To(address) if self.cubins.code_at(address).is_some() => Some(Some(address)),
            Motion::End => Some(None),
            _ if self.barrier_behind(warp).is_some() => Some(Some(warp.state.pc())),
            _ => self.barrier_ahead(warp).map(|_| Some(warp.state.pc() + INSTRUCTION_SIZE)),
        }
    }

    pub fn report(&mut self, id: ThreadId, reason: StopReason) -> Result<bool> {
        self.warps.change(id, |warp| (warp.is_held, warp.progress, warp.hit) = (true, None, Hit::Settled))?;
        self.has_announced_wait = false;
        self.events.push_back(Event::Stopped { thread: id, reason });
        Ok(true)
    }
}
