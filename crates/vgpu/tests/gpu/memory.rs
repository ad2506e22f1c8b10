use anyhow::{Context as _, Result};
use lanedb_machine::LaneMask;
use lanedb_testkit::{Test, tests};
use lanedb_vgpu::{Error, HostCall, MemoryKind, Schedule};

use crate::support::Host;

pub fn tests() -> Vec<Test> {
    tests![
        a_bad_address_is_explained_with_its_lane,
        copies_stay_within_allocations,
        kernels_reach_registered_and_pinned_memory,
        addresses_are_used_again_only_when_they_run_out,
    ]
}

fn a_bad_address_is_explained_with_its_lane() -> Result<()> {
    let host = Host::new(Schedule::Parallel)?;
    let (buffer, freed, ordinary) = (host.buffer(1000)?, host.buffer(1000)?, vec![0i32; 1]);
    host.context.free(freed, Vec::new())?;
    let explain = |address, index| -> Result<_> {
        let fault = host.start("poke", [1, 128], address, index)?.outcome()?.err().context("no fault")?;
        Ok((fault.cause.to_string(), fault))
    };
    host.start("poke", [1, 128], buffer, 999)?.finish()?;
    let (text, fault) = explain(buffer, 1000)?;
    assert_eq!((fault.position.wave, fault.lanes, fault.cause.signal()), (1, LaneMask::only(6), nix::libc::SIGSEGV));
    assert!(text.contains("write of 4 bytes") && text.contains("0 bytes past the 4,000 bytes"), "{text}");
    for (address, index, words) in [
        (buffer, -1, "4 bytes before the 4,000 bytes"),
        (freed, 0, "freed"),
        (0, 0, "a null pointer"),
        (ordinary.as_ptr().addr() as u64, 0, "ordinary host memory"),
        (host.entry("poke")?, 0, "read-only"),
        (0xdead << 48, 0, "outside the range of virtual addresses"),
    ] {
        let (text, _) = explain(address, index)?;
        assert!(text.contains(words), "{text}");
    }
    Ok(())
}

fn copies_stay_within_allocations() -> Result<()> {
    let (host, call) = (Host::new(Schedule::Parallel)?, HostCall::default());
    let (first, second, source) = (host.buffer(4)?, host.buffer(4)?, [1i32, 2, 3, 4]);
    host.context.copy(first, source.as_ptr().expose_provenance() as u64, 16, &call)?;
    host.context.copy(second + 4, first, 12, &call)?;
    assert_eq!(host.read(second, 4)?, [0, 1, 2, 3]);
    assert!(matches!(host.context.copy(second + 4, first, 16, &call), Err(Error::Address(_))));
    assert!(matches!(host.context.fill(first, &[1], u64::MAX, &call), Err(Error::Address(_))));
    assert!(matches!(host.context.free(first + 4, Vec::new()), Err(Error::Address(_))));
    assert!(matches!(host.context.allocate(u64::MAX, MemoryKind::Device, 0, Vec::new()), Err(Error::OutOfMemory)));
    assert_eq!(host.read(first, 4)?, source);
    Ok(())
}

fn kernels_reach_registered_and_pinned_memory() -> Result<()> {
    let host = Host::new(Schedule::Parallel)?;
    let mut own = vec![0i32; 64];
    let address = own.as_mut_ptr().expose_provenance() as u64;
    host.context.register_host(address, 256, Vec::new())?;
    assert!(matches!(host.context.register_host(address + 8, 4, Vec::new()), Err(Error::AlreadyRegistered)));
    host.start("number", [1, 64], address, 7)?.finish()?;
    assert_eq!(host.read(address, 64)?, (7..71).collect::<Vec<_>>());

    let (pinned, file) = host.context.allocate(256, MemoryKind::Pinned, 0, Vec::new())?;
    host.start("number", [1, 64], pinned.address, 9)?.finish()?;
    let (file, mut first) = (std::fs::File::from(file.context("no file")?), [0; 4]);
    std::os::unix::fs::FileExt::read_exact_at(&file, &mut first, 0)?;
    assert_eq!(i32::from_le_bytes(first), 9);
    assert!(file.set_len(0).is_err(), "a program that shrank it would crash lanedb");
    Ok(())
}

fn addresses_are_used_again_only_when_they_run_out() -> Result<()> {
    let host = Host::new(Schedule::Parallel)?;
    let (kept, free_before) = (host.buffer(1)?, host.context.memory_usage().0);
    let cycle = |_| {
        let address = host.context.allocate(256 << 20, MemoryKind::Device, 0, Vec::new())?.0.address;
        Ok(host.context.free(address, Vec::new())?.range())
    };
    let ranges = (0..40).map(cycle).collect::<Result<Vec<_>>>()?;
    assert!(ranges[..8].is_sorted_by(|earlier, later| earlier.end < later.start));
    assert!(ranges.iter().all(|range| !range.contains(&kept)));
    assert_eq!(host.context.memory_usage().0, free_before);
    Ok(())
}
