//! The quick handlers against the general ones, on random instructions and registers. As many of the instructions
//! are not valid, this also shows that no code can make the interpreter panic.

use std::collections::BTreeMap;

use lanedb_amdgcn::{Architecture, Code, LANES, LOCAL_APERTURE, PRIVATE_APERTURE, Row, Subtarget, disassemble};
use lanedb_testkit::{Result, Test, ensure};

use crate::encodings::{Random, sample};
use crate::rig::{CODE, GLOBAL, Rig, SIZE};

pub fn tests() -> Vec<Test> {
    use Architecture::{Gfx90a, Gfx950, Gfx1100, Gfx1201};
    let test = |(architecture, count): (Architecture, u64)| {
        let name = format!("handlers::quick_and_general_agree_on_{}", architecture.name());
        Test::new(name, move || quick_and_general_agree(architecture.into(), count))
    };
    [(Gfx950, 12), (Gfx90a, 12), (Gfx1100, 5), (Gfx1201, 5)].map(test).into()
}

const EDGES: [u32; 12] =
    [0, 1, 31, 32, 0x7fff_ffff, 0x8000_0000, u32::MAX, 0x3f80_0000, 0xbff0_0000, 0x7f80_0000, 0x7ff0_0000, 0x0080_0000];

fn number(random: &mut Random) -> u32 {
    let choices = [random.next() as u32, random.pick(&EDGES), (random.below(4000) as f32 / 16.0 - 99.0).to_bits()];
    random.pick(&choices)
}

/// The low halves of addresses: the same, consecutive or scattered, and now and then not aligned or out of range.
fn offsets(random: &mut Random) -> Row {
    let (start, stride) = (random.pick(&[0, 16, 64, 1, 2, SIZE as u32 - 256]), random.pick(&[0, 4, 4, 16, 1, 2]));
    let order = random.pick(&[1, 1, 37]);
    Row(std::array::from_fn(|lane| start + stride * (lane * order % LANES) as u32))
}

/// With `addresses`, each aligned pair of registers holds one.
pub fn random_rig(subtarget: Subtarget, random: &mut Random, addresses: bool) -> Rig {
    let mut rig = Rig::on(subtarget);
    for (index, row) in rig.wave.vgprs_mut().iter_mut().enumerate() {
        *row = match (addresses, index % 2) {
            (false, _) => Row(std::array::from_fn(|_| number(random))),
            (true, 0) => offsets(random),
            (true, _) => Row([(random.pick(&[GLOBAL, LOCAL_APERTURE, PRIVATE_APERTURE]) >> 32) as u32; LANES]),
        };
    }
    for (index, register) in rig.wave.sgprs_mut().iter_mut().enumerate() {
        // As buffer resources, these describe global and private memory.
        let resources = [0, (GLOBAL >> 32) as u32, 64, 4 << 15, 0, 0, 64, 1 << 23];
        *register = if addresses { resources[index % 8] } else { number(random) };
    }
    let exec = [u64::MAX, u64::MAX, u32::MAX.into(), random.next(), random.next() & random.next() & random.next(), 0];
    let exec = random.pick(&exec);
    rig.wave.sgprs_mut()[126..].copy_from_slice(&[exec as u32, (exec >> 32) as u32]);
    // Now and then, any rounding, denormal, clamp, IEEE and overflow mode.
    let modes = [rig.wave.mode, rig.wave.mode, random.next() as u32 & (0x3ff | 1 << 23)];
    rig.wave.mode = random.pick(&modes);
    rig.global.words.fill_with(|| random.next());
    rig.local.fill_with(|| random.next() as u8);
    for lane in 0..LANES as u32 {
        let bytes: Vec<u8> = (0..128).map(|_| random.next() as u8).collect();
        rig.wave.write_private(lane, 0, &bytes);
    }
    rig
}

