//! Waves that trap or fault, and the assertions that they print first.

use lanedb_target::{Finding, FindingKind};

use crate::run::thread_at;
use crate::tally::{Counted, Failure};
use crate::{Cause, Detector, Fault, cuda, explain};

/// A trap would end a dispatch on hardware. Here the other waves run on so that all who fail are counted, but only
/// for this many accesses, as they may be waiting for the one that is gone.
const GRACE: u64 = 1 << 22;

/// How HIP's headers word a failed assertion.
const ASSERTION_MARK: &str = ": Device-side assertion ";

impl Detector {
    /// The condition of the failed assertion at `line`.
    fn assertion_at(&self, line: u32) -> Option<&str> {
        let place = format!(":{line}: ");
        let conditions = self.assertions.iter().filter(|text| text.contains(&place));
        conditions
            .filter_map(|text| text.split_once(ASSERTION_MARK)?.1.strip_prefix('`')?.rsplit_once('\''))
            .map(|parts| parts.0)
            .min()
    }

    /// A kernel prints to standard error. Returns whether the text is to go on there: an assertion is printed once.
    pub fn prints_error(&mut self, text: &[u8]) -> bool {
        let text = String::from_utf8_lossy(text);
        let text = cuda::without_thread(&text, ASSERTION_MARK).unwrap_or_else(|| text.into_owned());
        !text.contains(ASSERTION_MARK) || self.assertions.insert(text)
    }

    /// A wave has faulted, with no debugger to stop it. Returns whether only that wave ends, and its dispatch runs
    /// on and fails at its end.
    pub fn fault(&mut self, fault: &Fault) -> bool {
        if self.gives_up_skimming() {
            return false;
        }
        let Some(index) = self.runs.iter().position(|run| run.facts.dispatch.id == fault.position.dispatch) else {
            return false;
        };
        let grace = *self.runs[index].facts.grace.get_or_insert(if self.world.scouting.is_some() { 0 } else { GRACE });
        if let Cause::Unsupported(problem) = &fault.cause {
            self.world.give_up(problem.clone());
            return false;
        }
        if grace == 0 {
            return false;
        }
        let stack = self.world.sites.describe(&fault.module, fault.stack.iter().copied());
        let thread = thread_at(&fault.position, fault.lanes.first().unwrap_or(0));
        let kind = explain::kind_of_fault(&fault.cause);
        let describe = || {
            let finding = self.world.explainer().fault(&fault.cause, thread, stack.trace.clone());
            let line = stack.trace.source().filter(|_| kind == FindingKind::Assertion).map(|source| source.line);
            match line.and_then(|line| self.assertion_at(line)) {
                Some(condition) => Finding { message: format!("`{condition}` is false"), ..finding },
                None => finding,
            }
        };
        let (key, counted) = ((kind, stack.id, 0), &mut Counted::new());
        if !self.runs[index].is_misled(fault) {
            self.world.report(Failure { key, lanes: fault.lanes, counted, within_group: false }, describe);
        }
        true
    }
}
