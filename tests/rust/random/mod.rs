//! The seeded functions of all kinds, as one series.

pub mod floats;
pub mod integers;
pub mod matrix;
mod memory;

pub fn function(seed: u64) -> String {
    match seed % 20 {
        0 => floats::division(seed),
        1..=4 => floats::function(seed),
        5..=9 => memory::function(seed),
        _ => integers::function(seed),
    }
}
