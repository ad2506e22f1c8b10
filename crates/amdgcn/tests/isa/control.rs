//! What a debugger relies on: exact stops, the list of calls, the logical EXEC mask and the observer.

use lanedb_amdgcn::{
    Access, AccessKind, Environment, Exit, Fault, Fence, GroupExit, Interpreter, Observer, Verdict, Wave,
};
use lanedb_machine::{Address, LaneMask, Space};
use lanedb_testkit::{Result, Test, tests};

use crate::rig::{CODE, GLOBAL, Rig, SIZE, code};

pub fn tests() -> Vec<Test> {
    tests![
        a_budget_is_exact_wherever_it_ends,
        joined_steps_leave_what_single_ones_do,
        a_joined_if_goes_the_way_that_single_steps_do,
        a_breakpoint_stops_code_that_is_already_decoded,
        a_fault_names_its_lanes_and_changes_nothing,
        what_is_not_implemented_stops_with_its_name,
        calls_are_listed_until_they_return,
        spills_hide_their_exec_mask,
        an_observer_sees_accesses_and_can_skip_lanes,
        memory_that_tracks_writes_is_told_of_each_once,
        a_group_runs_from_barrier_to_barrier,
    ]
}

const LOOP: &str =
    "s_add_u32 s0, s0, 1; s_waitcnt 0; v_add_u32 v1, s0, v1; s_nop 0; s_cmp_lt_u32 s0, 5; s_cbranch_scc1 -6; s_endpgm";

/// Leaves in `v[2:3]` the address of the lane's word, counted from `s0`.
const ADDRESSES: &str = "v_lshl_add_u32 v2, v0, 2, s0; v_mov_b32 v3, 7";

fn a_budget_is_exact_wherever_it_ends() -> Result<()> {
    let (code, mut whole) = (code(LOOP)?, Rig::new());
    assert_eq!(whole.run(&code, u64::MAX), Exit::Ended);
    assert_eq!((whole.wave.retired(), whole.wave.pc, whole.wave.vgprs()[1][9]), (31, CODE + 24, 15));
    for budget in 1..8 {
        let mut rig = Rig::new();
        while rig.run(&code, budget) == Exit::Budget {
            assert_eq!(rig.wave.retired() % budget, 0);
            assert_eq!(rig.wave.pc, CODE + 4 * if rig.wave.retired() == 30 { 6 } else { rig.wave.retired() % 6 });
        }
        assert!(rig == whole);
    }
    Ok(())
}

fn joined_steps_leave_what_single_ones_do() -> Result<()> {
    let lines = "s_mov_b64 s[0:1], -3; s_and_b64 exec, exec, 12; v_writelane_b32 v1, s0, 1; s_nop 0; \
        v_writelane_b32 v1, s1, 63; s_or_saveexec_b64 s[8:9], -1; v_accvgpr_write_b32 a3, v1; s_mov_b64 exec, s[8:9]; \
        s_or_saveexec_b64 s[6:7], -1; scratch_store_dword off, v0, s2; s_mov_b64 exec, s[6:7]; \
        v_readlane_b32 s3, v0, 9; v_readlane_b32 s4, v1, 1; v_readlane_b32 s5, v0, 2; v_readlane_b32 s3, v0, 40; \
        v_readlane_b32 s0, v1, 63; s_or_saveexec_b64 s[6:7], -1; scratch_load_dword v2, off, s4; \
         s_mov_b64 exec, s[6:7]";
    let (code, mut single) = (code(lines)?, Rig::new());
    // The last spill faults in its middle.
    for budget in 1..=18 {
        let (exit, mut joined) = (single.run(&code, 1), Rig::new());
        assert_eq!(joined.run(&code, if budget == 18 { 100 } else { budget }), exit);
        assert!(joined == single, "after {budget} instructions");
    }
    assert_eq!((single.wave.retired(), single.wave.logical_exec().0), (17, 12));
    Ok(())
}

