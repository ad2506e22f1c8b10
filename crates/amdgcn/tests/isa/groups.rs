//! Traces of whole groups against the interpreter's general handlers, on random kernels.

use lanedb_amdgcn::{
    Code, Compiler, Dispatch, Environment, Exit, GroupTrace, GroupsExit, Interpreter, KernelDescriptor, Launch, Memory,
    PRIVATE_APERTURE, Region, Subtarget, Wave,
};
use lanedb_testkit::{Result, ensure};

use crate::compiler::{IDIOMS, barrier, both, encode, instance, shrink};
use crate::encodings::Random;
use crate::rig::{CODE, GLOBAL, SIZE};

/// The bytes of each allocation, and the distance between their addresses.
const BUFFER: u64 = 1 << 15;
const APART: u64 = 1 << 20;

/// An input and an output.
#[derive(Clone, PartialEq)]
struct Buffers([Vec<u64>; 2]);

// SAFETY: the vectors are aligned to 8 bytes, and are borrowed for as long as the interpreter runs.
unsafe impl Memory for Buffers {
    fn region(&mut self, address: u64) -> Option<Region> {
        let index = address.checked_sub(GLOBAL).filter(|offset| offset % APART < BUFFER)? / APART;
        let host = self.0.get_mut(index as usize)?.as_mut_ptr().cast();
        Some(Region { start: GLOBAL + index * APART, size: BUFFER, host, writable: true })
    }

    fn nanoseconds(&mut self) -> u64 {
        1000
    }
}

/// Sets the registers that [`IDIOMS`] expect, some from the thread's id and some from the input. `s0` is the group's id.
fn prologue() -> String {
    format!(
        "s_lshl_b32 s12, s0, 6; s_mov_b32 s13, {global}; s_mov_b32 s18, {APART}; s_mov_b32 s19, s13; s_mov_b32 s14, {private};\
         v_and_b32 v15, 63, v0; v_lshlrev_b32 v8, 2, v0; v_xor_b32 v9, 5, v15; v_lshlrev_b32 v9, 4, v9; v_mov_b32 v10, v9;\
         v_mov_b32 v11, s13; v_lshlrev_b32 v17, 5, v0; global_load_dwordx2 v[2:3], v8, s[12:13]; v_add_u32 v4, s0, v0;\
         v_and_b32 v5, 3, v0; s_load_dword s1, s[12:13], 0",
        global = GLOBAL >> 32,
        private = PRIVATE_APERTURE >> 32
    )
}

/// A trace that begins again finds in shared memory what it has written there. So kernels that use that clear it first.
const CLEARING: &str = "v_and_b32 v16, 0x1f0, v9; ds_write_b128 v16, v[20:23]; ds_write_b128 v16, v[20:23] offset:512;\
    ds_write_b128 v16, v[20:23] offset:1024; ds_write_b128 v16, v[20:23] offset:1536; s_barrier";

const EPILOGUE: &str = "v_xor_b32 v0, s4, v0; global_store_dwordx4 v17, v[0:3], s[18:19] offset:2048;\
    global_store_dwordx4 v17, v[4:7], s[18:19] offset:2064; s_endpgm";

/// Besides [`IDIOMS`]. A wave that ends early would otherwise be rare.
const MORE_IDIOMS: &str = "v_cmp_gt_u32 M, N, v5
v_cmp_gt_u32 VCC, 0x140, v8; s_and_saveexec_bMASK M, VCC
v_cmp_gt_u32 VCC, 0x100, v8; s_cbranch_vccz 1; s_endpgm
v_cmp_lt_u32 VCC, N, v4; s_cbranch_vccnz 1; s_endpgm
s_cmp_eq_u32 s12, 128; s_cbranch_scc0 1; s_endpgm
v_mul_hi_u32 V, V, v17
global_store_dword v8, V, s[18:19] offset:O
global_store_byte v15, V, s[18:19] offset:N
global_load_dword V, v9, s[18:19] offset:O
global_atomic_add v9, V, s[18:19] offset:O
ds_write_b32 v8, V offset:O
ds_read_b32 V, v9 offset:O
ds_read_b32 V, v9 offset:O";

