//! Code for a phase: goes over the chunks, and chooses registers.

use std::ops::{Deref, DerefMut, Range};

use iced_x86::Code::*;
use iced_x86::Register::{EAX, EDI, ESI, R8, R8D, RAX, RDI, RSI};
use iced_x86::{MemoryOperand, Register};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Generator;
use super::assembler::indexed;
use super::vectors::{BROADCAST, LOAD, STORE, Source};
use crate::Place;
use crate::graph::{Class, Op, Value};
use crate::schedule::Item;

/// A phase is a loop if writing it out for each chunk would take more than about this many instructions.
const MOST_UNROLLED: usize = 96;

/// Registers are numbered together: 32 vectors, and then the masks.
const FIRST_MASK: usize = 32;

/// The code for one chunk, or for each in a loop.
pub(super) struct Body<'a, 'g> {
    generator: &'a mut Generator<'g>,
    /// `None` in a loop.
    chunk: Option<i32>,
    /// The positions of the items that read each value.
    uses: &'a FxHashMap<Value, SmallVec<[usize; 4]>>,
    position: usize,
    held: [Option<Value>; FIRST_MASK + 8],
    /// A bit for each register that the current item uses.
    pinned: u64,
    /// The values that are in a register alone.
    unsaved: FxHashSet<Value>,
    /// The rows whose place has been written, so that they are in their slot if anywhere.
    overwritten: FxHashSet<Value>,
    ballots: u32,
    /// The anchor that `rdx` holds.
    pub anchor: Option<Value>,
}

impl Generator<'_> {
    /// It leaves out the chunks beyond the first `active` lanes.
    pub(super) fn phase(&mut self, items: &[Item], active: u32) {
        let graph = self.graph;
        let mut uses: FxHashMap<Value, SmallVec<[usize; 4]>> = FxHashMap::default();
        for (position, item) in items.iter().enumerate() {
            item.inputs(graph).iter().for_each(|&input| uses.entry(input).or_default().push(position));
        }
        let computed =
            || items.iter().filter_map(|item| if let Item::Compute(value) = item { Some(*value) } else { None });
        let ballots: Vec<Value> = computed().filter(|&value| graph[value].op == Op::Ballot).collect();
        (0..ballots.len() as u32).for_each(|index| emit!(self.out, Xor_r32_rm32, R8D + index, R8D + index));

        let (lanes, chunks) = (graph.chunk as i32, active.div_ceil(graph.chunk).max(1) as i32);
        let accesses = computed().filter(|&value| matches!(graph[value].op, Op::Load { .. } | Op::Store { .. }));
        if chunks == 1 || (2 * items.len() + 12 * accesses.count()) * chunks as usize <= MOST_UNROLLED {
            (0..chunks).for_each(|chunk| Body::new(self, Some(chunk), &uses).generate(items));
        } else {
            let again = self.out.label();
            emit!(self.out, Xor_r32_rm32, ESI, ESI);
            emit!(self.out, Xor_r32_rm32, EDI, EDI);
            self.out.bind(again);
            Body::new(self, None, &uses).generate(items);
            emit!(self.out, Add_rm32_imm8, EDI, lanes / 8);
            emit!(self.out, Add_rm32_imm8, ESI, 4 * lanes);
            emit!(self.out, Cmp_rm32_imm32, ESI, 4 * lanes * chunks);
            self.out.jump(Jne_rel32_64, again);
        }

        for (ballot, index) in ballots.into_iter().zip(0u32..) {
            match (graph.lanes - (lanes * chunks) as u32, graph.lanes) {
                (0, _) => {}
                (skipped, 64) => emit!(self.out, Shr_rm64_imm8, R8 + index, skipped),
                (skipped, _) => emit!(self.out, Shr_rm32_imm8, R8D + index, skipped),
            }
            emit!(self.out, Mov_rm64_r64, self.slot(ballot).operand(), R8 + index);
        }
        items
            .iter()
            .flat_map(|item| item.inputs(graph))
            .copied()
            .chain(computed())
            .for_each(|value| self.release(value));
        self.held = Default::default();
    }
}

impl<'g> Deref for Body<'_, 'g> {
    type Target = Generator<'g>;

    fn deref(&self) -> &Generator<'g> {
        self.generator
    }
}

