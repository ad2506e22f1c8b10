//! How a group's time is shared among its waves.

use lanedb_target::Scope;

use super::random::Random;
use crate::amd::Wave;
use crate::amd::registers::Snapshot;
use crate::execute::{Group, Interruption, Outcome, SLICE, WaveSet, members};

/// How many instructions a group runs before others do: a few milliseconds' worth.
pub(super) const QUANTUM: u64 = 1 << 18;
/// The most instructions in a loop that is recognized as a spin.
const LONGEST_SPIN: u64 = 1024;

/// What is left of a wave's time.
pub(super) struct Slice {
    pub index: usize,
    /// Instructions.
    pub left: u64,
    /// Where the wave started from, if the slice is to find out whether it spins.
    origin: Option<Box<Snapshot>>,
}

impl Slice {
    fn new(group: &Group, index: usize, left: u64) -> Slice {
        // Looking for a spin is slow, so a wave that is busy is looked at ever more rarely.
        let (wave, streak) = (&group.slots[index].wave, group.slots[index].streak);
        if streak < 4 || !streak.is_power_of_two() {
            return Slice { index, left, origin: None };
        }
        Slice { index, left: LONGEST_SPIN, origin: Some(Snapshot::of(wave).into()) }
    }

    pub fn is_probe(&self) -> bool {
        self.origin.is_some()
    }

    /// Whether a wave that has run `ran` more instructions of a probe is back where it started.
    pub fn has_looped(&self, wave: &Wave, ran: u64) -> bool {
        self.left - ran < LONGEST_SPIN && self.origin.as_deref().is_some_and(|origin| origin.matches(wave))
    }
}

/// What is left of a group's time.
pub(super) struct Quantum {
    /// Instructions.
    left: u64,
    /// A slice that a stop cut short.
    slice: Option<Slice>,
    /// The waves that would only spin again, as no other wave of the group has done anything since they did.
    yielded: WaveSet,
    /// Present in a shuffled schedule.
    random: Option<Random>,
}

impl Quantum {
    pub fn new(mut random: Option<Random>) -> Quantum {
        let left = random.as_mut().map_or(QUANTUM, |random| random.scale(QUANTUM));
        Quantum { left, slice: None, yielded: 0, random }
    }

    pub fn starting_with(index: usize) -> Quantum {
        Quantum { slice: Some(Slice { index, left: SLICE, origin: None }), ..Quantum::new(None) }
    }

    /// Whether this wave is in the middle of its slice.
    pub fn is_with(&self, index: usize) -> bool {
        self.slice.as_ref().is_some_and(|slice| slice.index == index)
    }

    /// How many instructions the whole group may run, if the waves are simply due in order.
    #[inline]
    pub fn group_budget(&self) -> Option<u64> {
        (self.left > 0 && self.slice.is_none() && self.yielded == 0 && self.random.is_none()).then_some(self.left)
    }

    /// Charges the group for the `steps` instructions that its waves ran together.
    #[inline]
    pub fn account_group(&mut self, interruption: Option<&Interruption>, steps: u64, slice: u64) {
        self.left = self.left.saturating_sub(steps);
        let Some(&Interruption { index, steps, ref outcome }) = interruption else { return };
        let rest = Slice { index, left: slice - steps, origin: None };
        match outcome {
            Some(outcome) => self.account(rest, outcome, 0),
            None => self.slice = Some(rest),
        }
    }

    /// The wave to run next, and for how long: `length` instructions, unless the schedule is shuffled.
    #[inline]
    pub fn next_slice(&mut self, group: &mut Group, scope: Scope, length: u64) -> Option<Slice> {
        let candidates = group.runnable(scope) & !self.yielded;
        if let Some(slice) = self.slice.take().filter(|slice| candidates >> slice.index & 1 != 0) {
            return Some(slice);
        }
        if candidates == 0 || self.left == 0 {
            return None;
        }
        let (index, length) = match &mut self.random {
            None => (group.choose(candidates), length),
            Some(random) => {
                (members(candidates).nth(random.below(candidates.count_ones() as usize))?, random.scale(SLICE))
            }
        };
        Some(Slice::new(group, index, length))
    }

    /// Charges the group for a slice that ran `steps` instructions.
    #[inline]
    pub fn account(&mut self, slice: Slice, outcome: &Outcome, steps: u64) {
        self.left = self.left.saturating_sub(steps);
        match outcome {
            Outcome::Stopped => self.slice = Some(Slice { left: slice.left - steps, ..slice }),
            Outcome::Yielded => self.yielded |= 1 << slice.index,
            _ => self.yielded = 0,
        }
    }
}
