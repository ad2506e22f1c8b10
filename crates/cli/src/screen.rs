//! Keeps the TUI's panes on the terminal, and takes the keys that are theirs.

use std::io::{Read, stdout};
use std::os::unix::net::UnixStream;

use lanedb_session::{Pane, Result, Session};
use lanedb_tui::{Scroll, Tui};
use signal_hook::consts::SIGWINCH;

use crate::editor::put;
use crate::keys::{Direction, Key};

/// GDB's SingleKey mode.
const SINGLE_KEYS: [(char, &str); 15] = [
    ('c', "continue"),
    ('C', "reverse-continue"),
    ('d', "down"),
    ('f', "finish"),
    ('F', "reverse-finish"),
    ('i', "stepi"),
    ('n', "next"),
    ('N', "reverse-next"),
    ('o', "nexti"),
    ('r', "run"),
    ('s', "step"),
    ('S', "reverse-step"),
    ('u', "up"),
    ('v', "info locals"),
    ('w', "backtrace"),
];

/// What becomes of a key.
pub enum Use {
    /// It is the line editor's.
    Editor,
    Taken,
    /// It runs this command in place of a typed line.
    Command(&'static str),
    /// It runs this command, and the line that is being typed stays.
    Layout(&'static str),
}

pub struct Screen {
    tui: Tui,
    /// Readable after the terminal changes its size.
    resized: UnixStream,
    /// Whether the panes may be out of date.
    pub is_stale: bool,
    has_single_keys: bool,
    is_after_control_x: bool,
}

impl Screen {
    pub fn new() -> Result<Screen> {
        let (resized, bell) = UnixStream::pair()?;
        resized.set_nonblocking(true)?;
        signal_hook::low_level::pipe::register(SIGWINCH, bell)?;
        Ok(Screen { tui: Tui::default(), resized, is_stale: true, has_single_keys: false, is_after_control_x: false })
    }

    pub fn resize_fd(&self) -> Result<UnixStream> {
        Ok(self.resized.try_clone()?)
    }

    fn mode(&self) -> &'static str {
        if self.has_single_keys { "SingleKey" } else { "" }
    }

    /// Draws the panes if they need it, and says whether that cleared the line that is being typed.
    pub fn draw(&mut self, session: &Session) -> bool {
        while self.resized.read(&mut [0; 64]).is_ok_and(|count| count > 0) {
            self.is_stale = true;
        }
        if !std::mem::take(&mut self.is_stale) || !(session.options.screen.is_enabled || self.tui.is_shown()) {
            return false;
        }
        self.has_single_keys &= session.options.screen.is_enabled;
        let size = rustix::termios::tcgetwinsize(stdout()).map_or((0, 0), |size| (size.ws_col, size.ws_row));
        let (text, has_cleared) = self.tui.draw(session, size, self.mode());
        put(&text);
        has_cleared
    }

    pub fn draw_status(&self, session: &Session) {
        put(&self.tui.draw_status(session, self.mode()));
    }

    /// Gives the terminal back until the panes are next drawn.
    pub fn leave(&mut self) {
        put(&self.tui.leave());
        self.is_stale = true;
    }

    /// `is_at_start` says that the prompt is the usual one, with nothing typed after it.
    pub fn take_key(&mut self, session: &Session, key: Key, is_at_start: bool) -> Use {
        let screen = &session.options.screen;
        if std::mem::take(&mut self.is_after_control_x) {
            return match key {
                Key::Character('a' | 'A') | Key::Control('a') if screen.is_enabled => Use::Layout("tui disable"),
                Key::Character('a' | 'A') | Key::Control('a') => Use::Layout("tui enable"),
                Key::Character('1') if screen.panes.contains(&Pane::Source) => Use::Layout("layout src"),
                Key::Character('1') => Use::Layout("layout asm"),
                Key::Character('2') if screen.panes.len() == 1 => Use::Layout("layout split"),
                Key::Character('2') => Use::Layout("layout next"),
                Key::Character('o') => Use::Layout("tui focus next"),
                Key::Character('s') => {
                    self.has_single_keys ^= true;
                    Use::Layout("tui enable")
                }
                _ => Use::Taken,
            };
        }
        let scroll = match key {
            Key::Control('x') => {
                self.is_after_control_x = true;
                return Use::Taken;
            }
            _ if !self.tui.is_shown() => return Use::Editor,
            Key::Control('l') => {
                self.leave();
                return Use::Taken;
            }
            Key::Control('z') => {
                self.leave();
                return Use::Editor;
            }
            Key::Character('q') if self.has_single_keys && is_at_start => {
                (self.has_single_keys, self.is_stale) = (false, true);
                return Use::Taken;
            }
            Key::Character(typed) if self.has_single_keys && is_at_start => {
                return SINGLE_KEYS
                    .iter()
                    .find(|(own, _)| *own == typed)
                    .map_or(Use::Editor, |(_, line)| Use::Command(line));
            }
            Key::Page(pages) => Scroll::Pages(pages),
            _ if screen.focus == Pane::Commands => return Use::Editor,
            Key::Arrow(Direction::Up) => Scroll::Lines(-1),
            Key::Arrow(Direction::Down) => Scroll::Lines(1),
            Key::Arrow(Direction::Left) => Scroll::Columns(-4),
            Key::Arrow(Direction::Right) => Scroll::Columns(4),
            _ => return Use::Editor,
        };
        self.tui.scroll(session, if screen.focus == Pane::Commands { screen.panes[0] } else { screen.focus }, scroll);
        self.is_stale = true;
        Use::Taken
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.leave();
    }
}
