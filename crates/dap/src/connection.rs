//! The event loop. It runs at top level, and again inside any console command that waits for the program or for a
//! line, so the editor is always served.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::time::{Duration, Instant};

use dapts::{OutputEventCategory, Request};
use lanedb_engine::{Debugger, Notice, Wakeup};
use lanedb_session::{Error, Event, Frontend, Mode, Result, Session, refusal_text};

use crate::client::Client;
use crate::framing::Incoming;
use crate::inbox::{Inbox, URGENT};
use crate::ranks::Job;
use crate::requests::{Adapter, ConsoleInput};

/// How long a command works on before a pause or a disconnect cuts it short. A client may send those right behind it.
const GRACE: Duration = Duration::from_secs(1);

/// The most text that is kept for a response. More goes out as `output` events.
const LONGEST_RESULT: usize = 1 << 20;

struct Connection {
    client: Client,
    inbox: Inbox,
    /// Never borrowed while a command runs.
    adapter: RefCell<Adapter>,
    /// What the session has printed, and its other events, since the editor was last told.
    text: RefCell<String>,
    events: RefCell<Vec<Event>>,
    /// The console's request that has yet to be answered, and those of its lines that have yet to be read.
    request: RefCell<Option<Request>>,
    lines: RefCell<VecDeque<String>>,
    /// Whether the console's command has to be confirmed if it loses work.
    doubtful: Cell<bool>,
    /// Whether the editor paused the program under a command, whose script is then abandoned.
    interrupted: Cell<bool>,
    last_request: Cell<Instant>,
    /// How the input ended, once it has.
    ending: RefCell<Option<io::Result<()>>>,
    /// The requests that have succeeded while there is no program yet. The ranks of a job need them too.
    early: RefCell<Option<Vec<Request>>>,
    /// The job that takes the session over.
    job: RefCell<Option<Job>>,
}

/// What one turn of the loop leaves to its caller.
enum Turn {
    Notice(Notice),
    Console(ConsoleInput),
    Served { urgent: bool },
}

pub fn serve(mut debugger: Debugger, allows: fn(&str) -> bool, client: Client, inbox: Inbox) -> io::Result<()> {
    debugger.cancel = Some(inbox.cancel_fd()?);
    let adapter = Adapter::new(client.clone()).into();
    let (text, events, request, lines, doubtful, interrupted, ending) = Default::default();
    let last_request = Instant::now().into();
    let connection = Rc::new(Connection {
        client,
        inbox,
        adapter,
        text,
        events,
        request,
        lines,
        doubtful,
        interrupted,
        last_request,
        ending,
        early: Some(Vec::new()).into(),
        job: None.into(),
    });
    let mut session = Session::new(debugger, connection.clone());
    (session.allows, session.options.pending_breakpoints, session.options.thread_events) = (allows, Mode::On, false);
    let failure = connection.run(&mut session);
    if let Some(job) = connection.job.take() {
        return job.serve(&connection.inbox);
    }
    let released = session.debugger.let_process_go().map_err(|error| io::Error::other(refusal_text(&error)));
    // Its virtual GPU is in this process, and so is the reader of its output.
    let adapter = connection.adapter.borrow();
    adapter
        .left_running
        .map_or(Ok(()), |pid| connection.inbox.wait_for_child(pid).map(|()| adapter.flush_streams()))?;
    connection.ending.take().unwrap_or_else(|| Err(io::Error::other(failure.to_string()))).and(released)
}

impl Connection {
    /// Serves the editor until the end of the session, which is an error too.
    fn run(&self, session: &mut Session) -> Error {
        loop {
            self.interrupted.set(false);
            match self.turn(session, false) {
                Ok(Turn::Notice(notice)) => {
                    let outcome = session.handle_notice(notice);
                    self.quit_on(session, outcome);
                }
                Ok(Turn::Console(input)) => self.run_commands(session, input),
                Ok(Turn::Served { .. }) => {}
                Err(error) => return error,
            }
        }
    }

