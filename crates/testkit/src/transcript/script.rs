//! A transcript file, parsed.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::PROMPT;
use crate::needs::{self, Need};
use crate::{Architecture, Compiler, Program, Variant};

/// How the debugger's questions end.
pub const QUERY_ENDINGS: [&str; 3] = ["(y or n) ", "(y or [n]) ", "([y] or n) "];

/// Lines that start like this are comments.
const COMMENT: &str = "##";

/// Ends the header where no action does.
pub const START: &str = "(start)";

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub path: PathBuf,
    pub lines: Vec<String>,
    /// What the `program:` line names.
    pub sources: Vec<PathBuf>,
    /// Shell words for the program.
    pub arguments: String,
    /// Shell words for lanedb.
    pub flags: String,
    /// Shell assignments.
    pub environment: String,
    /// Copied to the working folder.
    pub files: Vec<PathBuf>,
    pub needs: Vec<&'static Need>,
    compiler_flags: Vec<String>,
    compilers: Vec<Compiler>,
    architectures: Vec<Architecture>,
    levels: Vec<u8>,
    /// The index of the first line after the header.
    body: usize,
}

/// Something that the user does, and what must come of it.
#[derive(Debug, PartialEq)]
pub struct Step {
    pub action: Action,
    /// The index of the action's line.
    pub line: usize,
    /// Patterns for the output. The question that the next step answers is the last.
    pub expected: Vec<String>,
    /// The indexes of the lines that hold `expected`.
    pub span: Range<usize>,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Starts the debugger.
    Start,
    /// Types a line at a prompt.
    Command(String),
    /// Answers a question.
    Answer(String),
    /// Types Ctrl-C.
    Interrupt,
    /// Waits for output that comes after the prompt.
    Wait,
    /// Runs a shell command to its end.
    Shell(String),
}

impl Script {
    pub fn read(path: &Path, programs: &Path) -> Result<Script> {
        let script = Script::parse(&std::fs::read_to_string(path)?, programs)?;
        Ok(Script { path: path.to_owned(), ..script })
    }

    /// The session that a page of the manual shows in its `text` blocks. The header is in the page's first comment,
    /// after a line of explanation.
    pub fn read_page(path: &Path, programs: &Path) -> Result<Script> {
        let page = std::fs::read_to_string(path)?;
        let comment = page.split_once("<!--\n").and_then(|(_, rest)| rest.split_once("-->"));
        let (_, header) =
            comment.and_then(|(comment, _)| comment.split_once('\n')).context("the page has no header")?;
        let blocks = page.split("```text\n").skip(1).filter_map(|block| block.split("```").next());
        let script = Script::parse(&format!("{header}{START}\n{}", blocks.collect::<String>()), programs)?;
        Ok(Script { path: path.to_owned(), ..script })
    }

    fn parse(text: &str, programs: &Path) -> Result<Script> {
        let mut script = Script { lines: text.lines().map(str::to_owned).collect(), ..Script::default() };
        for line in text.lines() {
            if action(line).is_some() {
                break;
            }
            script.body += 1;
            if line == START {
                break;
            }
            if !line.is_empty() && !line.starts_with('#') {
                let (key, value) = line.split_once(':').with_context(|| format!("not a header line: {line}"))?;
                script.set(key, value.trim(), programs)?;
            }
        }
        Ok(script)
    }

    fn set(&mut self, key: &str, value: &str, programs: &Path) -> Result<()> {
        let words = value.split_whitespace();
        match key {
            "program" => self.sources = words.map(|name| programs.join(name)).collect(),
            "files" => self.files = words.map(|name| programs.join(name)).collect(),
            "arguments" => self.arguments = value.to_owned(),
            "flags" => self.flags = value.to_owned(),
            "environment" => self.environment = value.to_owned(),
            "compiler-flags" => self.compiler_flags = words.map(str::to_owned).collect(),
            "compilers" => self.compilers = named(value, &[Compiler::HIP, Compiler::HOST].concat(), Compiler::name)?,
            "architectures" => self.architectures = named(value, &Architecture::FAMILIES, Architecture::name)?,
            "levels" => self.levels = named(value, &[0, 1, 2, 3], |level| ["0", "1", "2", "3"][usize::from(level)])?,
            "needs" => self.needs = named(value, needs::ALL, |need| need.name)?,
            _ => bail!("unknown header line `{key}:`"),
        }
        Ok(())
    }

    /// The ways to compile the program, or one `None` if there is no program.
    pub fn variants(&self) -> Vec<Option<Variant>> {
        fn or<'a, T>(chosen: &'a [T], default: &'a [T]) -> &'a [T] {
            if chosen.is_empty() { default } else { chosen }
        }
        let Some(source) = self.sources.first() else { return vec![None] };
        let compilers = or(&self.compilers, Compiler::of(source));
        let variants =
            Variant::matrix(compilers, or(&self.architectures, &Architecture::usual()), or(&self.levels, &[0]));
        variants.into_iter().map(Some).collect()
    }

