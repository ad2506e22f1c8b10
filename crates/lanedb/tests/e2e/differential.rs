//! lanedb and GDB give the same answers to the same commands, but for addresses.
//!
//! Each file of `tests/differential/` has the commands for the program of its name, which is stopped at `@stop`.

use std::path::Path;
use std::process::Command;

use lanedb_testkit::{Compiler, Result, Test, capture, ensure, needs};
use regex_lite::Regex;

use crate::support::{LANEDB, program};

const SOURCES: [&str; 3] = ["c_values.c", "cpp_values.cpp", "containers.cpp"];

/// Printed before each command, to tell the answers apart.
const SEPARATOR: &str = "-- next command --";

pub fn tests() -> Vec<Test> {
    let test = |source: &'static str, compiler: Compiler| {
        Test::new(format!("differential::{source}::{}", compiler.name()), move || compare(source, compiler))
    };
    SOURCES.into_iter().flat_map(|source| Compiler::HOST.map(|compiler| test(source, compiler))).collect()
}

fn compare(source: &str, compiler: Compiler) -> Result<()> {
    needs::GDB.require()?;
    // Without the flag Clang leaves out the members of `std::string`, and GDB can't print one.
    let built = program(source).compiler(compiler).flags((compiler == Compiler::Clang).then_some("-fstandalone-debug"));
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/differential").join(source).with_extension("txt");
    let text = std::fs::read_to_string(file)?;
    let only_here = format!("{{{}}} ", compiler.name());
    let lines = text.lines().map(|line| line.strip_prefix(&only_here).unwrap_or(line));
    let commands: Vec<_> = lines.filter(|line| !line.starts_with(['#', '{'])).collect();

    let stop = format!("break {source}:{}", built.line("stop")?);
    let [ours, theirs] = [LANEDB, "gdb"].map(|debugger| answers(debugger, &built.build()?, &stop, &commands));
    let (ours, theirs) = (ours?, theirs?);
    let differing = commands.iter().zip(ours.iter().zip(&theirs)).filter(|(_, (ours, theirs))| ours != theirs);
    let report: Vec<_> =
        differing.map(|(command, (ours, theirs))| format!("{command}\nlanedb: {ours}\ngdb:    {theirs}")).collect();
    ensure!(report.is_empty(), "{} of {} answers differ:\n\n{}", report.len(), commands.len(), report.join("\n\n"));
    Ok(())
}

/// What `debugger` prints for each of `commands`, errors included, but for spaces at the ends of lines and the
/// member that Clang invents for a virtual table.
fn answers(debugger: &str, executable: &Path, stop: &str, commands: &[&str]) -> Result<Vec<String>> {
    let mut command = Command::new("sh");
    command.args(["-c", "exec \"$@\" 2>&1", "sh", debugger, "-q", "-nx", "-batch"]);
    // GDB would spend most of its time reading the C library's debug information.
    command.args(["-iex", "set debug-file-directory /nonexistent", "-ex", stop, "-ex", "run"]);
    for line in commands.iter().chain(&["echo"]) {
        command.args(["-ex", &format!("echo {SEPARATOR}"), "-ex", line]);
    }
    let output = capture(command.arg(executable).env("LC_ALL", "C.UTF-8"))?.stdout;
    ensure!(output.contains("Breakpoint 1, "), "{debugger} did not stop:\n{output}");
    let output = Regex::new("0x0*[57][0-9a-f]{11}\\b")?.replace_all(&output, "ADDRESS");
    let unwanted = r"(?m) +$|,\s+static _vtable\$ = <optimized out>|(  private:\n)?    static void \*_vtable\$;\n";
    let output = Regex::new(unwanted)?.replace_all(&output, "");
    let answers: Vec<_> = output.split(SEPARATOR).skip(1).map(|answer| answer.trim_end().to_owned()).collect();
    ensure!(answers.len() > commands.len(), "{debugger} ended early:\n{output}");
    Ok(answers)
}
