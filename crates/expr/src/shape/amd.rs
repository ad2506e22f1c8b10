//! How clang returns a value on AMD's GPUs.
//!
//! Each element of the value's LLVM type takes registers of its own, and so does each byte of the padding that LLVM's
//! alignments don't explain. The debug information has only the C++ type, so this lays it out again as clang does.

use lanedb_symbols::{Access, BaseLocation, CompositeKind, Encoding, Member, MemberLocation, Type, TypeKind};
use lanedb_target::Scalar;

use super::bit_fields::{BitField, access_units, older_access_units};
use crate::number::Numeric;
use crate::types::{MAX_NESTING, MAX_VISITS, TypeExt};

/// A value that needs more by clang's own count is returned through memory.
const MOST_REGISTERS: u64 = 16;

/// So is one for which the back end has too few.
const RETURN_REGISTERS: u64 = 32;

/// An aggregate of up to this size is returned as an integer.
const LARGEST_PACKED: u64 = 8;

/// From this version on an empty member is no element and only leaves a gap, and bit-fields are grouped in a new way.
const NEWER_CLANG: u32 = 19;

/// How a value comes back.
#[derive(PartialEq, Eq)]
pub(super) enum Passing {
    /// As these elements, in the order of their registers.
    Registers(Vec<Scalar>),
    /// Through memory whose address the caller passes.
    Memory,
}

/// How a function returns a `ty`. `None` if its layout can't be told.
pub(super) fn passing(ty: &Type) -> Option<Passing> {
    let size = ty.size()?;
    let sole = std::iter::successors(Some(ty.clone()), sole_part).take(MAX_NESTING).last()?;
    let is_open = |member: &Member| matches!(member.ty.class(), TypeKind::Array { count: None, .. });
    match sole.class() {
        _ if ty.is_passed_by_reference() || ty.members().last().is_some_and(is_open) || size > 4 * RETURN_REGISTERS => {
            return Some(Passing::Memory);
        }
        // It is not packed, as a target takes all else of its size to be.
        TypeKind::Array { element, vector: true, .. } if element.stride() == 1 && size <= LARGEST_PACKED => {
            return None;
        }
        _ if size <= LARGEST_PACKED => return Some(Passing::Registers(vec![Scalar { offset: 0, size, float: false }])),
        _ => {}
    }
    let lowered = |constructors_count| {
        let layout = Lowering { constructors_count, visits: 0 }.layout(ty, 0)?;
        let used = layout.elements.iter().rposition(|element| !element.is_padding)?;
        let total: u64 = layout.elements.iter().map(|element| element.scalar.size.div_ceil(4)).sum();
        Some(match total <= RETURN_REGISTERS && (!ty.is_composite() || layout.counted <= MOST_REGISTERS) {
            true => Passing::Registers(layout.elements[..=used].iter().map(|element| element.scalar).collect()),
            false => Passing::Memory,
        })
    };
    // A class that can't be laid out as plain data is none.
    let plain = lowered(false);
    lowered(true).filter(|passing| plain.is_none_or(|plain| plain == *passing))
}

/// The one thing that fills a struct or an array.
fn sole_part(ty: &Type) -> Option<Type> {
    let parts = match ty.class() {
        TypeKind::Array { element, vector: false, .. } => vec![element],
        _ => ty.bases().into_iter().map(|base| base.ty).chain(fields(ty).map(|member| member.ty)).collect(),
    };
    <[Type; 1]>::try_from(parts).ok().map(|[part]| part).filter(|part| part.size() == ty.size())
}

fn fields(ty: &Type) -> impl Iterator<Item = Member> + use<> {
    ty.members().into_iter().filter(|member| !matches!(member.place, MemberLocation::Static(_)))
}

fn is_newer_clang(ty: &Type) -> bool {
    ty.clang_version().is_none_or(|version| version >= NEWER_CLANG)
}

