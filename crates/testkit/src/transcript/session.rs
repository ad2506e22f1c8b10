//! Playing a transcript against the real debugger.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, bail};
use tempfile::TempDir;

use super::pattern::{Edit, Markers, all_kept, compare, significant_lines};
use super::script::{Action, QUERY_ENDINGS, Script, Step};
use super::{PROMPT, bless};
use crate::{Compiler, Terminal, Variant, cache_folder, needs, repository};

/// The prompt inside `commands` and `define`.
const NESTED_PROMPT: &str = ">";

/// Fails at the first step whose output differs, or if `blessing`, rewrites the transcript.
pub fn play(script: &Script, variant: Option<Variant>, lanedb: &Path, blessing: bool) -> Result<()> {
    let mut session = Session::prepare(script, variant, lanedb)?;
    // NVIDIA's driver loses stops when two debuggers share a GPU.
    static GPU: Mutex<()> = Mutex::new(());
    let needs_gpu = script.needs.iter().any(|need| [needs::NVIDIA.name, needs::CUDA_PYTHON.name].contains(&need.name));
    let _turn = (needs_gpu || variant.is_some_and(|it| it.compiler == Compiler::Nvcc)).then(|| GPU.lock());
    let mut corrections = Vec::new();
    let steps = script.steps(variant);
    for (index, step) in steps.iter().enumerate() {
        let place = format!("{}:{}", script.path.display(), step.line + 1);
        let patterns: Vec<String> = step.expected.iter().map(|line| session.markers.expand(line)).collect();
        let output = session.perform(step, &patterns, &steps[index + 1..]);
        let output = output.map_err(|error| anyhow!("{}\n{place}: {error:#}", session.log))?;
        let lines = significant_lines(&output);
        let edits = compare(&patterns, &lines);
        if !all_kept(&edits) {
            if !blessing || script.is_handwritten(step) {
                bail!("{}\n{place}: - expected, + got\n{}", session.log, difference(&edits, &patterns, &lines));
            }
            corrections.push(bless::correct(script, step, &edits, &lines, &session.markers));
        }
        session.log += &output;
    }
    if corrections.is_empty() { Ok(()) } else { bless::rewrite(script, corrections) }
}

fn difference(edits: &[Edit], patterns: &[String], lines: &[&str]) -> String {
    let line = |edit: &Edit| match *edit {
        Edit::Kept(index) => format!("  {}\n", patterns[index]),
        Edit::Missing(index) => format!("- {}\n", patterns[index]),
        Edit::Extra(index) => format!("+ {}\n", lines[index]),
    };
    edits.iter().map(line).collect()
}

struct Session<'a> {
    script: &'a Script,
    debugger: Option<Terminal>,
    /// Holds the working folder `work`, and `bin` with the debugger.
    scratch: TempDir,
    /// The executable in the working folder.
    program: Option<String>,
    markers: Markers,
    /// Output that came after a prompt, which the next step gets.
    early: String,
    /// The session so far, for a failure's report.
    log: String,
}

