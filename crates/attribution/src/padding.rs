//! The bytes of a type that a correct program may copy without ever having written them.

use std::ops::Range;

use lanedb_symbols::{BaseLocation, CompositeKind, MemberLocation, Type, TypeKind};
use lanedb_target::Padding;

/// Any byte of a larger struct is taken to be padding, and so is a member that is nested deeper.
const LARGEST: u64 = 4096;
const DEEPEST: u32 = 16;
/// The most members and elements that are looked at in one type.
const MOST_PARTS: u32 = 1 << 16;

pub fn of(ty: &Type) -> Padding {
    let inner = |ty: &Type| match ty.kind() {
        TypeKind::Array { element, vector: false, .. } if element.size() != Some(1) => Some(element.stripped()),
        _ => None,
    };
    let element = std::iter::successors(Some(ty.stripped()), inner).take(DEEPEST as usize).last();
    let Some((element, size)) =
        element.and_then(|it| it.size().filter(|size| (1..=LARGEST).contains(size)).map(|size| (it, size)))
    else {
        return Padding::ANYWHERE;
    };
    let mut is_data = vec![false; size as usize];
    mark_data(&element, &mut is_data, DEEPEST, &mut { MOST_PARTS });
    let mut ranges: Vec<Range<u64>> = Vec::new();
    for offset in (0..size).filter(|&offset| !is_data[offset as usize]) {
        match ranges.last_mut() {
            Some(last) if last.end == offset => last.end += 1,
            _ => ranges.push(offset..offset + 1),
        }
    }
    Padding { period: size, ranges: ranges.into() }
}

/// Marks the bytes that every value of the type has data in. Bit-fields may leave bits over, and an array of bytes may
/// be the storage of anything.
fn mark_data(ty: &Type, bytes: &mut [bool], depth: u32, parts: &mut u32) {
    let (ty, Some(depth), Some(left)) = (ty.stripped(), depth.checked_sub(1), parts.checked_sub(1)) else { return };
    *parts = left;
    let mut mark_at = |ty: &Type, bytes: &mut [bool], offset: u64| {
        let range = ty.size().map(|size| offset as usize..offset.saturating_add(size) as usize);
        range.and_then(|range| bytes.get_mut(range)).into_iter().for_each(|part| mark_data(ty, part, depth, parts));
    };
    match ty.kind() {
        TypeKind::Array { element, count, .. } => {
            let size = element.size().filter(|&size| size > 1).unwrap_or(u64::MAX);
            (0..count.unwrap_or(0).min(bytes.len() as u64 / size))
                .for_each(|index| mark_at(&element, bytes, index * size));
        }
        TypeKind::Composite(CompositeKind::Union) => {
            let members: Vec<_> =
                ty.members().into_iter().filter(|member| !matches!(member.place, MemberLocation::Static(_))).collect();
            bytes.fill(!members.is_empty());
            for member in members {
                let mut own = vec![false; bytes.len()];
                if let MemberLocation::Offset(offset) = member.place {
                    mark_at(&member.ty, &mut own, offset);
                }
                bytes.iter_mut().zip(own).for_each(|(all, own)| *all &= own);
            }
        }
        TypeKind::Composite(_) => {
            for base in ty.bases() {
                if let BaseLocation::Offset(offset) = base.place {
                    mark_at(&base.ty, bytes, offset);
                }
            }
            for member in ty.members() {
                if let MemberLocation::Offset(offset) = member.place {
                    mark_at(&member.ty, bytes, offset);
                }
            }
        }
        _ => bytes.fill(true),
    }
}
