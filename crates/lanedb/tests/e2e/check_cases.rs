//! `lanedb check` on faulty and correct kernels. `programs/check/cases.h` says how they are marked.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use lanedb_testkit::{
    Architecture, Compiler, Context, Finished, Result, Test, Variant, bail, capture, ensure, repository, tests,
};
use serde_json::Value;

use crate::support::{LANEDB, program};

/// Kinds of finding, each with a line.
type Blame = BTreeSet<(String, u64)>;

const PLAIN: Variant = Variant { compiler: Compiler::Amd, architecture: Architecture::Gfx942, level: 0 };

pub fn tests() -> Vec<Test> {
    let mut variants = Variant::matrix(&[Compiler::Amd], &Architecture::usual(), &[0, 2]);
    variants.push(Variant { compiler: Compiler::Upstream, architecture: Architecture::Gfx942, level: 2 });
    let programs: [(_, &[&str]); _] = [
        ("memory", &[]),
        ("names", &[]),
        ("races", &[]),
        ("barriers", &[]),
        ("heap", &[]),
        ("values", &[]),
        ("arrays", &[]),
        ("floats", &["--nan"]),
        ("host", &[]),
        ("calls", &[]),
    ];
    let test = |(name, flags): (&'static str, &'static [&str]), variant: Variant| {
        Test::new(format!("check_cases::{name}::{variant}"), move || run_all(name, flags, variant))
    };
    let cases = programs.into_iter().flat_map(|program| variants.iter().map(move |&variant| test(program, variant)));
    let large = [("cores", Architecture::Gfx942), ("skims", Architecture::Gfx942), ("skims", Architecture::Gfx1100)];
    let cores = large.into_iter().flat_map(|(name, architecture)| {
        [0, 2].map(|level| {
            let variant = Variant { compiler: Compiler::Amd, architecture, level };
            Test::new(format!("check_cases::{name}::{variant}"), move || scouts_change_nothing(name, variant))
        })
    });
    // These are about the host alone.
    let of_host = ["threads", "ordinary"].map(|name| test((name, &[]), PLAIN));
    let unoptimized = [Architecture::Gfx942, Architecture::Gfx1100]
        .map(|architecture| test(("unoptimized", &[]), Variant { architecture, ..PLAIN }));
    cases
        .chain(cores)
        .chain(of_host)
        .chain(unoptimized)
        .chain([test(("texels", &[]), Variant { architecture: Architecture::Gfx1100, ..PLAIN })])
        .chain(tests![a_time_out_shows_where_the_waves_are, a_doubt_is_an_error, a_copy_is_held_to_an_optimized_local])
        .collect()
}

fn a_copy_is_held_to_an_optimized_local() -> Result<()> {
    let (executable, cases) = cases_of("ordinary", Variant { level: 2, ..PLAIN })?;
    ["short_local", "rows_of_local", "locals_in_turn", "exact_fits"]
        .into_iter()
        .try_for_each(|case| run(&executable, case, &[], &cases[case]).map(drop).context(case))
}

fn a_doubt_is_an_error() -> Result<()> {
    for (program, case, level, error) in [
        ("cores", "unfollowed_update", 0, "was not followed"),
        ("cores", "unfollowed_load", 2, "was not followed"),
        ("threads", "stack_and_child", 0, "registered memory on a stack"),
        ("threads", "without_interception", 0, "can't be intercepted"),
    ] {
        let (_, finished) = check(&cases_of(program, Variant { level, ..PLAIN })?.0, case, &[])?;
        ensure!(finished.status.code() == Some(1) && finished.stderr.contains(error), "{finished:?}");
    }
    Ok(())
}

/// On one core and with no compiled code, every group is checked in full and in its turn.
fn scouts_change_nothing(name: &str, variant: Variant) -> Result<()> {
    let (executable, cases) = cases_of(name, variant)?;
    let flags: &[&str] = if name == "skims" { &["--nan"] } else { &[] };
    let status = std::fs::read_to_string("/proc/self/status")?;
    let cores = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).context("no list of cores")?;
    let first = cores.trim().split([',', '-']).next().unwrap_or_default();
    for (case, allowed) in cases {
        let all = run(&executable, &case, flags, &allowed).context(case.clone())?;
        let mut command = Command::new("taskset");
        command.args(["-c", first, LANEDB, "check"]).args(flags).env("LANEDB_COMPILE_AFTER", "never");
        let one = capture(command.arg(&executable).arg(&case))?;
        ensure!((&all.stdout, &all.stderr) == (&one.stdout, &one.stderr), "{case}:\n{all:?}\n{one:?}");
    }
    Ok(())
}

