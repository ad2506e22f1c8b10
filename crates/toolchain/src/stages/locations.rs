//! Rewrites clang's IR into what AMD's front end, which isn't packaged, would have given its back end.
//!
//! The two differ in how they say where a variable is. So the DWARF writer is AMD's, and its input is an imitation.

use std::borrow::Cow;
use std::collections::HashMap;

/// What clang 22 puts in attributes, and AMD's older LLVM doesn't know.
const UNKNOWN: [&str; 6] =
    [" nocreateundeforpoison", "+cube-insts,", "+cvt-pknorm-vop2-insts,", "+lerp-inst,", "+qsad-insts,", "+sad-insts,"];

/// What earlier lines said of the values that later ones name.
#[derive(Default)]
struct Known<'a> {
    /// The type of each of this function's stack slots.
    slots: HashMap<&'a str, &'a str>,
    /// The slot that each generic pointer is a cast of.
    casts: HashMap<&'a str, &'a str>,
    /// The address space and type of each global variable, by its debug entry.
    globals: HashMap<&'a str, (&'a str, &'a str)>,
}

pub fn for_amd(ir: &str) -> String {
    let (mut known, mut result) = (Known::default(), String::with_capacity(ir.len()));
    for line in ir.lines() {
        let rewritten = match line.as_bytes() {
            [b' ', ..] => known.instruction(line),
            [b'@', ..] => known.note_global(line).and(None),
            [b'!', ..] => known.metadata(line),
            [b'a', ..] => Some(attributes(line)),
            [b'd', b'e', b'f', ..] => {
                known.slots.clear();
                known.casts.clear();
                None
            }
            _ => None,
        };
        result += &rewritten.map_or(Cow::Borrowed(line), Cow::Owned);
        result.push('\n');
    }
    result
}

impl<'a> Known<'a> {
    fn instruction(&mut self, line: &'a str) -> Option<String> {
        let text = line.trim_start();
        if let Some(operands) = text.strip_prefix("#dbg_declare(ptr ") {
            return self.declaration(operands);
        }
        let (name, operation) = text.split_once(' ')?;
        if let Some(rest) = operation.strip_prefix("= alloca ") {
            self.slots.insert(name, leading_type(rest));
        } else if let Some(rest) = operation.strip_prefix("= addrspacecast ptr addrspace(5) ") {
            self.casts.insert(name, rest.split(' ').next()?);
        }
        None
    }

    fn declaration(&self, operands: &str) -> Option<String> {
        let (pointer, rest) = operands.split_once(',')?;
        let slot = match pointer.strip_prefix("addrspace(5) ") {
            Some(slot) => slot,
            None => self.casts.get(pointer).filter(|_| !rest.contains("DW_OP_deref"))?,
        };
        let (variable, after) = rest.split_once("!DIExpression(")?;
        let (operations, position) = after.split_once(')')?;
        let space =
            operations.strip_prefix("DW_OP_constu, ").and_then(|rest| rest.strip_suffix(", DW_OP_swap, DW_OP_xderef"));
        let is_plain = operations.is_empty() || space.is_some_and(|space| space.parse::<u32>().is_ok());
        let expression = match self.slots.get(slot) {
            Some(kind) if is_plain => location("5", kind),
            _ => format!("!DIExpression({operations})"),
        };
        Some(format!("    #dbg_declare(ptr addrspace(5) {slot},{variable}{expression}{position}"))
    }

    fn note_global(&mut self, line: &'a str) -> Option<()> {
        let (space, rest) = line.split_once(" addrspace(")?.1.split_once(") ")?;
        let rest = rest.strip_prefix("externally_initialized ").unwrap_or(rest);
        let rest = rest.strip_prefix("global ").or_else(|| rest.strip_prefix("constant "))?;
        let entry = rest.rsplit_once(", !dbg ")?.1.split([',', ' ']).next()?;
        self.globals.insert(entry, (space, leading_type(rest)));
        None
    }

    fn metadata(&self, line: &str) -> Option<String> {
        let (entry, node) = line.split_once(' ')?;
        if let Some(fields) = node.strip_prefix("= !DIGlobalVariableExpression(") {
            let ((space, kind), (variable, _)) = (self.globals.get(entry)?, fields.split_once(',')?);
            return Some(format!("{entry} = !DIGlobalVariableExpression({variable}, expr: {})", location(space, kind)));
        }
        if let Some((before, rest)) = line.split_once(", dataSize: ").filter(|_| node.starts_with("= !DIBasicType(")) {
            return Some(format!("{before}{}", rest.trim_start_matches(|it: char| it.is_ascii_digit())));
        }
        let is_derived = node.starts_with("= !DIDerivedType(") || node.starts_with("= distinct !DIDerivedType(");
        is_derived.then(|| line.replace("dwarfAddressSpace:", "addressSpace:"))
    }
}

/// AMD's expression for a value of type `kind` that a pointer into `space` points to.
fn location(space: &str, kind: &str) -> String {
    format!("!DIExpression(DIOpArg(0, ptr addrspace({space})), DIOpDeref({kind}))")
}

fn attributes(line: &str) -> String {
    let mut line = UNKNOWN.iter().fold(line.to_owned(), |line, unknown| line.replace(unknown, ""));
    while let Some(start) = line.find(", target_mem") {
        let end = line[start + 1..].find([',', ')']).map_or(line.len(), |length| start + 1 + length);
        line.replace_range(start..end, "");
    }
    line
}

/// The type that `text` starts with.
fn leading_type(text: &str) -> &str {
    let (mut depth, mut is_quoted) = (0, false);
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'[' | b'{' | b'<' | b'(' => depth += 1,
            b']' | b'}' | b'>' | b')' => depth -= 1,
            b',' | b' ' if depth == 0 && !text[index..].starts_with(" addrspace(") => return &text[..index],
            _ => {}
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::for_amd;

    #[test]
    fn locals_and_globals_get_their_spaces_and_types_and_strings_stay() {
        let ir = r#"@tile = addrspace(3) global [4 x i32] undef, align 4, !dbg !0
@text = addrspace(4) constant [40 x i8] c"dwarfAddressSpace: nocreateundeforpoison"
define void @f() {
  %1 = alloca %"struct.a<b, c>::operator>", align 4, addrspace(5)
  %2 = addrspacecast ptr addrspace(5) %1 to ptr
    #dbg_declare(ptr %2, !5, !DIExpression(DW_OP_constu, 1, DW_OP_swap, DW_OP_xderef), !6)
}
attributes #0 = { nocreateundeforpoison memory(read, target_mem0: none, target_mem1: none) }
!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
"#;
        let result = for_amd(ir);
        let lines: Vec<&str> = result.lines().collect();
        assert_eq!(Some(lines[1]), ir.lines().nth(1));
        let local = r#"!DIExpression(DIOpArg(0, ptr addrspace(5)), DIOpDeref(%"struct.a<b, c>::operator>"))"#;
        assert_eq!(lines[5], format!("    #dbg_declare(ptr addrspace(5) %1, !5, {local}, !6)"));
        assert_eq!(lines[7], "attributes #0 = { memory(read) }");
        assert!(lines[8].ends_with("expr: !DIExpression(DIOpArg(0, ptr addrspace(3)), DIOpDeref([4 x i32])))"));
    }
}
