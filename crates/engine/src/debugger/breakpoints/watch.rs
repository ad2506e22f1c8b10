//! Putting watchpoints into the targets, and reading them again when they are set off.

use lanedb_expr::{LexicalScope, Value};
use lanedb_machine::{Address, Lane, LaneMask, Space};
use lanedb_target::{Watch, WatchId, WatchKind};

use crate::breakpoint::{
    Breakpoint, BreakpointKind, BreakpointRequest, Hit, HitDetail, Reading, WatchRequest, WatchScope, Watchpoint,
};
use crate::debugger::Debugger;
use crate::error::{Error, Result};
use crate::ids::{TargetId, ThreadKey};
use crate::inferior::Frame;
use crate::inferior::process::Process;
use crate::notice::{Notice, Warning};

impl Debugger {
    /// Sets a watchpoint, and gives its number.
    pub fn add_watchpoint(&mut self, request: WatchRequest, options: BreakpointRequest) -> Result<u32> {
        let frame = self.selected_frame().ok();
        let expression = &request.expression;
        let (object, uses_frame) = self.evaluate_mut(|evaluator| -> Result<_> {
            options.condition.iter().try_for_each(|condition| evaluator.check_names(condition))?;
            if !request.by_location {
                return Ok((None, evaluator.uses_frame(expression)));
            }
            let value = evaluator.evaluate(expression)?;
            let address = value.address().ok_or(Error::NoAddress)?;
            Ok((Some(Value::at(value.ty().clone(), address)), false))
        })?;
        let scope =
            frame.as_ref().filter(|_| uses_frame).zip(self.inferiors.process()).map(|(frame, process)| WatchScope {
                depth: frame.stack.depth(process, frame.machine.index),
                return_address: frame.stack.frame(process, frame.machine.index + 1).map(|caller| caller.pc),
            });
        let mut watchpoint = Watchpoint {
            object,
            place: frame.as_ref().and_then(Frame::place),
            owner: frame.as_ref().map(|frame| (frame.stack.thread, frame.stack.lane)),
            scope,
            value: None,
            ranges: Vec::new(),
            inserted: Vec::new(),
            is_software: false,
            in_registers: false,
            request,
        };
        let reading = self.evaluate_mut(|evaluator| watchpoint.read(evaluator))?;
        if reading.ranges.is_empty() && !reading.in_registers {
            return Err(Error::WatchedConstant(watchpoint.request.expression.to_string()));
        }
        self.arm(&mut watchpoint, reading)?;
        let breakpoint = self.breakpoints.draft(self.current_key(), BreakpointKind::Watch(watchpoint.into()), options);
        Ok(self.register(breakpoint))
    }

    /// Otherwise a store that put back the value from before the user's write would pass for no change.
    pub(crate) fn read_watchpoints_on(&mut self, writes: &[(Address, usize)]) {
        let is_written = |&(start, size): &(Address, u64)| {
            writes.iter().any(|&(at, length)| {
                at.offset < start.offset.saturating_add(size) && start.offset < at.offset.saturating_add(length as u64)
            })
        };
        self.update_breakpoints(|debugger, breakpoint| {
            if matches!(&breakpoint.kind, BreakpointKind::Watch(own) if own.ranges.iter().any(is_written))
                && let Err(error) = debugger.rearm(breakpoint)
            {
                debugger.warn(Warning::WatchpointNotMoved(error));
            }
        });
    }

    /// Takes a watchpoint out of the targets, and puts it back with its present value if it is enabled.
    pub(super) fn rearm(&mut self, breakpoint: &mut Breakpoint) -> Result {
        let BreakpointKind::Watch(watchpoint) = &mut breakpoint.kind else { return Ok(()) };
        self.disarm(watchpoint);
        if !breakpoint.enabled || self.inferiors.process().is_none() {
            return Ok(());
        }
        let reading = self.read_again(watchpoint, self.selected_frame().ok())?;
        self.arm(watchpoint, reading)
    }

    /// Puts the watchpoints into a new process.
    pub(crate) fn arm_watchpoints(&mut self) {
        self.update_breakpoints(|debugger, breakpoint| {
            if let Err(error) = debugger.rearm(breakpoint) {
                debugger.warn(Warning::WatchpointNotInserted(breakpoint.number, error));
            }
        });
    }

    pub(crate) fn disarm_watchpoints(&mut self) {
        self.update_breakpoints(|debugger, breakpoint| {
            if let BreakpointKind::Watch(watchpoint) = &mut breakpoint.kind {
                debugger.disarm(watchpoint);
            }
        });
    }

