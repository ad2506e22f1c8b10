//! What the console knows of each rank, as news comes in.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Instant;

use lanedb_render::{escape, escape_lines};

use crate::merge::{merge, rank_list};
use crate::network::{Arrival, Hello, Piece, Request, Sender, Stack, State, ToConsole, ToRank, Update};

pub struct Rank {
    link: Option<Sender>,
    pub node: String,
    pub state: State,
    /// What it has printed that has yet to be shown.
    pub text: Vec<Piece>,
    /// The requests that it has yet to answer.
    pub unanswered: BTreeSet<u64>,
    /// Whether the last that it answered succeeded.
    pub succeeded: bool,
    pub stacks: Vec<Stack>,
    /// The commands that set its breakpoints again.
    pub breakpoints: String,
}

/// The ranks of one run of the launcher.
#[derive(Default)]
pub struct Ranks {
    pub all: BTreeMap<u32, Rank>,
    by_connection: HashMap<usize, u32>,
    /// How many the launcher says that there are.
    pub size: Option<u32>,
    /// When one last joined or answered.
    pub last_news: Option<Instant>,
    /// Whether commands have gone out, which one that joins now has missed.
    pub is_closed: bool,
    requests: u64,
}

impl Rank {
    pub fn tell(&mut self, message: &ToRank) {
        // The thread that reads finds out if the link is gone.
        let _ = self.link.as_mut().map(|link| link.send(message));
    }

    pub fn is_linked(&self) -> bool {
        self.link.is_some()
    }

    fn update(&mut self, Update { text, state, answers, stacks, breakpoints }: Update) {
        self.text.extend(text);
        (self.state, self.stacks) = (state, stacks);
        if let Some((number, succeeded)) = answers {
            self.unanswered.remove(&number);
            self.succeeded = succeeded;
        }
        self.breakpoints = breakpoints.unwrap_or_else(|| std::mem::take(&mut self.breakpoints));
    }

    fn lose(&mut self, reason: String) {
        (self.link, self.succeeded) = (None, false);
        self.unanswered.clear();
        if self.state.is_live() || self.state == State::NotStarted {
            self.state = State::Lost(reason);
            self.text.push(Piece { text: format!("{}.\n", self.state), is_error: true });
        }
    }
}

impl Ranks {
    /// Takes in news, and gives a warning if there is one.
    pub fn note(&mut self, arrival: Arrival) -> Option<String> {
        match arrival {
            Arrival::Joined(connection, hello, link) => return self.admit(connection, hello, link),
            Arrival::Message(connection, ToConsole::Update(update)) => {
                self.last_news = update.answers.map(|_| Instant::now()).or(self.last_news);
                self.all.get_mut(self.by_connection.get(&connection)?)?.update(update);
            }
            Arrival::Closed(connection, reason) => self.all.get_mut(self.by_connection.get(&connection)?)?.lose(reason),
            Arrival::Message(..) | Arrival::Ended(_) => {}
        }
        None
    }

    fn admit(&mut self, connection: usize, Hello { rank, size, node }: Hello, mut link: Sender) -> Option<String> {
        let (number, node) = (rank.unwrap_or(self.all.len() as u32), escape(&node));
        let refusal = match () {
            () if self.all.contains_key(&number) => Some(format!("Another rank {number} has joined from {node}")),
            () if self.is_closed => Some(format!("Rank {number} has joined from {node} too late")),
            () => None,
        };
        let _ = link.send(if refusal.is_some() { &ToRank::RunFree } else { &ToRank::Debug });
        if refusal.is_none() {
            let (text, unanswered, stacks, breakpoints) = Default::default();
            let (link, state) = (Some(link), State::NotStarted);
            self.all.insert(number, Rank { link, node, state, text, unanswered, succeeded: true, stacks, breakpoints });
            self.by_connection.insert(connection, number);
            (self.size, self.last_news) = (self.size.or(size), Some(Instant::now()));
        }
        refusal.map(|refusal| format!("{refusal}, and runs with no debugger."))
    }

    /// Sends a request, and gives its number.
    pub fn ask(&mut self, number: u32, request: Request) -> u64 {
        self.requests += 1;
        if let Some(rank) = self.all.get_mut(&number).filter(|rank| rank.is_linked()) {
            rank.tell(&ToRank::Ask(self.requests, request));
            rank.unanswered.insert(self.requests);
        }
        self.requests
    }

    pub fn numbers(&self, is_wanted: impl Fn(u32, &Rank) -> bool) -> Vec<u32> {
        self.all.iter().filter(|&(&number, rank)| is_wanted(number, rank)).map(|(&number, _)| number).collect()
    }

    /// Takes the output and the errors of some ranks, each merged.
    pub fn take_text(&mut self, is_wanted: impl Fn(u32, &Rank) -> bool) -> [String; 2] {
        let wanted = self.all.iter_mut().filter(|(number, rank)| !rank.text.is_empty() && is_wanted(**number, rank));
        let taken: Vec<(u32, Vec<Piece>)> =
            wanted.map(|(&number, rank)| (number, std::mem::take(&mut rank.text))).collect();
        [false, true].map(|is_error| {
            let join = |pieces: &[Piece]| -> String {
                pieces.iter().filter(|piece| piece.is_error == is_error).map(|piece| piece.text.as_str()).collect()
            };
            let texts: Vec<(u32, String)> = taken.iter().map(|(number, pieces)| (*number, join(pieces))).collect();
            merge(texts.iter().map(|(number, text)| (*number, text.as_str())))
        })
    }

    /// A line for each state that some of these ranks are in.
    pub fn describe(&self, numbers: &[u32]) -> String {
        let mut groups: Vec<(&State, Vec<u32>, BTreeSet<&str>)> = Vec::new();
        for (number, rank) in numbers.iter().filter_map(|number| Some((*number, self.all.get(number)?))) {
            let index = groups.iter().position(|(state, ..)| **state == rank.state).unwrap_or_else(|| {
                groups.push((&rank.state, Vec::new(), BTreeSet::new()));
                groups.len() - 1
            });
            groups[index].1.push(number);
            groups[index].2.insert(&rank.node);
        }
        let is_spread = self.all.values().map(|rank| &rank.node).collect::<BTreeSet<_>>().len() > 1;
        let lines = groups.into_iter().map(|(state, numbers, nodes)| {
            let place = match nodes.first() {
                Some(node) if is_spread && nodes.len() == 1 => format!(" (on {node})"),
                _ if is_spread => format!(" (on {} nodes)", nodes.len()),
                _ => String::new(),
            };
            format!("[{}] {}{place}\n", rank_list(numbers), escape_lines(&state.to_string()))
        });
        lines.collect()
    }
}
