//! What an expression names, found without evaluating it.

use lanedb_symbols::Variable;

use super::Evaluator;
use super::hip::HipVariable;
use super::lookup::Meaning;
use crate::syntax::tree::{Dollar, Node};
use crate::{Expression, Result};

impl Evaluator<'_> {
    /// Checks that every name in `expression` means something here. This reads nothing from the program.
    pub fn check_names(&self, expression: &Expression) -> Result<()> {
        self.without_effects(|| self.check_node(&*expression.tree(self)?))
    }

    fn check_node(&self, node: &Node) -> Result<()> {
        match node {
            Node::Name(name) => drop(self.meaning(name)?),
            Node::Type(name) | Node::Cast(_, name, _) | Node::At(name, _) => drop(self.resolve_type(name)?),
            Node::Call(callee, arguments) if self.provided_name(callee).is_some() => {
                return arguments.iter().try_for_each(|argument| self.check_node(argument));
            }
            _ => {}
        }
        node.operands().into_iter().try_for_each(|operand| self.check_node(operand))
    }

    /// Whether `test` accepts any part of `expression`.
    fn mentions(&self, expression: &Expression, test: impl Fn(&Node) -> bool) -> bool {
        expression.tree(self).is_ok_and(|tree| tree.any(&test))
    }

    /// Whether `expression` names a local variable, an argument or a member of `this`.
    pub fn uses_locals(&self, expression: &Expression) -> bool {
        self.mentions(expression, |node| match node {
            Node::Name(name) => match self.meaning(name) {
                Ok(Meaning::Variable(variable, _)) => variable.needs_frame(),
                meaning => matches!(meaning, Ok(Meaning::Member(..) | Meaning::LoopIndex(_))),
            },
            _ => false,
        })
    }

    /// Whether `expression` names something that exists only while the frame does.
    pub fn uses_frame(&self, expression: &Expression) -> bool {
        let is_register =
            |node: &Node| matches!(node, Node::Dollar(Dollar::Named(name)) if self.register_named(name).is_some());
        self.uses_locals(expression) || self.mentions(expression, is_register)
    }

    /// Whether `expression` asks where a lane is, which has no answer on the host.
    pub fn uses_lane(&self, expression: &Expression) -> bool {
        self.mentions(expression, |node| match node {
            Node::Name(name) => {
                let own = || matches!(self.local_meaning(name), Some(Meaning::Variable(..) | Meaning::Member(..)));
                name.as_plain().and_then(HipVariable::named).is_some() && !own()
            }
            Node::Dollar(Dollar::Named(name)) => super::convenience::tells_position(name),
            _ => false,
        })
    }

    /// The variable that `expression` is the name of.
    pub fn variable_named(&self, expression: &Expression) -> Option<Variable> {
        let Node::Name(name) = &*expression.tree(self).ok()? else { return None };
        if let Meaning::Variable(variable, _) = self.meaning(name).ok()? { Some(variable) } else { None }
    }
}
