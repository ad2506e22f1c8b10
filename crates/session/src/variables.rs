//! Variable trees: a frame's variables and registers, and the parts that each value unfolds into.

use std::ops::Range;

use lanedb_engine::{Cause, Returned, Selection, Thread};
use lanedb_expr::{Evaluator, Expression, NamedValue, TypeExt, Value};
use lanedb_machine::Address;
use lanedb_render::{Children, Options, escape};
use lanedb_symbols::TypeKind;

use crate::error::{Result, error};
use crate::interpreter::Session;

/// Something that unfolds into variables.
#[derive(Clone)]
pub enum Parent {
    /// The arguments and the local variables.
    Locals,
    /// The registers.
    Registers,
    /// A value, and an expression for it if there is one.
    Value(Value, Option<String>),
}

/// A value in a tree.
pub struct Variable {
    /// Unique among its siblings.
    pub name: String,
    /// Or why there is none.
    pub value: lanedb_expr::Result<Value>,
    /// An expression for it.
    pub path: Option<String>,
}

/// A variable as a front end shows it.
#[derive(Default)]
pub struct Row {
    /// See [`Variable::name`].
    pub name: String,
    /// See [`Variable::path`].
    pub path: Option<String>,
    /// Its value, or the error.
    pub text: String,
    /// The name of its type.
    pub type_name: Option<String>,
    /// What it points to if it is a pointer, or else where it is.
    pub memory: Option<Address>,
    /// How many named parts it has.
    pub members: Option<usize>,
    /// How many elements it has.
    pub elements: Option<u64>,
    /// What to ask for those.
    pub parent: Option<Parent>,
}

/// In these, `at` is the frame that a tree is seen from. `None` is the selected one, if there is any.
impl Session {
    /// Where a thread's stack is shown from. For a wave that is the user's own code and not the toolchain's, unless a
    /// step has led there.
    pub fn top_frame(&self, thread: u32) -> Result<Selection> {
        let lane = self.debugger.thread(thread)?.lane;
        match self.last_stop() {
            Some(stop) if (stop.at.thread, stop.at.lane) == (thread, lane) => Ok(stop.at),
            _ => Ok(self.debugger.shown_frame(thread, lane)?),
        }
    }

    /// The threads for an editor to list, and how many stopped waves are left out. An editor asks for the stack of each,
    /// and some do so at every stop. So they are the host's threads, then the selected wave and those nearest to it.
    /// Waves that are running would be gone before the editor had drawn them.
    pub fn listed_threads(&self) -> (Vec<Thread>, usize) {
        let (mut waves, mut threads): (Vec<_>, Vec<_>) =
            self.debugger.threads().into_iter().partition(|thread| thread.position.is_some());
        waves.retain(|wave| !wave.running);
        let selected = self.debugger.selection().ok();
        let centre = waves.iter().position(|wave| selected.is_some_and(|at| at.thread == wave.number)).unwrap_or(0);
        let shown = self.options.max_listed_waves.unwrap_or(usize::MAX).max(1).min(waves.len());
        let first = centre.saturating_sub(shown / 2).min(waves.len() - shown);
        threads.extend(waves.drain(first..first + shown));
        (threads, waves.len())
    }

