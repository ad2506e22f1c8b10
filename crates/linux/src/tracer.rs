//! Waiting for tracees, and sorting what the kernel reports by process.
//!
//! The kernel can't be asked for "any thread of this process", only for one task or for any tracee of the calling
//! thread. So all the processes that a thread debugs share one [`Tracer`], which alone waits for any, and each process
//! takes its statuses from an [`Inbox`].

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::task::{self, Status, Task};

type Statuses = Rc<RefCell<VecDeque<(Task, Status)>>>;

thread_local! {
    static TRACER: Rc<RefCell<Tracer>> = Rc::default();
}

#[derive(Default)]
struct Tracer {
    /// Where each task's statuses go.
    owners: FxHashMap<Task, Statuses>,
    /// New tasks that stopped before their parent reported them.
    unclaimed: Vec<Task>,
}

impl Tracer {
    /// Takes one status from the kernel and delivers it. Without `block`, false if there was none.
    fn reap(&mut self, block: bool) -> io::Result<bool> {
        let Some((task, status)) = task::wait_any(block)? else { return Ok(false) };
        self.unclaimed.retain(|&other| other != task);
        match (self.owners.get(&task), status) {
            (Some(statuses), _) => statuses.borrow_mut().push_back((task, status)),
            (None, Status::Exited(_) | Status::Killed(_)) => {}
            (None, Status::Event(libc::PTRACE_EVENT_EXIT)) => _ = task.resume(false, None),
            (None, _) => self.unclaimed.push(task),
        }
        Ok(true)
    }
}

/// The statuses of one process's tasks.
pub struct Inbox {
    tracer: Rc<RefCell<Tracer>>,
    statuses: Statuses,
}

impl Inbox {
    pub fn new() -> Inbox {
        Inbox { tracer: TRACER.with(Rc::clone), statuses: Statuses::default() }
    }

    /// Has the statuses of `task` delivered here.
    pub fn claim(&self, task: Task) {
        self.tracer.borrow_mut().owners.insert(task, Rc::clone(&self.statuses));
    }

    /// Gives up those of its tasks that are `gone`, as their ids may be used again.
    pub fn release(&self, gone: impl Fn(Task) -> bool) {
        self.tracer.borrow_mut().owners.retain(|&task, owner| !(Rc::ptr_eq(owner, &self.statuses) && gone(task)));
    }

    /// Gives up one task.
    pub fn release_task(&self, task: Task) {
        self.tracer.borrow_mut().owners.remove(&task);
    }

    /// Delivers every status that the kernel has by now.
    pub fn fetch(&self) {
        while let Ok(true) = self.tracer.borrow_mut().reap(false) {}
    }

    /// The oldest status that has been delivered.
    pub fn pop(&self) -> Option<(Task, Status)> {
        self.statuses.borrow_mut().pop_front()
    }

    /// The next status, however long it takes.
    pub fn wait(&self) -> io::Result<(Task, Status)> {
        loop {
            match self.pop() {
                Some(change) => return Ok(change),
                None => self.tracer.borrow_mut().reap(true)?,
            };
        }
    }

    /// Waits until a new task is still. False if it was killed first.
    pub fn await_first_stop(&self, child: Task) -> bool {
        if self.tracer.borrow_mut().unclaimed.extract_if(.., |task| *task == child).count() > 0 {
            return true;
        }
        match child.wait() {
            Ok(Status::Event(libc::PTRACE_EVENT_STOP)) => true,
            Ok(Status::Event(libc::PTRACE_EVENT_EXIT)) => {
                _ = child.resume(false, None);
                false
            }
            _ => false,
        }
    }

    /// Takes the new tasks that no other process is going to report.
    pub fn take_orphans(&self) -> Vec<Task> {
        let Tracer { owners, unclaimed } = &mut *self.tracer.borrow_mut();
        let is_anothers = |task: &Task| {
            let relatives = ["Tgid", "PPid"].into_iter().filter_map(|field| task.status_field(field)?.parse().ok());
            relatives.filter_map(|id| owners.get(&Task(id))).any(|owner| !Rc::ptr_eq(owner, &self.statuses))
        };
        unclaimed.extract_if(.., |task| !is_anothers(task)).collect()
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.release(|_| true);
    }
}
