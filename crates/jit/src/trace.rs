//! Builds one trace: what it reads and writes, and where it leaves.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::graph::{self, Class, Graph, Op, Value, Width, pattern};
use crate::number::Kind;
use crate::{Compare, Compiled, Exit, Number, Place, Symbol, Vectors, schedule, x86};

/// The size that stands for a word in each lane.
const ROW: u8 = 0;

/// The host's memory that an access may use.
#[derive(Clone, Copy)]
pub struct Window {
    /// Its first byte.
    pub start: Symbol<u64>,
    /// How many bytes it has: [`Window::LARGEST`] at most.
    pub size: Symbol<u64>,
    /// Whether it is unlikely to be in a cache, so that an access should fetch ahead what the next wave will need.
    pub is_far: bool,
}

impl Window {
    /// Offsets are signed words, so one just outside a window must not look like one inside.
    pub const LARGEST: u64 = 1 << 30;
}

/// Where each lane loads or stores.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    /// What the offsets count from.
    pub window: Window,
    /// Bytes. With the displacement added, they wrap around.
    pub offsets: Symbol<u32>,
    /// The mask of the lanes that take part.
    pub active: Symbol<u64>,
    /// What `offsets` and `active` were while the trace was recorded. The code is quickest for the same pattern.
    pub observed: (&'a [u32], u64),
    /// Where it leaves if a lane is outside the window. The first evidence is that lane's entry of `offsets`.
    pub exit: Exit,
}

/// What a function gets.
#[derive(Clone, Copy)]
pub enum Argument {
    /// A value that is the same in all lanes.
    Scalar(Symbol<u64>),
    /// A pointer to 64 words, which are aligned as a cache line is.
    Row(Symbol<u32>),
}

/// A place that the trace has used.
struct Variable {
    /// Bytes, or [`ROW`].
    size: u8,
    /// What memory holds, if that is known.
    stored: Option<Value>,
    current: Value,
}

/// The places of a wave that is in no memory. They start as 0.
#[derive(Default)]
pub struct Variables(BTreeMap<Place, Variable>);

/// A trace that is being built. A thread builds one at a time, and its symbols mean nothing in another.
pub struct Trace {
    vectors: Vectors,
    variables: BTreeMap<Place, Variable>,
    /// See [`Trace::switch`].
    has_own_waves: bool,
    /// The stores and calls that wait for the next commit.
    waiting: Vec<(Op, Vec<Value>, Class)>,
}

impl Trace {
    /// Begins a trace for waves of 32 or 64 `lanes`.
    pub fn new(vectors: Vectors, lanes: u32) -> Trace {
        graph::with(|graph| *graph = Graph::new(lanes, vectors.lanes()));
        Trace { vectors, variables: BTreeMap::new(), has_own_waves: false, waiting: Vec::new() }
    }

    /// Exchanges the current wave's places for another's. A trace that does so has its waves to itself from their start
    /// to their end. It never reads or writes their places in memory, and commits only [stores](Trace::commit_stores).
    pub fn switch(&mut self, other: &mut Variables) {
        self.has_own_waves = true;
        std::mem::swap(&mut self.variables, &mut other.0);
    }

    /// Its machine code, unless it is too large or the system refuses. The last thing in it must be a certain exit.
    pub fn compile(self) -> Option<Compiled> {
        let graph = graph::with(std::mem::take);
        let (bytes, entry) = x86::generate(&graph, &schedule::arrange(&graph)?, self.vectors)?;
        Compiled::new(&bytes, entry)
    }

    /// A constant of 32 bits that [`Trace::define`] gives later.
    pub fn deferred(&self) -> Symbol<u64> {
        Symbol::build(|graph| graph.push(Op::Deferred, &[], Class::Scalar, u32::MAX.into()))
    }

    /// Gives a [deferred](Trace::deferred) constant its value.
    pub fn define(&self, deferred: Symbol<u64>, value: u64) {
        graph::with(|graph| graph.nodes[deferred.0.0 as usize].op = Op::Constant(value));
    }

    /// What a place holds that doesn't change while traces run. Only `bits` may be set there.
    pub fn fixed(&self, place: Place, bits: u64) -> Symbol<u64> {
        Symbol::build(|graph| graph.node(Op::Fixed(place), &[], Class::Scalar, bits))
    }

