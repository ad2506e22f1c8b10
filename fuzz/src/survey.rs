//! Asks everything of a file, a value or a type, and checks that no answer could command a terminal.

use lanedb_expr::{Evaluator, Store, Value};
use lanedb_machine::Register;
use lanedb_render::{self as render, Children, Options};
use lanedb_symbols::{Entity, Matching, Module, NameKind, ObjectFile, Type};

use crate::noise::Noise;

pub const BIAS: u64 = 0x7000_0000;

/// The most addresses, and names of each kind, that are looked at in one file.
const SAMPLES: usize = 24;

pub fn assert_harmless(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')), "not escaped: {text:?}");
}

/// Large values take no other paths than small ones, and far longer.
pub fn store() -> Store {
    let store = Store::default();
    store.set_max_value_size(Some(1 << 16));
    store
}

/// A thread at each of some addresses, spread over the code of `object`.
pub fn threads(object: &ObjectFile) -> impl Iterator<Item = Noise> {
    let ranges = object.code_ranges().iter().map(|range| range.start.0..range.end.0);
    let largest = ranges.max_by_key(|range| range.end - range.start).unwrap_or(0..1);
    let step = (largest.end - largest.start).div_ceil(SAMPLES as u64).max(1);
    let module = Module::new(object.clone(), BIAS);
    largest.step_by(step as usize).map(move |pc| Noise { module: module.clone(), pc: pc.wrapping_add(BIAS) })
}

pub fn file(bytes: &[u8]) {
    let Ok(object) = ObjectFile::from_bytes("fuzzed", bytes) else { return };
    for mut thread in threads(&object) {
        code(&mut thread);
        unwind(&mut thread);
    }
    let (thread, store) = (Noise { module: Module::new(object.clone(), BIAS), pc: 0 }, store());
    let evaluator = Evaluator::new(&thread, &store);
    for kind in [NameKind::Function, NameKind::Variable, NameKind::Type, NameKind::Enumerator] {
        for (name, entity) in object.names(kind, &|_| true).into_iter().take(SAMPLES) {
            let _ = (object.lookup(&name), object.function_sites(&name, Matching::Wild, None));
            match entity {
                Entity::Variable(variable) => evaluator.variable(&variable).iter().for_each(|it| value(&evaluator, it)),
                Entity::Function(function) => ty(&function.ty()),
                Entity::Type(found) | Entity::Enumerator { ty: found, .. } => ty(&found),
            }
        }
    }
    object.symbols().iter().take(SAMPLES).for_each(|symbol| drop(symbol.name()));
    object.source_files().iter().take(3).for_each(|file| drop(object.line_sites(file.name(), 30)));
    object.kernel_sites(None);
}

fn code(thread: &mut Noise) {
    let (object, at) = (thread.module.object.clone(), thread.module.at(thread.pc));
    let pc = thread.module.file_address(thread.pc);
    let _ = (object.line_at(pc), object.symbol_at(pc), object.read(pc, &mut [0; 8]));
    for function in object.functions_at(pc) {
        let _ = (function.name(), function.body_start(), function.source_at(pc), function.lookup("NE", pc));
        let _ = object.value_passed(pc, &function, Register(5), BIAS, thread);
        for variable in function.locals_at(pc).into_iter().chain(function.parameters()).take(SAMPLES) {
            let _ = (variable.static_location(at), variable.needs_frame(), variable.scope());
        }
    }
    let store = store();
    let evaluator = Evaluator::new(thread, &store);
    for variable in evaluator.arguments().into_iter().chain(evaluator.locals()).take(SAMPLES) {
        assert_harmless(&render::argument(&evaluator, &variable, &Options::default()));
        assert_harmless(&render::named(&evaluator, &variable, &Options::default()));
    }
}

pub fn unwind(thread: &mut Noise) {
    let Some(rules) = thread.module.object.unwind_rules(thread.module.file_address(thread.pc)) else { return };
    let cfa = rules.cfa(BIAS, thread).unwrap_or_default();
    let _ = rules.return_address(BIAS, cfa, thread);
    for number in [3, 6, 17, 65, 2600] {
        if let Ok(Some(location)) = rules.register(Register(number), BIAS, cfa, thread) {
            let _ = location.read(thread, 4, &mut [0; 4]);
        }
    }
}

pub fn value(evaluator: &Evaluator<'_>, value: &Value) {
    let options = Options { dynamic_types: true, max_elements: Some(8), max_depth: Some(4), ..Options::default() };
    assert_harmless(&render::top_level(evaluator, value, &options));
    let parts = match render::children(evaluator, value) {
        Children::Named(parts) => parts,
        _ => render::elements(evaluator, value, 0..3),
    };
    parts.iter().for_each(|part| assert_harmless(&part.name));
    if let Some(grid) = evaluator.grid(value).ok().filter(|grid| grid.count() < 1000 && grid.element.size() < Some(64))
    {
        let _ = (render::plot(evaluator, &grid, false), render::npy(evaluator, &grid));
    }
}

pub fn ty(ty: &Type) {
    let _ = (ty.alignment(), lanedb_expr::shape(ty));
    [render::type_name, render::type_definition, render::type_layout]
        .iter()
        .for_each(|text| assert_harmless(&text(ty)));
}
