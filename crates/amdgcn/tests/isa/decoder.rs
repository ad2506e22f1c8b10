//! The decoder and the disassembler against `llvm-mc`.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use lanedb_amdgcn::{Architecture, Subtarget, disassemble};
use lanedb_testkit::{Context, Result, Test, ensure, repository, tests};

use crate::encodings::{Random, sample};
use crate::llvm::{assemble, llvm_mc};

pub fn tests() -> Vec<Test> {
    use Architecture::{Gfx90a, Gfx906, Gfx908, Gfx942, Gfx950, Gfx1030, Gfx1100, Gfx1150, Gfx1201};
    // A chip that differs little from another takes fewer encodings of each opcode.
    let thorough = [Gfx942, Gfx90a].map(|architecture| (architecture.into(), 24));
    let usual = [Gfx950, Gfx1030, Gfx1100, Gfx1201].map(|architecture| (architecture.into(), 12));
    let brief = [Gfx906, Gfx908, Gfx1150].map(|architecture| (architecture.into(), 6));
    let wide = [(Subtarget { architecture: Gfx1201, wave_width: 64 }, 4)];
    let test = |(subtarget, count): (Subtarget, u64)| {
        let name =
            format!("decoder::{}_in_waves_of_{}_agrees_with_llvm", subtarget.architecture.name(), subtarget.wave_width);
        Test::new(name, move || agrees_with_llvm(subtarget, count))
    };
    let chips = thorough.into_iter().chain(usual).chain(brief).chain(wide).map(test);
    chips.chain(tests![what_is_cut_short_is_no_instruction, what_the_sample_leaves_out_agrees_too]).collect()
}

/// The valid ones among `encodings`, with LLVM's text. LLVM reads more than that, but then it refuses its own text or
/// encodes it differently.
fn valid(subtarget: Subtarget, encodings: &[u128]) -> Result<BTreeMap<Vec<u8>, String>> {
    let longest = if subtarget.architecture.is_rdna() { 12 } else { 8 };
    let line = |bits: &u128| format!("[{}]\n", bits.to_le_bytes().map(|byte| byte.to_string())[..longest].join(" "));
    let read = llvm_mc(subtarget, "-disassemble", &encodings.iter().map(line).collect::<String>())?;
    let distinct: BTreeSet<&str> = read.split_inclusive('\n').filter(|text| !text.contains("/*")).collect();
    let given: HashSet<Vec<u8>> =
        encodings.iter().flat_map(|bits| [4, 8, 12].map(|length| bits.to_le_bytes()[..length].to_vec())).collect();
    let assembled = assemble(subtarget, &distinct.into_iter().collect::<String>())?;
    Ok(assembled.into_iter().filter(|(bytes, _)| given.contains(bytes)).collect())
}

