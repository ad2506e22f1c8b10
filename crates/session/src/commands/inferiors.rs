//! Debugging several processes at once, and what becomes of the program's children.

use lanedb_engine::{InferiorId, InferiorInfo};
use lanedb_render::escape;

use super::program::load_program;
use super::threads::switch_to;
use crate::error::{Result, bail, error, refusal_text};
use crate::interpreter::arguments::{self, NumberList, split_quoted};
use crate::interpreter::{Command, Family, OFF_ON, Session, Setting, Topic, complete};
use crate::output::{out, outln};
use crate::table::{Table, marker};

/// More copies than this are taken for a slip.
const MOST_COPIES: u32 = 1024;

pub const FAMILY: Family = Family {
    topic: Topic::Running,
    commands: &[
        Command::new("info inferiors", info_inferiors)
            .usage("[NUMBERS]")
            .summary("List the processes and their programs."),
        Command::new("inferior", inferior).usage("[NUMBER]").summary("Select an inferior, or say which is selected."),
        Command::new("add-inferior", add)
            .once()
            .usage("[-copies N] [-exec PROGRAM]")
            .summary("Add an inferior, to run or attach to another program.")
            .complete(complete::path),
        Command::new("clone-inferior", clone)
            .once()
            .usage("[-copies N] [NUMBER]")
            .summary("Add an inferior with the program, arguments and environment of another."),
        Command::new("remove-inferiors", remove)
            .once()
            .usage("NUMBERS")
            .summary("Remove inferiors that have no process."),
        Command::new("kill inferiors", kill).once().usage("NUMBERS").summary("End the processes of some inferiors."),
        Command::new("detach inferiors", detach).once().usage("NUMBERS").summary("Let them run on by themselves."),
    ],
    settings: &[
        Setting::switch("watch-children", |session| &mut session.debugger.settings.watch_children)
            .summary(
                "Whether breakpoints apply in the program's children, which become inferiors when they stop. Setting \
                 `follow-fork-mode` or `detach-on-fork` turns it off.",
            )
            .shows("Watching the program's children for breakpoints is {}."),
        Setting::choice(
            "follow-fork-mode",
            &["parent", "child"],
            |session| session.debugger.settings.follow_child.into(),
            |session, choice| {
                let settings = &mut session.debugger.settings;
                (settings.follow_child, settings.watch_children) = (choice == 1, false);
                Ok(())
            },
        )
        .summary("Which of the two processes is debugged after a fork.")
        .shows("Debugger response to a program call of fork or vfork is \"{}\"."),
        Setting::choice(
            "detach-on-fork",
            OFF_ON,
            |session| session.debugger.settings.detach_on_fork.into(),
            |session, choice| {
                let settings = &mut session.debugger.settings;
                (settings.detach_on_fork, settings.watch_children) = (choice == 1, false);
                Ok(())
            },
        )
        .summary("Whether the other one runs free. If not, it is an inferior too.")
        .shows("Whether gdb will detach the child of a fork is {}."),
        Setting::choice(
            "follow-exec-mode",
            &["same", "new"],
            |session| session.debugger.settings.exec_makes_inferior.into(),
            |session, choice| {
                session.debugger.settings.exec_makes_inferior = choice == 1;
                Ok(())
            },
        )
        .summary("Whether a process that calls `exec` stays in its inferior or moves to a new one.")
        .shows("Follow exec mode is \"{}\"."),
        Setting::switch("schedule-multiple", |session| &mut session.debugger.settings.schedule_multiple)
            .summary("Whether every inferior runs when one is resumed.")
            .shows("Resuming the execution of threads of all processes is {}."),
    ],
};

fn process_text(inferior: &InferiorInfo) -> String {
    inferior.pid.map_or("<null>".to_owned(), |pid| format!("process {pid}"))
}

fn program_text(inferior: &InferiorInfo) -> Option<String> {
    inferior.program.as_ref().map(|program| escape(&program.to_string_lossy()))
}

fn info_inferiors(session: &mut Session, text: &str) -> Result {
    let (list, all) = (NumberList::parse(session, text)?, session.debugger.inferiors());
    let mut table = Table::new(&[("", 1), ("Num", 4), ("Description", 17), ("Connection", 17), ("Executable", 0)]);
    for inferior in all.iter().filter(|inferior| list.selects(inferior.id.0)) {
        let connection = inferior.pid.map_or("", |_| if inferior.core.is_some() { "2 (core)" } else { "1 (native)" });
        let mut rest = format!("{:17} ", program_text(inferior).unwrap_or_default());
        rest.extend(inferior.vfork_parent.map(|parent| format!("\n\tis vfork child of inferior {}", parent.0)));
        let children = all.iter().filter(|other| other.vfork_parent == Some(inferior.id));
        rest.extend(children.map(|child| format!("\n\tis vfork parent of inferior {}", child.id.0)));
        let is_current = inferior.id == session.debugger.current_inferior();
        table.row(vec![marker(is_current), inferior.id.0.to_string(), process_text(inferior), connection.into(), rest]);
    }
    match table.is_empty() {
        true => outln!(session, "No inferiors."),
        false => out!(session, "{table}"),
    }
    Ok(())
}

