//! Code for loads, stores and exits in a phase. A chunk whose lanes keep to their pattern takes a few vector moves, and
//! any other takes slower code that is out of line.

use std::ops::Range;

use iced_x86::Code::*;
use iced_x86::Register::{self, CL, CX, EAX, ECX, EDX, K1, RAX, RCX, RDX, XMM0};
use rustc_hash::FxHashMap;

use super::FRAME;
use super::assembler::{Label, at, indexed};
use super::phase::Body;
use super::vectors::{ADD, BROADCAST, LOAD, MAXIMUM, STORE, Source, XOR, first_four};
use crate::executable::CACHE_LINE;
use crate::graph::pattern::{Offsets, Piece, strided};
use crate::graph::{Condition, Graph, Op, Relation, Value};
use crate::{Exit, Place};

/// The bytes that an access reaches if it keeps to its pattern, as distances from the first lane's offset.
fn extent(op: &Op, chunk: u32) -> Option<Range<i64>> {
    match *op {
        Op::Store { size, displacement } => {
            Some(displacement.into()..i64::from(displacement) + i64::from(u32::from(size) * chunk))
        }
        Op::Load { displacement, ref pieces, .. } => {
            let start = |piece: &Piece| i64::from(displacement) + i64::from(piece.start);
            let end = |piece| start(piece) + if piece.is_one_word() { 4 } else { 4 * i64::from(chunk) };
            Some(pieces.iter().map(start).min()?..pieces.iter().map(end).max()?)
        }
        _ => None,
    }
}

/// For each anchor, the bytes that all its accesses reach.
pub(super) fn extents(graph: &Graph) -> FxHashMap<Value, Range<i64>> {
    let mut extents: FxHashMap<Value, Range<i64>> = FxHashMap::default();
    for node in &graph.nodes {
        if let Some((own, anchor)) = extent(&node.op, graph.chunk).zip(anchor_of(graph, &node.operands)) {
            let all = extents.entry(anchor).or_insert(own.clone());
            *all = all.start.min(own.start)..all.end.max(own.end);
        }
    }
    extents
}

fn anchor_of(graph: &Graph, operands: &[Value]) -> Option<Value> {
    operands.get(4).copied().filter(|&anchor| matches!(graph[anchor].op, Op::Anchor { .. }))
}

impl Body<'_, '_> {
    /// The predicate of an access's active lanes, or `None` for all.
    fn active(&mut self, value: Value) -> Option<Register> {
        (!self.graph.is_scalar(value)).then(|| self.input(value))
    }

    /// Runs `generate` to add code that is seldom run, and gives its start. That may choose no register.
    fn aside(&mut self, generate: impl FnOnce(&mut Self)) -> Label {
        let label = self.out.begin_cold();
        generate(self);
        self.out.is_cold = false;
        label
    }

    /// Clears the zero flag if a predicate holds in any of the active lanes.
    fn test_any(&mut self, predicate: Register, active: Option<Register>) {
        let code = self.vectors.code([VEX_Vptest_ymm_ymmm256, VEX_Ktestw_kr_kr]);
        emit!(self.out, code, predicate, active.unwrap_or(predicate));
    }

    /// Puts vectors where their words can be indexed, 64 bytes apart.
    fn take_apart(&mut self, vectors: &[Register]) {
        let code = self.vectors.code(STORE);
        for (&vector, index) in vectors.iter().zip(0..) {
            emit!(self.out, code, Place::SCRATCH.plus(64 * index).operand(), vector);
        }
    }

    /// Leaves, with the words that the first lane in `eax` has.
    fn leave_with(&mut self, evidence: &[Register], exit: Exit) {
        self.take_apart(evidence);
        emit!(self.out, Tzcnt_r32_rm32, EAX, EAX);
        for index in 0..evidence.len() as i32 {
            emit!(self.out, Mov_r32_rm32, ECX, indexed(FRAME, RAX, 4, Place::SCRATCH.offset + 64 * index));
            emit!(self.out, Mov_rm32_r32, Place::EVIDENCE.plus(4 * index).operand(), ECX);
        }
        self.leave(exit);
    }

