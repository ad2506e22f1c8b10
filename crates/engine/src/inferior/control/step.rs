//! Stepping: a state machine that is shown each place a thread arrives at, and says how far it goes next.

use std::ops::Range;
use std::rc::Rc;
use std::time::Instant;

use lanedb_machine::{Address, Lane};
use lanedb_symbols::{Function, SourceLine, Type};
use lanedb_target::{Motion, Resume, StopReason};

use crate::breakpoint::Location;
use crate::ids::Depth;
use crate::inferior::Frame;
use crate::inferior::process::Process;
use crate::inferior::stack::{MachineFrame, Stack};
use crate::settings::Settings;

pub(crate) struct Step {
    pub lane: Lane,
    pub began: Instant,
    pub follows_lane: bool,
    pub goal: Goal,
    pub origin: Origin,
    pub motion: Motion,
    pub left_frame: bool,
    /// Whether it is by lines of a function that Numba compiled, which may return to the interpreter.
    pub began_in_python: bool,
    pub exits: NonLocalExits,
}

/// The ways in which a host thread can skip the return that a motion waits for.
#[derive(Default)]
pub(crate) struct NonLocalExits {
    /// Where it goes when it has caught an exception.
    pub catches: Vec<u64>,
    /// Where `longjmp` starts.
    pub jumps: Vec<u64>,
    /// Where the `longjmp` that it is in leads.
    pub landing: Option<u64>,
}

pub(crate) enum Goal {
    /// Another line, and if `beyond` is given one at a higher address.
    Line {
        enter_calls: bool,
        beyond: Option<u64>,
    },
    /// The end of this prologue, of a function that has just been entered.
    Body(Range<u64>),
    Instruction {
        over_calls: bool,
    },
    /// The origin's return, with any value that it gives.
    Return(Option<ExpectedResult>),
    Places {
        addresses: Vec<u64>,
        in_callees: bool,
    },
}

/// What a function will return.
pub(crate) struct ExpectedResult {
    pub ty: Type,
    /// Where it will be, if only the call could tell.
    pub address: Option<Address>,
}

/// The frame and line that a step is trying to leave.
pub(crate) struct Origin {
    depth: Depth,
    /// The real function first, then the inlined calls inside it.
    calls: Vec<Function>,
    line: Option<SourceLine>,
}

/// Where a thread has arrived.
pub(crate) struct Arrival<'a> {
    process: &'a Process,
    settings: &'a Settings,
    stack: Rc<Stack>,
    frame: Rc<MachineFrame>,
    depth: Depth,
}

/// What to do from there.
pub(crate) enum Next {
    Go(Motion),
    /// Stop, showing this many of the real function and its inlined calls.
    Stop(Option<usize>),
}

impl<'a> Arrival<'a> {
    pub fn new(process: &'a Process, settings: &'a Settings, stack: Rc<Stack>) -> Arrival<'a> {
        Arrival { process, settings, frame: stack.innermost(), depth: stack.depth(process, 0), stack }
    }

    fn calls(&self) -> Vec<Function> {
        self.frame.functions.iter().rev().cloned().collect()
    }

    /// To the end of this row of the line table.
    fn through_row(&self) -> Motion {
        self.frame.row().map_or(Motion::Instruction, |(_, range)| Motion::Range(range))
    }

    /// Back to the innermost frame that is no deeper than `depth`.
    fn back_to(&self, depth: Depth) -> Motion {
        self.stack.frame_within(self.process, depth).map_or(Motion::End, |frame| Motion::To(frame.pc))
    }

    /// Back to the caller of the machine frame with this index.
    fn out_of(&self, index: usize) -> Motion {
        self.stack.frame(self.process, index + 1).map_or(Motion::End, |frame| Motion::To(frame.pc))
    }

    /// Whether this is the dynamic loader's code between a call and the function that it is bound for.
    fn is_in_trampoline(&self) -> bool {
        let Some(module) = &self.frame.module else { return false };
        let in_loader = || module.object.name().rsplit('/').next().is_some_and(|name| name.starts_with("ld-linux"));
        module.object.is_plt_stub(module.file_address(self.frame.pc)) || in_loader()
    }
}

impl Origin {
    pub fn of(process: &Process, frame: &Frame) -> Origin {
        let calls = frame.machine.functions.iter().skip(frame.inline_depth).rev().cloned().collect();
        Origin { depth: frame.stack.depth(process, frame.machine.index), calls, line: frame.source() }
    }

