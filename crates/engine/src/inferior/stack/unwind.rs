//! Finds the calls that really happened: from the target's own list where it keeps one, else from call frame
//! information, else by the frame pointer.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use lanedb_machine::{Address, Lane, Register};
use lanedb_symbols::{FrameContext, Function, LineRow, Module, SourceLine, UnwindRules};
use lanedb_target::{Architecture, Caller};

use super::Registers;
use super::python::PythonStack;
use crate::error::Result;
use crate::ids::{Depth, TargetId, ThreadKey};
use crate::inferior::process::{Process, little_endian};
use crate::settings::Settings;

/// Far more than fit in a default 8 MiB stack.
const MOST_FRAMES: usize = 1 << 20;
pub(super) const POINTER_SIZE: u64 = 8;

/// The calls of one lane, as far as they have been unwound.
pub(crate) struct Stack {
    pub thread: ThreadKey,
    pub lane: Lane,
    pub architecture: Arc<dyn Architecture>,
    pub(super) callers: Option<Vec<Caller>>,
    frames: RefCell<Vec<Rc<MachineFrame>>>,
    complete: Cell<bool>,
    pub(super) python: OnceCell<PythonStack>,
}

/// A call that was not inlined.
pub(crate) struct MachineFrame {
    /// From 0 for the innermost.
    pub index: usize,
    pub pc: u64,
    /// An address inside the instruction that the frame is at. A return address may belong to the next line.
    pub lookup: u64,
    pub module: Option<Module>,
    /// The innermost inlined call first, the real function last.
    pub functions: Vec<Function>,
    /// If it stands for the debugger as the caller of a function, which of the thread's dummy frames it is.
    pub dummy: Option<usize>,
    rules: OnceCell<Option<UnwindRules>>,
    cfa: OnceCell<Option<Address>>,
}

impl MachineFrame {
    /// An innermost frame at `pc`, of no thread.
    pub fn at(process: &Process, target: TargetId, pc: u64) -> Rc<MachineFrame> {
        Rc::new(MachineFrame::new(process, target, 0, pc, pc))
    }

    fn new(process: &Process, target: TargetId, index: usize, pc: u64, lookup: u64) -> MachineFrame {
        let module = process.module_at(target, lookup).map(|module| module.symbols.clone());
        let functions = module.as_ref().map(|module| module.object.functions_at(module.file_address(lookup)));
        let functions = functions.unwrap_or_default();
        MachineFrame { index, pc, lookup, module, functions, dummy: None, rules: OnceCell::new(), cfa: OnceCell::new() }
    }

    /// Its row of the line table, and that row's run-time addresses.
    pub fn row(&self) -> Option<(LineRow, Range<u64>)> {
        let module = self.module.as_ref()?;
        let row = module.object.line_at(module.file_address(self.lookup))?;
        let range = module.address(row.range.start)..module.address(row.range.end);
        Some((row, range))
    }

    pub fn starts_line(&self) -> bool {
        self.row().is_some_and(|(row, range)| row.line != 0 && range.start == self.pc)
    }

    /// Its line, or where the compiler gave the code none, the last one before it in the function.
    pub fn nearest_line(&self) -> Option<SourceLine> {
        let (row, _) = self.row()?;
        let earlier = || {
            let (module, function) = (self.module.as_ref()?, self.functions.first()?);
            let rows = module.object.lines_in(function.entry()..row.range.start);
            let is_own = |row: &LineRow| module.object.functions_at(row.range.start).first() == Some(function);
            rows.into_iter().rev().find(|row| row.line != 0 && is_own(row))
        };
        let row = if row.line == 0 { earlier()? } else { row };
        Some(SourceLine { file: row.file, line: row.line })
    }

    /// How many of the innermost inlined calls are of code that the user skips.
    pub fn leading_skipped(&self, settings: &Settings) -> usize {
        self.functions.iter().position(|function| !settings.skips(function)).unwrap_or(0)
    }

    pub(super) fn rules(&self) -> Option<(&UnwindRules, u64)> {
        let module = self.module.as_ref()?;
        let rules = self.rules.get_or_init(|| module.object.unwind_rules(module.file_address(self.lookup)));
        Some((rules.as_ref()?, module.bias))
    }

    pub fn is_signal_trampoline(&self) -> bool {
        self.rules().is_some_and(|(rules, _)| rules.is_signal_frame())
    }

    /// Whether the frame outside it was interrupted, by a signal or the debugger, and made no call.
    fn is_interruption(&self) -> bool {
        self.dummy.is_some() || self.is_signal_trampoline()
    }

    /// Whether a call through a bad pointer has just come here, so that no frame has been set up.
    pub(super) fn is_outside_code(&self) -> bool {
        self.lookup == self.pc && self.module.is_none()
    }
}

impl Process {
    /// The stack of one lane of a thread that is still.
    pub fn stack(&self, thread: ThreadKey, lane: Lane) -> Result<Rc<Stack>> {
        if let Some(stack) = self.stacks.borrow().get(&(thread, lane)) {
            return Ok(stack.clone());
        }
        let target = self.target(thread.target);
        let pc = target.waiting_lane_pc(thread.focus(lane)).map_or_else(|| self.pc(thread), Ok)?;
        let architecture = target.architecture(thread.id)?;
        let sp = || Some(little_endian(&target.read_register(thread.focus(lane), architecture.stack_pointer()?).ok()?));
        let dummy = self.dummy_frame_at(thread, pc, sp);
        let stack = Rc::new(Stack {
            thread,
            lane,
            architecture,
            callers: target.callers(thread.focus(lane))?,
            frames: RefCell::new(vec![Rc::new(MachineFrame {
                dummy,
                ..MachineFrame::new(self, thread.target, 0, pc, pc)
            })]),
            complete: Cell::new(false),
            python: OnceCell::new(),
        });
        self.stacks.borrow_mut().insert((thread, lane), stack.clone());
        Ok(stack)
    }
}

