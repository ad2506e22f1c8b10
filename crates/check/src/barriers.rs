//! Whether the threads of a group agree about its barriers.
//!
//! A thread that returns early skips every later barrier, and that is allowed. Compilers lay branches out in any
//! order, so whether a thread uses memory *after* a barrier that it skipped is judged by their places in the source.

use std::cmp::Ordering;

use lanedb_machine::{Lane, LaneMask};

use crate::sites::{CallStack, SiteId, Sites};

/// Some threads of one wave, and where they were.
#[derive(Clone, Debug)]
pub struct Threads {
    pub wave: usize,
    pub lanes: LaneMask,
    pub stack: CallStack,
}

/// A disagreement.
#[derive(Clone, Debug)]
pub struct Divergence {
    /// Threads that waited at the barrier.
    pub waiters: Threads,
    /// Threads that didn't, and where they went on to.
    pub strays: Threads,
    pub instead: Instead,
}

/// What threads did in place of waiting at a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instead {
    Accessed(SiteId),
    WaitedElsewhere,
}

#[derive(Clone, Default)]
struct WaveRecord {
    /// For each barrier that some lanes were the first to skip: those that waited there, and those lanes.
    skips: Vec<(Threads, LaneMask)>,
    skipped: u64,
    /// Its last access since it passed a barrier.
    last_access: Option<(SiteId, LaneMask)>,
    has_ended: bool,
    /// How often it has reached each barrier.
    arrivals: Vec<(u64, u64)>,
}

#[derive(Default)]
pub struct Barriers {
    waves: Vec<WaveRecord>,
    /// The first to arrive at the barrier that waves now wait at.
    waiting: Option<Threads>,
    /// The accesses that waves have come to a barrier from. What is no later than these may be the rest of a loop.
    approaches: Vec<SiteId>,
    /// The first two waves that met at different barriers.
    mismatch: Option<[Threads; 2]>,
}

impl Barriers {
    pub fn reset(&mut self, waves: usize) {
        self.waves.clear();
        self.waves.resize(waves, WaveRecord::default());
        self.approaches.clear();
        (self.waiting, self.mismatch) = (None, None);
    }

    #[inline]
    pub fn accessed(&mut self, wave: usize, site: SiteId, lanes: LaneMask, sites: &Sites) -> Option<Divergence> {
        let record = &mut self.waves[wave];
        record.last_access = Some((site, lanes));
        if record.skipped & lanes.0 == 0 {
            return None;
        }
        let stack = &sites[site].stack;
        record.skips.iter().find_map(|(waiters, skipped)| {
            // A store on the way out and one after the barrier may be merged, and the result has no line.
            let has_rejoined = waiters.lanes.0 & lanes.0 != 0 && !stack.trace.approximate;
            let strays = Threads { wave, lanes: LaneMask(skipped.0 & lanes.0), stack: stack.clone() };
            (!strays.lanes.is_empty() && (has_rejoined || is_after(stack, &waiters.stack))).then(|| Divergence {
                waiters: waiters.clone(),
                strays,
                instead: Instead::Accessed(site),
            })
        })
    }

    /// `arrivals` reach a barrier, in a wave whose threads are in the lanes `used`.
    pub fn reached(&mut self, arrivals: Threads, used: LaneMask) -> Option<Divergence> {
        let record = &mut self.waves[arrivals.wave];
        if let Some((site, _)) = record.last_access.take().filter(|(site, _)| !self.approaches.contains(site)) {
            self.approaches.push(site);
        }
        match record.arrivals.iter_mut().find(|(stack, _)| *stack == arrivals.stack.id) {
            Some((_, count)) => *count += 1,
            None => record.arrivals.push((arrivals.stack.id, 1)),
        }
        if arrivals.lanes.is_empty() {
            return None;
        }
        let late = record.skips.iter().find(|(_, skipped)| skipped.0 & arrivals.lanes.0 != 0);
        let divergence = late.map(|(waiters, skipped)| Divergence {
            waiters: waiters.clone(),
            strays: Threads { lanes: LaneMask(skipped.0 & arrivals.lanes.0), ..arrivals.clone() },
            instead: Instead::WaitedElsewhere,
        });
        let absent = used.0 & !arrivals.lanes.0 & !record.skipped;
        if absent != 0 {
            record.skips.push((arrivals.clone(), LaneMask(absent)));
            record.skipped |= absent;
        }
        match &self.waiting {
            None => self.waiting = Some(arrivals),
            Some(first) if first.stack.id == arrivals.stack.id => {}
            Some(first) => drop(self.mismatch.get_or_insert([first.clone(), arrivals])),
        }
        divergence
    }

    pub fn ended(&mut self, wave: usize) {
        self.waves[wave].has_ended = true;
    }

    /// The barrier lets its waves go. Gives the waves that have ended since the last one, and had gone past this.
    pub fn released(&mut self, sites: &Sites) -> Vec<Divergence> {
        let Some(waiters) = self.waiting.take() else { return Vec::new() };
        let ended = self.waves.iter_mut().enumerate().filter(|(_, record)| record.has_ended);
        let last_accesses = ended.filter_map(|(wave, record)| Some((wave, record.last_access.take()?)));
        let divergence = |(wave, (site, lanes)): (usize, (SiteId, LaneMask))| {
            let stack = &sites[site].stack;
            let is_in_loop = self.approaches.iter().any(|&approach| {
                approach == site || sites[approach].stack.trace.source_order(&stack.trace).is_some_and(Ordering::is_ge)
            });
            (is_after(stack, &waiters.stack) && !is_in_loop).then(|| Divergence {
                waiters: waiters.clone(),
                strays: Threads { wave, lanes, stack: stack.clone() },
                instead: Instead::Accessed(site),
            })
        };
        last_accesses.filter_map(divergence).collect()
    }

    /// Two waves that met at different barriers. The one to blame is the one that they reached unequally often, which
    /// shows best once the group has ended, or else the first in the source.
    pub fn take_mismatch(&mut self) -> Option<Divergence> {
        let [mut waiters, mut strays] = self.mismatch.take()?;
        let is_uneven = |stack: &CallStack| {
            let count = |wave: usize| self.waves[wave].arrivals.iter().find(|(id, _)| *id == stack.id);
            count(waiters.wave) != count(strays.wave)
        };
        let blames_second = match (is_uneven(&waiters.stack), is_uneven(&strays.stack)) {
            (first, second) if first != second => second,
            _ => is_after(&waiters.stack, &strays.stack),
        };
        if blames_second {
            std::mem::swap(&mut waiters, &mut strays);
        }
        Some(Divergence { waiters, strays, instead: Instead::WaitedElsewhere })
    }
}

impl Threads {
    pub fn first_lane(&self) -> Lane {
        self.lanes.first().unwrap_or(0)
    }
}

fn is_after(stack: &CallStack, other: &CallStack) -> bool {
    stack.trace.source_order(&other.trace) == Some(Ordering::Greater)
}
