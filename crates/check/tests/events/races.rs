//! Races among waves, streams and the lanes of a wave.

use lanedb_machine::AccessKind::{Load, Store};

use crate::rig::Word::{Global, Shared};
use crate::rig::{ATOMIC, ATOMIC_LOAD, Rig, for_each_width};

const NONE: [[u32; 2]; 0] = [];

#[test]
fn a_barrier_orders_only_its_own_group() {
    for_each_width(|rig| {
        let id = rig.start(2, 2);
        rig.store((id, 0, 0), 1, Global(0), 1);
        rig.barrier((id, 0, 0));
        rig.load((id, 0, 1), 2, Global(0));
        assert_eq!(rig.races(), NONE);
        rig.load((id, 1, 1), 3, Global(0));
        assert_eq!(rig.races(), [[1, 3]]);
    });
}

#[test]
fn a_race_names_the_thread_by_the_width_of_its_wave() {
    for_each_width(|rig| {
        let id = rig.start(1, 2);
        rig.access((id, 0, 1), 1, Store, &[(Shared(0), 1), (Shared(1), 1), (Shared(2), 1)]);
        rig.load((id, 0, 0), 2, Shared(2));
        assert!(rig.message().ends_with(&format!("thread ({},0,0)", rig.width + 2)), "{}", rig.message());
    });
}

#[test]
fn a_reader_of_another_group_is_kept_among_many_of_the_writers_own() {
    for turn in 0..5 {
        let rig = &mut Rig::new(32);
        let id = rig.start(2, 4);
        let mut readers: Vec<_> = (0..4).map(|wave| ((id, 0, wave), 1)).collect();
        readers.insert(turn, ((id, 1, 0), 2));
        readers.into_iter().for_each(|(wave, line)| rig.load(wave, line, Global(0)));
        rig.barrier((id, 0, 0));
        rig.store((id, 0, 0), 3, Global(0), 1);
        assert_eq!(rig.races(), [[2, 3]]);
    }
}

#[test]
fn the_one_stream_that_a_writer_does_not_wait_for_is_found() {
    for unawaited in 0..=5 {
        let rig = &mut Rig::new(64);
        let read = |stream| rig.kernel(stream, &[], |rig, wave| rig.load(wave, 1 + stream, Global(0)));
        let awaited: Vec<_> = (0..5).map(read).filter(|&id| id != unawaited).collect();
        rig.kernel(9, &awaited, |rig, wave| rig.store(wave, 9, Global(0), 1));
        assert_eq!(rig.races(), Vec::from_iter((unawaited > 0).then_some([unawaited as u32, 9])));
    }
}

#[test]
fn atomic_loads_hide_no_plain_one() {
    for_each_width(|rig| {
        let id = rig.start(3, 1);
        rig.load((id, 0, 0), 1, Global(0));
        (0..3).for_each(|group| rig.load((id, group, 0), ATOMIC_LOAD, Global(0)));
        rig.atomic((id, 2, 0), Global(0));
        assert_eq!(rig.races(), [[1, ATOMIC]]);
    });
}

#[test]
fn only_those_who_store_a_common_value_may_read_it() {
    for word in [Shared(0), Global(0)] {
        let rig = &mut Rig::new(32);
        let id = rig.start(1, 8);
        (0..7).for_each(|wave| rig.store((id, 0, wave), 1, word, 5));
        (0..7).for_each(|wave| rig.load((id, 0, wave), 2, word));
        rig.store((id, 0, 0), 1, word, 5);
        assert_eq!(rig.races(), NONE);
        rig.load((id, 0, 7), 3, word);
        assert_eq!(rig.races(), [[1, 3]]);
    }
}

#[test]
fn a_common_value_hides_no_other() {
    for changer in 0..2 {
        let rig = &mut Rig::new(64);
        let id = rig.start(2, 1);
        (0..2).for_each(|group| rig.store((id, group, 0), 1, Global(0), 5));
        rig.store((id, changer, 0), 2, Global(0), 6);
        assert_eq!(rig.races(), [[1, 2]]);
    }
}

#[test]
fn lanes_of_one_instruction_race_unless_they_store_one_value() {
    for_each_width(|rig| {
        let wave = (rig.start(1, 1), 0, 0);
        rig.access(wave, 1, Store, &[(Shared(0), 1), (Shared(4), 2), (Shared(0), 1)]);
        assert_eq!(rig.races(), NONE);
        rig.access(wave, 2, Store, &[(Shared(0), 3), (Shared(4), 2), (Shared(0), 4)]);
        assert_eq!(rig.races(), [[2, 2]]);
    });
}

#[test]
fn the_sides_of_a_branch_race_until_they_reconverge() {
    for_each_width(|rig| {
        let (wave, half) = ((rig.start(1, 1), 0, 0), rig.width / 2);
        rig.active = (0..half).collect();
        rig.access(wave, 1, Store, &[(Shared(0), 1), (Shared(1), 1)]);
        rig.reconverge(wave, 0..rig.width);
        rig.active = (half..rig.width).collect();
        rig.access(wave, 2, Load, &[(Shared(1), 0), (Shared(0), 0)]);
        assert_eq!(rig.races(), NONE);
        rig.active = (0..2).collect();
        rig.load(wave, 3, Shared(1));
        rig.reconverge(wave, 0..half);
        rig.store(wave, 4, Shared(1), 2);
        assert_eq!(rig.races(), [[2, 4]]);
    });
}
