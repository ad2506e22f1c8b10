//! Commands that look at and change the program's data.

mod arrays;
mod disassemble;
mod display;
mod examine;
mod find;
mod lanes;
mod language;
mod listings;
mod print;
mod registers;
mod settings;
mod symbols;
mod variables;

use lanedb_expr::{Evaluator, Expression, Value};
use lanedb_machine::Address;

pub use disassemble::Disassembled;
pub use display::show_displays;
pub use language::{language_name, language_named};
pub use listings::{Declaration, Filter, NameSearch};
pub use print::assign;
pub use variables::variable_lines;

use crate::error::{Result, bail};
use crate::interpreter::{Family, Session, Topic};

pub const FAMILY: Family = Family {
    topic: Topic::Data,
    commands: &[
        print::PRINT,
        print::OUTPUT,
        print::CALL,
        print::PRINTF,
        print::SET_VARIABLE,
        print::PTYPE,
        print::WHATIS,
        examine::EXAMINE,
        find::FIND,
        variables::INFO_LOCALS,
        variables::INFO_ARGS,
        variables::SHOW_CONVENIENCE,
        variables::SHOW_VALUES,
        variables::INIT_IF_UNDEFINED,
        display::DISPLAY,
        display::UNDISPLAY,
        display::ENABLE_DISPLAY,
        display::DISABLE_DISPLAY,
        display::INFO_DISPLAY,
        arrays::PLOT,
        arrays::DUMP_NPY,
        arrays::DUMP_BINARY_MEMORY,
        arrays::DUMP_BINARY_VALUE,
        registers::INFO_REGISTERS,
        registers::INFO_ALL_REGISTERS,
        disassemble::DISASSEMBLE,
        symbols::INFO_SYMBOL,
        symbols::INFO_ADDRESS,
        symbols::INFO_SCOPE,
        listings::INFO_FUNCTIONS,
        listings::INFO_VARIABLES,
        listings::INFO_TYPES,
    ],
    settings: settings::SETTINGS,
};

/// Completes the name at the end of an expression.
pub fn complete_expression(session: &Session, text: &str) -> (usize, Vec<String>) {
    session.debugger.evaluate(|evaluator| evaluator.complete(text))
}

fn parse(text: &str) -> Result<Expression> {
    if text.is_empty() {
        bail!("Argument required (expression to compute).");
    }
    Ok(Expression::parse(text)?)
}

/// Evaluates `text` in the selected frame, and runs `work` on its value.
fn with_value<T>(
    session: &mut Session,
    text: &str,
    work: impl FnOnce(&Evaluator<'_>, Value) -> lanedb_expr::Result<T>,
) -> Result<T> {
    let expression = parse(text)?;
    Ok(session.debugger.evaluate_mut(|evaluator| work(evaluator, evaluator.evaluate(&expression)?))?)
}

fn address_in(session: &mut Session, text: &str) -> Result<Address> {
    with_value(session, text, |evaluator, value| evaluator.address(&value))
}
