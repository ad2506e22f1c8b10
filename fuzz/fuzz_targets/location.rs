//! See [`lanedb_fuzz::location`].

#![cfg_attr(fuzzing, no_main)]

lanedb_fuzz::program!(lanedb_fuzz::location::run);
