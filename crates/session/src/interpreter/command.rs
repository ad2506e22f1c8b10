//! A command is a value. Help, completion, abbreviations and the reference page all come from it.

use crate::error::Result;
use crate::interpreter::{Session, Setting};

/// What a command does, given the rest of its line with no space at either end.
pub type Handler = fn(&mut Session, &str) -> Result;

/// Given what has been typed of the arguments: where the word being completed starts in it, and its completions.
pub type Completer = fn(&Session, &str) -> (usize, Vec<String>);

/// What must be true before a command runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    /// A live process.
    Process,
    /// A selected thread that is stopped. The command goes on to run it.
    StoppedThread,
    /// A selected thread that is stopped. The command looks at its frames.
    Stack,
}

/// What an empty line does after a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    /// Runs it again.
    Same,
    /// Runs it again with no arguments, to carry on from where it left off.
    Onward,
    Never,
}

#[derive(Clone, Copy)]
pub struct Command {
    /// All its words, such as `info threads`.
    pub name: &'static str,
    pub run: Handler,
    /// Other spellings, each with all its words. These win over abbreviations of other commands.
    pub aliases: &'static [&'static str],
    pub needs: Needs,
    pub repeat: Repeat,
    /// Its arguments, as help shows them.
    pub usage: &'static str,
    pub summary: &'static str,
    pub details: &'static str,
    pub complete: Option<Completer>,
}

impl Command {
    pub const fn new(name: &'static str, run: Handler) -> Command {
        Command {
            name,
            run,
            aliases: &[],
            needs: Needs::Nothing,
            repeat: Repeat::Same,
            usage: "",
            summary: "",
            details: "",
            complete: None,
        }
    }

    pub const fn aliases(self, aliases: &'static [&'static str]) -> Command {
        Command { aliases, ..self }
    }

    pub const fn needs(self, needs: Needs) -> Command {
        Command { needs, ..self }
    }

    pub const fn repeat(self, repeat: Repeat) -> Command {
        Command { repeat, ..self }
    }

    /// An empty line doesn't run it again.
    pub const fn once(self) -> Command {
        self.repeat(Repeat::Never)
    }

    pub const fn usage(self, usage: &'static str) -> Command {
        Command { usage, ..self }
    }

    pub const fn summary(self, summary: &'static str) -> Command {
        Command { summary, ..self }
    }

    pub const fn details(self, details: &'static str) -> Command {
        Command { details, ..self }
    }

    pub const fn complete(self, complete: Completer) -> Command {
        Command { complete: Some(complete), ..self }
    }

    /// Its name and arguments.
    pub fn synopsis(&self) -> String {
        format!("{} {}", self.name, self.usage).trim_end().to_owned()
    }
}

/// Commands and settings that belong together. Families with one `topic` are listed as one by `help`.
pub struct Family {
    pub topic: Topic,
    pub commands: &'static [Command],
    pub settings: &'static [Setting],
}

/// A heading of `help` and of the reference page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Running,
    Breakpoints,
    Stack,
    Threads,
    Data,
    Files,
    Support,
}

impl Topic {
    pub const ALL: [Topic; 7] =
        [Topic::Running, Topic::Breakpoints, Topic::Stack, Topic::Threads, Topic::Data, Topic::Files, Topic::Support];

    /// What follows `help`, and the heading.
    pub fn name_and_title(self) -> (&'static str, &'static str) {
        match self {
            Topic::Running => ("running", "Running the program"),
            Topic::Breakpoints => ("breakpoints", "Making the program stop"),
            Topic::Stack => ("stack", "Examining the stack"),
            Topic::Threads => ("threads", "Threads, waves and lanes"),
            Topic::Data => ("data", "Examining data"),
            Topic::Files => ("files", "Programs and source files"),
            Topic::Support => ("support", "Scripts and the debugger itself"),
        }
    }
}
