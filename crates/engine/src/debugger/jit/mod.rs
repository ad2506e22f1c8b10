//! Programs that compile their kernels for the CPU as they run: Numba's and OpenCL's.

mod environment;
mod unbound;

use lanedb_expr::Expression;
use lanedb_symbols::Module;
use lanedb_target::ModuleKind;

pub use self::environment::{Clues, Runtime};
use super::Debugger;
use crate::inferior::Frame;

/// The hidden locals in which Intel's runtime keeps a work-item's global id.
const WORK_ITEM_ID: [&str; 3] = ["__ocl_dbg_gid0", "__ocl_dbg_gid1", "__ocl_dbg_gid2"];

impl Debugger {
    /// The global id of the OpenCL work-item that `frame` is running, where the runtime tells.
    pub fn work_item(&self, frame: &Frame) -> Option<[u64; 3]> {
        frame.function()?.variable(WORK_ITEM_ID[0], frame.module()?.file_address(frame.pc()))?;
        let [x, y, z] = self.evaluate_in(frame, |evaluator| {
            WORK_ITEM_ID.map(|name| {
                Expression::parse(name).and_then(|name| evaluator.integer(&evaluator.evaluate(&name)?)).ok()
            })
        });
        Some([x?, y?, z?].map(|id| id as u64))
    }

    /// Takes in the JIT objects among the modules from index `first_new` on. They may show which file an earlier one
    /// is from. Gives the index of the first module that is new or has changed so.
    pub(crate) fn learn_sources(&mut self, first_new: usize) -> usize {
        let Some(process) = self.inferiors.process_mut() else { return first_new };
        let compiled = process.modules[first_new..].iter().filter(|module| module.kind == ModuleKind::Jit);
        let objects: Vec<_> =
            compiled.map(|module| module.symbols.object.clone()).filter(|object| object.has_debug_info()).collect();
        process.jit.sources.extend(objects.iter().flat_map(|object| object.source_files()));
        let mut first_changed = first_new;
        let mut replaced = Vec::new();
        for (index, module) in
            process.modules.iter_mut().enumerate().filter(|(_, module)| module.kind == ModuleKind::Jit)
        {
            if let Some(object) = objects.iter().find_map(|later| module.symbols.object.with_source_from(later)) {
                replaced.push(module.clone());
                module.symbols = Module::new(object, module.symbols.bias);
                first_changed = first_changed.min(index);
            }
        }
        self.unbind_breakpoints(&replaced);
        first_changed
    }
}
