//! Vector comparisons. Each has a `v_cmpx` twin that also writes EXEC.

use half::f16;

use super::math::is_in_class;
use super::rule::Words;
use super::{Encoding, Key, Shape, VectorOp};

/// The rows `v_cmp_*_$type` from opcode `$first` on, and their twins `$twin` opcodes later.
macro_rules! comparisons {
    ($first:literal + $twin:literal, $type:ident, $make:ident, $parameters:tt;
        $($offset:literal $condition:ident $body:block)*) => {
        &[$(
            comparisons!(@row $first + $offset, "v_cmp_", Plain, $make, $condition $type $parameters $body),
            comparisons!(
                @row $first + $offset + $twin, "v_cmpx_", WritesExec, compact, $condition $type $parameters $body
            ),
        )*]
    };
    (@row $number:expr, $prefix:literal, $shape:ident, $make:ident, $condition:ident $type:ident $parameters:tt
        $body:block) => {{
        rule!($condition $parameters -> bool $body);
        let name = concat!($prefix, stringify!($condition), "_", stringify!($type));
        let key = Key { encoding: Encoding::Vopc, number: $number, name };
        VectorOp { shape: Shape::$shape, ..VectorOp::$make::<$condition>(key) }
    }};
}

macro_rules! tables {
    (
        floats: $($float_first:literal $float_class:literal $float:ident $float_make:ident),*;
        integers: $($first:literal $integer:ident: $type:ident $make:ident),*;
    ) => {
        &[
            $(
                comparisons! { $float_first + 0x10, $float, $float_make, (a: $float, b: $float);
                    0x1 lt { a < b }
                    0x2 eq { a == b }
                    0x3 le { a <= b }
                    0x4 gt { a > b }
                    0x5 lg { (a < b) | (a > b) }
                    0x6 ge { a >= b }
                    0x7 o { !(a.is_nan() | b.is_nan()) }
                    0x8 u { a.is_nan() | b.is_nan() }
                    0x9 nge { !a.ge(&b) }
                    0xa nlg { !((a < b) | (a > b)) }
                    0xb ngt { !a.gt(&b) }
                    0xc nle { !a.le(&b) }
                    0xd neq { a != b }
                    0xe nlt { !a.lt(&b) }
                },
                comparisons! { $float_first + 0x10, $float, compact, (_: $float, _: $float);
                    0x0 f { false }
                    0xf tru { true }
                },
                comparisons! { $float_class + 1, $float, $float_make, (a: $float, classes: u32);
                    0 class { is_in_class(a, classes) }
                },
            )*
            $(
                comparisons! { $first + 0x10, $integer, $make, (a: $type, b: $type);
                    0x1 lt { a < b }
                    0x2 eq { a == b }
                    0x3 le { a <= b }
                    0x4 gt { a > b }
                    0x5 ne { a != b }
                    0x6 ge { a >= b }
                },
                comparisons! { $first + 0x10, $integer, compact, (_: $type, _: $type);
                    0x0 f { false }
                    0x7 t { true }
                },
            )*
        ]
    };
}

pub static ROWS: &[&[VectorOp]] = tables! {
    floats: 0x20 0x14 f16 compact, 0x40 0x10 f32 wide, 0x60 0x12 f64 wide;
    integers: 0xa0 i16: i16 wide, 0xa8 u16: u16 wide, 0xc0 i32: i32 wide, 0xc8 u32: u32 wide, 0xe0 i64: i64 wide,
        0xe8 u64: Words wide;
};
