//! A scout's quick way through a group: it shows that the group is like those that it has checked in full.
//!
//! A group that is checked in full and found plain leaves [permits](permits), which say where each site may go, and a
//! [template](template) of what it did with shared memory and barriers. A later group is *skimmed*: it is only held to
//! those, and its accesses to global memory are listed in the journal. Nothing needs a verdict, so compiled code can tell
//! of its accesses after it has made them. A group that departs from either is run again, and checked in full.

mod events;
mod permits;
mod rows;
mod template;

use lanedb_machine::skim::SkimmedAccess;
use lanedb_machine::{AccessKind, Address, LaneMask, Space};

use self::permits::{Key, Permits, Terms};
use self::rows::{Row, aligned_lanes, lanes_in, lanes_with_step, low_words};
use self::template::{Recording, Template};
use super::Scouting;
use super::gather::Gather;
use super::journal::Transfer;
use crate::WaveView;
use crate::access::certain_size;
use crate::coherent::Writes;
use crate::run::RunFacts;
use crate::stamp::{Serial, Stamp};
use crate::stretches::Stretches;

/// After this many groups in a row have departed from the template, the next one replaces it. Fewer would let the
/// groups at the edges of a grid do so.
const MISSES_TO_REPLACE: u32 = 3;

/// With more misses, ever more groups are checked in full before the next try, up to two to this power.
const LONGEST_DELAY: u32 = 10;

#[derive(Default)]
pub struct Skim {
    permits: Permits,
    template: Option<Template>,
    mode: Mode,
    /// How many tries in a row have failed.
    misses: u32,
    /// How many groups are to be checked in full before the next.
    delay: u32,
    /// How many groups it has kept.
    pub kept: u64,
    /// The serial of the skimmed group's first wave.
    first_wave: Serial,
    waves: Vec<Progress>,
    /// The updates of global memory that its waves have made before a barrier.
    shared_updates: Writes,
    /// The wave and the count of instructions of the interpreter's last access, and which of that instruction's it was.
    instruction: Option<((usize, u64), u8)>,
}

/// What a scout does with its current group.
#[derive(Default)]
enum Mode {
    #[default]
    Checking,
    /// It checks in full and grants permits. It may record a template too.
    Learning(Option<Box<Recording>>),
    Skimming,
    /// It has given skimming up, and is to run the group again.
    Repeating,
}

/// How far a skimmed wave has come.
#[derive(Clone, Copy, Default)]
struct Progress {
    /// The steps of the template that it has taken.
    steps: usize,
    barriers: usize,
    updates: Writes,
}

impl Skim {
    /// For a scout that is never to skim.
    pub fn never() -> Skim {
        Skim { delay: u32::MAX, ..Skim::default() }
    }

    #[inline(always)]
    pub fn is_on(&self) -> bool {
        matches!(self.mode, Mode::Skimming)
    }

    /// A group begins. Says whether it is skimmed.
    pub fn begin(&mut self, run: &RunFacts, number: u64) -> bool {
        let is_due = self.delay == 0 && !matches!(self.mode, Mode::Repeating);
        self.mode = match &self.template {
            Some(_) if is_due && is_x86_feature_detected!("avx2") => Mode::Skimming,
            _ if self.delay > 1 => Mode::Checking,
            Some(_) if self.misses < MISSES_TO_REPLACE => Mode::Learning(None),
            _ => Mode::Learning(Some(Recording::new(&run.dispatch).into())),
        };
        self.delay = self.delay.saturating_sub(1);
        self.waves.clear();
        self.waves.resize(run.dispatch.waves_per_group() as usize, Progress::default());
        (self.first_wave, self.shared_updates, self.instruction) = (run.serials_of(number).start, Writes::None, None);
        self.is_on()
    }

    /// Whether the waves of a skimmed group that has ended have done all that the template's did.
    pub fn is_complete(&self) -> bool {
        let steps = self.waves.iter().map(|wave| wave.steps);
        self.template.as_ref().is_some_and(|template| template.lengths().eq(steps))
    }

