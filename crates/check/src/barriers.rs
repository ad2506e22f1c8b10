//! Whether the threads of a group agree about its barriers.
//!
//! A thread that returns early skips every later barrier, and that is allowed. Compilers lay branches out in any
//! order, so whether a thread uses memory *after* a barrier that it skipped is judged by their places in the source.
//!
//! The hardware counts waves, whichever barrier instruction each is at. So whole waves with different jobs may meet at
//! different ones, as long as they arrive equally often.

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

#[derive(Default)]
struct WaveRecord {
    /// For each barrier that some lanes were the first to skip: those that waited there, and those lanes.
    skips: Vec<(Threads, LaneMask)>,
    skipped: u64,
    /// Its last access since it passed a barrier.
    last_access: Option<(SiteId, LaneMask)>,
    has_ended: bool,
    /// How often it has reached each barrier.
    arrivals: Vec<(u64, u64)>,
    /// How many accesses it has made at each source [position](crate::sites::Site::position).
    accesses: Vec<u64>,
    /// And how many in all.
    total: u64,
    /// The backward branches that it has taken since it passed a barrier.
    rounds: Vec<Rounds>,
}

/// How often a wave has taken one backward branch.
struct Rounds {
    branch: u64,
    count: u64,
    /// The last of those rounds in which it used memory.
    last_busy: u64,
    /// Its total of accesses when it last took the branch.
    total: u64,
}

/// Says whether the innermost loop of a backward branch has the instruction that ends at an address.
pub type Loops<'a> = &'a mut dyn FnMut(u64, u64) -> bool;

impl WaveRecord {
    /// Whether it has used memory in a later round of a loop than the one in which `waiter` has come to `barrier`.
    ///
    /// A round takes each of its own loop's branches once at most, and one of them at least. A wave that leaves the
    /// loop early may take one on its way out.
    fn is_rounds_ahead(&self, waiter: &WaveRecord, barrier: &[u64], loops: Loops<'_>) -> bool {
        let mut is_around = |rounds: &&Rounds| barrier.iter().any(|&next| loops(rounds.branch, next));
        let busy = self.rounds.iter().filter(|it| it.last_busy > 1).filter(&mut is_around).map(|it| it.last_busy).max();
        busy.is_some_and(|busy| busy > waiter.rounds.iter().filter(is_around).map(|it| it.count).sum::<u64>() + 1)
    }

    fn arrivals_at(&self, barrier: &CallStack) -> u64 {
        self.arrivals.iter().find(|(id, _)| *id == barrier.id).map_or(0, |&(_, count)| count)
    }

    fn accesses_at(&self, position: usize) -> u64 {
        self.accesses.get(position).copied().unwrap_or(0)
    }
}

/// Two waves that met at different barriers.
struct Mismatch {
    pair: [Threads; 2],
    /// How many waves had not ended.
    waves: usize,
    /// Whether fewer have met since.
    is_uneven: bool,
}

/// A wave that missed a barrier and ended, whose last access may be in a loop with that barrier.
struct Absence {
    divergence: Divergence,
    /// The accesses that the waiting wave had made at each position by then.
    before: Vec<u64>,
}

#[derive(Default)]
pub struct Barriers {
    waves: Vec<WaveRecord>,
    /// The first to arrive at the barrier that waves now wait at.
    waiting: Option<Threads>,
    /// The address after its barrier, and the return addresses that led there.
    barrier: Vec<u64>,
    /// The accesses that waves have come to a barrier from. What is no later than these may be the rest of a loop.
    approaches: Vec<SiteId>,
    /// Whether all that wait there are at one instruction, which they have reached equally often.
    is_in_step: bool,
    /// The first since the waves were last in step.
    mismatch: Option<Mismatch>,
    absences: Vec<Absence>,
}

