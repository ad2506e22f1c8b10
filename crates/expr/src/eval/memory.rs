//! Reads and writes the bytes of values, wherever they live.

use std::ops::Range;

use lanedb_machine::{Address, Register};
use lanedb_symbols::Location;

use super::Evaluator;
use crate::error::refuse;
use crate::number::little_endian;
use crate::store::LARGEST_VALUE;
use crate::value::{Contents, Gap, Storage};
use crate::{Context, Error, Expression, Result, Value};

/// What a watched expression depends on.
#[derive(Debug)]
pub struct Watched {
    /// Its value, fetched, or the reason that it can't be read now.
    pub value: Result<Value>,
    /// The start and length of each piece of memory that it read, with the value's own last.
    pub ranges: Vec<(Address, u64)>,
    /// Whether it read a register too.
    pub in_registers: bool,
}

#[derive(Default)]
pub(super) struct Reads {
    ranges: Vec<(Address, u64)>,
    registers: bool,
}

/// Characters from the program's memory.
#[derive(Debug)]
pub struct Text {
    /// The characters, without the terminator.
    pub units: Vec<u32>,
    /// Why there are no more.
    pub end: TextEnd,
}

/// Why a [`Text`] ends.
#[derive(Debug)]
pub enum TextEnd {
    /// The string does.
    Complete,
    /// It is as long as was asked for, and the string goes on.
    Limit,
    /// The next character can't be read.
    Failed(Error),
}

impl Evaluator<'_> {
    /// `value` with its bytes read.
    pub fn fetch(&self, value: &Value) -> Result<Value> {
        if value.is_fetched() {
            return Ok(value.clone());
        }
        let read = |size| self.read(&value.storage, size).map_err(|error| value.own_error(error));
        let Some(field) = value.bits else {
            return Ok(value.clone().with_contents(read(value.ty().size().unwrap_or(0))?));
        };
        let touched = read(field.span() as u64)?;
        Ok(value.clone().with_bits_of(field, &touched.bytes, touched.gaps.first().map(|&(_, gap)| gap)))
    }

    /// Evaluates `expression`, and notes what it reads.
    pub fn watch(&self, expression: &Expression) -> Result<Watched> {
        self.check_names(expression)?;
        self.reads.replace(Some(Reads::default()));
        let value = self.value_of(expression);
        let reads = self.reads.take().unwrap_or_default();
        match value {
            Err(error) if !matches!(error, Error::Memory(_) | Error::OptimizedOut) => Err(error),
            value => Ok(Watched { value, ranges: reads.ranges, in_registers: reads.registers }),
        }
    }

    /// The zero-terminated string of `width`-byte characters at `address`, up to `limit` of them.
    pub fn text_at(&self, address: Address, width: usize, limit: usize) -> Text {
        const BLOCK: u64 = 64;
        let mut units = Vec::new();
        let mut one_at_a_time = false;
        loop {
            let next = address.plus((units.len() * width) as u64);
            let count = if one_at_a_time { 1 } else { (BLOCK - next.offset % BLOCK).div_ceil(width as u64) as usize };
            let mut bytes = vec![0; count * width];
            match self.read_memory(next, &mut bytes) {
                Ok(()) => {}
                // A device allocation may end anywhere.
                Err(_) if count > 1 => {
                    one_at_a_time = true;
                    continue;
                }
                Err(error) => return Text { units, end: TextEnd::Failed(error.without_generic_prefix()) },
            }
            for unit in bytes.chunks(width).map(|unit| little_endian(unit) as u32) {
                match unit {
                    0 => return Text { units, end: TextEnd::Complete },
                    _ if units.len() >= limit => return Text { units, end: TextEnd::Limit },
                    _ => units.push(unit),
                }
            }
        }
    }

    /// Checks that `size` bytes are not too many for a value.
    pub(crate) fn allow_size(&self, size: u64) -> Result<usize> {
        if size > self.store.max_value_size().unwrap_or(LARGEST_VALUE).min(LARGEST_VALUE) {
            refuse!("value requires {size} bytes, which is more than max-value-size");
        }
        Ok(size as usize)
    }

    pub(super) fn read(&self, storage: &Storage, size: u64) -> Result<Contents> {
        let size = self.allow_size(size)?;
        let mut contents = Contents { bytes: vec![0; size], gaps: Vec::new() };
        match storage {
            _ if size == 0 || self.types_only.get() => {}
            Storage::Memory(address) => self.read_memory(*address, &mut contents.bytes)?,
            Storage::Frame { location, offset, depth } => in_caller(self.context, *depth, &mut |frame| {
                let mut pieces = pieces(location, *offset, size).into_iter();
                pieces.try_for_each(|piece| self.read_piece(frame, piece, &mut contents))
            })?,
            Storage::Nowhere | Storage::Convenience { .. } => refuse!("The value has no such part."),
        }
        Ok(contents)
    }

    fn read_memory(&self, address: Address, bytes: &mut [u8]) -> Result<()> {
        if let Some(reads) = &mut *self.reads.borrow_mut() {
            let range = (address, bytes.len() as u64);
            reads.ranges.retain(|other| *other != range);
            reads.ranges.push(range);
        }
        self.context.read_memory(address, bytes)
    }

    pub(super) fn read_register(&self, frame: &dyn Context, register: Register) -> Result<Option<Vec<u8>>> {
        if let Some(reads) = &mut *self.reads.borrow_mut() {
            reads.registers = true;
        }
        frame.read_register(register)
    }

    fn read_piece(&self, frame: &dyn Context, piece: Overlap<'_>, contents: &mut Contents) -> Result<()> {
        let bytes = &mut contents.bytes[piece.range.clone()];
        let mut copy = |source: &[u8], start: usize| {
            let part = source.get(start..).and_then(|rest| rest.get(..piece.range.len()));
            part.map(|part| bytes.copy_from_slice(part)).is_none().then_some(Gap::OptimizedOut)
        };
        let gap = match piece.location {
            Location::Memory(address) => return self.read_memory(address.plus(piece.skip as u64), bytes),
            Location::Register { register, offset } => {
                copy(&self.read_register(frame, *register)?.unwrap_or_default(), offset.saturating_add(piece.skip))
            }
            Location::Value(source) => copy(source, piece.skip),
            Location::ImplicitPointer => Some(Gap::SyntheticPointer),
            Location::OptimizedOut | Location::Pieces(_) => Some(Gap::OptimizedOut),
        };
        contents.gaps.extend(gap.map(|gap| (piece.range, gap)));
        Ok(())
    }

    /// Writes to storage in the program. Nothing is written unless every piece can take its part.
    pub(super) fn write(&self, storage: &Storage, bytes: &[u8]) -> Result<()> {
        let (location, offset, depth) = match storage {
            Storage::Memory(address) => return self.context.write_memory(*address, bytes),
            Storage::Frame { location, offset, depth } => (location, *offset, *depth),
            Storage::Nowhere | Storage::Convenience { .. } => refuse!("Left operand of assignment is not an lvalue."),
        };
        let pieces = pieces(location, offset, bytes.len());
        for piece in &pieces {
            match piece.location {
                Location::Memory(_) | Location::Register { .. } => {}
                Location::OptimizedOut => return Err(Error::OptimizedOut),
                _ => refuse!("Left operand of assignment is not an lvalue."),
            }
        }
        in_caller(self.context, depth, &mut |frame| {
            pieces.iter().try_for_each(|piece| write_piece(frame, piece, &bytes[piece.range.clone()]))
        })
    }
}

