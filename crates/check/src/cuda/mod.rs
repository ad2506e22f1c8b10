//! CUDA's rules, where they are stricter than those of the chip that runs it: a warp's threads aren't in lockstep, each
//! must be in the mask that it gives a `_sync` function, and every access is aligned.
//!
//! The instructions show neither masks nor types, so `lanedb nvcc` makes the code store those in a variable.

mod warp;

use lanedb_machine::{Address, Lane, LaneMask, Space};
use lanedb_target::{Finding, FindingKind, Role};

pub use warp::Warp;

use crate::access::{Inspection, Stretch};
use crate::explain::{self, Spot};
use crate::shadow::Effect;
use crate::sites::Class;
use crate::stamp::Stamp;
use crate::{Allocation, Module, Variable};
use warp::Touch;

/// The variable that a code object has if it was compiled from CUDA. The toolchain's `lanedb/warp.h` defines it.
pub const CUDA_SIGNALS: &str = "__lanedb_cuda_signals";

/// The bytes in each of its slots. The first word takes a mask, and the others a misaligned address and its alignment.
const SLOT: u64 = 64;

/// Set in the addresses of shared memory, to keep them apart from global ones.
const SHARED: u64 = 1 << 63;

pub fn signals_of(module: &Module) -> Option<Variable> {
    module.variables.iter().find(|(name, _)| name == CUDA_SIGNALS).map(|&(_, variable)| variable)
}

/// CUDA's message for a failed assertion as it is for every thread, with `mark` before the condition.
pub fn without_thread(message: &str, mark: &str) -> Option<String> {
    let (place, rest) = message.split_once(": block: [")?;
    Some(format!("{place}{mark}{}'", rest.split_once("] Assertion ")?.1.rsplit_once('`')?.0))
}

