//! The minimums and maximums that RDNA adds. They differ in what a NaN does.

use half::f16;

use crate::execute::instruction::Shape::Packed;
use crate::execute::instruction::VectorOp;
use crate::math::{max, max_number, maximum, median, min, min_number, minimum, quieted};

/// Rows that apply one function to the first two operands, and another to that and the third.
macro_rules! nested {
    ($($($name:ident: $type:ty),* = $outer:path, $inner:path;)*) => {
        rows! { VectorOp::compact; $($($name(a: $type, b: $type, c: $type) -> $type { $outer($inner(a, b), c) };)*)* }
    };
}

pub static ROWS: &[&[VectorOp]] = &[
    rows! { VectorOp::wide, compiled;
        v_min_num_f32(a: f32, b: f32) -> f32 { min_number(a, b) };
        v_max_num_f32(a: f32, b: f32) -> f32 { max_number(a, b) };
        v_min_num_f64(a: f64, b: f64) -> f64 { min_number(a, b) };
        v_max_num_f64(a: f64, b: f64) -> f64 { max_number(a, b) };
    },
    rows! { VectorOp::compact;
        v_min_num_f16(a: f16, b: f16) -> f16 { min_number(a, b) };
        v_max_num_f16(a: f16, b: f16) -> f16 { max_number(a, b) };
        v_minimum_f16(a: f16, b: f16) -> f16 { minimum(a, b) };
        v_maximum_f16(a: f16, b: f16) -> f16 { maximum(a, b) };
        v_minimum_f32(a: f32, b: f32) -> f32 { minimum(a, b) };
        v_maximum_f32(a: f32, b: f32) -> f32 { maximum(a, b) };
        v_minimum_f64(a: f64, b: f64) -> f64 { minimum(a, b) };
        v_maximum_f64(a: f64, b: f64) -> f64 { maximum(a, b) };
        v_med3_num_f16(a: f16, b: f16, c: f16) -> f16 { median(quieted(a), quieted(b), quieted(c)) };
        v_med3_num_f32(a: f32, b: f32, c: f32) -> f32 { median(quieted(a), quieted(b), quieted(c)) };
        v_pk_min_num_f16(a: f16, b: f16) -> f16 { min_number(a, b) } with { shape: Packed };
        v_pk_max_num_f16(a: f16, b: f16) -> f16 { max_number(a, b) } with { shape: Packed };
        v_pk_minimum_f16(a: f16, b: f16) -> f16 { minimum(a, b) } with { shape: Packed };
        v_pk_maximum_f16(a: f16, b: f16) -> f16 { maximum(a, b) } with { shape: Packed };
        v_pk_minimum3_f16(a: f16, b: f16, c: f16) -> f16 { minimum(minimum(a, b), c) } with { shape: Packed };
        v_pk_maximum3_f16(a: f16, b: f16, c: f16) -> f16 { maximum(maximum(a, b), c) } with { shape: Packed };
    },
    nested! {
        v_minmax_i32: i32, v_minmax_u32: u32 = Ord::max, Ord::min;
        v_maxmin_i32: i32, v_maxmin_u32: u32 = Ord::min, Ord::max;
        v_minmax_f16: f16, v_minmax_f32: f32 = max, min;
        v_maxmin_f16: f16, v_maxmin_f32: f32 = min, max;
        v_min3_num_f16: f16, v_min3_num_f32: f32 = min_number, min_number;
        v_max3_num_f16: f16, v_max3_num_f32: f32 = max_number, max_number;
        v_minmax_num_f16: f16, v_minmax_num_f32: f32 = max_number, min_number;
        v_maxmin_num_f16: f16, v_maxmin_num_f32: f32 = min_number, max_number;
        v_minimum3_f16: f16, v_minimum3_f32: f32 = minimum, minimum;
        v_maximum3_f16: f16, v_maximum3_f32: f32 = maximum, maximum;
        v_minimummaximum_f16: f16, v_minimummaximum_f32: f32 = maximum, minimum;
        v_maximumminimum_f16: f16, v_maximumminimum_f32: f32 = minimum, maximum;
    },
];
