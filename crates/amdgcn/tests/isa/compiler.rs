//! Compiled code against the interpreter's general handlers, on random code, registers and masks. The first wave to run
//! is recorded, and the later ones, which differ from it, run its trace.

use std::collections::BTreeMap;

use lanedb_amdgcn::{
    Architecture, Code, Compiler, Exit, Interpreter, LANES, LOCAL_APERTURE, PRIVATE_APERTURE, Row, Subtarget,
    disassemble,
};
use lanedb_testkit::{Result, Test, ensure, skip};

use crate::encodings::Random;
use crate::groups;
use crate::handlers::{Sample, are_alike, random_rig, samples};
use crate::llvm::assemble;
use crate::rig::{CODE, GLOBAL, Rig};

const BUDGET: u64 = 4096;

type Check = fn(Subtarget, Compiler) -> Result<()>;

pub fn tests() -> Vec<Test> {
    use Architecture::{Gfx90a, Gfx942, Gfx950, Gfx1100, Gfx1201};
    let checks: [(&str, Check, &[Architecture]); 6] = [
        ("each_instruction_agrees", each_instruction_agrees, &[Gfx950, Gfx90a, Gfx1100, Gfx1201]),
        ("random_programs_agree", random_programs_agree, &[Gfx942, Gfx1100]),
        ("random_groups_agree", groups::random_groups_agree, &[Gfx942, Gfx1100]),
        ("group_traces_are_dropped", groups::group_traces_are_dropped, &[Gfx942]),
        ("totals_agree", groups::totals_agree, &[Gfx942]),
        ("stops_are_exact", stops_are_exact, &[Gfx942]),
    ];
    let mut tests = Vec::new();
    for (name, check, architectures) in checks {
        for (&architecture, lanes) in architectures.iter().flat_map(|each| [(each, 8), (each, 16)]) {
            let name = format!("compiler::{name}_on_{}_in_vectors_of_{lanes}", architecture.name());
            tests.push(Test::new(name, move || match Compiler::available().find(|it| it.vectors.lanes() == lanes) {
                Some(compiler) => check(architecture.into(), Compiler { patience: 0, ..compiler }),
                None => skip("this host lacks those vectors"),
            }));
        }
    }
    tests
}

pub fn encode(subtarget: Subtarget, source: &str) -> Result<Vec<Vec<u8>>> {
    let instructions = assemble(subtarget, &source.replace(';', "\n"))?;
    ensure!(instructions.len() == source.split(';').count(), "LLVM refuses a part of: {source}");
    Ok(instructions.into_iter().map(|(bytes, _)| bytes).collect())
}

pub fn barrier(subtarget: Subtarget) -> Result<Vec<u8>> {
    let is_split = subtarget.architecture == Architecture::Gfx1201;
    Ok(encode(subtarget, if is_split { "s_barrier_wait -1" } else { "s_barrier" })?.concat())
}

/// The same bytes to compile and to interpret.
pub fn both(subtarget: Subtarget, bytes: &[u8], compiler: Compiler) -> [Code; 2] {
    let code = || Code::new(subtarget, CODE, bytes.to_vec()).with_sram_ecc(!subtarget.architecture.is_rdna());
    [code().with_compiler(Some(compiler)), code().portable()]
}

/// A rig in the usual floating-point mode, which is the only one that is compiled.
fn usual_rig(subtarget: Subtarget, random: &mut Random, addresses: bool) -> Rig {
    let mut rig = random_rig(subtarget, random, addresses);
    rig.wave.mode = Rig::on(subtarget).wave.mode;
    rig
}

fn agree(codes: &[Code; 2], rig: &Rig, budget: u64) -> bool {
    let [ours, theirs] = codes.each_ref().map(|code| {
        let mut rig = rig.clone();
        let exit = rig.run(code, budget);
        // A wave of 32 has no use for the upper halves of rows.
        let width = rig.wave.width() as usize;
        rig.wave.vgprs_mut().iter_mut().for_each(|row| row[width..].fill(0));
        let wave = &rig.wave;
        ((exit, wave.scc, wave.retired(), wave.logical_exec(), wave.calls().to_vec()), rig)
    });
    ours.0 == theirs.0 && are_alike(&theirs.1, &ours.1)
}