    /// Each lane's own number.
    pub fn lane_numbers(&self) -> Symbol<u32> {
        self.table(|lane| lane as u32)
    }

    /// A constant word for each lane.
    pub fn table(&self, word: impl Fn(usize) -> u32) -> Symbol<u32> {
        Symbol::build(|graph| graph.table(|lane| word(lane).into()))
    }

    fn variable(&mut self, place: Place, size: u8, op: Op, class: Class, bits: u64) -> Value {
        let variable = self.variables.entry(place).or_insert_with(|| {
            let value =
                graph::with(|it| if self.has_own_waves { it.constant(0) } else { it.push(op, &[], class, bits) });
            Variable { size, stored: Some(value), current: value }
        });
        graph::with(|graph| graph.resolved(variable.current))
    }

    /// A `bool`, `u32` or `u64`. A place must always be used with the same type.
    pub fn read<T: Number>(&mut self, place: Place) -> Symbol<T> {
        let (size, bits) = ((T::SIZE / 8) as u8, if T::KIND == Kind::Truth { 1 } else { u64::MAX >> (64 - T::SIZE) });
        let value = self.variable(place, size, Op::Read(place, size), Class::Scalar, bits);
        Symbol::build(|_| value)
    }

    /// A word for each lane.
    pub fn read_row(&mut self, place: Place) -> Symbol<u32> {
        let value = self.variable(place, ROW, Op::ReadRow(place), Class::Words, Width::Single.ones());
        Symbol::build(|_| value)
    }

    fn set(&mut self, place: Place, size: u8, current: Value) {
        self.variables.entry(place).or_insert(Variable { size, stored: None, current }).current = current;
    }

    /// The value must be uniform. Memory gets it at the next commit.
    pub fn write<T: Number>(&mut self, place: Place, value: Symbol<T>) {
        self.set(place, (T::SIZE / 8) as u8, value.0);
    }

    /// Writes the lanes of a mask.
    pub fn write_row(&mut self, place: Place, value: Symbol<u32>, mask: Symbol<u64>) {
        graph::with(|graph| graph.involved |= graph[graph.resolved(mask.0)].bits);
        let merged = self.lanes_of(mask).select(value, self.read_row(place));
        self.set(place, ROW, merged.0);
    }

    /// Whether any of these places has a value that memory still lacks.
    pub fn has_unsaved(&self, matches: impl Fn(Place) -> bool) -> bool {
        self.variables.iter().any(|(&place, variable)| matches(place) && variable.stored != Some(variable.current))
    }

    /// Says, just after a commit, that something else changes these places.
    pub fn forget(&mut self, changes: impl Fn(Place) -> bool) {
        graph::with(|graph| {
            let is_stale = |value: Value| matches!(graph[value].op, Op::ReadRow(home) if changes(home));
            self.variables.retain(|&place, variable| !changes(place) && !is_stale(variable.current));
        });
    }

    /// Drops the writes that wait for these places, and what is known of them.
    pub fn discard(&mut self, is_unwanted: impl Fn(Place) -> bool) {
        self.variables.retain(|&place, _| !is_unwanted(place));
    }

    /// Whether each lane is in a mask.
    pub fn lanes_of(&self, mask: Symbol<u64>) -> Symbol<bool> {
        Symbol::build(|graph| graph.lanes_of(mask.0))
    }

    /// The mask of the lanes in which a truth holds.
    pub fn ballot(&self, truth: Symbol<bool>) -> Symbol<u64> {
        Symbol::build(|graph| graph.ballot(truth.0))
    }

    /// A simpler value that is the same in the lanes of a mask.
    pub fn within(&self, value: Symbol<u32>, mask: Symbol<u64>) -> Symbol<u32> {
        Symbol::build(|graph| graph.within(value.0, mask.0))
    }

    /// The word in one lane, whose number is uniform and wraps around.
    pub fn lane_of(&self, row: Symbol<u32>, lane: Symbol<u32>) -> Symbol<u32> {
        let lane = lane & Symbol::constant(graph::with(|graph| graph.lanes) - 1);
        Symbol::build(|graph| graph.lane_of(row.0, lane.0))
    }