impl Inspection<'_> {
    /// Acts on an access of CUDA code. Returns whether it is only a signal, and none of the program's.
    pub fn apply_cuda_rules(&mut self, signals: Variable) -> bool {
        let access = self.access;
        let Some(first) = access.lanes.first() else { return false };
        let offset = access.addresses[first as usize].wrapping_sub(signals.address);
        let is_signal = access.space == Space::Global && offset < signals.size;
        let word = |lane: Lane, index: usize| access.stored[index][lane as usize];
        if !is_signal {
            // Wider accesses may be several that the compiler has merged.
            let alignment = u64::from(access.size.min(4));
            let is_own =
                access.space != Space::PrivateLane && self.world.sites[self.site].stack.trace.role != Role::Library;
            if is_own && alignment.is_power_of_two() {
                let lanes = access.lanes.iter().filter(|&lane| access.addresses[lane as usize] & (alignment - 1) != 0);
                self.report_misaligned(lanes.collect(), |lane| (access.addresses[lane as usize], alignment));
            }
        } else if offset.is_multiple_of(SLOT) {
            self.meet(|lane| word(lane, 0));
        } else if access.size == 16 {
            let address = |lane| u64::from(word(lane, 0)) | u64::from(word(lane, 1)) << 32;
            self.report_misaligned(access.lanes, |lane| (address(lane), word(lane, 2).into()));
        }
        is_signal
    }

    /// `of` gives a lane's address and the alignment that it lacks.
    fn report_misaligned(&mut self, lanes: LaneMask, of: impl Fn(Lane) -> (u64, u64)) {
        let Some(lane) = lanes.first().filter(|_| self.world.looks_for_bugs(self.run)) else { return };
        let ((address, alignment), thread, site) = (of(lane), self.thread(lane), self.site);
        let allocation = self.run.dispatch.memory.find(address);
        // Shared memory's offsets are the low bits of its generic addresses.
        let address = if allocation.is_some() {
            Address::global(address)
        } else {
            Address::new(Space::Local, address as u32 as u64)
        };
        let spot = Spot { address, allocation: allocation.as_deref() };
        let is_known = allocation.is_some() || address.offset < self.run.dispatch.shared_size.into();
        self.report((FindingKind::Misaligned, 0), lanes, false, |world, explainer| {
            let culprit =
                lanedb_target::Party { action: "access".into(), ..explain::party(&world.sites[site], thread) };
            let message = format!("access to a type that must be aligned to {alignment} bytes");
            match Finding::new(FindingKind::Misaligned, message, culprit) {
                it if is_known => explainer
                    .about(spot, Finding { message: format!("{}, {}", it.message, explainer.spot(spot)), ..it }),
                it => it,
            }
        });
    }

    /// The active lanes call a `_sync` function, each with its own mask.
    fn meet(&mut self, mask_of: impl Fn(Lane) -> u32) {
        let (lanes, used, site) = (self.access.lanes, self.wave.used_lanes, self.site);
        self.group.waves[self.wave.index].warp.meet(lanes, used, self.wave.instructions, &mask_of);
        let outside: LaneMask = lanes.iter().filter(|&lane| mask_of(lane) >> lane & 1 == 0).collect();
        let Some(lane) = outside.first().filter(|_| self.world.looks_for_bugs(self.run)) else { return };
        let thread = self.thread(lane);
        self.report((FindingKind::BarrierDivergence, 0), outside, true, |world, _| {
            let culprit =
                lanedb_target::Party { action: "_sync call".into(), ..explain::party(&world.sites[site], thread) };
            let message = format!(
                "lane {lane} calls a _sync function with the mask {:#010x}, which leaves it out",
                mask_of(lane)
            );
            Finding::new(FindingKind::BarrierDivergence, message, culprit)
        });
    }

    /// Compares an access with those that the other threads of its warp have made since they last met, and keeps it.
    #[inline(never)]
    pub fn check_other_threads(&mut self, allocation: Option<&Allocation>, stretch: Stretch) {
        let (space, site, time) = (self.access.space, self.site, self.wave.instructions);
        let (class, effect) = (self.world.sites[site].class, self.world.sites[site].effect);
        let state = &mut self.group.waves[self.wave.index];
        // A thread can publish to its own warp through a fence and an atomic, as to any other.
        let is_ordering = matches!(self.world.sites[site].stack.trace.role, Role::Atomic { relaxed: false, .. });
        if (state.has_fenced || is_ordering) && matches!(class, Class::Atomic | Class::Poll) {
            return state.warp.clear();
        }
        // The compiler makes a load scalar only if nothing before it in the kernel may have written there.
        if self.access.scalar {
            return;
        }
        let mut conflicts = Vec::new();
        for part in stretch.split() {
            let start = part.address | if space == Space::Local { SHARED } else { 0 };
            let touch = Touch { site, lanes: part.lanes().0, time, writes: effect.writes() };
            let may_repeat = (class, effect) == (Class::Plain, Effect::Write);
            let is_repeat = may_repeat && self.leaves_unchanged(part, part.address..part.address + part.size);
            let warp = &mut self.group.waves[self.wave.index].warp;
            warp.access(start..start + part.size, touch, is_repeat, &mut |lane, other, site| {
                conflicts.push((part, lane, other, site))
            });
        }
        for (part, lane, other, earlier) in conflicts {
            let (ours, theirs) = (&self.world.sites[site], &self.world.sites[earlier]);
            // Thrust and CUB are AMD's here, and count on lockstep.
            let are_in_headers =
                self.run.signals.is_some() && ours.stack.trace.blamed > 0 && theirs.stack.trace.blamed > 0;
            if !ours.may_overlap(theirs) && !are_in_headers {
                self.is_suspicious = true;
                let spot = Spot { address: Address::new(space, part.address), allocation };
                let stamp =
                    Stamp::new(self.group.serials.start + self.wave.index as u64, self.group.clock, earlier, other);
                self.report_race(Stretch { first: lane, count: 1, ..part }, spot, (stamp, self.thread(other)), true);
            }
        }
    }
}
