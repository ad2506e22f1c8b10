//! The types that a symbol can stand for.

/// How a type's bits are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
    Truth,
}

/// A primitive type. In the graph, an integer of fewer than 32 bits is extended to 32, and nothing further.
pub trait Number: Copy {
    #[doc(hidden)]
    const KIND: Kind;
    #[doc(hidden)]
    const SIZE: u32;
    /// The unsigned integer of the same size.
    type Bits: Number;

    /// Its bits in the graph.
    fn to_graph(self) -> u64;
}

macro_rules! numbers {
    ($($type:ty: $kind:ident, $bits:ty, $convert:expr;)*) => {$(
        impl Number for $type {
            const KIND: Kind = Kind::$kind;
            const SIZE: u32 = <$bits>::BITS;
            type Bits = $bits;

            fn to_graph(self) -> u64 {
                $convert(self).into()
            }
        }
    )*};
}

numbers! {
    bool: Truth, u8, u32::from;
    u8: Unsigned, u8, u32::from;
    u16: Unsigned, u16, u32::from;
    u32: Unsigned, u32, u64::from;
    u64: Unsigned, u64, u64::to_le;
    i8: Signed, u8, |value| i32::from(value).cast_unsigned();
    i16: Signed, u16, |value| i32::from(value).cast_unsigned();
    i32: Signed, u32, i32::cast_unsigned;
    i64: Signed, u64, i64::cast_unsigned;
    half::f16: Float, u16, half::f16::to_bits;
    f32: Float, u32, f32::to_bits;
    f64: Float, u64, f64::to_bits;
}
