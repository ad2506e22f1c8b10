//! The NaNs and infinities that floating-point atomics make. They are made in memory, and so are used at once.

use lanedb_machine::taint::{FloatUpdate, NonFinite, NonFiniteWay};
use lanedb_machine::{Lane, LaneMask, Space};
use lanedb_target::{FindingKind, Signal};
use rustc_hash::FxHashMap;

use crate::access::Inspection;
use crate::{Access, explain, lock};

impl Access<'_> {
    fn operand(&self, lane: Lane) -> u64 {
        self.stored_bytes(lane).zip((0..).step_by(8)).fold(0, |bits, (byte, shift)| bits | u64::from(byte) << shift)
    }

    /// Present for a floating-point atomic whose operands could make a NaN or an infinity of some old value. Nearly all
    /// are too small for that, and then their order doesn't matter.
    pub(crate) fn risky_update(&self) -> Option<FloatUpdate> {
        let is_large =
            |update: &FloatUpdate, lane| (update.numbers)(self.operand(lane)).iter().any(|it| it.abs() >= update.safe);
        self.float_update.filter(|update| self.lanes.iter().any(|lane| is_large(update, lane)))
    }
}

impl Inspection<'_> {
    /// Works out what the lanes of an atomic will leave in memory, one after another.
    #[cold]
    pub fn check_sums(&mut self, update: FloatUpdate) {
        let access = self.access;
        if access.space == Space::Global {
            self.world.needs_turn(self.run);
        }
        let (mut sums, mut births) = (FxHashMap::default(), Vec::new());
        for lane in LaneMask(access.lanes.0 & !self.group.waves[self.wave.index].misled.0).iter() {
            let address = access.addresses[lane as usize];
            let Some(old) = sums.get(&address).copied().or_else(|| self.old_value(address)) else { continue };
            let new = (update.apply)([old, access.operand(lane), 0]);
            sums.insert(address, new);
            let [old, operand, new] = [old, access.operand(lane), new].map(update.numbers);
            let is_born = |&at: &usize| match [old[at], operand[at]] {
                both if both.iter().all(|it| it.is_finite()) => !new[at].is_finite(),
                both => new[at].is_nan() && !both.iter().any(|it| it.is_nan()),
            };
            births.extend((0..new.len()).find(is_born).map(|at| (lane, [old[at], operand[at]], new[at])));
        }
        let Some(&(first, operands, _)) = births.first().filter(|_| self.run.is_checked) else { return };
        let trace = self.world.sites[self.site].stack.trace.clone();
        // An infinity that has been reported explains what comes of it.
        if operands.iter().any(|it| it.is_infinite()) && lock(&self.world.tally).has_other(FindingKind::Nan, &trace) {
            return;
        }
        let lanes = |test: fn(f64) -> bool| births.iter().filter(|it| test(it.2)).map(|it| it.0).collect();
        let (nan, infinite, way) = (lanes(f64::is_nan), lanes(f64::is_infinite), NonFiniteWay::Computed);
        let event = NonFinite { instruction: "an atomic sum", way, nan, infinite, operands: operands.into() };
        let (thread, earlier) = (self.thread(first), self.verdict.stop.take());
        self.report((FindingKind::Nan, 0), event.lanes(), false, |_, _| explain::non_finite(&event, thread, trace));
        // A catchpoint for NaNs knows its stops by their signal.
        self.verdict.stop =
            earlier.or(self.verdict.stop.take().map(|signal| Signal { number: libc::SIGFPE, ..signal }));
    }

    fn old_value(&self, address: u64) -> Option<u64> {
        let (mut bytes, size) = ([0; 8], self.access.size as usize);
        match self.access.space {
            Space::Local => bytes[..size].copy_from_slice(self.access.local.get(address as usize..)?.get(..size)?),
            Space::Global => self.run.dispatch.memory.load(address, &mut bytes[..size]).then_some(())?,
            _ => return None,
        }
        Some(u64::from_le_bytes(bytes))
    }
}
