//! Generates x86-64 code for a scheduled graph.
//!
//! | Registers | Hold |
//! | --- | --- |
//! | `r12` | the frame |
//! | `r13`, `r14`, `r15`, `r11`, `rbx` | its pointers |
//! | `rax`, the first two vectors, `k1` | what one node needs for a moment |
//! | the other general registers, outside phases | scalars |
//! | `rcx`, `rdx`, in a phase | a moment's value, and the last anchor |
//! | `rsi`, `rdi`, in a loop over chunks | the chunk's offset in a row and in a mask |
//! | `r8`, `r9`, `r10`, in a phase | the masks that it is collecting |

#[macro_use]
mod assembler;
#[macro_use]
mod vectors;
mod arithmetic;
mod memory;
mod phase;
mod scalar;

use std::ops::Range;

use iced_x86::Code::*;
use iced_x86::{MemoryOperand, Register};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::assembler::{Assembler, Label, at};
pub use self::vectors::Vectors;
use crate::frame::{ROW, ROW_SLOTS, SCALAR_SLOTS};
use crate::graph::{Graph, Op, Value};
use crate::schedule::{Item, Step, inputs};
use crate::{Base, Exit, Place};

const FRAME: Register = Register::R12;
const POINTERS: [Register; 5] = [Register::R13, Register::R14, Register::R15, Register::R11, Register::RBX];

struct Generator<'a> {
    graph: &'a Graph,
    vectors: Vectors,
    out: Assembler,
    /// Where in the frame each value is kept, if it has needed a place.
    slots: Vec<Option<Place>>,
    scalar_count: usize,
    row_count: usize,
    free_rows: Vec<Place>,
    /// For each value, the steps that read it.
    uses: Vec<SmallVec<[usize; 2]>>,
    step: usize,
    exits: FxHashMap<Exit, Label>,
    held: scalar::Held,
    /// The next phase or call.
    registers_last_until: usize,
    /// For each anchor, the bytes that its accesses reach, as distances from the first lane's offset.
    extents: FxHashMap<Value, Range<i64>>,
}

/// The bytes, and where among them to enter. `None` if the frame is too small.
pub(crate) fn generate(graph: &Graph, steps: &[Step], vectors: Vectors) -> Option<(Vec<u8>, usize)> {
    let mut uses = vec![SmallVec::new(); graph.nodes.len()];
    for (index, step) in steps.iter().enumerate() {
        let read = match step {
            Step::Scalar(value) => inputs(graph, *value).into_vec(),
            Step::Phase { items, .. } => items.iter().flat_map(|item| item.inputs(graph)).copied().collect(),
        };
        // A predicate is made from its mask wherever it is needed.
        let masks = read.iter().filter(|&&value| graph[value].op == Op::Lanes).map(|&value| &graph[value].operands[0]);
        read.iter().chain(masks).for_each(|value| uses[value.0 as usize].push(index));
    }
    let mut generator = Generator {
        graph,
        vectors,
        out: Assembler::default(),
        slots: vec![None; graph.nodes.len()],
        scalar_count: 0,
        row_count: 0,
        free_rows: Vec::new(),
        uses,
        step: 0,
        exits: FxHashMap::default(),
        held: scalar::Held::default(),
        registers_last_until: 0,
        extents: memory::extents(graph),
    };
    let keeps_registers = |step: &Step| matches!(step, Step::Scalar(value) if !matches!(graph[*value].op, Op::Call(_)));
    for (index, step) in steps.iter().enumerate() {
        generator.step = index;
        if generator.registers_last_until <= index {
            let kept = steps[index + 1..].iter().take_while(|step| keeps_registers(step));
            generator.registers_last_until = index + 1 + kept.count();
        }
        match step {
            Step::Scalar(value) => generator.scalar(*value),
            Step::Phase { items, lanes } => generator.phase(items, *lanes),
        }
    }
    emit!(generator.out, Ud2);
    (generator.scalar_count <= SCALAR_SLOTS && generator.row_count <= ROW_SLOTS).then_some(())?;
    generator.out.finish()
}

impl Item {
    fn inputs<'a>(&'a self, graph: &'a Graph) -> &'a [Value] {
        match self {
            Item::Compute(value) => &graph[*value].operands,
            Item::Write(_, value) => std::slice::from_ref(value),
        }
    }
}

impl Place {
    fn register(self) -> Register {
        match self.base {
            Base::Frame => FRAME,
            Base::Pointer(index) => POINTERS[usize::from(index)],
        }
    }

    fn operand(self) -> MemoryOperand {
        at(self.register(), self.offset)
    }
}

impl Generator<'_> {
    /// Where a computed value is kept: 8 bytes for a scalar, or else a row.
    fn slot(&mut self, value: Value) -> Place {
        *self.slots[value.0 as usize].get_or_insert_with(|| {
            if self.graph.is_scalar(value) {
                self.scalar_count += 1;
                return Place::SCALARS.plus(8 * (self.scalar_count as i32 - 1));
            }
            self.free_rows.pop().unwrap_or_else(|| {
                self.row_count += 1;
                Place::ROWS.plus(ROW * (self.row_count as i32 - 1))
            })
        })
    }

    fn is_read_later(&self, value: Value) -> bool {
        self.uses[value.0 as usize].last().is_some_and(|&last| last > self.step)
    }

    /// Gives up a vector's row, if no later step reads it.
    fn release(&mut self, value: Value) {
        if !self.graph.is_scalar(value) && !self.is_read_later(value) {
            self.free_rows.extend(self.slots[value.0 as usize].take());
        }
    }

    /// Where a value of an earlier step is.
    fn place_of(&mut self, value: Value) -> Place {
        match self.graph[value].op {
            Op::Fixed(place) | Op::ReadRow(place) => place,
            _ => self.slot(value),
        }
    }

    /// A scalar's 8 bytes.
    fn operand(&mut self, value: Value) -> MemoryOperand {
        match self.graph[value].op {
            Op::Constant(bits) => self.out.constant(&bits.to_le_bytes()),
            _ => self.place_of(value).operand(),
        }
    }

    /// Runs `generate` to add code that is seldom run, and gives its start.
    fn out_of_line(&mut self, generate: impl FnOnce(&mut Self)) -> Label {
        let label = self.out.begin_cold();
        generate(self);
        self.out.is_cold = false;
        label
    }

    /// Code that takes an exit.
    fn exit_label(&mut self, exit: Exit) -> Label {
        if let Some(&label) = self.exits.get(&exit) {
            return label;
        }
        let label = self.out_of_line(|generator| generator.leave(exit));
        self.exits.insert(exit, label);
        label
    }

    fn leave(&mut self, exit: Exit) {
        if let Some(link) = exit.link {
            let unlinked = self.out.label();
            emit!(self.out, Mov_r64_imm64, Register::RAX, link as u64);
            emit!(self.out, Mov_r64_rm64, Register::RAX, at(Register::RAX, 0));
            emit!(self.out, Test_rm64_r64, Register::RAX, Register::RAX);
            self.out.jump(Je_rel32_64, unlinked);
            emit!(self.out, Jmp_rm64, Register::RAX);
            self.out.bind(unlinked);
        }
        emit!(self.out, Mov_r64_imm64, Register::RAX, exit.token as u64);
        emit!(self.out, VEX_Vzeroupper);
        emit!(self.out, Retnq);
    }
}
