//! Host functions that run in stream order, on a thread that starts with the first of them.

use std::cell::Cell;
use std::collections::BTreeMap;

use lanedb_wire::{Call, Operation, Reply, Request};

use super::driver::start_thread;
use super::table::{Handle, new_handle};
use super::{Gpu, with};
use crate::ffi::{HostFunction, StreamCallback};
use crate::status::{Error, Result, require};

thread_local! {
    /// Whether this is the thread that runs callbacks, which their streams wait for.
    pub static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy)]
pub enum Callback {
    Host { function: HostFunction, data: u64 },
    Stream { function: StreamCallback, stream: Handle, data: u64 },
}

#[derive(Default)]
pub struct Callbacks {
    due: BTreeMap<u64, Callback>,
    started: bool,
}

impl Gpu {
    /// The operation that runs `callback` once.
    pub(super) fn call_back(&mut self, callback: Callback) -> Result<Operation> {
        if !self.callbacks.started {
            require(start_thread("hip-callbacks", run_all), Error::OutOfMemory)?;
            self.callbacks.started = true;
            self.note_threads();
        }
        let token = new_handle();
        self.callbacks.due.insert(token, callback);
        Ok(Operation::Callback { token })
    }
}

fn run_all() {
    IN_CALLBACK.set(true);
    while run_next().is_ok() {}
}

fn run_next() -> Result {
    let waiting = with(|gpu| gpu.connection.begin(Call::NextCallback))?;
    let Reply::Callback { queue, token } = waiting.finish()? else { return Err(Error::Unknown) };
    let callback = with(|gpu| {
        gpu.watch.begin_callback();
        gpu.callbacks.due.remove(&token).ok_or(Error::Unknown)
    });
    match callback? {
        Callback::Host { function, data } => function(data),
        Callback::Stream { function, stream, data } => function(stream, 0, data),
    }
    with(|gpu| {
        gpu.watch.is_in_callback = false;
        // The work that it held back starts now.
        gpu.will_enqueue();
        gpu.connection.send(&Request::CallbackReturned { queue })
    })
}
