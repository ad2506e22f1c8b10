//! Looking at frames and choosing one.

use lanedb_engine::{Frame, Selection};
use lanedb_expr::Expression;

use super::data::variable_lines;
use super::frame_info::{FRAME_USAGE, frame_named, info_frame};
use super::merged::print_merged;
use crate::error::{Result, bail, error};
use crate::interpreter::arguments::take_options;
use crate::interpreter::{
    Command, FILE_NAMES, FRAME_ARGUMENTS, FRAME_INFO, Family, Handler, Needs, Session, Setting, Topic,
};
use crate::output::outln;

const fn on_stack(name: &'static str, run: Handler) -> Command {
    Command::new(name, run).needs(Needs::Stack)
}

pub const FAMILY: Family = Family {
    topic: Topic::Stack,
    commands: &[
        Command::new("backtrace", backtrace)
            .aliases(&["bt", "where", "info stack", "info s"])
            .usage("[-full] [-merged] [-native] [N|-N]")
            .summary("List the selected lane's frames.")
            .details(
                "N gives the innermost N, and -N the outermost. `-full` adds each frame's locals. `-merged` shows \
                 where all stopped threads are, as one tree with counts. `-native` shows the frames of a Python \
                 interpreter in place of the script's.",
            ),
        on_stack("frame", frame).aliases(&["f"]).usage(FRAME_USAGE).summary("Select a frame, and show it."),
        on_stack("select-frame", select_frame).usage(FRAME_USAGE).summary("Select a frame silently."),
        on_stack("up", |session, count| shift(session, count, 1)).usage("[N]").summary("Select the caller's frame."),
        on_stack("down", |session, count| shift(session, count, -1))
            .aliases(&["do", "dow", "dwn"])
            .usage("[N]")
            .summary("Select the callee's frame."),
        on_stack("up-silently", |session, count| move_by(session, count, 1).map(drop))
            .usage("[N]")
            .summary("As `up`, silently."),
        on_stack("down-silently", |session, count| move_by(session, count, -1).map(drop))
            .usage("[N]")
            .summary("As `down`, silently."),
        on_stack("return", force_return)
            .once()
            .usage("[EXPRESSION]")
            .summary("Make a host thread's selected frame return at once, with this value."),
        on_stack("info frame", info_frame)
            .aliases(&["info f"])
            .usage(FRAME_USAGE)
            .summary("Describe a frame, and say where it has saved its caller's registers."),
    ],
    settings: &[
        Setting::limit("backtrace limit", |session| &mut session.debugger.settings.backtrace_limit)
            .summary("The most frames that a stack has.")
            .shows("An upper bound on the number of backtrace levels is {}."),
        Setting::switch("backtrace past-main", |session| &mut session.debugger.settings.past_main)
            .summary("Whether a backtrace goes on beyond `main`.")
            .shows("Whether backtraces should continue past \"main\" is {}."),
        Setting::switch("backtrace python", |session| &mut session.debugger.settings.python_frames)
            .summary("Whether a stack has Python's frames in place of the interpreter's own.")
            .shows("Showing Python's frames in place of the interpreter's is {}."),
        Setting::choice(
            "print frame-arguments",
            FRAME_ARGUMENTS,
            |session| session.options.frame_arguments,
            set_frame_arguments,
        )
        .summary("Which arguments' values a frame's line shows.")
        .shows("Printing of non-scalar frame arguments is \"{}\"."),
        Setting::choice("print frame-info", FRAME_INFO, |session| session.options.frame_info, set_frame_info)
            .summary("Which of a frame's address, location and line of source are printed. `auto` suits each command.")
            .shows("Printing of frame information is \"{}\"."),
        Setting::choice("filename-display", FILE_NAMES, |session| session.options.file_names, set_file_names)
            .summary("How a frame's or a breakpoint's file is named.")
            .shows("Filenames are displayed as \"{}\"."),
    ],
};

fn set_frame_info(session: &mut Session, index: usize) -> Result {
    session.options.frame_info = index;
    Ok(())
}

fn set_file_names(session: &mut Session, index: usize) -> Result {
    session.options.file_names = index;
    Ok(())
}

