//! The commands of the TUI.

use lanedb_expr::Expression;

use crate::error::{Result, bail, error};
use crate::interpreter::arguments::split_word;
use crate::interpreter::{Command, Family, Height, Pane, Session, Topic};

pub const FAMILY: Family = Family {
    topic: Topic::Support,
    commands: &[
        Command::new("tui enable", |session, _| enable(session))
            .once()
            .summary("Show panes of source, code, registers or lanes above the prompt. So does Ctrl-X A."),
        Command::new("tui disable", disable).once().summary("Give the whole terminal back to the prompt."),
        Command::new("layout", layout)
            .aliases(&["tui layout"])
            .usage("src|asm|split|regs|lanes|next|prev")
            .summary("Choose the panes.")
            .details("`split` is source and code. `regs` and `lanes` go with whichever of those is shown.")
            .complete(|_, text| {
                (0, LAYOUT_WORDS.iter().filter(|word| word.starts_with(text)).map(|&word| word.into()).collect())
            }),
        Command::new("tui focus", focus)
            .aliases(&["fs"])
            .usage("src|asm|regs|lanes|cmd|next|prev")
            .summary("Choose the pane that the arrow keys scroll. `focus` takes these words too."),
        Command::new("tui reg", register_group).usage("GROUP").summary("Show a group of registers in a pane."),
        Command::new("tui lanes", lanes)
            .once()
            .usage("[EXPRESSION, ...]")
            .summary("Show expressions across the lanes of the selected wave.")
            .details("With none, the pane shows the frame's scalar variables that differ from lane to lane.")
            .complete(super::data::complete_expression),
        Command::new("winheight", height)
            .aliases(&["wh", "tui window height"])
            .usage("PANE [+|-]ROWS")
            .summary("Change the height of a pane."),
        Command::new("refresh", update)
            .aliases(&["tui refresh", "update"])
            .summary("Draw the panes again, at the selected frame."),
    ],
    settings: &[],
};

const NAMES: [(&str, Pane); 5] = [
    ("src", Pane::Source),
    ("asm", Pane::Assembly),
    ("regs", Pane::Registers),
    ("lanes", Pane::Lanes),
    ("cmd", Pane::Commands),
];

const LAYOUT_WORDS: [&str; 7] = ["src", "asm", "split", "regs", "lanes", "next", "prev"];

/// The layouts that `next` and `prev` go through.
const LAYOUTS: [&[Pane]; 6] = [
    &[Pane::Source],
    &[Pane::Assembly],
    &[Pane::Source, Pane::Assembly],
    &[Pane::Registers, Pane::Source],
    &[Pane::Registers, Pane::Assembly],
    &[Pane::Source, Pane::Lanes],
];

fn enable(session: &mut Session) -> Result {
    if !session.options.screen.is_possible || !session.options.editing {
        bail!("Cannot enable the TUI without a terminal that can move its cursor, and `set editing on`.");
    }
    session.options.screen.is_enabled = true;
    Ok(())
}

fn disable(session: &mut Session, _: &str) -> Result {
    session.options.screen.is_enabled = false;
    Ok(())
}

/// The item after `current`, or before it, going round.
fn neighbour<T: PartialEq + Copy>(all: &[T], current: T, forward: bool) -> T {
    let index = all.iter().position(|&item| item == current).unwrap_or(0);
    all[(index + if forward { 1 } else { all.len() - 1 }) % all.len()]
}

