//! `print -lanes`: one expression across a wave.

use lanedb_engine::Selection;
use lanedb_expr::{Expression, Number};
use lanedb_machine::Lane;
use lanedb_render::Options;

use crate::error::Result;
use crate::interpreter::Session;
use crate::interpreter::arguments::fold_runs;
use crate::output::outln;

/// The fewest values that are folded as an even progression. Three would take as much room folded.
const SHORTEST_PROGRESSION: usize = 4;

/// What one lane gave.
struct Sample {
    lane: Lane,
    text: String,
    number: Option<Number>,
}

pub fn print(session: &mut Session, expression: &Expression, options: &Options) -> Result {
    let debugger = &mut session.debugger;
    debugger.evaluate(|evaluator| evaluator.check_names(expression))?;
    let selection = debugger.selection()?;
    let active = debugger.active_lanes(selection.thread)?;
    let mut samples = Vec::new();
    for lane in active.iter() {
        let frame = debugger.frame(Selection { lane, ..selection })?;
        samples.push(debugger.evaluate_mut_in(&frame, |evaluator| {
            let (text, number) = match evaluator.value_of(expression) {
                Ok(value) => (lanedb_render::value(evaluator, &value, options), value.number().ok()),
                Err(lanedb_expr::Error::OptimizedOut) => ("<optimized out>".to_owned(), None),
                Err(error) => (format!("<error: {error}>"), None),
            };
            Sample { lane, text, number }
        }));
    }
    let mut rows = fold(&samples);
    let inactive: Vec<_> =
        (0..debugger.thread(selection.thread)?.used_lanes).filter(|&lane| !active.contains(lane)).collect();
    rows.extend((!inactive.is_empty()).then(|| (inactive, "<inactive>".to_owned())));
    for (lanes, text) in rows {
        outln!(session, "{}: {text}", label(&lanes));
    }
    Ok(())
}

/// Rows of lanes and what they hold, in the order of their first lanes.
fn fold(mut samples: &[Sample]) -> Vec<(Vec<Lane>, String)> {
    let mut rows: Vec<(Vec<Lane>, String)> = Vec::new();
    while !samples.is_empty() {
        let length = Some(progression(samples)).filter(|&length| length >= SHORTEST_PROGRESSION).unwrap_or(1);
        let (run, rest) = samples.split_at(length);
        let text = match run {
            [first, second, .., last] => format!("{}, {}, ..., {}", first.text, second.text, last.text),
            _ => run[0].text.clone(),
        };
        let lanes = run.iter().map(|sample| sample.lane);
        // Two progressions that read alike stay apart, as together they would claim to be one.
        match rows.iter_mut().find(|(_, other)| length == 1 && *other == text) {
            Some((row, _)) => row.extend(lanes),
            None => rows.push((lanes.collect(), text)),
        }
        samples = rest;
    }
    rows
}

/// How many of the first samples differ by one step that isn't zero.
fn progression(samples: &[Sample]) -> usize {
    let step = |pair: &[Sample]| match (pair[0].number?, pair[1].number?) {
        (a, b) if a == b => None,
        (Number::Integer(a), Number::Integer(b)) => b.checked_sub(a).map(Number::Integer),
        (a, b) => Some(b.float() - a.float()).filter(|step| step.is_finite()).map(Number::Float),
    };
    let first = samples.get(..2).and_then(step);
    1 + samples.windows(2).take_while(|pair| first.is_some() && step(pair) == first).count()
}

/// `lane 3`, `lanes 0-7 12`, or `lanes 0-62 by 2`.
fn label(lanes: &[Lane]) -> String {
    match *lanes {
        [only] => format!("lane {only}"),
        [first, second, _, .., last]
            if second - first > 1 && lanes.windows(2).all(|pair| pair[1] - pair[0] == second - first) =>
        {
            format!("lanes {first}-{last} by {}", second - first)
        }
        _ => format!("lanes {}", fold_runs(lanes.iter().copied())),
    }
}
