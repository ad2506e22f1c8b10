//! Starting, continuing and ending the program.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use lanedb_engine::SchedulerLocking;
use lanedb_render::escape;

use super::breakpoints::{set_breakpoint, temporary};
use crate::arguments::{take_background, take_options};
use crate::command::{Command, Family, Needs, Topic};
use crate::console::{out, outln};
use crate::error::{Result, bail, error, file_error};
use crate::setting::{OFF_ON, Setting};
use crate::shell::Shell;

pub const FAMILY: Family = Family {
    topic: Topic::Running,
    commands: &[
        Command::new("run", run).aliases(&["r"]).once().usage("[ARGUMENTS] [&]").summary("Start the program.").details(
            "A shell reads the arguments, so they may have quotes, patterns and redirections. They are kept for later \
             runs. With `&`, this and every other command that runs the program gives the prompt back at once.",
        ),
        Command::new("start", start).once().usage("[ARGUMENTS]").summary("Start the program, and stop in `main`."),
        Command::new("starti", starti)
            .once()
            .usage("[ARGUMENTS]")
            .summary("Start the program, and stop at its first instruction."),
        Command::new("continue", resume)
            .aliases(&["c", "cont", "fg"])
            .needs(Needs::Process)
            .usage("[-a] [N] [&]")
            .summary("Let the program run on.")
            .details(
                "With N, the breakpoint that it stopped at lets N-1 more hits by. In non-stop mode only the selected \
                 thread runs on, unless `-a` is given.",
            ),
        Command::new("interrupt", interrupt)
            .once()
            .usage("[-a]")
            .summary("Stop a program that runs in the background.")
            .details("In non-stop mode only the selected thread stops, unless `-a` is given."),
        Command::new("kill", kill).aliases(&["k"]).once().needs(Needs::Process).summary("End the program."),
        Command::new("attach", attach)
            .once()
            .usage("PID")
            .summary("Take control of a running process.")
            .details("Only its host threads can be debugged."),
        Command::new("detach", detach).once().needs(Needs::Process).summary("Let the process run on by itself."),
    ],
    settings: &[
        Setting::choice("non-stop", OFF_ON, |shell| shell.debugger.settings.non_stop.into(), set_non_stop)
            .summary("Whether other threads run on when one stops.")
            .shows("Controlling the inferior in non-stop mode is {}."),
        Setting::choice("scheduler-locking", &["off", "on", "step", "replay"], locking, set_locking)
            .summary("Whether only the selected thread runs: never, always, or while it steps.")
            .shows("Mode for locking scheduler during execution is \"{}\"."),
    ],
};

const LOCKINGS: [SchedulerLocking; 4] =
    [SchedulerLocking::Off, SchedulerLocking::On, SchedulerLocking::Step, SchedulerLocking::Off];

fn locking(shell: &Shell) -> usize {
    LOCKINGS.iter().position(|&mode| mode == shell.debugger.settings.scheduler_locking).unwrap_or(0)
}

fn set_locking(shell: &mut Shell, index: usize) -> Result {
    shell.debugger.settings.scheduler_locking = LOCKINGS[index];
    Ok(())
}

fn set_non_stop(shell: &mut Shell, on: usize) -> Result {
    if shell.debugger.pid().is_some() && shell.debugger.is_non_stop() != (on == 1) {
        bail!("Cannot change this setting while the inferior is running.");
    }
    shell.debugger.settings.non_stop = on == 1;
    Ok(())
}

/// Clears the way for a new run.
fn prepare(shell: &mut Shell, arguments: &str) -> Result {
    let program = shell.debugger.program().ok_or(lanedb_engine::Error::NoProgram)?.to_owned();
    if shell.debugger.pid().is_some() {
        if !shell.ask("The program being debugged has been started already.\nStart it from the beginning? ", None)? {
            bail!("Program not restarted.");
        }
        shell.debugger.kill()?;
    }
    if shell.debugger.reload_program()? {
        outln!(shell, "`{}' has changed; re-reading symbols.", escape(&program.to_string_lossy()));
        shell.sources.forget_files();
    }
    if !arguments.is_empty() {
        shell.debugger.settings.arguments = arguments.to_owned();
    }
    Ok(())
}

fn launch(shell: &mut Shell) -> Result {
    if let Some(program) = shell.debugger.program().filter(|_| shell.is_typed()) {
        outln!(shell, "Starting program: {} {}", escape(&program.to_string_lossy()), shell.debugger.settings.arguments);
    }
    let streams = shell.options.program_terminal.as_deref().map(open_terminal).transpose()?;
    shell.debugger.launch(streams)?;
    shell.show_notices()
}

