//! The events of a skimmed group. It has the others too, and is given up at any that might mean a finding.

use std::ops::Range;

use lanedb_machine::skim::{SkimmedAccess, SkimmedSum};
use lanedb_machine::taint::AccessTaint;
use lanedb_machine::{AccessKind, Address, LaneMask, Space};
use lanedb_target::Role;

use super::permits::{Key, Terms};
use super::rows::{lanes_in, lanes_within, low_words};
use crate::detector::{Detector, is_plain_local};
use crate::{Access, Verdict, WaveView};

impl Detector {
    /// Whether this is a scout that skims its current group.
    #[inline(always)]
    pub fn is_skimming(&self) -> bool {
        self.world.scouting.as_ref().is_some_and(|scouting| scouting.skim.is_on())
    }

    /// Gives the current group up if it is skimmed, and says whether it is.
    pub fn gives_up_skimming(&mut self) -> bool {
        let scouting = self.world.scouting.as_mut().filter(|scouting| scouting.skim.is_on());
        scouting.map(|scouting| scouting.has_given_up = true).is_some()
    }

    /// Where the skimmed kernel's arguments are. It need not be told of loads from there.
    pub fn skimmed_arguments(&self) -> Range<u64> {
        self.runs.first().map_or(0..0, |run| run.facts.dispatch.arguments.clone())
    }

    /// Whether the skimmed kernel's instruction at `pc` is part of a fence. If it isn't, it need not be told of a wait there.
    pub fn is_in_fence(&mut self, pc: u64) -> bool {
        self.runs
            .first()
            .is_none_or(|run| matches!(self.world.sites.role_at(&run.facts.dispatch.module, pc), Role::Fence(_)))
    }

    /// A wave has made an access, or has left out a store to global memory.
    #[inline]
    pub fn skim_access(&mut self, access: &SkimmedAccess<'_>) {
        self.skim(access, true);
    }

    #[inline(always)]
    fn skim(&mut self, access: &SkimmedAccess<'_>, is_compiled: bool) {
        let (Some(scouting), Some(run)) = (self.world.scouting.as_deref_mut(), self.runs.first()) else { return };
        if scouting.skim.is_on() && !scouting.has_given_up {
            // SAFETY: only a processor with AVX2 skims.
            let outcome = unsafe { scouting.skim(&run.facts, access, is_compiled) };
            scouting.has_given_up = outcome.is_none();
        }
    }

    /// The same as [`Detector::barrier_reached`]. Says whether the group is still skimmed.
    #[inline(always)]
    pub fn skim_barrier(&mut self, wave: &WaveView<'_>) -> bool {
        self.world.scouting.iter_mut().for_each(|scouting| scouting.skim_barrier(wave));
        !self.has_given_up()
    }

