//! Makes the device library ask the host for every block of `malloc`, so that the checker knows each one's bounds.
//!
//! The library carves small blocks from slabs of its own, side by side, and reuses them at once. It gets a block of
//! more than 3,072 bytes by a hostcall, and frees any address that starts a page by another. So it is enough that every
//! size looks huge to its allocator, which compilers keep a function of its own.

use std::sync::Arc;

use lanedb_amdgcn::Generation;

use super::elf::Elf;

/// The function behind `malloc` and `new`.
const ALLOCATOR: &str = "__ockl_dm_alloc";

/// What is added to each size.
pub(crate) const BLOCK_MARK: u64 = 1 << 62;

/// The wait that every function starts with, which this GPU has no need of, and `v_or_b32 v1, 2.0, v1` to put in its
/// place. The size is in `v[0:1]`, and the bits of 2.0 are the upper half of [`BLOCK_MARK`].
fn replacement(generation: Generation) -> [u32; 2] {
    match generation {
        Generation::Gfx9 => [0xbf8c_0000, 0x2802_02f4],
        Generation::Gfx10 => [0xbf8c_0000, 0x3802_02f4],
        Generation::Gfx11 => [0xbf89_0000, 0x3802_02f4],
        Generation::Gfx12 => [0xbfc8_0000, 0x3802_02f4],
    }
}

/// A copy of the code object with its allocator changed, if it has one. Only what is run comes from that copy.
pub(super) fn asking_host_for_blocks(elf: &Elf<'_>, image: &[u8]) -> Option<Arc<[u8]>> {
    let (before, rest) = image.split_at_checked(elf.file_offset_of(ALLOCATOR)?)?;
    let [wait, mark_size] = replacement(elf.target.chip.generation()).map(u32::to_le_bytes);
    Some([before, &mark_size, rest.strip_prefix(&wait)?].concat().into())
}
