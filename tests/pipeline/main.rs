//! The commands that search, select and check rules, run as a user runs them.

mod against;
mod browser;
mod compile;
mod deadlines;
mod discover;
mod explain;
mod export;
mod faults;
mod hunt;
mod inputs;
mod kernels;
mod limits;
mod manual;
mod names;
mod ordinary;
mod outputs;
mod random;
mod readers;
mod regen;
mod second_solver;
mod slurm;
mod support;
mod synth;
mod table;
mod unproved;
