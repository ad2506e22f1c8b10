//! The host target, driven through its traits on small C programs.

mod calls;
mod debuggee;
mod filters;
mod lifetime;
mod modules;
mod running;

fn main() {
    lanedb_testkit::run_tests(
        [calls::tests(), filters::tests(), lifetime::tests(), modules::tests(), running::tests()].into_iter().flatten(),
    )
}
