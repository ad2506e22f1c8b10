//! Spreading a pass over a file's compilation units across the cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

/// Below this many items a thread, starting the thread costs more than it saves.
const ITEMS_PER_THREAD: usize = 4;

/// Calls `visit` for each of `0..count` and gathers what it pushes, in no particular order.
pub(crate) fn gather<T: Send>(count: usize, visit: impl Fn(usize, &mut Vec<T>) + Sync) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut found = Vec::new();
        loop {
            let item = next.fetch_add(1, Ordering::Relaxed);
            if item >= count {
                return found;
            }
            visit(item, &mut found);
        }
    };
    let wanted = count / ITEMS_PER_THREAD;
    let threads = if wanted > 1 { thread::available_parallelism().map_or(1, usize::from).min(wanted) } else { 1 };
    thread::scope(|scope| {
        let workers: Vec<_> =
            (1..threads).filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
        let mut found = work();
        for worker in workers {
            found.append(&mut worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
        }
        found
    })
}
