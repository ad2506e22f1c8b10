//! The host's side: the order of [`streams`], the races of [`transfers`] and of the host's own loads and stores, and
//! the host's [`mistakes`]. Other processes are its [`peers`].

mod arrivals;
mod conflicts;
mod events;
mod flags;
pub mod footprint;
pub mod mistakes;
mod ordinary;
pub mod pattern;
pub mod peers;
mod slack;
pub mod streams;
pub mod transfers;

use std::collections::BTreeMap;

use lanedb_target::Trace;
use rustc_hash::{FxHashMap, FxHashSet};

use self::arrivals::Arrivals;
use self::flags::Flags;
use self::footprint::Footprints;
use self::mistakes::Unasked;
use self::pattern::Delivery;
use self::peers::Peers;
use self::transfers::Transfers;
use crate::publication::Knowledge;
use crate::{Freed, Usage};

/// What is kept about the host, besides the order of streams.
#[derive(Default)]
pub struct Host {
    pub transfers: Transfers,
    pub footprints: Footprints,
    /// By the ids of their allocations.
    pub deliveries: FxHashMap<u64, Delivery>,
    /// How many bytes have been copied from ordinary memory.
    copied: u64,
    unasked: Unasked,
    /// What is [freed and keeps its addresses](crate::Detector::retired), by address.
    pub retired: BTreeMap<u64, Freed>,
    /// The ids of the blocks of device `malloc` that went with a reset of their device.
    reset_blocks: FxHashSet<u64>,
    /// Where the blocks were allocated that have outlived their code, by their callers.
    block_sites: FxHashMap<Vec<u64>, Trace>,
    /// What kernels have published to it through the flags that it has polled.
    knowledge: Knowledge,
    /// The flags that it has not been seen to read.
    unseen: Flags,
    may_poll_unseen: bool,
    arrivals: Arrivals,
    peers: Peers,
    /// The last page that was asked about, until anything happens that could change the answer.
    last_page: Option<(u64, Usage)>,
}

impl Host {
    pub fn retired_at(&self, address: u64) -> Option<&Freed> {
        self.retired.range(..=address).next_back().map(|(_, freed)| freed).filter(|it| it.allocation.holds(address, 1))
    }

    /// Drops its part in the publications, which start afresh.
    pub fn forget_publications(&mut self) {
        (self.knowledge, self.unseen, self.arrivals) = Default::default();
    }
}
