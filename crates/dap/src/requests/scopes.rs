//! The tree of variables: a frame's scopes, and what each node unfolds into.

use std::ops::Range;

use lanedb_engine::{Cause, Returned, Selection};
use lanedb_expr::{Evaluator, Expression, NamedValue, Value};
use lanedb_render::{Children, escape};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::error::{Result, refusal};
use crate::session::Session;

/// Something that unfolds.
#[derive(Clone)]
pub struct Node {
    /// The frame that it is seen from.
    pub(super) at: Option<Selection>,
    pub(super) content: Content,
}

#[derive(Clone)]
pub(super) enum Content {
    /// The arguments and the local variables.
    Locals,
    Registers,
    /// Where the lane is in its grid.
    Position,
    /// A row for each lane of the wave.
    Lanes,
    /// The parts of a value, or just those of its elements that are in `window`.
    Value {
        value: Value,
        path: Option<String>,
        window: Option<Range<u64>>,
    },
}

/// A value in the tree.
pub(super) struct Child {
    pub name: String,
    pub value: lanedb_expr::Result<Value>,
    /// An expression for it.
    pub path: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scopes {
    frame_id: usize,
}

pub fn list(session: &mut Session, arguments: Scopes) -> Result<Json> {
    let at = session.frames.get(arguments.frame_id)?;
    let mut scopes = vec![("Locals", Content::Locals, Some("locals"), false)];
    if session.debugger.thread(at.thread)?.position.is_some() {
        scopes.extend([("GPU thread", Content::Position, None, false), ("Lanes", Content::Lanes, None, true)]);
    }
    scopes.push(("Registers", Content::Registers, Some("registers"), true));
    let describe = |(name, content, hint, expensive)| {
        let reference = session.nodes.add(Node { at: Some(at), content });
        json!({"name": name, "variablesReference": reference, "presentationHint": hint, "expensive": expensive})
    };
    Ok(json!({"scopes": scopes.into_iter().map(describe).collect::<Vec<_>>()}))
}

impl Session {
    /// The values that a node unfolds into: those with names, or else its `elements`.
    pub(super) fn children(&self, node: &Node, elements: Range<u64>) -> Result<Vec<Child>> {
        self.evaluate_at(node.at, |evaluator| {
            Ok(match &node.content {
                Content::Locals => self.returned(node.at).into_iter().chain(locals(evaluator)).collect(),
                Content::Registers => registers(evaluator),
                Content::Value { value, path, .. } => parts(evaluator, value, path.as_deref(), elements),
                Content::Position | Content::Lanes => Vec::new(),
            })
        })
    }

    pub(super) fn child(&self, node: &Node, name: &str) -> Result<Child> {
        let find = |elements| Ok(self.children(node, elements)?.into_iter().find(|child| child.name == name));
        let index = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')?.parse::<u64>().ok());
        // A map's entries are named by their keys, and have to be searched.
        let found: Result<_> = match index.map(|index| find(index..index.saturating_add(1))).transpose()?.flatten() {
            None => find(0..u64::MAX),
            found => Ok(found),
        };
        found?.ok_or_else(|| refusal(format!("There is no variable `{name}` here.")))
    }

    /// What the function that was just stepped out of returned.
    fn returned(&self, at: Option<Selection>) -> Option<Child> {
        match &self.stop.as_ref().filter(|stop| Some(stop.at) == at)?.cause {
            Cause::Finished(Some(Returned::Value(value))) => {
                Some(Child { name: "(returned)".to_owned(), value: Ok(value.clone()), path: None })
            }
            _ => None,
        }
    }
}

/// An editor tells variables apart by name, so one that an inner block hides is marked.
fn locals(evaluator: &Evaluator<'_>) -> Vec<Child> {
    let (arguments, locals) = (evaluator.arguments(), evaluator.locals());
    let innermost_first: Vec<String> = locals.iter().chain(&arguments).map(|variable| variable.name.clone()).collect();
    let child = |(index, variable): (usize, NamedValue)| {
        let name = escape(&variable.name);
        match innermost_first[..index].iter().filter(|&inner| *inner == variable.name).count() {
            0 => Child { path: Some(name.clone()), name, value: variable.value },
            depth => Child { name: format!("{name} (outer {depth})"), value: variable.value, path: None },
        }
    };
    (locals.len()..).zip(arguments).chain(locals.into_iter().enumerate()).map(child).collect()
}

fn registers(evaluator: &Evaluator<'_>) -> Vec<Child> {
    let Some(architecture) = evaluator.context().architecture() else { return Vec::new() };
    let listed = architecture.registers().iter().filter(|register| !register.groups.is_empty());
    // A wave has only the registers that its kernel asked for.
    let present = listed.filter_map(|register| Some((&register.name, evaluator.register(register).ok()?)));
    present
        .map(|(name, value)| Child { name: name.clone(), value: Ok(value), path: Some(format!("${name}")) })
        .collect()
}

fn parts(evaluator: &Evaluator<'_>, value: &Value, path: Option<&str>, elements: Range<u64>) -> Vec<Child> {
    let parts = match lanedb_render::children(evaluator, value) {
        Children::None => Vec::new(),
        Children::Named(parts) => parts,
        Children::Indexed(_) => lanedb_render::elements(evaluator, value, elements),
    };
    let child = |NamedValue { name, value }| Child { path: path.map(|path| path_of(path, &name)), name, value };
    parts.into_iter().map(child).collect()
}

/// An expression for the part called `name` of what `parent` is an expression for. As in GDB, `.` sees through
/// pointers.
fn path_of(parent: &str, name: &str) -> String {
    let is_postfix = parent.chars().all(|c| c.is_alphanumeric() || "_$.[]".contains(c));
    let operand = if is_postfix { parent.to_owned() } else { format!("({parent})") };
    match name.chars().next() {
        Some('[') => format!("{operand}{name}"),
        Some('*') => format!("*{operand}"),
        // The members of a base class and of an anonymous union are the object's own.
        Some('<') => parent.to_owned(),
        _ => format!("{operand}.{name}"),
    }
}

pub(super) fn evaluate_text(evaluator: &Evaluator<'_>, text: &str) -> Result<Value> {
    Ok(evaluator.evaluate(&Expression::parse(text)?)?)
}