impl Barriers {
    pub fn reset(&mut self, waves: usize) {
        self.waves.resize_with(waves, WaveRecord::default);
        for record in &mut self.waves {
            record.skips.clear();
            record.arrivals.clear();
            record.accesses.clear();
            record.rounds.clear();
            (record.skipped, record.last_access, record.has_ended, record.total) = Default::default();
        }
        self.approaches.clear();
        self.absences.clear();
        (self.waiting, self.mismatch) = (None, None);
    }

    #[inline]
    pub fn accessed(&mut self, wave: usize, site: SiteId, lanes: LaneMask, sites: &Sites) -> Option<Divergence> {
        let record = &mut self.waves[wave];
        record.last_access = Some((site, lanes));
        let position = sites[site].position;
        if record.accesses.len() <= position {
            record.accesses.resize(position + 1, 0);
        }
        record.accesses[position] += 1;
        record.total += 1;
        if record.skipped & lanes.0 == 0 {
            return None;
        }
        let stack = &sites[site].stack;
        record.skips.iter().find_map(|(waiters, skipped)| {
            // A store on the way out and one after the barrier may be merged, and the result has no line.
            // Lanes that leave a loop in different rounds make their one store on the way out together, too.
            let may_be_way_out = record.accesses[position] == 1 && is_after(&waiters.stack, stack);
            let has_rejoined =
                waiters.lanes.0 & lanes.0 & !record.skipped != 0 && !stack.trace.approximate && !may_be_way_out;
            let strays = Threads { wave, lanes: LaneMask(skipped.0 & lanes.0), stack: stack.clone() };
            (!strays.lanes.is_empty() && (has_rejoined || is_after(stack, &waiters.stack))).then(|| Divergence {
                waiters: waiters.clone(),
                strays,
                instead: Instead::Accessed(site),
            })
        })
    }

    #[inline]
    pub fn branched_back(&mut self, wave: usize, branch: u64) {
        let WaveRecord { rounds, total, last_access, .. } = &mut self.waves[wave];
        match rounds.iter_mut().rfind(|rounds| rounds.branch == branch) {
            Some(rounds) => {
                rounds.count += 1;
                if std::mem::replace(&mut rounds.total, *total) != *total {
                    rounds.last_busy = rounds.count;
                }
            }
            None => rounds.push(Rounds { branch, count: 1, last_busy: last_access.is_some().into(), total: *total }),
        }
    }

