//! The numbers by which an editor names frames and variables.

use lanedb_session::{Error, Result};

/// Editors keep these numbers in 32 signed bits.
const LARGEST: u32 = i32::MAX as u32;

/// Things that are numbered until the program next runs. An old number is refused, and never means something new.
pub struct Handles<T> {
    first: u32,
    items: Vec<T>,
}

impl<T> Default for Handles<T> {
    fn default() -> Handles<T> {
        Handles { first: 1, items: Vec::new() }
    }
}

impl<T: Clone> Handles<T> {
    pub fn add(&mut self, item: T) -> u32 {
        self.items.push(item);
        self.first + self.items.len() as u32 - 1
    }

    pub fn get(&self, handle: u64) -> Result<T> {
        let item = handle.checked_sub(self.first.into()).and_then(|index| self.items.get(index as usize));
        item.cloned()
            .ok_or_else(|| Error::Message(format!("Reference {handle} is unknown, or the program has run since.")))
    }

    pub fn clear(&mut self) {
        self.first = Some(self.first + self.items.len() as u32).filter(|&next| next < LARGEST / 2).unwrap_or(1);
        self.items.clear();
    }
}
