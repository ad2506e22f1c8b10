//! Catching kernel launches: a breakpoint at the start of a kernel's body that only the grid's first wave hits.

use std::sync::Arc;

use lanedb_target::{Binary, Builtin, Condition, Number};

use crate::ids::ThreadKey;
use crate::inferior::process::Process;

/// `filter`, narrowed to the first wave of the first group.
pub(super) fn in_first_wave(filter: Option<Arc<Condition>>) -> Arc<Condition> {
    let any_bit = (0..3).fold(Condition::Builtin(Builtin::Wave), |bits, axis| {
        Condition::Binary(Binary::BitOr, bits.into(), Condition::Builtin(Builtin::BlockIdx(axis)).into())
    });
    let first = Condition::Binary(Binary::Equal(Number::Unsigned), any_bit.into(), Condition::Constant(0).into());
    Arc::new(
        filter.into_iter().fold(first, |first, rest| Condition::And(first.into(), Arc::unwrap_or_clone(rest).into())),
    )
}

impl Process {
    pub(super) fn is_first_wave(&self, thread: ThreadKey) -> bool {
        let position = self.target(thread.target).thread_info(thread.id).ok().and_then(|info| info.position);
        position.is_some_and(|position| position.wave == 0 && position.group == [0; 3])
    }
}
