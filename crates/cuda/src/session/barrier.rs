//! Taking a warp through a barrier, with no hit lost among the warps that it waits for.
//!
//! The driver would step the whole block, past their breakpoints and for ever if one doesn't come. So the others are
//! gathered first, between guards, and the barrier is run only when it is certain to release them.

use lanedb_target::{Event, Motion, Result, Scope, StopReason, ThreadId};

use super::Session;
use super::control::BURSTS_ALONE;
use super::guards::Obstacle;
use crate::sass::INSTRUCTION_SIZE;
use crate::warps::{Hit, Warp};
use lanedb_sass::Barrier;

const WARPS_A_GROUP: u32 = 4;
/// One burst in so many goes to each warp in turn, as the warps that would otherwise go first may be waiting for it.
const FAIR_BURST: usize = 8;

impl Warp {
    /// Whether it moves only so that another warp can pass a barrier.
    pub fn is_bound_for_barrier(&self) -> bool {
        self.progress.as_ref().is_some_and(|progress| progress.motion == Motion::Barrier)
    }
}

impl Session {
    /// Does the next thing towards the leader's release from `barrier`. Tells whether there was one.
    pub fn approach_barrier(&mut self, id: ThreadId, barrier: Barrier) -> Result<bool> {
        let leader = self.warps.get(id)?.clone();
        let group = |warp: &Warp| (barrier == Barrier::WarpGroup).then(|| warp.position().wave / WARPS_A_GROUP);
        let is_member = |warp: &Warp| warp.is_in_block_of(&leader) && group(warp) == group(&leader);
        for member in self.warps.ids(is_member) {
            if !self.warps.get(member)?.is_held && self.test_place(member)? == Hit::Due {
                return self.report_hit(member);
            }
        }
        let held = self.warps.ids(|warp| is_member(warp) && warp.is_held);
        if !held.is_empty() {
            return Ok(self.announce(Event::Blocked { thread: id, on: held }));
        }

        self.survey(&leader)?;
        let members: Vec<Warp> =
            self.warps.iter().map(|(_, warp)| warp).filter(|warp| is_member(warp)).cloned().collect();
        let (present, absent): (Vec<Warp>, Vec<Warp>) =
            members.iter().cloned().partition(|warp| self.barrier_of(warp).is_some());
        let arrivals: Vec<&Warp> = present.iter().filter(|warp| self.barrier_of(warp) == Some(barrier)).collect();
        let needed = match barrier {
            Barrier::Named { warps, .. } => warps.unwrap_or(members.len()),
            Barrier::WarpGroup => members.len(),
            Barrier::Unknown => usize::MAX,
        };
        if arrivals.len() >= needed {
            self.run_barrier(&arrivals, arrivals.len() == needed)?;
        } else if barrier != Barrier::Unknown && !absent.is_empty() {
            self.gather(&leader, &absent, present)?;
        } else {
            return self.wait_for_gpu(id);
        }
        self.count_bursts(id, 1);
        Ok(true)
    }

    /// Moves some of the `absent` warps one burst.
    fn gather(&mut self, leader: &Warp, absent: &[Warp], mut waiters: Vec<Warp>) -> Result<()> {
        self.gathering_bursts += 1;
        let in_turn = absent.get(self.gathering_bursts / FAIR_BURST % absent.len());
        let in_turn = in_turn.filter(|_| self.gathering_bursts.is_multiple_of(FAIR_BURST));
        let Some(chosen) = in_turn.or_else(|| absent.iter().min_by_key(|warp| self.obstacle(warp))) else {
            return Ok(());
        };
        waiters.retain(|warp| self.barrier_behind(warp).is_some());
        self.burst(|session| match session.obstacle(chosen) {
            Obstacle::Alone => session.step(chosen),
            obstacle => session.run_guardd(obstacle, absent, &waiters, leader.state.pc()),
        })
    }