fn each_instruction_agrees(subtarget: Subtarget, compiler: Compiler) -> Result<()> {
    let (random, end) = (&mut Random(compiler.vectors.lanes().into()), barrier(subtarget)?);
    let rigs = [false, true].map(|addresses| [(); 32].map(|()| usual_rig(subtarget, random, addresses)));
    let (mut disagreements, mut traces) = (BTreeMap::new(), 0);
    for Sample { bytes, text, is_memory } in samples(subtarget, 2, random) {
        let length = disassemble(subtarget, &bytes, CODE).map_or(4, |shown| shown.length);
        let codes = both(subtarget, &[&bytes[..length], &end].concat(), compiler);
        let rigs = [(); 2].map(|()| &rigs[usize::from(is_memory)][random.below(32) as usize]);
        // Registers are left as they are when a wave ends.
        if !text.starts_with("s_endpgm") && ![0, 0, 1, 1].iter().all(|&index| agree(&codes, rigs[index], BUDGET)) {
            disagreements.insert(text.split(' ').next().map(str::to_owned), text + "\n");
        }
        traces += codes[0].trace_count();
    }
    ensure!(disagreements.is_empty(), "{}", disagreements.into_values().collect::<String>());
    ensure!(traces > 2000, "only {traces} traces were compiled");
    Ok(())
}

/// What compilers make of branches, spills, calls and accesses. `V` and `W` are one and two vector registers, `S` and `M`
/// a scalar register and a mask, `N` a small number and `O` an offset. See [`idiom_rig`] for the other registers.
pub const IDIOMS: &str = "v_add_u32 V, V, V
v_add_u32 V, S, V
v_mov_b32 V, S
v_mov_b32 V, N
v_mov_b32 V, V
v_and_b32 V, N, V
v_mul_lo_u32 V, V, V
v_lshlrev_b64 W, N, W
v_ashrrev_i64 W, V, W
v_mad_u64_u32 W, M, V, V, W
v_mad_i64_i32 W, M, S, V, N
v_cvt_f64_i32 v[6:7], V; v_cvt_f64_u32 v[4:5], v3; v_fma_f64 v[6:7], v[6:7], 0.5, v[4:5]; v_cvt_i32_f64 V, v[6:7]
v_cmp_lt_u32 M, V, V
v_cmp_gt_i32 M, N, V
v_cmp_lt_i64 M, W, W
v_cmp_gt_u32 M, N, v15
v_cmp_eq_u32 VCC, V, V; s_cbranch_vccz 1; s_mov_b32 S, N
v_cndmask_b32 V, V, V, M
s_mov_b32 S, N
s_add_u32 S, S, S; s_addc_u32 S, S, N
s_lshl_b32 S, S, S
s_cmp_lt_i32 S, S; s_cbranch_scc1 1; s_mov_b32 S, S
s_cselect_bMASK M, -1, M
s_and_bMASK M, M, M
s_or_bMASK M, M, EXEC
s_andn2_bMASK M, EXEC, M
s_xor_bMASK M, M, EXEC
s_and_saveexec_bMASK M, M
s_and_saveexec_bMASK M, M; s_cbranch_execz 1; v_xor_b32 V, V, V
s_andn2_saveexec_bMASK M, M
s_or_bMASK EXEC, EXEC, M
s_or_bMASK EXEC, EXEC, M
s_mov_bMASK EXEC, M
s_mov_bMASK EXEC, -1
s_mov_bMASK EXEC, -1
s_mov_bMASK EXEC, N
s_not_bMASK EXEC, EXEC
s_or_saveexec_bMASK SAVED, -1; v_mov_b32 v16, v14; s_mov_bMASK EXEC, SAVED
s_or_saveexec_bMASK SAVED, -1; v_mov_b32 v14, v16; s_mov_bMASK EXEC, SAVED
s_xor_saveexec_bMASK SAVED, -1; scratch_store_dword off, V, s32 offset:O; s_mov_bMASK EXEC, SAVED
v_writelane_b32 v14, S, N
v_writelane_b32 V, S, N
v_readlane_b32 S, v14, N
v_readlane_b32 S, V, S
v_readfirstlane_b32 S, V
v_mov_b32_dpp V, V row_shr:1
v_add_u32_dpp V, V, V quad_perm:[1,0,3,2] bank_mask:5 bound_ctrl:1
ds_bpermute_b32 V, V, V
ds_swizzle_b32 V, V offset:0x401f
v_swap_b32 v1, V
s_call_b64 s[30:31], 1; s_branch 2; v_xor_b32 V, V, V; s_setpc_b64 s[30:31]
s_call_b64 s[30:31], 1; s_branch 3; s_cbranch_scc0 1; v_xor_b32 V, V, V; s_setpc_b64 s[30:31]
s_load_dwordx2 s[2:3], s[12:13], O
scratch_load_dword V, off, s32 offset:O
scratch_load_dwordx2 W, v9, off offset:O
scratch_store_dword off, V, s32 offset:O
scratch_store_byte off, V, s32 offset:N
scratch_store_dwordx2 v9, W, off offset:O
flat_load_dword V, v[10:11] offset:O
flat_load_sbyte V, v[10:11] offset:N
flat_store_dword v[10:11], V offset:O
flat_store_short v[10:11], V offset:O
v_mov_b32 v12, s32; v_mov_b32 v13, s14; flat_load_dword V, v[12:13] offset:O
v_mov_b32 v12, s32; v_mov_b32 v13, s14; flat_store_dwordx2 v[12:13], W offset:O
ds_read_b32 V, v8 offset:O
ds_read_u16 V, v9 offset:N
ds_read2_b32 W, v9 offset0:N offset1:N
ds_write_b32 v8, V offset:O
ds_write_b64 v9, W offset:O
ds_write_b8 v9, V offset:N
ds_add_rtn_u32 V, v8, V
ds_add_u32 v9, V offset:O
ds_max_u64 v9, W offset:O
flat_atomic_xor v[10:11], V offset:O
global_load_dword V, v8, s[12:13] offset:O
global_load_dwordx4 v[0:3], v9, s[12:13] offset:O
global_load_ubyte V, v15, s[12:13] offset:N
global_atomic_add_x2 v9, W, s[12:13] offset:O
global_store_dword v8, V, s[12:13] offset:O
global_store_dwordx3 v9, v[4:6], s[12:13] offset:O
global_store_dwordx4 v9, v[0:3], s[12:13]";

