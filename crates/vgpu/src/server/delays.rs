//! Keeps back the news that work has ended, while other threads and processes could still use its memory too early.
//!
//! Threads tell each other things by ordinary loads and stores, so the checker must take what one has waited for as
//! known to all. An access that comes before the wait has ended is a race for certain, though. So a wait that could
//! end, or a callback that could begin, is delayed until the others have run as far as they can without it.

use std::mem::take;
use std::sync::{Mutex, Weak};
use std::time::{Duration, Instant};

use lanedb_wire::{Point, Reply};
use nix::sys::signal::SigSet;
use rustc_hash::FxHashMap;

use super::activity::{Activity, OWN_THREAD};
use super::session::Session;
use crate::lock;

/// How often the other threads are looked at.
const INTERVAL: Duration = Duration::from_millis(1);
/// They must be found at rest so many times in a row, as one may wake another while they are read.
const CALM_LOOKS: u32 = 2;
/// All delays together take at most this long, and a part of the rest of the run.
const BUDGET: Duration = Duration::from_secs(10);
const PART_OF_RUN: u32 = 10;
/// How long the program's other calls and their work are waited for, or a first process to open exported memory.
const PATIENCE: Duration = Duration::from_secs(2);

/// So many callbacks from one place are all delayed. Whether another runs before the next launch is left to chance.
const EARLY_CALLBACKS: u32 = 64;

/// The most that one delay takes.
const LONGEST: Duration = Duration::from_secs(5);

/// What is kept back.
pub(super) enum News {
    /// The answer to a wait or a query for these points.
    Answer { line: u32, points: Vec<Point>, success: Reply },
    /// The callback that ends at this point.
    Callback { end: Point, token: u64 },
    /// That the threads whose accesses are held may make them.
    Release,
}

struct Delay {
    news: News,
    since: Instant,
    /// How often work from its place in the program has been waited for. Patience is divided by that.
    round: u32,
    activity: Activity,
}

/// What it takes to look at the threads, for the delay that began at `since`.
struct Look {
    since: Instant,
    round: u32,
    activity: Activity,
    strikes: FxHashMap<u32, u32>,
    /// Each program that shares memory, with its lanedb. This one is the last.
    processes: Vec<[u32; 2]>,
}

#[derive(Default)]
pub(super) struct Delays {
    /// Whether the program is being checked.
    pub is_on: bool,
    /// Whether it has ever had several threads.
    pub has_threads: bool,
    /// Whether it has exported memory that no other process has opened yet.
    pub expects_peer: bool,
    /// Whether it has sent anything since the threads were last looked at.
    pub has_called: bool,
    /// For each queue, the number of its last operation that is worth a delay, and a hash of that call's place.
    worthy: FxHashMap<u64, (u64, u64)>,
    /// The same with the queue, for the last operation of all.
    last: Option<(Point, u64)>,
    rounds: FxHashMap<u64, u32>,
    /// How often accesses have been held.
    releases: u32,
    /// The last goes first, so that the others are kept back for as long as its thread runs.
    stack: Vec<Delay>,
    /// How often each thread has outlasted a delay. A [`Look`] borrows it.
    strikes: FxHashMap<u32, u32>,
    /// Whether a thread sees to the stack.
    is_attended: bool,
    last_look: Option<Instant>,
    calm_looks: u32,
    /// When the first delay began, and how long all have taken.
    first: Option<Instant>,
    spent: Duration,
}

impl Delays {
    pub fn new(is_on: bool) -> Delays {
        Delays { is_on, ..Delays::default() }
    }

    pub fn has_answers(&self) -> bool {
        self.stack.iter().any(|delay| matches!(delay.news, News::Answer { .. }))
    }

    /// An operation that ends at `end` and follows `after` has been issued at some `place`.
    pub fn issued(&mut self, end: Point, after: &[Point], place: u64, is_worthy: bool) {
        let inherited = || after.iter().find_map(|point| self.worthy.get(&point.queue)).map(|&(_, place)| place);
        if let Some(place) = is_worthy.then_some(place).or_else(inherited) {
            self.worthy.insert(end.queue, (end.count, place));
        }
        self.last = Some((end, place));
    }

    /// The call that issued the last operation returns without having waited for it.
    pub fn left_in_flight(&mut self) {
        if let Some((end, place)) = self.last.take() {
            self.worthy.insert(end.queue, (end.count, place));
        }
    }

    pub fn close_queue(&mut self, queue: u64) {
        self.worthy.remove(&queue);
    }

    /// Which round of its place a wait for `points` is, if it is one to delay. After the `early` ones, those are
    /// ever rarer.
    fn round_of(&mut self, points: &[Point], early: u32) -> Option<u32> {
        self.last.take_if(|(last, _)| points.iter().any(|it| it.queue == last.queue && it.count >= last.count));
        let mut first = None;
        for point in points {
            let Some(&(count, place)) = self.worthy.get(&point.queue) else { continue };
            if count <= point.count {
                self.worthy.remove(&point.queue);
            }
            let round = self.rounds.entry(place).or_default();
            *round = round.saturating_add(1);
            first = first.into_iter().chain((*round <= early || round.is_power_of_two()).then_some(*round)).min();
        }
        first
    }
}

