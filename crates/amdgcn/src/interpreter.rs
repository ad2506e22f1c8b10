use std::mem::take;
use std::sync::Arc;

use crate::compile::{LONGEST, Runner};
use crate::execute::{Context, Flow, Variant, Watcher, Workspace};
use crate::{Code, Environment, Exit, GroupTrace, GroupsExit, Launch, Wave};

/// Where [`Interpreter::run_group`] left a work-group. Each set has a bit for each wave; one in neither has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupExit {
    /// The waves that have an instruction to run.
    pub ready: u32,
    /// The waves at the barrier.
    pub waiting: u32,
    /// How many instructions the waves ran in all.
    pub retired: u64,
    /// How many of them the last wave ran in its last turn.
    pub last_retired: u64,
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

    /// Runs the `ready` waves, of 32 at most, in turn from barrier to barrier, which is quicker than returning at each. All the
    /// group's other waves must have ended. It stops when these have too, when one needs anything else or has run
    /// `slice` instructions without a barrier, or at the first barrier after `budget` instructions in all.
    pub fn run_group(
        &mut self,
        code: &Code,
        waves: &mut [&mut Wave],
        ready: u32,
        environment: &mut Environment<'_>,
        [slice, budget]: [u64; 2],
    ) -> GroupExit {
        let mut context = Context::new(environment, &mut self.workspace);
        self.runner.unbind();
        let mut group = GroupExit { ready, waiting: 0, retired: 0, last_retired: 0, stopped: None };
        // Any other watcher may have given a wave marks, with which it can't run compiled code.
        let traces =
            code.traces().filter(|_| slice >= 2 * LONGEST && (!context.watcher.observes() || context.watcher.skims()));
        let mut last = (u64::MAX, None);
        while group.ready != 0 && group.retired < budget {
            let index = group.ready.trailing_zeros() as usize;
            let wave = &mut *waves[index];
            let before = wave.retired;
            let limit = before.saturating_add(slice);
            // Most turns are one run of compiled code, from the same barrier as the last wave's.
            if last.0 != wave.pc {
                last = (wave.pc, traces.and_then(|traces| traces.start_at(wave.pc, context.watcher)));
            }
            let start = last.1.filter(|_| Variant::Plain.with_mode(wave.mode) == Variant::Plain);
            let flow = match start.and_then(|start| self.runner.resume(code, start, wave, &mut context, limit)) {
                Some(flow @ (Flow::Barrier | Flow::End | Flow::StopBefore | Flow::StopAfter)) => flow,
                _ => finish_turn(code, wave, (&mut context, &mut self.runner), [before, slice]),
            };
            group.last_retired = wave.retired - before;
            group.retired += group.last_retired;
            match flow {
                Flow::Barrier if context.watcher.skims() && !passes_barrier(wave, &mut context) => {
                    return GroupExit { stopped: Some((index, Exit::Observed)), ..group };
                }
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

    /// Compiles whole groups like the one at `group`, if enough have been [dispatched](Code::group_trace) that run about `length`
    /// instructions. It runs none, but leaves noise in shared memory.
    pub fn compile_groups(
        &mut self,
        code: &Code,
        group: (&Launch, [u32; 3]),
        length: u64,
        environment: &mut Environment<'_>,
    ) -> Option<Arc<GroupTrace>> {
        code.traces()?.record_group(code, group, length, &mut Context::new(environment, &mut self.workspace))
    }

    /// Runs the groups at these coordinates from start to end, with the trace for their launch. It stops after the one that
    /// brings it to `budget` instructions, or at one that needs the interpreter. It runs none while anything watches.
    pub fn run_groups(
        &mut self,
        trace: (&GroupTrace, &Launch),
        groups: impl Iterator<Item = [u32; 3]>,
        environment: &mut Environment<'_>,
        budget: u64,
    ) -> GroupsExit {
        let mut context = Context::new(environment, &mut self.workspace);
        if context.watcher != Watcher::Nobody {
            return GroupsExit::default();
        }
        self.runner.run_groups(trace, groups, &mut context, budget)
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
        let start = wave.retired;
        match run_wave(code, wave, (&mut context, &mut self.runner), [start, budget], pass_breakpoint) {
            Flow::Barrier => Exit::Barrier,
            Flow::End => Exit::Ended,
            _ => context.take_exit(),
        }
    }
}

#[inline(never)]
fn finish_turn(code: &Code, wave: &mut Wave, tools: (&mut Context<'_, '_>, &mut Runner), turn: [u64; 2]) -> Flow {
    run_wave(code, wave, tools, turn, false)
}

#[inline(always)]
fn passes_barrier(wave: &Wave, context: &mut Context<'_, '_>) -> bool {
    let skimmer = context.environment.observer.as_deref_mut().and_then(|observer| observer.skimmer());
    skimmer.is_none_or(|skimmer| skimmer.barrier(wave))
}

/// Runs trace after trace, or block after block. Unless the wave has ended or is at the barrier, the context says why
/// it stopped. Its `budget` counts from when it had run `start` instructions.
#[inline(always)]
fn run_wave(
    code: &Code,
    wave: &mut Wave,
    (context, runner): (&mut Context<'_, '_>, &mut Runner),
    [start, budget]: [u64; 2],
    mut pass_breakpoint: bool,
) -> Flow {
    let (limit, least, mut has_arrived) =
        (start.saturating_add(budget), context.choose_variant(wave), wave.retired != start);
    // With a small budget, the caller wants single instructions.
    let traces = code.traces().filter(|_| budget >= 2 * LONGEST && least <= context.compiled_variant());
    loop {
        let (variant, passes) = (least.with_mode(wave.mode), take(&mut pass_breakpoint));
        let flow = match traces.filter(|_| Variant::Plain.with_mode(wave.mode) == Variant::Plain) {
            Some(traces) if passes && let Some(flow) = runner.pass_breakpoint((code, traces), wave, context, limit) => {
                flow
            }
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