impl DerefMut for Body<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.generator
    }
}

impl<'a, 'g> Body<'a, 'g> {
    fn new(
        generator: &'a mut Generator<'g>,
        chunk: Option<i32>,
        uses: &'a FxHashMap<Value, SmallVec<[usize; 4]>>,
    ) -> Body<'a, 'g> {
        let (unsaved, overwritten) = Default::default();
        Body {
            generator,
            chunk,
            uses,
            position: 0,
            held: [None; _],
            pinned: 0,
            unsaved,
            overwritten,
            ballots: 0,
            anchor: None,
        }
    }

    fn generate(mut self, items: &[Item]) {
        let graph = self.graph;
        let home = |&value: &Value| if let Op::ReadRow(place) = graph[value].op { Some((place, value)) } else { None };
        let rows: FxHashMap<Place, Value> = self.uses.keys().filter_map(home).collect();
        for (position, item) in items.iter().enumerate() {
            (self.position, self.pinned) = (position, 0);
            match *item {
                Item::Write(place, value) => self.write(place, value, rows.get(&place).copied()),
                Item::Compute(value) => self.compute(value),
            }
        }
    }

    /// `old` is what the place holds, if the phase reads that.
    fn write(&mut self, place: Place, value: Value, old: Option<Value>) {
        if let Some(old) = old.filter(|&old| self.next_use(old, self.position + 1).is_some()) {
            self.input(old);
            self.overwritten.insert(old);
            self.unsaved.insert(old);
        }
        let (source, code, to) = (self.input(value), self.vectors.code(STORE), self.in_row(place));
        emit!(self.out, code, to, source);
    }

    fn compute(&mut self, value: Value) {
        let graph = self.graph;
        let operands = &graph[value].operands[..];
        let result = match &graph[value].op {
            Op::Ballot => return self.ballot(operands[0]),
            Op::Leave(exit) => return self.leave_if_any(operands[0], &operands[1..], *exit),
            Op::Anchor { pattern, fetches_ahead } => return self.anchor(value, pattern, *fetches_ahead, operands),
            Op::Store { size, displacement } => return self.store(*size, *displacement, operands),
            Op::Load { displacement, pieces, is_close, exit } => {
                self.load(value, *displacement, (pieces, *is_close), *exit, operands)
            }
            _ => self.arithmetic(value),
        };
        if self.is_read_later(value) {
            self.save(value, result);
        } else {
            self.unsaved.insert(value);
        }
    }

    /// Adds this chunk's bits to a mask, which is in place once all chunks have been.
    fn ballot(&mut self, predicate: Value) {
        let (predicate, index, bits) = (self.input(predicate), self.ballots, self.graph.chunk);
        self.bits_to_eax(predicate);
        if self.graph.lanes == 64 {
            emit!(self.out, Or_r64_rm64, R8 + index, RAX);
            emit!(self.out, Ror_rm64_imm8, R8 + index, bits);
        } else {
            emit!(self.out, Or_r32_rm32, R8D + index, EAX);
            emit!(self.out, Ror_rm32_imm8, R8D + index, bits);
        }
        self.ballots += 1;
    }

    pub fn bits_to_eax(&mut self, predicate: Register) {
        let code = self.vectors.code([VEX_Vmovmskps_r32_ymm, VEX_Kmovw_r32_kr]);
        emit!(self.out, code, EAX, predicate);
    }

    /// This chunk's part of a row.
    pub fn in_row(&self, place: Place) -> MemoryOperand {
        self.part(place, RSI, 4 * self.graph.chunk as i32)
    }

    fn part(&self, place: Place, counter: Register, size: i32) -> MemoryOperand {
        match self.chunk {
            Some(chunk) => place.plus(chunk * size).operand(),
            None => indexed(place.register(), counter, 1, place.offset),
        }
    }

    /// A vector of constants.
    pub fn table(&mut self, word: impl Fn(usize) -> i32) -> MemoryOperand {
        let bytes: Vec<u8> = (0..self.graph.chunk as usize).flat_map(|lane| word(lane).to_le_bytes()).collect();
        self.out.constant(&bytes)
    }

    /// Whether nothing but the next item reads a value.
    pub fn is_read_once(&self, value: Value) -> bool {
        !self.is_read_later(value) && self.next_use(value, self.position + 2).is_none()
    }

