//! Compiles a breakpoint's filter to x86-64 code that leaves its value in `rax`.
//!
//! The code never moves the stack pointer. It keeps what it needs just past the program's red zone, which is safe
//! because a thread is taken out of it before any signal handler runs.

use iced_x86::{Code, IcedError, Instruction, MemoryOperand, Register};
use lanedb_machine::Space;
use lanedb_target::{Binary, Builtin, Condition, Number, Unary};

/// Where each thing is kept, from the stack pointer.
pub mod slot {
    pub const RAX: i64 = -136;
    pub const RCX: i64 = -144;
    pub const RDX: i64 = -152;
    /// As `lahf` and `seto` leave them in `rax`.
    pub const FLAGS: i64 = -160;
    pub const XMM0: i64 = -176;
    pub const XMM1: i64 = -192;
    pub const MXCSR: i64 = -200;
    pub const SCRATCH: i64 = -216;
    /// The first of the left operands that wait for their right ones.
    pub const OPERANDS: i64 = -224;
}

/// A filter that nests deeper is left to the trap.
const DEEPEST: i64 = 32;

/// The general registers, by DWARF's numbers.
const GENERAL: [Register; 16] = {
    use Register::*;
    [RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15]
};
const PROGRAM_COUNTER: u32 = 16;
const FIRST_XMM: u32 = 17;

pub fn on_stack(offset: i64) -> MemoryOperand {
    MemoryOperand::with_base_displ(Register::RSP, offset)
}

/// A place in the code that is being put together. The encoder knows it by a made-up address.
#[derive(Clone, Copy)]
pub struct Label(pub u64);

/// Instructions, in order. Each has its index as its address until they are encoded.
#[derive(Default)]
pub struct Listing(pub Vec<Instruction>);

impl Listing {
    /// No code is at addresses this high, so no branch of the program's is taken for one to a label.
    const FIRST: u64 = 1 << 63;

    pub fn add(&mut self, instruction: Result<Instruction, IcedError>) -> Option<()> {
        let mut instruction = instruction.ok()?;
        instruction.set_ip(self.next().0);
        self.0.push(instruction);
        Some(())
    }

    /// The label of the next instruction.
    pub fn next(&self) -> Label {
        Label(Listing::FIRST + self.0.len() as u64)
    }

    /// Adds a branch that [`Listing::land`] must give a target, and gives its index.
    pub fn branch(&mut self, code: Code) -> Option<usize> {
        self.add(Instruction::with_branch(code, 0)).map(|()| self.0.len() - 1)
    }

    /// Makes a branch go to the next instruction.
    pub fn land(&mut self, branch: usize) {
        let target = self.next().0;
        self.0[branch].set_near_branch64(target);
    }
}

pub struct Compiler<'a> {
    listing: &'a mut Listing,
    site: u64,
    /// The branches that are taken where only the debugger can tell the result.
    doubts: Vec<usize>,
}

