//! The lists that Python mirrors: inferiors, their objects, breakpoints and threads. It gets one when that has changed,
//! and works out the events.

use lanedb_engine::{Breakpoint, BreakpointKind, Debugger, Hit, ModuleKind, WatchKind};
use lanedb_symbols::ObjectFile;
use serde_json::{Map, Value as Json, json};

use crate::serve::Scope;
use crate::{Host, Python, Result};

/// What Python was last told.
#[derive(Default)]
pub struct Told {
    inferiors: Json,
    objects: Option<(u32, Vec<ObjectFile>)>,
    breakpoints: Json,
    threads: Json,
}

impl Python {
    /// Tells scripts of all that has changed since they were last told.
    pub fn synchronize(&self, host: &mut dyn Host) -> Result {
        self.synchronize_at(host, &[])
    }

    /// The breakpoints of `hits` are still listed, though a temporary one is gone.
    pub(crate) fn synchronize_at(&self, host: &mut dyn Host, hits: &[Hit]) -> Result {
        if !self.is_running() {
            return Ok(());
        }
        self.flush(host);
        self.options.borrow_mut()[0] = host.print_options().clone();
        let changes = self.changes(host.debugger(), hits);
        if changes.is_empty() {
            Ok(())
        } else {
            self.call(Scope::Session(host), "synchronize", json!([changes])).map(drop)
        }
    }

    fn changes(&self, debugger: &Debugger, hits: &[Hit]) -> Map<String, Json> {
        let (mut changes, told) = (Map::new(), &mut *self.told.borrow_mut());
        let mut compare = |name: &str, old: &mut Json, new: Json| {
            if *old != new {
                *old = changes.entry(name).or_insert(new).clone();
            }
        };
        let current = debugger.current_inferior().0;
        let inferiors = debugger.inferiors().into_iter().map(|inferior| {
            let program = inferior.program.as_ref().map(|path| path.to_string_lossy());
            json!([inferior.id.0, inferior.pid, program, inferior.attached])
        });
        compare("inferiors", &mut told.inferiors, json!([inferiors.collect::<Json>(), current]));

        let hit = hits.iter().map(|hit| &hit.breakpoint);
        let spent = hit.filter(|breakpoint| debugger.breakpoint(breakpoint.number).is_err());
        compare("breakpoints", &mut told.breakpoints, debugger.all_breakpoints().chain(spent).map(describe).collect());

        // Listing threads numbers every wave, which is worth it only to a script that follows them.
        if self.is_registered("threads") {
            compare(
                "threads",
                &mut told.threads,
                debugger.threads().iter().map(|thread| json!([thread.number, thread.inferior.0])).collect(),
            );
        }
        let objects = Some((current, debugger.modules().iter().map(|module| module.symbols.object.clone()).collect()));
        if told.objects != objects {
            told.objects = objects;
            let numbers = &mut self.handles.borrow_mut().objects;
            let described = debugger.modules().iter().map(|module| {
                let object = &module.symbols.object;
                let id = object.build_id().map(|id| id.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
                json!([
                    numbers.number(object),
                    module.name,
                    object.path().is_some(),
                    module.kind == ModuleKind::Executable,
                    id
                ])
            });
            changes.insert("objfiles".to_owned(), described.collect());
        }
        changes
    }
}

fn describe(breakpoint: &Breakpoint) -> Json {
    let (kind, location, expression) = match &breakpoint.kind {
        BreakpointKind::Code(spec) => {
            let line = spec.as_line().map(|(file, line)| format!("{file}:{line}"));
            ("BP_BREAKPOINT", Some(line.unwrap_or_else(|| spec.to_string())), None)
        }
        BreakpointKind::Catch { .. } => ("BP_CATCHPOINT", None, None),
        BreakpointKind::Watch(watchpoint) => {
            let kind = match watchpoint.request.kind {
                WatchKind::Write if watchpoint.is_software() => "BP_WATCHPOINT",
                WatchKind::Write => "BP_HARDWARE_WATCHPOINT",
                WatchKind::Read => "BP_READ_WATCHPOINT",
                WatchKind::Access => "BP_ACCESS_WATCHPOINT",
            };
            (kind, None, Some(watchpoint.request.expression.text()))
        }
    };
    let locations = breakpoint.locations.iter().map(|location| {
        let (place, source) = (&location.place, location.place.source.as_ref());
        json!({
            "address": place.address,
            "enabled": location.enabled,
            "function": place.function.as_ref().map(|function| function.signature_name()),
            "source": source.map(|source| json!([source.file.name(), source.line])),
            "fullname": source.map(|source| source.file.path().to_string_lossy()),
        })
    });
    json!({
        "number": breakpoint.number.cast_signed(),
        "type": kind,
        "location": location,
        "expression": expression,
        "enabled": breakpoint.enabled,
        "temporary": breakpoint.temporary,
        "condition": breakpoint.condition.as_ref().map(|condition| condition.text()),
        "thread": breakpoint.thread,
        "ignore_count": breakpoint.ignore,
        "enable_count": breakpoint.disable_after,
        "hit_count": breakpoint.hits,
        "commands": breakpoint.commands,
        "locations": locations.collect::<Json>(),
    })
}
