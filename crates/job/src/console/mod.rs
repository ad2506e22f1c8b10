//! The user's end of a job: gives commands to ranks, and waits for their answers.

mod launch;
mod ranks;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use lanedb_session::{Effect, Error, Event, Frontend, Job, Result, Session, ThreadStack};

use self::ranks::Ranks;
use crate::merge::rank_list;
use crate::network::{Arrival, Hub, Inbox, Request, State, ToRank};

/// How often what running ranks print is shown, and the clock is looked at.
const TICK: Duration = Duration::from_millis(250);

/// Drives the ranks that a launcher starts. The launcher runs when the first command needs a rank.
pub struct Console {
    launcher: Vec<OsString>,
    /// News of the run of the launcher with this number. `None` is a tick.
    inbox: Inbox<Option<(u32, Arrival)>>,
    launches: Cell<u32>,
    hub: RefCell<Option<Hub>>,
    ranks: RefCell<Ranks>,
    /// `None` is all.
    chosen: RefCell<Chosen>,
    /// The commands that the ranks of a later launch are to get too, and who was chosen for each.
    settings: RefCell<Vec<(Chosen, Vec<String>)>>,
    /// Whether a command is waiting, which will show the ranks' text itself.
    is_waiting: Cell<bool>,
    /// Whether a tick is on its way, and how many have come.
    ticks: Cell<(bool, u64)>,
}

type Chosen = Option<Vec<RangeInclusive<u32>>>;

/// The ranks that a command waits for, each with the request that it is to answer. With none, it is to stop.
type Awaited = BTreeMap<u32, Option<u64>>;

fn is_among(chosen: &Chosen, number: u32) -> bool {
    chosen.as_ref().is_none_or(|ranges| ranges.iter().any(|range| range.contains(&number)))
}

fn refusal<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::Message(message.into()))
}

fn patience(session: &Session) -> Duration {
    session.options.rank_patience.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds as u64))
}

impl Console {
    /// `launcher` is the command that starts `lanedb rank` for each rank.
    pub fn new(launcher: Vec<OsString>) -> std::io::Result<Console> {
        let (launches, hub, ranks, chosen, settings, is_waiting, ticks) = Default::default();
        Ok(Console { launcher, inbox: Inbox::new()?, launches, hub, ranks, chosen, settings, is_waiting, ticks })
    }

    fn chosen_ranks(&self, is_wanted: impl Fn(&ranks::Rank) -> bool) -> Vec<u32> {
        self.ranks.borrow().numbers(|number, rank| is_among(&self.chosen.borrow(), number) && is_wanted(rank))
    }

    /// Takes in news until `is_over`.
    fn wait_until(&self, session: &mut Session, mut is_over: impl FnMut(&mut Session) -> bool) -> Result {
        let (was_waiting, mut outcome) = (self.is_waiting.replace(true), Ok(()));
        while outcome.is_ok() && !is_over(session) {
            if let (false, count) = self.ticks.get() {
                self.ticks.set((true, count));
                let post = self.inbox.poster();
                std::thread::spawn(move || {
                    std::thread::sleep(TICK);
                    post(None);
                });
            }
            outcome = session.wait_for_front_ends();
        }
        self.is_waiting.set(was_waiting);
        outcome
    }

    fn show(&self, session: &Session, is_wanted: impl Fn(u32, &ranks::Rank) -> bool) {
        let [text, errors] = self.ranks.borrow_mut().take_text(is_wanted);
        session.output.write(format_args!("{text}"));
        errors.lines().for_each(|line| session.output.error(line));
    }

    fn pending(&self, awaited: &Awaited) -> Vec<u32> {
        self.ranks.borrow().numbers(|number, rank| match awaited.get(&number) {
            Some(Some(request)) => rank.unanswered.contains(request),
            Some(None) => rank.state == State::Running,
            None => false,
        })
    }

