//! The executable and the libraries that the loader has mapped.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;

use lanedb_wire::Holder;

/// One of them, which stays mapped for as long as this is borrowed.
#[repr(transparent)]
pub struct Object(libc::dl_phdr_info);

impl Object {
    /// Its path. The executable's is empty.
    pub fn name(&self) -> &str {
        // SAFETY: the loader's names are terminated.
        unsafe { CStr::from_ptr(self.0.dlpi_name) }.to_str().unwrap_or("?")
    }

    fn headers(&self) -> &[libc::Elf64_Phdr] {
        // SAFETY: the loader has that many there.
        unsafe { std::slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) }
    }

    /// From its first segment to the end of its last.
    pub fn addresses(&self) -> Range<u64> {
        let segments = self.headers().iter().filter(|header| header.p_type == libc::PT_LOAD);
        let all = segments.map(|it| it.p_vaddr..it.p_vaddr + it.p_memsz).reduce(|first, last| first.start..last.end);
        all.map_or(0..0, |all| self.0.dlpi_addr.wrapping_add(all.start)..self.0.dlpi_addr.wrapping_add(all.end))
    }

    /// The libraries that it was linked with.
    pub fn needed(&self) -> Vec<&str> {
        const NEEDED: u64 = 1;
        const STRINGS: u64 = 5;
        let Some(dynamic) = self.headers().iter().find(|it| it.p_type == libc::PT_DYNAMIC) else { return Vec::new() };
        let (bias, first) = (self.0.dlpi_addr, self.0.dlpi_addr.wrapping_add(dynamic.p_vaddr) as *const [u64; 2]);
        // SAFETY: its dynamic section is pairs of words up to a zero tag, and its names are terminated.
        unsafe {
            let entries = (0..).map(|index| *first.add(index)).take_while(|&[tag, _]| tag != 0);
            let Some([_, strings]) = entries.clone().find(|&[tag, _]| tag == STRINGS) else { return Vec::new() };
            // The loader relocates this entry only where the section is writable.
            let strings = if strings < bias { strings + bias } else { strings };
            let needed = entries.filter(|&[tag, _]| tag == NEEDED).map(|[_, at]| CStr::from_ptr((strings + at) as _));
            needed.filter_map(|name| name.to_str().ok()).collect()
        }
    }
}

/// The first answer that `ask` gives. It is asked about the executable first.
pub fn find<T>(mut ask: impl FnMut(&Object) -> Option<T>) -> Option<T> {
    type Visitor<'a> = &'a mut dyn FnMut(&Object) -> bool;
    unsafe extern "C" fn call(object: *mut libc::dl_phdr_info, _: usize, visitor: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object that it keeps mapped meanwhile, and passes on the visitor.
        unsafe { (*visitor.cast::<Visitor<'_>>())(&*object.cast()).into() }
    }
    let mut answer = None;
    let mut visitor: Visitor<'_> = &mut |object| {
        answer = ask(object);
        answer.is_some()
    };
    // SAFETY: the callback has the right type, and its data is a visitor that outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut visitor).cast()) };
    answer
}

/// The first answer that `ask` gives for the name of a library that the program's own objects were linked with.
pub fn find_needed<T>(ask: impl Fn(&str) -> Option<T>) -> Option<T> {
    // The stand-ins for other versions need this library themselves, as do those of lanedb's that were loaded from memory.
    let is_ours =
        |name: &str| ["libamdhip64.so", "libhiprtc.so", "liblanedb-", "/fd/"].iter().any(|it| name.contains(it));
    find(|object| object.needed().into_iter().filter(|_| !is_ours(object.name())).find_map(&ask))
}

/// The major version of HIP that the program was linked against: the `N` in the first `libamdhip64.so.N` needed.
pub fn abi() -> u32 {
    static ABI: OnceLock<u32> = OnceLock::new();
    *ABI.get_or_init(|| find_needed(|name| name.strip_prefix("libamdhip64.so.")?.parse().ok()).unwrap_or(6))
}

/// The object that has the byte at `address`.
pub fn object_at(address: u64) -> Option<Holder> {
    find(|object| {
        let all = object.addresses();
        all.contains(&address).then_some(Holder::Object { start: all.start, bias: object.0.dlpi_addr })
    })
}
