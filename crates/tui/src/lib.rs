//! The TUI: panes of source, code, registers and lanes above the prompt.
//!
//! The bottom rows of the terminal become a region that scrolls by itself. The prompt, the commands' output and the
//! program's own all go there just as they do with no panes, so none of them can overwrite one. This crate only makes
//! the text that draws the rest, and its front end writes that to the terminal.

mod panes;

use lanedb_session::{Pane, Screen, Session};
use ratatui::backend::{Backend, TermionBackend};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::Line;
use ratatui::widgets::Widget;

pub use panes::Scroll;

use self::panes::Panes;

/// A pane's borders and one line.
const LOWEST_PANE: u16 = 3;

/// From this width on, registers and lanes go beside the source and not above or below it.
const WIDE: u16 = 150;

/// The panes on one terminal.
#[derive(Default)]
pub struct Tui {
    /// The size of the terminal and the first row of the commands, while the panes are shown.
    shown: Option<(Rect, u16)>,
    panes: Panes,
}

/// Where each pane goes, and the row of the status line.
fn arrange(screen: &Screen, terminal: Rect) -> (Vec<(Pane, Rect)>, u16) {
    let share = (terminal.height / 3).min(15);
    let grown = screen.height(screen.panes[0], terminal.height - share - 1).filter(|_| screen.panes.len() == 1);
    let commands = screen.height(Pane::Commands, share).or(grown.map(|rows| terminal.height.saturating_sub(rows + 1)));
    let status = terminal.height - 1 - commands.unwrap_or(share).clamp(2, terminal.height - 1 - LOWEST_PANE);
    let area = Rect { height: status, ..terminal };
    let is_code = |pane: &Pane| matches!(pane, Pane::Source | Pane::Assembly);
    let mut panes = screen.panes.clone();
    if terminal.width >= WIDE && !panes.iter().all(is_code) {
        panes.sort_by_key(|pane| !is_code(pane));
        let columns = Layout::horizontal(panes.iter().map(|_| Constraint::Fill(1))).split(area);
        return (panes.into_iter().zip(columns.iter().copied()).collect(), status);
    }
    // On a low terminal, the pane that has the focus is the one to keep.
    if status < LOWEST_PANE * panes.len() as u16 {
        panes = vec![if panes.contains(&screen.focus) { screen.focus } else { panes[0] }];
    }
    let share = status / panes.len() as u16;
    let height = |&pane: &Pane| match screen.height(pane, share).filter(|_| panes.len() > 1) {
        Some(rows) => Constraint::Length(rows.clamp(LOWEST_PANE, status - LOWEST_PANE)),
        None => Constraint::Fill(1),
    };
    let rows = Layout::vertical(panes.iter().map(height)).split(area);
    (panes.into_iter().zip(rows.iter().copied()).collect(), status)
}

impl Tui {
    /// Whether the panes are on the terminal.
    pub fn is_shown(&self) -> bool {
        self.shown.is_some()
    }

    /// The text that brings a terminal of this size up to date with the session, and whether it clears the commands.
    /// `mode` is a word for the status line. A terminal that is too small has no panes until it grows.
    pub fn draw(&mut self, session: &Session, (columns, rows): (u16, u16), mode: &str) -> (String, bool) {
        let (screen, terminal) = (&session.options.screen, Rect::new(0, 0, columns, rows));
        if !screen.is_enabled || rows < LOWEST_PANE + 3 || columns < 20 {
            let was_shown = self.is_shown();
            return (self.leave(), was_shown);
        }
        let (areas, status) = arrange(screen, terminal);
        let mut buffer = Buffer::empty(Rect { height: status + 1, ..terminal });
        areas.into_iter().for_each(|(pane, area)| self.panes.render(session, pane, area, &mut buffer));
        render_status(session, mode, Rect { y: status, height: 1, ..terminal }, &mut buffer);
        if !session.output.styled {
            buffer.set_style(buffer.area, Style::new().fg(Color::Reset).bg(Color::Reset));
        }
        // These switch to the other screen, clear it, and make the rows from `first` down a region of their own.
        let (enter, first) = (if self.is_shown() { "" } else { "\x1b[?1049h" }, status + 2);
        let clears = self.shown.replace((terminal, first)) != Some((terminal, first));
        let start = if clears { format!("{enter}\x1b[2J\x1b[{first};1H") } else { String::new() };
        (format!("{start}\x1b7\x1b[{first};{rows}r\x1b8{}", paint(&buffer)), clears)
    }

