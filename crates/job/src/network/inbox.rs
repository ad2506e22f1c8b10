//! A queue from other threads, which an event loop can wait for.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};

/// Items that any thread may post.
pub struct Inbox<T> {
    items: mpsc::Receiver<T>,
    sender: mpsc::Sender<T>,
    wakeups: UnixStream,
    waker: Arc<UnixStream>,
}

impl<T: Send + 'static> Inbox<T> {
    /// An empty one.
    pub fn new() -> io::Result<Inbox<T>> {
        let ((sender, items), (wakeups, waker)) = (mpsc::channel(), UnixStream::pair()?);
        wakeups.set_nonblocking(true)?;
        waker.set_nonblocking(true)?;
        Ok(Inbox { items, sender, wakeups, waker: waker.into() })
    }

    /// A function that adds an item.
    pub fn poster(&self) -> impl Fn(T) + Clone + Send + use<T> {
        let (sender, waker) = (self.sender.clone(), self.waker.clone());
        move |item| {
            if sender.send(item).is_ok() {
                // A socket that is too full to take the byte is readable already.
                let _ = (&*waker).write(&[0]);
            }
        }
    }

    /// Readable while there may be an item. That holds only if [`take`](Inbox::take) is called until it gives none.
    pub fn fd(&self) -> BorrowedFd<'_> {
        self.wakeups.as_fd()
    }

    /// The oldest item. It never blocks.
    pub fn take(&self) -> Option<T> {
        self.items.try_recv().ok().or_else(|| {
            while (&self.wakeups).read(&mut [0; 256]).is_ok_and(|count| count > 0) {}
            // One that came meanwhile may have company, whose bytes are gone.
            self.items.try_recv().ok().inspect(|_| drop((&*self.waker).write(&[0])))
        })
    }
}
