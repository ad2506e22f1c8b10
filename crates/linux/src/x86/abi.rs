//! The System V calling convention.

use lanedb_machine::Register;
use lanedb_target::{Argument, Call, RegisterPart, ReturnLocation, Scalar, Shape};
use libc::user_regs_struct;

use super::registers::{self, NO_SYSTEM_CALL};
use super::table::{RAX, RDX, st, xmm};

/// `rdi`, `rsi`, `rdx`, `rcx`, `r8` and `r9`, as instructions encode them.
const INTEGER_ARGUMENTS: [usize; 6] = [7, 6, 2, 1, 8, 9];
const VECTOR_ARGUMENTS: usize = 8;
/// The bytes below the stack pointer that a function may be using.
const RED_ZONE: u64 = 128;
const DIRECTION_FLAG: u64 = 1 << 10;

/// The kind of register that 8 bytes of a value travel in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Class {
    Integer,
    Vector,
}

fn is_long_double(scalar: &Scalar) -> bool {
    scalar.float && scalar.size > 8
}

/// The class of each 8 bytes. `None` for a value that goes in memory.
fn classify(shape: &Shape) -> Option<Vec<Class>> {
    let is_awkward = |scalar: &Scalar| is_long_double(scalar) || !scalar.offset.is_multiple_of(scalar.size.max(1));
    if shape.by_reference || shape.size > 16 || shape.scalars.iter().any(is_awkward) {
        return None;
    }
    if shape.aggregate && shape.scalars.is_empty() {
        return Some(Vec::new());
    }
    let class = |start: u64| {
        let overlaps =
            |scalar: &&Scalar| scalar.offset < start + 8 && scalar.offset.saturating_add(scalar.size) > start;
        let mut inside = shape.scalars.iter().filter(overlaps).peekable();
        if inside.peek().is_some() && inside.all(|scalar| scalar.float) { Class::Vector } else { Class::Integer }
    };
    Some((0..shape.size).step_by(8).map(class).collect())
}

pub fn return_location(shape: &Shape) -> ReturnLocation {
    let part = |register, value_offset, size| RegisterPart { register, register_offset: 0, value_offset, size };
    // A `long double`, alone in a struct or not, or a complex one.
    let x87_count = if shape.aggregate { 1 } else { shape.scalars.len() };
    let is_x87 = shape.scalars.first().is_some_and(is_long_double) && shape.scalars.iter().all(is_long_double);
    if is_x87 && !shape.by_reference && shape.size == 16 * x87_count as u64 {
        return ReturnLocation::Registers((0..x87_count).map(|index| part(st(index as u32), 16 * index, 10)).collect());
    }
    let Some(classes) = classify(shape) else { return ReturnLocation::Memory(RAX) };
    let parts = classes.iter().enumerate().map(|(index, &class)| {
        let is_second = classes[..index].contains(&class);
        let register = match class {
            Class::Integer => [RAX, RDX][usize::from(is_second)],
            Class::Vector => xmm(is_second.into()),
        };
        part(register, 8 * index, (shape.size as usize - 8 * index).min(8))
    });
    ReturnLocation::Registers(parts.collect())
}

/// A thread's state at the first instruction of a call.
pub struct Frame {
    pub registers: user_regs_struct,
    /// The low halves of vector registers.
    pub vectors: Vec<(Register, u64)>,
    /// The memory from the stack pointer up.
    pub stack: Vec<u8>,
}

impl Frame {
    /// Lays out `call` below the stack of a thread that has these registers.
    pub fn new(call: &Call<'_>, mut registers: user_regs_struct, return_address: u64) -> Frame {
        let mut layout = Layout { top: registers.rsp.wrapping_sub(RED_ZONE) & !15, ..Layout::default() };
        if matches!(return_location(&call.result), ReturnLocation::Memory(_)) {
            layout.pass_address_of(&vec![0; call.result.size as usize]);
        }
        for argument in call.arguments {
            match argument {
                Argument::Value(shape, bytes) if !shape.by_reference => layout.pass_value(shape, bytes),
                Argument::Value(_, bytes) | Argument::Buffer(bytes) => layout.pass_address_of(bytes),
            }
        }
        let arguments = std::mem::take(&mut layout.in_memory);
        registers.rsp = layout.push(&arguments).wrapping_sub(8);
        registers.rip = call.function;
        registers.orig_rax = NO_SYSTEM_CALL;
        registers.eflags &= !DIRECTION_FLAG;
        // A variadic function is told how many vector registers to save.
        registers.rax = layout.vectors.len() as u64;
        for (number, value) in INTEGER_ARGUMENTS.into_iter().zip(layout.integers) {
            *registers::encoded(&mut registers, number) = value;
        }
        let stack = [&return_address.to_le_bytes()[..], &layout.stack].concat();
        Frame { registers, vectors: (0..).map(xmm).zip(layout.vectors).collect(), stack }
    }
}

#[derive(Default)]
struct Layout {
    top: u64,
    /// The memory just below `top`.
    stack: Vec<u8>,
    integers: Vec<u64>,
    vectors: Vec<u64>,
    in_memory: Vec<u8>,
}

impl Layout {
    /// Puts bytes on the stack at a multiple of 16, and gives their address.
    fn push(&mut self, bytes: &[u8]) -> u64 {
        let padding = vec![0; bytes.len().next_multiple_of(16) - bytes.len()];
        self.stack = [bytes, &padding, &self.stack].concat();
        self.top.wrapping_sub(self.stack.len() as u64)
    }

    fn pass_address_of(&mut self, bytes: &[u8]) {
        let address = self.push(bytes);
        self.pass_value(&Shape { size: 8, ..Shape::default() }, &address.to_le_bytes());
    }

    fn pass_value(&mut self, shape: &Shape, bytes: &[u8]) {
        let mut bytes = bytes.to_vec();
        bytes.resize(bytes.len().next_multiple_of(8), 0);
        let fits = |classes: &Vec<Class>| {
            let integers = classes.iter().filter(|&&class| class == Class::Integer).count();
            self.integers.len() + integers <= INTEGER_ARGUMENTS.len()
                && self.vectors.len() + classes.len() - integers <= VECTOR_ARGUMENTS
        };
        let Some(classes) = classify(shape).filter(fits) else {
            let alignment = if shape.scalars.iter().any(|scalar| scalar.size > 8) { 16 } else { 8 };
            self.in_memory.resize(self.in_memory.len().next_multiple_of(alignment), 0);
            return self.in_memory.extend(bytes);
        };
        for (class, word) in classes.into_iter().zip(bytes.as_chunks().0) {
            let registers = if class == Class::Integer { &mut self.integers } else { &mut self.vectors };
            registers.push(u64::from_le_bytes(*word));
        }
    }
}
