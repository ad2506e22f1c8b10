use std::sync::Arc;

use nix::sys::signal::SigSet;

use super::progress::Progress;
use super::turn::{Turn, Workspace};
use super::{Locked, Scheduler};

pub(super) fn spawn(scheduler: Arc<Scheduler>) -> std::io::Result<()> {
    std::thread::Builder::new().name("gpu worker".into()).spawn(move || work(&scheduler)).map(drop)
}

fn work(scheduler: &Arc<Scheduler>) {
    // Signals are for the thread that waits for them. If this fails, they are merely handled here.
    let _ = SigSet::all().thread_block();
    let mut workspace = Workspace::default();
    let mut state = scheduler.lock();
    while !state.threads.is_shut_down {
        let delay = state.admission_delay();
        if let Some(progress) = state.finished.pop_front() {
            state = complete(state, progress);
        } else if let Some(turn) = state.next_turn(scheduler.most_workers) {
            (state, _) = take_turn(state, turn, &mut workspace);
        } else {
            // An ended group keeps its program's memory alive.
            if state.client.is_none() {
                workspace = Workspace::default();
            }
            state.threads.idle += 1;
            state.wait(&scheduler.work, delay);
            state.threads.idle -= 1;
        }
    }
}

/// Calls the completion of a dispatch that has ended, with no lock held.
pub(super) fn complete(mut state: Locked<'_>, progress: Progress) -> Locked<'_> {
    let scheduler = state.scheduler;
    state.threads.completions += 1;
    drop(state);
    (progress.completion)(progress.fault.map_or(Ok(()), Err));
    let mut state = scheduler.lock();
    state.threads.completions -= 1;
    state.completed(progress.dispatch.queue);
    state
}

/// Runs a turn with no lock held, and gives how many instructions that was.
pub(super) fn take_turn<'a>(state: Locked<'a>, turn: Turn, workspace: &mut Workspace) -> (Locked<'a>, u64) {
    let scheduler = state.scheduler;
    drop(state);
    let report = turn.run(workspace, &scheduler.attention);
    let (mut state, steps) = (scheduler.lock(), report.steps);
    state.finish_turn(report);
    if state.threads.pausers > 0 && state.threads.turns == 0 {
        scheduler.no_turns.notify_all();
    }
    (state, steps)
}
