use std::io::Write;

use anyhow::{Context as _, Result};
use lanedb_testkit::{Test, tests};
use lanedb_vgpu::{Argument, Error, HostCall, Options, Origin, Schedule, VirtualGpu, chip_of};

use crate::support::{Host, connect, kernels};

pub fn tests() -> Vec<Test> {
    tests![
        variables_are_initialized_and_relocated,
        a_bundle_gives_the_code_that_runs,
        damaged_code_is_refused_or_harmless
    ]
}

fn bundle(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut header = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &(entries.len() as u64).to_le_bytes()].concat();
    let mut contents = Vec::new();
    for (id, bytes) in entries {
        header.extend(
            [4096 + contents.len(), bytes.len(), id.len()].iter().flat_map(|&word| (word as u64).to_le_bytes()),
        );
        header.extend(id.bytes());
        contents.extend(*bytes);
    }
    header.resize(4096, 0);
    [header, contents].concat()
}

fn compressed(bundle: &[u8]) -> Result<Vec<u8>> {
    let header = [&b"CCOB\x02\0\0\0\0\0\0\0"[..], &(bundle.len() as u32).to_le_bytes(), &[0; 8]].concat();
    let mut encoder = flate2::write::ZlibEncoder::new(header, flate2::Compression::fast());
    encoder.write_all(bundle)?;
    Ok(encoder.finish()?)
}

fn variables_are_initialized_and_relocated() -> Result<()> {
    let host = Host::new(Schedule::Parallel)?;
    let kernel = host.module.kernel("read_table").context("no kernel")?;
    assert_eq!(kernel.arguments, [Argument { offset: 0, size: 8 }, Argument { offset: 8, size: 4 }]);
    let table = host.module.variable("table").context("no variable")?;
    assert_eq!((table.size, host.read(table.address, 4)?), (16, vec![10, 20, 30, 40]));

    host.context.write(table.address + 12, &500i32.to_le_bytes(), &HostCall::default())?;
    let out = host.buffer(1)?;
    host.start("read_table", [1, 1], out, 1)?.finish()?;
    assert_eq!(host.read(out, 1)?, [520]);
    Ok(())
}

fn a_bundle_gives_the_code_that_runs() -> Result<()> {
    let code = kernels().code_object()?;
    let foreign = [("host-x86_64-unknown-linux--", &[][..]), ("hipv4-amdgcn-amd-amdhsa--gfx1010", b"other code")];
    let error = chip_of(&bundle(&foreign)).unwrap_err().to_string();
    assert!(error.contains("has GPU code for gfx1010") && error.contains("--offload-arch=gfx942"), "{error}");

    let fat = bundle(&[foreign[0], foreign[1], ("hipv4-amdgcn-amd-amdhsa--gfx942:xnack-", &code)]);
    let (context, _) = connect(&VirtualGpu::new(Options::default()))?;
    let origin = Origin::File { path: "/a b/app".into(), offset: 1000 };
    assert_eq!(
        context.load(&fat, &origin, 0)?.object.name,
        format!("file:///a%20b/app#offset=5106&size={}", code.len())
    );
    assert_eq!(*context.load(&compressed(&fat)?, &origin, 0)?.object.image, *code);
    Ok(())
}

fn damaged_code_is_refused_or_harmless() -> Result<()> {
    let code = bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx942", &kernels().code_object()?)]);
    let (context, _) = connect(&VirtualGpu::new(Options::default()))?;
    let origin = Origin::Memory { address: 0 };
    for length in [0, 10, 40, 4100, code.len() - 1] {
        assert!(matches!(context.load(&code[..length], &origin, 0), Err(Error::Image(_))));
    }
    // The headers and the start of the metadata, and then the section table.
    let places = (24..100).chain(4096..4800).chain(code.len() - 1200..code.len()).step_by(5);
    let mut refused = 0;
    for place in places {
        let mut damaged = code.clone();
        damaged[place] ^= 0xff;
        match context.load(&damaged, &origin, 0) {
            Ok(module) => context.unload(&module),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 20 && context.allocations().is_empty(), "{refused} were refused");
    Ok(())
}