/// A terminal, or any other file, as all three of the program's standard streams.
fn open_terminal(path: &Path) -> Result<[OwnedFd; 3]> {
    let file = File::options().read(true).write(true).custom_flags(nix::libc::O_NOCTTY).open(path);
    let file = OwnedFd::from(file.map_err(|error| file_error(path, &error))?);
    Ok([file.try_clone()?, file.try_clone()?, file])
}

fn launch_and_run(shell: &mut Shell, background: bool) -> Result {
    launch(shell)?;
    if shell.debugger.pid().is_none() {
        return Ok(());
    }
    shell.let_go(background, |debugger| debugger.resume_all())
}

fn run(shell: &mut Shell, arguments: &str) -> Result {
    let (arguments, background) = take_background(arguments);
    prepare(shell, arguments)?;
    launch_and_run(shell, background)
}

fn start(shell: &mut Shell, arguments: &str) -> Result {
    let (arguments, background) = take_background(arguments);
    prepare(shell, arguments)?;
    set_breakpoint(shell, "-qualified main", temporary())?;
    launch_and_run(shell, background)
}

fn starti(shell: &mut Shell, arguments: &str) -> Result {
    prepare(shell, arguments)?;
    launch(shell)?;
    outln!(shell, "\nProgram stopped.");
    shell.show_position(&shell.debugger.selected_frame()?, false);
    Ok(())
}

fn resume(shell: &mut Shell, arguments: &str) -> Result {
    let (arguments, background) = take_background(arguments);
    let (options, count) = take_options(arguments, &["-a"]);
    let (all, non_stop) = (!options.is_empty(), shell.debugger.is_non_stop());
    if all && !non_stop {
        bail!("`-a' is meaningless in all-stop mode.");
    }
    if !all && shell.selected_thread()?.running {
        bail!("Cannot execute this command while the selected thread is running.");
    }
    if !count.is_empty() {
        let count = u64::try_from(shell.integer(count)? - 1).unwrap_or(0);
        let number = shell.foreground.stopped_at.filter(|&number| shell.debugger.breakpoint(number).is_ok());
        match number {
            Some(number) => {
                let sentence = super::stop_rules::set_ignore_count(shell, number, count)?;
                out!(shell, "{sentence}  ");
            }
            None => outln!(shell, "Not stopped at any breakpoint; argument ignored."),
        }
    }
    if shell.is_typed() {
        outln!(shell, "Continuing.");
    }
    shell.let_go(background, |debugger| if all { debugger.resume_all() } else { debugger.resume() })
}

fn interrupt(shell: &mut Shell, arguments: &str) -> Result {
    let (options, _) = take_options(arguments, &["-a"]);
    if !options.is_empty() && !shell.debugger.is_non_stop() {
        bail!("`-a' is meaningless in all-stop mode.");
    }
    if shell.debugger.pid().is_some() {
        shell.debugger.interrupt(!options.is_empty())?;
        shell.foreground.in_background = true;
    }
    Ok(())
}

fn kill(shell: &mut Shell, _: &str) -> Result {
    shell.confirm("Kill the program being debugged? ")?;
    let pid = shell.debugger.pid().ok_or(lanedb_engine::Error::NoProcess)?;
    shell.debugger.kill()?;
    outln!(shell, "[Inferior 1 (process {pid}) killed]");
    Ok(())
}

fn attach(shell: &mut Shell, argument: &str) -> Result {
    if argument.is_empty() {
        bail!("Argument required (process-id to attach).");
    }
    attach_to(shell, argument.parse().map_err(|_| error!("Illegal process-id: {argument}."))?)
}

pub fn attach_to(shell: &mut Shell, pid: u32) -> Result {
    if shell.debugger.pid().is_some() && !shell.ask("A program is being debugged already.  Kill it? ", None)? {
        bail!("Not killed.");
    }
    match shell.debugger.program() {
        _ if !shell.is_typed() => {}
        Some(program) => outln!(shell, "Attaching to program: {}, process {pid}", escape(&program.to_string_lossy())),
        None => outln!(shell, "Attaching to process {pid}"),
    }
    shell.debugger.attach(pid)?;
    shell.show_notices()?;
    shell.show_position(&shell.debugger.selected_frame()?, false);
    Ok(())
}

fn detach(shell: &mut Shell, _: &str) -> Result {
    let pid = shell.debugger.pid().ok_or(lanedb_engine::Error::NoProcess)?;
    if let Some(program) = shell.debugger.program().filter(|_| shell.is_typed()) {
        outln!(shell, "Detaching from program: {}, process {pid}", escape(&program.to_string_lossy()));
    }
    shell.debugger.detach()?;
    outln!(shell, "[Inferior 1 (process {pid}) detached]");
    Ok(())
}
