//! Which lanes of the selected wave are active, and values across them.

use lanedb_engine::{Selection, Thread};
use lanedb_expr::{Evaluator, NamedValue, TypeExt};
use lanedb_render::{Options, escape};
use lanedb_session::Session;
use lanedb_symbols::TypeKind;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::Contents;

const INACTIVE: &str = "·";

/// A name, and its value in each lane that is active.
type Row = (String, Vec<Option<String>>);

pub(super) fn show(session: &Session, width: usize) -> Contents {
    let debugger = &session.debugger;
    let wave =
        debugger.selection().and_then(|at| Ok((at, debugger.thread(at.thread)?, debugger.active_lanes(at.thread)?)));
    let Some(((at, thread, active), position)) = wave.ok().and_then(|wave| wave.1.position.map(|at| (wave, at))) else {
        return Contents::Nothing("No stopped wave is selected".to_owned());
    };
    let is_active: Vec<bool> = (0..thread.used_lanes).map(|lane| active.contains(lane)).collect();
    let mut lines = mask(&is_active, at.lane as usize, width);
    let rows = sample(session, at, &thread, &is_active);
    let names = rows.iter().map(|(name, _)| Span::raw(name).width()).filter(|&own| own <= width / 6).max().unwrap_or(0);
    lines.extend(rows.iter().flat_map(|row| grid(row, at.lane as usize, names, width)));
    if rows.is_empty() {
        lines.push(" No variable differs between lanes. `tui lanes EXPRESSION, ...` chooses values.".dim().into());
    }
    let ([x, y, z], count) = (position.group, is_active.iter().filter(|&&is| is).count());
    let [i, j, k] = position.work_item(at.lane);
    Contents::Lines(
        format!("{count} of {} lanes active, block ({x},{y},{z}) thread ({i},{j},{k})", is_active.len()),
        lines,
    )
}

/// How many lanes go on a line that has room for `room`: a power of two, so that a lane is easy to find.
fn per_line(room: usize) -> usize {
    1 << room.max(1).ilog2()
}

/// A mark for each lane, in eights.
fn mask(is_active: &[bool], selected: usize, width: usize) -> Vec<Line<'static>> {
    let count = per_line(width.saturating_sub(4) / 9) * 8;
    let line = |(index, lanes): (usize, &[bool])| {
        let marks = (index * count..).zip(lanes).flat_map(|(lane, &is_active)| {
            let mark = if is_active { "#".green() } else { INACTIVE.dim() };
            [Span::raw(if lane % 8 == 0 { " " } else { "" }), if lane == selected { mark.reversed() } else { mark }]
        });
        Line::from_iter([format!(" {:2}:", index * count).dim()].into_iter().chain(marks))
    };
    is_active.chunks(count).enumerate().map(line).collect()
}

fn sample(session: &Session, at: Selection, thread: &Thread, is_active: &[bool]) -> Vec<Row> {
    let chosen = &session.options.screen.lane_expressions;
    let options = Options {
        pretty: false,
        pretty_arrays: false,
        symbols: false,
        max_elements: Some(8),
        ..session.options.print.clone()
    };
    // Looking for a name that isn't there is slow, and the answer is the same in every lane.
    let check = |expression| session.debugger.evaluate(|evaluator| evaluator.check_names(expression));
    let checked: Vec<_> = chosen.iter().map(|expression| (expression, check(expression))).collect();
    let texts = |evaluator: &Evaluator<'_>| -> Vec<(String, String)> {
        let of_expression = |expression, known: &lanedb_expr::Result<()>| match known
            .clone()
            .and_then(|()| evaluator.value_of(expression))
        {
            Ok(value) => lanedb_render::value(evaluator, &value, &options),
            Err(lanedb_expr::Error::OptimizedOut) => "<optimized out>".to_owned(),
            Err(error) => format!("<{}>", escape(&error.to_string())),
        };
        if !chosen.is_empty() {
            return checked.iter().map(|(it, known)| (it.text().trim().to_owned(), of_expression(it, known))).collect();
        }
        let is_scalar = |variable: &NamedValue| {
            !variable
                .value
                .as_ref()
                .is_ok_and(|it| matches!(it.ty().referent().class(), TypeKind::Array { .. } | TypeKind::Composite(_)))
        };
        let variables = evaluator.arguments().into_iter().chain(evaluator.locals()).filter(is_scalar);
        variables
            .map(|variable| (escape(&variable.name), lanedb_render::named(evaluator, &variable, &options)))
            .collect()
    };
    let mut rows: Vec<Row> = Vec::new();
    for lane in (0..thread.used_lanes).filter(|&lane| is_active[lane as usize]) {
        for (index, (name, text)) in
            session.inspect(Some(Selection { lane, ..at }), texts).into_iter().flatten().enumerate()
        {
            if index == rows.len() {
                rows.push((name, vec![None; is_active.len()]));
            }
            rows[index].1[lane as usize] = Some(text);
        }
    }
    rows.retain(|(_, values)| !chosen.is_empty() || shared(values).is_none());
    rows
}

/// The value, if every active lane has the same.
fn shared(values: &[Option<String>]) -> Option<&String> {
    values.iter().flatten().next().filter(|first| values.iter().flatten().all(|value| value == *first))
}

/// One value's lines. `names` is the width of the column of names, and a longer name gets a line of its own.
fn grid((name, values): &Row, selected: usize, names: usize, width: usize) -> Vec<Line<'static>> {
    let label = |text: &str| format!(" {text:names$}").cyan();
    if let Some(value) = shared(values) {
        return vec![Line::from_iter([label(name), " all: ".dim(), value.clone().into()])];
    }
    let cell = values.iter().flatten().map(|value| Span::raw(value).width()).max().unwrap_or(1);
    let count = per_line(width.saturating_sub(names + 6) / (cell + 1));
    let is_long = Span::raw(name).width() > names;
    let mut lines: Vec<Line<'static>> = is_long.then(|| label(name).into()).into_iter().collect();
    for (index, chunk) in values.chunks(count).enumerate().filter(|(_, chunk)| chunk.iter().any(Option::is_some)) {
        let cells = (index * count..).zip(chunk).flat_map(|(lane, value)| {
            let style = if value.is_some() { Style::new() } else { Style::new().dim() };
            let text = format!("{:>cell$}", value.as_deref().unwrap_or(INACTIVE));
            [Span::raw(" "), Span::styled(text, if lane == selected { style.reversed() } else { style })]
        });
        let start = [label(if lines.is_empty() { name } else { "" }), format!(" {:3}:", index * count).dim()];
        lines.push(Line::from_iter(start.into_iter().chain(cells)));
    }
    lines
}