/// Goes round four times.
const LOOP: [&str; 2] =
    ["s_getpc_b64 s[22:23]", "s_add_i32 s20, s20, 1; s_and_b32 s21, s20, 3; s_cbranch_scc0 1; s_setpc_b64 s[22:23]"];

pub fn instance(idiom: &str, subtarget: Subtarget, random: &mut Random) -> String {
    let is_wide = subtarget.wave_width == 64;
    let mask = |first: u64| if is_wide { format!("s[{first}:{}]", first + 1) } else { format!("s{first}") };
    let words = idiom.split_inclusive([' ', ',', ';', ':']).map(|piece| {
        let (word, number) = (piece.trim_end_matches([' ', ',', ';', ':']), random.below(8));
        let replacement = match word {
            "V" => format!("v{number}"),
            "W" => format!("v[{}:{}]", number & 6, number | 1),
            "S" => format!("s{number}"),
            "M" => mask(4 + (number & 6)),
            "SAVED" => mask(16),
            "N" => random.pick(&[0, 1, 2, 3, 5, 17, 31]).to_string(),
            "O" => (4 * number).to_string(),
            "EXEC" | "VCC" => word.to_lowercase() + if is_wide { "" } else { "_lo" },
            _ => word.replace("MASK", &subtarget.wave_width.to_string()),
        };
        replacement + &piece[word.len()..]
    });
    words.collect()
}

/// `v8` has consecutive offsets and `v9` ones of some pattern, `v[10:11]` generic addresses and `v15` the lane's number.
/// `s[12:13]` points to global memory, and `s14` is the high word of private addresses.
fn idiom_rig(subtarget: Subtarget, random: &mut Random) -> Rig {
    let mut rig = usual_rig(subtarget, random, false);
    let (stride, order, columns) =
        (random.pick(&[0, 4, 8, 12, 16, 16, 32]), random.pick(&[1, 1, 37, 63]), random.pick(&[64, 64, 8, 4]));
    let pattern = Row(std::array::from_fn(|lane| stride * (lane * order % columns) as u32));
    let high = random.pick(&[GLOBAL, LOCAL_APERTURE, PRIVATE_APERTURE, PRIVATE_APERTURE]) >> 32;
    let numbers = Row(std::array::from_fn(|lane| lane as u32));
    let rows = rig.wave.vgprs_mut();
    (rows[8], rows[9], rows[10], rows[11], rows[15]) =
        (Row(numbers.map(|lane| 4 * lane)), pattern, pattern, Row([high as u32; LANES]), numbers);
    let registers = rig.wave.sgprs_mut();
    registers[12..15].copy_from_slice(&[0, (GLOBAL >> 32) as u32, (PRIVATE_APERTURE >> 32) as u32]);
    (registers[20], registers[32]) = (0, random.pick(&[0, 0, 16]));
    rig
}

