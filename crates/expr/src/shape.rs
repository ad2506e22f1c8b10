//! Types as calling conventions see them.

use lanedb_symbols::{BasePlace, CompositeKind, Encoding, Language, Member, MemberPlace, Type, TypeKind};
use lanedb_target::{Scalar, Shape};

use crate::number::Numeric;
use crate::types::{MAX_VISITS, Primitive, TypeExt};

/// As much of `ty` as a calling convention looks at.
pub fn shape(ty: &Type) -> Shape {
    const LARGEST_FLATTENED: u64 = 256;
    let size = ty.size().unwrap_or(0);
    let aggregate = matches!(ty.class(), TypeKind::Composite(_) | TypeKind::Array { .. });
    let mut scalars = Vec::new();
    let mut pending = if size <= LARGEST_FLATTENED { vec![(ty.clone(), 0)] } else { Vec::new() };
    for _ in 0..MAX_VISITS {
        let Some((part, offset)) = pending.pop() else { break };
        let size = part.size().unwrap_or(0);
        match part.class() {
            _ if size == 0 || offset >= LARGEST_FLATTENED => {}
            TypeKind::Array { element, count, .. } => {
                let starts = (0..count.unwrap_or(0).min(LARGEST_FLATTENED)).map(|n| n.saturating_mul(element.stride()));
                pending.extend(starts.map(|start| (element.clone(), offset.saturating_add(start))));
            }
            // Compilers keep such a union as the integer, and so does every calling convention.
            TypeKind::Composite(CompositeKind::Union)
                if parts(&part).any(|(member, _)| is_integer_of(&member, size)) =>
            {
                scalars.push(Scalar { offset, size, float: false });
            }
            TypeKind::Composite(_) => {
                pending.extend(parts(&part).chain(filler(&part)).map(|(ty, start)| (ty, offset.saturating_add(start))));
            }
            TypeKind::Base(Encoding::Complex) => {
                scalars.extend([offset, offset + size / 2].map(|offset| Scalar {
                    offset,
                    size: size / 2,
                    float: true,
                }));
            }
            _ => scalars.push(Scalar { offset, size, float: matches!(Numeric::of(&part), Some(Numeric::Float(_))) }),
        }
    }
    scalars.sort_by_key(|scalar| scalar.offset);
    scalars.dedup();
    // In GPU code a struct that ends in an array of unknown length is passed by address too.
    let is_open = |member: &Member| matches!(member.ty.class(), TypeKind::Array { count: None, .. });
    let open_ended = ty.language() == Language::Hip && ty.members().last().is_some_and(is_open);
    Shape { size, aggregate, by_reference: ty.is_passed_by_reference() || open_ended, scalars }
}

fn is_integer_of(ty: &Type, size: u64) -> bool {
    ty.size() == Some(size) && matches!(Numeric::of(ty), Some(Numeric::Integer { .. }))
}

/// The bases and members that lie at fixed offsets. A bit-field counts as the whole unit of its type that it starts in.
fn parts(ty: &Type) -> impl Iterator<Item = (Type, u64)> {
    let bases = ty.bases().into_iter().filter_map(|base| match base.place {
        BasePlace::Offset(offset) => Some((base.ty, offset)),
        BasePlace::Virtual { .. } => None,
    });
    bases.chain(ty.members().into_iter().filter_map(|member| match member.place {
        MemberPlace::Offset(offset) => Some((member.ty, offset)),
        MemberPlace::Bits { offset, .. } => {
            let unit = member.ty.stride().max(1);
            Some((member.ty, offset / 8 / unit * unit))
        }
        MemberPlace::Static(_) => None,
    }))
}

/// The bytes that LLVM puts in place of a struct's empty members. On a GPU each takes a register of its own.
fn filler(ty: &Type) -> Vec<(Type, u64)> {
    /// From this version on an empty member leaves a gap, which is filled unless alignment explains it.
    const LEAVES_GAP: u32 = 19;
    if ty.language() != Language::Hip {
        return Vec::new();
    }
    let is_empty = |ty: &Type| ty.is_composite() && parts(ty).next().is_none();
    let (empty, solid): (Vec<_>, Vec<_>) = parts(ty).skip(ty.bases().len()).partition(|(ty, _)| is_empty(ty));
    let bytes = empty.into_iter().flat_map(|(_, offset)| {
        let next = solid.iter().find(|(_, start)| *start > offset);
        let (alignment, end) = next.map_or((ty.alignment(), ty.stride()), |(next, start)| (next.alignment(), *start));
        match ty.clang_version() {
            Some(..LEAVES_GAP) => offset..offset.saturating_add(1),
            _ if offset.checked_next_multiple_of(alignment) == Some(end) => offset..offset,
            _ => offset..end,
        }
    });
    bytes.take(MAX_VISITS).map(|offset| (Primitive::UnsignedChar.ty(), offset)).collect()
}
