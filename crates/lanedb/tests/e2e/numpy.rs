//! In a Numba function, lanedb gives an expression the value that Python does, and prints it the same way.

use std::process::Command;

use lanedb_testkit::{Context, Result, Test, capture, ensure, needs, tests};

use crate::support::{LANEDB, program};

const EXPRESSIONS: &str = "line[:]; line[2]; line[-8]; line[1:3]; line[::-3]; line[8:100]; line[4:2]; table[:]; \
    table[i, j]; table[1]; table[:, 1]; table[1][2]; table[::2, 1:]; cube[:]; cube[1, :, -1]; cube[0, 0, 0]; counts[:]; \
    counts[0]; octets[:]; octets[2]; flags[:]; flags[::2]; flags[1]; waves[:]; waves[1]; strided[:]; strided[2, 0] / 8; \
    many[:]; many[:, 0]; spread[:]; pair; pair[-1]; mixed; mixed[1] + x; z; z * z; z.real; len(table); table.size; \
    table.ndim; table.shape; table.shape[-1]; 7 / 2; -7 // 2; -7 % 3; x ** 2; -2 ** 2; 0 < i < 2; 0 < i < 1; \
    not i == 2; i == 1 and j > 0; i == 1 or j > 0; i & 1 == 1; isnan(line[3]); np.isinf(line[8]); abs(j)";

pub fn tests() -> Vec<Test> {
    tests![expressions_mean_what_they_do_in_python]
}

fn expressions_mean_what_they_do_in_python() -> Result<()> {
    let python = needs::NUMBA.require()?.join("bin/python");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/numpy_values.py");
    let stop = format!("break numpy_values.py:{}", program("numpy_values.py").line("stop")?);
    let expressions: Vec<_> = EXPRESSIONS.split(';').map(str::trim).collect();
    let mut command = Command::new(LANEDB);
    command.args(["-q", "-nx", "-batch", "-ex", "set breakpoint pending on", "-ex", &stop, "-ex", "run"]);
    for expression in &expressions {
        command.args(["-ex", "echo \\nlanedb:", "-ex", &format!("output {expression}")]);
    }
    let finished = capture(command.arg("--args").arg(python).arg(script).args(&expressions))?;
    let (before, after) = finished.stdout.split_once("end of answers").context(finished.stderr.clone())?;
    let (theirs, ours) =
        (before.split("python:").skip(1).map(str::trim), after.split("lanedb:").skip(1).map(str::trim));
    let answers: Vec<_> = expressions.iter().zip(ours.zip(theirs)).collect();
    ensure!(answers.len() == expressions.len(), "answers are missing:\n{}{}", finished.stdout, finished.stderr);
    let differing = answers.iter().filter(|(_, (ours, theirs))| ours != theirs);
    let report: String = differing
        .map(|(expression, (ours, theirs))| format!("{expression}\nlanedb:\n{ours}\npython:\n{theirs}\n"))
        .collect();
    ensure!(report.is_empty(), "{report}{}", finished.stderr);
    Ok(())
}
