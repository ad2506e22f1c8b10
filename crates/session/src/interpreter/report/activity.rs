//! The words for what the waves of an interrupted kernel are doing.

use lanedb_engine::{Activity, WaveGroup};
use lanedb_symbols::{Function, SourceLine};

use crate::interpreter::Session;
use crate::interpreter::arguments::fold_runs;
use crate::output::outln;

const MOST_GROUPS: usize = 12;
const MOST_THREADS: usize = 8;

impl Session {
    /// Prints a line for each set of waves that are doing the same.
    pub(crate) fn show_wave_groups(&mut self) {
        let groups = self.debugger.wave_groups();
        for group in groups.iter().take(MOST_GROUPS) {
            outln!(self, "{}", self.wave_group_line(group));
        }
        if let Some(rest @ [_, ..]) = groups.get(MOST_GROUPS..) {
            let count: usize = rest.iter().map(|group| group.threads.len()).sum();
            outln!(self, "{count} more {}s are elsewhere.", rest[0].first.noun());
        }
    }

    fn wave_group_line(&self, WaveGroup { activity, place, first, threads }: &WaveGroup) -> String {
        let (are, label) = if threads.len() == 1 { (" is", "thread") } else { ("s are", "threads") };
        let doing = match activity {
            Activity::Working => "working",
            Activity::AtBarrier => "waiting at a barrier",
            Activity::Spinning => "spinning",
        };
        let place = place.as_ref().map(|place| format!(" {}", self.function_and_line(place))).unwrap_or_default();
        let (listed, [x, y, z]) = (fold_runs(threads.iter().copied().take(MOST_THREADS)), first.group);
        let more = if threads.len() > MOST_THREADS { " ..." } else { "" };
        let noun = first.noun();
        format!("{} {noun}{are} {doing}{place}: {label} {listed}{more}, from block ({x},{y},{z}).", threads.len())
    }

    /// `in name at file:line`.
    pub(crate) fn function_and_line(&self, (function, line): &(Function, SourceLine)) -> String {
        format!("in {} at {}", lanedb_render::escape(&function.name()), self.file_and_line(line))
    }
}
