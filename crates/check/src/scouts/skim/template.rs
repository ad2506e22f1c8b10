//! What each wave of a plain group did with shared memory, barriers and signals. A group that does the same is plain there too.
//!
//! The same accesses must give the same verdict whatever their values, and however the waves get from one to the next. So
//! no template is made of a group in which that may not hold.

use std::ops::Range;

use lanedb_machine::{AccessKind, LaneMask};
use rustc_hash::FxHashMap;

use super::permits::Key;
use super::rows::{Row, lanes_apart};
use crate::shadow::Effect;
use crate::stamp::Clock;
use crate::written::Written;
use crate::{Access, Dispatch, WaveView};

/// The most events that are recorded of one group.
const LONGEST: usize = 1 << 17;

#[derive(Default)]
pub struct Template {
    /// Each wave's.
    steps: Vec<Vec<Step>>,
    rows: Vec<Row>,
    intervals: Vec<Interval>,
}

struct Step {
    key: Key,
    lanes: LaneMask,
    /// The index of its addresses, or of a word of its signal. A barrier has none.
    row: Option<u32>,
}

/// From one barrier to the next.
struct Interval {
    /// The variables that were whole before it and had only accesses that commute, which are therefore no steps. Such a
    /// table or histogram may be used in any way.
    open: Vec<(Range<u64>, Effect)>,
    /// The group's clock after the last barrier that ordered global memory.
    last_ordering: Clock,
}

impl Template {
    /// How many steps each wave takes.
    pub fn lengths(&self) -> impl Iterator<Item = usize> {
        self.steps.iter().map(Vec::len)
    }

    #[inline(always)]
    fn step(&self, (wave, number): (usize, usize), key: Key, lanes: LaneMask) -> Option<&Step> {
        self.steps[wave].get(number).filter(|step| (step.key, step.lanes) == (key, lanes))
    }

    /// Whether a wave's step with this number is the given barrier.
    #[inline(always)]
    pub fn has_barrier(&self, at: (usize, usize), key: Key, lanes: LaneMask) -> bool {
        self.step(at, key, lanes).is_some()
    }

    /// The same for any other step, whose row has a displacement still to be added.
    #[target_feature(enable = "avx2")]
    #[inline]
    pub fn has_step(&self, at: (usize, usize), key: Key, lanes: LaneMask, (row, displacement): (&Row, u32)) -> bool {
        let Some(index) = self.step(at, key, lanes).and_then(|step| step.row) else { return false };
        lanes.0 & !lanes_apart(&self.rows[index as usize], row, displacement) == 0
    }

    /// Whether any access to `range` with this effect is in order after so many barriers.
    #[inline(always)]
    pub fn is_open(&self, barriers: usize, range: &Range<u64>, effect: Effect) -> bool {
        self.intervals[barriers].open.iter().any(|open| (&open.0, open.1) == (range, effect))
    }

    #[inline(always)]
    pub fn last_ordering(&self, barriers: usize) -> Clock {
        self.intervals[barriers].last_ordering
    }
}

/// A template that is being made.
pub struct Recording {
    /// Whether the group has done what no template can stand for.
    pub is_spoilt: bool,
    template: Template,
    indices: FxHashMap<Row, u32>,
    count: usize,
    /// Those of the current interval.
    events: Vec<Event>,
    /// The barrier that waves wait at, and how many do.
    waiting: Option<(Key, usize)>,
    last_ordering: Clock,
    has_shared_memory: bool,
    written: Written,
}

struct Event {
    wave: usize,
    step: Step,
    /// Present for an access to shared memory.
    touch: Option<Touch>,
}

struct Touch {
    size: u64,
    effect: Effect,
    is_store: bool,
    /// From its lowest byte to its highest.
    extent: Range<u64>,
    /// Where its site has a permit, if all its lanes keep to that.
    permitted: Option<Range<u64>>,
}

impl Recording {
    pub fn new(dispatch: &Dispatch) -> Recording {
        let steps = (0..dispatch.waves_per_group()).map(|_| Vec::new()).collect();
        Recording {
            is_spoilt: false,
            template: Template { steps, ..Template::default() },
            indices: FxHashMap::default(),
            count: 0,
            events: Vec::new(),
            waiting: None,
            last_ordering: 0,
            has_shared_memory: dispatch.shared_size > 0,
            written: Written::none(dispatch.shared_size.into()),
        }
    }

    fn push(
        &mut self,
        (wave, key, lanes): (usize, Key, LaneMask),
        word: Option<&dyn Fn(usize) -> u32>,
        touch: Option<Touch>,
    ) {
        self.count += 1;
        self.is_spoilt |= self.count > LONGEST;
        if self.is_spoilt {
            return;
        }
        let row = word.map(|word| {
            let row = std::array::from_fn(|lane| if lanes.contains(lane as u32) { word(lane) } else { 0 });
            *self.indices.entry(row).or_insert_with(|| {
                self.template.rows.push(row);
                self.template.rows.len() as u32 - 1
            })
        });
        self.events.push(Event { wave, step: Step { key, lanes, row }, touch });
    }

    /// Its instruction says what it means. Its slot differs from group to group, and means nothing.
    pub fn signal(&mut self, wave: usize, key: Key, access: &Access<'_>) {
        for row in &access.stored[..access.size.div_ceil(4) as usize] {
            self.push((wave, key, access.lanes), Some(&|lane| row[lane]), None);
        }
    }

