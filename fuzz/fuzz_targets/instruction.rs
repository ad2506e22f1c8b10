//! See [`lanedb_fuzz::instruction`].

#![cfg_attr(fuzzing, no_main)]

lanedb_fuzz::program!(lanedb_fuzz::instruction::run);