    /// Waits for answers. Once some ranks have stopped, others may be waiting for them and never stop, so those are
    /// left running after a while.
    fn await_answers(&self, session: &mut Session, awaited: &Awaited) -> Result {
        let (start, mut ticks, mut first_stop) = (Instant::now(), self.ticks.get().1, None);
        self.wait_until(session, |session| {
            if std::mem::replace(&mut ticks, self.ticks.get().1) != ticks {
                self.show(session, |number, rank| rank.state == State::Running || !awaited.contains_key(&number));
            }
            let (pending, ranks) = (self.pending(awaited), self.ranks.borrow());
            let is_stopped = |state: &State| state != &State::Running && state != &State::Exited(0);
            let has_stopped =
                |number: &u32| pending.binary_search(number).is_err() && is_stopped(&ranks.all[number].state);
            if first_stop.is_none() && awaited.keys().any(has_stopped) {
                first_stop = Some(start.elapsed());
            }
            let quiet = ranks.last_news.unwrap_or(start).max(start).elapsed();
            let is_late = first_stop.is_some_and(|took| quiet > patience(session).max(took));
            pending.is_empty() || (is_late && pending.iter().all(|number| ranks.all[number].state == State::Running))
        })
    }

    /// After Ctrl-C: stops the ranks, and says where they are.
    fn interrupt(&self, session: &mut Session, awaited: &Awaited) -> Result {
        let (pending, running) = (self.pending(awaited), self.chosen_ranks(|rank| rank.state == State::Running));
        self.show(session, |_, _| true);
        let stopping: BTreeSet<u32> = pending.iter().chain(&running).copied().collect();
        for (_, rank) in self.ranks.borrow_mut().all.iter_mut().filter(|(number, _)| stopping.contains(number)) {
            rank.tell(&ToRank::Interrupt);
        }
        let is_busy = |number, rank: &ranks::Rank| {
            stopping.contains(&number) && (rank.state == State::Running || !rank.unanswered.is_empty())
        };
        self.wait_until(session, |_| self.ranks.borrow().numbers(is_busy).is_empty())?;
        if running.is_empty() {
            self.ranks.borrow_mut().take_text(|_, rank| rank.is_linked());
            return Err(Error::Interrupted);
        }
        // Each has stopped at an instruction of its own, and the summary says more than those reports.
        self.ranks.borrow_mut().take_text(|_, rank| matches!(rank.state, State::Stopped(_)));
        self.show(session, |_, _| true);
        session
            .output
            .write(format_args!("\nInterrupted.\n{}", self.ranks.borrow().describe(&self.chosen_ranks(|_| true))));
        Ok(())
    }

    /// Waits for answers and shows them. It fails if every rank has failed.
    fn conclude(&self, session: &mut Session, awaited: &Awaited) -> Result {
        match self.await_answers(session, awaited) {
            Err(Error::Interrupted) => return self.interrupt(session, awaited),
            outcome => outcome?,
        }
        let pending = self.pending(awaited);
        let has_failed = pending.is_empty() && awaited.keys().all(|number| !self.ranks.borrow().all[number].succeeded);
        let [text, errors] = self.ranks.borrow_mut().take_text(|_, _| true);
        session.output.write(format_args!("{text}"));
        if has_failed && !errors.is_empty() {
            return refusal(errors.trim_end());
        }
        errors.lines().for_each(|line| session.output.error(line));
        if !pending.is_empty() {
            session.output.write(format_args!("[{}] still running\n", rank_list(pending)));
        }
        Ok(())
    }

    /// Sends a request to the chosen ranks that can take it.
    fn ask(&self, request: &Request, effect: Effect) -> Result<Awaited> {
        let mut numbers = self.chosen_ranks(ranks::Rank::is_linked);
        if numbers.is_empty() {
            return refusal(
                "None of the chosen ranks can be reached. \"info ranks\" says why, and \"run\" starts again.",
            );
        }
        let mut ranks = self.ranks.borrow_mut();
        if matches!(effect, Effect::Resumes | Effect::Ends) {
            numbers.retain(|number| ranks.all[number].state.is_live());
            if numbers.is_empty() {
                return refusal("The program is not being run.");
            }
        }
        let mut ask = |number: u32| {
            let is_on_its_way = effect == Effect::Resumes && ranks.all[&number].state == State::Running;
            (number, (!is_on_its_way).then(|| ranks.ask(number, request.clone())))
        };
        Ok(numbers.into_iter().map(&mut ask).collect())
    }
}