    /// An access to shared memory, by a site that may have a permit there.
    pub fn access(&mut self, wave: usize, key: Key, access: &Access<'_>, effect: Effect, permit: Option<Range<u64>>) {
        let (addresses, size) =
            (|| access.lanes.iter().map(|lane| access.addresses[lane as usize]), u64::from(access.size));
        let extent = addresses().min().unwrap_or(0)..addresses().max().unwrap_or(0) + size;
        let permitted = permit.filter(|range| range.start <= extent.start && extent.end <= range.end);
        let touch = Touch { size, effect, is_store: access.kind == AccessKind::Store, extent, permitted };
        self.push((wave, key, access.lanes), Some(&|lane| access.addresses[lane] as u32), Some(touch));
    }

    /// Every thread must come to every barrier. What else is allowed depends on where the others go.
    pub fn barrier_reached(&mut self, wave: &WaveView<'_>) {
        let key = Key::new(wave.pc, wave.calls, Key::BARRIER);
        let (first, count) = self.waiting.get_or_insert((key, 0));
        *count += 1;
        self.is_spoilt |= *first != key || wave.active_lanes != wave.used_lanes;
        self.push((wave.index, key, wave.active_lanes), None, None);
    }

    pub fn barrier_released(&mut self, [orders_global, orders_shared]: [bool; 2]) {
        self.is_spoilt |= self.waiting.take().is_none_or(|(_, count)| count != self.template.steps.len());
        self.is_spoilt |= self.has_shared_memory && !orders_shared;
        self.end_interval();
        if orders_global {
            self.last_ordering = self.template.intervals.len() as Clock;
        }
    }

    /// The template of a group that has ended with no finding.
    pub fn finish(mut self) -> Option<Template> {
        self.end_interval();
        (!self.is_spoilt).then_some(self.template)
    }

    fn end_interval(&mut self) {
        let mut events = std::mem::take(&mut self.events);
        if self.is_spoilt {
            return;
        }
        let open = self.open_variables(&events);
        let is_open =
            |touch: &Touch| touch.permitted.clone().is_some_and(|range| open.contains(&(range, touch.effect)));
        events.retain(|event| !event.touch.as_ref().is_some_and(is_open));
        self.is_spoilt = self.has_rival_stores(&events) || self.needs_reconvergence(&events);
        for event in &events {
            if event.touch.as_ref().is_some_and(|touch| touch.effect.writes()) {
                bytes_of(&self.template.rows, event).for_each(|(_, bytes)| self.written.mark(bytes));
            }
        }
        events.into_iter().for_each(|event| self.template.steps[event.wave].push(event.step));
        self.template.intervals.push(Interval { open, last_ordering: self.last_ordering });
    }

    fn open_variables(&self, events: &[Event]) -> Vec<(Range<u64>, Effect)> {
        let (touches, mut open) = (|| events.iter().filter_map(|event| event.touch.as_ref()), Vec::new());
        for candidate in touches().filter_map(|touch| Some((touch.permitted.clone()?, touch.effect))) {
            if !open.contains(&candidate) {
                open.push(candidate);
            }
        }
        open.retain(|(range, effect)| {
            let is_apart = |touch: &Touch| touch.extent.end <= range.start || range.end <= touch.extent.start;
            let commutes = |touch: &Touch| touch.effect == *effect && !touch.is_store;
            self.written.all(range.clone()) && touches().all(|touch| commutes(touch) || is_apart(touch))
        });
        open
    }

    /// Whether two threads store to one byte, which is a race or none by their values.
    fn has_rival_stores(&self, events: &[Event]) -> bool {
        let mut stored = Vec::new();
        for event in events.iter().filter(|event| event.touch.as_ref().is_some_and(|touch| touch.is_store)) {
            stored.extend(
                bytes_of(&self.template.rows, event).map(|(lane, bytes)| (bytes.start, bytes.end, (event.wave, lane))),
            );
        }
        stored.sort_unstable();
        let mut last = (0, (0, 0));
        stored.into_iter().any(|(start, end, thread)| {
            let is_rival = start < last.0 && thread != last.1;
            last = (last.0.max(end), thread);
            is_rival
        })
    }

    /// Whether a wave writes a word and uses it again with no lane active both times. That is a race or none by where the
    /// lanes came together in between.
    fn needs_reconvergence(&self, events: &[Event]) -> bool {
        (0..self.template.steps.len()).any(|wave| {
            let own = || events.iter().filter(|event| event.wave == wave && event.touch.is_some());
            if own().fold(u64::MAX, |common, event| common & event.step.lanes.0) != 0 {
                return false;
            }
            let mut words: FxHashMap<u64, (u64, bool)> = FxHashMap::default();
            for event in own() {
                let writes = event.touch.as_ref().is_some_and(|touch| touch.effect.writes());
                for word in
                    bytes_of(&self.template.rows, event).flat_map(|(_, bytes)| bytes.start / 4..bytes.end.div_ceil(4))
                {
                    let (common, is_written) = words.entry(word).or_insert((u64::MAX, false));
                    (*common, *is_written) = (*common & event.step.lanes.0, *is_written | writes);
                }
            }
            words.values().any(|&(common, is_written)| common == 0 && is_written)
        })
    }
}

/// Each lane of an access, with its bytes.
fn bytes_of<'a>(rows: &'a [Row], event: &'a Event) -> impl Iterator<Item = (u32, Range<u64>)> {
    let access = event.step.row.zip(event.touch.as_ref()).into_iter();
    access.flat_map(move |(row, touch)| {
        event.step.lanes.iter().map(move |lane| {
            let start = u64::from(rows[row as usize][lane as usize]);
            (lane, start..start + touch.size)
        })
    })
}
