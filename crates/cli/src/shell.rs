//! The state that commands share, and the loop that reads and runs them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use lanedb_engine::{Debugger, Thread, Wakeup};
use lanedb_expr::Expression;

use crate::command::{Command, Needs, Repeat};
use crate::commands::{Logging, data, describe_prefix};
use crate::console::{Input, Output, Reading, Signals, Terminal, outln};
use crate::error::{Error, Result, bail};
use crate::foreground::Foreground;
use crate::lookup::{self, Action, Node, split_command_word};
use crate::script::Scripts;
use crate::source::Sources;
use crate::startup::Startup;

/// Whether something is on, off, or decided case by case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    Off,
    On,
    #[default]
    Auto,
}

impl Mode {
    pub const NAMES: &[&str] = &["off", "on", "auto"];
    pub const ALL: [Mode; 3] = [Mode::Off, Mode::On, Mode::Auto];
}

/// The settings that are about the conversation rather than the program.
pub struct Options {
    pub prompt: String,
    pub confirm: bool,
    /// Whether questions are really asked.
    pub interactive: Mode,
    pub pending_breakpoints: Mode,
    pub thread_events: bool,
    pub inferior_events: bool,
    /// How a frame's arguments are shown: an index into [`FRAME_ARGUMENTS`](crate::report::FRAME_ARGUMENTS).
    pub frame_arguments: usize,
    /// GDB's settings that change nothing here, kept so that `show` and `with` work.
    pub inert: BTreeMap<&'static str, String>,
    pub logging: Logging,
    pub trace_commands: bool,
    /// The program's terminal, if not the debugger's.
    pub program_terminal: Option<PathBuf>,
}

pub struct Shell {
    pub debugger: Debugger,
    pub output: Output,
    pub signals: Signals,
    pub options: Options,
    pub data: data::State,
    pub sources: Sources,
    pub scripts: Scripts,
    pub foreground: Foreground,
    /// How the last process ended, as a shell would say.
    pub child_status: Option<i32>,
    pub terminal: Terminal,
    /// Whether the command with this full name may run.
    pub allows: fn(&str) -> bool,
    pub input: Input,
    batch: bool,
    /// What an empty line runs.
    repeated: String,
}

impl Shell {
    pub fn new(mut debugger: Debugger, startup: &Startup) -> Result<Shell> {
        let signals = Signals::install()?;
        debugger.cancel = Some(signals.fd().try_clone_to_owned()?);
        let mut output = Output::new();
        output.silent = startup.silent;
        let options = Options {
            prompt: startup.prompt.clone(),
            confirm: !startup.batch,
            interactive: Mode::Auto,
            pending_breakpoints: Mode::Auto,
            thread_events: true,
            inferior_events: true,
            frame_arguments: 0,
            inert: BTreeMap::new(),
            logging: Logging::default(),
            trace_commands: false,
            program_terminal: None,
        };
        Ok(Shell {
            debugger,
            output,
            signals,
            options,
            data: data::State::default(),
            sources: Sources::default(),
            scripts: Scripts::default(),
            foreground: Foreground::default(),
            child_status: None,
            terminal: Terminal::new(),
            allows: |_| true,
            input: Input::new(!startup.batch),
            batch: startup.batch,
            repeated: String::new(),
        })
    }

    /// Reads and runs the user's commands until one ends the session.
    pub fn converse(&mut self) -> Result<bool> {
        loop {
            self.attempt(&|shell| {
                let prompt = shell.options.prompt.clone();
                let Some(line) = shell.read_from_user(&prompt)? else {
                    outln!(shell, "quit");
                    return shell.execute("quit");
                };
                shell.input.remember(&line);
                let line = if line.trim().is_empty() { shell.repeated.clone() } else { line };
                shell.repeated = repetition(&line);
                shell.foreground.in_background = false;
                shell.execute_fully(&line)
            })?;
        }
    }

    /// Does `work`, tells the user if it fails, and says whether it succeeded. Only the end of the session is an error.
    pub fn attempt(&mut self, work: &dyn Fn(&mut Shell) -> Result) -> Result<bool> {
        match work(self) {
            Ok(()) => Ok(true),
            Err(Error::Exit(status)) => Err(Error::Exit(status)),
            Err(error) => {
                self.foreground.abandon();
                self.output.error(error);
                Ok(false)
            }
        }
    }

    /// Runs a line, and then the commands of the breakpoints that it stopped at.
    pub fn execute_fully(&mut self, line: &str) -> Result {
        self.execute(line)?;
        self.run_breakpoint_commands()
    }

