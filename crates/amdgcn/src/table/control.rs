//! What a scalar row holds, and the rows that steer a wave.

use super::{Encoding, Inputs, Key, Kind, Output, Rule};
use crate::execute::{Handler, control, scalar};

/// A scalar ALU or control instruction.
#[derive(Clone, Copy)]
pub struct ScalarOp {
    pub key: Key,
    pub result: Kind,
    pub sources: [Kind; 2],
    pub immediate: Immediate,
    pub role: Role,
    pub run: Handler,
    /// Whether it does nothing but give its result and SCC. The two facts about SCC are known only then.
    pub is_arithmetic: bool,
    pub reads_scc: bool,
    pub writes_scc: bool,
}

/// What an instruction's immediate field means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    None,
    /// The first operand of arithmetic.
    Operand,
    Number,
    /// A number that is shown only if it is not 0.
    Optional,
    /// A distance in words from the next instruction.
    Branch,
    Counters,
    Message,
    /// A field of a hardware register.
    Field,
    /// The same, with a literal after it.
    FieldAndLiteral,
    /// Which operands of vector instructions are indexed.
    IndexMode,
}

/// What an instruction means for the ones around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Ordinary,
    /// The next instruction does not follow it.
    Last,
    /// Only an observer can tell that it ran.
    Fence,
    /// It tunes the hardware's timing, and nobody can tell that it ran.
    Hint,
}

impl ScalarOp {
    pub(super) const fn arithmetic<R: Rule>(key: Key) -> ScalarOp {
        ScalarOp {
            key,
            result: R::Out::KIND,
            sources: [R::In::KINDS[0], R::In::KINDS[1]],
            immediate: if matches!(key.encoding, Encoding::Sopk) { Immediate::Operand } else { Immediate::None },
            role: Role::Ordinary,
            run: scalar::arithmetic::<R>,
            is_arithmetic: true,
            reads_scc: R::In::HAS_FLAG,
            writes_scc: R::Out::HAS_FLAG,
        }
    }

    pub(super) const fn saving_exec<R: Rule>(key: Key) -> ScalarOp {
        ScalarOp::control(key, Kind::B64, Kind::B64, Immediate::None, Role::Ordinary, scalar::set_exec::<R, true>)
    }

    pub(super) const fn writing_exec<R: Rule>(key: Key) -> ScalarOp {
        ScalarOp::control(key, Kind::B64, Kind::B64, Immediate::None, Role::Ordinary, scalar::set_exec::<R, false>)
    }

    const fn control(key: Key, result: Kind, source: Kind, immediate: Immediate, role: Role, run: Handler) -> ScalarOp {
        let sources = [source, Kind::None];
        ScalarOp {
            key,
            result,
            sources,
            immediate,
            role,
            run,
            is_arithmetic: false,
            reads_scc: false,
            writes_scc: false,
        }
    }
}

macro_rules! control {
    ($($encoding:ident $number:literal $name:ident($source:ident, $immediate:ident) -> $result:ident, $role:ident,
        $run:expr;)*) => {
        &[$(ScalarOp::control(
            key!($encoding $number $name), Kind::$result, Kind::$source, Immediate::$immediate, Role::$role, $run,
        )),*]
    };
}

