//! Cubins. Their DWARF is written for PTX, NVIDIA's virtual instruction set: it names PTX's registers, and gives the
//! memory that a variable is in as an attribute beside its location.

mod register_map;

use lanedb_machine::Space;

use self::register_map::{Home, homes};
use crate::dwarf::Die;
use crate::location::{LocationError, Op};
use crate::processor::nvidia::{LOCAL_CLASS, packed_name, space};
use crate::program::variable::Variable;

fn address_class(die: Die) -> Option<u64> {
    die.origins().find_map(|die| die.unsigned(gimli::DW_AT_address_class)).filter(|&class| class != 0)
}

pub(super) fn pointer_space(pointer: Die) -> Space {
    address_class(pointer).and_then(space).unwrap_or(Space::Generic)
}

pub(super) fn fix_location(variable: &Variable, stated: Vec<Op>, pc: Option<u64>) -> Result<Vec<Op>, LocationError> {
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