impl<'a> Session<'a> {
    fn prepare(script: &'a Script, variant: Option<Variant>, lanedb: &Path) -> Result<Session<'a>> {
        for need in &script.needs {
            need.require()?;
        }
        let scratch = tempfile::tempdir()?;
        let (work, bin) = (scratch.path().join("work"), scratch.path().join("bin"));
        fs::create_dir(&work)?;
        fs::create_dir(&bin)?;
        symlink(lanedb, bin.join("lanedb"))?;
        symlink(repository().join("toolchain/hipcc"), bin.join("hipcc"))?;
        let (mut program, mut markers) = (None, Markers::default());
        for file in &script.files {
            let copy = work.join(file.file_name().unwrap_or_default());
            fs::copy(file, copy).with_context(|| format!("cannot copy {}", file.display()))?;
            markers.0.extend(crate::Program::new(file).markers()?);
        }
        if let Some(source) = variant.map(|variant| script.program(variant)) {
            let executable = source.build()?;
            let name = executable.file_name().unwrap_or_default();
            symlink(&executable, work.join(name))?;
            program = Some(format!("./{}", name.display()));
            markers.0.extend(source.markers()?);
        }
        Ok(Session { script, debugger: None, scratch, program, markers, early: String::new(), log: String::new() })
    }

    /// Does what the step says, and gives the output without prompts.
    fn perform(&mut self, step: &Step, patterns: &[String], later: &[Step]) -> Result<String> {
        match &step.action {
            Action::Start => {
                if step.expected.is_empty() && later.iter().all(|step| matches!(step.action, Action::Shell(_))) {
                    return Ok(String::new());
                }
                let Script { flags, arguments, .. } = self.script;
                let program = self.program.as_deref().unwrap_or_default();
                let args = if arguments.is_empty() { "" } else { "--args" };
                let line = format!("exec lanedb -q -nx {flags} {args} {program} {arguments}");
                self.debugger = Some(self.start(&self.markers.expand(&line))?);
            }
            Action::Command(line) => self.type_line(PROMPT, line)?,
            Action::Answer(line) => self.type_line("", line)?,
            Action::Interrupt => self.debugger()?.type_keys("\x03")?,
            Action::Wait => {}
            Action::Shell(line) => return self.run_shell(line),
        }
        let next = later.first().map(|step| &step.action);
        let is_expected = |text: &str| all_kept(&compare(patterns, &significant_lines(&text.replace(PROMPT, ""))));
        let early = std::mem::take(&mut self.early);
        let debugger = self.debugger()?;
        let output = debugger.read_until(|text| {
            let text = [&early, text].concat();
            if next == Some(&Action::Interrupt) {
                awaits_input(&text) || is_expected(&text)
            } else if step.action == Action::Wait {
                text.ends_with(['\n', ' ']) && is_expected(&text)
            } else {
                awaits_input(&text[early.len()..]) || next == Some(&Action::Wait) && text.contains(PROMPT)
            }
        })?;
        let ending = if debugger.is_closed() { ending(debugger)? } else { String::new() };
        let mut output = early + &output;
        if let (Some(Action::Wait), Some(prompt)) = (next, output.find(PROMPT)) {
            self.early = output.split_off(prompt);
        }
        Ok(without_prompts(&output) + &ending)
    }

    fn debugger(&mut self) -> Result<&mut Terminal> {
        self.debugger.as_mut().filter(|terminal| !terminal.is_closed()).context("the debugger has exited")
    }

    fn type_line(&mut self, prompt: &str, line: &str) -> Result<()> {
        let line = self.markers.expand(line) + "\n";
        write!(self.log, "{prompt}{line}")?;
        self.debugger()?.type_keys(&line)
    }

    fn run_shell(&mut self, line: &str) -> Result<String> {
        let line = self.markers.expand(line);
        writeln!(self.log, "$ {line}")?;
        let mut terminal = self.start(&line)?;
        Ok(terminal.read_until(|_| false)? + &ending(&mut terminal)?)
    }

    fn start(&self, line: &str) -> Result<Terminal> {
        let mut path = self.scratch.path().join("bin").into_os_string();
        path.push(":");
        path.push(std::env::var_os("PATH").unwrap_or_default());
        let mut command = Command::new("sh");
        command.arg("-c").arg(format!("export LC_ALL=C.UTF-8 {}\n{line}", self.script.environment));
        command.current_dir(self.scratch.path().join("work")).env("PATH", path);
        command.env("TOOLS", cache_folder().join("tools")).env("LANEDB", self.scratch.path().join("bin/lanedb"));
        // The user's own settings and history stay out of it.
        for variable in ["XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME"] {
            command.env(variable, self.scratch.path());
        }
        Terminal::start(command)
    }
}

fn awaits_input(text: &str) -> bool {
    let last_line = text.rsplit('\n').next().unwrap_or_default();
    last_line.ends_with(PROMPT)
        || last_line.trim_start() == NESTED_PROMPT
        || QUERY_ENDINGS.iter().any(|ending| last_line.ends_with(ending))
}

fn without_prompts(output: &str) -> String {
    let output = output.replace(PROMPT, "");
    let last_line = output.rfind('\n').map_or(0, |end| end + 1);
    if output[last_line..].trim_start() == NESTED_PROMPT { output[..last_line].to_owned() } else { output }
}

/// The line that stands for a failure of the program on the terminal.
fn ending(terminal: &mut Terminal) -> Result<String> {
    let status = terminal.wait()?;
    Ok(match status.code().or(status.signal().map(|signal| 128 + signal)) {
        Some(0) | None => String::new(),
        Some(code) => format!("\n[exit {code}]\n"),
    })
}
