//! What is kept for one client, and for all of them together.

use std::cell::{Cell, RefCell};
use std::ffi::OsString;
use std::rc::Rc;

use crate::changes::Told;
use crate::describe::Dialect;
use crate::objects::Objects;

/// As in GDB, every client sees the same variable objects.
#[derive(Default)]
pub struct Shared {
    pub objects: RefCell<Objects>,
    /// The program's `PATH` before any client changed it.
    pub first_path: RefCell<Option<OsString>>,
}

/// No field is borrowed while the program runs, as more commands may be served meanwhile.
pub struct Client {
    pub shared: Rc<Shared>,
    pub dialect: Cell<Dialect>,
    /// Whether each result says how long its command took.
    pub timed: Cell<bool>,
    pub told: RefCell<Told>,
    /// Each register's bytes when the client last asked which had changed.
    pub registers: RefCell<Vec<Option<Vec<u8>>>>,
}

impl Client {
    pub fn new(version: u8, shared: Rc<Shared>) -> Client {
        let dialect = Dialect { nests_locations: version >= 3, lists_scripts: version >= 4 };
        let (timed, told, registers) = Default::default();
        Client { shared, dialect: dialect.into(), timed, told, registers }
    }
}
