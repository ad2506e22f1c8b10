//! Listing a wave's lanes and choosing one.

use lanedb_engine::{Dim3, Selection, Thread};
use lanedb_machine::Lane;

use super::threads::{frame_or_state, switch_to};
use crate::error::{Result, bail, error};
use crate::interpreter::arguments::{self, NumberList, take_options};
use crate::interpreter::{Command, Family, Session, Topic};
use crate::output::{out, outln};
use crate::table::{Table, marker};
use crate::work_item::WorkItemSpec;

pub const FAMILY: Family = Family {
    topic: Topic::Threads,
    commands: &[
        Command::new("info lanes", info_lanes)
            .usage("[-all|-active|-inactive] [NUMBERS]")
            .summary("List the selected thread's lanes.")
            .details(
                "A lane is active (A), inactive (I), unused (U) or running (R). Unused ones are listed only with \
                 `-all`.",
            ),
        Command::new("lane", lane)
            .usage("[NUMBER]")
            .summary("Select a lane of the selected thread, or say which is selected."),
        Command::new("focus", focus)
            .aliases(&["fo"])
            .usage("[block X[,Y[,Z]]] [thread X[,Y[,Z]]]")
            .summary("Select a GPU thread by its `blockIdx` and `threadIdx`.")
            .details("What is left out stays as it is. With no argument it says where the focus is."),
    ],
    settings: &[],
};

pub const STATE_OPTIONS: [&str; 3] = ["-all", "-active", "-inactive"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Active,
    Inactive,
    Unused,
    Running,
}

/// The lanes of `thread` that [`STATE_OPTIONS`] and a list pick out.
pub fn chosen_lanes(
    session: &Session,
    thread: &Thread,
    options: &[&str],
    list: &NumberList,
) -> Result<Vec<(Lane, State)>> {
    let active = if thread.running { None } else { Some(session.debugger.active_lanes(thread.number)?) };
    let state = |lane| match active {
        _ if lane >= thread.used_lanes => State::Unused,
        None => State::Running,
        Some(active) if active.contains(lane) => State::Active,
        Some(_) => State::Inactive,
    };
    let by_state = options.iter().any(|option| STATE_OPTIONS.contains(option));
    let is_wanted = |state| match state {
        _ if options.contains(&"-all") => true,
        State::Active => !by_state || options.contains(&"-active"),
        State::Inactive => !by_state || options.contains(&"-inactive"),
        State::Running => !by_state,
        State::Unused => !by_state && !list.is_empty(),
    };
    let lanes = (0..session.debugger.lane_count(thread.number)?).filter(|&lane| list.selects(lane));
    Ok(lanes.map(|lane| (lane, state(lane))).filter(|&(_, state)| is_wanted(state)).collect())
}

fn info_lanes(session: &mut Session, text: &str) -> Result {
    let (options, numbers) = take_options(text, &STATE_OPTIONS);
    if numbers.starts_with('-') {
        bail!("Unrecognized option at: {numbers}");
    }
    let list = NumberList::parse(session, numbers)?;
    let mut table = Table::new(&[("", 1), ("Id", 4), ("State", 5), ("Target Id", 0), ("Frame ", 0)]);
    if let Ok(thread) = session.selected_thread() {
        for (lane, state) in chosen_lanes(session, &thread, &options, &list)? {
            let (letter, frame) = match state {
                State::Active => ("A", frame_or_state(session, &thread, lane)),
                State::Inactive => ("I", "(inactive)".to_owned()),
                State::Unused => ("U", "(unused)".to_owned()),
                State::Running => ("R", "(running)".to_owned()),
            };
            let id = session.debugger.lane_id(thread.number, lane)?;
            table.row(vec![marker(lane == thread.lane), lane.to_string(), letter.into(), id, frame]);
        }
    }
    match (table.is_empty(), numbers) {
        (true, "") => outln!(session, "No lanes."),
        (true, _) => outln!(session, "No lanes match '{numbers}'."),
        _ => out!(session, "{table}"),
    }
    Ok(())
}

fn lane(session: &mut Session, text: &str) -> Result {
    let at = session.debugger.selection()?;
    if text.is_empty() {
        let id = session.debugger.lane_id(at.thread, at.lane)?;
        outln!(session, "[Current lane is {}, thread {} ({id})]", at.lane, at.thread);
        return Ok(());
    }
    let number = session.integer(text)?;
    let lane = number.try_into().map_err(|_| error!("Lane {number} does not exist on this thread."))?;
    switch_to(session, Selection { lane, level: 0, ..at })
}

pub fn focus(session: &mut Session, text: &str) -> Result {
    if super::screen::names_pane(text) {
        return super::screen::focus(session, text);
    }
    if text.is_empty() {
        let thread = session.selected_thread()?;
        let position =
            thread.position.ok_or_else(|| error!("The focus is on host thread {}.", session.thread_id(&thread)))?;
        let join = |index: Dim3| index.map(|axis| axis.to_string()).join(",");
        let (block, item) = (join(position.group), join(position.work_item(thread.lane)));
        outln!(session, "block {block} thread {item} (thread {}, lane {})", session.thread_id(&thread), thread.lane);
        return Ok(());
    }
    let WorkItemSpec { block, thread } = WorkItemSpec::parse(text, |part| arguments::number(session, part))?;
    switch_to(session, session.debugger.find_work_item(block, thread)?)
}
