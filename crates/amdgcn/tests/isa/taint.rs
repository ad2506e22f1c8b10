//! Which instructions use a marked value and which only carry it, and which addresses have a choice of bases.

use lanedb_amdgcn::{Access, AccessKind, Exit, Interpreter, LANES, Observer, ValueObserver, Verdict, Wave};
use lanedb_machine::taint::{Label, Labels, NonFinite, NonFiniteWay, PointerSum, Propagation, Selection};
use lanedb_machine::{Lane, LaneMask, Space};
use lanedb_testkit::{Result, Test, tests};

use crate::rig::{CODE, Rig, code};

pub fn tests() -> Vec<Test> {
    tests![
        a_value_is_used_only_where_it_has_an_effect,
        an_infinity_is_seen_where_it_is_born,
        an_address_has_a_choice_unless_its_terms_are_known
    ]
}

const MARK: Label = Label { propagation: Propagation::Copied, origin: 1 };

/// Marks the high half of the word at 4 in shared memory, and all that is unwritten in private memory.
struct Marker {
    bytes: [u64; LANES],
    users: u64,
    /// Present if floats are watched.
    births: Option<Vec<NonFinite>>,
}

impl Observer for Marker {
    fn access(&mut self, _: &Wave, access: &Access<'_>) -> Verdict {
        let is_private_load = (access.space, access.kind) == (Space::PrivateLane, AccessKind::Load);
        self.bytes = [if (access.space, access.addresses[0]) == (Space::Local, 4) { 0b1100 } else { 0 }; LANES];
        if let Some(taint) = access.taint {
            let is_used = |&lane: &Lane| taint.address[lane as usize].is_some() || taint.data[lane as usize].is_some();
            self.users |= access.lanes.iter().filter(is_used).collect::<LaneMask>().0;
            self.bytes = if is_private_load { taint.bytes } else { self.bytes };
        }
        Verdict { label: if access.kind == AccessKind::Load { MARK } else { Label::NONE }, ..Verdict::default() }
    }

    fn values(&mut self) -> Option<&mut dyn ValueObserver> {
        Some(self)
    }
}

impl ValueObserver for Marker {
    fn marked_bytes(&self) -> &[u64; LANES] {
        &self.bytes
    }

    fn used(&mut self, _: &Wave, lanes: LaneMask, _: &Labels) -> bool {
        self.users |= lanes.0;
        false
    }

    fn absent_lanes(&mut self, _: &Wave, _: LaneMask) -> Label {
        MARK
    }

    fn bounds_pointers(&mut self, _: &Wave) -> bool {
        false
    }

    fn pointer_sum(&mut self, _: &Wave, _: LaneMask, _: &dyn Fn(Lane) -> Option<PointerSum>, _: &mut Labels) -> bool {
        false
    }

    fn watches_floats(&self) -> bool {
        self.births.is_some()
    }

    fn math_call(&mut self, _: &Wave) -> Option<u32> {
        None
    }

    fn selects(&mut self, _: &Wave, _: Label, _: Selection) -> bool {
        false
    }

    fn non_finite(&mut self, _: &Wave, event: &NonFinite) -> (Label, bool) {
        self.births.get_or_insert_default().push(event.clone());
        (Label::NONE, false)
    }
}

/// The lanes that use a mark in `source`. It starts with the high half of `v3` marked, `v2` loaded beside it, and VCC set
/// in the two lowest lanes.
fn users(source: &str) -> Result<u64> {
    let code = code(&format!("v_cmp_gt_u32 vcc, 2, v0; ds_read2_b32 v[2:3], v9 offset1:1; {source}; s_endpgm"))?;
    let (mut rig, mut marker) = (Rig::new(), Marker { bytes: [0; LANES], users: 0, births: None });
    loop {
        match rig.run_with(&code, 1000, Some(&mut marker), Interpreter::run) {
            Exit::Observed => {}
            Exit::Ended => return Ok(marker.users),
            other => lanedb_testkit::bail!("{source}: {other:?}"),
        }
    }
}