    /// Deletes the watchpoints on variables of threads that have ended, and cuts the others' ties to a dead process.
    pub(crate) fn expire_watchpoints(&mut self) {
        let (mut expired, inferior) = (Vec::new(), self.current_key());
        for breakpoint in self.breakpoints.all.values_mut().filter(|breakpoint| breakpoint.inferior == inferior) {
            let BreakpointKind::Watch(watchpoint) = &mut breakpoint.kind else { continue };
            let is_alive = |(thread, _)| self.inferiors.process().is_some_and(|process| process.is_alive(thread));
            if watchpoint.scope.is_some() && !watchpoint.owner.is_some_and(is_alive) {
                expired.push(breakpoint.number);
            } else if self.inferiors.process().is_none() {
                (watchpoint.owner, watchpoint.place, watchpoint.inserted) = (None, None, Vec::new());
            }
        }
        for number in expired {
            if self.delete_breakpoint(number).is_ok() {
                self.notify(Notice::WatchpointExpired(number));
            }
        }
    }

    fn arm(&mut self, watchpoint: &mut Watchpoint, reading: Reading) -> Result {
        watchpoint.value = reading.value;
        let is_same = watchpoint.in_registers || (reading.ranges == watchpoint.ranges && !reading.in_registers);
        if is_same && !watchpoint.inserted.is_empty() {
            return Ok(());
        }
        watchpoint.in_registers |= reading.in_registers;
        self.disarm(watchpoint);
        (watchpoint.ranges, watchpoint.is_software) = (reading.ranges, false);
        let inserted = self.insert_ranges(watchpoint);
        inserted.inspect_err(|_| self.disarm(watchpoint))
    }

    fn insert_ranges(&mut self, watchpoint: &mut Watchpoint) -> Result {
        let Some(process) = self.inferiors.process_mut().filter(|process| process.is_live()) else {
            watchpoint.is_software = !self.settings.hardware_watchpoints;
            return Ok(());
        };
        if let Some((thread, _)) = watchpoint.owner.filter(|_| watchpoint.in_registers) {
            self.breakpoints.last_watch_id += 1;
            let id = WatchId(self.breakpoints.last_watch_id);
            let watchpoints = process.live_mut(thread.target)?.watchpoints().ok_or(Error::NoWatchpoints)?;
            watchpoint.is_software = watchpoints.insert_for_registers(id, thread.id)?;
            watchpoint.inserted.push((thread.target, id));
            return watchpoint.is_software.then_some(()).ok_or(Error::NoWatchpoints);
        }
        for (index, &(address, length)) in watchpoint.ranges.iter().enumerate() {
            // The others only lead to the value, as a pointer or an index does.
            let is_value = index + 1 == watchpoint.ranges.len();
            let kind = if is_value { watchpoint.request.kind } else { WatchKind::Write };
            let watches = watches(process, watchpoint.owner, Watch { address, length, kind, owner: None });
            // A comparison would take a GPU's writes for the host's.
            let may_compare = kind == WatchKind::Write && watches.len() == 1;
            for (target, watch) in watches {
                self.breakpoints.last_watch_id += 1;
                let id = WatchId(self.breakpoints.last_watch_id);
                let watchpoints = process.live_mut(target)?.watchpoints();
                let watchpoints = watchpoints.ok_or(Error::NoWatchpoints)?;
                if may_compare && !self.settings.hardware_watchpoints && watchpoints.insert_in_software(id, watch)? {
                    watchpoint.is_software = true;
                } else if let Err(error) = watchpoints.insert(id, watch) {
                    if !(may_compare && watchpoints.insert_in_software(id, watch)?) {
                        return Err(error.into());
                    }
                    watchpoint.is_software = true;
                }
                watchpoint.inserted.push((target, id));
            }
        }
        Ok(())
    }

    fn disarm(&mut self, watchpoint: &mut Watchpoint) {
        for (target, id) in watchpoint.inserted.drain(..) {
            if let Some(watchpoints) =
                self.inferiors.process_mut().and_then(|process| process.live_mut(target).ok()?.watchpoints())
            {
                // It fails only if the watchpoint has gone with its memory.
                let _ = watchpoints.remove(id);
            }
        }
    }

    /// Evaluates a watchpoint in its own frame if it has one, and otherwise in `current`.
    fn read_again(&mut self, watchpoint: &Watchpoint, current: Option<Frame>) -> Result<Reading> {
        let is_current = |thread| current.as_ref().is_some_and(|frame| frame.stack.thread == thread);
        let frame = match watchpoint.owner.filter(|&(thread, _)| watchpoint.scope.is_some() || is_current(thread)) {
            None => current,
            Some((thread, lane)) => {
                if !is_current(thread) {
                    self.process_mut()?.pause_briefly(thread.target)?;
                }
                let process = self.process()?;
                let function =
                    watchpoint.place.as_ref().filter(|_| watchpoint.in_registers).and_then(LexicalScope::function);
                let is_own = |frame: &Frame| {
                    watchpoint.scope.is_none_or(|scope| frame.stack.depth(process, frame.machine.index) == scope.depth)
                        && function.as_ref().is_none_or(|function| frame.function() == Some(function))
                };
                Some(self.frames_of(thread, lane)?.find(is_own).ok_or(Error::NoStack)?)
            }
        };
        // Which register has a variable depends on where its frame is now.
        let place = frame.as_ref().filter(|_| watchpoint.in_registers).map_or(watchpoint.place.clone(), Frame::place);
        self.evaluate_mut_with(frame, place, |evaluator| watchpoint.read(evaluator))
    }

