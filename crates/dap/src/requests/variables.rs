//! The tree of variables as the editor sees it, and changes to it.

use std::ops::Range;

use dapts::{
    InvalidatedAreas, InvalidatedEvent, Scope, ScopePresentationHint, ScopesArguments, ScopesResponse,
    SetVariableArguments, SetVariableResponse, ValueFormat, VariablePresentationHint,
    VariablePresentationHintAttributes, VariablesArguments, VariablesArgumentsFilter as Filter, VariablesResponse,
    event,
};
use lanedb_engine::{Selection, Thread, WavePosition};
use lanedb_render::{Format, Options};
use lanedb_session::variables::{Parent, Row, Variable};
use lanedb_session::{Result, Session};

use super::memory::Reference;
use super::threads::{Focus, coordinates, focus, parse_coordinates, parse_lane};
use super::{Adapter, page, refusal};

/// The most elements that an editor gets without asking for a page. More are folded into ranges of this many, or of
/// its square, and so on.
const FOLD: u64 = 100;

/// What a `variablesReference` stands for, and the frame that it is seen from.
#[derive(Clone)]
pub enum Node {
    /// Variables, or just the elements in a range.
    Values(Option<Selection>, Parent, Option<Range<u64>>),
    /// Where the lane is in its grid.
    Position(Selection),
    /// A row for each lane of the wave.
    Lanes(Selection),
}

pub(super) fn in_radix(options: Options, format: Option<ValueFormat>) -> Options {
    Options { radix: format.and_then(|format| format.hex?.then_some(Format::Hexadecimal)).or(options.radix), ..options }
}

/// How a value is shown in a row that can be unfolded.
pub(super) fn preview(format: Option<ValueFormat>) -> Options {
    in_radix(Options { max_elements: Some(64), max_depth: Some(3), ..Options::default() }, format)
}

/// A row with no type and no memory.
fn plain(name: String, value: String, variables_reference: u32) -> dapts::Variable {
    let (evaluate_name, indexed_variables, memory_reference, named_variables, presentation_hint, ty) =
        Default::default();
    dapts::Variable {
        name,
        value,
        variables_reference,
        evaluate_name,
        indexed_variables,
        memory_reference,
        named_variables,
        presentation_hint,
        ty,
        declaration_location_reference: None,
        value_location_reference: None,
    }
}

pub fn scopes(adapter: &mut Adapter, session: &mut Session, arguments: ScopesArguments) -> Result<ScopesResponse> {
    let at = adapter.frames.get(arguments.frame_id)?;
    let values = |parent| Node::Values(Some(at), parent, None);
    let mut scopes = vec![("Locals", values(Parent::Locals), Some(ScopePresentationHint::Locals), false)];
    if session.debugger.thread(at.thread)?.position.is_some() {
        scopes.extend([("GPU thread", Node::Position(at), None, false), ("Lanes", Node::Lanes(at), None, true)]);
    }
    scopes.push(("Registers", values(Parent::Registers), Some(ScopePresentationHint::Registers), true));
    let describe = |(name, node, presentation_hint, expensive): (&str, _, _, _)| {
        let (name, variables_reference) = (name.to_owned(), adapter.nodes.add(node));
        let (column, end_column, end_line, indexed_variables, line, named_variables, source) = Default::default();
        Scope {
            name,
            variables_reference,
            presentation_hint,
            expensive,
            column,
            end_column,
            end_line,
            indexed_variables,
            line,
            named_variables,
            source,
        }
    };
    Ok(ScopesResponse { scopes: scopes.into_iter().map(describe).collect() })
}

pub fn list(adapter: &mut Adapter, session: &mut Session, arguments: VariablesArguments) -> Result<VariablesResponse> {
    let VariablesArguments { variables_reference, filter, start, count, format } = arguments;
    let named = match adapter.nodes.get(variables_reference.into())? {
        Node::Values(at, parent, window) if let Some(length) = session.element_count(at, &parent)? => {
            let all = window.unwrap_or(0..length);
            let wanted = page(start, count, all.end - all.start);
            let wanted = all.start + wanted.start..all.start + wanted.end;
            let variables = match (filter, count) {
                (Some(Filter::Named), _) => Vec::new(),
                (_, None | Some(0)) if wanted.end - wanted.start > FOLD => adapter.ranges(at, &parent, wanted),
                _ => adapter.rows(session, at, session.children(at, &parent, wanted)?, &preview(format))?,
            };
            return Ok(VariablesResponse { variables });
        }
        _ if filter == Some(Filter::Indexed) => Vec::new(),
        Node::Values(at, parent, _) => {
            adapter.rows(session, at, session.children(at, &parent, 0..0)?, &preview(format))?
        }
        Node::Position(at) => position(session, at)?,
        Node::Lanes(at) => adapter.lanes(session, at)?,
    };
    Ok(VariablesResponse {
        variables: page(start, count, named.len() as u64).map(|index| named[index as usize].clone()).collect(),
    })
}

