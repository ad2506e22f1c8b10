//! Checks one process, and keeps its report saved as it runs, so that a run that is cut short loses nothing.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use lanedb_attribution::SourceAnnotator;
use lanedb_job::{Sender, ToConsole};
use lanedb_target::{Finding, plain_words};
use lanedb_vgpu::{CheckResults, Checker, Fault, Options, Schedule, Service, Supervisor, VirtualGpu};
use lanedb_wire::SAVED_FINDINGS_SIZE;
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::Signal;

use super::collect::Contribution;
use super::file::ReportFile;
use super::flags::Flags;
use super::numba;
use super::report::{Report, TEXT_KEY};
use crate::findings::{FindingText, finding_json, is_styled};
use crate::job;

/// How often new findings are saved while a kernel runs on.
const SAVE_INTERVAL: Duration = Duration::from_millis(250);

pub struct Reporter {
    pub flags: Flags,
    pub gpu: VirtualGpu,
    checker: Checker,
    /// The findings so far as text, for the program to print if this process is killed.
    saved_findings: OwnedFd,
    state: Mutex<State>,
}

pub enum Destination {
    File(ReportFile),
    Collector(Contribution),
    /// That of a job, which prints the findings. Each carries its [text](TEXT_KEY).
    Console(Sender),
}

#[derive(Default)]
struct State {
    destination: Option<Destination>,
    /// The reports of the programs that this one started, whose own lanedbs print their findings.
    parts: BTreeMap<usize, Report>,
    numba: numba::Outcome,
    /// Why the check is incomplete, apart from `cut_short`.
    errors: Vec<String>,
    /// How the program was ended early, if that was not lanedb's doing.
    cut_short: Vec<String>,
    /// Whether lanedb has ended the program, for a fault or a time-out.
    has_ended_it: bool,
    /// What the last unfinished report had: how many findings, and whether any launch.
    saved: Option<(usize, bool)>,
    /// The last finished report. There may be another, as kernels can run after a program has begun to exit.
    finished: Option<Report>,
    printed: HashSet<String>,
}

/// How a check came out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Clean,
    /// Nothing is wrong but that the program was ended early.
    CutShort,
    Failed,
}

