//! The expression at the top of a tree, and the frame that it is evaluated in.

use std::cell::RefCell;

use lanedb_engine::{Frame, Selection};
use lanedb_expr::{Described, Expression, LexicalScope, Value};
use lanedb_machine::{Address, Lane};
use lanedb_session::{Result, Session};
use lanedb_symbols::{Function, ObjectFile, Type, TypeKind, Variable};

use super::View;

/// Which frame a client means.
#[derive(Clone, Copy)]
pub enum Binding {
    /// Whichever is selected at each update.
    Floating,
    /// This one. Unless the client has named the lane too, it is whichever is selected in the thread at each update, so
    /// that an editor that knows nothing of lanes follows the console's `lane`.
    Fixed { at: Option<Selection>, keeps_lane: bool },
}

#[derive(Clone)]
enum Scope {
    Floating,
    /// The expression needs no frame, only the names of this place.
    Global(Option<LexicalScope>),
    Frame {
        thread: u32,
        lane: Option<Lane>,
        function: Option<Function>,
        address: Option<Address>,
    },
}

#[derive(Clone)]
pub struct Root {
    expression: Expression,
    /// What the expression is the name of. An inner block may hide it later.
    variable: Option<Variable>,
    scope: Scope,
    pub is_cpp: bool,
    /// Later roots have higher ones.
    pub order: u64,
    /// As the client was last told.
    pub is_in_scope: bool,
    /// Whether its code has been replaced or unloaded.
    pub is_invalid: bool,
}

impl Root {
    /// `None` if the expression means nothing there.
    pub fn bind(session: &Session, binding: Binding, expression: Expression) -> Option<Root> {
        let at = match binding {
            Binding::Floating => session.debugger.selection().ok(),
            Binding::Fixed { at, .. } => at,
        };
        let frame = at.and_then(|at| session.debugger.frame(at).ok());
        let found = session.inspect(at.filter(|_| frame.is_some()), |evaluator| {
            if let Ok(Described::TypeName(ty)) = evaluator.describe(&expression) {
                // In C a tag alone is not a type's name, but a variable that is out of scope.
                if evaluator.language().is_cpp() || !matches!(ty.kind(), TypeKind::Enum { .. } | TypeKind::Composite(_))
                {
                    session.output.error("Attempt to use a type name as an expression.");
                }
                return None;
            }
            evaluator.check_names(&expression).ok()?;
            let needs_frame = evaluator.uses_frame(&expression) || evaluator.uses_lane(&expression);
            Some((needs_frame, evaluator.variable_named(&expression), evaluator.language().is_cpp()))
        });
        let (needs_frame, variable, is_cpp) = found.ok()??;
        let is_wave = at.is_some_and(|at| session.debugger.thread(at.thread).is_ok_and(|it| it.position.is_some()));
        let scope = match (binding, at.zip(frame.as_ref())) {
            (Binding::Floating, _) => Scope::Floating,
            // A wave's globals may be in its group's shared memory.
            (Binding::Fixed { keeps_lane, .. }, Some((at, frame))) if needs_frame || is_wave => Scope::Frame {
                thread: at.thread,
                lane: keeps_lane.then_some(at.lane),
                function: frame.function().cloned(),
                address: session.debugger.frame_address(frame),
            },
            _ => Scope::Global(frame.as_ref().and_then(Frame::place)),
        };
        let variable = variable.filter(|_| !matches!(scope, Scope::Floating));
        Some(Root { expression, variable, scope, is_cpp, order: 0, is_in_scope: true, is_invalid: false })
    }

    pub fn thread(&self) -> Option<u32> {
        if let Scope::Frame { thread, .. } = self.scope { Some(thread) } else { None }
    }

    /// Whether it has to wait for its thread to stop.
    pub fn is_running(&self, session: &Session) -> bool {
        let selected = || session.debugger.selection().ok().map(|at| at.thread);
        let thread = if let Scope::Floating = self.scope { selected() } else { self.thread() };
        thread.is_some_and(|thread| session.debugger.thread(thread).is_ok_and(|thread| thread.running))
    }

    /// Follows a change of the program. A global is looked up again, and anything else in code that is gone is invalid.
    pub fn check_code(&mut self, session: &Session) {
        let is_loaded = |object: &ObjectFile| session.debugger.modules().iter().any(|it| it.symbols.object == *object);
        match &mut self.scope {
            Scope::Frame { function: Some(function), .. } => {
                // With no process only the program's own code is there, and the rest may come again.
                self.is_invalid |= !is_loaded(&function.object()) && session.debugger.pid().is_some();
            }
            Scope::Global(place) => {
                place.take_if(|place| session.debugger.modules().iter().all(|loaded| loaded.symbols != place.module));
                if self.variable.take_if(|variable| !is_loaded(&variable.object())).is_some() {
                    self.variable = session.debugger.evaluate(|evaluator| evaluator.variable_named(&self.expression));
                    self.is_invalid |= self.variable.as_ref().is_none_or(Variable::needs_frame);
                }
            }
            _ => {}
        }
    }

    fn frame(&self, session: &Session) -> Option<Frame> {
        let debugger = &session.debugger;
        let Scope::Frame { thread, lane, function, address } = &self.scope else {
            return debugger.selected_frame().ok();
        };
        let lane = lane.unwrap_or(debugger.thread(*thread).ok()?.lane);
        let mut frames = debugger.frames(*thread, lane).ok()?;
        frames.find(|frame| frame.function() == function.as_ref() && debugger.frame_address(frame) == *address)
    }

    pub fn view<T>(&self, session: &mut Session, uses_printers: bool, work: impl FnOnce(&View<'_>) -> T) -> Result<T> {
        let frame = self.frame(session);
        let is_in_scope = !self.is_invalid && (frame.is_some() || self.thread().is_none());
        let place = match &self.scope {
            Scope::Global(place) => place.clone(),
            _ => frame.as_ref().and_then(Frame::place),
        };
        let (options, printed) = (session.options.print.clone(), &RefCell::default());
        // The expression is evaluated again at every stop, so one stop in a function that it calls would lead to another.
        let stops = std::mem::replace(&mut session.debugger.settings.stop_in_calls, false);
        let outcome = session.debugger.evaluate_mut_with(frame, place, |evaluator| {
            work(&View { evaluator, options: &options, is_cpp: self.is_cpp, uses_printers, is_in_scope, printed })
        });
        session.debugger.settings.stop_in_calls = stops;
        session.output.write(format_args!("{}", printed.take()));
        Ok(outcome)
    }

    /// `None` if it is out of scope.
    pub fn evaluate(&self, view: &View<'_>) -> Option<Value> {
        let evaluator = view.evaluator;
        let Some(variable) = self.variable.as_ref().filter(|_| view.is_in_scope) else {
            return view.is_in_scope.then(|| evaluator.evaluate(&self.expression).ok())?;
        };
        if let Some(place) = evaluator.context().frame().filter(|_| variable.needs_frame()) {
            let (ranges, pc) = (variable.scope(), place.module.file_address(place.pc));
            if !ranges.is_empty() && !ranges.iter().any(|range| range.contains(&pc)) {
                return None;
            }
        }
        // The name has the last word while it still means this variable: the language may see more in it.
        let is_visible = evaluator.variable_named(&self.expression).as_ref() == Some(variable);
        if is_visible { evaluator.evaluate(&self.expression) } else { evaluator.variable(variable) }.ok()
    }

    /// Its type, for when it has no value.
    pub fn described(&self, view: &View<'_>) -> Option<Type> {
        if let Ok(Described::Expression(ty)) = view.evaluator.describe(&self.expression) { Some(ty) } else { None }
    }
}