fn a_joined_if_goes_the_way_that_single_steps_do() -> Result<()> {
    for (lanes, retired) in [(0, 9), (5, 10)] {
        let code = code(&format!(
            "v_cmp_gt_u32 vcc, {lanes}, v0; v_accvgpr_write_b32 a3, v0; s_and_saveexec_b64 vcc, vcc; s_cbranch_execz 1; \
             v_mov_b32 v1, 9; s_or_saveexec_b64 s[8:9], -1; v_accvgpr_read_b32 v2, a3; s_mov_b64 exec, s[8:9]; \
             s_or_b64 exec, exec, vcc; s_endpgm"
        ))?;
        let (mut single, mut joined) = (Rig::new(), Rig::new());
        while single.run(&code, 1) == Exit::Budget {}
        assert_eq!((joined.run(&code, 100), joined.wave.retired()), (Exit::Ended, retired));
        assert!(joined == single && joined.wave.vgprs()[2][63] == 63);
    }
    Ok(())
}

fn a_breakpoint_stops_code_that_is_already_decoded() -> Result<()> {
    let (code, mut rig) = (code(LOOP)?, Rig::new());
    rig.run(&code, 3);
    // This instruction has no effect, so no step stands for it.
    code.set_breakpoint(CODE + 4, None);
    for _ in 0..2 {
        assert_eq!((rig.run(&code, 100), rig.wave.pc, rig.wave.sgprs()[0]), (Exit::Breakpoint, CODE + 4, 2));
    }
    assert_eq!((rig.run_with(&code, 100, None, Interpreter::resume), rig.wave.sgprs()[0]), (Exit::Breakpoint, 3));
    code.clear_breakpoint(CODE + 4);
    assert_eq!(rig.run(&code, 100), Exit::Ended);
    Ok(())
}

fn a_fault_names_its_lanes_and_changes_nothing() -> Result<()> {
    let mut rig = Rig::new();
    rig.wave.sgprs_mut()[0] = SIZE as u32 - 4 * 62;
    let exit = rig.run(&code(&format!("{ADDRESSES}; flat_store_dword v[2:3], v0"))?, 100);
    let (lanes, address) = (LaneMask(3 << 62), Address::global(GLOBAL + SIZE as u64));
    assert_eq!(exit, Exit::Fault(Box::new(Fault { lanes, address, size: 4, kind: AccessKind::Store })));
    assert_eq!((rig.wave.pc, rig.wave.retired()), (CODE + 12, 2));
    assert!(rig.global == Rig::new().global);
    Ok(())
}

fn what_is_not_implemented_stops_with_its_name() -> Result<()> {
    let mut rig = Rig::new();
    let exit = rig.run(&code("s_nop 0; buffer_load_format_x v1, off, s[0:3], 0")?, 100);
    assert_eq!((exit, rig.wave.pc), (Exit::Unknown("buffer_load_format_x".into()), CODE + 4));
    assert_eq!(Rig::new().run(&code("s_branch 100")?, 100), Exit::OutsideCode);
    Ok(())
}

fn calls_are_listed_until_they_return() -> Result<()> {
    let code = code(
        "s_mov_b32 s33, 16; s_call_b64 s[30:31], 1; s_endpgm; s_mov_b32 s33, 64; s_barrier; s_setpc_b64 s[30:31]",
    )?;
    let mut rig = Rig::new();
    assert_eq!(rig.run(&code, 100), Exit::Barrier);
    let calls: Vec<_> = rig.wave.calls().iter().map(|call| (call.return_address, call.frame_pointer)).collect();
    assert_eq!(calls, [(CODE + 8, 16)]);
    assert_eq!((rig.run(&code, 100), rig.wave.calls()), (Exit::Ended, &[][..]));
    Ok(())
}

fn spills_hide_their_exec_mask() -> Result<()> {
    let code = code(
        "s_xor_saveexec_b64 s[4:5], -1; s_mov_b64 exec, -1; s_mov_b64 exec, s[4:5]; s_or_saveexec_b64 s[4:5], -1; \
         s_mov_b64 exec, s[4:5]; s_mov_b64 exec, 3; s_mov_b64 exec, s[4:5]; s_not_b64 exec, exec; \
         s_not_b64 exec, exec; \
         s_and_b64 exec, exec, 48",
    )?;
    let mut rig = Rig::new();
    rig.wave.sgprs_mut()[126..].copy_from_slice(&[0xf0, 0]);
    for actual in [!0xf0, !0, 0xf0, !0, 0xf0, 3, 0xf0, !0xf0, 0xf0] {
        rig.run(&code, 1);
        assert_eq!((rig.wave.exec().0, rig.wave.logical_exec().0), (actual, 0xf0));
    }
    rig.run(&code, 1);
    assert_eq!(rig.wave.logical_exec().0, 0x30);
    Ok(())
}

