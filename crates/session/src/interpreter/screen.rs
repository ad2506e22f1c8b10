//! What the user wants on a full-screen terminal. The front end draws it.

use lanedb_expr::Expression;

/// A part of the screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are named for what they show")]
pub enum Pane {
    Source,
    Assembly,
    Registers,
    Lanes,
    Commands,
}

/// The layout and its contents.
#[derive(Clone)]
pub struct Screen {
    /// Whether the front end can draw one.
    pub is_possible: bool,
    /// Whether there are panes.
    pub is_enabled: bool,
    /// Those above the commands, from the top.
    pub panes: Vec<Pane>,
    /// The one that the arrow keys scroll.
    pub focus: Pane,
    /// How many rows the user has given to a pane, or taken from it.
    pub heights: Vec<(Pane, Height)>,
    /// The group of registers that is shown.
    pub register_group: String,
    /// What the pane of lanes shows. With none it shows the variables that differ from lane to lane.
    pub lane_expressions: Vec<Expression>,
    /// Goes up whenever the user wants the panes back at the selected frame.
    pub updates: u64,
}

/// A pane's height.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Height {
    /// What it was set to, if it was. Otherwise it is the pane's share of the screen.
    pub rows: Option<u16>,
    /// What has been added since.
    pub more: i16,
}

impl Default for Screen {
    fn default() -> Screen {
        Screen {
            is_possible: false,
            is_enabled: false,
            panes: vec![Pane::Source],
            focus: Pane::Source,
            heights: Vec::new(),
            register_group: "general".to_owned(),
            lane_expressions: Vec::new(),
            updates: 0,
        }
    }
}

impl Screen {
    /// Whether this pane is on the screen.
    pub fn shows(&self, pane: Pane) -> bool {
        self.is_enabled && (pane == Pane::Commands || self.panes.contains(&pane))
    }

    /// The height of a pane whose share of the screen is `share`.
    pub fn height(&self, pane: Pane, share: u16) -> Option<u16> {
        let (_, Height { rows, more }) = self.heights.iter().find(|(own, _)| *own == pane)?;
        Some(rows.unwrap_or(share).saturating_add_signed(*more))
    }
}