fn inferior(session: &mut Session, text: &str) -> Result {
    let current = session.debugger.current_inferior();
    let id = if text.is_empty() { current } else { InferiorId(arguments::number(session, text)?) };
    let inferior = session.debugger.inferior(id)?;
    let program = program_text(&inferior).unwrap_or("<noexec>".to_owned());
    let title = format!("{} [{}] ({program})", id.0, process_text(&inferior));
    if text.is_empty() {
        outln!(session, "[Current inferior is {title}]");
        return Ok(());
    }
    session.debugger.select_inferior(id)?;
    session.sources.current.take_if(|_| id != current);
    outln!(session, "[Switching to inferior {title}]");
    match (session.debugger.selection(), session.selected_thread()) {
        (Ok(at), Ok(thread)) if !thread.exited => switch_to(session, lanedb_engine::Selection { level: 0, ..at }),
        _ => Ok(()),
    }
}

/// Takes `-copies N` out of a command's words.
fn take_copies(session: &Session, words: &mut Vec<String>) -> Result<u32> {
    let Some(index) = words.iter().position(|word| word == "-copies") else { return Ok(1) };
    let count = arguments::number(session, words.get(index + 1).ok_or_else(|| error!("No argument to -copies"))?)?;
    words.drain(index..index + 2);
    (1..=MOST_COPIES).contains(&count).then_some(count).ok_or_else(|| error!("-copies takes 1 to {MOST_COPIES}."))
}

fn add(session: &mut Session, text: &str) -> Result {
    let mut words = split_quoted(text)?;
    // Every inferior is on this machine.
    words.retain(|word| word != "-no-connection");
    let copies = take_copies(session, &mut words)?;
    let program = match &words[..] {
        [] => None,
        [option, name] if option == "-exec" => Some(arguments::path(name)),
        [option] if option == "-exec" => bail!("No argument to -exec"),
        [other, ..] => bail!("Invalid argument: {other}"),
    };
    for _ in 0..copies {
        let (current, id) = (session.debugger.current_inferior(), session.debugger.add_inferior());
        outln!(session, "[New inferior {0}]\nAdded inferior {0}", id.0);
        if let Some(program) = &program {
            session.debugger.select_inferior(id)?;
            let loaded = load_program(session, program);
            // One that a fork made is gone by now if it had ended.
            let _ = session.debugger.select_inferior(current);
            loaded?;
        }
    }
    Ok(())
}

fn clone(session: &mut Session, text: &str) -> Result {
    let mut words = split_quoted(text)?;
    let copies = take_copies(session, &mut words)?;
    let original = match &words[..] {
        [] => session.debugger.current_inferior(),
        [number] => InferiorId(arguments::number(session, number)?),
        [_, other, ..] => bail!("Invalid argument: {other}"),
    };
    for _ in 0..copies {
        let id = session.debugger.clone_inferior(original)?;
        outln!(session, "[New inferior {0}]\nAdded inferior {0}.", id.0);
    }
    Ok(())
}

/// Does `work` for each listed inferior. One that refuses gets a warning, and the rest go on.
fn for_each(
    session: &mut Session,
    text: &str,
    work: impl Fn(&mut Session, InferiorInfo) -> lanedb_engine::Result,
) -> Result {
    let list = NumberList::parse(session, text)?;
    if list.is_empty() {
        bail!("Requires an argument (inferior ids)");
    }
    for id in list.iter().map(InferiorId) {
        session.check_interrupt()?;
        if let Err(error) = session.debugger.inferior(id).and_then(|inferior| work(session, inferior)) {
            session.output.warning(refusal_text(&error));
        }
    }
    Ok(())
}

fn remove(session: &mut Session, text: &str) -> Result {
    for_each(session, text, |session, inferior| session.debugger.remove_inferior(inferior.id))
}

fn kill(session: &mut Session, text: &str) -> Result {
    for_each(session, text, |session, inferior| session.debugger.kill_inferior(inferior.id))
}

fn detach(session: &mut Session, text: &str) -> Result {
    for_each(session, text, |session, inferior| {
        session.debugger.detach_inferior(inferior.id)?;
        announce_end(session, &[inferior], "detached");
        Ok(())
    })
}

/// The inferiors that have a process and that run and end with the current one.
pub fn current_family(session: &Session) -> Vec<InferiorInfo> {
    let family = session.debugger.inferior(session.debugger.current_inferior()).map(|inferior| inferior.family).ok();
    let mut all = session.debugger.inferiors();
    all.retain(|inferior| Some(inferior.family) == family && inferior.pid.is_some());
    all
}

/// Says that these inferiors have been `killed` or `detached`.
pub fn announce_end(session: &Session, inferiors: &[InferiorInfo], fate: &str) {
    for inferior in inferiors {
        outln!(session, "[Inferior {} ({}) {fate}]", inferior.id.0, process_text(inferior));
    }
}
