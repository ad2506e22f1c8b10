//! What is kept for a dispatch, a group and a wave while they run.

use std::ops::Range;
use std::sync::Arc;

use lanedb_machine::{Lane, LaneMask};
use lanedb_target::{FenceScope, GridThread, WavePosition};
use rustc_hash::FxHashMap;

use crate::barriers::Barriers;
use crate::buffers::Contents;
use crate::host::footprint::Footprint;
use crate::publication::{Knowledge, Publications, Search};
use crate::sites::SiteId;
use crate::stamp::{CLOCK_LIMIT, Clock, Horizon, SERIAL_LIMIT, Serial};
use crate::tally::Counted;
use crate::unwritten::Suspect;
use crate::written::Written;
use crate::{Dispatch, Fault};

pub struct Run {
    pub facts: RunFacts,
    pub groups: FxHashMap<u64, Box<Group>>,
}

pub struct RunFacts {
    pub dispatch: Arc<Dispatch>,
    pub first_wave: Serial,
    /// See [`Horizon::floor`].
    pub floor: Serial,
    /// Whether there is any copy, or access by the host, that it is not after.
    pub meets_transfers: bool,
    pub footprint: Footprint,
    /// Whether its kernel is one to report on. Others are followed only for what they write and publish.
    pub is_checked: bool,
    /// Loads of unwritten bytes that may prove to be padding.
    pub suspects: FxHashMap<SiteId, Suspect>,
    /// Once a wave has trapped: how many more accesses the others may make.
    pub grace: Option<u64>,
}

impl Run {
    /// Whether a fault may be due to a value that a bad load made up.
    pub fn is_misled(&self, fault: &Fault) -> bool {
        let group =
            self.groups.values().find(|group| self.facts.dispatch.coordinates(group.number) == fault.position.group);
        group.is_some_and(|group| fault.lanes.0 & !group.waves[fault.position.wave as usize].misled.0 == 0)
    }
}

#[derive(Default)]
pub struct Group {
    pub number: u64,
    /// Its waves' serials. It is empty in a grid too large to have them, whose races aren't looked for.
    pub serials: Range<Serial>,
    pub clock: Clock,
    barrier: Clock,
    pub waves: Vec<Wave>,
    pub shared: Contents,
    pub barriers: Barriers,
}

#[derive(Default)]
pub struct Wave {
    /// What it is after, through fences and atomics.
    pub knowledge: Knowledge,
    pub search: Search,
    /// What its last fence of each scope covered.
    pub fenced_for_group: Knowledge,
    pub fenced_for_device: Knowledge,
    /// Whether it has run a fence of the program's own.
    pub has_fenced: bool,
    /// Whether `knowledge` covers its own accesses, so that a fence adds nothing.
    pub is_covered: bool,
    /// Lanes that a bad load gave a made-up value, whose later failures may be due to that.
    pub misled: LaneMask,
    pub bad_accesses: u32,
    pub counted: Counted,
    /// Its count of instructions at its last access, and which of that instruction's it was.
    pub instruction: Option<(u64, u8)>,
}

impl Wave {
    pub fn has_nothing_to_publish(&self) -> bool {
        (self.fenced_for_group, self.fenced_for_device) == Default::default()
    }
}

impl Group {
    /// Makes this, which may be a group that has ended, a new one.
    pub fn begin(&mut self, run: &RunFacts, number: u64) {
        let waves = run.dispatch.waves_per_group();
        let first = u64::from(run.first_wave) + number * waves;
        self.serials =
            if first + waves < SERIAL_LIMIT.into() { first as Serial..(first + waves) as Serial } else { 0..0 };
        (self.number, self.clock, self.barrier) = (number, 0, 0);
        self.waves.clear();
        self.waves.resize_with(waves as usize, Wave::default);
        // The shadow stays: stamps of other groups are never open in shared memory.
        self.shared.written = Written::none(run.dispatch.shared_size.into());
        self.barriers.reset(waves as usize);
    }

    pub fn horizon(&self, wave: usize, floor: Serial) -> Horizon {
        Horizon { wave: self.serials.start + wave as Serial, group: self.serials.clone(), barrier: self.barrier, floor }
    }

    pub fn fence(&mut self, index: usize, scope: FenceScope, publications: &mut Publications) {
        if !self.waves[index].is_covered {
            let (serial, clock) = (self.serials.start + index as Serial, self.advance());
            let mut knowledge = self.waves[index].knowledge;
            if self.barrier > 0 {
                knowledge = publications.cover(knowledge, self.serials.clone(), self.barrier);
            }
            self.waves[index].knowledge = publications.cover(knowledge, serial..serial + 1, clock);
        }
        let wave = &mut self.waves[index];
        (wave.is_covered, wave.fenced_for_group) = (true, wave.knowledge);
        if scope == FenceScope::Device {
            wave.fenced_for_device = wave.knowledge;
        }
    }

    /// Every wave is now after all that any did, and publishes what any has fenced.
    pub fn pass_barrier(&mut self, publications: &mut Publications) {
        self.barrier = self.advance();
        let (mut knowledge, mut fenced, mut has_fenced) = Default::default();
        for wave in &self.waves {
            knowledge = publications.join(knowledge, wave.knowledge);
            fenced = publications.join(fenced, wave.fenced_for_device);
            has_fenced |= wave.has_fenced;
        }
        for wave in &mut self.waves {
            (wave.knowledge, wave.fenced_for_device) = (knowledge, fenced);
            (wave.has_fenced, wave.is_covered) = (has_fenced, false);
        }
    }

    fn advance(&mut self) -> Clock {
        self.clock = CLOCK_LIMIT.min(self.clock + 1);
        self.clock
    }
}

pub fn thread_at(position: &WavePosition, lane: Lane) -> GridThread {
    GridThread { dispatch: position.dispatch, block: position.group, thread: position.work_item(lane) }
}
