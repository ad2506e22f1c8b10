//! The stack machine. As AMD's extensions require, its stack holds locations as well as values.

use gimli::{EndianSlice, LittleEndian, Value, ValueType};
use lanedb_machine::{Address, Register};

use super::LocationError::{self, Malformed, OptimizedOut};
use super::{Binary, FrameContext, Location, Op, Piece};
use crate::elf::Machine;
use crate::processor;

/// Expressions can loop, so they are cut off after this many operators.
const MOST_STEPS: usize = 4096;

/// Operators can copy whole locations, so an expression is also cut off once its results add up to this many bytes.
const MOST_COPIED: usize = 16 << 20;

/// What an expression inside another counts as, towards [`MOST_COPIED`].
const NESTED_COST: usize = MOST_COPIED / 16;

/// The most pieces of one location. A vector register has one for each lane.
const MOST_PIECES: usize = 256;

/// The most bytes of a value that is put together from single bits.
const LARGEST_ASSEMBLED: u64 = 4096;

const ALL_BITS: u64 = u64::MAX;

type Outcome<T> = Result<T, LocationError>;

#[derive(Clone)]
enum Item {
    Value(Value),
    Location(Location),
    /// A location in pieces, to which more may be added.
    Open(Vec<Part>),
}

impl Item {
    /// About how many bytes it holds.
    fn weight(&self) -> usize {
        match self {
            Item::Value(_) => 0,
            Item::Location(location) => weight_of(location),
            Item::Open(parts) => parts.iter().map(|part| weight_of(&part.location)).sum(),
        }
    }
}

fn weight_of(location: &Location) -> usize {
    match location {
        Location::Value(bytes) => size_of::<Piece>() + bytes.len(),
        Location::Pieces(pieces) => pieces.iter().map(|piece| weight_of(&piece.location)).sum(),
        _ => size_of::<Piece>(),
    }
}

#[derive(Clone)]
struct Part {
    location: Location,
    bits: u64,
    offset: u64,
}

/// Gives the location that a register had on entry to the function.
type EntryRegister<'a> = dyn Fn(Register, &mut dyn FrameContext) -> Outcome<Location> + 'a;

/// What an expression is evaluated against.
#[derive(Clone, Copy)]
pub(crate) struct Evaluator<'a> {
    pub machine: Machine,
    pub bias: u64,
    pub frame_base: &'a [Op],
    pub entry_register: Option<&'a EntryRegister<'a>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(machine: Machine, bias: u64) -> Evaluator<'a> {
        Evaluator { machine, bias, frame_base: &[], entry_register: None }
    }

    /// The location that `ops` describe, starting with `initial` on the stack.
    pub fn location(self, ops: &[Op], initial: Option<Address>, frame: &mut dyn FrameContext) -> Outcome<Location> {
        self.run(ops, initial, frame)?.pop_result()
    }

    /// The number that `ops` compute.
    pub fn value(self, ops: &[Op], initial: Option<Address>, frame: &mut dyn FrameContext) -> Outcome<u64> {
        let bytes = bytes_of(self.run(ops, initial, frame)?.pop_value()?);
        Ok(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    fn run<'f>(self, ops: &[Op], initial: Option<Address>, frame: &'f mut dyn FrameContext) -> Outcome<Run<'a, 'f>> {
        let stack = initial.into_iter().map(|address| Item::Location(Location::Memory(address))).collect();
        let mut run = Run { evaluator: self, frame, stack, frame_base: None, room: MOST_COPIED };
        let mut next = 0;
        for _ in 0..MOST_STEPS {
            let Some(op) = ops.get(next) else { return Ok(run) };
            next += 1;
            match *op {
                Op::Jump { to, conditional } if !conditional || run.pop_number()? != 0 => next = to,
                // GCC states a thread-local variable's offset as an address.
                Op::Address(offset) if ops.get(next) == Some(&Op::ThreadLocal) => run.stack.push(number(offset)),
                _ => match run.step(op) {
                    Err(OptimizedOut) => next = run.abandon_piece(ops, next)?,
                    outcome => outcome?,
                },
            }
        }
        Err(Malformed)
    }
}

