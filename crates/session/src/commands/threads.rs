//! Listing threads and choosing one.

use lanedb_engine::{Selection, Thread};
use lanedb_machine::Lane;
use lanedb_render::escape;

use crate::error::{Result, bail, refusal_text};
use crate::interpreter::arguments::{basic_regex, take_options};
use crate::interpreter::{Command, Family, Session, Setting, Topic, thread_ids};
use crate::output::{out, outln};
use crate::table::{Table, marker};

pub const FAMILY: Family = Family {
    topic: Topic::Threads,
    commands: &[
        Command::new("info threads", info_threads)
            .usage("[-stopped|-running] [-gid] [IDS]")
            .summary("List the host's threads and the GPUs' waves.")
            .details("With several inferiors, `2.3` is the third thread of the second, and `2.*` all of its threads."),
        Command::new("thread", thread)
            .aliases(&["t"])
            .usage("[ID]")
            .summary("Select a thread, or say which is selected."),
        Command::new("thread name", name)
            .once()
            .usage("[NAME]")
            .summary("Name the selected thread, or take its name back."),
        Command::new("thread find", find).usage("REGEX").summary("Find threads and lanes by name or target id."),
    ],
    settings: &[
        Setting::switch("print thread-events", |session| &mut session.options.thread_events)
            .summary("Whether the start and end of a host thread are announced.")
            .shows("Printing of thread events is {}."),
        Setting::switch("print inferior-events", |session| &mut session.options.inferior_events)
            .summary("Whether the program's children are announced.")
            .shows("Printing of inferior events is {}."),
    ],
};

/// Where a lane is, or why that can't be said.
pub fn frame_or_state(session: &Session, thread: &Thread, lane: Lane) -> String {
    if thread.running {
        return "(running)".to_owned();
    }
    let frame = session.debugger.shown_frame(thread.number, lane).and_then(|at| session.debugger.frame(at));
    frame.map_or_else(|error| format!("<error: {}>", refusal_text(&error)), |frame| session.frame_line(&frame))
}

fn info_threads(session: &mut Session, text: &str) -> Result {
    let (options, numbers) = take_options(text, &["-stopped", "-running", "-gid"]);
    let (ids, options): (Vec<_>, Vec<_>) = options.into_iter().partition(|&option| option == "-gid");
    let list = match thread_ids::take(session, numbers)? {
        (list, "") => list,
        (_, rest) if rest.starts_with('-') => bail!("Unrecognized option at: {rest}"),
        (_, rest) => bail!("Invalid thread ID: {rest}"),
    };
    let is_listed = |thread: &Thread| list.is_empty() || list.iter().any(|range| range.contains(thread));
    let in_state = |thread: &Thread| {
        options.is_empty() || options.contains(if thread.running { &"-running" } else { &"-stopped" })
    };
    let selection = session.debugger.selection().ok();
    let mut columns = vec![("", 1), ("Id", 4), ("Target Id", 0), ("Frame ", 0)];
    columns.splice(2..2, ids.first().map(|_| ("GId", 4)));
    let mut table = Table::new(&columns);
    for thread in session.debugger.threads().iter().filter(|thread| is_listed(thread) && in_state(thread)) {
        session.check_interrupt()?;
        let selected = selection.filter(|selection| selection.thread == thread.number);
        let frame = frame_or_state(session, thread, thread.lane);
        let mut row =
            vec![marker(selected.is_some()), session.thread_id(thread), session.thread_identity(thread), frame];
        row.splice(2..2, ids.first().map(|_| thread.number.to_string()));
        table.row(row);
    }
    match (table.is_empty(), text) {
        (true, "") => outln!(session, "No threads."),
        (true, _) => outln!(session, "No threads match '{text}'."),
        _ => out!(session, "{table}"),
    }
    match session.selected_thread() {
        Ok(thread) if thread.exited => {
            let id = session.thread_id(&thread);
            outln!(session, "\nThe current thread <Thread ID {id}> has terminated.  See `help thread'.");
        }
        Err(_) if !table.is_empty() => outln!(session, "\nNo selected thread.  See `help thread'."),
        _ => {}
    }
    Ok(())
}

fn thread(session: &mut Session, text: &str) -> Result {
    if text.is_empty() {
        let thread = session.selected_thread()?;
        let title = session.focus_title(&thread, thread.lane);
        let exited = if thread.exited { " (exited)" } else { "" };
        outln!(session, "[Current thread is {}{exited}]", title.trim_start_matches("thread "));
        return Ok(());
    }
    match thread_ids::single(session, text)? {
        thread if thread.exited => bail!("Thread ID {} has terminated.", session.thread_id(&thread)),
        thread => switch_to(session, Selection { thread: thread.number, lane: thread.lane, level: 0 }),
    }
}

/// Selects a lane, and shows where it is.
pub fn switch_to(session: &mut Session, at: Selection) -> Result {
    session.debugger.select(at)?;
    let thread = session.debugger.thread(at.thread)?;
    let title = session.focus_title(&thread, at.lane);
    if thread.running {
        outln!(session, "[Switching to {title}](running)");
        return Ok(());
    }
    outln!(session, "[Switching to {title}]");
    if !session.debugger.active_lanes(at.thread)?.contains(at.lane) {
        session.output.warning("Current lane is inactive.");
    }
    session.debugger.select(session.debugger.shown_frame(at.thread, at.lane)?)?;
    session.print_frame(&session.debugger.selected_frame()?);
    Ok(())
}

fn name(session: &mut Session, text: &str) -> Result {
    let number = session.debugger.selection()?.thread;
    Ok(session.debugger.name_thread(number, (!text.is_empty()).then(|| text.to_owned()))?)
}

fn find(session: &mut Session, text: &str) -> Result {
    let (regex, mut found) = (basic_regex(text)?, Vec::new());
    for thread in session.debugger.threads() {
        session.check_interrupt()?;
        let number = session.thread_id(&thread);
        let properties = [("target name", thread.name.as_deref()), ("target id", Some(&thread.target_id))];
        for (property, value) in properties {
            found.extend(
                value
                    .filter(|value| regex.is_match(value))
                    .map(|value| format!("Thread {number} has {property} '{}'", escape(value))),
            );
        }
        for lane in (0..thread.used_lanes).filter(|_| thread.position.is_some()) {
            let id = session.debugger.lane_id(thread.number, lane).ok().filter(|id| regex.is_match(id));
            found.extend(id.map(|id| format!("Thread {number}, lane {lane} has target id '{id}'")));
        }
    }
    if found.is_empty() {
        outln!(session, "No threads match '{text}'");
    }
    found.iter().for_each(|line| outln!(session, "{line}"));
    Ok(())
}
