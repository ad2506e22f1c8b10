//! The panes. Each gives a title and the lines that fit in its room.

mod assembly;
mod lanes;
mod registers;
mod source;

use lanedb_engine::{Breakpoint, CodeLocation};
use lanedb_session::{Pane, Session};
use ratatui::buffer::Buffer;
use ratatui::layout::{Rect, Size};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Paragraph, Widget};

/// A movement of a pane's contents, down or to the right if it is positive.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "they are units")]
pub enum Scroll {
    Lines(isize),
    Pages(isize),
    Columns(i16),
}

/// What a pane shows.
enum Contents {
    Lines(String, Vec<Line<'static>>),
    /// Why it has nothing.
    Nothing(String),
}

#[derive(Default)]
pub struct Panes {
    source: source::Source,
    assembly: assembly::Assembly,
    registers: registers::Registers,
    /// For each pane: its last height, and how far it is scrolled to the right.
    heights: [u16; 5],
    columns: [u16; 5],
    /// How far down the panes are that make all their lines.
    rows: [usize; 5],
}

impl Panes {
    pub fn render(&mut self, session: &Session, pane: Pane, area: Rect, buffer: &mut Buffer) {
        let (index, block) = (pane as usize, Block::bordered());
        let room: Size = block.inner(area).into();
        self.heights[index] = room.height;
        let (name, contents) = match pane {
            Pane::Source => ("src", self.source.show(session, room.height.into())),
            Pane::Assembly => ("asm", self.assembly.show(session, room.height.into())),
            Pane::Registers => ("regs", self.registers.show(session, room.width.into())),
            Pane::Lanes | Pane::Commands => ("lanes", lanes::show(session, room.width.into())),
        };
        let border = if session.options.screen.focus == pane { Style::new().cyan().bold() } else { Style::new().dim() };
        let titled = |title: &str| {
            block.clone().border_style(border).title(Line::styled(format!(" {title} "), Style::new().not_dim()))
        };
        let paragraph = match contents {
            Contents::Lines(title, mut lines) => {
                let hidden = lines.len().saturating_sub(room.height.into());
                self.rows[index] = self.rows[index].min(hidden);
                lines.drain(..self.rows[index]);
                let below = hidden - self.rows[index];
                let more = Line::raw(if below > 0 { format!(" {below} more ") } else { String::new() }).right_aligned();
                Paragraph::new(lines).scroll((0, self.columns[index])).block(titled(&title).title_bottom(more))
            }
            Contents::Nothing(reason) => {
                let above = vec![Line::default(); usize::from(room.height - 1) / 2];
                Paragraph::new([above, vec![Line::raw(format!("[ {reason} ]"))]].concat())
                    .centered()
                    .block(titled(name))
            }
        };
        paragraph.render(area, buffer);
    }

    pub fn scroll(&mut self, session: &Session, pane: Pane, scroll: Scroll) {
        let index = pane as usize;
        let lines = match scroll {
            Scroll::Columns(count) => return self.columns[index] = self.columns[index].saturating_add_signed(count),
            Scroll::Lines(count) => count,
            Scroll::Pages(count) => count * (self.heights[index] as isize - 1).max(1),
        };
        match pane {
            Pane::Source => self.source.scroll(lines),
            Pane::Assembly => self.assembly.scroll(session, lines),
            _ => self.rows[index] = self.rows[index].saturating_add_signed(lines),
        }
    }
}

/// GDB's margin: `B` for a breakpoint that has been hit and `b` for another, `+` if it is enabled, and `>` where the
/// selected frame is.
fn margin(
    session: &Session,
    is_there: impl Fn(&CodeLocation) -> bool,
    waits: impl Fn(&Breakpoint) -> bool,
    is_current: bool,
) -> Span<'static> {
    let states = session.debugger.breakpoints().filter_map(|breakpoint| {
        let enabled = breakpoint.locations.iter().filter(|own| is_there(own)).map(|own| own.enabled).max();
        Some((enabled.or(waits(breakpoint).then_some(true))? && breakpoint.enabled, breakpoint.hits > 0))
    });
    let mark = match states.max() {
        None => "  ",
        Some((true, true)) => "B+",
        Some((true, false)) => "b+",
        Some((false, true)) => "B-",
        Some((false, false)) => "b-",
    };
    format!("{mark}{}", if is_current { '>' } else { ' ' }).red().bold()
}
