//! Each target on its seeds, damaged in the same ways every time.

use lanedb_fuzz::{TARGETS, Target, scramble};
use lanedb_testkit::{Result, Test, ensure};

pub fn tests() -> Vec<Test> {
    TARGETS.iter().map(|target| Test::new(format!("seeded::{}", target.name), || survives_damage(target))).collect()
}

fn survives_damage(target: &Target) -> Result<()> {
    let seeds = (target.seeds)()?;
    ensure!(!seeds.is_empty(), "there are no seeds");
    crate::survives(target.name, &(0..target.rounds).map(|round| damaged(&seeds, round as u64)).collect::<Vec<_>>())
}

fn damaged(seeds: &[Vec<u8>], round: u64) -> Vec<u8> {
    let mut draws = (round << 32..).map(scramble);
    let mut below = |limit: usize| draws.next().unwrap_or(0) as usize % limit.max(1);
    let mut bytes = seeds[below(seeds.len())].clone();
    let most_edits = 1 + bytes.len() / 200;
    for _ in 0..=below(most_edits) {
        let (start, donor) = (below(bytes.len()), &seeds[below(seeds.len())]);
        // Padding is skipped, so that most damage lands in something that is read.
        let at = (start..bytes.len()).find(|&at| bytes[at..].iter().take(8).any(|&byte| byte != 0)).unwrap_or(start);
        let new: Vec<u8> = match below(8) {
            0 => vec![0xff; 8],
            1 => bytes.get(at).map(|byte| byte.wrapping_add(1)).into_iter().collect(),
            2 | 3 => vec![below(256) as u8],
            _ => donor.iter().skip(below(donor.len())).take(1 + below(8)).copied().collect(),
        };
        bytes.iter_mut().skip(at).zip(new).for_each(|(byte, new)| *byte = new);
    }
    bytes
}
