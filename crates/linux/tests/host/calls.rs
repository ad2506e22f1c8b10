//! Function calls, registers and disassembly.

use anyhow::Result;
use lanedb_linux::Linux;
use lanedb_target::{Argument, Call, ExitStatus, HostBackend, Motion, ReturnLocation, Scalar, Shape, StopReason};
use lanedb_testkit::{Test, tests};

use crate::debuggee::Debuggee;

pub fn tests() -> Vec<Test> {
    tests![
        values_are_passed_and_returned,
        nested_calls_stop_and_are_popped,
        vector_registers_can_be_written,
        instructions_read_as_in_gdb,
    ]
}

/// Numbers of 8 bytes each, of which those that are true are floats.
fn shape(floats: &[bool]) -> Shape {
    let scalars = floats.iter().zip(0..).map(|(&float, index)| Scalar { offset: 8 * index, size: 8, float }).collect();
    Shape { size: 8 * floats.len() as u64, aggregate: floats.len() > 1, by_reference: false, scalars }
}

fn bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn push(program: &mut Debuggee, name: &str, arguments: &[Argument], result: Shape) -> Result<Motion> {
    let call = Call { function: program.address(name)?, arguments, result };
    Ok(Motion::To(program.host.push_dummy_frame(program.main, &call)?.return_address))
}

fn call(program: &mut Debuggee, name: &str, arguments: &[Argument], result: Shape) -> Result<Vec<u8>> {
    let motion = push(program, name, arguments, result.clone())?;
    assert_eq!(program.go(motion, None)?, StopReason::Arrived);
    let mut value = Vec::new();
    match Linux.architecture().return_location(&result, 0).expect("the convention is known") {
        ReturnLocation::Memory(_) => value.extend(program.read::<32>(program.register("rax")?)?),
        ReturnLocation::Registers(parts) => {
            for part in parts {
                value.extend(&program.host.read_register(program.focus(), part.register)?[..part.size]);
            }
        }
    }
    program.host.pop_dummy_frame(program.main, true)?;
    Ok(value)
}

fn values_are_passed_and_returned() -> Result<()> {
    let mut program = Debuggee::start("basic", "")?;
    program.run_to("add")?;
    let long = shape(&[false]);
    let numbers: Vec<Argument> = (1..=8).map(|number| Argument::Value(long.clone(), bytes(&[number]))).collect();
    assert_eq!(call(&mut program, "many", &numbers, long.clone())?, bytes(&[891]));
    assert_eq!(call(&mut program, "measure", &[Argument::Buffer(b"seven!!\0".into())], long)?, bytes(&[7]));

    let mixed = shape(&[false, true]);
    let float = Shape { size: 4, scalars: vec![Scalar { offset: 0, size: 4, float: true }], ..Shape::default() };
    let arguments = [
        Argument::Value(mixed.clone(), bytes(&[21, 1.5f64.to_bits()])),
        Argument::Value(float, 3f32.to_le_bytes().into()),
    ];
    assert_eq!(call(&mut program, "scale", &arguments, mixed)?, bytes(&[42, 4.5f64.to_bits()]));

    let large = shape(&[false; 4]);
    let arguments = [Argument::Value(large.clone(), bytes(&[1, 2, 3, 4]))];
    assert_eq!(call(&mut program, "reverse", &arguments, large)?, bytes(&[4, 3, 2, 1]));
    assert_eq!(program.finish()?, ExitStatus::Code(11));
    Ok(())
}

fn nested_calls_stop_and_are_popped() -> Result<()> {
    let mut program = Debuggee::start("basic", "")?;
    program.run_to("add")?;
    let (add, hang) = (program.address("add")?, program.break_at("hang")?);
    let motion = push(&mut program, "hang", &[], Shape::default())?;
    assert_eq!(program.go(motion, None)?, StopReason::Breakpoint);
    let motion = push(&mut program, "crash", &[], Shape::default())?;
    assert!(matches!(program.go(motion, None)?, StopReason::Signal(signal) if signal.number == libc::SIGSEGV));

    for (index, pc) in [(1, hang), (0, add)] {
        assert_eq!(program.host.saved_register(program.main, index, program.register_named("rip")?)?, bytes(&[pc]));
        program.host.pop_dummy_frame(program.main, true)?;
        assert_eq!(program.register("rip")?, pc);
    }
    assert_eq!(program.finish()?, ExitStatus::Code(11));
    Ok(())
}

fn vector_registers_can_be_written() -> Result<()> {
    let program = Debuggee::start("basic", "")?;
    assert_eq!((program.register("mxcsr")?, program.register("fctrl")?), (0x1f80, 0x37f));
    let register = program.register_named("xmm9")?;
    program.host.write_register(program.focus(), register, &bytes(&[5, 6]))?;
    assert_eq!(program.host.read_register(program.focus(), register)?, bytes(&[5, 6]));
    assert!(program.host.write_register(program.focus(), register, &bytes(&[5])).is_err());
    Ok(())
}

fn instructions_read_as_in_gdb() -> Result<()> {
    let examples: [(&[u8], &str, Option<u64>); 7] = [
        (&[0x55], "push   %rbp", None),
        (&[0x48, 0x83, 0xe4, 0xf0], "and    $0xfffffffffffffff0,%rsp", None),
        (&[0xc7, 0x45, 0xfc, 1, 0, 0, 0], "movl   $0x1,-0x4(%rbp)", None),
        (&[0x0f, 0x1f, 0x44, 0, 0], "nopl   0x0(%rax,%rax,1)", None),
        (&[0xe8, 0x10, 0, 0, 0], "call   0x1015", Some(0x1015)),
        (&[0x8b, 0x05, 0x20, 0, 0, 0], "mov    0x20(%rip),%eax        # 0x1026", Some(0x1026)),
        (&[0x06, 0x90], "(bad)", None),
    ];
    for (code, text, target) in examples {
        let instruction = Linux.architecture().disassemble(code, 0x1000).expect("it is whole");
        assert_eq!((&instruction.text[..], instruction.target), (text, target));
    }
    Ok(())
}
