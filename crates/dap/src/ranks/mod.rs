//! A job as one session, in which the threads of all ranks are listed together.
//!
//! Each rank's agent runs a whole adapter, and this side only routes their messages.

mod agent;
mod ids;
mod switch;

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use dapts::{OutputEventCategory, Request};
use lanedb_job::{Arrival, Hub, Inbox as News, Sender, ToConsole, ToRank};
use lanedb_session::{Error, StreamKind, Streams};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde::Deserialize;
use serde_json::json;

use self::switch::Switch;
use crate::client::Client;
use crate::framing::Incoming;
use crate::inbox::Inbox;

pub use agent::rank_streams;

/// How long a rank gets to join after the one before it, in milliseconds.
const JOINING: u16 = 20_000;

/// The fields of `launch` that are for the launcher. The ranks get the others.
#[derive(Deserialize)]
struct Launch {
    job: Vec<String>,
    cwd: Option<PathBuf>,
    #[serde(default)]
    env: BTreeMap<String, Option<String>>,
}

/// A launcher that has been started.
pub struct Job {
    client: Client,
    hub: Hub,
    news: News<Arrival>,
    /// The requests that the ranks are to get first, of which `launch` is the last.
    first: Vec<Request>,
    _streams: Streams,
}

enum Step {
    Editor(Request),
    Ranks(Arrival),
    Silence,
    End,
}

impl Drop for Job {
    fn drop(&mut self) {
        self.hub.terminate();
    }
}

impl Job {
    /// Runs the launcher that `launch` names. The editor has had its answers to the `earlier` requests.
    pub fn start(client: &Client, earlier: &[Request], launch: &Request) -> lanedb_session::Result<Job> {
        let refusal = |error: &dyn std::fmt::Display| Error::Message(format!("Bad arguments for `launch`: {error}."));
        let Launch { job, cwd, env } = Launch::deserialize(&launch.arguments).map_err(|error| refusal(&error))?;
        let (program, arguments) = job.split_first().ok_or_else(|| refusal(&"`job` is empty"))?;
        let editor = client.clone();
        let streams = Streams::open(move |kind, text| match kind {
            StreamKind::Output => editor.output(OutputEventCategory::Stdout, text),
            StreamKind::Error => editor.output(OutputEventCategory::Stderr, text),
        })?;
        let [input, output, errors] = streams.for_child(File::open("/dev/null")?)?;
        let mut command = Command::new(program);
        command.args(arguments).stdin(input).stdout(output).stderr(errors).process_group(0);
        cwd.filter(|cwd| !cwd.as_os_str().is_empty()).map(|cwd| command.current_dir(cwd));
        for (name, value) in env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let (news, mut first) = (News::new()?, [earlier, std::slice::from_ref(launch)].concat());
        if let Some(fields) = first.last_mut().and_then(|launch| launch.arguments.as_object_mut()) {
            fields.retain(|name, _| !["job", "cwd", "env"].contains(&name.as_str()));
        }
        Ok(Job { client: client.clone(), hub: Hub::start(command, news.poster())?, news, first, _streams: streams })
    }

    /// Serves the editor until it disconnects.
    pub fn serve(mut self, inbox: &Inbox) -> io::Result<()> {
        let (mut numbers, mut links, mut size, mut waiting) = (HashMap::new(), BTreeMap::new(), None, Vec::new());
        while size.is_none_or(|size| links.len() < size as usize) {
            match self.step(inbox, if links.is_empty() { PollTimeout::NONE } else { JOINING.into() })? {
                Step::Editor(request) if ["disconnect", "terminate"].contains(&request.command.as_str()) => {
                    links.clear();
                    self.hub.terminate();
                    waiting.push(request);
                    break;
                }
                Step::Editor(request) => waiting.push(request),
                Step::Ranks(Arrival::Joined(connection, hello, link)) => {
                    let number = hello.rank.unwrap_or(links.len() as u32);
                    if let Some(link) = self.admit(number, link, !links.contains_key(&number)) {
                        size = size.or(hello.size);
                        numbers.insert(connection, number);
                        links.insert(number, link);
                    }
                }
                Step::Ranks(Arrival::Closed(connection, _)) => {
                    drop(numbers.get(&connection).map(|it| links.remove(it)))
                }
                Step::Ranks(Arrival::Message(..)) => {}
                Step::Ranks(Arrival::Ended(_)) | Step::Silence => break,
                Step::End => return Ok(()),
            }
        }
        let mut launch = self.first.pop();
        if let Some(launch) = launch.take_if(|_| links.is_empty()) {
            let refusal = "No rank joined. The launcher must run `lanedb rank PROGRAM`.";
            self.client.respond(&launch, Err(Error::Message(refusal.into())));
        }
        let lacking = json!({"supportsDataBreakpoints": false, "supportsInstructionBreakpoints": false});
        self.client.event(dapts::Event::new(0, "capabilities".to_owned(), json!({ "capabilities": lacking })));
        let mut switch = Switch::new(self.client.clone(), links);
        self.first.iter().for_each(|request| switch.replay(request));

        let (mut waiting, mut is_leaving) = (launch.into_iter().chain(waiting), false);
        while !(is_leaving && switch.is_idle()) {
            match waiting.next().map_or_else(|| self.step(inbox, PollTimeout::NONE), |it| Ok(Step::Editor(it)))? {
                Step::Editor(request) => {
                    is_leaving |= request.command == "disconnect";
                    switch.request(request);
                }
                Step::Ranks(Arrival::Joined(_, hello, link)) => drop(self.admit(hello.rank.unwrap_or(0), link, false)),
                Step::Ranks(Arrival::Message(connection, ToConsole::Editor(text))) => {
                    numbers.get(&connection).into_iter().for_each(|&number| switch.receive(number, &text));
                }
                Step::Ranks(Arrival::Closed(connection, reason)) => {
                    numbers.get(&connection).into_iter().for_each(|&number| switch.lose(number, &reason));
                }
                Step::Ranks(_) | Step::Silence => {}
                Step::End => break,
            }
        }
        Ok(())
    }

    fn admit(&self, number: u32, mut link: Sender, is_welcome: bool) -> Option<Sender> {
        if !is_welcome {
            let warning = format!("Rank {number} has joined late or twice, and runs with no debugger.\n");
            self.client.output(OutputEventCategory::Console, warning);
        }
        link.send(if is_welcome { &ToRank::Adapt } else { &ToRank::RunFree })
            .ok()
            .filter(|()| is_welcome)
            .map(|()| link)
    }

    fn step(&self, inbox: &Inbox, limit: PollTimeout) -> io::Result<Step> {
        loop {
            let [signals, hangup, requests] = inbox.fds();
            let mut fds = [signals, hangup, requests, self.news.fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
            if poll(&mut fds, limit) == Ok(0) {
                return Ok(Step::Silence);
            }
            match fds.iter().position(|fd| fd.any() == Some(true)) {
                Some(index @ 0..=2) => match inbox.take(index)? {
                    Some(Incoming::Request(request)) => return Ok(Step::Editor(request)),
                    Some(Incoming::Malformed(reason)) => {
                        self.client
                            .output(OutputEventCategory::Console, format!("lanedb ignored a message, as {reason}.\n"));
                    }
                    Some(Incoming::Response(_)) => {}
                    None => return Ok(Step::End),
                },
                _ if let Some(arrival) = self.news.take() => return Ok(Step::Ranks(arrival)),
                _ => {}
            }
        }
    }
}
