//! Breakpoints, run control and frames.
//!
//! A front end makes a [`Debugger`], gives it commands, and [waits](Debugger::wait) for its [`Notice`]s. No command
//! blocks until the program stops, so a front end can serve its user meanwhile.

mod activity;
mod breakpoints;
mod checks;
mod code;
mod context;
mod control;
mod debugger;
mod error;
mod gpus;
mod history;
mod jit;
mod lifecycle;
mod modules;
mod notice;
mod process;
mod program;
mod settings;
mod siginfo;
mod signals;
mod skip;
mod stack;
mod threads;
mod wave_name;
mod work_item;

pub use activity::WaveGroup;
pub use breakpoints::{
    ApiError, Breakpoint, BreakpointKind, BreakpointRequest, CodeLocation, Location, LocationSpec, Unresolved,
    WatchRequest, Watchpoint,
};
pub use control::{Movement, Wakeup};
pub use debugger::{Backends, Debugger};
pub use error::{Error, Result};
pub use history::LastWrite;
pub use lanedb_target::{
    Activity, Agent, Architecture, Dim3, Dispatch, ExitStatus, HistoryOptions, HistoryStatus, Instruction, ModuleKind,
    Queue, RegisterInfo, RegisterKind, Signal, WatchKind, WavePosition, Writer,
};
pub use lanedb_target::{plain_words, saved_text};
pub use notice::{Cause, Hit, HitDetail, Notice, Returned, Stop};
pub use process::LoadedModule;
pub use settings::{SchedulerLocking, Settings};
pub use signals::{Handling, SignalTable, signal_description, signal_name, signal_number};
pub use skip::SkipPattern;
pub use stack::Frame;
pub use threads::{Selection, Thread};
pub use work_item::WorkItemSpec;