/// Writes down what it sees, and keeps lane 1 from storing.
#[derive(Default)]
struct Log {
    accesses: Vec<(u64, Space, AccessKind, u64)>,
    fences: Vec<Fence>,
}

impl Observer for Log {
    fn access(&mut self, wave: &Wave, access: &Access<'_>) -> Verdict {
        self.accesses.push((wave.pc - CODE, access.space, access.kind, access.addresses[2]));
        let stores = access.kind == AccessKind::Store;
        Verdict { skip: if stores { LaneMask::only(1) } else { LaneMask::NONE }, stop: stores, ..Verdict::default() }
    }

    fn fence(&mut self, _: &Wave, fence: Fence) {
        self.fences.push(fence);
    }
}

fn an_observer_sees_accesses_and_can_skip_lanes() -> Result<()> {
    let code = code(&format!(
        "{ADDRESSES}; ds_read2_b32 v[4:5], v2 offset1:3; s_waitcnt lgkmcnt(0); buffer_wbl2; \
         flat_store_dword v[2:3], v0; s_endpgm"
    ))?;
    let (mut rig, mut log) = (Rig::new(), Log::default());
    assert_eq!((rig.run_with(&code, 100, Some(&mut log), Interpreter::run), rig.wave.pc), (Exit::Observed, CODE + 40));
    let (load, store) = (AccessKind::Load, AccessKind::Store);
    assert_eq!(
        log.accesses,
        [(12, Space::Local, load, 8), (12, Space::Local, load, 20), (32, Space::Global, store, GLOBAL + 8)]
    );
    assert_eq!(log.fences, [Fence::Wait { vector: false, local: true }, Fence::WriteBack]);
    assert_eq!(rig.global.words[..2], [0, 3 << 32 | 2]);
    Ok(())
}

fn memory_that_tracks_writes_is_told_of_each_once() -> Result<()> {
    let code = code(&format!(
        "{ADDRESSES}; flat_load_dword v4, v[2:3]; ds_write_b32 v2, v0; flat_store_dword v[2:3], v0 offset:8; \
         flat_atomic_add v[2:3], v0; s_endpgm"
    ))?;
    let (mut plain, mut tracked) = (Rig::new(), Rig::new());
    tracked.global.written = Some(Vec::new());
    assert_eq!([plain.run(&code, 100), tracked.run(&code, 100)], [Exit::Ended, Exit::Ended]);
    assert_eq!(tracked.global.written.take(), Some(vec![GLOBAL + 8, GLOBAL]));
    assert!(tracked == plain);
    Ok(())
}

fn a_group_runs_from_barrier_to_barrier() -> Result<()> {
    // After the first barrier wave 0 ends, wave 1 reaches the second, and wave 2 traps.
    let code = code(
        "ds_add_u32 v1, v0; s_barrier; ds_read_b32 v2, v1; s_cmp_eq_u32 s0, 0; s_cbranch_scc1 4; s_cmp_eq_u32 s0, 1; \
         s_cbranch_scc1 1; s_trap 2; s_barrier; s_endpgm",
    )?;
    let Rig { wave, mut global, mut local } = Rig::new();
    let mut waves = [wave.clone(), wave.clone(), wave];
    (0..3).for_each(|index| waves[index].sgprs_mut()[0] = index as u32);
    let mut environment = Environment { global: &mut global, local: &mut local, strict_local: false, observer: None };
    let exit = Interpreter::default().run_group(&code, &mut waves.each_mut(), 0b111, &mut environment, [100, 100]);
    assert_eq!(
        exit,
        GroupExit { ready: 0b100, waiting: 0b010, retired: 21, last_retired: 5, stopped: Some((2, Exit::Trap(2))) }
    );
    assert_eq!(waves[0].vgprs()[2][0], 3 * (0..64).sum::<u32>());
    Ok(())
}
