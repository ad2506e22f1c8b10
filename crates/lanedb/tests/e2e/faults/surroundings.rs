//! The machine, the files or the program are not as they should be.

use lanedb_testkit::{Result, Test, ensure, tests};

use super::session::Session;
use super::victim;
use crate::support::program;

/// A name, a shell command that makes the program `a` from `a.c`, and commands with a part of what each prints.
type Case = (&'static str, &'static str, &'static [(&'static str, &'static str)]);

const CASES: &[Case] = &[
    (
        "missing_source",
        "gcc -g a.c -o a; rm a.c",
        &[("start", "2\ta.c: No such file"), ("next", "3\t"), ("print answer", "= 42")],
    ),
    (
        "newer_source",
        "gcc -g a.c -o a; touch -d 2001-01-01 a",
        &[("list 2,2", "more recent than executable.\n2\t  int")],
    ),
    (
        "shorter_source",
        "gcc -g a.c -o a; echo >a.c",
        &[("start", "Line number 2 out of range"), ("continue", "normally")],
    ),
    (
        "stripped",
        "gcc -s a.c -o a",
        &[("list", "No symbol table"), ("break exit", "Breakpoint 1"), ("run", "exit ("), ("backtrace", " in ?? ()")],
    ),
    (
        "not_x86_64",
        r"gcc a.c -o a; printf '\267' | dd of=a bs=1 seek=18 conv=notrunc status=none",
        &[("run", "it is not an x86-64 program.")],
    ),
    ("not_executable", "gcc a.c -o a; chmod -x a", &[("run", "a: Permission denied.\n")]),
    ("not_a_program", "cp a.c a", &[("file a", "not in executable format"), ("run", "No executable file")]),
    ("a_folder", "mkdir a", &[("file a", "a: Is a directory.")]),
    ("absent", "true", &[("file a", "a: No such file or directory.")]),
    (
        "no_interpreter",
        "gcc a.c -o a -Wl,--dynamic-linker=/absent",
        &[("run", "During startup program exited with code 127.")],
    ),
    (
        "deleted_while_running",
        "gcc -g a.c -o a",
        &[("start", "main ()"), ("shell rm a", ""), ("next", "3\t"), ("print answer", "= 42"), ("run", "No such file")],
    ),
    (
        "rebuilt_while_running",
        "gcc -g a.c -o a",
        &[("start", "main ()"), ("shell sed -i s/42/7/ a.c; gcc -g a.c -o a", ""), ("start", "re-reading symbols")],
    ),
];

pub fn tests() -> Vec<Test> {
    let test = |&(name, setup, dialogue): &Case| {
        Test::new(format!("faults::surroundings::{name}"), move || play(setup, dialogue))
    };
    CASES.iter().map(test).chain(tests![ptrace_is_forbidden, no_network_port_is_open]).collect()
}

fn play(setup: &str, dialogue: &[(&str, &str)]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("a.c"), include_str!("../../programs/faults/plain.c"))?;
    let prelude = format!("cd '{}' && {{ {setup}; }} && exec \"$@\"", folder.path().display());
    let mut session = Session::start_under(&["sh", "-c", &prelude, "sh"], "./a".as_ref())?;
    for (command, wanted) in dialogue.iter().chain(&[("print 1 + 1", "= 2")]) {
        let output = session.expect(command, "")?;
        ensure!(output.contains(wanted), "`{command}` lacks `{wanted}`:\n{output}");
    }
    session.quit()
}

fn ptrace_is_forbidden() -> Result<()> {
    let confine = program("runtime/confine.c").build()?;
    let mut session = Session::start_under(&[&confine.to_string_lossy()], &victim().build()?)?;
    for command in ["run nothing", &format!("attach {}", std::process::id())] {
        session.expect(command, "ptrace: Operation not permitted. ")?;
    }
    session.expect("info threads", "No threads.")?;
    session.quit()
}

fn no_network_port_is_open() -> Result<()> {
    let mut session = Session::start(&victim().build()?)?;
    session.type_until("run hang\n", "hanging")?;
    session.interrupt()?;
    let links =
        std::fs::read_dir(format!("/proc/{}/fd", session.pid))?.filter_map(|entry| entry.ok()?.path().read_link().ok());
    let sockets: Vec<_> =
        links.filter_map(|link| Some(link.to_str()?.strip_prefix("socket:[")?.replace(']', ""))).collect();
    let local = std::fs::read_to_string(format!("/proc/{}/net/unix", session.pid))?;
    let is_local = |inode: &String| local.lines().any(|line| line.split_whitespace().nth(6) == Some(inode));
    ensure!(!sockets.is_empty() && sockets.iter().all(is_local), "not all of {sockets:?} are in:\n{local}");
    session.quit()
}
