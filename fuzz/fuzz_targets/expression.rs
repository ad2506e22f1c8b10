//! See [`lanedb_fuzz::expression`].

#![cfg_attr(fuzzing, no_main)]

lanedb_fuzz::program!(lanedb_fuzz::expression::run);