    /// The first motion towards the end of the line. Code with no lines is run to its return.
    pub fn through_line(&self, here: &Arrival<'_>) -> Motion {
        match self.line {
            _ if here.depth > self.depth => here.back_to(self.depth),
            None if here.frame.row().is_none() => here.out_of(0),
            _ => here.through_row(),
        }
    }

    /// To where its real function returns.
    pub fn out_of(&self, here: &Arrival<'_>) -> Motion {
        here.stack.frame_within(here.process, self.depth).map_or(Motion::End, |frame| here.out_of(frame.index))
    }

    /// How many of `calls` are its own.
    fn shared(&self, calls: &[Function]) -> usize {
        self.calls.iter().zip(calls).take_while(|(ours, theirs)| ours == theirs).count()
    }
}

impl Step {
    pub fn resume(&self) -> Resume {
        Resume { motion: self.motion.clone(), lane: self.follows_lane.then_some(self.lane), signal: None }
    }

    /// The addresses that need a breakpoint for this thread.
    pub fn destinations(&self) -> impl Iterator<Item = u64> {
        let places = if let Goal::Places { addresses, .. } = &self.goal { &addresses[..] } else { &[] };
        places.iter().chain(&self.exits.catches).chain(&self.exits.jumps).copied()
    }

    /// Whether a stop at `pc` ends the current motion, whatever else it is for.
    pub fn has_arrived(&self, pc: u64, reason: &StopReason) -> bool {
        let ran = matches!(reason, StopReason::Watchpoints(_));
        match &self.motion {
            _ if *reason == StopReason::Arrived || self.destinations().any(|address| address == pc) => true,
            Motion::Instruction => ran,
            Motion::Range(range) => ran && !range.contains(&pc),
            Motion::To(address) => ran && *address == pc,
            _ => false,
        }
    }

    pub fn next(&mut self, here: &Arrival<'_>) -> Next {
        let (pc, deeper) = (here.frame.pc, here.depth > self.origin.depth);
        let is_wanted = matches!(&self.goal, Goal::Places { addresses, .. } if addresses.contains(&pc));
        if let Some(next) = self.past_exit(here).filter(|_| !is_wanted) {
            return next;
        }
        match &self.goal {
            &Goal::Line { enter_calls, beyond } => self.towards_line(here, enter_calls, beyond),
            Goal::Body(_) | Goal::Instruction { over_calls: true } if deeper => {
                Next::Go(here.back_to(self.origin.depth))
            }
            Goal::Body(prologue) if prologue.contains(&pc) => Next::Go(Motion::Range(prologue.clone())),
            Goal::Body(_) => Next::Stop(Some(1)),
            Goal::Instruction { .. } => {
                self.left_frame = here.depth != self.origin.depth || here.calls().first() != self.origin.calls.first();
                Next::Stop(None)
            }
            Goal::Places { addresses, in_callees } if addresses.contains(&pc) && (*in_callees || !deeper) => {
                Next::Stop(None)
            }
            Goal::Places { .. } | Goal::Return(_) if here.depth < self.origin.depth => Next::Stop(None),
            Goal::Return(_) if self.origin.calls.len() > 1 => self.out_of_inlined_call(here),
            Goal::Places { .. } | Goal::Return(_) => Next::Go(self.origin.out_of(here)),
        }
    }

    /// Follows an exception or a `longjmp` that leaves frames behind.
    fn past_exit(&mut self, here: &Arrival<'_>) -> Option<Next> {
        let pc = here.frame.pc;
        if self.exits.jumps.contains(&pc) {
            let destination = here.process.host().ok()?.long_jump_destination(here.stack.thread.id);
            self.exits.landing =
                destination.filter(|&to| here.process.module_at(here.stack.thread.target, to).is_some());
            return self.exits.landing.map(|address| Next::Go(Motion::To(address)));
        }
        let has_landed = self.exits.landing.take_if(|address| *address == pc).is_some();
        let depth = match self.exits.catches.contains(&pc) {
            true => here.stack.depth(here.process, 1),
            false => has_landed.then_some(here.depth)?,
        };
        if let Goal::Return(value) = &mut self.goal
            && depth < self.origin.depth
        {
            *value = None;
        }
        match self.goal {
            _ if depth > self.origin.depth => None,
            _ if !has_landed => Some(Next::Go(here.out_of(0))),
            Goal::Return(_) | Goal::Places { .. } => None,
            _ => {
                self.left_frame |= depth != self.origin.depth;
                Some(Next::Stop(None))
            }
        }
    }

