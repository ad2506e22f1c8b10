//! Tests of the virtual GPU through its own interface, with this process as the program.

mod debugging;
mod history;
mod loading;
mod memory;
mod running;
mod support;

fn main() {
    let topics = [loading::tests(), memory::tests(), running::tests(), debugging::tests(), history::tests()];
    lanedb_testkit::run_tests(topics.into_iter().flatten())
}
