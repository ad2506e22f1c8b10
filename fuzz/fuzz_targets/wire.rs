//! See [`lanedb_fuzz::wire`].

#![cfg_attr(fuzzing, no_main)]

lanedb_fuzz::program!(lanedb_fuzz::wire::run);
