//! See [`lanedb_fuzz::bundle`].

#![cfg_attr(fuzzing, no_main)]

lanedb_fuzz::program!(lanedb_fuzz::bundle::run);
