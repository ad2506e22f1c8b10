//! Command files, blocks and user-defined commands.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;

use lanedb_engine::saved_text;
use lanedb_python::{Script, ScriptCommand};

use crate::error::{Error, Result, bail, error, file_error};
use crate::interpreter::{Action, Session};
use crate::output::outln;

/// Enough for any real script, and few enough that a runaway one can't overflow the stack.
const DEEPEST_NESTING: usize = 256;

/// The commands whose following lines, up to `end`, belong to them.
const BLOCK_COMMANDS: [&str; 5] = ["commands", "define", "document", "if", "while"];

/// The lines that start a block of another language in GDB.
const FOREIGN_BLOCKS: [&str; 5] = ["python", "py", "guile", "gu", "compile"];

#[derive(Default)]
pub struct Scripts {
    /// The lines that are left of each script, the innermost last.
    pub running: Vec<VecDeque<String>>,
    /// How many commands are running, one inside another.
    pub depth: usize,
    /// The hooks that are running. None sets itself off.
    hooks: Vec<String>,
    /// Those of each user's command that is running, the innermost last.
    arguments: Vec<Vec<String>>,
    pub user_commands: BTreeMap<String, UserCommand>,
    /// The commands that Python has defined, by their full names.
    pub script_commands: BTreeMap<String, ScriptCommand>,
    /// How many `while` commands are running.
    pub loops: usize,
    /// Set by `loop_break` or `loop_continue`, until the loop sees it.
    pub jump: Option<Jump>,
    /// Whether a file goes on after a line that fails, as it does during start-up.
    lenient: bool,
}

#[derive(Clone, Default)]
pub struct UserCommand {
    pub body: Vec<String>,
    pub help: Vec<String>,
    /// Whether its one line is run with the arguments after it.
    pub is_alias: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Jump {
    Break,
    Continue,
}

impl Scripts {
    pub fn is_running(&self) -> bool {
        !self.running.is_empty()
    }

    /// `line` with the arguments of the user's command that is running, if one is.
    pub fn with_arguments(&self, line: &str) -> Result<String> {
        self.arguments.last().map_or_else(|| Ok(line.to_owned()), |arguments| substitute(line, arguments))
    }
}

/// Follows the blocks that lines open and close.
#[derive(Default)]
pub struct Nesting {
    depth: i32,
    /// Whether the innermost is Python, in which only `end` means anything to the debugger.
    in_python: bool,
}

impl Nesting {
    /// `lines`, each indented by the blocks that it is in.
    pub fn indented(session: &Session, lines: &[String]) -> impl Iterator<Item = String> {
        let mut nesting = Nesting::default();
        lines.iter().map(move |line| {
            let (depth, next) = (nesting.depth, nesting.after(session, line));
            let closes = i32::from(next < depth || line == "else");
            format!("{}{line}", "  ".repeat((depth - closes).max(0) as usize))
        })
    }

    /// Takes in the next line, and gives how many blocks are open after it.
    pub fn after(&mut self, session: &Session, line: &str) -> i32 {
        if line.trim() == "end" {
            (self.depth, self.in_python) = (self.depth - 1, false);
        } else if !self.in_python {
            let (mut node, mut rest) = session.commands.descend(line);
            if let Some(alias) = session.scripts.user_commands.get(&node.name).filter(|command| command.is_alias) {
                let (target, given) = session.commands.descend(&alias.body[0]);
                (node, rest) = (target, if given.is_empty() { rest } else { given });
            }
            if let Some(Action::Run(command)) = node.action {
                self.in_python = command.name == "python" && rest.trim().is_empty();
                self.depth += i32::from(self.in_python || BLOCK_COMMANDS.contains(&command.name));
            }
        }
        self.depth
    }
}

impl Session {
    /// Runs one command inside another.
    pub(crate) fn nested(&mut self, work: impl FnOnce(&mut Session) -> Result) -> Result {
        if self.scripts.depth >= DEEPEST_NESTING {
            bail!("Max user call depth exceeded -- command aborted.");
        }
        self.scripts.depth += 1;
        let outcome = work(self);
        self.scripts.depth -= 1;
        outcome
    }

    /// Runs a file of commands, up to the first that fails, or else of Python.
    pub fn source(&mut self, path: &Path) -> Result {
        if path.extension().is_some_and(|extension| extension == "py") {
            path.metadata().map_err(|error| file_error(path, &error))?;
            return self.run_python(Script::File(path));
        }
        let bytes = std::fs::read(path).map_err(|error| file_error(path, &error))?;
        let lines = logical_lines(&saved_text(&bytes));
        if self.scripts.lenient {
            return self.run_past_failures(Some(path), &lines);
        }
        let (outcome, left) = self.run_script(&lines, |_| true);
        outcome.map_err(|failure| match failure {
            Error::Message(message) => {
                error!("{}:{}: Error in sourced command file:\n{message}", path.display(), lines.len() - left)
            }
            other => other,
        })
    }