    pub(super) fn leave_if_any(&mut self, condition: Value, evidence: &[Value], exit: Exit) {
        let condition = self.input(condition);
        let evidence: Vec<Register> = evidence.iter().map(|&word| self.input(word)).collect();
        let label = self.aside(|body| {
            body.bits_to_eax(condition);
            body.leave_with(&evidence, exit);
        });
        self.test_any(condition, None);
        self.out.jump(Jne_rel32_64, label);
    }

    /// Leaves in `rdx` the host's address of the start of its extent, or 0.
    pub(super) fn anchor(&mut self, value: Value, pattern: &Offsets, fetches_ahead: bool, operands: &[Value]) {
        let (vectors, offsets, active) = (self.vectors, self.input(operands[2]), self.active(operands[3]));
        let (expected, extent, done) = (vectors.register(0), self.extents[&value].clone(), self.out.label());
        let irregular = self.aside(|body| {
            emit!(body.out, Xor_r32_rm32, EDX, EDX);
            body.out.jump(Jmp_rel32_64, done);
        });
        emit!(self.out, vectors.code(BROADCAST), expected, first_four(offsets));
        if *pattern != [0; 16] {
            emit!(self.out, vectors.code(ADD), expected, expected, self.table(|lane| pattern[lane]));
        }
        if vectors.is_avx512 {
            self.compare(K1, Condition::new(Relation::Equal, true), expected, Source::Register(offsets));
            self.test_any(K1, active);
        } else {
            emit!(self.out, XOR[0], expected, expected, offsets);
            self.test_any(expected, active);
        }
        self.out.jump(Jne_rel32_64, irregular);
        emit!(self.out, vectors.code([VEX_Vmovd_rm32_xmm, EVEX_Vmovd_rm32_xmm]), EDX, first_four(offsets));
        if extent.start != 0 {
            emit!(self.out, Add_rm32_imm32, EDX, extent.start as i32);
        }
        emit!(self.out, Lea_r64_m, RCX, at(RDX, i32::try_from(extent.end - extent.start).unwrap_or(i32::MAX)));
        emit!(self.out, Cmp_r64_rm64, RCX, self.operand(operands[1]));
        self.out.jump(Ja_rel32_64, irregular);
        emit!(self.out, Add_r64_rm64, RDX, self.operand(operands[0]));
        let (stride, chunk) = (pattern[1], self.graph.chunk as i32);
        if fetches_ahead && (1..=16).contains(&stride) && *pattern == strided(stride, chunk as usize) {
            for line in (0..stride * chunk).step_by(CACHE_LINE) {
                emit!(self.out, Prefetcht1_m8, at(RDX, stride * self.graph.lanes as i32 + line));
            }
        }
        self.out.bind(done);
        self.anchor = Some(value);
        if !self.is_read_once(value) {
            let slot = self.slot(value);
            emit!(self.out, Mov_rm64_r64, self.in_row(slot), RDX);
        }
    }

    /// Goes to `irregular` unless the chunk keeps to its pattern. Gives how far `rdx` is from the first lane's address.
    fn use_anchor(&mut self, anchor: Value, irregular: Label) -> i32 {
        if self.anchor.replace(anchor) != Some(anchor) {
            let slot = self.slot(anchor);
            emit!(self.out, Mov_r64_rm64, RDX, self.in_row(slot));
        }
        emit!(self.out, Test_rm64_r64, RDX, RDX);
        self.out.jump(Je_rel32_64, irregular);
        self.extents[&anchor].start as i32
    }

