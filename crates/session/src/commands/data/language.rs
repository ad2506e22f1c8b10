//! `set language`.

use lanedb_symbols::Language;

use crate::error::{Result, error};
use crate::interpreter::{Session, Setting};
use crate::output::outln;

pub const LANGUAGE: Setting = Setting::text("language", current, choose)
    .summary("The language of expressions: auto, c, c++, hip, cuda, opencl or python.")
    .shows("The current source language is \"{}\".");

const NAMES: [(Language, &str); 7] = [
    (Language::C, "c"),
    (Language::Cpp, "c++"),
    (Language::Hip, "hip"),
    (Language::Cuda, "cuda"),
    (Language::OpenCl, "opencl"),
    (Language::Python, "python"),
    (Language::Assembly, "asm"),
];

/// What `set language` calls it.
pub fn language_name(language: Language) -> &'static str {
    NAMES.into_iter().find(|&(other, _)| other == language).map_or("unknown", |(_, name)| name)
}

/// The language that `set language` calls this.
pub fn language_named(name: &str) -> Option<Language> {
    NAMES.into_iter().find(|&(_, own)| own == name).map(|(language, _)| language)
}

fn current(session: &Session) -> String {
    let name = language_name(session.debugger.evaluate(|evaluator| evaluator.language()));
    if session.debugger.store.language().is_some() { name.to_owned() } else { format!("auto; currently {name}") }
}

fn choose(session: &mut Session, text: &str) -> Result {
    let named = language_named(text);
    let automatic = matches!(text.split(';').next(), Some("auto" | "local"));
    if named.is_none() && !automatic {
        return Err(error!("Undefined item: \"{text}\"."));
    }
    session.debugger.store.set_language(named);
    let of_frame = session.debugger.selected_frame().ok().and_then(|frame| frame.language());
    if named.zip(of_frame).is_some_and(|(named, of_frame)| named != of_frame) {
        outln!(session, "Warning: the current language does not match this frame.");
    }
    Ok(())
}