fn write_piece(frame: &dyn Context, piece: &Overlap<'_>, bytes: &[u8]) -> Result<()> {
    match *piece.location {
        Location::Memory(address) => frame.write_memory(address.plus(piece.skip as u64), bytes),
        Location::Register { register, offset } => {
            let mut whole = frame.read_register(register)?.ok_or(Error::OptimizedOut)?;
            let part = whole.get_mut(offset.saturating_add(piece.skip)..).and_then(|rest| rest.get_mut(..bytes.len()));
            part.ok_or(Error::OptimizedOut)?.copy_from_slice(bytes);
            frame.write_register(register, &whole)
        }
        _ => Err(Error::OptimizedOut),
    }
}

/// The part of one piece of a location that a value covers.
struct Overlap<'a> {
    location: &'a Location,
    /// How many bytes of the piece come before it.
    skip: usize,
    /// Its bytes in the value.
    range: Range<usize>,
}

/// Where the `size` bytes from `offset` in `location` are. Whatever no piece covers is optimized out.
fn pieces(location: &Location, offset: usize, size: usize) -> Vec<Overlap<'_>> {
    let Location::Pieces(pieces) = location else { return vec![Overlap { location, skip: offset, range: 0..size }] };
    let described = pieces.iter().map(|piece| (piece.size, &piece.location));
    let mut overlaps = Vec::new();
    let mut start = 0usize;
    for (length, location) in described.chain([(usize::MAX, &Location::OptimizedOut)]) {
        let end = start.saturating_add(length);
        let (from, to) = (start.max(offset), end.min(offset.saturating_add(size)));
        if from < to {
            overlaps.push(Overlap { location, skip: from - start, range: from - offset..to - offset });
        }
        start = end;
    }
    overlaps
}

/// Runs `action` in the frame that is `depth` frames out.
pub(super) fn in_caller<T>(
    frame: &dyn Context,
    depth: usize,
    action: &mut dyn FnMut(&dyn Context) -> Result<T>,
) -> Result<T> {
    match depth {
        0 => action(frame),
        _ => in_caller(&*frame.caller().ok_or_else(|| Error::new("No frame selected."))?, depth - 1, action),
    }
}