    /// `arrivals` reach a barrier by way of `stack`, in a wave whose threads are in the lanes `used`.
    pub fn reached(
        &mut self,
        arrivals: Threads,
        used: LaneMask,
        stack: impl Iterator<Item = u64>,
    ) -> Option<Divergence> {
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
            None => {
                (self.waiting, self.is_in_step) = (Some(arrivals), true);
                self.barrier.clear();
                self.barrier.extend(stack);
            }
            Some(first) if first.stack.id == arrivals.stack.id => {
                let [ours, theirs] = [arrivals.wave, first.wave].map(|wave| self.waves[wave].arrivals_at(&first.stack));
                self.is_in_step &= ours == theirs;
            }
            Some(first) => {
                self.is_in_step = false;
                self.mismatch.get_or_insert(Mismatch { pair: [first.clone(), arrivals], waves: 0, is_uneven: false });
            }
        }
        divergence
    }

    pub fn ended(&mut self, wave: usize) {
        self.waves[wave].has_ended = true;
    }

    /// The first wave to have arrived at the barrier, and its lanes.
    pub fn waiters(&self) -> Option<(usize, LaneMask)> {
        self.waiting.as_ref().map(|first| (first.wave, first.lanes))
    }

    /// The barrier lets its waves go. Gives the waves that have ended since the last one, and had gone past this.
    pub fn released(&mut self, sites: &Sites, loops: Loops<'_>) -> Vec<Divergence> {
        let Some(waiters) = self.waiting.take() else { return Vec::new() };
        if let Some(mismatch) = &mut self.mismatch {
            let waves = self.waves.iter().filter(|record| !record.has_ended).count();
            mismatch.waves = mismatch.waves.max(waves);
            mismatch.is_uneven |= waves < mismatch.waves;
        }
        self.mismatch.take_if(|mismatch| self.is_in_step && !mismatch.is_uneven);
        let mut divergences = Vec::new();
        for wave in 0..self.waves.len() {
            let record = &mut self.waves[wave];
            let Some((site, lanes)) = record.last_access.take_if(|_| record.has_ended) else { continue };
            let stack = &sites[site].stack;
            let is_in_loop = self.approaches.iter().any(|&approach| {
                approach == site || sites[approach].stack.trace.source_order(&stack.trace).is_some_and(Ordering::is_ge)
            });
            let strays = Threads { wave, lanes, stack: stack.clone() };
            let divergence = Divergence { waiters: waiters.clone(), strays, instead: Instead::Accessed(site) };
            if is_after(stack, &waiters.stack) && !is_in_loop
                || self.waves[wave].is_rounds_ahead(&self.waves[waiters.wave], &self.barrier, loops)
            {
                divergences.push(divergence);
            } else {
                self.absences.push(Absence { divergence, before: self.waves[waiters.wave].accesses.clone() });
            }
        }
        self.waves.iter_mut().for_each(|record| record.rounds.clear());
        divergences
    }

    /// Two waves that met at different barriers, and whose group then met with a wave missing. The barrier to blame is
    /// the one that the two reached most unequally, or else the first in the source.
    pub fn take_mismatch(&mut self) -> Option<Divergence> {
        let [mut waiters, mut strays] = self.mismatch.take_if(|mismatch| mismatch.is_uneven)?.pair;
        let unevenness = |stack: &CallStack| {
            let [ours, theirs] = [waiters.wave, strays.wave].map(|wave| self.waves[wave].arrivals_at(stack));
            (ours != theirs, ours.min(theirs) == 0)
        };
        let blames_second = match unevenness(&strays.stack).cmp(&unevenness(&waiters.stack)) {
            Ordering::Equal => is_after(&waiters.stack, &strays.stack),
            order => order.is_gt(),
        };
        if blames_second {
            std::mem::swap(&mut waiters, &mut strays);
        }
        Some(Divergence { waiters, strays, instead: Instead::WaitedElsewhere })
    }

    /// What shows only once the group has ended.
    ///
    /// A loop may have been unrolled, or have too few rounds for its branches to tell. A wave that leaves it early makes fewer of its accesses than those that wait at its barrier and go on. One
    /// that has made just as many ran those rounds too, and skipped the barrier.
    pub fn ended_all(&mut self) -> Vec<Divergence> {
        let ran_later_rounds = |Absence { divergence, before }: &Absence| {
            let (waiter, stray) = (&self.waves[divergence.waiters.wave], &self.waves[divergence.strays.wave]);
            let is_in_both = |&(position, &earlier): &(usize, &u64)| {
                earlier > 0 && waiter.accesses_at(position) > earlier && stray.accesses_at(position) > 0
            };
            let repeated = || before.iter().enumerate().filter(is_in_both).map(|(position, _)| position);
            let is_even = |position| stray.accesses_at(position) == waiter.accesses_at(position);
            // What is in an inner loop may differ, but not what the waiter does once a round.
            let rounds = waiter.arrivals_at(&divergence.waiters.stack);
            let once = || repeated().filter(|&position| waiter.accesses_at(position) == rounds);
            if once().next().is_some() {
                once().all(is_even)
            } else {
                repeated().next().is_some() && repeated().all(is_even)
            }
        };
        let skips = self.absences.iter().filter(|absence| ran_later_rounds(absence));
        let skips: Vec<_> = skips.map(|absence| absence.divergence.clone()).collect();
        self.take_mismatch().map_or(skips, |mismatch| vec![mismatch])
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