    /// Gives each lane the word of the one that it names. That number wraps around.
    pub fn shuffle(&self, row: Symbol<u32>, lanes: Symbol<u32>) -> Symbol<u32> {
        let lanes = lanes & Symbol::constant(graph::with(|graph| graph.lanes) - 1);
        Symbol::build(|graph| graph.shuffle(row.0, lanes.0))
    }

    /// The same for numbers that are known in advance. A lane that names none gets noise.
    pub fn shuffle_by(&self, row: Symbol<u32>, source: impl Fn(u32) -> Option<u32>) -> Symbol<u32> {
        Symbol::build(|graph| {
            let (chunk, sources) = (graph.chunk, (0..graph.lanes).map(|lane| source(lane).unwrap_or(lane)));
            let sources: Vec<u32> = sources.collect();
            let is_local = (0..).zip(&sources).all(|(lane, &source)| {
                let first = sources[(lane % chunk) as usize];
                first < chunk && source == lane / chunk * chunk + first
            });
            if is_local && !graph.is_scalar(row.0) {
                return graph
                    .words(Op::Permute(std::array::from_fn(|lane| sources[lane % chunk as usize] as u8)), &[row.0]);
            }
            let table = graph.table(|lane| u64::from(sources[lane]) % sources.len() as u64);
            graph.shuffle(row.0, table)
        })
    }

    /// Says that what follows matters in the lanes of a mask, and where those leave to if they choose an
    /// [unknown](Symbol::unknown) value. Lanes that nothing between two commits matters in may be skipped.
    pub fn activate(&self, mask: Symbol<u64>, fallback: Exit) {
        graph::with(|graph| {
            graph.involved |= graph[graph.resolved(mask.0)].bits;
            graph.fallback = Some((fallback, graph.lanes_of(mask.0)));
        });
    }

    /// Leaves if the condition holds in any lane, and drops what isn't committed. Takes two words of evidence at most.
    pub fn leave_if(&self, condition: Symbol<bool>, exit: Exit, evidence: &[Symbol<u32>]) {
        let evidence: Vec<Value> = evidence.iter().map(|word| word.0).collect();
        graph::with(|graph| graph.leave_if(condition.0, exit, &evidence));
    }

    /// Leaves if any active lane's `size` bytes at `displacement` aren't all in the window.
    fn check(&self, access: &Access<'_>, displacement: u32, size: u32) {
        let limit = access.window.size.cast().saturating_sub(Symbol::constant(size - 1));
        let is_outside = (access.offsets + Symbol::constant(displacement)).ge(&limit);
        let fails = if is_outside.is_uniform() { is_outside } else { is_outside & self.lanes_of(access.active) };
        self.leave_if(fails, access.exit, &[access.offsets]);
    }

    /// The word at `displacement` from each lane's offset, before any store that is waiting. Inactive lanes get noise.
    /// `stride` is the likeliest distance between lanes.
    pub fn load(&self, access: &Access<'_>, displacement: u32, stride: u32) -> Symbol<u32> {
        let Access { window, offsets, observed, exit, .. } = *access;
        if offsets.is_uniform() {
            self.check(access, displacement, 4);
            let address = window.start + (offsets + Symbol::constant(displacement)).cast();
            return Symbol::build(|graph| {
                graph.push(Op::LoadScalar, &[address.0], Class::Scalar, Width::Single.ones())
            });
        }
        let active = self.lanes_of(access.active);
        Symbol::build(|graph| {
            let chunk = graph.chunk as usize;
            let found = pattern::find(observed.0, observed.1, chunk, stride as i32);
            let pieces = found.map_or(Vec::new(), |found| pattern::cover(&found, chunk));
            let mut operands = vec![window.start.0, window.size.0, offsets.0, activity(graph, active.0)];
            if let Some(found) = found.filter(|_| !pieces.is_empty()) {
                operands.push(graph.words(Op::Anchor { pattern: found, fetches_ahead: window.is_far }, &operands));
            }
            let is_close = pattern::are_close(observed.0, observed.1, chunk);
            let op = Op::Load { displacement: displacement as i32, pieces, is_close, exit };
            graph.push(op, &operands, Class::Words, Width::Single.ones())
        })
    }

