//! Code for vector arithmetic and predicates.

use iced_x86::Code::*;
use iced_x86::MemoryOperand;
use iced_x86::Register::{self, K1, RAX};

use super::assembler::indexed;
use super::phase::Body;
use super::vectors::{ADD, Codes, LOAD, MAXIMUM, PERMUTE, Source, XOR, first_four};
use crate::graph::{Class, Condition, Conversion, Float, Integer, Op, Relation, Value, Width};
use crate::{Base, Place};

fn integer(op: Integer) -> Codes {
    match op {
        Integer::Add => ADD,
        Integer::Subtract => [VEX_Vpsubd_ymm_ymm_ymmm256, EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32],
        Integer::Multiply => [VEX_Vpmulld_ymm_ymm_ymmm256, EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32],
        Integer::And => [VEX_Vpand_ymm_ymm_ymmm256, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32],
        Integer::Or => [VEX_Vpor_ymm_ymm_ymmm256, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32],
        Integer::Xor => XOR,
        Integer::ShiftLeft => [VEX_Vpsllvd_ymm_ymm_ymmm256, EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32],
        Integer::ShiftRight => [VEX_Vpsrlvd_ymm_ymm_ymmm256, EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32],
        Integer::ShiftRightSigned => [VEX_Vpsravd_ymm_ymm_ymmm256, EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32],
    }
}

fn shift_by_constant(op: Integer) -> Codes {
    match op {
        Integer::ShiftLeft => [VEX_Vpslld_ymm_ymm_imm8, EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8],
        Integer::ShiftRight => [VEX_Vpsrld_ymm_ymm_imm8, EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8],
        _ => [VEX_Vpsrad_ymm_ymm_imm8, EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8],
    }
}

fn float(op: Float, width: Width) -> Codes {
    let [single, double] = match op {
        Float::Add => [
            [VEX_Vaddps_ymm_ymm_ymmm256, EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er],
            [VEX_Vaddpd_ymm_ymm_ymmm256, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er],
        ],
        Float::Subtract => [
            [VEX_Vsubps_ymm_ymm_ymmm256, EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er],
            [VEX_Vsubpd_ymm_ymm_ymmm256, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er],
        ],
        Float::Multiply => [
            [VEX_Vmulps_ymm_ymm_ymmm256, EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er],
            [VEX_Vmulpd_ymm_ymm_ymmm256, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er],
        ],
        Float::Divide => [
            [VEX_Vdivps_ymm_ymm_ymmm256, EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er],
            [VEX_Vdivpd_ymm_ymm_ymmm256, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er],
        ],
        Float::SquareRoot => [
            [VEX_Vsqrtps_ymm_ymmm256, EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er],
            [VEX_Vsqrtpd_ymm_ymmm256, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er],
        ],
        Float::MultiplyAdd => [
            [VEX_Vfmadd231ps_ymm_ymm_ymmm256, EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er],
            [VEX_Vfmadd231pd_ymm_ymm_ymmm256, EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er],
        ],
        Float::Round(_) => [
            [VEX_Vroundps_ymm_ymmm256_imm8, EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae],
            [VEX_Vroundpd_ymm_ymmm256_imm8, EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae],
        ],
        Float::Compare(_) => [
            [VEX_Vcmpps_ymm_ymm_ymmm256_imm8, EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae],
            [VEX_Vcmppd_ymm_ymm_ymmm256_imm8, EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae],
        ],
    };
    if width == Width::Single { single } else { double }
}

fn conversion(conversion: Conversion) -> Codes {
    match conversion {
        Conversion::IntegerToSingle => [VEX_Vcvtdq2ps_ymm_ymmm256, EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er],
        Conversion::IntegerToDouble => [VEX_Vcvtdq2pd_ymm_xmmm128, EVEX_Vcvtdq2pd_zmm_k1z_ymmm256b32_er],
        Conversion::SingleToDouble => [VEX_Vcvtps2pd_ymm_xmmm128, EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae],
        Conversion::HalfToSingle => [VEX_Vcvtph2ps_ymm_xmmm128, EVEX_Vcvtph2ps_zmm_k1z_ymmm256_sae],
        Conversion::SingleToHalf => [VEX_Vcvtps2ph_xmmm128_ymm_imm8, EVEX_Vcvtps2ph_ymmm256_k1z_zmm_imm8_sae],
        Conversion::DoubleToSingle => [VEX_Vcvtpd2ps_xmm_ymmm256, EVEX_Vcvtpd2ps_ymm_k1z_zmmm512b64_er],
    }
}

