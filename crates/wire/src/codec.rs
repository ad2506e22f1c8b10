//! The encoding: little-endian numbers, lists led by their length, variants led by their tag.
//!
//! It is written here because the library is built a second time inside the binary's build script, where a derive
//! macro and its parser would be most of the work.

use std::fmt;

/// The most bytes that a message may take.
pub const LONGEST_MESSAGE: usize = 1 << 20;

/// Bytes that are no message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a malformed message")
    }
}

impl std::error::Error for Malformed {}

/// A value that can be sent.
pub trait Wire: Sized {
    /// Appends the value.
    fn put(&self, out: &mut Vec<u8>);

    /// Takes a value from the front of `input`. Every value takes at least a byte.
    fn take(input: &mut &[u8]) -> Result<Self, Malformed>;

    /// Appends several values.
    fn put_all(values: &[Self], out: &mut Vec<u8>) {
        values.iter().for_each(|value| value.put(out));
    }

    /// Takes `count` values, allocating only for those that are there.
    fn take_all(count: usize, input: &mut &[u8]) -> Result<Vec<Self>, Malformed> {
        (0..count).map(|_| Self::take(input)).collect()
    }
}

/// The bytes to send for `message`.
pub fn frame(message: &impl Wire) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(256);
    bytes.extend([0; 4]);
    message.put(&mut bytes);
    let length = u32::try_from(bytes.len() - 4).unwrap_or(u32::MAX);
    bytes[..4].copy_from_slice(&length.to_le_bytes());
    bytes
}

/// The message at the front of `bytes` and how many it took, or `None` if it has not all arrived.
pub fn unframe<T: Wire>(bytes: &[u8]) -> Result<Option<(T, usize)>, Malformed> {
    let Some((length, rest)) = bytes.split_first_chunk() else { return Ok(None) };
    let length = u32::from_le_bytes(*length) as usize;
    if length > LONGEST_MESSAGE {
        return Err(Malformed);
    }
    let Some(mut body) = rest.get(..length) else { return Ok(None) };
    let message = T::take(&mut body)?;
    if body.is_empty() { Ok(Some((message, 4 + length))) } else { Err(Malformed) }
}

impl Wire for u8 {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    fn take(input: &mut &[u8]) -> Result<u8, Malformed> {
        input.split_off_first().copied().ok_or(Malformed)
    }

    fn put_all(values: &[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(values);
    }

    fn take_all(count: usize, input: &mut &[u8]) -> Result<Vec<u8>, Malformed> {
        input.split_off(..count).map(<[u8]>::to_vec).ok_or(Malformed)
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Wire for $number {
            fn put(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_le_bytes());
            }

            fn take(input: &mut &[u8]) -> Result<Self, Malformed> {
                let (bytes, rest) = input.split_first_chunk().ok_or(Malformed)?;
                *input = rest;
                Ok(Self::from_le_bytes(*bytes))
            }
        }
    )*};
}

numbers!(u32, u64);

impl Wire for bool {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }

    fn take(input: &mut &[u8]) -> Result<bool, Malformed> {
        u8::take(input)?.try_into().map_err(|_| Malformed)
    }
}

impl<T: Wire> Wire for [T; 3] {
    fn put(&self, out: &mut Vec<u8>) {
        T::put_all(self, out);
    }

    fn take(input: &mut &[u8]) -> Result<Self, Malformed> {
        Ok([T::take(input)?, T::take(input)?, T::take(input)?])
    }
}

fn put_list<T: Wire>(values: &[T], out: &mut Vec<u8>) {
    u32::try_from(values.len()).unwrap_or(u32::MAX).put(out);
    T::put_all(values, out);
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        put_list(self, out);
    }

    fn take(input: &mut &[u8]) -> Result<Self, Malformed> {
        T::take_all(u32::take(input)? as usize, input)
    }
}

impl Wire for String {
    fn put(&self, out: &mut Vec<u8>) {
        put_list(self.as_bytes(), out);
    }

    fn take(input: &mut &[u8]) -> Result<String, Malformed> {
        String::from_utf8(Vec::take(input)?).map_err(|_| Malformed)
    }
}

/// Declares a struct that is sent field by field.
macro_rules! record {
    ($(#[$meta:meta])* pub struct $name:ident { $($(#[$doc:meta])* pub $field:ident: $kind:ty,)* }) => {
        #[derive(Clone, Debug, PartialEq, Eq)]
        $(#[$meta])*
        pub struct $name { $($(#[$doc])* pub $field: $kind,)* }

        impl $crate::Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $($crate::Wire::put(&self.$field, out);)*
            }

            fn take(input: &mut &[u8]) -> Result<Self, $crate::Malformed> {
                Ok(Self { $($field: $crate::Wire::take(input)?,)* })
            }
        }
    };
}

/// Declares an enum that is sent as its variant's position, then that variant's fields.
macro_rules! choice {
    ($(#[$meta:meta])* pub enum $name:ident {
        $($(#[$doc:meta])* $variant:ident $({ $($field:ident: $kind:ty),* })?,)*
    }) => {
        #[derive(Clone, Debug, PartialEq, Eq)]
        $(#[$meta])*
        pub enum $name {
            $($(#[$doc])* $variant $({ $(#[doc = "See the variant."] $field: $kind),* })?,)*
        }

        const _: () = {
            enum Tag { $($variant,)* }

            impl $crate::Wire for $name {
                fn put(&self, out: &mut Vec<u8>) {
                    match self {
                        $(Self::$variant $({ $($field),* })? => {
                            out.push(Tag::$variant as u8);
                            $($($crate::Wire::put($field, out);)*)?
                        })*
                    }
                }

                fn take(input: &mut &[u8]) -> Result<Self, $crate::Malformed> {
                    let tag = u8::take(input)?;
                    $(if tag == Tag::$variant as u8 {
                        return Ok(Self::$variant $({ $($field: $crate::Wire::take(input)?),* })?);
                    })*
                    Err($crate::Malformed)
                }
            }
        };
    };
}

pub(crate) use {choice, record};
