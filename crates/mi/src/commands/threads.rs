//! Threads, lanes and thread groups.

use std::os::unix::fs::MetadataExt;

use lanedb_engine::Selection;
use lanedb_session::Result;
use nix::unistd::User;

use super::{Call, Command, Effect, number};
use crate::changes::exit_code;
use crate::syntax::{Fields, Item};
use crate::{describe, refusal};

pub const FAMILY: &[Command] = &[
    ("thread-info", Effect::Other, thread_info),
    ("thread-list-ids", Effect::Other, list_ids),
    ("thread-select", Effect::Other, select),
    ("lane-info", Effect::Other, lane_info),
    ("list-thread-groups", Effect::Other, list_groups),
];

fn current(call: &Call<'_>) -> Fields {
    let thread = call.session.debugger.selection().and_then(|at| call.session.debugger.thread(at.thread));
    Fields::each("current-thread-id", thread.ok().filter(|thread| !thread.exited).map(|thread| thread.number))
}

/// `threads`, and how many waves are left out of them.
fn listed(call: &Call<'_>) -> (Fields, Fields) {
    let (threads, unlisted) = call.client.told.borrow_mut().list_threads(call.session);
    let threads = Item::list(threads.iter().map(|thread| describe::thread(call.session, thread)));
    (Fields::one("threads", threads), Fields::each("unlisted-waves", Some(unlisted).filter(|&count| count > 0)))
}

fn thread_info(call: &mut Call<'_>) -> Result<Fields> {
    match &call.words()?[..] {
        [] => {
            let (threads, unlisted) = listed(call);
            Ok(threads.and(current(call)).and(unlisted))
        }
        [word] => {
            let thread = call.session.debugger.thread(number(word)?).ok().filter(|thread| !thread.exited);
            Ok(Fields::one("threads", Item::list(thread.map(|thread| describe::thread(call.session, &thread)))))
        }
        _ => Err(refusal("Invalid MI command")),
    }
}

fn list_ids(call: &mut Call<'_>) -> Result<Fields> {
    let (threads, _) = call.client.told.borrow_mut().list_threads(call.session);
    let ids = Fields::each("thread-id", threads.iter().map(|thread| thread.number));
    Ok(Fields::one("thread-ids", ids).and(current(call)).with("number-of-threads", threads.len()))
}

fn select(call: &mut Call<'_>) -> Result<Fields> {
    let options = call.options(&["-l="])?;
    let [word] = &options.words[..] else { return Err(call.refuse("USAGE: threadnum.")) };
    let debugger = &mut call.session.debugger;
    let thread = debugger.thread(number(word)?).map_err(|_| refusal(format!("Thread ID {word} not known.")))?;
    if thread.exited {
        return Err(refusal(format!("Thread ID {word} has terminated.")));
    }
    let lane = options.value("-l").map_or(Ok(thread.lane), number)?;
    // As in GDB, a thread that is selected already keeps its frame.
    if !debugger.selection().is_ok_and(|at| (at.thread, at.lane) == (thread.number, lane)) {
        debugger.select(Selection { thread: thread.number, lane, level: 0 })?;
        if let Ok(at) = call.session.top_frame(thread.number) {
            call.session.debugger.select(at)?;
        }
    }
    call.client.told.borrow_mut().add_thread(call.session, &thread);
    Ok(Fields::one("new-thread-id", thread.number).and(describe::selection(call.session)))
}

fn lane_info(call: &mut Call<'_>) -> Result<Fields> {
    let wanted: Option<u32> = call.words()?.first().map(|word| number(word)).transpose()?;
    let (session, debugger) = (&*call.session, &call.session.debugger);
    let thread = debugger.thread(debugger.selection()?.thread)?;
    let active = debugger.active_lanes(thread.number).ok();
    let describe = |lane| {
        let state = match active {
            _ if lane >= thread.used_lanes => "U",
            None => "R",
            Some(active) if active.contains(lane) => "A",
            Some(_) => "I",
        };
        let frame = (state == "A").then(|| debugger.frame(debugger.shown_frame(thread.number, lane).ok()?).ok());
        let frame = frame.flatten().map(|frame| describe::with_level(session, &frame, frame.level));
        Ok(Fields::one("id", lane)
            .with("state", state)
            .with("target-id", debugger.lane_id(thread.number, lane)?)
            .maybe("frame", frame))
    };
    let lanes = (0..debugger.lane_count(thread.number)?)
        .filter(|&lane| wanted.map_or(lane < thread.used_lanes, |own| own == lane));
    let lanes = Item::list(lanes.map(describe).collect::<Result<Vec<_>>>()?);
    Ok(Fields::one("lanes", lanes).maybe("current-lane-id", wanted.is_none().then_some(thread.lane)))
}

fn list_groups(call: &mut Call<'_>) -> Result<Fields> {
    let options = call.options(&["--available", "--recurse="])?;
    let id = |word: &String| {
        word.strip_prefix('i')
            .and_then(|id| id.parse().ok())
            .ok_or_else(|| refusal(format!("invalid syntax of group id '{word}'")))
    };
    let wanted = options.words.iter().map(id).collect::<Result<Vec<u32>>>()?;
    if options.has("--available") {
        return available(&wanted);
    }
    let debugger = &call.session.debugger;
    let own = debugger.current_inferior();
    match wanted[..] {
        [id] if id == own.0 => return Ok(listed(call).0),
        [id] => return Err(refusal(format!("Non-existent thread group id 'i{id}'"))),
        _ => {}
    }
    let group = Fields::one("id", describe::group(own))
        .with("type", "process")
        .maybe("exit-code", call.client.told.borrow().exit_code.map(exit_code))
        .maybe("pid", debugger.pid())
        .maybe("executable", debugger.program().map(|program| program.to_string_lossy()));
    let threads = if options.value("--recurse") == Some("1") { listed(call).0 } else { Fields::new() };
    Ok(Fields::one("groups", Item::list([group.and(threads)])))
}

/// The machine's processes, for a client's list of those to attach to.
fn available(wanted: &[u32]) -> Result<Fields> {
    let describe = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok().filter(|pid| wanted.is_empty() || wanted.contains(pid))?;
        let read = |name| Some(String::from_utf8_lossy(&std::fs::read(entry.path().join(name)).ok()?).into_owned());
        let line = read("cmdline")?.replace('\0', " ");
        let description =
            if line.is_empty() { format!("[{}]", read("comm")?.trim_end()) } else { line.trim_end().to_owned() };
        let user = User::from_uid(entry.metadata().ok()?.uid().into()).ok().flatten().map(|user| user.name);
        Some(Fields::one("id", pid).with("type", "process").with("description", description).maybe("user", user))
    };
    Ok(Fields::one("groups", Item::list(std::fs::read_dir("/proc")?.flatten().filter_map(describe))))
}
