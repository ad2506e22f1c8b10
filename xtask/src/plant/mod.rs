//! `cargo xtask plant`: plants bugs in correct programs, one at a time, and counts those that `lanedb check` finds.

mod mutation;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use lanedb_testkit::{Program, capture, needs, repository};
use serde_json::Value as Json;

use crate::build_release;
use mutation::{Kind, Mutant};

/// The percentage of real bugs that must be found.
const GOAL: usize = 95;

/// Runs the programs that have `filter` in their names.
pub fn run(filter: &str) -> Result<()> {
    needs::HIP.install()?;
    let lanedb = std::env::var_os("LANEDB").map_or_else(build_release, |path| Ok(path.into()))?;
    let mut harmless = harmless_mutants();
    let (mut results, mut faults) = (Vec::new(), Vec::new());
    for (name, source) in programs()?.iter().filter(|(name, _)| name.contains(filter)) {
        let mutants = mutation::mutants(source);
        println!("{name}: {} mutants", mutants.len());
        let executable = build(name, source, &mutants)?;
        let original = check(&lanedb, &executable, 0)?;
        ensure!(original.is_clean, "{name} fails with no bug planted:\n{}", original.output);
        for (mutant, number) in mutants.iter().zip(1..) {
            let position = format!("{name}:{}:{}", mutant.line, mutant.column);
            let run = check(&lanedb, &executable, number)?;
            let verdict = match (harmless.remove(position.as_str()), run.has_finding) {
                (true, _) => Verdict::Harmless,
                (false, true) => Verdict::Found,
                (false, false) => Verdict::Missed,
            };
            if verdict == Verdict::Missed {
                let symptom = if run.is_clean { "passes" } else { "fails" };
                println!("  missed {position}, which {symptom} its own test: {}", mutant.change);
            } else if verdict == Verdict::Harmless && !run.is_clean {
                faults.push(format!("{position} is listed as harmless, but fails: {}\n{}", mutant.change, run.output));
            }
            results.push((mutant.kind, verdict));
        }
    }
    ensure!(!results.is_empty(), "No program has `{filter}` in its name.");
    let stale = harmless.iter().filter(|position| position.split(':').next().is_some_and(|name| name.contains(filter)));
    faults.extend(stale.map(|position| format!("{position} is listed as harmless, but is no mutant.")));

    println!("\n{:16}{:>9}{:>9}{:>9}{:>9}{:>9}", "mutation", "mutants", "harmless", "found", "missed", "share");
    for kind in Kind::ALL {
        print_row(kind.name(), results.iter().filter(|result| result.0 == kind).map(|result| result.1).collect());
    }
    let (found, real) = print_row("all", results.iter().map(|result| result.1).collect());
    if found * 100 < real * GOAL {
        faults.push(format!("Fewer than {GOAL}% of the real bugs were found."));
    }
    ensure!(faults.is_empty(), "\n{}", faults.join("\n"));
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Harmless,
    Found,
    Missed,
}

/// Gives the numbers of bugs found and of real bugs.
fn print_row(title: &str, verdicts: Vec<Verdict>) -> (usize, usize) {
    let [harmless, found, missed] = [Verdict::Harmless, Verdict::Found, Verdict::Missed]
        .map(|wanted| verdicts.iter().filter(|&&verdict| verdict == wanted).count());
    let real = found + missed;
    let share = if real == 0 { "-".to_owned() } else { format!("{:.1}%", 100.0 * found as f64 / real as f64) };
    println!("{title:16}{:9}{harmless:9}{found:9}{missed:9}{share:>9}", verdicts.len());
    (found, real)
}

/// The source of each correct program, by its file's name.
fn programs() -> Result<BTreeMap<String, String>> {
    let mut programs = BTreeMap::new();
    for entry in repository().join("xtask/src/plant/programs").read_dir()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.ends_with(".hip") {
            programs.insert(name, fs::read_to_string(entry.path())?);
        }
    }
    Ok(programs)
}

/// The positions of the mutants that are no bugs.
fn harmless_mutants() -> BTreeSet<&'static str> {
    let rows = include_str!("harmless.txt").lines().filter(|line| !line.starts_with('#'));
    rows.filter_map(|row| row.split_whitespace().next()).collect()
}

/// Compiles the original and all its mutants at once, as most of a compilation is spent on headers. Each is in a
/// namespace of its own, and the executable's argument says which one runs: 0 is the original.
fn build(name: &str, original: &str, mutants: &[Mutant]) -> Result<PathBuf> {
    let (mut text, mut mains) = (include_str!("programs/common.h").to_owned(), String::new());
    for (number, source) in [original].into_iter().chain(mutants.iter().map(|mutant| &*mutant.source)).enumerate() {
        text += &format!("namespace mutant{number} {{\n{}}}\n", source.replace("#include \"common.h\"", ""));
        mains += &format!("mutant{number}::main, ");
    }
    text += &format!("int (*mains[])() = {{{mains}}};\n");
    text += "int main(int, char **arguments) { return mains[std::atoi(arguments[1])](); }\n";
    Program::from_text(name, text).build()
}

/// What `lanedb check` made of one mutant.
struct Run {
    /// Running out of time doesn't count, as a loaded machine could cause that.
    has_finding: bool,
    /// The program passed its own test, and the check was complete and found nothing.
    is_clean: bool,
    output: String,
}

fn check(lanedb: &Path, executable: &Path, number: usize) -> Result<Run> {
    let scratch = tempfile::tempdir()?;
    let report = scratch.path().join("report.json");
    let mut command = Command::new(lanedb);
    command.args(["check", "--timeout", "60", "--json"]).arg(&report).arg(executable).arg(number.to_string());
    let finished = capture(&mut command)?;
    let output = finished.stdout + &finished.stderr;
    let report = fs::read(report).with_context(|| format!("{command:?} wrote no report:\n{output}"))?;
    let report: Json = serde_json::from_slice(&report)?;
    let findings = report["findings"].as_array().context("the report has no findings")?;
    let has_finding = findings.iter().any(|finding| finding["kind"] != "timeout");
    Ok(Run { has_finding, is_clean: finished.status.success() && findings.is_empty(), output })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_harmless_position_is_a_mutant() -> Result<()> {
        let mut unmatched = harmless_mutants();
        for (name, source) in programs()? {
            for mutant in mutation::mutants(&source) {
                unmatched.remove(format!("{name}:{}:{}", mutant.line, mutant.column).as_str());
            }
        }
        assert_eq!(unmatched, BTreeSet::new());
        Ok(())
    }
}
