//! The thread that runs events' callbacks. It starts with the first of them.

use std::sync::OnceLock;
use std::sync::mpsc::{Sender, channel};

use lanedb_hip::driver;
use lanedb_wire::Point;

pub type Callback = Box<dyn FnOnce() + Send>;

/// Runs `callback` once the GPU has reached `point`, and after those that came before it.
pub fn run_after(point: Option<Point>, callback: Callback) {
    static THREAD: OnceLock<Sender<(Option<Point>, Callback)>> = OnceLock::new();
    let thread = THREAD.get_or_init(|| {
        let (sender, receiver) = channel::<(Option<Point>, Callback)>();
        driver::start_thread("cl-callbacks", move || {
            for (point, callback) in receiver {
                // The program learns of a failure from its own waits.
                let _ = driver::wait(point.into_iter().collect());
                callback();
            }
        });
        sender
    });
    // If the thread couldn't start, the user has been told.
    let _ = thread.send((point, callback));
}
