//! Watchpoints: an expression, the memory that it depends on, and its last value.

use lanedb_expr::{Evaluator, Expression, LexicalScope, Value};
use lanedb_machine::{Address, Lane};
use lanedb_target::{WatchId, WatchKind};

use crate::error::{Error, Result};
use crate::ids::{Depth, TargetId, ThreadKey};

/// What to watch.
#[derive(Clone, Debug)]
pub struct WatchRequest {
    /// The expression, with the names that the selected frame sees.
    pub expression: Expression,
    /// Which accesses count.
    pub kind: WatchKind,
    /// Whether to watch the memory that it names now, whatever becomes of its variables.
    pub by_location: bool,
}

/// A breakpoint on memory.
#[derive(Clone, Debug)]
pub struct Watchpoint {
    /// What was asked for.
    pub request: WatchRequest,
    /// The object that a watchpoint by location is fixed to.
    pub(crate) object: Option<Value>,
    /// Where its names are looked up.
    pub(crate) place: Option<LexicalScope>,
    /// The lane that it was set in, whose shared and private memory it means.
    pub(crate) owner: Option<(ThreadKey, Lane)>,
    /// The frame whose variables it names.
    pub(crate) scope: Option<WatchScope>,
    /// `None` while it can't be read.
    pub(crate) value: Option<Value>,
    pub(crate) ranges: Vec<(Address, u64)>,
    pub(crate) inserted: Vec<(TargetId, WatchId)>,
    pub(crate) is_software: bool,
    /// Whether it has depended on a register, so that it is read after every instruction of its owner.
    pub(crate) in_registers: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct WatchScope {
    pub(crate) depth: Depth,
    pub(crate) return_address: Option<u64>,
}

/// What an expression is now, and the memory that makes it so.
pub(crate) struct Reading {
    pub(crate) in_registers: bool,
    pub(crate) value: Option<Value>,
    pub(crate) ranges: Vec<(Address, u64)>,
}

impl Watchpoint {
    /// Whether it makes the host run one instruction at a time, for want of debug registers or of an address.
    pub fn is_software(&self) -> bool {
        self.is_software
    }

    /// The thread and address at which its frame will have returned.
    pub(crate) fn scope_end(&self) -> Option<(ThreadKey, u64)> {
        Some((self.owner?.0, self.scope?.return_address?))
    }

    pub(crate) fn read(&self, evaluator: &Evaluator<'_>) -> Result<Reading> {
        if let Some(object) = &self.object {
            let ranges = object.address().zip(object.ty().size()).into_iter().collect();
            return Ok(Reading { value: evaluator.fetch(object).ok(), ranges, in_registers: false });
        }
        let watched = evaluator.watch(&self.request.expression)?;
        if watched.in_registers && self.request.kind != WatchKind::Write {
            return Err(Error::WatchedRegister);
        }
        Ok(Reading { value: watched.value.ok(), ranges: watched.ranges, in_registers: watched.in_registers })
    }
}
