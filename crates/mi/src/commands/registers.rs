//! Registers. They are numbered as the selected thread's instruction set lists them, so a wave's are not the host's.

use std::sync::Arc;

use lanedb_engine::{Architecture, RegisterInfo};
use lanedb_render::{Format, Options};
use lanedb_session::Result;

use super::{Call, Command, Effect};
use crate::refusal;
use crate::syntax::{Fields, Item};

pub const FAMILY: &[Command] = &[
    ("data-list-register-names", Effect::Other, names),
    ("data-list-register-values", Effect::Other, values),
    ("data-list-changed-registers", Effect::Other, changed),
    ("data-write-register-values", Effect::Memory, write),
];

fn architecture(call: &Call<'_>) -> Result<Arc<dyn Architecture>> {
    call.session
        .debugger
        .evaluate(|evaluator| evaluator.context().architecture())
        .ok_or_else(|| refusal("No registers."))
}

/// The registers with these numbers, or all.
fn chosen<'a>(architecture: &'a dyn Architecture, numbers: &[String]) -> Result<Vec<(usize, &'a RegisterInfo)>> {
    let all = architecture.registers();
    if numbers.is_empty() {
        return Ok(all.iter().enumerate().collect());
    }
    let one = |word: &String| word.parse().ok().and_then(|number: usize| Some((number, all.get(number)?)));
    numbers.iter().map(|word| one(word).ok_or_else(|| refusal("bad register number"))).collect()
}

/// An empty name says that there is no such register. A wave has only those that its kernel asked for.
fn names(call: &mut Call<'_>) -> Result<Fields> {
    let of_frame = architecture(call).ok();
    let architecture = of_frame.clone().map_or_else(|| call.session.debugger.architecture_at(0), Ok)?;
    let registers = chosen(&*architecture, &call.words()?)?;
    let names = call.session.debugger.evaluate(|evaluator| {
        Item::list(registers.into_iter().map(|(_, register)| {
            let exists = !register.groups.is_empty() && (of_frame.is_none() || evaluator.register(register).is_ok());
            if exists { register.name.as_str() } else { "" }
        }))
    });
    Ok(Fields::one("register-names", names))
}

fn values(call: &mut Call<'_>) -> Result<Fields> {
    let options = call.options(&["--skip-unavailable"])?;
    let Some((letter, numbers)) = options.words.split_first() else {
        return Err(
            call.refuse("Usage: -data-list-register-values [--skip-unavailable] <format> [<regnum1>...<regnumN>]")
        );
    };
    let format = match letter.chars().next() {
        Some('N') => None,
        Some('r') => Some(Format::PaddedHexadecimal),
        letter => Some(letter.and_then(Format::from_letter).ok_or_else(|| call.refuse("Unknown format."))?),
    };
    let (architecture, shown) =
        (architecture(call)?, Options { format, radix: None, pretty: false, ..call.session.options.print.clone() });
    let registers = chosen(&*architecture, numbers)?;
    let values = call.session.debugger.evaluate(|evaluator| {
        Item::list(registers.into_iter().filter_map(|(number, register)| {
            let text = match evaluator.register(register) {
                _ if numbers.is_empty() && register.groups.is_empty() => return None,
                Ok(value) => lanedb_render::value(evaluator, &value, &shown),
                Err(_) if numbers.is_empty() || options.has("--skip-unavailable") => return None,
                Err(_) => "<unavailable>".to_owned(),
            };
            Some(Fields::one("number", number).with("value", text))
        }))
    });
    Ok(Fields::one("register-values", values))
}

fn changed(call: &mut Call<'_>) -> Result<Fields> {
    let architecture = architecture(call)?;
    let now: Vec<Option<Vec<u8>>> = call.session.debugger.evaluate(|evaluator| {
        let bytes = |register: &RegisterInfo| Some(evaluator.register(register).ok()?.bytes().ok()?.to_vec());
        architecture
            .registers()
            .iter()
            .map(|register| bytes(register).filter(|_| !register.groups.is_empty()))
            .collect()
    });
    let mut known = call.client.registers.borrow_mut();
    let numbers =
        Item::list((0..now.len()).filter(|&number| {
            now[number].as_ref() != known.get(number).and_then(Option::as_ref) && now[number].is_some()
        }));
    *known = now;
    Ok(Fields::one("changed-registers", numbers))
}

fn write(call: &mut Call<'_>) -> Result<Fields> {
    let (words, architecture) = (call.words()?, architecture(call)?);
    let (pairs @ [_, ..], []) = words.get(1..).unwrap_or_default().as_chunks::<2>() else {
        return Err(
            call.refuse("Usage: -data-write-register-values <format> [<regnum1> <value1>...<regnumN> <valueN>]")
        );
    };
    for [number, value] in pairs {
        let name = &chosen(&*architecture, std::slice::from_ref(number))?[0].1.name;
        call.console(&format!("set variable ${name} = {value}"))?;
    }
    Ok(Fields::new())
}
