//! What a checker of kernels needs to know of a device function.

use crate::dwarf::Die;
use crate::dwarf::quirks::amd::is_optimized;
use crate::program::function::Function;
use crate::program::variable::Variable;

impl Function {
    /// Whether clang optimized this device function, which it says outright.
    pub fn is_optimized_device_code(&self) -> bool {
        is_optimized(self.0.die())
    }

    /// The variables that may be in the shared memory of this kernel: first its own, and then those that its unit has
    /// outside any kernel. Their locations say which are.
    pub fn shared_candidates(&self) -> [Vec<Variable>; 2] {
        let (object, kernel) = (&self.0.object, self.0.die());
        let is_kernel = |function: Die| {
            let name = function.linkage_name().or_else(|| function.name());
            name.is_some_and(|name| object.raw_symbol(&format!("{name}.kd")).is_some())
        };
        let is_variable = |die: &Die| die.tag() == gimli::DW_TAG_variable && !die.is_declaration();
        let is_outside = |die: &Die| {
            die.has(gimli::DW_AT_location) && !die.ancestors().any(|owner| owner.is_function() && is_kernel(owner))
        };
        let others = kernel.unit.entries(kernel.debug).filter(is_variable).filter(is_outside);
        let variable = |die| Variable::new(object, die);
        [kernel.descendants().filter(is_variable).map(variable).collect(), others.map(variable).collect()]
    }
}
