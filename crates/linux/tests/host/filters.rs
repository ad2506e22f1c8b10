//! Filters that are tested inside the program.

use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::Result;
use lanedb_machine::{Address, LaneMask, Register, Space};
use lanedb_target::{
    Binary, Builtin, Condition, ConditionInputs, ExitStatus, LaneValues, Motion, Number, Scope, SignalMasks,
    StopReason, Unary,
};
use lanedb_testkit::{Test, tests};

use crate::debuggee::Debuggee;

pub fn tests() -> Vec<Test> {
    tests![
        compiled_filters_agree_with_the_interpreter,
        a_fault_in_a_filter_is_a_stop_and_no_signal,
        a_patch_is_hidden_and_gives_way,
        patched_code_runs_under_threads_and_signals,
    ]
}

const JUMP: u8 = 0xe9;

/// For a filter that reads nothing.
struct NoInputs;

impl ConditionInputs for NoInputs {
    fn builtin(&mut self, _: Builtin, _: LaneMask, _: &mut LaneValues) -> Option<()> {
        None
    }

    fn register(&mut self, _: Register, _: u32, _: u32, _: u8, _: LaneMask, _: &mut LaneValues) -> Option<()> {
        None
    }

    fn load(&mut self, _: Space, _: u8, _: LaneMask, _: &mut LaneValues) -> Option<()> {
        None
    }
}

fn binary(operation: Binary, left: Condition, right: Condition) -> Condition {
    Condition::Binary(operation, left.into(), right.into())
}

/// The interpreter tells only whether a filter holds, so it is asked about each bit.
fn value_of(filter: &Condition) -> u64 {
    let has = |bit: &u64| {
        binary(Binary::BitAnd, filter.clone(), Condition::Constant(*bit)).may_hold(LaneMask::only(0), &mut NoInputs)
    };
    (0..64).map(|index| 1 << index).filter(has).sum()
}

impl Debuggee {
    fn argument(&self, name: &str) -> Result<Condition> {
        Ok(Condition::Register { register: self.register_named(name)?, offset: 0, stride: 0, size: 8 })
    }

    /// Sets the rows of the next round, and a breakpoint at which `filter` is tested for each.
    fn prepare(&mut self, rows: &[[u64; 3]], filter: Condition) -> Result<u64> {
        let bytes: Vec<u8> = rows.iter().flatten().flat_map(|value| value.to_le_bytes()).collect();
        self.host.write_memory(None, Address::global(self.address("rows")?), &bytes)?;
        self.host.write_memory(None, Address::global(self.address("count")?), &rows.len().to_le_bytes())?;
        let (site, filter) = (self.address("compared")?, Condition::And(self.argument("rcx")?.into(), filter.into()));
        self.host.insert_breakpoint(site, Some(Arc::new(filter)))?;
        Ok(site)
    }

    fn real_byte(&self, address: u64) -> Result<u8> {
        let mut byte = [0];
        std::fs::File::open(format!("/proc/{}/mem", self.host.pid()))?.read_exact_at(&mut byte, address)?;
        Ok(byte[0])
    }

    fn pass_signals(&self, number: i32) {
        let others = !(1 << (number - 1));
        self.host.handle_signals(SignalMasks { stop: others, print: others, pass: !0 });
    }

    fn next_stop(&mut self) -> Result<u64> {
        assert_eq!(self.go(Motion::default(), None)?, StopReason::Breakpoint);
        self.register("rip")
    }
}

fn at_first_round() -> Result<(Debuggee, u64)> {
    let mut program = Debuggee::start("filters", "")?;
    program.pass_signals(libc::SIGCHLD);
    let between = program.break_at("between")?;
    assert_eq!(program.next_stop()?, between);
    Ok((program, between))
}

