//! The mark on one lane's result, from those on its operands.

use lanedb_machine::taint::{Label, Propagation};

use super::Marked;
use crate::rule::{Kind, LaneRule};

/// How the bits of a result depend on those of the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependence {
    /// The result is one of the operands.
    Move,
    /// Each bit depends on a few others, and running the rule with the marked bits changed shows which.
    Bitwise,
    /// Each bit depends on those at its own place and below, as in a sum.
    Carry,
    /// Each bit may depend on all.
    Full,
}

impl Dependence {
    pub fn of(name: &str, result: Kind) -> Dependence {
        let name = name[2..].trim_start_matches("pk_");
        let is_among = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let is_sum = name.contains("add") || is_among(&["sub", "mul_lo", "mul_i", "mul_u", "mulk", "mad_", "xad"]);
        match () {
            () if is_among(&["mov", "cmov", "accvgpr", "cndmask", "cselect", "permlane"]) => Dependence::Move,
            () if is_sum && !result.is_float() && result != Kind::F16x2 => Dependence::Carry,
            () if is_among(&["not", "and", "or", "xor", "nand", "nor", "xnor", "lshl", "lshr", "ashr", "align"])
                || is_among(&["bfe", "bfi", "bfrev", "brev", "bit", "sext", "pack", "perm", "cvt_f32_ubyte"]) =>
            {
                Dependence::Bitwise
            }
            () => Dependence::Full,
        }
    }
}

/// The bits that a value of this kind has.
pub fn width_of(kind: Kind) -> u64 {
    if kind.is_half() { 0xffff } else { !u64::MAX.unbounded_shl(32 * kind.rows() as u32) }
}

/// One lane's part in an instruction.
pub struct LaneInputs {
    pub lane: u32,
    pub values: [u64; 3],
    pub marks: [Marked; 3],
    pub flag: bool,
    pub flag_label: Label,
}

/// An instruction, as far as marks go.
pub struct Propagator {
    pub name: &'static str,
    pub rule: LaneRule,
    pub result: Kind,
    pub dependence: Dependence,
    /// The call of a math function that it is part of.
    pub math_call: Option<u32>,
}

impl Propagator {
    /// The marks on the result and on the flag.
    pub fn apply(&self, inputs: &LaneInputs) -> (Marked, Label) {
        let (mut result, mut flag) = (Marked::default(), Label::NONE);
        let mut add = |label: Label, bits: u64, reaches_flag: bool| {
            if bits != 0 && label.is_some() {
                result = result.beside(Marked { bits, label });
            }
            if reaches_flag {
                flag = flag.or(on_flag(label));
            }
        };
        for (index, marked) in inputs.marks.iter().enumerate().filter(|(_, marked)| marked.bits != 0) {
            let (bits, reaches_flag) = match self.dependence {
                Dependence::Move | Dependence::Bitwise => self.effect_of(index, inputs),
                Dependence::Carry => (marked.bits | marked.bits.wrapping_neg(), true),
                // The last step of a division works its special cases out afresh from the other two operands.
                Dependence::Full if index == 0 && self.name.starts_with("v_div_fixup") => (0, false),
                Dependence::Full => (u64::MAX, true),
            };
            let is_data = self.dependence == Dependence::Bitwise && self.computes(index, inputs, bits);
            add(self.carry(marked.label, if is_data { Dependence::Full } else { self.dependence }), bits, reaches_flag);
        }
        add(self.carry(inputs.flag_label, Dependence::Full), u64::MAX, true);
        (result, flag)
    }

    /// Whether a bitwise instruction computes with an operand, whose marks reach the `bits` of its result. If not, it may
    /// be moving padding about, or setting a bit-field, which it does by clearing the field first.
    fn computes(&self, index: usize, inputs: &LaneInputs, bits: u64) -> bool {
        let marked = inputs.marks[index];
        let is_whole_bytes = |bits: u64| bits.to_le_bytes().iter().all(|byte| matches!(byte, 0 | 0xff));
        let keeps_top = bits & 1 << marked.bits.ilog2() != 0;
        marked.label.propagation == Propagation::Copied
            && match &self.name[2..] {
                "or_b32" | "xor_b32" => marked.bits == u32::MAX.into() && inputs.values[1 - index] as u32 != 0,
                name if name.starts_with("and") || name.starts_with("bfi") || name.starts_with("bitset") => {
                    is_whole_bytes(marked.bits) && !is_whole_bytes(bits) && !keeps_top
                }
                _ => is_whole_bytes(marked.bits) && !is_whole_bytes(bits & width_of(self.result)),
            }
    }

    /// The bits of the result that change with an operand's marked bits, and whether the flag does. The other operands'
    /// marked bits are tried as zeros and as ones, since those hide it from an `and` and from an `or`.
    fn effect_of(&self, index: usize, inputs: &LaneInputs) -> (u64, bool) {
        // A value that is only speculated is what it is, and may well hide a suspect one.
        let is_speculated = |at: usize| inputs.marks[at].label.propagation == Propagation::Speculated;
        let open = |at: usize| if is_speculated(at) && !is_speculated(index) { 0 } else { inputs.marks[at].bits };
        [0, u64::MAX].into_iter().fold((0, false), |(bits, flag), others| {
            let mut values: [u64; 3] = std::array::from_fn(|at| inputs.values[at] & !open(at) | others & open(at));
            let before = (self.rule)(values, inputs.flag, inputs.lane);
            values[index] ^= inputs.marks[index].bits;
            let after = (self.rule)(values, inputs.flag, inputs.lane);
            (bits | before.0 ^ after.0, flag | (before.1 != after.1))
        })
    }

    /// What an operand's label becomes in the result.
    fn carry(&self, label: Label, dependence: Dependence) -> Label {
        let computed = label.computed();
        match (label.propagation, dependence) {
            // The program may choose such a constant as an argument.
            (Propagation::Literal, _) if self.name == "v_cndmask_b32" && self.math_call.is_none() => Label::NONE,
            (_, Dependence::Move) | (Propagation::Copied, Dependence::Bitwise) => label,
            (Propagation::Copied | Propagation::Computed | Propagation::Speculated, _) => computed,
            (Propagation::MathResult, _) if self.math_call != Some(label.origin) => computed,
            (Propagation::NonFinite | Propagation::MathResult, _) => match self.result {
                Kind::F16 => computed,
                Kind::F32 | Kind::F64 => label,
                _ if dependence == Dependence::Bitwise => label,
                _ => Label::NONE,
            },
            (Propagation::MathArgument, _) if self.math_call == Some(label.origin) => label,
            // This gives it a sign.
            (Propagation::Literal, _) if self.name == "v_bfi_b32" => label,
            (Propagation::Literal | Propagation::MathArgument | Propagation::Pointer | Propagation::None, _) => {
                Label::NONE
            }
        }
    }
}

/// What a label becomes in a truth value.
fn on_flag(label: Label) -> Label {
    match label.propagation {
        Propagation::Copied | Propagation::Computed | Propagation::Speculated => label.computed(),
        Propagation::MathArgument => label,
        _ => Label::NONE,
    }
}

/// The label, unless it is one that says nothing against using the value.
pub fn when_used(label: Label) -> Label {
    if matches!(label.propagation, Propagation::Literal | Propagation::MathArgument | Propagation::Pointer) {
        Label::NONE
    } else {
        label
    }
}
