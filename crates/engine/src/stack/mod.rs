//! Frames as the user counts them, with a frame for each inlined call.

mod pop;
mod registers;
mod unwind;

use std::rc::Rc;

use lanedb_expr::FramePlace;
use lanedb_machine::{Address, Lane};
use lanedb_symbols::{Function, Module, SourceLine, Symbol};
use lanedb_target::ModuleKind;

pub(crate) use registers::Registers;
pub(crate) use unwind::{Depth, MachineFrame, Stack};

use crate::process::{Process, ThreadKey};
use crate::{Debugger, Error, Result, Selection, Settings};

/// One call in one lane. It describes the program as it was when the frame was made.
#[derive(Clone)]
pub struct Frame {
    /// From 0 for the innermost.
    pub level: usize,
    pub(crate) stack: Rc<Stack>,
    pub(crate) machine: Rc<MachineFrame>,
    /// Which of the machine frame's functions, from the innermost inlined one.
    pub(crate) inline_depth: usize,
}

impl Frame {
    /// Where it runs on from.
    pub fn pc(&self) -> u64 {
        self.machine.pc
    }

    /// The module that its code is in.
    pub fn module(&self) -> Option<&Module> {
        self.machine.module.as_ref()
    }

    /// Its function, if there is debug information.
    pub fn function(&self) -> Option<&Function> {
        self.machine.functions.get(self.inline_depth)
    }

    /// The ELF symbol that covers its code.
    pub fn symbol(&self) -> Option<Symbol> {
        let module = self.module()?;
        module.object.symbol_at(module.file_address(self.machine.lookup))
    }

    /// The name of its function, or else of its symbol.
    pub fn name(&self) -> Option<String> {
        self.function().map(|function| function.name()).or_else(|| Some(self.symbol()?.name()))
    }

    /// Its line: in a caller, that of the call.
    pub fn source(&self) -> Option<SourceLine> {
        match self.inline_depth.checked_sub(1) {
            Some(inner) => self.machine.functions[inner].call_site(),
            None => self.machine.nearest_line(),
        }
    }

    /// Whether its line says all there is to say of where it is, so that an address would add nothing.
    pub fn is_at_line_start(&self) -> bool {
        self.inline_depth > 0 || (self.machine.index == 0 && self.machine.starts_line())
    }

    /// Whether it is a call that the compiler inlined.
    pub fn is_inlined(&self) -> bool {
        self.inline_depth + 1 < self.machine.functions.len()
    }

    /// Whether it is the kernel's frame between a signal handler and the code that was interrupted.
    pub fn is_signal_trampoline(&self) -> bool {
        self.machine.is_signal_trampoline()
    }

    pub(crate) fn place(&self) -> Option<FramePlace> {
        Some(FramePlace { module: self.module()?.clone(), pc: self.machine.lookup, inline_depth: self.inline_depth })
    }

    /// Whether it runs code that is the toolchain's rather than the user's.
    pub(crate) fn is_skipped(&self, settings: &Settings) -> bool {
        self.function().is_none_or(|function| settings.skips(function))
    }
}

impl Debugger {
    /// A frame of a stopped thread.
    pub fn frame(&self, at: Selection) -> Result<Frame> {
        self.frames(at.thread, at.lane)?.nth(at.level).ok_or(Error::NoFrame(at.level))
    }

    /// The frame that commands apply to.
    pub fn selected_frame(&self) -> Result<Frame> {
        self.frame(self.selection().map_err(|_| Error::NoStack)?)
    }

    /// The frames of one lane of a stopped thread, innermost first. Each is unwound when it is asked for.
    pub fn frames(&self, thread: u32, lane: Lane) -> Result<impl Iterator<Item = Frame>> {
        let key = self.process.as_ref().ok_or(Error::NoStack)?.stopped_thread(thread)?;
        self.frames_of(key, lane)
    }

    pub(crate) fn frames_of(&self, thread: ThreadKey, lane: Lane) -> Result<impl Iterator<Item = Frame>> {
        let process = self.process()?;
        let stack = process.stack(thread, lane)?;
        let machine = stack.innermost();
        let chosen = process.control.hidden_frames.get(&thread).copied();
        let inline_depth = chosen.unwrap_or_else(|| machine.leading_skipped(&self.settings));
        let mut next = Some(Frame { level: 0, stack, machine, inline_depth });
        let mut last: Option<Frame> = None;
        Ok(std::iter::from_fn(move || {
            last = next.take().or_else(|| self.caller_of(last.as_ref()?));
            last.clone()
        }))
    }

    /// The next frame out, within the limits that the user has set.
    pub fn caller_of(&self, frame: &Frame) -> Option<Frame> {
        let level = frame.level + 1;
        if self.settings.backtrace_limit.is_some_and(|limit| level >= limit) {
            return None;
        }
        if frame.is_inlined() {
            return Some(Frame { level, inline_depth: frame.inline_depth + 1, ..frame.clone() });
        }
        let process = self.process.as_ref()?;
        if !self.settings.past_main && is_main(process, frame) {
            return None;
        }
        let machine = frame.stack.frame(process, frame.machine.index + 1)?;
        Some(Frame { level, stack: frame.stack.clone(), machine, inline_depth: 0 })
    }

    /// The frame's canonical frame address, where call frame information gives one.
    pub fn frame_address(&self, frame: &Frame) -> Option<Address> {
        frame.stack.cfa(self.process.as_ref()?, frame.machine.index)
    }

    /// The frame that a stop of this lane is shown in: for a wave, the innermost that isn't the toolchain's.
    pub fn shown_frame(&self, thread: u32, lane: Lane) -> Result<Selection> {
        let key = self.process()?.stopped_thread(thread)?;
        Ok(Selection { thread, lane, level: self.users_frame(key, lane)?.level })
    }

    /// The innermost frame of a wave that runs the user's own code, which is where its stops are shown. A host
    /// thread's stops are shown where they are, as in GDB.
    pub(crate) fn users_frame(&self, thread: ThreadKey, lane: Lane) -> Result<Frame> {
        let mut frames = self.frames_of(thread, lane)?;
        let innermost = frames.next().ok_or(Error::NoStack)?;
        if thread.is_host() || !innermost.is_skipped(&self.settings) {
            return Ok(innermost);
        }
        Ok(frames.find(|frame| !frame.is_skipped(&self.settings)).unwrap_or(innermost))
    }
}

fn is_main(process: &Process, frame: &Frame) -> bool {
    let module = process.module_at(frame.stack.thread.target, frame.machine.lookup);
    module.is_some_and(|module| module.kind == ModuleKind::Executable)
        && frame.symbol().is_some_and(|symbol| symbol.linkage_name == "main")
}
