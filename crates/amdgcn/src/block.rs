//! Instructions that follow each other, ready to run.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::Wave;
use crate::execute::instruction::Instruction;
use crate::execute::{Context, Flow, Lowering, Step};

/// A block has at most this many instructions, so that a `u64` has a bit for each.
pub(crate) const BLOCK_LENGTH: usize = 64;

/// A wave may enter and leave it at any instruction.
#[repr(align(64))]
pub(crate) struct Block {
    steps: Box<[Step]>,
    start: u64,
    breakpoints: AtomicU64,
    register_counts: [u16; 2],
    length: u8,
    /// For each instruction and for the end, how many words and how many steps come before it.
    marks: [(u16, u16); BLOCK_LENGTH + 1],
}

impl Block {
    /// Takes instructions up to one that nothing follows, or until it is full.
    pub fn new(start: u64, mut lowering: Lowering, instructions: impl Iterator<Item = Instruction>) -> Block {
        let (mut marks, mut length) = ([(0, 0); BLOCK_LENGTH + 1], 0);
        for instruction in instructions.take(BLOCK_LENGTH) {
            let (next, is_last) = (instruction.next(), instruction.is_last());
            lowering.push(instruction, length);
            length += 1;
            marks[usize::from(length)] = ((next.wrapping_sub(start) / 4) as u16, lowering.len() as u16);
            if is_last {
                break;
            }
        }
        let (steps, register_counts) = lowering.finish();
        Block { steps, start, breakpoints: AtomicU64::new(0), register_counts, length, marks }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.into()
    }

    /// A bit for each instruction.
    #[inline(always)]
    pub fn breakpoints(&self) -> u64 {
        self.breakpoints.load(Ordering::Relaxed)
    }

    /// One thread at a time may call this.
    pub fn set_breakpoint(&self, position: usize, set: bool) {
        let others = self.breakpoints() & !(1 << position);
        self.breakpoints.store(others | u64::from(set) << position, Ordering::Relaxed);
    }

    #[inline(always)]
    pub fn address(&self, position: usize) -> u64 {
        self.start.wrapping_add(4 * u64::from(self.marks[position].0))
    }

    /// Runs the instructions at `positions`, whatever breakpoints they have.
    #[inline(always)]
    pub fn run(&self, positions: Range<usize>, wave: &mut Wave, context: &mut Context<'_, '_>) -> Flow {
        context.enter(wave, self.register_counts.map(usize::from), positions.start);
        for step in &self.steps[self.marks[positions.start].1.into()..self.marks[positions.end].1.into()] {
            // SAFETY: the context has just entered this block with this wave.
            let flow = unsafe { step.run(wave, context) };
            if flow == Flow::Next {
                continue;
            }
            let finished = step.position() + usize::from(flow != Flow::StopBefore);
            wave.retired = context.retired_before(finished);
            if flow != Flow::Jump {
                wave.pc = self.address(finished - usize::from(flow == Flow::End));
            }
            return flow;
        }
        wave.retired = context.retired_before(positions.end);
        wave.pc = self.address(positions.end);
        Flow::Next
    }
}
