//! Runs that outgrow a packed stamp or a short search, each with one race at its far end and no other finding.

use lanedb_machine::{Call, LaneMask};

use crate::rig::Word::{Global, Shared};
use crate::rig::{ATOMIC_LOAD, Rig};

const GROUPS: u64 = 100_000;

#[test]
fn a_race_after_many_barriers() {
    let rig = &mut Rig::new(32);
    let id = rig.start(1, 2);
    let (first, second) = ((id, 0, 0), (id, 0, 1));
    for round in 0..70_000 {
        rig.store(if round % 2 == 0 { first } else { second }, 1, Shared(0), round);
        rig.barrier(first);
    }
    rig.store(first, 2, Shared(0), 0);
    rig.load(second, 3, Shared(0));
    assert_eq!(rig.races(), [[2, 3]]);
}

#[test]
fn a_race_between_the_ends_of_a_huge_grid() {
    let rig = &mut Rig::new(64);
    let id = rig.launch(0, &[], 1 << 30, 16);
    rig.group(id, 0, |rig, wave| rig.store(wave, 1, Global(0), 1));
    rig.group(id, (1 << 30) - 2, |rig, wave| rig.store(wave, 2, Global(1), 1));
    rig.group(id, (1 << 30) - 1, |rig, wave| (0..2).for_each(|word| rig.load(wave, 3 + word, Global(word.into()))));
    assert_eq!(rig.races(), [[1, 3], [2, 4]]);
}

#[test]
fn a_race_between_streams_with_a_huge_grid_in_between() {
    let rig = &mut Rig::new(64);
    rig.kernel(1, &[], |rig, wave| rig.store(wave, 1, Global(0), 1));
    let huge = rig.launch(1, &[], 1 << 27, 1);
    rig.end_dispatch(huge);
    rig.kernel(1, &[], |rig, wave| rig.load(wave, 2, Global(0)));
    rig.kernel(2, &[], |rig, wave| rig.load(wave, 3, Global(0)));
    assert_eq!(rig.races(), [[1, 3]]);
}

#[test]
fn a_race_after_many_sites() {
    let rig = &mut Rig::new(32);
    let id = rig.start(2, 1);
    for return_address in 0..70_000 {
        rig.calls = vec![Call {
            return_address,
            stack_pointer: 0,
            frame_pointer: 0,
            first_argument: None,
            exec: LaneMask::NONE,
        }];
        rig.load((id, 0, 0), 1, Global(1));
    }
    rig.store((id, 0, 0), 2, Global(0), 1);
    rig.load((id, 1, 0), 3, Global(0));
    assert_eq!(rig.races(), [[2, 3]]);
}

#[test]
fn the_last_group_of_a_reduction_reads_all_that_was_fenced() {
    let (rig, ticket) = (&mut Rig::new(64), Global(GROUPS));
    let id = rig.launch(0, &[], GROUPS as u32, 1);
    for group in 0..GROUPS {
        rig.group(id, group, |rig, wave| {
            if group == 7 {
                rig.release(wave, ticket);
                return rig.store(wave, 2, Global(group), 1);
            }
            rig.store(wave, 1, Global(group), 1);
            rig.release(wave, ticket);
            if group == GROUPS - 1 {
                (0..GROUPS).for_each(|word| rig.load(wave, 3, Global(word)));
                rig.store(wave, 4, ticket, 0);
            }
        });
    }
    assert_eq!(rig.races(), [[2, 3]]);
}

#[test]
fn each_group_of_a_scan_looks_back_and_reads_the_first() {
    let (rig, flag) = (&mut Rig::new(32), |group| Global(2 * GROUPS + group));
    let id = rig.launch(0, &[], GROUPS as u32, 1);
    for group in 0..GROUPS {
        rig.group(id, group, |rig, wave| {
            for earlier in group.saturating_sub(3)..group {
                rig.load(wave, ATOMIC_LOAD, flag(earlier));
                rig.load(wave, 1, Global(earlier));
            }
            rig.load(wave, 2, Global(0));
            rig.store(wave, 3, Global(group), 1);
            rig.release(wave, flag(group));
            match group {
                1 => rig.store(wave, 4, Global(GROUPS), 1),
                _ if group == GROUPS - 1 => rig.load(wave, 5, Global(GROUPS)),
                _ => {}
            }
        });
    }
    assert_eq!(rig.races(), [[4, 5]]);
}
