//! Conversions and dot products of floats of 8, 6 and 4 bits.

use half::{bf16, f16};

use crate::execute::instruction::Shape::{self, ByteResult, ByteSource};
use crate::execute::instruction::{ConversionOp, Element, Inputs, VectorOp};
use crate::math::{BF8, E2M1, E4M3, E5M2, FP8, Format, next_random, scale_factor};
use crate::rule::{BrainHalves, Halves, Saturates, Words};

fn floats([low, high]: [f32; 2]) -> Words {
    Words { low: low.to_bits(), high: high.to_bits() }
}

fn halves([low, high]: [f32; 2]) -> Halves {
    Halves(f16::from_f32(low), f16::from_f32(high))
}

fn brain_halves([low, high]: [f32; 2]) -> BrainHalves {
    BrainHalves(bf16::from_f32(low), bf16::from_f32(high))
}

fn widen(format: Format, code: u8, scale: f32) -> f32 {
    (f64::from(format.decode(code)) * scale_factor(scale)) as f32
}

fn widen_pair(format: Format, codes: u16, scale: f32) -> [f32; 2] {
    codes.to_le_bytes().map(|code| widen(format, code, scale))
}

fn widen_nibbles(codes: u32, scale: f32) -> [f32; 2] {
    [codes as u8, codes as u8 >> 4].map(|code| widen(E2M1, code, scale))
}

fn unscaled(value: impl Into<f32>, scale: f32) -> f32 {
    (f64::from(value.into()) / scale_factor(scale)) as f32
}

fn narrow_pair<T: Into<f32>>(format: Format, values: [T; 2], scale: f32, Saturates(saturates): Saturates) -> u16 {
    u16::from_le_bytes(values.map(|value| format.encode(unscaled(value, scale), saturates)))
}

fn narrow_nibbles<T: Into<f32>>(values: [T; 2], scale: f32) -> u32 {
    let [low, high] = narrow_pair(E2M1, values, scale, Saturates(true)).to_le_bytes();
    (low | high << 4).into()
}

fn narrow_randomly(format: Format, value: impl Into<f32>, random: u32, scale: f32, saturates: Saturates) -> u32 {
    format.encode_stochastic(unscaled(value, scale), random, saturates.0).into()
}

fn narrow_nibbles_randomly<T: Into<f32>>([low, high]: [T; 2], random: u32, scale: f32) -> u32 {
    let narrow = |value, random| narrow_randomly(E2M1, value, random, scale, Saturates(true));
    narrow(low, random) | narrow(high, next_random(random)) << 4
}

fn dot(formats: [Format; 2], a: u32, b: u32, c: f32) -> f32 {
    let product = |(a, b)| f64::from(formats[0].decode(a)) * f64::from(formats[1].decode(b));
    (a.to_le_bytes().into_iter().zip(b.to_le_bytes()).map(product).sum::<f64>() + f64::from(c)) as f32
}

/// The conversions that every chip with 8-bit floats has.
macro_rules! conversions {
    ($format:ident: $widen:ident $widen_pair:ident $narrow_pair:ident $narrow_randomly:ident) => {
        rows! { VectorOp::compact;
            $widen(a: u32) -> f32 { $format.decode(a as u8) } with { shape: ByteSource, sdwa_selects_result: false };
            $widen_pair(a: u32) -> Words { floats(widen_pair($format, a as u16, 1.0)) }
                with { sdwa_selects_result: false };
            $narrow_pair(a: f32, b: f32, saturates: Saturates) -> u16 { narrow_pair($format, [a, b], 1.0, saturates) }
                with { shape: Shape::Halves };
            $narrow_randomly(a: f32, random: u32, saturates: Saturates) -> u32 {
                narrow_randomly($format, a, random, 1.0, saturates)
            } with { shape: ByteResult };
        }
    };
}

