//! How soon a Python program stops in a compiled kernel, beside GDB.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use lanedb_testkit::{Measurement, measure, needs, repository};

use super::{Benchmark, Harness};

pub const BENCHMARK: Benchmark = Benchmark {
    name: "numba",
    summary: "From the shell to the first stop in a kernel of numba-dpex, and in a function of current Numba.",
    needs: &[&needs::GDB, &needs::DPEX, &needs::NUMBA],
    run,
};

/// lanedb sets these itself, but GDB needs them too.
const DEBUG_BUILD: [(&str, &str); 5] = [
    ("NUMBA_DEBUGINFO", "1"),
    ("NUMBA_OPT", "0"),
    ("NUMBA_EXTEND_VARIABLE_LIFETIMES", "1"),
    ("NUMBA_DPEX_DEBUGINFO", "1"),
    ("NUMBA_DPEX_OPT", "0"),
];

fn run(bench: &Harness) -> Result<()> {
    let dpex = needs::DPEX.folder();
    let example = dpex.join("lib/python3.11/site-packages/numba_dpex/examples/debug/simple_sum.py");
    compare(bench, "numba-dpex", &dpex, &example, "simple_sum.py:13")?;
    let script = repository().join("crates/lanedb/tests/programs/arrays.py");
    compare(bench, "Numba", &needs::NUMBA.folder(), &script, "arrays.py:22")
}

fn compare(bench: &Harness, name: &str, environment: &Path, script: &Path, place: &str) -> Result<()> {
    let first_stop = |mut debugger: Command| -> Result<Measurement> {
        debugger.envs(DEBUG_BUILD).env("ONEAPI_DEVICE_SELECTOR", "opencl:cpu");
        debugger.env("LD_LIBRARY_PATH", environment.join("lib")).env("OCL_ICD_VENDORS", environment.join("icd"));
        debugger.args(["-nx", "-batch", "-ex", "set breakpoint pending on", "-ex", &format!("break {place}")]);
        let run = measure(3, debugger.args(["-ex", "run", "--args"]).arg(environment.join("bin/python")).arg(script))?;
        ensure!(run.output.contains(&format!(" at {place}\n")), "it did not stop:\n{}", run.output);
        Ok(run)
    };
    let (ours, gdb) = (first_stop(bench.lanedb())?, first_stop(Command::new("gdb"))?);
    bench.compare(&format!("{name}: time"), "s", ours.seconds, ("GDB", gdb.seconds));
    bench.compare(&format!("{name}: the debugger's peak memory"), "MiB", ours.own_peak_mib, ("GDB", gdb.own_peak_mib));
    Ok(())
}
