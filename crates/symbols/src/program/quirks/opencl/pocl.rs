//! PoCL's kernels.
//!
//! PoCL turns a kernel into loops over the work-items of a group. Each parameter and local becomes a variable that is
//! an array with a slot for each work-item, and nothing describes the loops' counters, which say whose turn it is.
//! The kernel starts by storing the group's three sizes and then zeroing the three counters, which gives them away.

use gimli::ValueType;
use iced_x86::{Code, Instruction};
use lanedb_machine::Register;

use crate::dwarf::Die;
use crate::location::{Binary, Op};
use crate::program::quirks::x86::{self, StackAddress};
use crate::program::types::{Type, TypeKind};
use crate::program::variable::Variable;
use crate::source::Language;

/// On x86-64 a local array of at least this many bytes is aligned to as many, and PoCL pads its slots to match.
const ARRAY_ALIGNMENT: u64 = 16;

/// A variable that has a slot for each work-item.
pub(crate) struct Slots {
    /// The type that the source gave it.
    pub element: Type,
    /// For x, y and z: the size of the group, and where the loop's counter is.
    axes: [(u64, StackAddress); 3],
}

impl Slots {
    pub fn of(variable: &Variable) -> Option<Slots> {
        let (object, die) = (&variable.0.object, variable.0.die());
        let sizes = group_size(die)?;
        let code = x86::instructions(object, die.ancestors().find(|die| die.tag() == gimli::DW_TAG_subprogram)?)?;
        let constants: Vec<_> =
            code.iter().filter_map(|instruction| with_constant(instruction, Code::Mov_rm64_imm32)).collect();
        let start = constants
            .windows(6)
            .find(|stores| stores.iter().map(|store| store.1).eq(sizes.into_iter().chain([0; 3])))?;
        let axes = [0, 1, 2].map(|axis| (sizes[axis], start[3 + axis].0));
        // A counter is one only if a loop tests it against the size.
        let tests = |instruction, test| {
            [Code::Cmp_rm64_imm8, Code::Cmp_rm64_imm32]
                .iter()
                .any(|code| with_constant(instruction, *code) == Some(test))
        };
        let counted = axes
            .iter()
            .all(|&(size, counter)| size == 1 || code.iter().any(|instruction| tests(instruction, (counter, size))));
        counted.then(|| Slots { element: Type::read(object, die.ty().and_then(Die::ty)), axes })
    }

    /// The location of the running work-item's slot, given that of the `array`.
    pub fn locate(&self, mut array: Vec<Op>) -> Vec<Op> {
        let (Some(size), false) = (self.element.size(), array.is_empty()) else { return Vec::new() };
        let is_array = matches!(self.element.stripped().kind(), TypeKind::Array { vector: false, .. });
        let mut stride = if is_array && size >= ARRAY_ALIGNMENT {
            size.saturating_add(ARRAY_ALIGNMENT - 1) & !(ARRAY_ALIGNMENT - 1)
        } else {
            size
        };
        for (count, (register, offset)) in self.axes {
            let ty = ValueType::Generic;
            array.extend([Op::RegisterValue { register: Register(register), offset, ty }, Op::Read { size: 8, ty }]);
            array.extend([Op::Constant(stride), Op::Binary(Binary::Multiply), Op::Binary(Binary::Add)]);
            stride = stride.wrapping_mul(count);
        }
        array
    }
}

/// Whether `variable` was a parameter: it is declared no later than its kernel's opening brace.
pub(crate) fn was_parameter(variable: Die) -> bool {
    let declared_early = || {
        let kernel = variable.parent().filter(|parent| parent.is_function())?;
        let code = kernel.ranges().next()?;
        let mut rows = kernel.unit.lines(kernel.debug).starting_in(code);
        let (opening, body) = (rows.next()?, rows.find(|row| row.ends_prologue)?);
        let line = variable.unsigned(gimli::DW_AT_decl_line)?;
        Some(line <= opening.line.into() && line < body.line.into())
    };
    group_size(variable).is_some() && declared_early() == Some(true)
}

/// The sizes along x, y and z of the array that `variable` is, if it is shaped like one with a slot for each work-item.
fn group_size(variable: Die) -> Option<[u64; 3]> {
    let is_local = variable.tag() == gimli::DW_TAG_variable && variable.language() == Language::OpenCl;
    let array = is_local.then(|| variable.ty())?.filter(|ty| ty.tag() == gimli::DW_TAG_array_type)?;
    let counts: Vec<_> = array.children().map(|range| range.unsigned(gimli::DW_AT_count)).collect::<Option<_>>()?;
    let [z, y, x] = *counts else { return None };
    Some([x, y, z])
}

/// The operands of an instruction of kind `code` that combines a place on the stack with a constant.
fn with_constant(instruction: &Instruction, code: Code) -> Option<(StackAddress, u64)> {
    Some((x86::stack_operand(instruction).filter(|_| instruction.code() == code)?, instruction.try_immediate(1).ok()?))
}
