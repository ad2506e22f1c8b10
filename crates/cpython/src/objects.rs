//! What an object is.

use std::iter::successors;

use crate::{Array, Reader, Tensor};

const MOST_BASES: usize = 64;
const LONGEST_NAME: u64 = 4096;
/// The most characters of a string that are read.
const LONGEST_TEXT: u64 = 1 << 20;
/// The most 30-bit digits of an integer that are turned into text.
const MOST_DIGITS: u64 = 500;

/// An object. Those inside it are given by their addresses.
#[derive(Clone, Debug)]
pub enum Object {
    /// `None`.
    None,
    /// `True` or `False`.
    Bool(bool),
    /// An `int` that fits.
    Integer(i128),
    /// A `float`.
    Float(f64),
    /// A `complex`.
    Complex([f64; 2]),
    /// The start of a `str`, and its whole length.
    Text(String, u64),
    /// The start of a `bytes` or a `bytearray`, and its whole length.
    Bytes(Vec<u8>, u64),
    /// A collection other than a `dict`.
    Items(Collection, Vec<u64>),
    /// A `dict`'s keys and values.
    Dict(Vec<(u64, u64)>),
    /// A NumPy array, or one of NumPy's numbers as an array of no dimensions.
    Array(Array),
    /// A PyTorch tensor.
    Tensor(Tensor),
    /// Something that is fully described by this text.
    Described(String),
    /// Anything else, which may have [attributes](Reader::attributes).
    Instance,
}

/// A kind of collection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    /// `[1, 2]`.
    List,
    /// `(1, 2)`.
    Tuple,
    /// `{1, 2}`.
    Set,
}