/// If a program of these idioms fails, gives no more of them than it takes.
pub fn shrink(mut chosen: Vec<usize>, mut passes: impl FnMut(&[usize]) -> bool) -> Option<Vec<usize>> {
    (!passes(&chosen)).then_some(())?;
    for index in (0..chosen.len()).rev() {
        let shorter = [&chosen[..index], &chosen[index + 1..]].concat();
        chosen = if passes(&shorter) { chosen } else { shorter };
    }
    Some(chosen)
}

fn random_programs_agree(subtarget: Subtarget, compiler: Compiler) -> Result<()> {
    let random = &mut Random(compiler.vectors.lanes().into());
    let texts: Vec<String> =
        IDIOMS.lines().cycle().take(2000).map(|idiom| instance(idiom, subtarget, random)).collect();
    let mut instructions = encode(subtarget, &texts.join(";"))?.into_iter();
    let idioms: Vec<Vec<u8>> =
        texts.iter().map(|text| instructions.by_ref().take(text.split(';').count()).flatten().collect()).collect();
    let (first, last) =
        (encode(subtarget, LOOP[0])?.concat(), [encode(subtarget, LOOP[1])?.concat(), barrier(subtarget)?].concat());
    let (rigs, mut traces) = ([(); 64].map(|()| idiom_rig(subtarget, random)), 0);
    let count = if std::env::var_os("LANEDB_STRESS").is_some() { 20_000 } else { 300 };
    for _ in 0..count {
        let chosen: Vec<usize> = (0..random.pick(&[3, 10, 40])).map(|_| random.below(2000) as usize).collect();
        let waves = [(); 3].map(|()| &rigs[random.below(64) as usize]);
        let passes = |chosen: &[usize]| {
            let body = chosen.iter().flat_map(|&index| &idioms[index]);
            let codes = both(subtarget, &first.iter().chain(body).chain(&last).copied().collect::<Vec<u8>>(), compiler);
            let passes = [0, 0, 1, 1, 2, 2, 0].iter().all(|&index| agree(&codes, waves[index], BUDGET));
            traces += codes[0].trace_count();
            passes
        };
        let failing = shrink(chosen, passes);
        ensure!(
            failing.is_none(),
            "{}",
            failing.iter().flatten().map(|&it| texts[it].clone() + "\n").collect::<String>()
        );
    }
    ensure!(traces > count, "only {traces} traces were compiled");
    Ok(())
}

/// A budget, a breakpoint and a fault each stop compiled code where they stop the interpreter.
fn stops_are_exact(subtarget: Subtarget, compiler: Compiler) -> Result<()> {
    let source = "v_add_u32 v0, v0, v15; v_add_u32 v8, 1, v8; global_load_dword v1, v8, s[12:13]; s_branch -5";
    let (bytes, mut rig) = (encode(subtarget, source)?.concat(), idiom_rig(subtarget, &mut Random(1)));
    rig.wave.sgprs_mut()[126..].fill(u32::MAX);
    let codes = both(subtarget, &bytes, compiler);
    ensure!(
        [1024, 1025, 3001, 100_000].iter().all(|&budget| agree(&codes, &rig, budget)) && codes[0].trace_count() > 0
    );
    let mut faulted = rig.clone();
    let Exit::Fault(fault) = faulted.run(&codes[0], 100_000) else { panic!("the last lane passes the end") };
    ensure!((fault.lanes.0, faulted.wave.pc, faulted.wave.retired()) == (1 << 63, CODE + 8, 4 * 1792 + 2));

    codes[0].set_breakpoint(CODE + 4, None);
    for round in 0..4 {
        ensure!(rig.run_with(&codes[0], BUDGET, None, Interpreter::resume) == Exit::Breakpoint);
        ensure!((rig.wave.pc, rig.wave.retired()) == (CODE + 4, 4 * round + 1));
    }
    Ok(())
}
