//! Expressions that are shown at every stop.

use lanedb_expr::Evaluator;

use super::disassemble::show_line_instructions;
use super::examine;
use super::{complete_expression, parse, with_value};
use crate::error::{Result, bail};
use crate::format::{Display, Layout, SIZE_LETTERS, Specifier};
use crate::interpreter::arguments::NumberList;
use crate::interpreter::{Command, Session};
use crate::output::{out, outln};

pub const DISPLAY: Command = Command::new("display", display)
    .aliases(&["disp"])
    .once()
    .usage("[/FORMAT] [EXPRESSION]")
    .summary("Show an expression now, and whenever the program stops where its variables are in scope.")
    .details("With a size, or the format i or s, it shows memory as `x` does. With no expression it shows them all.")
    .complete(complete_expression);

pub const UNDISPLAY: Command = Command::new("undisplay", undisplay)
    .aliases(&["delete display"])
    .once()
    .usage("[NUMBER...]")
    .summary("Delete displays.");

pub const ENABLE_DISPLAY: Command = Command::new("enable display", |session, text| set_enabled(session, text, true))
    .usage("[NUMBER...]")
    .summary("Show disabled displays again.");

pub const DISABLE_DISPLAY: Command = Command::new("disable display", |session, text| set_enabled(session, text, false))
    .usage("[NUMBER...]")
    .summary("Stop showing displays, and keep them.");

pub const INFO_DISPLAY: Command = Command::new("info display", info_display)
    .aliases(&["info di", "info dis", "info disp"])
    .summary("List the displays.");

fn function_name(evaluator: &Evaluator<'_>) -> Option<String> {
    evaluator.function().map(|(function, _)| function.signature_name())
}

impl Display {
    /// How it shows memory, if it does.
    fn layout(&self) -> Option<Layout> {
        let examines = self.specifier.size.is_some() || matches!(self.specifier.letter, Some('i' | 's'));
        examines.then(|| Layout { size: 1, ..Layout::default() }.changed_by(self.specifier))
    }

    fn is_in_scope(&self, evaluator: &Evaluator<'_>) -> bool {
        (self.function.is_none() || self.function == function_name(evaluator))
            && evaluator.check_names(&self.expression).is_ok()
            && (evaluator.context().architecture().is_some() || !evaluator.uses_frame(&self.expression))
    }

    fn format_prefix(&self) -> String {
        self.specifier.letter.map(|letter| format!("/{letter} ")).unwrap_or_default()
    }

    fn show(&self, session: &mut Session) -> Result {
        let Display { number, expression, .. } = self;
        let Some(layout) = self.layout() else {
            let options = self.specifier.apply(&session.options.print, "display")?;
            let text = session.debugger.evaluate_mut(|evaluator| match evaluator.value_of(expression) {
                Ok(value) => lanedb_render::top_level(evaluator, &value, &options),
                Err(error) => format!("<error: {error}>"),
            });
            outln!(session, "{number}: {}{expression} = {text}", self.format_prefix());
            return Ok(());
        };
        let count = if layout.count == 1 { String::new() } else { layout.count.to_string() };
        let size = if matches!(layout.letter, 'i' | 's') { String::new() } else { size_letter(layout).to_string() };
        let separator = if layout.count != 1 || layout.letter == 'i' { "\n" } else { "  " };
        out!(session, "{number}: x/{count}{}{size} {expression}{separator}", layout.letter);
        let start = with_value(session, expression.text(), examine::start_of)?;
        examine::show(session, layout, start).map(drop)
    }
}

fn size_letter(layout: Layout) -> char {
    SIZE_LETTERS.into_iter().find(|&(_, size)| size == layout.size).map_or('b', |(letter, _)| letter)
}

/// Shows what the user has asked to see at every stop.
pub fn show_displays(session: &mut Session) {
    if session.options.shows_instructions
        && let Err(error) = show_line_instructions(session)
    {
        session.output.error(error);
    }
    show_enabled(session);
}

fn show_enabled(session: &mut Session) {
    session
        .data
        .displays
        .clone()
        .iter()
        .filter(|display| display.enabled)
        .for_each(|display| show_one(session, display));
}

fn show_one(session: &mut Session, display: &Display) {
    let stop_in_calls = std::mem::replace(&mut session.debugger.settings.stop_in_calls, false);
    if session.debugger.evaluate(|evaluator| display.is_in_scope(evaluator))
        && let Err(error) = display.show(session)
    {
        outln!(session, "<error: {error}>");
    }
    session.debugger.settings.stop_in_calls = stop_in_calls;
}

fn display(session: &mut Session, text: &str) -> Result {
    if text.is_empty() {
        show_enabled(session);
        return Ok(());
    }
    let (specifier, text) = Specifier::take(text)?;
    let expression = parse(text)?;
    let function = session.debugger.evaluate(|evaluator| {
        evaluator
            .check_names(&expression)
            .map(|()| function_name(evaluator).filter(|_| evaluator.uses_locals(&expression)))
    })?;
    session.data.last_display += 1;
    let display = Display { number: session.data.last_display, expression, specifier, enabled: true, function };
    show_one(session, &display);
    session.data.displays.push(display);
    Ok(())
}

/// The numbers in `text`, all of which must be displays.
fn chosen(session: &Session, text: &str) -> Result<NumberList> {
    let numbers = NumberList::parse(session, text)?;
    let exists = |number: &u32| session.data.displays.iter().any(|display| display.number == *number);
    if let Some(missing) = numbers.iter().find(|number| !exists(number)) {
        bail!("No display number {missing}.");
    }
    Ok(numbers)
}

fn undisplay(session: &mut Session, text: &str) -> Result {
    let numbers = chosen(session, text)?;
    if !numbers.is_empty() || session.ask("Delete all auto-display expressions? ", None)? {
        session.data.displays.retain(|display| !numbers.selects(display.number));
    }
    Ok(())
}

fn set_enabled(session: &mut Session, text: &str, enabled: bool) -> Result {
    let numbers = chosen(session, text)?;
    for display in session.data.displays.iter_mut().filter(|display| numbers.selects(display.number)) {
        display.enabled = enabled;
    }
    Ok(())
}

fn info_display(session: &mut Session, _: &str) -> Result {
    if session.data.displays.is_empty() {
        outln!(session, "There are no auto-display expressions now.");
        return Ok(());
    }
    outln!(session, "Auto-display expressions now in effect:\nNum Enb Expression");
    for display in &session.data.displays {
        let format = match display.layout() {
            Some(layout) => format!("/{}{}{} ", layout.count, size_letter(layout), layout.letter),
            None => display.format_prefix(),
        };
        let in_scope = session.debugger.evaluate(|evaluator| display.is_in_scope(evaluator));
        let remark = if in_scope { "" } else { " (cannot be evaluated in the current context)" };
        let enabled = if display.enabled { 'y' } else { 'n' };
        outln!(session, "{}:   {enabled}  {format}{}{remark}", display.number, display.expression);
    }
    Ok(())
}
