//! Tests of the crate on what real compilers write.

mod device;
mod host;
mod layouts;
mod support;

fn main() {
    lanedb_testkit::run_tests([host::all(), layouts::all(), device::all()].into_iter().flatten());
}