/// Each row gives the kinds of the source, the immediate and the result.
pub static ROWS: &[&[ScalarOp]] = &[control! {
    Sop1 0x1c s_getpc_b64(None, None) -> B64, Ordinary, control::get_pc;
    Sop1 0x1d s_setpc_b64(B64, None) -> None, Last, control::jump_or_return;
    Sop1 0x1e s_swappc_b64(B64, None) -> B64, Ordinary, control::call_indirect;
    Sop1 0x2a s_movrels_b32(B32, None) -> B32, Ordinary, scalar::move_relative::<1, true>;
    Sop1 0x2b s_movrels_b64(B64, None) -> B64, Ordinary, scalar::move_relative::<2, true>;
    Sop1 0x2c s_movreld_b32(B32, None) -> B32, Ordinary, scalar::move_relative::<1, false>;
    Sop1 0x2d s_movreld_b64(B64, None) -> B64, Ordinary, scalar::move_relative::<2, false>;
    Sop1 0x32 s_set_gpr_idx_idx(B32, None) -> None, Ordinary, control::set_index;
    Sopc 0x11 s_set_gpr_idx_on(B32, IndexMode) -> None, Last, control::start_indexing;
    Sopk 0x11 s_getreg_b32(None, Field) -> B32, Ordinary, control::get_field;
    Sopk 0x12 s_setreg_b32(B32, Field) -> None, Last, control::set_field;
    Sopk 0x14 s_setreg_imm32_b32(B32, FieldAndLiteral) -> None, Last, control::set_field;
    Sopk 0x15 s_call_b64(None, Branch) -> B64, Ordinary, control::call;
    Sopp 0x00 s_nop(None, Number) -> None, Hint, control::nothing;
    Sopp 0x01 s_endpgm(None, Optional) -> None, Last, control::end;
    Sopp 0x02 s_branch(None, Branch) -> None, Last, |wave, step, _| control::branch_if(true, wave, step);
    Sopp 0x03 s_wakeup(None, None) -> None, Hint, control::nothing;
    Sopp 0x04 s_cbranch_scc0(None, Branch) -> None, Ordinary, |wave, step, _| control::branch_if(!wave.scc, wave, step);
    Sopp 0x05 s_cbranch_scc1(None, Branch) -> None, Ordinary, |wave, step, _| control::branch_if(wave.scc, wave, step);
    Sopp 0x06 s_cbranch_vccz(None, Branch) -> None, Ordinary,
        |wave, step, _| control::branch_if(wave.vcc() == 0, wave, step);
    Sopp 0x07 s_cbranch_vccnz(None, Branch) -> None, Ordinary,
        |wave, step, _| control::branch_if(wave.vcc() != 0, wave, step);
    Sopp 0x08 s_cbranch_execz(None, Branch) -> None, Ordinary,
        |wave, step, _| control::branch_if(wave.exec().is_empty(), wave, step);
    Sopp 0x09 s_cbranch_execnz(None, Branch) -> None, Ordinary,
        |wave, step, _| control::branch_if(!wave.exec().is_empty(), wave, step);
    Sopp 0x0a s_barrier(None, None) -> None, Ordinary, control::barrier;
    Sopp 0x0c s_waitcnt(None, Counters) -> None, Fence, control::wait;
    Sopp 0x0d s_sethalt(None, Number) -> None, Ordinary, control::halt;
    Sopp 0x0e s_sleep(None, Number) -> None, Ordinary, control::sleep;
    Sopp 0x0f s_setprio(None, Number) -> None, Hint, control::nothing;
    Sopp 0x10 s_sendmsg(None, Message) -> None, Ordinary, control::send_message;
    Sopp 0x12 s_trap(None, Number) -> None, Ordinary, control::trap;
    Sopp 0x13 s_icache_inv(None, None) -> None, Hint, control::nothing;
    Sopp 0x14 s_incperflevel(None, Number) -> None, Hint, control::nothing;
    Sopp 0x15 s_decperflevel(None, Number) -> None, Hint, control::nothing;
    Sopp 0x16 s_ttracedata(None, None) -> None, Hint, control::nothing;
    // The conditions of these four are set only by a hardware debugger.
    Sopp 0x17 s_cbranch_cdbgsys(None, Branch) -> None, Hint, control::nothing;
    Sopp 0x18 s_cbranch_cdbguser(None, Branch) -> None, Hint, control::nothing;
    Sopp 0x19 s_cbranch_cdbgsys_or_user(None, Branch) -> None, Hint, control::nothing;
    Sopp 0x1a s_cbranch_cdbgsys_and_user(None, Branch) -> None, Hint, control::nothing;
    Sopp 0x1c s_set_gpr_idx_off(None, None) -> None, Last, control::stop_indexing;
    Sopp 0x1d s_set_gpr_idx_mode(None, IndexMode) -> None, Ordinary, control::set_index_mode;
}];
