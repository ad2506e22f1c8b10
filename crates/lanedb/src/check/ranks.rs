//! `lanedb check --job`: one report for all ranks, in which a bug that several have is told once.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Result, bail};
use lanedb_job::{Arrival, Hub, Inbox, Sender, ToConsole, ToRank, rank_list};
use lanedb_session::{Error, Signals};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde_json::Value;

use super::flags::Flags;
use super::report::{Report, TEXT_KEY};
use crate::file_pattern::is_pattern;
use crate::hip;

/// How long the last reports may take once the launcher has ended, in milliseconds.
const PATIENCE: u16 = 10_000;

struct Agent {
    rank: u32,
    report: Report,
    link: Option<Sender>,
}

/// Runs the launcher, reports, and fails if there is anything to report.
pub fn check(flags: &Flags, launcher: &[OsString]) -> Result<ExitCode> {
    if flags.json.as_deref().is_some_and(is_pattern) {
        bail!("a job has one report, so the name after --json can't have %p or %r");
    }
    flags.require_writable_json()?;
    let mut file = flags.report_file(0)?;
    let unfinished = Report { errors: vec!["the job's check did not finish".into()], ..Report::default() };
    file.iter_mut().try_for_each(|file| file.save(&unfinished, false))?;

    let (mut agents, size, status) = gather(launcher)?;
    agents.sort_by_key(|agent| agent.rank);
    let mut report = combine(&agents, size);
    if report.errors.is_empty() {
        report.errors.extend(report.lack_of_kernels(&flags.options.kernels));
    }
    let (warnings, findings) = (tell(&mut report.warnings), tell(&mut report.findings));
    let distinct = Report { findings, warnings, ..report.clone() };
    let summary = (report.checked_launches > 0).then(|| distinct.summary());
    let who =
        if report.ranks.is_empty() { String::new() } else { format!(", {}", named(report.ranks.iter().copied())) };
    summary.iter().for_each(|summary| eprintln!("lanedb check{who}: {summary}."));
    report.errors.iter().for_each(|error| eprintln!("lanedb check: {error}."));
    file.iter_mut().try_for_each(|file| file.save(&report, true))?;
    Ok(if status.success() && report.has_failed() { ExitCode::FAILURE } else { hip::imitate(status) })
}

/// Gives the agents with their last reports, how many ranks the launcher says that there are, and how it ended.
fn gather(launcher: &[OsString]) -> Result<(Vec<Agent>, u32, ExitStatus)> {
    let (signals, inbox) = (Signals::install()?, Inbox::new()?);
    let mut command = Command::new(&launcher[0]);
    command.args(&launcher[1..]);
    let hub = Hub::start(command, inbox.poster())?;
    // The ranks get the flags that are between `check` and `--job`.
    let words = std::env::args_os().skip(2).take_while(|word| !word.as_encoded_bytes().starts_with(b"--job"));
    let role = ToRank::Check(words.collect());
    let (mut agents, mut size, mut status, mut is_ending) = (BTreeMap::new(), 0, None, false);
    loop {
        while let Some(arrival) = inbox.take() {
            match arrival {
                Arrival::Joined(connection, hello, mut link) => {
                    let _ = link.send(&role);
                    size = size.max(hello.size.unwrap_or(0));
                    let report = Report { errors: vec!["its check did not start".into()], ..Report::default() };
                    let rank = hello.rank.unwrap_or(agents.len() as u32);
                    agents.insert(connection, Agent { rank, report, link: Some(link) });
                }
                Arrival::Message(connection, ToConsole::Report(text)) => {
                    let report = serde_json::from_str(&text)?;
                    agents.entry(connection).and_modify(|agent: &mut Agent| agent.report = report);
                }
                Arrival::Closed(connection, _) => drop(agents.entry(connection).and_modify(|agent| agent.link = None)),
                Arrival::Ended(ended) => status = Some(ended),
                Arrival::Message(..) => {}
            }
        }
        let fds = [inbox.fd(), signals.fd()];
        let mut waiting = fds.map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        let waiting = &mut waiting[..if is_ending { 1 } else { 2 }];
        match status {
            Some(status) if agents.values().all(|agent| agent.link.is_none()) || poll(waiting, PATIENCE) == Ok(0) => {
                return Ok((agents.into_values().collect(), size, status));
            }
            Some(_) => {}
            None => drop(poll(waiting, PollTimeout::NONE)),
        }
        // The launcher has had a terminal's Ctrl-C already.
        if !is_ending && let Err(Error::Exit(_)) = signals.take() {
            is_ending = true;
            hub.terminate();
        }
    }
}

fn combine(agents: &[Agent], size: u32) -> Report {
    let mut report = Report::default();
    let mut errors: BTreeMap<&str, BTreeSet<u32>> = BTreeMap::new();
    for Agent { rank, report: part, .. } in agents {
        report.add(part);
        report.ranks.push(*rank);
        part.errors.iter().for_each(|error| errors.entry(error).or_default().extend([*rank]));
    }
    report.ranks.dedup();
    for absent in (0..size).filter(|rank| report.ranks.binary_search(rank).is_err()) {
        errors.entry("did not join, and so not checked").or_default().insert(absent);
    }
    report.errors = errors.into_iter().map(|(error, ranks)| format!("{}: {error}", named(ranks))).collect();
    if agents.is_empty() {
        report.errors.push("no rank joined. The launcher must run `lanedb rank PROGRAM`".into());
    }
    report
}

/// Such as `rank 1` or `ranks 0,2-3`.
fn named(ranks: impl IntoIterator<Item = u32>) -> String {
    let list = rank_list(ranks);
    format!("rank{} {list}", if list.contains([',', '-']) { "s" } else { "" })
}

/// Takes the text out of `findings`, and prints it for the first of each kind at each place. Gives those.
fn tell(findings: &mut [Value]) -> Vec<Value> {
    let place = |party: &Value| ["path", "line", "column", "function"].map(|key| party[key].clone());
    let key = |finding: &Value| (finding["kind"].clone(), place(finding), place(&finding["other"]));
    let mut groups: Vec<(Value, Option<Value>, BTreeSet<u32>)> = Vec::new();
    for finding in findings {
        let text = finding.as_object_mut().and_then(|object| object.remove(TEXT_KEY));
        let rank = finding["rank"].as_u64().map(|rank| rank as u32);
        let is_same = |first: &Value| first["rank"] != finding["rank"] && key(first) == key(finding);
        match groups.iter_mut().find(|(first, ..)| is_same(first)) {
            Some((.., ranks)) => ranks.extend(rank),
            None => groups.push((finding.clone(), text, rank.into_iter().collect())),
        }
    }
    for (_, text, ranks) in &groups {
        // A program that a rank's script started has printed its own.
        let Some(text) = text.as_ref().and_then(Value::as_str) else { continue };
        match ranks.first() {
            Some(first) if ranks.len() > 1 => {
                eprintln!("{text}  in {}; this is rank {first}'s\n", named(ranks.clone()))
            }
            Some(only) => eprintln!("{text}  in rank {only}\n"),
            None => eprintln!("{text}"),
        }
    }
    groups.into_iter().map(|(first, ..)| first).collect()
}
