//! Which instructions use a loaded value, and which only carry it.

use lanedb_amdgcn::{Exit, Fate, Taint};
use lanedb_machine::LaneMask;
use lanedb_testkit::{Result, Test, tests};

use crate::rig::{Rig, code};

pub fn tests() -> Vec<Test> {
    tests![a_value_is_used_only_where_it_has_an_effect]
}

/// Runs `source` with `v3` tainted, `v2` loaded beside it, and VCC set in the two lowest lanes.
fn fate(source: &str) -> Result<Fate> {
    let code = code(&format!("v_cmp_gt_u32 vcc, 2, v0; ds_read2_b32 v[2:3], v9 offset1:1; {source}"))?;
    let (mut rig, mut taint) = (Rig::new(), Taint::default());
    assert!(!taint.add_load(&code, &rig.wave, 0));
    rig.run(&code, 1);
    assert!(taint.add_load(&code, &rig.wave, 1));
    loop {
        let fate = taint.follow(&code, &rig.wave);
        if fate != Fate::Held || taint.follow(&code, &rig.wave) != Fate::Held || rig.run(&code, 1) != Exit::Budget {
            return Ok(fate);
        }
    }
}

fn a_value_is_used_only_where_it_has_an_effect() -> Result<()> {
    let used = |lanes| Fate::Used(LaneMask(lanes));
    for (source, expected) in [
        ("ds_write_b32 v9, v2; v_mov_b32 v3, 0", Fate::Gone),
        ("ds_write_b32 v9, v3", used(u64::MAX)),
        ("v_add_u32 v4, v3, v0; v_cndmask_b32 v4, v0, v4, vcc; ds_read_b32 v5, v4", used(3)),
        ("v_cndmask_b32 v3, v0, v3, vcc; s_not_b64 exec, vcc; ds_write_b32 v9, v3", Fate::Held),
        ("s_mov_b64 exec, vcc; v_mov_b32 v3, 0; s_mov_b64 exec, -1; ds_write_b32 v9, v3", used(!3)),
        ("v_cmp_eq_u32 s[0:1], 0, v3; s_and_b64 s[0:1], s[0:1], 0; s_and_saveexec_b64 s[2:3], s[0:1]", Fate::Held),
        ("v_cmp_eq_u32 s[0:1], 0, v3; s_and_b64 s[0:1], s[0:1], vcc; s_and_saveexec_b64 s[2:3], s[0:1]", used(3)),
        ("v_cmpx_eq_u32 vcc, 0, v3", used(u64::MAX)),
        ("v_readfirstlane_b32 s0, v3; s_cmp_eq_u32 0, 1; s_cselect_b32 s1, s0, 7; s_mov_b32 m0, s1", Fate::Held),
        ("v_readfirstlane_b32 s0, v3; s_cmp_eq_u32 s0, 1; s_cbranch_scc1 0", used(u64::MAX)),
        ("v_mov_b32_dpp v4, v3 row_shl:1", used(u64::MAX)),
    ] {
        assert_eq!(fate(source)?, expected, "{source}");
    }
    Ok(())
}
