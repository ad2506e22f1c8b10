//! Records a run, and shows it again as it was.
//!
//! The run is cut into *intervals* of a few milliseconds. Each keeps the order in which waves ran, and the contents
//! that a page or a group had before the interval first changed it. So a page at the start of an interval is its
//! first copy from then on, or the live page if there is none, and the state at any instruction is that plus a
//! replay of part of one interval. The [`Past`] is such a view beside the live state, which it never touches.

mod copies;
mod interval;
mod pages;
mod past;
mod recording;
mod replay;
mod search;
mod shadow;
mod versions;

pub(crate) use past::{Past, Sources};
pub(crate) use recording::Recording;
pub(crate) use replay::Replay;

use crate::memory::PAGE;

type Page = [u8; PAGE as usize];

/// The numbers of the pages that `size` bytes at `address` touch.
fn pages(address: u64, size: u64) -> std::ops::Range<u64> {
    address / PAGE..address.saturating_add(size).div_ceil(PAGE)
}
