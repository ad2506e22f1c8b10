//! Expressions. An input is a choice of program and language, then a text.

use std::sync::LazyLock;

use lanedb_expr::{Described, Evaluator, Expression};
use lanedb_render::Options;
use lanedb_symbols::{Language, Module, ObjectFile};
use lanedb_testkit::{Context, Program, Result};

use crate::noise::Noise;
use crate::{samples, survey};

/// A thread on the host among the standard containers, and one in a kernel.
fn threads() -> Result<[Noise; 2]> {
    let stopped = |file: Vec<u8>, name, line| -> Result<Noise> {
        let module = Module::new(ObjectFile::from_bytes(name, file)?, survey::BIAS);
        let site = module.object.line_sites(name, line).sites.pop().context("the line has no code")?;
        Ok(Noise { pc: module.address(site.address), module })
    };
    let host = Program::new("crates/lanedb/tests/programs/containers.cpp");
    let device = samples::kernel();
    Ok([
        stopped(std::fs::read(host.build()?)?, "containers.cpp", host.line("stop")?)?,
        stopped(device.code_object()?, "kernel.hip", device.line("store")?)?,
    ])
}

/// Parses, compiles, evaluates and prints the text, and uses it as the format of `printf`.
pub fn run(input: &[u8]) {
    static THREADS: LazyLock<[Noise; 2]> = LazyLock::new(|| threads().expect("the programs compile"));
    let [choice, bytes @ ..] = input else { return };
    let (text, store) = (String::from_utf8_lossy(bytes), survey::store());
    store.set_language((choice & 2 != 0).then_some(Language::Python));
    let evaluator = Evaluator::new(&THREADS[usize::from(choice & 1)], &store);
    if choice & 1 == 1 {
        assert!(text.is_char_boundary(evaluator.complete(&text).0));
    }
    let values = [lanedb_expr::Value::long(-7)];
    let _ = (lanedb_render::printf(&evaluator, bytes, &values, &Options::default()), Expression::parse_list(&text));
    let Ok(expression) = Expression::parse(&text) else { return };
    let _ = (evaluator.compile(&expression), evaluator.check_names(&expression), evaluator.uses_lane(&expression));
    if let Ok(Described::TypeName(ty) | Described::Expression(ty)) = evaluator.describe(&expression) {
        survey::assert_harmless(&lanedb_render::type_name(&ty));
    }
    if let Ok(value) = evaluator.evaluate(&expression) {
        survey::value(&evaluator, &value);
    }
}

/// What the tests print.
pub fn seeds() -> Result<Vec<Vec<u8>>> {
    threads()?;
    let commands = samples::typed_commands()?;
    let printed = commands.iter().filter_map(|command| command.split_once(' '));
    let printed = printed.filter(|(name, _)| ["p", "print", "whatis", "ptype"].contains(name));
    Ok(printed
        .zip([0, 1, 0, 3, 0].into_iter().cycle())
        .map(|((_, text), choice)| [&[choice], text.as_bytes()].concat())
        .collect())
}
