use std::sync::Arc;

use super::meetings::Absences;
use super::{Control, Dispatch};
use crate::amd::{Shape, Wave};
use lanedb_check::WaveView;
use lanedb_machine::LaneMask;
use lanedb_target::{Activity, Dim3, Scope, ThreadId, WavePosition};

use crate::{amd, limits};

/// Hardware gives out shared memory in blocks of this size.
const SHARED_GRANULE: usize = 512;

/// Some waves of one group, a bit for each.
pub(crate) type WaveSet = u32;

const _: () = assert!(limits::GROUP_SIZE / 32 <= WaveSet::BITS, "the largest group fits, in waves of 32 lanes too");

/// The numbers of the waves in a set, lowest first.
pub(crate) fn members(set: WaveSet) -> impl Iterator<Item = usize> {
    LaneMask(set.into()).iter().map(|index| index as usize)
}

/// Waves 0 to `count - 1`, which may be all that a set can hold.
fn first_waves(count: usize) -> WaveSet {
    LaneMask::first_n(count as u32).0 as WaveSet
}

/// The lowest wave of a set from number `first` on, or else the lowest of all.
fn next_member(set: WaveSet, first: usize) -> usize {
    let later = set & !first_waves(first);
    (if later == 0 { set } else { later }).trailing_zeros() as usize
}

/// Which group of which dispatch.
#[derive(Clone)]
pub(crate) struct GroupId {
    pub dispatch: Arc<Dispatch>,
    pub number: u64,
    pub coordinates: Dim3,
}

impl GroupId {
    /// The id of its first wave, which stands for the group.
    pub fn key(&self) -> u64 {
        self.dispatch.key_of(self.number)
    }

    pub fn wave_id(&self, index: usize) -> ThreadId {
        ThreadId(self.key() + index as u64)
    }

    pub fn has_wave(&self, wave: ThreadId) -> bool {
        wave.0.wrapping_sub(self.key()) < self.dispatch.shapes.most_waves() as u64
    }

    pub fn wave_width(&self) -> u32 {
        self.dispatch.launch.kernel.wave_width()
    }

    pub fn shape(&self) -> &Shape {
        self.dispatch.shapes.of(self.coordinates)
    }

    /// `wave`, which has this number in the group.
    #[inline(always)]
    pub fn view<'a>(&self, index: usize, wave: &'a Wave) -> WaveView<'a> {
        let used_lanes = self.shape().start.lanes(index);
        WaveView {
            dispatch: self.dispatch.id,
            group: self.number,
            index,
            used_lanes,
            active_lanes: LaneMask(wave.logical_exec().0 & used_lanes.0),
            pc: wave.pc,
            calls: wave.calls(),
            frame_registers: wave.frame_registers(),
            instructions: wave.retired(),
        }
    }

    pub fn position(&self, index: usize) -> WavePosition {
        let Dispatch { id, agent, queue, launch, .. } = &*self.dispatch;
        WavePosition {
            agent: agent + 1,
            queue: queue.0,
            dispatch: *id,
            kernel: launch.kernel.entry,
            grid: launch.grid,
            block: self.shape().size,
            offset: launch.offset(),
            group: self.coordinates,
            group_size: self.shape().size,
            wave: index as u32,
            wave_size: self.wave_width(),
            is_cuda: launch.kernel.object.is_cuda,
        }
    }
}

/// A wave, with what the scheduler and the debugger keep for it.
#[derive(Clone, Default)]
pub(crate) struct Slot {
    pub wave: Wave,
    pub control: Control,
    /// How many whole slices it has run since it last waited for anything.
    pub streak: u32,
    /// How many arrivals there must have been at its grid's barrier, in all, before it goes on.
    pub awaits: Option<u64>,
    pub absences: Absences,
}

/// A work-group that has begun.
#[derive(Clone)]
pub(crate) struct Group {
    pub id: GroupId,
    pub slots: Vec<Slot>,
    pub shared: Vec<u8>,
    /// Waves that have an instruction to run. The others wait at the barrier or have ended.
    pub ready: WaveSet,
    /// Waves at the barrier.
    pub waiting: WaveSet,
    /// Waves that the debugger holds.
    pub held: WaveSet,
    /// Waves that were last seen waiting in a loop for memory to change.
    pub spinning: WaveSet,
    /// The last time that any of its waves read.
    pub clock: u64,
    /// The wave to try first.
    pub next: usize,
    /// Whether it is in the scheduler's run queue.
    pub is_queued: bool,
    /// The interval of the history that it began in.
    pub born_in: u64,
    /// The last interval that can rebuild it.
    pub saved_in: u64,
}

impl Group {
    /// Room for groups of `dispatch`, made from an ended group if there is one.
    pub fn for_dispatch(dispatch: &Arc<Dispatch>, old: Option<Box<Group>>) -> Box<Group> {
        let (slots, mut shared) = old.map(|old| (old.slots, old.shared)).unwrap_or_default();
        shared.resize((dispatch.launch.shared_size() as usize).next_multiple_of(SHARED_GRANULE), 0);
        let id = GroupId { dispatch: dispatch.clone(), number: 0, coordinates: [0; 3] };
        Box::new(Group {
            id,
            slots,
            shared,
            ready: 0,
            waiting: 0,
            held: 0,
            spinning: 0,
            clock: 0,
            next: 0,
            is_queued: false,
            born_in: 0,
            saved_in: 0,
        })
    }