impl Job for Console {
    fn run(&self, session: &mut Session, lines: Vec<String>, effect: Effect) -> Result {
        let setting = (effect == Effect::Configures).then(|| (self.chosen.borrow().clone(), lines.clone()));
        if setting.is_some() && self.hub.borrow().is_none() {
            self.settings.borrow_mut().extend(setting);
            return Ok(());
        }
        match effect {
            Effect::Starts if !self.chosen_ranks(|rank| rank.state != State::NotStarted).is_empty() => {
                self.start_again(session)?;
            }
            Effect::Ends if self.live_ranks() > 0 => session.confirm("Kill the chosen ranks? ")?,
            _ => self.gather(session)?,
        }
        let awaited = self.ask(&Request::Run(lines), effect)?;
        self.conclude(session, &awaited)?;
        self.settings.borrow_mut().extend(setting);
        Ok(())
    }

    fn print_merged(&self, session: &mut Session) -> Result {
        self.gather(session)?;
        let awaited = self.ask(&Request::Stacks, Effect::Other)?;
        self.conclude(session, &awaited)?;
        let mut stacks = Vec::new();
        for (&number, rank) in &mut self.ranks.borrow_mut().all {
            let own = rank.stacks.drain(..);
            stacks.extend(own.map(|stack| ThreadStack {
                owner: (number, 0),
                is_wave: stack.is_wave,
                is_cuda: stack.is_cuda,
                calls: stack.calls,
            }));
        }
        if stacks.is_empty() {
            return refusal("No stack.");
        }
        session.print_call_trees(&stacks, &|owners| {
            rank_list(owners.iter().map(|owner| owner.0).collect::<BTreeSet<_>>())
        });
        let others = self.chosen_ranks(|rank| !matches!(rank.state, State::Stopped(_)));
        session.output.write(format_args!("{}", self.ranks.borrow().describe(&others)));
        Ok(())
    }

    fn choose(&self, session: &mut Session, chosen: Option<Vec<RangeInclusive<u32>>>) -> Result {
        self.gather(session)?;
        let ranks = self.ranks.borrow();
        if let Some(absent) = chosen.iter().flatten().find(|range| ranks.all.range((*range).clone()).next().is_none()) {
            return refusal(format!(
                "No rank {}. The job has {}.",
                absent.start(),
                rank_list(ranks.all.keys().copied())
            ));
        }
        self.chosen.replace(chosen);
        Ok(())
    }

    fn chosen(&self, session: &mut Session) -> Result<String> {
        self.gather(session).map(|()| rank_list(self.chosen_ranks(|_| true)))
    }

    fn describe(&self, session: &mut Session) -> Result<String> {
        self.gather(session)?;
        self.serve(session)?;
        let ranks = self.ranks.borrow();
        Ok(ranks.describe(&ranks.numbers(|_, _| true)))
    }

    fn live_ranks(&self) -> usize {
        self.ranks.borrow().all.values().filter(|rank| rank.state.is_live()).count()
    }

    fn end(&self, session: &mut Session) {
        // A second request to quit cuts the wait short, and the agents have been told by then.
        let _ = self.disband(session);
    }
}

/// The console listens beside the user's own front end, so that a rank's news is shown at the prompt too.
impl Frontend for Console {
    fn event(&self, _event: Event) {}

    fn input(&self) -> Option<BorrowedFd<'_>> {
        Some(self.inbox.fd())
    }

    fn serve(&self, session: &mut Session) -> Result {
        while let Some(news) = self.inbox.take() {
            match news {
                None => self.ticks.set((false, self.ticks.get().1 + 1)),
                Some((launch, arrival)) if launch == self.launches.get() => {
                    let warning = self.ranks.borrow_mut().note(arrival);
                    warning.iter().for_each(|text| session.tell_all(|session| session.output.warning(text)));
                }
                Some(_) => {}
            }
        }
        let status = |rank: &ranks::Rank| if let State::Exited(status) = rank.state { Some(status) } else { None };
        session.child_status = self.ranks.borrow().all.values().filter_map(status).max().or(session.child_status);
        if !self.is_waiting.get() {
            session.tell_all(|session| self.show(session, |_, _| true));
        }
        Ok(())
    }
}
