//! Lends the terminal to the program while it runs in the foreground, as a shell does for a job.

use std::io::stdin;

use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use nix::sys::termios::{SetArg, Termios, tcgetattr, tcsetattr};
use nix::unistd::{Pid, getpgrp, tcgetpgrp, tcsetpgrp};

pub struct Terminal {
    /// The modes that the debugger found, if it has a terminal.
    ours: Option<Termios>,
    /// The modes that this program last left it in.
    theirs: Option<(u32, Termios)>,
    lent_to: Option<u32>,
}

impl Terminal {
    pub fn new() -> Terminal {
        Terminal { ours: tcgetattr(stdin()).ok(), theirs: None, lent_to: None }
    }

    /// Makes the process group of `pid` the foreground one, if the debugger's is.
    pub fn lend(&mut self, pid: u32) {
        if self.lent_to.is_some() || tcgetpgrp(stdin()) != Ok(getpgrp()) {
            return;
        }
        if let Some((_, modes)) = self.theirs.as_ref().filter(|(owner, _)| *owner == pid) {
            let _ = tcsetattr(stdin(), SetArg::TCSADRAIN, modes);
        }
        let _ = tcsetpgrp(stdin(), Pid::from_raw(pid as i32));
        self.lent_to = Some(pid);
    }

    /// Takes the terminal back, with the debugger's modes.
    pub fn reclaim(&mut self) {
        let Some(pid) = self.lent_to.take() else { return };
        // A background process that changes the foreground group is stopped, unless it blocks SIGTTOU.
        let mask = SigSet::from(Signal::SIGTTOU).thread_swap_mask(SigmaskHow::SIG_BLOCK);
        let _ = tcsetpgrp(stdin(), getpgrp());
        let _ = mask.and_then(|mask| mask.thread_set_mask());
        self.theirs = tcgetattr(stdin()).ok().map(|modes| (pid, modes));
        if let Some(modes) = self.ours.as_ref().filter(|&ours| tcgetattr(stdin()).is_ok_and(|now| now != *ours)) {
            let _ = tcsetattr(stdin(), SetArg::TCSADRAIN, modes);
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.reclaim();
    }
}
