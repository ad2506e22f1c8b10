//! `find`: searching memory.

use lanedb_expr::{Evaluator, Expression, Primitive, Value};
use lanedb_machine::Address;

use super::{address_in, complete_expression, examine, with_value};
use crate::error::{Result, bail};
use crate::format::Specifier;
use crate::interpreter::{Command, Session};
use crate::output::outln;

pub const FIND: Command = Command::new("find", find)
    .once()
    .usage("[/COUNT SIZE] START, END|+LENGTH, VALUE...")
    .summary("Search memory for a sequence of values, and count the matches in `$numfound`.")
    .details("Each value is as wide as its type, or as SIZE says. A string includes its terminating zero.")
    .complete(complete_expression);

/// How many places are tried for each read.
const CHUNK: u64 = 64 << 10;

fn find(session: &mut Session, text: &str) -> Result {
    let (specifier, text) = Specifier::take(text)?;
    let expressions = Expression::parse_list(text)?;
    let [start, end, values @ ..] = &expressions[..] else { bail!("Missing search parameters.") };
    let start = with_value(session, start.text(), examine::start_of)?;
    let length = match end.text().strip_prefix('+') {
        Some(length) => with_value(session, length, |evaluator, value| evaluator.integer(&value))?,
        None => i128::from(address_in(session, end.text())?.offset) - i128::from(start.offset) + 1,
    };
    let Ok(length) = u64::try_from(length) else { bail!("Invalid search space, end precedes start.") };
    let most = specifier.count.map_or(u64::MAX, i64::unsigned_abs);
    let pattern = session.debugger.evaluate_mut(|evaluator| {
        let mut pattern = Vec::new();
        for expression in values {
            let value = evaluator.value_of(expression)?;
            match specifier.size {
                Some(size) => pattern.extend(&evaluator.integer(&value)?.to_le_bytes()[..size as usize]),
                None => pattern.extend(value.bytes()?),
            }
        }
        if pattern.is_empty() {
            bail!("Missing search pattern.");
        }
        Ok(pattern)
    })?;
    let count = session.debugger.evaluate(|evaluator| search(session, evaluator, start, length, &pattern, most))?;
    session.debugger.store.set("numfound", Value::int(count as i32));
    match count {
        0 => outln!(session, "Pattern not found."),
        1 => outln!(session, "1 pattern found."),
        _ => outln!(session, "{count} patterns found."),
    }
    Ok(())
}

/// Prints the addresses of at most `most` matches, and counts them.
fn search(
    session: &Session,
    evaluator: &Evaluator<'_>,
    start: Address,
    length: u64,
    pattern: &[u8],
    most: u64,
) -> Result<u64> {
    let mut count = 0;
    for done in (0..length).step_by(CHUNK as usize) {
        session.check_interrupt()?;
        let mut bytes = vec![0; (length - done).min(CHUNK + pattern.len() as u64 - 1) as usize];
        evaluator.context().read_memory(start.plus(done), &mut bytes)?;
        for (_, offset) in bytes.windows(pattern.len()).zip(done..).filter(|(window, _)| *window == pattern) {
            outln!(session, "{}", lanedb_render::address(evaluator, start.plus(offset)));
            evaluator.store().set("_", Value::pointer(&Primitive::Void.ty(), start.plus(offset)));
            count += 1;
            if count == most {
                return Ok(count);
            }
        }
    }
    Ok(count)
}