impl Body<'_, '_> {
    /// Gives the register of the result.
    pub(super) fn arithmetic(&mut self, value: Value) -> Register {
        let (graph, vectors) = (self.graph, self.vectors);
        let operands = &graph[value].operands[..];
        let is_mask = vectors.is_avx512 && graph[value].class == Class::Predicate;
        match graph[value].op {
            Op::Integer(op, _) if is_mask => {
                let code = match op {
                    Integer::And => VEX_Kandw_kr_kr_kr,
                    Integer::Or => VEX_Korw_kr_kr_kr,
                    _ => VEX_Kxorw_kr_kr_kr,
                };
                self.binary(value, [code; 2], None)
            }
            Op::Integer(op, _) if let (true, Op::Constant(amount)) = (op.is_shift(), &graph[operands[1]].op) => {
                self.unary(value, shift_by_constant(op), Some(*amount.min(&32) as u32))
            }
            Op::Integer(op, _) => self.binary(value, integer(op), None),
            Op::Not if is_mask => self.unary(value, [VEX_Knotw_kr_kr; 2], None),
            Op::Not => {
                let (source, result) = (self.input(operands[0]), self.allocate(value));
                self.invert(result, source);
                result
            }
            Op::Compare(condition, _) => {
                let (a, b) = (self.input(operands[0]), self.source(operands[1]));
                let result = self.allocate(value);
                self.compare(result, condition, a, b);
                result
            }
            Op::Increment => {
                let (truth, words, result) = (self.input(operands[0]), self.input(operands[1]), self.allocate(value));
                if vectors.is_avx512 {
                    emit!(self.out, LOAD[1], result, words);
                    emit!(self.out, ADD[1], result, words, self.table(|_| 1));
                    self.out.mask_last(truth, false);
                } else {
                    // A true lane is -1.
                    emit!(self.out, VEX_Vpsubd_ymm_ymm_ymmm256, result, words, truth);
                }
                result
            }
            Op::Select => self.select(value, operands),
            Op::Float(op, width) => self.float(value, op, width),
            Op::Convert(kind) => self.convert(value, kind),
            Op::Interleave { second: false } => {
                self.binary(value, [VEX_Vpunpckldq_ymm_ymm_ymmm256, EVEX_Vpunpckldq_zmm_k1z_zmm_zmmm512b32], None)
            }
            Op::Interleave { second: true } => {
                self.binary(value, [VEX_Vpunpckhdq_ymm_ymm_ymmm256, EVEX_Vpunpckhdq_zmm_k1z_zmm_zmmm512b32], None)
            }
            Op::Deinterleave { high } => {
                let codes = [VEX_Vshufps_ymm_ymm_ymmm256_imm8, EVEX_Vshufps_zmm_k1z_zmm_zmmm512b32_imm8];
                self.binary(value, codes, Some(if high { 0b11_01_11_01 } else { 0b10_00_10_00 }))
            }
            Op::WideProduct => {
                self.binary(value, [VEX_Vpmuludq_ymm_ymm_ymmm256, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64], None)
            }
            Op::Permute(words) => {
                let (source, result) = (self.input(operands[0]), self.allocate(value));
                self.permute(result, |lane| words[lane].into(), Source::Register(source));
                result
            }
            Op::Shuffle => self.shuffle(value, operands),
            Op::Table(ref words) => {
                let (result, bytes) = (self.allocate(value), words.iter().flat_map(|word| word.to_le_bytes()));
                emit!(self.out, Lea_r64_m, RAX, self.out.constant(&bytes.collect::<Vec<u8>>()));
                emit!(
                    self.out,
                    vectors.code(LOAD),
                    result,
                    MemoryOperand { base: RAX, ..self.in_row(Place { base: Base::Frame, offset: 0 }) }
                );
                result
            }
            ref op => unreachable!("{op:?} is no vector operation"),
        }
    }

