//! A session whose programs are the ranks of a job: which commands go to them, and which stay here.

use std::ops::RangeInclusive;

use super::{Action, Frontend, Needs, Nesting, Session, Topic};
use crate::error::Result;

/// What a command does to a rank, as far as that decides who gets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It starts the program.
    Starts,
    /// It lets a stopped program go.
    Resumes,
    /// It kills the program.
    Ends,
    /// It changes how the debugger behaves, in later runs too.
    Configures,
    /// Anything else.
    Other,
}

/// Many sessions elsewhere, one for each rank, which this one drives. It listens to them as a front end.
pub trait Job: Frontend {
    /// Has the chosen ranks run the lines of one command, and shows their answers.
    fn run(&self, session: &mut Session, lines: Vec<String>, effect: Effect) -> Result;

    /// Shows the stacks of the chosen ranks as one tree.
    fn print_merged(&self, session: &mut Session) -> Result;

    /// Chooses the ranks that get commands. `None` is all.
    fn choose(&self, session: &mut Session, ranks: Option<Vec<RangeInclusive<u32>>>) -> Result;

    /// The chosen ranks, as a list.
    fn chosen(&self, session: &mut Session) -> Result<String>;

    /// Lines that say what each rank is doing.
    fn describe(&self, session: &mut Session) -> Result<String>;

    /// How many have a program that quitting would kill.
    fn live_ranks(&self) -> usize;

    /// Ends the job, as the session is over.
    fn end(&self, session: &mut Session);
}

/// Commands of other topics than [`Topic::Support`] that stay here.
const OWN: [&str; 4] = ["ranks", "info ranks", "set rank-patience", "show rank-patience"];
/// Commands of that topic that read the program's values.
const SHARED: [&str; 5] = ["eval", "if", "python", "while", "with"];
/// Commands other than settings whose effect outlasts a run, by their first words.
const LASTING: [&str; 12] = [
    "cd",
    "directory",
    "display",
    "file",
    "handle",
    "macro define",
    "macro undef",
    "path",
    "set",
    "skip",
    "undisplay",
    "unset",
];

impl Session {
    /// Gives the command on `line` to the ranks, if there is a job and the command is theirs. Says whether it did.
    pub(super) fn forward(&mut self, line: &str) -> Result<bool> {
        let Some(job) = self.job.clone() else { return Ok(false) };
        let Ok((node, arguments)) = self.commands.find(line) else { return Ok(false) };
        self.require_allowed(node)?;
        let (name, action, is_support) = (node.name.clone(), node.action, node.topic == Some(Topic::Support));
        let starts_with = |words: &&str| format!("{name} ").starts_with(&format!("{words} "));
        let effect = match (name.as_str(), action) {
            ("source", _) if arguments.ends_with(".py") => Effect::Configures,
            ("define" | "alias", _) => Effect::Configures,
            (name, _) if OWN.contains(&name) || (is_support && !SHARED.contains(&name)) => return Ok(false),
            (_, None | Some(Action::User | Action::Script | Action::Missing)) => return Ok(false),
            ("backtrace", _)
                if arguments.split_whitespace().any(|word| word.len() > 1 && "-merged".starts_with(word)) =>
            {
                return job.print_merged(self).map(|()| true);
            }
            ("run" | "start" | "starti", _) => Effect::Starts,
            ("kill", _) => Effect::Ends,
            ("continue", _) => Effect::Resumes,
            ("set variable", _) => Effect::Other,
            (_, Some(Action::Run(command))) if command.needs == Needs::StoppedThread => Effect::Resumes,
            _ if LASTING.iter().any(starts_with) && !arguments.is_empty() => Effect::Configures,
            (_, Some(Action::Set(_))) => Effect::Configures,
            _ => Effect::Other,
        };
        let mut lines = vec![line.to_owned()];
        if Nesting::default().after(self, line) > 0 {
            lines.extend(if name == "python" { self.read_python_block() } else { self.read_block("") }?);
            lines.push("end".into());
        }
        // A definition is needed here too. A setting is tried here, as the ranks may have yet to start.
        if matches!(name.as_str(), "define" | "alias") || matches!(action, Some(Action::Set(_))) {
            self.job = None;
            let outcome = self.run_lines(&lines);
            self.job = Some(job.clone());
            outcome?;
        }
        job.run(self, lines, effect).map(|()| true)
    }
}