    fn next_use(&self, value: Value, from: usize) -> Option<usize> {
        let uses = self.uses.get(&value)?;
        uses.get(uses.partition_point(|&position| position < from)).copied()
    }

    fn register(&self, number: usize) -> Register {
        number.checked_sub(FIRST_MASK).map_or_else(|| self.vectors.register(number), |mask| Register::K0 + mask as u32)
    }

    fn choices(&self, value: Value) -> Range<usize> {
        match (self.vectors.is_avx512, self.graph[value].class) {
            (true, Class::Predicate) => FIRST_MASK + 2..FIRST_MASK + 8,
            (true, _) => 2..32,
            (false, _) => 2..16,
        }
    }

    /// A register for a value, which differs from all that the item has used. The value that is needed last gives way.
    pub fn allocate(&mut self, value: Value) -> Register {
        let needed = |number: usize| self.held[number].and_then(|held| self.next_use(held, self.position));
        let free = || self.choices(value).filter(|number| self.pinned >> number & 1 == 0);
        let number = free().find(|&number| needed(number).is_none()).or_else(|| free().max_by_key(|&it| needed(it)));
        let number = number.expect("no operation has as many operands as there are registers");
        let (register, is_needed) = (self.register(number), needed(number).is_some());
        if let Some(old) = self.held[number].replace(value).filter(|old| self.unsaved.remove(old) && is_needed) {
            self.save(old, register);
        }
        self.pinned |= 1 << number;
        register
    }

    fn save(&mut self, value: Value, register: Register) {
        let slot = self.slot(value);
        let code = if register.is_k() { VEX_Kmovw_m16_kr } else { self.vectors.code(STORE) };
        let to = self.in_row(slot);
        emit!(self.out, code, to, register);
    }

    fn home(&mut self, value: Value) -> MemoryOperand {
        let place = if self.overwritten.contains(&value) { self.slot(value) } else { self.place_of(value) };
        self.in_row(place)
    }

    /// The register that holds a value, to which it is loaded if need be. A scalar is in every lane.
    pub fn input(&mut self, value: Value) -> Register {
        if let Some(number) = self.held.iter().position(|&held| held == Some(value)) {
            self.pinned |= 1 << number;
            return self.register(number);
        }
        let (graph, vectors, register) = (self.graph, self.vectors, self.allocate(value));
        if graph.is_scalar(value) {
            emit!(self.out, vectors.code(BROADCAST), register, self.operand(value));
        } else if graph[value].op == Op::Lanes {
            let mask = self.place_of(graph[value].operands[0]);
            self.spread(register, self.part(mask, RDI, graph.chunk as i32 / 8));
        } else {
            let code = if register.is_k() { VEX_Kmovw_kr_km16 } else { vectors.code(LOAD) };
            emit!(self.out, code, register, self.home(value));
        }
        register
    }

    /// Makes a predicate from a chunk's bits of a mask.
    fn spread(&mut self, register: Register, bits: MemoryOperand) {
        if register.is_k() {
            return emit!(self.out, VEX_Kmovw_kr_km16, register, bits);
        }
        let own_bits = self.table(|lane| 1 << lane);
        emit!(self.out, VEX_Vpbroadcastb_ymm_xmmm8, register, bits);
        emit!(self.out, VEX_Vpand_ymm_ymm_ymmm256, register, register, own_bits);
        emit!(self.out, VEX_Vpcmpeqd_ymm_ymm_ymmm256, register, register, own_bits);
    }

    /// The same as [`Body::input`] for words, but leaves in memory what isn't worth a register.
    pub fn source(&mut self, value: Value) -> Source {
        let graph = self.graph;
        let is_last = self.next_use(value, self.position + 1).is_none();
        match graph[value].op {
            _ if self.held.contains(&Some(value)) || graph[value].class == Class::Predicate => {}
            _ if graph.is_scalar(value) && self.vectors.is_avx512 => {
                return Source::Memory(MemoryOperand { is_broadcast: true, ..self.operand(value) });
            }
            Op::Constant(bits) => return Source::Memory(self.table(|_| bits as i32)),
            _ if is_last && !graph.is_scalar(value) => return Source::Memory(self.home(value)),
            _ => {}
        }
        Source::Register(self.input(value))
    }
}