    /// The hits of a thread whose last instruction touched watched memory.
    pub(crate) fn watch_hits(&mut self, thread: ThreadKey, triggers: &[(WatchId, LaneMask)]) -> Vec<Hit> {
        let mut hits = Vec::new();
        self.update_breakpoints(|debugger, breakpoint| {
            let BreakpointKind::Watch(watchpoint) = &mut breakpoint.kind else { return };
            let own = triggers.iter().filter(|&&(id, _)| watchpoint.inserted.contains(&(thread.target, id)));
            let lanes = LaneMask(own.fold(0, |all, (_, lanes)| all | lanes.0));
            let owner = watchpoint.owner.filter(|_| watchpoint.in_registers && !lanes.is_empty());
            let lanes = owner.map_or(lanes, |(_, lane)| LaneMask::only(lane));
            let Some(lane) = lanes.first() else { return };
            let place = watchpoint.place.clone();
            let detail = debugger.observe(watchpoint, thread, lane);
            hits.extend(detail.map(|detail| (Hit::new(breakpoint, lanes, detail), place)));
        });
        self.test_conditions(thread, hits).unwrap_or_default()
    }

    /// Takes the values that the watchpoints have after the program has moved to another time, as `thread` sees them.
    pub(crate) fn reread_watchpoints(&mut self, thread: ThreadKey) {
        let lane = self.inferiors.process().map_or(0, |process| process.lane_of(thread));
        self.update_breakpoints(|debugger, breakpoint| {
            if let (true, BreakpointKind::Watch(watchpoint)) = (breakpoint.enabled, &mut breakpoint.kind) {
                debugger.observe(watchpoint, thread, lane);
            }
        });
    }

    /// Takes the values of watchpoints whose memory has changed with no thread to stop for it.
    pub(crate) fn reread_overwritten(&mut self, target: TargetId, ids: &[WatchId]) {
        self.update_breakpoints(|debugger, breakpoint| {
            let BreakpointKind::Watch(watchpoint) = &mut breakpoint.kind else { return };
            if ids.iter().any(|&id| watchpoint.inserted.contains(&(target, id)))
                && let Ok(reading) = debugger.read_again(watchpoint, None)
            {
                debugger.follow(watchpoint, reading);
            }
        });
    }

    /// Keeps a watchpoint's new value, and moves it if that is at another address.
    fn follow(&mut self, watchpoint: &mut Watchpoint, reading: Reading) {
        if let Err(error) = self.arm(watchpoint, reading) {
            self.warn(Warning::WatchpointNotMoved(error));
        }
    }

    /// Reads a watchpoint that a lane has set off, and says what there is to report.
    fn observe(&mut self, watchpoint: &mut Watchpoint, thread: ThreadKey, lane: Lane) -> Option<HitDetail> {
        let current = self.frames_of(thread, lane).ok()?.next();
        let old = watchpoint.value.clone();
        let reading = self.read_again(watchpoint, current).ok()?;
        // Optimized code has no place for a variable between its uses, which is no change of its value.
        if watchpoint.in_registers && reading.value.as_ref().is_none_or(|value| value.absence().is_some()) {
            return None;
        }
        self.follow(watchpoint, reading);
        let new = watchpoint.value.clone();
        let changed = match (&old, &new) {
            (Some(old), Some(new)) => !old.same_contents(new),
            _ => old.is_some() != new.is_some(),
        };
        match (watchpoint.request.kind, changed) {
            (WatchKind::Write | WatchKind::Access, true) => Some(HitDetail::Changed { old, new }),
            (WatchKind::Access, false) => Some(HitDetail::Touched(new)),
            // A host's debug registers can't leave out writes.
            (WatchKind::Read, _) if !(changed && thread.is_host()) => Some(HitDetail::Touched(new)),
            _ => None,
        }
    }
}

/// The watch that each target needs. Managed memory is in reach of several, and a bad address of none.
fn watches(process: &Process, owner: Option<(ThreadKey, Lane)>, watch: Watch) -> Vec<(TargetId, Watch)> {
    let is_own = |target: TargetId| owner.map_or(target.is_host(), |(thread, _)| thread.target == target);
    let global =
        matches!(watch.address.space, Space::Global | Space::Generic).then(|| Address::global(watch.address.offset));
    let for_target = |target: TargetId| match owner {
        Some((thread, lane)) if is_own(target) && !thread.is_host() => {
            Some(Watch { owner: Some(thread.focus(lane)), ..watch })
        }
        _ => global.map(|address| Watch { address, ..watch }),
    };
    let all = process.target_ids().filter_map(|target| Some((target, for_target(target)?)));
    let reaches = |(target, watch): &(TargetId, Watch)| {
        process.target(*target).read_memory(watch.owner, watch.address, &mut [0]).is_ok()
    };
    let (reaching, others): (Vec<_>, Vec<_>) = all.partition(reaches);
    if reaching.is_empty() { others.into_iter().filter(|&(target, _)| is_own(target)).collect() } else { reaching }
}
