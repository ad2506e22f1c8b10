//! The flags through which the host and kernels order each other with no call, and what the host learns from them.

use lanedb_target::{AtomicOperation, FenceScope, Role};
use rustc_hash::FxHashMap;

use super::transfers::{Kind, Transfer};
use crate::publication::{Knowledge, Location};
use crate::sites::{Class, Site};
use crate::stamp::Serial;
use crate::world::World;
use crate::{AccessKind, Coherence, Dispatch, Point, Polling, QueueId};

/// Some flags that have been set: what was published through them, and the last operation of each queue that set one.
#[derive(Default)]
pub struct Flags {
    pub knowledge: Knowledge,
    operations: FxHashMap<QueueId, u64>,
}

/// Whether a kernel's access is of the kind that sets or polls a flag.
pub fn is_signal(site: &Site, dispatch: &Dispatch) -> bool {
    match site.shape.kind {
        AccessKind::Load => site.class != Class::Plain,
        AccessKind::Store => {
            site.class == Class::Atomic
                || site.shape.coherence != Coherence::Ordinary
                || (site.class == Class::Flag && !dispatch.shows_releases)
        }
        // Any other atomic is as likely to be adding up a result.
        AccessKind::Atomic => {
            site.shape.after_fence
                || site.release == Some(FenceScope::Device)
                || matches!(site.stack.trace.role, Role::Atomic { operation: AtomicOperation::Exchange, .. })
        }
    }
}

/// Whether a kernel's access and a transfer are the two sides of a flag, and so are meant to be unordered.
pub fn share_a_flag(site: &Site, dispatch: &Dispatch, transfer: &Transfer) -> bool {
    match (transfer.kind, site.shape.kind) {
        (Kind::Allocation | Kind::Free, _) => false,
        _ if is_signal(site, dispatch) => true,
        _ if !transfer.is_narrow() => false,
        (Kind::Copy | Kind::Store, kind) => kind == AccessKind::Atomic,
        (Kind::Host { polling, is_concurrent }, AccessKind::Atomic) => {
            polling >= Polling::Maybe || (transfer.writes && is_concurrent)
        }
        // Where a volatile store looks like any other, the host's loop is all that there is to go by.
        (Kind::Host { polling, .. }, AccessKind::Store) => {
            let is_plain =
                dispatch.shows_releases || dispatch.shows_volatile_stores && site.stack.trace.role == Role::Plain;
            !transfer.writes && polling >= if is_plain { Polling::Surely } else { Polling::Maybe }
        }
        (Kind::Host { .. }, AccessKind::Load) => false,
    }
}

/// Whether `reader` is the host waiting for the flag that `writer` sets.
pub fn polls(reader: &Transfer, writer: &Transfer) -> bool {
    let least = match writer.kind {
        Kind::Store if writer.is_narrow() => Polling::Unlikely,
        Kind::Copy if writer.is_narrow() => Polling::Maybe,
        Kind::Store | Kind::Copy => Polling::Surely,
        _ => return false,
    };
    matches!(reader.kind, Kind::Host { polling, .. } if polling >= least) && !reader.writes && reader.is_narrow()
}

impl World {
    /// The host has read the flag that an operation set: if that is a dispatch, by this wave at this address.
    pub(super) fn see_flag(&mut self, end: Point, setter: Option<(Serial, u64)>) {
        self.host.knowledge = self.with_published(self.host.knowledge, setter);
        self.streams.glimpse(end, self.time);
        self.host.last_page = None;
    }

    /// Such a flag has been set where the host can read it.
    pub(super) fn set_flag(&mut self, end: Point, setter: Option<(Serial, u64)>) {
        self.share_flag(end.queue);
        if self.host.may_poll_unseen {
            return self.see_flag(end, setter);
        }
        self.host.unseen.knowledge = self.with_published(self.host.unseen.knowledge, setter);
        self.host.unseen.operations.insert(end.queue, end.count);
    }

    /// Takes the host to have read every flag that has been set.
    pub(super) fn see_all_flags(&mut self) {
        let Flags { knowledge, operations } = std::mem::take(&mut self.host.unseen);
        self.host.knowledge = self.publications.join(self.host.knowledge, knowledge);
        operations.into_iter().for_each(|(queue, count)| self.see_flag(Point { queue, count }, None));
    }

    pub(super) fn with_published(&mut self, knowledge: Knowledge, setter: Option<(Serial, u64)>) -> Knowledge {
        let locations =
            setter.into_iter().flat_map(|(wave, address)| [Location::Global(address), Location::StoresOf(wave)]);
        locations.fold(knowledge, |knowledge, location| self.publications.acquire(location, knowledge))
    }
}
