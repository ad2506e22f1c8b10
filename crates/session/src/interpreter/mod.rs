//! The state that commands share, and the machinery that finds and runs them.

pub mod arguments;
mod auto_load;
mod classify;
mod command;
pub mod complete;
mod foreground;
mod frontend;
mod frontends;
mod job;
mod lookup;
mod options;
mod python;
mod questions;
mod report;
mod screen;
mod script;
mod setting;
mod source;
pub mod thread_ids;

use std::rc::Rc;
use std::sync::Arc;

use lanedb_engine::{Debugger, Thread};
use lanedb_expr::Expression;
use lanedb_python::Python;

pub use auto_load::DEFAULT_FOLDERS;
pub use classify::CommandLine;
pub use command::{Command, Family, Handler, Needs, Repeat, Topic};
pub use frontend::{Frontend, MachineInterface};
pub use job::{Effect, Job};
pub use lookup::{Action, CommandTable, Node, split_command_word};
pub use options::{HistoryOptions, Logging, Mode, Options};
pub(crate) use report::signal_text;
pub use report::{FILE_NAMES, FRAME_ARGUMENTS, FRAME_INFO, signal_description, watchpoint_title, with_parameters};
pub use screen::{Height, Pane, Screen};
pub use script::{Jump, Nesting, UserCommand};
pub use setting::{OFF_ON, Setting, parse_switch};
pub use source::{out_of_range, tokens};

use self::auto_load::AutoLoad;
use self::foreground::Foreground;
use self::script::Scripts;
use self::source::Sources;
use crate::debuginfod::Debuginfod;
use crate::error::{Error, Result, bail, refusal_text};
use crate::format::DataState;
use crate::output::{Event, Output, outln};

/// One user's debugger, with their settings, scripts and commands.
pub struct Session {
    /// The engine.
    pub debugger: Debugger,
    /// Where events go.
    pub output: Output,
    /// The settings that the engine doesn't keep.
    pub options: Options,
    /// How the last process ended, as a shell would say.
    pub child_status: Option<i32>,
    /// Whether the command with this full name may run, however it is spelled and whichever other command runs it.
    pub allows: fn(&str) -> bool,
    pub(crate) frontend: Rc<dyn Frontend>,
    pub(crate) machine_interface: Option<Rc<dyn MachineInterface>>,
    pub(crate) job: Option<Rc<dyn Job>>,
    pub(crate) commands: CommandTable,
    pub(crate) data: DataState,
    pub(crate) sources: Sources,
    pub(crate) debuginfod: Arc<Debuginfod>,
    pub(crate) scripts: Scripts,
    pub(crate) python: Rc<Python>,
    pub(crate) auto_load: AutoLoad,
    pub(crate) foreground: Foreground,
    /// Prints what the user has asked to see at every stop.
    show_displays: fn(&mut Session),
    /// Whether the line that is running ends in a space, which its command is not given.
    pub(crate) line_ends_in_space: bool,
    /// What an empty line runs.
    pub(crate) repeated: String,
}

impl Session {
    pub(crate) fn with_commands(
        mut debugger: Debugger,
        frontend: Rc<dyn Frontend>,
        commands: CommandTable,
        show_displays: fn(&mut Session),
    ) -> Session {
        debugger.format_log = report::format_log;
        let debuginfod = Arc::new(Debuginfod::default());
        debugger.settings.debug_search.server = Some(debuginfod.clone());
        Session {
            python: Python::new(&debugger, refusal_text),
            auto_load: AutoLoad::default(),
            debugger,
            output: Output::new(frontend.clone()),
            options: Options::default(),
            child_status: None,
            allows: |_| true,
            frontend,
            machine_interface: None,
            job: None,
            commands,
            data: DataState::default(),
            sources: Sources::default(),
            debuginfod,
            scripts: Scripts::default(),
            foreground: Foreground::default(),
            show_displays,
            line_ends_in_space: false,
            repeated: String::new(),
        }
    }

    /// Runs a line that the user typed. An empty one repeats the last. A script that is waiting for the program
    /// meanwhile is set aside, and a block's lines come from the user.
    pub fn execute_typed(&mut self, line: &str) -> Result {
        let line = if line.trim().is_empty() { self.repeated.clone() } else { self.with_continuations(line)? };
        self.repeated = match self.commands.descend(&line).0.action {
            Some(Action::Run(Command { repeat: Repeat::Onward, name, .. })) => (*name).to_owned(),
            Some(Action::Run(Command { repeat: Repeat::Never, .. }) | Action::Set(_)) => String::new(),
            _ => line.clone(),
        };
        self.foreground.in_background = false;
        let waiting = std::mem::take(&mut self.scripts.running);
        let outcome = self.execute_fully(&line);
        self.scripts.running = waiting;
        outcome
    }

