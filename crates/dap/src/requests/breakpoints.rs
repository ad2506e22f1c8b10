//! Breakpoints. An editor sends a whole group each time that one of them changes.

use lanedb_engine::{Breakpoint, BreakpointKind, BreakpointRequest, LocationSpec};
use lanedb_expr::Expression;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::memory::Reference;
use super::stack::source;
use super::watchpoints::Watched;
use crate::error::{Refusal, Result, refusal};
use crate::session::Session;

/// The breakpoints that one request replaces.
#[derive(Clone, PartialEq)]
pub enum Group {
    Lines(String),
    Functions,
    Instructions,
    Data,
    Exceptions,
}

impl Group {
    pub fn stop_reason(&self) -> &'static str {
        match self {
            Group::Lines(_) => "breakpoint",
            Group::Functions => "function breakpoint",
            Group::Instructions => "instruction breakpoint",
            Group::Data => "data breakpoint",
            Group::Exceptions => "exception",
        }
    }
}

/// A breakpoint as the editor asks for it: a place, and the rules that every kind has.
#[derive(Clone, Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Wanted<P> {
    #[serde(flatten)]
    place: P,
    condition: Option<String>,
    hit_condition: Option<String>,
    log_message: Option<String>,
}

impl<P> Wanted<P> {
    pub(super) fn map<Q>(self, convert: impl FnOnce(P) -> Q) -> Wanted<Q> {
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        Wanted {
            place: convert(self.place),
            condition: given(self.condition),
            hit_condition: given(self.hit_condition),
            log_message: given(self.log_message),
        }
    }
}

#[derive(Clone, PartialEq)]
pub(super) enum Place {
    Line(String, u32),
    Function(String),
    Instruction(Instruction),
    Data(Watched),
    Event(String),
}

/// A breakpoint that the debugger has accepted.
pub struct Placed {
    pub number: u32,
    pub group: Group,
    wanted: Wanted<Place>,
    /// What the editor was last told of it.
    told: Json,
}

#[derive(Deserialize)]
pub struct List<P> {
    #[serde(default = "Vec::new")]
    pub(super) breakpoints: Vec<Wanted<P>>,
}

#[derive(Deserialize)]
pub struct Lines {
    source: Source,
    #[serde(flatten)]
    list: List<Line>,
}

#[derive(Deserialize)]
struct Source {
    path: Option<String>,
    name: Option<String>,
}

#[derive(Deserialize)]
struct Line {
    line: u32,
}

pub fn set_lines(session: &mut Session, Lines { source, list }: Lines) -> Result<Json> {
    let path = source.path.or(source.name).ok_or_else(|| refusal("The source has no path."))?;
    let place = |Line { line }| Place::Line(path.clone(), session.editor.our_line(line));
    let wanted = list.breakpoints.into_iter().map(|wanted| wanted.map(place)).collect();
    session.replace_breakpoints(Group::Lines(path), wanted)
}

#[derive(Deserialize)]
pub struct Function {
    name: String,
}

pub fn set_functions(session: &mut Session, list: List<Function>) -> Result<Json> {
    let wanted = list.breakpoints.into_iter().map(|wanted| wanted.map(|function| Place::Function(function.name)));
    session.replace_breakpoints(Group::Functions, wanted.collect())
}

#[derive(Clone, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Instruction {
    instruction_reference: String,
    #[serde(default)]
    offset: i64,
}

pub fn set_instructions(session: &mut Session, list: List<Instruction>) -> Result<Json> {
    let wanted = list.breakpoints.into_iter().map(|wanted| wanted.map(Place::Instruction));
    session.replace_breakpoints(Group::Instructions, wanted.collect())
}

/// An event that the editor offers to stop at. A fault always stops.
struct Filter {
    id: &'static str,
    label: &'static str,
    hook: fn() -> LocationSpec,
}

const FILTERS: [Filter; 4] = [
    Filter { id: "hiperr", label: "HIP call fails", hook: LocationSpec::api_errors },
    Filter { id: "launch", label: "Kernel starts", hook: || LocationSpec::launches("") },
    Filter { id: "throw", label: "C++ exception thrown", hook: LocationSpec::throws },
    Filter { id: "catch", label: "C++ exception caught", hook: LocationSpec::catches },
];

pub(super) fn exception_filters() -> Json {
    FILTERS.iter().map(|filter| json!({"filter": filter.id, "label": filter.label})).collect()
}

#[derive(Deserialize)]
pub struct Exceptions {
    filters: Vec<String>,
}

pub fn set_exceptions(session: &mut Session, exceptions: Exceptions) -> Result<Json> {
    let wanted = exceptions.filters.into_iter().map(|filter| Wanted::default().map(|()| Place::Event(filter)));
    session.replace_breakpoints(Group::Exceptions, wanted.collect())
}

/// Which hits stop the program.
#[derive(Debug, Default, PartialEq)]
struct HitCondition {
    ignore: u64,
    stops: Option<u64>,
}

impl HitCondition {
    fn parse(text: &str) -> Result<HitCondition> {
        let (operator, count) = text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        let (ignore, stops) = match (operator.trim(), count.trim().parse::<u64>()) {
            ("" | ">=", Ok(count)) => (count.saturating_sub(1), None),
            (">", Ok(count)) => (count, None),
            ("=" | "==", Ok(count @ 1..)) => (count - 1, Some(1)),
            ("<=", Ok(count @ 1..)) => (0, Some(count)),
            ("<", Ok(count @ 2..)) => (0, Some(count - 1)),
            _ => return Err(refusal("A hit count is N, >= N, > N, == N, <= N or < N, and the first hit is 1.")),
        };
        Ok(HitCondition { ignore, stops })
    }
}

