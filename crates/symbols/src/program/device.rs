//! What a checker of kernels needs to know of a device function.

use rustc_hash::FxHashSet;

use crate::dwarf::Die;
use crate::dwarf::quirks::amd::is_optimized;
use crate::program::function::Function;
use crate::program::variable::Variable;

impl Function {
    /// Whether clang optimized this device function, which it says outright.
    pub fn is_optimized_device_code(&self) -> bool {
        is_optimized(self.0.die())
    }

    /// The variables of all its blocks.
    pub fn all_variables(&self) -> Vec<Variable> {
        self.0.die().descendants().filter(is_variable).map(|die| Variable::new(&self.0.object, die)).collect()
    }

    /// The variables of its unit that have one location throughout, and that no kernel declares.
    pub fn variables_outside_kernels(&self) -> Vec<Variable> {
        let (object, own) = (&self.0.object, self.0.die());
        let kernels: FxHashSet<_> = object.symbols_with(".kd").into_iter().map(|symbol| symbol.linkage_name).collect();
        let is_kernel = |function: Die| {
            let name = function.linkage_name().or_else(|| function.name());
            name.is_some_and(|name| kernels.contains(&format!("{name}.kd")))
        };
        let is_outside = |die: &Die| {
            die.attribute(gimli::DW_AT_location).is_some_and(|location| location.exprloc_value().is_some())
                && !die.ancestors().any(|owner| owner.is_function() && is_kernel(owner))
        };
        own.unit
            .entries(own.debug)
            .filter(is_variable)
            .filter(is_outside)
            .map(|die| Variable::new(object, die))
            .collect()
    }
}

fn is_variable(die: &Die) -> bool {
    die.tag() == gimli::DW_TAG_variable && !die.is_declaration()
}
