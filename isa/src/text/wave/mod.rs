//! Reads the instructions that steer a wave or move values between its lanes.

mod control;
mod hardware;
mod lanes;
mod moves;
mod words;

use super::error::Parsed;
use crate::{Statement, Target};
use words::Words;

/// `None` if the mnemonic is none of theirs.
pub(super) fn read(mnemonic: &str, operands: &str, target: &Target) -> Option<Parsed<Statement>> {
    let words = Words { mnemonic, operands, target };
    let readers = [control::read, hardware::read, lanes::read, moves::read];
    Some(readers.iter().find_map(|read| read(&words))?.map(|wave| Statement::Wave(Box::new(wave))))
}