fn look_until_done(session: &Weak<Mutex<Session>>) {
    // Signals are for the thread that waits for them. If this fails, they are merely handled here.
    let _ = SigSet::all().thread_block();
    loop {
        std::thread::sleep(INTERVAL);
        let Some(session) = session.upgrade() else { return };
        // Whoever waited for the lock would seem to be at rest.
        let look = lock(&session).begin_look();
        let look = look.map(|mut look| {
            let is_active = look.activity.goes_on(look.processes.iter().copied(), look.round, &mut look.strikes);
            (look, is_active)
        });
        let mut session = lock(&session);
        look.into_iter().for_each(|(look, is_active)| session.end_look(look, is_active));
        session.advance();
        if session.delays.stack.is_empty() {
            return session.delays.is_attended = false;
        }
    }
}

impl Session {
    /// Keeps `news` back, or else gives it back.
    pub fn delay(&mut self, news: News) -> Option<News> {
        let round = match &news {
            News::Answer { points, .. } => self.delays.round_of(points, 0),
            News::Callback { end, .. } => self.delays.round_of(&[*end], EARLY_CALLBACKS),
            News::Release => {
                self.delays.releases = self.delays.releases.saturating_add(1);
                Some(self.delays.releases)
            }
        };
        let round = round.filter(|_| !self.aborted && self.can_afford_delay() && self.has_others());
        let Some(round) = round else { return Some(news) };
        if !self.delays.is_attended {
            let (session, thread) = (self.this.clone(), std::thread::Builder::new().name(OWN_THREAD.into()));
            if thread.spawn(move || look_until_done(&session)).is_err() {
                return Some(news);
            }
            self.delays.is_attended = true;
        }
        self.delays.first.get_or_insert_with(Instant::now);
        // Held accesses are judged before each wait ends, so they lose nothing by going last.
        let at = if matches!(news, News::Release) { 0 } else { self.delays.stack.len() };
        self.delays.stack.insert(at, Delay { news, since: Instant::now(), round, activity: Activity::default() });
        self.delays.calm_looks = 0;
        None
    }

    /// Whether there may be another thread or process to delay anything for.
    pub fn has_others(&self) -> bool {
        self.delays.has_threads || self.context.check(|checker| checker.shares_memory()) == Some(true)
    }

    fn can_afford_delay(&self) -> bool {
        self.delays.spent < BUDGET + self.delays.first.map(|first| first.elapsed()).unwrap_or_default() / PART_OF_RUN
    }

    /// Takes news that need not be kept back any longer.
    pub fn take_delayed(&mut self) -> Option<News> {
        if self.delays.stack.is_empty() {
            self.delays.last_look = None;
            return None;
        }
        if !self.aborted && self.can_afford_delay() && self.delays.calm_looks < CALM_LOOKS {
            return self.take_overdue();
        }
        self.delays.calm_looks = 0;
        self.delays.stack.pop().map(|delay| delay.news)
    }

    /// None must wait without end behind those that keep coming.
    fn take_overdue(&mut self) -> Option<News> {
        let stack = &mut self.delays.stack;
        let at = stack.iter().take(2).position(|it| it.since.elapsed() > LONGEST / it.round)?;
        Some(stack.remove(at).news)
    }

    fn begin_look(&mut self) -> Option<Look> {
        let mut processes = self.context.check(|checker| checker.peers()).unwrap_or_default();
        processes.push([self.pid.as_raw() as u32, std::process::id()]);
        let &mut Delay { since, round, ref mut activity, .. } = self.delays.stack.last_mut()?;
        Some(Look { since, round, activity: take(activity), strikes: take(&mut self.delays.strikes), processes })
    }

    fn end_look(&mut self, Look { since, round, activity, strikes, processes }: Look, is_active: bool) {
        let has_work = (self.queues.has_waiters() || self.drains.are_waiting()) && self.queues.has_running_kernel();
        let (delays, is_patient) = (&mut self.delays, since.elapsed() < PATIENCE / round);
        delays.strikes = strikes;
        if let Some(delay) = delays.stack.iter_mut().find(|delay| delay.since == since) {
            delay.activity = activity;
        }
        delays.expects_peer &= is_patient && processes.len() == 1;
        let is_busy = take(&mut delays.has_called) || has_work && !self.context.is_spinning();
        let is_calm = !(is_active || delays.expects_peer || is_patient && is_busy)
            && delays.stack.last().is_some_and(|last| last.since == since);
        delays.calm_looks = if is_calm { delays.calm_looks + 1 } else { 0 };
        delays.spent += delays.last_look.replace(Instant::now()).map(|last| last.elapsed()).unwrap_or_default();
    }
}
