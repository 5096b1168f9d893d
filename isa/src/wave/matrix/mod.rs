//! The effect of matrix instructions on a wave.

mod layout;
mod product;

pub(super) use product::run;
