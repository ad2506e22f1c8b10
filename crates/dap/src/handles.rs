//! The numbers by which an editor names frames and variables.

use crate::error::{Result, refusal};

/// Editors keep these numbers in 32 signed bits.
const LARGEST: usize = i32::MAX as usize;

/// Things that are numbered until the program next runs. An old number is refused, and never means something new.
pub struct Handles<T> {
    first: usize,
    items: Vec<T>,
}

impl<T> Default for Handles<T> {
    fn default() -> Handles<T> {
        Handles { first: 1, items: Vec::new() }
    }
}

impl<T: Clone> Handles<T> {
    pub fn add(&mut self, item: T) -> usize {
        self.items.push(item);
        self.first + self.items.len() - 1
    }

    pub fn get(&self, handle: usize) -> Result<T> {
        let item = handle.checked_sub(self.first).and_then(|index| self.items.get(index));
        item.cloned().ok_or_else(|| refusal(format!("Reference {handle} is unknown, or the program has run since.")))
    }

    pub fn clear(&mut self) {
        self.first = Some(self.first + self.items.len()).filter(|&next| next < LARGEST / 2).unwrap_or(1);
        self.items.clear();
    }
}
