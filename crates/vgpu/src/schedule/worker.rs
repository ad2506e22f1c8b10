use std::sync::Arc;

use nix::sys::signal::SigSet;

use super::turn::Workspace;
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
            state.threads.completions += 1;
            drop(state);
            (progress.completion)(progress.fault.map_or(Ok(()), Err));
            state = scheduler.lock();
            state.threads.completions -= 1;
            state.completed(progress.dispatch.queue);
        } else if let Some(turn) = state.next_turn(scheduler.most_workers) {
            drop(state);
            let report = turn.run(&mut workspace, &scheduler.attention);
            state = scheduler.lock();
            state.finish_turn(report);
            wake_pausers(&state);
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

fn wake_pausers(state: &Locked<'_>) {
    if state.threads.pausers > 0 && state.threads.turns == 0 {
        state.scheduler.no_turns.notify_all();
    }
}