/// Of two NaNs, an operation may pass on either.
fn same_registers(ours: &[Row], theirs: &[Row]) -> bool {
    let is_nan = |rows: &[Row], index: usize, lane: usize| {
        let double = |high: &Row| f64::from_bits(u64::from(high[lane]) << 32 | u64::from(rows[index][lane]));
        [Some(&rows[index]), rows.get(index + 1)].into_iter().flatten().any(|high| double(high).is_nan())
            || f32::from_bits(rows[index][lane]).is_nan()
    };
    let same_halves = |a: u32, b: u32| {
        let halves = [0, 16].map(|shift| [a, b].map(|word| half::f16::from_bits((word >> shift) as u16)));
        halves.iter().all(|[a, b]| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan())
    };
    (0..ours.len().min(theirs.len())).filter(|&index| ours[index] != theirs[index]).all(|index| {
        (0..LANES).all(|lane| {
            same_halves(ours[index][lane], theirs[index][lane])
                || is_nan(ours, index, lane) && is_nan(theirs, index, lane)
        })
    })
}

fn same_private(ours: &Rig, theirs: &Rig) -> bool {
    let contents = |rig: &Rig, lane| {
        let mut bytes = [0; SIZE];
        rig.wave.read_private(lane, 0, &mut bytes).then_some(bytes)
    };
    [0, 13, 63].into_iter().all(|lane| contents(ours, lane) == contents(theirs, lane))
}

fn agree(subtarget: Subtarget, bytes: [u8; 16], rig: &Rig) -> bool {
    let (mut quick, mut general) = (rig.clone(), rig.clone());
    let code = || Code::new(subtarget, CODE, bytes);
    quick.run(&code(), 1) == general.run(&code().portable(), 1) && are_alike(&quick, &general)
}

/// Whether two rigs differ in nothing but which NaNs they have.
pub fn are_alike(quick: &Rig, general: &Rig) -> bool {
    let (ours, theirs) = (&quick.wave, &general.wave);
    quick == general
        || (ours.pc, ours.sgprs(), &quick.global.words, &quick.local)
            == (theirs.pc, theirs.sgprs(), &general.global.words, &general.local)
            && same_registers(ours.vgprs(), theirs.vgprs())
            && same_registers(ours.agprs(), theirs.agprs())
            && same_private(quick, general)
}

pub struct Sample {
    pub bytes: [u8; 16],
    pub text: String,
    pub is_memory: bool,
}

/// Random instructions that have a row.
pub fn samples(subtarget: Subtarget, count: u64, random: &mut Random) -> Vec<Sample> {
    let adapt = |bits: u128| {
        let format = bits as u32 >> 26;
        let is_memory = matches!(format, 0x30 | 0x31 | 0x36..=0x38 | 0x3b | 0x3d);
        // Keeps most vector registers among the rig's, and most offsets within its memory.
        let cleared = match format {
            0x31 | 0x3b => 0xffff_fec0_6000_00c0_0000_0000,
            _ if is_memory => 0xc000_c0c0_0000_0e00,
            _ => 0x0300_00c0_0000_0000,
        };
        let bytes = (bits & !cleared).to_le_bytes();
        let text = disassemble(subtarget, &bytes, CODE).map(|shown| shown.text).unwrap_or_default();
        // A part of a NaN doesn't look like one, and may come from either operand.
        let keeps_part_of_float =
            text.contains("_f32_sdwa") && text.contains("dst_sel") && !text.contains("dst_sel:DWORD");
        (!text.starts_with(".long") && !keeps_part_of_float).then_some(Sample { bytes, text, is_memory })
    };
    sample(subtarget.architecture.generation(), count, random).into_iter().filter_map(adapt).collect()
}

fn quick_and_general_agree(subtarget: Subtarget, count: u64) -> Result<()> {
    let random = &mut Random(2);
    let rigs =
        [false, true].map(|addresses| (0..32).map(|_| random_rig(subtarget, random, addresses)).collect::<Vec<_>>());
    let mut disagreements = BTreeMap::new();
    for Sample { bytes, text, is_memory } in samples(subtarget, count, random) {
        if !agree(subtarget, bytes, &rigs[usize::from(is_memory)][random.below(32) as usize]) {
            disagreements.insert(text.split(' ').next().map(str::to_owned), text + "\n");
        }
    }
    ensure!(disagreements.is_empty(), "{}", disagreements.into_values().collect::<String>());
    Ok(())
}
