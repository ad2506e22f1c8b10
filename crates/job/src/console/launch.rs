//! Starting the job, ending it, and starting it again with the same settings and breakpoints.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use lanedb_session::{Result, Session};

use super::{Awaited, Console, is_among, patience, refusal};
use crate::merge::rank_list;
use crate::network::{Hub, Request, State, ToRank};

/// How long a launcher gets to end by itself, and then after it is asked to.
const ENDING: Duration = Duration::from_secs(10);
/// How many times the user's patience a rank gets to join after the one before it.
const JOINING: u32 = 4;

impl Console {
    /// Has the ranks ready for commands: runs the launcher if need be, and waits for them to join.
    pub(super) fn gather(&self, session: &mut Session) -> Result {
        if self.ranks.borrow().is_closed {
            return Ok(());
        }
        if self.hub.borrow().is_none() {
            self.launch(session)?;
        }
        self.wait_until(session, |session| {
            let ranks = self.ranks.borrow();
            let has_waited = |last: Instant| last.elapsed() > patience(session).saturating_mul(JOINING);
            let is_whole = ranks.size.is_some_and(|size| ranks.all.len() >= size as usize);
            is_whole || ranks.last_news.is_some_and(has_waited) || self.has_ended()
        })?;
        let mut ranks = self.ranks.borrow_mut();
        if ranks.all.is_empty() {
            let status = self.hub.take().and_then(|hub| hub.status()).unwrap_or_default();
            return refusal(format!(
                "The launcher ended ({status}) before a rank joined. It must run \"lanedb rank PROGRAM\"."
            ));
        }
        if let Some(size) = ranks.size.filter(|&size| ranks.all.len() < size as usize) {
            let joined = rank_list(ranks.all.keys().copied());
            session.output.warning(format_args!("Of {size} ranks, only these have joined: {joined}."));
        }
        ranks.is_closed = true;
        drop(ranks);
        self.restore(session, |number| {
            let settings = self.settings.borrow();
            settings
                .iter()
                .filter(|(chosen, _)| is_among(chosen, number))
                .flat_map(|(_, lines)| lines.clone())
                .collect()
        })
    }

    fn launch(&self, session: &Session) -> Result {
        let Some((program, arguments)) = self.launcher.split_first() else { return refusal("No launcher was given.") };
        let mut command = Command::new(program);
        // The terminal's input and its Ctrl-C are the console's.
        command.args(arguments).stdin(Stdio::null()).process_group(0);
        if let Some([_, output, errors]) = session.child_streams()? {
            command.stdout(output).stderr(errors);
        }
        let (launch, post) = (self.launches.get() + 1, self.inbox.poster());
        self.launches.set(launch);
        self.hub.replace(Some(Hub::start(command, move |arrival| post(Some((launch, arrival))))?));
        Ok(())
    }

    fn has_ended(&self) -> bool {
        self.hub.borrow().as_ref().is_none_or(|hub| hub.status().is_some())
    }

    /// Gives each rank its `lines`.
    fn restore(&self, session: &mut Session, lines: impl Fn(u32) -> Vec<String>) -> Result {
        let numbers = self.ranks.borrow().numbers(|_, _| true);
        let ask = |number| (number, Some(self.ranks.borrow_mut().ask(number, Request::Restore(lines(number)))));
        let awaited: Awaited = numbers.into_iter().map(ask).collect();
        self.conclude(session, &awaited)
    }

    /// Ranks can't start again one by one, as MPI starts once in each.
    pub(super) fn start_again(&self, session: &mut Session) -> Result {
        if self.ranks.borrow().all.values().any(|rank| rank.state.is_live()) {
            session.confirm("The job has been started already.\nStart all of it from the beginning? ")?;
        }
        self.disband(session)?;
        let old = self.ranks.take().all;
        self.gather(session)?;
        self.restore(session, |number| {
            old.get(&number).map_or("", |rank| &rank.breakpoints).lines().map(str::to_owned).collect()
        })
    }

    /// Ends the programs and their agents, and waits for the launcher unless a rank has been detached.
    pub(super) fn disband(&self, session: &mut Session) -> Result {
        self.ranks.borrow_mut().all.values_mut().for_each(|rank| rank.tell(&ToRank::Quit));
        let is_any =
            |is_wanted: fn(&State) -> bool| self.ranks.borrow().all.values().any(|rank| is_wanted(&rank.state));
        let terminate = || self.hub.borrow().iter().for_each(Hub::terminate);
        if !is_any(|state| *state == State::Detached) {
            // A launcher that is asked to end the job doesn't complain of the ranks that end early.
            if !self.ranks.borrow().is_closed || is_any(|state| !matches!(state, State::Exited(_))) {
                terminate();
            } else {
                self.await_launcher(session)?;
                terminate();
            }
            self.await_launcher(session)?;
        }
        self.hub.take();
        self.launches.set(self.launches.get() + 1);
        Ok(())
    }

    fn await_launcher(&self, session: &mut Session) -> Result {
        let start = Instant::now();
        self.wait_until(session, |_| self.has_ended() || start.elapsed() > ENDING)
    }
}
