//! Records where each kernel has its `__shared__` variables, in a section that `symbols` reads.
//!
//! LLVM gathers them in blocks: one for each kernel, after a common one that several kernels may start with. DWARF has one
//! place for a variable, and AMD's back end gives its offset in some block. That is wrong for many kernels.
//!
//! The section is text. A line `1` gives the version, and each other line has these fields, with tabs between:
//! the kernel, or nothing for the common block; the block's offset; the function that declares the variable, if any;
//! its name; its line; and its offset in the block. A kernel's block has one line with no variable too.

use super::definitions::Definitions;

/// The pass that makes the blocks. The back end leaves them as they are.
pub const PASS: &std::ffi::CStr = c"amdgpu-lower-module-lds";

/// Whether `ir` has a shared variable with debug information.
pub fn is_needed(ir: &str) -> bool {
    ir.lines().any(|line| line.starts_with('@') && line.contains(" addrspace(3) global ") && line.contains(", !dbg "))
}

/// The assembly that makes the section, from the IR after [`PASS`].
pub fn section(ir: &str) -> String {
    let definitions = Definitions::of(ir);
    let lines = ir.lines().filter_map(|line| block(line, &definitions)).flatten();
    let bytes: String =
        std::iter::once("1".to_owned()).chain(lines).map(|line| format!(".ascii \"{line}\\n\"\n")).collect();
    format!(".pushsection .debug_lanedb_shared, \"\", @progbits\n{bytes}.popsection\n")
}

/// The lines for a global that is a block.
fn block(global: &str, definitions: &Definitions<'_>) -> Option<Vec<String>> {
    let (name, rest) = global.strip_prefix('@')?.split_once(" = ")?;
    let kernel = match name.trim_matches('"').strip_prefix("llvm.amdgcn.")?.strip_suffix(".lds")? {
        "module" => "",
        other => other.strip_prefix("kernel.")?,
    };
    let start = definitions.field(rest.split_once("!absolute_symbol ")?.1.split(',').next()?, "i32 ")?;
    let entries = rest.split(", ").filter_map(|part| variable(part.strip_prefix("!dbg ")?, definitions));
    Some(std::iter::once(String::new()).chain(entries).map(|entry| format!("{kernel}\\t{start}{entry}")).collect())
}

/// The last four fields, unless the entry is for only a part of a variable.
fn variable(entry: &str, definitions: &Definitions<'_>) -> Option<String> {
    definitions.node(entry).filter(|node| !node.contains("Fragment"))?;
    let (variable, offset) = (definitions.field(entry, "var: ")?, definitions.field(entry, "DIOpConstant(i32 ")?);
    let text = |node, label| Some(definitions.node(node)?.split_once(label)?.1.split_once('"')?.0);
    let mut scopes = std::iter::successors(Some(variable), |&node| definitions.field(node, "scope: "));
    let function = scopes.find(|scope| definitions.node(scope).is_some_and(|node| node.contains("!DISubprogram(")));
    let function = function.and_then(|node| text(node, "linkageName: \"").or_else(|| text(node, "name: \"")));
    let fields = [function.unwrap_or(""), text(variable, "name: \"")?, definitions.field(variable, "line: ")?, offset];
    Some(fields.map(|field| format!("\\t{}", as_octal(field))).concat())
}

/// LLVM escapes a byte as `\C3`, and the assembler as `\303`.
fn as_octal(escaped: &str) -> String {
    let mut parts = escaped.split('\\');
    let convert = |part: &str| {
        let (digits, rest) = part.split_at_checked(2)?;
        Some(format!("\\{:03o}{rest}", u8::from_str_radix(digits, 16).ok()?))
    };
    parts.next().map(str::to_owned).into_iter().chain(parts.filter_map(convert)).collect()
}
