//! The debugger on a terminal that can edit lines, and the reference page that comes from its commands.

use std::path::Path;
use std::process::Command;

use lanedb_testkit::{Compiler, Result, Terminal, Test, tests};

use crate::support::{LANEDB, program};

pub fn tests() -> Vec<Test> {
    tests![
        nothing_follows_the_prompt,
        lines_are_edited_and_remembered,
        history_and_editing_follow_their_settings,
        a_suspended_prompt_gives_the_terminal_back,
        panes_show_a_kernel,
        the_reference_page_is_current
    ]
}

fn start(state: &Path) -> Result<Terminal> {
    let mut command = Command::new(LANEDB);
    command.args(["-q", "-nx"]).env("TERM", "xterm").env("XDG_STATE_HOME", state);
    let mut terminal = Terminal::start(command)?;
    assert_eq!(terminal.read_until(|text| text.contains("(lanedb) "))?, "(lanedb) ");
    Ok(terminal)
}

/// Types `keys`, and gives what is printed up to the prompt that follows a value.
fn value_after(terminal: &mut Terminal, keys: &str) -> Result<String> {
    terminal.type_keys(keys)?;
    let text = terminal.read_until(|text| text.contains(" = ") && text.ends_with("(lanedb) "))?;
    Ok(text.lines().find_map(|line| line.split_once(" = ")).map(|(_, value)| value.trim().to_owned()).unwrap_or(text))
}

fn nothing_follows_the_prompt() -> Result<()> {
    let state = tempfile::tempdir()?;
    let mut terminal = start(state.path())?;
    terminal.type_keys("print 1\nprint 2\n")?;
    let text = terminal.read_until(|text| text.contains("$2") && text.ends_with("(lanedb) "))?;
    assert_eq!(text.replace('\r', ""), "print 1\n$1 = 1\n(lanedb) print 2\n$2 = 2\n(lanedb) ");
    Ok(())
}

fn lines_are_edited_and_remembered() -> Result<()> {
    let state = tempfile::tempdir()?;
    let mut terminal = start(state.path())?;
    assert_eq!(value_after(&mut terminal, "13\x1b[D2\x01print \n")?, "123");
    assert_eq!(value_after(&mut terminal, "\x1b[A\x7f9\n")?, "129");
    assert_eq!(value_after(&mut terminal, "wrong words\x17\x15whati\t1.5\n")?, "double");
    terminal.type_keys("\x04")?;
    assert!(terminal.wait()?.success());
    assert_eq!(value_after(&mut start(state.path())?, "\x12123\n")?, "123");
    Ok(())
}

fn history_and_editing_follow_their_settings() -> Result<()> {
    let state = tempfile::tempdir()?;
    let (own, chosen) = (state.path().join("lanedb/history"), state.path().join("gdb_history"));
    std::fs::write(&chosen, "print 1\nprint 2\n")?;
    let mut terminal = start(state.path())?;
    value_after(&mut terminal, "set history save off\nprint 1234\n")?;
    assert_eq!(std::fs::read_to_string(own)?, "# lanedb history 1\nset history save off\n");
    let choose = format!("set history filename {}\nset history save\n", chosen.display());
    assert_eq!(value_after(&mut terminal, &(choose + "\x10\x100\n"))?, "20");
    assert_eq!(std::fs::read_to_string(&chosen)?, "print 1\nprint 2\nprint 20\n");
    assert_eq!(value_after(&mut terminal, "set history size 1\nprint 3\n")?, "3");
    assert_eq!(value_after(&mut terminal, "\x10\x10\x10\n")?, "3");
    value_after(&mut terminal, "set editing off\nprint 4\n")?;
    assert_eq!(value_after(&mut terminal, "print sizeof \"\x02\"\n")?, "2");
    Ok(())
}

fn a_suspended_prompt_gives_the_terminal_back() -> Result<()> {
    let (state, mut shell) = (tempfile::tempdir()?, Command::new("sh"));
    shell.args([
        "-mc",
        r#"modes=$(stty -g); "$0" -q -nx; test "$modes" = "$(stty -g)" && echo same modes; fg"#,
        LANEDB,
    ]);
    shell.env("TERM", "xterm").env("XDG_STATE_HOME", state.path());
    let mut terminal = Terminal::start(shell)?;
    terminal.read_until(|text| text.contains("(lanedb) "))?;
    terminal.type_keys("print 13\x1a")?;
    let text = terminal.read_until(|text| text.matches("print 13").count() == 2)?;
    assert!(text.contains("same modes"), "{text}");
    assert_eq!(value_after(&mut terminal, "\x1b[D2\n")?, "123");
    terminal.type_keys("\x04")?;
    assert!(terminal.wait()?.success());
    Ok(())
}

fn panes_show_a_kernel() -> Result<()> {
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"stty rows 30 cols 100; exec "$0" -q -nx -ex 'set history save off' "$1""#, LANEDB]);
    shell.arg(program("reduce.hip").compiler(Compiler::Amd).build()?).env("TERM", "xterm");
    let mut terminal = Terminal::start(shell)?;
    terminal.read_until(|text| text.ends_with("(lanedb) "))?;
    let mut shows = |keys: &str, wanted: &[&str]| {
        terminal.type_keys(keys)?;
        let has_all = |text: &str| wanted.iter().all(|wanted| text.contains(wanted));
        terminal.read_until(has_all).map(|text| assert!(has_all(&text), "{text}"))
    };
    // A line that has been begun survives the switch.
    shows("set breakpoint pen\x18a", &["┌ reduce.hip ─", "int main() {", "No process"])?;
    shows("ding on\nbreak reduce.hip:15 if blockIdx.x == 1\n", &["b+ 15"])?;
    shows("run\n", &["B+>15", "In: reduce", "L15"])?;
    shows("delete 1\ntui lanes index, blockIdx.x\n", &["64 of 64 lanes active, block (1,0,0)", "blockIdx.x all: 1"])?;
    shows("focus block 1 thread 3\n", &["index        0: 256 257 258"])?;
    shows("tui lanes index = 1\n", &["assigns or calls"])?;
    shows("layout asm\nlayout regs\n", &["general registers, lane 3", " exec ", "┌ reduce(int const*, int*) ─"])?;
    shows("layout src\n\x1b[5~", &["// Sums the numbers"])
}

fn the_reference_page_is_current() -> Result<()> {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/commands.md");
    if std::env::var_os("LANEDB_BLESS").is_some() {
        std::fs::write(&page, lanedb_cli::reference_page())?;
    }
    let current = std::fs::read_to_string(page)? == lanedb_cli::reference_page();
    assert!(current, "docs/commands.md is out of date: run `cargo xtask bless reference`");
    Ok(())
}
