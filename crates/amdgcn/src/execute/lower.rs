//! From decoded instructions to steps.

use std::sync::Arc;

use super::{
    Bank, Context, Handler, Slot, Step, Variant, avx2, control, conversion, matrix, memory, scalar, taint, vector,
};
use crate::Wave;
use crate::execute::instruction::{
    Body, File, Immediate, Instruction, Operand, Registers, Role, ScalarInstruction, VectorInstruction,
};
use crate::wave::sgpr;

/// The steps of one block, as they are made.
pub struct Lowering {
    variant: Variant,
    quick: bool,
    steps: Vec<Step>,
    /// How many vector and accumulation registers they use.
    register_counts: [u16; 2],
}

impl Lowering {
    /// With `quick`, steps may need AVX2.
    pub fn new(variant: Variant, quick: bool) -> Lowering {
        Lowering { variant, quick, steps: Vec::new(), register_counts: [0; 2] }
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// The steps, and how many registers of each kind they use.
    pub fn finish(self) -> (Box<[Step]>, [u16; 2]) {
        (self.steps.into(), self.register_counts)
    }

    /// Adds the steps for an instruction: none if it has no effect, and several if its operands need preparing.
    pub fn push(&mut self, instruction: Instruction, position: u8) {
        let instruction = Arc::new(instruction);
        let operands = operands(&instruction.body);
        for registers in operands.iter().filter_map(|operand| operand.registers()) {
            if registers.file != File::Scalar {
                let count = &mut self.register_counts[usize::from(registers.file == File::Accumulator)];
                *count = (*count).max(registers.range().end as u16);
            }
        }
        if self.variant >= Variant::Values || self.variant == Variant::Accesses && taint::makes_marks(&instruction) {
            self.steps.push(Step::new(taint::follow, &instruction, position));
        } else if self.variant == Variant::Accesses && taint::is_sum(&instruction) {
            self.steps.push(Step::new(taint::follow_sum, &instruction, position));
        }
        let mut step = Step::new(control::unknown, &instruction, position);
        if operands.iter().any(|operand| matches!(operand, Operand::Condition(_))) {
            self.steps.push(Step::new(scalar::store_conditions, &instruction, position));
        }
        match &instruction.body {
            Body::Scalar(scalar) => match scalar.op.role {
                Role::Hint => return,
                _ if control::has_no_effect(&instruction) => return,
                Role::Fence if self.variant == Variant::Plain => return,
                _ => lower_scalar(&mut step, &instruction, scalar),
            },
            Body::Vector(vector) => match self.quick_vector_steps(&step, vector) {
                Some(steps) => return self.steps.extend(steps),
                None => self.lower_vector(&mut step, vector),
            },
            Body::Dual(dual) => {
                let plans = dual.vectors().map(|vector| self.quick_vector_steps(&step, vector));
                match plans.collect::<Option<Vec<_>>>() {
                    Some(steps) => return self.steps.extend(steps.into_iter().flatten()),
                    None => step.handler = self.general_vector_handler(),
                }
            }
            Body::Matrix(_) => step.handler = matrix::run,
            Body::Conversion(_) => step.handler = conversion::run,
            Body::Memory(memory) => {
                step.handler = memory::general_handler(memory);
                if self.quick {
                    avx2::lower_memory(&mut step, memory, self.variant);
                }
            }
            Body::Image(_) => step.handler = memory::image::run,
            Body::Unknown(_) => {}
        }
        if self.variant != Variant::Plain && branches_back(&instruction) {
            (step.inner, step.handler) = (step.handler, control::report_branch_back);
        }
        self.steps.push(step);
        if self.variant != Variant::Plain && ends_divergence(&instruction.body) {
            self.steps.push(Step::new(control::report_reconvergence, &instruction, position));
        }
    }

    fn lower_vector(&self, step: &mut Step, instruction: &VectorInstruction) {
        let op = instruction.op;
        step.scalar_result = instruction.result.map_or(0, |registers| registers.first);
        if let Some(handler) = op.whole_wave {
            step.handler = handler;
            step.result = instruction.result.and_then(Slot::of).unwrap_or_default();
            step.sources[0] = instruction.sources[0].registers().and_then(Slot::of).unwrap_or_default();
            step.set_scalar(0, instruction.sources[0]);
            step.set_scalar(1, instruction.sources[1]);
            return;
        }
        if vector::is_implemented(instruction) {
            step.handler = self.general_vector_handler();
        }
    }

    fn general_vector_handler(&self) -> Handler {
        if self.quick { avx2::run_modified } else { vector::run_portably }
    }

    fn quick_vector_steps(&self, blank: &Step, instruction: &VectorInstruction) -> Option<Vec<Step>> {
        let is_general =
            self.variant == Variant::Indexing || self.variant == Variant::Floats && instruction.op.uses_floats();
        if self.quick && !is_general { avx2::plan(blank, instruction) } else { None }
    }
}

/// Whether the observer is told anything of the instruction that a wave is at, while no register has a mark.
pub fn is_observed(instruction: &Instruction, wave: &Wave, context: &mut Context<'_, '_>) -> bool {
    let values = context.environment.observer.as_deref_mut().and_then(|observer| observer.values());
    let makes_marks = values.is_some_and(|values| {
        let has_sum = |instruction: &Instruction| match &instruction.body {
            Body::Dual(dual) => dual.parts.iter().any(taint::is_sum),
            _ => taint::is_sum(instruction),
        };
        if has_sum(instruction) { values.bounds_pointers(wave) } else { taint::makes_marks(instruction) }
    });
    let is_ordering = matches!(&instruction.body, Body::Scalar(scalar) if scalar.op.role == Role::Fence);
    let is_access = matches!(instruction.body, Body::Memory(_));
    makes_marks || is_ordering || is_access || branches_back(instruction) || ends_divergence(&instruction.body)
}

fn branches_back(instruction: &Instruction) -> bool {
    instruction.target().is_some_and(|target| target <= instruction.address)
}

fn operands(body: &Body) -> Vec<Operand> {
    let (sources, registers): (&[Operand], &[Option<Registers>]) = match body {
        Body::Scalar(scalar) => (&scalar.sources, &[]),
        Body::Vector(vector) => {
            (&[vector.sources[0], vector.sources[1], vector.sources[2], vector.flag_source], &[vector.result])
        }
        Body::Dual(dual) => return dual.parts.iter().flat_map(|part| operands(&part.body)).collect(),
        Body::Matrix(matrix) => {
            let registers = [matrix.result, matrix.a, matrix.b].map(Operand::Registers);
            return [matrix.third].into_iter().chain(registers).chain(matrix.scale_sources()).collect();
        }
        Body::Conversion(conversion) => (&conversion.sources(), &[Some(conversion.result)]),
        Body::Memory(memory) => {
            (&[memory.scalar_offset], &[memory.result, memory.address, memory.data[0], memory.data[1]])
        }
        Body::Image(image) => {
            return image.addresses.iter().chain([&image.data]).copied().map(Operand::Registers).collect();
        }
        Body::Unknown(_) => (&[], &[]),
    };
    sources.iter().copied().chain(registers.iter().flatten().copied().map(Operand::Registers)).collect()
}

/// Compilers end a divergent branch or loop by adding saved lanes to EXEC. Between the two sides of a branch, and
/// around a spill, they use instructions that save it too.
pub fn ends_divergence(body: &Body) -> bool {
    matches!(body, Body::Scalar(scalar) if matches!(scalar.op.name, "s_or_b64" | "s_or_b32")
        && scalar.result.is_some_and(Registers::is_exec))
}

fn lower_scalar(step: &mut Step, instruction: &Instruction, scalar: &ScalarInstruction) {
    step.scalar_result = scalar.result.map_or(0, |registers| registers.first);
    step.set_scalar(0, scalar.sources[0]);
    step.set_scalar(1, scalar.sources[1]);
    if scalar.sources[1] == Operand::None && scalar.op.immediate != Immediate::Operand {
        step.constants[1] = instruction.target().unwrap_or(instruction.next());
    }
    step.inner = scalar.op.run;
    step.handler = match scalar::Spill::of(instruction) {
        Some(scalar::Spill::Toggle) => scalar::toggle_spill,
        Some(scalar::Spill::End) => scalar::end_spill,
        Some(scalar::Spill::Force) => scalar::force_exec,
        None if control::is_group_barrier(instruction) => control::barrier,
        None => scalar.op.run,
    };
}

impl Step {
    fn new(handler: Handler, instruction: &Arc<Instruction>, position: u8) -> Step {
        Step {
            handler,
            constants: [0; 2],
            scalars: [sgpr::ZERO; 2],
            scalar_result: 0,
            sources: [Slot::default(); 3],
            result: Slot::default(),
            spread: 0,
            position,
            may_be_private: false,
            inner: handler,
            shifts: [0; 2],
            instruction: Arc::clone(instruction),
        }
    }

