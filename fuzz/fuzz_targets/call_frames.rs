//! See [`lanedb_fuzz::call_frames`].

#![cfg_attr(fuzzing, no_main)]

lanedb_fuzz::program!(lanedb_fuzz::call_frames::run);
