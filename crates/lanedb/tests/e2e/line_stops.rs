//! A breakpoint on a line stops once each time that the line runs, whatever the compiler has made of it.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use lanedb_testkit::{Architecture, Compiler, Result, Test, Variant, capture, ensure, needs, tests};

use crate::support::{LANEDB, program};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");

pub fn tests() -> Vec<Test> {
    let test = |variant| Test::new(format!("line_stops::optimized::{variant}"), move || optimized_loops(variant));
    let mut tests = tests![numba_stops_as_the_interpreter_does];
    tests.extend(Variant::matrix(&Compiler::HIP, &Architecture::ALL, &[3]).into_iter().map(test));
    tests
}

fn run(script: &str, arguments: &[&std::ffi::OsStr]) -> Result<String> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, format!("set breakpoint pending on\n{script}"))?;
    capture(Command::new(LANEDB).args(["-q", "-nx", "-batch", "-x"]).arg(file.path()).arg("--args").args(arguments))?
        .success()
}

fn optimized_loops(variant: Variant) -> Result<()> {
    let source = fs::read_to_string(format!("{PROGRAMS}/loops.hip"))?;
    let counted = |(line, text): (u32, &str)| Some((line, text.split_once("// runs ")?.1.parse::<usize>().ok()?));
    let counts: Vec<_> = (1..).zip(source.lines()).filter_map(counted).collect();
    let breakpoint =
        |(line, _): &(u32, _)| format!("break loops.hip:{line}\ncommands\nsilent\necho <{line}>\ncontinue\nend\n");
    let script = counts.iter().map(breakpoint).collect::<String>() + "run";
    let output = run(&script, &[program("loops.hip").variant(variant).build()?.as_os_str()])?;
    let hits = counts.iter().map(|&(line, runs)| (line, runs, output.matches(&format!("<{line}>")).count()));
    let wrong: Vec<_> = hits.filter(|(_, runs, hits)| runs != hits).collect();
    ensure!(counts.len() > 60 && wrong.is_empty(), "(line, runs, hits): {wrong:?}");
    Ok(())
}

/// Each stop also shows each variable as the interpreter has it there, or else as lost if the line doesn't read it.
fn numba_stops_as_the_interpreter_does() -> Result<()> {
    let (python, path) = (needs::NUMBA.require()?.join("bin/python"), format!("{PROGRAMS}/paths.py"));
    let source = fs::read_to_string(&path)?;
    let text =
        |line: usize| source.lines().nth(line - 1).and_then(|text| text.split('#').next()).unwrap_or_default().trim();
    let trace = capture(Command::new(&python).args([&path, "trace"]))?.success()?;
    let events = trace.lines().filter_map(|event| {
        let mut words = event.split(' ').skip(1);
        Some((words.next()?.parse().ok()?, words.filter_map(|word| word.split_once('=')).collect::<Vec<_>>()))
    });
    // A `for` stops only on entry.
    let events: Vec<_> = events.filter(|(line, _)| !text(*line).starts_with("for ")).collect();
    let lines: BTreeSet<usize> = events.iter().map(|(line, _)| *line).collect();
    let breakpoint = |line| {
        format!("break paths.py:{line}\ncommands\nsilent\necho stop {line}\\n\ninfo args\ninfo locals\ncontinue\nend\n")
    };
    let output =
        run(&(lines.into_iter().map(breakpoint).collect::<String>() + "run"), &[python.as_ref(), path.as_ref()])?;
    let stops: Vec<_> = output.split("stop ").skip(1).filter_map(|stop| stop.split_once('\n')).collect();
    ensure!(
        events.len() > 100 && stops.len() == events.len(),
        "{} stops for {} lines run:\n{output}",
        stops.len(),
        events.len()
    );
    for ((line, variables), (stopped_at, shown)) in events.into_iter().zip(stops) {
        ensure!(stopped_at == line.to_string(), "a stop at line {stopped_at} in place of {line}");
        let read = text(line).split_once(" = ").map_or(text(line), |(_, value)| value);
        for (name, value) in variables {
            let agrees = match shown.lines().find_map(|local| local.strip_prefix(name)?.strip_prefix(" = ")) {
                Some("<optimized out>") => read.split(|c: char| !c.is_alphanumeric()).all(|word| word != name),
                Some(shown) => shown.replace("True", "1").replace("False", "0").parse::<f64>() == value.parse(),
                None => name == "_",
            };
            ensure!(agrees, "{name} is {value} at line {line}:\n{shown}");
        }
    }
    Ok(())
}
