//! One worker's stretch of work between two visits to the shared state.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use lanedb_target::{Event, Scope};

use super::port::LivePort;
use super::quantum::Quantum;
use super::runner::Runner;
use super::tools::Tools;
use crate::Fault;
use crate::amd::Interpreter;
use crate::execute::{Dispatch, Executor, Group, Traps};

/// What a turn runs.
pub(super) enum Work {
    /// A group that was parked.
    Resume(Box<Group>),
    /// Groups that haven't begun, one after another.
    Start(Range<u64>),
    /// A group that only begins, so that a shuffled schedule can run a later one first.
    Park(u64),
}

/// What a turn needs from the shared state.
pub(super) struct Turn {
    pub dispatch: Arc<Dispatch>,
    pub work: Work,
    pub scope: Scope,
    /// Present under a debugger.
    pub traps: Option<Arc<Traps>>,
    pub tools: Tools,
    pub deterministic: bool,
    /// How many cores the GPU has.
    pub workers: usize,
    /// Whether the program is in CUDA, and has long done nothing but spin.
    pub is_deadlocked: bool,
    /// Its first group's.
    pub quantum: Quantum,
}

/// What a turn gives back.
pub(super) struct Report {
    pub dispatch: Arc<Dispatch>,
    pub tools: Tools,
    /// The group that it ran last, unless that ended.
    pub parked: Option<Box<Group>>,
    /// What was left of that group's time, if an event cut a deterministic turn short. Going on with it keeps the
    /// schedule the same with breakpoints as without.
    pub interrupted: Option<Quantum>,
    pub unstarted: Range<u64>,
    /// How many groups ended.
    pub ended: u64,
    pub steps: u64,
    pub events: Vec<Event>,
    /// The first fault, if there is no debugger to take it.
    pub fault: Option<Box<Fault>>,
    /// Whether that ends the dispatch at once.
    pub fatal: bool,
}

/// What a worker keeps from turn to turn.
#[derive(Default)]
pub(super) struct Workspace {
    interpreter: Interpreter,
    /// A group that ended, whose memory the next one takes over.
    spare: Option<Box<Group>>,
}

impl Turn {
    pub fn run(self, workspace: &mut Workspace, attention: &AtomicBool) -> Report {
        let Turn { dispatch, work, scope, traps, mut tools, deterministic, workers, is_deadlocked, quantum } = self;
        let interpreter = &mut workspace.interpreter;
        interpreter.allow_pauses(!deterministic);
        let mut runner = Runner {
            executor: Executor { interpreter, traps: traps.as_deref(), scope, events: Vec::new(), steps: 0 },
            port: LivePort::new(&dispatch.client.memory, tools.recorder.take(), !deterministic),
            // When a request comes is chance, so it must not cut a deterministic turn short.
            attention: (!deterministic).then_some(attention),
            tools,
            quantum,
            is_deadlocked,
            ended: 0,
            fault: None,
            fatal: false,
        };
        let mut unstarted = 0..0;
        let group = match work {
            Work::Resume(mut group) => {
                runner.run_group(&mut group);
                group
            }
            Work::Start(groups) => {
                let mut group = Group::for_dispatch(&dispatch, workspace.spare.take());
                unstarted = runner.run_new_groups(&mut group, groups, workers);
                group
            }
            Work::Park(number) => {
                let mut group = Group::for_dispatch(&dispatch, workspace.spare.take());
                runner.begin(&mut group, number);
                group
            }
        };
        let mut parked = Some(group);
        workspace.spare = parked.take_if(|group| group.has_ended()).or(workspace.spare.take());
        let Runner { executor: Executor { events, steps, .. }, port, mut tools, quantum, ended, fault, fatal, .. } =
            runner;
        tools.recorder = port.recorder;
        let interrupted = (deterministic && !events.is_empty()).then_some(quantum);
        Report { dispatch, tools, parked, interrupted, unstarted, ended, steps, events, fault, fatal }
    }
}