    /// Tells the editor all that has happened, then waits for a notice or serves a request. While a command is
    /// `reading`, whatever is typed in the console is its input.
    fn turn(&self, session: &mut Session, reading: bool) -> Result<Turn> {
        // The editor is told of a program that has stopped or gone only once all the reasons are known.
        if !session.debugger.is_running()
            && let Some(notice) = session.debugger.take_notice()
        {
            return Ok(Turn::Notice(notice));
        }
        session.announce_writes();
        self.answer_console(Ok);
        self.adapter.borrow_mut().catch_up(session, self.events.take());
        if self.ending.borrow().is_some() {
            return Err(Error::Exit(0));
        }
        let delivery = match session.debugger.wait(&self.inbox.fds())? {
            Wakeup::Notice(notice) => return Ok(Turn::Notice(notice)),
            Wakeup::Ready(index) => self.inbox.take(index),
        };
        self.last_request.set(Instant::now());
        let mut urgent = false;
        match delivery {
            Ok(Some(Incoming::Request(request)))
                if request.command == "launch"
                    && !request.arguments["job"].is_null()
                    && let Some(early) = self.early.borrow().as_deref() =>
            {
                match Job::start(&self.client, early, &request) {
                    Ok(job) => drop((self.job.replace(Some(job)), self.ending.replace(Some(Ok(()))))),
                    Err(error) => self.client.respond(&request, Err(error)),
                }
            }
            Ok(Some(Incoming::Request(request))) => {
                let mut adapter = self.adapter.borrow_mut();
                if let Some(input) = adapter.console_input(session, &request, reading) {
                    self.request.replace(Some(request));
                    return Ok(Turn::Console(input));
                }
                let outcome = adapter.handle(session, &request);
                self.early.borrow_mut().take_if(|_| session.debugger.pid().is_some());
                self.early
                    .borrow_mut()
                    .iter_mut()
                    .filter(|_| outcome.is_ok())
                    .for_each(|all| all.push(request.clone()));
                self.client.respond(&request, outcome);
                urgent = URGENT.contains(&request.command.as_str());
                if request.command == "disconnect" {
                    self.ending.replace(Some(Ok(())));
                }
            }
            Ok(Some(Incoming::Response(None))) => {}
            Ok(Some(Incoming::Response(Some(reason)))) => {
                session.output.error(format_args!("The editor refused a terminal: {reason}"))
            }
            Ok(Some(Incoming::Malformed(reason))) => {
                session.output.error(format_args!("lanedb ignored a message, as {reason}."))
            }
            end => drop(self.ending.replace(Some(end.map(drop)))),
        }
        Ok(Turn::Served { urgent })
    }

    /// Runs the lines that were typed in the console, up to the first that fails.
    fn run_commands(&self, session: &mut Session, input: ConsoleInput) {
        let waiting = self.lines.replace(input.lines.clone());
        let mut outcome = Ok(true);
        while let (Ok(true), Some(line)) = (&outcome, self.next_line()) {
            self.doubtful.set(input.command.as_ref().is_some_and(|command| command.is_doubtful));
            outcome = session.attempt(&|session| session.execute_typed(&line));
        }
        self.lines.replace(waiting);
        if let Ok(false) = outcome {
            self.answer_console(|text| Err(Error::Message(text)));
        } else if let Some(title) = self.adapter.borrow().focus_title(session, &input) {
            self.answer_console(|_| Ok(title));
        }
        self.adapter.borrow_mut().after_commands(session, &input, matches!(outcome, Ok(true)), &self.events.borrow());
        self.quit_on(session, outcome.map(drop));
    }

    fn next_line(&self) -> Option<String> {
        self.lines.borrow_mut().pop_front()
    }

    /// `quit` ends the program, and leaves it to the editor to disconnect.
    fn quit_on(&self, session: &mut Session, outcome: Result) {
        if outcome.is_err() && self.ending.borrow().is_none() {
            self.adapter.borrow_mut().terminate(session, false).unwrap_or_else(|error| session.output.error(error));
        }
    }

    /// Sends what the session has printed: in the response that the console waits for, or else as an event.
    fn answer_console(&self, result: impl FnOnce(String) -> Result<String>) {
        let (request, text) = (self.request.take(), self.text.take());
        if request.is_some() || !text.is_empty() {
            self.adapter.borrow().flush_streams();
        }
        match request {
            Some(request) => {
                let response = |result| serde_json::json!(dapts::EvaluateResponse { result, ..Default::default() });
                self.client.respond(&request, result(text.trim_end().to_owned()).map(response));
            }
            None if text.is_empty() => {}
            None => self.client.output(OutputEventCategory::Console, text),
        }
    }
}

impl Frontend for Connection {
    fn event(&self, event: Event) {
        let (Event::Text(more) | Event::Report(more) | Event::Error(more)) = event else {
            return self.events.borrow_mut().push(event);
        };
        self.text.borrow_mut().push_str(&more);
        if self.text.borrow().len() > LONGEST_RESULT {
            self.client.output(OutputEventCategory::Console, self.text.take());
        }
    }

    fn is_interactive(&self) -> bool {
        self.doubtful.get()
    }

    fn read_line(&self, session: &mut Session, prompt: &str) -> Result<Option<String>> {
        if self.lines.borrow().is_empty() {
            self.text.borrow_mut().push_str(prompt);
        }
        while self.lines.borrow().is_empty() {
            match self.turn(session, true)? {
                Turn::Notice(notice) => session.handle_notice(notice)?,
                Turn::Console(input) => drop(self.lines.replace(input.lines)),
                Turn::Served { urgent: true } => return Err(Error::Interrupted),
                Turn::Served { urgent: false } => {}
            }
        }
        Ok(self.next_line())
    }

    fn check_interrupt(&self) -> Result {
        let is_overdue = self.last_request.get().elapsed() > GRACE && self.inbox.has_urgent();
        if self.interrupted.take() || is_overdue { Err(Error::Interrupted) } else { Ok(()) }
    }

    fn wait(&self, session: &mut Session) -> Result<Option<Notice>> {
        match self.turn(session, false)? {
            Turn::Notice(notice) => return Ok(Some(notice)),
            Turn::Console(input) => self.run_commands(session, input),
            Turn::Served { urgent } => self.interrupted.set(urgent),
        }
        Ok(None)
    }

    fn child_streams(&self) -> Result<Option<[OwnedFd; 3]>> {
        self.adapter.borrow_mut().child_streams().map(Some)
    }
}
