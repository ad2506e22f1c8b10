//! Marks through loads and stores. Private memory keeps them as registers do; for other memory the observer decides.

use lanedb_machine::taint::{AccessTaint, Label, Propagation};
use lanedb_machine::{AccessKind, Space};

use super::rule::when_used;
use super::{Marked, Marks, Tracker};
use crate::execute::each_lane;
use crate::execute::instruction::{
    Action, Body, File, Half, Instruction, MemoryInstruction, Operand, Registers, Transposition,
};
use crate::execute::memory::{filled_rows, transpose};
use crate::shadow::{self, Shadow, Taint};
use crate::{Access, LANES, Observer, Row, Wave};

/// Room for the marks of one instruction's accesses.
pub(in crate::execute) struct Accesses {
    pub(super) taint: AccessTaint,
    /// For each access that loads marked bytes: its first row of the result, its lanes, the label, and those bytes.
    loaded: Vec<(usize, u64, Label, [u64; LANES])>,
}

/// A part of an access that lies within one register and one word of memory.
#[derive(Clone, Copy)]
struct Piece {
    word: usize,
    /// Its first byte in the word.
    byte: u32,
    /// Its first byte in the access.
    offset: u32,
    length: u32,
}

impl Piece {
    /// Ones in as many low bits as it has.
    fn ones(self) -> u32 {
        u32::MAX >> (32 - 8 * self.length)
    }
}

/// Calls `visit` for each piece of a private access that lies within the wave's memory, with the lanes that have it.
#[inline]
fn each_piece(wave: &Wave, access: &Access<'_>, mut visit: impl FnMut(Piece, u64)) {
    let mut pieces = |address: u64, lanes: u64| {
        let mut offset = 0;
        while offset < access.size && address + u64::from(access.size) <= wave.private_size.into() {
            let at = address as u32 + offset;
            let length = (4 - at % 4).min(4 - offset % 4).min(access.size - offset);
            visit(Piece { word: at as usize / 4, byte: at % 4, offset, length }, lanes);
            offset += length;
        }
    };
    let (lanes, addresses) = (access.lanes.0, access.addresses);
    let first = addresses[lanes.trailing_zeros() as usize % LANES];
    // The first test has no branch, so it compiles to vector instructions.
    if addresses.iter().fold(0, |all, address| all | address ^ first) == 0
        || each_lane(lanes).all(|lane| addresses[lane] == first)
    {
        pieces(first, lanes);
    } else {
        each_lane(lanes).for_each(|lane| pieces(addresses[lane], 1 << lane));
    }
}

/// The register that has the word with this index among those that an instruction stores, and its index there.
fn data_word(instruction: &MemoryInstruction, index: usize) -> Option<(Registers, usize)> {
    let words = instruction.data.into_iter().flatten();
    words.flat_map(|registers| (0..registers.count.into()).map(move |index| (registers, index))).nth(index)
}

/// Where a load that transposes takes the marks that are on its registers and lanes.
fn transposed(marks: &[(usize, usize, Taint)], transposition: Transposition) -> Vec<(usize, usize, Taint)> {
    let (mut rows, mut label) = ([Row::ZERO; 4], Label::NONE);
    for &(index, lane, taint) in marks {
        rows[index][lane] |= taint.bits;
        label = label.or(taint.label);
    }
    transpose(&mut rows, transposition);
    let words =
        (0..transposition.result_size() as usize / 4).flat_map(|index| (0..LANES).map(move |lane| (index, lane)));
    let marked = words.filter(|&(index, lane)| rows[index][lane] != 0);
    marked.map(|(index, lane)| (index, lane, Taint::new(rows[index][lane], label))).collect()
}

/// The size of the local that an instruction declares in a loop, if it is the sign of that which lanedb's compiler leaves.
/// See `toolchain/src/stages/declarations.rs`.
#[inline]
pub fn declared_size(instruction: &Instruction) -> Option<u32> {
    const DECLARATION: u32 = 1 << 30;
    let Body::Vector(vector) = &instruction.body else { return None };
    let Operand::Constant(bits, _) = vector.sources[0] else { return None };
    let size = (bits as u32 % DECLARATION) >> 5;
    (bits == u64::from(DECLARATION | size << 5) && vector.op.name == "v_lshrrev_b32").then_some(size)
}

impl Accesses {
    pub const NONE: Accesses = Accesses {
        taint: AccessTaint { address: [Label::NONE; LANES], data: [Label::NONE; LANES], bytes: [0; LANES] },
        loaded: Vec::new(),
    };