fn compiled_filters_agree_with_the_interpreter() -> Result<()> {
    use {Binary::*, Unary::*};
    type Operation = Box<dyn Fn(Condition, Condition) -> Condition>;
    let typed = [Add, Subtract, Multiply, Divide, Remainder, ShiftRight, Equal, NotEqual, Less, LessOrEqual];
    let typed = typed.into_iter().flat_map(|make| [Number::Signed, Number::Unsigned, Number::Float].map(make));
    let binaries = typed.chain([BitAnd, BitOr, BitXor, ShiftLeft]);
    let binaries = binaries.filter(|each| ![Remainder(Number::Float), ShiftRight(Number::Float)].contains(each));
    let unaries = [SignExtend(8), ZeroExtend(33), FromF32, RoundToF32, SignedToFloat, UnsignedToFloat, FloatToSigned];
    let operations = binaries
        .map(|each| Box::new(move |a, b| binary(each, a, b)) as Operation)
        .chain(unaries.map(|each| Box::new(move |a: Condition, _| Condition::Unary(each, a.into())) as Operation))
        .chain(
            [Condition::And, Condition::Or]
                .map(|each| Box::new(move |a: Condition, b: Condition| each(a.into(), b.into())) as Operation),
        );
    let values = [0, 3, 200, -1i64 as u64, -7i64 as u64, 1 << 63, 0.1f64.to_bits(), (-2.5e30f64).to_bits()];

    let (mut program, between) = at_first_round()?;
    for operation in operations {
        let row = |a, b| [a, b, value_of(&operation(Condition::Constant(a), Condition::Constant(b)))];
        let is_nan = |value: u64| f64::from_bits(value).is_nan();
        // Which of two NaNs a result takes after is not defined.
        let rows: Vec<_> = values.iter().flat_map(|&a| values.map(|b| row(a, b))).collect();
        let rows: Vec<_> = rows.into_iter().filter(|&[a, b, _]| a == b || !is_nan(a) || !is_nan(b)).collect();
        let result = operation(program.argument("rdi")?, program.argument("rsi")?);
        let site = program.prepare(&rows, binary(Equal(Number::Unsigned), result.clone(), program.argument("rdx")?))?;
        for row in rows {
            assert_eq!(program.next_stop()?, site, "{result:?} of {row:x?}");
            let arguments = [program.register("rdi")?, program.register("rsi")?, program.register("rdx")?];
            assert_eq!((arguments, program.real_byte(site)?), (row, JUMP), "{result:?}");
        }
        assert_eq!(program.next_stop()?, between);
    }
    Ok(())
}

fn a_fault_in_a_filter_is_a_stop_and_no_signal() -> Result<()> {
    let (mut program, between) = at_first_round()?;
    let load = Condition::Load { space: Space::Global, offset: program.argument("rdi")?.into(), size: 8 };
    let site = program.prepare(&[[program.address("rows")? + 8, 0, 0], [16, 17, 0]], load.clone())?;
    assert_eq!((program.next_stop()?, program.register("rdi")?, program.register("rax")?), (site, 16, 7));
    assert_eq!((program.next_stop()?, program.real_byte(site)?), (between, JUMP));
    program.prepare(&[], load)?;
    assert_eq!(program.finish()?, ExitStatus::Code(0));
    Ok(())
}

fn a_patch_is_hidden_and_gives_way() -> Result<()> {
    let (mut program, between) = at_first_round()?;
    let code: [u8; 16] = program.read(program.address("compared")?)?;
    let site = program.prepare(&[[1, 2, 0]], Condition::Constant(1))?;
    assert_eq!((program.next_stop()?, program.real_byte(site)?, program.read(site)?), (site, JUMP, code));
    assert_eq!(program.go(Motion::Instruction, None)?, StopReason::Arrived);
    assert_eq!(program.register("rip")?, program.address("inside")?);
    assert_eq!(program.next_stop()?, between);

    let inside = program.break_at("inside")?;
    assert_eq!((program.next_stop()?, program.register("rdi")? as i64), (inside, -100));
    program.host.remove_breakpoint(inside)?;
    assert_eq!((program.next_stop()?, program.real_byte(site)?), (site, JUMP));
    program.host.remove_breakpoint(site)?;
    assert_eq!((site..site + 16).map(|at| program.real_byte(at)).collect::<Result<Vec<_>>>()?, code);
    Ok(())
}

fn patched_code_runs_under_threads_and_signals() -> Result<()> {
    let mut program = Debuggee::start("racing", "4 3000")?;
    let visits = Condition::Load {
        space: Space::Global,
        offset: Condition::Constant(program.address("visits")?).into(),
        size: 8,
    };
    let filter = binary(Binary::Less(Number::Signed), Condition::Constant(10_000), visits);
    program.pass_signals(libc::SIGUSR1);
    let maps = format!("/proc/{}/maps", program.host.pid());
    let pid = nix::unistd::Pid::from_raw(program.host.pid() as i32);
    let anonymous_code = || -> Result<Vec<String>> {
        let lines = std::fs::read_to_string(&maps)?;
        Ok(lines.lines().filter(|line| line.trim_end().ends_with(" r-xp 00000000 00:00 0")).map(Into::into).collect())
    };
    let (site, before) = (program.address("visit")?, anonymous_code()?);
    program.host.insert_breakpoint(site, Some(Arc::new(filter)))?;
    assert_eq!(program.stop()?.1, StopReason::Breakpoint);
    program.host.set_scope(Scope::None)?;
    assert_ne!(anonymous_code()?, before, "there is no trampoline");
    program.host.detach()?;
    // The list is empty if the program has ended by now.
    assert!(anonymous_code()?.iter().all(|line| before.contains(line)));
    assert_eq!(nix::sys::wait::waitpid(pid, None)?, nix::sys::wait::WaitStatus::Exited(pid, 0));
    Ok(())
}
