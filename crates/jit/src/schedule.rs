//! Orders a graph's nodes, and gathers the vector ones into phases. A pure node is put off until something needs it.

use std::mem::take;

use smallvec::SmallVec;

use crate::Place;
use crate::frame::ROW;
use crate::graph::{Class, Graph, Op, Value};

/// How many masks one phase can collect. Each takes a general register.
pub(crate) const MOST_BALLOTS: usize = 3;

pub(crate) enum Step {
    Scalar(Value),
    /// The lanes beyond this many have nothing to do.
    Phase {
        items: Vec<Item>,
        lanes: u32,
    },
}

/// What a phase does for each chunk.
#[derive(Clone, Copy)]
pub(crate) enum Item {
    Compute(Value),
    Write(Place, Value),
}

/// The values that a node's code reads. A scalar comparison is made again by each node that tests it.
pub(crate) fn inputs(graph: &Graph, value: Value) -> SmallVec<[Value; 4]> {
    let node = &graph[value];
    let mut inputs: SmallVec<[Value; 4]> = node.operands.iter().copied().collect();
    if node.class == Class::Scalar
        && matches!(node.op, Op::Select | Op::Leave(_))
        && let Op::Compare(..) = graph[inputs[0]].op
    {
        let condition = inputs.remove(0);
        inputs.extend(graph[condition].operands.iter().copied());
    }
    inputs
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Waiting,
    /// In the phase that is still being gathered. Scalar steps that are added meanwhile run before it.
    Open,
    Done,
}

struct Schedule<'a> {
    graph: &'a Graph,
    status: Vec<Status>,
    steps: Vec<Step>,
    open: Vec<Item>,
    lanes: u32,
    ballots: usize,
    /// The live reads so far that no effect has come between.
    reads: Vec<Value>,
    /// Whether the open phase can leave the trace or reads other chunks, so that it must write nothing.
    is_read_only: bool,
}

/// `None` if the trace needs something that can't be compiled.
pub(crate) fn arrange(graph: &Graph) -> Option<Vec<Step>> {
    let all = || (0..graph.nodes.len() as u32).map(Value);
    let mut is_live: Vec<bool> = graph.nodes.iter().map(|node| node.op.is_effect()).collect();
    for value in all().rev() {
        if is_live[value.0 as usize] {
            (!matches!(graph[value].class, Class::Unknown | Class::Pair)).then_some(())?;
            inputs(graph, value).into_iter().for_each(|input| is_live[input.0 as usize] = true);
        }
    }
    let status = vec![Status::Waiting; graph.nodes.len()];
    let mut schedule = Schedule {
        graph,
        status,
        steps: Vec::new(),
        open: Vec::new(),
        lanes: 0,
        ballots: 0,
        reads: Vec::new(),
        is_read_only: false,
    };
    for value in all().filter(|value| is_live[value.0 as usize]) {
        match &graph[value].op {
            Op::Read(..) => schedule.reads.push(value),
            op if op.is_ordered() => schedule.add(value),
            _ => {}
        }
    }
    schedule.close();
    Some(schedule.steps)
}

fn may_overwrite(effect: &Op, read: &Op) -> bool {
    let &Op::Read(place, size) = read else { return false };
    let overlaps = |other: Place, length: i32| {
        other.base == place.base
            && other.offset < place.offset + i32::from(size)
            && place.offset < other.offset + length
    };
    match effect {
        Op::Write(other, length) => overlaps(*other, (*length).into()),
        Op::WriteRows(rows) => rows.iter().any(|&row| overlaps(row, ROW)),
        _ => matches!(effect, Op::Store { .. } | Op::Call(_)),
    }
}

