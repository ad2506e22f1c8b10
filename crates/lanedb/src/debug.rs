//! `lanedb [GDB's flags] PROGRAM`: reads GDB's command line, and gives the debugger its back ends.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Result, anyhow, bail};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use lanedb_engine::{Backends, Debugger};
use lanedb_job::Console;
use lanedb_mi::Interpreter;
use lanedb_session::{MachineInterface, Startup, StartupCommand};

use crate::hip::VirtualBackend;
use crate::job;

/// A debugger with every back end.
pub fn debugger() -> Debugger {
    let mut debugger = Debugger::new(Backends {
        host: Box::new(lanedb_linux::Linux),
        gpus: vec![Box::new(VirtualBackend), Box::new(crate::nvidia::backend())],
    });
    debugger.runtimes = crate::runtimes::ALL;
    debugger
}

/// GDB's flags and operands.
pub fn arguments() -> Vec<Arg> {
    let switch = |name: &'static str, help| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
    let option = |name: &'static str, value, help| {
        Arg::new(name).long(name).value_name(value).allow_hyphen_values(true).action(ArgAction::Append).help(help)
    };
    let rest = Arg::new("args").long("args").value_names(["PROGRAM", "ARG"]).num_args(1..).allow_hyphen_values(true);
    let path = |argument: Arg| argument.value_parser(value_parser!(PathBuf));
    vec![
        path(Arg::new("program")).value_name("PROGRAM").conflicts_with("args").help("The program to debug"),
        path(Arg::new("process")).value_name("CORE|PID").help("Its core file, or its running process"),
        path(option("core", "FILE", "Look at a core file")).short('c'),
        path(rest).help("The program and its arguments, which end lanedb's own"),
        job::flag().conflicts_with_all(["program", "args", "pid", "core"]),
        option("pid", "PID", "Attach to a running process").short('p').value_parser(value_parser!(u32)),
        option("ex", "COMMAND", "Run a command").alias("eval-command"),
        path(option("command", "FILE", "Run a file of commands")).short('x'),
        option("iex", "COMMAND", "Run a command before the program is read").alias("init-eval-command"),
        path(option("ix", "FILE", "Run a file of commands before the program is read")).alias("init-command"),
        path(option("directory", "FOLDER", "Look for source in this folder")).short('d'),
        path(option("cd", "FOLDER", "Work in this folder")),
        path(option("tty", "TERMINAL", "Give the program this terminal")).short('t'),
        option("interpreter", "NAME", "Speak GDB/MI: mi, mi2, mi3 or mi4").short('i').alias("ui"),
        switch("tui", "Show panes of source, code, registers or lanes above the prompt"),
        switch("fullname", "Mark each stop's line for Emacs's gud-gdb").short('f'),
        switch("batch", "Exit after the commands, with 1 if the last one failed"),
        switch("batch-silent", "As --batch, and print nothing but errors"),
        switch("return-child-result", "Exit with the program's status"),
        switch("quiet", "Leave out the greeting").short('q').alias("silent"),
        switch("nx", "Leave out the start-up files").short('n').alias("nh"),
        switch("nw", "Accepted for GDB's scripts").alias("nowindows").hide(true),
        option("data-directory", "FOLDER", "Accepted for GDB's scripts").hide(true),
    ]
}

/// GDB takes long flags with one dash as well as two. This gives them two, up to the program's own arguments.
pub fn with_double_dashes(command: &Command, words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut words = words.into_iter();
    let mut result: Vec<OsString> = words.next().into_iter().collect();
    while let Some(word) = words.next() {
        let text = word.to_str().unwrap_or_default().to_owned();
        let name = text.trim_start_matches('-').split('=').next().unwrap_or_default();
        let is_named = |flag: &&Arg| {
            flag.get_long().into_iter().chain(flag.get_all_aliases().unwrap_or_default()).any(|long| long == name)
                || flag.get_short().is_some_and(|short| name.chars().eq([short]))
        };
        let flag = command.get_arguments().find(is_named).filter(|_| text.starts_with('-'));
        let is_long = name.len() > 1 && (flag.is_some() || matches!(name, "help" | "version"));
        result.push(if is_long && text.starts_with('-') {
            format!("--{}", text.trim_start_matches('-')).into()
        } else {
            word
        });
        if (matches!(name, "args" | "job") && flag.is_some())
            || (result.len() == 2 && command.find_subcommand(&text).is_some())
        {
            break;
        }
        if flag.is_some_and(|flag| flag.get_action().takes_values()) && !text.contains('=') {
            result.extend(words.next());
        }
    }
    result.extend(words);
    result
}

