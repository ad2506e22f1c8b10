//! Expressions and raw memory.

use lanedb_expr::{Evaluator, Expression, Value, sized_integer};
use lanedb_machine::Address;
use lanedb_render::{Format, Options};
use lanedb_session::Result;
use lanedb_session::memory::{readable_start, unreadable_start};

use super::{Call, Command, Effect, number};
use crate::refusal;
use crate::syntax::{Fields, Item, address};

pub const FAMILY: &[Command] = &[
    ("data-evaluate-expression", Effect::Text, evaluate),
    ("data-read-memory-bytes", Effect::Other, read_bytes),
    ("data-read-memory", Effect::Other, read_table),
    ("data-write-memory-bytes", Effect::Memory, write_bytes),
    ("data-write-memory", Effect::Memory, write_word),
];

/// The most bytes that one command reads or writes.
const LONGEST: usize = 16 << 20;

fn evaluate(call: &mut Call<'_>) -> Result<Fields> {
    let [text] = call.exactly("-data-evaluate-expression expression")?;
    let (expression, options) = (Expression::parse(&text)?, call.session.options.print.clone());
    let text = call.session.debugger.evaluate_mut(|evaluator| {
        evaluator.value_of(&expression).map(|value| lanedb_render::value(evaluator, &value, &options))
    })?;
    Ok(Fields::one("value", text))
}

/// The address that an expression gives.
pub fn address_in(call: &mut Call<'_>, text: &str) -> Result<Address> {
    let expression = Expression::parse(text)?;
    Ok(call.session.debugger.evaluate_mut(|evaluator| evaluator.address(&evaluator.evaluate(&expression)?))?)
}

fn plus(at: Address, distance: i64) -> Address {
    Address::new(at.space, at.offset.wrapping_add_signed(distance))
}

/// The address in the first word, moved by `-o`.
fn start(call: &mut Call<'_>, options: &crate::syntax::Options) -> Result<Address> {
    Ok(plus(address_in(call, &options.words[0])?, options.value("-o").map_or(Ok(0), number)?))
}

fn bounded(length: Option<usize>) -> Result<usize> {
    length
        .filter(|&length| length <= LONGEST)
        .ok_or_else(|| refusal(format!("lanedb takes at most {LONGEST} bytes at once.")))
}

pub fn hexadecimal(bytes: &[u8], separator: &str) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(separator)
}

fn read_bytes(call: &mut Call<'_>) -> Result<Fields> {
    let options = call.options(&["-o="])?;
    let [_, length] = &options.words[..] else { return Err(refusal("Usage: [ -o OFFSET ] ADDR LENGTH.")) };
    let (first, length) = (start(call, &options)?, bounded(call.session.integer(length)?.try_into().ok())?);
    let (mut blocks, mut done) = (Vec::new(), 0);
    call.session.debugger.evaluate(|evaluator| {
        while done < length {
            let (at, left) = (plus(first, done as i64), length - done);
            let bytes = readable_start(evaluator, at, left);
            if !bytes.is_empty() {
                let end = address(at.offset.wrapping_add(bytes.len() as u64));
                let block =
                    Fields::one("begin", address(at.offset)).with("offset", address(done as u64)).with("end", end);
                blocks.push(block.with("contents", hexadecimal(&bytes, "")));
            }
            done += if bytes.is_empty() { unreadable_start(evaluator, at, left).max(1) } else { bytes.len() };
        }
    });
    if blocks.is_empty() {
        Err(refusal("Unable to read memory."))
    } else {
        Ok(Fields::one("memory", Item::list(blocks)))
    }
}

/// A word as `x` would print it.
fn word_text(evaluator: &Evaluator<'_>, bytes: &[u8], format: Format) -> String {
    match (format, <[u8; 4]>::try_from(bytes), <[u8; 8]>::try_from(bytes)) {
        (Format::Float, Ok(single), _) => f32::from_le_bytes(single).to_string(),
        (Format::Float, _, Ok(double)) => f64::from_le_bytes(double).to_string(),
        (Format::Binary, ..) => bytes.iter().rev().map(|byte| format!("{byte:08b}")).collect(),
        _ => {
            let format = Some(if format == Format::Hexadecimal { Format::PaddedHexadecimal } else { format });
            let value = Value::from_bytes(sized_integer(bytes.len() as u64, true), bytes.to_vec());
            lanedb_render::value(evaluator, &value, &Options { format, ..Options::default() })
        }
    }
}

