//! Passes the editor's requests to the ranks' adapters, and makes one session of what they send.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use dapts::{OutputEventCategory, Request};
use lanedb_job::{Sender, ToRank};
use lanedb_session::Error;
use serde_json::{Value as Json, json};

use super::ids::Ids;
use crate::client::Client;

/// The requests that every rank gets. Any other goes to the rank of its ids.
const FOR_ALL: [&str; 10] = [
    "configurationDone",
    "continue",
    "disconnect",
    "launch",
    "pause",
    "setBreakpoints",
    "setExceptionBreakpoints",
    "setFunctionBreakpoints",
    "terminate",
    "threads",
];
/// These would give the ranks' breakpoints different numbers.
const FOR_NONE: [&str; 2] = ["setDataBreakpoints", "setInstructionBreakpoints"];
const RESUMING: [&str; 6] = ["continue", "next", "reverseContinue", "stepBack", "stepIn", "stepOut"];

struct Rank {
    link: Sender,
    is_stopped: bool,
    has_ended: bool,
    /// Whether its output is in the middle of a line.
    is_in_line: bool,
}

struct Pending {
    request: Request,
    awaited: BTreeSet<u32>,
    responses: BTreeMap<u32, Json>,
}

pub struct Switch {
    client: Client,
    ranks: BTreeMap<u32, Rank>,
    ids: Ids,
    pending: BTreeMap<i64, Pending>,
    /// Events wait for the response to a request that all ranks got, as they follow it in each.
    held: Vec<(String, Json)>,
    /// The rank that the editor last asked about.
    current: Option<u32>,
    /// What the editor was last told of each breakpoint.
    breakpoints: HashMap<u64, Json>,
    exit_code: Option<u64>,
    has_ended: bool,
}

impl Switch {
    pub fn new(client: Client, links: BTreeMap<u32, Sender>) -> Switch {
        let rank = |link| Rank { link, is_stopped: false, has_ended: false, is_in_line: false };
        let ranks = links.into_iter().map(|(number, link)| (number, rank(link))).collect();
        let (ids, pending, held, current, breakpoints, exit_code) = Default::default();
        Switch { client, ranks, ids, pending, held, current, breakpoints, exit_code, has_ended: false }
    }

    /// Gives every rank a request that has been answered already.
    pub fn replay(&mut self, request: &Request) {
        self.ranks.values_mut().for_each(|rank| rank.send(request));
    }

    pub fn request(&mut self, mut request: Request) {
        let command = request.command.as_str();
        let owner = match self.ids.import(&mut request.arguments) {
            _ if FOR_NONE.contains(&command) && request.arguments["breakpoints"] == json!([]) => {
                return self.client.respond(&request, Ok(json!({"breakpoints": []})));
            }
            _ if FOR_NONE.contains(&command) => Err("A job has no data or instruction breakpoints.".to_owned()),
            Err(_) if FOR_ALL.contains(&command) => Ok(None),
            owner => owner,
        };
        let owner = match owner {
            Ok(owner) => owner.or(self.current).or(self.ranks.keys().next().copied()),
            Err(refusal) => return self.client.respond(&request, Err(Error::Message(refusal))),
        };
        self.current = owner;
        let mut awaited = BTreeSet::new();
        for (&number, rank) in &mut self.ranks {
            let is_wanted = match command {
                "continue" => rank.is_stopped,
                "pause" => !rank.is_stopped && !rank.has_ended,
                _ => FOR_ALL.contains(&command) || Some(number) == owner,
            };
            if is_wanted {
                rank.send(&request);
                awaited.insert(number);
            }
        }
        self.pending.insert(request.seq, Pending { request, awaited, responses: BTreeMap::new() });
        self.settle();
    }

    /// Takes a message from a rank's adapter.
    pub fn receive(&mut self, number: u32, text: &str) {
        let (Some(rank), Ok(mut message)) = (self.ranks.get_mut(&number), serde_json::from_str::<Json>(text)) else {
            return;
        };
        self.ids.export(number, "", &mut message);
        if let Some(name) = message["event"].as_str().map(str::to_owned) {
            self.event(number, name, message["body"].take());
        } else if let Some(pending) = message["request_seq"].as_i64().and_then(|seq| self.pending.get_mut(&seq)) {
            rank.is_stopped &= !(message["success"] == true && RESUMING.contains(&pending.request.command.as_str()));
            pending.awaited.remove(&number);
            pending.responses.insert(number, message);
        }
        self.settle();
    }

