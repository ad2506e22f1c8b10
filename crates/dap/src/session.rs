//! One editor's session, and its event loop.

use std::io;

use lanedb_engine::{Debugger, Selection, Stop, Wakeup};
use serde_json::{Value as Json, json};

use crate::client::Client;
use crate::framing::{Incoming, Request};
use crate::handles::Handles;
use crate::inbox::Inbox;
use crate::requests::{self, Editor, Node, Placed, Progress};
use crate::streams::Streams;

pub struct Session {
    pub debugger: Debugger,
    pub client: Client,
    pub editor: Editor,
    pub progress: Progress,
    pub streams: Option<Streams>,
    pub breakpoints: Vec<Placed>,
    /// The most waves that the list of threads shows.
    pub listed_waves: usize,
    /// Why the program is stopped, if it is.
    pub stop: Option<Stop>,
    /// Whether the editor has asked for a pause that has yet to be reported.
    pub pausing: bool,
    pub frames: Handles<Selection>,
    pub nodes: Handles<Node>,
    inbox: Inbox,
    /// Events that go out after the response to the request in hand.
    events: Vec<(&'static str, Json)>,
}

impl Session {
    pub fn new(mut debugger: Debugger, client: Client, inbox: Inbox) -> io::Result<Session> {
        debugger.cancel = Some(inbox.cancel_fd()?);
        Ok(Session {
            debugger,
            client,
            editor: Editor::default(),
            progress: Progress::default(),
            streams: None,
            breakpoints: Vec::new(),
            listed_waves: 0,
            stop: None,
            pausing: false,
            frames: Handles::default(),
            nodes: Handles::default(),
            inbox,
            events: Vec::new(),
        })
    }

    pub fn run(mut self) -> io::Result<()> {
        let outcome = self.serve();
        let released = self.release_program(false).map_err(io::Error::other);
        outcome.and(released)
    }

    fn serve(&mut self) -> io::Result<()> {
        while !self.progress.disconnected {
            match self.debugger.wait(&self.inbox.fds()).map_err(io::Error::other)? {
                Wakeup::Notice(notice) => self.on_notice(notice),
                Wakeup::Ready(index) => match self.inbox.take(index)? {
                    Some(Incoming::Request(request)) => self.answer(request),
                    Some(Incoming::Malformed(reason)) => self.say(format!("lanedb ignored a message, as {reason}.")),
                    None => break,
                },
            }
            self.send_events();
        }
        Ok(())
    }

    fn answer(&mut self, mut request: Request) {
        let outcome = requests::handle(self, &request.command, request.arguments.take());
        self.client.respond(&request, outcome);
    }

    fn send_events(&mut self) {
        if let Some(streams) = self.streams.as_ref().filter(|_| !self.events.is_empty()) {
            streams.flush();
        }
        self.events.drain(..).for_each(|(name, body)| self.client.event(name, body));
    }

    pub fn tell(&mut self, event: &'static str, body: Json) {
        self.events.push((event, body));
    }

    /// Prints a line in the editor's console.
    pub fn say(&mut self, line: impl Into<String>) {
        self.tell("output", json!({"category": "console", "output": line.into() + "\n"}));
    }

    /// Drops what describes the program as it was at its last stop.
    pub fn forget_stop(&mut self) {
        self.stop = None;
        self.frames.clear();
        self.nodes.clear();
    }
}