    /// Runs a barrier that `arrivals` is large enough for. `is_exact` says that it releases either all of them or none.
    fn run_barrier(&mut self, arrivals: &[&Warp], is_exact: bool) -> Result<()> {
        let (waiting, entering): (Vec<&Warp>, Vec<&Warp>) =
            arrivals.iter().partition(|warp| self.barrier_behind(warp).is_some());
        let gates: Vec<u64> = entering.iter().map(|warp| warp.state.pc()).collect();
        let exits: Vec<u64> = gates.iter().map(|gate| gate + INSTRUCTION_SIZE).collect();
        let Some(target) = exits.first().copied().or(waiting.first().map(|warp| warp.state.pc())) else {
            return Ok(());
        };
        // Only the driver's own step takes a warp past a breakpoint that is on the barrier itself.
        match entering.iter().find(|warp| self.is_planted(warp.state.pc())) {
            Some(warp) => {
                self.burst(|session| session.plant_guards(&gates, false).and_then(|()| session.step(warp)))?
            }
            None => self.burst(|session| session.run_warps(arrivals, &gates, target))?,
        }

        // The burst ends when one traps. If that one has just come through, so have the others.
        let is_among = |warp: &Warp, others: &[&Warp]| others.iter().any(|other| other.is_same_as(warp));
        let is_through = |warp: &Warp| is_among(warp, &entering) && exits.contains(&warp.state.pc());
        let have_entered = self.warps.ids(is_through).len() == entering.len();
        if is_exact && have_entered && !self.warps.ids(|warp| is_through(warp) && warp.is_released).is_empty() {
            for id in self.warps.ids(|warp| is_among(warp, arrivals)) {
                self.warps.change(id, |warp| warp.is_released = true)?;
            }
        }
        Ok(())
    }

    /// Leaves a barrier that may never open to the whole GPU, which can be interrupted.
    fn wait_for_gpu(&mut self, id: ThreadId) -> Result<bool> {
        if self.warps.get(id)?.progress.as_ref().is_some_and(|progress| progress.bursts < BURSTS_ALONE) {
            self.count_bursts(id, BURSTS_ALONE);
            return Ok(true);
        }
        let why = match self.scope {
            Scope::Only(_) => "the scheduler is locked",
            _ if self.warps.find_notable(|warp| warp.is_held).is_some() => "other warps have stops to report",
            _ => return Ok(false),
        };
        Ok(self.announce(Event::Warning(format!("This barrier needs the whole GPU to run, but {why}."))))
    }

    /// Raises an event about a wait, once until some warp is held or resumed. Tells whether it did.
    fn announce(&mut self, event: Event) -> bool {
        let is_new = !std::mem::replace(&mut self.has_announced_wait, true);
        self.events.extend(is_new.then_some(event));
        is_new
    }

    /// Stops a warp on its way to a barrier at which no other waits for it any longer. Tells whether there was one.
    pub fn stop_unneeded_warp(&mut self) -> Result<bool> {
        let locked = if let Scope::Only(id) = self.scope { self.warps.get(id).ok() } else { None };
        let travellers = self.warps.notable().map(|(_, warp)| warp).filter(|warp| warp.progress.is_some());
        let is_leader = |warp: &&Warp| !warp.is_bound_for_barrier() && !warp.is_held && self.barrier_of(warp).is_some();
        let leaders: Vec<&Warp> = travellers.chain(locked).filter(is_leader).collect();
        let is_needed = |warp: &Warp| leaders.iter().any(|leader| leader.is_in_block_of(warp));
        let Some(id) = self.warps.find_notable(|warp| warp.is_bound_for_barrier() && !warp.is_held && !is_needed(warp))
        else {
            return Ok(false);
        };
        // The engine doesn't test breakpoints where such a warp arrives, so one that is here must still be reported.
        let hit = self.warps.get(id)?.hit;
        self.report(id, StopReason::Arrived)?;
        self.warps.change(id, |warp| warp.hit = hit).map(|()| true)
    }
}
