//! Recording a GPU's run, and asking it who wrote a value.

use std::os::fd::AsFd;

use lanedb_expr::Expression;
use lanedb_symbols::{Function, SourceLine};
use lanedb_target::{History, HistoryOptions, HistoryStatus, Watch, WatchKind, Writer};

use super::Debugger;
use crate::error::{Error, Result};
use crate::ids::TargetId;
use crate::inferior::process::Process;
use crate::inferior::stack::MachineFrame;

/// How much memory a history may take unless the user says otherwise.
const DEFAULT_LIMIT: u64 = 1 << 30;

pub(crate) const DEFAULT_OPTIONS: HistoryOptions =
    HistoryOptions { record: false, limit: Some(DEFAULT_LIMIT), seed: None };

/// The last write to some memory.
#[derive(Clone, Debug)]
pub struct LastWrite {
    /// Who made it.
    pub writer: Writer,
    /// The user's own code that made it, or asked for it.
    pub place: Option<(Function, SourceLine)>,
}

impl Process {
    /// The target that can record.
    pub fn recording_target(&mut self) -> Option<TargetId> {
        self.target_ids().find(|&target| self.live_mut(target).is_ok_and(|target| target.history().is_some()))
    }

    pub fn history(&mut self) -> Result<&mut dyn History> {
        let target = self.recording_target().ok_or(Error::NotRecordable)?;
        self.live_mut(target)?.history().ok_or(Error::NotRecordable)
    }
}

impl Debugger {
    /// What is recorded, in this run and the later ones.
    pub fn history_options(&self) -> HistoryOptions {
        self.history_options
    }

    /// Changes what is recorded. Turning recording off forgets the history, and returns to the present.
    pub fn set_history_options(&mut self, options: HistoryOptions) -> Result {
        if let Some(process) = self.inferiors.process_mut() {
            match process.history() {
                Ok(history) => history.configure(options),
                Err(error) if options.record && !self.history_options.record => return Err(error),
                Err(_) => {}
            }
            if !options.record {
                self.return_to_present();
            }
        }
        self.history_options = options;
        Ok(())
    }

    /// How much has been recorded of this run, if it is being recorded.
    pub fn history_status(&mut self) -> Option<HistoryStatus> {
        self.inferiors.process_mut()?.history().ok()?.status()
    }

    /// The target that is recording and how far it has come, or why there is no past to look at.
    pub(crate) fn recording(&mut self) -> Result<(TargetId, HistoryStatus)> {
        let process = self.process_mut()?;
        let target = process.recording_target().ok_or(Error::NotRecordable)?;
        if process.threads.get_mut().selected.is_some_and(|(thread, _)| !thread.is_host() && thread.target != target) {
            return Err(Error::NotRecordable);
        }
        Ok((target, process.history()?.status().ok_or(Error::NotRecording)?))
    }

    /// Who last wrote any byte of the object that `expression` names, as of where the program is shown to be.
    pub fn last_write(&mut self, expression: &Expression) -> Result<LastWrite> {
        let (target, _) = self.recording()?;
        let value = self.evaluate_mut(|evaluator| evaluator.evaluate(expression))?;
        let (address, length) = value.address().zip(value.ty().size()).ok_or(Error::NotInMemory)?;
        let process = self.inferiors.process_mut().ok_or(Error::NoProcess)?;
        let wave =
            process.threads.get_mut().selected.map(|(thread, _)| thread).filter(|thread| thread.target == target);
        let owner = wave.map(|wave| wave.focus(process.lane_of(wave)));
        let memory = Watch { address, length, kind: WatchKind::Write, owner };
        let writer = process.history()?.last_write(memory, self.cancel.as_ref().map(AsFd::as_fd))?;
        let place = match &writer {
            // Only the first is the address of an instruction; the others are where calls return to.
            Writer::Lane { stack, .. } => {
                self.users_place(target, stack.iter().zip(0..).map(|(pc, depth)| pc - u64::from(depth > 0)))
            }
            Writer::Transfer(callers) => self.users_place(self.host_id(), callers.iter().map(|pc| pc.wrapping_sub(1))),
            _ => None,
        };
        Ok(LastWrite { writer, place })
    }

    /// The innermost function and line that are the user's own, in a stack of these addresses.
    pub(crate) fn users_place(
        &self,
        target: TargetId,
        mut stack: impl Iterator<Item = u64>,
    ) -> Option<(Function, SourceLine)> {
        let process = self.inferiors.process()?;
        stack.find_map(|pc| {
            let frame = MachineFrame::at(process, target, pc);
            let own = frame.functions.iter().position(|function| !self.settings.skips(function))?;
            let line =
                own.checked_sub(1).map_or_else(|| frame.nearest_line(), |inner| frame.functions[inner].call_site())?;
            Some((frame.functions[own].clone(), line))
        })
    }
}
