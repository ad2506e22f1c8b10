//! What the program is started with.

use std::ffi::OsStr;

use crate::arguments::{self, split_word};
use crate::command::{Command, Family, Topic};
use crate::complete;
use crate::console::outln;
use crate::error::{Result, bail, file_error};
use crate::setting::Setting;
use crate::shell::Shell;

pub const FAMILY: Family = Family {
    topic: Topic::Running,
    commands: &[
        Command::new("set environment", set).once().usage("NAME [=] VALUE").summary("Set a variable for the program."),
        Command::new("unset environment", unset).once().usage("[NAME]").summary("Remove a variable, or all of them."),
        Command::new("show environment", show)
            .usage("[NAME]")
            .summary("Show the program's environment, or one variable."),
        Command::new("cd", change_directory)
            .once()
            .usage("[FOLDER]")
            .summary("Change the working directory.")
            .complete(complete::path),
        Command::new("pwd", print_directory).summary("Show the working directory."),
        Command::new("tty", set_terminal)
            .once()
            .usage("[TERMINAL]")
            .summary("The same as `set inferior-tty`.")
            .complete(complete::path),
    ],
    settings: &[
        Setting::text("args", |shell| shell.debugger.settings.arguments.clone(), set_arguments)
            .summary("The program's arguments, as a shell would take them.")
            .shows("Argument list to give program being debugged when it is started is \"{}\"."),
        Setting::text("cwd", program_directory, set_program_directory)
            .summary("The program's working directory, if not the debugger's.")
            .shows("Current working directory that will be used when starting the inferior is \"{}\"."),
        Setting::text("inferior-tty", terminal, set_terminal)
            .summary("The terminal that the program reads and writes, if not the debugger's.")
            .shows("Terminal for future runs of program being debugged is \"{}\"."),
        Setting::switch("disable-randomization", |shell| &mut shell.debugger.settings.disable_randomization)
            .summary("Whether the program gets the same addresses in every run.")
            .shows("Disabling randomization of debuggee's virtual address space is {}."),
    ],
};

fn set_arguments(shell: &mut Shell, text: &str) -> Result {
    shell.debugger.settings.arguments = text.to_owned();
    Ok(())
}

fn program_directory(shell: &Shell) -> String {
    shell.debugger.settings.directory.as_ref().map(|path| path.display().to_string()).unwrap_or_default()
}

fn set_program_directory(shell: &mut Shell, text: &str) -> Result {
    shell.debugger.settings.directory = (!text.is_empty()).then(|| arguments::path(text));
    Ok(())
}

fn terminal(shell: &Shell) -> String {
    shell.options.program_terminal.as_ref().map(|path| path.display().to_string()).unwrap_or_default()
}

fn set_terminal(shell: &mut Shell, text: &str) -> Result {
    shell.options.program_terminal = (!text.is_empty()).then(|| arguments::path(text));
    Ok(())
}

fn set(shell: &mut Shell, text: &str) -> Result {
    let (name, value) = text.split_at(text.find(|c: char| c == '=' || c.is_whitespace()).unwrap_or(text.len()));
    if name.is_empty() {
        bail!("Argument required (environment variable and value).");
    }
    let value = value.trim_start();
    let value = value.strip_prefix('=').unwrap_or(value).trim_start();
    if value.is_empty() {
        outln!(shell, "Setting environment variable \"{name}\" to null value.");
    }
    shell.debugger.settings.environment.insert(name.into(), value.into());
    Ok(())
}

fn unset(shell: &mut Shell, text: &str) -> Result {
    match split_word(text).0 {
        "" if shell.ask("Delete all environment variables? ", None)? => shell.debugger.settings.environment.clear(),
        name => drop(shell.debugger.settings.environment.remove(OsStr::new(name))),
    }
    Ok(())
}

fn show(shell: &mut Shell, name: &str) -> Result {
    let environment = &shell.debugger.settings.environment;
    match environment.get(OsStr::new(name)) {
        Some(value) => outln!(shell, "{name} = {}", value.display()),
        None if name.is_empty() => {
            environment.iter().for_each(|(name, value)| outln!(shell, "{}={}", name.display(), value.display()))
        }
        None => outln!(shell, "Environment variable \"{name}\" not defined."),
    }
    Ok(())
}

fn change_directory(shell: &mut Shell, text: &str) -> Result {
    let folder = arguments::path(if text.is_empty() { "~/" } else { text });
    std::env::set_current_dir(&folder).map_err(|error| file_error(&folder, &error))?;
    shell.sources.forget_files();
    if shell.is_typed() { print_directory(shell, "") } else { Ok(()) }
}

fn print_directory(shell: &mut Shell, _: &str) -> Result {
    outln!(shell, "Working directory {}.", std::env::current_dir()?.display());
    Ok(())
}
