//! cuda-gdb's commands. They work on any GPU: a kernel is a dispatch, and a warp is a wave.

mod filter;
mod tables;

use lanedb_engine::{Dim3, Selection, Thread, WavePosition};

use self::filter::{Filter, coordinate};
use self::tables::{info_blocks, info_kernels, info_threads, info_warps, is_same_block};
use super::lanes::focus;
use super::threads::switch_to;
use crate::error::{Result, error};
use crate::interpreter::arguments::{self, split_word};
use crate::interpreter::{Command, Family, Session, Topic};
use crate::output::outln;

pub const FAMILY: Family = Family {
    topic: Topic::Threads,
    commands: &[
        Command::new("cuda", cuda)
            .usage("[device D] [kernel K] [block X[,Y[,Z]]] [thread X[,Y[,Z]]] [warp W] [lane N]")
            .summary("Select a GPU thread as in cuda-gdb.")
            .details("With no numbers it says where the focus is."),
        Command::new("info cuda devices", |session, _| session.execute("info agents")).summary("List the GPUs."),
        Command::new("info cuda kernels", info_kernels).summary("List the kernels that are running."),
        Command::new("info cuda blocks", info_blocks).usage(FILTER).summary("List the resident blocks, in runs."),
        Command::new("info cuda warps", info_warps)
            .usage(FILTER)
            .summary("List the warps of the selected block, or those named."),
        Command::new("info cuda threads", info_threads)
            .usage(FILTER)
            .summary("List the resident GPU threads, in runs that are on one line."),
        Command::new("info cuda lanes", |session, _| session.execute("info lanes"))
            .summary("List the selected warp's lanes."),
    ],
    settings: &[],
};

const FILTER: &str = "[COORDINATE [VALUE]]...";
const COORDINATES: [&str; 6] = ["device", "kernel", "block", "thread", "warp", "lane"];

struct Warp {
    thread: Thread,
    position: WavePosition,
}

fn triple([x, y, z]: Dim3) -> String {
    format!("({x},{y},{z})")
}

/// Those with a lane that `filter` takes, in the order of their kernels and grids.
fn warps(session: &Session, filter: &Filter) -> Vec<Warp> {
    let threads =
        session.debugger.threads().into_iter().filter(|thread| thread.inferior == session.debugger.current_inferior());
    let mut warps: Vec<Warp> = threads.filter_map(|thread| Some(Warp { position: thread.position?, thread })).collect();
    warps.retain(|warp| !filter.lanes(warp).is_empty());
    warps.sort_by_key(|Warp { position, .. }| {
        (position.agent, position.dispatch, block_number(position), position.wave)
    });
    warps
}

fn block_number(position: &WavePosition) -> u64 {
    let ([x, y, z], [width, height, _]) = (position.group.map(u64::from), position.grid.map(u64::from));
    x + width * (y + height * z)
}

fn selected(session: &Session) -> Result<Warp> {
    let warp = session.selected_thread().ok().and_then(|thread| Some(Warp { position: thread.position?, thread }));
    warp.ok_or_else(|| error!("Focus is not set on any active CUDA kernel."))
}

fn cuda(session: &mut Session, text: &str) -> Result {
    if text.split_whitespace().all(|word| COORDINATES.contains(&word)) {
        return show_focus(session, if text.is_empty() { "kernel block thread" } else { text });
    }
    let names_any = |names: [&str; 3]| text.split_whitespace().skip(1).any(|word| names.contains(&word));
    match split_word(text) {
        _ if names_any(["device", "warp", "lane"]) => select_nearest(session, text),
        ("lane", _) => session.execute(text),
        ("kernel", rest) => {
            let (number, rest) = split_word(rest);
            let kernel = u64::from(arguments::number(session, number)?);
            let first = warps(session, &Filter::default()).into_iter().find(|warp| warp.position.dispatch == kernel);
            let thread = first.ok_or_else(|| error!("Kernel {kernel} is not running."))?.thread.number;
            let at = Selection { thread, lane: 0, level: 0 };
            if rest.is_empty() {
                return switch_to(session, at);
            }
            let before = session.debugger.selection()?;
            session.debugger.select(at)?;
            focus(session, rest).inspect_err(|_| _ = session.debugger.select(before))
        }
        ("block" | "thread", _) => focus(session, text),
        _ => select_nearest(session, text),
    }
}

/// Selects a thread with these coordinates, changing the block and warp only if it must.
fn select_nearest(session: &mut Session, text: &str) -> Result {
    let (filter, here) = (Filter::parse(session, text)?, selected(session).ok());
    let distance = |warp: &Warp| {
        here.as_ref().map(|Warp { position, .. }| {
            (
                position.dispatch != warp.position.dispatch,
                !is_same_block(position, &warp.position),
                position.wave != warp.position.wave,
            )
        })
    };
    let warp = warps(session, &filter).into_iter().min_by_key(distance);
    let warp = warp.ok_or_else(|| error!("No resident GPU thread has those coordinates."))?;
    switch_to(session, Selection { thread: warp.thread.number, lane: filter.lanes(&warp)[0], level: 0 })
}

fn show_focus(session: &Session, names: &str) -> Result {
    let Warp { thread, position } = selected(session)?;
    let value = |name| match (name, coordinate(name, &position, thread.lane)) {
        ("block" | "thread", index) => triple(index),
        (_, [number, ..]) => number.to_string(),
    };
    let parts: Vec<String> = names.split_whitespace().map(|name| format!("{name} {}", value(name))).collect();
    outln!(session, "{}", parts.join(", "));
    Ok(())
}
