//! Code that tests a breakpoint's filter inside the program, and then runs the instructions that the jump to it
//! replaced. It traps only where the thread may have to stop.
//!
//! The jump has five bytes, and may cover several instructions. The trampoline's address is chosen so that the jump's
//! own bytes are an `int3` wherever one of those starts. So a thread that comes there by another way is caught, and is
//! passed on as at any other trap.

use std::ops::Range;

use iced_x86::{
    BlockEncoder, BlockEncoderOptions, Code, Decoder, DecoderOptions, FlowControl, Instruction, InstructionBlock,
    Register,
};
use lanedb_target::Condition;

use super::condition::{Compiler, Listing, on_stack, slot};

/// The bytes of the jump.
pub const JUMP_SIZE: usize = 5;
const JUMP: u8 = 0xe9;
const INT3: u8 = 0xcc;

/// The most bytes of a trampoline.
pub const LARGEST: u64 = 4096;

/// Round to nearest, with denormals kept and no exception enabled, whatever the program has chosen.
const DEFAULT_MXCSR: u32 = 0x1f80;

/// The instructions that a jump at some address would cover.
pub struct Covered(Vec<Instruction>);

impl Covered {
    /// Those at the start of `bytes`, which are at `site`. `None` if one can't run elsewhere.
    pub fn new(bytes: &[u8], site: u64) -> Option<Covered> {
        let decoded = Decoder::with_ip(64, bytes, site, DecoderOptions::NONE).into_iter();
        let covered = Covered(decoded.take_while(|instruction| instruction.ip() < site + JUMP_SIZE as u64).collect());
        let end = covered.0.last()?.next_ip();
        let can_move = |instruction: &Instruction| match instruction.flow_control() {
            FlowControl::Next => !instruction.is_invalid(),
            FlowControl::ConditionalBranch => instruction.is_jcc_short_or_near(),
            // What follows one of these may not be code.
            FlowControl::UnconditionalBranch | FlowControl::Return => instruction.next_ip() == end,
            _ => false,
        };
        (end >= site + JUMP_SIZE as u64 && covered.0.iter().all(can_move)).then_some(covered)
    }

    pub fn range(&self) -> Range<u64> {
        self.0[0].ip()..self.0[self.0.len() - 1].next_ip()
    }

    /// Where each instruction after the first starts.
    pub fn inner_starts(&self) -> Vec<u64> {
        self.0[1..].iter().map(Instruction::ip).collect()
    }

    /// The addresses that a trampoline may have, nearest first. All are below the site, out of the heap's way.
    pub fn places(&self) -> impl Iterator<Item = u64> + use<> {
        let (site, starts) = (self.range().start, self.inner_starts());
        let choices = |index: u64, least: u8, step: usize| match starts.contains(&(site + index)) {
            true => vec![INT3],
            false => (least..=u8::MAX).rev().step_by(step).collect(),
        };
        let [first, second, third, fourth] =
            [choices(1, 0xff, 1), choices(2, 0, 64), choices(3, 0, 1), choices(4, 0xc0, 1)];
        let high =
            fourth.into_iter().flat_map(move |fourth| third.clone().into_iter().map(move |third| (third, fourth)));
        let distances = high.flat_map(move |(third, fourth)| {
            let first = first[0];
            second.clone().into_iter().map(move |second| i32::from_le_bytes([first, second, third, fourth]))
        });
        distances.filter_map(move |distance| (site + JUMP_SIZE as u64).checked_add_signed(distance.into()))
    }
}

/// How far a thread in a trampoline has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It has changed no register.
    Entering,
    /// It has changed `rax`, which is saved.
    Saving,
    /// It may have changed any that has a [`slot`], and all are saved.
    Testing,
    /// The filter was false, and it stands for the program being at this address.
    Past(u64),
}

pub struct Trampoline {
    pub start: u64,
    pub code: Vec<u8>,
    /// What goes at the site.
    pub jump: [u8; JUMP_SIZE],
    /// Each holds from its offset up to the next one's.
    stages: Vec<(u32, Progress)>,
}