    pub(super) fn load(
        &mut self,
        value: Value,
        displacement: i32,
        (pieces, is_close): (&[Piece], bool),
        exit: Exit,
        operands: &[Value],
    ) -> Register {
        let (vectors, window) = (self.vectors, [operands[0], operands[1]]);
        let (offsets, active) = (self.input(operands[2]), self.active(operands[3]));
        let (result, done) = (self.allocate(value), self.out.label());
        let outside = self.aside(|body| {
            body.bits_to_eax(if vectors.is_avx512 { K1 } else { result });
            body.leave_with(&[offsets], exit);
        });
        let gather = |body: &mut Self| {
            if is_close && vectors.is_avx512 {
                body.load_close(result, window, (offsets, displacement), active, done);
            }
            body.gather(result, window, (offsets, displacement), active, [outside, done]);
        };
        let Some(anchor) = anchor_of(self.graph, operands) else {
            gather(self);
            self.out.bind(done);
            return result;
        };
        let irregular = self.aside(|body| {
            gather(body);
            body.out.jump(Jmp_rel32_64, done);
        });
        let start = displacement.wrapping_sub(self.use_anchor(anchor, irregular));
        for (index, piece) in pieces.iter().enumerate() {
            let (to, from) =
                (if index == 0 { result } else { vectors.register(0) }, at(RDX, start.wrapping_add(piece.start)));
            if piece.is_one_word() {
                emit!(self.out, vectors.code(BROADCAST), to, from);
            } else {
                self.permute(to, |lane| piece.words[lane].into(), Source::Memory(from));
            }
            if index > 0 {
                self.merge(result, to, piece.lanes);
            }
        }
        self.out.bind(done);
        result
    }

    /// Loads the two vectors around the first lane's word, and is `done` if they have every lane's. It needs AVX-512.
    fn load_close(
        &mut self,
        result: Register,
        [start, size]: [Value; 2],
        (offsets, displacement): (Register, i32),
        active: Option<Register>,
        done: Label,
    ) {
        let (wanted, indices, far) = (self.vectors.register(0), self.vectors.register(1), self.out.label());
        emit!(self.out, ADD[1], wanted, offsets, self.table(|_| displacement));
        emit!(self.out, VEX_Vmovd_rm32_xmm, EAX, first_four(wanted));
        // The vectors are moved as far as it takes to be inside the window.
        emit!(self.out, Xor_r32_rm32, ECX, ECX);
        emit!(self.out, Sub_rm32_imm8, EAX, 64);
        emit!(self.out, Cmovb_r32_rm32, EAX, ECX);
        emit!(self.out, Mov_r64_rm64, RCX, self.operand(size));
        emit!(self.out, Sub_rm64_imm32, RCX, 128);
        self.out.jump(Jb_rel32_64, far);
        emit!(self.out, Cmp_r32_rm32, EAX, ECX);
        emit!(self.out, Cmova_r32_rm32, EAX, ECX);
        emit!(self.out, And_rm32_imm8, EAX, -4);
        emit!(self.out, EVEX_Vpbroadcastd_zmm_k1z_r32, indices, EAX);
        emit!(self.out, EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32, indices, wanted, indices);
        emit!(self.out, EVEX_Vptestmd_kr_k1_zmm_zmmm512b32, K1, indices, self.table(|_| !124));
        self.test_any(K1, active);
        self.out.jump(Jne_rel32_64, far);
        emit!(self.out, Add_r64_rm64, RAX, self.operand(start));
        emit!(self.out, EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8, indices, indices, 2u32);
        emit!(self.out, LOAD[1], result, at(RAX, 0));
        emit!(self.out, EVEX_Vpermt2d_zmm_k1z_zmm_zmmm512b32, result, indices, at(RAX, 64));
        self.out.jump(Jmp_rel32_64, done);
        self.out.bind(far);
    }

