//! Values, and where they live.

use std::ops::Range;
use std::sync::Arc;

use lanedb_machine::{Address, Space};
use lanedb_symbols::{Location, Type, TypeKind};

use crate::number::{Number, Numeric, extend, little_endian};
use crate::types::{Primitive, TypeExt};
use crate::{Error, Result};

/// A typed value. One that lives in the program is not read until an evaluator fetches it.
#[derive(Clone, Debug)]
pub struct Value {
    pub(crate) ty: Type,
    pub(crate) storage: Storage,
    /// Which bits of the storage are the value, if it is a bit-field.
    pub(crate) bits: Option<BitField>,
    /// The bytes of a fetched value, and where it starts in them. Its parts share them.
    contents: Option<(Arc<Contents>, usize)>,
    /// Whether it is from the history, which can't be assigned to.
    pub(crate) frozen: bool,
    /// Whether it is, or was reached by, a pointer that the user wrote as `generic#`. The program's own pointers are
    /// generic too, but are shown with no prefix.
    pub(crate) spelled_generic: bool,
}

/// Where a value is kept.
#[derive(Clone, Debug)]
pub(crate) enum Storage {
    /// It was computed.
    Nowhere,
    Memory(Address),
    /// In registers or pieces, as seen from `depth` frames out.
    Frame {
        location: Location,
        offset: usize,
        depth: usize,
    },
    /// In a convenience variable: all of it, or from an offset.
    Convenience {
        name: String,
        offset: Option<usize>,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct BitField {
    /// Less than 8.
    pub shift: u32,
    /// At most 120.
    pub width: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Contents {
    pub bytes: Vec<u8>,
    pub gaps: Vec<(Range<usize>, Gap)>,
}

/// Why bytes of a value are missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// The compiler didn't keep them.
    OptimizedOut,
    /// They are a pointer to something that has no address.
    SyntheticPointer,
    /// They are a caller's register, which its callee overwrote.
    NotSaved,
    /// They don't exist here, as `threadIdx` doesn't on the host.
    Unavailable,
    /// They are a Python variable that has not been given a value yet.
    Unassigned,
    /// They are the zeros of a Numba variable, which it holds both before it is given a value and if that is 0.
    ZeroOrUnassigned,
}

/// A variable or member, or the reason that it can't be found.
#[derive(Clone, Debug)]
pub struct NamedValue {
    /// Its name.
    pub name: String,
    /// Its value, which may not have been fetched.
    pub value: Result<Value>,
}

impl BitField {
    /// How many bytes the bits touch.
    pub fn span(self) -> usize {
        (self.shift + self.width).div_ceil(8) as usize
    }
}

impl Value {
    pub(crate) fn lazy(ty: Type, storage: Storage) -> Value {
        Value { ty, storage, bits: None, contents: None, frozen: false, spelled_generic: false }
    }

    /// The value at `address`.
    pub fn at(ty: Type, address: Address) -> Value {
        Value::lazy(ty, Storage::Memory(address))
    }

    /// A value that lives nowhere.
    pub fn from_bytes(ty: Type, bytes: Vec<u8>) -> Value {
        Value::lazy(ty, Storage::Nowhere).with_contents(Contents { bytes, gaps: Vec::new() })
    }

    /// `number` converted to `ty`, which is a scalar type.
    pub fn from_number(ty: Type, number: Number) -> Value {
        let bytes = Numeric::of(&ty).map(|numeric| numeric.encode(number)).unwrap_or_default();
        let size = ty.size().unwrap_or(0).min(16) as usize;
        Value::from_bytes(ty, bytes[..size].to_vec())
    }

    pub(crate) fn from_integer(ty: Type, value: impl Into<i128>) -> Value {
        Value::from_number(ty, Number::Integer(value.into()))
    }

    /// A small value that has a type and no bytes.
    pub(crate) fn missing(ty: Type, gap: Gap) -> Value {
        let size = ty.size().unwrap_or(0) as usize;
        Value::lazy(ty, Storage::Nowhere).with_contents(Contents { bytes: vec![0; size], gaps: vec![(0..size, gap)] })
    }

    /// A value of which the compiler kept nothing.
    pub fn optimized_out(ty: Type) -> Value {
        Value::lazy(ty, Storage::Frame { location: Location::OptimizedOut, offset: 0, depth: 0 })
    }

    /// What a convenience variable holds before it is set.
    pub fn void() -> Value {
        Value::from_bytes(Type::void(), Vec::new())
    }

    /// An `int`.
    pub fn int(value: i32) -> Value {
        Value::from_integer(Primitive::Int.ty(), value)
    }

    /// A `long`.
    pub fn long(value: i64) -> Value {
        Value::from_integer(Primitive::Long.ty(), value)
    }

    /// A pointer to the `target` at `address`.
    pub fn pointer(target: &Type, address: Address) -> Value {
        Value::from_integer(crate::types::pointer_to(target, address.space), address.offset)
    }

    /// A C string.
    pub fn string(text: impl AsRef<[u8]>) -> Value {
        let bytes = [text.as_ref(), &[0]].concat();
        Value::from_bytes(Primitive::Char.ty().array(Some(bytes.len() as u64)), bytes)
    }

    pub(crate) fn with_contents(self, contents: Contents) -> Value {
        Value { contents: Some((Arc::new(contents), 0)), ..self }
    }

    /// The value of a bit-field, given the bytes that it touches.
    pub(crate) fn with_bits_of(self, field: BitField, bytes: &[u8], gap: Option<Gap>) -> Value {
        let signed = matches!(Numeric::of(&self.ty), Some(Numeric::Integer { signed: true, .. }));
        let size = self.ty.size().unwrap_or(0).min(16) as usize;
        let bytes = extend(little_endian(bytes) >> field.shift, field.width, signed).to_le_bytes()[..size].to_vec();
        self.with_contents(Contents { bytes, gaps: gap.map(|gap| (0..size, gap)).into_iter().collect() })
    }

    pub(crate) fn frozen(self) -> Value {
        Value { frozen: true, ..self }
    }

    pub(crate) fn spelled_generic(self, spelled_generic: bool) -> Value {
        Value { spelled_generic, ..self }
    }

    /// `error`, with any address in it as the user would write it.
    pub(crate) fn own_error(&self, error: Error) -> Error {
        if self.spelled_generic { error } else { error.without_generic_prefix() }
    }

    pub(crate) fn stored_in(self, storage: Storage) -> Value {
        Value { storage, ..self }
    }

    /// The same bytes as a result, which can't be assigned to.
    pub(crate) fn detached(self) -> Value {
        Value { storage: Storage::Nowhere, bits: None, frozen: false, ..self }
    }

    /// Its type.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// Where it is, if that is in memory.
    pub fn address(&self) -> Option<Address> {
        match self.storage {
            Storage::Memory(address) => Some(address),
            _ => None,
        }
    }

    /// Whether its bytes have been read.
    pub fn is_fetched(&self) -> bool {
        self.contents.is_some()
    }

    fn window(&self) -> Option<(&Contents, Range<usize>)> {
        let (contents, start) = self.contents.as_ref()?;
        Some((contents, *start..start.checked_add(self.ty.size().unwrap_or(0) as usize)?))
    }

    /// The bytes of a fetched value, with zeros in any gaps.
    pub fn raw_bytes(&self) -> Option<&[u8]> {
        self.window().and_then(|(contents, window)| contents.bytes.get(window))
    }

    /// The bytes of a fetched value, all of which must be there.
    pub fn bytes(&self) -> Result<&[u8]> {
        match self.gaps().next() {
            None => self.raw_bytes().ok_or_else(|| Error::new("value has not been read")),
            Some((_, Gap::OptimizedOut | Gap::NotSaved)) => Err(Error::OptimizedOut),
            Some((_, Gap::SyntheticPointer)) => Err(Error::new("Attempt to use a synthetic pointer.")),
            Some((_, Gap::Unassigned)) => Err(Error::new("The variable has not been assigned yet.")),
            Some((_, Gap::ZeroOrUnassigned)) => Err(Error::new("The variable is 0, or has not been assigned yet.")),
            Some((_, Gap::Unavailable)) => Err(Error::new("value is not available")),
        }
    }

    /// The bytes that a fetched value lacks, counted from its start.
    pub fn gaps(&self) -> impl Iterator<Item = (Range<usize>, Gap)> {
        self.window().into_iter().flat_map(|(contents, window)| {
            contents.gaps.iter().filter_map(move |(range, gap)| {
                let (start, end) = (range.start.max(window.start), range.end.min(window.end));
                (start < end).then(|| (start - window.start..end - window.start, *gap))
            })
        })
    }

    /// Why there is nothing at all of the value, if that is so.
    pub fn absence(&self) -> Option<Gap> {
        if let Storage::Frame { location: Location::OptimizedOut, .. } = self.storage {
            return Some(Gap::OptimizedOut);
        }
        let (_, gap) = self.gaps().next()?;
        let missing: usize = self.gaps().map(|(range, _)| range.len()).sum();
        (Some(missing as u64) == self.ty.size()).then_some(gap)
    }

    /// Whether two fetched values have the same bytes and the same gaps.
    pub fn same_contents(&self, other: &Value) -> bool {
        self.raw_bytes() == other.raw_bytes() && self.gaps().eq(other.gaps())
    }

    /// The number in a fetched scalar.
    pub fn number(&self) -> Result<Number> {
        let numeric = Numeric::of(&self.ty).ok_or_else(|| Error::new("Value can't be converted to integer."))?;
        Ok(numeric.decode(self.bytes()?))
    }

    /// The space to show before the number in a pointer.
    pub fn shown_space(&self) -> Space {
        match self.ty.class() {
            TypeKind::Pointer { .. } if self.spelled_generic => Space::Generic,
            TypeKind::Pointer { space: Some(space), .. } | TypeKind::Reference { space: Some(space), .. }
                if space != Space::Generic =>
            {
                space
            }
            _ => Space::Global,
        }
    }

    /// The `ty` that starts `offset` bytes into this value. It is fetched if it lies within what has been.
    pub fn part(&self, offset: u64, ty: Type) -> Value {
        let further = |start: usize| start.saturating_add(offset as usize);
        let storage = match &self.storage {
            Storage::Nowhere => Storage::Nowhere,
            Storage::Memory(address) => Storage::Memory(address.plus(offset)),
            Storage::Frame { location, offset, depth } => {
                Storage::Frame { location: location.clone(), offset: further(*offset), depth: *depth }
            }
            Storage::Convenience { name, offset } => {
                Storage::Convenience { name: name.clone(), offset: Some(further(offset.unwrap_or(0))) }
            }
        };
        let end = ty.size().and_then(|size| offset.checked_add(size));
        // A virtual base lies outside the class that names it, but inside the object that was read.
        let contents = self.contents.as_ref().filter(|(contents, start)| {
            end.is_some_and(|end| end <= contents.bytes.len().saturating_sub(*start) as u64)
        });
        let contents = contents.map(|(contents, start)| (contents.clone(), further(*start)));
        Value { contents, frozen: self.frozen, ..Value::lazy(ty, storage) }
    }

    /// The bit-field of `width` bits that starts `offset` bits into this value.
    pub(crate) fn bit_field(&self, offset: u64, width: u64, ty: Type) -> Value {
        let field = BitField { shift: (offset % 8) as u32, width: width.min(120) as u32 };
        let touched = self.part(offset / 8, Primitive::UnsignedChar.ty().array(Some(field.span() as u64)));
        let value = Value { bits: Some(field), frozen: self.frozen, ..Value::lazy(ty, touched.storage.clone()) };
        match touched.raw_bytes() {
            Some(bytes) => value.with_bits_of(field, bytes, touched.gaps().next().map(|(_, gap)| gap)),
            None => value,
        }
    }
}