impl Trampoline {
    /// `None` if the filter can't be compiled, or the instructions can't reach their operands from `start`.
    pub fn new(covered: &Covered, filter: &Condition, start: u64) -> Option<Trampoline> {
        use Register::{AL, RAX, RCX, RDX, XMM0, XMM1};
        let Range { start: site, end } = covered.range();
        let (mut listing, mut stages) = (Listing::default(), vec![(0, Progress::Entering)]);
        let saved = [(RCX, slot::RCX), (RDX, slot::RDX), (XMM0, slot::XMM0), (XMM1, slot::XMM1)];
        let save = |(register, at): (Register, i64)| {
            let code = if register.is_xmm() { Code::Movups_xmmm128_xmm } else { Code::Mov_rm64_r64 };
            Instruction::with2(code, on_stack(at), register)
        };
        let restore = |(register, at): (Register, i64)| {
            let code = if register.is_xmm() { Code::Movups_xmm_xmmm128 } else { Code::Mov_r64_rm64 };
            Instruction::with2(code, register, on_stack(at))
        };

        listing.add(save((RAX, slot::RAX)))?;
        stages.push((listing.0.len(), Progress::Saving));
        let flags =
            [Ok(Instruction::with(Code::Lahf)), Instruction::with1(Code::Seto_rm8, AL), save((RAX, slot::FLAGS))];
        flags.into_iter().chain(saved.map(save)).try_for_each(|instruction| listing.add(instruction))?;
        listing.add(Instruction::with1(Code::Stmxcsr_m32, on_stack(slot::MXCSR)))?;

        stages.push((listing.0.len(), Progress::Testing));
        listing.add(Instruction::with2(Code::Mov_rm32_imm32, on_stack(slot::SCRATCH), DEFAULT_MXCSR))?;
        listing.add(Instruction::with1(Code::Ldmxcsr_m32, on_stack(slot::SCRATCH)))?;
        let stops = Compiler::compile(&mut listing, filter, site)?;
        listing.add(Instruction::with1(Code::Ldmxcsr_m32, on_stack(slot::MXCSR)))?;
        // The sum overflows if `seto` gave 1.
        let overflow = Instruction::with2(Code::Add_AL_imm8, AL, 0x7f);
        let flags =
            [restore((RAX, slot::FLAGS)), overflow, Ok(Instruction::with(Code::Sahf)), restore((RAX, slot::RAX))];
        saved.map(restore).into_iter().chain(flags).try_for_each(|instruction| listing.add(instruction))?;

        for &instruction in &covered.0 {
            stages.push((listing.0.len(), Progress::Past(instruction.ip())));
            listing.add(Ok(instruction))?;
        }
        stages.push((listing.0.len(), Progress::Past(end)));
        listing.add(Instruction::with_branch(Code::Jmp_rel32_64, end))?;

        stages.push((listing.0.len(), Progress::Testing));
        stops.into_iter().for_each(|branch| listing.land(branch));
        // A thread that has trapped is at the second.
        (0..2).try_for_each(|_| listing.add(Ok(Instruction::with(Code::Int3))))?;

        let block = InstructionBlock::new(&listing.0, start);
        let encoded = BlockEncoder::encode(64, block, BlockEncoderOptions::RETURN_NEW_INSTRUCTION_OFFSETS).ok()?;
        // One that had to become several has no offset, and a thread couldn't be taken out of it.
        let offsets = Some(encoded.new_instruction_offsets).filter(|offsets| !offsets.contains(&u32::MAX))?;
        let [a, b, c, d] = i32::try_from(start.wrapping_sub(site + JUMP_SIZE as u64) as i64).ok()?.to_le_bytes();
        Some(Trampoline {
            start,
            code: Some(encoded.code_buffer).filter(|code| code.len() as u64 <= LARGEST)?,
            jump: [JUMP, a, b, c, d],
            stages: stages.into_iter().map(|(index, progress)| (offsets[index], progress)).collect(),
        })
    }

    /// `None` if `pc` is not in it.
    pub fn progress_at(&self, pc: u64) -> Option<Progress> {
        let offset = pc.checked_sub(self.start).filter(|&offset| offset < self.code.len() as u64)?;
        self.stages.iter().rfind(|&&(from, _)| u64::from(from) <= offset).map(|&(_, progress)| progress)
    }
}
