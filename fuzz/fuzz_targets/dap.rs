//! See [`lanedb_fuzz::dap`].

#![cfg_attr(fuzzing, no_main)]

lanedb_fuzz::program!(lanedb_fuzz::dap::run);
