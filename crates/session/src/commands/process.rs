//! Starting, continuing and ending the program.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use lanedb_engine::SchedulerLocking;
use lanedb_render::escape;

use super::breakpoints::{set_breakpoint, temporary};
use super::core_file;
use super::inferiors::{announce_end, current_family};
use crate::error::{Result, bail, error, file_error};
use crate::interpreter::arguments::{take_background, take_options};
use crate::interpreter::{Command, Family, Needs, OFF_ON, Session, Setting, Topic};
use crate::output::{out, outln};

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
            .details("Its kernels are reached too if it runs under `lanedb exec`, `check` or `env`."),
        Command::new("detach", detach).once().summary("Let the process run on by itself."),
    ],
    settings: &[
        Setting::choice("non-stop", OFF_ON, |session| session.debugger.settings.non_stop.into(), set_non_stop)
            .summary("Whether other threads run on when one stops.")
            .shows("Controlling the inferior in non-stop mode is {}."),
        Setting::choice("scheduler-locking", &["off", "on", "step", "replay"], locking, set_locking)
            .summary("Whether only the selected thread runs: never, always, or while it steps.")
            .shows("Mode for locking scheduler during execution is \"{}\"."),
        Setting::switch("unwind-on-signal", |session| &mut session.debugger.settings.unwind_on_signal)
            .summary("Whether a called function that gets a signal is abandoned. If not, the program stops in it.")
            .shows("Unwinding of stack if a signal is received while in a call dummy is {}."),
        Setting::switch("unwindonsignal", |session| &mut session.debugger.settings.unwind_on_signal)
            .summary("The same as `unwind-on-signal`, as GDB spelled it before version 15.")
            .shows("Unwinding of stack if a signal is received while in a call dummy is {}."),
    ],
};

const LOCKINGS: [SchedulerLocking; 4] =
    [SchedulerLocking::Off, SchedulerLocking::On, SchedulerLocking::Step, SchedulerLocking::Off];

fn locking(session: &Session) -> usize {
    LOCKINGS.iter().position(|&mode| mode == session.debugger.settings.scheduler_locking).unwrap_or(0)
}

fn set_locking(session: &mut Session, index: usize) -> Result {
    session.debugger.settings.scheduler_locking = LOCKINGS[index];
    Ok(())
}

fn set_non_stop(session: &mut Session, on: usize) -> Result {
    if session.debugger.is_live() && session.debugger.is_non_stop() != (on == 1) {
        bail!("Cannot change this setting while the inferior is running.");
    }
    session.debugger.settings.non_stop = on == 1;
    Ok(())
}

/// Kills the running process, reads a rebuilt program again, and takes new arguments.
fn prepare(session: &mut Session, arguments: &str) -> Result {
    session.debugger.program().ok_or(lanedb_engine::Error::NoProgram)?;
    if !current_family(session).is_empty() {
        let question = "The program being debugged has been started already.\nStart it from the beginning? ";
        if session.debugger.is_live() && !session.ask(question, None)? {
            bail!("Program not restarted.");
        }
        session.debugger.kill()?;
    }
    if session.debugger.reload_program()?
        && let Some(program) = session.debugger.program()
    {
        outln!(session, "`{}' has changed; re-reading symbols.", escape(&program.to_string_lossy()));
        session.sources.forget_files();
    }
    if !arguments.is_empty() {
        session.debugger.settings.arguments = arguments.to_owned();
    }
    Ok(())
}

fn launch(session: &mut Session) -> Result {
    if let Some(program) = session.debugger.program().filter(|_| session.is_typed()) {
        outln!(
            session,
            "Starting program: {} {}",
            escape(&program.to_string_lossy()),
            session.debugger.settings.arguments
        );
    }
    let streams = session.options.program_terminal.as_deref().map(open_terminal).transpose()?;
    session.debugger.launch(if streams.is_some() { streams } else { session.frontend.child_streams()? })?;
    session.show_notices()
}

/// A terminal, or any other file, as all three of the program's standard streams.
pub fn open_terminal(path: &Path) -> Result<[OwnedFd; 3]> {
    let file = File::options().read(true).write(true).custom_flags(nix::libc::O_NOCTTY).open(path);
    let file = OwnedFd::from(file.map_err(|error| file_error(path, &error))?);
    Ok([file.try_clone()?, file.try_clone()?, file])
}

