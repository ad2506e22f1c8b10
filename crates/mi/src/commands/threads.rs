//! Threads, lanes and thread groups.

use std::os::unix::fs::MetadataExt;

use lanedb_engine::{InferiorId, InferiorInfo, Selection};
use lanedb_session::Result;
use nix::unistd::User;

use super::{Call, Command, Effect, number};
use crate::syntax::{Fields, Item};
use crate::{describe, refusal};

pub const FAMILY: &[Command] = &[
    ("thread-info", Effect::Other, thread_info),
    ("thread-list-ids", Effect::Other, list_ids),
    ("thread-select", Effect::Other, select),
    ("lane-info", Effect::Other, lane_info),
    ("list-thread-groups", Effect::Other, list_groups),
    ("add-inferior", Effect::Other, add_inferior),
    ("remove-inferior", Effect::Other, remove_inferior),
];

fn current(call: &Call<'_>) -> Fields {
    let thread = call.session.debugger.selection().and_then(|at| call.session.debugger.thread(at.thread));
    Fields::each("current-thread-id", thread.ok().filter(|thread| !thread.exited).map(|thread| thread.number))
}

/// `threads`, of one inferior or of all, and how many waves are left out of them.
fn listed(call: &Call<'_>, inferior: Option<InferiorId>) -> (Fields, Fields) {
    let (mut threads, unlisted) = call.client.told.borrow_mut().list_threads(call.session);
    threads.retain(|thread| inferior.is_none_or(|id| thread.inferior == id));
    let threads = Item::list(threads.iter().map(|thread| describe::thread(call.session, thread)));
    (Fields::one("threads", threads), Fields::each("unlisted-waves", Some(unlisted).filter(|&count| count > 0)))
}

fn thread_info(call: &mut Call<'_>) -> Result<Fields> {
    match &call.words()?[..] {
        [] => {
            let (threads, unlisted) = listed(call, None);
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
    call.client.told.borrow_mut().add_thread(&thread);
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

/// The number in a thread group's id, such as `i2`.
pub fn group_number(word: &str) -> Result<u32> {
    let number = word.strip_prefix('i').and_then(|digits| digits.parse().ok());
    number.ok_or_else(|| refusal(format!("invalid syntax of group id '{word}'")))
}

fn list_groups(call: &mut Call<'_>) -> Result<Fields> {
    let options = call.options(&["--available", "--recurse="])?;
    let wanted = options.words.iter().map(|word| group_number(word)).collect::<Result<Vec<u32>>>()?;
    if options.has("--available") {
        return available(&wanted);
    }
    let mut inferiors = call.session.debugger.inferiors();
    inferiors.retain(|inferior| wanted.is_empty() || wanted.contains(&inferior.id.0));
    match (&wanted[..], &inferiors[..]) {
        ([_], [only]) => return Ok(listed(call, Some(only.id)).0),
        ([id], _) => return Err(refusal(format!("Non-existent thread group id 'i{id}'"))),
        _ => {}
    }
    let describe = |InferiorInfo { id, pid, program, .. }: InferiorInfo| {
        let threads = if options.value("--recurse") == Some("1") { listed(call, Some(id)).0 } else { Fields::new() };
        let fields = Fields::one("id", describe::group(id)).with("type", "process");
        let fields = fields.maybe("exit-code", call.client.told.borrow().exit_code(id)).maybe("pid", pid);
        fields.maybe("executable", program.as_deref().map(|program| program.to_string_lossy())).and(threads)
    };
    Ok(Fields::one("groups", Item::list(inferiors.into_iter().map(describe))))
}

fn add_inferior(call: &mut Call<'_>) -> Result<Fields> {
    let is_connected = !call.options(&["--no-connection"])?.has("--no-connection") && call.session.debugger.is_live();
    let (id, mut told) = (call.session.debugger.add_inferior(), call.client.told.borrow_mut());
    told.update_groups(call.session);
    let connection = if is_connected { " on connection 1 (native)" } else { "" };
    told.say(&format!("[New inferior {0}]\nAdded inferior {0}{connection}\n", id.0));
    let connection = is_connected.then(|| Fields::one("number", 1).with("name", "native"));
    Ok(Fields::one("inferior", describe::group(id)).maybe("connection", connection))
}

fn remove_inferior(call: &mut Call<'_>) -> Result<Fields> {
    let [word] = call.exactly("GROUP")?;
    let (id, debugger) = (InferiorId(group_number(&word)?), &mut call.session.debugger);
    // Unlike the console, a client may remove the current one.
    let other = debugger.inferiors().into_iter().find(|other| other.id != id).filter(|_| debugger.pid().is_none());
    if let Some(other) = other.filter(|_| debugger.current_inferior() == id) {
        debugger.select_inferior(other.id)?;
    }
    Ok(debugger.remove_inferior(id).map(|()| Fields::new())?)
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
