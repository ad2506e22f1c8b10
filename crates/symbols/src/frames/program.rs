//! Running a record's instructions up to one address.

use std::sync::Arc;

use gimli::{DwCfa, Reader};
use lanedb_machine::Register;
use rustc_hash::FxHashMap;

use super::table::{Bytes, Fde, counted};

/// The most rows that `DW_CFA_remember_state` keeps. Compilers nest one or two.
const MOST_REMEMBERED: usize = 16;

/// More registers than any processor has.
const MOST_REGISTERS: usize = 2048;

const LLVM_DEF_ASPACE_CFA: DwCfa = DwCfa(0x30);
const LLVM_DEF_ASPACE_CFA_SF: DwCfa = DwCfa(0x31);

/// How to find the canonical frame address.
#[derive(Clone, Debug, Default)]
pub(super) enum Cfa {
    #[default]
    Unknown,
    Offset {
        register: Register,
        offset: i64,
        space: u64,
    },
    Expression(Arc<[u8]>),
}

/// Where a caller's register is. Offsets count from the canonical frame address.
#[derive(Clone, Debug)]
pub(super) enum Rule {
    Undefined,
    In(Register),
    At(i64),
    Is(i64),
    AtExpression(Arc<[u8]>),
    IsExpression(Arc<[u8]>),
}

/// The rules at one address.
#[derive(Clone, Debug, Default)]
pub(super) struct Row {
    pub cfa: Cfa,
    pub registers: FxHashMap<Register, Rule>,
}

/// The row of `fde` for `pc`.
pub(super) fn row_at(fde: &Fde, pc: u64) -> Option<Row> {
    let mut machine =
        Machine { fde, address: fde.code.start, row: Row::default(), initial: Row::default(), remembered: Vec::new() };
    machine.run(fde.cie.instructions, pc)?;
    machine.initial = machine.row.clone();
    machine.run(fde.instructions, pc)?;
    Some(machine.row)
}

struct Machine<'r, 'a> {
    fde: &'r Fde<'a>,
    address: u64,
    row: Row,
    initial: Row,
    remembered: Vec<Row>,
}

fn register(input: &mut Bytes) -> Option<Register> {
    input.read_uleb128_u32().ok().map(Register)
}

fn expression(input: &mut Bytes) -> Option<Arc<[u8]>> {
    counted(input).map(|bytes| bytes.slice().into())
}

