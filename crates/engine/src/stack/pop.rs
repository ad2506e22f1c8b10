//! Making a frame return without running the rest of it.

use lanedb_expr::{Expression, Value};
use lanedb_symbols::TypeKind;
use lanedb_target::{RegisterKind, RegisterPart, ReturnLocation};

use super::{Frame, Registers};
use crate::{Debugger, Error, Result, Selection};

impl Debugger {
    /// Discards the selected frame and those inside it, as if it had returned the value of `result`.
    pub fn force_return(&mut self, result: Option<&Expression>) -> Result {
        let (process, selection, frame) = (self.process()?, self.selection()?, self.selected_frame()?);
        let (stack, thread) = (&frame.stack, frame.stack.thread);
        if !thread.is_host() {
            return Err(Error::refused("lanedb can make a function return only on a host thread."));
        }
        if frame.is_inlined() {
            return Err(Error::refused("Can not force return from an inlined function."));
        }
        let caller = stack.frame(process, frame.machine.index + 1);
        let caller = caller.ok_or(Error::refused("Cannot pop the outermost frame."))?;
        let result = result.map(|result| self.result_of(&frame, result)).transpose()?.unwrap_or_default();

        // Every value is read before any is written, as each may be found through another.
        let (architecture, saved) = (&stack.architecture, Registers::new(process, stack, caller.index));
        let (counter, live) = (architecture.program_counter(), Registers::new(process, stack, 0));
        let mut restored = Vec::new();
        for register in architecture.registers().iter().map(|info| info.register) {
            if register == counter || architecture.stack_pointer() == Some(register) || architecture.preserves(register)
            {
                let lost = || Error::refused("The frame doesn't say where it has saved its caller's registers.");
                restored.push((register, saved.whole(register)?.ok_or_else(lost)?));
            }
        }
        restored.iter().try_for_each(|(register, bytes)| live.write(*register, 0, bytes))?;
        result.iter().try_for_each(|(part, bytes)| live.write(part.register, part.register_offset, bytes))?;
        self.process_mut()?.control.hidden_frames.remove(&thread);
        self.select(Selection { level: 0, ..selection })
    }

    /// What to put in which registers, for `frame` to return the value of `result`.
    fn result_of(&self, frame: &Frame, result: &Expression) -> Result<Vec<(RegisterPart, Vec<u8>)>> {
        let value: Value = self.evaluate_in(frame, |evaluator| {
            let value = evaluator.evaluate(result)?;
            let ty = frame.function().map_or_else(|| value.ty().clone(), |function| function.return_type());
            match ty.stripped().kind() {
                TypeKind::Reference { target, .. } => {
                    let address = evaluator.referent(&value)?.address();
                    let refusal = || lanedb_expr::Error::new("Attempt to take address of value not located in memory.");
                    Ok(Value::pointer(&target, address.ok_or_else(refusal)?))
                }
                _ => evaluator.fetch(&evaluator.convert(&ty, &value)?),
            }
        })?;
        if matches!(value.ty().stripped().kind(), TypeKind::Void) {
            return Ok(Vec::new());
        }
        let architecture = &frame.stack.architecture;
        // A value on the x87's stack would have to be pushed there.
        let is_stacked = |part: &RegisterPart| {
            architecture
                .registers()
                .iter()
                .any(|info| info.register == part.register && info.kind == RegisterKind::Float)
        };
        match architecture.return_location(&lanedb_expr::shape(value.ty()), frame.stack.lane) {
            Some(ReturnLocation::Registers(parts)) if !parts.iter().any(is_stacked) => {
                let bytes = value.bytes()?;
                let of = |part: &RegisterPart| bytes.iter().copied().skip(part.value_offset).take(part.size).collect();
                Ok(parts.iter().map(|part| (*part, of(part))).collect())
            }
            _ => Err(Error::refused("The place for a result of this type is unknown. Return with no value.")),
        }
    }
}