/// The integers and arrays of bytes that hold the bit-fields of `ty`, each with its offset. `None` where they depend on
/// unnamed bit-fields, which the debug information leaves out.
fn bit_field_parts(ty: &Type, is_plain: bool) -> Option<Vec<(u64, Layout)>> {
    let (members, size) = (fields(ty).collect::<Vec<_>>(), ty.size()?);
    let is_union = matches!(ty.class(), TypeKind::Composite(CompositeKind::Union));
    // Nothing says that a struct is packed, but that its members are not where their types would put them.
    let is_misplaced = |member: &Member| match member.place {
        MemberLocation::Offset(offset) => !offset.is_multiple_of(member.ty.alignment()),
        MemberLocation::Bits { offset, size } => crosses_unit(offset, size, &member.ty),
        MemberLocation::Static(_) => false,
    };
    let is_packed = !size.is_multiple_of(ty.alignment()) || members.iter().any(is_misplaced);
    let alignment = if is_packed { 1 } else { ty.alignment() };
    let separators = ty.bit_field_separators();
    let (mut units, mut run, mut end) = (Vec::new(), Vec::new(), None);
    for member in members.iter().map(Some).chain([None]) {
        let run_end = run.last().map(|last: &BitField| last.bits.end.div_ceil(8));
        let (limit, padded_to) = match member.map(|member| (member, &member.place)) {
            Some((member, &MemberLocation::Bits { offset, size: width })) => {
                let bits = offset..offset.checked_add(width).filter(|&end| end <= 8 * size)?;
                if is_union {
                    units.extend(access_units(&[BitField { bits, is_named: true }], size, 8));
                    continue;
                }
                // A field that would have fitted earlier follows an unnamed one.
                let gap = end.unwrap_or(if ty.bases().is_empty() { 0 } else { offset })..offset;
                if separators.contains(&offset) {
                    run.push(BitField { bits: offset..offset, is_named: false });
                } else if !gap.is_empty() && (is_packed || !crosses_unit(gap.start, width, &member.ty)) {
                    (!run.is_empty() || gap.end - gap.start < 8).then_some(())?;
                    run.push(BitField { bits: gap, is_named: false });
                }
                end = Some(bits.end);
                run.push(BitField { bits, is_named: true });
                continue;
            }
            Some((member, &MemberLocation::Offset(offset))) => {
                end = Some(offset.checked_add(member.ty.size()?)?.checked_mul(8)?);
                (offset, member.ty.alignment().min(alignment))
            }
            _ if is_plain => (size, alignment),
            _ => (run_end.unwrap_or(0), 1),
        };
        run_end.is_none_or(|end| end.checked_next_multiple_of(padded_to) == Some(limit)).then_some(())?;
        let run = std::mem::take(&mut run);
        units.extend(match is_newer_clang(ty) {
            true => access_units(&run, limit, alignment),
            false => older_access_units(&run, limit),
        });
    }
    let part = |offset, size| (offset, Layout::number(size, false));
    let parts = units.into_iter().flat_map(|unit| match unit.is_clipped {
        true => (unit.offset..unit.offset + unit.size).map(|offset| part(offset, 1)).collect(),
        false => vec![part(unit.offset, unit.size)],
    });
    Some(parts.collect()).filter(|parts: &Vec<_>| parts.iter().all(|(_, part)| part.size <= 8))
}

/// Whether `width` bits from bit `offset` on lie in two aligned objects of type `ty`.
fn crosses_unit(offset: u64, width: u64, ty: &Type) -> bool {
    let unit = ty.stride().clamp(1, 16) * 8;
    (offset % unit).saturating_add(width) > unit
}

#[derive(Clone, Copy)]
struct Element {
    scalar: Scalar,
    is_padding: bool,
}

/// An LLVM type.
#[derive(Clone, Default)]
struct Layout {
    elements: Vec<Element>,
    size: u64,
    alignment: u64,
    /// Its size as a base. A class that derives from one that is not plain data may use the padding at its end.
    base_size: u64,
    is_plain: bool,
    /// The registers that clang expects it to take, which leaves out bases and padding.
    counted: u64,
}

impl Layout {
    fn number(size: u64, float: bool) -> Layout {
        let elements = vec![Element { scalar: Scalar { offset: 0, size, float }, is_padding: false }];
        Layout { elements, size, alignment: size.max(1), base_size: size, is_plain: true, counted: size.div_ceil(4) }
    }

    fn append(&mut self, offset: u64, part: &Layout) {
        let moved = |element: &Element| Element {
            scalar: Scalar { offset: offset + element.scalar.offset, ..element.scalar },
            ..*element
        };
        self.elements.extend(part.elements.iter().map(moved));
        self.size = offset + part.size;
    }

    /// Adds bytes up to `offset`, unless `alignment` leads there by itself.
    fn pad(&mut self, offset: u64, alignment: u64) {
        if self.size.next_multiple_of(alignment) != offset {
            let byte = |offset| Element { scalar: Scalar { offset, size: 1, float: false }, is_padding: true };
            self.elements.extend((self.size..offset).map(byte));
        }
        self.size = offset;
    }

    fn is_empty(&self) -> bool {
        self.elements.iter().all(|element| element.is_padding)
    }
}

struct Lowering {
    /// Whether a constructor keeps a class from being plain data. One that is defaulted doesn't, but looks the same.
    constructors_count: bool,
    visits: usize,
}

