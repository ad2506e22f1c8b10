//! Cubins. Their DWARF is written for PTX, NVIDIA's virtual instruction set: it names PTX's registers, and gives the
//! memory that a variable is in as an attribute beside its location.

pub(crate) mod inlining;
mod line_info;
pub(crate) mod names;
mod register_map;

use lanedb_machine::{Register, Space};

pub(super) use self::line_info::add_missing_entries;
use self::register_map::{Home, homes};
use crate::dwarf::Die;
use crate::location::{LocationError, Op};
use crate::variable::Variable;

const LOCAL_CLASS: u64 = 6;
/// The top byte of a general register's number.
const GENERAL: u32 = 5;
/// `R1`. Call frame information says that a caller's is the same as its callee's.
pub(super) const STACK_POINTER: Register = Register(GENERAL << 24 | 1);
/// The top byte of the number that NVIDIA's target takes for two general registers read as one.
const PAIR: u32 = 0x40;

/// The memory of an address class. Call frame information names none, and is about the lane's stack.
pub(super) fn space(class: u64) -> Option<Space> {
    Some(match class {
        0 | LOCAL_CLASS => Space::PrivateLane,
        // Code, constants and globals. The driver gives them all global addresses.
        1 | 4 | 5 => Space::Global,
        7 => Space::Parameter,
        8 => Space::Local,
        12 => Space::Generic,
        _ => return None,
    })
}

fn address_class(die: Die) -> Option<u64> {
    die.origins().find_map(|die| die.unsigned(gimli::DW_AT_address_class)).filter(|&class| class != 0)
}

pub(super) fn pointer_space(pointer: Die) -> Space {
    address_class(pointer).and_then(space).unwrap_or(Space::Generic)
}

/// Whether a register's number is a PTX name such as `%rd12`, packed as ASCII.
pub(crate) fn is_virtual_register(number: u64) -> bool {
    number > 0xffff && packed_name(number).starts_with(b"%")
}

fn packed_name(number: u64) -> Vec<u8> {
    number.to_be_bytes().into_iter().skip_while(|&byte| byte == 0).collect()
}

/// One number for the two registers of a 64-bit value, so that a condition can read it.
pub(super) fn register_pair(low: Register, high: Register) -> Option<Register> {
    let index = |register: Register| (register.0 >> 8 == GENERAL << 16).then_some(register.0 & 0xff);
    Some(Register(PAIR << 24 | index(high)? << 8 | index(low)?))
}

pub(super) fn mend_location(variable: &Variable, stated: Vec<Op>, pc: Option<u64>) -> Result<Vec<Op>, LocationError> {
    let object = &variable.0.object;
    let mut ops = Vec::new();
    let mut is_memory = false;
    let class = address_class(variable.0.die()).filter(|&class| space(class).is_some());
    let end_memory = |ops: &mut Vec<Op>| ops.extend(class.into_iter().flat_map(in_space));
    // The assembler patches offsets in place, and pads with operators that do nothing.
    let mut stated = stated.into_iter().filter(|op| *op != Op::Nothing).peekable();
    while let Some(op) = stated.next() {
        let was_memory = is_memory;
        is_memory = !matches!(op, Op::VirtualRegister { offset: None, .. } | Op::StackValue | Op::Piece { .. });
        match op {
            Op::Jump { .. } => return Err(LocationError::Unsupported("a branch in a cubin's location".into())),
            Op::VirtualRegister { number, offset } => {
                let homes = pc.map(|pc| homes(object, &packed_name(number), pc)).unwrap_or_default();
                ops.extend(location_of(&homes, stated.peek().is_none() && offset.is_none()));
                if let Some(offset) = offset {
                    let size = 4 * homes.len().clamp(1, 2) as u8;
                    ops.extend([Op::Read { size, ty: gimli::ValueType::Generic }, Op::AddConstant(offset as u64)]);
                }
            }
            Op::Piece { .. } if was_memory => {
                end_memory(&mut ops);
                ops.push(op);
            }
            op => ops.push(op),
        }
    }
    if is_memory {
        end_memory(&mut ops);
    }
    Ok(ops)
}

fn in_space(class: u64) -> [Op; 2] {
    [Op::Constant(class), Op::InSpace]
}

/// The location of a PTX register that has these homes, lowest word first.
fn location_of(homes: &[Home], is_last: bool) -> Vec<Op> {
    let in_stack = |address: Op| [&[address][..], &in_space(LOCAL_CLASS)].concat();
    let place = |home: &Home| match *home {
        Home::Register(register) => vec![Op::Register(register)],
        Home::UpperHalf(register) => vec![Op::Register(register), Op::OffsetBy(2)],
        Home::Local(address) => in_stack(Op::Constant(address)),
        Home::Stack { register, offset } => {
            in_stack(Op::RegisterValue { register, offset, ty: gimli::ValueType::Generic })
        }
        Home::Nowhere => vec![Op::Undefined],
    };
    match homes {
        [] if is_last => Vec::new(),
        [] => vec![Op::Undefined],
        [only] => place(only),
        _ => {
            let words = homes.iter().flat_map(|home| [place(home), vec![Op::Piece { bits: 32, offset: 0 }]].concat());
            words.chain((!is_last).then_some(Op::PieceEnd)).collect()
        }
    }
}
