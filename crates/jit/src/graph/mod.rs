//! A trace's values as a graph in single-assignment form. Nodes are simplified as they are added, and equal ones shared.

mod bdd;
mod floats;
mod integers;
mod lanes;
mod node;
pub(crate) mod pattern;
mod tables;

use std::cell::RefCell;
use std::ops::Index;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::bdd::Bdd;
pub use self::node::Exit;
pub(crate) use self::node::{Class, Condition, Conversion, Float, Integer, Node, Op, Relation, Value, Width};

thread_local! {
    /// The graph of the trace that this thread is building. Operators have no parameter to pass it in.
    static GRAPH: RefCell<Graph> = RefCell::default();
}

pub(crate) fn with<R>(action: impl FnOnce(&mut Graph) -> R) -> R {
    GRAPH.with_borrow_mut(action)
}

#[derive(Default)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    /// How many lanes the wave has.
    pub lanes: u32,
    /// How many of them a host register holds.
    pub chunk: u32,
    /// Where the active lanes go if they need an unknown value, and which those are.
    pub fallback: Option<(Exit, Value)>,
    existing: FxHashMap<(Op, SmallVec<[Value; 3]>), Value>,
    /// What the code has learnt by not leaving.
    assumed: FxHashMap<Value, Value>,
    bdd: Bdd,
    /// The first node since the last commit. No vector from before it may be used.
    span_start: u32,
    /// The lanes that anything since then involves.
    pub involved: u64,
    /// For each earlier span between commits, its end and how many lanes there are up to the last that it involves.
    spans: Vec<(u32, u32)>,
    predicate_of_mask: FxHashMap<Value, Value>,
    mask_of_predicate: FxHashMap<Value, Value>,
    /// The lanes of rows in memory whose words are known as scalars.
    pub known_lanes: FxHashMap<Value, Vec<(u32, Value)>>,
}

impl Index<Value> for Graph {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.0 as usize]
    }
}

impl Graph {
    pub fn new(lanes: u32, chunk: u32) -> Graph {
        Graph { lanes, chunk, ..Graph::default() }
    }

    /// Adds a node that is shared with no other.
    pub fn push(&mut self, op: Op, operands: &[Value], class: Class, bits: u64) -> Value {
        let is_bitwise = matches!(op, Op::Integer(op, _) if op.is_bitwise());
        let has_ballot = op == Op::Ballot || is_bitwise && operands.iter().any(|&operand| self[operand].has_ballot);
        self.nodes.push(Node { op, operands: operands.into(), class, bits, has_ballot });
        Value(self.nodes.len() as u32 - 1)
    }

    /// The node for a pure operation, of which only `bits` may be set.
    pub fn node(&mut self, op: Op, operands: &[Value], class: Class, bits: u64) -> Value {
        if let Some(&unknown) = operands.iter().find(|&&operand| self.is_unknown(operand)) {
            return unknown;
        }
        if bits == 0 && op != Op::Constant(0) {
            return self.constant(0);
        }
        let key = (op, SmallVec::from(operands));
        let existing = self.existing.get(&key).filter(|&&value| class == Class::Scalar || self.is_current(value));
        if let Some(&value) = existing {
            return self.resolved(value);
        }
        let value = self.push(key.0.clone(), operands, class, bits);
        self.existing.insert(key, value);
        value
    }

    pub fn words(&mut self, op: Op, operands: &[Value]) -> Value {
        self.node(op, operands, Class::Words, Width::Single.ones())
    }

    pub fn constant(&mut self, bits: u64) -> Value {
        self.node(Op::Constant(bits), &[], Class::Scalar, bits)
    }

    pub fn unknown(&mut self) -> Value {
        self.node(Op::Unknown, &[], Class::Unknown, u64::MAX)
    }

    pub fn is_unknown(&self, value: Value) -> bool {
        self[value].class == Class::Unknown
    }

    pub fn is_scalar(&self, value: Value) -> bool {
        self[value].class == Class::Scalar
    }

    fn is_current(&self, value: Value) -> bool {
        value.0 >= self.span_start
    }

    /// The constant that a value has been found to be, or else the value.
    pub fn resolved(&self, value: Value) -> Value {
        self.assumed.get(&value).copied().unwrap_or(value)
    }

    pub fn as_constant(&self, value: Value) -> Option<u64> {
        if let Op::Constant(bits) = self[self.resolved(value)].op { Some(bits) } else { None }
    }

    /// Takes a scalar to be `bits` from here on, along with what follows from that.
    pub fn assume(&mut self, value: Value, bits: u64) {
        if self.as_constant(value).is_some() || !self.is_scalar(value) {
            return;
        }
        if self[value].bits > Width::Single.ones() {
            let (low, high) = (self.low(value), self.high(value));
            self.assume(low, bits & Width::Single.ones());
            self.assume(high, bits >> 32);
        }
        let constant = self.constant(bits);
        self.assumed.insert(value, constant);
        let Node { op, operands, .. } = &self[value];
        let (first, second) = (operands.first().copied(), operands.get(1).and_then(|&second| self.as_constant(second)));
        match (op.clone(), first, second) {
            (Op::Integer(Integer::Add, width), Some(first), Some(added)) => {
                self.assume(first, Integer::Subtract.apply(width, bits, added));
            }
            (Op::Compare(condition, _), Some(first), other) => {
                let opposite = self.not(value);
                let other_way = self.constant(bits ^ 1);
                self.assumed.entry(opposite).or_insert(other_way);
                if let Some(other) = other.filter(|_| condition == Condition::new(Relation::Equal, bits == 0)) {
                    self.assume(first, other);
                }
            }
            _ => {}
        }
    }

    /// Leaves the trace if the condition holds in any lane.
    pub fn leave_if(&mut self, condition: Value, exit: Exit, evidence: &[Value]) {
        if self.as_constant(condition) == Some(0) {
            return;
        }
        let is_uniform = evidence.iter().all(|&word| self.is_scalar(word));
        let condition = if is_uniform { condition } else { self.as_predicate(condition) };
        let class = if self.is_scalar(condition) { Class::Scalar } else { Class::Words };
        let operands: Vec<Value> = [condition].iter().chain(evidence).map(|&value| self.resolved(value)).collect();
        self.push(Op::Leave(exit), &operands, class, 0);
        self.assume(condition, 0);
    }

    /// How many lanes a vector node must be computed in.
    pub fn lanes_for(&self, value: Value) -> u32 {
        self.spans
            .get(self.spans.partition_point(|&(end, _)| end <= value.0))
            .map_or(self.lanes, |span| span.1.min(self.lanes))
    }

    /// Forgets every vector, as the rows that they were read from are about to change.
    pub fn end_span(&mut self) {
        self.span_start = self.nodes.len() as u32;
        self.spans.push((self.span_start, 64 - std::mem::take(&mut self.involved).leading_zeros()));
        self.predicate_of_mask.clear();
        self.mask_of_predicate.clear();
    }
}

impl Condition {
    pub fn new(relation: Relation, negated: bool) -> Condition {
        Condition { relation, negated }
    }
}
