//! What compilers add to the host's code: the GPU's code, and functions under the names of the user's own.

use iced_x86::{Code, FlowControl, Instruction, Register};

use super::x86;
use crate::dwarf::Die;
use crate::dwarf::quirks::opencl::KERNEL_BODY;
use crate::elf::Symbol;
use crate::names;
use crate::program::function::Function;
use crate::program::object::ObjectFile;

/// Clang puts this before a kernel's name, and nvcc before its mangled name, to name the code that launches it.
const LAUNCH_STUB: &str = "__device_stub_";

/// The sections in which Clang and nvcc put code for GPUs.
const DEVICE_CODE: [&str; 2] = [".hip_fatbin", NVCC_CODE];
const NVCC_CODE: &str = ".nv_fatbin";

/// nvcc gives the host a copy of each `__device__` function, whose body is `int volatile ___ = 1; exit(___);`.
const DUMMY_STATUS: &str = "___";

/// More device code than this is not read.
const MOST_DEVICE_CODE: u64 = 512 << 20;

impl ObjectFile {
    /// Whether it is a host's, and has code for a GPU inside it.
    pub fn carries_device_code(&self) -> bool {
        DEVICE_CODE.iter().any(|name| self.elf().has(name))
    }

    /// That code, packed as its compiler does.
    pub fn device_code(&self) -> Option<Vec<u8>> {
        let section = DEVICE_CODE.iter().find_map(|name| self.section(name))?;
        let size = section.end.0.checked_sub(section.start.0).filter(|&size| size <= MOST_DEVICE_CODE)?;
        let mut bytes = vec![0; size as usize];
        self.read(section.start, &mut bytes).then_some(bytes)
    }
}

/// `functions`, less those that only call another of them.
pub(crate) fn without_forwarders(mut functions: Vec<Function>) -> Vec<Function> {
    let is_body = |function: &Function| function.0.die().name().is_some_and(|name| name.starts_with(KERNEL_BODY));
    if functions.iter().any(is_body) {
        functions.retain(is_body);
    }
    functions
}

/// Whether the function with this linkage name only launches a kernel.
pub(crate) fn is_launch_stub(object: &ObjectFile, linkage_name: &str) -> bool {
    // nvcc also gives the host a function with the kernel's very name, which calls the stub. The two mangled names
    // differ if the kernel is static or in an anonymous namespace.
    let has_stub = || {
        let own = names::demangle_signature(linkage_name);
        let word = names::key(own.as_deref().map_or(linkage_name, |own| names::split_parameters(own).0));
        let is_stub = |symbol: &[u8]| memchr::memmem::find(symbol, LAUNCH_STUB.as_bytes()).is_some();
        let stubs = object.symbol_elf().symbols_containing(&format!("{}{word}", word.len()), &is_stub);
        let kernel = |stub: &Symbol| {
            names::demangle_signature(names::demangle_name(&stub.linkage_name)?.strip_prefix(LAUNCH_STUB)?)
        };
        stubs.iter().filter_map(kernel).any(|kernel| match &own {
            Some(own) => kernel == *own,
            None => names::split_parameters(&kernel).0 == linkage_name,
        })
    };
    linkage_name.contains(LAUNCH_STUB) || (object.elf().has(NVCC_CODE) && has_stub())
}

/// Whether `function` only adapts the arguments of a function with the same name, or holds its place on the host.
pub(crate) fn is_wrapper(function: Die) -> bool {
    let has_status = || function.descendants().any(|die| die.name().is_some_and(|name| name == DUMMY_STATUS));
    function.linkage_name().is_some_and(|name| names::numba::is_wrapper_name(&name))
        || (function.debug.elf().has(NVCC_CODE) && has_status())
}

/// Whether the symbol `name` is that of a launch stub, a wrapper, a dummy or a C++ thunk, or of Rust's code,
/// whose `add` or `reduce` is not the one that a user means.
pub(crate) fn is_stand_in_symbol(object: &ObjectFile, name: &str) -> bool {
    let is_dummy = || object.raw_symbol(name).is_some_and(|symbol| has_dummy_body(object, &symbol));
    name.starts_with("_ZT")
        || names::is_rusts(name)
        || names::numba::is_wrapper_name(name)
        || is_launch_stub(object, name)
        || (object.elf().has(NVCC_CODE) && is_dummy())
}

/// Whether a function runs straight to its end, where it stores 1 on the stack, loads it and passes it to a call.
fn has_dummy_body(object: &ObjectFile, function: &Symbol) -> bool {
    let mut code = x86::code_of(object, function);
    code.retain(|instruction| {
        !(instruction.op0_register() == Register::EDI && instruction.op1_register() == Register::EAX)
    });
    let [setup @ .., store, load, call] = &code[..] else { return false };
    let stores_one =
        store.code() == Code::Mov_rm32_imm32 && store.immediate32() == 1 && x86::stack_operand(store).is_some();
    setup.iter().map(Instruction::flow_control).all(|flow| flow == FlowControl::Next)
        && stores_one
        && load.code() == Code::Mov_r32_rm32
        && x86::stack_operand(load) == x86::stack_operand(store)
        && matches!(call.flow_control(), FlowControl::Call | FlowControl::IndirectCall)
}
