//! Where all threads are, as one tree of calls with counts.

use lanedb_engine::{Frame, Thread};

use crate::error::{Result, bail};
use crate::interpreter::Session;
use crate::interpreter::arguments::fold_runs;
use crate::output::{Style, outln};

/// A longer list of thread numbers is cut short.
const MOST_RUNS: usize = 8;
/// Deeper calls are left out, so that endless recursion still gives a tree that can be read.
const DEEPEST: usize = 200;
/// How the inner functions of lanedb's HIP runtime are named. A stack ends at the call that the program made.
const RUNTIME_PREFIX: &str = "lanedb_hip::";

/// Whose a thread is, such as an inferior's or a rank's number, and its own number there.
pub type StackOwner = (u32, u32);

/// Where one thread is.
pub struct ThreadStack {
    /// The thread.
    pub owner: StackOwner,
    /// Whether it is a GPU's.
    pub is_wave: bool,
    /// Whether it runs CUDA code.
    pub is_cuda: bool,
    /// The function and line of each frame, outermost first.
    pub calls: Vec<String>,
}

#[derive(Default)]
struct Call<'a> {
    text: &'a str,
    /// How many threads are in it or in what it called.
    count: usize,
    /// Those that are in no further call.
    ending: Vec<StackOwner>,
    callees: Vec<Call<'a>>,
}

impl<'a> Call<'a> {
    fn add(&mut self, stack: &'a ThreadStack) {
        let innermost = stack.calls.iter().take(DEEPEST).fold(self, |call, text| {
            let index = call.callees.iter().position(|callee| callee.text == text).unwrap_or_else(|| {
                call.callees.push(Call { text, ..Call::default() });
                call.callees.len() - 1
            });
            call.callees[index].count += 1;
            &mut call.callees[index]
        });
        innermost.ending.push(stack.owner);
    }

    fn print(&self, session: &Session, noun: &str, depth: usize, label: &dyn Fn(&[StackOwner]) -> String) {
        let Call { text, count, ending, callees } = self;
        let mut line = format!("{}{count} {noun}{}  {text}", "  ".repeat(depth), if *count == 1 { "" } else { "s" });
        if !ending.is_empty() {
            line += &session.output.paint(Style::Faint, format_args!("  [{}]", label(ending)));
        }
        outln!(session, "{line}");
        callees.iter().for_each(|callee| callee.print(session, noun, depth + 1, label));
    }
}

impl Session {
    /// The stack of every thread that is stopped.
    pub fn thread_stacks(&self) -> Result<Vec<ThreadStack>> {
        let stack = |thread: Thread| {
            self.check_interrupt()?;
            let shown = self.debugger.shown_frame(thread.number, thread.lane)?.level;
            let frames = self.debugger.frames(thread.number, thread.lane)?.skip(shown).collect::<Vec<_>>();
            let is_shown = |frame: &&Frame| !frame.name().is_some_and(|name| name.starts_with(RUNTIME_PREFIX));
            let calls = frames.iter().rev().take(DEEPEST).take_while(is_shown).map(|frame| {
                let name = self.output.paint(Style::Function, self.frame_name(frame));
                frame.source().map(|source| format!("{name} at {}", self.file_and_line(&source))).unwrap_or(name)
            });
            let owner = (thread.inferior.0, thread.local);
            let is_cuda = thread.position.is_some_and(|position| position.is_cuda);
            Ok(ThreadStack { owner, is_wave: thread.position.is_some(), is_cuda, calls: calls.collect() })
        };
        self.debugger.threads().into_iter().filter(|thread| !thread.running).map(stack).collect()
    }

    /// Prints a tree for the host's threads and one for the waves. `label` names the threads that end at one call.
    pub fn print_call_trees(&self, stacks: &[ThreadStack], label: &dyn Fn(&[StackOwner]) -> String) {
        for (noun, kind) in [("thread", (false, false)), ("wave", (true, false)), ("warp", (true, true))] {
            let mut root = Call::default();
            stacks.iter().filter(|stack| (stack.is_wave, stack.is_cuda) == kind).for_each(|stack| root.add(stack));
            root.callees.iter().for_each(|call| call.print(self, noun, 0, label));
        }
    }
}

pub fn print_merged(session: &Session) -> Result {
    let stacks = session.thread_stacks()?;
    if stacks.is_empty() {
        bail!("No stack.");
    }
    session.print_call_trees(&stacks, &|threads| {
        let mut runs = Vec::new();
        for same in threads.chunk_by(|one, other| one.0 == other.0) {
            let numbers = fold_runs(same.iter().map(|&(_, number)| number));
            runs.extend(numbers.split(' ').take(MOST_RUNS + 1).map(|run| session.qualified(same[0].0, run)));
        }
        let more = if runs.len() > MOST_RUNS { " ..." } else { "" };
        runs[..runs.len().min(MOST_RUNS)].join(" ") + more
    });
    match session.debugger.threads().iter().filter(|thread| thread.running).count() {
        0 => {}
        running => outln!(session, "{running} running"),
    }
    Ok(())
}