fn launch_and_run(session: &mut Session, background: bool) -> Result {
    launch(session)?;
    if session.debugger.pid().is_none() {
        return Ok(());
    }
    session.resume_and_wait(background, |debugger| debugger.resume_all())
}

fn run(session: &mut Session, arguments: &str) -> Result {
    let (arguments, background) = take_background(arguments);
    prepare(session, arguments)?;
    launch_and_run(session, background)
}

fn start(session: &mut Session, arguments: &str) -> Result {
    let (arguments, background) = take_background(arguments);
    prepare(session, arguments)?;
    set_breakpoint(session, "-qualified main", temporary())?;
    launch_and_run(session, background)
}

fn starti(session: &mut Session, arguments: &str) -> Result {
    prepare(session, arguments)?;
    launch(session)?;
    outln!(session, "\nProgram stopped.");
    session.show_position(&session.debugger.selected_frame()?, false);
    Ok(())
}

fn resume(session: &mut Session, arguments: &str) -> Result {
    let (arguments, background) = take_background(arguments);
    let (options, count) = take_options(arguments, &["-a"]);
    let (all, non_stop) = (!options.is_empty(), session.debugger.is_non_stop());
    if all && !non_stop {
        bail!("`-a' is meaningless in all-stop mode.");
    }
    if !all && session.selected_thread()?.running {
        bail!("Cannot execute this command while the selected thread is running.");
    }
    if !count.is_empty() {
        let count = u64::try_from(session.integer(count)? - 1).unwrap_or(0);
        let number = session.foreground.stopped_at.filter(|&number| session.debugger.breakpoint(number).is_ok());
        match number {
            Some(number) => {
                let sentence = super::stop_rules::set_ignore_count(session, number, count)?;
                out!(session, "{sentence}  ");
            }
            None => outln!(session, "Not stopped at any breakpoint; argument ignored."),
        }
    }
    if session.is_typed() {
        outln!(session, "Continuing.");
    }
    session
        .resume_and_wait(background, |debugger| if all { debugger.resume_every_inferior() } else { debugger.resume() })
}

fn interrupt(session: &mut Session, arguments: &str) -> Result {
    let (options, _) = take_options(arguments, &["-a"]);
    if !options.is_empty() && !session.debugger.is_non_stop() {
        bail!("`-a' is meaningless in all-stop mode.");
    }
    if session.debugger.is_live() || session.debugger.is_running() {
        session.debugger.interrupt(!options.is_empty())?;
        session.foreground.in_background = true;
    }
    Ok(())
}

fn kill(session: &mut Session, _: &str) -> Result {
    session.confirm("Kill the program being debugged? ")?;
    let family = current_family(session);
    session.debugger.kill()?;
    announce_end(session, &family, "killed");
    Ok(())
}

fn attach(session: &mut Session, argument: &str) -> Result {
    if argument.is_empty() {
        bail!("Argument required (process-id to attach).");
    }
    attach_to(session, argument.parse().map_err(|_| error!("Illegal process-id: {argument}."))?)
}

pub fn attach_to(session: &mut Session, pid: u32) -> Result {
    if session.debugger.is_live() && !session.ask("A program is being debugged already.  Kill it? ", None)? {
        bail!("Not killed.");
    }
    let known = session.debugger.program().map(Path::to_owned);
    match &known {
        _ if !session.is_typed() => {}
        Some(program) => outln!(session, "Attaching to program: {}, process {pid}", escape(&program.to_string_lossy())),
        None => outln!(session, "Attaching to process {pid}"),
    }
    session.debugger.attach(pid)?;
    if let Some(found) =
        session.debugger.program().filter(|&found| session.is_typed() && known.as_deref() != Some(found))
    {
        outln!(session, "Reading symbols from {}...", escape(&found.to_string_lossy()));
    }
    session.show_notices()?;
    session.show_position(&session.debugger.selected_frame()?, false);
    session.show_wave_groups();
    Ok(())
}

fn detach(session: &mut Session, _: &str) -> Result {
    if core_file::open_file(session).is_some() {
        return core_file::close(session);
    }
    let pid = session.debugger.pid().ok_or(lanedb_engine::Error::NoProcess)?;
    if let Some(program) = session.debugger.program().filter(|_| session.is_typed()) {
        outln!(session, "Detaching from program: {}, process {pid}", escape(&program.to_string_lossy()));
    }
    let family = current_family(session);
    session.debugger.detach()?;
    announce_end(session, &family, "detached");
    Ok(())
}
