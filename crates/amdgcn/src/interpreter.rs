use lanedb_machine::{Address, LaneMask};

use crate::execute::{Care, Context, Flow, Workspace};
use crate::{AccessKind, Code, Environment, Wave};

/// Why a wave stopped running.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It ended. `pc` is at the `s_endpgm`.
    Ended,
    /// It has arrived at a barrier. `pc` is after the `s_barrier`, which is 4 bytes long.
    Barrier,
    /// It has arrived at the barrier of its whole grid, which opens once this many waves have. `pc` is after the
    /// `ds_gws_barrier`.
    GridBarrier(u32),
    /// It is waiting for someone else, and has run `s_sleep`.
    Sleep,
    /// It has run as many instructions as it was allowed.
    Budget,
    /// `pc` is at a breakpoint.
    Breakpoint,
    /// The observer asked for a stop. `pc` is after the instruction that it saw.
    Observed,
    /// It has run `s_sendmsg` with this operand, which is how it rings the host's doorbell.
    Message(u16),
    /// `pc` is at an `s_trap`, 4 bytes long, with this operand: 2 aborts, and 3 asks for a debugger.
    Trap(u8),
    /// `pc` is at an instruction that can't reach its memory, and that has changed no register.
    Fault(Box<Fault>),
    /// `pc` is at an instruction that is invalid or not implemented. This names it.
    Unknown(Box<str>),
    /// `pc` is not in this code.
    OutsideCode,
}

/// A memory access that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The lanes whose addresses are bad. For a scalar access, all that are active.
    pub lanes: LaneMask,
    /// The address of the first of them.
    pub address: Address,
    /// How many bytes a lane accesses.
    pub size: u32,
    /// What the access was to do.
    pub kind: AccessKind,
}

/// Runs waves. Each worker thread keeps one.
#[derive(Default)]
pub struct Interpreter {
    workspace: Box<Workspace>,
}

impl Interpreter {
    /// Runs `wave` until something stops it, for exactly `budget` instructions at most.
    pub fn run(&mut self, code: &Code, wave: &mut Wave, environment: &mut Environment<'_>, budget: u64) -> Exit {
        self.run_blocks(code, wave, environment, budget, false)
    }

    /// The same as [`Interpreter::run`], but passes a breakpoint at the first instruction.
    pub fn resume(&mut self, code: &Code, wave: &mut Wave, environment: &mut Environment<'_>, budget: u64) -> Exit {
        self.run_blocks(code, wave, environment, budget, true)
    }

    #[inline(always)]
    fn run_blocks(
        &mut self,
        code: &Code,
        wave: &mut Wave,
        environment: &mut Environment<'_>,
        budget: u64,
        mut pass_breakpoint: bool,
    ) -> Exit {
        let limit = wave.retired.saturating_add(budget);
        let mut context = Context::new(environment, &mut self.workspace, wave);
        let observed = context.care();
        'blocks: loop {
            if wave.retired == limit {
                return Exit::Budget;
            }
            let Some((block, first)) = code.block_at(wave.pc, observed.max(Care::for_mode(wave.mode))) else {
                return Exit::OutsideCode;
            };
            let breakpoints = block.breakpoints() >> first & !u64::from(std::mem::take(&mut pass_breakpoint));
            let count = (limit - wave.retired).min(breakpoints.trailing_zeros().into()) as usize;
            if count == 0 {
                return Exit::Breakpoint;
            }
            let end = block.len().min(first + count);
            context.enter(wave, block.register_counts(), first);

            for step in block.steps(first..end) {
                // SAFETY: the wave has all the registers that the block uses, and the context points at them.
                let flow = unsafe { step.run(wave, &mut context) };
                if flow == Flow::Next {
                    continue;
                }
                let finished = step.position() + usize::from(flow != Flow::StopBefore);
                wave.retired = context.retired_before(finished);
                match flow {
                    Flow::Jump => continue 'blocks,
                    Flow::End => wave.pc = block.address(step.position()),
                    _ => wave.pc = block.address(finished),
                }
                return if flow == Flow::End { Exit::Ended } else { context.into_exit() };
            }
            wave.retired = context.retired_before(end);
            wave.pc = block.address(end);
        }
    }
}
