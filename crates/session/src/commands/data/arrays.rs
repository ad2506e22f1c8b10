//! Whole arrays: drawn in the terminal, or saved to a file.

use lanedb_expr::{Evaluator, Primitive, Value};

use super::{address_in, complete_expression, with_value};
use crate::error::{Result, bail, file_error};
use crate::interpreter::arguments::{path, split_word};
use crate::interpreter::{Command, Session};
use crate::output::out;

pub const PLOT: Command = Command::new("plot", plot)
    .usage("ARRAY")
    .summary("Draw an array of one dimension as a line, or one of two as a heat map.")
    .details(
        "It also prints the minimum, maximum and sum, and marks NaN and infinity. For the elements behind a pointer, \
         write `*p@COUNT` or `*p@COLUMNS@ROWS`.",
    )
    .complete(complete_expression);

pub const DUMP_NPY: Command = Command::new("dump npy", dump_npy)
    .once()
    .usage("FILE ARRAY")
    .summary("Save an array with its shape and type, for numpy.load.")
    .complete(complete_expression);

pub const DUMP_BINARY_VALUE: Command = Command::new("dump binary value", dump_value)
    .aliases(&["dump value"])
    .once()
    .usage("FILE EXPRESSION")
    .summary("Save the bytes of a value.")
    .complete(complete_expression);

pub const DUMP_BINARY_MEMORY: Command = Command::new("dump binary memory", dump_memory)
    .aliases(&["dump memory"])
    .once()
    .usage("FILE START END")
    .summary("Save the bytes from one address up to another.")
    .complete(complete_expression);

fn plot(session: &mut Session, text: &str) -> Result {
    let styled = session.output.styled;
    let picture =
        with_value(session, text, |evaluator, value| lanedb_render::plot(evaluator, &evaluator.grid(&value)?, styled))?;
    out!(session, "{picture}");
    Ok(())
}

/// Writes the file named first in `text`, once `contents` has made all of it from the rest.
fn save(text: &str, contents: impl FnOnce(&str) -> Result<Vec<u8>>) -> Result {
    let quoted = text.strip_prefix('"').and_then(|rest| rest.split_once('"'));
    let (name, rest) = quoted.unwrap_or_else(|| split_word(text));
    if name.is_empty() {
        bail!("Missing filename.");
    }
    let path = path(name);
    std::fs::write(&path, contents(rest.trim_start())?).map_err(|error| file_error(&path, &error))
}

fn dump_npy(session: &mut Session, text: &str) -> Result {
    save(text, |text| {
        with_value(session, text, |evaluator, value| lanedb_render::npy(evaluator, &evaluator.grid(&value)?))
    })
}

/// The bytes of `value`, however many they are.
fn bytes_of(evaluator: &Evaluator<'_>, value: &Value) -> lanedb_expr::Result<Vec<u8>> {
    match evaluator.grid(value) {
        Ok(grid) => evaluator.grid_bytes(&grid),
        Err(_) => Ok(evaluator.fetch(value)?.bytes()?.to_vec()),
    }
}

fn dump_value(session: &mut Session, text: &str) -> Result {
    save(text, |text| with_value(session, text, |evaluator, value| bytes_of(evaluator, &value)))
}

fn dump_memory(session: &mut Session, text: &str) -> Result {
    save(text, |text| {
        let (start, end) = match split_word(text) {
            ("", _) => bail!("Missing start address."),
            (_, "") => bail!("Missing stop address."),
            (start, end) => (address_in(session, start)?, address_in(session, end)?),
        };
        if end.offset <= start.offset {
            bail!("Invalid memory address range (start >= end).");
        }
        let memory = Value::at(Primitive::UnsignedChar.ty().array(Some(end.offset - start.offset)), start);
        Ok(session.debugger.evaluate(|evaluator| bytes_of(evaluator, &memory))?)
    })
}