    /// The group was plain.
    pub fn keep(&mut self) {
        match std::mem::take(&mut self.mode) {
            Mode::Skimming => (self.misses, self.kept) = (0, self.kept + 1),
            Mode::Learning(Some(recording)) => match recording.finish() {
                None => self.miss(),
                template => self.template = template,
            },
            _ => {}
        }
    }

    /// The skimmed group is to be run again.
    pub fn repeat(&mut self) {
        self.mode = Mode::Repeating;
        self.miss();
    }

    fn miss(&mut self) {
        self.misses += 1;
        self.delay = self.misses.checked_sub(MISSES_TO_REPLACE + 1).map_or(0, |more| 2 << more.min(LONGEST_DELAY - 1));
    }

    fn recording(&mut self) -> Option<&mut Recording> {
        if let Mode::Learning(recording) = &mut self.mode { recording.as_deref_mut() } else { None }
    }

    /// A wave that is checked in full has come to a barrier.
    pub fn note_barrier(&mut self, wave: &WaveView<'_>) {
        if let Some(recording) = self.recording() {
            recording.barrier_reached(wave);
        }
    }

    /// That barrier lets its waves go, and orders global memory and shared memory if these say so.
    pub fn note_release(&mut self, orders: [bool; 2]) {
        if let Some(recording) = self.recording() {
            recording.barrier_released(orders);
        }
    }

    /// Takes a wave's next step, if the template has this one there.
    #[target_feature(enable = "avx2")]
    #[inline]
    fn step(&mut self, wave: usize, key: Key, lanes: LaneMask, row: (&Row, u32)) -> bool {
        let steps = &mut self.waves[wave].steps;
        let is_next = self.template.as_ref().is_some_and(|template| template.has_step((wave, *steps), key, lanes, row));
        *steps += usize::from(is_next);
        is_next
    }
}