/// gfx950's, which multiply by a scale or divide by it. Each list of names is for `f32`, `f16` and `bf16`.
macro_rules! scaled_conversions {
    (
        $format:ident:
        $to_f32:ident $to_f16:ident,
        $to_f32s:ident $to_f16s:ident $to_bf16s:ident,
        $from_f32s:ident $from_f16s:ident $from_bf16s:ident,
        $from_f32:ident $from_f16:ident $from_bf16:ident
    ) => {
        rows! { VectorOp::compact;
            $to_f32(a: u32, scale: f32) -> f32 { widen($format, a as u8, scale) } with { shape: ByteSource };
            $to_f16(a: u32, scale: f32) -> f16 { f16::from_f32(widen($format, a as u8, scale)) }
                with { shape: ByteSource };
            $to_f32s(a: u16, scale: f32) -> Words { floats(widen_pair($format, a, scale)) }
                with { shape: Shape::Halves };
            $to_f16s(a: u16, scale: f32) -> Halves { halves(widen_pair($format, a, scale)) }
                with { shape: Shape::Halves };
            $to_bf16s(a: u16, scale: f32) -> BrainHalves { brain_halves(widen_pair($format, a, scale)) }
                with { shape: Shape::Halves };
            $from_f32s(a: f32, b: f32, scale: f32, saturates: Saturates) -> u16 {
                narrow_pair($format, [a, b], scale, saturates)
            } with { shape: Shape::Halves };
            $from_f16s(a: Halves, scale: f32, saturates: Saturates) -> u16 {
                narrow_pair($format, [a.0, a.1], scale, saturates)
            } with { shape: Shape::Halves };
            $from_bf16s(a: BrainHalves, scale: f32, saturates: Saturates) -> u16 {
                narrow_pair($format, [a.0, a.1], scale, saturates)
            } with { shape: Shape::Halves };
            $from_f32(a: f32, random: u32, scale: f32, saturates: Saturates) -> u32 {
                narrow_randomly($format, a, random, scale, saturates)
            } with { shape: ByteResult };
            $from_f16(a: f16, random: u32, scale: f32, saturates: Saturates) -> u32 {
                narrow_randomly($format, a, random, scale, saturates)
            } with { shape: ByteResult };
            $from_bf16(a: bf16, random: u32, scale: f32, saturates: Saturates) -> u32 {
                narrow_randomly($format, a, random, scale, saturates)
            } with { shape: ByteResult };
        }
    };
}

pub static ROWS: &[&[VectorOp]] = &[
    conversions!(FP8: v_cvt_f32_fp8 v_cvt_pk_f32_fp8 v_cvt_pk_fp8_f32 v_cvt_sr_fp8_f32),
    conversions!(BF8: v_cvt_f32_bf8 v_cvt_pk_f32_bf8 v_cvt_pk_bf8_f32 v_cvt_sr_bf8_f32),
    conversions!(E4M3: v_cvt_f32_fp8_ocp v_cvt_pk_f32_fp8_ocp v_cvt_pk_fp8_f32_ocp v_cvt_sr_fp8_f32_ocp),
    conversions!(E5M2: v_cvt_f32_bf8_ocp v_cvt_pk_f32_bf8_ocp v_cvt_pk_bf8_f32_ocp v_cvt_sr_bf8_f32_ocp),
    scaled_conversions! { E4M3:
        v_cvt_scalef32_f32_fp8 v_cvt_scalef32_f16_fp8,
        v_cvt_scalef32_pk_f32_fp8 v_cvt_scalef32_pk_f16_fp8 v_cvt_scalef32_pk_bf16_fp8,
        v_cvt_scalef32_pk_fp8_f32 v_cvt_scalef32_pk_fp8_f16 v_cvt_scalef32_pk_fp8_bf16,
        v_cvt_scalef32_sr_fp8_f32 v_cvt_scalef32_sr_fp8_f16 v_cvt_scalef32_sr_fp8_bf16
    },
    scaled_conversions! { E5M2:
        v_cvt_scalef32_f32_bf8 v_cvt_scalef32_f16_bf8,
        v_cvt_scalef32_pk_f32_bf8 v_cvt_scalef32_pk_f16_bf8 v_cvt_scalef32_pk_bf16_bf8,
        v_cvt_scalef32_pk_bf8_f32 v_cvt_scalef32_pk_bf8_f16 v_cvt_scalef32_pk_bf8_bf16,
        v_cvt_scalef32_sr_bf8_f32 v_cvt_scalef32_sr_bf8_f16 v_cvt_scalef32_sr_bf8_bf16
    },
    rows! { VectorOp::compact;
        v_cvt_scalef32_pk_f32_fp4(a: u32, scale: f32) -> Words { floats(widen_nibbles(a, scale)) }
            with { shape: ByteSource };
        v_cvt_scalef32_pk_f16_fp4(a: u32, scale: f32) -> Halves { halves(widen_nibbles(a, scale)) }
            with { shape: ByteSource };
        v_cvt_scalef32_pk_bf16_fp4(a: u32, scale: f32) -> BrainHalves { brain_halves(widen_nibbles(a, scale)) }
            with { shape: ByteSource };
        v_cvt_scalef32_pk_fp4_f32(a: f32, b: f32, scale: f32) -> u32 { narrow_nibbles([a, b], scale) }
            with { shape: ByteResult };
        v_cvt_scalef32_pk_fp4_f16(a: Halves, scale: f32) -> u32 { narrow_nibbles([a.0, a.1], scale) }
            with { shape: ByteResult };
        v_cvt_scalef32_pk_fp4_bf16(a: BrainHalves, scale: f32) -> u32 { narrow_nibbles([a.0, a.1], scale) }
            with { shape: ByteResult };
        v_cvt_scalef32_sr_pk_fp4_f32(a: Words, random: u32, scale: f32) -> u32 {
            narrow_nibbles_randomly([a.low, a.high].map(f32::from_bits), random, scale)
        } with { shape: ByteResult };
        v_cvt_scalef32_sr_pk_fp4_f16(a: Halves, random: u32, scale: f32) -> u32 {
            narrow_nibbles_randomly([a.0, a.1], random, scale)
        } with { shape: ByteResult };
        v_cvt_scalef32_sr_pk_fp4_bf16(a: BrainHalves, random: u32, scale: f32) -> u32 {
            narrow_nibbles_randomly([a.0, a.1], random, scale)
        } with { shape: ByteResult };
        // gfx12 has no SDWA, and takes a half for these.
        v_cvt_pk_f32_fp8_b16(a: u16) -> Words { floats(widen_pair(E4M3, a, 1.0)) };
        v_cvt_pk_f32_bf8_b16(a: u16) -> Words { floats(widen_pair(E5M2, a, 1.0)) };
        v_dot4_f32_fp8_fp8(a: u32, b: u32, c: f32) -> f32 { dot([E4M3, E4M3], a, b, c) };
        v_dot4_f32_fp8_bf8(a: u32, b: u32, c: f32) -> f32 { dot([E4M3, E5M2], a, b, c) };
        v_dot4_f32_bf8_fp8(a: u32, b: u32, c: f32) -> f32 { dot([E5M2, E4M3], a, b, c) };
        v_dot4_f32_bf8_bf8(a: u32, b: u32, c: f32) -> f32 { dot([E5M2, E5M2], a, b, c) };
    },
];

