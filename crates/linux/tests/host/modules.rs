//! Libraries, JIT objects and thread-local storage.

use anyhow::{Context, Result};
use lanedb_linux::Linux;
use lanedb_target::{Event, ExitStatus, HostBackend, ModuleKind, Resume, Scope};
use lanedb_testkit::{Test, tests};

use crate::debuggee::{Debuggee, build, launch_of, symbol_value};

pub fn tests() -> Vec<Test> {
    tests![libraries_and_jit_objects_come_and_go, a_static_program_has_itself_and_the_vdso]
}

/// The first byte of a thread-local variable of the main thread.
fn thread_local(program: &Debuggee, name: &str) -> Result<u8> {
    let found = program.modules.iter().find_map(|module| Some((module.id, symbol_value(module, name)?)));
    let (module, offset) = found.context("no such variable")?;
    Ok(program.read::<1>(program.host.thread_local(program.main, module, offset)?)?[0])
}

fn libraries_and_jit_objects_come_and_go() -> Result<()> {
    let plugin = build("plugin", &["-shared", "-fPIC"])?;
    let mut program = Debuggee::start("loading", &format!("'{0}' '{0}'", plugin.display()))?;
    program.run_to("main")?;
    program.host.resume(program.main, Resume::default())?;
    program.host.set_scope(Scope::All)?;
    let mut story = Vec::new();
    loop {
        match program.event()? {
            Event::Loaded(modules) if modules[0].kind == ModuleKind::Jit => story.push("JIT".into()),
            Event::Loaded(modules) => {
                assert_eq!(modules[0].name, plugin.to_string_lossy());
                program.break_at("construct")?;
                program.break_at("announced")?;
                story.push("library".into());
            }
            Event::Unloaded(_) => story.push("unloaded".into()),
            Event::Stopped { thread, .. } => {
                story.push(thread_local(&program, "mine").map_or("no variable".into(), |value| value.to_string()));
                program.host.resume(thread, Resume::default())?;
            }
            event => {
                assert!(matches!(event, Event::Exited(ExitStatus::Code(0))), "{event:?}");
                assert_eq!(story, ["library", "no variable", "JIT", "32", "unloaded", "unloaded"].repeat(2));
                return Ok(());
            }
        }
    }
}

fn a_static_program_has_itself_and_the_vdso() -> Result<()> {
    let mut program = Debuggee::new(Linux.launch(launch_of(&build("basic", &["-static"])?, ""))?)?;
    program.run_to("done")?;
    let kinds: Vec<ModuleKind> = program.modules.iter().map(|module| module.kind).collect();
    assert_eq!(kinds, [ModuleKind::Executable, ModuleKind::Library]);
    assert!(program.modules[1].name.starts_with("system-supplied DSO at 0x"));
    assert_eq!(thread_local(&program, "own")?, 77);
    assert_eq!(program.finish()?, ExitStatus::Code(11));
    Ok(())
}