impl Reader<'_> {
    /// The name of an object's class.
    pub fn class(&self, object: u64) -> Option<String> {
        self.class_name(self.word(object, 8)?)
    }

    pub(crate) fn class_name(&self, class: u64) -> Option<String> {
        self.c_string(self.word(class, 24)?)
    }

    /// An object's class, and the bases that it takes its layout from.
    pub(crate) fn classes(&self, object: u64) -> Vec<u64> {
        successors(self.pointer(object, 8), |&class| self.pointer(class, 256)).take(MOST_BASES).collect()
    }

    /// What is at `object`.
    pub fn object(&self, object: u64) -> Option<Object> {
        let float = |offset| self.word(object, offset).map(f64::from_bits);
        for class in self.classes(object) {
            return Some(match self.class_name(class)?.as_str() {
                "NoneType" => Object::None,
                "bool" => Object::Bool(self.digits(object)?.1.iter().any(|&digit| digit != 0)),
                "int" => self.integer(object)?,
                "float" => Object::Float(float(16)?),
                "complex" => Object::Complex([float(16)?, float(24)?]),
                "str" => Object::Text(self.text(object, LONGEST_TEXT)?, self.word(object, 16)?),
                "bytes" => self.binary(object, object.wrapping_add(32))?,
                "bytearray" => self.binary(object, self.word(object, 40)?)?,
                "tuple" => Object::Items(Collection::Tuple, self.tuple_items(object)?),
                "list" => {
                    Object::Items(Collection::List, self.words(self.word(object, 24)?, 0, self.word(object, 16)?)?)
                }
                "set" | "frozenset" => Object::Items(Collection::Set, self.set_items(object)?),
                "dict" => Object::Dict(self.entries(object)?),
                "range" => Object::Described(self.range(object)?),
                "type" => Object::Described(format!("<class '{}'>", self.class_name(object)?)),
                "function" => {
                    let name = self.word(object, 40)?;
                    Object::Described(format!("<function {}>", self.name(name)?))
                }
                "module" => {
                    Object::Described(format!("<module '{}'>", self.name(self.attribute(object, "__name__")?)?))
                }
                "numpy.ndarray" => self.ndarray(object).map_or(Object::Instance, Object::Array),
                "torch._C.TensorBase" | "torch._C._TensorBase" => {
                    self.tensor(object).map_or(Object::Instance, Object::Tensor)
                }
                "object" => self.wrapper(object).map_or(Object::Instance, Object::Described),
                name => match Array::of_scalar(name, object) {
                    Some(scalar) => Object::Array(scalar),
                    None => continue,
                },
            });
        }
        None
    }

    /// Whether an `int` is negative, and its digits of 30 bits, the lowest first.
    fn digits(&self, object: u64) -> Option<(bool, Vec<u32>)> {
        let size = self.word(object, 16)?;
        let (negative, count) =
            if self.since(12) { (size & 3 == 2, size >> 3) } else { ((size as i64) < 0, (size as i64).unsigned_abs()) };
        let bytes = self.bytes(object, 24, count.checked_mul(4)?)?;
        Some((negative, bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()))
    }

    pub(crate) fn integer(&self, object: u64) -> Option<Object> {
        let (negative, mut digits) = self.digits(object)?;
        if digits.len() <= 4 {
            let size = digits.iter().rev().fold(0, |size, &digit| size << 30 | i128::from(digit));
            return Some(Object::Integer(if negative { -size } else { size }));
        }
        if digits.len() as u64 > MOST_DIGITS {
            return Some(Object::Described(format!("<int of about {} bits>", 30 * digits.len())));
        }
        let mut decimal = Vec::new();
        while digits.iter().any(|&digit| digit != 0) {
            let remainder = digits.iter_mut().rev().fold(0, |remainder: u64, digit| {
                let both = (remainder << 30) + u64::from(*digit);
                *digit = (both / 10) as u32;
                both % 10
            });
            decimal.push(char::from(b'0' + remainder as u8));
        }
        Some(Object::Described(decimal.into_iter().chain(negative.then_some('-')).rev().collect()))
    }

    /// What a decorator such as `njit` has made of a function. Its attributes are the library's business.
    fn wrapper(&self, object: u64) -> Option<String> {
        let (_, wrapped) = self.attributes(object).into_iter().find(|(name, _)| name == "__wrapped__")?;
        let name = (self.class(wrapped)? == "function").then(|| self.name(self.word(wrapped, 40)?))??;
        Some(format!("<{} of {name}>", self.class(object)?))
    }

    fn range(&self, object: u64) -> Option<String> {
        let bound = |offset| match self.integer(self.word(object, offset)?)? {
            Object::Integer(bound) => Some(bound),
            _ => None,
        };
        let (start, stop, step) = (bound(16)?, bound(24)?, bound(32)?);
        Some(if step == 1 { format!("range({start}, {stop})") } else { format!("range({start}, {stop}, {step})") })
    }

    fn binary(&self, object: u64, start: u64) -> Option<Object> {
        let length = self.word(object, 16)?;
        Some(Object::Bytes(self.bytes(start, 0, length.min(LONGEST_TEXT))?, length))
    }

    pub(crate) fn byte_string(&self, object: u64) -> Option<Vec<u8>> {
        self.bytes(object, 32, self.word(object, 16)?)
    }

    pub(crate) fn tuple_items(&self, tuple: u64) -> Option<Vec<u64>> {
        self.words(tuple, self.pick([24, 24, 24, 24, 32]), self.word(tuple, 16)?)
    }

    /// The table has pairs of a key and its hash. A key that has been removed leaves a hash of -1.
    fn set_items(&self, set: u64) -> Option<Vec<u64>> {
        let table = self.words(self.word(set, 40)?, 0, self.word(set, 32)?.checked_add(1)?.checked_mul(2)?)?;
        let used = table.as_chunks().0.iter().filter(|&&[key, hash]| key != 0 && hash != u64::MAX);
        Some(used.map(|&[key, _]| key).collect())
    }

    /// A `str` that names something.
    pub(crate) fn name(&self, object: u64) -> Option<String> {
        self.text(object, LONGEST_NAME)
    }

    fn text(&self, object: u64, most: u64) -> Option<String> {
        let state = self.byte(object, 32)?;
        let (width, is_compact, is_ascii) = (usize::from((state >> 2) & 7), state & 0x20 != 0, state & 0x40 != 0);
        let header = if self.since(12) { [56, 40] } else { [72, 48] }[usize::from(is_compact && is_ascii)];
        let start = if is_compact { object.wrapping_add(header) } else { self.word(object, header)? };
        matches!(width, 1 | 2 | 4).then_some(())?;
        Some(decode_text(&self.bytes(start, 0, self.word(object, 16)?.min(most) * width as u64)?, width))
    }

    pub(crate) fn c_string(&self, start: u64) -> Option<String> {
        const BLOCK: u64 = 64;
        let mut bytes = Vec::new();
        while !bytes.contains(&0) && (bytes.len() as u64) < LONGEST_NAME {
            // No read crosses into a page that the string may not reach.
            let at = start.wrapping_add(bytes.len() as u64);
            bytes.extend(self.bytes(at, 0, BLOCK - at % BLOCK)?);
        }
        Some(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?).into_owned())
    }
}

/// The text of code points that are `width` bytes each, as both CPython and Numba keep it.
pub fn decode_text(bytes: &[u8], width: usize) -> String {
    let point = |unit: &[u8]| unit.iter().rev().fold(0, |point, &byte| point << 8 | u32::from(byte));
    bytes.chunks_exact(width).map(|unit| char::from_u32(point(unit)).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}