    fn unary(&mut self, value: Value, codes: Codes, immediate: Option<u32>) -> Register {
        let (code, source) = (self.vectors.code(codes), self.input(self.graph[value].operands[0]));
        let result = self.allocate(value);
        match immediate {
            Some(immediate) => emit!(self.out, code, result, source, immediate),
            None => emit!(self.out, code, result, source),
        }
        result
    }

    fn binary(&mut self, value: Value, codes: Codes, immediate: Option<u32>) -> Register {
        let (code, operands) = (self.vectors.code(codes), &self.graph[value].operands);
        let (a, b) = (self.input(operands[0]), self.source(operands[1]));
        let result = self.allocate(value);
        match immediate {
            Some(immediate) => emit_from!(self.out, code, result, a; b, immediate),
            None => emit_from!(self.out, code, result, a; b),
        }
        result
    }

    fn convert(&mut self, value: Value, kind: Conversion) -> Register {
        let (vectors, source) = (self.vectors, self.input(self.graph[value].operands[0]));
        let (code, result) = (vectors.code(conversion(kind)), self.allocate(value));
        let half = vectors.lower_half(result);
        match kind {
            Conversion::IntegerToSingle => emit!(self.out, code, result, source),
            Conversion::DoubleToSingle => emit!(self.out, code, half, source),
            Conversion::IntegerToDouble | Conversion::SingleToDouble => {
                emit!(self.out, code, result, vectors.lower_half(source))
            }
            Conversion::HalfToSingle => {
                self.pack(result, source, 2);
                emit!(self.out, code, result, half);
            }
            Conversion::SingleToHalf => {
                emit!(self.out, code, half, source, 0u32);
                emit!(
                    self.out,
                    vectors.code([VEX_Vpmovzxwd_ymm_xmmm128, EVEX_Vpmovzxwd_zmm_k1z_ymmm256]),
                    result,
                    half
                );
            }
        }
        result
    }

    /// Gathers the lowest 1 or 2 bytes of each word at the start of `result`. It uses the first vector.
    pub(super) fn pack(&mut self, result: Register, words: Register, size: usize) {
        match (self.vectors.is_avx512, size) {
            (true, 1) => emit!(self.out, EVEX_Vpmovdb_xmmm128_k1z_zmm, first_four(result), words),
            (true, _) => emit!(self.out, EVEX_Vpmovdw_ymmm256_k1z_zmm, self.vectors.lower_half(result), words),
            (false, _) => {
                // Bytes move only within each half of a vector.
                let bytes: [u8; 32] = std::array::from_fn(|at| (at % 16 / size * 4 + at % size) as u8 % 16);
                emit!(self.out, VEX_Vpshufb_ymm_ymm_ymmm256, result, words, self.out.constant(&bytes));
                self.permute(result, |at| (at / size * 4 + at % size) as i32, Source::Register(result));
            }
        }
    }

    fn shuffle(&mut self, value: Value, operands: &[Value]) -> Register {
        let (row, lanes) = (self.place_of(operands[0]), self.input(operands[1]));
        let (result, spare) = (self.allocate(value), self.vectors.register(0));
        if !self.vectors.is_avx512 {
            emit!(self.out, VEX_Vpcmpeqd_ymm_ymm_ymmm256, spare, spare, spare);
            emit!(self.out, XOR[0], result, result, result);
            emit!(self.out, VEX_Vpgatherdd_ymm_vm32y_ymm, result, indexed(row.register(), lanes, 4, row.offset), spare);
            return result;
        }
        // One instruction chooses among 32 words.
        for (to, half) in [result, spare].into_iter().zip(0..self.graph.lanes as i32 / 32) {
            emit!(self.out, LOAD[1], to, row.plus(128 * half).operand());
            emit!(self.out, EVEX_Vpermt2d_zmm_k1z_zmm_zmmm512b32, to, lanes, row.plus(128 * half + 64).operand());
        }
        if self.graph.lanes == 64 {
            emit!(self.out, EVEX_Vptestmd_kr_k1_zmm_zmmm512b32, K1, lanes, self.table(|_| 32));
            emit!(self.out, LOAD[1], result, spare);
            self.out.mask_last(K1, false);
        }
        result
    }

    fn invert(&mut self, result: Register, predicate: Register) {
        emit!(self.out, VEX_Vpxor_ymm_ymm_ymmm256, result, predicate, self.table(|_| -1));
    }

