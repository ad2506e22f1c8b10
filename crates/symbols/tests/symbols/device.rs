//! AMD code objects from both back ends.

use anyhow::{Context, Result};
use lanedb_machine::{Address, Register, Space};
use lanedb_symbols::{BaseRegister, Language, Location, LocationError, Matching, ObjectFile, StaticLocation, TypeKind};
use lanedb_testkit::{Architecture, Compiler, Program, Test, Variant, tests};

use crate::support::{BIAS, Frame, at, global, initial_value, kernel, stop};

const S30: u32 = 62;
const S31: u32 = 63;
const S32: u32 = 64;
const S33: u32 = 65;
const V0: u32 = 2560;

type Check = fn(&ObjectFile, &Program, Variant) -> Result<()>;

pub fn all() -> Vec<Test> {
    let mut tests = tests![launch_stubs_take_no_breakpoint];
    for variant in Variant::matrix(&Compiler::HIP, &Architecture::ALL, &[0, 2]) {
        let locals: (_, Check) =
            if variant.level == 0 { ("stack_slots", stack_slots) } else { ("registers", registers) };
        for (name, check) in [locals, ("globals", globals), ("shared_memory", shared_memory), ("unwinding", unwinding)]
        {
            tests.push(Test::new(format!("device::{name}::{variant}"), move || {
                let program = kernel().variant(variant);
                check(&ObjectFile::from_bytes("kernel", program.code_object()?)?, &program, variant)
            }));
        }
    }
    tests
}

fn stack_slots(object: &ObjectFile, program: &Program, variant: Variant) -> Result<()> {
    let site = object.function_sites("tiled", Matching::Wild, None).pop().context("no kernel")?;
    assert_eq!(site.source.map(|source| source.line), Some(program.line("first")?));
    let (tiled, pc) = stop(object, program, "kernel.hip", "store")?;
    assert_eq!((tiled.language(), site.function.as_ref()), (Language::Hip, Some(&tiled)));

    let index = tiled.variable("index", pc).context("no local")?;
    let Some(StaticLocation::Memory { space: Space::PrivateLane, base, offset }) = index.static_location(at(pc)) else {
        panic!("no simple location")
    };
    let shift = if variant.architecture == Architecture::Gfx90a { 6 } else { 0 };
    assert_eq!(base, Some(BaseRegister { register: Register(S33), size: 4, shift }));
    let mut frame = Frame::default().with(S33, (0x100_u32 << shift).to_le_bytes());
    assert_eq!(index.locate(at(pc), &mut frame)?, Location::Memory(Address::new(Space::PrivateLane, 0x100 + offset)));
    assert!(matches!(tiled.parameters()[0].ty().kind(), TypeKind::Pointer { space: Some(Space::Generic), .. }));
    Ok(())
}

fn registers(object: &ObjectFile, _: &Program, _: Variant) -> Result<()> {
    let leaf = object.functions_named("leaf", Matching::Wild).pop().context("no function")?;
    let (pc, parameters) = (leaf.entry(), leaf.parameters());
    let lanes =
        |value: u32| (0..64).flat_map(|lane| if lane == 5 { value } else { 0 }.to_le_bytes()).collect::<Vec<_>>();
    let mut frame = Frame { lane: 5, ..Frame::default() }.with(V0, lanes(77)).with(V0 + 1, lanes(1));
    assert_eq!(parameters[0].locate(at(pc), &mut frame)?, Location::Register { register: Register(V0), offset: 20 });
    assert_eq!(
        parameters[0].static_location(at(pc)),
        Some(StaticLocation::Register { register: Register(V0), offset: 0, stride: 4 })
    );
    assert_eq!(parameters[1].locate(at(pc), &mut frame)?, Location::Value(vec![1]));
    let end = lanedb_machine::FileAddress(leaf.ranges()[0].end.0 - 4);
    assert_eq!(parameters[0].locate(at(end), &mut frame)?, Location::OptimizedOut);
    Ok(())
}

fn globals(object: &ObjectFile, _: &Program, _: Variant) -> Result<()> {
    assert_eq!(initial_value(&global(object, "counter")?)?, 7_i32.to_le_bytes());
    assert_eq!(initial_value(&global(object, "weights")?)?, [1.5_f32, 2.5].map(f32::to_le_bytes).concat());
    Ok(())
}

fn shared_memory(object: &ObjectFile, program: &Program, variant: Variant) -> Result<()> {
    let locate = |marker, name| -> Result<_> {
        let (function, pc) = stop(object, program, "kernel.hip", marker)?;
        Ok(function.variable(name, pc).context("no variable")?.locate(at(pc), &mut Frame::default()))
    };
    let local = |offset| Ok(Location::Memory(Address::new(Space::Local, offset)));
    let if_stated =
        |offset| if variant.compiler == Compiler::Amd { local(offset) } else { Err(LocationError::NotGiven) };
    assert_eq!(locate("store", "tile")?, local(0));
    assert_eq!(locate("sum", "right")?, if_stated(32));
    assert_eq!(locate("own", "own")?, if_stated(32));
    Ok(())
}

fn unwinding(object: &ObjectFile, program: &Program, variant: Variant) -> Result<()> {
    let rules = object.unwind_rules(object.functions_named("make", Matching::Wild)[0].entry());
    if variant.compiler == Compiler::Upstream {
        assert!(rules.is_none());
        return Ok(());
    }
    let rules = rules.context("no rules")?;
    let stack: u32 = if variant.architecture == Architecture::Gfx90a { 0x400 } else { 0x10 };
    let mut frame = Frame::default().with(S32, stack.to_le_bytes()).with(S30, [1, 0, 0, 0]).with(S31, [2, 0, 0, 0]);
    let cfa = rules.cfa(BIAS, &mut frame)?;
    assert_eq!(
        (cfa, rules.return_address(BIAS, cfa, &mut frame)?),
        (Address::new(Space::PrivateWave, 0x400), Some(2 << 32 | 1))
    );

    let in_kernel = object.unwind_rules(stop(object, program, "kernel.hip", "store")?.1).context("no rules")?;
    assert_eq!(in_kernel.return_address(BIAS, cfa, &mut frame)?, None);
    Ok(())
}

fn launch_stubs_take_no_breakpoint() -> Result<()> {
    let text = "#include <hip/hip_runtime.h>
        __global__ void fill(int *out) { // @opening
          *out = 1; // @body
        }
        int main() { fill<<<1, 1>>>(nullptr); }";
    let program = Program::from_text("stub.hip", text);
    let host = ObjectFile::open(&program.build()?)?;
    assert!(host.function_sites("fill", Matching::Wild, None).is_empty());
    for marker in ["opening", "body"] {
        let found = host.line_sites("stub.hip", program.line(marker)?);
        assert!(found.file_found && !found.inside_function, "{found:?}");
    }
    Ok(())
}
