//! What the program is started with.

use std::ffi::OsStr;

use crate::error::{Error, Result, bail, file_error};
use crate::interpreter::arguments::{self, split_word};
use crate::interpreter::{Command, Family, Session, Setting, Topic, complete};
use crate::output::outln;

pub const FAMILY: Family = Family {
    topic: Topic::Running,
    commands: &[
        Command::new("set environment", set).once().usage("NAME [=] VALUE").summary("Set a variable for the program."),
        Command::new("unset environment", unset).once().usage("[NAME]").summary("Remove a variable, or all of them."),
        Command::new("show environment", show)
            .usage("[NAME]")
            .summary("Show the program's environment, or one variable."),
        Command::new("path", extend_path)
            .once()
            .usage("FOLDER...")
            .summary("Put folders at the front of the program's `PATH`.")
            .complete(complete::path),
        Command::new("show paths", show_path).summary("Show the program's `PATH`."),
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
        Setting::text("args", |session| session.debugger.settings.arguments.clone(), set_arguments)
            .summary("The program's arguments, as a shell would take them.")
            .shows("Argument list to give program being debugged when it is started is \"{}\"."),
        Setting::text("cwd", program_directory, set_program_directory)
            .summary("The program's working directory, if not the debugger's.")
            .shows("Current working directory that will be used when starting the inferior is \"{}\"."),
        Setting::text("inferior-tty", terminal, set_terminal)
            .summary("The terminal that the program reads and writes, if not the debugger's.")
            .shows("Terminal for future runs of program being debugged is \"{}\"."),
        Setting::text("gpu-architecture", gpu_architecture, set_gpu_architecture)
            .summary("Which chip the virtual GPU is in the next run, such as `gfx1100`, or `auto`.")
            .shows("The virtual GPU's architecture is {}."),
        Setting::switch("disable-randomization", |session| &mut session.debugger.settings.disable_randomization)
            .summary("Whether the program gets the same addresses in every run.")
            .shows("Disabling randomization of debuggee's virtual address space is {}."),
    ],
};

/// The variable that the virtual GPU reads from its program's environment.
const GPU_ARCHITECTURE: &str = "LANEDB_ARCH";

fn gpu_architecture(session: &Session) -> String {
    let name = session.debugger.settings.environment.get(OsStr::new(GPU_ARCHITECTURE));
    name.filter(|name| !name.is_empty()).map_or("auto".into(), |name| name.to_string_lossy().into_owned())
}

fn set_gpu_architecture(session: &mut Session, text: &str) -> Result {
    let environment = &mut session.debugger.settings.environment;
    match text {
        "auto" => drop(environment.remove(OsStr::new(GPU_ARCHITECTURE))),
        _ if text.starts_with("gfx") => drop(environment.insert(GPU_ARCHITECTURE.into(), text.into())),
        _ => bail!("Give the name of a chip, such as gfx1100, or \"auto\"."),
    }
    Ok(())
}

fn set_arguments(session: &mut Session, text: &str) -> Result {
    session.debugger.settings.arguments = text.to_owned();
    Ok(())
}

fn program_directory(session: &Session) -> String {
    session.debugger.settings.directory.as_ref().map(|path| path.display().to_string()).unwrap_or_default()
}

fn set_program_directory(session: &mut Session, text: &str) -> Result {
    session.debugger.settings.directory = (!text.is_empty()).then(|| arguments::path(text));
    Ok(())
}

fn terminal(session: &Session) -> String {
    session.options.program_terminal.as_ref().map(|path| path.display().to_string()).unwrap_or_default()
}

fn set_terminal(session: &mut Session, text: &str) -> Result {
    session.options.program_terminal = (!text.is_empty()).then(|| arguments::path(text));
    Ok(())
}

fn set(session: &mut Session, text: &str) -> Result {
    let (name, value) = text.split_at(text.find(|c: char| c == '=' || c.is_whitespace()).unwrap_or(text.len()));
    if name.is_empty() {
        bail!("Argument required (environment variable and value).");
    }
    let value = value.trim_start();
    let value = value.strip_prefix('=').unwrap_or(value).trim_start();
    if value.is_empty() {
        outln!(session, "Setting environment variable \"{name}\" to null value.");
    }
    session.debugger.settings.environment.insert(name.into(), value.into());
    Ok(())
}

fn unset(session: &mut Session, text: &str) -> Result {
    match split_word(text).0 {
        "" if session.ask("Delete all environment variables? ", None)? => session.debugger.settings.environment.clear(),
        name => drop(session.debugger.settings.environment.remove(OsStr::new(name))),
    }
    Ok(())
}

fn show(session: &mut Session, name: &str) -> Result {
    let environment = &session.debugger.settings.environment;
    match environment.get(OsStr::new(name)) {
        Some(value) => outln!(session, "{name} = {}", value.display()),
        None if name.is_empty() => {
            environment.iter().for_each(|(name, value)| outln!(session, "{}={}", name.display(), value.display()))
        }
        None => outln!(session, "Environment variable \"{name}\" not defined."),
    }
    Ok(())
}

fn extend_path(session: &mut Session, text: &str) -> Result {
    let words = arguments::split_quoted(text)?;
    let added = words.iter().flat_map(std::env::split_paths).map(std::path::absolute);
    let added = added.collect::<std::io::Result<Vec<_>>>()?;
    let path = session.debugger.settings.environment.entry("PATH".into()).or_default();
    let kept = std::env::split_paths(path).filter(|folder| !path.is_empty() && !added.contains(folder));
    *path =
        std::env::join_paths(added.iter().cloned().chain(kept)).map_err(|error| Error::Message(error.to_string()))?;
    if session.is_typed() { show_path(session, "") } else { Ok(()) }
}

fn show_path(session: &mut Session, _: &str) -> Result {
    let path = session.debugger.settings.environment.get(OsStr::new("PATH")).cloned().unwrap_or_default();
    outln!(session, "Executable and object file path: {}", path.display());
    Ok(())
}

fn change_directory(session: &mut Session, text: &str) -> Result {
    let folder = arguments::path(if text.is_empty() { "~/" } else { text });
    std::env::set_current_dir(&folder).map_err(|error| file_error(&folder, &error))?;
    session.sources.forget_files();
    if session.is_typed() { print_directory(session, "") } else { Ok(()) }
}

fn print_directory(session: &mut Session, _: &str) -> Result {
    outln!(session, "Working directory {}.", std::env::current_dir()?.display());
    Ok(())
}