    /// The text that changes only the status line. The panes keep the last stop while the program runs.
    pub fn draw_status(&self, session: &Session, mode: &str) -> String {
        let Some((terminal, first)) = self.shown else { return String::new() };
        let mut buffer = Buffer::empty(Rect { y: first - 2, height: 1, ..terminal });
        render_status(session, mode, buffer.area, &mut buffer);
        paint(&buffer)
    }

    /// The text that gives the terminal back as it was.
    pub fn leave(&mut self) -> String {
        self.shown.take().map(|_| "\x1b[r\x1b[?1049l".to_owned()).unwrap_or_default()
    }

    /// Moves a pane's contents. It is drawn next time.
    pub fn scroll(&mut self, session: &Session, pane: Pane, scroll: Scroll) {
        self.panes.scroll(session, pane, scroll);
    }
}

/// Writes every cell, since a program may have written anywhere, and leaves the cursor where it was.
fn paint(buffer: &Buffer) -> String {
    let (unknown, mut bytes) = (Buffer::filled(buffer.area, Cell::new("\u{fffe}")), Vec::new());
    // Writing to memory can't fail.
    let _ = TermionBackend::new(&mut bytes).draw(unknown.diff(buffer).into_iter());
    format!("\x1b7\x1b[?25l{}\x1b8\x1b[?25h", String::from_utf8_lossy(&bytes))
}

fn render_status(session: &Session, mode: &str, area: Rect, buffer: &mut Buffer) {
    let debugger = &session.debugger;
    let thread = debugger.selection().and_then(|at| debugger.thread(at.thread)).ok();
    let who = match &thread {
        None => "No process".to_owned(),
        Some(thread) if thread.position.is_some() => format!("Thread {}, lane {}", thread.number, thread.lane),
        Some(thread) => format!("Thread {}", thread.number),
    };
    let (function, place) = match debugger.selected_frame() {
        Ok(frame) => {
            let line = frame.source().map_or("??".to_owned(), |source| source.line.to_string());
            (format!("In: {}", session.frame_name(&frame)), format!(" L{line}  PC: {:#x} ", frame.pc()))
        }
        Err(_) if thread.is_some_and(|thread| thread.running) => ("(running)".to_owned(), String::new()),
        Err(_) => Default::default(),
    };
    let mode = if mode.is_empty() { String::new() } else { format!("({mode}) ") };
    let room = if area.width >= 60 { place.len() as u16 } else { 0 };
    let [left, right] = Layout::horizontal([Constraint::Fill(1), Constraint::Length(room)]).areas(area);
    Line::raw(format!(" {mode}{who}  {function}")).render(left, buffer);
    Line::raw(place).render(right, buffer);
    buffer.set_style(area, Style::new().reversed());
}

#[cfg(test)]
mod tests {
    use lanedb_session::Height;

    use super::*;

    #[test]
    fn panes_fill_the_top_of_any_terminal_whatever_their_heights() {
        let layouts = [vec![Pane::Source], vec![Pane::Source, Pane::Assembly], vec![Pane::Registers, Pane::Source]];
        let heights = [(None, 0), (Some(0), 0), (Some(500), 0), (None, -500), (None, 2)];
        for (panes, (rows, more)) in layouts.iter().flat_map(|panes| heights.map(|height| (panes, height))) {
            for (terminal, pane) in
                [(20, 6), (80, 9), (80, 24), (200, 60)].into_iter().zip([Pane::Source, Pane::Commands].repeat(2))
            {
                let screen =
                    Screen { panes: panes.clone(), heights: vec![(pane, Height { rows, more })], ..Screen::default() };
                let (areas, status) = arrange(&screen, Rect::new(0, 0, terminal.0, terminal.1));
                assert_eq!(areas.iter().map(|(_, area)| area.area()).sum::<u32>(), u32::from(terminal.0 * status));
                assert!(areas.iter().all(|(_, area)| area.height >= LOWEST_PANE) && status + 3 <= terminal.1);
            }
        }
    }
}
