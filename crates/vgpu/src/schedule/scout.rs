//! Runs groups ahead of their turn on one thread, under a [scout](Detector::scout).

use std::ops::Range;
use std::sync::Arc;

use lanedb_check::{Detector, Journal};
use lanedb_target::Scope;

use super::port::LivePort;
use super::quantum::Quantum;
use super::runner::Runner;
use super::tools::Tools;
use crate::amd::Interpreter;
use crate::execute::{Dispatch, Executor, Group};

pub(super) struct Scout<'a> {
    runner: Runner<'a>,
    group: Box<Group>,
}

impl<'a> Scout<'a> {
    pub fn new(dispatch: &'a Arc<Dispatch>, scout: Detector, interpreter: &'a mut Interpreter) -> Scout<'a> {
        let runner = Runner {
            executor: Executor { interpreter, traps: None, scope: Scope::All, events: Vec::new(), steps: 0 },
            port: LivePort::new(&dispatch.client.memory, None, false),
            attention: None,
            tools: Tools { observer: Some(Box::new(scout)), recorder: None },
            quantum: Quantum::new(None),
            is_deadlocked: false,
            ended: 0,
            fault: None,
            fatal: false,
        };
        Scout { runner, group: Group::for_dispatch(dispatch, None) }
    }

    /// Gives the journal of the groups up to the first that must run in its turn, and whether those are all.
    pub fn run(&mut self, mut numbers: Range<u64>, spent: Journal) -> (Journal, bool) {
        let is_whole = numbers.all(|number| {
            self.keeps(number) || self.detector().is_some_and(Detector::repeats_group) && self.keeps(number)
        });
        (self.detector().map(|scout| scout.exchange_journal(spent)).unwrap_or_default(), is_whole)
    }

    pub fn detector(&mut self) -> Option<&mut Detector> {
        self.runner.tools.observer.as_deref_mut()
    }

    /// Runs a group, and says whether it is in the journal.
    fn keeps(&mut self, number: u64) -> bool {
        let Scout { runner, group } = self;
        (runner.quantum, runner.fatal) = (Quantum::new(None), false);
        runner.begin(group, number);
        runner.run_new_group(group);
        group.has_ended() && self.detector().is_some_and(|scout| scout.keeps_group(number))
    }
}
