//! Expressions that are shown at every stop.

use lanedb_expr::{Evaluator, Expression};

use super::disassemble::show_line_instructions;
use super::examine::{self, Layout};
use super::format::{SIZE_LETTERS, Specifier};
use super::{complete_expression, parse};
use crate::arguments::NumberList;
use crate::command::Command;
use crate::console::{out, outln};
use crate::error::{Result, bail};
use crate::shell::Shell;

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

pub const ENABLE_DISPLAY: Command = Command::new("enable display", |shell, text| set_enabled(shell, text, true))
    .usage("[NUMBER...]")
    .summary("Show disabled displays again.");

pub const DISABLE_DISPLAY: Command = Command::new("disable display", |shell, text| set_enabled(shell, text, false))
    .usage("[NUMBER...]")
    .summary("Stop showing displays, and keep them.");

pub const INFO_DISPLAY: Command = Command::new("info display", info_display).summary("List the displays.");

#[derive(Default)]
pub struct Displays {
    all: Vec<Display>,
    last_number: u32,
}

struct Display {
    number: u32,
    expression: Expression,
    specifier: Specifier,
    enabled: bool,
    /// The function whose variables it names. A name lasts from one run to the next, as a module doesn't.
    function: Option<String>,
}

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

    fn show(&self, shell: &Shell, evaluator: &Evaluator<'_>) -> Result {
        let Display { number, expression, .. } = self;
        let Some(layout) = self.layout() else {
            let options = self.specifier.apply(&shell.data.options, "display")?;
            let text = match evaluator.value_of(expression) {
                Ok(value) => lanedb_render::top_level(evaluator, &value, &options),
                Err(error) => format!("<error: {error}>"),
            };
            outln!(shell, "{number}: {}{expression} = {text}", self.format_prefix());
            return Ok(());
        };
        let count = if layout.count == 1 { String::new() } else { layout.count.to_string() };
        let size = if matches!(layout.letter, 'i' | 's') { String::new() } else { size_letter(layout).to_string() };
        let separator = if layout.count != 1 || layout.letter == 'i' { "\n" } else { "  " };
        out!(shell, "{number}: x/{count}{}{size} {expression}{separator}", layout.letter);
        examine::show(shell, layout, examine::start_of(evaluator, evaluator.evaluate(expression)?)?).map(drop)
    }
}

fn size_letter(layout: Layout) -> char {
    SIZE_LETTERS.into_iter().find(|&(_, size)| size == layout.size).map_or('b', |(letter, _)| letter)
}

/// Shows what the user has asked to see at every stop.
pub fn show_displays(shell: &Shell) {
    if shell.data.shows_instructions
        && let Err(error) = show_line_instructions(shell)
    {
        shell.output.error(error);
    }
    show_enabled(shell);
}

fn show_enabled(shell: &Shell) {
    shell.data.displays.all.iter().filter(|display| display.enabled).for_each(|display| show_one(shell, display));
}

fn show_one(shell: &Shell, display: &Display) {
    let shown = shell.debugger.evaluate(|evaluator| match display.is_in_scope(evaluator) {
        true => display.show(shell, evaluator),
        false => Ok(()),
    });
    if let Err(error) = shown {
        outln!(shell, "<error: {error}>");
    }
}

fn display(shell: &mut Shell, text: &str) -> Result {
    if text.is_empty() {
        show_enabled(shell);
        return Ok(());
    }
    let (specifier, text) = Specifier::take(text)?;
    let expression = parse(text)?;
    let function = shell.debugger.evaluate(|evaluator| {
        evaluator
            .check_names(&expression)
            .map(|()| function_name(evaluator).filter(|_| evaluator.uses_locals(&expression)))
    })?;
    shell.data.displays.last_number += 1;
    let display = Display { number: shell.data.displays.last_number, expression, specifier, enabled: true, function };
    show_one(shell, &display);
    shell.data.displays.all.push(display);
    Ok(())
}

/// The numbers in `text`, all of which must be displays.
fn chosen(shell: &Shell, text: &str) -> Result<NumberList> {
    let numbers = NumberList::parse(shell, text)?;
    let exists = |number: &u32| shell.data.displays.all.iter().any(|display| display.number == *number);
    if let Some(missing) = numbers.iter().find(|number| !exists(number)) {
        bail!("No display number {missing}.");
    }
    Ok(numbers)
}

fn undisplay(shell: &mut Shell, text: &str) -> Result {
    let numbers = chosen(shell, text)?;
    if !numbers.is_empty() || shell.ask("Delete all auto-display expressions? ", None)? {
        shell.data.displays.all.retain(|display| !numbers.selects(display.number));
    }
    Ok(())
}

fn set_enabled(shell: &mut Shell, text: &str, enabled: bool) -> Result {
    let numbers = chosen(shell, text)?;
    for display in shell.data.displays.all.iter_mut().filter(|display| numbers.selects(display.number)) {
        display.enabled = enabled;
    }
    Ok(())
}

fn info_display(shell: &mut Shell, _: &str) -> Result {
    if shell.data.displays.all.is_empty() {
        outln!(shell, "There are no auto-display expressions now.");
        return Ok(());
    }
    outln!(shell, "Auto-display expressions now in effect:\nNum Enb Expression");
    for display in &shell.data.displays.all {
        let format = match display.layout() {
            Some(layout) => format!("/{}{}{} ", layout.count, size_letter(layout), layout.letter),
            None => display.format_prefix(),
        };
        let in_scope = shell.debugger.evaluate(|evaluator| display.is_in_scope(evaluator));
        let remark = if in_scope { "" } else { " (cannot be evaluated in the current context)" };
        let enabled = if display.enabled { 'y' } else { 'n' };
        outln!(shell, "{}:   {enabled}  {format}{}{remark}", display.number, display.expression);
    }
    Ok(())
}
