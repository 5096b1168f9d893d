//! The builder: makes a [`Procedure`](crate::program::Procedure) one instruction at a time.

mod instructions;
mod word_operations;

pub use instructions::Builder;