    /// Begins the group with this number. Registers and memory keep what an earlier group left, as on hardware.
    pub fn start(&mut self, number: u64) {
        let dispatch = &*self.id.dispatch;
        let coordinates = dispatch.coordinates(number);
        let start = &dispatch.shapes.of(coordinates).start;
        if self.slots.len() != start.waves_per_group() {
            self.slots.resize_with(start.waves_per_group(), Slot::default);
        }
        let unit = (number % u64::from(limits::COMPUTE_UNITS)) as u32;
        for (index, slot) in self.slots.iter_mut().enumerate() {
            slot.wave.start(start, coordinates, index);
            slot.wave.place = amd::WaveSlot { unit, slot: index as u32 };
            (slot.control, slot.streak, slot.awaits) = (Control::default(), 0, None);
            slot.absences = Absences::default();
        }
        self.clock = dispatch.id << 32;
        (self.id.number, self.id.coordinates) = (number, coordinates);
        self.ready = first_waves(self.slots.len());
        (self.waiting, self.held, self.spinning, self.next) = (0, 0, 0, 0);
    }

    /// Drops its first waves just after its start, as they have ended elsewhere.
    pub fn skip_waves(&mut self, count: usize) {
        self.ready &= !first_waves(count);
    }

    /// Zeroes all that an earlier group left, which a replay couldn't know.
    pub fn wipe(&mut self) {
        self.slots.iter_mut().for_each(|slot| slot.wave.clear());
        self.shared.fill(0);
    }

    /// A copy, less what the debugger has asked of it.
    pub fn snapshot(&self) -> Group {
        let mut copy = self.clone();
        copy.forget_debugger();
        copy
    }

    /// About how many bytes it takes.
    pub fn size(&self) -> u64 {
        let waves: usize = self.slots.iter().map(|slot| size_of::<Slot>() + slot.wave.heap_size()).sum();
        (size_of::<Group>() + self.shared.len() + waves) as u64
    }

    pub fn has_ended(&self) -> bool {
        self.ready | self.waiting == 0
    }

    /// The waves that haven't ended.
    pub fn live(&self) -> impl Iterator<Item = usize> + use<> {
        members(self.ready | self.waiting)
    }

    /// Which of its waves this is, if it is one of those that haven't ended.
    pub fn index_of(&self, wave: ThreadId) -> Option<usize> {
        let index = self.id.has_wave(wave).then(|| wave.0 - self.id.key())?;
        ((self.ready | self.waiting) >> index & 1 != 0).then_some(index as usize)
    }

    pub fn view(&self, index: usize) -> WaveView<'_> {
        self.id.view(index, &self.slots[index].wave)
    }

    pub fn activity(&self, index: usize) -> Activity {
        match (self.waiting >> index & 1, self.spinning >> index & 1) {
            (1, _) => Activity::AtBarrier,
            (_, 1) => Activity::Spinning,
            _ => Activity::Working,
        }
    }

    /// The waves that may run now.
    pub fn runnable(&self, scope: Scope) -> WaveSet {
        let free = self.ready & !self.held;
        match scope {
            Scope::All => free,
            Scope::None => 0,
            Scope::Only(wave) => match self.index_of(wave) {
                Some(index) if (self.waiting & !self.held) >> index & 1 != 0 => free,
                Some(index) => free & 1 << index,
                None => 0,
            },
        }
    }

    /// Whether its waves are all at the start or past the same barrier, with nothing special about any of them.
    pub fn can_run_together(&self) -> bool {
        let is_plain = |slot: &Slot| slot.control.is_idle() && slot.streak == 0 && slot.awaits.is_none();
        self.next == 0
            && self.ready != 0
            && self.waiting | self.held | self.spinning == 0
            && members(self.ready).all(|index| is_plain(&self.slots[index]))
    }

    /// The next wave's turn, of some that can run.
    pub fn choose(&mut self, candidates: WaveSet) -> usize {
        let index = next_member(candidates, self.next);
        self.next = index + 1;
        index
    }

    /// Takes a wave that has arrived at the barrier, or has ended, from those that are ready. Returns whether that
    /// released the barrier.
    pub fn retire(&mut self, index: usize, at_barrier: bool) -> bool {
        self.ready &= !(1 << index);
        self.spinning &= !(1 << index);
        self.waiting |= WaveSet::from(at_barrier) << index;
        self.slots[index].streak = 0;
        let released = self.ready == 0 && self.waiting != 0;
        if released {
            (self.ready, self.waiting, self.next) = (self.waiting, 0, 0);
        }
        released
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_of_32_waves_gets_its_turn_and_then_the_first_again() {
        let all = first_waves(32);
        assert!(members(all).eq(0..32));
        assert!((0..=32).map(|first| next_member(all, first)).eq((0..32).chain([0])));
    }
}