    /// Loads each lane's word on its own. Lanes that are `outside` the window are left in `k1`, or else in `result`.
    fn gather(
        &mut self,
        result: Register,
        [start, size]: [Value; 2],
        (offsets, displacement): (Register, i32),
        active: Option<Register>,
        [outside, done]: [Label; 2],
    ) {
        let vectors = self.vectors;
        let (first, last) = (vectors.register(0), vectors.register(1));
        if let Some(active) = active {
            self.test_any(active, None);
            self.out.jump(Je_rel32_64, done);
        }
        emit!(self.out, vectors.code(ADD), first, offsets, self.table(|_| displacement));
        emit!(self.out, vectors.code(ADD), last, first, self.table(|_| 3));
        emit!(self.out, vectors.code(MAXIMUM), last, last, first);
        emit!(self.out, vectors.code(BROADCAST), result, self.operand(size));
        if vectors.is_avx512 {
            self.compare(K1, Condition::new(Relation::Below, true), last, Source::Register(result));
            active.into_iter().for_each(|active| self.out.mask_last(active, false));
            self.test_any(K1, None);
        } else {
            emit!(self.out, MAXIMUM[0], result, result, last);
            emit!(self.out, VEX_Vpcmpeqd_ymm_ymm_ymmm256, result, result, last);
            active.into_iter().for_each(|active| emit!(self.out, VEX_Vpand_ymm_ymm_ymmm256, result, result, active));
            self.test_any(result, None);
        }
        self.out.jump(Jne_rel32_64, outside);
        emit!(self.out, Mov_r64_rm64, RAX, self.operand(start));
        emit!(self.out, vectors.code(XOR), result, result, result);
        match (vectors.is_avx512, active) {
            (true, Some(active)) => emit!(self.out, VEX_Kmovw_kr_km16, K1, active),
            (true, None) => emit!(self.out, VEX_Kxnorw_kr_kr_kr, K1, Register::K0, Register::K0),
            (false, Some(active)) => emit!(self.out, LOAD[0], last, active),
            (false, None) => emit!(self.out, VEX_Vpcmpeqd_ymm_ymm_ymmm256, last, last, last),
        }
        if vectors.is_avx512 {
            emit!(self.out, EVEX_Vpgatherdd_zmm_k1_vm32z, result, indexed(RAX, first, 1, 0));
            self.out.mask_last(K1, false);
        } else {
            emit!(self.out, VEX_Vpgatherdd_ymm_vm32y_ymm, result, indexed(RAX, first, 1, 0), last);
        }
    }

    /// The active lanes are known to be inside the window.
    pub(super) fn store(&mut self, size: u8, displacement: i32, operands: &[Value]) {
        let (vectors, anchor, active) = (self.vectors, anchor_of(self.graph, operands), self.active(operands[3]));
        let words = operands[4 + usize::from(anchor.is_some())..].iter();
        let words: Vec<Register> = words.map(|&word| self.input(word)).collect();
        let (offsets, done) = (self.input(operands[2]), self.out.label());
        if let Some(active) = active {
            self.test_any(active, None);
            self.out.jump(Je_rel32_64, done);
        }
        let scatter = |body: &mut Self| {
            body.take_apart(&[&[offsets], &words[..]].concat());
            body.scatter(size, (operands[0], displacement), active);
        };
        let Some(anchor) = anchor else {
            scatter(self);
            return self.out.bind(done);
        };
        let held = self.anchor;
        let irregular = self.aside(|body| {
            scatter(body);
            body.out.jump(Jmp_rel32_64, done);
        });
        self.anchor = held;
        let lanes = vectors.lanes() as usize;
        if let Some(active) = active.filter(|_| size != 4) {
            self.bits_to_eax(active);
            emit!(self.out, Cmp_rm32_imm32, EAX, (1 << lanes) - 1);
            self.out.jump(Jne_rel32_64, irregular);
        }
        let start = displacement.wrapping_sub(self.use_anchor(anchor, irregular));
        match (&words[..], active) {
            (&[word], _) if size < 4 => {
                let (packed, to) = (vectors.register(1), at(RDX, start));
                self.pack(packed, word, size.into());
                match usize::from(size) * lanes {
                    8 => emit!(self.out, VEX_Vmovq_xmmm64_xmm, to, first_four(packed)),
                    16 => emit!(self.out, VEX_Vmovdqu_xmmm128_xmm, to, first_four(packed)),
                    _ => emit!(self.out, STORE[0], to, vectors.lower_half(packed)),
                }
            }
            (&[word], Some(active)) if !vectors.is_avx512 => {
                emit!(self.out, VEX_Vpmaskmovd_m256_ymm_ymm, at(RDX, start), active, word);
            }
            (&[word], _) => {
                emit!(self.out, vectors.code(STORE), at(RDX, start), word);
                active.into_iter().for_each(|active| self.out.mask_last(active, false));
            }
            _ => (0..words.len()).for_each(|index| self.store_interleaved(&words, start, index * lanes)),
        }
        self.out.bind(done);
        self.anchor = None;
    }

