//! The decoder and the disassembler against `llvm-mc`.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use lanedb_amdgcn::{Architecture, disassemble};
use lanedb_testkit::{Context, Result, Test, ensure, repository, tests};

use crate::encodings::{Random, sample};
use crate::llvm::{assemble, llvm_mc};

pub fn tests() -> Vec<Test> {
    tests![gfx942_agrees_with_llvm, gfx90a_agrees_with_llvm, what_is_cut_short_is_no_instruction]
}

fn gfx942_agrees_with_llvm() -> Result<()> {
    agrees_with_llvm(Architecture::Gfx942)
}

fn gfx90a_agrees_with_llvm() -> Result<()> {
    agrees_with_llvm(Architecture::Gfx90a)
}

/// The valid ones among `encodings`, with LLVM's text. LLVM reads more than that, but then it refuses its own text or
/// encodes it differently.
fn valid(architecture: Architecture, encodings: &[u64]) -> Result<BTreeMap<Vec<u8>, String>> {
    let line = |bits: &u64| format!("[{}]\n", bits.to_le_bytes().map(|byte| byte.to_string()).join(" "));
    let read = llvm_mc(architecture, "-disassemble", &encodings.iter().map(line).collect::<String>())?;
    let distinct: BTreeSet<&str> = read.split_inclusive('\n').filter(|text| !text.contains("/*")).collect();
    let given: HashSet<Vec<u8>> =
        encodings.iter().flat_map(|bits| [4, 8].map(|length| bits.to_le_bytes()[..length].to_vec())).collect();
    let assembled = assemble(architecture, &distinct.into_iter().collect::<String>())?;
    Ok(assembled.into_iter().filter(|(bytes, _)| given.contains(bytes)).collect())
}

/// An instruction's name, without the suffix that gives its form.
fn opcode(text: &str) -> &str {
    let name = text.split(' ').next().unwrap_or_default();
    ["_e32", "_e64", "_sdwa", "_dpp"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

/// Operands that only graphics shaders and later chips have, messages that only the former send, and a constant
/// as a destination.
fn is_foreign(text: &str) -> bool {
    let foreign = ["null", "src_pops", "src_lds_direct"].iter().any(|operand| text.contains(operand));
    let writes_constant = text.starts_with("v_cmp") && text.contains("_e64 src_");
    foreign || writes_constant || opcode(text) == "s_sendmsg" && !text.contains("INTERRUPT")
}

fn agrees_with_llvm(architecture: Architecture) -> Result<()> {
    let theirs = valid(architecture, &sample(40, &mut Random(1)))?;
    let (mut supported, mut refused, mut disagreements) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
    for (bytes, expected) in theirs.iter().filter(|(_, text)| !is_foreign(text)) {
        let ours = disassemble(architecture, bytes, 0).context("an instruction has 4 bytes")?;
        if ours.text.ends_with(&format!("; {}", opcode(expected))) {
            refused.insert(opcode(expected));
        } else if (&ours.text, ours.length) == (expected, bytes.len()) {
            supported.insert(opcode(expected));
        } else {
            disagreements
                .insert(opcode(expected), format!("{bytes:02x?}\n  LLVM: {expected}\n  ours: {}\n", ours.text));
        }
    }
    ensure!(disagreements.is_empty(), "{}", disagreements.into_values().collect::<String>());

    let row = format!("| {} | {} | {} |", architecture.name(), supported.len(), supported.len() + refused.len());
    let page = std::fs::read_to_string(repository().join("docs/instructions.md"))?;
    ensure!(page.contains(&row), "docs/instructions.md lacks the row {row}");
    Ok(())
}

fn what_is_cut_short_is_no_instruction() -> Result<()> {
    let move_literal = [0xff, 0x00, 0x80, 0xbe, 0x78, 0x56, 0x34, 0x12];
    let text = |length| disassemble(Architecture::Gfx942, &move_literal[..length], 0).map(|shown| shown.text);
    ensure!(text(8).as_deref() == Some("s_mov_b32 s0, 0x12345678"));
    ensure!(text(7).as_deref() == Some(".long 0xbe8000ff"));
    ensure!(text(3).is_none());
    Ok(())
}
