//! Where a struct's members lie, as `ptype /o` shows it.

use lanedb_expr::TypeExt;
use lanedb_symbols::{CompositeKind, Member, MemberLocation, Type, TypeKind};

use crate::types::heading;
use crate::{declaration, escape, type_definition};

/// The width of the column of offsets and sizes.
const MARGIN: usize = 27;
const DEEPEST: usize = 16;
const LONGEST: usize = 1 << 20;

/// The definition of `ty` with the offset and size of each member, and the holes between them.
pub fn type_layout(ty: &Type) -> String {
    if !ty.is_composite() {
        return format!("type = {}", type_definition(ty));
    }
    let mut text = "/* offset      |    size */  type = ".to_owned();
    write_composite(&mut text, &ty.stripped(), 0, 1);
    text + &format!("{:1$}}}", "", MARGIN + 2)
}

/// Writes all of a definition but its closing brace. `start` is its offset in the outermost struct.
fn write_composite(text: &mut String, ty: &Type, start: u64, depth: usize) {
    let is_union = matches!(ty.kind(), TypeKind::Composite(CompositeKind::Union));
    let indent = " ".repeat(4 * depth);
    *text += &format!("{} {{\n", heading(ty));
    // Where the last member ended, in bits. What comes before the first member belongs to the bases.
    let mut end = None;
    for member in ty.members().into_iter().filter(|member| !member.artificial) {
        let size = member.ty.stride();
        let (first, bits, offset) = match member.place {
            MemberLocation::Offset(offset) => {
                (offset.saturating_mul(8), size.saturating_mul(8), format!("{:6}     ", start.wrapping_add(offset)))
            }
            MemberLocation::Bits { offset, size } => {
                (offset, size, format!("{:6}:{:2}  ", start.wrapping_add(offset / 8), offset % 8))
            }
            MemberLocation::Static(_) => {
                *text += &format!("{:MARGIN$}{indent}static {};\n", "", declare(&member));
                continue;
            }
        };
        if is_union {
            *text += &format!("/*                {size:6} */{indent}");
        } else {
            write_gap(text, end.replace(first.saturating_add(bits)), first, "hole");
            *text += &format!("/* {offset} |  {size:6} */{indent}");
        }
        write_member(text, &member, start.wrapping_add(first / 8), depth);
    }
    write_gap(text, end, ty.stride().saturating_mul(8), "padding");
    *text += &format!("\n{:MARGIN$}{indent}/* total size (bytes): {:4} */\n", "", ty.stride());
}

fn write_member(text: &mut String, member: &Member, start: u64, depth: usize) {
    if matches!(member.ty.kind(), TypeKind::Composite(_)) && depth < DEEPEST && text.len() < LONGEST {
        write_composite(text, &member.ty, start, depth + 1);
        let name = member.name.as_ref().map(|name| format!(" {}", escape(name))).unwrap_or_default();
        *text += &format!("{:1$}}}{name};\n", "", MARGIN + 4 * depth);
    } else if let MemberLocation::Bits { size, .. } = member.place {
        *text += &format!("{} : {size};\n", declare(member));
    } else {
        *text += &format!("{};\n", declare(member));
    }
}

fn declare(member: &Member) -> String {
    let name = member.name.as_deref().unwrap_or_default();
    match member.ty.kind() {
        TypeKind::Enum { .. } if member.ty.name().is_none() => {
            format!("{} {}", type_definition(&member.ty), escape(name))
        }
        _ => declaration(&member.ty, name),
    }
}

fn write_gap(text: &mut String, from: Option<u64>, to: u64, what: &str) {
    let bits = from.map_or(0, |from| to.saturating_sub(from));
    for (count, unit) in [(bits % 8, "bit"), (bits / 8, "byte")].into_iter().filter(|&(count, _)| count > 0) {
        *text += &format!("/* XXX {count:2}-{:14} */\n", format!("{unit} {what}"));
    }
}