    /// Stores one vector of a run at `rdx + start` in which each lane has several words, from the word `first` of the run on.
    fn store_interleaved(&mut self, words: &[Register], start: i32, first: usize) {
        let (vectors, count) = (self.vectors, words.len());
        let (part, whole) = (vectors.register(0), vectors.register(1));
        for (index, &word) in words.iter().enumerate() {
            let to = if index == 0 { whole } else { part };
            self.permute(to, |at| ((first + at) / count) as i32, Source::Register(word));
            if index > 0 {
                let own = (0..vectors.lanes() as usize).filter(|at| (first + at) % count == index);
                self.merge(whole, part, own.fold(0, |lanes, at| lanes | 1 << at));
            }
        }
        emit!(self.out, vectors.code(STORE), at(RDX, start + 4 * first as i32), whole);
    }

    /// Stores lane by lane, from the offsets and the words that were taken apart. There must be an active lane. Each lane's 8 or
    /// 16 bytes stay in one piece, as an atomic store is an ordinary instruction.
    fn scatter(&mut self, size: u8, (start, displacement): (Value, i32), active: Option<Register>) {
        let source = |index: usize| indexed(FRAME, RCX, 4, Place::SCRATCH.offset + 64 * index as i32);
        let (again, lanes) = (self.out.label(), self.graph.chunk);
        self.anchor = None;
        match active {
            Some(active) => self.bits_to_eax(active),
            None => emit!(self.out, Mov_r32_imm32, EAX, (1u32 << lanes) - 1),
        }
        self.out.bind(again);
        emit!(self.out, Tzcnt_r32_rm32, ECX, EAX);
        emit!(self.out, Mov_r32_rm32, EDX, source(0));
        if displacement != 0 {
            emit!(self.out, Add_rm32_imm32, EDX, displacement);
        }
        emit!(self.out, Add_r64_rm64, RDX, self.operand(start));
        if size <= 4 {
            emit!(self.out, Mov_r32_rm32, ECX, source(1));
        } else {
            emit!(self.out, VEX_Vmovd_xmm_rm32, XMM0, source(1));
            for word in 1..usize::from(size / 4) {
                emit!(self.out, VEX_Vpinsrd_xmm_xmm_rm32_imm8, XMM0, XMM0, source(1 + word), word as u32);
            }
        }
        match size {
            1 => emit!(self.out, Mov_rm8_r8, at(RDX, 0), CL),
            2 => emit!(self.out, Mov_rm16_r16, at(RDX, 0), CX),
            4 => emit!(self.out, Mov_rm32_r32, at(RDX, 0), ECX),
            16 => emit!(self.out, VEX_Vmovdqu_xmmm128_xmm, at(RDX, 0), XMM0),
            _ => emit!(self.out, VEX_Vmovq_xmmm64_xmm, at(RDX, 0), XMM0),
        }
        if size == 12 {
            emit!(self.out, VEX_Vpextrd_rm32_xmm_imm8, at(RDX, 8), XMM0, 2u32);
        }
        emit!(self.out, VEX_Blsr_r32_rm32, EAX, EAX);
        self.out.jump(Jne_rel32_64, again);
    }
}
