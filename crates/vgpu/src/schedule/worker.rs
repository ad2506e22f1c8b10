use std::sync::Arc;

use nix::sys::signal::SigSet;

use super::turn::Bench;
use super::{Locked, Scheduler};

pub(super) fn spawn(scheduler: Arc<Scheduler>) -> std::io::Result<()> {
    std::thread::Builder::new().name("gpu worker".into()).spawn(move || work(&scheduler)).map(drop)
}

fn work(scheduler: &Arc<Scheduler>) {
    // Signals are for the thread that waits for them. If this fails, they are merely handled here.
    let _ = SigSet::all().thread_block();
    let mut bench = Bench::default();
    let mut state = scheduler.lock();
    while !state.crew.dismissed {
        let patience = state.patience_left();
        if let Some(over) = state.over.pop_front() {
            state.crew.completions += 1;
            drop(state);
            (over.completion)(over.fault.map_or(Ok(()), Err));
            state = scheduler.lock();
            state.crew.completions -= 1;
            state.completed(over.dispatch.queue);
        } else if let Some(turn) = state.next_turn(scheduler.most_workers) {
            drop(state);
            let report = turn.run(&mut bench, &scheduler.attention);
            state = scheduler.lock();
            state.finish_turn(report);
            tell_pausers(&state);
        } else {
            // An ended group keeps its program's memory alive.
            if state.client.is_none() {
                bench = Bench::default();
            }
            state.crew.idle += 1;
            state.wait(&scheduler.work, patience);
            state.crew.idle -= 1;
        }
    }
}

fn tell_pausers(state: &Locked<'_>) {
    if state.crew.pausers > 0 && state.crew.turns == 0 {
        state.scheduler.quiet.notify_all();
    }
}
