//! The record of each kernel's `__shared__` variables that lanedb's compiler leaves.
//!
//! `toolchain/src/stages/shared_layout.rs` has its format.

use rustc_hash::FxHashMap;

/// The function that declares a variable, or nothing; its name; and its line.
pub(crate) type Declaration = (String, String, u32);

#[derive(Default)]
pub(crate) struct SharedLayout {
    /// Where the block of each kernel starts that has one.
    starts: FxHashMap<String, u64>,
    /// The blocks that have each variable, with where it is then. The common block has no name.
    places: FxHashMap<Declaration, Vec<(String, u64)>>,
}

impl SharedLayout {
    pub fn parse(section: &[u8]) -> Option<SharedLayout> {
        let mut layout = SharedLayout::default();
        for line in str::from_utf8(section).ok()?.strip_prefix("1\n")?.lines() {
            match line.split('\t').collect::<Vec<_>>()[..] {
                [kernel, start] => drop(layout.starts.insert(kernel.into(), start.parse().ok()?)),
                [kernel, start, function, name, line, offset] => {
                    let offset = start.parse::<u64>().ok()?.checked_add(offset.parse().ok()?)?;
                    let places = layout.places.entry((function.into(), name.into(), line.parse().ok()?));
                    places.or_default().push((kernel.into(), offset));
                }
                // Each object that was linked begins with its version.
                ["1"] => {}
                _ => return None,
            }
        }
        Some(layout)
    }

    /// Where a variable may be in the kernel with this name, or in any. `None` if no kernel has it.
    pub fn offsets(&self, variable: &Declaration, kernel: Option<&str>) -> Option<Vec<u64>> {
        let has_block = |block: &str| match kernel {
            Some(kernel) if block.is_empty() => self.starts.get(kernel) != Some(&0),
            _ => kernel.is_none_or(|kernel| kernel == block),
        };
        Some(
            self.places
                .get(variable)?
                .iter()
                .filter(|(block, _)| has_block(block))
                .map(|&(_, offset)| offset)
                .collect(),
        )
    }
}
