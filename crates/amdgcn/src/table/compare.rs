//! Vector comparisons. Each has a `v_cmpx` twin that also writes EXEC.

use half::f16;

use crate::execute::instruction::{Shape, VectorOp};
use crate::math::is_in_class;
use crate::rule::Words;

/// The rows `v_cmp_*_$type`, and their twins.
macro_rules! comparisons {
    ($type:ident, $make:ident $how:ident, $parameters:tt; $($condition:ident $body:block)*) => {
        &[$(
            comparisons!(@row "v_cmp_", Plain, $make $how, $condition $type $parameters $body),
            comparisons!(@row "v_cmpx_", WritesExec, compact $how, $condition $type $parameters $body),
        )*]
    };
    (@row $prefix:literal, $shape:ident, $make:ident $how:ident, $condition:ident $type:ident $parameters:tt $body:block) => {{
        rule!($condition $parameters -> bool $body);
        let name = concat!($prefix, stringify!($condition), "_", stringify!($type));
        VectorOp { shape: Shape::$shape, symbolic: twin!($how $parameters -> bool $body), ..VectorOp::$make::<$condition>(name) }
    }};
}

macro_rules! tables {
    (floats: $($float:ident $float_make:ident $how:ident),*; integers: $($integer:ident: $type:ident $make:ident),*;) => {
        &[
            $(
                comparisons! { $float, $float_make $how, (a: $float, b: $float);
                    lt { a < b }
                    eq { a == b }
                    le { a <= b }
                    gt { a > b }
                    lg { (a < b) | (a > b) }
                    ge { a >= b }
                    o { !(a.is_nan() | b.is_nan()) }
                    u { a.is_nan() | b.is_nan() }
                    nge { !a.ge(&b) }
                    nlg { !((a < b) | (a > b)) }
                    ngt { !a.gt(&b) }
                    nle { !a.le(&b) }
                    neq { a != b }
                    nlt { !a.lt(&b) }
                },
                comparisons! { $float, compact interpreted, (_: $float, _: $float);
                    f { false }
                    tru { true }
                },
                comparisons! { $float, $float_make $how, (a: $float, classes: u32);
                    class { is_in_class(a, classes) }
                },
            )*
            // From gfx11 on, the classes are a 16-bit operand.
            rows! { VectorOp::compact;
                v_cmp_class_f16_b16(a: f16, classes: u16) -> bool { is_in_class(a, classes.into()) };
            },
            $(
                comparisons! { $integer, $make compiled, (a: $type, b: $type);
                    lt { a < b }
                    eq { a == b }
                    le { a <= b }
                    gt { a > b }
                    ne { a != b }
                    ge { a >= b }
                },
                comparisons! { $integer, compact interpreted, (_: $type, _: $type);
                    f { false }
                    t { true }
                },
            )*
        ]
    };
}

pub static ROWS: &[&[VectorOp]] = tables! {
    floats: f16 compact compiled, f32 wide compiled, f64 wide compiled;
    integers: i16: i16 wide, u16: u16 wide, i32: i32 wide, u32: u32 wide, i64: i64 wide, u64: Words wide;
};
