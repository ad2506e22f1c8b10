//! Tables as GDB lays them out: left-aligned columns, one space apart.

use std::fmt::{self, Write};

pub struct Table {
    /// Each column's width so far.
    widths: Vec<usize>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with these headings, each with the least width of its column.
    pub fn new(columns: &[(&str, usize)]) -> Table {
        let mut table = Table { widths: columns.iter().map(|&(_, width)| width).collect(), rows: Vec::new() };
        table.row(columns.iter().map(|&(heading, _)| heading.to_owned()).collect());
        table
    }

    pub fn row(&mut self, cells: Vec<String>) {
        for (width, cell) in self.widths.iter_mut().zip(&cells) {
            *width = cell.chars().count().max(*width);
        }
        self.rows.push(cells);
    }

    pub fn is_empty(&self) -> bool {
        self.rows.len() == 1
    }
}

/// The cell that marks the current row.
pub fn marker(current: bool) -> String {
    if current { "*" } else { "" }.to_owned()
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for row in &self.rows {
            let Some((last, others)) = row.split_last() else { continue };
            for (cell, width) in others.iter().zip(&self.widths) {
                write!(f, "{cell:width$} ")?;
            }
            f.write_str(last)?;
            f.write_char('\n')?;
        }
        Ok(())
    }
}
