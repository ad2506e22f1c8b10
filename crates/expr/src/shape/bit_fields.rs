//! How clang groups adjacent bit-fields into the integers that it loads and stores, which it calls access units.

use std::ops::Range;

/// Bit-fields are merged only into units that fit one of AMD's registers.
const REGISTER_SIZE: u64 = 4;

/// A bit-field. One of no bits separates its neighbours.
pub(super) struct BitField {
    pub bits: Range<u64>,
    /// False for a field that only pads.
    pub is_named: bool,
}

#[derive(Clone, Copy)]
pub(super) struct AccessUnit {
    pub offset: u64,
    pub size: u64,
    /// Whether it is an array of bytes, because an integer that holds it would be too long or misaligned.
    pub is_clipped: bool,
}

/// The units of a run of `fields` from clang 19 on. What follows the run starts at byte `limit`, and the struct has
/// this `alignment`.
pub(super) fn access_units(mut fields: &[BitField], limit: u64, alignment: u64) -> Vec<AccessUnit> {
    let mut units = Vec::new();
    while !fields.is_empty() {
        let (unit, count) = first_unit(fields, limit, alignment);
        units.extend(Some(unit).filter(|unit| unit.size > 0));
        fields = &fields[count..];
    }
    units
}

/// The longest unit that starts with the first of `fields`, and how many of them it holds.
fn first_unit(fields: &[BitField], limit: u64, alignment: u64) -> (AccessUnit, usize) {
    let offset = fields[0].bits.start / 8;
    // Fields that share a byte can't be parted.
    let mut ends =
        (1..=fields.len()).filter(|&end| fields.get(end).is_none_or(|next| next.bits.start % 8 == 0)).peekable();
    let size_up_to = |end: usize| fields[end - 1].bits.end.div_ceil(8).saturating_sub(offset);
    let least = ends.peek().copied().unwrap_or(fields.len());
    let size = size_up_to(least);
    let mut best = (AccessUnit { offset, size, is_clipped: !size.is_power_of_two() }, least);
    for end in ends.take_while(|_| size > 0) {
        let integer = size_up_to(end).next_power_of_two();
        let needed = integer.min(8);
        if (end != least && integer > REGISTER_SIZE) || needed > alignment || !offset.is_multiple_of(needed) {
            break;
        }
        let next = fields[end..].iter().find(|field| field.is_named).map_or(limit, |field| field.bits.start / 8);
        if offset + integer <= next {
            best = (AccessUnit { offset, size: integer, is_clipped: false }, end);
        }
        if fields.get(end).is_none_or(|next| next.bits.is_empty()) {
            break;
        }
    }
    best
}

/// The units before clang 19, which made one of all fields that touch.
pub(super) fn older_access_units(fields: &[BitField], limit: u64) -> Vec<AccessUnit> {
    let runs = fields.chunk_by(|before, after| before.bits.end == after.bits.start && !after.bits.is_empty());
    let bytes = runs.map(|run| run[0].bits.start / 8..run[run.len() - 1].bits.end.div_ceil(8));
    let mut bytes = bytes.filter(|bytes| !bytes.is_empty()).peekable();
    let next = || {
        let Range { start: offset, end } = bytes.next()?;
        let integer = (end - offset).next_power_of_two();
        let is_clipped = offset + integer > bytes.peek().map_or(limit, |next| next.start);
        Some(AccessUnit { offset, size: if is_clipped { end - offset } else { integer }, is_clipped })
    };
    std::iter::from_fn(next).collect()
}