impl Reporter {
    pub fn start(flags: Flags, options: Options) -> Result<Arc<Reporter>> {
        let gpu = VirtualGpu::new(Options { schedule: Schedule::Deterministic { seed: flags.seed }, ..options });
        let checker = Checker::install(&gpu, flags.options.clone(), Arc::new(SourceAnnotator::default()));
        let saved_findings = File::from(memfd_create("findings", MFdFlags::MFD_CLOEXEC)?);
        saved_findings.set_len(SAVED_FINDINGS_SIZE as u64)?;
        let (saved_findings, state) = (saved_findings.into(), Mutex::default());
        let reporter = Arc::new(Reporter { flags, gpu, checker, saved_findings, state });
        let saving = reporter.clone();
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(SAVE_INTERVAL);
                saving.work_ended();
            }
        });
        Ok(reporter)
    }

    /// How its program is to be served.
    pub fn service(self: &Arc<Self>) -> Service {
        Service {
            launch_sites: true,
            progress: crate::hip::progress(),
            supervisor: Some(self.clone()),
            asks_at_exit: true,
        }
    }

    /// Says where the report goes, unless that has been said, and saves a first one there.
    pub fn report_to(&self, destination: Option<Destination>) -> Result<()> {
        let mut state = self.state();
        if state.destination.is_none() {
            (state.destination, state.saved) = (destination, None);
        }
        self.save_progress(&mut state)
    }

    /// Takes the latest report of a program that this one started.
    pub fn absorb(&self, number: usize, part: Report) {
        let mut state = self.state();
        state.parts.insert(number, part);
        state.saved = None;
        drop(state);
        self.work_ended();
    }

    /// Takes what was found in the code that Numba compiled.
    pub fn absorb_numba(&self, outcome: numba::Outcome) {
        let mut state = self.state();
        let unchecked = "Numba compiled kernels that may run on a GPU, and those were not checked. For numba-dpex, \
            ONEAPI_DEVICE_SELECTOR=opencl:cpu leaves only the CPU";
        state.errors.extend(outcome.has_unchecked.then(|| unchecked.to_owned()));
        state.numba = outcome;
    }

    /// Notes where the waves are. The caller then kills the program.
    pub fn note_timeout(&self) {
        self.checker.note_timeout(&self.gpu);
        let seconds = self.flags.timeout.unwrap_or_default().as_secs_f64();
        let mut state = self.state();
        state.errors.push(format!("the program was still running after {seconds} s, and was ended"));
        state.has_ended_it = true;
    }

    /// Notes that the program died by a signal, or that `lanedb check` was sent one to end it.
    pub fn note_signal(&self, number: i32) {
        let name = Signal::try_from(number).map_or(format!("signal {number}"), |signal| signal.to_string());
        self.note_cut_short(format!("{name} ended the program early, so the rest of it was not checked"));
    }

    fn note_cut_short(&self, reason: String) {
        let mut state = self.state();
        if !state.has_ended_it {
            state.cut_short.push(reason);
        }
    }

    /// A `lanedb check` that checked nothing must not read as clean.
    pub fn require_a_kernel(&self, has_started: bool) {
        let mut state = self.state();
        let lack = state.report(&self.checker.results()).lack_of_kernels(&self.flags.options.kernels);
        let lack = lack.filter(|_| !(state.numba.has_checked || state.numba.has_unchecked));
        state.errors.extend(if has_started { lack } else { Some("the program could not be started".into()) });
    }

    /// Saves and prints the report, unless nothing is new since the last time. Unless it `is_asked_for` by
    /// `lanedb check`, a clean program's output stays as it is, for tests that compare it.
    pub fn finish(&self, is_asked_for: bool) -> Verdict {
        let state = &mut *self.state();
        let results = self.checker.results();
        let report = state.report(&results);
        if state.finished.replace(report.clone()).as_ref() != Some(&report) {
            let saved = state.save(&report, true);
            let is_collected = state.is_collected();
            let mut text = String::new();
            if is_asked_for || is_collected || report.has_failed() {
                let is_new = |finding: &&Finding| state.printed.insert(finding.to_string());
                text = describe(results.findings.iter().chain(&state.numba.findings).filter(is_new));
            }
            if is_asked_for || (!is_collected && report.has_failed()) {
                text += &conclusion(&report, &results);
            }
            if state.is_for_job() && saved.is_ok() {
                text.clear();
            }
            if let Err(error) = saved {
                state.errors.push(plain_words(format_args!("{error:#}")));
                text += &format!("lanedb: {}\n", plain_words(format_args!("{error:#}")));
                (state.finished, state.destination) = (Some(state.report(&results)), None);
            }
            // It is one write, as several ranks may share a terminal. If that fails, the status and the file still tell.
            let _ = std::io::stderr().write_all(text.as_bytes());
        }
        match state.finished.as_ref().filter(|report| report.has_failed()) {
            None => Verdict::Clean,
            Some(report) if report.findings.is_empty() && report.errors == state.cut_short => Verdict::CutShort,
            Some(_) => Verdict::Failed,
        }
    }

    fn save_progress(&self, state: &mut State) -> Result<()> {
        let results = self.checker.results();
        let progress = Some((results.findings.len(), results.launches > 0));
        if state.finished.is_some() || std::mem::replace(&mut state.saved, progress) == progress {
            return Ok(());
        }
        let mut text = describe(results.findings.iter().filter(|finding| !finding.kind.is_warning())).into_bytes();
        text.truncate(SAVED_FINDINGS_SIZE - 1);
        text.push(0);
        File::from(self.saved_findings.try_clone()?).write_all_at(&text, 0)?;
        let mut report = state.report(&results);
        report.errors.push("a check did not finish: its program is still running, or its lanedb was killed".into());
        state.save(&report, false)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn report(&self, results: &CheckResults) -> Report {
        let &CheckResults { launches, checked_launches, suppressed, .. } = results;
        let mut report = Report { launches, checked_launches, suppressed, rank: job::rank(), ..Report::default() };
        report.has_numba = self.numba.has_checked;
        for finding in results.findings.iter().chain(&self.numba.findings) {
            let list = if finding.kind.is_warning() { &mut report.warnings } else { &mut report.findings };
            let mut value = finding_json(finding, job::rank());
            if self.is_for_job() {
                value[TEXT_KEY] = FindingText { finding, rank: None, styled: false }.to_string().into();
            }
            list.push(value);
        }
        report.errors.extend(results.problem.iter().map(|problem| problem.trim_end_matches('.').to_owned()));
        report.errors.extend(self.cut_short.iter().cloned());
        self.parts.values().for_each(|part| report.add(part));
        report.errors.extend(self.errors.iter().cloned());
        let mut seen = HashSet::new();
        report.errors.retain(|error| seen.insert(error.clone()));
        report
    }

    fn save(&mut self, report: &Report, is_final: bool) -> Result<()> {
        match &mut self.destination {
            Some(Destination::File(file)) => file.save(report, is_final),
            Some(Destination::Collector(contribution)) => contribution.send(report),
            Some(Destination::Console(link)) => link
                .send(&ToConsole::Report(serde_json::to_string(report)?))
                .context("can't report to the job's console"),
            None => Ok(()),
        }
    }

    fn is_for_job(&self) -> bool {
        matches!(self.destination, Some(Destination::Console(_)))
    }

    fn is_collected(&self) -> bool {
        matches!(self.destination, Some(Destination::Collector(_)))
    }
}

impl Supervisor for Reporter {
    fn faulted(&self, _fault: &Fault) -> String {
        self.state().has_ended_it = true;
        // Whoever waits for a program doesn't wait for the lanedb that it started, so that one reports first.
        if self.flags.is_inherited {
            self.finish(false);
        }
        String::new()
    }

    fn work_ended(&self) {
        // If the report can't be saved, the last try says so.
        let _ = self.save_progress(&mut self.state());
    }

    fn kernel_abandoned(&self) {
        self.note_cut_short("the program ended before a kernel did, so the rest of that kernel was not checked".into());
    }

    fn fails_at_exit(&self) -> bool {
        // A `lanedb check` above fails in its place, and a script gets to run its other programs.
        self.flags.is_inherited && self.finish(false) != Verdict::Clean && !self.state().is_collected()
    }

    fn saved_findings(&self) -> Option<&OwnedFd> {
        self.flags.is_inherited.then_some(&self.saved_findings)
    }
}

fn describe<'a>(findings: impl Iterator<Item = &'a Finding>) -> String {
    findings.map(|finding| format!("{}\n", FindingText { finding, rank: job::rank(), styled: is_styled() })).collect()
}

/// The lines that come after the findings.
fn conclusion(report: &Report, results: &CheckResults) -> String {
    let who = report.rank.map_or("lanedb check".to_owned(), |rank| format!("lanedb check, rank {rank}"));
    let hint = results.lacks_debug_information.then_some(
        "a kernel has no debug information; build with -g for source lines, and for all atomics and fences to show",
    );
    let summary =
        (report.checked_launches > 0 || report.has_numba || !report.findings.is_empty()).then(|| report.summary());
    let lines = hint.into_iter().chain(summary.as_deref()).chain(report.errors.iter().map(String::as_str));
    lines.map(|line| format!("{who}: {line}.\n")).collect()
}