fn a_time_out_shows_where_the_waves_are() -> Result<()> {
    let source = program("check/reports.hip");
    let (executable, spin, wait) = (source.build()?, source.line("spin")?, source.line("wait")?);
    let wanted = Blame::from([spin, wait].map(|line| ("timeout".to_owned(), line.into())));
    let mut found = Blame::new();
    // On a loaded machine the kernel may not have got that far when a short time is up.
    for seconds in [1, 4, 16, 64] {
        let finished;
        (found, finished) = check(&executable, "hang", &[&format!("--timeout={seconds}")])?;
        ensure!(finished.status.code() == Some(1) && finished.stderr.contains("still running after"), "{finished:?}");
        if found == wanted && finished.stderr.contains("6 waves are waiting at a barrier") {
            return Ok(());
        }
    }
    bail!("wanted {wanted:?}, and got {found:?}")
}

fn cases_of(name: &str, variant: Variant) -> Result<(PathBuf, BTreeMap<String, Blame>)> {
    let source = format!("check/{name}.hip");
    let executable = program(&source).variant(variant).build()?;
    let cases = cases(&std::fs::read_to_string(repository().join("crates/lanedb/tests/programs").join(source))?);
    ensure!(!cases.is_empty(), "no case is marked");
    Ok((executable, cases))
}

fn run_all(name: &str, flags: &[&str], variant: Variant) -> Result<()> {
    let (executable, cases) = cases_of(name, variant)?;
    // Upstream's back end doesn't say where such variables are.
    let cases = cases.iter().filter(|(case, _)| variant.compiler == Compiler::Amd || !case.starts_with("shared_in_"));
    let failure = |(case, allowed): (&String, &Blame)| {
        run(&executable, case, flags, allowed).err().map(|error| format!("{case}: {error:#}\n"))
    };
    let failures: String = cases.filter_map(failure).collect();
    ensure!(failures.is_empty(), "{failures}");
    Ok(())
}

fn cases(source: &str) -> BTreeMap<String, Blame> {
    let mut cases = BTreeMap::<String, Blame>::new();
    for (line, number) in source.lines().zip(1..) {
        for (case, kind) in line.split("// case ").skip(1).filter_map(|mark| mark.trim().split_once(": ")) {
            cases.entry(case.to_owned()).or_default().extend((kind != "clean").then(|| (kind.to_owned(), number)));
        }
    }
    cases
}

fn check(executable: &Path, case: &str, flags: &[&str]) -> Result<(Blame, Finished)> {
    let file = tempfile::NamedTempFile::new()?;
    let mut command = Command::new(LANEDB);
    let finished = capture(command.args(["check", "--json"]).arg(file.path()).args(flags).arg(executable).arg(case))?;
    let report: Value = serde_json::from_slice(&std::fs::read(file.path())?)?;
    let blame = |finding: &Value| Some((finding["kind"].as_str()?.to_owned(), finding["line"].as_u64()?));
    let found: Blame =
        report["findings"].as_array().and_then(|all| all.iter().map(blame).collect()).context("bad JSON")?;
    Ok((found, finished))
}

fn run(executable: &Path, case: &str, flags: &[&str], allowed: &Blame) -> Result<Finished> {
    let leaks = case.contains("leak").then_some("--leaks");
    let devices = case.ends_with("_device").then_some("--devices=2");
    let (found, finished) =
        check(executable, case, &flags.iter().copied().chain(leaks).chain(devices).collect::<Vec<_>>())?;
    let is_clean = allowed.is_empty();
    ensure!(
        found.is_subset(allowed) && found.is_empty() == is_clean && finished.status.success() == is_clean,
        "wanted some of {allowed:?}, and got {found:?} with {}\n{}",
        finished.status,
        finished.stderr
    );
    Ok(finished)
}
