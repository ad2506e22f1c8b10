//! Whether the threads of some processes are getting anywhere by themselves.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use nix::libc::{SYS_clock_nanosleep, SYS_nanosleep};
use rustc_hash::FxHashMap;

/// What a thread may use before it is taken to be polling, or to have nothing to do with the GPU: processor time in
/// Linux's ticks of 10 ms, times that it goes to sleep, and time by the clock asleep and in all.
const TICKS: u64 = 30;
const NAPS: u64 = 100;
const SLEEP: Duration = Duration::from_millis(1500);
const IN_ALL: Duration = Duration::from_secs(4);

/// Each time that a thread uses all that, it gets a quarter as much from then on, but only so many times.
const MOST_STRIKES: u32 = 2;

/// The name of the thread that looks, in every lanedb.
pub(super) const OWN_THREAD: &str = "delays";

#[derive(Clone, Copy)]
struct Usage {
    ticks: u64,
    naps: u64,
}

/// The threads that have been found active, each with when that was first so and what it had used by then, or with
/// `None` once it has outlasted its allowance.
#[derive(Default)]
pub(super) struct Activity(FxHashMap<u32, Option<(Instant, Usage)>>);

/// What a thread has used and whether it is in a timed sleep, unless it waits for something else. One of lanedb's counts
/// only while it runs, as it may be serving a call.
fn look_at(process: u32, thread: u32, is_lanedbs: bool) -> Option<(Usage, bool)> {
    let read = |name: &str| std::fs::read_to_string(format!("/proc/{process}/task/{thread}/{name}")).ok();
    let stat = read("stat")?;
    let (name, fields) = stat.rsplit_once(") ")?;
    let fields: Vec<&str> = fields.split(' ').collect();
    let is_asleep = match *fields.first()? {
        _ if is_lanedbs && name.ends_with(OWN_THREAD) => return None,
        "R" | "D" => false,
        "S" if !is_lanedbs => match read("syscall")?.split([' ', '\n']).next()? {
            "running" => false,
            number => [SYS_nanosleep, SYS_clock_nanosleep].contains(&number.parse().ok()?).then_some(true)?,
        },
        _ => return None,
    };
    let ticks = fields.get(11..13)?.iter().filter_map(|field| field.parse::<u64>().ok()).sum();
    let naps =
        read("status")?.lines().find_map(|it| it.strip_prefix("voluntary_ctxt_switches:")?.trim().parse().ok())?;
    Some((Usage { ticks, naps }, is_asleep))
}

impl Activity {
    /// Whether any thread runs or is in a timed sleep, and has some left of its allowance over `divisor`. Each pair
    /// of processes is a program and its lanedb.
    pub fn goes_on(
        &mut self,
        processes: impl Iterator<Item = [u32; 2]>,
        divisor: u32,
        strikes: &mut FxHashMap<u32, u32>,
    ) -> bool {
        let processes: BTreeSet<_> =
            processes.flat_map(|[program, lanedb]| [(program, false), (lanedb, true)]).collect();
        let threads = processes.into_iter().flat_map(|(process, is_lanedbs)| {
            let tasks = std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
            tasks.filter_map(move |task| Some((process, task.file_name().to_str()?.parse().ok()?, is_lanedbs)))
        });
        let mut goes_on = false;
        for (process, thread, is_lanedbs) in threads {
            let Some((now, is_asleep)) = look_at(process, thread, is_lanedbs) else { continue };
            let record = self.0.entry(thread).or_insert_with(|| Some((Instant::now(), now)));
            let Some((since, first)) = *record else { continue };
            let divisor = divisor.saturating_mul(1 << (2 * strikes.get(&thread).copied().unwrap_or(0)));
            if now.ticks.saturating_sub(first.ticks) < TICKS / u64::from(divisor)
                && now.naps.saturating_sub(first.naps) <= NAPS / u64::from(divisor)
                && since.elapsed() < if is_asleep { SLEEP } else { IN_ALL } / divisor
            {
                goes_on = true;
            } else {
                *record = None;
                strikes.entry(thread).and_modify(|count| *count = MOST_STRIKES.min(*count + 1)).or_insert(1);
            }
        }
        goes_on
    }
}
