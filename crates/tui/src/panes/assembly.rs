//! The instructions round the selected frame's.

use lanedb_engine::LocationSpec;
use lanedb_session::{Disassembled, Session};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::{Contents, margin};

#[derive(Default)]
pub struct Assembly {
    /// The address that it last moved to, with the count of updates and its height then.
    anchor: Option<(u64, u64, usize)>,
    top: u64,
}

fn from(session: &Session, address: u64) -> impl Iterator<Item = Disassembled> {
    let next = |last: &Disassembled| session.disassemble(last.address.checked_add(last.bytes.len() as u64)?).ok();
    std::iter::successors(session.disassemble(address).ok(), next)
}

impl Assembly {
    pub fn scroll(&mut self, session: &Session, lines: isize) {
        let top = match lines {
            ..0 => session.debugger.instructions_before(self.top, lines.unsigned_abs()).first().copied(),
            _ => from(session, self.top).take(lines.unsigned_abs() + 1).last().map(|row| row.address),
        };
        self.top = top.unwrap_or(self.top);
    }

    pub(super) fn show(&mut self, session: &Session, height: usize) -> Contents {
        let pc = session.debugger.selected_frame().ok().map(|frame| frame.pc());
        let main = || Some(session.debugger.locate(&LocationSpec::function("main")).ok()?.first()?.address);
        let Some(shown) = pc.or_else(main) else { return Contents::Nothing("No assembly available".to_owned()) };
        let anchor = Some((shown, session.options.screen.updates, height));
        if std::mem::replace(&mut self.anchor, anchor) != anchor
            && !from(session, self.top).take(height - 1).any(|row| row.address == shown)
        {
            self.top = session.debugger.instructions_before(shown, (height - 1) / 3).first().copied().unwrap_or(shown);
        }
        let rows: Vec<Disassembled> = from(session, self.top).take(height).collect();
        let Some(first) = rows.first() else {
            return Contents::Nothing(format!("Cannot access memory at {:#x}", self.top));
        };
        // A kernel's name can be wider than the pane, so the title has it and the rows have only offsets.
        let title = first.function.as_ref().map_or("asm", |(name, _)| name).to_owned();
        let offset = |row: &Disassembled| match &row.function {
            Some((name, 0)) if *name != title => format!("<{name}>"),
            Some((_, offset)) => format!("<+{offset}>"),
            None => String::new(),
        };
        let width = rows.iter().map(|row| offset(row).len()).filter(|&width| width < 10).max().unwrap_or(0);
        let line = |row: &Disassembled| {
            let is_current = pc == Some(row.address);
            let mark = margin(session, |location| location.place.address == row.address, |_| false, is_current);
            let text = Span::styled(row.text.clone(), if is_current { Style::new().reversed() } else { Style::new() });
            Line::from_iter([
                mark,
                format!("{:#x} ", row.address).blue(),
                format!("{:width$}  ", offset(row)).dim(),
                text,
            ])
        };
        Contents::Lines(title.clone(), rows.iter().map(line).collect())
    }
}
