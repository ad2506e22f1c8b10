//! The failed call of a GPU's run-time library that a thread is reporting, through the library's [`ErrorHook`].

use lanedb_expr::Value;
use lanedb_target::ErrorHook;

use super::hooks::{integer, string, value};
use crate::debugger::Debugger;
use crate::inferior::Frame;

/// An error that a call of a GPU's run-time library is about to return.
#[derive(Clone, Debug)]
pub struct ApiError {
    /// Its number.
    pub code: i32,
    /// Its enumerator.
    pub name: String,
    /// What it means.
    pub text: String,
}

impl Debugger {
    pub(super) fn error_hooks(&self) -> impl Iterator<Item = ErrorHook> {
        self.backends.gpus.iter().filter_map(|backend| backend.error_hook())
    }

    /// The error that the thread of `frame` is stopped to report, if it is.
    pub fn api_error(&self, frame: &Frame) -> Option<ApiError> {
        self.error_hooks().find_map(|hook| self.read_error(frame, hook))
    }

    fn read_error(&self, frame: &Frame, hook: ErrorHook) -> Option<ApiError> {
        self.evaluate_in(&self.frame_in_hook(frame.stack.thread, hook.function)?, |evaluator| {
            let text = |address| string(evaluator, integer(evaluator, address)?);
            Some(ApiError {
                code: integer(evaluator, hook.code)? as i32,
                name: text(hook.name)?,
                text: text(hook.text)?,
            })
        })
    }

    /// A hook's convenience variable: an enumerator if the program has debug information for those, else a number.
    pub(crate) fn api_error_value(&self, frame: &Frame, variable: &str) -> Option<Value> {
        let hook = self.error_hooks().find(|hook| hook.variable == variable)?;
        let ApiError { code, .. } = self.read_error(frame, hook)?;
        let typed = self.evaluate_in(frame, |evaluator| value(evaluator, &format!("({}) {code}", hook.code_type)));
        Some(typed.unwrap_or_else(|| Value::int(code)))
    }
}