    /// The marks that an access meets, if any. `row` is where its share of the data starts.
    #[inline]
    pub fn inspect(
        &mut self,
        wave: &Wave,
        shadow: &Shadow,
        instruction: &MemoryInstruction,
        access: &Access<'_>,
        row: usize,
    ) -> Option<&AccessTaint> {
        let mut is_begun =
            !shadow.registers.is_empty() && Marks { wave, shadow }.operands(instruction, access, row, &mut self.taint);
        if access.space == Space::PrivateLane && access.kind != AccessKind::Store {
            each_piece(wave, access, |piece, lanes| {
                let written = shadow.written.get(piece.word).copied().unwrap_or_default();
                for byte in 0..piece.length {
                    for lane in each_lane(lanes & !written[(piece.byte + byte) as usize]) {
                        if !std::mem::replace(&mut is_begun, true) {
                            self.taint = Accesses::NONE.taint;
                        }
                        self.taint.bytes[lane] |= 1 << (piece.offset + byte);
                    }
                }
            });
        }
        is_begun.then_some(&self.taint)
    }

    /// Notes that the observer has marked these bytes of an access that loads.
    pub fn add_loaded(&mut self, row: usize, lanes: u64, label: Label, bytes: &[u64; LANES]) {
        self.loaded.push((row, lanes, label, *bytes));
    }

    /// Forgets an instruction that is not to run now.
    pub fn abandon(&mut self) {
        self.loaded.clear();
    }

    /// Moves the marks of an instruction that goes ahead. `private` is its access to private memory.
    #[inline]
    pub fn commit(
        &mut self,
        wave: &Wave,
        shadow: &mut Shadow,
        observer: &mut dyn Observer,
        instruction: &MemoryInstruction,
        private: Option<&Access<'_>>,
    ) {
        let stores = private.filter(|access| access.kind != AccessKind::Load);
        let is_marked = !(shadow.registers.is_empty() && shadow.private.is_empty() && self.loaded.is_empty());
        let Some(observer) = (is_marked || stores.is_some()).then(|| observer.values()).flatten() else { return };
        let mut tracker = Tracker { wave, shadow, observer, holds: false };
        if let Some(access) = stores {
            tracker.store_private(instruction, access);
        }
        if is_marked {
            tracker.load(instruction, private, &self.loaded);
            self.loaded.clear();
        }
    }
}

impl Marks<'_> {
    /// Fills in the marks on an access's address, and on data that leaves the wave. Returns whether there are any.
    fn operands(
        &self,
        instruction: &MemoryInstruction,
        access: &Access<'_>,
        row: usize,
        taint: &mut AccessTaint,
    ) -> bool {
        let pointers = [instruction.address, instruction.base, instruction.scalar_offset.registers()];
        let data = if access.space == Space::PrivateLane { [None; 2] } else { instruction.data };
        let marked = pointers.into_iter().chain(data).flatten().fold(0, |all, each| all | self.marked_lanes(each));
        if marked & access.lanes.0 == 0 {
            return false;
        }
        *taint = Accesses::NONE.taint;
        for lane in each_lane(marked & access.lanes.0) {
            let labels = pointers.into_iter().flatten().map(|each| self.read(Operand::Registers(each), lane).label);
            let label = labels.fold(Label::NONE, Label::or);
            taint.address[lane] = if label.propagation == Propagation::Pointer { label } else { when_used(label) };
            for index in (0..access.data.len()).filter(|_| data[0].is_some()) {
                let stored = self.stored(instruction, row + index, lane);
                let label = when_used(stored.label);
                // A byte that is copied with only some bits marked holds bit-fields, and counts as written.
                let is_marked =
                    |&bits: &u8| if label.propagation == Propagation::Copied { bits == 0xff } else { bits != 0 };
                let bytes = stored.bits.to_le_bytes().into_iter().take(access.size as usize).enumerate();
                for (byte, _) in bytes.filter(|(_, bits)| label.is_some() && is_marked(bits)) {
                    let marks = [(taint.bytes[lane], taint.data[lane]), (1 << (4 * index + byte), label)];
                    (taint.bytes[lane], taint.data[lane]) = shadow::join(marks);
                }
            }
        }
        true
    }

    /// The mark on a word that an instruction stores.
    fn stored(&self, instruction: &MemoryInstruction, index: usize, lane: usize) -> Taint {
        let taint =
            data_word(instruction, index).map_or(Taint::NONE, |(each, index)| self.read_word(each, index, lane));
        match instruction.action {
            Action::Store(transfer) if transfer.half == Half::High => Taint::new(taint.bits >> 16, taint.label),
            _ => taint,
        }
    }
}

