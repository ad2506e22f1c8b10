//! The types that exported functions take their pointers as.
//!
//! Rust code can't make one of these from an address. Each comes from a C caller, who promises that it is null or
//! points at what HIP's header says, and that promise is what makes their methods safe.

use std::ffi::{CStr, c_char};

use crate::status::{Error, Result};

/// Declares exported functions that return `hipError_t`. A body gives a [`Result`]. A name after `&` is another for
/// the same function, and one after `|` is the variant that `-fgpu-default-stream=per-thread` calls.
macro_rules! exports {
    ($($(#[$doc:meta])* fn $name:ident $(& $alias:ident)* $(| $per_thread:ident)?
        ($($parameters:tt)*) $body:block)*) => {$(
        exports!(@one $(#[$doc])* $name [$($per_thread)?] ($($parameters)*) $body);
        exports!(@aliases [$($alias)*] ($($parameters)*) $body);
    )*};
    (@aliases [$($alias:ident)*] $parameters:tt $body:block) => {
        $(exports!(@one $alias [] $parameters $body);)*
    };
    (@one $(#[$doc:meta])* $name:ident [] ($($argument:ident: $kind:ty),* $(,)?) $body:block) => {
        $(#[$doc])*
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: $kind),*) -> i32 {
            $crate::api::conclude(stringify!($name), || $body)
        }
    };
    (@one $(#[$doc:meta])* $name:ident [$per_thread:ident] ($($argument:ident: $kind:ty),* $(,)?) $body:block) => {
        exports!(@one $(#[$doc])* $name [] ($($argument: $kind),*) $body);

        #[unsafe(no_mangle)]
        extern "C" fn $per_thread($($argument: $kind),*) -> i32 {
            $crate::runtime::with_per_thread_default(|| $name($($argument),*))
        }
    };
}

/// A pointer to where a result goes.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// Stores a result that the caller must take.
    pub fn set(&self, value: T) -> Result {
        self.fill(|| Ok(value))
    }

    /// Stores what `make` gives, and doesn't call it if there is nowhere to store that.
    pub fn fill(&self, make: impl FnOnce() -> Result<T>) -> Result {
        if self.is_null() {
            return Err(Error::InvalidValue);
        }
        self.offer(make()?);
        Ok(())
    }

    /// Stores a result that the caller may decline with a null pointer.
    pub fn offer(&self, value: T) {
        self.offer_at(0, value);
    }

    /// The same, for an element of an array whose length the caller gave.
    pub fn offer_at(&self, index: usize, value: T) {
        if !self.is_null() {
            // SAFETY: the C caller passed room for a `T` there.
            unsafe { self.0.add(index).write_unaligned(value) }
        }
    }

    /// Reads a parameter that is also a result.
    pub fn get(&self) -> Result<T>
    where
        T: Copy,
    {
        In(self.0).get()
    }
}

impl Out<Opaque> {
    /// A `void *`, as the type that another argument of the call says it has.
    pub fn typed<T>(&self) -> Out<T> {
        Out(self.0.cast())
    }
}

impl Out<u8> {
    /// Stores as much of `text` as fits in `capacity` bytes with a terminator.
    pub fn set_text(&self, text: &str, capacity: i32) -> Result {
        let room = usize::try_from(capacity).ok().and_then(|capacity| capacity.checked_sub(1));
        let room = room.filter(|_| !self.is_null()).ok_or(Error::InvalidValue)?;
        text.bytes().take(room).chain([0]).enumerate().for_each(|(index, byte)| self.offer_at(index, byte));
        Ok(())
    }
}

/// What a `void *` points at.
pub enum Opaque {}

/// A pointer to one or more values that the caller passes.
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T> Clone for In<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for In<T> {}

impl<T> In<T> {
    pub const NULL: In<T> = In(std::ptr::null());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn get(self) -> Result<T> {
        self.at(0)
    }

    /// An element of an array whose length the caller gave.
    pub fn at(self, index: usize) -> Result<T> {
        if self.is_null() {
            return Err(Error::InvalidValue);
        }
        // SAFETY: the C caller passed a `T` there, and C's types own nothing that a copy could free twice.
        Ok(unsafe { self.0.add(index).read_unaligned() })
    }

    /// An array whose length the caller gave.
    pub fn list(self, count: usize) -> Result<Vec<T>> {
        (0..count).map(|index| self.at(index)).collect()
    }
}

impl In<u8> {
    /// A `void *`, as the type that another argument of the call says it has.
    pub fn typed<T>(self) -> In<T> {
        In(self.0.cast())
    }

    /// A later part of the same struct.
    pub fn skip(self, bytes: usize) -> In<u8> {
        In(self.0.wrapping_add(bytes))
    }

    /// For a part of a struct that HIP's header says is a result.
    pub fn writable<T>(self) -> Out<T> {
        Out(self.0.cast_mut().cast())
    }

    pub fn address(self) -> u64 {
        self.0 as u64
    }

    /// Fills `bytes` from a buffer that the caller made at least as long.
    pub fn read(self, bytes: &mut [u8]) -> Result {
        if self.is_null() {
            return Err(Error::InvalidValue);
        }
        // SAFETY: the C caller passed that many bytes, which can't overlap a slice borrowed mutably.
        unsafe { self.0.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }
}

/// A C string that the caller passes.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn get(&self) -> Result<&CStr> {
        if self.0.is_null() {
            return Err(Error::InvalidValue);
        }
        // SAFETY: the C caller passed a terminated string, which lasts for the call.
        Ok(unsafe { CStr::from_ptr(self.0) })
    }
}

/// `dim3`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Dim3(pub [u32; 3]);

/// `hipHostFn_t`.
pub type HostFunction = extern "C" fn(u64);

/// `hipStreamCallback_t`.
pub type StreamCallback = extern "C" fn(u64, i32, u64);
