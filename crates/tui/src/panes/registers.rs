//! A group of registers, with those marked that the last movement changed.

use std::collections::HashMap;

use lanedb_engine::{RegisterInfo, RegisterKind, Selection};
use lanedb_expr::Evaluator;
use lanedb_render::{Format, Options};
use lanedb_session::Session;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::Contents;

/// Longer values, such as a host's vectors, get a line each.
const WIDEST_CELL: usize = 36;

#[derive(Default)]
pub struct Registers {
    selection: Option<Selection>,
    now: HashMap<String, String>,
    before: HashMap<String, String>,
}

/// Of a register that has a value for each lane, the selected lane's.
fn text(evaluator: &Evaluator<'_>, register: &RegisterInfo, lane: u32) -> Option<String> {
    let value = evaluator.register(register).ok()?;
    let value = if register.kind == RegisterKind::Lanes { evaluator.element(&value, lane.into()).ok()? } else { value };
    let format =
        (!matches!(register.kind, RegisterKind::Float | RegisterKind::Flags(_))).then_some(Format::Hexadecimal);
    Some(lanedb_render::value(evaluator, &value, &Options { format, ..Options::default() }))
}

impl Registers {
    pub(super) fn show(&mut self, session: &Session, width: usize) -> Contents {
        let (Ok(frame), Ok(at)) = (session.debugger.selected_frame(), session.debugger.selection()) else {
            return Contents::Nothing("Register values unavailable".to_owned());
        };
        let group = session.options.screen.register_group.as_str();
        let (mut values, mut has_lanes) = (Vec::new(), false);
        session.debugger.evaluate_in(&frame, |evaluator| {
            let Some(architecture) = evaluator.context().architecture() else { return };
            let mut listed: Vec<_> = architecture.registers().iter().collect();
            listed.retain(|register| register.groups.iter().any(|own| *own == group || group == "all"));
            // A wave has hundreds, after which its program counter and its mask would be out of sight.
            listed.sort_by_key(|register| register.groups.len() > 1 && architecture.lanes() > 1);
            has_lanes = listed.iter().any(|register| register.kind == RegisterKind::Lanes);
            values.extend(listed.into_iter().filter_map(|it| Some((it.name.clone(), text(evaluator, it, at.lane)?))));
        });
        if values.is_empty() {
            return Contents::Nothing(format!("No {group} registers"));
        }
        let now: HashMap<_, _> = values.iter().cloned().collect();
        if self.selection.replace(at) != Some(at) {
            (self.before, self.now) = (now.clone(), now);
        } else if now != self.now {
            self.before = std::mem::replace(&mut self.now, now);
        }
        let names = values.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        let texts = values.iter().map(|(_, text)| text.len()).filter(|length| names + length <= WIDEST_CELL).max();
        let per_line = texts.map_or(1, |texts| (width / (names + texts + 3)).max(1));
        let (mut lines, mut free) = (Vec::<Line<'static>>::new(), 0);
        for (name, text) in &values {
            let is_wide = names + text.len() > WIDEST_CELL;
            if free == 0 || is_wide {
                lines.push(Line::default());
                free = if is_wide { 1 } else { per_line };
            }
            let has_changed = self.before.get(name).is_some_and(|old| old != text);
            let value = Span::styled(text.clone(), if has_changed { Style::new().reversed() } else { Style::new() });
            let padding = " ".repeat(texts.unwrap_or(0).saturating_sub(text.len()) + 1);
            lines.last_mut().into_iter().for_each(|line| {
                line.extend([format!(" {name:names$} ").cyan(), value.clone(), padding.clone().into()])
            });
            free -= 1;
        }
        Contents::Lines(
            format!("{group} registers{}", if has_lanes { format!(", lane {}", at.lane) } else { String::new() }),
            lines,
        )
    }
}
