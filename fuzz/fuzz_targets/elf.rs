//! See [`lanedb_fuzz::elf`].

#![cfg_attr(fuzzing, no_main)]

lanedb_fuzz::program!(lanedb_fuzz::elf::run);
