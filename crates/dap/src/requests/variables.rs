//! The tree of variables as the editor sees it, and changes to it.

use std::ops::Range;

use lanedb_engine::{Selection, Thread, WavePosition};
use lanedb_expr::{Evaluator, NamedValue, TypeExt, Value};
use lanedb_machine::Address;
use lanedb_render::{Children, Format, Options};
use lanedb_symbols::TypeKind;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::memory::Reference;
use super::page;
use super::scopes::{Child, Content, Node, evaluate_text};
use super::threads::{Focus, coordinates, parse_coordinates, parse_lane};
use crate::error::{Result, refusal};
use crate::session::Session;

/// The most elements that an editor gets without asking for a page. More are folded into ranges of this many, or of
/// its square, and so on.
const FOLD: u64 = 100;

#[derive(Clone, Copy, Deserialize)]
pub struct ValueFormat {
    #[serde(default)]
    hex: bool,
}

/// How a value is shown whole.
pub(super) fn in_full(format: Option<ValueFormat>) -> Options {
    Options { radix: format.filter(|format| format.hex).map(|_| Format::Hexadecimal), ..Options::default() }
}

/// How a value is shown in a row that can be unfolded.
pub fn preview(format: Option<ValueFormat>) -> Options {
    Options { max_elements: Some(64), max_depth: Some(3), ..in_full(format) }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Variables {
    variables_reference: usize,
    filter: Option<String>,
    #[serde(default)]
    start: u64,
    #[serde(default)]
    count: u64,
    format: Option<ValueFormat>,
}

pub fn list(session: &mut Session, arguments: Variables) -> Result<Json> {
    let node = session.nodes.get(arguments.variables_reference)?;
    let options = preview(arguments.format);
    let rows = match (session.elements_of(&node)?, arguments.filter.as_deref()) {
        (Some(_), Some("named")) | (None, Some("indexed")) => Vec::new(),
        (Some(all), _) => {
            let wanted = page(arguments.start, arguments.count, all.end - all.start);
            let wanted = all.start + wanted.start..all.start + wanted.end;
            match arguments.count {
                0 if wanted.end - wanted.start > FOLD => session.ranges(&node, wanted),
                _ => session.rows(node.at, session.children(&node, wanted)?, &options)?,
            }
        }
        (None, _) => {
            let rows = match node.content {
                Content::Position => session.position(&node)?,
                Content::Lanes => session.lanes(&node)?,
                _ => session.rows(node.at, session.children(&node, 0..0)?, &options)?,
            };
            page(arguments.start, arguments.count, rows.len() as u64)
                .map(|index| rows[index as usize].clone())
                .collect()
        }
    };
    Ok(json!({"variables": rows}))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetVariable {
    variables_reference: usize,
    name: String,
    value: String,
    format: Option<ValueFormat>,
}

pub fn set(session: &mut Session, arguments: SetVariable) -> Result<Json> {
    let SetVariable { name, value, format, .. } = arguments;
    let node = session.nodes.get(arguments.variables_reference)?;
    if !matches!(node.content, Content::Position) {
        let target = session.child(&node, &name)?;
        return session.assign(node.at, target, &value, format);
    }
    let here = Focus { thread_id: node.at.map(|at| at.thread), ..Focus::default() };
    session.focus(&match name.as_str() {
        "blockIdx" => Focus { block: Some(parse_coordinates(&value)?), ..here },
        "threadIdx" => Focus { thread: Some(parse_coordinates(&value)?), ..here },
        "lane" => Focus { lane: Some(parse_lane(&value)?), ..here },
        _ => return Err(refusal("Set blockIdx, threadIdx or lane to look at another thread.")),
    })?;
    Ok(json!({"value": value}))
}

impl Session {
    /// Gives `target` the value of the expression `source`, and describes it anew.
    pub(super) fn assign(
        &mut self,
        at: Option<Selection>,
        target: Child,
        source: &str,
        format: Option<ValueFormat>,
    ) -> Result<Json> {
        let old = target.value?;
        let new = self.evaluate_at(at, |evaluator| Ok(evaluator.assign(&old, &evaluate_text(evaluator, source)?)?))?;
        self.refresh_variables();
        Ok(self.rows(at, vec![Child { value: Ok(new), ..target }], &preview(format))?.remove(0))
    }

    /// Other rows may show the memory that was changed.
    pub(super) fn refresh_variables(&mut self) {
        if self.editor.supports_invalidated_event {
            self.tell("invalidated", json!({"areas": ["variables"]}));
        }
    }

    /// Describes values, and numbers those that unfold.
    pub(super) fn rows(&mut self, at: Option<Selection>, children: Vec<Child>, options: &Options) -> Result<Vec<Json>> {
        let described: Vec<_> = self.evaluate_at(at, |evaluator| {
            Ok(children.into_iter().map(|child| describe(evaluator, at, child, options)).collect())
        })?;
        let number = |(mut row, content): (Json, Option<Content>)| {
            row["variablesReference"] = json!(content.map_or(0, |content| self.nodes.add(Node { at, content })));
            row
        };
        Ok(described.into_iter().map(number).collect())
    }

    /// The indexes of a node's elements, if that is what it unfolds into.
    fn elements_of(&self, node: &Node) -> Result<Option<Range<u64>>> {
        let Content::Value { value, window, .. } = &node.content else { return Ok(None) };
        let children = self.evaluate_at(node.at, |evaluator| Ok(lanedb_render::children(evaluator, value)))?;
        Ok(if let Children::Indexed(count) = children { window.clone().or(Some(0..count)) } else { None })
    }

    /// Rows that each stand for a range of the elements in `all`.
    fn ranges(&mut self, node: &Node, all: Range<u64>) -> Vec<Json> {
        let step = FOLD.pow((all.end - all.start - 1).ilog(FOLD));
        let row = |start: u64| {
            let (mut part, end) = (node.clone(), start.saturating_add(step).min(all.end));
            if let Content::Value { window, .. } = &mut part.content {
                *window = Some(start..end);
            }
            json!({"name": format!("[{start}..{}]", end - 1), "value": "", "variablesReference": self.nodes.add(part)})
        };
        all.clone().step_by(step as usize).map(row).collect()
    }

    fn wave_of(&self, node: &Node) -> Result<(Selection, Thread, WavePosition)> {
        let at = node.at.ok_or(lanedb_engine::Error::NoStack)?;
        let thread = self.debugger.thread(at.thread)?;
        let position = thread.position.ok_or(lanedb_engine::Error::NoStack)?;
        Ok((at, thread, position))
    }

    fn position(&self, node: &Node) -> Result<Vec<Json>> {
        let (at, _, position) = self.wave_of(node)?;
        let settable = [
            ("blockIdx", coordinates(position.group, position.grid)),
            ("threadIdx", coordinates(position.work_item(at.lane), position.block)),
            ("lane", at.lane.to_string()),
        ];
        let fixed = [
            ("active", self.debugger.active_lanes(at.thread)?.contains(at.lane).to_string()),
            ("gridDim", coordinates(position.grid, position.grid)),
            ("blockDim", coordinates(position.block, position.block)),
        ];
        let row = |(name, value): (&str, String), attributes: &[&str]| {
            let hint = json!({"attributes": attributes});
            json!({"name": name, "value": value, "variablesReference": 0, "presentationHint": hint})
        };
        Ok(settable.map(|pair| row(pair, &[])).into_iter().chain(fixed.map(|pair| row(pair, &["readOnly"]))).collect())
    }

    /// Each active lane unfolds into its own variables. An inactive one is elsewhere in the code.
    fn lanes(&mut self, node: &Node) -> Result<Vec<Json>> {
        let (at, thread, position) = self.wave_of(node)?;
        let active = self.debugger.active_lanes(at.thread)?;
        let row = |lane| {
            let item = coordinates(position.work_item(lane), position.block);
            let locals = Node { at: Some(Selection { lane, ..at }), content: Content::Locals };
            let (state, reference) =
                if active.contains(lane) { ("", self.nodes.add(locals)) } else { (", inactive", 0) };
            let (name, value) = (format!("lane {lane}"), format!("thread {item}{state}"));
            json!({"name": name, "value": value, "variablesReference": reference})
        };
        Ok((0..thread.used_lanes).map(row).collect())
    }
}

/// A value's row, and what it unfolds into.
fn describe(
    evaluator: &Evaluator<'_>,
    at: Option<Selection>,
    child: Child,
    options: &Options,
) -> (Json, Option<Content>) {
    let (named, path) = (NamedValue { name: child.name, value: child.value }, child.path);
    let text = lanedb_render::named(evaluator, &named, options);
    let mut row = json!({"name": named.name, "value": text, "evaluateName": path});
    let Ok(value) = named.value else { return (row, None) };
    row["type"] = json!(lanedb_render::type_name(value.ty()));
    row["memoryReference"] = json!(memory_of(evaluator, &value).map(|address| Reference { address, at }.to_string()));
    match lanedb_render::children(evaluator, &value) {
        Children::None | Children::Indexed(0) => return (row, None),
        Children::Named(parts) => row["namedVariables"] = json!(parts.len()),
        Children::Indexed(count) => row["indexedVariables"] = json!(count.min(i32::MAX as u64)),
    }
    (row, Some(Content::Value { value, path, window: None }))
}

/// What a pointer points to, or else where the value is.
fn memory_of(evaluator: &Evaluator<'_>, value: &Value) -> Option<Address> {
    match value.ty().class() {
        TypeKind::Pointer { .. } => evaluator.address(value).ok(),
        _ => value.address(),
    }
}