    fn out_of_inlined_call(&self, here: &Arrival<'_>) -> Next {
        match self.origin.shared(&here.calls()) {
            shared if here.depth == self.origin.depth && shared < self.origin.calls.len() => Next::Stop(Some(shared)),
            _ => Next::Go(self.origin.through_line(here)),
        }
    }

    fn towards_line(&mut self, here: &Arrival<'_>, enter_calls: bool, beyond: Option<u64>) -> Next {
        let calls = here.calls();
        // A jump to another function, with the frame given up first, is a call too.
        let tail_called = here.depth == self.origin.depth && calls.first() != self.origin.calls.first();
        if here.depth > self.origin.depth || tail_called {
            return self.in_callee(here, enter_calls);
        }
        let returned = here.depth < self.origin.depth;
        let Some((row, range)) = here.frame.row() else {
            self.left_frame |= returned;
            let passes = here.frame.is_signal_trampoline() || !returned;
            return if passes { Next::Go(Motion::Instruction) } else { Next::Stop(None) };
        };
        if returned && !calls.is_empty() && calls.iter().all(|function| here.settings.skips(function)) {
            return Next::Go(here.out_of(0));
        }
        let shown =
            if returned { calls.len() - here.frame.leading_skipped(here.settings) } else { self.origin.shared(&calls) };
        let line = match calls.get(shown) {
            Some(inlined) => inlined.call_site(),
            None => (row.line != 0).then(|| SourceLine { file: row.file.clone(), line: row.line }),
        };
        let new_frame = returned || shown < self.origin.calls.len();
        let new_line = line.is_some() && (new_frame || line != self.origin.line);
        let at_statement = range.start == here.frame.pc && row.is_statement && row.line != 0;
        let looped = !new_frame && beyond.is_some_and(|start| here.frame.pc <= start);
        self.left_frame |= new_frame;
        if at_statement && new_line && !looped {
            return Next::Stop(Some(shown));
        }
        if at_statement && enter_calls && calls.get(shown).is_some_and(|inlined| !here.settings.skips(inlined)) {
            self.left_frame = true;
            return Next::Stop(Some(shown + 1));
        }
        // Having come into the middle of a line, the step goes on to the end of that one. A lane that has merely
        // rejoined its wave there hasn't run any of it.
        if new_frame || (new_line && row.is_statement && !at_statement && here.stack.thread.is_host()) {
            self.origin = Origin { depth: here.depth, calls: calls[..shown].to_vec(), line };
        }
        Next::Go(Motion::Range(range))
    }

    fn in_callee(&mut self, here: &Arrival<'_>, enter_calls: bool) -> Next {
        let tail_called = here.depth == self.origin.depth;
        let out = || if tail_called { here.out_of(0) } else { here.back_to(self.origin.depth) };
        if !enter_calls {
            return Next::Go(out());
        }
        if !tail_called && here.stack.depth(here.process, 1) > self.origin.depth {
            // The loader's resolver makes calls of its own on the way to the function.
            return Next::Go(if here.is_in_trampoline() { here.out_of(0) } else { out() });
        }
        if here.is_in_trampoline() {
            return Next::Go(Motion::Instruction);
        }
        let function = here.frame.functions.last().filter(|function| !here.settings.skips(function));
        let (Some(function), Some(module), Some(_)) = (function, &here.frame.module, here.frame.row()) else {
            return Next::Go(out());
        };
        self.left_frame = true;
        self.origin = Origin { depth: here.depth, calls: vec![function.clone()], line: None };
        self.goal = Goal::Body(module.address(function.entry())..module.address(function.body_start()));
        self.next(here)
    }
}

/// How far the user wants a lane to go.
#[derive(Clone, Debug)]
pub enum Movement {
    /// To another line.
    Line {
        /// Whether it stops in a function that the line calls.
        enter_calls: bool,
    },
    /// To another line that is further on, so that a loop is run to its end.
    LaterLine,
    /// One instruction.
    Instruction {
        /// Whether a call counts as one instruction when it has returned.
        over_calls: bool,
    },
    /// Until the selected frame returns.
    Finish,
    /// To one of these places, or until the selected frame returns.
    To {
        /// The places.
        places: Vec<Location>,
        /// Whether a place counts in calls that the selected frame makes, such as recursive ones.
        in_callees: bool,
    },
}
