//! Moves between lanes, and between a lane and a scalar register.

use crate::Wave;
use crate::execute::{Context, Flow, Step, each_lane};

fn read_lane(wave: &mut Wave, step: &Step, lane: u32) -> Flow {
    wave.set_sgpr(step.scalar_result, wave.vgprs[usize::from(step.sources[0].row)][step.lane(lane)]);
    Flow::Next
}

pub fn read(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    read_lane(wave, step, step.scalar(wave, 1))
}

/// Reads lane 0 if none is active.
pub fn read_first(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    read_lane(wave, step, wave.exec().0.trailing_zeros())
}

pub fn write(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let (value, lane) = (step.scalar(wave, 0), step.scalar(wave, 1));
    wave.vgprs[usize::from(step.result.row)][step.lane(lane)] = value;
    Flow::Next
}

pub fn swap(wave: &mut Wave, step: &Step, _: &mut Context<'_, '_>) -> Flow {
    let lanes = wave.exec().0;
    if let Ok([a, b]) = wave.vgprs.get_disjoint_mut([step.result.row.into(), usize::from(step.sources[0].row)]) {
        each_lane(lanes).for_each(|lane| std::mem::swap(&mut a[lane], &mut b[lane]));
    }
    Flow::Next
}