    /// Does `work`, tells the user if it fails, and says whether it succeeded. Only the end of the session is an error.
    pub fn attempt(&mut self, work: &dyn Fn(&mut Session) -> Result) -> Result<bool> {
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
    pub(crate) fn execute(&mut self, line: &str) -> Result {
        self.check_interrupt()?;
        let line = line.trim_start();
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        let outcome = self.nested(|session| session.dispatch(line));
        self.announce_writes();
        let shown = self.show_notices();
        outcome.and(shown).and(self.update_scripts())
    }

    fn dispatch(&mut self, line: &str) -> Result {
        if self.options.trace_commands {
            outln!(self, "{}{line}", "+".repeat(self.scripts.depth));
        }
        if self.forward(line)? {
            return Ok(());
        }
        self.line_ends_in_space = line.ends_with(' ');
        let (node, arguments) = self.commands.find(line)?;
        self.require_allowed(node)?;
        match node.action {
            None | Some(Action::Missing) => self.describe_prefix(node),
            Some(Action::User) => {
                let name = node.name.clone();
                self.run_hook("hook", &name)?;
                self.run_user_command(&name, arguments)?;
                self.run_hook("hookpost", &name)?;
            }
            Some(Action::Script) if !self.scripts.script_commands[&node.name].runs => self.describe_prefix(node),
            Some(Action::Script) => {
                let name = node.name.clone();
                self.run_hook("hook", &name)?;
                self.invoke_script(&name, arguments)?;
                self.run_hook("hookpost", &name)?;
            }
            Some(Action::Set(setting)) => {
                self.changing(setting, |session| setting.set(session, arguments))?;
            }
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

    /// Runs `work`, and announces the new value of `setting` if it gets one.
    pub(crate) fn changing(&mut self, setting: &Setting, work: impl FnOnce(&mut Session) -> Result) -> Result {
        let before = setting.get(self);
        work(self)?;
        let value = setting.get(self);
        if value != before {
            self.announce(Event::SettingChanged { name: setting.name, value });
        }
        Ok(())
    }

    /// The value of the setting that `name` spells out or abbreviates, as `set` would take it.
    pub fn setting(&mut self, name: &str) -> Option<String> {
        let Some(Action::Show(setting)) = self.commands.descend(&format!("show {name}")).0.action else { return None };
        Some(setting.get(self))
    }

    pub(crate) fn require_allowed(&self, node: &Node) -> Result {
        if !matches!(node.action, Some(Action::User)) && !(self.allows)(&node.name) {
            bail!("The command \"{}\" is not allowed here.", node.name);
        }
        Ok(())
    }

    /// Lists the commands that start with the words of `node`.
    pub(crate) fn describe_prefix(&self, node: &Node) {
        outln!(self, "List of \"{}\" subcommands:\n", node.name);
        let mut waiting: Vec<&Node> = node.children.values().rev().collect();
        while let Some(node) = waiting.pop() {
            if let Some(
                Action::Run(Command { summary, .. })
                | Action::Set(Setting { summary, .. })
                | Action::Show(Setting { summary, .. }),
            ) = node.action
            {
                outln!(self, "{} -- {summary}", node.name);
            }
            if let Some(Action::Script) = node.action {
                let summary = self.scripts.script_commands[&node.name].help.lines().next().unwrap_or_default();
                outln!(self, "{} -- {summary}", node.name);
            }
            waiting.extend(node.children.values().rev());
        }
    }

    /// Fails if the user wants the command abandoned. It is cheap enough for any loop.
    pub fn check_interrupt(&self) -> Result {
        self.frontend.check_interrupt()
    }

    fn check_needs(&self, command: &Command) -> Result {
        match command.needs {
            Needs::Nothing => return Ok(()),
            Needs::Stack if self.debugger.pid().is_none() => bail!("No stack."),
            Needs::Process | Needs::StoppedThread if !self.debugger.is_live() => bail!("The program is not being run."),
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

    pub(crate) fn selected_thread(&self) -> Result<Thread> {
        Ok(self.debugger.thread(self.debugger.selection()?.thread)?)
    }

    /// The value of an integer expression, which may call the program's functions.
    pub fn integer(&mut self, text: &str) -> Result<i128> {
        let expression = Expression::parse(text)?;
        Ok(self.debugger.evaluate_mut(|evaluator| evaluator.integer(&evaluator.evaluate(&expression)?))?)
    }

    /// Runs `work` and gives what it printed, too.
    pub fn capture<T>(&mut self, work: impl FnOnce(&mut Session) -> T) -> (T, String) {
        self.output.begin_capture();
        (work(self), self.output.end_capture())
    }

    /// Whether the command was typed, or given on the command line of an interactive session. Only those are chatty.
    pub(crate) fn is_typed(&self) -> bool {
        !self.options.batch && !self.scripts.is_running()
    }
}