    /// Runs `work`, which calls none of the program's functions.
    pub fn inspect<T>(&self, at: Option<Selection>, work: impl FnOnce(&Evaluator<'_>) -> T) -> Result<T> {
        Ok(match at {
            Some(at) => self.debugger.evaluate_in(&self.debugger.frame(at)?, work),
            None => self.debugger.evaluate(work),
        })
    }

    /// Evaluates the user's expression, as the root of a tree.
    pub fn evaluate(&mut self, at: Option<Selection>, expression: &Expression) -> Result<Variable> {
        let value = match at {
            Some(at) => {
                self.debugger.evaluate_mut_in(&self.debugger.frame(at)?, |evaluator| evaluator.evaluate(expression))
            }
            None => self.debugger.evaluate_mut(|evaluator| evaluator.evaluate(expression)),
        };
        let path = (!expression.has_effects()).then(|| expression.text().to_owned());
        Ok(Variable { name: String::new(), value: Ok(value?), path })
    }

    /// Gives `target` the value of the expression `source`.
    pub fn assign(&mut self, at: Option<Selection>, target: Variable, source: &str) -> Result<Variable> {
        let (old, new) = (target.value?, self.evaluate(at, &Expression::parse(source)?)?.value?);
        Ok(Variable { value: Ok(self.inspect(at, |evaluator| evaluator.assign(&old, &new))??), ..target })
    }

    /// How many elements `parent` has, if that is what it unfolds into.
    pub fn element_count(&self, at: Option<Selection>, parent: &Parent) -> Result<Option<u64>> {
        let Parent::Value(value, _) = parent else { return Ok(None) };
        let children = self.inspect(at, |evaluator| lanedb_render::children(evaluator, value))?;
        Ok(if let Children::Indexed(count) = children { Some(count) } else { None })
    }

    /// What `parent` unfolds into: its named parts, or else these of its `elements`.
    pub fn children(&self, at: Option<Selection>, parent: &Parent, elements: Range<u64>) -> Result<Vec<Variable>> {
        self.inspect(at, |evaluator| match parent {
            Parent::Locals => self.returned(at).into_iter().chain(locals(evaluator)).collect(),
            Parent::Registers => registers(evaluator),
            Parent::Value(value, path) => parts(evaluator, value, path.as_deref(), elements),
        })
    }

    /// The child with this name.
    pub fn child(&self, at: Option<Selection>, parent: &Parent, name: &str) -> Result<Variable> {
        let find = |elements| Ok(self.children(at, parent, elements)?.into_iter().find(|child| child.name == name));
        let index = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')?.parse::<u64>().ok());
        // A map's entries are named by their keys, and have to be searched.
        let found: Result<_> = match index.map(|index| find(index..index.saturating_add(1))).transpose()?.flatten() {
            None => find(0..u64::MAX),
            found => Ok(found),
        };
        found?.ok_or_else(|| error!("There is no variable `{name}` here."))
    }

    /// Describes variables.
    pub fn rows(&self, at: Option<Selection>, variables: Vec<Variable>, options: &Options) -> Result<Vec<Row>> {
        self.inspect(at, |evaluator| variables.into_iter().map(|variable| row(evaluator, variable, options)).collect())
    }

    /// What the function that was just stepped out of returned.
    fn returned(&self, at: Option<Selection>) -> Option<Variable> {
        match &self.last_stop().filter(|stop| Some(stop.at) == at)?.cause {
            Cause::Finished(Some(Returned::Value(value))) => {
                Some(Variable { name: "(returned)".to_owned(), value: Ok(value.clone()), path: None })
            }
            _ => None,
        }
    }
}

fn row(evaluator: &Evaluator<'_>, Variable { name, value, path }: Variable, options: &Options) -> Row {
    let named = NamedValue { name, value };
    let text = lanedb_render::named(evaluator, &named, options);
    let mut row = Row { name: named.name, path: path.clone(), text, ..Row::default() };
    let Ok(value) = named.value else { return row };
    row.type_name = Some(lanedb_render::type_name(value.ty()));
    row.memory = match value.ty().class() {
        TypeKind::Pointer { .. } => evaluator.address(&value).ok(),
        _ => value.address(),
    };
    match lanedb_render::children(evaluator, &value) {
        Children::None | Children::Indexed(0) => return row,
        Children::Named(parts) => row.members = Some(parts.len()),
        Children::Indexed(count) => row.elements = Some(count),
    }
    Row { parent: Some(Parent::Value(value, path)), ..row }
}

/// A variable that an inner block hides is marked, so that names are unique.
fn locals(evaluator: &Evaluator<'_>) -> Vec<Variable> {
    let (arguments, locals) = (evaluator.arguments(), evaluator.locals());
    let innermost_first: Vec<String> = locals.iter().chain(&arguments).map(|variable| variable.name.clone()).collect();
    let child = |(index, variable): (usize, NamedValue)| {
        let name = escape(&variable.name);
        match innermost_first[..index].iter().filter(|&inner| *inner == variable.name).count() {
            0 => Variable { path: Some(name.clone()), name, value: variable.value },
            depth => Variable { name: format!("{name} (outer {depth})"), value: variable.value, path: None },
        }
    };
    (locals.len()..).zip(arguments).chain(locals.into_iter().enumerate()).map(child).collect()
}

fn registers(evaluator: &Evaluator<'_>) -> Vec<Variable> {
    let Some(architecture) = evaluator.context().architecture() else { return Vec::new() };
    let listed = architecture.registers().iter().filter(|register| !register.groups.is_empty());
    // A wave has only the registers that its kernel asked for.
    let present = listed.filter_map(|register| Some((&register.name, evaluator.register(register).ok()?)));
    present
        .map(|(name, value)| Variable { name: name.clone(), value: Ok(value), path: Some(format!("${name}")) })
        .collect()
}

fn parts(evaluator: &Evaluator<'_>, value: &Value, path: Option<&str>, elements: Range<u64>) -> Vec<Variable> {
    let parts = match lanedb_render::children(evaluator, value) {
        Children::None => Vec::new(),
        Children::Named(parts) => parts,
        Children::Indexed(_) => lanedb_render::elements(evaluator, value, elements),
    };
    let child = |NamedValue { name, value }| Variable { path: path.map(|path| path_of(path, &name)), name, value };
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
