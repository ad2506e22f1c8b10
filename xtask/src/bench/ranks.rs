//! How the time to stop a job and merge its stacks grows with its ranks.

use anyhow::{Result, ensure};
use lanedb_testkit::{Program, measure, needs};

use super::{Benchmark, Harness};

pub const BENCHMARK: Benchmark = Benchmark {
    name: "ranks",
    summary: "From the shell to one tree of 64 ranks that are stopped in a kernel, beside 8.",
    needs: &[&needs::HIP, &needs::OPEN_MPI],
    run,
};

const SOURCE: &str = "#include <hip/hip_runtime.h>\n__global__ void kernel() {}\n\
                      int main() {\n  kernel<<<1, 64>>>();\n  return hipDeviceSynchronize();\n}\n";

fn run(bench: &Harness) -> Result<()> {
    let program = Program::from_text("ranks.hip", SOURCE).build()?;
    let seconds = |ranks: u32| -> Result<f64> {
        let mut console = bench.lanedb();
        console.env("LANEDB_JOB_ADDRESS", "127.0.0.1").env("OMPI_MCA_oob_tcp_if_include", "lo");
        console.args(["-nx", "-batch", "-ex", "set rank-patience unlimited", "-ex", "break kernel", "-ex", "run"]);
        console.args(["-ex", "backtrace -merged", "--job", "mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"]);
        let run = measure(3, console.args(["-n", &ranks.to_string()]).arg(&bench.binary).arg("rank").arg(&program))?;
        ensure!(run.output.contains(&format!("{ranks} waves  kernel")), "they did not all stop:\n{}", run.output);
        Ok(run.seconds)
    };
    bench.compare("time", "s", seconds(64)?, ("8 ranks", seconds(8)?));
    Ok(())
}
