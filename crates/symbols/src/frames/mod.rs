//! Call frame information: how to get from a frame to its caller.

mod program;
mod table;

use std::sync::Arc;

use lanedb_machine::{Address, FileAddress, Register};

use self::program::{Cfa, Row, Rule};
pub(crate) use self::table::FrameTables;
use crate::elf::{Elf, Machine};
use crate::location::{self, Evaluator, FrameContext, Location, LocationError, Op};
use crate::processor;

/// How to unwind a frame that is at one instruction.
///
/// In each method `callee` is that frame, whose [`cfa`](FrameContext::cfa) is not asked for, and `bias` is its module's.
#[derive(Clone, Debug)]
pub struct UnwindRules {
    machine: Machine,
    row: Arc<Row>,
    return_address: Register,
    signal_frame: bool,
    function_start: FileAddress,
}

impl FrameTables {
    /// The rules at `pc` in `elf`. `debug_file` gives the file that has its DWARF.
    pub fn rules<'a>(&self, elf: &'a Elf, debug_file: impl Fn() -> &'a Elf, pc: u64) -> Option<UnwindRules> {
        let fde = self.find(elf, debug_file, pc)?;
        // Upstream LLVM writes records with no rules for AMD GPUs.
        let mut row = program::row_at(&fde, pc).filter(|row| !matches!(row.cfa, Cfa::Unknown))?;
        if let Some(register) = processor::misdescribed_register(elf.machine) {
            row.registers.remove(&register);
        }
        Some(UnwindRules {
            machine: elf.machine,
            row: Arc::new(row),
            return_address: fde.cie.return_address,
            signal_frame: fde.cie.signal_frame,
            function_start: FileAddress(fde.code.start),
        })
    }
}

impl UnwindRules {
    /// The canonical frame address, which identifies the frame and which its saved registers are found from.
    pub fn cfa(&self, bias: u64, callee: &mut dyn FrameContext) -> Result<Address, LocationError> {
        let ops = match self.row.cfa {
            Cfa::Offset { register, offset, space } => {
                vec![Op::Constant(space), Op::RegisterValueInSpace { register, offset }]
            }
            Cfa::Expression(ref bytes) => decode(bytes)?,
            Cfa::Unknown => Vec::new(),
        };
        match Evaluator::new(self.machine, bias).location(&ops, None, callee)? {
            Location::Memory(address) => Ok(address),
            _ => Err(LocationError::Malformed),
        }
    }

    /// Where the caller goes on. `None` in the outermost frame.
    pub fn return_address(
        &self,
        bias: u64,
        cfa: Address,
        callee: &mut dyn FrameContext,
    ) -> Result<Option<u64>, LocationError> {
        let location = self.register(self.return_address, bias, cfa, callee)?;
        let Some(location) = location.filter(|location| *location != Location::OptimizedOut) else { return Ok(None) };
        let mut bytes = [0; 8];
        location.read(callee, 0, &mut bytes)?;
        Ok(Some(u64::from_le_bytes(bytes)))
    }

    /// Where the caller's `register` is, among the callee's registers and memory. `None` where there is no rule for
    /// it, so that the calling convention decides.
    pub fn register(
        &self,
        register: Register,
        bias: u64,
        cfa: Address,
        callee: &mut dyn FrameContext,
    ) -> Result<Option<Location>, LocationError> {
        // A vector register is saved only for the lanes that were active on entry, so its rule refers to the mask's.
        let plain = Evaluator::new(self.machine, bias);
        let on_entry = |register, callee: &mut dyn FrameContext| {
            Ok(self.apply(register, plain, cfa, callee)?.unwrap_or(Location::Register { register, offset: 0 }))
        };
        self.apply(register, Evaluator { entry_register: Some(&on_entry), ..plain }, cfa, callee)
    }

    /// Whether the kernel made the frame to deliver a signal, so that its caller was interrupted and made no call.
    pub fn is_signal_frame(&self) -> bool {
        self.signal_frame
    }

    /// Where the code that these rules are part of starts.
    pub fn function_start(&self) -> FileAddress {
        self.function_start
    }

    /// The canonical frame address as a register and an offset in global memory, if it is that.
    pub fn simple_cfa(&self) -> Option<(Register, i64)> {
        let Cfa::Offset { register, offset, space: 0 } = self.row.cfa else { return None };
        Some((register, offset))
    }

    fn apply(
        &self,
        register: Register,
        evaluator: Evaluator,
        cfa: Address,
        callee: &mut dyn FrameContext,
    ) -> Result<Option<Location>, LocationError> {
        let Some(rule) = self.row.registers.get(&register) else { return Ok(None) };
        let value = |bits: u64| Location::Value(bits.to_le_bytes().to_vec());
        Ok(Some(match rule {
            Rule::Undefined => Location::OptimizedOut,
            Rule::In(register) => Location::Register { register: *register, offset: 0 },
            Rule::At(offset) => Location::Memory(cfa.plus(*offset as u64)),
            Rule::Is(offset) => value(cfa.plus(*offset as u64).offset),
            Rule::AtExpression(bytes) => evaluator.location(&decode(bytes)?, Some(cfa), callee)?,
            Rule::IsExpression(bytes) => value(evaluator.value(&decode(bytes)?, Some(cfa), callee)?),
        }))
    }
}

/// DWARF forbids `DW_OP_call_frame_cfa` here, and obeying it could recurse for ever.
fn decode(bytes: &[u8]) -> Result<Vec<Op>, LocationError> {
    Some(location::decode(bytes, None)?).filter(|ops| !ops.contains(&Op::Cfa)).ok_or(LocationError::Malformed)
}
