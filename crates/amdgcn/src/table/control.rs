//! The rows that steer a wave.

use crate::execute::control::{Branch, Tested};
use crate::execute::instruction::{Immediate, Role, ScalarOp};
use crate::execute::{Handler, control, hardware, scalar, waits};
use crate::rule::Kind;

macro_rules! control {
    ($($name:ident($source:ident, $immediate:ident) -> $result:ident, $role:ident, $run:expr;)*) => {
        &[$(ScalarOp::control(
            stringify!($name), Kind::$result, Kind::$source, Immediate::$immediate, Role::$role, $run,
        )),*]
    };
}

macro_rules! branches {
    ($($name:ident: $tested:ident, $if_zero:literal, $role:ident;)*) => {
        &[$({
            const BRANCH: Branch = Branch { tested: Tested::$tested, if_zero: $if_zero };
            let (name, run) = (stringify!($name), (|wave, step, _| BRANCH.run(wave, step)) as Handler);
            let op = ScalarOp::control(name, Kind::None, Kind::None, Immediate::Branch, Role::$role, run);
            ScalarOp { branch: Some(BRANCH), ..op }
        }),*]
    };
}

/// Each row says what is tested, and whether the branch is taken if that is zero.
const BRANCHES: &[ScalarOp] = branches! {
    s_branch: Nothing, true, Last;
    s_cbranch_scc0: Scc, true, Ordinary;
    s_cbranch_scc1: Scc, false, Ordinary;
    s_cbranch_vccz: Vcc, true, Ordinary;
    s_cbranch_vccnz: Vcc, false, Ordinary;
    s_cbranch_execz: Exec, true, Ordinary;
    s_cbranch_execnz: Exec, false, Ordinary;
};

pub static ROWS: &[&[ScalarOp]] = &[BRANCHES, OTHERS];

/// Each row gives the kinds of the source, the immediate and the result.
const OTHERS: &[ScalarOp] = control! {
    s_getpc_b64(None, None) -> B64, Ordinary, control::get_pc;
    s_setpc_b64(B64, None) -> None, Last, control::jump_or_return;
    s_swappc_b64(B64, None) -> B64, Ordinary, control::call_indirect;
    s_movrels_b32(B32, None) -> B32, Ordinary, scalar::move_relative::<1, true>;
    s_movrels_b64(B64, None) -> B64, Ordinary, scalar::move_relative::<2, true>;
    s_movreld_b32(B32, None) -> B32, Ordinary, scalar::move_relative::<1, false>;
    s_movreld_b64(B64, None) -> B64, Ordinary, scalar::move_relative::<2, false>;
    s_set_gpr_idx_idx(B32, None) -> None, Ordinary, control::set_index;
    s_set_gpr_idx_on(B32, IndexMode) -> None, Last, control::start_indexing;
    s_getreg_b32(None, Field) -> B32, Ordinary, hardware::get_field;
    s_setreg_b32(B32, Field) -> None, Last, hardware::set_field;
    s_setreg_imm32_b32(B32, FieldAndLiteral) -> None, Last, hardware::set_field;
    s_call_b64(None, Branch) -> B64, Ordinary, control::call;
    s_nop(None, Number) -> None, Hint, control::nothing;
    s_endpgm(None, Optional) -> None, Last, control::end;
    s_wakeup(None, None) -> None, Hint, control::nothing;
    s_barrier(None, None) -> None, Ordinary, control::barrier;
    s_waitcnt(None, Counters) -> None, Fence, waits::wait;
    s_waitcnt_vscnt(B32, Bits) -> None, Fence, waits::wait_for::<true, false>;
    s_waitcnt_vmcnt(B32, Bits) -> None, Fence, waits::wait_for::<true, false>;
    s_waitcnt_lgkmcnt(B32, Bits) -> None, Fence, waits::wait_for::<false, true>;
    s_waitcnt_expcnt(B32, Bits) -> None, Hint, control::nothing;
    s_wait_loadcnt(None, Bits) -> None, Fence, waits::wait_for::<true, false>;
    s_wait_storecnt(None, Bits) -> None, Fence, waits::wait_for::<true, false>;
    s_wait_dscnt(None, Bits) -> None, Fence, waits::wait_for::<false, true>;
    s_wait_kmcnt(None, Bits) -> None, Fence, waits::wait_for::<false, true>;
    s_wait_loadcnt_dscnt(None, Bits) -> None, Fence, waits::wait_for_both;
    s_wait_storecnt_dscnt(None, Bits) -> None, Fence, waits::wait_for_both;
    s_wait_idle(None, None) -> None, Fence, waits::wait_for::<true, true>;
    s_wait_samplecnt(None, Bits) -> None, Hint, control::nothing;
    s_wait_bvhcnt(None, Bits) -> None, Hint, control::nothing;
    s_wait_expcnt(None, Bits) -> None, Hint, control::nothing;
    s_wait_event(None, Bits) -> None, Hint, control::nothing;
    s_waitcnt_depctr(None, Dependencies) -> None, Hint, control::nothing;
    s_delay_alu(None, Delay) -> None, Hint, control::nothing;
    s_clause(None, Bits) -> None, Hint, control::nothing;
    s_inst_prefetch(None, Bits) -> None, Hint, control::nothing;
    s_ttracedata_imm(None, Bits) -> None, Hint, control::nothing;
    s_version(None, Version) -> None, Hint, control::nothing;
    s_barrier_signal(B32, None) -> None, Ordinary, control::signal_barrier;
    s_barrier_wait(None, Number) -> None, Ordinary, control::unknown;
    s_round_mode(None, Bits) -> None, Last, hardware::set_float_mode::<0>;
    s_denorm_mode(None, Number) -> None, Last, hardware::set_float_mode::<4>;
    s_sendmsg_rtn_b32(None, Message) -> B32, Ordinary, hardware::ask::<1>;
    s_sendmsg_rtn_b64(None, Message) -> B64, Ordinary, hardware::ask::<2>;
    s_sleep_var(B32, None) -> None, Ordinary, control::sleep;
    s_sethalt(None, Number) -> None, Ordinary, control::halt;
    s_sleep(None, Number) -> None, Ordinary, control::sleep;
    s_setprio(None, Number) -> None, Hint, control::nothing;
    s_sendmsg(None, Message) -> None, Ordinary, control::send_message;
    s_trap(None, Number) -> None, Ordinary, control::trap;
    s_icache_inv(None, None) -> None, Hint, control::nothing;
    s_incperflevel(None, Number) -> None, Hint, control::nothing;
    s_decperflevel(None, Number) -> None, Hint, control::nothing;
    s_ttracedata(None, None) -> None, Hint, control::nothing;
    // The conditions of these four are set only by a hardware debugger.
    s_cbranch_cdbgsys(None, Branch) -> None, Hint, control::nothing;
    s_cbranch_cdbguser(None, Branch) -> None, Hint, control::nothing;
    s_cbranch_cdbgsys_or_user(None, Branch) -> None, Hint, control::nothing;
    s_cbranch_cdbgsys_and_user(None, Branch) -> None, Hint, control::nothing;
    s_set_gpr_idx_off(None, None) -> None, Last, control::stop_indexing;
    s_set_gpr_idx_mode(None, IndexMode) -> None, Ordinary, control::set_index_mode;
};