    /// Runs a start-up file. It may have been written for GDB, so in it and in the files that it runs, a line that fails
    /// is a warning.
    pub(crate) fn source_leniently(&mut self, path: &Path) -> Result {
        let lenient = std::mem::replace(&mut self.scripts.lenient, true);
        let outcome = self.source(path);
        self.scripts.lenient = lenient;
        outcome
    }

    fn run_past_failures(&mut self, path: Option<&Path>, lines: &[String]) -> Result {
        self.scripts.running.push(lines.iter().cloned().collect());
        let left = |session: &Session| session.scripts.running.last().map_or(0, VecDeque::len);
        let mut outcome = Ok(());
        while outcome.is_ok()
            && let Some(line) = self.scripts.running.last_mut().and_then(VecDeque::pop_front)
        {
            let number = lines.len() - left(self);
            outcome = match self.execute_fully(&line) {
                Err(Error::Message(message)) => {
                    let place = path.map_or_else(|| line.clone(), |path| format!("{}:{number}", path.display()));
                    self.output.warning(format_args!("{place}: {message}"));
                    // The body of a block that was refused is not commands.
                    let opens = Nesting::default().after(self, &line) > 0 || FOREIGN_BLOCKS.contains(&line.trim());
                    if opens && number == lines.len() - left(self) { self.read_block("").map(drop) } else { Ok(()) }
                }
                outcome => outcome,
            };
        }
        self.scripts.running.pop();
        outcome
    }

    /// Runs `lines` as a script in which one that fails is a warning.
    pub fn run_past_errors(&mut self, lines: &[String]) -> Result {
        self.run_past_failures(None, lines)
    }

    /// Runs a line on behalf of a front end's own command. As in a script, it asks nothing and says little.
    pub fn execute_untyped(&mut self, line: &str) -> Result {
        self.run_lines(&[line.to_owned()])
    }

    /// Runs the lines of `text` as those of a command file.
    pub fn run_text(&mut self, text: &str) -> Result {
        self.run_lines(&logical_lines(text))
    }

    pub(crate) fn run_lines(&mut self, lines: &[String]) -> Result {
        self.run_lines_while(lines, |_| true)
    }

    pub(crate) fn run_lines_while(&mut self, lines: &[String], go_on: impl Fn(&Session) -> bool) -> Result {
        self.run_script(lines, go_on).0
    }

    /// Also gives how many lines were not reached.
    fn run_script(&mut self, lines: &[String], go_on: impl Fn(&Session) -> bool) -> (Result, usize) {
        self.scripts.running.push(lines.iter().cloned().collect());
        let mut outcome = Ok(());
        while outcome.is_ok()
            && self.scripts.jump.is_none()
            && go_on(self)
            && let Some(line) = self.scripts.running.last_mut().and_then(VecDeque::pop_front)
        {
            outcome = self.execute_fully(&line);
        }
        (outcome, self.scripts.running.pop().map_or(0, |left| left.len()))
    }

    /// Reads the lines of a block, up to its `end`. A user who types them is told `introduction` first.
    pub(crate) fn read_block(&mut self, introduction: &str) -> Result<Vec<String>> {
        self.introduce_block(introduction);
        self.read_nested(Nesting::default(), usize::from(introduction.is_empty()))
    }

    /// As [`read_block`](Session::read_block), for lines that are no commands and are kept as they are.
    pub(crate) fn read_text(&mut self, introduction: &str) -> Result<Vec<String>> {
        self.introduce_block(introduction);
        self.read_python_block()
    }

    /// A typed line with those that follow it, for as long as each ends in a backslash.
    pub(super) fn with_continuations(&mut self, line: &str) -> Result<String> {
        let mut line = line.to_owned();
        while line.ends_with('\\') && !line.ends_with("\\\\") {
            line.pop();
            line += &self.output.caller().clone().read_line(self, "")?.unwrap_or_default();
        }
        Ok(line)
    }

    fn introduce_block(&self, introduction: &str) {
        if self.is_typed() && !introduction.is_empty() {
            outln!(self, "{introduction}\nEnd with a line saying just \"end\".");
        }
    }

