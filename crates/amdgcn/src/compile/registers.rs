//! Where a trace finds a wave's registers.

use std::mem::offset_of;

use lanedb_jit::{Base, Compare, Place, Symbol};

use super::record::Translation;
use super::runner::pointer;
use crate::execute::instruction::{Body, File, Instruction, Operand, Registers, Role, Segment, Shape};
use crate::execute::scalar::Spill;
use crate::wave::{Position, sgpr};
use crate::{Row, Wave};

const fn in_wave(offset: usize) -> Place {
    Place { base: Base::Pointer(pointer::WAVE), offset: offset as i32 }
}

pub(super) const PC: Place = in_wave(offset_of!(Wave, pc));
pub(super) const SCC: Place = in_wave(offset_of!(Wave, scc));
pub(super) const RETIRED: Place = in_wave(offset_of!(Wave, retired));
pub(super) const BORROWED: [Place; 2] =
    [in_wave(offset_of!(Wave, borrowed_exec.logical)), in_wave(offset_of!(Wave, borrowed_exec.actual))];

pub(super) const POSITION: Position<Place> = {
    let [group, size] = [in_wave(offset_of!(Wave, position.group)), in_wave(offset_of!(Wave, position.group_size))];
    Position {
        group: [group, group.plus(4), group.plus(8)],
        group_size: [size, size.plus(4), size.plus(8)],
        index: in_wave(offset_of!(Wave, position.index)),
    }
};

pub(super) const PRIVATE: Base = Base::Pointer(pointer::PRIVATE);

fn sgpr_place(number: usize) -> Place {
    in_wave(offset_of!(Wave, sgprs) + 4 * number)
}

fn row_place(pointer: u8, row: usize) -> Place {
    Place { base: Base::Pointer(pointer), offset: (row * size_of::<Row>()) as i32 }
}

fn pointer_of(file: File) -> u8 {
    if file == File::Accumulator { pointer::ACCUMULATORS } else { pointer::VECTORS }
}

fn place_of(file: File, number: usize) -> Place {
    if file == File::Scalar { sgpr_place(number) } else { row_place(pointer_of(file), number) }
}

