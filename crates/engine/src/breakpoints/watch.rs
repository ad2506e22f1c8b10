//! Watchpoints: an expression, the memory that it depends on, and its last value.

use lanedb_expr::{Evaluator, Expression, FramePlace, Value};
use lanedb_machine::{Address, Lane, LaneMask, Space};
use lanedb_target::{Watch, WatchId, WatchKind};

use super::{Breakpoint, BreakpointKind, BreakpointRequest};
use crate::process::{Process, TargetId, ThreadKey};
use crate::stack::Depth;
use crate::{Debugger, Error, Frame, Hit, HitDetail, Notice, Result};

/// What to watch.
#[derive(Clone, Debug)]
pub struct WatchRequest {
    /// The expression, with the names that the selected frame sees.
    pub expression: Expression,
    /// Which accesses count.
    pub kind: WatchKind,
    /// Whether to watch the memory that it names now, whatever becomes of its variables.
    pub by_location: bool,
}

/// A breakpoint on memory.
#[derive(Clone, Debug)]
pub struct Watchpoint {
    /// What was asked for.
    pub request: WatchRequest,
    /// The object that a watchpoint by location is fixed to.
    object: Option<Value>,
    /// Where its names are looked up.
    place: Option<FramePlace>,
    /// The lane that it was set in, whose shared and private memory it means.
    owner: Option<(ThreadKey, Lane)>,
    /// The frame whose variables it names.
    scope: Option<Scope>,
    /// `None` while it can't be read.
    value: Option<Value>,
    ranges: Vec<(Address, u64)>,
    inserted: Vec<(TargetId, WatchId)>,
    is_software: bool,
}

#[derive(Clone, Copy, Debug)]
struct Scope {
    depth: Depth,
    return_address: Option<u64>,
}

/// What an expression is now, and the memory that makes it so.
struct Reading {
    value: Option<Value>,
    ranges: Vec<(Address, u64)>,
}

impl Watchpoint {
    /// Whether it makes the host run one instruction at a time, for want of debug registers.
    pub fn is_software(&self) -> bool {
        self.is_software
    }

    /// The thread and address at which its frame will have returned.
    pub(super) fn scope_end(&self) -> Option<(ThreadKey, u64)> {
        Some((self.owner?.0, self.scope?.return_address?))
    }

    /// Whether its frame has returned. The owner must be still.
    pub(super) fn is_out_of_scope(&self, process: &Process) -> bool {
        let (Some((thread, lane)), Some(scope)) = (self.owner, self.scope) else { return false };
        !process.stack(thread, lane).is_ok_and(|stack| stack.depth(process, 0) >= scope.depth)
    }

    fn read(&self, evaluator: &Evaluator<'_>) -> Result<Reading> {
        if let Some(object) = &self.object {
            let ranges = object.address().zip(object.ty().size()).into_iter().collect();
            return Ok(Reading { value: evaluator.fetch(object).ok(), ranges });
        }
        let watched = evaluator.watch(&self.request.expression)?;
        if watched.in_registers {
            return Err(Error::refused("The value is kept in a register, and lanedb can watch only memory."));
        }
        Ok(Reading { value: watched.value.ok(), ranges: watched.ranges })
    }
}

