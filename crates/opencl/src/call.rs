//! The three ways in which OpenCL's functions give their results.

use lanedb_hip::driver::{self, In, Out};
use lanedb_wire::Excuse;
use opencl_sys::*;

use crate::site;
use crate::status::{Error, Result, valid};

/// Declares functions that return a status. A body gives a [`Result`].
macro_rules! actions {
    ($($(#[$doc:meta])* fn $name:ident($($argument:tt: $kind:ty),* $(,)?) $body:block)*) => {$(
        $(#[$doc])*
        pub extern "C" fn $name($($argument: $kind),*) -> i32 {
            $crate::call::conclude(stringify!($name), || $body).1
        }
    )*};
}

/// Declares functions that return a handle or an address, and have one more parameter for their status.
macro_rules! creators {
    ($($(#[$doc:meta])* fn $name:ident($($argument:tt: $kind:ty),* $(,)?) $body:block)*) => {$(
        $(#[$doc])*
        pub extern "C" fn $name($($argument: $kind,)* status: lanedb_hip::driver::Out<i32>) -> u64 {
            let (made, code) = $crate::call::conclude::<u64>(stringify!($name), || $body);
            status.offer(code);
            made
        }
    )*};
}

/// Declares functions that give an [`Answer`] through three more parameters: its room, itself and its size.
macro_rules! queries {
    ($($(#[$doc:meta])* fn $name:ident($($argument:tt: $kind:ty),* $(,)?) $body:block)*) => {$(
        actions! {
            $(#[$doc])*
            fn $name(
                $($argument: $kind,)*
                room: usize,
                value: lanedb_hip::driver::Out<u8>,
                size: lanedb_hip::driver::Out<usize>,
            ) {
                let answer: $crate::call::Answer = $body;
                // SAFETY: the caller says how much room it has.
                unsafe { answer.give(room, value, size) }
            }
        }
    )*};
}

/// Runs the body of `function`, tells the checker of a mistake, and gives the result and the status.
#[inline(always)]
pub fn conclude<T: Default>(function: &str, body: impl FnOnce() -> Result<T>) -> (T, cl_int) {
    match body() {
        Ok(result) => (result, CL_SUCCESS),
        Err(error) => {
            report(function, &error);
            (T::default(), error.code)
        }
    }
}

fn report(function: &str, error: &Error) {
    let is_action = ["clEnqueue", "clSetKernelArg", "clWait", "clFinish"].iter().any(|it| function.starts_with(it));
    // A map's status is not what it returns, so nothing shows whether it is tested.
    let is_judged = error.is_inexcusable || (is_action && !function.starts_with("clEnqueueMap"));
    if let Some(name) = error.mistake().filter(|_| is_judged) {
        let excuse = if error.is_inexcusable { Excuse::None } else { Excuse::AskingOrTesting };
        driver::report(function, name, &error.reason, excuse, site::current());
    }
}

/// The bytes of what a query gives.
pub struct Answer(pub Vec<u8>);

impl Answer {
    /// # Safety
    /// `value` must be null or have `room` bytes.
    pub unsafe fn give(self, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
        size.offer(self.0.len());
        if !value.is_null() {
            valid(self.0.len() <= room)?;
            // SAFETY: there is room.
            unsafe { value.set_all(self.0) }?;
        }
        Ok(())
    }

    /// An array of `cl_name_version`.
    pub fn versions<'a>(all: impl IntoIterator<Item = (&'a str, cl_version)>) -> Answer {
        let name = |name: &'a str| name.bytes().chain(std::iter::repeat(0)).take(CL_NAME_VERSION_MAX_NAME_SIZE);
        Answer(
            all.into_iter().flat_map(|(text, version)| version.to_ne_bytes().into_iter().chain(name(text))).collect(),
        )
    }
}

macro_rules! numbers {
    ($($kind:ty)*) => {$(
        impl From<$kind> for Answer {
            fn from(number: $kind) -> Answer {
                Answer(number.to_ne_bytes().into())
            }
        }

        impl From<Vec<$kind>> for Answer {
            fn from(numbers: Vec<$kind>) -> Answer {
                Answer(numbers.into_iter().flat_map(<$kind>::to_ne_bytes).collect())
            }
        }
    )*};
}

// `size_t`, `cl_ulong`, bit fields and handles are all `u64`.
numbers!(i32 u32 u64);

impl From<bool> for Answer {
    fn from(truth: bool) -> Answer {
        u32::from(truth).into()
    }
}

impl From<&str> for Answer {
    fn from(text: &str) -> Answer {
        Answer(text.bytes().chain([0]).collect())
    }
}

impl From<String> for Answer {
    fn from(text: String) -> Answer {
        text.as_str().into()
    }
}

/// A `cl_version`.
pub const fn version(major: u32, minor: u32) -> cl_version {
    major << 22 | minor << 12
}

/// Fills an array that the caller may decline, and gives it the length of `all`.
///
/// # Safety
/// `array` must be null or have room for `room` values.
pub unsafe fn give_list<T>(all: Vec<T>, room: u32, array: Out<T>, count: Out<u32>) -> Result {
    valid(array.is_null() || room > 0)?;
    count.offer(all.len() as u32);
    // SAFETY: no more are taken than there is room for.
    if array.is_null() { Ok(()) } else { Ok(unsafe { array.set_all(all.into_iter().take(room as usize)) }?) }
}

/// Reads a list of names and values, with the zero that ends it. It is empty if there is none.
pub fn properties(list: In<u64>) -> Vec<u64> {
    let mut all = Vec::new();
    // SAFETY: a list is null or has pairs up to a name that is zero, and nothing is read after that.
    while let Ok(word) = unsafe { list.at(all.len()) } {
        all.push(word);
        if word == 0 && all.len() % 2 == 1 {
            break;
        }
    }
    all
}

/// The names and values in [`properties`], or `code` if a name comes twice.
pub fn pairs(properties: &[u64], code: cl_int) -> Result<&[[u64; 2]]> {
    let pairs = properties.as_chunks().0;
    let is_repeated = |(index, [name, _]): (usize, &[u64; 2])| pairs[..index].iter().any(|pair| pair[0] == *name);
    if pairs.iter().enumerate().any(is_repeated) { Err(code.into()) } else { Ok(pairs) }
}
