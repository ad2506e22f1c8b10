//! What each instruction does: one row a mnemonic, whichever chips have it and however they encode it.
//!
//! A row of arithmetic says what one lane does. Its parameter types say how wide the operands are and how constants
//! and modifiers apply to them; masks, operands and modifiers are handled in [`crate::execute`].

/// Defines the [`Rule`] `$name`.
macro_rules! rule {
    ($name:ident($($parameter:tt: $type:ty),*) -> $out:ty $body:block) => {
        #[allow(non_camel_case_types, reason = "profiles then show the instruction's own name")]
        struct $name;

        impl $crate::rule::Rule for $name {
            type In = ($($type,)*);
            type Out = $out;

            #[inline(always)]
            fn apply(($($parameter,)*): Self::In) -> $out $body
        }
    };
}

/// A rule's [twin](crate::symbolic) if it is `compiled`, and none if it is `interpreted`.
macro_rules! twin {
    (interpreted $($rule:tt)*) => { None };
    (compiled ($($parameter:tt: $type:ty),*) -> $out:ty $body:block) => {
        Some(|operands| operands.apply(lanedb_jit::symbolic_closure!(|($($parameter,)*): ($($type,)*)| -> $out $body)))
    };
}

/// Rows of arithmetic. `$make` turns a rule into a row, `clamped` gives what the instruction does with its clamp bit
/// set, and `with` sets the row's other fields. The bodies of `compiled` rows must keep to what can have a twin.
macro_rules! rows {
    ($op:ident::$make:ident; $($rows:tt)*) => { rows! { $op::$make, interpreted; $($rows)* } };
    ($op:ident::$make:ident, $how:ident; $(
        $name:ident $parameters:tt -> $out:ty $body:block
        $(clamped $clamped:block)?
        $(with { $($field:ident: $value:expr),* })?;
    )*) => {
        &[$({
            rule!($name $parameters -> $out $body);
            $op {
                $(clamped: {
                    rule!(clamped $parameters -> $out $clamped);
                    Some($crate::execute::vector::portable::<clamped>)
                },)?
                $($($field: $value,)*)?
                symbolic: twin!($how $parameters -> $out $body),
                ..$op::$make::<$name>(stringify!($name))
            }
        }),*]
    };
}

mod compare;
mod control;
mod convert;
mod float;
mod integer;
mod local;
mod matrix;
mod memory;
mod moves;
mod ordering;
mod packed;
mod scalar;
mod small_floats;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub use self::matrix::mixed;
use crate::execute::instruction::{ConversionOp, MatrixOp, MemoryOp, ScalarOp, VectorOp};

/// A row of any kind.
#[derive(Clone, Copy)]
pub enum Meaning {
    Scalar(&'static ScalarOp),
    Vector(&'static VectorOp),
    Matrix(&'static MatrixOp),
    Conversion(&'static ConversionOp),
    Memory(&'static MemoryOp),
}

/// The row with this name.
pub fn find(name: &str) -> Option<Meaning> {
    fn all<T, const N: usize>(tables: [&'static [&'static [T]]; N]) -> impl Iterator<Item = &'static T> {
        tables.into_iter().flatten().copied().flatten()
    }
    static INDEX: LazyLock<FxHashMap<&str, Meaning>> = LazyLock::new(|| {
        let vector = all([integer::ROWS, float::ROWS, convert::ROWS, compare::ROWS, packed::ROWS]).chain(all([
            moves::ROWS,
            ordering::ROWS,
            small_floats::ROWS,
        ]));
        (all([scalar::ROWS, control::ROWS]).map(|op| (op.name, Meaning::Scalar(op))))
            .chain(vector.map(|op| (op.name, Meaning::Vector(op))))
            .chain(all([memory::ROWS, local::ROWS]).map(|op| (op.name, Meaning::Memory(op))))
            .chain(all([matrix::ROWS]).map(|op| (op.name, Meaning::Matrix(op))))
            .chain(small_floats::SIX_BITS.iter().map(|op| (op.name, Meaning::Conversion(op))))
            .collect()
    });
    INDEX.get(name).copied()
}

#[cfg(test)]
mod tests {
    use lanedb_jit::{Base, Exit, Place, Symbol, Trace, Vectors};

    use super::*;
    use crate::symbolic::Operands;

    /// One that doesn't would be left to the interpreter, and only be slower.
    #[test]
    fn every_twin_gives_code() {
        let vector = [integer::ROWS, float::ROWS, convert::ROWS, compare::ROWS, packed::ROWS, ordering::ROWS].concat();
        let vector = vector.into_iter().flatten().map(|op| (op.name, op.symbolic));
        let twins = vector.chain(scalar::ROWS.iter().copied().flatten().map(|op| (op.name, op.symbolic)));
        for (name, twin) in twins.filter_map(|(name, twin)| Some((name, twin?))) {
            let mut trace = Trace::new(Vectors::AVX2, 64);
            let mut row = |index: i32| trace.read_row(Place { base: Base::Pointer(0), offset: 256 * index });
            let bits = [0, 2, 4].map(|first| Symbol::join([row(first), row(first + 1)]));
            trace.activate(Symbol::constant(u64::MAX), Exit { token: 0, link: None });
            let (result, flag) =
                twin(Operands { bits, flag: trace.lanes_of(Symbol::constant(5)), lane: trace.lane_numbers() });
            assert!(!result.is_unknown() && !flag.is_unknown(), "{name}");
        }
    }
}
