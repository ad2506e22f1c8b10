//! Runs a wave in the interpreter, and translates each instruction just before it does.

use std::ptr::from_ref;
use std::sync::atomic::{AtomicPtr, Ordering};

use lanedb_jit::{Argument, Base, Compare, Exit, Number, Symbol, Trace};
use rustc_hash::FxHashSet;

use super::control::{PendingCall, Sequel};
use super::groups::WholeGroup;
use super::registers::{PC, RETIRED};
use super::runner::{self, Shared, pack_room, pointer};
use super::skim::Skim;
use super::traces::{Departure, Head, Parts, Reason};
use super::{LONGEST, Traces};
use crate::block::Block;
use crate::execute::instruction::{Body, Instruction};
use crate::execute::{Context, Flow, Watcher, is_observed};
use crate::{Code, Wave};

/// How many versions of a trace may assume the values that they saw.
const SPECIALIZED_VERSIONS: usize = 6;

/// How many of those may, for a skimmer, assume that numbers which were small or finite stay so.
const TRUSTING_VERSIONS: usize = 3;

/// After one more that makes its own accesses, the last leaves those to the interpreter. So it suits any wave.
const MOST_VERSIONS: usize = SPECIALIZED_VERSIONS + 2;

/// A trace that is being recorded.
pub(super) struct Translation<'a> {
    pub trace: Trace,
    pub traces: &'a Traces,
    pub parts: Parts,
    /// Present if the watcher skims.
    pub skim: Option<Skim>,
    /// Present if it is of a whole group.
    pub group: Option<WholeGroup>,
    pub all_lanes: u64,
    pub watcher: Watcher,
    pub may_assume: bool,
    /// Whether it may also assume which lanes are active.
    pub expects_exec: bool,
    pub may_access: bool,
    /// Leaves with the wave as it was at the last commit, whose address this is.
    pub fallback: (Exit, u64),
    /// How many instructions have been translated since.
    pub uncommitted: u64,
    /// Whether a store to global memory, and one to shared memory, waits for the next commit.
    pub has_stores: [bool; 2],
    /// Whether the last instruction stored to private memory at an address that isn't known.
    pub must_forget_private: bool,
    /// What the next commit does to the wave's list of calls, and tells a skimmer.
    pub calls: Vec<PendingCall>,
    /// How many rows it needs, as [`Shared::rows`] counts them.
    pub rows: [u64; 3],
}

/// Which run of which function a wave is in. A function's address comes up again in each call, but that is no loop.
#[derive(Default)]
struct Activations {
    callers: Vec<u32>,
    current: u32,
    count: u32,
}

impl Activations {
    fn follow(&mut self, before: usize, after: usize) {
        self.count += 1;
        if after > before {
            self.callers.push(std::mem::replace(&mut self.current, self.count));
        } else if after < before {
            self.current = self.callers.pop().unwrap_or(self.count);
        }
    }
}

