use std::mem::take;

use crate::compile::{LONGEST, Runner};
use crate::execute::{Context, Flow, Variant, Workspace};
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
    runner: Runner,
}

impl Interpreter {
    /// Says whether a wave in compiled code may stop with [`Exit::Paused`], a little short of its budget. Otherwise the
    /// rest is interpreted, so that the count doesn't depend on what happens to be compiled.
    pub fn allow_pauses(&mut self, allowed: bool) {
        self.runner.may_pause = allowed;
    }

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
        self.runner.unbind();
        let mut group = GroupExit { ready, waiting: 0, retired: 0, stopped: None };
        while group.ready != 0 && group.retired < budget {
            let index = group.ready.trailing_zeros() as usize;
            let wave = waves.wave(index);
            let before = wave.retired;
            let flow = run_wave(code, wave, (&mut context, &mut self.runner), slice, false);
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
        self.runner.unbind();
        match run_wave(code, wave, (&mut context, &mut self.runner), budget, pass_breakpoint) {
            Flow::Barrier => Exit::Barrier,
            Flow::End => Exit::Ended,
            _ => context.take_exit(),
        }
    }
}

/// Runs trace after trace, or block after block. Unless the wave has ended or is at the barrier, the context says why
/// it stopped.
#[inline(always)]
fn run_wave(
    code: &Code,
    wave: &mut Wave,
    (context, runner): (&mut Context<'_, '_>, &mut Runner),
    budget: u64,
    mut pass_breakpoint: bool,
) -> Flow {
    let (limit, least, mut has_arrived) = (wave.retired.saturating_add(budget), context.choose_variant(wave), false);
    // With a small budget, the caller wants single instructions.
    let traces = code.traces().filter(|_| budget >= 2 * LONGEST);
    loop {
        let (variant, passes) = (least.with_mode(wave.mode), take(&mut pass_breakpoint));
        let flow = match traces.filter(|_| variant <= Variant::Accesses) {
            // A trace can begin just after a breakpoint.
            Some(_) if passes => run_block(code, variant, wave, context, 1, true),
            Some(traces) if let Some(flow) = runner.run((code, traces), wave, context, limit, has_arrived) => flow,
            _ => run_block(code, variant, wave, context, limit - wave.retired, passes),
        };
        if !matches!(flow, Flow::Next | Flow::Jump) {
            return flow;
        }
        has_arrived = true;
    }
}

/// Runs a block from the wave's position in it, as far as its budget and the breakpoints allow.
#[inline(always)]
fn run_block(
    code: &Code,
    variant: Variant,
    wave: &mut Wave,
    context: &mut Context<'_, '_>,
    budget: u64,
    pass_breakpoint: bool,
) -> Flow {
    if budget == 0 {
        return context.stop_before(Exit::Budget);
    }
    let Some((block, first)) = code.block_at(wave.pc, variant) else { return context.stop_before(Exit::OutsideCode) };
    let breakpoints = block.breakpoints() >> first & !u64::from(pass_breakpoint);
    match budget.min(breakpoints.trailing_zeros().into()) as usize {
        0 => context.stop_before(Exit::Breakpoint),
        count => block.run(first..block.len().min(first + count), wave, context),
    }
}
