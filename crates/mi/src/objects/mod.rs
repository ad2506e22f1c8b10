//! Variable objects: named expressions and their parts, which a client asks to have compared with their last values.

mod object;
mod parts;
mod printer;
mod root;
mod update;

use std::cell::RefCell;
use std::ops::Range;

use lanedb_expr::{Evaluator, Expression, NamedValue, TypeExt, Value};
use lanedb_render::{Format, Options};
use lanedb_session::{Result, Session};
use lanedb_symbols::{Type, TypeKind};
use rustc_hash::FxHashMap;

pub use object::Object;
pub use printer::Visualizer;
pub use root::Binding;
pub use update::{Change, Scope};

use self::parts::Step;
use self::root::Root;
use crate::refusal;

/// The most children that one command makes. The client can ask for the next ones by their range.
const LONGEST_LIST: u64 = 1 << 16;

#[derive(Default)]
pub struct Objects {
    by_name: FxHashMap<String, Object>,
    roots: FxHashMap<String, Root>,
    /// How many roots have been made, and how many names made up for them.
    made: u64,
    named: u64,
    /// Whether the client has said that it can show children that come and go.
    pub uses_printers: bool,
}

/// How to read the values of one tree.
pub struct View<'a> {
    evaluator: &'a Evaluator<'a>,
    options: &'a Options,
    /// Whether a class's members are grouped under `public`, `private` and `protected`.
    is_cpp: bool,
    uses_printers: bool,
    /// False if the tree's frame is gone.
    is_in_scope: bool,
    /// What scripts have printed meanwhile.
    printed: &'a RefCell<String>,
}

impl Objects {
    pub fn get(&self, name: &str) -> Result<&Object> {
        self.by_name.get(name).ok_or_else(|| refusal("Variable object not found"))
    }

    pub fn get_mut(&mut self, name: &str) -> Result<&mut Object> {
        self.by_name.get_mut(name).ok_or_else(|| refusal("Variable object not found"))
    }

    /// The thread that an object's frame is in, if it is bound to one.
    pub fn thread_of(&self, object: &Object) -> Option<u32> {
        self.roots.get(&object.root)?.thread()
    }

