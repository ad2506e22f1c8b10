//! Breakpoints. An editor sends a whole group each time that one of them changes.

use std::collections::BTreeSet;

use dapts::{
    BreakpointEvent, BreakpointEventReason, BreakpointReason, DataBreakpointAccessType, ExceptionBreakpointsFilter,
    SetBreakpointsArguments, SetBreakpointsResponse, SetExceptionBreakpointsArguments, SetFunctionBreakpointsArguments,
    StoppedEventReason, event,
};
use lanedb_engine::{Breakpoint, BreakpointKind, BreakpointRequest, LocationSpec};
use lanedb_expr::Expression;
use lanedb_session::{Result, Session, catchpoint, refusal_text};
use serde::Deserialize;

use super::memory::Reference;
use super::{Adapter, refusal, watchpoints};

/// The breakpoints that one request replaces.
#[derive(Clone, PartialEq)]
pub enum Group {
    Lines(String),
    Functions,
    Instructions,
    Data,
    Exceptions,
}

#[derive(PartialEq)]
pub(super) enum Trigger {
    Line(String, u32),
    Function(String),
    Instruction(String, i64),
    Data(String, Option<DataBreakpointAccessType>),
    /// The word that follows `catch`.
    Event(String),
}

/// A breakpoint as the editor asks for it.
#[derive(PartialEq)]
pub(super) struct Wanted {
    trigger: Trigger,
    condition: Option<String>,
    hit_condition: Option<String>,
    log_message: Option<String>,
}

impl Wanted {
    pub fn new(trigger: Trigger, rules: [Option<String>; 3]) -> Wanted {
        let [condition, hit_condition, log_message] = rules.map(|text| text.filter(|text| !text.trim().is_empty()));
        Wanted { trigger, condition, hit_condition, log_message }
    }
}

/// A breakpoint that the editor's requests have set, and may replace. Those that commands set are not among them.
pub struct Requested {
    number: u32,
    group: Group,
    wanted: Wanted,
}

/// The five requests have responses of one shape.
type Response = Result<SetBreakpointsResponse>;

pub fn set_lines(adapter: &mut Adapter, session: &mut Session, arguments: SetBreakpointsArguments) -> Response {
    let path = arguments.source.path.or(arguments.source.name).ok_or_else(|| refusal("The source has no path."))?;
    let path = adapter.editor.our_path(&path);
    let wanted = arguments.breakpoints.into_iter().flatten().map(|one| {
        let trigger = Trigger::Line(path.clone(), adapter.editor.our_line(one.line));
        Wanted::new(trigger, [one.condition, one.hit_condition, one.log_message])
    });
    let wanted = wanted.collect();
    adapter.replace_breakpoints(session, Group::Lines(path), wanted)
}

pub fn set_functions(
    adapter: &mut Adapter,
    session: &mut Session,
    arguments: SetFunctionBreakpointsArguments,
) -> Response {
    let wanted = arguments.breakpoints.into_iter();
    let wanted = wanted.map(|one| Wanted::new(Trigger::Function(one.name), [one.condition, one.hit_condition, None]));
    adapter.replace_breakpoints(session, Group::Functions, wanted.collect())
}

#[derive(Deserialize)]
pub struct Instructions {
    breakpoints: Vec<Instruction>,
}

#[derive(Deserialize)]
struct Instruction {
    #[serde(default)]
    offset: i64,
    #[serde(flatten)]
    rest: dapts::InstructionBreakpoint,
}

pub fn set_instructions(adapter: &mut Adapter, session: &mut Session, arguments: Instructions) -> Response {
    let wanted = arguments.breakpoints.into_iter().map(|Instruction { offset, rest }| {
        Wanted::new(
            Trigger::Instruction(rest.instruction_reference, offset),
            [rest.condition, rest.hit_condition, None],
        )
    });
    adapter.replace_breakpoints(session, Group::Instructions, wanted.collect())
}

/// The events that the editor offers to stop at. A fault always stops.
pub(super) fn exception_filters() -> Vec<ExceptionBreakpointsFilter> {
    let filters = [
        ("hiperr", "HIP call fails"),
        ("launch", "Kernel starts"),
        ("throw", "C++ exception thrown"),
        ("catch", "C++ exception caught"),
    ];
    let describe = |(word, label): (&str, &str)| {
        let (filter, label) = (word.to_owned(), label.to_owned());
        let (condition_description, default, description, supports_condition) = Default::default();
        ExceptionBreakpointsFilter { filter, label, condition_description, default, description, supports_condition }
    };
    filters.map(describe).into()
}

