//! How clang returns a value on AMD's GPUs.
//!
//! Each element of the value's LLVM type takes registers of its own, and so does each byte of the padding that LLVM's
//! alignments don't explain. The debug information has only the C++ type, so this lays it out again as clang does.

use lanedb_symbols::{Access, BasePlace, CompositeKind, Encoding, Member, MemberPlace, Type, TypeKind};
use lanedb_target::Scalar;

use crate::number::Numeric;
use crate::types::{MAX_NESTING, MAX_VISITS, TypeExt};

/// A value that needs more by clang's own count is returned through memory.
const MOST_REGISTERS: u64 = 16;

/// An aggregate of up to this size is returned as an integer.
const LARGEST_PACKED: u64 = 8;

/// From this version on an empty member is no element, and only leaves a gap.
const OMITS_EMPTY_MEMBERS: u32 = 19;

/// The elements of a returned `ty` that is small, in the order of their registers. `None` if it is returned through
/// memory, or its layout can't be told.
pub(super) fn elements(ty: &Type) -> Option<Vec<Scalar>> {
    let size = ty.size()?;
    let sole = std::iter::successors(Some(ty.clone()), sole_part).take(MAX_NESTING).last()?;
    let is_open = |member: &Member| matches!(member.ty.class(), TypeKind::Array { count: None, .. });
    match sole.class() {
        _ if ty.members().last().is_some_and(is_open) => return None,
        // It is not packed, as a target takes all else of its size to be.
        TypeKind::Array { element, vector: true, .. } if element.stride() == 1 && size <= LARGEST_PACKED => {
            return None;
        }
        _ if size <= LARGEST_PACKED => return Some(vec![Scalar { offset: 0, size, float: false }]),
        _ => {}
    }
    let lowered = |constructors_count| {
        let layout = Lowering { constructors_count, visits: 0 }.layout(ty, 0)?;
        let used = layout.elements.iter().rposition(|element| !element.is_padding)?;
        let total: u64 = layout.elements.iter().map(|element| element.scalar.size.div_ceil(4)).sum();
        let fits = total <= 2 * MOST_REGISTERS && (!ty.is_composite() || layout.counted <= MOST_REGISTERS);
        fits.then(|| layout.elements[..=used].iter().map(|element| element.scalar).collect::<Vec<_>>())
    };
    // A class that can't be laid out as plain data is none.
    let plain = lowered(false);
    lowered(true).filter(|elements| plain.is_none_or(|plain| plain == *elements))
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
    ty.members().into_iter().filter(|member| !matches!(member.place, MemberPlace::Static(_)))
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
        let (mut parts, mut bits, mut counted, mut end) = (Vec::new(), Vec::new(), 0, 0);
        for base in ty.bases() {
            let BasePlace::Offset(offset) = base.place else { return None };
            let mut layout = self.layout(&base.ty, depth)?;
            layout.elements.retain(|element| element.scalar.offset < layout.base_size);
            parts.extend((!layout.is_empty()).then_some((offset, Layout { size: layout.base_size, ..layout })));
        }
        for member in fields(ty) {
            let layout = self.layout(&member.ty, depth)?;
            (is_plain, counted) =
                (is_plain && layout.is_plain && member.access == Access::Public, counted + layout.counted);
            match member.place {
                MemberPlace::Bits { offset, size } => bits.push(offset..offset.checked_add(size)?),
                MemberPlace::Offset(offset)
                    if layout.is_empty() && ty.clang_version().is_none_or(|version| version >= OMITS_EMPTY_MEMBERS) =>
                {
                    end = end.max(offset.checked_add(layout.size)?);
                }
                MemberPlace::Offset(offset) => parts.push((offset, layout)),
                MemberPlace::Static(_) => {}
            }
        }
        for run in bits.chunk_by(|before, after| before.end == after.start && after.start % 32 != 0) {
            let (start, end) = (run[0].start, run[run.len() - 1].end);
            let unit = (end - start).div_ceil(8).checked_next_power_of_two().filter(|&unit| unit <= 8)?;
            // How clang stores any other run has changed from version to version.
            (start % (8 * unit.max(4)) == 0).then_some(())?;
            parts.push((start / 8, Layout::number(unit, false)));
        }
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
