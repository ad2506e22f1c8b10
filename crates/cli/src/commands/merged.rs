//! Where all threads are, as one tree of calls with counts.

use lanedb_engine::Thread;

use crate::arguments::fold_runs;
use crate::console::{Style, outln};
use crate::error::{Result, bail};
use crate::shell::Shell;

/// A longer list of thread numbers is cut short.
const MOST_RUNS: usize = 8;
/// Deeper calls are left out, so that endless recursion still gives a tree that can be read.
const DEEPEST: usize = 200;

#[derive(Default)]
struct Call {
    text: String,
    /// The threads that are in it or in what it called.
    threads: Vec<u32>,
    callees: Vec<Call>,
}

impl Call {
    fn add(&mut self, thread: u32, outermost_first: impl Iterator<Item = String>) {
        outermost_first.take(DEEPEST).fold(self, |call, text| {
            let index = call.callees.iter().position(|callee| callee.text == text).unwrap_or_else(|| {
                call.callees.push(Call { text, ..Call::default() });
                call.callees.len() - 1
            });
            call.callees[index].threads.push(thread);
            &mut call.callees[index]
        });
    }

    fn print(&self, shell: &Shell, noun: &str, depth: usize) {
        let count = self.threads.len();
        let mut line =
            format!("{}{count} {noun}{}  {}", "  ".repeat(depth), if count == 1 { "" } else { "s" }, self.text);
        let ending: Vec<u32> = self.threads.iter().copied().filter(|thread| !self.is_in_callee(*thread)).collect();
        if !ending.is_empty() {
            let numbers = fold_runs(ending);
            let runs: Vec<&str> = numbers.split(' ').collect();
            let more = if runs.len() > MOST_RUNS { " ..." } else { "" };
            line += &shell
                .output
                .paint(Style::Faint, format_args!("  [{}{more}]", runs[..runs.len().min(MOST_RUNS)].join(" ")));
        }
        outln!(shell, "{line}");
        self.callees.iter().for_each(|callee| callee.print(shell, noun, depth + 1));
    }

    fn is_in_callee(&self, thread: u32) -> bool {
        self.callees.iter().any(|callee| callee.threads.binary_search(&thread).is_ok())
    }
}

pub fn print_merged(shell: &Shell) -> Result {
    let (stopped, running): (Vec<Thread>, Vec<Thread>) =
        shell.debugger.threads().into_iter().partition(|thread| !thread.running);
    if stopped.is_empty() {
        bail!("No stack.");
    }
    for (noun, waves) in [("thread", false), ("wave", true)] {
        let mut root = Call::default();
        for thread in stopped.iter().filter(|thread| thread.position.is_some() == waves) {
            shell.signals.check()?;
            let shown = shell.debugger.shown_frame(thread.number, thread.lane)?.level;
            let calls: Vec<String> = shell
                .debugger
                .frames(thread.number, thread.lane)?
                .skip(shown)
                .map(|frame| {
                    let name = shell.output.paint(Style::Function, shell.frame_name(&frame));
                    frame.source().map(|source| format!("{name} at {}", shell.file_and_line(&source))).unwrap_or(name)
                })
                .collect();
            root.add(thread.number, calls.into_iter().rev());
        }
        root.callees.iter().for_each(|call| call.print(shell, noun, 0));
    }
    if !running.is_empty() {
        outln!(shell, "{} running", running.len());
    }
    Ok(())
}
