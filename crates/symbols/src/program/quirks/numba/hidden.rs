//! What Numba leaves out of the debug information, and its unoptimized code shows: the index of a `prange` loop, and
//! where a call puts its result.

use std::collections::VecDeque;

use iced_x86::{Code, FlowControl, Instruction, Mnemonic, OpKind, Register};
use lanedb_cpython::Source;
use lanedb_machine::FileAddress;
use rustc_hash::FxHashMap;

use crate::code::stack_stores;
use crate::code::x86::stack_operand;
use crate::dwarf::quirks::numba_loops::LoopOrigin;
use crate::program::function::Function;
use crate::program::object::ObjectFile;
use crate::program::quirks::x86;
use crate::program::types::Type;
use crate::source::Language;

/// The variable of a `prange` loop: a 64-bit integer on the stack.
#[derive(Clone, Debug)]
pub struct LoopIndex {
    /// Its name.
    pub name: String,
    /// What its address counts from.
    pub base: lanedb_machine::Register,
    /// How far from that it is.
    pub offset: i64,
}

impl Function {
    /// The type of the pointer that it stores its result through, if Numba compiled it.
    pub fn result_pointer(&self) -> Option<Type> {
        let die = self.0.die();
        let stated = die.reference(gimli::DW_AT_type).filter(|_| die.language() == Language::Python)?;
        Some(Type::read(&self.0.object, Some(stated)))
    }

    /// The variable of the `prange` loop that it is the body of, if `pc` is inside that loop.
    pub fn loop_index(&self, pc: FileAddress) -> Option<LoopIndex> {
        LoopOrigin::of(self.0.die())?;
        let at = self.source_at(pc)?;
        let name = Source::new(&std::fs::read_to_string(at.file.path()).ok()?).parallel_index(at.line)?.to_owned();
        let code = x86::instructions(&self.0.object, self.0.die())?;
        // The outermost loop is the first that is reached.
        let steps = stack_stores::steps(&code)?;
        let (mut unvisited, mut seen) = (VecDeque::from([0]), vec![false; steps.len()]);
        while let Some(index) = unvisited.pop_front() {
            if !std::mem::replace(seen.get_mut(index)?, true) {
                if let Some((base, offset)) = yielded_slot(&code[index..]) {
                    return Some(LoopIndex { name, base: lanedb_machine::Register(base), offset });
                }
                unvisited.extend(steps[index].next.into_iter().flatten());
            }
        }
        None
    }
}

/// A `range` gives its next number by loading it through a pointer and storing it, and then counts one off.
fn yielded_slot(code: &[Instruction]) -> Option<(u32, i64)> {
    let [load, store, count, ..] = code else { return None };
    let is_load =
        load.code() == Code::Mov_r64_rm64 && load.op1_kind() == OpKind::Memory && stack_operand(load).is_none();
    let is_store = store.code() == Code::Mov_rm64_r64 && store.op1_register() == load.op0_register();
    let counts = count.mnemonic() == Mnemonic::Sub && count.try_immediate(1).is_ok_and(|amount| amount == 1);
    stack_operand(store).filter(|_| is_load && is_store && counts)
}

impl ObjectFile {
    /// The stack address that is the first argument of the call that returns to `pc`, counted from the stack pointer
    /// there. Numba's functions take the place for their result so.
    pub fn first_argument_on_stack(&self, pc: FileAddress) -> Option<i64> {
        let code = x86::code_of(self, &self.symbol_at(FileAddress(pc.0.checked_sub(1)?))?);
        // Addresses count from where the stack pointer began. One may be spilled before it is passed.
        let (mut registers, mut spills, mut top) = (FxHashMap::default(), FxHashMap::default(), 0i64);
        for instruction in code.iter().take_while(|instruction| instruction.next_ip() < pc.0) {
            let slot = (instruction.memory_base() == Register::RSP && instruction.memory_index() == Register::None)
                .then(|| top.wrapping_add(instruction.memory_displacement64() as i64));
            let (to, from) = (instruction.op0_register().full_register(), instruction.op1_register());
            let amount = || instruction.try_immediate(1).map_or(0, |amount| amount as i64);
            let value = match instruction.mnemonic() {
                Mnemonic::Lea => slot,
                Mnemonic::Mov if from == Register::RSP => Some(top),
                Mnemonic::Mov if from != Register::None => registers.get(&from).copied().flatten(),
                Mnemonic::Mov => slot.and_then(|slot| spills.get(&slot).copied().flatten()),
                _ => None,
            };
            match (instruction.mnemonic(), slot) {
                (Mnemonic::Sub, _) if to == Register::RSP => top = top.wrapping_sub(amount()),
                (Mnemonic::Add, _) if to == Register::RSP => top = top.wrapping_add(amount()),
                (Mnemonic::Push | Mnemonic::Pop, _) => top += i64::from(instruction.stack_pointer_increment()),
                (Mnemonic::Cmp | Mnemonic::Test, _) => {}
                // What follows a return is reached with the whole frame in place.
                _ if instruction.flow_control() == FlowControl::Return => top = frame_size(&code).wrapping_neg(),
                (_, Some(slot)) if to == Register::None => drop(spills.insert(slot, value)),
                _ => drop(registers.insert(to, value)),
            }
        }
        Some(registers.get(&Register::RDI).copied()??.wrapping_sub(top))
    }
}

/// How far a function's prologue moves the stack pointer.
fn frame_size(code: &[Instruction]) -> i64 {
    let pushes = code.iter().take_while(|instruction| instruction.mnemonic() == Mnemonic::Push).count();
    let reserves = code.get(pushes).filter(|it| it.mnemonic() == Mnemonic::Sub && it.op0_register() == Register::RSP);
    8 * pushes as i64 + reserves.and_then(|it| it.try_immediate(1).ok()).map_or(0, |size| size as i32 as i64)
}