impl Tracker<'_> {
    /// Makes the `size` bytes of private memory at `address` unwritten in the active lanes.
    pub(super) fn declare(&mut self, address: Operand, size: u32) {
        let (lanes, row) = (self.wave.exec(), address.registers().filter(|it| it.file == File::Vector));
        let Some(start) = row.zip(lanes.first()).map(|(row, lane)| self.wave.rows(row)[0][lane as usize]) else {
            return;
        };
        let bytes = self.shadow.written.as_flattened_mut().iter_mut().skip(start as usize).take(size as usize);
        bytes.for_each(|writers| *writers &= !lanes.0);
    }

    #[inline]
    fn store_private(&mut self, instruction: &MemoryInstruction, access: &Access<'_>) {
        let is_marked = !self.shadow.registers.is_empty();
        let marked = if is_marked { instruction.data[0].map_or(0, |data| self.marks().marked_lanes(data)) } else { 0 };
        each_piece(self.wave, access, |piece, lanes| {
            if self.shadow.written.len() <= piece.word {
                self.shadow.written.resize(piece.word + 1, [0; 4]);
            }
            let bytes = &mut self.shadow.written[piece.word][piece.byte as usize..][..piece.length as usize];
            bytes.iter_mut().for_each(|written| *written |= lanes);
            if piece.length == 4 {
                self.shadow.private.clear(piece.word, lanes & !marked);
            }
            for lane in each_lane(lanes & (marked | self.shadow.private.lanes(piece.word))) {
                let stored = self.marks().stored(instruction, piece.offset as usize / 4, lane);
                let moved = Taint { bits: stored.bits >> (piece.offset % 4 * 8) << (piece.byte * 8), ..stored };
                let merged = self.shadow.private.get(piece.word, lane).merge(moved, piece.ones() << (piece.byte * 8));
                self.shadow.private.set(piece.word, lane, merged);
            }
        });
    }

    /// Gives a result the marks that private memory holds, and those that the observer has added.
    fn load(
        &mut self,
        instruction: &MemoryInstruction,
        private: Option<&Access<'_>>,
        loaded: &[(usize, u64, Label, [u64; LANES])],
    ) {
        let Some(result) = instruction.result else {
            if matches!(instruction.action, Action::Atomic(_)) {
                return;
            }
            // The lanes' values go straight to shared memory.
            return loaded.iter().for_each(|(_, lanes, label, bytes)| {
                self.used(*lanes, |lane| if bytes[lane] == 0 { Label::NONE } else { *label });
            });
        };
        // For each register of the result, lane and mark.
        let mut marks: Vec<(usize, usize, Taint)> = Vec::new();
        if let Some(access) = private.filter(|_| !self.shadow.private.is_empty()) {
            each_piece(self.wave, access, |piece, lanes| {
                for lane in each_lane(lanes & self.shadow.private.lanes(piece.word)) {
                    let held = self.shadow.private.get(piece.word, lane);
                    let bits = (held.bits >> (piece.byte * 8) & piece.ones()) << (piece.offset % 4 * 8);
                    marks.push((piece.offset as usize / 4, lane, Taint::new(bits, held.label)));
                }
            });
        }
        for &(row, lanes, label, ref bytes) in loaded {
            for (lane, index) in
                each_lane(lanes).flat_map(|lane| (0..filled_rows(instruction) - row).map(move |index| (lane, index)))
            {
                let bits =
                    u32::from_le_bytes([0, 1, 2, 3].map(|byte| 0xff * (bytes[lane] >> (4 * index + byte) & 1) as u8));
                marks.extend((bits != 0).then(|| (row + index, lane, Taint::new(bits, label))));
            }
        }
        if let Action::LoadTransposed(transposition) = instruction.action {
            marks = transposed(&marks, transposition);
        }
        let narrow = match instruction.action {
            Action::Load(transfer) if transfer.size < 4 => Some(transfer),
            _ => None,
        };
        let replaced =
            narrow.filter(|_| instruction.keeps_other_half).map_or(u32::MAX, |transfer| transfer.filled_bits());
        match result.file {
            File::Scalar => self.write_scalars(result, Marked::default()),
            _ => result
                .numbers()
                .for_each(|number| self.write_row(number, (self.wave.exec().0, 0), replaced, |_| Taint::NONE)),
        }
        for (index, lane, taint) in marks {
            let (number, bits) =
                (result.numbers().start + index, narrow.map_or(taint.bits, |transfer| transfer.extend(taint.bits)));
            let old = self.shadow.registers.get(number, lane);
            self.shadow.registers.set(number, lane, old.beside(Taint::new(bits, taint.label)));
        }
    }
}
