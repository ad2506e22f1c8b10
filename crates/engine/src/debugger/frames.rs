//! Walking the frames of a lane.

use lanedb_machine::{Address, Lane, Register};
use lanedb_target::ModuleKind;

use super::Debugger;
use crate::error::{Error, Result};
use crate::ids::{Selection, ThreadKey};
use crate::inferior::Frame;
use crate::inferior::process::Process;
use crate::inferior::stack::Registers;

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
        let key = self.process_with(thread).map_err(|_| Error::NoStack)?.stopped_thread(thread)?;
        self.frames_of(key, lane)
    }

    pub(crate) fn frames_of(&self, thread: ThreadKey, lane: Lane) -> Result<impl Iterator<Item = Frame>> {
        let process = self.process_in(thread.target.inferior)?;
        let stack = process.stack(thread, lane)?;
        let machine = stack.innermost();
        let chosen = process.control.hidden_frames.get(&thread).copied();
        let inline_depth = chosen.unwrap_or_else(|| machine.leading_skipped(&self.settings));
        let first = Frame { level: 0, stack, machine, inline_depth, interpreted: None, python_calls: 0 };
        let mut next = self.settings.python_frames.then(|| first.as_python(process)).flatten().or(Some(first));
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
        let process = self.process_in(frame.stack.thread.target.inferior).ok()?;
        if !self.settings.past_main && is_main(process, frame) {
            return None;
        }
        let outer = frame.outer(process, self.settings.python_frames)?;
        Some(Frame { level, ..cuda_call_above(process, &outer).unwrap_or(outer) })
    }

    /// The frame's canonical frame address, where call frame information gives one.
    pub fn frame_address(&self, frame: &Frame) -> Option<Address> {
        if let Some(call) = &frame.interpreted {
            return Some(Address::global(call.address));
        }
        frame.stack.cfa(self.process_in(frame.stack.thread.target.inferior).ok()?, frame.machine.index)
    }

    /// Where the frame's function returns to, even if the user's limits hide its caller.
    pub fn return_address(&self, frame: &Frame) -> Option<u64> {
        Some(frame.stack.frame(self.inferiors.process()?, frame.machine.index + 1)?.pc)
    }

    /// The registers of its caller that the frame has put in memory, and where.
    pub fn saved_registers(&self, frame: &Frame) -> Vec<(Register, Address)> {
        let Some(process) = self.inferiors.process() else { return Vec::new() };
        let registers = Registers::new(process, &frame.stack, frame.machine.index);
        let all = frame.stack.architecture.registers().iter().map(|info| info.register);
        let mut saved: Vec<_> = all.filter_map(|register| Some((register, registers.saved_at(register)?))).collect();
        saved.sort_by_key(|&(_, address)| address);
        saved.dedup();
        saved
    }

    /// The frame that a stop of this lane is shown in: for a wave, the innermost that isn't the toolchain's.
    pub fn shown_frame(&self, thread: u32, lane: Lane) -> Result<Selection> {
        let key = self.process_with(thread)?.stopped_thread(thread)?;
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

/// The CUDA runtime of `lanedb nvcc` is made of calls to the HIP library, whose frames mean nothing to its user. If
/// `frame` is one of those, this is the frame of CUDA's function.
fn cuda_call_above(process: &Process, frame: &Frame) -> Option<Frame> {
    const DEEPEST: usize = 64;
    let is_hips = |frame: &Frame| {
        let module = process.module_at(frame.stack.thread.target, frame.machine.lookup);
        module.is_some_and(|module| module.name.contains("/libamdhip64.so"))
    };
    let outwards = std::iter::successors(is_hips(frame).then(|| frame.clone()), |frame| frame.outer(process, false));
    let caller = outwards.take(DEEPEST).find(|frame| !is_hips(frame))?;
    caller.symbol()?.linkage_name.trim_start_matches('_').starts_with("cuda").then_some(caller)
}

fn is_main(process: &Process, frame: &Frame) -> bool {
    let module = process.module_at(frame.stack.thread.target, frame.machine.lookup);
    module.is_some_and(|module| module.kind == ModuleKind::Executable)
        && frame.symbol().is_some_and(|symbol| symbol.linkage_name == "main")
}
