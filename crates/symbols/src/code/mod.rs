//! Machine code, read for what debug information leaves out.

pub(crate) mod amd;
mod flow;
pub(crate) mod nvidia;
pub(crate) mod stack_stores;
pub(crate) mod x86;

use std::ops::Range;

pub(crate) use self::flow::FlowGraph;
use crate::elf::Elf;

/// Longer code is not looked into.
const LONGEST: u64 = 4 << 20;

fn bytes(elf: &Elf, range: &Range<u64>) -> Option<Vec<u8>> {
    let mut code = vec![0; range.end.checked_sub(range.start).filter(|length| *length <= LONGEST)? as usize];
    elf.read(range.start, &mut code).map(|()| code)
}
