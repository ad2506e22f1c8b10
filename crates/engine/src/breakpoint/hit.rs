//! A breakpoint's part in a stop.

use lanedb_expr::Value;
use lanedb_machine::{Lane, LaneMask};

use super::{Breakpoint, Incident};

/// One breakpoint's part in a stop.
#[derive(Clone, Debug)]
pub struct Hit {
    /// The breakpoint as it was then. A temporary one is gone by now.
    pub breakpoint: Breakpoint,
    /// The lanes in which its condition held.
    pub lanes: LaneMask,
    /// What set it off.
    pub detail: HitDetail,
    /// Why its condition couldn't be evaluated, and in which lane.
    pub condition_error: Option<(Lane, lanedb_expr::Error)>,
}

/// What set a breakpoint off.
#[derive(Clone, Debug)]
pub enum HitDetail {
    /// The thread reached the location with this index.
    Location(usize),
    /// An instruction did this, in its back end's words.
    Event(String),
    /// The process did this.
    Caught(Incident),
    /// The watched value changed. `None` is a value that can't be read.
    Changed {
        /// Before.
        old: Option<Value>,
        /// After.
        new: Option<Value>,
    },
    /// The watched value was touched, and is still this.
    Touched(Option<Value>),
    /// The frame whose variables were watched has returned, and the watchpoint is gone.
    OutOfScope,
}

impl Hit {
    /// A hit whose condition has yet to be tested.
    pub(crate) fn new(breakpoint: &Breakpoint, lanes: LaneMask, detail: HitDetail) -> Hit {
        Hit { breakpoint: breakpoint.clone(), lanes, detail, condition_error: None }
    }
}
