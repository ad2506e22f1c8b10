//! The traces that atomics, volatile accesses and fences leave in AMD's machine code.

use lanedb_amdgcn::{Access, CachePolicy, Family, Fence, Generation, Scope};
use lanedb_check::{Coherence, FenceSign};
use lanedb_machine::{AccessKind, Space};

use crate::Kernel;

/// Whether the kernel's atomic stores and device-wide releases differ from ordinary stores and waits. Only gfx942 and
/// gfx950 have a cache to write back: the others write through to one that the whole device shares.
pub(crate) fn shows_releases(kernel: &Kernel) -> bool {
    matches!(kernel.subtarget.architecture.family(), Family::Cdna3 | Family::Cdna4)
}

pub(crate) fn shows_volatile_stores(kernel: &Kernel) -> bool {
    shows_releases(kernel)
        || matches!(kernel.subtarget.architecture.generation(), Generation::Gfx11 | Generation::Gfx12)
}

pub(crate) fn coherence(kernel: &Kernel, access: &Access<'_>) -> Coherence {
    let CachePolicy { sc0, sc1, non_temporal, scope, .. } = access.policy;
    if !sc0 && (access.kind, access.space) == (AccessKind::Atomic, Space::Global) {
        return Coherence::WriteOnly;
    }
    match kernel.subtarget.architecture.generation() {
        Generation::Gfx12 => match scope {
            Scope::Unit => Coherence::Ordinary,
            Scope::Engine | Scope::Device => Coherence::Atomic,
            Scope::System => Coherence::VolatileOrAtomic,
        },
        _ if shows_releases(kernel) && sc0 != sc1 => Coherence::Atomic,
        _ if shows_releases(kernel) && sc0 => Coherence::VolatileOrAtomic,
        // gfx11 marks a volatile store with `dlc` alone.
        generation if !non_temporal && (sc0 || sc1 && generation == Generation::Gfx11) => Coherence::VolatileOrAtomic,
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
        Fence::Wait { .. } | Fence::Group => FenceSign::Possible,
    }
}