impl Session {
    /// Those that haven't changed stay, with their counts and the hits that wait to be reported.
    pub(super) fn replace_breakpoints(&mut self, group: Group, wanted: Vec<Wanted<Place>>) -> Result<Json> {
        let mut old: Vec<_> = self.breakpoints.extract_if(.., |placed| placed.group == group).collect();
        let mut keep = |wanted: &Wanted<Place>| {
            old.iter().position(|placed| placed.wanted == *wanted).map(|index| old.swap_remove(index).number)
        };
        let kept: Vec<_> = wanted.iter().map(&mut keep).collect();
        // A watchpoint's hardware is freed before it is asked for again. One that has expired is gone already.
        for placed in old {
            let _ = self.debugger.delete_breakpoint(placed.number);
        }
        let mut answers = Vec::new();
        for (wanted, kept) in wanted.into_iter().zip(kept) {
            answers.push(match kept.map_or_else(|| self.add_breakpoint(&wanted), Ok) {
                Ok(number) => {
                    let told = self.status(number);
                    self.breakpoints.push(Placed { number, group: group.clone(), wanted, told: told.clone() });
                    told
                }
                Err(Refusal(message)) => json!({"verified": false, "reason": "failed", "message": message}),
            });
        }
        Ok(json!({"breakpoints": answers}))
    }

    fn add_breakpoint(&mut self, wanted: &Wanted<Place>) -> Result<u32> {
        let hits = wanted.hit_condition.as_deref().map(HitCondition::parse).transpose()?.unwrap_or_default();
        let request = BreakpointRequest {
            condition: wanted.condition.as_deref().map(Expression::parse).transpose()?,
            log: wanted.log_message.clone(),
            allow_pending: true,
            ..BreakpointRequest::default()
        };
        let mut at = |spec| self.debugger.add_breakpoint(BreakpointKind::Code(spec), request.clone());
        let number = match &wanted.place {
            Place::Line(path, line) => at(LocationSpec::line(path, *line))?,
            Place::Function(name) => at(LocationSpec::parse(name, None)?)?,
            Place::Instruction(Instruction { instruction_reference, offset }) => {
                let address = Reference::parse(instruction_reference, *offset)?.address;
                at(LocationSpec::parse(&format!("*{address}"), None)?)?
            }
            Place::Data(watched) => self.add_watchpoint(watched, request)?,
            Place::Event(name) => {
                let filter = FILTERS.iter().find(|filter| filter.id == name);
                let filter = filter.ok_or_else(|| refusal("There is no such filter."))?;
                let kind = BreakpointKind::Catch { event: filter.label, hook: (filter.hook)() };
                self.debugger.add_breakpoint(kind, request)?
            }
        };
        let count =
            |breakpoint: &mut Breakpoint| (breakpoint.ignore, breakpoint.disable_after) = (hits.ignore, hits.stops);
        self.debugger.edit_breakpoint(number, count)?;
        Ok(number)
    }

    pub fn placed(&self, number: u32) -> Option<&Placed> {
        self.breakpoints.iter().find(|placed| placed.number == number)
    }

    /// Tells the editor if a breakpoint has been verified, moved or lost.
    pub fn update_breakpoint(&mut self, number: u32) {
        let status = self.status(number);
        let placed = self.breakpoints.iter_mut().find(|placed| placed.number == number);
        if placed.is_some_and(|placed| std::mem::replace(&mut placed.told, status.clone()) != status) {
            self.tell("breakpoint", json!({"reason": "changed", "breakpoint": status}));
        }
    }

    fn status(&self, number: u32) -> Json {
        let unverified = |reason, why: &str| json!({"id": number, "verified": false, "reason": reason, "message": why});
        let Ok(breakpoint) = self.debugger.breakpoint(number) else {
            return unverified("failed", "Its variable has gone out of scope.");
        };
        if !matches!(breakpoint.kind, BreakpointKind::Code(_)) {
            return json!({"id": number, "verified": true});
        }
        let valid = breakpoint.locations.iter().find(|location| location.invalid_condition.is_none());
        match (valid, breakpoint.locations.first().and_then(|location| location.invalid_condition.as_ref())) {
            (Some(location), _) => json!({
                "id": number,
                "verified": true,
                "source": location.place.source.as_ref().map(|place| source(&place.file)),
                "line": location.place.source.as_ref().map(|place| self.editor.its_line(place.line)),
                "instructionReference": format!("{:#x}", location.place.address),
            }),
            (None, Some(reason)) => unverified("failed", reason),
            (None, None) => unverified("pending", "No code is loaded here yet. A kernel's loads at its first launch."),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hit_conditions_become_counts() {
        let counts = |text| HitCondition::parse(text).ok().map(|hits| (hits.ignore, hits.stops));
        assert_eq!(["3", " >= 3 ", ">2"].map(counts), [Some((2, None)); 3]);
        assert_eq!(["==3", "<=2", "< 3"].map(counts), [Some((2, Some(1))), Some((0, Some(2))), Some((0, Some(2)))]);
        assert_eq!(["%2", "==0", "<1", "-1", "many", "é"].map(counts), [None; 6]);
    }
}