    pub fn language_of(&self, object: &Object) -> &'static str {
        if self.roots.get(&object.root).is_some_and(|root| root.is_cpp) { "C++" } else { "C" }
    }

    /// Runs `work` in the frame of an object's tree.
    fn in_view<T>(
        &mut self,
        session: &mut Session,
        name: &str,
        work: impl FnOnce(&mut Objects, &View<'_>) -> T,
    ) -> Result<T> {
        let root = self.roots[&self.get(name)?.root].clone();
        root.view(session, self.uses_printers, |view| work(self, view))
    }

    /// Makes an object, with a name of its own if it is given none. Gives the name.
    pub fn create(
        &mut self,
        session: &mut Session,
        name: Option<&str>,
        binding: Binding,
        text: &str,
    ) -> Result<String> {
        let name = name.map_or_else(|| self.new_name(), str::to_owned);
        let unable = || refusal("-var-create: unable to create variable object");
        let mut root =
            Root::bind(session, binding, Expression::parse(text).map_err(|_| unable())?).ok_or_else(unable)?;
        let object = root.view(session, self.uses_printers, |view| {
            let value = root.evaluate(view);
            let ty = value.as_ref().map(|value| value.ty().clone()).or_else(|| root.described(view))?;
            let mut object = Object::new(name.clone(), text.to_owned(), name.clone(), ty, Step::Root);
            object.path = text.to_owned();
            object.operand = text.to_owned();
            let is_in_scope = value.is_some();
            object.take(view, value);
            Some((object, is_in_scope))
        })?;
        let (object, is_in_scope) = object.ok_or_else(unable)?;
        if self.by_name.contains_key(&name) {
            return Err(refusal("Duplicate variable object name"));
        }
        self.made += 1;
        (root.order, root.is_in_scope) = (self.made, is_in_scope);
        self.roots.insert(name.clone(), root);
        self.by_name.insert(name.clone(), object);
        Ok(name)
    }

    fn new_name(&mut self) -> String {
        self.named += 1;
        format!("var{}", self.named)
    }

    /// Deletes an object and all below it, and says how many that was.
    pub fn delete(&mut self, name: &str) -> usize {
        let count = self.delete_children(name);
        let Some(object) = self.by_name.remove(name) else { return 0 };
        self.roots.remove(name);
        if let Some((parent, index)) = object.parent {
            self.by_name.get_mut(&parent).map(|parent| parent.children.remove(&index));
        }
        count + 1
    }

    pub fn delete_children(&mut self, name: &str) -> usize {
        let taken = |object: &mut Object| std::mem::take(&mut object.children).into_values();
        let mut waiting: Vec<String> = self.by_name.get_mut(name).into_iter().flat_map(taken).collect();
        let mut count = 0;
        while let Some(mut child) = waiting.pop().and_then(|name| self.by_name.remove(&name)) {
            waiting.extend(taken(&mut child));
            count += 1;
        }
        count
    }

    /// The names of an object's children in `range`, and whether there are more after them.
    pub fn list(&mut self, session: &mut Session, name: &str, range: Range<u64>) -> Result<(Vec<String>, bool)> {
        let range = range.start..range.end.min(range.start.saturating_add(LONGEST_LIST));
        self.in_view(session, name, |objects, view| {
            let parent = &objects.by_name[name];
            let (parts, more) = parent.parts(view, range.clone());
            let made: Vec<_> =
                (range.start..).zip(parts).map(|(index, part)| objects.adopt(view, name, index, part)).collect();
            objects.by_name.entry(name.to_owned()).and_modify(|parent| parent.is_listed = true);
            (made, more)
        })
    }

    /// Makes a child unless it is there already, and gives its name.
    fn adopt(&mut self, view: &View<'_>, parent_name: &str, index: u64, part: parts::Part) -> String {
        let parent = &self.by_name[parent_name];
        if let Some(name) = parent.children.get(&index) {
            return name.clone();
        }
        let mut child = parent.child(view, index, part);
        // Two members or two keys may have one name.
        while self.by_name.contains_key(&child.name) {
            child.name = format!("{}#{index}", child.name);
        }
        let name = child.name.clone();
        self.by_name
            .entry(parent_name.to_owned())
            .and_modify(|parent| drop(parent.children.insert(index, name.clone())));
        self.by_name.insert(name.clone(), child);
        name
    }

    /// An object's last value, in another format.
    pub fn text_in(&mut self, session: &mut Session, name: &str, format: Option<Format>) -> Result<String> {
        self.in_view(session, name, |objects, view| objects.by_name[name].text_in(view, format))
    }

    pub fn set_visualizer(&mut self, session: &mut Session, name: &str, visualizer: Visualizer) -> Result {
        self.delete_children(name);
        self.in_view(session, name, |objects, view| {
            let object = objects.get_mut(name)?;
            object.visualizer = visualizer;
            object.take(view, object.value.clone());
            Ok(())
        })?
    }

    /// Gives an object the value of an expression of the selected frame.
    pub fn assign(&mut self, session: &mut Session, name: &str, source: &str) -> Result {
        if !self.get(name)?.is_editable() {
            return Err(refusal("-var-assign: Variable object is not editable"));
        }
        let source = Expression::parse(source)?;
        let new = session.debugger.evaluate_mut(|evaluator| {
            let value = evaluator.evaluate(&source)?;
            // An array or a function stands for its address.
            Ok::<_, lanedb_expr::Error>(evaluator.fetch(&value).unwrap_or(value))
        })?;
        self.in_view(session, name, |objects, view| {
            let gone = || refusal("-var-assign: Could not assign expression to variable object");
            let target = view.evaluator.referent(&objects.present_value(view, name).ok_or_else(gone)?)?;
            view.evaluator.assign(&target, &new)?;
            let value = objects.present_value(view, name);
            let object = objects.get_mut(name)?;
            let before = std::mem::take(&mut object.text);
            object.take(view, value);
            object.is_assigned |= object.text != before;
            Ok(())
        })?
    }

    /// Where an object is now, which may not be where it was at the last update.
    fn present_value(&self, view: &View<'_>, name: &str) -> Option<Value> {
        let mut path = vec![&self.by_name[name]];
        while let Some((parent, _)) =
            path[path.len() - 1].parent.as_ref().filter(|_| !matches!(path[path.len() - 1].step, Step::Printed))
        {
            path.push(&self.by_name[parent]);
        }
        let top = path.pop()?;
        let first = match top.step {
            Step::Printed => top.value.clone().filter(|_| view.is_in_scope),
            _ => self.roots[&top.root].evaluate(view),
        };
        path.iter().rev().try_fold(first?, |value, object| object.step.follow(view, &view.shown(&value)))
    }
}

impl View<'_> {
    /// A pointer or a reference, to the class that its object really has if the user wants that.
    fn shown(&self, value: &Value) -> Value {
        let (ty, referent) = (value.ty(), value.ty().referent());
        let Some(target) = ty.pointee().or((referent != *ty).then_some(referent)) else { return value.clone() };
        let dynamic = self.options.dynamic_types.then(|| lanedb_render::dynamic(self.evaluator, value)).flatten();
        let Some(dynamic) = dynamic else { return value.clone() };
        let qualified_as = |old: &Type, new: Type| match old.kind() {
            TypeKind::Qualified(qualifier, _) => new.qualified(qualifier),
            _ => new,
        };
        let ty = match dynamic.ty().pointee() {
            Some(class) => qualified_as(ty, qualified_as(&target, class).pointer()),
            None => qualified_as(&target, dynamic.ty().referent()).reference(),
        };
        dynamic.part(0, ty)
    }

    fn text(&self, value: &Value, format: Option<Format>) -> String {
        let options = Options { format, ..self.options.clone() };
        lanedb_render::named(self.evaluator, &NamedValue { name: String::new(), value: Ok(value.clone()) }, &options)
    }
}
