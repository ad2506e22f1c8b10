//! What CUDA and OpenCL code tells the checker, as its instructions show neither types nor the arguments of built-ins.
//!
//! lanedb's compiler makes the code store those in one variable. Where in a slot of it a store goes says what it means.
//!
//! | Offset | Stored | Meaning |
//! | --- | --- | --- |
//! | 0 | a mask | The lanes call a `_sync` function of CUDA's. |
//! | 4 | an offset | The next atomic is meant only for the two bytes there in its word. |
//! | 8 | | The lanes load it, and join it to what they have shuffled from outside their mask. |
//! | 16 | an address and an alignment | The one lacks the other. |
//! | 32 | two numbers | They are the next operands of the signal that follows. |
//! | 48 | a kind and a last operand | A signal of OpenCL's, as `toolchain/src/stages/evidence.rs` numbers them. |

use lanedb_machine::{AccessKind, Address, Lane, LaneMask, Space};
use lanedb_target::{Finding, FindingKind, Role};

use crate::access::Inspection;
use crate::cuda::CUDA_SIGNALS;
use crate::explain::{self, Spot};
use crate::{Module, Variable};

const OPENCL_SIGNALS: &str = "__lanedb_opencl_signals";

/// The bytes in each slot of either variable.
const SLOT: u64 = 64;

/// No signal has more.
const MOST_OPERANDS: usize = 6;

/// A number for each lane.
pub type Operand = [u64; LaneMask::WIDTH];

pub fn variable_of(module: &Module) -> Option<Variable> {
    module.variables.iter().find(|(name, _)| name == CUDA_SIGNALS || name == OPENCL_SIGNALS).map(|it| it.1)
}

impl Inspection<'_> {
    /// Acts on an access of code that has a variable for signals. Returns whether it is one, and none of the program's.
    pub fn read_signal(&mut self, signals: Variable) -> bool {
        let access = self.access;
        let Some(first) = access.lanes.first() else { return false };
        let offset = access.addresses[first as usize].wrapping_sub(signals.address);
        if access.space != Space::Global || offset >= signals.size {
            self.check_alignment();
            return false;
        }
        if access.kind == AccessKind::Store {
            self.verdict.skip = access.lanes;
        }
        let word = |lane: Lane, index: usize| access.stored[index][lane as usize];
        let number =
            |lane: Lane, index: usize| u64::from(word(lane, 2 * index)) | u64::from(word(lane, 2 * index + 1)) << 32;
        match (offset % SLOT, access.size) {
            (0, _) => self.meet(|lane| word(lane, 0)),
            (4, _) => {
                self.world.needs_turn(self.run);
                self.group.waves[self.wave.index].upper_halves =
                    Some(access.lanes.iter().filter(|&lane| word(lane, 0) >= 2).collect());
            }
            (8, _) => self.mark_undefined(),
            (16, 16) => self.report_misaligned(access.lanes, |lane| (number(lane, 0), number(lane, 1))),
            (32, 16) => {
                let operands = &mut self.group.waves[self.wave.index].operands;
                operands.truncate(MOST_OPERANDS - 2);
                operands.extend([0, 1].map(|index| std::array::from_fn(|lane| number(lane as Lane, index))));
            }
            (48, 16) => {
                let operands = std::mem::take(&mut self.group.waves[self.wave.index].operands);
                let last = |lane| number(lane, 1);
                match (number(first, 0), &operands[..]) {
                    (0, _) => self.announce_barrier(last(first)),
                    (1, _) => self
                        .begin_copy(|lane| operands.iter().map(|it| it[lane as usize]).chain([last(lane)]).collect()),
                    (2, _) => self.end_copy(),
                    (3, _) => self.wait_for_copies(last),
                    (4, [index, length]) => self.report_index(index[first as usize] as i64, length[first as usize]),
                    _ => {}
                }
            }
            _ => {}
        }
        true
    }

    /// The code itself tests types that need more than 4 bytes, as a wider access may be several that were merged.
    #[inline]
    fn check_alignment(&mut self) {
        let (access, alignment) = (self.access, u64::from(self.access.size.min(4)));
        let is_own =
            access.space != Space::PrivateLane && self.world.sites[self.site].stack.trace.role != Role::Library;
        let any_bits = || access.addresses.iter().fold(0, |all, address| all | address);
        if is_own && alignment.is_power_of_two() && any_bits() & (alignment - 1) != 0 {
            let lanes = access.lanes.iter().filter(|&lane| access.addresses[lane as usize] & (alignment - 1) != 0);
            self.report_misaligned(lanes.collect(), |lane| (access.addresses[lane as usize], alignment));
        }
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
                it if is_known => explainer.about(
                    spot,
                    Finding { message: format!("{}, {}", it.message, explainer.spot_of(spot, Some(thread))), ..it },
                ),
                it => it,
            }
        });
    }
}
