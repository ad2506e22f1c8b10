//! Frames and their variables.

use lanedb_engine::{Frame, Selection};
use lanedb_expr::{Evaluator, NamedValue};
use lanedb_render::escape;
use lanedb_session::{Result, Session};

use super::{Call, Command, Effect, number};
use crate::describe::{self, Values, first_level};
use crate::refusal;
use crate::syntax::{Fields, Item};

pub const FAMILY: &[Command] = &[
    ("stack-list-frames", Effect::Other, list_frames),
    ("stack-info-frame", Effect::Other, |call| {
        Ok(Fields::one("frame", describe::frame(call.session, &selected(call)?, first_level(call.session))))
    }),
    ("stack-info-depth", Effect::Other, depth),
    ("stack-select-frame", Effect::Other, select),
    ("stack-list-arguments", Effect::Other, list_arguments),
    ("stack-list-locals", Effect::Other, list_locals),
    ("stack-list-variables", Effect::Other, list_variables),
    // There are none to enable, and Emacs sends this at every start.
    ("enable-frame-filters", Effect::Other, |_| Ok(Fields::new())),
];

/// Reads `PRINT_VALUES`.
pub fn values(word: &str) -> Result<Values> {
    match word {
        "0" | "--no-values" => Ok(Values::None),
        "1" | "--all-values" => Ok(Values::All),
        "2" | "--simple-values" => Ok(Values::Simple),
        _ => Err(refusal(
            "Unknown value for PRINT_VALUES: must be: 0 or \"--no-values\", 1 or \"--all-values\", 2 or \"--simple-values\"",
        )),
    }
}

/// The words, without the options that make no difference here.
fn words(call: &Call<'_>) -> Result<Vec<String>> {
    let mut words = call.words()?;
    words.retain(|word| !matches!(word.as_str(), "--no-frame-filters" | "--skip-unavailable"));
    Ok(words)
}

fn selection(call: &Call<'_>) -> Result<Selection> {
    call.session.debugger.selection().map_err(|_| refusal("No registers."))
}

fn selected(call: &Call<'_>) -> Result<Frame> {
    Ok(call.session.debugger.frame(selection(call)?)?)
}

/// Describes the frames from level `low` to `high`, if `bounds` has those, or else all.
fn each_frame(call: &Call<'_>, bounds: &[String], describe: impl Fn(&Frame, usize) -> Fields) -> Result<Item> {
    let bound =
        |index: usize| bounds.get(index).map_or(Ok(None), |word| number::<i64>(word).map(|n| usize::try_from(n).ok()));
    let (low, high, at) = (bound(0)?.unwrap_or(0), bound(1)?.unwrap_or(usize::MAX), selection(call)?);
    let first = first_level(call.session);
    let mut frames = call.session.debugger.frames(at.thread, at.lane)?.skip(low.saturating_add(first)).peekable();
    frames.peek().ok_or_else(|| call.refuse("Not enough frames in stack."))?;
    let frames = frames.take(high.saturating_add(1).saturating_sub(low));
    let described = frames.map(|frame| call.session.check_interrupt().map(|()| describe(&frame, first)));
    Ok(Item::NamedList(Fields::each("frame", described.collect::<Result<Vec<_>>>()?)))
}

fn list_frames(call: &mut Call<'_>) -> Result<Fields> {
    let bounds = words(call)?;
    if !matches!(bounds.len(), 0 | 2) {
        return Err(call.refuse("Usage: [--no-frame-filters] [FRAME_LOW FRAME_HIGH]"));
    }
    Ok(Fields::one("stack", each_frame(call, &bounds, |frame, first| describe::frame(call.session, frame, first))?))
}

fn depth(call: &mut Call<'_>) -> Result<Fields> {
    let most = match &call.words()?[..] {
        [] => usize::MAX,
        [most] => usize::try_from(number::<i64>(most)?).unwrap_or(usize::MAX),
        _ => return Err(call.refuse("Usage: [MAX_DEPTH]")),
    };
    let at = selection(call)?;
    Ok(Fields::one(
        "depth",
        call.session.debugger.frames(at.thread, at.lane)?.skip(first_level(call.session)).take(most).count(),
    ))
}

fn select(call: &mut Call<'_>) -> Result<Fields> {
    let [level] = call.exactly("FRAME_SPEC")?;
    call.console(&format!("select-frame {}", number::<usize>(&level)?.saturating_add(first_level(call.session))))
}

fn listed(session: &Session, frame: &Frame, values: Values, which: fn(&Evaluator<'_>) -> Vec<NamedValue>) -> Item {
    session.debugger.evaluate_in(frame, |evaluator| {
        let variables = which(evaluator);
        let names = variables.iter().map(|variable| escape(&variable.name));
        if values == Values::None {
            return Item::NamedList(Fields::each("name", names));
        }
        let details = variables.iter().map(|own| describe::variable(evaluator, own, values, &session.options.print));
        Item::list(names.zip(details).map(|(name, details)| Fields::one("name", name).and(details)))
    })
}

fn list_arguments(call: &mut Call<'_>) -> Result<Fields> {
    let words = words(call)?;
    if !matches!(words.len(), 1 | 3) {
        return Err(call.refuse("Usage: [--no-frame-filters] [--skip-unavailable] PRINT_VALUES [FRAME_LOW FRAME_HIGH]"));
    }
    let values = values(&words[0])?;
    let describe = |frame: &Frame, first: usize| {
        Fields::one("level", frame.level - first)
            .with("args", listed(call.session, frame, values, |frame| frame.arguments()))
    };
    Ok(Fields::one("stack-args", each_frame(call, &words[1..], describe)?))
}

fn only_values(call: &Call<'_>) -> Result<Values> {
    match &words(call)?[..] {
        [word] => values(word),
        _ => Err(call.refuse("Usage: [--no-frame-filters] [--skip-unavailable] PRINT_VALUES")),
    }
}

fn list_locals(call: &mut Call<'_>) -> Result<Fields> {
    let values = only_values(call)?;
    Ok(Fields::one("locals", listed(call.session, &selected(call)?, values, |frame| frame.locals())))
}

fn list_variables(call: &mut Call<'_>) -> Result<Fields> {
    let (values, session) = (only_values(call)?, &*call.session);
    let variables = session.debugger.evaluate_in(&selected(call)?, |evaluator| {
        let arguments = evaluator.arguments().into_iter().map(|argument| (argument, Some(1)));
        Item::list(arguments.chain(evaluator.locals().into_iter().map(|local| (local, None))).map(
            |(variable, mark)| {
                let details = describe::variable(evaluator, &variable, values, &session.options.print);
                Fields::one("name", escape(&variable.name)).maybe("arg", mark).and(details)
            },
        ))
    });
    Ok(Fields::one("variables", variables))
}
