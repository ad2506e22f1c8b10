//! What a console and its agents say. Both are the same version of lanedb.

use std::ffi::OsString;
use std::fmt;

use serde::{Deserialize, Serialize};

/// An agent's first message.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hello {
    /// Its rank, if the launcher says.
    pub rank: Option<u32>,
    /// How many ranks the job has, if the launcher says.
    pub size: Option<u32>,
    /// The name of its node.
    pub node: String,
}

/// From the console. One of the first four comes first.
#[derive(Serialize, Deserialize)]
pub enum ToRank {
    /// Read the program, and serve requests.
    Debug,
    /// Run the program under `lanedb check` with these flags.
    Check(Vec<OsString>),
    /// Be a debug adapter for the program.
    Adapt,
    /// Run the program with no debugger.
    RunFree,
    /// A request, and the number that its answer is to have.
    Ask(u64, Request),
    /// As Ctrl-C.
    Interrupt,
    /// End the program, and exit.
    Quit,
    /// A request of the Debug Adapter Protocol, as JSON.
    Editor(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Request {
    /// Run these lines as a script.
    Run(Vec<String>),
    /// As `Run`, but go on after a line that fails, and say nothing but errors.
    Restore(Vec<String>),
    Stacks,
}

/// From an agent.
#[derive(Serialize, Deserialize)]
pub enum ToConsole {
    /// News of one that debugs.
    Update(Update),
    /// The whole report so far of one that checks, as JSON.
    Report(String),
    /// A message of one that is a debug adapter, as JSON.
    Editor(String),
}

#[derive(Serialize, Deserialize)]
pub struct Update {
    /// What has been printed since the last update.
    pub text: Vec<Piece>,
    pub state: State,
    /// The request that is over, and whether it succeeded.
    pub answers: Option<(u64, bool)>,
    pub stacks: Vec<Stack>,
    /// The commands that set its breakpoints again, if they have changed.
    pub breakpoints: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub text: String,
    pub is_error: bool,
}

/// A [`ThreadStack`](lanedb_session::ThreadStack), without whose it is.
#[derive(Serialize, Deserialize)]
pub struct Stack {
    pub is_wave: bool,
    pub is_cuda: bool,
    pub calls: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum State {
    NotStarted,
    Running,
    /// With where.
    Stopped(String),
    /// With the status that a shell would give.
    Exited(i32),
    Killed,
    Detached,
    /// With why. An agent never says this of itself.
    Lost(String),
}

impl State {
    pub fn is_live(&self) -> bool {
        matches!(self, State::Running | State::Stopped(_))
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            State::NotStarted => f.write_str("not started"),
            State::Running => f.write_str("running"),
            State::Stopped(place) => write!(f, "stopped in {place}"),
            State::Exited(status) => write!(f, "exited with status {status}"),
            State::Killed => f.write_str("killed"),
            State::Detached => f.write_str("detached"),
            State::Lost(reason) => write!(f, "lost: {reason}"),
        }
    }
}