    pub fn program(&self, variant: Variant) -> Program {
        let program = self.sources[1..].iter().fold(Program::new(&self.sources[0]), Program::source);
        program.variant(variant).flags(&self.compiler_flags)
    }

    /// The steps, less the lines that are tagged for other variants. The first is always [`Action::Start`].
    pub fn steps(&self, variant: Option<Variant>) -> Vec<Step> {
        let step = |action, line: usize| Step { action, line, expected: Vec::new(), span: line + 1..line + 1 };
        let mut steps = Vec::new();
        let mut current = Step { span: self.body..self.body, ..step(Action::Start, 0) };
        for (index, line) in self.lines.iter().enumerate().skip(self.body) {
            let Some(line) = untagged(line, variant).filter(|line| !line.starts_with(COMMENT)) else { continue };
            let next = if let Some(action) = action(line) {
                action
            } else if let Some((question, answer)) = split_query(line) {
                current.expected.push(question.to_owned());
                current.span.end = index + 1;
                Action::Answer(answer.to_owned())
            } else {
                current.expected.push(line.to_owned());
                if !line.is_empty() {
                    current.span.end = index + 1;
                }
                continue;
            };
            steps.push(std::mem::replace(&mut current, step(next, index)));
        }
        steps.push(current);
        steps
    }

    /// Whether blessing the step would lose a tag, a comment or an answer.
    pub fn is_handwritten(&self, step: &Step) -> bool {
        let special = |line: &String| tags(line).is_some() || line.starts_with(COMMENT) || split_query(line).is_some();
        self.lines[step.span.clone()].iter().any(special)
    }

    /// Whether the step's output would be taken for header lines.
    pub fn lacks_start(&self, step: &Step) -> bool {
        step.action == Action::Start && self.lines[..self.body].last().is_none_or(|line| line != START)
    }
}

fn named<T: Copy>(words: &str, choices: &[T], name: impl Fn(T) -> &'static str) -> Result<Vec<T>> {
    let find = |word| choices.iter().copied().find(|&choice| name(choice) == word);
    words.split_whitespace().map(|word| find(word).with_context(|| format!("unknown name `{word}`"))).collect()
}

fn action(line: &str) -> Option<Action> {
    match line {
        "^C" => Some(Action::Interrupt),
        "(wait)" => Some(Action::Wait),
        _ if line.starts_with("$ ") => Some(Action::Shell(line[2..].to_owned())),
        _ if line.starts_with("> ") => Some(Action::Command(line[2..].to_owned())),
        _ => line.strip_prefix(PROMPT.trim_end()).map(|command| Action::Command(command.trim_start().to_owned())),
    }
}

fn split_query(line: &str) -> Option<(&str, &str)> {
    let end = QUERY_ENDINGS.iter().find_map(|ending| Some(line.find(ending)? + ending.len()))?;
    Some(line.split_at(end)).filter(|(_, answer)| matches!(*answer, "y" | "n"))
}

/// The words in a leading `{amd O2} `, and the rest of the line.
fn tags(line: &str) -> Option<(Vec<&str>, &str)> {
    const KNOWN: [&str; 8] = ["amd", "upstream", "gcc", "clang", "O0", "O1", "O2", "O3"];
    let (words, rest) = line.strip_prefix('{')?.split_once('}')?;
    let words: Vec<&str> = words.split(' ').collect();
    let is_known = |word: &&str| KNOWN.contains(word) || Architecture::FAMILIES.map(Architecture::name).contains(word);
    words.iter().all(is_known).then(|| (words, rest.strip_prefix(' ').unwrap_or(rest)))
}

fn untagged(line: &str, variant: Option<Variant>) -> Option<&str> {
    let Some((words, rest)) = tags(line) else { return Some(line) };
    let name = variant?.to_string();
    words.iter().all(|word| name.split('-').any(|part| part == *word)).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Script {
        Script::parse(text, Path::new("")).unwrap()
    }

    #[test]
    fn the_header_sets_the_matrix() {
        let names = |text| parse(text).variants().iter().flatten().map(Variant::to_string).collect::<Vec<_>>();
        assert_eq!(names("program: a.hip").len(), 4);
        assert_eq!(names("program: a.c\nlevels: 0 2"), ["gcc-O0", "gcc-O2", "clang-O0", "clang-O2"]);
        assert_eq!(names("program: a.hip\ncompilers: amd\narchitectures: gfx90a"), ["amd-gfx90a-O0"]);
        assert!(Script::parse("porgram: a.c", Path::new("")).is_err());
    }

    #[test]
    fn a_question_ends_one_step_and_its_answer_starts_the_next() {
        let script = parse("program: a.c\n(lanedb) kill\nSure? (y or n) y\n{clang} no\n{gcc O0} yes\n## note\n^C");
        let steps = script.steps(script.variants()[0]);
        assert_eq!(steps[1].expected, ["Sure? (y or n) "]);
        assert_eq!((&steps[2].action, &steps[2].expected[..]), (&Action::Answer("y".into()), &["yes".to_owned()][..]));
        assert_eq!(steps[3].action, Action::Interrupt);
    }
}