fn a_value_is_used_only_where_it_has_an_effect() -> Result<()> {
    const ALL: u64 = u64::MAX;
    for (source, expected) in [
        ("ds_write_b32 v9, v2", 0),
        ("ds_write_b32 v9, v3", ALL),
        ("v_mov_b32 v3, 0; ds_write_b32 v9, v3", 0),
        ("v_mul_lo_u32 v4, v3, 0; v_cndmask_b32 v4, v9, v4, vcc; ds_read_b32 v5, v4", 3),
        ("v_cndmask_b32 v3, v0, v3, vcc; s_not_b64 exec, vcc; ds_write_b32 v9, v3", 0),
        ("s_mov_b64 exec, vcc; v_mov_b32 v3, 0; s_mov_b64 exec, -1; ds_write_b32 v9, v3", !3),
        // Only some bits are marked.
        ("ds_write_b16 v9, v3", 0),
        ("ds_write_b16_d16_hi v9, v3", ALL),
        ("v_and_b32 v3, 0xffff, v3; ds_write_b32 v9, v3", 0),
        ("v_lshrrev_b32 v3, 16, v3; ds_write_b8 v9, v3", ALL),
        ("v_add_u32 v3, 1, v3; ds_write_b16 v9, v3", 0),
        ("v_add_f32 v3, 1.0, v3; ds_write_b16 v9, v3", ALL),
        ("v_cvt_f32_u32_sdwa v4, v3 src0_sel:WORD_0; ds_write_b32 v9, v4", 0),
        ("v_cvt_f32_u32_sdwa v4, v3 src0_sel:BYTE_2; ds_write_b32 v9, v4", ALL),
        ("v_pk_add_f32 v[4:5], v[2:3], v[2:3]; ds_write_b32 v9, v4", 0),
        ("v_pk_add_f32 v[4:5], v[2:3], v[2:3]; ds_write_b32 v9, v5", ALL),
        // Masks and branches.
        ("v_cmp_eq_u32 s[0:1], 0, v3; s_and_b64 s[0:1], s[0:1], 0; s_and_saveexec_b64 s[2:3], s[0:1]", 0),
        ("v_cmp_eq_u32 s[0:1], 0, v3; s_and_b64 s[0:1], s[0:1], vcc; s_and_saveexec_b64 s[2:3], s[0:1]", 3),
        ("v_cmpx_eq_u32 vcc, 0, v3", ALL),
        ("v_readfirstlane_b32 s0, v3; s_cmp_eq_u32 0, 1; s_cselect_b32 s1, s0, 7; s_mov_b32 m0, s1", 0),
        ("v_readfirstlane_b32 s0, v3; s_cmp_eq_u32 s0, 1; s_cbranch_scc1 0", ALL),
        ("v_readfirstlane_b32 s0, v3; s_bitcmp1_b32 s0, 3; s_cbranch_scc1 0", 0),
        // Between lanes.
        ("v_cndmask_b32 v3, v0, v3, vcc; v_mov_b32_dpp v4, v3 row_shr:2; ds_write_b32 v9, v4", 12),
        ("v_readlane_b32 s0, v3, 1; v_writelane_b32 v4, s0, 5; ds_write_b32 v9, v4", 32),
        ("s_mov_b64 exec, 7; v_lshl_add_u32 v4, v0, 2, 4; ds_bpermute_b32 v5, v4, v0; ds_write_b32 v9, v5", 4),
        // Private memory keeps marks, and knows what was never written.
        ("scratch_store_dword off, v3, s0; scratch_load_ushort v4, off, s0; ds_write_b32 v9, v4", 0),
        ("scratch_store_dword off, v3, s0; scratch_load_ushort v4, off, s0 offset:2; ds_write_b32 v9, v4", ALL),
        (
            "s_mov_b64 exec, vcc; scratch_store_dword off, v2, s0; s_mov_b64 exec, 15; scratch_load_dword v4, off, s0; ds_write_b32 v9, v4",
            12,
        ),
        // One marked number of A spoils one row of the product.
        (
            "v_readlane_b32 s0, v3, 0; v_writelane_b32 v4, s0, 0; v_mfma_f32_4x4x1_16b_f32 v[12:15], v4, v2, 0; ds_write_b32 v9, v12",
            15,
        ),
        (
            "v_readlane_b32 s0, v3, 0; v_writelane_b32 v4, s0, 0; v_mfma_f32_4x4x1_16b_f32 v[12:15], v4, v2, 0; ds_write_b32 v9, v13",
            0,
        ),
    ] {
        assert_eq!(users(source)?, expected, "{source}");
    }
    Ok(())
}

fn an_infinity_is_seen_where_it_is_born() -> Result<()> {
    let code = code("v_cvt_f32_u32 v1, v0; v_rcp_f32 v1, v1; v_add_f32 v1, v1, v1; s_endpgm")?;
    let mut marker = Marker { bytes: [0; LANES], users: 0, births: Some(Vec::new()) };
    Rig::new().run_with(&code, 100, Some(&mut marker), Interpreter::run);
    let (way, nan, infinite) = (NonFiniteWay::Computed, LaneMask::NONE, LaneMask(1));
    assert_eq!(
        marker.births,
        Some(vec![NonFinite { instruction: "v_rcp_f32", way, nan, infinite, operands: vec![0.0] }])
    );
    Ok(())
}

fn an_address_has_a_choice_unless_its_terms_are_known() -> Result<()> {
    for (source, expected) in [
        ("v_lshlrev_b32 v1, 2, v0", Some(8)),
        ("v_lshl_add_u32 v1, v0, 2, 64; v_add_u32 v1, 4, v1; s_cbranch_scc1 -2", Some(72)),
        ("v_cndmask_b32 v2, 0, v0, vcc; v_lshlrev_b32 v1, 2, v2; v_sub_u32 v1, 40, v1", Some(48)),
        ("v_cndmask_b32 v2, 0, v5, vcc; v_lshl_add_u32 v1, v0, 2, v2", None),
        ("s_and_b32 s0, s1, 1; s_lshl_b32 s0, s0, 10; v_lshl_add_u32 v1, v0, 2, s0", None),
        ("ds_read_b32 v1, v0", None),
        ("v_mov_b32 v1, 0; s_cbranch_scc1 1; v_mov_b32 v1, 64", None),
        ("v_mov_b32 v1, 0; s_and_saveexec_b64 s[0:1], vcc; v_mov_b32 v1, 64; s_or_b64 exec, exec, s[0:1]", None),
        (
            "s_mov_b32 s0, 0; s_mov_b32 s1, 64; s_mov_b32 s2, s0; s_mov_b32 s0, s1; s_mov_b32 s1, s2; s_cbranch_scc1 -4; v_mov_b32 v1, s0",
            None,
        ),
    ] {
        let code = code(&format!("{source}; ds_write_b32 v1, v0 offset:8"))?;
        let end = (CODE..).step_by(4).find(|&address| !code.contains(address)).unwrap_or(CODE);
        assert_eq!(code.constant_base(CODE..end, true, end - 8, false), expected, "{source}");
    }
    Ok(())
}