pub fn set(
    adapter: &mut Adapter,
    session: &mut Session,
    arguments: SetVariableArguments,
) -> Result<SetVariableResponse> {
    let SetVariableArguments { variables_reference, name, value, format } = arguments;
    let here = |at: Selection| Focus { thread_id: Some(at.thread), ..Focus::default() };
    let wanted = match (adapter.nodes.get(variables_reference.into())?, name.as_str()) {
        (Node::Values(at, parent, _), _) => {
            return adapter.assign(session, at, session.child(at, &parent, &name)?, &value, format);
        }
        (Node::Position(at), "blockIdx") => Focus { block: Some(parse_coordinates(&value)?), ..here(at) },
        (Node::Position(at), "threadIdx") => Focus { thread: Some(parse_coordinates(&value)?), ..here(at) },
        (Node::Position(at), "lane") => Focus { lane: Some(parse_lane(&value)?), ..here(at) },
        _ => return Err(refusal("Set blockIdx, threadIdx or lane to look at another thread.")),
    };
    focus(adapter, session, wanted)?;
    Ok(SetVariableResponse { value, ..SetVariableResponse::default() })
}

impl Adapter {
    /// Gives `target` the value of the expression `source`, and describes it anew.
    pub(super) fn assign(
        &mut self,
        session: &mut Session,
        at: Option<Selection>,
        target: Variable,
        source: &str,
        format: Option<ValueFormat>,
    ) -> Result<SetVariableResponse> {
        let changed = session.assign(at, target, source)?;
        self.refresh_variables();
        let row = self.rows(session, at, vec![changed], &preview(format))?.remove(0);
        let dapts::Variable { value, ty, named_variables, indexed_variables, memory_reference, .. } = row;
        let (variables_reference, value_location_reference) = (Some(row.variables_reference), None);
        Ok(SetVariableResponse {
            value,
            ty,
            named_variables,
            indexed_variables,
            memory_reference,
            variables_reference,
            value_location_reference,
        })
    }

    /// Other rows may show the memory that was changed.
    pub(super) fn refresh_variables(&mut self) {
        if self.editor.supports_invalidated_event {
            let areas = Some(vec![InvalidatedAreas::Variables]);
            self.tell::<event::Invalidated>(InvalidatedEvent { areas, ..InvalidatedEvent::default() });
        }
    }

    /// Describes variables, and numbers those that unfold.
    pub(super) fn rows(
        &mut self,
        session: &Session,
        at: Option<Selection>,
        variables: Vec<Variable>,
        options: &Options,
    ) -> Result<Vec<dapts::Variable>> {
        let convert = |row: Row| dapts::Variable {
            evaluate_name: row.path,
            ty: row.type_name,
            memory_reference: row.memory.map(|address| Reference { address, at }.to_string()),
            named_variables: row.members.map(|count| count as u32),
            indexed_variables: row.elements.map(|count| count.min(i32::MAX as u64) as u32),
            ..plain(row.name, row.text, row.parent.map_or(0, |parent| self.nodes.add(Node::Values(at, parent, None))))
        };
        Ok(session.rows(at, variables, options)?.into_iter().map(convert).collect())
    }

    /// Rows that each stand for a range of the elements in `all`.
    fn ranges(&mut self, at: Option<Selection>, parent: &Parent, all: Range<u64>) -> Vec<dapts::Variable> {
        let step = FOLD.pow((all.end - all.start - 1).ilog(FOLD));
        let row = |start: u64| {
            let end = start.saturating_add(step).min(all.end);
            let reference = self.nodes.add(Node::Values(at, parent.clone(), Some(start..end)));
            plain(format!("[{start}..{}]", end - 1), String::new(), reference)
        };
        all.clone().step_by(step as usize).map(row).collect()
    }

    /// Each active lane unfolds into its own variables. An inactive one is elsewhere in the code.
    fn lanes(&mut self, session: &Session, at: Selection) -> Result<Vec<dapts::Variable>> {
        let ((thread, position), active) = (wave(session, at)?, session.debugger.active_lanes(at.thread)?);
        let row = |lane| {
            let item = coordinates(position.work_item(lane), position.block);
            let locals = Node::Values(Some(Selection { lane, ..at }), Parent::Locals, None);
            let (state, reference) =
                if active.contains(lane) { ("", self.nodes.add(locals)) } else { (", inactive", 0) };
            plain(format!("lane {lane}"), format!("thread {item}{state}"), reference)
        };
        Ok((0..thread.used_lanes).map(row).collect())
    }
}

fn wave(session: &Session, at: Selection) -> Result<(Thread, WavePosition)> {
    let thread = session.debugger.thread(at.thread)?;
    let position = thread.position.ok_or(lanedb_engine::Error::NoStack)?;
    Ok((thread, position))
}

fn position(session: &Session, at: Selection) -> Result<Vec<dapts::Variable>> {
    let (_, position) = wave(session, at)?;
    let rows = [
        ("blockIdx", coordinates(position.group, position.grid), false),
        ("threadIdx", coordinates(position.work_item(at.lane), position.block), false),
        ("lane", at.lane.to_string(), false),
        ("active", session.debugger.active_lanes(at.thread)?.contains(at.lane).to_string(), true),
        ("gridDim", coordinates(position.grid, position.grid), true),
        ("blockDim", coordinates(position.block, position.block), true),
    ];
    let row = |(name, value, read_only): (&str, String, bool)| {
        let attributes = Some(Vec::from_iter(read_only.then_some(VariablePresentationHintAttributes::ReadOnly)));
        let hint = VariablePresentationHint { attributes, kind: None, lazy: None, visibility: None };
        dapts::Variable { presentation_hint: Some(hint), ..plain(name.to_owned(), value, 0) }
    };
    Ok(rows.map(row).into())
}