fn layout(session: &mut Session, text: &str) -> Result {
    let screen = &session.options.screen;
    let code = if screen.panes.contains(&Pane::Source) { Pane::Source } else { Pane::Assembly };
    let matching: Vec<&str> = LAYOUT_WORDS.into_iter().filter(|word| word.starts_with(text)).collect();
    let panes = match matching[..] {
        ["src"] => vec![Pane::Source],
        ["asm"] => vec![Pane::Assembly],
        ["split"] => vec![Pane::Source, Pane::Assembly],
        ["regs"] => vec![Pane::Registers, code],
        ["lanes"] => vec![code, Pane::Lanes],
        [way] => neighbour(&LAYOUTS, &screen.panes, way == "next").to_vec(),
        _ => bail!("The layouts are {}.", LAYOUT_WORDS.join(", ")),
    };
    enable(session)?;
    let screen = &mut session.options.screen;
    screen.panes = panes;
    screen.heights.retain(|(pane, _)| *pane == Pane::Commands);
    if !screen.shows(screen.focus) {
        screen.focus = if screen.shows(Pane::Source) { Pane::Source } else { Pane::Assembly };
    }
    Ok(())
}

fn pane_named(session: &Session, name: &str) -> Result<Pane> {
    let pane = NAMES.into_iter().find(|(own, _)| !name.is_empty() && own.starts_with(name)).map(|(_, pane)| pane);
    let pane = pane.ok_or_else(|| error!("Unrecognized window name \"{name}\""))?;
    if session.options.screen.shows(pane) { Ok(pane) } else { bail!("Window \"{name}\" is not in the current layout") }
}

/// Whether `focus` with this argument is GDB's command, and not the one for a work-item.
pub fn names_pane(text: &str) -> bool {
    matches!(text, "next" | "prev") || NAMES.iter().any(|(name, _)| *name == text)
}

pub fn focus(session: &mut Session, text: &str) -> Result {
    enable(session)?;
    let screen = &session.options.screen;
    session.options.screen.focus = match text {
        "next" | "prev" => neighbour(&[&screen.panes[..], &[Pane::Commands]].concat(), screen.focus, text == "next"),
        name => pane_named(session, name)?,
    };
    Ok(())
}

fn register_group(session: &mut Session, text: &str) -> Result {
    const GROUPS: [&str; 6] = ["general", "vector", "scalar", "float", "system", "all"];
    let current = session.options.screen.register_group.as_str();
    let group = match GROUPS.into_iter().find(|group| !text.is_empty() && group.starts_with(text)) {
        Some(group) => group,
        None if matches!(text, "next" | "prev") => neighbour(&GROUPS, current, text == "next"),
        None => bail!("The groups are {}.", GROUPS.join(", ")),
    };
    session.options.screen.register_group = group.to_owned();
    if session.options.screen.shows(Pane::Registers) { Ok(()) } else { layout(session, "regs") }
}

fn lanes(session: &mut Session, text: &str) -> Result {
    let expressions = Expression::parse_list(text)?;
    if let Some(expression) = expressions.iter().find(|expression| expression.has_effects()) {
        bail!("`{expression}' assigns or calls, and the pane evaluates it whenever it is drawn.");
    }
    if !session.options.screen.shows(Pane::Lanes) {
        layout(session, "lanes")?;
    }
    session.options.screen.lane_expressions = expressions;
    Ok(())
}

fn height(session: &mut Session, text: &str) -> Result {
    enable(session)?;
    let (name, amount) = split_word(text);
    let (pane, amount) = (pane_named(session, name)?, amount.replace(' ', ""));
    let count: i16 = amount.parse().map_err(|_| error!("Usage: winheight PANE [+|-]ROWS"))?;
    let heights = &mut session.options.screen.heights;
    let old =
        heights.extract_if(.., |(own, _)| *own == pane).last().map_or(Height { rows: None, more: 0 }, |(_, old)| old);
    let new = match amount.starts_with(['+', '-']) {
        true => Height { more: old.more.saturating_add(count), ..old },
        false => Height { rows: Some(count.unsigned_abs()), more: 0 },
    };
    heights.push((pane, new));
    Ok(())
}

fn update(session: &mut Session, _: &str) -> Result {
    session.options.screen.updates += 1;
    if let Some(source) = session.debugger.selected_frame().ok().and_then(|frame| frame.source()) {
        session.sources.move_to(source);
    }
    Ok(())
}
