//! Breakpoints, run control and frames.
//!
//! A front end makes a [`Debugger`], gives it commands, and [waits](Debugger::wait) for its [`Notice`]s. Only a call of
//! one of the program's functions blocks while the program runs, so a front end can serve its user meanwhile.
//!
//! `debugger` has what belongs to the whole session, and the commands. `inferior` has what belongs to one program.

mod breakpoint;
mod debugger;
mod error;
mod ids;
mod inferior;
mod module;
mod notice;
mod settings;

pub use breakpoint::{
    Breakpoint, BreakpointKind, BreakpointRequest, Catch, CodeLocation, Hit, HitDetail, Incident, Location,
    LocationSpec, WatchRequest, Watchpoint,
};
pub use debugger::{
    ApiError, Backends, Clues, CoreSummary, Debugger, InferiorInfo, LastWrite, Runtime, Wakeup, WaveGroup,
};
pub use error::{Error, InvalidCondition, Result, Unresolved};
pub use ids::{InferiorId, Selection};
pub use inferior::launches::LaunchSite;
pub use inferior::{Frame, Movement, Thread};
pub use lanedb_target::{
    Activity, Agent, Architecture, Dim3, Dispatch, ExitStatus, HistoryOptions, HistoryStatus, Instruction, ModuleKind,
    Queue, RegisterInfo, RegisterKind, Signal, WatchKind, WavePosition, Writer,
};
pub use lanedb_target::{plain_words, saved_text, signal_name};
pub use module::LoadedModule;
pub use notice::{Cause, Notice, Returned, Stop, Unbound, VforkEnd, Warning};
pub use settings::{Handling, SchedulerLocking, Settings, SignalTable, SkipPattern, SkipRule, signal_number};