fn word_size(word: &str) -> Result<usize> {
    Some(number(word)?)
        .filter(|size| matches!(size, 1 | 2 | 4 | 8))
        .ok_or_else(|| refusal("A word has 1, 2, 4 or 8 bytes."))
}

fn read_table(call: &mut Call<'_>) -> Result<Fields> {
    let options = call.options(&["-o="])?;
    let ([_, letter, size, rows, columns] | [_, letter, size, rows, columns, _]) = &options.words[..] else {
        return Err(call.refuse("Usage: ADDR WORD-FORMAT WORD-SIZE NR-ROWS NR-COLS [ASCHAR]."));
    };
    let format = letter.chars().next().and_then(Format::from_letter).ok_or_else(|| call.refuse("Unknown format."))?;
    let (first, size) = (start(call, &options)?, word_size(size)?);
    let width = bounded(size.checked_mul(number(columns)?))?;
    let total = bounded(width.checked_mul(number(rows)?))?;
    let unprintable = options.words.get(5).and_then(|word| word.chars().next());
    call.session.debugger.evaluate(|evaluator| {
        let bytes = Some(readable_start(evaluator, first, total)).filter(|bytes| !bytes.is_empty());
        let bytes = bytes.ok_or_else(|| refusal("Unable to read memory."))?;
        let at = |distance: usize, sign: i64| address(plus(first, distance as i64 * sign).offset);
        let row = |start: usize| {
            let word =
                |at| bytes.get(at..at + size).map_or("N/A".to_owned(), |word| word_text(evaluator, word, format));
            let character = |at, other| match bytes.get(at) {
                Some(&byte @ b' '..=b'~') => char::from(byte),
                Some(_) => other,
                None => 'X',
            };
            let text =
                unprintable.map(|other| (start..start + width).map(|at| character(at, other)).collect::<String>());
            let words = Item::list((start..start + width).step_by(size).map(word));
            Fields::one("addr", at(start, 1)).with("data", words).maybe("ascii", text)
        };
        Ok(Fields::one("addr", at(0, 1))
            .with("nr-bytes", bytes.len())
            .with("total-bytes", total)
            .with("next-row", at(width, 1))
            .with("prev-row", at(width, -1))
            .with("next-page", at(total, 1))
            .with("prev-page", at(total, -1))
            .with("memory", Item::list((0..total).step_by(width).map(row))))
    })
}

fn write(call: &Call<'_>, at: Address, bytes: &[u8]) -> Result<Fields> {
    call.session.debugger.evaluate(|evaluator| evaluator.context().write_memory(at, bytes))?;
    Ok(Fields::new())
}

fn write_bytes(call: &mut Call<'_>) -> Result<Fields> {
    let words = call.words()?;
    let ([place, digits] | [place, digits, _]) = &words[..] else { return Err(refusal("Usage: ADDR DATA [COUNT].")) };
    let pair = |at: usize| digits.get(at..at + 2).and_then(|pair| u8::from_str_radix(pair, 16).ok());
    let pattern: Option<Vec<u8>> = (0..digits.len()).step_by(2).map(pair).collect();
    let pattern = pattern.ok_or_else(|| refusal(format!("'{digits}' is not whole bytes in hexadecimal.")))?;
    let length = bounded(Some(words.get(2).map_or(Ok(pattern.len()), |count| number(count))?))?;
    let at = address_in(call, place)?;
    write(call, at, &pattern.into_iter().cycle().take(length).collect::<Vec<_>>())
}

fn write_word(call: &mut Call<'_>) -> Result<Fields> {
    let options = call.options(&["-o="])?;
    let [_, _, size, value] = &options.words[..] else {
        return Err(call.refuse("Usage: [-o COLUMN_OFFSET] ADDR FORMAT WORD-SIZE VALUE."));
    };
    let (size, column) = (word_size(size)?, options.value("-o").map_or(Ok(0), number::<i32>)?);
    let at = plus(address_in(call, &options.words[0])?, i64::from(column) * size as i64);
    let bytes = call.session.integer(value)?.to_le_bytes();
    write(call, at, &bytes[..size])
}