impl Debugger {
    /// Sets a watchpoint, and gives its number.
    pub fn add_watchpoint(&mut self, request: WatchRequest, options: BreakpointRequest) -> Result<u32> {
        let frame = self.selected_frame().ok();
        let expression = &request.expression;
        let (object, uses_frame) = self.evaluate(|evaluator| -> Result<_> {
            options.condition.iter().try_for_each(|condition| evaluator.check_names(condition))?;
            if !request.by_location {
                return Ok((None, evaluator.uses_frame(expression)));
            }
            let value = evaluator.evaluate(expression)?;
            let address =
                value.address().ok_or(Error::refused("Attempt to take address of value not located in memory."))?;
            Ok((Some(Value::at(value.ty().clone(), address)), false))
        })?;
        let scope = frame.as_ref().filter(|_| uses_frame).zip(self.process.as_ref()).map(|(frame, process)| Scope {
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
            request,
        };
        let reading = self.evaluate(|evaluator| watchpoint.read(evaluator))?;
        if reading.ranges.is_empty() {
            return Err(Error::refused(format!("Cannot watch constant value `{}'.", watchpoint.request.expression)));
        }
        self.arm(&mut watchpoint, reading)?;
        let breakpoint = self.breakpoints.draft(BreakpointKind::Watch(watchpoint.into()), options);
        Ok(self.register(breakpoint))
    }

    /// Takes a watchpoint out of the targets, and puts it back with its present value if it is enabled.
    pub(super) fn rearm(&mut self, breakpoint: &mut Breakpoint) -> Result {
        let BreakpointKind::Watch(watchpoint) = &mut breakpoint.kind else { return Ok(()) };
        self.disarm(watchpoint);
        if !breakpoint.enabled || self.process.is_none() {
            return Ok(());
        }
        let reading = self.read_again(watchpoint, self.selected_frame().ok())?;
        self.arm(watchpoint, reading)
    }

    /// Puts the watchpoints into a new process.
    pub(crate) fn arm_watchpoints(&mut self) {
        self.update_breakpoints(|debugger, breakpoint| {
            if let Err(error) = debugger.rearm(breakpoint) {
                debugger
                    .notify(Notice::Warning(format!("Could not insert watchpoint {}.\n{error}", breakpoint.number)));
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
        let mut expired = Vec::new();
        for breakpoint in self.breakpoints.all.values_mut() {
            let BreakpointKind::Watch(watchpoint) = &mut breakpoint.kind else { continue };
            let is_alive = |(thread, _)| self.process.as_ref().is_some_and(|process| process.is_alive(thread));
            if watchpoint.scope.is_some() && !watchpoint.owner.is_some_and(is_alive) {
                expired.push(breakpoint.number);
            } else if self.process.is_none() {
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
        if reading.ranges == watchpoint.ranges && !watchpoint.inserted.is_empty() {
            return Ok(());
        }
        self.disarm(watchpoint);
        (watchpoint.ranges, watchpoint.is_software) = (reading.ranges, false);
        let inserted = self.insert_ranges(watchpoint);
        inserted.inspect_err(|_| self.disarm(watchpoint))
    }

    fn insert_ranges(&mut self, watchpoint: &mut Watchpoint) -> Result {
        let Some(process) = &mut self.process else { return Ok(()) };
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
                let watchpoints = process.target_mut(target).watchpoints();
                let watchpoints = watchpoints.ok_or(Error::refused("This device can't watch memory."))?;
                match watchpoints.insert(id, watch) {
                    Err(_) if may_compare && watchpoints.insert_in_software(id, watch)? => {
                        watchpoint.is_software = true
                    }
                    outcome => outcome?,
                }
                watchpoint.inserted.push((target, id));
            }
        }
        Ok(())
    }

    fn disarm(&mut self, watchpoint: &mut Watchpoint) {
        for (target, id) in watchpoint.inserted.drain(..) {
            if let Some(watchpoints) =
                self.process.as_mut().and_then(|process| process.target_mut(target).watchpoints())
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
                let is_own = |frame: &Frame| {
                    watchpoint.scope.is_none_or(|scope| frame.stack.depth(process, frame.machine.index) == scope.depth)
                };
                Some(self.frames_of(thread, lane)?.find(is_own).ok_or(Error::NoStack)?)
            }
        };
        self.evaluate_with(frame, watchpoint.place.clone(), |evaluator| watchpoint.read(evaluator))
    }

    /// The hits of a thread whose last instruction touched watched memory.
    pub(crate) fn watch_hits(&mut self, thread: ThreadKey, triggers: &[(WatchId, LaneMask)]) -> Vec<Hit> {
        let mut hits = Vec::new();
        self.update_breakpoints(|debugger, breakpoint| {
            let BreakpointKind::Watch(watchpoint) = &mut breakpoint.kind else { return };
            let own = triggers.iter().filter(|&&(id, _)| watchpoint.inserted.contains(&(thread.target, id)));
            let lanes = LaneMask(own.fold(0, |all, (_, lanes)| all | lanes.0));
            let Some(lane) = lanes.first() else { return };
            let place = watchpoint.place.clone();
            let detail = debugger.observe(watchpoint, thread, lane);
            hits.extend(detail.and_then(|detail| debugger.test(breakpoint, thread, lanes, place, detail).ok()?));
        });
        hits
    }

    /// Takes the values that the watchpoints have after the program has moved to another time, as `thread` sees them.
    pub(crate) fn reread_watchpoints(&mut self, thread: ThreadKey) {
        let lane = self.process.as_ref().map_or(0, |process| process.lane_of(thread));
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
            self.notify(Notice::Warning(format!("Could not move a watchpoint to its new address.\n{error}")));
        }
    }

    /// Reads a watchpoint that a lane has set off, and says what there is to report.
    fn observe(&mut self, watchpoint: &mut Watchpoint, thread: ThreadKey, lane: Lane) -> Option<HitDetail> {
        let current = self.frames_of(thread, lane).ok()?.next();
        let old = watchpoint.value.clone();
        let reading = self.read_again(watchpoint, current).ok()?;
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
    let own = owner.map_or(TargetId::HOST, |(thread, _)| thread.target);
    let global =
        matches!(watch.address.space, Space::Global | Space::Generic).then(|| Address::global(watch.address.offset));
    let for_target = |target: TargetId| match owner {
        Some((thread, lane)) if target == own && !thread.is_host() => {
            Some(Watch { owner: Some(thread.focus(lane)), ..watch })
        }
        _ => global.map(|address| Watch { address, ..watch }),
    };
    let all = process.target_ids().filter_map(|target| Some((target, for_target(target)?)));
    let reaches = |(target, watch): &(TargetId, Watch)| {
        process.target(*target).read_memory(watch.owner, watch.address, &mut [0]).is_ok()
    };
    let (reaching, others): (Vec<_>, Vec<_>) = all.partition(reaches);
    if reaching.is_empty() { others.into_iter().filter(|&(target, _)| target == own).collect() } else { reaching }
}
