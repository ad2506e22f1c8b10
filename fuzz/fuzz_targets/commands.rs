//! See [`lanedb_fuzz::commands`].

#![cfg_attr(fuzzing, no_main)]

lanedb_fuzz::program!(lanedb_fuzz::commands::run);
