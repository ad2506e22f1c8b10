//! Stepping backwards: a state machine that is shown a lane's instructions, latest first, and picks where to stop.

use std::rc::Rc;

use lanedb_symbols::{Function, SourceLine};
use lanedb_target::Footstep;
use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::ids::TargetId;
use crate::inferior::process::Process;
use crate::inferior::stack::MachineFrame;
use crate::inferior::{Frame, Movement};
use crate::settings::Settings;

/// A call, inlined or not, that a lane was in.
#[derive(Clone, PartialEq)]
struct Activation {
    /// How many real calls had not returned.
    depth: usize,
    /// The real function first, then the inlined calls inside it.
    calls: Vec<Function>,
}

/// An instruction to stop before.
#[derive(Clone)]
pub(crate) struct Destination {
    pub number: u64,
    /// How many of the inlined calls there the lane is not shown to have entered.
    pub hidden: Option<usize>,
    /// Whether it is in another frame than the step began in.
    pub new_frame: bool,
}

#[derive(Clone, Copy)]
enum Goal {
    Instruction {
        over_calls: bool,
    },
    Line {
        enter_calls: bool,
    },
    /// The call of the frame.
    Call,
}

/// What the debug information says of one instruction.
struct Code {
    frame: Rc<MachineFrame>,
    /// The real function first.
    calls: Vec<Function>,
    /// Its line, if a step can stop at it: it starts a statement, and is past its function's prologue.
    statement: Option<SourceLine>,
}

pub(crate) struct StepBack {
    goal: Goal,
    target: TargetId,
    began_in: Activation,
    /// The frame that the step is in by now.
    within: Activation,
    /// The earliest statement seen so far of the line that the step is going back through.
    candidate: Option<(Destination, SourceLine)>,
    /// Where the call that is being passed over returned to.
    return_address: u64,
    code: FxHashMap<u64, Rc<Code>>,
}

impl StepBack {
    /// A step back from `frame`.
    pub fn new(frame: &Frame, movement: &Movement) -> Result<StepBack> {
        let goal = match *movement {
            Movement::Instruction { over_calls } => Goal::Instruction { over_calls },
            Movement::Line { enter_calls } => Goal::Line { enter_calls },
            Movement::Finish => Goal::Call,
            Movement::LaterLine | Movement::To { .. } => return Err(Error::NotReversible),
        };
        let calls = frame.machine.functions.iter().skip(frame.inline_depth).rev().cloned().collect();
        let within = Activation { depth: frame.stack.calls_outside(frame.machine.index), calls };
        let (target, began_in, code) = (frame.stack.thread.target, within.clone(), FxHashMap::default());
        Ok(StepBack { goal, target, began_in, within, candidate: None, return_address: frame.pc(), code })
    }

    /// Takes the next instruction back, and gives where to stop once that is known.
    pub fn see(&mut self, process: &Process, settings: &Settings, step: Footstep) -> Option<Destination> {
        let code = self.code_at(process, step.pc);
        let deeper = step.depth > self.within.depth;
        match self.goal {
            Goal::Instruction { over_calls: true } if deeper => None,
            Goal::Instruction { .. } => {
                let new_frame = step.depth != self.within.depth || code.calls.first() != self.within.calls.first();
                Some(Destination { number: step.number, hidden: None, new_frame })
            }
            Goal::Call => {
                let shared = self.shared(&code);
                let left_inlined = step.depth == self.within.depth && (1..self.within.calls.len()).contains(&shared);
                let hidden = left_inlined.then(|| code.calls.len() - shared);
                (left_inlined || step.depth < self.within.depth).then_some(Destination {
                    number: step.number,
                    hidden,
                    new_frame: true,
                })
            }
            Goal::Line { enter_calls } if deeper => {
                let enters = enter_calls && step.depth == self.within.depth + 1;
                if enters { self.in_callee(process, settings, step, &code) } else { None }
            }
            Goal::Line { enter_calls } => self.in_frame(settings, step, &code, enter_calls),
        }
    }