/// Runs the wave for [`LONGEST`] instructions at most, and adds their trace. Gives `None` if it ran none. Only a wave
/// that `passes` may go beyond a breakpoint, and only where it is.
#[cold]
pub(super) fn record(
    (code, traces): (&Code, &Traces),
    wave: &mut Wave,
    context: &mut Context<'_, '_>,
    passes: bool,
) -> Option<Flow> {
    let (start, watcher, changes) = (wave.pc, context.watcher, code.changes());
    let version = traces.versions(start, watcher).filter(|&count| count < MOST_VERSIONS)?;
    let variant = context.compiled_variant();
    let mut translation = Translation::new(traces, wave, watcher, version);
    let needs = translation.check_entry(wave);
    if let Some(filter) = code.breakpoint_at(start).filter(|_| passes)
        && filter.and_then(|filter| translation.pass_breakpoint(&*filter, wave)).is_none()
    {
        traces.head(start, watcher)?.misses.store(Head::GIVEN_UP, Ordering::Relaxed);
        return None;
    }
    let (mut activations, mut visited) = (Activations::default(), FxHashSet::default());
    let flow = loop {
        let (pc, length, depth) = (wave.pc, translation.parts.addresses.len() as u64, wave.calls.len());
        // A trace that ends inside a function that it has entered can't tell the next where that returns to.
        let has_trace = traces.head(pc, watcher).is_some_and(|head| !head.entry.load(Ordering::Relaxed).is_null());
        let may_end = length > 0 && activations.callers.is_empty() && (has_trace || length >= LONGEST / 4 * 3);
        let is_barred = !code.contains(pc) || code.breakpoint_at(pc).is_some() && !(passes && length == 0);
        if may_end || is_barred || length == LONGEST || !visited.insert((pc, activations.current)) {
            (length > 0).then_some(())?;
            translation.commit(pc);
            let exit = translation.jump(pc);
            translation.leave(exit);
            break Flow::Jump;
        }
        let (instruction, block) = (code.instruction_at(pc), Box::new(code.block_of_one(pc, variant)));
        translation.parts.addresses.push(pc);
        let sequel = match watcher {
            _ if watcher.skims() => translation.translate_skimmed(&instruction, wave, context),
            _ if watcher.observes() && is_observed(&instruction, wave, context) => None,
            _ => translation.translate(&instruction, wave, context),
        };
        let sequel = sequel.unwrap_or_else(|| translation.interpret(&instruction, &block));
        let flow = block.run(0..1, wave, context);
        activations.follow(depth, wave.calls.len());
        let is_interpreted = matches!(sequel, Sequel::Interpreted);
        if is_interpreted {
            translation.parts.blocks.push(block);
        } else if matches!(flow, Flow::StopBefore | Flow::StopAfter) {
            return Some(flow);
        }
        if is_interpreted && (flow != Flow::Next || instruction.is_last()) {
            let exit = translation.exit(pc, Reason::Interpreted, None);
            translation.leave(exit);
            break flow;
        }
        translation.uncommitted += u64::from(!is_interpreted);
        translation.settle_private(wave.pc);
        translation.follow(sequel, &instruction, wave);
        if matches!(flow, Flow::Barrier | Flow::End) {
            break flow;
        }
    };
    let Translation { trace, parts, rows, .. } = translation;
    let values = [parts.addresses.len() as u64].into_iter().chain(rows).chain(pack_room(rows));
    needs.into_iter().zip(values).for_each(|(need, value)| trace.define(need, value));
    // Each call of the interpreter takes a commit, which costs more than compiling a few instructions saves.
    let is_worthwhile = !watcher.observes() || watcher.skims() || 4 * parts.blocks.len() < parts.addresses.len();
    match is_worthwhile.then(|| trace.compile()).flatten() {
        Some(compiled) => {
            code.unless_changed(changes, || traces.install(start, watcher, compiled, parts));
        }
        None => traces.head(start, watcher)?.misses.store(Head::GIVEN_UP, Ordering::Relaxed),
    }
    Some(flow)
}

