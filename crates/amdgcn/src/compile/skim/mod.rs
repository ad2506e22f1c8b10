//! Traces for a [`Skimmer`]. They tell it of accesses and sums at the next commit, and leave stores to global memory to it.
//!
//! What would give a value a mark makes the trace fall back, and so is the interpreter's to tell.

mod floats;
mod sums;
mod written;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::from_ref;

use lanedb_jit::{Argument, Compare, Frame, Symbol};
use lanedb_machine::skim::SkimmedAccess;
use lanedb_machine::{AccessKind, LaneMask, Space};

use self::sums::LowSum;
use self::written::Written;
use super::control::{PendingCall, Sequel};
use super::record::Translation;
use super::runner::{Shared, context_of, wave_of};
use crate::execute::Context;
use crate::execute::instruction::{Action, Body, Instruction, Role};
use crate::execute::taint::declared_size;
use crate::{Fence, Row, Skimmer, Wave};

/// What the translation of such a trace keeps track of.
#[derive(Default)]
pub(super) struct Skim {
    /// Whether earlier versions have failed, so that it should guess less.
    pub is_wary: bool,
    pub watches_floats: bool,
    /// Whether the current instruction is in unoptimized code, and whether it may be in a math function.
    pub bounds_pointers: bool,
    pub may_be_math: bool,
    written: Written,
    low_sums: Vec<LowSum>,
    /// Those of a pointer and an index that were or-ed together, and how many instructions after the last commit.
    high_halves: Option<(u64, [u32; 2])>,
}

impl Skim {
    pub fn new(is_wary: bool, watches_floats: bool) -> Skim {
        Skim { is_wary, watches_floats, ..Skim::default() }
    }
}

/// What is the same in all accesses of one instruction. A trace points to it.
pub(super) struct Site {
    pub pc: u64,
    pub space: Space,
    pub kind: AccessKind,
    pub size: u32,
    pub scalar: bool,
    /// One for each of its accesses.
    pub displacements: Vec<u32>,
}

impl Translation<'_> {
    /// The same as [`Translation::translate`].
    pub fn translate_skimmed(
        &mut self,
        instruction: &Instruction,
        wave: &Wave,
        context: &mut Context<'_, '_>,
    ) -> Option<Sequel> {
        let observer = context.environment.observer.as_deref_mut()?;
        let (values, skim) = (observer.values()?, self.skim.as_mut()?);
        skim.bounds_pointers = values.bounds_pointers(wave);
        skim.may_be_math = skim.watches_floats && (!wave.calls.is_empty() || values.math_call(wave).is_some());
        let is_wait = match &instruction.body {
            Body::Scalar(scalar) if scalar.op.name == "s_setpc_b64" => {
                self.leave_frame(instruction, scalar, wave).map(|()| false)?
            }
            Body::Scalar(scalar) => scalar.op.role == Role::Fence,
            Body::Vector(_) if declared_size(instruction).is_some() => return None,
            Body::Memory(memory) if matches!(memory.action, Action::Permute { .. }) => {
                // Only then can no lane fetch from one that is off.
                (self.exec().known() == Some(self.all_lanes)).then_some(false)?
            }
            Body::Memory(memory) => matches!(memory.action, Action::Fence(Fence::Group)),
            _ => false,
        };
        if is_wait && observer.skimmer()?.is_in_fence(wave) {
            return None;
        }
        let sum = self.begin_sum(instruction, wave)?;
        let sequel = self.translate(instruction, wave, context)?;
        sum.into_iter().for_each(|sum| self.end_sum(sum, wave));
        Some(sequel)
    }

    /// Has the next commit tell of an access by the active lanes, which may store these words in global memory.
    pub fn tell_access(&mut self, site: Site, [low, high]: [Symbol<u32>; 2], stored: &[Symbol<u32>]) {
        let site = Box::new(site);
        let address = Symbol::constant(from_ref(&*site).expose_provenance() as u64);
        self.parts.sites.push(site);
        if let Some(rest) = stored.get(1..).filter(|rest| !rest.is_empty()) {
            let rows = (0..3).map(|index| Argument::Row(rest[index % rest.len()]));
            self.calls.push(PendingCall::Other(stage as *const (), rows.collect()));
        }
        let scalars = [address, self.exec(), high.cast()].map(Argument::Scalar);
        let rows = [low, stored.first().copied().unwrap_or(low)].map(Argument::Row);
        self.calls.push(PendingCall::Other(tell_access as *const (), scalars.into_iter().chain(rows).collect()));
    }

    /// Falls back unless all active lanes load from the kernel's arguments, which the skimmer need not be told of.
    pub fn require_arguments(&mut self, address: Symbol<u64>) {
        let [start, size] = [0, 8].map(|at| self.trace.fixed(Shared::ARGUMENTS.plus(at), u64::MAX));
        let [low, high] = (address - start).split();
        self.require_of_active(high.eq(&Symbol::default()) & low.lt(&size.cast()));
    }

    /// The part of a commit that only such a trace has.
    pub fn commit_skim(&mut self) {
        self.save_open_sums();
        self.commit_written();
    }
}

/// Runs what a trace has called for, with its skimmer and its wave.
#[inline(always)]
fn with_skimmer(frame: &Frame<Shared>, tell: impl FnOnce(&mut dyn Skimmer, &Wave)) {
    let observer = context_of(frame).environment.observer.as_deref_mut();
    let Some(skimmer) = observer.and_then(|observer| observer.skimmer()) else { return };
    // A panic can't pass through generated code.
    if catch_unwind(AssertUnwindSafe(|| tell(skimmer, wave_of(frame)))).is_err() {
        skimmer.give_up();
    }
}

/// For a trace: keeps all but the first word of a wide store.
extern "sysv64" fn stage(frame: &mut Frame<Shared>, second: &Row, third: &Row, fourth: &Row) {
    frame.shared.staged = [*second, *third, *fourth];
}

/// For a trace: tells of an instruction's accesses.
extern "sysv64" fn tell_access(frame: &Frame<Shared>, site: &Site, lanes: u64, high: u64, offsets: &Row, first: &Row) {
    let ([second, third, fourth], &Site { pc, space, kind, size, scalar, .. }) = (&frame.shared.staged, site);
    with_skimmer(frame, |skimmer, wave| {
        let mut access = SkimmedAccess {
            wave: wave.place.slot as usize,
            pc,
            calls: &wave.calls,
            part: 0,
            space,
            kind,
            lanes: LaneMask(lanes),
            segment: high << 32,
            offsets,
            displacement: 0,
            size,
            scalar,
            stored: [first, second, third, fourth],
            blind_update: None,
        };
        for &displacement in &site.displacements {
            access.displacement = displacement;
            skimmer.access(&access);
            access.part += 1;
        }
    });
}
