//! Where all threads are, as one tree of calls with counts.

use lanedb_engine::Thread;

use crate::error::{Result, bail};
use crate::interpreter::Session;
use crate::interpreter::arguments::fold_runs;
use crate::output::{Style, outln};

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

    fn print(&self, session: &Session, noun: &str, depth: usize) {
        let count = self.threads.len();
        let mut line =
            format!("{}{count} {noun}{}  {}", "  ".repeat(depth), if count == 1 { "" } else { "s" }, self.text);
        let ending: Vec<u32> = self.threads.iter().copied().filter(|thread| !self.is_in_callee(*thread)).collect();
        if !ending.is_empty() {
            let numbers = fold_runs(ending);
            let runs: Vec<&str> = numbers.split(' ').collect();
            let more = if runs.len() > MOST_RUNS { " ..." } else { "" };
            line += &session
                .output
                .paint(Style::Faint, format_args!("  [{}{more}]", runs[..runs.len().min(MOST_RUNS)].join(" ")));
        }
        outln!(session, "{line}");
        self.callees.iter().for_each(|callee| callee.print(session, noun, depth + 1));
    }

    fn is_in_callee(&self, thread: u32) -> bool {
        self.callees.iter().any(|callee| callee.threads.binary_search(&thread).is_ok())
    }
}

pub fn print_merged(session: &Session) -> Result {
    let (stopped, running): (Vec<Thread>, Vec<Thread>) =
        session.debugger.threads().into_iter().partition(|thread| !thread.running);
    if stopped.is_empty() {
        bail!("No stack.");
    }
    for (noun, waves) in [("thread", false), ("wave", true)] {
        let mut root = Call::default();
        for thread in stopped.iter().filter(|thread| thread.position.is_some() == waves) {
            session.check_interrupt()?;
            let shown = session.debugger.shown_frame(thread.number, thread.lane)?.level;
            let calls: Vec<String> = session
                .debugger
                .frames(thread.number, thread.lane)?
                .skip(shown)
                .map(|frame| {
                    let name = session.output.paint(Style::Function, session.frame_name(&frame));
                    frame.source().map(|source| format!("{name} at {}", session.file_and_line(&source))).unwrap_or(name)
                })
                .collect();
            root.add(thread.number, calls.into_iter().rev());
        }
        root.callees.iter().for_each(|call| call.print(session, noun, 0));
    }
    if !running.is_empty() {
        outln!(session, "{} running", running.len());
    }
    Ok(())
}
