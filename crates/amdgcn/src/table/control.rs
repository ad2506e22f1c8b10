//! The rows that steer a wave.

use crate::execute::instruction::{Immediate, Role, ScalarOp};
use crate::execute::{control, scalar};
use crate::rule::Kind;

macro_rules! control {
    ($($name:ident($source:ident, $immediate:ident) -> $result:ident, $role:ident, $run:expr;)*) => {
        &[$(ScalarOp::control(
            stringify!($name), Kind::$result, Kind::$source, Immediate::$immediate, Role::$role, $run,
        )),*]
    };
}

/// Each row gives the kinds of the source, the immediate and the result.
pub static ROWS: &[&[ScalarOp]] = &[control! {
    s_getpc_b64(None, None) -> B64, Ordinary, control::get_pc;
    s_setpc_b64(B64, None) -> None, Last, control::jump_or_return;
    s_swappc_b64(B64, None) -> B64, Ordinary, control::call_indirect;
    s_movrels_b32(B32, None) -> B32, Ordinary, scalar::move_relative::<1, true>;
    s_movrels_b64(B64, None) -> B64, Ordinary, scalar::move_relative::<2, true>;
    s_movreld_b32(B32, None) -> B32, Ordinary, scalar::move_relative::<1, false>;
    s_movreld_b64(B64, None) -> B64, Ordinary, scalar::move_relative::<2, false>;
    s_set_gpr_idx_idx(B32, None) -> None, Ordinary, control::set_index;
    s_set_gpr_idx_on(B32, IndexMode) -> None, Last, control::start_indexing;
    s_getreg_b32(None, Field) -> B32, Ordinary, control::get_field;
    s_setreg_b32(B32, Field) -> None, Last, control::set_field;
    s_setreg_imm32_b32(B32, FieldAndLiteral) -> None, Last, control::set_field;
    s_call_b64(None, Branch) -> B64, Ordinary, control::call;
    s_nop(None, Number) -> None, Hint, control::nothing;
    s_endpgm(None, Optional) -> None, Last, control::end;
    s_branch(None, Branch) -> None, Last, |wave, step, _| control::branch_if(true, wave, step);
    s_wakeup(None, None) -> None, Hint, control::nothing;
    s_cbranch_scc0(None, Branch) -> None, Ordinary, |wave, step, _| control::branch_if(!wave.scc, wave, step);
    s_cbranch_scc1(None, Branch) -> None, Ordinary, |wave, step, _| control::branch_if(wave.scc, wave, step);
    s_cbranch_vccz(None, Branch) -> None, Ordinary, |wave, step, _| control::branch_if(wave.vcc() == 0, wave, step);
    s_cbranch_vccnz(None, Branch) -> None, Ordinary, |wave, step, _| control::branch_if(wave.vcc() != 0, wave, step);
    s_cbranch_execz(None, Branch) -> None, Ordinary,
        |wave, step, _| control::branch_if(wave.exec().is_empty(), wave, step);
    s_cbranch_execnz(None, Branch) -> None, Ordinary,
        |wave, step, _| control::branch_if(!wave.exec().is_empty(), wave, step);
    s_barrier(None, None) -> None, Ordinary, control::barrier;
    s_waitcnt(None, Counters) -> None, Fence, control::wait;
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
}];
