//! How soon a program with a great deal of debug information stops, beside GDB.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use lanedb_testkit::{Measurement, Program, capture, measure, needs};

use super::{Benchmark, Harness};

pub const BENCHMARK: Benchmark = Benchmark {
    name: "large",
    summary: "From the shell to a backtrace in a C++ program with over 100 MB of debug information.",
    needs: &[&needs::GCC, &needs::GDB],
    run,
};

/// Compiling this many different units would take an hour, so one is linked again and again. Like those of a real
/// program, the units then repeat the standard library's types and templates.
const UNITS: usize = 180;

const UNIT: &str = r#"#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <regex>
#include <sstream>
#include <unordered_map>
#include <vector>
namespace {
template <int N> struct Record { std::string name; std::vector<double> values; };
template <int N> int tally(const std::string &text) {
  std::map<std::string, std::shared_ptr<Record<N>>> sorted{{text, std::make_shared<Record<N>>()}};
  std::unordered_map<int, std::function<int(Record<N> &)>> actions{{N, [](auto &each) { return each.name.size(); }}};
  std::ostringstream out;
  out << actions[N](*sorted[text]) << std::regex_match(text, std::regex("a+"));
  if constexpr (N > 0) out << tally<N - 1>(text);
  return out.str().size();
}
__attribute__((used)) int work() { return tally<3>("a"); }
}
"#;

const MAIN: &str = "#include <string>
int measure(const std::string &text, int depth) {
  return depth ? measure(text, depth - 1) : text.size();
}
int main() {
  return measure(\"text\", 2);
}
";

fn build() -> Result<PathBuf> {
    let unit = Program::from_text("unit.cpp", UNIT).flags(["-c", "-std=c++17"]).build()?;
    let program = Program::from_text("large.cpp", MAIN).flags(vec![unit.to_string_lossy(); UNITS]).build()?;
    let sections = capture(Command::new("size").arg("-A").arg(&program))?.success()?;
    let size = sections.lines().find_map(|line| line.strip_prefix(".debug_info")?.split_whitespace().next());
    let entries: u64 = size.unwrap_or("0").parse()?;
    ensure!(entries > 100_000_000, "the program has only {entries} bytes of debug information");
    println!("  .debug_info has {} MB", entries / 1_000_000);
    Ok(program)
}

fn run(bench: &Harness) -> Result<()> {
    let program = build()?;
    for place in ["measure", "large.cpp:3"] {
        let first_stop = |mut debugger: Command| -> Result<Measurement> {
            debugger.args(["-nx", "-batch", "-ex", &format!("break {place}"), "-ex", "run", "-ex", "backtrace"]);
            let run = measure(3, debugger.arg(&program))?;
            ensure!(run.output.contains("in main () at large.cpp:6"), "it did not stop:\n{}", run.output);
            Ok(run)
        };
        let (ours, gdb) = (first_stop(bench.lanedb())?, first_stop(Command::new("gdb"))?);
        bench.compare(&format!("break {place}: time"), "s", ours.seconds, ("GDB", gdb.seconds));
        bench.compare(&format!("break {place}: peak memory"), "MiB", ours.peak_mib, ("GDB", gdb.peak_mib));
    }
    Ok(())
}