impl Scouting {
    /// Gives `None` if the group can't be skimmed.
    #[target_feature(enable = "avx2")]
    #[inline]
    fn skim(&mut self, run: &RunFacts, access: &SkimmedAccess<'_>, is_compiled: bool) -> Option<()> {
        let SkimmedAccess { wave, lanes, offsets, displacement, .. } = *access;
        let Some(first) = lanes.first().map(|lane| access.address(lane)) else { return Some(()) };
        let (skim, key) = (&mut self.skim, Key::new(access.pc, access.calls, access.part));
        if access.space == Space::Global {
            if run.signals.is_some_and(|signals| first.wrapping_sub(signals.address) < signals.size) {
                let mut rows = access.stored.into_iter().take(access.size.div_ceil(4) as usize);
                return rows.all(|row| skim.step(wave, key, lanes, (row, 0))).then_some(());
            }
            return self.skim_global(run, access, key, is_compiled);
        }
        if access.space == Space::Local && skim.step(wave, key, lanes, (offsets, displacement)) {
            return Some(());
        }
        let permit = skim.permits.find(key, Address::new(access.space, first))?;
        let is_allowed = match permit.terms {
            Terms::Commutes(effect) => {
                skim.template.as_ref()?.is_open(skim.waves[wave].barriers, &permit.range, effect)
            }
            _ => true,
        };
        let starts = permit.range.start..permit.range.end.saturating_sub(u64::from(access.size) - 1);
        let inside = lanes_in(offsets, displacement, low_words(0, &starts))
            & aligned_lanes(offsets, displacement, alignment(run, access));
        (is_allowed && lanes.0 & !inside == 0).then_some(())
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    fn skim_global(&mut self, run: &RunFacts, access: &SkimmedAccess<'_>, key: Key, is_left_out: bool) -> Option<()> {
        let (Scouting { skim, journal, .. }, is_load) = (self, access.kind == AccessKind::Load);
        let progress = &mut skim.waves[access.wave];
        let clock = progress.barriers as u64;
        let lag = clock - skim.template.as_ref()?.last_ordering(progress.barriers);
        let transfer = Transfer {
            kind: access.kind,
            size: access.size,
            stored: access.stored,
            update: access.blind_update,
            is_left_out,
        };
        let (lanes, mut previous) = (if access.scalar { 1 << access.lanes.first()? } else { access.lanes.0 }, None);
        let mut permit = skim.permits.find(key, Address::global(access.address(access.lanes.first()?)))?;
        let pairs = lanes & lanes >> 1;
        let consecutive = if pairs == 0 { 0 } else { lanes_with_step(access.offsets, access.size) };
        let same = if pairs & !consecutive == 0 { 0 } else { lanes_with_step(access.offsets, 0) };
        let stretches =
            Stretches::new((access.segment, access.offsets), access.size.into(), lanes, [same, consecutive]);
        if is_load && (lanes & !stretches.joined()).count_ones() >= Gather::FEWEST_STRETCHES {
            let starts = permit.range.start..permit.range.end.saturating_sub(u64::from(access.size) - 1);
            let inside = lanes_in(access.offsets, 0, low_words(access.segment, &starts))
                & aligned_lanes(access.offsets, 0, alignment(run, access));
            match permit.terms {
                _ if lanes & !inside != 0 => {}
                _ if !permit.lists(access) => return Some(()),
                Terms::Listed { site, allocation, .. } if journal.may_gather(allocation) => {
                    let gather = Gather::new(access, [same, consecutive], run.has_lockstep());
                    let stamp = Stamp::new(skim.first_wave + access.wave as Serial, clock, site, 0);
                    return journal.add_gather(gather, allocation, (stamp, lag));
                }
                Terms::Listed { .. } => {}
                _ => return Some(()),
            }
        }
        for mut stretch in stretches {
            if access.scalar {
                stretch.size = certain_size(stretch.address, access.size);
            }
            // The journal must have an entry for just the stretches that shadow memory would be told of.
            let bytes = Some((stretch.address, stretch.length()));
            if std::mem::replace(&mut previous, bytes) == bytes && is_load && run.has_lockstep() {
                continue;
            }
            if !permit.range.contains(&stretch.address) {
                permit = skim.permits.find(key, Address::global(stretch.address))?;
            }
            let is_aligned = stretch.address & u64::from(alignment(run, access) - 1) == 0;
            (is_aligned && stretch.length() <= permit.range.end - stretch.address).then_some(())?;
            let Terms::Listed { site, allocation, .. } = permit.terms else { continue };
            match access.kind {
                AccessKind::Load => {}
                // Whether lanes that store at one address race depends on their values.
                AccessKind::Store => (!stretch.is_uniform || stretch.count == 1).then_some(())?,
                // It isn't known which updates the wave has waited for, so all count.
                AccessKind::Atomic => {
                    let this = Writes::of(access.kind, stretch, access.lanes);
                    (!this.may_be_flag_for(progress.updates.and(skim.shared_updates))).then_some(())?;
                    progress.updates = progress.updates.and(this);
                }
            }
            let stamp = Stamp::new(skim.first_wave + access.wave as Serial, clock, site, stretch.first);
            journal.add(&transfer, allocation, stretch, (stamp, lag)).then_some(())?;
        }
        Some(())
    }

    /// A skimmed wave has come to a barrier.
    #[inline(always)]
    pub fn skim_barrier(&mut self, wave: &WaveView<'_>) {
        let (skim, key) = (&mut self.skim, Key::new(wave.pc, wave.calls, Key::BARRIER));
        let progress = &mut skim.waves[wave.index];
        let is_next = |template: &Template| template.has_barrier((wave.index, progress.steps), key, wave.active_lanes);
        if wave.active_lanes == wave.used_lanes && skim.template.as_ref().is_some_and(is_next) {
            progress.steps += 1;
            (progress.barriers, skim.shared_updates) =
                (progress.barriers + 1, skim.shared_updates.and(progress.updates));
        } else {
            self.has_given_up = true;
        }
    }
}

/// What the addresses of an access must be a multiple of.
#[inline(always)]
fn alignment(run: &RunFacts, access: &SkimmedAccess<'_>) -> u32 {
    if run.signals.is_some() && access.space != Space::PrivateLane { access.size.min(4).next_power_of_two() } else { 1 }
}
