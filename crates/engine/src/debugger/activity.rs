//! What the waves of a kernel that seems to hang are doing.

use lanedb_symbols::{Function, SourceLine};
use lanedb_target::{Activity, WavePosition};
use rustc_hash::FxHashMap;

use super::Debugger;
use crate::ids::ThreadKey;
use crate::inferior::process::Process;

/// Waves that are doing the same thing in the same place.
#[derive(Clone, Debug)]
pub struct WaveGroup {
    /// What they are doing.
    pub activity: Activity,
    /// Where the first is in the user's own code. Those that are working may be at other lines of the function.
    pub place: Option<(Function, SourceLine)>,
    /// Where the first is in its grid.
    pub first: WavePosition,
    /// Their threads' numbers within the current inferior.
    pub threads: Vec<u32>,
}

impl WaveGroup {
    fn takes(&self, other: &WaveGroup) -> bool {
        let same_place = match (self.activity, &self.place, &other.place) {
            (Activity::Working, Some((ours, _)), Some((theirs, _))) => ours == theirs,
            _ => self.place == other.place,
        };
        same_place && self.activity == other.activity && self.first.kernel == other.first.kernel
    }
}

impl Process {
    /// What a wave is doing, and an address in its instruction and in each call that led there.
    fn activity(&self, wave: ThreadKey) -> Option<(Activity, Vec<u64>)> {
        let activity = self.target(wave.target).gpu()?.activity(wave.id)?;
        let callers = self.target(wave.target).callers(wave.focus(0)).ok()?.unwrap_or_default();
        let pc = self.pc(wave).ok()?.wrapping_sub((activity == Activity::AtBarrier).into());
        Some((
            activity,
            std::iter::once(pc).chain(callers.iter().map(|call| call.return_address.wrapping_sub(1))).collect(),
        ))
    }
}

impl Debugger {
    /// The stopped waves whose target can tell what they are doing, with those that are alike together.
    pub fn wave_groups(&self) -> Vec<WaveGroup> {
        let (mut groups, mut places) = (Vec::<WaveGroup>::new(), FxHashMap::default());
        let Some(process) = self.inferiors.process() else { return groups };
        for wave in process.live_threads().into_iter().filter(|&wave| !process.control.is_running(wave)) {
            let Some((activity, stack)) = process.activity(wave) else { continue };
            let Some((number, first)) =
                process.describe(wave).and_then(|thread| Some((thread.local, thread.position?)))
            else {
                continue;
            };
            let place =
                places.entry(stack).or_insert_with_key(|stack| self.users_place(wave.target, stack.iter().copied()));
            let alone = WaveGroup { activity, place: place.clone(), first, threads: vec![number] };
            match groups.iter_mut().find(|group| group.takes(&alone)) {
                Some(group) => group.threads.push(number),
                None => groups.push(alone),
            }
        }
        groups
    }
}
