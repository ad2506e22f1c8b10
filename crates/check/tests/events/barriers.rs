//! Waves and lanes that disagree about barriers.

use lanedb_target::FindingKind::BarrierDivergence;

use crate::rig::Word::Global;
use crate::rig::{Rig, for_each_width};

fn blamed(rig: &Rig) -> Vec<u32> {
    rig.findings(BarrierDivergence).into_iter().map(|[barrier, _]| barrier).collect()
}

#[test]
fn waves_with_different_jobs_must_arrive_equally_often() {
    for extra in [false, true] {
        let rig = &mut Rig::new(32);
        let id = rig.launch(0, &[], 1, 2);
        rig.group(id, 0, |rig, first| {
            (0..3).for_each(|_| rig.meet(first, &[(0, 10), (1, 20)]));
            rig.end_wave(first);
            if extra {
                rig.meet(first, &[(1, 20)]);
            }
        });
        assert_eq!(blamed(rig).len(), usize::from(extra));
    }
}

#[test]
fn lanes_may_skip_a_barrier_only_to_return() {
    for_each_width(|rig| {
        let wave = (rig.start(1, 1), 0, 0);
        rig.active = (0..rig.width - 1).collect();
        rig.meet(wave, &[(0, 10)]);
        rig.active = (rig.width - 1..rig.width).collect();
        rig.store(wave, 5, Global(0), 1);
        assert_eq!(blamed(rig), []);
        rig.store(wave, 11, Global(0), 1);
        assert_eq!(blamed(rig), [10]);
    });
}

#[test]
fn a_wave_that_runs_every_round_of_a_loop_must_wait_in_each() {
    for rounds in 1..=3 {
        let rig = &mut Rig::new(64);
        let id = rig.launch(0, &[], 1, 2);
        rig.group(id, 0, |rig, first| {
            (0..rounds).for_each(|_| rig.load((id, 0, 1), 5, Global(0)));
            rig.end_wave((id, 0, 1));
            for _ in 0..3 {
                rig.load(first, 5, Global(0));
                rig.meet(first, &[(0, 10)]);
            }
        });
        assert_eq!(blamed(rig), Vec::from_iter((rounds == 3).then_some(10)));
    }
}
