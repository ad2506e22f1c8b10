//! Holds the old contents of pages.

use std::alloc::{Layout, handle_alloc_error};
use std::collections::VecDeque;
use std::thread::{self, JoinHandle};

use memmap2::{Advice, MmapMut};

use super::Page;

/// Pages in a chunk. Faulting new memory in is most of what a copy costs, unless it comes in large pages.
const CHUNK: usize = 2048;
/// How many empty chunks are kept for the next interval.
const SPARE_CHUNKS: usize = 2;

/// What a page held.
#[derive(Clone, Copy)]
pub(super) enum Contents {
    /// These bytes over and over, as in new memory and after a fill.
    Filled([u8; 8]),
    /// The copy with this number.
    Copied(u64),
}

impl Contents {
    /// The bytes that it takes among the copies.
    pub fn size(self) -> u64 {
        if matches!(self, Contents::Copied(_)) { size_of::<Page>() as u64 } else { 0 }
    }
}

/// Copies of pages, numbered in order.
#[derive(Default)]
pub(super) struct Copies {
    chunks: VecDeque<MmapMut>,
    /// The number of the first chunk's first copy.
    first: u64,
    next: u64,
    /// A thread that faults the next chunk in, on a core that recording leaves idle.
    ahead: Option<JoinHandle<MmapMut>>,
}

impl Copies {
    /// The number that the next copy will have.
    pub fn next(&self) -> u64 {
        self.next
    }

    /// Keeps the page that `read` puts in place, if it can.
    pub fn add(&mut self, read: impl FnOnce(&mut Page) -> bool) -> Option<Contents> {
        if self.locate(self.next).0 == self.chunks.len() {
            self.grow();
        }
        let page = self.page_mut(self.next);
        read(page).then_some(())?;
        let (words, _) = page.as_chunks();
        if words[1..] == words[..words.len() - 1] {
            return Some(Contents::Filled(words[0]));
        }
        self.next += 1;
        Some(Contents::Copied(self.next - 1))
    }

    pub fn get(&self, contents: Contents) -> Page {
        match contents {
            Contents::Filled(word) => std::array::from_fn(|at| word[at % word.len()]),
            Contents::Copied(number) => *self.page(number),
        }
    }

    pub fn page(&self, number: u64) -> &Page {
        let (chunk, index) = self.locate(number);
        &self.chunks[chunk].as_chunks().0[index]
    }

    /// Puts a copy in the place of another.
    pub fn shift(&mut self, from: u64, to: u64) {
        *self.page_mut(to) = *self.page(from);
    }

    /// Forgets the copies before the one with this number.
    pub fn drop_before(&mut self, number: u64) {
        while number - self.first >= CHUNK as u64 {
            self.chunks.rotate_left(1);
            self.first += CHUNK as u64;
        }
    }

    /// Forgets the copies from the one with this number on, and frees most of the room that is not in use.
    pub fn drop_from(&mut self, number: u64) {
        self.next = number;
        self.chunks.truncate(self.locate(number).0 + 1 + SPARE_CHUNKS);
    }

    fn page_mut(&mut self, number: u64) -> &mut Page {
        let (chunk, index) = self.locate(number);
        &mut self.chunks[chunk].as_chunks_mut().0[index]
    }

    fn locate(&self, number: u64) -> (usize, usize) {
        let offset = (number - self.first) as usize;
        (offset / CHUNK, offset % CHUNK)
    }

    fn grow(&mut self) {
        self.chunks.push_back(self.ahead.take().and_then(|thread| thread.join().ok()).unwrap_or_else(new_chunk));
        let prepare = || {
            let chunk = new_chunk();
            let _ = chunk.advise(Advice::PopulateWrite);
            chunk
        };
        if self.chunks.len() > 1 {
            self.ahead = thread::Builder::new().name("gpu history".into()).spawn(prepare).ok();
        }
    }
}

fn new_chunk() -> MmapMut {
    let layout = Layout::new::<[Page; CHUNK]>();
    let chunk = MmapMut::map_anon(layout.size()).unwrap_or_else(|_| handle_alloc_error(layout));
    // A refusal costs only time.
    let _ = chunk.advise(Advice::HugePage);
    chunk
}