/// Debugs, as the command line says.
pub fn debug(arguments: &ArgMatches) -> Result<ExitCode> {
    let paths = |name: &str| arguments.get_many::<PathBuf>(name).into_iter().flatten().cloned();
    let mut words = paths("args").chain(paths("program"));
    let silent = arguments.get_flag("batch-silent");
    let interpreter = Interpreter::new();
    // As in GDB, a number is a process id unless a file has that name.
    let process = paths("process").next();
    let pid = process.as_ref().filter(|word| !word.exists()).and_then(|word| word.to_str()?.parse().ok());
    let startup = Startup {
        prompt: if is_named_gdb() { "(gdb) " } else { "(lanedb) " }.to_owned(),
        quiet: arguments.get_flag("quiet"),
        batch: arguments.get_flag("batch") || silent,
        silent,
        no_init_file: arguments.get_flag("nx"),
        return_child_result: arguments.get_flag("return-child-result"),
        has_panes: arguments.get_flag("tui"),
        marks_source: arguments.get_flag("fullname"),
        directory: paths("cd").next_back(),
        terminal: paths("tty").next_back(),
        source_directories: paths("directory").collect(),
        program: words.next(),
        arguments: words.map(argument_text).collect::<Result<_>>()?,
        pid: arguments.get_one("pid").copied().or(pid),
        core: paths("core").next_back().or(process.filter(|_| pid.is_none())),
        job: job::launcher(arguments).map(Console::new).transpose()?.map(|console| Rc::new(console) as _),
        early_commands: commands(arguments, "iex", "ix"),
        commands: commands(arguments, "ex", "command"),
        machine_interface: Some(interpreter.clone()),
    };
    if startup.core.is_none() && !Path::new("/dev/nvidiactl").exists() {
        startup.program.iter().for_each(|program| crate::compile::warn_if_for_nvidia(program));
    }
    let status = match arguments.get_many::<String>("interpreter").and_then(Iterator::last).map(String::as_str) {
        None | Some("console") => lanedb_cli::run(debugger(), &startup),
        Some(name) if interpreter.speaks(name) => interpreter.run(debugger(), name, &startup),
        Some(name) => bail!("Interpreter `{name}' unrecognized"),
    };
    Ok(ExitCode::from(status.map_err(|error| anyhow!("{error}"))? as u8))
}

/// One of the program's arguments, as a session takes it.
pub fn argument_text(word: PathBuf) -> Result<String> {
    let text = word.into_os_string().into_string();
    text.map_err(|word| anyhow!("the argument {word:?} is not UTF-8; use `run \"$(printf ...)\"` for it"))
}

/// Under a name that contains `gdb`, the prompt and `--version` are those that scripts and editors written for GDB and
/// its forks expect.
pub fn is_named_gdb() -> bool {
    let path = std::env::args_os().next().unwrap_or_default();
    Path::new(&path).file_name().is_some_and(|name| name.to_string_lossy().contains("gdb"))
}

/// The values of the flags `lines` and `files`, in the order that they were given.
fn commands(arguments: &ArgMatches, lines: &str, files: &str) -> Vec<StartupCommand> {
    fn given<'a, T: Clone + Send + Sync + 'static>(
        arguments: &'a ArgMatches,
        name: &str,
    ) -> impl Iterator<Item = (usize, &'a T)> {
        arguments.indices_of(name).into_iter().flatten().zip(arguments.get_many(name).into_iter().flatten())
    }
    let lines = given::<String>(arguments, lines).map(|(index, line)| (index, StartupCommand::Line(line.clone())));
    let files = given::<PathBuf>(arguments, files).map(|(index, file)| (index, StartupCommand::File(file.clone())));
    let mut all: Vec<_> = lines.chain(files).collect();
    all.sort_by_key(|&(index, _)| index);
    all.into_iter().map(|(_, command)| command).collect()
}
