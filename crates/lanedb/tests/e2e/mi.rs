//! GDB/MI where a transcript can't follow it: while the program runs, on a second terminal, and under real clients.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Command;

use lanedb_testkit::{Compiler, Program, Result, Terminal, Test, capture, ensure, needs, repository, tests};
use nix::pty::openpty;

use crate::support::{LANEDB, program};

pub fn tests() -> Vec<Test> {
    let mut tests = tests![
        commands_are_served_while_the_program_runs,
        waves_stop_a_few_at_a_time,
        a_second_terminal_follows_the_first
    ];
    let clients = [("emacs", emacs as fn() -> Result<()>), ("vim", vim), ("pygdbmi", pygdbmi)];
    tests.extend(clients.map(|(name, test)| Test::new(format!("mi::clients::{name}"), test)));
    tests
}

fn reduce() -> Program {
    program("reduce.hip").compiler(Compiler::Amd)
}

fn start(flags: &[&str], executable: &Path) -> Result<Terminal> {
    let mut command = Command::new(LANEDB);
    command.args(["-q", "-nx"]).args(flags).arg(executable);
    Terminal::start(command)
}

/// Sends `lines`, and gives what comes up to the end of the line that has `last` in it.
fn ask(terminal: &mut Terminal, lines: &str, last: &str) -> Result<String> {
    terminal.type_keys(lines)?;
    let text = terminal.read_until(|text| text.split_once(last).is_some_and(|(_, rest)| rest.contains('\n')))?;
    ensure!(text.contains(last), "{text}");
    Ok(text)
}

fn commands_are_served_while_the_program_runs() -> Result<()> {
    let mut terminal = start(&["-i=mi"], &program("editor/host.c").build()?)?;
    ask(&mut terminal, "-gdb-set mi-async on\n-exec-run --start\n", "*stopped")?;
    ask(&mut terminal, "jump forever\n", "@\"stuck")?;
    assert!(ask(&mut terminal, "1-thread-info\n", "1^done")?.contains("state=\"running\""));
    let text = ask(&mut terminal, "2-exec-interrupt\n", "*stopped,reason=\"signal-received\",signal-name=\"SIGINT\"")?;
    assert!(text.find("2^done").is_some_and(|result| Some(result) < text.find("*stopped")), "{text}");
    // Otherwise a command waits for the stop, which Ctrl-C brings.
    ask(&mut terminal, "-gdb-set mi-async off\n-exec-continue\n3-thread-info\n", "*running")?;
    assert!(ask(&mut terminal, "\x03", "3^done")?.contains("state=\"stopped\""));
    terminal.type_keys("\x04")?;
    assert!(terminal.wait()?.success());
    Ok(())
}

fn waves_stop_a_few_at_a_time() -> Result<()> {
    let flags = ["-i=mi", "-ex", "set non-stop on", "-ex", "set mi-async on", "-ex", "set max-listed-waves 2"];
    let mut terminal = start(&flags, &reduce().build()?)?;
    terminal.type_keys("-break-insert reduce\n-exec-run\n")?;
    let (mut text, mut resumed) = (String::new(), 0);
    while !text.contains("exited-normally") {
        text += &terminal.read_until(|text| text.ends_with('\n'))?;
        let stops: Vec<&str> =
            text.lines().filter(|line| line.starts_with("*stopped,reason=\"breakpoint-hit\"")).collect();
        ensure!(!terminal.is_closed() && stops.len() <= resumed + 2, "{text}");
        for stop in &stops[resumed..] {
            let thread = stop.split("thread-id=\"").nth(1).and_then(|rest| rest.split('"').next()).unwrap_or_default();
            terminal.type_keys(&format!("-exec-continue --thread {thread}\n"))?;
        }
        resumed = stops.len();
    }
    assert_eq!(resumed, 16, "{text}");
    Ok(())
}

fn a_second_terminal_follows_the_first() -> Result<()> {
    let (second, mut console) = (openpty(None, None)?, start(&[], &program("mi/shapes.cpp").build()?)?);
    let path = nix::unistd::ttyname(&second.slave)?;
    ask(&mut console, &format!("new-ui mi {}\nbreak grow\n", path.display()), "Breakpoint 1 at")?;
    drop(second.slave);
    let mut keys = File::from(second.master);
    let mut records = BufReader::new(keys.try_clone()?).lines().map_while(|line| line.ok());
    let mut expect = |start: &str| records.find(|record| record.starts_with(start)).unwrap_or_default();
    assert!(expect("=breakpoint-created").contains("func=\"grow("));
    keys.write_all(b"-exec-run\n")?;
    assert!(expect("*stopped").contains("bkptno=\"1\""));
    ask(&mut console, "", "Breakpoint 1, grow")?;
    ask(&mut console, "up\n", "in main")?;
    assert!(expect("=thread-selected").contains("func=\"main\""));
    // The prompt outlives the second terminal.
    drop((records, keys));
    ask(&mut console, "print total\n", "$1 = 0").map(drop)
}

/// A client that is to run this script of `tests/editor`, whose path is its last argument.
fn client(program: impl AsRef<Path>, flags: &[&str], script: &str) -> Result<Command> {
    let (mut command, executable) = (Command::new(program.as_ref()), reduce().build()?);
    command.args(flags).arg(repository().join("crates/lanedb/tests/editor").join(script));
    command.env("LANEDB", LANEDB).env("SOURCE", executable.with_file_name("reduce.hip")).env("PROGRAM", executable);
    command.env("LINE", reduce().line("after-load")?.to_string());
    Ok(command)
}

fn emacs() -> Result<()> {
    needs::EMACS.require()?;
    let windows = capture(&mut client("emacs", &["-Q", "--batch", "--load"], "gdb-mi.el")?)?.success()?;
    ensure!(windows.contains("AMDGPU Wave") && windows.contains("followed the lane"), "{windows}");
    Ok(())
}

fn vim() -> Result<()> {
    needs::VIM.require()?;
    let (mut command, folder) =
        (client("vim", &["-N", "-n", "-i", "NONE", "-u"], "termdebug.vim")?, tempfile::tempdir()?);
    command.current_dir(&folder).env("TERM", "xterm").env("LINES", "80").env("COLUMNS", "120");
    let screen = Terminal::start(command)?.read_until(|_| false)?;
    let (seen, line) = (std::fs::read_to_string(folder.path().join("seen")), reduce().line("after-load")?);
    let expected = format!("stopped at {line}\nthreadIdx.x % 64\": 7\nstepped to {}\n", line + 1);
    assert_eq!(seen.unwrap_or(screen), expected);
    Ok(())
}

fn pygdbmi() -> Result<()> {
    let python = needs::PYGDBMI.require()?.join("bin/python");
    let printed = capture(&mut client(python, &[], "pygdbmi_client.py")?)?.success()?;
    assert_eq!(printed.trim(), "lane 6 of reduce: index = 838");
    Ok(())
}
