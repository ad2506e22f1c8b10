//! What the frames of a host's call are, and where its variables are.

use std::path::Path;

use lanedb_machine::{Address, FileAddress, Register};
use lanedb_symbols::{At, Encoding, Function, ObjectFile, StaticLocation, Type, TypeKind, Variable};
use lanedb_target::{NamedRange, Padding};

/// `rbp` and `rsp`, as DWARF numbers them.
const FRAME_POINTER: Register = Register(6);
const STACK_POINTER: Register = Register(7);

/// Whether a file is one of the system's libraries, whose frames are never to blame even if it has debug information.
pub fn is_system_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let system = ["libc", "libm", "libpthread", "libstdc++", "libc++", "libgcc_s", "libasan", "ld-linux-x86-64"];
    // A Python wheel's copy of OpenCL's loader has a hash in its name.
    name.split_once(".so").is_some_and(|(stem, _)| system.contains(&stem) || stem.starts_with("libOpenCL"))
}

/// Whether a file is the interpreter, or part of its way of calling a library.
pub fn is_pythons(path: &Path) -> bool {
    let path = path.to_string_lossy();
    lanedb_cpython::is_interpreter(&path)
        || ["/libffi", "/lib-dynload/", "/_cffi_backend"].iter().any(|it| path.contains(it))
}

/// Whether a function that allocates does so for its caller: its type lets it hand the memory back, or it is a method
/// that makes, sizes or destroys an object.
pub fn is_allocation_wrapper(function: &Function) -> bool {
    let TypeKind::Function(signature) = function.ty().kind() else { return false };
    let kind = |ty: &Type| ty.stripped().kind();
    let target = |ty: &Type| match kind(ty) {
        TypeKind::Pointer { target, .. } | TypeKind::Reference { target, .. } => Some(target),
        _ => None,
    };
    // A `char **` is `argv`.
    let is_text = |ty: &Type| matches!(kind(ty), TypeKind::Base(Encoding::SignedChar));
    let is_result = |ty: &Type| target(ty).and_then(|inner| target(&inner)).is_some_and(|inner| !is_text(&inner));
    let is_size = |ty: &Type| matches!(kind(ty), TypeKind::Base(Encoding::Signed | Encoding::Unsigned));
    let class = signature.parameters.first().filter(|_| signature.has_this).and_then(target);
    let manages_object = class.and_then(|class| class.stripped().name()).is_some_and(|class| {
        let is_structor = last_name(&function.name()).trim_start_matches('~') == last_name(&class);
        is_structor || signature.parameters.iter().any(is_size)
    });
    matches!(kind(&signature.returns), TypeKind::Pointer { .. } | TypeKind::Composite(_))
        || signature.parameters.iter().any(is_result)
        || manages_object
}

/// `c` for `a::b<d::e>::c<f>`.
fn last_name(name: &str) -> String {
    let mut depth = 0;
    let outside_brackets = name.chars().filter(|&character| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        depth == 0 && character != '>'
    });
    outside_brackets.collect::<String>().rsplit("::").next().unwrap_or_default().to_owned()
}

fn named(name: String, address: u64, size: u64) -> NamedRange {
    NamedRange { name, address: Address::global(address), size, padding: Padding::ANYWHERE }
}

/// The variable with a symbol that has the byte at `address`, in an object that is loaded with this bias.
pub fn global_at(object: &ObjectFile, bias: u64, address: u64) -> Option<NamedRange> {
    let symbol = object.symbol_at(FileAddress::of(address, bias)).filter(|symbol| symbol.size > 0)?;
    Some(named(symbol.name(), symbol.address.loaded(bias), symbol.size))
}

/// The same for a local variable of the function at `pc`, in a frame with these frame and stack pointers.
pub fn local_at(object: &ObjectFile, pc: FileAddress, [frame, stack]: [u64; 2], address: u64) -> Option<NamedRange> {
    let functions = object.functions_at(pc);
    let stack = has_usual_frame(object, functions.last()?, pc).then_some(stack);
    let locate = |variable: &Variable| {
        let StaticLocation::Memory { base: Some(base), offset, .. } =
            variable.static_location(At { pc: Some(pc), kernel: None, bias: 0 })?
        else {
            return None;
        };
        let base =
            if base.register == STACK_POINTER { stack? } else { (base.register == FRAME_POINTER).then_some(frame)? };
        Some(named(variable.name(), base.wrapping_add(offset), variable.ty().size()?))
            .filter(|it| it.holds(Address::global(address), 1))
    };
    // An optimizer gives the same bytes to variables and temporaries that don't live at the same time.
    let lines =
        std::iter::once(object.line_at(pc).map(|row| row.source())).chain(functions.iter().map(Function::call_site));
    let is_live = functions.iter().zip(lines).any(|(function, here)| {
        let is_declared =
            |it: &Variable| it.declared_at().zip(here.as_ref()).is_none_or(|(at, here)| at.line <= here.line);
        [function.parameters(), function.locals_at(pc)]
            .concat()
            .iter()
            .any(|it| is_declared(it) && locate(it).is_some())
    });
    let all = functions.iter().filter(|_| is_live).flat_map(|it| [it.parameters(), it.all_variables()].concat());
    all.filter_map(|it| locate(&it)).max_by_key(NamedRange::end)
}

/// Whether the stack pointer is where it is in most of a function. clang's offsets from it are wrong while a call's
/// arguments are on the stack.
fn has_usual_frame(object: &ObjectFile, function: &Function, pc: FileAddress) -> bool {
    const SAMPLES: u64 = 32;
    let rule_at = |pc| object.unwind_rules(pc)?.simple_cfa();
    function.ranges().into_iter().find(|code| code.contains(&pc)).zip(rule_at(pc)).is_some_and(|(code, rule)| {
        let samples =
            (0..SAMPLES).map(|index| FileAddress(code.start.0 + (code.end.0 - code.start.0) * index / SAMPLES));
        rule.0 == STACK_POINTER && samples.filter(|&sample| rule_at(sample) == Some(rule)).count() as u64 > SAMPLES / 2
    })
}
