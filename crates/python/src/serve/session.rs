//! Commands, settings and the user's input.

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::Server;
use crate::{Result, ScriptCommand};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Lines, whether they count as typed, and whether their output is captured.
    Execute(String, bool, bool),
    Setting(String),
    DefineCommand(ScriptCommand),
    DefineFunction(String),
    DontRepeat,
    ReadLine(String),
    Language,
    /// Does nothing but tell of the values that Python has dropped.
    Release,
}

impl Server<'_> {
    pub(super) fn session_request(&mut self, request: Request) -> Result<Json> {
        Ok(match request {
            Request::Execute(lines, typed, captured) => {
                json!(self.changing(|host| host.execute(&lines, typed, captured))?)
            }
            Request::Setting(name) => json!(self.scope.host()?.setting(&name)?),
            Request::DefineCommand(command) => self.scope.host()?.define(command)?.into(),
            Request::DefineFunction(name) => self.python.functions.borrow_mut().insert(name).into(),
            Request::DontRepeat => {
                self.scope.host()?.dont_repeat();
                Json::Null
            }
            Request::ReadLine(prompt) => json!(self.scope.host()?.read_line(&prompt)?),
            Request::Language => self.evaluate(None, |evaluator| Ok(format!("{:?}", evaluator.language()).into()))?,
            Request::Release => Json::Null,
        })
    }
}