    pub fn lose(&mut self, number: u32, reason: &str) {
        let is_leaving = self.pending.values().any(|pending| pending.request.command == "disconnect");
        if self.ranks.remove(&number).is_some_and(|rank| !rank.has_ended) && !is_leaving {
            self.client.output(OutputEventCategory::Important, format!("[{number}] lost: {reason}.\n"));
        }
        self.current.take_if(|current| *current == number);
        self.pending.values_mut().for_each(|pending| pending.awaited.retain(|&other| other != number));
        self.settle();
    }

    /// Whether every request has been answered.
    pub fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    fn event(&mut self, number: u32, name: String, mut body: Json) {
        let others = |is_stopped| {
            self.ranks.iter().any(|(&other, rank)| other != number && !rank.has_ended && rank.is_stopped == is_stopped)
        };
        let (are_others_stopped, are_others_running) = (others(true), others(false));
        let Some(rank) = self.ranks.get_mut(&number) else { return };
        match name.as_str() {
            "initialized" | "process" => return,
            "exited" => return self.exit_code = self.exit_code.max(body["exitCode"].as_u64()),
            "terminated" => return (rank.has_ended, rank.is_stopped) = (true, false),
            "output" => {
                body["output"] = rank.labelled(number, body["output"].as_str().unwrap_or_default()).into();
                return self.client.event(dapts::Event::new(0, name, body));
            }
            "breakpoint" => {
                let (id, told) = (body["breakpoint"]["id"].as_u64().unwrap_or(0), body.clone());
                if self.breakpoints.insert(id, told).as_ref() == Some(&body) {
                    return;
                }
            }
            "stopped" => {
                rank.is_stopped = true;
                // The editor stays with the first rank that stops, unless the user is moving this one.
                body["preserveFocusHint"] = (are_others_stopped && self.current != Some(number)).into();
                body["allThreadsStopped"] = (!are_others_running).into();
                self.current = self.current.filter(|_| are_others_stopped).or(Some(number));
            }
            "continued" => {
                rank.is_stopped = false;
                body["allThreadsContinued"] = (!are_others_stopped).into();
            }
            _ => {}
        }
        self.held.push((name, body));
    }

    /// Answers the requests whose ranks have all answered, and sends the events that are due.
    fn settle(&mut self) {
        for (_, pending) in self.pending.extract_if(.., |_, pending| pending.awaited.is_empty()) {
            self.client.respond(&pending.request, combine(&pending.request.command, pending.responses));
        }
        if self.ranks.values().all(|rank| rank.has_ended) && !std::mem::replace(&mut self.has_ended, true) {
            self.held.extend(self.exit_code.map(|code| ("exited".into(), json!({"exitCode": code}))));
            self.held.push(("terminated".into(), json!({})));
        }
        if !self.pending.values().any(|pending| FOR_ALL.contains(&pending.request.command.as_str())) {
            self.held.drain(..).for_each(|(name, body)| self.client.event(dapts::Event::new(0, name, body)));
        }
    }
}

impl Rank {
    fn send(&mut self, request: &Request) {
        let Request { seq, command, arguments, .. } = request;
        let message = json!({"type": "request", "seq": seq, "command": command, "arguments": arguments});
        // The thread that reads finds out if the link is gone.
        let _ = self.link.send(&ToRank::Editor(message.to_string()));
    }

    fn labelled(&mut self, number: u32, text: &str) -> String {
        let label = |line: &str| match std::mem::replace(&mut self.is_in_line, !line.ends_with('\n')) {
            true => line.to_owned(),
            false => format!("[{number}] {line}"),
        };
        text.split_inclusive('\n').map(label).collect()
    }
}

/// The body of one response for many: all ranks' threads, or else the first that succeeded. A launch must succeed in all.
fn combine(command: &str, mut responses: BTreeMap<u32, Json>) -> Result<Json, Error> {
    if command == "threads" {
        let mut threads = Vec::new();
        for (rank, response) in &responses {
            for thread in response["body"]["threads"].as_array().into_iter().flatten() {
                let name = format!("[{rank}] {}", thread["name"].as_str().unwrap_or_default());
                threads.push(json!({"id": thread["id"], "name": name}));
            }
        }
        return Ok(json!({ "threads": threads }));
    }
    let decisive = responses.iter().find(|(_, response)| response["success"] == (command != "launch"));
    let rank = decisive.or(responses.first_key_value()).map(|(&rank, _)| rank);
    match rank.and_then(|rank| responses.remove_entry(&rank)) {
        Some((_, mut response)) if response["success"] == true => Ok(response["body"].take()),
        Some((rank, response)) => {
            Err(Error::Message(format!("[{rank}] {}", response["message"].as_str().unwrap_or_default())))
        }
        None if ["disconnect", "pause", "terminate"].contains(&command) => Ok(Json::Null),
        None => Err(Error::Message("No rank can take that request.".into())),
    }
}