impl<'a> Machine<'_, 'a> {
    fn run(&mut self, mut input: Bytes<'a>, pc: u64) -> Option<()> {
        while !input.is_empty() && self.address <= pc {
            self.step(&mut input)?;
            (self.row.registers.len() <= MOST_REGISTERS).then_some(())?;
        }
        Some(())
    }

    fn step(&mut self, input: &mut Bytes<'a>) -> Option<()> {
        let byte = input.read_u8().ok()?;
        // Three instructions keep an operand in their low bits.
        let (code, packed) = if byte >= 0x40 { (DwCfa(byte & 0xc0), u32::from(byte & 0x3f)) } else { (DwCfa(byte), 0) };
        match code {
            gimli::DW_CFA_nop => {}
            gimli::DW_CFA_GNU_args_size => input.skip_leb128().ok()?,
            gimli::DW_CFA_set_loc => self.address = self.fde.read_address(input)?,
            gimli::DW_CFA_advance_loc => self.advance(packed),
            gimli::DW_CFA_advance_loc1 => self.advance(input.read_u8().ok()?.into()),
            gimli::DW_CFA_advance_loc2 => self.advance(input.read_u16().ok()?.into()),
            gimli::DW_CFA_advance_loc4 => self.advance(input.read_u32().ok()?),
            gimli::DW_CFA_remember_state if self.remembered.len() < MOST_REMEMBERED => {
                self.remembered.push(self.row.clone())
            }
            gimli::DW_CFA_restore_state => self.row = self.remembered.pop()?,
            gimli::DW_CFA_restore => self.restore(Register(packed)),
            gimli::DW_CFA_restore_extended => self.restore(register(input)?),
            gimli::DW_CFA_offset => drop(self.row.registers.insert(Register(packed), Rule::At(self.factored(input)?))),
            gimli::DW_CFA_def_cfa_expression => self.row.cfa = Cfa::Expression(expression(input)?),
            gimli::DW_CFA_def_cfa
            | gimli::DW_CFA_def_cfa_sf
            | gimli::DW_CFA_def_cfa_register
            | gimli::DW_CFA_def_cfa_offset
            | gimli::DW_CFA_def_cfa_offset_sf
            | LLVM_DEF_ASPACE_CFA
            | LLVM_DEF_ASPACE_CFA_SF => self.row.cfa = self.cfa(code, input)?,
            _ => {
                let register = register(input)?;
                let rule = self.rule(code, register, input)?;
                self.row.registers.insert(register, rule);
            }
        }
        Some(())
    }

    fn cfa(&self, code: DwCfa, input: &mut Bytes) -> Option<Cfa> {
        let (old_register, old_offset, old_space) = match self.row.cfa {
            Cfa::Offset { register, offset, space } => (Some(register), offset, space),
            _ => (None, 0, 0),
        };
        let register = match code {
            gimli::DW_CFA_def_cfa_offset | gimli::DW_CFA_def_cfa_offset_sf => old_register?,
            _ => register(input)?,
        };
        let offset = match code {
            gimli::DW_CFA_def_cfa_register => old_offset,
            gimli::DW_CFA_def_cfa_sf | gimli::DW_CFA_def_cfa_offset_sf | LLVM_DEF_ASPACE_CFA_SF => {
                self.signed_factored(input)?
            }
            _ => input.read_uleb128().ok()? as i64,
        };
        let space = match code {
            LLVM_DEF_ASPACE_CFA | LLVM_DEF_ASPACE_CFA_SF => input.read_uleb128().ok()?,
            gimli::DW_CFA_def_cfa | gimli::DW_CFA_def_cfa_sf => 0,
            _ => old_space,
        };
        Some(Cfa::Offset { register, offset, space })
    }

    fn rule(&self, code: DwCfa, subject: Register, input: &mut Bytes) -> Option<Rule> {
        Some(match code {
            gimli::DW_CFA_undefined => Rule::Undefined,
            gimli::DW_CFA_same_value => Rule::In(subject),
            gimli::DW_CFA_register => Rule::In(register(input)?),
            gimli::DW_CFA_offset_extended => Rule::At(self.factored(input)?),
            gimli::DW_CFA_offset_extended_sf => Rule::At(self.signed_factored(input)?),
            gimli::DW_CFA_GNU_negative_offset_extended => Rule::At(self.factored(input)?.wrapping_neg()),
            gimli::DW_CFA_val_offset => Rule::Is(self.factored(input)?),
            gimli::DW_CFA_val_offset_sf => Rule::Is(self.signed_factored(input)?),
            gimli::DW_CFA_expression => Rule::AtExpression(expression(input)?),
            gimli::DW_CFA_val_expression => Rule::IsExpression(expression(input)?),
            _ => return None,
        })
    }

    fn advance(&mut self, by: u32) {
        self.address = self.address.saturating_add(self.fde.cie.code_factor.saturating_mul(by.into()));
    }

    fn restore(&mut self, register: Register) {
        match self.initial.registers.get(&register) {
            Some(rule) => self.row.registers.insert(register, rule.clone()),
            None => self.row.registers.remove(&register),
        };
    }

    fn factored(&self, input: &mut Bytes) -> Option<i64> {
        Some((input.read_uleb128().ok()? as i64).wrapping_mul(self.fde.cie.data_factor))
    }

    fn signed_factored(&self, input: &mut Bytes) -> Option<i64> {
        Some(input.read_sleb128().ok()?.wrapping_mul(self.fde.cie.data_factor))
    }
}
