//! See [`lanedb_fuzz::types`].

#![cfg_attr(fuzzing, no_main)]

lanedb_fuzz::program!(lanedb_fuzz::types::run);
