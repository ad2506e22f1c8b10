//! What each page of global memory held at the start of the intervals that changed it.

use rustc_hash::FxHashMap;

use super::Page;
use super::copies::{Contents, Copies};
use super::versions::Versions;

#[derive(Default)]
pub(super) struct Pages {
    /// Those of the intervals that have ended.
    versions: Versions<Contents>,
    /// Those of the last interval.
    fresh: FxHashMap<u64, Contents>,
    copies: Copies,
}

impl Pages {
    /// A page at the start of `interval`, unless it hasn't changed since.
    pub fn at(&self, page: u64, interval: u64) -> Option<Page> {
        let contents = self.versions.at(page, interval).or_else(|| self.fresh.get(&page))?;
        Some(self.copies.get(*contents))
    }

    /// Keeps what `read` puts in place as the last interval's version of a page, unless it has one. Gives the bytes
    /// that a new one takes.
    pub fn keep(&mut self, page: u64, read: impl FnOnce(&mut Page) -> bool) -> Option<u64> {
        if self.fresh.contains_key(&page) {
            return None;
        }
        let contents = self.copies.add(read)?;
        self.fresh.insert(page, contents);
        Some(contents.size())
    }

    /// Ends the last interval, which has this `number` and has kept `pages` in that order. A copy that `is_current` is
    /// dropped, so a kernel that writes what was there costs no memory. Gives the bytes that this frees.
    pub fn seal(&mut self, number: u64, pages: &[u64], is_current: impl Fn(u64, &Page) -> bool) -> u64 {
        let (mut vacant, mut freed) = (None, 0);
        for &page in pages {
            let Some(mut contents) = self.fresh.remove(&page) else { continue };
            if let Contents::Copied(copy) = &mut contents {
                if is_current(page, self.copies.page(*copy)) {
                    vacant.get_or_insert(*copy);
                    freed += contents.size();
                    continue;
                }
                if let Some(vacant) = &mut vacant {
                    self.copies.shift(*copy, *vacant);
                    (*copy, *vacant) = (*vacant, *vacant + 1);
                }
            }
            self.versions.push(page, number, contents);
        }
        self.copies.drop_from(vacant.unwrap_or(self.copies.next()));
        freed
    }

    /// Forgets the oldest interval, which has this `number` and has kept `pages`.
    pub fn drop_oldest(&mut self, number: u64, pages: &[u64]) {
        for &page in pages {
            if let Some(Contents::Copied(copy)) = self.versions.drop_oldest(page, number) {
                self.copies.drop_before(copy + 1);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(mark: u64) -> Page {
        let mut page = [7; _];
        page[100..108].copy_from_slice(&mark.to_le_bytes());
        page
    }

    fn keep(pages: &mut Pages, page: u64, bytes: Page) -> Option<u64> {
        pages.keep(page, |copy| {
            *copy = bytes;
            true
        })
    }

    #[test]
    fn versions_outlast_the_unchanged_and_older_ones_whose_room_they_take() {
        let (mut pages, all) = (Pages::default(), Vec::from_iter(0..1500));
        let is_unchanged = |page: u64, interval: u64| (page + interval).is_multiple_of(3);
        for interval in 0..9 {
            all.iter().for_each(|&page| assert!(keep(&mut pages, page, bytes(interval << 32 | page)).is_some()));
            assert_eq!(keep(&mut pages, 5, bytes(0)), None);
            let freed = pages.seal(interval, &all, |page, _| is_unchanged(page, interval));
            assert_eq!(freed, 500 * size_of::<Page>() as u64);
            let Some(oldest) = interval.checked_sub(2) else { continue };
            for &page in &all {
                let source = oldest + u64::from(is_unchanged(page, oldest));
                assert_eq!(pages.at(page, oldest), Some(bytes(source << 32 | page)));
            }
            pages.drop_oldest(oldest, &all);
        }
    }

    #[test]
    fn a_filled_page_takes_no_room() {
        let (mut pages, filled) = (Pages::default(), std::array::from_fn(|at| at as u8 % 4));
        assert_eq!((keep(&mut pages, 3, filled), pages.at(3, 0)), (Some(0), Some(filled)));
    }
}
