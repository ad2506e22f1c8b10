//! Types as calling conventions see them.

mod amd;
mod bit_fields;

use lanedb_symbols::{BaseLocation, CompositeKind, Encoding, Language, MemberLocation, Type, TypeKind};
use lanedb_target::{Scalar, Shape};

use self::amd::Passing;
use crate::number::Numeric;
use crate::types::{MAX_VISITS, TypeExt};

const LARGEST_FLATTENED: u64 = 256;

/// As much of `ty` as a calling convention looks at.
pub fn shape(ty: &Type) -> Shape {
    let size = ty.size().unwrap_or(0);
    let aggregate = matches!(ty.class(), TypeKind::Composite(_) | TypeKind::Array { .. });
    let by_reference = ty.is_passed_by_reference();
    if aggregate && ty.language() == Language::Hip {
        let scalars = if let Some(Passing::Registers(scalars)) = amd::passing(ty) { Some(scalars) } else { None };
        return Shape {
            size,
            aggregate,
            by_reference: by_reference || scalars.is_none(),
            scalars: scalars.unwrap_or_default(),
        };
    }
    Shape { size, aggregate, by_reference, scalars: scalars(ty, size) }
}

/// Whether a function for one of AMD's GPUs is sure to return a `ty` through memory that its caller provides.
pub fn is_returned_in_memory(ty: &Type) -> bool {
    ty.language() == Language::Hip && ty.is_composite() && amd::passing(ty) == Some(Passing::Memory)
}

/// The numbers and pointers in `ty`, which has `size` bytes.
fn scalars(ty: &Type, size: u64) -> Vec<Scalar> {
    let mut scalars = Vec::new();
    let mut pending = if size <= LARGEST_FLATTENED { vec![(ty.clone(), 0)] } else { Vec::new() };
    for _ in 0..MAX_VISITS {
        let Some((part, offset)) = pending.pop() else { break };
        pending.truncate(MAX_VISITS);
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
                pending.extend(parts(&part).map(|(ty, start)| (ty, offset.saturating_add(start))));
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
    scalars
}

fn is_integer_of(ty: &Type, size: u64) -> bool {
    ty.size() == Some(size) && matches!(Numeric::of(ty), Some(Numeric::Integer { .. }))
}

/// The bases and members that lie at fixed offsets. A bit-field counts as the whole unit of its type that it starts in.
fn parts(ty: &Type) -> impl Iterator<Item = (Type, u64)> {
    let bases = ty.bases().into_iter().filter_map(|base| match base.place {
        BaseLocation::Offset(offset) => Some((base.ty, offset)),
        BaseLocation::Virtual { .. } => None,
    });
    bases.chain(ty.members().into_iter().filter_map(|member| match member.place {
        MemberLocation::Offset(offset) => Some((member.ty, offset)),
        MemberLocation::Bits { offset, .. } => {
            let unit = member.ty.stride().max(1);
            Some((member.ty, offset / 8 / unit * unit))
        }
        MemberLocation::Static(_) => None,
    }))
}