impl<'a> Translation<'a> {
    pub fn new(traces: &'a Traces, wave: &Wave, watcher: Watcher, version: usize) -> Translation<'a> {
        let mut translation = Translation {
            trace: Trace::new(traces.compiler.vectors, wave.width()),
            traces,
            parts: Parts::default(),
            skim: watcher.skims().then(|| Skim::new(version >= TRUSTING_VERSIONS, watcher == Watcher::FloatSkimmer)),
            group: None,
            all_lanes: wave.all_lanes,
            watcher,
            may_assume: version < SPECIALIZED_VERSIONS,
            expects_exec: version < SPECIALIZED_VERSIONS,
            may_access: version < MOST_VERSIONS - 1,
            fallback: (Exit { token: 0, link: None }, wave.pc),
            uncommitted: 0,
            has_stores: [false; 2],
            must_forget_private: false,
            calls: Vec::new(),
            rows: [0; 3],
        };
        let next_version = from_ref(&*translation.parts.next);
        translation.fallback.0 = translation.exit(wave.pc, Reason::Miss, Some(next_version));
        translation
    }

    /// Tests that the wave may enter. Gives what only the whole trace tells: its length, its rows, and those packed.
    fn check_entry(&mut self, wave: &Wave) -> [Symbol<u64>; 6] {
        self.expect_exec(wave);
        // A full wave deserves a version of its own.
        if self.expects_exec && wave.exec().0 != self.all_lanes {
            let exec = self.exec();
            self.require(exec.ne(&Symbol::constant(self.all_lanes)));
        }
        let needs = [(); 6].map(|()| self.trace.deferred());
        let end = self.trace.read::<u64>(RETIRED) + needs[0];
        let too_long = self.exit(wave.pc, Reason::Budget, None);
        self.trace.leave_if(end.gt(&self.trace.fixed(Shared::LIMIT, u64::MAX)), too_long, &[]);
        let too_small = self.exit(wave.pc, Reason::Room, None);
        for (pointer, need) in (pointer::VECTORS..).zip(&needs[1..4]) {
            let lacks = self.trace.fixed(Shared::rows_of(pointer), u64::MAX).lt(need);
            self.trace.leave_if(lacks, too_small, &[needs[4].cast(), needs[5].cast()]);
        }
        needs
    }

    pub fn exit(&mut self, pc: u64, reason: Reason, link: Option<*const AtomicPtr<u8>>) -> Exit {
        let departure = Box::new(Departure { pc, reason });
        let token = from_ref(&*departure).expose_provenance();
        self.parts.departures.push(departure);
        Exit { token, link: link.map(|link| link.expose_provenance()) }
    }

    /// An exit to the trace at `pc`. If there is none yet, one begins there sooner than elsewhere.
    pub fn jump(&mut self, pc: u64) -> Exit {
        let head = self.traces.head(pc, self.watcher);
        head.inspect(|head| {
            _ = head.misses.fetch_max((self.traces.compiler.patience / 4 * 3).max(1), Ordering::Relaxed)
        });
        self.exit(pc, Reason::Jump, head.map(|head| from_ref(&head.entry)))
    }

    pub fn leave(&self, exit: Exit) {
        self.trace.leave_if(Symbol::constant(true), exit, &[]);
    }

    /// Falls back unless the condition holds in every lane.
    pub fn require(&self, condition: Symbol<bool>) {
        self.trace.leave_if(!condition, self.fallback.0, &[]);
    }

    /// Takes a uniform value to be what it was while recording, and falls back if it isn't.
    pub fn assume<T: Number>(&self, value: Symbol<T>, observed: T) {
        self.require(value.eq(&Symbol::constant(observed)));
    }

    /// The part of a commit that matters even if the wave has ended.
    pub fn commit_effects(&mut self) {
        self.trace.commit_stores();
        self.has_stores = [false; 2];
        self.commit_calls();
        self.commit_skim();
        let retired = self.trace.read::<u64>(RETIRED) + Symbol::constant(self.uncommitted);
        self.trace.write(RETIRED, retired);
    }

    /// Makes the wave what it is at `pc`, where it falls back to from now on.
    pub fn commit(&mut self, pc: u64) {
        if self.uncommitted > 0 {
            self.commit_effects();
            self.restart_at(pc);
        }
        self.trace.commit();
    }

    fn restart_at(&mut self, pc: u64) {
        // Most such exits are never taken, so they don't hasten a trace.
        let link = self.traces.head(pc, self.watcher).map(|head| from_ref(&head.entry));
        (self.fallback, self.uncommitted) = ((self.exit(pc, Reason::Jump, link), pc), 0);
    }

    /// Gives `None` for an instruction that must be left to the interpreter, and has then written nothing.
    pub fn translate(
        &mut self,
        instruction: &Instruction,
        wave: &Wave,
        context: &mut Context<'_, '_>,
    ) -> Option<Sequel> {
        match &instruction.body {
            Body::Scalar(scalar) => return self.scalar(instruction, scalar, wave),
            Body::Vector(vector) => self.vector(&[vector], wave)?,
            Body::Dual(dual) => self.vector(&[&dual.halves[0].1, &dual.halves[1].1], wave)?,
            Body::Memory(memory) => self.memory(instruction, memory, wave, context)?,
            _ => return None,
        }
        Some(Sequel::Next)
    }

    /// Has the trace call the interpreter for a block of one instruction, which must stay where it is.
    fn interpret(&mut self, instruction: &Instruction, block: &Block) -> Sequel {
        self.commit(instruction.address);
        let block = Symbol::constant(from_ref(block).expose_provenance() as u64);
        let stops = self.trace.call(runner::interpret as *const (), &[Argument::Scalar(block)]);
        let exit = self.exit(instruction.address, Reason::Interpreted, None);
        self.trace.leave_if(stops.ne(&Symbol::default()), exit, &[]);
        self.trace.commit();
        self.trace.forget(|place| place.base == Base::Frame || place == RETIRED || place == PC);
        self.forget_results(instruction);
        self.forget_written();
        self.restart_at(instruction.next());
        Sequel::Interpreted
    }
}
