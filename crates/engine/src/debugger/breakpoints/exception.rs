//! The C++ exception that a thread is throwing.
//!
//! The compiler calls a hook with the address of the object and that of its `type_info`, whose second word points to
//! the type's mangled name.

use lanedb_expr::Value;
use lanedb_symbols::demangle_name;

use super::hooks::{integer, string, value};
use crate::breakpoint::THROW;
use crate::debugger::Debugger;
use crate::ids::ThreadKey;

impl Debugger {
    /// The name of the type that a thread is stopped to throw, and the object's address.
    pub(super) fn thrown(&self, thread: ThreadKey) -> Option<(String, u64)> {
        self.evaluate_in(&self.frame_in_hook(thread, THROW)?, |evaluator| {
            let mangled = string(evaluator, integer(evaluator, "((long *) $rsi)[1]")?)?;
            // GCC puts a star before the name of a type that other files can't see.
            let name = demangle_name(&format!("_ZTI{}", mangled.trim_start_matches('*')))?;
            Some((name.strip_prefix("typeinfo for ")?.to_owned(), integer(evaluator, "$rdi")?))
        })
    }

    /// `$_exception`, if the program has debug information for its type.
    pub(crate) fn exception_value(&self, thread: ThreadKey) -> Option<Value> {
        let (name, address) = self.thrown(thread)?;
        self.evaluate(|evaluator| value(evaluator, &format!("*({name} *) {address:#x}")))
    }
}