    /// Where to stop if the lane has no earlier instruction.
    pub fn earliest(self) -> Option<Destination> {
        self.candidate.map(|(destination, _)| destination)
    }

    /// An instruction of a function that the frame called.
    fn in_callee(
        &mut self,
        process: &Process,
        settings: &Settings,
        step: Footstep,
        code: &Code,
    ) -> Option<Destination> {
        let function = code.calls.first().filter(|function| code.statement.is_some() && !settings.skips(function))?;
        let call = self.code_at(process, self.return_address - 1);
        let call_line =
            call.calls.get(self.within.calls.len()).map_or_else(|| call.frame.nearest_line(), Function::call_site);
        let callee = Activation { depth: step.depth, calls: vec![function.clone()] };
        self.enter(callee, call_line).or_else(|| self.in_frame(settings, step, code, true))
    }

    /// Goes into a call that was made on `call_line`, unless a whole line after that one has been passed.
    fn enter(&mut self, callee: Activation, call_line: Option<SourceLine>) -> Option<Destination> {
        self.within = callee;
        self.candidate.take().filter(|(_, line)| Some(line) != call_line.as_ref()).map(|(destination, _)| destination)
    }

    /// An instruction of the frame's own real function, or of its caller.
    fn in_frame(&mut self, settings: &Settings, step: Footstep, code: &Code, enter_calls: bool) -> Option<Destination> {
        self.return_address = step.pc;
        let own = code.calls.iter().rposition(|function| !settings.skips(function)).map_or(0, |own| own + 1);
        let shown =
            if step.depth < self.within.depth || self.within.calls.is_empty() { own } else { self.shared(code) };
        let has_left = step.depth < self.within.depth || (shown < self.within.calls.len() && code.statement.is_some());
        if has_left && let Some((destination, _)) = self.candidate.take() {
            return Some(destination);
        }
        if has_left || self.within.calls.is_empty() {
            self.within = Activation { depth: step.depth, calls: code.calls[..shown].to_vec() };
        }
        let statement = code.statement.clone().filter(|_| shown > 0)?;
        let line = match code.calls.get(shown) {
            Some(inlined) if enter_calls && !settings.skips(inlined) => {
                let callee = Activation { depth: step.depth, calls: code.calls[..=shown].to_vec() };
                return self.enter(callee, inlined.call_site()).or_else(|| self.in_frame(settings, step, code, true));
            }
            Some(inlined) => inlined.call_site()?,
            None => statement,
        };
        if let Some((destination, _)) = self.candidate.take_if(|(_, later)| *later != line) {
            return Some(destination);
        }
        let (hidden, new_frame) = (Some(code.calls.len() - shown), self.within != self.began_in);
        self.candidate = Some((Destination { number: step.number, hidden, new_frame }, line));
        None
    }

    /// How many of the calls that an instruction is in are those that the step is in.
    fn shared(&self, code: &Code) -> usize {
        self.within.calls.iter().zip(&code.calls).take_while(|(ours, theirs)| ours == theirs).count()
    }

    fn code_at(&mut self, process: &Process, pc: u64) -> Rc<Code> {
        let look_up = || {
            let frame = MachineFrame::at(process, self.target, pc);
            let calls: Vec<Function> = frame.functions.iter().rev().cloned().collect();
            let body = frame
                .module
                .as_ref()
                .zip(calls.first())
                .map(|(module, function)| module.address(function.body_start()));
            let row = frame.row().filter(|(row, range)| range.start == pc && row.is_statement && row.line != 0);
            let statement = row.filter(|_| body.is_some_and(|body| pc >= body)).map(|(row, _)| row.source());
            Rc::new(Code { frame, calls, statement })
        };
        self.code.entry(pc).or_insert_with(look_up).clone()
    }
}