impl Compiler<'_> {
    /// Adds the code of `filter` for a thread at `site`. Gives the branches to take if the thread may have to stop, or
    /// `None` if the filter can't be compiled.
    pub fn compile(listing: &mut Listing, filter: &Condition, site: u64) -> Option<Vec<usize>> {
        let mut compiler = Compiler { listing, site, doubts: Vec::new() };
        compiler.value(filter, 0)?;
        compiler.test()?;
        compiler.doubt(Code::Jne_rel32_64)?;
        Some(compiler.doubts)
    }

    fn registers(&mut self, code: Code, first: Register, second: Register) -> Option<()> {
        self.listing.add(Instruction::with2(code, first, second))
    }

    fn immediate(&mut self, code: Code, register: Register, value: i32) -> Option<()> {
        self.listing.add(Instruction::with2(code, register, value))
    }

    fn test(&mut self) -> Option<()> {
        self.registers(Code::Test_rm64_r64, Register::RAX, Register::RAX)
    }

    fn doubt(&mut self, branch: Code) -> Option<()> {
        self.listing.branch(branch).map(|branch| self.doubts.push(branch))
    }

    /// Makes `rax` 1 or 0, as the flags say.
    fn truth(&mut self, set: Code) -> Option<()> {
        self.listing.add(Instruction::with1(set, Register::AL))?;
        self.registers(Code::Movzx_r32_rm8, Register::EAX, Register::AL)
    }

    /// `depth` operands are waiting.
    fn value(&mut self, condition: &Condition, depth: i64) -> Option<()> {
        match condition {
            Condition::Constant(value) => self.constant(*value),
            Condition::Builtin(Builtin::Lane) => self.constant(0),
            Condition::Builtin(_) => None,
            Condition::Register { register, offset, size, .. } => self.register(register.0, (*offset).into(), *size),
            Condition::Load { space, offset, size } => {
                self.value(offset, depth).filter(|()| matches!(space, Space::Global | Space::Generic))?;
                self.load(MemoryOperand::with_base(Register::RAX), *size)
            }
            Condition::Unary(operation, operand) => self.value(operand, depth).and_then(|()| self.unary(*operation)),
            Condition::Binary(operation, left, right) => {
                let waiting = (depth < DEEPEST).then(|| on_stack(slot::OPERANDS - 8 * depth))?;
                self.value(left, depth)?;
                self.listing.add(Instruction::with2(Code::Mov_rm64_r64, waiting, Register::RAX))?;
                self.value(right, depth + 1)?;
                self.registers(Code::Mov_r64_rm64, Register::RCX, Register::RAX)?;
                self.load(waiting, 8)?;
                self.binary(*operation)
            }
            Condition::And(first, second) | Condition::Or(first, second) => {
                self.value(first, depth)?;
                self.test()?;
                let is_and = matches!(condition, Condition::And(..));
                let decided = self.listing.branch(if is_and { Code::Je_rel32_64 } else { Code::Jne_rel32_64 })?;
                self.value(second, depth)?;
                self.test()?;
                self.listing.land(decided);
                self.truth(Code::Setne_rm8)
            }
        }
    }

    fn constant(&mut self, value: u64) -> Option<()> {
        self.listing.add(Instruction::with2(Code::Mov_r64_imm64, Register::RAX, value))
    }

    fn load(&mut self, from: MemoryOperand, size: u8) -> Option<()> {
        let (code, register) = match size {
            1 => (Code::Movzx_r32_rm8, Register::EAX),
            2 => (Code::Movzx_r32_rm16, Register::EAX),
            4 => (Code::Mov_r32_rm32, Register::EAX),
            8 => (Code::Mov_r64_rm64, Register::RAX),
            _ => return None,
        };
        self.listing.add(Instruction::with2(code, register, from))
    }

    /// Reads part of the program's value of the register with this DWARF number.
    fn register(&mut self, number: u32, offset: i64, size: u8) -> Option<()> {
        let (register, store) = match number {
            PROGRAM_COUNTER => return self.constant(self.site).filter(|()| (offset, size) == (0, 8)),
            ..PROGRAM_COUNTER => (GENERAL[number as usize], Code::Mov_rm64_r64),
            FIRST_XMM..=32 => (Register::XMM0 + (number - FIRST_XMM), Code::Movups_xmmm128_xmm),
            _ => return None,
        };
        let image = match register {
            Register::RAX => slot::RAX,
            Register::RCX => slot::RCX,
            Register::RDX => slot::RDX,
            Register::XMM0 => slot::XMM0,
            Register::XMM1 => slot::XMM1,
            _ => self
                .listing
                .add(Instruction::with2(store, on_stack(slot::SCRATCH), register))
                .map(|()| slot::SCRATCH)?,
        };
        self.load(on_stack(image + offset), size).filter(|()| offset + i64::from(size) <= register.size() as i64)
    }

    fn unary(&mut self, operation: Unary) -> Option<()> {
        use Register::{RAX, XMM0};
        let conversions: &[Code] = match operation {
            Unary::SignExtend(bits) | Unary::ZeroExtend(bits) => {
                let spare = 64 - i32::from(bits.clamp(1, 64));
                self.immediate(Code::Shl_rm64_imm8, RAX, spare)?;
                let is_signed = matches!(operation, Unary::SignExtend(_));
                return self.immediate(if is_signed { Code::Sar_rm64_imm8 } else { Code::Shr_rm64_imm8 }, RAX, spare);
            }
            Unary::SignedToFloat | Unary::UnsignedToFloat => {
                if operation == Unary::UnsignedToFloat {
                    self.test().and_then(|()| self.doubt(Code::Js_rel32_64))?;
                }
                self.registers(Code::Cvtsi2sd_xmm_rm64, XMM0, RAX)?;
                return self.registers(Code::Movq_rm64_xmm, RAX, XMM0);
            }
            Unary::FloatToSigned => {
                self.registers(Code::Movq_xmm_rm64, XMM0, RAX)?;
                self.registers(Code::Cvttsd2si_r64_xmmm64, RAX, XMM0)?;
                // What doesn't fit gives the least integer, from which alone 1 can't be taken.
                return self.immediate(Code::Cmp_rm64_imm8, RAX, 1).and_then(|()| self.doubt(Code::Jo_rel32_64));
            }
            Unary::FromF32 => &[Code::Cvtss2sd_xmm_xmmm32],
            Unary::RoundToF32 => &[Code::Cvtsd2ss_xmm_xmmm64, Code::Cvtss2sd_xmm_xmmm32],
        };
        self.registers(Code::Movq_xmm_rm64, XMM0, RAX)?;
        conversions.iter().try_for_each(|&code| self.registers(code, XMM0, XMM0))?;
        self.registers(Code::Movq_rm64_xmm, RAX, XMM0)
    }

    /// The operands are in `rax` and `rcx`.
    fn binary(&mut self, operation: Binary) -> Option<()> {
        use Number::{Float, Signed};
        let code = match operation {
            Binary::Add(Float) => return self.float(Code::Addsd_xmm_xmmm64, None),
            Binary::Subtract(Float) => return self.float(Code::Subsd_xmm_xmmm64, None),
            Binary::Multiply(Float) => return self.float(Code::Mulsd_xmm_xmmm64, None),
            Binary::Divide(Float) => return self.float(Code::Divsd_xmm_xmmm64, None),
            Binary::Remainder(Float) => return None,
            Binary::Equal(Float) => return self.float(Code::Cmpsd_xmm_xmmm64_imm8, Some(0)),
            Binary::Less(Float) => return self.float(Code::Cmpsd_xmm_xmmm64_imm8, Some(1)),
            Binary::LessOrEqual(Float) => return self.float(Code::Cmpsd_xmm_xmmm64_imm8, Some(2)),
            Binary::NotEqual(Float) => return self.float(Code::Cmpsd_xmm_xmmm64_imm8, Some(4)),
            Binary::Divide(number) => return self.divide(number == Signed, Register::RAX),
            Binary::Remainder(number) => return self.divide(number == Signed, Register::RDX),
            Binary::ShiftLeft => return self.shift(Code::Shl_rm64_CL),
            Binary::ShiftRight(Signed) => return self.shift(Code::Sar_rm64_CL),
            Binary::ShiftRight(_) => return self.shift(Code::Shr_rm64_CL),
            Binary::Equal(_) => return self.compare(Code::Sete_rm8),
            Binary::NotEqual(_) => return self.compare(Code::Setne_rm8),
            Binary::Less(Signed) => return self.compare(Code::Setl_rm8),
            Binary::Less(_) => return self.compare(Code::Setb_rm8),
            Binary::LessOrEqual(Signed) => return self.compare(Code::Setle_rm8),
            Binary::LessOrEqual(_) => return self.compare(Code::Setbe_rm8),
            Binary::Add(_) => Code::Add_r64_rm64,
            Binary::Subtract(_) => Code::Sub_r64_rm64,
            Binary::Multiply(_) => Code::Imul_r64_rm64,
            Binary::BitAnd => Code::And_r64_rm64,
            Binary::BitOr => Code::Or_r64_rm64,
            Binary::BitXor => Code::Xor_r64_rm64,
        };
        self.registers(code, Register::RAX, Register::RCX)
    }

    fn compare(&mut self, set: Code) -> Option<()> {
        self.registers(Code::Cmp_r64_rm64, Register::RAX, Register::RCX).and_then(|()| self.truth(set))
    }

    fn shift(&mut self, code: Code) -> Option<()> {
        self.immediate(Code::Cmp_rm64_imm8, Register::RCX, 64)?;
        self.doubt(Code::Jae_rel32_64)?;
        self.registers(code, Register::RAX, Register::CL)
    }

    fn divide(&mut self, is_signed: bool, result: Register) -> Option<()> {
        // The processor would fault at 0, and may at -1.
        for divisor in [0, -1] {
            self.immediate(Code::Cmp_rm64_imm8, Register::RCX, divisor)?;
            self.doubt(Code::Je_rel32_64)?;
        }
        match is_signed {
            true => self.listing.add(Ok(Instruction::with(Code::Cqo)))?,
            false => self.registers(Code::Xor_r32_rm32, Register::EDX, Register::EDX)?,
        }
        self.listing
            .add(Instruction::with1(if is_signed { Code::Idiv_rm64 } else { Code::Div_rm64 }, Register::RCX))?;
        self.registers(Code::Mov_r64_rm64, Register::RAX, result)
    }

    /// A comparison has a `predicate`, by the processor's numbers.
    fn float(&mut self, code: Code, predicate: Option<i32>) -> Option<()> {
        use Register::{RAX, RCX, XMM0, XMM1};
        self.registers(Code::Movq_xmm_rm64, XMM0, RAX)?;
        self.registers(Code::Movq_xmm_rm64, XMM1, RCX)?;
        match predicate {
            Some(predicate) => self.listing.add(Instruction::with3(code, XMM0, XMM1, predicate))?,
            None => self.registers(code, XMM0, XMM1)?,
        }
        self.registers(Code::Movq_rm64_xmm, RAX, XMM0)?;
        predicate.map_or(Some(()), |_| self.immediate(Code::And_rm64_imm8, RAX, 1))
    }
}
