//! Describing the process.

use lanedb_render::escape;

use crate::error::{Result, bail, error};
use crate::interpreter::{Command, Family, Session, Topic};
use crate::output::outln;

pub const FAMILY: Family = Family {
    topic: Topic::Running,
    commands: &[
        Command::new("info program", info_program).summary("Say whether and where the program is stopped."),
        Command::new("info proc", info_proc)
            .usage("[mappings|status]")
            .summary("Show the process's command line, its memory map or its state."),
    ],
    settings: &[],
};

fn info_program(session: &mut Session, _: &str) -> Result {
    let Some(pid) = session.debugger.pid().filter(|_| session.debugger.is_live()) else {
        outln!(session, "The program being debugged is not being run.");
        return Ok(());
    };
    let how = if session.debugger.is_attached() { "attached" } else { "child" };
    outln!(session, "\tUsing the running image of {how} process {pid}.");
    outln!(session, "Program stopped at {:#x}.", session.debugger.selected_frame()?.pc());
    if let Some(number) = session.foreground.stopped_at {
        outln!(session, "It stopped at breakpoint {number}.");
    }
    Ok(())
}

fn info_proc(session: &mut Session, what: &str) -> Result {
    let pid = session.debugger.pid().filter(|_| session.debugger.is_live());
    let pid = pid.ok_or_else(|| error!("No current process: you must name one."))?;
    let entry = |name: &str| format!("/proc/{pid}/{name}");
    let read = |name: &str| std::fs::read(entry(name)).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    outln!(session, "process {pid}");
    if what.is_empty() {
        outln!(session, "cmdline = '{}'", escape(read("cmdline")?.replace('\0', " ").trim_end()));
        for link in ["cwd", "exe"] {
            outln!(session, "{link} = '{}'", escape(&std::fs::read_link(entry(link))?.to_string_lossy()));
        }
    } else if let Some((_, file)) =
        [("mappings", "maps"), ("status", "status")].iter().find(|(name, _)| name.starts_with(what))
    {
        read(file)?.lines().for_each(|line| outln!(session, "{}", escape(&line.replace('\t', " "))));
    } else {
        bail!("Too many parameters: {what}");
    }
    Ok(())
}
