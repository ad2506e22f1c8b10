//! The traces that atomics, volatile accesses and fences leave in AMD's machine code.

use lanedb_amdgcn::{Access, Architecture, Fence};
use lanedb_check::{Coherence, FenceSign};
use lanedb_machine::{AccessKind, Space};

use crate::Kernel;

/// Whether the kernel's atomic stores and device-wide releases differ from ordinary stores and waits. The caches of
/// gfx90a write through, so there they don't.
pub(crate) fn shows_releases(kernel: &Kernel) -> bool {
    kernel.object.chip() != Architecture::Gfx90a
}

pub(crate) fn coherence(kernel: &Kernel, access: &Access<'_>) -> Coherence {
    let policy = access.policy;
    match (shows_releases(kernel), policy.sc0, policy.sc1) {
        (_, false, _) if (access.kind, access.space) == (AccessKind::Atomic, Space::Global) => Coherence::WriteOnly,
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
        Fence::Invalidate => FenceSign::Invalidate,
        Fence::Wait { vector: true, .. } => FenceSign::Drain,
        Fence::Wait { .. } => FenceSign::Possible,
    }
}
