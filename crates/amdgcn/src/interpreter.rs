use std::mem::take;
use std::ops::Range;

use crate::code::Block;
use crate::execute::{Context, Flow, Step, Variant, Workspace};
use crate::{Code, Environment, Exit, Wave};

/// The waves of a work-group, 32 at most.
pub trait Waves {
    /// The one with this number.
    fn wave(&mut self, index: usize) -> &mut Wave;
}

/// Where [`Interpreter::run_group`] left a work-group. Each set has a bit for each wave; one in neither has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupExit {
    /// The waves that have an instruction to run.
    pub ready: u32,
    /// The waves at the barrier.
    pub waiting: u32,
    /// How many instructions the waves ran in all.
    pub retired: u64,
    /// The wave that stopped for something other than the barrier or its end, and why. It counts as ready.
    pub stopped: Option<(usize, Exit)>,
}

/// Runs waves. Each worker thread keeps one.
#[derive(Default)]
pub struct Interpreter {
    workspace: Box<Workspace>,
}

impl Interpreter {
    /// Runs `wave` until something stops it, for exactly `budget` instructions at most.
    pub fn run(&mut self, code: &Code, wave: &mut Wave, environment: &mut Environment<'_>, budget: u64) -> Exit {
        self.run_alone(code, wave, environment, budget, false)
    }

    /// The same as [`Interpreter::run`], but passes a breakpoint at the first instruction.
    pub fn resume(&mut self, code: &Code, wave: &mut Wave, environment: &mut Environment<'_>, budget: u64) -> Exit {
        self.run_alone(code, wave, environment, budget, true)
    }

    /// Runs the `ready` waves in turn from barrier to barrier, which is quicker than returning at each. All the
    /// group's other waves must have ended. It stops when these have too, when one needs anything else or has run
    /// `slice` instructions without a barrier, or at the first barrier after `budget` instructions in all.
    pub fn run_group(
        &mut self,
        code: &Code,
        waves: &mut dyn Waves,
        ready: u32,
        environment: &mut Environment<'_>,
        [slice, budget]: [u64; 2],
    ) -> GroupExit {
        let mut context = Context::new(environment, &mut self.workspace);
        let mut group = GroupExit { ready, waiting: 0, retired: 0, stopped: None };
        while group.ready != 0 && group.retired < budget {
            let index = group.ready.trailing_zeros() as usize;
            let wave = waves.wave(index);
            let (before, variant) = (wave.retired, context.choose_variant(wave));
            let flow = run_wave(code, wave, &mut context, variant, slice, false);
            group.retired += wave.retired - before;
            match flow {
                Flow::Barrier => group.waiting |= 1 << index,
                Flow::End => {}
                _ => return GroupExit { stopped: Some((index, context.take_exit())), ..group },
            }
            group.ready &= group.ready - 1;
            if group.ready == 0 {
                group.ready = take(&mut group.waiting);
            }
        }
        group
    }

    fn run_alone(
        &mut self,
        code: &Code,
        wave: &mut Wave,
        environment: &mut Environment<'_>,
        budget: u64,
        pass_breakpoint: bool,
    ) -> Exit {
        let mut context = Context::new(environment, &mut self.workspace);
        let variant = context.choose_variant(wave);
        match run_wave(code, wave, &mut context, variant, budget, pass_breakpoint) {
            Flow::Barrier => Exit::Barrier,
            Flow::End => Exit::Ended,
            _ => context.take_exit(),
        }
    }
}

/// Runs block after block. Unless the wave has ended or is at the barrier, the context says why it stopped.
#[inline(always)]
fn run_wave(
    code: &Code,
    wave: &mut Wave,
    context: &mut Context<'_, '_>,
    variant: Variant,
    budget: u64,
    mut pass_breakpoint: bool,
) -> Flow {
    let limit = wave.retired.saturating_add(budget);
    loop {
        let (budget, passes) = (limit - wave.retired, take(&mut pass_breakpoint));
        let flow = match code.block_at(wave.pc, variant.with_mode(wave.mode)) {
            Some((block, first)) if block.is_clear(first, budget) => {
                run_steps(block, block.steps_from(first), first..block.len(), wave, context)
            }
            found => run_part(code, found, wave, context, budget, passes),
        };
        if !matches!(flow, Flow::Next | Flow::Jump) {
            return flow;
        }
    }
}

/// Runs a block from the wave's position in it, as far as its budget and the breakpoints allow.
#[inline(never)]
fn run_part(
    code: &Code,
    found: Option<(&Block, usize)>,
    wave: &mut Wave,
    context: &mut Context<'_, '_>,
    budget: u64,
    pass_breakpoint: bool,
) -> Flow {
    if budget == 0 {
        return context.stop_before(Exit::Budget);
    }
    let Some((mut block, mut first)) = found else { return context.stop_before(Exit::OutsideCode) };
    let breakpoints = block.breakpoints() >> first & !u64::from(pass_breakpoint);
    let count = budget.min(breakpoints.trailing_zeros().into()) as usize;
    if count == 0 {
        return context.stop_before(Exit::Breakpoint);
    }
    let mut end = block.reachable(first, block.len().min(first + count));
    if end == first
        && let Some(unjoined) = code.block_at(wave.pc, Variant::Accesses)
    {
        (block, first) = unjoined;
        end = first + 1;
    }
    run_steps(block, block.steps(first..end), first..end, wave, context)
}

/// Runs the `steps` of the instructions at `positions`.
#[inline(always)]
fn run_steps(
    block: &Block,
    steps: &[Step],
    positions: Range<usize>,
    wave: &mut Wave,
    context: &mut Context<'_, '_>,
) -> Flow {
    context.enter(wave, block.register_counts(), positions.start);
    for step in steps {
        // SAFETY: the context has just entered this block with this wave.
        let flow = unsafe { step.run(wave, context) };
        if flow == Flow::Next {
            continue;
        }
        let finished = step.position() + usize::from(flow != Flow::StopBefore);
        wave.retired = context.retired_before(finished);
        if flow != Flow::Jump {
            wave.pc = block.address(finished - usize::from(flow == Flow::End));
        }
        return flow;
    }
    wave.retired = context.retired_before(positions.end);
    wave.pc = block.address(positions.end);
    Flow::Next
}
