//! Naming one frame, and describing it.

use lanedb_engine::{Frame, LocationSpec, Selection};

use super::data::language_name;
use crate::error::{Result, bail, error};
use crate::interpreter::Session;
use crate::interpreter::arguments::split_word;
use crate::output::outln;

/// How the commands that take a frame name it.
pub const FRAME_USAGE: &str = "[LEVEL | function NAME | address ADDRESS]";

/// The frame of the selected lane that `text` names, or with no text the selected one.
pub fn frame_named(session: &mut Session, text: &str) -> Result<Selection> {
    let at = session.debugger.selection()?;
    let level = match split_word(text) {
        ("", _) => at.level,
        ("function", "") => bail!("Missing function name argument"),
        ("address", "") => bail!("Missing address argument to view a frame"),
        ("level", "") => bail!("Missing level argument"),
        ("function", name) => {
            let is_named = |frame: &Frame| {
                let own = session.frame_name(frame);
                [own.as_str(), own.split('<').next().unwrap_or_default()]
                    .iter()
                    .any(|own| own.strip_suffix(name).is_some_and(|scope| scope.is_empty() || scope.ends_with("::")))
            };
            let Some(found) = session.debugger.frames(at.thread, at.lane)?.find(is_named) else {
                session.debugger.source_of(&LocationSpec::parse(name, None)?)?;
                bail!("No frame for function \"{name}\".")
            };
            found.level
        }
        ("address", expression) => {
            let address = session.integer(expression)? as u64;
            let is_there =
                |frame: &Frame| session.debugger.frame_address(frame).is_some_and(|cfa| cfa.offset == address);
            let found = session.debugger.frames(at.thread, at.lane)?.find(is_there);
            found.ok_or_else(|| error!("No frame at address {expression}."))?.level
        }
        (word, rest) => {
            let level = if word == "level" { rest } else { text };
            usize::try_from(session.integer(level)?).map_err(|_| error!("No frame at level {level}."))?
        }
    };
    Ok(Selection { level, ..at })
}

pub fn info_frame(session: &mut Session, text: &str) -> Result {
    let at = frame_named(session, text)?;
    let (session, debugger) = (&*session, &session.debugger);
    let frame = debugger.frame(at)?;
    let place_of =
        |frame: &Frame| debugger.frame_address(frame).map_or("<unavailable>".to_owned(), |cfa| cfa.to_string());
    let architecture = debugger.architecture_at(frame.pc())?;
    let name_of = |register| {
        architecture.registers().iter().find(|info| info.register == register).map_or("pc", |info| info.name.as_str())
    };
    let counter = name_of(architecture.program_counter());
    let source = frame.source().map(|source| format!(" ({})", session.file_and_line(&source))).unwrap_or_default();
    let saved = debugger.return_address(&frame).map_or("<not saved>".to_owned(), |address| format!("{address:#x}"));
    match text {
        "" => outln!(session, "Stack level {}, frame at {}:", frame.level, place_of(&frame)),
        _ => outln!(session, "Stack frame at {}:", place_of(&frame)),
    }
    outln!(
        session,
        " {counter} = {:#x} in {}{source}; saved {counter} = {saved}",
        frame.pc(),
        session.frame_name(&frame)
    );
    let callee = at.level.checked_sub(1).and_then(|level| debugger.frame(Selection { level, ..at }).ok());
    let called_by = debugger.caller_of(&frame).map(|caller| match frame.is_inlined() {
        true => format!("inlined into frame {}", caller.level),
        false => format!("called by frame at {}", place_of(&caller)),
    });
    let links: Vec<String> =
        called_by.into_iter().chain(callee.map(|callee| format!("caller of frame at {}", place_of(&callee)))).collect();
    if !links.is_empty() {
        outln!(session, " {}", links.join(", "));
    }
    if let Some(language) = frame.language() {
        outln!(session, " source language {}.", language_name(language));
    }
    // Where a function that keeps a frame pointer has it: below the return address and the caller's own.
    if let Some(cfa) = debugger.frame_address(&frame).filter(|_| architecture.frame_pointer().is_some()) {
        let (base, line) = (cfa.plus(16_u64.wrapping_neg()), session.frame_arguments(&frame));
        outln!(session, " Arglist at {base}, args: {line}\n Locals at {base}, Previous frame's sp is {cfa}");
    }
    let saved = debugger.saved_registers(&frame).into_iter();
    let saved: Vec<_> = saved.map(|(register, address)| format!("{} at {address}", name_of(register))).collect();
    if !saved.is_empty() {
        outln!(session, " Saved registers:\n  {}", saved.join(", "));
    }
    Ok(())
}
