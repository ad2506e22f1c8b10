//! Decoding expressions. gimli decodes the standard operators, but not AMD's, nor register numbers beyond 16 bits.

use std::ops::Range;

use gimli::{AttributeValue, DwAt, EndianSlice, LittleEndian, Operation, Reader, UnitOffset, Value, ValueType};
use lanedb_machine::Register;

use super::LocationError::{self, Malformed};
use crate::dwarf::Die;

/// No compiler writes a longer expression.
const LONGEST_EXPRESSION: usize = 16 << 10;

/// `DW_OP_LLVM_user`, which is followed by the number of an extension.
const LLVM_USER: u8 = 0xe9;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// One operator, with its operands resolved.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Op {
    Constant(u64),
    Typed(Value),
    /// A file address.
    Address(u64),
    Register(Register),
    RegisterValue {
        register: Register,
        offset: i64,
        ty: ValueType,
    },
    /// A register of NVIDIA's virtual instruction set or, with an offset, its value. It is replaced before evaluation.
    VirtualRegister {
        number: u64,
        offset: Option<i64>,
    },
    FrameOffset(i64),
    Cfa,
    ThreadLocal,
    EntryValue(Register),
    Pick(u8),
    Drop,
    Swap,
    Rotate,
    Read {
        size: u8,
        ty: ValueType,
    },
    /// `DW_OP_xderef`.
    ReadInSpace,
    AddConstant(u64),
    Abs,
    Negate,
    Not,
    Binary(Binary),
    Convert(ValueType),
    Reinterpret(ValueType),
    /// Goes on at the operator with this index.
    Jump {
        to: usize,
        conditional: bool,
    },
    Piece {
        bits: u64,
        offset: u64,
    },
    Implicit(Vec<u8>),
    StackValue,
    ImplicitPointer,
    /// It needs what can't be recovered.
    Lost,
    Nothing,
    // The extensions for GPUs, from LLVM's "DWARF Extensions For Heterogeneous Debugging".
    InSpace,
    Lane,
    Offset,
    OffsetBy(u64),
    BitOffset,
    EntryRegister(Register),
    Undefined,
    RegisterValueInSpace {
        register: Register,
        offset: i64,
    },
    PieceEnd,
    Extend {
        bits: u64,
        count: u64,
    },
    Select {
        bits: u64,
        count: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl From<gimli::Error> for LocationError {
    fn from(_: gimli::Error) -> LocationError {
        Malformed
    }
}

/// The expression that the attribute `name` of `die` gives for `pc`. `None` if it has no such attribute, and empty if
/// it is a list with nothing for `pc`.
pub(crate) fn expression(die: Die, name: DwAt, pc: Option<u64>) -> Result<Option<Vec<Op>>, LocationError> {
    let Some(value) = die.attribute(name).map(|attribute| attribute.value()) else { return Ok(None) };
    let decoded = |bytes: Bytes| decode(bytes.slice(), Some(die)).map(Some);
    if let AttributeValue::Exprloc(gimli::Expression(bytes)) | AttributeValue::Block(bytes) = value {
        return decoded(bytes);
    }
    let mut list = die.part.sections.dwarf.attr_locations(&die.part.inner, value)?.ok_or(Malformed)?;
    while let Some(entry) = list.next()? {
        if pc.is_some_and(|pc| (entry.range.begin..entry.range.end).contains(&pc)) {
            return decoded(entry.data.0);
        }
    }
    Ok(Some(Vec::new()))
}

/// The entries of the location list that the attribute `name` of `die` refers to, as far as they can be read.
pub(crate) fn list(die: Die<'_>, name: DwAt) -> impl Iterator<Item = (Range<u64>, Vec<Op>)> {
    let locations = |attribute: gimli::Attribute<_>| {
        die.part.sections.dwarf.attr_locations(&die.part.inner, attribute.value()).ok()?
    };
    let mut list = die.attribute(name).and_then(locations);
    std::iter::from_fn(move || {
        let entry = list.as_mut()?.next().ok()??;
        Some((entry.range.begin..entry.range.end, decode(entry.data.0.slice(), Some(die)).ok()?))
    })
}

/// Decodes an expression of `die`, or one of call frame information, which belongs to no unit.
pub(crate) fn decode(bytes: &[u8], die: Option<Die>) -> Result<Vec<Op>, LocationError> {
    if bytes.len() > LONGEST_EXPRESSION {
        return Err(Malformed);
    }
    let mut decoder = Decoder { input: EndianSlice::new(bytes, LittleEndian), length: bytes.len(), die };
    let (mut ops, mut starts) = (Vec::new(), vec![0]);
    while !decoder.input.is_empty() {
        ops.push(decoder.next()?);
        starts.push(decoder.position());
    }
    for op in &mut ops {
        if let Op::Jump { to, .. } = op {
            *to = starts.binary_search(to).map_err(|_| Malformed)?;
        }
    }
    Ok(ops)
}

struct Decoder<'a> {
    input: Bytes<'a>,
    length: usize,
    die: Option<Die<'a>>,
}