    pub(super) fn set_scalar(&mut self, index: usize, operand: Operand) {
        (self.scalars[index], self.constants[index]) = scalar_parts(operand);
    }
}

/// The register and the constant that, or-ed together, give an operand that is the same in all lanes.
pub(super) fn scalar_parts(operand: Operand) -> (u8, u64) {
    match operand {
        Operand::Registers(Registers { file: File::Scalar, first, .. }) => (first, 0),
        Operand::Condition(index) => (sgpr::CONDITIONS + 2 * index, 0),
        Operand::Constant(bits, _) => (sgpr::ZERO, bits),
        _ => (sgpr::ZERO, 0),
    }
}

impl Slot {
    /// `None` for scalar registers.
    pub(super) fn of(registers: Registers) -> Option<Slot> {
        let bank = match registers.file {
            File::Scalar => return None,
            File::Vector => Bank::Vector,
            File::Accumulator => Bank::Accumulator,
        };
        Some(Slot { bank, row: registers.first })
    }
}

impl Wave {
    /// The value of an operand that is the same in all lanes. Above a 32-bit operand are bits of no meaning.
    pub(crate) fn scalar_operand(&self, operand: Operand) -> u64 {
        let (register, constant) = scalar_parts(operand);
        self.pair(register) | constant
    }
}
