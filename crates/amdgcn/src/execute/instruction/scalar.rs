//! Scalar arithmetic and control.

use super::{Encoding, Operand, Registers};
use crate::execute::control::Branch;
use crate::execute::{Handler, scalar};
use crate::rule::{Inputs, Kind, LaneRule, Output, Rule};
use crate::symbolic::SymbolicRule;

/// A scalar ALU or control instruction.
#[derive(Clone, Copy)]
pub struct ScalarOp {
    pub name: &'static str,
    pub result: Kind,
    pub sources: [Kind; 2],
    pub immediate: Immediate,
    pub role: Role,
    pub run: Handler,
    /// What gives its result, or else the new EXEC. The two facts about SCC are known only for the first.
    pub rule: Option<LaneRule>,
    pub reads_scc: bool,
    pub writes_scc: bool,
    /// The rule's twin, if it has one.
    pub symbolic: Option<SymbolicRule>,
    /// Present if the rule gives EXEC. It says whether the destination gets the old EXEC, and not the new.
    pub saves_exec: Option<bool>,
    pub branch: Option<Branch>,
}

/// What an instruction's immediate field means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    None,
    /// The first operand of arithmetic.
    Operand,
    Number,
    /// A number that is shown in hexadecimal.
    Bits,
    /// A number that is shown only if it is not 0.
    Optional,
    /// A distance in words from the next instruction.
    Branch,
    Counters,
    /// Which results of arithmetic to wait for.
    Dependencies,
    /// Which earlier instructions the next ones should wait for.
    Delay,
    Message,
    /// The generation that the code is for.
    Version,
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
    pub const fn arithmetic<R: Rule>(name: &'static str) -> ScalarOp {
        ScalarOp {
            name,
            result: R::Out::KIND,
            sources: [R::In::KINDS[0], R::In::KINDS[1]],
            immediate: Immediate::None,
            role: Role::Ordinary,
            run: scalar::arithmetic::<R>,
            rule: Some(R::on_bits),
            reads_scc: R::In::HAS_FLAG,
            writes_scc: R::Out::HAS_FLAG,
            symbolic: None,
            saves_exec: None,
            branch: None,
        }
    }

    pub const fn with_immediate<R: Rule>(name: &'static str) -> ScalarOp {
        ScalarOp { immediate: Immediate::Operand, ..ScalarOp::arithmetic::<R>(name) }
    }

    pub const fn saving_exec<R: Rule>(name: &'static str) -> ScalarOp {
        ScalarOp::setting_exec::<R, true>(name)
    }

    pub const fn writing_exec<R: Rule>(name: &'static str) -> ScalarOp {
        ScalarOp::setting_exec::<R, false>(name)
    }

    const fn setting_exec<R: Rule, const SAVE: bool>(name: &'static str) -> ScalarOp {
        let run = scalar::set_exec::<R, SAVE>;
        ScalarOp {
            rule: Some(R::on_bits),
            saves_exec: Some(SAVE),
            ..ScalarOp::control(name, R::Out::KIND, R::Out::KIND, Immediate::None, Role::Ordinary, run)
        }
    }

    pub const fn control(
        name: &'static str,
        result: Kind,
        source: Kind,
        immediate: Immediate,
        role: Role,
        run: Handler,
    ) -> ScalarOp {
        let sources = [source, Kind::None];
        ScalarOp {
            name,
            result,
            sources,
            immediate,
            role,
            run,
            rule: None,
            reads_scc: false,
            writes_scc: false,
            symbolic: None,
            saves_exec: None,
            branch: None,
        }
    }
}

pub struct ScalarInstruction {
    pub encoding: Encoding,
    pub op: &'static ScalarOp,
    pub result: Option<Registers>,
    pub sources: [Operand; 2],
    pub immediate: u16,
}