    /// The result must differ from both operands.
    pub(super) fn compare(&mut self, result: Register, condition: Condition, a: Register, b: Source) {
        if self.vectors.is_avx512 {
            let is_signed = condition.relation == Relation::Less;
            let code =
                if is_signed { EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8 } else { EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8 };
            let test = u32::from(condition.relation != Relation::Equal) | u32::from(condition.negated) << 2;
            return emit_from!(self.out, code, result, a; b, test);
        }
        match condition.relation {
            Relation::Equal => emit_from!(self.out, VEX_Vpcmpeqd_ymm_ymm_ymmm256, result, a; b),
            Relation::Less => {
                emit_from!(self.out, LOAD[0], result; b);
                emit!(self.out, VEX_Vpcmpgtd_ymm_ymm_ymmm256, result, result, a);
            }
            // This gives the opposite.
            Relation::Below => {
                emit_from!(self.out, MAXIMUM[0], result, a; b);
                emit!(self.out, VEX_Vpcmpeqd_ymm_ymm_ymmm256, result, result, a);
            }
        }
        if condition.negated != (condition.relation == Relation::Below) {
            self.invert(result, result);
        }
    }

    fn select(&mut self, value: Value, operands: &[Value]) -> Register {
        let (condition, otherwise, then) = (self.input(operands[0]), self.input(operands[2]), self.source(operands[1]));
        let result = self.allocate(value);
        if self.vectors.is_avx512 {
            emit_from!(self.out, EVEX_Vpblendmd_zmm_k1z_zmm_zmmm512b32, result, otherwise; then);
            self.out.mask_last(condition, false);
        } else {
            emit_from!(self.out, VEX_Vblendvps_ymm_ymm_ymmm256_ymm, result, otherwise; then, condition);
        }
        result
    }

    fn float(&mut self, value: Value, op: Float, width: Width) -> Register {
        let (codes, vectors, operands) = (float(op, width), self.vectors, &self.graph[value].operands);
        match op {
            Float::SquareRoot => self.unary(value, codes, None),
            Float::Round(direction) => self.unary(value, codes, Some(direction.into())),
            Float::Compare(test) if vectors.is_avx512 && width == Width::Double => {
                let (a, b) = (self.input(operands[0]), self.input(operands[1]));
                let result = self.allocate(value);
                emit!(self.out, codes[1], K1, a, b, u32::from(test));
                emit!(self.out, EVEX_Vpmovm2q_zmm_kr, result, K1);
                result
            }
            Float::Compare(test) => self.binary(value, codes, Some(test.into())),
            Float::MultiplyAdd => {
                let (a, addend, b) = (self.input(operands[0]), self.input(operands[2]), self.source(operands[1]));
                let result = self.allocate(value);
                emit!(self.out, vectors.code(LOAD), result, addend);
                emit_from!(self.out, vectors.code(codes), result, a; b);
                result
            }
            _ => self.binary(value, codes, None),
        }
    }

    /// Gives each lane the word of `source` that `word` names. It uses the first vector.
    pub(super) fn permute(&mut self, result: Register, word: impl Fn(usize) -> i32, source: Source) {
        let (vectors, lanes) = (self.vectors, self.graph.chunk as i32);
        if (0..lanes).all(|lane| word(lane as usize) == lane) {
            return emit_from!(self.out, vectors.code(LOAD), result; source);
        }
        emit!(self.out, vectors.code(LOAD), vectors.register(0), self.table(|lane| word(lane) % lanes));
        emit_from!(self.out, vectors.code(PERMUTE), result, vectors.register(0); source);
    }

    /// Copies some lanes, which are known in advance. It uses `k1`.
    pub(super) fn merge(&mut self, result: Register, source: Register, lanes: u16) {
        if self.vectors.is_avx512 {
            emit!(self.out, VEX_Kmovw_kr_km16, K1, self.out.constant(&lanes.to_le_bytes()));
            emit!(self.out, LOAD[1], result, source);
            self.out.mask_last(K1, false);
        } else {
            emit!(self.out, VEX_Vpblendd_ymm_ymm_ymmm256_imm8, result, result, source, u32::from(lanes));
        }
    }
}