/// An instruction's name, without the suffix that gives its form.
fn opcode(text: &str) -> &str {
    let name = text.split(' ').next().unwrap_or_default();
    ["_e64_dpp", "_e32", "_e64", "_sdwa", "_dpp"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

/// Operands that only graphics shaders and later chips have, messages that only the former send, a constant as a
/// destination, a sign on a set of classes, and marks for tools.
fn is_foreign(text: &str, architecture: Architecture) -> bool {
    let foreign = ["src_pops", "src_lds_direct", " tfe"].iter().any(|operand| text.contains(operand));
    let writes_constant =
        text.starts_with("v_cmp") && ["_e64 src_", "_e64_dpp src_"].iter().any(|part| text.contains(part));
    let changes_classes = architecture.is_rdna() && text.contains("_class_") && text.contains(['-', '|']);
    let is_known_message = ["INTERRUPT", "DEALLOC", "REALTIME"].iter().any(|message| text.contains(message));
    foreign
        || writes_constant
        || changes_classes
        || text.contains("null") && !architecture.is_rdna()
        || ["s_sendmsg", "s_sendmsg_rtn_b32", "s_sendmsg_rtn_b64"].contains(&opcode(text)) && !is_known_message
        || opcode(text) == "s_version"
}

/// Whether a compute kernel has no use for it: it is for graphics, ray tracing, trap handlers or the global data
/// share, or is there only to be invalid. The formats of buffers go with images.
fn is_outside_compute(opcode: &str) -> bool {
    const PARTS: [&str; 19] = [
        "_format_",
        "_interp_",
        "_bvh_",
        "_gs_reg_",
        "ordered_",
        "_gws_sema_",
        "screen_partition",
        "mullit",
        "s_rfe",
        "_fork",
        "s_cbranch_join",
        "s_setkill",
        "s_setvskip",
        "s_sendmsghalt",
        "s_endpgm_saved",
        "s_atc_probe",
        "s_subvector",
        "s_code_end",
        "v_illegal",
    ];
    PARTS.iter().any(|part| opcode.contains(part))
}

fn agrees_with_llvm(subtarget: Subtarget, count: u64) -> Result<()> {
    let architecture = subtarget.architecture;
    let theirs = valid(subtarget, &sample(architecture.generation(), count, &mut Random(1)))?;
    let (mut supported, mut refused, mut disagreements) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
    for (bytes, expected) in theirs.iter().filter(|(_, text)| !is_foreign(text, architecture)) {
        let ours = disassemble(subtarget, bytes, 0).context("an instruction has 4 bytes")?;
        if ours.text.split_once("; ").is_some_and(|(_, name)| opcode(expected).ends_with(name)) {
            refused.insert(opcode(expected));
        } else if (&ours.text, ours.length) == (expected, bytes.len()) {
            supported.insert(opcode(expected));
        } else {
            disagreements
                .insert(opcode(expected), format!("{bytes:02x?}\n  LLVM: {expected}\n  ours: {}\n", ours.text));
        }
    }
    ensure!(disagreements.is_empty(), "{}", disagreements.into_values().collect::<String>());
    if subtarget != architecture.into() {
        return Ok(());
    }

    let [run, stop] = [&supported, &refused].map(|all| all.iter().filter(|name| !is_outside_compute(name)).count());
    let row = format!("| {} | {run} | {} |", architecture.name(), run + stop);
    let page = std::fs::read_to_string(repository().join("docs/instructions.md"))?;
    refused.retain(|name| !is_outside_compute(name));
    ensure!(page.contains(&row), "docs/instructions.md lacks the row {row}, where these stop: {refused:?}");
    Ok(())
}

/// Image instructions, and those of 16 bytes.
fn what_the_sample_leaves_out_agrees_too() -> Result<()> {
    let sources = [
        (
            Architecture::Gfx90a,
            "buffer_load_format_xyzw v[0:3], v[4:5], s[0:3], s4 idxen offen offset:12
            buffer_store_format_d16_xyz v[0:1], v4, s[0:3], 0 idxen
            image_load v[0:1], v4, s[0:7] dmask:0xf unorm a16 da d16",
        ),
        (
            Architecture::Gfx1030,
            "buffer_load_format_d16_xyzw v[0:1], v4, s[0:3], 4 idxen
            image_sample_l v[0:1], v[4:5], s[0:7], s[8:11] dmask:0x7 dim:SQ_RSRC_IMG_CUBE a16 d16
            image_sample_d_g16 v0, v[4:7], s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_2D",
        ),
        (
            Architecture::Gfx1100,
            "buffer_load_d16_format_xy v0, v[4:5], s[0:3], s5 idxen offen
            image_store v[0:1], v[4:5], s[0:7] dmask:0xf dim:SQ_RSRC_IMG_3D unorm a16 d16
            image_sample_d_g16 v0, [v4, v6, v8], s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_2D a16",
        ),
        (
            Architecture::Gfx1201,
            "buffer_load_format_xyzw v[0:3], v[4:5], s[4:7], s9 idxen offen offset:4096
            image_gather4_lz v[0:1], v4, s[0:7], s[8:11] dmask:0x2 dim:SQ_RSRC_IMG_2D a16 d16
            image_load v0, [v4, v6, v8], s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_CUBE",
        ),
        (
            Architecture::Gfx950,
            "v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[4:9], v[12:15], a[0:3], v20, v21 op_sel:[1,0,0] \
                op_sel_hi:[0,1,0] cbsz:2 blgp:4
            v_mfma_scale_f32_32x32x64_f8f6f4 v[0:15], v[16:23], a[0:7], 0, v24, v25 op_sel_hi:[0,0,0] blgp:1",
        ),
    ];
    for (architecture, source) in sources {
        let instructions = assemble(architecture.into(), source)?;
        ensure!(instructions.len() == source.lines().count(), "LLVM refuses a part of: {source}");
        for (bytes, text) in instructions {
            let ours = disassemble(architecture, &bytes, 0).context("an instruction has 4 bytes")?;
            // LLVM has two spaces after some mnemonics.
            let agrees = ours.text.split_whitespace().eq(text.split_whitespace()) && ours.length == bytes.len();
            ensure!(agrees, "LLVM: {text}\nours: {}", ours.text);
        }
    }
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
