//! How an exported function ends: with its status, and under `lanedb check` with a report of the program's mistake.

use std::cell::Cell;

use lanedb_wire::{Excuse, FailedCall};

use super::cuda::{after_fault, c_error_name, error_name, in_programs_words};
use crate::status::{Error, Explanation, LAST_ERROR, LAST_STATUS, Result};
use crate::system::{call_site, this_thread};
use crate::{hook, runtime};

/// Parts of the names of the functions that do something, as against those that ask and so may be told no.
const ACTIONS: [&str; 14] = [
    "Launch",
    "Memcpy",
    "Memset",
    "Malloc",
    "Free",
    "Unregister",
    "Synchronize",
    "Destroy",
    "Record",
    "WaitEvent",
    "ElapsedTime",
    "BeginCapture",
    "EndCapture",
    "Instantiate",
];

thread_local! {
    /// Whether the current call is the launch of a `<<<...>>>`, whose status the program is not given.
    pub static IN_CHEVRONS: Cell<bool> = const { Cell::new(false) };
    /// Whether a failure has been reported that the thread can still excuse by asking for its last error.
    static HAS_UNASKED: Cell<bool> = const { Cell::new(false) };
}

/// Runs the body of the exported `function`, and gives what that returns.
#[inline(always)]
pub fn conclude(function: &str, body: impl FnOnce() -> Result) -> i32 {
    let in_chevrons = IN_CHEVRONS.replace(false);
    let result = after_fault(function).unwrap_or_else(body);
    let (code, explanation) = (result.err().map_or(0, |error| error as i32), Explanation::take());
    LAST_STATUS.set(code);
    super::logging::log(function, result);
    // A query that says "not yet" has not failed.
    if let Some(error) = result.err().filter(|&error| error != Error::NotReady) {
        LAST_ERROR.set(code);
        report(function, error, explanation.filter(|explanation| explanation.error == error), in_chevrons);
        hook::announce_error(code, c_error_name(code));
    }
    code
}

/// Notes that the thread has been told its last error, and gives that back.
pub fn asked(code: i32) -> i32 {
    if code != 0 && HAS_UNASKED.replace(false) {
        runtime::tell_checker(|| lanedb_wire::Call::AskedForError { thread: this_thread() });
    }
    code
}

fn report(function: &str, error: Error, explanation: Option<Explanation>, in_chevrons: bool) {
    use Error::{ContextIsDestroyed, NoDevice, NotSupported, OperatingSystem, OutOfMemory, Unknown};
    let is_lack =
        matches!(error, OutOfMemory | NotSupported | NoDevice | ContextIsDestroyed | OperatingSystem | Unknown);
    // Such a wait passes on the failure of an earlier operation, which has been reported at its own line.
    let is_passed_on = error == Error::InvalidValue && function.contains("Synchronize");
    let is_action = ACTIONS.iter().any(|action| function.contains(action)) && !function.contains("Get");
    let excuse = match &explanation {
        Some(explanation) if explanation.is_inexcusable => Excuse::None,
        _ if is_lack || is_passed_on || !is_action => return,
        _ if in_chevrons => Excuse::Asking,
        _ => Excuse::AskingOrTesting,
    };
    HAS_UNASKED.set(HAS_UNASKED.get() || excuse != Excuse::None);
    runtime::tell_checker(|| {
        let (reason, memory): (String, _) = explanation.map(|it| (it.reason, it.memory)).unwrap_or_default();
        let [function, reason] = [if in_chevrons { "the launch" } else { function }, &reason].map(in_programs_words);
        let (error, thread, site) = (error_name(error), this_thread(), call_site());
        let memory = memory.into_iter().collect();
        lanedb_wire::Call::Failed { call: FailedCall { function, error, reason, memory, excuse, thread, site } }
    });
}
