//! Damaged files: whatever is asked of one, the answer comes, with no panic.

use std::fs;
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Result, ensure};
use lanedb_machine::{Address, FileAddress, Register};
use lanedb_symbols::{Entity, FrameContext, LocationError, Matching, NameKind, ObjectFile, OpenError, Type, Variable};
use lanedb_testkit::{Compiler, Test, tests};

use crate::support::{BIAS, at, kernel, shapes};

/// How many damaged copies of each file to try. `LANEDB_DAMAGE_ROUNDS` asks for a longer search.
fn rounds() -> u64 {
    std::env::var("LANEDB_DAMAGE_ROUNDS").ok().and_then(|rounds| rounds.parse().ok()).unwrap_or(60)
}

pub fn all() -> Vec<Test> {
    tests![
        gcc_program,
        clang_program,
        amd_code_object,
        upstream_code_object,
        relocatable_object,
        other_files_are_refused
    ]
}

fn gcc_program() -> Result<()> {
    survives(&fs::read(shapes().level(2).build()?)?)
}

fn clang_program() -> Result<()> {
    survives(&fs::read(shapes().compiler(Compiler::Clang).build()?)?)
}

fn amd_code_object() -> Result<()> {
    survives(&kernel().level(2).code_object()?)
}

fn upstream_code_object() -> Result<()> {
    survives(&kernel().compiler(Compiler::Upstream).code_object()?)
}

fn relocatable_object() -> Result<()> {
    survives(&fs::read(shapes().flags(["-r"]).build()?)?)
}

fn other_files_are_refused() -> Result<()> {
    let refusal = |bytes: &[u8]| ObjectFile::from_bytes("file", bytes).err();
    assert!(matches!(refusal(b"#!/bin/sh\n"), Some(OpenError::NotElf)));
    assert!(matches!(refusal(b"\x7fELF\x01\x01"), Some(OpenError::Unsupported("32-bit"))));
    assert!(matches!(refusal(b"\x7fELF\x02\x01"), Some(OpenError::Damaged(_))));
    assert!(matches!(ObjectFile::open("/".as_ref()), Err(OpenError::Io(_))));
    Ok(())
}

/// SplitMix64. It also stands for a frame in which everything can be read, and holds noise.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, limit: usize) -> usize {
        self.next() as usize % limit
    }

    fn fill(&mut self, buffer: &mut [u8]) -> Result<(), LocationError> {
        buffer.fill_with(|| self.next() as u8);
        Ok(())
    }
}

impl FrameContext for Random {
    fn register(&mut self, _: Register, _: usize, buffer: &mut [u8]) -> Result<(), LocationError> {
        self.fill(buffer)
    }

    fn memory(&mut self, _: Address, buffer: &mut [u8]) -> Result<(), LocationError> {
        self.fill(buffer)
    }

    fn cfa(&mut self) -> Result<Address, LocationError> {
        Ok(Address::global(self.next()))
    }
}

fn survives(original: &[u8]) -> Result<()> {
    let intact = ObjectFile::from_bytes("intact", original)?;
    let code = intact.code_ranges().iter().flat_map(|range| (range.start.0..range.end.0).step_by(52));
    let addresses: Vec<_> = code.map(FileAddress).collect();
    ensure!(ask_everything(&intact, &addresses, &mut Random(0)) > 20, "the questions reach too little");
    // Padding is skipped, so that most damage lands in something that is read.
    let targets: Vec<_> =
        (0..original.len()).filter(|&at| original[at..].iter().take(8).any(|&byte| byte != 0)).collect();
    for seed in 0..rounds() {
        let (mut bytes, mut random) = (original.to_vec(), Random(seed));
        for _ in 0..1 << random.below(8) {
            let at = targets[random.below(targets.len())];
            match random.below(8) {
                0 => bytes[at..].iter_mut().take(8).for_each(|byte| *byte = 0xff),
                1 | 2 => bytes[at] = bytes[at].wrapping_add(1),
                _ => bytes[at] = random.next() as u8,
            }
        }
        let ask =
            || ObjectFile::from_bytes("damaged", bytes).map(|object| ask_everything(&object, &addresses, &mut random));
        ensure!(panic::catch_unwind(AssertUnwindSafe(ask)).is_ok(), "seed {seed} panics");
    }
    Ok(())
}

/// Gives the number of variables that it reached.
fn ask_everything(object: &ObjectFile, addresses: &[FileAddress], frame: &mut Random) -> usize {
    let mut variables = Vec::new();
    for &pc in addresses {
        let _ = (object.line_at(pc), object.symbol_at(pc).map(|symbol| symbol.name()), object.read(pc, &mut [0; 8]));
        for function in object.functions_at(pc) {
            let _ = (
                function.name(),
                function.body_start(),
                function.source_at(pc),
                function.ty(),
                function.lookup("NE", pc),
            );
            let _ = object.value_passed(pc, &function, Register(5), BIAS, frame);
            variables
                .extend(function.locals_at(pc).into_iter().chain(function.parameters()).map(|variable| (variable, pc)));
        }
        if let Some(rules) = object.unwind_rules(pc) {
            let cfa = rules.cfa(BIAS, frame).unwrap_or_default();
            let _ = (
                rules.return_address(BIAS, cfa, frame),
                [6, 17, 65].map(|number| rules.register(Register(number), BIAS, cfa, frame)),
            );
        }
    }
    for (name, entity) in
        [NameKind::Function, NameKind::Variable, NameKind::Type].iter().flat_map(|kind| object.names(*kind, &|_| true))
    {
        let _ = (object.lookup(&name), object.function_sites(&name, Matching::Wild, None));
        match entity {
            Entity::Variable(variable) => variables.push((variable, FileAddress(0))),
            Entity::Type(ty) => ask_type(&ty),
            _ => {}
        }
    }
    object.source_files().iter().for_each(|file| drop(object.line_sites(file.name(), 30)));
    variables.iter().for_each(|(variable, pc)| ask_variable(variable, *pc, frame));
    variables.len()
}

fn ask_variable(variable: &Variable, pc: FileAddress, frame: &mut Random) {
    let _ = variable.locate(at(pc), frame).map(|location| location.read(frame, 1, &mut [0; 4]));
    let _ = (
        variable.static_location(at(pc)),
        variable.needs_frame(),
        variable.scope(),
        variable.type_in(at(pc), frame).size(),
    );
}

fn ask_type(ty: &Type) {
    let _ = (ty.kind(), ty.name(), ty.size(), ty.alignment(), ty.is_passed_by_reference(), ty.is_incomplete());
    let _ = (ty.methods(), ty.enumerators(), ty.template_arguments(), ty.nested_types());
}