    /// A wave of unoptimized code has added to what may be pointers.
    #[inline]
    pub fn skim_sum(&mut self, sum: &SkimmedSum<'_>) {
        if self.is_skimming() {
            // SAFETY: only a processor with AVX2 skims.
            unsafe { self.bound_sum(sum) }
        }
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    fn bound_sum(&mut self, sum: &SkimmedSum<'_>) {
        let (Some(scouting), Some(lane)) = (self.world.scouting.as_deref_mut(), sum.lanes.first()) else { return };
        let base = sum.segment.plus(sum.bases[lane as usize].into());
        if let Some(size) =
            self.runs.first().and_then(|run| self.world.variables.indexed_size(sum.pc, &run.facts.dispatch))
        {
            scouting.has_given_up |= sum.lanes.0 & !lanes_within(sum.results, sum.bases, size as u32) != 0;
        }
        if base.space == Space::Global {
            let mut is_in_module = false;
            for module in self.world.variables.modules() {
                is_in_module |= lanes_in(sum.bases, 0, low_words(sum.segment.offset, module)) & sum.lanes.0 != 0;
            }
            if !is_in_module {
                return;
            }
        }
        let Some(permit) = scouting.skim.permits.find(Key::new(sum.pc, sum.calls, Key::SUM), base) else {
            return scouting.has_given_up = true;
        };
        let reach = if permit.terms == Terms::Bounded {
            lanes_in(sum.results, 0, low_words(sum.segment.offset, &permit.range))
        } else {
            u64::MAX
        };
        scouting.has_given_up |=
            sum.lanes.0 & !(lanes_in(sum.bases, 0, low_words(sum.segment.offset, &permit.range)) & reach) != 0;
    }

    /// The same as [`Detector::skim_access`], for an access that is about to be made.
    pub(crate) fn skim_interpreted(&mut self, wave: &WaveView<'_>, access: &Access<'_>) -> Verdict {
        if self.world.options.nan && access.risky_update().is_some() || self.narrow_and_skim(wave, access).is_none() {
            self.gives_up_skimming();
        }
        let was_on_its_own = self.is_group_on_its_own();
        if let (AccessKind::Atomic, Space::Global, None, Some(run)) =
            (access.kind, access.space, access.blind_update, self.runs.first_mut())
        {
            self.world.needs_memory(&mut run.facts);
        }
        let skip = self.world.scouting.as_ref().map_or(LaneMask::NONE, |scouting| scouting.withheld(access));
        Verdict {
            skip,
            abort: self.has_given_up(),
            pauses: was_on_its_own != self.is_group_on_its_own(),
            ..Verdict::default()
        }
    }

    /// Gives `None` if the group must be given up.
    fn narrow_and_skim(&mut self, wave: &WaveView<'_>, access: &Access<'_>) -> Option<()> {
        let (run, first) = (&self.runs.first()?.facts, access.addresses[access.lanes.first()? as usize]);
        if let Some(taint) = access.taint {
            self.loads_only_spills(wave, access, taint).then_some(())?;
        } else if is_plain_local(&mut self.world, run, wave, access) || run.reads_arguments(access) {
            return Some(());
        }
        let skim = &mut self.world.scouting.as_mut()?.skim;
        let instruction = (wave.index, wave.instructions);
        let part = skim.instruction.filter(|last| last.0 == instruction).map_or(0, |last| last.1 + 1);
        skim.instruction = Some((instruction, part));
        access.lanes.iter().all(|lane| (access.addresses[lane as usize] ^ first) >> 32 == 0).then_some(())?;
        let &Access { space, kind, size, scalar, stored, blind_update, .. } = access;
        let offsets = &std::array::from_fn(|lane| access.addresses[if scalar { 0 } else { lane }] as u32);
        if !(space == Space::PrivateLane && access.is_fixed) {
            self.skim(
                &SkimmedAccess {
                    wave: wave.index,
                    pc: wave.pc,
                    calls: wave.calls,
                    part,
                    space,
                    kind,
                    lanes: if scalar { wave.active_lanes } else { access.lanes },
                    segment: first >> 32 << 32,
                    offsets,
                    displacement: 0,
                    size,
                    scalar,
                    stored,
                    blind_update,
                },
                false,
            );
        }
        Some(())
    }

    /// Whether the unwritten bytes that an access loads are all the unused lanes of a spilled register.
    fn loads_only_spills(&mut self, wave: &WaveView<'_>, access: &Access<'_>, taint: &AccessTaint) -> bool {
        let (Some(run), variables) = (self.runs.first(), &mut self.world.variables) else { return false };
        let mut unwritten = access.lanes.iter().map(|lane| lane as usize).filter(|&lane| taint.bytes[lane] != 0);
        let first_byte = |lane: usize| access.addresses[lane] + u64::from(taint.bytes[lane].trailing_zeros());
        (access.space, access.is_fixed) == (Space::PrivateLane, true)
            && unwritten.all(|lane| {
                variables.at(Address::new(Space::PrivateLane, first_byte(lane)), wave, &run.facts.dispatch).is_none()
            })
    }
}