impl Lowering {
    fn layout(&mut self, ty: &Type, depth: usize) -> Option<Layout> {
        self.visits += 1;
        let size = ty.size().filter(|&size| size <= super::LARGEST_FLATTENED)?;
        match ty.class() {
            _ if depth == MAX_NESTING || self.visits > MAX_VISITS => None,
            TypeKind::Composite(_) => self.record(ty, size, depth + 1),
            TypeKind::Array { element, count, vector } => {
                let element = self.layout(&element, depth + 1).filter(|element| element.size > 0)?;
                let count = count.filter(|&count| count <= size / element.size)?;
                let mut array = Layout { elements: Vec::new(), ..element.clone() };
                if vector && element.size == 2 {
                    array.append(0, &Layout::number(2 * count, false));
                } else {
                    (0..count).for_each(|index| array.append(index * element.size, &element));
                }
                let (alignment, counted) = match vector {
                    true => (size.max(1), if element.size == 2 { count.div_ceil(2) } else { count * element.counted }),
                    false => (element.alignment, size.div_ceil(4)),
                };
                Some(Layout { size, alignment, base_size: size, counted, ..array })
            }
            TypeKind::Base(Encoding::Complex) => {
                let (part, mut pair) = (Layout::number(size / 2, true), Layout::number(size / 2, true));
                pair.append(size / 2, &part);
                Some(Layout { base_size: size, counted: size.div_ceil(4), ..pair })
            }
            kind => Some(Layout {
                is_plain: !matches!(kind, TypeKind::Reference { .. }),
                ..Layout::number(size, matches!(Numeric::of(ty), Some(Numeric::Float(_))))
            }),
        }
    }

    fn record(&mut self, ty: &Type, size: u64, depth: usize) -> Option<Layout> {
        let is_constructor = |name: &str| ty.own_name().as_deref() == name.split('<').next() || name == "operator=";
        let constructs = self.constructors_count && ty.methods().iter().any(|method| is_constructor(&method.name));
        let mut is_plain = !constructs && ty.bases().is_empty();
        let (mut parts, mut counted, mut end) = (Vec::new(), ty.bit_field_separators().len() as u64, 0);
        for base in ty.bases() {
            let BaseLocation::Offset(offset) = base.place else { return None };
            let mut layout = self.layout(&base.ty, depth)?;
            layout.elements.retain(|element| element.scalar.offset < layout.base_size);
            parts.extend((!layout.is_empty()).then_some((offset, Layout { size: layout.base_size, ..layout })));
        }
        for member in fields(ty) {
            let layout = self.layout(&member.ty, depth)?;
            (is_plain, counted) =
                (is_plain && layout.is_plain && member.access == Access::Public, counted + layout.counted);
            match member.place {
                MemberLocation::Offset(offset) if layout.is_empty() && is_newer_clang(ty) => {
                    end = end.max(offset.checked_add(layout.size)?);
                }
                MemberLocation::Offset(offset) => parts.push((offset, layout)),
                MemberLocation::Bits { .. } | MemberLocation::Static(_) => {}
            }
        }
        parts.extend(bit_field_parts(ty, is_plain)?);
        if matches!(ty.class(), TypeKind::Composite(CompositeKind::Union)) {
            // LLVM has no unions, so the member that needs the most alignment, then the largest, stands for all.
            parts = Vec::from_iter(parts.into_iter().rev().max_by_key(|(_, part)| (part.alignment, part.size)));
            let stored = parts.first().map_or(0, |(_, part)| part.elements.iter().map(|it| it.scalar.size).sum());
            fields(ty).all(|member| member.ty.stride() <= stored).then_some(())?;
        }
        parts.sort_by_key(|(offset, _)| *offset);
        let end = end.max(parts.last().map_or(Some(0), |(offset, part)| offset.checked_add(part.size))?);
        let base_size = if is_plain { size } else { end };
        let natural = parts.iter().map(|(_, part)| part.alignment).max().unwrap_or(1);
        let misaligned = parts.iter().any(|(offset, part)| offset % part.alignment != 0);
        let is_packed = misaligned || !size.is_multiple_of(natural) || !base_size.is_multiple_of(natural);
        let alignment = if is_packed { 1 } else { natural };
        let mut record = Layout { alignment, base_size, is_plain, counted, ..Layout::default() };
        for (offset, part) in &parts {
            (record.size <= *offset && end <= size).then_some(())?;
            record.pad(*offset, part.alignment.min(alignment));
            record.append(*offset, part);
        }
        record.pad(size, alignment);
        Some(record)
    }
}