macro_rules! six_bits {
    ($($name:ident: $from:ident -> $to:ident, $inputs:ident;)*) => {
        &[$(ConversionOp { name: stringify!($name), from: Element::$from, to: Element::$to, inputs: Inputs::$inputs }),*]
    };
}

pub static SIX_BITS: &[ConversionOp] = six_bits! {
    v_cvt_scalef32_pk32_f32_fp6: Fp6 -> F32, Together;
    v_cvt_scalef32_pk32_f16_fp6: Fp6 -> F16, Together;
    v_cvt_scalef32_pk32_bf16_fp6: Fp6 -> Bf16, Together;
    v_cvt_scalef32_2xpk16_fp6_f32: F32 -> Fp6, Interleaved;
    v_cvt_scalef32_pk32_fp6_f16: F16 -> Fp6, Together;
    v_cvt_scalef32_pk32_fp6_bf16: Bf16 -> Fp6, Together;
    v_cvt_scalef32_sr_pk32_fp6_f32: F32 -> Fp6, Seeded;
    v_cvt_scalef32_sr_pk32_fp6_f16: F16 -> Fp6, Seeded;
    v_cvt_scalef32_sr_pk32_fp6_bf16: Bf16 -> Fp6, Seeded;
    v_cvt_scalef32_pk32_f32_bf6: Bf6 -> F32, Together;
    v_cvt_scalef32_pk32_f16_bf6: Bf6 -> F16, Together;
    v_cvt_scalef32_pk32_bf16_bf6: Bf6 -> Bf16, Together;
    v_cvt_scalef32_2xpk16_bf6_f32: F32 -> Bf6, Interleaved;
    v_cvt_scalef32_pk32_bf6_f16: F16 -> Bf6, Together;
    v_cvt_scalef32_pk32_bf6_bf16: Bf16 -> Bf6, Together;
    v_cvt_scalef32_sr_pk32_bf6_f32: F32 -> Bf6, Seeded;
    v_cvt_scalef32_sr_pk32_bf6_f16: F16 -> Bf6, Seeded;
    v_cvt_scalef32_sr_pk32_bf6_bf16: Bf16 -> Bf6, Seeded;
};