    /// Stores `size` bytes, 16 at most, from `words` at the next commit. Of lanes with one address, the last wins.
    pub fn store(&mut self, access: &Access<'_>, displacement: u32, size: u32, words: &[Symbol<u32>]) {
        self.check(access, displacement, size);
        let (offsets, active) = (access.offsets, self.lanes_of(access.active));
        graph::with(|graph| {
            let (chunk, (observed, lanes)) = (graph.chunk as usize, access.observed);
            let run = pattern::strided(size as i32, chunk);
            let is_anchored = pattern::find(observed, lanes, chunk, size as i32) == Some(run);
            let mut operands = vec![access.window.start.0, access.window.size.0, offsets.0, activity(graph, active.0)];
            if is_anchored {
                operands.push(graph.words(Op::Anchor { pattern: run, fetches_ahead: access.window.is_far }, &operands));
            }
            operands.extend(words.iter().map(|word| word.0));
            self.waiting.push((
                Op::Store { size: size as u8, displacement: displacement as i32 },
                operands,
                Class::Words,
            ));
        });
    }

    /// Has a function change one or two words at each lane's offset, in turn with the stores. It gets the frame, the window's
    /// start, the mask of the active lanes, and three rows: the offsets, and the first and the last of `words`.
    pub fn update(&mut self, access: &Access<'_>, displacement: u32, function: *const (), words: &[Symbol<u32>]) {
        self.check(access, displacement, 4 * words.len() as u32);
        let rows = [access.offsets + Symbol::constant(displacement), words[0], words[words.len() - 1]];
        let arguments = [access.window.start, access.active].map(Argument::Scalar).into_iter();
        let operands = graph::with(|graph| passed(graph, arguments.chain(rows.map(Argument::Row))));
        self.waiting.push((Op::Call(function.expose_provenance()), operands, Class::Scalar));
    }

    /// Has every call so far of one function go to another.
    pub fn redirect(&self, from: *const (), to: *const ()) {
        let (from, to) = (Op::Call(from.expose_provenance()), Op::Call(to.expose_provenance()));
        graph::with(|graph| {
            graph.nodes.iter_mut().filter(|node| node.op == from).for_each(|node| node.op = to.clone())
        });
    }

    /// Makes the last store now, whatever others wait. Whoever gets control if the trace leaves must not mind it.
    pub fn commit_last_store(&mut self) {
        if let Some((op, operands, class)) = self.waiting.pop() {
            graph::with(|graph| graph.push(op, &operands, class, 0));
        }
    }

    /// Calls an `extern "sysv64"` function with the frame and up to five arguments, and gives its result. It belongs
    /// after a commit, or between [`Trace::commit_stores`] and one.
    pub fn call(&self, function: *const (), arguments: &[Argument]) -> Symbol<u64> {
        Symbol::build(|graph| {
            let operands = passed(graph, arguments.iter().copied());
            graph.push(Op::Call(function.expose_provenance()), &operands, Class::Scalar, u64::MAX)
        })
    }

    /// The first part of a commit. The trace must not leave until it has made the rest, unless it has no use for that.
    pub fn commit_stores(&mut self) {
        for (op, operands, class) in self.waiting.drain(..) {
            graph::with(|graph| graph.push(op, &operands, class, 0));
        }
    }

    /// Makes the stores and writes that are waiting. Of the symbols from before, only uniform ones stay valid.
    pub fn commit(&mut self) {
        self.commit_stores();
        graph::with(|graph| {
            let mut words = Vec::new();
            self.commit_rows(graph, &mut words);
            for (&place, variable) in self.variables.iter_mut().filter(|(_, variable)| variable.size != ROW) {
                let current = graph.resolved(variable.current);
                if variable.stored.replace(variable.current).map(|stored| graph.resolved(stored)) != Some(current) {
                    words.push((place, variable.size, current));
                }
            }
            write_scalars(graph, &words);
        });
    }