impl Decoder<'_> {
    fn position(&self) -> usize {
        self.length - self.input.len()
    }

    fn register(&mut self) -> Result<Register, LocationError> {
        self.input.read_uleb128()?.try_into().map(Register).map_err(|_| Malformed)
    }

    fn next(&mut self) -> Result<Op, LocationError> {
        let before = self.input;
        let code = self.input.read_u8()?;
        let is_virtual = || self.input.clone().read_uleb128().is_ok_and(crate::processor::nvidia::is_virtual_register);
        match code {
            _ if [gimli::DW_OP_regx.0, gimli::DW_OP_bregx.0].contains(&code) && is_virtual() => {
                Ok(Op::VirtualRegister {
                    number: self.input.read_uleb128()?,
                    offset: (code == gimli::DW_OP_bregx.0).then(|| self.input.read_sleb128()).transpose()?,
                })
            }
            code if code == gimli::DW_OP_regx.0 => Ok(Op::Register(self.register()?)),
            code if code == gimli::DW_OP_bregx.0 => Ok(Op::RegisterValue {
                register: self.register()?,
                offset: self.input.read_sleb128()?,
                ty: ValueType::Generic,
            }),
            LLVM_USER => self.input.read_uleb128().map_err(Into::into).and_then(|number| self.extension(number)),
            // Older ROCm releases gave the extensions opcodes of their own, in the same order but for a gap.
            code @ 0xe1..=0xe8 => self.extension(u64::from(code) - 0xdf),
            code @ 0xea..=0xec => self.extension(u64::from(code) - 0xe0),
            code => {
                self.input = before;
                self.standard(gimli::DwOp(code))
            }
        }
    }

    fn extension(&mut self, number: u64) -> Result<Op, LocationError> {
        Ok(match number {
            1 => Op::Nothing,
            2 => Op::InSpace,
            3 => Op::Lane,
            4 => Op::Offset,
            5 => Op::OffsetBy(self.input.read_uleb128()?),
            6 => Op::BitOffset,
            7 => Op::EntryRegister(self.register()?),
            8 => Op::Undefined,
            9 => Op::RegisterValueInSpace { register: self.register()?, offset: self.input.read_sleb128()? },
            10 => Op::PieceEnd,
            11 => Op::Extend { bits: self.input.read_uleb128()?, count: self.input.read_uleb128()? },
            12 => Op::Select { bits: self.input.read_uleb128()?, count: self.input.read_uleb128()? },
            _ => return Err(LocationError::Unsupported(format!("DW_OP_LLVM_user {number:#x}"))),
        })
    }

    fn standard(&mut self, code: gimli::DwOp) -> Result<Op, LocationError> {
        const NO_UNIT: gimli::Encoding =
            gimli::Encoding { address_size: 8, format: gimli::Format::Dwarf32, version: 5 };
        let unsupported = || {
            LocationError::Unsupported(
                code.static_string().map_or_else(|| format!("DWARF operator {:#x}", code.0), Into::into),
            )
        };
        let encoding = self.die.map_or(NO_UNIT, |die| die.part.inner.encoding());
        let operation = Operation::parse(&mut self.input, encoding);
        let operation =
            operation.map_err(|_| if code.static_string().is_some() { Malformed } else { unsupported() })?;
        let jump = |by: i16, conditional| Op::Jump { to: self.position().wrapping_add_signed(by.into()), conditional };
        Ok(match operation {
            Operation::UnsignedConstant { value } => Op::Constant(value),
            Operation::SignedConstant { value } => Op::Constant(value as u64),
            Operation::ConstantIndex { index } => Op::Constant(self.indexed(index)?),
            Operation::TypedLiteral { base_type, value } => Op::Typed(Value::parse(self.ty(base_type)?, value)?),
            Operation::Address { address } => Op::Address(address),
            Operation::AddressIndex { index } => Op::Address(self.indexed(index)?),
            Operation::Register { register } => Op::Register(Register(register.0.into())),
            Operation::RegisterOffset { register, offset, base_type } => {
                Op::RegisterValue { register: Register(register.0.into()), offset, ty: self.ty(base_type)? }
            }
            Operation::FrameOffset { offset } => Op::FrameOffset(offset),
            Operation::CallFrameCFA => Op::Cfa,
            Operation::TLS => Op::ThreadLocal,
            Operation::EntryValue { mut expression } => match Operation::parse(&mut expression, encoding) {
                Ok(Operation::Register { register }) if expression.is_empty() => {
                    Op::EntryValue(Register(register.0.into()))
                }
                _ => Op::Lost,
            },
            Operation::Pick { index } => Op::Pick(index),
            Operation::Drop => Op::Drop,
            Operation::Swap => Op::Swap,
            Operation::Rot => Op::Rotate,
            Operation::Deref { space: true, .. } => Op::ReadInSpace,
            Operation::Deref { base_type, size, .. } => Op::Read { size, ty: self.ty(base_type)? },
            Operation::PlusConstant { value } => Op::AddConstant(value),
            Operation::Abs => Op::Abs,
            Operation::Neg => Op::Negate,
            Operation::Not => Op::Not,
            Operation::Convert { base_type } => Op::Convert(self.ty(base_type)?),
            Operation::Reinterpret { base_type } => Op::Reinterpret(self.ty(base_type)?),
            Operation::Bra { target } => jump(target, true),
            Operation::Skip { target } => jump(target, false),
            Operation::Piece { size_in_bits, bit_offset } => {
                Op::Piece { bits: size_in_bits, offset: bit_offset.unwrap_or(0) }
            }
            Operation::ImplicitValue { data } => Op::Implicit(data.slice().to_vec()),
            Operation::StackValue => Op::StackValue,
            Operation::ImplicitPointer { .. } => Op::ImplicitPointer,
            Operation::ParameterRef { .. } | Operation::VariableValue { .. } => Op::Lost,
            Operation::Nop | Operation::Uninitialized => Op::Nothing,
            other => Op::Binary(binary(&other).ok_or_else(unsupported)?),
        })
    }

    fn indexed(&self, index: gimli::DebugAddrIndex) -> Result<u64, LocationError> {
        let part = self.die.ok_or(Malformed)?.part;
        Ok(part.sections.dwarf.address(&part.inner, index)?)
    }

    fn ty(&self, offset: UnitOffset) -> Result<ValueType, LocationError> {
        if offset.0 == 0 {
            return Ok(ValueType::Generic);
        }
        let ty = self.die.and_then(|die| die.at_offset(offset)).ok_or(Malformed)?;
        let encoding = match gimli::DwAte(ty.unsigned(gimli::DW_AT_encoding).ok_or(Malformed)? as u8) {
            gimli::DW_ATE_signed_char => gimli::DW_ATE_signed,
            gimli::DW_ATE_unsigned_char | gimli::DW_ATE_boolean => gimli::DW_ATE_unsigned,
            other => other,
        };
        // LLVM gives its 1-bit type a size of 0.
        let size = ty.unsigned(gimli::DW_AT_byte_size).unwrap_or(1).max(1);
        ValueType::from_encoding(encoding, size).ok_or(LocationError::OptimizedOut)
    }
}

