//! Waits for earlier accesses. Those have all finished here, so only an observer can tell that a wait ran.

use super::control::{immediate, report_fence};
use super::{Context, Flow, Step};
use crate::{Fence, Generation, Wave};

/// The operand of `s_waitcnt`: how many accesses of each kind may still be under way.
pub struct Counters {
    pub vector: u16,
    pub export: u16,
    pub local: u16,
}

impl Counters {
    pub fn new(generation: Generation, immediate: u16) -> Counters {
        if generation >= Generation::Gfx11 {
            return Counters { vector: immediate >> 10, export: immediate & 7, local: immediate >> 4 & 63 };
        }
        Counters {
            vector: immediate & 15 | immediate >> 14 << 4,
            export: immediate >> 4 & 7,
            local: immediate >> 8 & if generation == Generation::Gfx9 { 15 } else { 63 },
        }
    }
}

pub fn wait(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    let counters = Counters::new(step.instruction.subtarget.generation(), immediate(step));
    report_fence(wave, step, context, Fence::Wait { vector: counters.vector == 0, local: counters.local == 0 })
}

/// A wait whose operand is one count.
pub fn wait_for<const VECTOR: bool, const LOCAL: bool>(
    wave: &mut Wave,
    step: &Step,
    context: &mut Context<'_, '_>,
) -> Flow {
    let drains = immediate(step) == 0;
    report_fence(wave, step, context, Fence::Wait { vector: VECTOR && drains, local: LOCAL && drains })
}

/// A wait whose operand has a count of vector accesses above one of accesses to shared memory.
pub fn wait_for_both(wave: &mut Wave, step: &Step, context: &mut Context<'_, '_>) -> Flow {
    let [local, vector] = immediate(step).to_le_bytes().map(|count| count & 63 == 0);
    report_fence(wave, step, context, Fence::Wait { vector, local })
}