fn launch(subtarget: Subtarget, threads: u32) -> Launch {
    let mut words = [0u32; 16];
    (words[11], words[12], words[13]) = (7, 3 | 0xf0 << 12 | 1 << 21 | 1 << 23, 1 << 7);
    words[14] = u32::from(subtarget.wave_width == 32) << 10;
    let kernel = KernelDescriptor::parse(words.map(u32::to_le_bytes).as_flattened()).expect("it has 64 bytes");
    let dispatch = Dispatch {
        descriptor_address: CODE,
        group_size: [threads, 1, 1],
        private_size: SIZE as u32,
        ..Dispatch::default()
    };
    Launch::new(subtarget.architecture, &kernel, &dispatch)
}

fn with_environment<T>(buffers: &mut Buffers, run: impl FnOnce(&mut Environment<'_>) -> T) -> T {
    run(&mut Environment { global: buffers, local: &mut [0; SIZE], strict_local: false, observer: None })
}

/// Runs a group as the scheduler does. Gives its count of instructions, what stopped it, and whether it ran in its trace.
fn run(
    code: &Code,
    trace: Option<&GroupTrace>,
    (launch, group): (&Launch, u32),
    buffers: &mut Buffers,
) -> (u64, Option<(usize, Exit)>, bool) {
    let (mut interpreter, group) = (Interpreter::default(), [group, 0, 0]);
    let whole = trace.map_or(GroupsExit::default(), |trace| {
        with_environment(buffers, |it| interpreter.run_groups((trace, launch), [group].into_iter(), it, u64::MAX))
    });
    if whole.groups == 1 {
        return (whole.retired, None, true);
    }
    let mut waves = vec![Wave::default(); launch.waves_per_group()];
    waves.iter_mut().enumerate().for_each(|(index, wave)| wave.start(launch, group, index));
    let ready = (1 << waves.len()) - (1 << whole.waves);
    let mut waves: Vec<&mut Wave> = waves.iter_mut().collect();
    let exit = with_environment(buffers, |it| interpreter.run_group(code, &mut waves, ready, it, [4096, u64::MAX]));
    (whole.retired + exit.retired, exit.stopped, false)
}

fn compile(code: &Code, launch: &Launch, buffers: &Buffers) -> Option<std::sync::Arc<GroupTrace>> {
    let mut rehearsed = buffers.clone();
    code.group_trace(launch, SIZE, 1);
    let trace = with_environment(&mut rehearsed, |it| {
        Interpreter::default().compile_groups(code, (launch, [1, 0, 0]), 1000, it)
    });
    assert!(rehearsed == *buffers, "the rehearsal has written global memory");
    trace
}

fn random_buffers(random: &mut Random) -> Buffers {
    let mut word = || random.pick(&[0, 1, 2, 3, 5, 17, 31, 0x8000_0000, 0xffff_ffff]);
    Buffers([(); 2].map(|()| (0..BUFFER / 8).map(|_| word() << 32 | word()).collect()))
}

pub fn random_groups_agree(subtarget: Subtarget, compiler: Compiler) -> Result<()> {
    let random = &mut Random(compiler.vectors.lanes().into());
    let all = IDIOMS.lines().filter(|it| !it.contains("global_store")).chain(MORE_IDIOMS.lines());
    let texts: Vec<String> = all.cycle().take(2000).map(|idiom| instance(idiom, subtarget, random)).collect();
    let mut instructions = encode(subtarget, &texts.join(";"))?.into_iter();
    let mut idioms: Vec<Vec<u8>> =
        texts.iter().map(|text| instructions.by_ref().take(text.split(';').count()).flatten().collect()).collect();
    idioms.extend(vec![barrier(subtarget)?; 100]);
    let everyone = instance("s_mov_bMASK EXEC, -1", subtarget, random);
    let first = encode(subtarget, &prologue())?.concat();
    let cleared = [first.clone(), encode(subtarget, CLEARING)?.concat()].concat();
    let last = encode(subtarget, &format!("{everyone};{EPILOGUE}"))?.concat();
    let (buffers, mut whole_groups) = (random_buffers(random), 0);
    let count = if std::env::var_os("LANEDB_STRESS").is_some() { 20_000 } else { 300 };
    for _ in 0..count {
        let chosen = (0..random.pick(&[3, 10, 25])).map(|_| random.below(idioms.len() as u64) as usize).collect();
        let launch = launch(subtarget, random.pick(&[64, 128, 160]));
        let failing = shrink(chosen, |chosen| {
            let shares = |&index: &usize| texts.get(index).is_some_and(|text| text.starts_with("ds_"));
            let first = if chosen.iter().any(shares) { &cleared } else { &first };
            let body = chosen.iter().flat_map(|&index| &idioms[index]);
            let codes = both(subtarget, &first.iter().chain(body).chain(&last).copied().collect::<Vec<u8>>(), compiler);
            let (trace, [mut ours, mut theirs]) =
                (compile(&codes[0], &launch, &buffers), [buffers.clone(), buffers.clone()]);
            trace.is_none()
                || (0..4).all(|group| {
                    let (retired, stopped, was_whole) = run(&codes[1], trace.as_deref(), (&launch, group), &mut ours);
                    whole_groups += usize::from(was_whole);
                    (retired, stopped, false) == run(&codes[1], None, (&launch, group), &mut theirs) && ours == theirs
                })
        });
        let text = |&index: &usize| texts.get(index).map_or("barrier", String::as_str).to_owned() + "\n";
        ensure!(failing.is_none(), "{}", failing.iter().flatten().map(text).collect::<String>());
    }
    ensure!(whole_groups > count, "only {whole_groups} groups ran in their traces");
    Ok(())
}

/// A breakpoint ends a trace, and so do many groups that it doesn't suit.
pub fn group_traces_are_dropped(subtarget: Subtarget, compiler: Compiler) -> Result<()> {
    let source = format!("{};s_cmp_lt_u32 s0, 2; s_cbranch_scc1 1; s_nop 0;{EPILOGUE}", prologue());
    let (bytes, launch) = (encode(subtarget, &source)?.concat(), launch(subtarget, 128));
    let buffers = &mut random_buffers(&mut Random(1));
    let [code, _] = both(subtarget, &bytes, compiler);
    let trace = compile(&code, &launch, buffers).expect("it is compiled");
    ensure!(run(&code, Some(&trace), (&launch, 0), buffers).2);
    code.set_breakpoint(CODE, None);
    ensure!(run(&code, Some(&trace), (&launch, 0), buffers) == (0, Some((0, Exit::Breakpoint)), false));
    ensure!(compile(&code, &launch, buffers).is_none() && code.group_trace(&launch, SIZE, 100).is_none());

    code.clear_breakpoint(CODE);
    let trace = compile(&code, &launch, buffers).expect("it is compiled again");
    let misses =
        (2..100).take_while(|&group| trace.is_live() && !run(&code, Some(&trace), (&launch, group), buffers).2);
    ensure!(misses.count() == 16 && code.group_trace(&launch, SIZE, 0).is_none());
    Ok(())
}

/// Each integer atomic as a kernel's only write, in a window of its own and in the one that it loads from.
pub fn totals_agree(subtarget: Subtarget, compiler: Compiler) -> Result<()> {
    let (launch, buffers) = (launch(subtarget, 160), random_buffers(&mut Random(1)));
    for name in ["add", "sub", "umin", "umax", "smin", "smax", "and", "or", "xor", "swap"] {
        for (suffix, data) in [("", "v2"), ("_x2", "v[2:3]")] {
            for (offsets, base) in [("v9", "s[18:19]"), ("v17", "s[18:19] offset:8"), ("v9", "s[12:13]")] {
                let atomic = format!("global_atomic_{name}{suffix} {offsets}, {data}, {base}");
                let codes = both(
                    subtarget,
                    &encode(subtarget, &format!("{};{atomic};s_endpgm", prologue()))?.concat(),
                    compiler,
                );
                let trace = compile(&codes[0], &launch, &buffers).expect("it is compiled");
                let [mut ours, mut theirs] = [buffers.clone(), buffers.clone()];
                let groups = (0..8).map(|group| [group, 0, 0]);
                let exit = with_environment(&mut ours, |it| {
                    Interpreter::default().run_groups((&trace, &launch), groups, it, u64::MAX)
                });
                (0..8).for_each(|group| drop(run(&codes[1], None, (&launch, group), &mut theirs)));
                ensure!(exit.groups == 8 && ours == theirs, "{atomic}: {exit:?}");
            }
        }
    }
    Ok(())
}
