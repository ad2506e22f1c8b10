//! Making a frame return without running the rest of it.

use lanedb_expr::{Expression, Value};
use lanedb_symbols::TypeKind;
use lanedb_target::{RegisterKind, RegisterPart, ReturnLocation};

use super::Debugger;
use crate::error::{Error, Result};
use crate::ids::Selection;
use crate::inferior::Frame;
use crate::inferior::stack::Registers;

impl Debugger {
    /// Discards the selected frame and those inside it, as if it had returned the value of `result`.
    pub fn force_return(&mut self, result: Option<&Expression>) -> Result {
        let (selection, frame) = (self.selection()?, self.selected_frame()?);
        let (stack, thread) = (&frame.stack, frame.stack.thread);
        if !thread.is_host() {
            return Err(Error::ReturnOnDevice);
        }
        if frame.is_interpreted() {
            return Err(Error::Interpreted);
        }
        if frame.is_inlined() {
            return Err(Error::ReturnFromInlined);
        }
        let caller = stack.frame(self.process()?, frame.machine.index + 1).ok_or(Error::PopOutermost)?;
        // A function that the debugger called has nobody to take its result.
        if let Some(index) = frame.machine.dummy.or(caller.dummy) {
            self.process_mut()?.hold(thread)?;
            self.process_mut()?.pop_dummy_frames(thread, index, true)?;
            return self.select(Selection { level: 0, ..selection });
        }
        let result = result.map(|result| self.result_of(&frame, result)).transpose()?.unwrap_or_default();
        let process = self.process()?;
        let discarded = (0..caller.index).filter_map(|index| stack.frame(process, index)?.dummy).min();

        // Every value is read before any is written, as each may be found through another.
        let (architecture, saved) = (&stack.architecture, Registers::new(process, stack, caller.index));
        let (counter, live) = (architecture.program_counter(), Registers::new(process, stack, 0));
        let mut restored = Vec::new();
        for register in architecture.registers().iter().map(|info| info.register) {
            if register == counter || architecture.stack_pointer() == Some(register) || architecture.preserves(register)
            {
                restored.push((register, saved.whole(register)?.ok_or(Error::CallerRegistersLost)?));
            }
        }
        restored.iter().try_for_each(|(register, bytes)| live.write(*register, 0, bytes))?;
        result.iter().try_for_each(|(part, bytes)| live.write(part.register, part.register_offset, bytes))?;
        let process = self.process_mut()?;
        discarded.into_iter().try_for_each(|index| process.pop_dummy_frames(thread, index, false))?;
        process.control.hidden_frames.remove(&thread);
        self.select(Selection { level: 0, ..selection })
    }

    /// What to put in which registers, for `frame` to return the value of `result`.
    fn result_of(&mut self, frame: &Frame, result: &Expression) -> Result<Vec<(RegisterPart, Vec<u8>)>> {
        let value: Value = self.evaluate_mut_in(frame, |evaluator| -> Result<Value> {
            let value = evaluator.evaluate(result)?;
            let ty = frame.function().map_or_else(|| value.ty().clone(), |function| function.return_type());
            match ty.stripped().kind() {
                TypeKind::Reference { target, .. } => {
                    let address = evaluator.referent(&value)?.address();
                    Ok(Value::pointer(&target, address.ok_or(Error::NoAddress)?))
                }
                _ => Ok(evaluator.fetch(&evaluator.convert(&ty, &value)?)?),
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
            _ => Err(Error::UnknownReturnLocation),
        }
    }
}