impl Translation<'_> {
    /// A row that one of the frame's pointers leads to, which the wave must then have.
    pub fn row(&mut self, pointer: u8, row: usize) -> Place {
        let count = &mut self.rows[usize::from(pointer) - 1];
        *count = (*count).max(row as u64 + 1);
        row_place(pointer, row)
    }

    /// The row of one of some vector or accumulation registers.
    pub fn row_of(&mut self, registers: Registers, index: usize) -> Place {
        self.row(pointer_of(registers.file), usize::from(registers.first) + index)
    }

    /// Whether a register is half of the EXEC of a wave of 64, which is read and written as a whole.
    fn is_half_of_exec(&self, number: u8) -> bool {
        number & !1 == sgpr::EXEC && self.mask_words() == 2
    }

    pub fn sgpr(&mut self, number: u8) -> Symbol<u32> {
        match number {
            _ if self.is_half_of_exec(number) => {
                self.trace.read(sgpr_place(sgpr::EXEC.into())).split()[usize::from(number & 1)]
            }
            sgpr::ZERO.. => Symbol::default(),
            _ => self.trace.read(sgpr_place(number.into())),
        }
    }

    pub fn set_sgpr(&mut self, number: u8, value: Symbol<u32>) {
        if self.is_half_of_exec(number) {
            let mut words = self.exec().split();
            words[usize::from(number & 1)] = value;
            self.trace.write(sgpr_place(sgpr::EXEC.into()), Symbol::join(words));
        } else if number < sgpr::ZERO {
            self.trace.write(sgpr_place(number.into()), value);
        }
    }

    /// Writes the first `count` words of a value.
    pub fn set_sgprs(&mut self, first: u8, count: usize, value: Symbol<u64>) {
        (first..).zip(value.split()).take(count).for_each(|(number, word)| self.set_sgpr(number, word));
    }

    /// How many registers a mask takes.
    pub fn mask_words(&self) -> usize {
        self.all_lanes.count_ones() as usize / 32
    }

    pub fn mask(&mut self, first: u8) -> Symbol<u64> {
        let high = if self.mask_words() == 2 { self.sgpr(first + 1) } else { Symbol::default() };
        Symbol::join([self.sgpr(first), high])
    }

    pub fn set_mask(&mut self, first: u8, lanes: Symbol<u64>) {
        self.set_sgprs(first, self.mask_words(), lanes);
    }

    pub fn exec(&mut self) -> Symbol<u64> {
        self.mask(sgpr::EXEC)
    }

    /// One word of an operand, which is right in the active lanes.
    pub fn word(&mut self, operand: Operand, index: usize, wave: &Wave) -> Symbol<u32> {
        match operand {
            Operand::None => Symbol::default(),
            Operand::Constant(bits, _) => Symbol::constant(bits).split()[index],
            Operand::Condition(_) if index > 0 => Symbol::default(),
            Operand::Condition(0) => self.mask(sgpr::VCC).eq(&Symbol::default()).cast(),
            Operand::Condition(1) => self.exec().eq(&Symbol::default()).cast(),
            Operand::Condition(_) => self.trace.read::<bool>(SCC).cast(),
            Operand::Registers(Registers { file: File::Scalar, first, .. }) => {
                let (number, value) = (first + index as u8, self.sgpr(first + index as u8));
                // All of a function's locals are found from these two.
                if self.may_assume
                    && !wave.calls.is_empty()
                    && matches!(number, sgpr::STACK_POINTER | sgpr::FRAME_POINTER)
                {
                    self.assume(value, wave.sgpr(number));
                }
                self.sgpr(number)
            }
            Operand::Registers(registers) => {
                let (place, exec) = (self.row_of(registers, index), self.exec());
                let row = self.trace.read_row(place);
                self.trace.within(row, exec)
            }
        }
    }

    /// An operand of `count` words.
    pub fn operand(&mut self, operand: Operand, count: usize, wave: &Wave) -> Symbol<u64> {
        Symbol::join(
            [0, 1].map(|index| if index < count { self.word(operand, index, wave) } else { Symbol::default() }),
        )
    }

    /// Forgets all that the interpreter may change in running an instruction.
    pub fn forget_results(&mut self, instruction: &Instruction) {
        let (written, anywhere) = match &instruction.body {
            Body::Vector(vector) => {
                let swapped = vector.sources[0].registers().filter(|_| vector.op.shape == Shape::Swap);
                let exec = (vector.op.shape == Shape::WritesExec).then_some(Registers::EXEC);
                let is_relative = matches!(vector.op.shape, Shape::Relative { .. });
                (vec![vector.result, vector.flag_result, swapped, exec], is_relative.then_some(pointer::VECTORS))
            }
            Body::Dual(dual) => return dual.parts.iter().for_each(|part| self.forget_results(part)),
            Body::Matrix(matrix) => (vec![Some(matrix.result)], None),
            Body::Conversion(conversion) => (vec![Some(conversion.result)], None),
            Body::Image(image) => (vec![image.result()], None),
            Body::Memory(memory) => {
                let may_be_private = !matches!(memory.segment, Segment::Scalar | Segment::Local | Segment::Global);
                (vec![memory.result], may_be_private.then_some(pointer::PRIVATE))
            }
            Body::Scalar(scalar) if scalar.op.role == Role::Fence || scalar.op.branch.is_some() => (Vec::new(), None),
            Body::Scalar(scalar) if scalar.op.symbolic.is_some() && Spill::of(instruction).is_none() => {
                (vec![scalar.result, Some(Registers::SCC), scalar.op.saves_exec.map(|_| Registers::EXEC)], None)
            }
            Body::Scalar(_) | Body::Unknown(_) => (Vec::new(), Some(pointer::WAVE)),
        };
        let places = |registers: Registers| match registers {
            Registers::SCC => vec![SCC],
            Registers { file: File::Scalar, first: sgpr::EXEC..sgpr::ZERO, .. } => {
                Registers::EXEC.range().map(sgpr_place).collect()
            }
            _ => registers.range().map(|number| place_of(registers.file, number)).collect(),
        };
        let places: Vec<Place> = written.into_iter().flatten().flat_map(places).collect();
        self.trace.forget(|place| places.contains(&place) || anywhere.map(Base::Pointer) == Some(place.base));
    }
}
