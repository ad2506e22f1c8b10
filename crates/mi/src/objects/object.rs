//! One variable object, with the value that the client last saw.

use std::collections::BTreeMap;
use std::ops::Range;

use lanedb_expr::{TypeExt, Value};
use lanedb_render::{Format, type_name};
use lanedb_symbols::{Type, TypeKind};

use super::View;
use super::parts::{self, Part, Step};
use super::printer::{self, Visualizer};

pub struct Object {
    pub name: String,
    /// What the client shows as its name.
    pub expression: String,
    /// An expression for it, or nothing.
    pub path: String,
    pub text: String,
    pub format: Option<Format>,
    /// Whether it is left out of every update but one that names it.
    pub is_frozen: bool,
    /// If a printer gives its children: the printer's hint, and whether there are more than were asked for.
    pub dynamic: Option<(Option<String>, bool)>,
    /// Which of a printer's children an update looks at.
    pub range: Range<u64>,
    pub(super) root: String,
    pub(super) parent: Option<(String, u64)>,
    pub(super) step: Step,
    /// What its children's expressions start from.
    pub(super) operand: String,
    /// `None` once its code is gone.
    pub(super) ty: Option<Type>,
    /// `None` if it can't be read. An array or a struct is not read, only found.
    pub(super) value: Option<Value>,
    /// Whether the client has changed it since the last update.
    pub(super) is_assigned: bool,
    pub(super) is_listed: bool,
    pub(super) visualizer: Visualizer,
    pub(super) children: BTreeMap<u64, String>,
    is_cpp: bool,
}

impl Object {
    pub(super) fn new(name: String, expression: String, root: String, ty: Type, step: Step) -> Object {
        Object {
            name,
            expression,
            path: String::new(),
            text: String::new(),
            format: None,
            is_frozen: false,
            dynamic: None,
            range: 0..u64::MAX,
            root,
            parent: None,
            step,
            operand: String::new(),
            ty: Some(ty),
            value: None,
            is_assigned: false,
            is_listed: false,
            visualizer: Visualizer::Usual,
            children: BTreeMap::new(),
            is_cpp: false,
        }
    }

    /// `None` for `public` and its like.
    pub fn type_name(&self) -> Option<String> {
        self.ty.as_ref().filter(|_| !matches!(self.step, Step::Group(_))).map(type_name)
    }

    /// Whether its value is only that of its children.
    pub fn is_aggregate(&self) -> bool {
        let class = self.ty.as_ref().map(|ty| ty.referent().class());
        matches!(self.step, Step::Group(_)) || matches!(class, Some(TypeKind::Array { .. } | TypeKind::Composite(_)))
    }

    pub fn is_editable(&self) -> bool {
        let is_function = matches!(self.ty.as_ref().map(Type::class), Some(TypeKind::Function(_)));
        self.value.is_some() && !self.is_aggregate() && !is_function
    }

    /// Of a dynamic object's children, only those that have been asked for count.
    pub fn child_count(&self) -> u64 {
        match &self.ty {
            Some(ty) if self.dynamic.is_none() => parts::count(ty, &self.step, self.is_cpp),
            _ => self.children.len() as u64,
        }
    }

    /// Makes `value` the last one, and reads it.
    pub(super) fn take(&mut self, view: &View<'_>, value: Option<Value>) {
        let value = value.map(|value| view.shown(&value));
        self.is_cpp = view.is_cpp;
        let old = self.type_name();
        self.ty = value.as_ref().map(|value| value.ty().clone()).or(self.ty.take());
        // A printer that the client chose was for the old type.
        if self.visualizer != Visualizer::Usual && self.type_name() != old {
            self.visualizer = Visualizer::Usual;
        }
        self.value = value.and_then(|value| match self.is_aggregate() {
            true => Some(value),
            false => match view.evaluator.referent(&value).and_then(|object| view.evaluator.fetch(&object)) {
                Err(lanedb_expr::Error::Memory(_)) => None,
                // The text says why there is no value.
                fetched => Some(fetched.unwrap_or(value)),
            },
        });
        let asked = if self.is_listed { self.children.keys().next_back().map_or(0, |last| last + 1) } else { 0 };
        let printed = self.print(view, asked..asked);
        self.dynamic = printed.as_ref().map(|printed| (printed.hint.clone(), printed.more));
        self.text = printed.map_or_else(|| self.text_in(view, self.format), |printed| printed.text);
    }

    fn print(&self, view: &View<'_>, range: Range<u64>) -> Option<printer::Printed> {
        let value = self.value.as_ref().filter(|_| !matches!(self.step, Step::Group(_)))?;
        printer::print(view, &view.evaluator.referent(value).ok()?, &self.visualizer, range)
    }

    pub(super) fn text_in(&self, view: &View<'_>, format: Option<Format>) -> String {
        match (self.ty.as_ref().map(|ty| ty.referent().class()), &self.value) {
            _ if self.dynamic.is_some() => self.text.clone(),
            _ if matches!(self.step, Step::Group(_)) => String::new(),
            (Some(TypeKind::Composite(_)), _) => "{...}".to_owned(),
            (Some(TypeKind::Array { count, .. }), _) => format!("[{}]", count.unwrap_or(0)),
            (_, Some(value)) => view.text(value, format),
            (_, None) => String::new(),
        }
    }

    /// Its children in `range`, and whether there are more.
    pub(super) fn parts(&self, view: &View<'_>, range: Range<u64>) -> (Vec<Part>, bool) {
        if let Some(printed) = self.dynamic.as_ref().and_then(|_| self.print(view, range.clone())) {
            return (printed.children, printed.more);
        }
        let Some(ty) = &self.ty else { return (Vec::new(), false) };
        let mut parts = parts::parts(ty, &self.step, &self.expression, self.is_cpp, range.clone());
        let value = self.value.as_ref().filter(|_| view.is_in_scope);
        parts.iter_mut().for_each(|part| part.value = value.and_then(|value| part.step.follow(view, value)));
        (parts, self.child_count() > range.end)
    }

    pub(super) fn child(&self, view: &View<'_>, index: u64, part: Part) -> Object {
        let Part { name, expression, ty, step, value } = part;
        let path = match (&step, value.as_ref()) {
            (Step::Printed, Some(value)) => value.address().map(|at| format!("*({}) {at}", type_name(&ty.pointer()))),
            _ => self.ty.as_ref().and_then(|own| step.path(&self.operand, own, self.is_cpp)),
        };
        let mut child = Object::new(format!("{}.{name}", self.name), expression, self.root.clone(), ty, step);
        let inherited = || if matches!(child.step, Step::Printed) { String::new() } else { self.operand.clone() };
        child.operand = path.clone().unwrap_or_else(inherited);
        (child.path, child.parent) = (path.unwrap_or_default(), Some((self.name.clone(), index)));
        child.take(view, value);
        child
    }
}