fn set_frame_arguments(session: &mut Session, index: usize) -> Result {
    session.options.frame_arguments = index;
    Ok(())
}

fn backtrace(session: &mut Session, whole: &str) -> Result {
    let (mut options, text) = take_options(whole, &["-full", "-merged", "-native", "-no-filters"]);
    if options.contains(&"-native") && std::mem::take(&mut session.debugger.settings.python_frames) {
        let outcome = backtrace(session, whole);
        session.debugger.settings.python_frames = true;
        return outcome;
    }
    let (full, count): (Vec<&str>, Vec<&str>) =
        text.split_whitespace().filter(|&word| word != "no-filters").partition(|word| "full".starts_with(word));
    options.extend(full.first().map(|_| "-full"));
    if options.contains(&"-merged") {
        return print_merged(session);
    }
    let count = if count.is_empty() { i128::MAX } else { session.integer(&count.join(" "))? };
    let magnitude = usize::try_from(count.unsigned_abs()).unwrap_or(usize::MAX);
    let at = session.debugger.selection().map_err(|_| error!("No stack."))?;
    let frames = || session.debugger.frames(at.thread, at.lane);
    let skipped = if count < 0 { frames()?.count().saturating_sub(magnitude) } else { 0 };
    let mut frames = frames()?.skip(skipped);
    for frame in frames.by_ref().take(magnitude) {
        session.check_interrupt()?;
        let (shows_location, shows_source) = session.frame_parts(&frame, (true, false));
        if shows_location {
            outln!(session, "{}", session.numbered_frame_line(&frame));
        }
        frame.source().filter(|_| shows_source).inspect(|source| session.print_source_line("", source));
        if options.contains(&"-full") {
            print_locals(session, &frame);
        }
    }
    if frames.next().is_some() && session.is_typed() {
        outln!(session, "(More stack frames follow...)");
    }
    Ok(())
}

fn print_locals(session: &Session, frame: &Frame) {
    session.debugger.evaluate_in(frame, |evaluator| {
        let locals = evaluator.locals();
        match (frame.language(), locals.is_empty()) {
            (None, _) => outln!(session, "No symbol table info available."),
            (_, true) => outln!(session, "No locals."),
            _ => {}
        }
        variable_lines(session, evaluator, &locals).iter().for_each(|line| outln!(session, "        {line}"));
    });
}

fn select_frame(session: &mut Session, text: &str) -> Result {
    let at = frame_named(session, text)?;
    Ok(session.debugger.select(at)?)
}

fn frame(session: &mut Session, text: &str) -> Result {
    select_frame(session, text)?;
    session.print_frame(&session.debugger.selected_frame()?);
    Ok(())
}

fn shift(session: &mut Session, text: &str, direction: i128) -> Result {
    let frame = move_by(session, text, direction)?;
    session.print_frame(&frame);
    Ok(())
}

/// Moves out by a count of frames, or in if `direction` is -1. With a count it stops at the end without complaint.
fn move_by(session: &mut Session, text: &str, direction: i128) -> Result<Frame> {
    let at = session.debugger.selection()?;
    let count = direction * if text.is_empty() { 1 } else { session.integer(text)? };
    let wanted = usize::try_from((at.level as i128).saturating_add(count).max(0)).unwrap_or(usize::MAX);
    let reached = session.debugger.frames(at.thread, at.lane)?.take(wanted.saturating_add(1)).last();
    let frame = reached.ok_or_else(|| error!("No stack."))?;
    match (frame.level == at.level && text.is_empty(), count > 0) {
        (true, true) => bail!("Initial frame selected; you can't go up."),
        (true, false) => bail!("Bottom (innermost) frame selected; you can't go down."),
        _ => session.debugger.select(Selection { level: frame.level, ..at })?,
    }
    Ok(frame)
}

fn force_return(session: &mut Session, text: &str) -> Result {
    let result = (!text.is_empty()).then(|| Expression::parse(text)).transpose()?;
    if session.selected_thread()?.position.is_none() {
        session.confirm(&format!("Make {} return now? ", session.frame_name(&session.debugger.selected_frame()?)))?;
    }
    session.debugger.force_return(result.as_ref())?;
    frame(session, "")
}
