//! The source round the line that was last stopped at or listed.

use lanedb_engine::{Breakpoint, BreakpointKind, CodeLocation};
use lanedb_session::{Session, Style as Token, tokens};
use lanedb_symbols::SourceLine;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::{Contents, margin};

const TAB: usize = 8;

#[derive(Default)]
pub struct Source {
    /// The line that it last moved to, with the count of updates and its height then.
    anchor: Option<(SourceLine, u64, usize)>,
    /// The index of the first line that is shown.
    top: usize,
}

impl Source {
    pub fn scroll(&mut self, lines: isize) {
        self.top = self.top.saturating_add_signed(lines);
    }

    pub(super) fn show(&mut self, session: &Session, height: usize) -> Contents {
        let frame = session.debugger.selected_frame().ok();
        let current = frame.as_ref().and_then(|frame| frame.source());
        let listed = session.listed_line();
        let shown = listed.or_else(|| if frame.is_some() { current.clone() } else { session.default_line() });
        let Some(shown) = shown else { return Contents::Nothing("No source available".to_owned()) };
        let lines = match session.source_lines(&shown.file) {
            Ok(lines) => lines,
            Err(reason) => return Contents::Nothing(reason),
        };
        let (index, anchor) =
            ((shown.line as usize).saturating_sub(1), Some((shown.clone(), session.options.screen.updates, height)));
        // The text stays still while the line moves within it.
        let is_in_view = self.anchor.as_ref().is_some_and(|(old, ..)| old.file == shown.file)
            && (self.top + 1..(self.top + height).saturating_sub(1)).contains(&index);
        if std::mem::replace(&mut self.anchor, anchor) != self.anchor && !is_in_view {
            self.top = index.saturating_sub((height - 1) / 2);
        }
        self.top = self.top.min(lines.len().saturating_sub(height));
        let digits = lines.len().to_string().len();
        let row = |(index, text): (usize, &String)| {
            let here = SourceLine { line: index as u32 + 1, ..shown.clone() };
            let is_current = current.as_ref() == Some(&here);
            // A kernel's breakpoints have no locations until it is launched.
            let waits = |breakpoint: &Breakpoint| match &breakpoint.kind {
                BreakpointKind::Code(spec) if breakpoint.locations.is_empty() => {
                    spec.as_line().is_some_and(|(file, line)| line == here.line && here.file.matches(file))
                }
                _ => false,
            };
            let is_there = |location: &CodeLocation| location.place.source.as_ref() == Some(&here);
            let start = [margin(session, is_there, waits, is_current), format!("{:digits$} ", here.line).dim()];
            let text = expand_tabs(text);
            let spans = tokens(here.file.name(), &text).into_iter().map(|(text, kind)| {
                Span::styled(text.to_owned(), if is_current { Style::new().reversed() } else { style(kind) })
            });
            Line::from_iter(start.into_iter().chain(spans))
        };
        let rows = lines.iter().enumerate().skip(self.top).take(height).map(row).collect();
        Contents::Lines(lanedb_render::escape(shown.file.name()), rows)
    }
}

fn style(token: Option<Token>) -> Style {
    match token {
        Some(Token::Keyword) => Style::new().blue().bold(),
        Some(Token::Literal) => Style::new().magenta(),
        Some(Token::Faint) => Style::new().dim(),
        _ => Style::new(),
    }
}

fn expand_tabs(line: &str) -> String {
    let mut pieces = line.split('\t');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| format!("{text}{}{piece}", " ".repeat(TAB - Span::raw(&text).width() % TAB)))
}