    /// Adds to `words` the single lanes that must be written afterward.
    fn commit_rows(&mut self, graph: &mut Graph, words: &mut Vec<(Place, u8, Value)>) {
        let (mut places, mut values, mut contents) = (Vec::new(), Vec::new(), Vec::new());
        for (&place, variable) in self.variables.iter().filter(|(_, variable)| variable.size == ROW) {
            let (whole, mut lanes) = single_lanes(graph, graph.resolved(variable.current));
            if variable.stored.map(|stored| graph.resolved(stored)) != Some(whole) {
                places.push(place);
                values.push(whole);
            }
            words.extend(lanes.iter().map(|&(lane, word)| (place.plus(4 * lane as i32), 4, word)));
            let written = lanes.clone();
            let older = graph.known_lanes.get(&whole).into_iter().flatten();
            lanes.extend(older.filter(|known| written.iter().all(|new| new.0 != known.0)));
            contents.push(lanes);
        }
        if !places.is_empty() {
            graph.push(Op::WriteRows(places), &values, Class::Words, 0);
        }
        graph.end_span();
        // Rows that are equal stay known to be, so that copying one to the other costs nothing.
        let mut renewed = FxHashMap::default();
        let rows = self.variables.iter_mut().filter(|(_, variable)| variable.size == ROW);
        for ((&place, variable), lanes) in rows.zip(contents) {
            if !graph.is_scalar(variable.current) {
                variable.current = *renewed.entry(variable.current).or_insert_with(|| {
                    let row = graph.push(Op::ReadRow(place), &[], Class::Words, graph[variable.current].bits);
                    graph.known_lanes.insert(row, lanes);
                    row
                });
            }
            variable.stored = Some(variable.current);
        }
    }
}

/// The operands of a call.
fn passed(graph: &mut Graph, arguments: impl Iterator<Item = Argument>) -> Vec<Value> {
    let operand = |argument| match argument {
        Argument::Scalar(value) => value.0,
        Argument::Row(row) if graph.is_scalar(row.0) => {
            graph.words(Op::Permute(std::array::from_fn(|lane| lane as u8)), &[row.0])
        }
        Argument::Row(row) => row.0,
    };
    let operands: Vec<Value> = arguments.map(operand).collect();
    let is_computed = |&operand: &Value| !graph.is_scalar(operand) && !graph[operand].op.is_leaf();
    graph.involved |= if operands.iter().any(is_computed) { u64::MAX } else { 0 };
    operands
}

/// An access's operand for its active lanes: a predicate, or the constant 1 for all.
fn activity(graph: &mut Graph, active: Value) -> Value {
    if graph.as_constant(active) == Some(1) { graph.constant(1) } else { graph.as_predicate(active) }
}

/// Takes a row apart into another and the scalars that were then put in single lanes of that.
fn single_lanes(graph: &Graph, mut row: Value) -> (Value, Vec<(u32, Value)>) {
    let mut lanes: Vec<(u32, Value)> = Vec::new();
    while let Some([mask, word, rest]) = graph.as_merge(row)
        && let Some(only) = graph.as_constant(mask).filter(|mask| mask.is_power_of_two() && graph.is_scalar(word))
    {
        if lanes.iter().all(|later| later.0 != only.ilog2()) {
            lanes.push((only.ilog2(), word));
        }
        row = rest;
    }
    lanes.sort_unstable();
    (row, lanes)
}

/// Writes scalars, and the two words of one in a single step.
fn write_scalars(graph: &mut Graph, mut writes: &[(Place, u8, Value)]) {
    while let [(place, size, value), rest @ ..] = writes {
        let next = rest.first().filter(|next| (next.0, next.1, *size) == (place.plus(4), 4, 4));
        let are_constants =
            |next: &&(Place, u8, Value)| graph.as_constant(*value).and(graph.as_constant(next.2)).is_some();
        let whole = match next.filter(are_constants) {
            Some(next) => Some(graph.join(*value, next.2)),
            None => next.and_then(|next| graph.whole_of(*value, next.2)),
        };
        let (size, value) = whole.map_or((*size, *value), |whole| (8, whole));
        graph.push(Op::Write(*place, size), &[value], Class::Scalar, 0);
        writes = &rest[usize::from(whole.is_some())..];
    }
}
