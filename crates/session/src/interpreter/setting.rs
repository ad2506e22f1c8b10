//! A setting is a value, from which `set`, `show` and `with` all work.

use crate::error::{Result, bail};
use crate::interpreter::Session;
use crate::interpreter::arguments::number_or;

/// Where a setting is kept, and what it can be.
#[derive(Clone, Copy)]
enum Access {
    Switch(fn(&mut Session) -> &mut bool),
    /// `None` is `unlimited`, which 0 also means.
    Limit(fn(&mut Session) -> &mut Option<usize>),
    Choice(&'static [&'static str], fn(&Session) -> usize, fn(&mut Session, usize) -> Result),
    Text(fn(&Session) -> String, fn(&mut Session, &str) -> Result),
}

#[derive(Clone, Copy)]
pub struct Setting {
    /// The words after `set` or `show`.
    pub name: &'static str,
    access: Access,
    pub summary: &'static str,
    /// What `show` prints, with `{}` for the value.
    shows: &'static str,
    /// In its place, where that depends on more than the value.
    shows_with: Option<fn(&Session) -> String>,
}

/// The choices of a switch that has more to do than store its value, in the order `false`, `true`.
pub const OFF_ON: &[&str] = &["off", "on"];

impl Setting {
    const fn new(name: &'static str, access: Access) -> Setting {
        Setting { name, access, summary: "", shows: "", shows_with: None }
    }

    /// `on` or `off`.
    pub const fn switch(name: &'static str, field: fn(&mut Session) -> &mut bool) -> Setting {
        Setting::new(name, Access::Switch(field))
    }

    /// A number or `unlimited`.
    pub const fn limit(name: &'static str, field: fn(&mut Session) -> &mut Option<usize>) -> Setting {
        Setting::new(name, Access::Limit(field))
    }

    /// One of `choices`, got and set by its index.
    pub const fn choice(
        name: &'static str,
        choices: &'static [&'static str],
        get: fn(&Session) -> usize,
        set: fn(&mut Session, usize) -> Result,
    ) -> Setting {
        Setting::new(name, Access::Choice(choices, get, set))
    }

    /// Any text.
    pub const fn text(
        name: &'static str,
        get: fn(&Session) -> String,
        set: fn(&mut Session, &str) -> Result,
    ) -> Setting {
        Setting::new(name, Access::Text(get, set))
    }

    pub const fn summary(self, summary: &'static str) -> Setting {
        Setting { summary, ..self }
    }

    /// The sentence that `show` prints, with `{}` for the value.
    pub const fn shows(self, shows: &'static str) -> Setting {
        Setting { shows, ..self }
    }

    pub const fn shows_with(self, show: fn(&Session) -> String) -> Setting {
        Setting { shows_with: Some(show), ..self }
    }

    /// The words that it can be set to.
    pub fn choices(&self) -> &'static [&'static str] {
        match self.access {
            Access::Switch(_) => OFF_ON,
            Access::Limit(_) => &["unlimited"],
            Access::Choice(choices, ..) => choices,
            Access::Text(..) => &[],
        }
    }

    /// The `set` command and what it takes.
    pub fn synopsis(&self) -> String {
        match self.access {
            Access::Limit(_) => format!("set {} N|unlimited", self.name),
            Access::Text(..) => format!("set {} TEXT", self.name),
            _ => format!("set {} {}", self.name, self.choices().join("|")),
        }
    }

    /// The value, as `set` would take it.
    pub fn get(&self, session: &mut Session) -> String {
        match self.access {
            Access::Switch(field) => OFF_ON[usize::from(*field(session))].to_owned(),
            Access::Limit(field) => field(session).map_or("unlimited".to_owned(), |limit| limit.to_string()),
            Access::Choice(choices, get, _) => choices[get(session)].to_owned(),
            Access::Text(get, _) => get(session),
        }
    }

    pub fn set(&self, session: &mut Session, value: &str) -> Result {
        match self.access {
            Access::Switch(field) => *field(session) = parse_switch(value)?,
            Access::Limit(field) => {
                *field(session) =
                    number_or(session, value, "unlimited")?.filter(|&limit| limit != 0).map(|limit| limit as usize)
            }
            Access::Choice(choices, _, set) => set(session, parse_choice(choices, value)?)?,
            Access::Text(_, set) => set(session, value)?,
        }
        Ok(())
    }

    /// What `show` prints.
    pub fn describe(&self, session: &mut Session) -> String {
        let value = self.get(session);
        match self.shows {
            _ if let Some(show) = self.shows_with => show(session),
            "" => format!("The current value of '{}' is \"{value}\".", self.name),
            sentence => sentence.replace("{}", &value),
        }
    }
}

/// Reads any of GDB's spellings of `on` and `off`. Nothing at all means `on`.
pub fn parse_switch(word: &str) -> Result<bool> {
    let is = |names: [&str; 4]| word != "o" && names.iter().any(|name| name.starts_with(word));
    match (is(["on", "1", "yes", "enable"]), is(["off", "0", "no", "disable"])) {
        (true, _) => Ok(true),
        (_, true) => Ok(false),
        _ => bail!("\"on\" or \"off\" expected."),
    }
}

fn parse_choice(choices: &[&str], word: &str) -> Result<usize> {
    if choices == OFF_ON {
        return parse_switch(word).map(usize::from);
    }
    let word = if matches!(choices, ["on" | "off"]) {
        parse_switch(word).map_or(word, |on| OFF_ON[usize::from(on)])
    } else {
        word
    };
    if word.is_empty() {
        bail!("Requires an argument. Valid arguments are {}.", choices.join(", "));
    }
    let matching: Vec<usize> = (0..choices.len()).filter(|&index| choices[index].starts_with(word)).collect();
    match (choices.iter().position(|choice| *choice == word), &matching[..]) {
        (Some(index), _) | (None, &[index]) => Ok(index),
        (None, []) if choices.len() == 1 => bail!("lanedb supports only \"{}\" for this setting.", choices[0]),
        (None, []) => bail!("Undefined item: \"{word}\"."),
        _ => bail!("Ambiguous item \"{word}\"."),
    }
}