fn binary(operation: &Operation<Bytes>) -> Option<Binary> {
    Some(match operation {
        Operation::Plus => Binary::Add,
        Operation::Minus => Binary::Subtract,
        Operation::Mul => Binary::Multiply,
        Operation::Div => Binary::Divide,
        Operation::Mod => Binary::Remainder,
        Operation::And => Binary::And,
        Operation::Or => Binary::Or,
        Operation::Xor => Binary::Xor,
        Operation::Shl => Binary::ShiftLeft,
        Operation::Shr => Binary::ShiftRight,
        Operation::Shra => Binary::ShiftRightSigned,
        Operation::Eq => Binary::Equal,
        Operation::Ne => Binary::NotEqual,
        Operation::Lt => Binary::Less,
        Operation::Le => Binary::LessOrEqual,
        Operation::Gt => Binary::Greater,
        Operation::Ge => Binary::GreaterOrEqual,
        _ => return None,
    })
}

impl Binary {
    /// The standard wants operands of one type, but LLVM mixes typed values with plain constants.
    pub(super) fn apply(self, left: Value, right: Value) -> gimli::Result<Value> {
        let (left, right) = match (left, right) {
            (Value::Generic(bits), _) => (Value::from_u64(right.value_type(), bits)?, right),
            (_, Value::Generic(bits)) => (left, Value::from_u64(left.value_type(), bits)?),
            _ => (left, right),
        };
        let operation = match self {
            Binary::Add => Value::add,
            Binary::Subtract => Value::sub,
            Binary::Multiply => Value::mul,
            Binary::Divide => Value::div,
            Binary::Remainder => Value::rem,
            Binary::And => Value::and,
            Binary::Or => Value::or,
            Binary::Xor => Value::xor,
            Binary::ShiftLeft => Value::shl,
            Binary::ShiftRight => Value::shr,
            Binary::ShiftRightSigned => Value::shra,
            Binary::Equal => Value::eq,
            Binary::NotEqual => Value::ne,
            Binary::Less => Value::lt,
            Binary::LessOrEqual => Value::le,
            Binary::Greater => Value::gt,
            Binary::GreaterOrEqual => Value::ge,
        };
        operation(left, right, u64::MAX)
    }
}
