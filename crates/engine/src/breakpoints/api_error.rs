//! The failed HIP call that a thread is reporting.
//!
//! The runtime calls a hook with the address of a version, a code, and pointers to the error's name and meaning.

use lanedb_expr::Value;

use super::hooks::{integer, string, value};
use crate::{Debugger, Frame, LocationSpec};

const HOOK: &str = "__hipOnError";
/// The hook's argument, in the first register of the host's calling convention.
const RECORD: &str = "$rdi";

/// An error that a HIP call is about to return.
#[derive(Clone, Debug)]
pub struct ApiError {
    /// Its number.
    pub code: i32,
    /// Its enumerator.
    pub name: String,
    /// What it means.
    pub text: String,
}

impl LocationSpec {
    /// Where a thread goes when one of its HIP calls fails.
    pub fn api_errors() -> LocationSpec {
        LocationSpec::function(HOOK)
    }
}

impl Debugger {
    /// The error that the thread of `frame` is stopped to report, if it is.
    pub fn api_error(&self, frame: &Frame) -> Option<ApiError> {
        let hook = self.frame_in_hook(frame.stack.thread, HOOK)?;
        self.evaluate_in(&hook, |evaluator| {
            let code = integer(evaluator, &format!("((int *) {RECORD})[1]"))? as i32;
            let text = |index| string(evaluator, integer(evaluator, &format!("((long *) {RECORD})[{index}]"))?);
            Some(ApiError { code, name: text(1)?, text: text(2)? })
        })
    }

    /// `$_hiperr`: an enumerator if the program has debug information for those, else a number.
    pub(crate) fn api_error_value(&self, frame: &Frame) -> Option<Value> {
        let ApiError { code, .. } = self.api_error(frame)?;
        let typed = self.evaluate_in(frame, |evaluator| value(evaluator, &format!("(enum hipError_t) {code}")));
        Some(typed.unwrap_or_else(|| Value::int(code)))
    }
}
