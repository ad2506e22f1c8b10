//! A wave's shadow state: the [marks](lanedb_machine::taint) on its registers and private memory, and which bytes of
//! that memory it has written. [`crate::execute::taint`] moves the marks.

use lanedb_machine::LaneMask;
use lanedb_machine::taint::{Label, Labels, Propagation};
use rustc_hash::FxHashMap;

use crate::{LANES, Row};

/// Only a few moves come between the two halves of an `or` of 64 bits.
const HALVES_APART: u64 = 4;

/// The mark on 32 bits of one lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Taint {
    /// Which bits have it.
    pub bits: u32,
    pub label: Label,
}

/// Two sets of marked bits under one label. A value that is only speculated must not pass for the suspect one beside it.
#[inline]
pub fn join(marks: [(u64, Label); 2]) -> (u64, Label) {
    let label = marks[0].1.or(marks[1].1);
    let is_speculated = |label: Label| label.propagation == Propagation::Speculated;
    let kept = marks.into_iter().filter(|&(_, own)| is_speculated(own) == is_speculated(label));
    (kept.fold(0, |all, (bits, _)| all | bits), label)
}

impl Taint {
    pub const NONE: Taint = Taint { bits: 0, label: Label::NONE };

    pub fn new(bits: u32, label: Label) -> Taint {
        if bits != 0 && label.is_some() { Taint { bits, label } } else { Taint::NONE }
    }

    pub fn is_some(self) -> bool {
        self.bits != 0
    }

    /// This, with the bits in `replaced` taken from `new`.
    pub fn merge(self, new: Taint, replaced: u32) -> Taint {
        let (kept, new) = (Taint::new(self.bits & !replaced, self.label), Taint::new(new.bits & replaced, new.label));
        new.beside(kept)
    }

    /// Both, under one label.
    pub fn beside(self, other: Taint) -> Taint {
        let (bits, label) = join([self, other].map(|it| (it.bits.into(), it.label)));
        Taint::new(bits as u32, label)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TaintRow {
    /// The lanes that have a mark. There is at least one.
    pub lanes: u64,
    pub words: [Taint; LANES],
}

/// Numbered rows of marks. A row with none takes no room.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TaintRows {
    rows: Vec<Option<Box<TaintRow>>>,
    count: usize,
}

impl TaintRows {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    #[inline]
    pub fn row(&self, number: usize) -> Option<&TaintRow> {
        self.rows.get(number)?.as_deref()
    }

    #[inline]
    pub fn lanes(&self, number: usize) -> u64 {
        self.row(number).map_or(0, |row| row.lanes)
    }

    /// Those of them whose marks are more than speculated, and so don't give way to a new one.
    pub fn suspect_lanes(&self, number: usize) -> u64 {
        let is_suspect = |&lane: &u32| self.get(number, lane as usize).label.propagation != Propagation::Speculated;
        LaneMask(self.lanes(number)).iter().filter(is_suspect).collect::<LaneMask>().0
    }

    #[inline]
    pub fn get(&self, number: usize, lane: usize) -> Taint {
        self.row(number).map_or(Taint::NONE, |row| row.words[lane])
    }

    pub fn set(&mut self, number: usize, lane: usize, taint: Taint) {
        if !taint.is_some() {
            return self.clear(number, 1 << lane);
        }
        if self.rows.len() <= number {
            self.rows.resize(number + 1, None);
        }
        self.count += usize::from(self.rows[number].is_none());
        let row = self.rows[number].get_or_insert_with(|| Box::new(TaintRow { lanes: 0, words: [Taint::NONE; _] }));
        row.lanes |= 1 << lane;
        row.words[lane] = taint;
    }

    #[inline]
    pub fn clear(&mut self, number: usize, lanes: u64) {
        let Some(slot @ Some(_)) = self.rows.get_mut(number) else { return };
        match slot.as_deref_mut().filter(|row| row.lanes & !lanes != 0) {
            Some(row) => {
                let cleared = LaneMask(row.lanes & lanes);
                cleared.iter().for_each(|lane| row.words[lane as usize] = Taint::NONE);
                row.lanes &= !lanes;
            }
            None => (*slot, self.count) = (None, self.count - 1),
        }
    }

    /// Drops the marks that travel in this way, and gives what they come to together.
    pub fn remove(&mut self, propagation: Propagation) -> Label {
        let mut all = Label::NONE;
        for number in 0..self.rows.len() {
            for lane in LaneMask(self.lanes(number)).iter() {
                let label = self.get(number, lane as usize).label;
                if label.propagation == propagation {
                    all = all.or(label);
                    self.clear(number, 1 << lane);
                }
            }
        }
        all
    }

    /// Drops the rows from this number on.
    pub fn truncate(&mut self, number: usize) {
        self.count -= self.rows.get(number..).unwrap_or_default().iter().flatten().count();
        self.rows.truncate(number);
    }
}

/// The low halves of a sum of 64 bits that takes two instructions, kept for the second.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LowHalves {
    pub operands: [Row; 2],
    pub labels: Option<Box<[Labels; 2]>>,
    /// The number of the register that takes their sum.
    pub result: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shadow {
    /// The scalar registers, SCC, the vector and the accumulation registers. A scalar register's mark is in lane 0.
    pub registers: TaintRows,
    /// By word.
    pub private: TaintRows,
    /// For each byte of each word of private memory, the lanes that have written it.
    pub written: Vec<[u64; 4]>,
    /// By the register that takes their carry.
    pub sums: FxHashMap<usize, LowHalves>,
    /// The high halves of a pointer and an index that were or-ed together, and the count of instructions then.
    pub high_halves: Option<(u64, [u32; 2])>,
    /// The wave's count of instructions at the first whose marks have not been moved.
    pub next: u64,
    /// Its count at the last that found any register marked.
    pub last_marked: u64,
    /// How many instructions have computed with speculated values.
    pub speculated_steps: u32,
}

impl Shadow {
    pub fn clear(&mut self) {
        self.registers.truncate(0);
        self.forget_private(0);
        self.sums.clear();
        self.high_halves = None;
        (self.next, self.last_marked, self.speculated_steps) = (0, 0, 0);
    }

    /// Whether a wave with this count of instructions may be at the low halves that go with `high_halves`.
    pub fn awaits_low_halves(&self, retired: u64) -> bool {
        self.high_halves.is_some_and(|(at, _)| retired <= at + HALVES_APART)
    }

    /// Makes private memory unwritten from this byte on.
    pub fn forget_private(&mut self, start: u32) {
        self.private.truncate(start.div_ceil(4) as usize);
        self.written.truncate(start.div_ceil(4) as usize);
    }
}
