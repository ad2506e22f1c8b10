//! `x`: memory as numbers, strings or instructions.

use lanedb_expr::{Evaluator, Value};
use lanedb_machine::{Address, Space};
use lanedb_render::{Format, Options};

use super::disassemble::{instruction_at, instructions_before, marker};
use super::{complete_expression, with_value};
use crate::error::{Result, bail};
use crate::format::{Layout, Specifier};
use crate::interpreter::{Command, Repeat, Session};
use crate::output::{out, outln};

pub const EXAMINE: Command = Command::new("x", examine)
    .repeat(Repeat::Onward)
    .usage("[/COUNT FORMAT SIZE] [ADDRESS]")
    .summary("Show memory.")
    .details(
        "FORMAT is one of print's, or i for instructions. SIZE is b, h, w or g for 1, 2, 4 or 8 bytes. Both stay as \
         they last were, and a negative COUNT goes backwards. ADDRESS may name a space, as in `x/8fw local#0`.",
    )
    .complete(complete_expression);

fn examine(session: &mut Session, text: &str) -> Result {
    let (specifier, expression) = Specifier::take(text)?;
    let last = session.data.last_examined;
    let layout = if text.is_empty() { last } else { last.changed_by(specifier) };
    let start = match (expression, session.data.next_address) {
        ("", Some(next)) => next,
        ("", None) => bail!("Argument required (starting display address)."),
        _ => with_value(session, expression, start_of)?,
    };
    session.data.last_examined = layout;
    session.data.next_address = Some(show(session, layout, start)?);
    Ok(())
}

/// The address that `value` stands for. It is generic only if the user said so, as the labels then say so too.
pub fn start_of(evaluator: &Evaluator<'_>, value: Value) -> lanedb_expr::Result<Address> {
    let address = evaluator.address(&value)?;
    let reads_as_global = || evaluator.context().read_memory(Address::global(address.offset), &mut [0]).is_ok();
    let plain = address.space == Space::Generic && value.shown_space() != Space::Generic && reads_as_global();
    Ok(if plain { Address::global(address.offset) } else { address })
}

/// Shows memory, and gives the address to go on from.
pub fn show(session: &Session, layout: Layout, start: Address) -> Result<Address> {
    let count = layout.count.unsigned_abs();
    let first = match layout.letter {
        _ if layout.count >= 0 => start,
        'i' => Address::global(instructions_before(session, start.offset, count)?),
        's' => bail!("Strings can't be shown backwards."),
        _ => start.plus(count.wrapping_mul(layout.size).wrapping_neg()),
    };
    let mut address = first;
    session.debugger.evaluate(|evaluator| {
        for index in 0..count {
            session.check_interrupt()?;
            if index % layout.per_line() == 0 {
                let marker = if layout.letter == 'i' { marker(session, address.offset) } else { "" };
                out!(session, "{marker}{}:", lanedb_render::address(evaluator, address));
            }
            out!(session, "\t");
            let (text, length) = item(session, evaluator, layout, address)?;
            out!(session, "{text}");
            if (index + 1) % layout.per_line() == 0 || index + 1 == count {
                outln!(session);
            }
            evaluator.store().set("_", Value::pointer(&layout.unit(), address));
            address = address.plus(length);
        }
        Ok(if layout.count < 0 { first } else { address })
    })
}

/// The text of what is at `address`, and how many bytes that is.
fn item(session: &Session, evaluator: &Evaluator<'_>, layout: Layout, address: Address) -> Result<(String, u64)> {
    match layout.letter {
        'i' => instruction_at(session, evaluator, address.offset).map(|(text, bytes)| (text, bytes.len() as u64)),
        's' => Ok(lanedb_render::string_at(evaluator, address, &layout.unit(), &session.options.print)),
        letter => {
            let value = evaluator.fetch(&Value::at(layout.unit(), address))?;
            let format = if letter == 'x' { Some(Format::PaddedHexadecimal) } else { Format::from_letter(letter) };
            let text = lanedb_render::value(evaluator, &value, &Options { format, ..Options::default() });
            evaluator.store().set("__", value);
            let width = if letter == 't' { 8 * layout.size as usize } else { 0 };
            Ok((format!("{text:0>width$}"), layout.size))
        }
    }
}
