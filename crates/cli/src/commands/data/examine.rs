//! `x`: memory as numbers, strings or instructions.

use lanedb_expr::{Evaluator, Primitive, Value, sized_integer};
use lanedb_machine::{Address, Space};
use lanedb_render::{Format, Options};
use lanedb_symbols::{Encoding, Type};

use super::disassemble::{instruction_at, instructions_before, marker};
use super::format::Specifier;
use super::{complete_expression, with_value};
use crate::command::{Command, Repeat};
use crate::console::{out, outln};
use crate::error::{Result, bail};
use crate::shell::Shell;

pub const EXAMINE: Command = Command::new("x", examine)
    .repeat(Repeat::Onward)
    .usage("[/COUNT FORMAT SIZE] [ADDRESS]")
    .summary("Show memory.")
    .details(
        "FORMAT is one of print's, or i for instructions. SIZE is b, h, w or g for 1, 2, 4 or 8 bytes. Both stay as \
         they last were, and a negative COUNT goes backwards. ADDRESS may name a space, as in `x/8fw local#0`.",
    )
    .complete(complete_expression);

/// How to show memory.
#[derive(Clone, Copy)]
pub struct Layout {
    pub count: i64,
    pub letter: char,
    /// The bytes in a unit, or in a character of a string.
    pub size: u64,
}

impl Default for Layout {
    fn default() -> Layout {
        Layout { count: 1, letter: 'x', size: 4 }
    }
}

impl Layout {
    /// What `specifier` asks for, with the rest as in this one.
    pub fn changed_by(self, specifier: Specifier) -> Layout {
        let letter = specifier.letter.unwrap_or(self.letter);
        let size = specifier.size.unwrap_or(match letter {
            'a' => 8,
            'c' | 's' => 1,
            'f' if self.size < 4 => 8,
            _ => self.size,
        });
        Layout { count: specifier.count.unwrap_or(1), letter, size }
    }

    fn per_line(self) -> u64 {
        match (self.letter, self.size) {
            ('s' | 'i', _) => 1,
            (_, 8) => 2,
            (_, 4) => 4,
            _ => 8,
        }
    }

    fn unit(self) -> Type {
        match (self.letter, self.size) {
            ('s', 2) => Type::base("char16_t", Encoding::Utf, 2),
            ('s', 4) => Type::base("char32_t", Encoding::Utf, 4),
            ('s', _) => Primitive::Char.ty(),
            ('i', _) => sized_integer(1, true),
            ('f', 2) => Type::base("half", Encoding::Float, 2),
            ('a', 8) => Type::void().pointer(),
            (_, size) => sized_integer(size, true),
        }
    }
}

fn examine(shell: &mut Shell, text: &str) -> Result {
    let (specifier, expression) = Specifier::take(text)?;
    let last = shell.data.last_examined;
    let layout = if text.is_empty() { last } else { last.changed_by(specifier) };
    let start = match (expression, shell.data.next_address) {
        ("", Some(next)) => next,
        ("", None) => bail!("Argument required (starting display address)."),
        _ => with_value(shell, expression, start_of)?,
    };
    shell.data.last_examined = layout;
    shell.data.next_address = Some(show(shell, layout, start)?);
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
pub fn show(shell: &Shell, layout: Layout, start: Address) -> Result<Address> {
    let count = layout.count.unsigned_abs();
    let first = match layout.letter {
        _ if layout.count >= 0 => start,
        'i' => Address::global(instructions_before(shell, start.offset, count)?),
        's' => bail!("Strings can't be shown backwards."),
        _ => start.plus(count.wrapping_mul(layout.size).wrapping_neg()),
    };
    let mut address = first;
    shell.debugger.evaluate(|evaluator| {
        for index in 0..count {
            shell.signals.check()?;
            if index % layout.per_line() == 0 {
                let marker = if layout.letter == 'i' { marker(shell, address.offset) } else { "" };
                out!(shell, "{marker}{}:", lanedb_render::address(evaluator, address));
            }
            out!(shell, "\t");
            let (text, length) = item(shell, evaluator, layout, address)?;
            out!(shell, "{text}");
            if (index + 1) % layout.per_line() == 0 || index + 1 == count {
                outln!(shell);
            }
            evaluator.store().set("_", Value::pointer(&layout.unit(), address));
            address = address.plus(length);
        }
        Ok(if layout.count < 0 { first } else { address })
    })
}

/// The text of what is at `address`, and how many bytes that is.
fn item(shell: &Shell, evaluator: &Evaluator<'_>, layout: Layout, address: Address) -> Result<(String, u64)> {
    match layout.letter {
        'i' => instruction_at(shell, evaluator, address.offset).map(|(text, bytes)| (text, bytes.len() as u64)),
        's' => Ok(lanedb_render::string_at(evaluator, address, &layout.unit(), &shell.data.options)),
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