    /// Runs a line.
    pub fn execute(&mut self, line: &str) -> Result {
        self.signals.check()?;
        let line = line.trim_start();
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        let outcome = self.nested(|shell| shell.dispatch(line));
        let shown = self.show_notices();
        outcome.and(shown)
    }

    fn dispatch(&mut self, line: &str) -> Result {
        if self.options.trace_commands {
            outln!(self, "{}{line}", "+".repeat(self.scripts.depth));
        }
        let (word, rest) = split_command_word(line);
        if let Some(outcome) = self.run_user_command(word, rest.trim()) {
            return outcome;
        }
        let (node, arguments) = lookup::find(line)?;
        self.require_allowed(node)?;
        match node.action {
            None => describe_prefix(self, node),
            Some(Action::Set(setting)) => setting.set(self, arguments)?,
            Some(Action::Show(setting)) => {
                let sentence = setting.describe(self);
                outln!(self, "{sentence}");
            }
            Some(Action::Run(command)) => {
                self.run_hook("hook", command.name)?;
                self.check_needs(command)?;
                (command.run)(self, arguments)?;
                self.run_hook("hookpost", command.name)?;
            }
        }
        Ok(())
    }

    pub fn require_allowed(&self, node: &Node) -> Result {
        if (self.allows)(&node.name) { Ok(()) } else { bail!("The command \"{}\" is not allowed here.", node.name) }
    }

    fn check_needs(&self, command: &Command) -> Result {
        match command.needs {
            Needs::Nothing => return Ok(()),
            Needs::Stack if self.debugger.pid().is_none() => bail!("No stack."),
            _ if self.debugger.pid().is_none() => bail!("The program is not being run."),
            Needs::Process => return Ok(()),
            Needs::Stack | Needs::StoppedThread => {}
        }
        match (self.selected_thread()?, command.needs) {
            (Thread { exited: true, .. }, Needs::Stack) => bail!("No stack."),
            (Thread { exited: true, .. }, _) => bail!("Cannot execute this command without a live selected thread."),
            (Thread { running: true, .. }, Needs::Stack) => bail!("Selected thread is running."),
            (Thread { running: true, .. }, _) => {
                bail!("Cannot execute this command while the selected thread is running.")
            }
            _ => Ok(()),
        }
    }

    pub fn selected_thread(&self) -> Result<Thread> {
        Ok(self.debugger.thread(self.debugger.selection()?.thread)?)
    }

    /// The value of an integer expression.
    pub fn integer(&self, text: &str) -> Result<i128> {
        let expression = Expression::parse(text)?;
        Ok(self.debugger.evaluate(|evaluator| evaluator.integer(&evaluator.evaluate(&expression)?))?)
    }

    /// Runs `work` and gives what it printed, too.
    pub fn capture<T>(&mut self, work: impl FnOnce(&mut Shell) -> T) -> (T, String) {
        self.output.begin_capture();
        (work(self), self.output.end_capture())
    }

    /// Whether the command was typed, or given on the command line of an interactive session. Only those are chatty.
    pub fn is_typed(&self) -> bool {
        !self.batch && !self.scripts.is_running()
    }

    /// Reads a line from standard input, and meanwhile tells of what a program in the background does.
    pub fn read_from_user(&mut self, prompt: &str) -> Result<Option<String>> {
        self.input.begin(prompt, &self.output);
        let line = self.finish_reading();
        self.input.end();
        line
    }

    fn finish_reading(&mut self) -> Result<Option<String>> {
        loop {
            match self.debugger.wait(&[self.signals.fd(), self.input.fd()])? {
                Wakeup::Notice(notice) => {
                    let (outcome, text) = self.capture(|shell| shell.interject(notice));
                    self.input.interject(&text, &self.output);
                    outcome?;
                }
                Wakeup::Ready(0) => self.signals.take()?,
                Wakeup::Ready(_) => match self.input.read() {
                    None => {}
                    Some(Reading::Line(line)) => return Ok(Some(line)),
                    Some(Reading::End) => return Ok(None),
                    Some(Reading::Complete(text)) => {
                        let (start, candidates) = self.complete(&text);
                        self.input.complete(start, &candidates);
                    }
                },
            }
        }
    }
}

/// What an empty line runs after `line`.
fn repetition(line: &str) -> String {
    match lookup::descend(line).0.action {
        Some(Action::Run(Command { repeat: Repeat::Onward, name, .. })) => (*name).to_owned(),
        Some(Action::Run(Command { repeat: Repeat::Never, .. }) | Action::Set(_)) => String::new(),
        _ => line.to_owned(),
    }
}