pub fn set_exceptions(
    adapter: &mut Adapter,
    session: &mut Session,
    arguments: SetExceptionBreakpointsArguments,
) -> Response {
    let wanted = arguments.filters.into_iter().map(|word| Wanted::new(Trigger::Event(word), Default::default()));
    adapter.replace_breakpoints(session, Group::Exceptions, wanted.collect())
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

fn add(session: &mut Session, wanted: &Wanted) -> Result<u32> {
    let hits = wanted.hit_condition.as_deref().map(HitCondition::parse).transpose()?.unwrap_or_default();
    let request = BreakpointRequest {
        condition: wanted.condition.as_deref().map(Expression::parse).transpose()?,
        log: wanted.log_message.clone(),
        allow_pending: true,
        ..BreakpointRequest::default()
    };
    let compiled = if let Trigger::Line(path, _) = &wanted.trigger { session.compiled_path(path) } else { None };
    let mut at = |spec| session.debugger.add_breakpoint(BreakpointKind::Code(spec), request.clone());
    let number = match &wanted.trigger {
        Trigger::Line(path, line) => at(LocationSpec::line(compiled.as_ref().unwrap_or(path), *line))?,
        Trigger::Function(name) => at(LocationSpec::parse(name, None)?)?,
        Trigger::Instruction(reference, offset) => {
            at(LocationSpec::parse(&format!("*{}", Reference::parse(reference, *offset)?.address), None)?)?
        }
        Trigger::Data(id, access) => watchpoints::add(session, id, *access, request)?,
        Trigger::Event(word) => session.debugger.add_breakpoint(catchpoint(word, "")?, request)?,
    };
    session.debugger.edit_breakpoint(number, |breakpoint| {
        (breakpoint.ignore, breakpoint.disable_after) = (hits.ignore, hits.stops);
        breakpoint.is_log_point = wanted.log_message.is_some();
    })?;
    Ok(number)
}

fn unverified(id: Option<u64>, reason: Option<BreakpointReason>, why: &str) -> dapts::Breakpoint {
    dapts::Breakpoint { id, reason, message: Some(why.to_owned()), ..Default::default() }
}

impl Adapter {
    /// Those that haven't changed stay, with their counts and the hits that wait to be reported.
    pub(super) fn replace_breakpoints(&mut self, session: &mut Session, group: Group, wanted: Vec<Wanted>) -> Response {
        let mut old: Vec<_> = self.requested.extract_if(.., |requested| requested.group == group).collect();
        let mut keep = |wanted: &Wanted| {
            old.iter().position(|old| old.wanted == *wanted).map(|index| old.swap_remove(index).number)
        };
        let all_kept: Vec<_> = wanted.iter().map(&mut keep).collect();
        // A watchpoint's hardware is freed before it is asked for again. One that has expired is gone already.
        for Requested { number, .. } in &old {
            let _ = session.debugger.delete_breakpoint(*number);
            self.breakpoints.remove(number);
        }
        let mut breakpoints = Vec::new();
        for (wanted, kept) in wanted.into_iter().zip(all_kept.clone()) {
            breakpoints.push(
                match kept
                    .or_else(|| self.set_by_command(&wanted).filter(|&number| !all_kept.contains(&Some(number))))
                    .map_or_else(|| add(session, &wanted), Ok)
                {
                    Ok(number) => {
                        self.requested.push(Requested { number, group: group.clone(), wanted });
                        let status = self.status(session, number).unwrap_or_default();
                        self.breakpoints.insert(number, status.clone());
                        status
                    }
                    Err(error) => unverified(None, Some(BreakpointReason::Failed), &error.to_string()),
                },
            );
        }
        Ok(SetBreakpointsResponse { breakpoints })
    }

    /// Sets again the breakpoints that came before the map of source folders did.
    pub(super) fn map_breakpoints(&mut self, session: &mut Session) {
        for index in 0..self.requested.len() {
            let Requested { number, wanted, .. } = &mut self.requested[index];
            if matches!(&wanted.trigger, Trigger::Line(path, _) if session.compiled_path(path).is_some())
                && let Ok(new) = add(session, wanted)
            {
                let _ = session.debugger.delete_breakpoint(std::mem::replace(number, new));
            }
        }
        self.update_breakpoints(session);
    }

    fn requested(&self, number: u32) -> Option<&Requested> {
        self.requested.iter().find(|requested| requested.number == number)
    }

    /// An editor that is told of a command's breakpoint may list it among its own from then on. It is the same one.
    fn set_by_command(&self, wanted: &Wanted) -> Option<u32> {
        let Wanted { trigger: Trigger::Line(path, line), condition: None, hit_condition: None, log_message: None } =
            wanted
        else {
            return None;
        };
        let is_there = |told: &dapts::Breakpoint| {
            told.line == Some(self.editor.its_line(*line))
                && told
                    .source
                    .as_ref()
                    .and_then(|source| source.path.as_ref())
                    .is_some_and(|told| self.editor.our_path(told) == *path)
        };
        let found = self.breakpoints.iter().find(|&(&number, told)| is_there(told) && self.requested(number).is_none());
        found.map(|(&number, _)| number)
    }

    pub(super) fn stop_reason(&self, breakpoint: &Breakpoint) -> StoppedEventReason {
        match (&breakpoint.kind, self.requested(breakpoint.number).map(|requested| &requested.group)) {
            (BreakpointKind::Watch(_), _) => StoppedEventReason::DataBreakpoint,
            (BreakpointKind::Catch { .. }, _) => StoppedEventReason::Exception,
            (_, Some(Group::Functions)) => StoppedEventReason::FunctionBreakpoint,
            (_, Some(Group::Instructions)) => StoppedEventReason::InstructionBreakpoint,
            _ => StoppedEventReason::Breakpoint,
        }
    }

    pub(super) fn update_breakpoints(&mut self, session: &Session) {
        let mut numbers: BTreeSet<u32> = session.debugger.breakpoints().map(|breakpoint| breakpoint.number).collect();
        numbers.extend(self.breakpoints.keys());
        numbers.into_iter().for_each(|number| self.update_breakpoint(session, number));
    }

    /// Tells the editor if a breakpoint is new, or has been verified, moved or lost.
    pub(super) fn update_breakpoint(&mut self, session: &Session, number: u32) {
        let status = self.status(session, number).filter(|_| self.progress.entry != Some(number));
        let (reason, breakpoint) = match (self.breakpoints.remove(&number), status.clone()) {
            (None, Some(new)) => (Some(BreakpointEventReason::New), new),
            (Some(old), Some(new)) => ((old != new).then_some(BreakpointEventReason::Changed), new),
            (old, None) => {
                self.requested.retain(|requested| requested.number != number);
                (old.is_some().then_some(BreakpointEventReason::Removed), old.unwrap_or_default())
            }
        };
        self.breakpoints.extend(status.map(|status| (number, status)));
        if let Some(reason) = reason {
            self.tell::<event::Breakpoint>(BreakpointEvent { reason, breakpoint });
        }
    }

    /// `None` if it is gone, unless it is a data breakpoint of the editor's, which stays listed with the reason.
    fn status(&self, session: &Session, number: u32) -> Option<dapts::Breakpoint> {
        let (id, failed) = (Some(number.into()), Some(BreakpointReason::Failed));
        let Ok(breakpoint) = session.debugger.breakpoint(number) else {
            let is_data = self.requested(number)?.group == Group::Data;
            return is_data.then(|| unverified(id, failed, "Its variable has gone out of scope."));
        };
        let valid = breakpoint.locations.iter().find(|location| location.invalid_condition.is_none());
        let invalid = breakpoint.locations.first().and_then(|location| location.invalid_condition.as_ref());
        let mut status = match (&breakpoint.kind, valid, invalid) {
            (BreakpointKind::Code(_), Some(location), _) => dapts::Breakpoint {
                id,
                verified: true,
                source: location.place.source.as_ref().map(|line| self.source(session, &line.file)),
                line: location.place.source.as_ref().map(|line| self.editor.its_line(line.line)),
                instruction_reference: Some(format!("{:#x}", location.place.address)),
                ..Default::default()
            },
            (BreakpointKind::Code(_), None, Some(reason)) => {
                unverified(id, failed, &refusal_text(&lanedb_engine::Error::Condition(reason.clone())))
            }
            (BreakpointKind::Code(_), None, None) => unverified(
                id,
                Some(BreakpointReason::Pending),
                "No code is loaded here yet. A kernel's loads at its first launch.",
            ),
            _ => dapts::Breakpoint { id, verified: true, ..Default::default() },
        };
        // A hit count is carried out by disabling the breakpoint, which is nothing to show.
        if !breakpoint.enabled
            && self.requested(number).is_none_or(|requested| requested.wanted.hit_condition.is_none())
        {
            (status.verified, status.message) = (false, Some("It is disabled.".to_owned()));
        }
        Some(status)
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