impl Stack {
    pub fn innermost(&self) -> Rc<MachineFrame> {
        self.frames.borrow()[0].clone()
    }

    pub fn frame(&self, process: &Process, index: usize) -> Option<Rc<MachineFrame>> {
        loop {
            let outermost = match self.frames.borrow().as_slice() {
                known if index < known.len() => return Some(known[index].clone()),
                known => known.last().filter(|_| !self.complete.get())?.clone(),
            };
            match self.return_address(process, &outermost).filter(|&pc| pc != 0 && outermost.index < MOST_FRAMES) {
                Some(pc) => {
                    let lookup = if outermost.is_interruption() { pc } else { pc - 1 };
                    let caller = MachineFrame::new(process, self.thread.target, outermost.index + 1, pc, lookup);
                    let sp = || Some(self.cfa(process, outermost.index)?.offset);
                    let dummy = process.dummy_frame_at(self.thread, pc, sp);
                    self.frames.borrow_mut().push(Rc::new(MachineFrame { dummy, ..caller }));
                }
                None => self.complete.set(true),
            }
        }
    }

    /// Where the frame with this index was told to put its result, if it returns one through memory.
    pub fn result_address(&self, index: usize) -> Option<Address> {
        self.callers.as_ref()?.get(index)?.result_address
    }

    fn return_address(&self, process: &Process, frame: &MachineFrame) -> Option<u64> {
        if let Some(callers) = &self.callers {
            return Some(callers.get(frame.index)?.return_address);
        }
        if frame.dummy.is_some() {
            return self.saved(process, frame, self.architecture.program_counter()).map(|bytes| little_endian(&bytes));
        }
        let cfa = self.cfa(process, frame.index)?;
        // A handler may run on another stack. Otherwise a frame that is no further out means that the stack is damaged.
        if let Some(inner) = frame.index.checked_sub(1).and_then(|index| self.frame(process, index))
            && !frame.is_signal_trampoline()
            && !inner.is_interruption()
            && cfa <= self.cfa(process, inner.index)?
        {
            return None;
        }
        let mut registers = Registers::new(process, self, frame.index);
        match frame.rules() {
            Some((rules, bias)) => rules.return_address(bias, cfa, &mut registers).ok()?,
            None => {
                let mut bytes = [0; POINTER_SIZE as usize];
                registers.memory(cfa.plus(POINTER_SIZE.wrapping_neg()), &mut bytes).ok()?;
                Some(little_endian(&bytes))
            }
        }
    }

    /// A register as it was before the call that a dummy frame stands for.
    pub(super) fn saved(&self, process: &Process, frame: &MachineFrame, register: Register) -> Option<Vec<u8>> {
        let index = frame.dummy?;
        process.host().ok()?.saved_register(self.thread.id, index, register).ok()
    }

    /// The canonical frame address of a frame.
    pub fn cfa(&self, process: &Process, index: usize) -> Option<Address> {
        let frame = self.frame(process, index)?;
        if let Some(&cfa) = frame.cfa.get() {
            return cfa;
        }
        let above = |register: Option<Register>, words: u64| {
            Some(Address::global(self.integer(process, index, register?)?).plus(words * POINTER_SIZE))
        };
        let cfa = match frame.rules() {
            Some((rules, bias)) => rules.cfa(bias, &mut Registers::new(process, self, index)).ok(),
            None if self.callers.is_some() => None,
            None if frame.dummy.is_some() => {
                let sp = self.architecture.stack_pointer().and_then(|register| self.saved(process, &frame, register));
                sp.map(|bytes| Address::global(little_endian(&bytes)))
            }
            None if frame.is_outside_code() => above(self.architecture.stack_pointer(), 1),
            None => above(self.architecture.frame_pointer(), 2),
        };
        *frame.cfa.get_or_init(|| cfa)
    }

    pub fn depth(&self, process: &Process, index: usize) -> Depth {
        match &self.callers {
            Some(callers) => Depth(callers.len().saturating_sub(index) as u64),
            // A host's stack grows down.
            None => Depth(!self.cfa(process, index).map_or(u64::MAX, |cfa| cfa.offset)),
        }
    }

    /// How many calls led to the frame with this index, where the target keeps them.
    pub fn calls_outside(&self, index: usize) -> usize {
        self.callers.as_ref().map_or(0, |callers| callers.len().saturating_sub(index))
    }

    /// The innermost frame that is no deeper than `depth`.
    pub fn frame_within(&self, process: &Process, depth: Depth) -> Option<Rc<MachineFrame>> {
        (0..).map_while(|index| self.frame(process, index)).find(|frame| self.depth(process, frame.index) <= depth)
    }

    /// A pointer-sized register, as a frame sees it.
    pub fn integer(&self, process: &Process, index: usize, register: Register) -> Option<u64> {
        let mut bytes = [0; POINTER_SIZE as usize];
        Registers::new(process, self, index).register(register, 0, &mut bytes).ok()?;
        Some(little_endian(&bytes))
    }
}
