//! Tests of the crate on what real compilers write.

mod cuda;
mod device;
mod host;
mod layouts;
mod support;

fn main() {
    lanedb_testkit::run_tests([host::all(), layouts::all(), device::all(), cuda::all()].into_iter().flatten());
}
