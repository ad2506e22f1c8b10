//! The ways that debug information is stored.

use std::fs;
use std::process::Command;

use anyhow::Result;
use lanedb_symbols::{Matching, ObjectFile, OpenError};
use lanedb_testkit::{Compiler, Program, Test, capture, needs, tests};

use crate::host::CHECKS;
use crate::support::shapes;

const FLAGS: [(Compiler, &str); 13] = [
    (Compiler::Gcc, "-gdwarf-2"),
    (Compiler::Gcc, "-gdwarf-3"),
    (Compiler::Gcc, "-gdwarf-4"),
    (Compiler::Gcc, "-gdwarf64"),
    (Compiler::Gcc, "-gz=zlib"),
    (Compiler::Gcc, "-gz=zlib-gnu"),
    (Compiler::Gcc, "-Wl,--compress-debug-sections=zstd"),
    (Compiler::Gcc, "-gsplit-dwarf"),
    (Compiler::Gcc, "-gsplit-dwarf -gdwarf-4"),
    (Compiler::Gcc, "-fdebug-types-section -gdwarf-4"),
    (Compiler::Clang, "-gdwarf-4 -fuse-ld=lld -ffunction-sections -Wl,--gc-sections"),
    (Compiler::Clang, "-gsplit-dwarf"),
    (Compiler::Clang, "-fdebug-types-section"),
];

pub fn all() -> Vec<Test> {
    let mut tests =
        tests![other_files_are_refused, debug_link, stale_debug_link, package, dwz, stripped, indirect_function];
    tests.extend(FLAGS.map(|(compiler, flags)| {
        Test::new(format!("layouts::{}{}", compiler.name(), flags.replace(' ', "")), move || {
            let program = shapes().compiler(compiler).flags(flags.split(' '));
            check(&ObjectFile::open(&program.build()?)?, &program)
        })
    }));
    tests
}

fn check(object: &ObjectFile, program: &Program) -> Result<()> {
    CHECKS.iter().try_for_each(|(_, check)| check(object, program))
}

/// Calls `test` with a copy of `program`, named `copy`, that `script` has worked on.
fn after(program: &Program, script: &str, test: impl FnOnce(&ObjectFile, &Program) -> Result<()>) -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::copy(program.build()?, folder.path().join("copy"))?;
    capture(Command::new("sh").args(["-ec", script]).current_dir(&folder))?.success()?;
    test(&ObjectFile::open(&folder.path().join("copy"))?, program)
}

const SEPARATE: &str = "mkdir .debug; objcopy --only-keep-debug copy .debug/info; objcopy --strip-all --add-gnu-debuglink=.debug/info copy";

fn debug_link() -> Result<()> {
    after(&shapes(), SEPARATE, check)?;
    after(&shapes().flags(["-Wl,--build-id=none"]), SEPARATE, check)
}

fn stale_debug_link() -> Result<()> {
    let other = shapes().level(2).build()?;
    after(&shapes(), &format!("{SEPARATE}; cp '{}' .debug/info", other.display()), |object, _| {
        assert!(!object.has_debug_info());
        Ok(())
    })
}

fn package() -> Result<()> {
    // With the folder of the `.dwo` files renamed in the debug information, only the package can be found.
    let program = shapes().compiler(Compiler::Clang).flags(["-gsplit-dwarf", "-fdebug-compilation-dir=/nowhere"]);
    let built = program.build()?;
    let script = format!("llvm-dwp-22 '{}'*.dwo -o copy.dwp", built.display());
    after(&program, &script, |object, program| {
        CHECKS.iter().filter(|(name, _)| *name != "lines").try_for_each(|(_, check)| check(object, program))
    })
}

fn dwz() -> Result<()> {
    needs::DWZ.require()?;
    after(&shapes(), "cp copy twin; dwz -m common copy twin", check)
}

fn stripped() -> Result<()> {
    after(&shapes(), "strip --strip-debug copy", |object, _| {
        let main = object.symbols_named("main")[0].address;
        let sites = object.function_sites("main", Matching::Wild, None);
        assert!(!object.has_debug_info() && object.line_at(main).is_none() && object.unwind_rules(main).is_some());
        assert_eq!(sites.iter().map(|site| site.address.0 - main.0).collect::<Vec<_>>(), [4]);
        assert_eq!(object.function_sites("Square::sides", Matching::Wild, None).len(), 1);
        Ok(())
    })
}

fn indirect_function() -> Result<()> {
    let text = r#"int wide;
        static int slow(void) { return 1; }
        static int fast(void) { return 2; }
        static void *choose(void) { return wide ? fast : slow; }
        int work(void) __attribute__((ifunc("choose")));
        int main(void) { return work(); }"#;
    let object = ObjectFile::open(&Program::from_text("indirect.c", text).build()?)?;
    let sites = object.function_sites("work", Matching::Wild, None);
    assert_eq!(
        sites.iter().filter_map(|site| Some(site.function.as_ref()?.name())).collect::<Vec<_>>(),
        ["slow", "fast"]
    );
    Ok(())
}

fn other_files_are_refused() -> Result<()> {
    let refusal = |bytes: &[u8]| ObjectFile::from_bytes("file", bytes).err();
    assert!(matches!(refusal(b"#!/bin/sh\n"), Some(OpenError::NotElf)));
    assert!(matches!(refusal(b"\x7fELF\x01\x01"), Some(OpenError::Unsupported("32-bit"))));
    assert!(matches!(refusal(b"\x7fELF\x02\x01"), Some(OpenError::Damaged(_))));
    assert!(matches!(ObjectFile::open("/".as_ref()), Err(OpenError::Io(_))));
    Ok(())
}
