//! The host's stand-ins for `__device__` and `__constant__` variables.
//!
//! The host's code names such a variable to the runtime by the address of a stand-in, which holds nothing. Its debug
//! information describes the stand-in as it would any variable. Only the code that registers it tells them apart.

use super::x86;
use crate::location::{At, StaticLocation};
use crate::program::variable::Variable;

/// Clang's functions for registering, before and after inlining, and nvcc's.
const REGISTRARS: [&str; 5] = [
    "__hip_register_globals",
    "__hip_module_ctor",
    "__cuda_register_globals",
    "__cuda_module_ctor",
    "__nv_cudaEntityRegisterCallback",
];

impl Variable {
    /// Whether it only stands in, on the host, for a variable of the GPU's.
    pub fn is_stand_in(&self) -> bool {
        let object = &self.0.object;
        if self.is_external() || !(object.elf().has(".hip_fatbin") || object.elf().has(".nv_fatbin")) {
            return false;
        }
        let Some(StaticLocation::Memory { base: None, offset, .. }) =
            self.static_location(At { pc: None, kernel: None, bias: 0 })
        else {
            return false;
        };
        let mut registrars = REGISTRARS.into_iter().flat_map(|name| object.symbols_named(name));
        registrars.any(|registrar| x86::takes_address(object, &registrar, offset))
    }
}
