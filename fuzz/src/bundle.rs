//! Offload bundles and code objects, with their metadata, as the virtual GPU loads them.

use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;

use lanedb_testkit::{Compiler, Result};
use lanedb_vgpu::{Options, Origin, Program, VirtualGpu};

use crate::samples;

/// Loads `input`, and checks that it leaves no memory behind.
pub fn run(input: &[u8]) {
    static GPU: LazyLock<VirtualGpu> = LazyLock::new(|| VirtualGpu::new(Options::default()));
    let null = || File::open("/dev/null").expect("/dev/null exists").into();
    let program =
        Program { pid: std::process::id(), window: 1 << 40..1 << 40 | 1 << 28, stdout: null(), stderr: null() };
    let context = GPU.connect(program).expect("a program can connect");
    match context.load(input, &Origin::Memory { address: 0 }, 0) {
        Ok(module) => context.unload(&module),
        Err(error) => crate::survey::assert_harmless(&error.to_string()),
    }
    lanedb_vgpu::code_objects(input);
    assert!(context.allocations().is_empty());
}

/// `bundle` in the third compressed format, which says that it holds `size` bytes.
pub fn compressed(bundle: &[u8], size: u64) -> Result<Vec<u8>> {
    let header = [&b"CCOB\x03\0\0\0"[..], &[0; 8], &size.to_le_bytes(), &[0; 8]].concat();
    let mut encoder = flate2::write::ZlibEncoder::new(header, flate2::Compression::fast());
    encoder.write_all(bundle)?;
    Ok(encoder.finish()?)
}

/// A bundle, the same compressed, and a bare code object.
pub fn seeds() -> Result<Vec<Vec<u8>>> {
    let kernel = samples::kernel().compiler(Compiler::Upstream).level(2).flags(["-g0"]);
    let bundle = std::fs::read(kernel.clone().flags(["--genco"]).build()?)?;
    Ok(vec![compressed(&bundle, bundle.len() as u64)?, bundle, kernel.code_object()?])
}