    /// Reads lines of Python, up to `end`.
    pub(crate) fn read_python_block(&mut self) -> Result<Vec<String>> {
        self.read_nested(Nesting { depth: 0, in_python: true }, 0)
    }

    fn read_nested(&mut self, mut nesting: Nesting, indent: usize) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        loop {
            let prompt = format!("{}>", " ".repeat(nesting.depth as usize + indent));
            let line = match self.scripts.running.last_mut() {
                Some(script) => script.pop_front(),
                None => match self.output.caller().clone().read_line(self, &prompt)? {
                    Some(line) if !nesting.in_python => Some(self.with_continuations(&line)?),
                    other => other,
                },
            };
            let Some(line) = line else { return Ok(lines) };
            let is_python = nesting.in_python;
            if nesting.after(self, &line) < 0 {
                return Ok(lines);
            }
            lines.extend(if is_python {
                Some(line)
            } else {
                Some(line.trim().to_owned()).filter(|line| !line.is_empty())
            });
        }
    }

    /// Runs the user's hook of this `kind` on a command or on `stop`, if there is one.
    pub(crate) fn run_hook(&mut self, kind: &str, subject: &str) -> Result {
        let (prefix, word) = subject.split_at(subject.rfind(' ').map_or(0, |index| index + 1));
        let name = format!("{prefix}{kind}-{word}");
        if self.scripts.hooks.contains(&name) {
            return Ok(());
        }
        self.scripts.hooks.push(name.clone());
        let outcome = self.run_user_command(&name, "");
        self.scripts.hooks.pop();
        outcome
    }

    /// Runs the user's command called `name`, if there is one.
    pub(crate) fn run_user_command(&mut self, name: &str, arguments: &str) -> Result {
        let Some(UserCommand { body, is_alias, .. }) = self.scripts.user_commands.get(name) else { return Ok(()) };
        if *is_alias {
            return self.execute(&format!("{} {arguments}", body.concat()));
        }
        let arguments: Vec<String> = split_arguments(arguments).into_iter().map(str::to_owned).collect();
        let lines = body.iter().map(|line| substitute(line, &arguments)).collect::<Result<Vec<_>>>()?;
        self.scripts.arguments.push(arguments);
        let outcome = self.run_lines(&lines);
        self.scripts.arguments.pop();
        outcome
    }
}

/// The lines of a file, with those that end in a backslash joined. Each keeps its number.
fn logical_lines(text: &str) -> Vec<String> {
    let (mut lines, mut joined) = (Vec::new(), String::new());
    for line in text.lines() {
        joined.push_str(line);
        let continues = joined.ends_with('\\') && joined.pop().is_some();
        lines.push(if continues { String::new() } else { std::mem::take(&mut joined) });
    }
    lines.extend(Some(joined).filter(|rest| !rest.is_empty()));
    lines
}

/// Splits at white space outside quotes and parentheses, and keeps the quotes.
fn split_arguments(text: &str) -> Vec<&str> {
    let (mut quote, mut depth) = (None, 0);
    let separates = |character: char| {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (None, '"' | '\'') => quote = Some(character),
            (None, '(') => depth += 1,
            (None, ')') => depth -= 1,
            _ => {}
        }
        quote.is_none() && depth <= 0 && character.is_whitespace()
    };
    text.split(separates).filter(|argument| !argument.is_empty()).collect()
}

/// Replaces `$arg0` and on, and `$argc`.
fn substitute(line: &str, arguments: &[impl AsRef<str>]) -> Result<String> {
    let mut pieces = line.split("$arg");
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (digits, rest) = piece.split_at(piece.find(|c: char| !c.is_ascii_digit()).unwrap_or(piece.len()));
        match (digits.parse::<usize>(), piece.strip_prefix('c')) {
            (Ok(index), _) => {
                result +=
                    arguments.get(index).ok_or_else(|| error!("Missing argument {index} in user function."))?.as_ref();
                result += rest;
            }
            (_, Some(rest)) => result += &format!("{}{rest}", arguments.len()),
            _ => result += &format!("$arg{piece}"),
        }
    }
    Ok(result)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backslash_joins_lines() {
        assert_eq!(logical_lines("break \\\r\nmain\r\n\r\nrun"), ["", "break main", "", "run"]);
    }

    #[test]
    fn arguments_keep_their_quotes_and_parentheses() {
        let arguments = split_arguments("\"a b\"  (1 + 2) x");
        let line = substitute("f($arg1, $arg0, $argc, $argv)", &arguments).map_err(|error| error.to_string());
        assert_eq!(line.as_deref(), Ok("f((1 + 2), \"a b\", 3, $argv)"));
    }
}
