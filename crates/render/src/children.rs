//! The parts of a value, for an editor's tree of variables.

use std::ops::Range;

use lanedb_expr::{ContainerKind, Evaluator, NamedValue, Python, Result, TypeExt, Value, View};
use lanedb_symbols::TypeKind;

use crate::{Options, Pretty, PrettyRequest, escape, type_name};

/// The most elements on one page.
const LONGEST_PAGE: u64 = 1 << 16;

/// The most children that a pretty printer is asked for. It can't be asked how many it has.
const MOST_SCRIPTED: u64 = 1000;

/// What a value unfolds into.
#[derive(Debug)]
pub enum Children {
    /// Nothing.
    None,
    /// A few parts with names.
    Named(Vec<NamedValue>),
    /// This many [`elements`].
    Indexed(u64),
}

/// What `value` unfolds into. A pointer to a struct unfolds into the members.
pub fn children(evaluator: &Evaluator<'_>, value: &Value) -> Children {
    let request = PrettyRequest { children: 0..MOST_SCRIPTED, visualizer: None };
    if let Some(pretty) = crate::pretty(evaluator, value, &Options::default(), &request) {
        return scripted(evaluator, &pretty);
    }
    let Some(value) = unwrapped(evaluator, value) else { return Children::None };
    let only = |name: &str, value: Result<Value>| Children::Named(vec![NamedValue { name: name.to_owned(), value }]);
    match (evaluator.view(&value).and_then(Result::ok), value.ty().class()) {
        (Some(View::Container(container)), _) => Children::Indexed(container.length),
        (Some(View::Python(Python::Items(_, items) | Python::Dict(items, _))), _) => Children::Indexed(items.count()),
        (Some(View::Python(Python::Object(_, attributes))), _) => Children::Named(
            attributes.into_iter().map(|(name, value)| NamedValue { name: escape(&name), value: Ok(value) }).collect(),
        ),
        (Some(View::Tuple(_)), _) if value.ty().name().is_some_and(|name| name == "Record") => {
            members(evaluator, &value)
        }
        (Some(View::Tuple(items)), _) => Children::Indexed(items.len() as u64),
        (Some(View::Descriptor | View::Slice(_)), _) => match evaluator.grid(&value) {
            Ok(grid) => Children::Indexed(grid.shape.first().copied().unwrap_or(0)),
            Err(_) => members(evaluator, &value),
        },
        (Some(View::Pointer { pointer, .. }), _) => children(evaluator, &pointer),
        (Some(View::Optional(Some(held))), _) => only("value", Ok(held)),
        (Some(_), _) => Children::None,
        (None, TypeKind::Composite(_)) => members(evaluator, &value),
        (None, TypeKind::Array { count: Some(count), .. }) => Children::Indexed(count),
        (None, TypeKind::Pointer { target, .. }) => match evaluator.dereference(&value) {
            Ok(object) if object.address().is_some_and(|address| address.offset == 0) => Children::None,
            Ok(object) if target.is_composite() && evaluator.view(&object).is_none() => {
                members(evaluator, &evaluator.most_derived(&object).unwrap_or(object))
            }
            Ok(object) if target.size().is_some() => only("*", Ok(object)),
            _ => Children::None,
        },
        (None, _) => Children::None,
    }
}

/// Those of the [indexed](Children::Indexed) children of `value` that are in `range`.
pub fn elements(evaluator: &Evaluator<'_>, value: &Value, range: Range<u64>) -> Vec<NamedValue> {
    let (Some(value), Children::Indexed(count)) = (unwrapped(evaluator, value), children(evaluator, value)) else {
        return Vec::new();
    };
    let range = range.start..range.end.min(count).min(range.start.saturating_add(LONGEST_PAGE));
    let numbered = |index: u64, value| NamedValue { name: format!("[{index}]"), value };
    let with_key = |key, value| {
        let key = crate::named(evaluator, &NamedValue { name: String::new(), value: key }, &Options::default());
        NamedValue { name: format!("[{key}]"), value }
    };
    let container = match evaluator.view(&value) {
        Some(Ok(View::Container(container))) => container,
        Some(Ok(View::Python(Python::Items(_, items)))) => {
            return range.map(|index| numbered(index, evaluator.item(&items, index))).collect();
        }
        Some(Ok(View::Python(Python::Dict(keys, values)))) => {
            return range.map(|index| with_key(evaluator.item(&keys, index), evaluator.item(&values, index))).collect();
        }
        _ => return range.map(|index| numbered(index, evaluator.element(&value, index))).collect(),
    };
    let keyed = |entry: Value| with_key(evaluator.member(&entry, "first"), evaluator.member(&entry, "second"));
    match evaluator.items(&container, range.clone()) {
        Ok(items) if container.kind == ContainerKind::Map => items.into_iter().map(keyed).collect(),
        Ok(items) => range.zip(items).map(|(index, item)| numbered(index, Ok(item))).collect(),
        Err(error) => vec![numbered(range.start, Err(error))],
    }
}

/// A pretty printer's children. Those of a map are named by their keys.
fn scripted(evaluator: &Evaluator<'_>, pretty: &Pretty) -> Children {
    let child = |name, item: &crate::Item| NamedValue { name, value: Ok(item.value()) };
    let key = |key: &crate::Item| format!("[{}]", crate::value(evaluator, &key.value(), &Options::default()));
    let mut parts: Vec<_> = match pretty.hint.as_deref() {
        Some("map") => pretty.children.chunks_exact(2).map(|pair| child(key(&pair[0].1), &pair[1].1)).collect(),
        Some("array") => {
            (0..).zip(&pretty.children).map(|(index, (_, item))| child(format!("[{index}]"), item)).collect()
        }
        _ => pretty.children.iter().map(|(name, item)| child(escape(name), item)).collect(),
    };
    if pretty.more {
        let value = Err(lanedb_expr::Error::new(format!("only a printer's first {MOST_SCRIPTED} children are shown")));
        parts.push(NamedValue { name: "<more>".to_owned(), value });
    }
    if parts.is_empty() { Children::None } else { Children::Named(parts) }
}

/// What `value` refers to or wraps, if anything is left of it.
fn unwrapped(evaluator: &Evaluator<'_>, value: &Value) -> Option<Value> {
    let value = evaluator.referent(value).ok().filter(|value| value.absence().is_none())?;
    match evaluator.view(&value) {
        Some(Ok(View::Same(inner))) => Some(inner),
        _ => Some(value),
    }
}

fn members(evaluator: &Evaluator<'_>, object: &Value) -> Children {
    let bases = object.ty().bases().into_iter();
    let bases = bases
        .map(|base| NamedValue { name: format!("<{}>", type_name(&base.ty)), value: evaluator.base(object, &base) });
    let members = object.ty().members().into_iter().filter(|member| !member.artificial).map(|member| NamedValue {
        name: member.name.as_deref().map_or_else(|| "<anonymous>".to_owned(), escape),
        value: evaluator.field(object, &member),
    });
    let all: Vec<_> = bases.chain(members).collect();
    if all.is_empty() { Children::None } else { Children::Named(all) }
}
