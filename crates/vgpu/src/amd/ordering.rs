//! The traces that atomics, volatile accesses and fences leave in AMD's machine code.

use lanedb_amdgcn::{Access, Architecture, Fence, LOCAL_APERTURE, PRIVATE_APERTURE};
use lanedb_check::{Coherence, FenceSign};
use lanedb_machine::{Address, Space};

use crate::Kernel;

/// Whether the kernel's atomic stores and device-wide releases differ from ordinary stores and waits. The caches of
/// gfx90a write through, so there they don't.
pub(crate) fn shows_releases(kernel: &Kernel) -> bool {
    kernel.object.code.architecture() != Architecture::Gfx90a
}

pub(crate) fn coherence(kernel: &Kernel, access: &Access<'_>) -> Coherence {
    let policy = access.policy;
    match (shows_releases(kernel), policy.sc0, policy.sc1) {
        (true, true, true) => Coherence::VolatileOrAtomic,
        (true, true, false) | (true, false, true) => Coherence::Atomic,
        (false, true, _) if !policy.non_temporal => Coherence::VolatileOrAtomic,
        _ => Coherence::Ordinary,
    }
}

pub(crate) fn fence_sign(kernel: &Kernel, fence: Fence) -> FenceSign {
    match fence {
        Fence::WriteBack => FenceSign::Certain,
        // Only the acquiring half of a whole fence shows, so it stands for both.
        Fence::Invalidate if !shows_releases(kernel) => FenceSign::Certain,
        _ => FenceSign::Possible,
    }
}

/// A negative index into shared or private memory takes a generic pointer out of its window. This gives the address
/// that was meant, with the wrap-around that a 32-bit one would have.
pub(crate) fn intended_address(address: Address) -> Address {
    const NEAR: u64 = 1 << 31;
    let windows = [(LOCAL_APERTURE, Space::Local), (PRIVATE_APERTURE, Space::PrivateLane)];
    let below = windows.into_iter().find(|&(start, _)| (start - NEAR..start).contains(&address.offset));
    below.map_or(address, |(_, space)| Address::new(space, address.offset & u64::from(u32::MAX)))
}
