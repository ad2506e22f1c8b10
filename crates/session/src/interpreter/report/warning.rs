//! The words for the debugger's warnings and notes.

use std::ffi::OsString;

use lanedb_engine::{LocationSpec, Unbound, Warning, plain_words};

use crate::error::refusal_text;

/// What to say after `warning: `.
pub fn warning_text(warning: &Warning) -> String {
    match warning {
        Warning::Backend(text) => text.clone(),
        Warning::Failed(error) => refusal_text(error),
        Warning::UnreadableSymbols(name, error) => {
            format!("Could not read symbols from {name}: {}.", plain_words(error))
        }
        Warning::InvalidCondition(number, reason) => {
            format!("failed to validate condition of breakpoint {number}, disabling:\n  {}", refusal_text(reason))
        }
        Warning::PythonHelper(error) => format!("Python's own lines can't be stopped at: {}", refusal_text(error)),
        Warning::ConditionAbandoned(number, error) => {
            format!("Error in testing condition for breakpoint {number}:\n{error}")
        }
        Warning::BreakpointNotInserted(address, error) => {
            format!("Cannot insert a breakpoint at {address:#x}.\n{}", refusal_text(error))
        }
        Warning::WatchpointNotInserted(number, error) => {
            format!("Could not insert watchpoint {number}.\n{}", refusal_text(error))
        }
        Warning::UnknownSavedGpu => "The core file has a kind of GPU that lanedb can't read.".to_owned(),
        Warning::WatchpointNotMoved(error) => {
            format!("Could not move a watchpoint to its new address.\n{}", refusal_text(error))
        }
    }
}

/// The variables that were added to the program's environment, as a shell would set them.
pub fn environment_note(variables: &[(&str, OsString)]) -> String {
    let assignment = |(name, value): &(&str, OsString)| match value.to_string_lossy() {
        value if value.contains(' ') => format!("{name}='{value}'"),
        value => format!("{name}={value}"),
    };
    format!("Set for debugging: {}", variables.iter().map(assignment).collect::<Vec<_>>().join(" "))
}

/// Why a breakpoint found no code in a whole run.
pub fn unbound_note(number: u32, spec: &LocationSpec, reason: Unbound) -> String {
    let file = spec.as_line().map_or("", |(file, _)| file);
    let reason = match reason {
        Unbound::LineNotCompiled => &format!(
            "other functions of {file} were compiled, but none with that line. A function is compiled only if it is \
             called."
        ),
        Unbound::KernelNotBuilt => &format!(
            "no kernel was built from {file} with debug information. Build with \"-g -cl-opt-disable\", and keep the \
             file near the working directory."
        ),
        Unbound::JitDisabled => "NUMBA_DISABLE_JIT=1 is set, so Numba compiled nothing.",
        Unbound::DebugInfoDisabled => {
            "NUMBA_DEBUGINFO=0 is set, so only functions with debug=True have debug information."
        }
        Unbound::FileNotCompiled => &format!(
            "nothing was compiled from a file named {file}. For a line that Python interprets, name the file by its \
             path."
        ),
        Unbound::FunctionNotCompiled => {
            "no function of that name was compiled. For one that Python interprets, write FILE:FUNCTION."
        }
    };
    format!("Breakpoint {number} ({spec}) never had code: {reason}")
}
