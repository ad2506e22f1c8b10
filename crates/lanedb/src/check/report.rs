//! A whole run's report: its findings, its totals and what kept it from being complete.

use std::fmt::Write as _;
use std::io::{IsTerminal, Write as _};

use anyhow::{Context, Result};
use lanedb_attribution::SourceAnnotator;
use lanedb_vgpu::{CheckResults, Fault, Supervisor};
use serde_json::{Value, json};

use super::flags::Flags;
use super::job;
use crate::findings::{FindingText, Grouped, finding_json};

const FORMAT_VERSION: u32 = 1;

pub struct Report {
    /// This process's findings, and the totals of all.
    results: CheckResults,
    /// The findings of the programs that it started, which their own lanedbs have printed.
    absorbed: Vec<Value>,
    /// Why the check is incomplete, as clauses.
    errors: Vec<String>,
    rank: Option<u32>,
}

impl Report {
    pub fn new(mut results: CheckResults, timed_out: bool, flags: &Flags) -> Report {
        let timeout = flags.timeout.filter(|_| timed_out).map(|timeout| timeout.as_secs_f64());
        let timeout = timeout.map(|seconds| format!("the program was still running after {seconds} s, and was ended"));
        let problem = results.problem.take().map(|problem| problem.trim_end_matches('.').to_owned());
        Report {
            results,
            absorbed: Vec::new(),
            errors: timeout.into_iter().chain(problem).collect(),
            rank: job::rank(),
        }
    }

    /// Adds the report of a program that this one started.
    pub fn absorb(&mut self, part: Option<Value>) {
        let Some(part) = part else {
            return self.errors.push("a HIP program that it started is still running, or left no report".into());
        };
        let count = |name: &str| part[name].as_u64().unwrap_or(0);
        self.results.launches += count("launches");
        self.results.checked_launches += count("checked_launches");
        self.results.suppressed += count("suppressed");
        let list = |name: &str| part[name].as_array().into_iter().flatten();
        self.absorbed.extend(list("findings").cloned());
        for error in list("errors").filter_map(Value::as_str) {
            if self.errors.iter().all(|known| known != error) {
                self.errors.push(error.to_owned());
            }
        }
    }

    /// A run that checked nothing must not read as clean.
    pub fn require_a_kernel(&mut self, flags: &Flags, has_started: bool) {
        if !has_started {
            self.errors.push("the program could not be started".into());
        } else if self.results.launches == 0 {
            self.errors.push(
                "no kernel ran on the virtual GPU, so nothing was checked. It runs HIP programs built for gfx942 or \
                 gfx90a; CUDA, Numba and OpenCL kernels run elsewhere and can't be checked"
                    .into(),
            );
        } else if self.results.checked_launches == 0 {
            let names = flags.options.kernels.join(" or ");
            self.errors.push(format!("no kernel that ran is named {names}, so nothing was checked"));
        }
    }

    pub fn has_failed(&self) -> bool {
        self.count() > 0 || !self.errors.is_empty()
    }

    fn count(&self) -> u64 {
        (self.results.findings.len() + self.absorbed.len()) as u64
    }

    /// Prints in one piece, as several ranks may share a terminal.
    pub fn print(&self, with_summary: bool) {
        let mut text = String::new();
        for finding in &self.results.findings {
            let _ = writeln!(text, "{}", FindingText { finding, rank: self.rank, styled: is_styled() });
        }
        let who = self.rank.map_or("lanedb check".to_owned(), |rank| format!("lanedb check, rank {rank}"));
        let hint = self.results.lacks_debug_information.then_some(
            "a kernel has no debug information; build with -g for source lines, and for all atomics and fences to show",
        );
        let summary = (self.results.checked_launches > 0).then(|| self.summary());
        if with_summary {
            for line in hint.into_iter().chain(summary.as_deref()).chain(self.errors.iter().map(String::as_str)) {
                let _ = writeln!(text, "{who}: {line}.");
            }
        }
        // With nowhere to print, the exit status and the JSON file still tell.
        let _ = std::io::stderr().write_all(text.as_bytes());
    }

    fn summary(&self) -> String {
        let counted = |count: u64, one: &str, many: &str| match count {
            0 => format!("no {many}"),
            1 => format!("1 {one}"),
            _ => format!("{} {many}", Grouped(count)),
        };
        let findings = counted(self.count(), "finding", "findings");
        let summary = format!("{findings} in {}", counted(self.results.checked_launches, "launch", "launches"));
        match self.results.suppressed {
            0 => summary,
            suppressed => format!("{summary}; {} suppressed", Grouped(suppressed)),
        }
    }

    pub fn json(&self) -> Value {
        let own = self.results.findings.iter().map(|finding| finding_json(finding, self.rank));
        json!({
            "version": FORMAT_VERSION,
            "findings": own.chain(self.absorbed.iter().cloned()).collect::<Vec<_>>(),
            "errors": self.errors,
            "launches": self.results.launches,
            "checked_launches": self.results.checked_launches,
            "suppressed": self.results.suppressed,
            "rank": self.rank,
        })
    }

    /// Writes the JSON file of the process `pid`, if one was asked for.
    pub fn save(&self, flags: &Flags, pid: u32) -> Result<()> {
        let Some(path) = flags.json_path(pid)? else { return Ok(()) };
        let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        let written = folder.and_then(|()| std::fs::write(&path, format!("{:#}\n", self.json())));
        written.with_context(|| format!("can't write {}", path.display()))
    }
}

/// Words a fault as a finding, for programs that run with no checks.
#[derive(Default)]
pub struct FaultReporter(SourceAnnotator);

impl Supervisor for FaultReporter {
    fn faulted(&self, fault: &Fault) -> String {
        match fault.finding(&self.0) {
            Some(finding) => FindingText { finding: &finding, rank: job::rank(), styled: is_styled() }.to_string(),
            None => format!("lanedb: {fault}\n"),
        }
    }
}

fn is_styled() -> bool {
    let is_set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    std::io::stderr().is_terminal() && is_set("NO_COLOR").is_none() && is_set("TERM").is_some_and(|term| term != "dumb")
}