impl Schedule<'_> {
    fn close(&mut self) {
        if self.open.is_empty() {
            return;
        }
        for item in &self.open {
            if let Item::Compute(value) = item {
                self.status[value.0 as usize] = Status::Done;
            }
        }
        self.steps.push(Step::Phase { items: take(&mut self.open), lanes: take(&mut self.lanes) });
        (self.ballots, self.is_read_only) = (0, false);
    }

    fn is_in_phase(&self, value: Value) -> bool {
        self.graph[value].class != Class::Scalar || self.graph[value].op == Op::Ballot
    }

    /// The node and all that it needs and that has no place yet, in order.
    fn needed(&mut self, root: Value) -> Vec<Value> {
        let (mut found, mut next) = (vec![root], 0);
        while let Some(&value) = found.get(next) {
            for input in inputs(self.graph, value) {
                if self.status[input.0 as usize] == Status::Waiting {
                    self.status[input.0 as usize] = Status::Done;
                    found.push(input);
                }
            }
            next += 1;
        }
        found.sort_unstable();
        found
    }

    fn needs_open(&self, value: Value, matters: impl Fn(Value) -> bool) -> bool {
        inputs(self.graph, value)
            .into_iter()
            .any(|input| self.status[input.0 as usize] == Status::Open && matters(input))
    }

    fn add_scalar(&mut self, value: Value) {
        if self.needs_open(value, |_| true) {
            self.close();
        }
        if !self.graph[value].op.is_leaf() {
            self.steps.push(Step::Scalar(value));
        }
        self.status[value.0 as usize] = Status::Done;
    }

    /// Adds a node that must stay in order with the others of its kind.
    fn add(&mut self, root: Value) {
        let (graph, op) = (self.graph, &self.graph[root].op);
        let overwritten: Vec<Value> = self.reads.extract_if(.., |read| may_overwrite(op, &graph[*read].op)).collect();
        for read in overwritten {
            if self.status[read.0 as usize] == Status::Waiting {
                self.add_scalar(read);
            }
        }
        let is_full = *op == Op::Ballot && self.ballots == MOST_BALLOTS;
        let has_effect = matches!(op, Op::Store { .. } | Op::WriteRows(_) | Op::Write(..) | Op::Call(_));
        if is_full || has_effect && (self.is_read_only || !self.is_in_phase(root)) {
            self.close();
        }
        // A scalar that is still waiting is computed from other scalars alone.
        let mut vectors = self.needed(root);
        vectors.pop();
        let scalars: Vec<Value> = vectors.extract_if(.., |value| graph.is_scalar(*value)).collect();
        scalars.into_iter().for_each(|scalar| self.add_scalar(scalar));
        if vectors.iter().chain([&root]).any(|&value| self.needs_open(value, |input| graph.is_scalar(input))) {
            self.close();
        }
        self.lanes =
            self.lanes.max(if vectors.is_empty() && !self.is_in_phase(root) { 0 } else { graph.lanes_for(root) });
        let mut writes = match op {
            Op::WriteRows(places) => graph[root].operands.iter().copied().zip(places.iter().copied()).collect(),
            _ => Vec::new(),
        };
        vectors.extend((writes.is_empty() && self.is_in_phase(root)).then_some(root));
        writes.sort_unstable_by(|a: &(Value, Place), b| b.cmp(a));
        for value in vectors.into_iter().filter(|&value| !graph[value].op.is_leaf()) {
            self.open.push(Item::Compute(value));
            self.status[value.0 as usize] = Status::Open;
            while let Some((written, place)) = writes.pop_if(|(written, _)| *written <= value) {
                self.open.push(Item::Write(place, written));
            }
        }
        self.open.extend(writes.into_iter().map(|(value, place)| Item::Write(place, value)));
        match op {
            // It reads all chunks of its row, which an earlier phase must have finished.
            Op::Shuffle if self.status[graph[root].operands[0].0 as usize] == Status::Open => {
                let (shuffle, lanes) = (self.open.pop(), self.lanes);
                self.close();
                (self.open, self.lanes, self.is_read_only) = (shuffle.into_iter().collect(), lanes, true);
            }
            _ if !self.is_in_phase(root) => self.add_scalar(root),
            _ if has_effect => self.close(),
            Op::Ballot => self.ballots += 1,
            _ => self.is_read_only = true,
        }
    }
}
