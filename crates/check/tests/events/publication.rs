//! The order that fences and atomics make.

use lanedb_check::{Coherence, FenceSign};
use lanedb_machine::AccessKind::{Atomic, Store};

use crate::rig::Word::{self, Global};
use crate::rig::{ATOMIC, Rig, for_each_width};

const FLAG: Word = Global(1000);

#[test]
fn a_flag_publishes_what_came_before_the_fence_to_those_who_read_it() {
    for_each_width(|rig| {
        let id = rig.start(4, 1);
        let [writer, reader, counter, stranger] = [0, 1, 2, 3].map(|group| (id, group, 0));
        rig.store(writer, 1, Global(0), 1);
        rig.release(writer, FLAG);
        rig.store(writer, 2, Global(1), 1);
        rig.atomic(reader, FLAG);
        rig.load(reader, 3, Global(0));
        rig.load(reader, 4, Global(1));
        rig.access_as(counter, ATOMIC, (Atomic, Coherence::WriteOnly), &[(FLAG, 0)]);
        rig.load(counter, 5, Global(0));
        rig.atomic(stranger, Global(1001));
        rig.load(stranger, 6, Global(0));
        assert_eq!(rig.races(), [[1, 5], [1, 6], [2, 4]]);
    });
}

#[test]
fn the_one_reader_that_does_not_release_is_found() {
    for silent in 0..=40 {
        let rig = &mut Rig::new(32);
        let id = rig.launch(0, &[], 41, 1);
        for group in 0..40 {
            rig.group(id, group, |rig, wave| {
                rig.load(wave, if group == silent { 2 } else { 1 }, Global(0));
                if group != silent {
                    rig.release(wave, FLAG);
                }
            });
        }
        rig.group(id, 40, |rig, wave| {
            rig.atomic(wave, FLAG);
            rig.store(wave, 3, Global(0), 1);
        });
        assert_eq!(rig.races(), Vec::from_iter((silent < 40).then_some([2, 3])));
    }
}

/// Three groups read a word before any fences, and the first two signal the writer. With `is_late`, a group that does
/// nothing has ended before.
fn two_of_three_readers_signal(is_late: bool) -> Rig {
    let mut rig = Rig::new(64);
    let id = rig.start(5, 1);
    if is_late {
        rig.end_group(id, 0);
    }
    // An atomic beside the word has its page's cells told of each read as it comes.
    rig.atomic((id, 4, 0), Global(1));
    [(1, 1), (2, 2), (3, 1)].into_iter().for_each(|(group, line)| rig.load((id, group, 0), line, Global(0)));
    [1, 3].into_iter().for_each(|group| rig.release((id, group, 0), FLAG));
    rig.atomic((id, 4, 0), FLAG);
    rig.store((id, 4, 0), 3, Global(0), 1);
    rig
}

#[test]
fn a_third_reader_from_before_the_first_fence_is_found_or_missed_aloud() {
    assert_eq!(two_of_three_readers_signal(false).races(), [[2, 3]]);
    assert!(two_of_three_readers_signal(true).problem().is_some_and(|it| it.contains("a.hip:3 may be missed")));
}

#[test]
fn a_coherent_store_needs_a_wait_and_a_reader_that_invalidates() {
    for (waits, invalidates) in [(true, true), (true, false), (false, true)] {
        let rig = &mut Rig::new(64);
        let id = rig.start(2, 2);
        let (writer, leader, reader) = ((id, 0, 1), (id, 0, 0), (id, 1, 0));
        rig.access_as(writer, 1, (Store, Coherence::Atomic), &[(Global(0), 1)]);
        rig.fence(writer, if waits { FenceSign::Drain } else { FenceSign::Possible });
        rig.barrier(writer);
        rig.atomic(leader, FLAG);
        rig.atomic(reader, FLAG);
        rig.fence(reader, if invalidates { FenceSign::Invalidate } else { FenceSign::Possible });
        rig.load(reader, 2, Global(0));
        assert_eq!(rig.races().is_empty(), waits && invalidates);
    }
}
