//! Device `free`. Each block of device `malloc` is an allocation, so the other checks cover the rest of its life.

use lanedb_machine::{Address, Lane, LaneMask, Space};
use lanedb_target::{Finding, FindingKind, Party, Signal};

use crate::detector::Detector;
use crate::explain::{self, Spot};
use crate::races::thread_of;
use crate::stamp::Stamp;
use crate::tally::Failure;
use crate::{AccessKind, Cause, MemoryKind, Misuse, WaveView};

impl Detector {
    /// A lane is about to free `address`, which need not be a block's.
    pub fn will_free(&mut self, wave: &WaveView<'_>, lane: Lane, address: u64) -> Option<Signal> {
        let run = self.runs.iter_mut().find(|run| run.facts.dispatch.id == wave.dispatch)?;
        let (world, group, run) = (&mut self.world, run.groups.get_mut(&wave.group)?, &run.facts);
        if !world.looks_for_bugs(run) || group.waves[wave.index].misled.contains(lane) {
            return None;
        }
        let stack = world.sites.stack_of(&run.dispatch.module, wave);
        let thread = Some(run.dispatch.thread(wave.group, wave.index, lane));
        let culprit = Party { action: "free".into(), thread, trace: stack.trace };
        let (horizon, state) = (group.horizon(wave.index, run.floor), &mut group.waves[wave.index]);
        let (lanes, address) = (LaneMask::only(lane), Address::global(address));
        let found = self.buffers.find(address.offset).filter(|tracked| tracked.allocation.address == address.offset);
        let Some(block) = found.filter(|tracked| tracked.allocation.kind == MemoryKind::Block) else {
            let key = (FindingKind::ApiError, stack.id, 0);
            return world.report(Failure { key, lanes, counted: &mut state.counted, within_group: false }, || {
                let (explainer, cause) =
                    (world.explainer(), run.dispatch.memory.diagnose(address, 1, AccessKind::Store));
                let (message, buffer) = match &cause {
                    Cause::Memory { misuse: misuse @ Misuse::Freed(freed), .. } => (
                        format!("second free, {}", misuse.describe(address.offset, 1, &explainer)),
                        Some(explainer.buffer(&freed.allocation, Some(&freed.callers))),
                    ),
                    _ => (format!("free of {address}, which device malloc didn't give"), None),
                };
                Finding { address: Some(address), buffer, ..Finding::new(FindingKind::ApiError, message, culprit) }
            });
        };
        // It races as a write of the whole block would.
        let mut is_concurrent = |&(_, earlier): &(u64, Stamp)| {
            horizon.is_open(earlier) && !world.happens_before(earlier, run, state, (Space::Global, AccessKind::Store))
        };
        let mut accesses = block.contents.shadow.since(run.floor, 0..block.allocation.size, true);
        let (offset, earlier) = accesses.find(&mut is_concurrent)?;
        let (site, other) =
            (&world.sites[earlier.site()], thread_of(world.streams.dispatch_of(earlier.wave())?, earlier));
        let spot = Spot { address: Address::global(address.offset + offset), allocation: Some(&block.allocation) };
        let (key, within_group) = ((FindingKind::Race, stack.id, site.stack.id), horizon.is_in_group(earlier));
        world.report(Failure { key, lanes, counted: &mut state.counted, within_group }, || {
            world.explainer().race(culprit, explain::party(site, other), spot)
        })
    }
}
