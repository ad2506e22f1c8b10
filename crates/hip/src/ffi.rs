//! The types that exported functions take their pointers as.
//!
//! Each comes from a C caller, who promises that it is null or points at one value of the type in HIP's header. Safe
//! code can't make one, so reading or writing that value is safe. Whether there are more values, and what a `void *`
//! points at, depends on the call's other arguments, so the methods that assume either are `unsafe`.

use std::ffi::{CStr, c_char};

use crate::status::{Error, Result, valid};

/// Tells any tracer that a call begins, and gives what tells it of the end when it is dropped.
macro_rules! trace {
    ($name:ident $(, $argument:ident)*) => {{
        use $crate::api::tracing::{Call, is_on};
        if is_on() { Call::begin(stringify!($name), &[$($crate::api::tracing::Argument::of(&$argument)),*]) } else { None }
    }};
}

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
            let _call = trace!($name $(, $argument)*);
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
    pub const NULL: Out<T> = Out(std::ptr::null_mut());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn address(&self) -> u64 {
        self.0 as u64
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
        if !self.is_null() {
            // SAFETY: it points at room for a `T`, and nothing is assumed of its alignment or of what it holds.
            unsafe { self.0.write_unaligned(value) }
        }
    }

    /// Fills an array from its start.
    ///
    /// # Safety
    /// It must be null or have room for all of `values`.
    pub unsafe fn set_all(&self, values: impl IntoIterator<Item = T>) -> Result {
        valid(!self.is_null())?;
        values.into_iter().enumerate().for_each(|(index, value)| Out(self.0.wrapping_add(index)).offer(value));
        Ok(())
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
    /// # Safety
    /// If the result is used, it must be null or have room for a `T`.
    pub unsafe fn cast<T>(&self) -> Out<T> {
        Out(self.0.cast())
    }
}

impl Out<u8> {
    /// Stores as much of `text` as fits with a terminator.
    ///
    /// # Safety
    /// It must be null or have room for `capacity` bytes.
    pub unsafe fn set_text(&self, text: &str, capacity: i32) -> Result {
        let room = usize::try_from(capacity).ok().and_then(|capacity| capacity.checked_sub(1));
        // SAFETY: that is at most `capacity` bytes.
        unsafe { self.set_all(text.bytes().take(room.ok_or(Error::InvalidValue)?).chain([0])) }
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

    pub fn address(self) -> u64 {
        self.0 as u64
    }

    pub fn get(self) -> Result<T> {
        const { assert!(!std::mem::needs_drop::<T>(), "a copy of a C value must own nothing") };
        valid(!self.is_null())?;
        // SAFETY: it points at a `T`. Each is a `repr(C)` type of numbers and pointers, for which any bits are valid,
        // and the copy owns nothing.
        Ok(unsafe { self.0.read_unaligned() })
    }

    /// # Safety
    /// It must be null or point at more than `index` values.
    pub unsafe fn at(self, index: usize) -> Result<T> {
        valid(!self.is_null()).and_then(|()| In(self.0.wrapping_add(index)).get())
    }

    /// # Safety
    /// It must be null or point at `count` values.
    pub unsafe fn list(self, count: usize) -> Result<Vec<T>> {
        // SAFETY: each index is below `count`.
        (0..count).map(|index| unsafe { self.at(index) }).collect()
    }
}

impl In<u8> {
    /// # Safety
    /// If the result is used, it must be null or point at a `T`.
    pub unsafe fn cast<T>(self) -> In<T> {
        In(self.0.cast())
    }

    /// A later part of the same struct.
    ///
    /// # Safety
    /// If the result is used, it must point at a struct that is longer than `bytes`.
    pub unsafe fn skip(self, bytes: usize) -> In<u8> {
        In(self.0.wrapping_add(bytes))
    }

    /// # Safety
    /// It must point at a `T` that HIP's header says is a result.
    pub unsafe fn writable<T>(self) -> Out<T> {
        Out(self.0.cast_mut().cast())
    }

    /// # Safety
    /// It must be null or point at as many bytes as `bytes` has.
    pub unsafe fn read(self, bytes: &mut [u8]) -> Result {
        if self.is_null() {
            return Err(Error::InvalidValue);
        }
        // SAFETY: there are that many bytes, which can't overlap a slice borrowed mutably.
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