fn number(bits: u64) -> Item {
    Item::Value(Value::Generic(bits))
}

fn bytes_of(value: Value) -> Vec<u8> {
    let bits = match value {
        Value::F32(float) => float.to_bits().into(),
        Value::F64(float) => float.to_bits(),
        integer => integer.to_u64(ALL_BITS).unwrap_or_default(),
    };
    bits.to_le_bytes()[..value.value_type().bit_size(ALL_BITS) as usize / 8].to_vec()
}

fn whole_bytes(bits: u64) -> Outcome<usize> {
    if bits.is_multiple_of(8) { Ok((bits / 8) as usize) } else { Err(OptimizedOut) }
}

struct Run<'a, 'f> {
    evaluator: Evaluator<'a>,
    frame: &'f mut dyn FrameContext,
    stack: Vec<Item>,
    frame_base: Option<Outcome<Address>>,
    /// What is left of [`MOST_COPIED`].
    room: usize,
}

impl Run<'_, '_> {
    fn step(&mut self, op: &Op) -> Outcome<()> {
        let item = match *op {
            Op::Nothing | Op::Jump { .. } => return Ok(()),
            Op::Drop => return self.pop().map(drop),
            Op::Swap => return self.top(2).map(|items| items.swap(0, 1)),
            Op::Rotate => return self.top(3).map(|items| items.rotate_right(1)),
            Op::Pick(depth) => self.top(usize::from(depth) + 1)?[0].clone(),
            Op::Piece { bits, offset } => self.add_piece(bits, offset)?,
            Op::Lost => return Err(OptimizedOut),
            Op::FrameOffset(offset) => Item::Location(Location::Memory(self.frame_base()?.plus(offset as u64))),
            _ => match self.compute(op)? {
                Some(value) => Item::Value(value),
                None => Item::Location(self.locate(op)?),
            },
        };
        self.spend(item.weight())?;
        self.stack.push(item);
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Outcome<()> {
        self.room = self.room.checked_sub(bytes).ok_or(Malformed)?;
        Ok(())
    }

    /// The result of `op`, if it is one that gives a value.
    fn compute(&mut self, op: &Op) -> Outcome<Option<Value>> {
        Ok(Some(match *op {
            Op::Constant(bits) => Value::Generic(bits),
            Op::Typed(value) => value,
            Op::Address(address) => Value::Generic(address.wrapping_add(self.evaluator.bias)),
            Op::Lane => Value::Generic(self.frame.lane().into()),
            Op::RegisterValue { register, offset: 0, ty } => self.register_value(register, ty)?,
            Op::RegisterValue { register, offset, ty } => {
                Binary::Add.apply(self.register_value(register, ty)?, Value::Generic(offset as u64))?
            }
            Op::EntryValue(register) => Value::Generic(self.frame.entry_value(register)?),
            Op::ThreadLocal => {
                let offset = self.pop_number()?;
                Value::Generic(self.frame.thread_local(offset)?)
            }
            Op::Read { size, ty } => {
                let location = self.pop_location()?;
                self.read(&location, size.into(), ty)?
            }
            Op::AddConstant(bits) => Binary::Add.apply(self.pop_value()?, Value::Generic(bits))?,
            Op::Abs => self.pop_value()?.abs(ALL_BITS)?,
            Op::Negate => self.pop_value()?.neg(ALL_BITS)?,
            Op::Not => self.pop_value()?.not(ALL_BITS)?,
            Op::Convert(ty) => self.pop_value()?.convert(ty, ALL_BITS)?,
            Op::Reinterpret(ty) => self.pop_value()?.reinterpret(ty, ALL_BITS)?,
            Op::Binary(operator) => {
                let right = self.pop_value()?;
                operator.apply(self.pop_value()?, right).map_err(|_| OptimizedOut)?
            }
            _ => return Ok(None),
        }))
    }

    /// The result of an operator that gives a location.
    fn locate(&mut self, op: &Op) -> Outcome<Location> {
        Ok(match *op {
            Op::Register(register) => Location::Register { register, offset: 0 },
            Op::Cfa => Location::Memory(self.frame.cfa()?),
            Op::Implicit(ref bytes) => Location::Value(bytes.clone()),
            Op::StackValue => Location::Value(bytes_of(self.pop_value()?)),
            Op::ImplicitPointer => Location::ImplicitPointer,
            Op::Undefined | Op::VirtualRegister { .. } => Location::OptimizedOut,
            Op::InSpace => {
                let space = self.pop_number()?;
                let offset = self.pop_number()?;
                self.in_space(space, offset)?
            }
            Op::RegisterValueInSpace { register, offset } => {
                let space = self.pop_number()?;
                let base = self.register_value(register, ValueType::Generic)?.to_u64(ALL_BITS)?;
                self.in_space(space, base.wrapping_add_signed(offset))?
            }
            Op::Offset => {
                let bytes = self.pop_number()?;
                self.pop_location()?.advanced(bytes as usize)
            }
            Op::BitOffset => {
                let bytes = whole_bytes(self.pop_number()?)?;
                self.pop_location()?.advanced(bytes)
            }
            Op::OffsetBy(bytes) => self.pop_location()?.advanced(bytes as usize),
            Op::EntryRegister(register) => {
                self.spend(NESTED_COST)?;
                self.evaluator.entry_register.ok_or(OptimizedOut)?(register, self.frame)?
            }
            Op::PieceEnd => match self.pop()? {
                Item::Open(parts) => self.close(&parts)?,
                _ => return Err(Malformed),
            },
            Op::Extend { bits, count } => {
                let location = self.pop_location()?;
                self.elements(bits, count, |_| (&location, 0))?
            }
            Op::Select { bits, count } => {
                let mask = self.pop_number()?;
                let (set, clear) = (self.pop_location()?, self.pop_location()?);
                self.elements(bits, count, |at| {
                    (if mask >> at & 1 == 1 { &set } else { &clear }, at.saturating_mul(bits))
                })?
            }
            _ => return Err(LocationError::Unsupported("DW_OP_xderef".to_owned())),
        })
    }

    fn in_space(&self, space: u64, offset: u64) -> Outcome<Location> {
        let unknown = || LocationError::Unsupported(format!("address space {space}"));
        Ok(Location::Memory(Address::new(processor::space(self.evaluator.machine, space).ok_or_else(unknown)?, offset)))
    }

    fn frame_base(&mut self) -> Outcome<Address> {
        let base = self.frame_base.take().unwrap_or_else(|| self.find_frame_base());
        self.frame_base.insert(base).clone()
    }

    fn find_frame_base(&mut self) -> Outcome<Address> {
        let evaluator = Evaluator { frame_base: &[], ..self.evaluator };
        match evaluator.location(self.evaluator.frame_base, None, self.frame)? {
            Location::Memory(address) => Ok(address),
            holder => Ok(Address::global(self.read(&holder, 8, ValueType::Generic)?.to_u64(ALL_BITS)?)),
        }
    }

    fn register_value(&mut self, register: Register, ty: ValueType) -> Outcome<Value> {
        let shape = processor::register_shape(self.evaluator.machine, register);
        let location = Location::Register { register, offset: (self.frame.lane() * shape.stride) as usize };
        self.read(&location, (ty.bit_size(ALL_BITS) as usize / 8).min(shape.size.into()), ty)
    }

    fn read(&mut self, location: &Location, size: usize, ty: ValueType) -> Outcome<Value> {
        let mut bytes = [0; 8];
        location.read(self.frame, 0, bytes.get_mut(..size).ok_or(Malformed)?)?;
        Ok(match ty {
            ValueType::Generic => Value::Generic(u64::from_le_bytes(bytes)),
            _ => Value::parse(ty, EndianSlice::new(&bytes, LittleEndian))?,
        })
    }

    fn add_piece(&mut self, bits: u64, offset: u64) -> Outcome<Item> {
        let location = match self.stack.last() {
            None | Some(Item::Open(_)) => Location::OptimizedOut,
            Some(_) => self.pop_location()?,
        };
        let mut parts = match self.stack.pop_if(|item| matches!(item, Item::Open(_))) {
            Some(Item::Open(parts)) if parts.len() < MOST_PIECES => parts,
            Some(_) => return Err(Malformed),
            None => Vec::new(),
        };
        parts.push(Part { location, bits, offset });
        Ok(Item::Open(parts))
    }

    /// One lost piece leaves the others readable. Gives the index of the operator that ends the piece.
    fn abandon_piece(&mut self, ops: &[Op], next: usize) -> Outcome<usize> {
        let nested = ops.contains(&Op::PieceEnd);
        let end =
            ops[next..].iter().position(|op| matches!(op, Op::Piece { .. })).filter(|_| !nested).ok_or(OptimizedOut)?;
        self.stack.retain(|item| matches!(item, Item::Open(_)));
        Ok(next + end)
    }

    /// A vector of `count` elements, with `element` giving the location of each and its offset there in bits.
    fn elements<'l>(
        &mut self,
        bits: u64,
        count: u64,
        element: impl Fn(u64) -> (&'l Location, u64),
    ) -> Outcome<Location> {
        if count > u64::BITS.into() {
            return Err(Malformed);
        }
        let parts = (0..count).map(element).map(|(location, offset)| Part { location: location.clone(), bits, offset });
        self.close(&parts.collect::<Vec<_>>())
    }

    fn close(&mut self, parts: &[Part]) -> Outcome<Location> {
        self.spend(parts.iter().map(|part| weight_of(&part.location)).sum())?;
        let mut pieces: Vec<Piece> = Vec::new();
        for part in parts {
            let (Ok(offset), Ok(size)) = (whole_bytes(part.offset), whole_bytes(part.bits)) else {
                return self.assemble(parts);
            };
            pieces.extend(part.location.pieces(offset, size));
            if pieces.len() > MOST_PIECES {
                return Err(Malformed);
            }
        }
        Ok(Location::Pieces(pieces))
    }

    /// Reads pieces that are not whole bytes into one value.
    fn assemble(&mut self, parts: &[Part]) -> Outcome<Location> {
        let total = parts.iter().fold(0_u64, |total, part| total.saturating_add(part.bits)).div_ceil(8);
        let mut value = vec![0; Some(total).filter(|&total| total <= LARGEST_ASSEMBLED).ok_or(Malformed)? as usize];
        let mut filled = 0;
        for part in parts {
            let skipped = part.offset % 8;
            let mut source = vec![0; (skipped + part.bits).div_ceil(8) as usize];
            part.location.read(self.frame, (part.offset / 8) as usize, &mut source)?;
            for bit in skipped as usize..(skipped + part.bits) as usize {
                value[filled / 8] |= (source[bit / 8] >> (bit % 8) & 1) << (filled % 8);
                filled += 1;
            }
        }
        Ok(Location::Value(value))
    }

    fn top(&mut self, count: usize) -> Outcome<&mut [Item]> {
        let start = self.stack.len().checked_sub(count).ok_or(Malformed)?;
        Ok(&mut self.stack[start..])
    }

    fn pop(&mut self) -> Outcome<Item> {
        self.stack.pop().ok_or(Malformed)
    }

    fn pop_value(&mut self) -> Outcome<Value> {
        match self.pop()? {
            Item::Value(value) => Ok(value),
            Item::Location(Location::Memory(address)) => Ok(Value::Generic(address.offset)),
            _ => Err(Malformed),
        }
    }

    fn pop_number(&mut self) -> Outcome<u64> {
        Ok(self.pop_value()?.to_u64(ALL_BITS)?)
    }

    fn pop_location(&mut self) -> Outcome<Location> {
        match self.pop()? {
            Item::Value(value) => Ok(Location::Memory(Address::global(value.to_u64(ALL_BITS)?))),
            Item::Location(location) => Ok(location),
            Item::Open(parts) => self.close(&parts),
        }
    }

    fn pop_result(&mut self) -> Outcome<Location> {
        if self.stack.is_empty() { Ok(Location::OptimizedOut) } else { self.pop_location() }
    }
}
