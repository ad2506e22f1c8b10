//! Saying where one thing in the program is.

use lanedb_engine::LocationSpec;
use lanedb_expr::TypeExt;
use lanedb_machine::Address;
use lanedb_render::escape;
use lanedb_symbols::{At, StaticLocation, TypeKind, Variable};

use super::{address_in, complete_expression, parse};
use crate::error::{Result, bail};
use crate::interpreter::{Command, Session};
use crate::output::outln;

pub const INFO_SYMBOL: Command = Command::new("info symbol", info_symbol)
    .usage("ADDRESS")
    .summary("Say which symbol an address is in.")
    .complete(complete_expression);

pub const INFO_ADDRESS: Command = Command::new("info address", info_address)
    .usage("NAME")
    .summary("Say where a variable or a function is kept.")
    .complete(complete_expression);

pub const INFO_SCOPE: Command = Command::new("info scope", info_scope)
    .usage("LOCATION")
    .summary("Say which variables are in scope at a line or a function, and where they are kept.");

fn info_symbol(session: &mut Session, text: &str) -> Result {
    if text.is_empty() {
        bail!("Argument required (address).");
    }
    let address = address_in(session, text)?.offset;
    let found = session.debugger.module_at(address).and_then(|loaded| {
        let (object, within) = (&loaded.symbols.object, loaded.symbols.file_address(address));
        Some((loaded, object.symbol_at(within)?, object.section_at(within)?, within))
    });
    let Some((loaded, symbol, section, within)) = found else {
        outln!(session, "No symbol matches {text}.");
        return Ok(());
    };
    let offset = Some(within.0 - symbol.address.0).filter(|&offset| offset > 0).map(|offset| format!(" + {offset}"));
    let module = (session.debugger.modules().len() > 1).then(|| format!(" of {}", loaded.name));
    let line =
        format!("{}{} in section {section}{}", symbol.name(), offset.unwrap_or_default(), module.unwrap_or_default());
    outln!(session, "{}", escape(&line));
    Ok(())
}

fn info_address(session: &mut Session, text: &str) -> Result {
    if text.is_empty() {
        bail!("Argument required.");
    }
    let expression = parse(text)?;
    let description = session.debugger.evaluate(|evaluator| -> Result<String> {
        if let Some(variable) = evaluator.variable_named(&expression) {
            return Ok(frame_or_state(session, &variable, evaluator.viewpoint(&variable)?));
        }
        let pointer = evaluator.evaluate(&parse(&format!("&{text}"))?)?;
        let address = evaluator.address(&pointer)?.offset;
        Ok(match pointer.ty().pointee() {
            Some(ty) if ty.name().is_none() && matches!(ty.class(), TypeKind::Function(_)) => {
                format!("a function at address {address:#x}")
            }
            _ => format!("at {address:#x} in a file compiled without debugging"),
        })
    })?;
    outln!(session, "Symbol \"{text}\" is {description}.");
    Ok(())
}

/// Where a variable is kept when the program is `at` a place, in words.
fn frame_or_state(session: &Session, variable: &Variable, at: At) -> String {
    let architecture = session.debugger.architecture_at(at.pc.map_or(0, |pc| pc.loaded(at.bias))).ok();
    let name = |register| {
        let found = architecture.iter().flat_map(|known| known.registers()).find(|info| info.register == register);
        found.map_or_else(|| "a register".to_owned(), |info| format!("${}", info.name))
    };
    match variable.static_location(at) {
        Some(StaticLocation::Memory { space, base: None, offset }) => {
            format!("static storage at address {}", Address::new(space, offset))
        }
        Some(StaticLocation::Memory { space, base: Some(base), offset }) => {
            let scale = if base.shift == 0 { String::new() } else { format!(" >> {}", base.shift) };
            format!(
                "a variable in {} memory, at offset {} from {}{scale}",
                space.name(),
                offset as i64,
                name(base.register)
            )
        }
        Some(StaticLocation::Register { register, .. }) => format!("a variable in {}", name(register)),
        Some(StaticLocation::Value(_)) => "constant".to_owned(),
        Some(StaticLocation::OptimizedOut) => "optimized out".to_owned(),
        Some(StaticLocation::Sum { .. }) | None => "a variable with a computed location".to_owned(),
    }
}

fn info_scope(session: &mut Session, text: &str) -> Result {
    if text.is_empty() {
        bail!("requires an argument (function, line or *addr) to define a scope");
    }
    let here = session.debugger.selected_frame().ok().and_then(|frame| frame.source());
    let location = session.debugger.locate(&LocationSpec::parse(text, here.as_ref())?)?.into_iter().next();
    let Some((address, (module, function))) =
        location.and_then(|found| Some((found.address, found.module.zip(found.function)?)))
    else {
        bail!("No function contains specified address.");
    };
    let mut variables = function.parameters();
    variables.extend(function.locals_at(module.file_address(address)));
    if variables.is_empty() {
        outln!(session, "Scope for {text}:\ncontains no locals.");
        return Ok(());
    }
    outln!(session, "Scope for {text}:");
    for variable in variables {
        let place = frame_or_state(session, &variable, module.at(address));
        outln!(session, "Symbol {} is {place}, length {}.", escape(&variable.name()), variable.ty().stride());
    }
    Ok(())
}
