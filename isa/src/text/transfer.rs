//! Reads loads, stores and the moves that spills use.

use super::error::{Parsed, unsupported};
use super::memory::{self, registers, scalar_or_constant};
use super::operands::{integer, split};
use crate::{Movement, Statement, Target, Transfer};

/// `None` if the mnemonic is not that of a modelled load, store or spill.
pub(super) fn read(mnemonic: &str, operands: &str, target: &Target) -> Option<Parsed<Statement>> {
    let items = split(operands);
    let (movement, bytes) = match (mnemonic, &items[..]) {
        ("s_mov_b32", [to, symbol @ ("SCRATCH_RSRC_DWORD0" | "SCRATCH_RSRC_DWORD1")]) => {
            let word = u8::from(symbol.ends_with('1'));
            (registers(to, false, 1, target).map(|to| Movement::ScratchAddress { to, word }), 8)
        }
        ("v_writelane_b32" | "v_readlane_b32", [to, from, lane]) => (lane_move(mnemonic, to, from, lane, target), 8),
        _ => match memory::read(mnemonic, operands, target)? {
            Ok((access, bytes)) => (Ok(Movement::Memory(access)), bytes),
            Err(error) => return Some(Err(error)),
        },
    };
    Some(movement.map(|movement| {
        Statement::Transfer(Box::new(Transfer {
            text: format!("{mnemonic} {operands}").trim_end().into(),
            bytes,
            movement,
        }))
    }))
}

fn lane_move(mnemonic: &str, to: &str, from: &str, lane: &str, target: &Target) -> Parsed<Movement> {
    let lane = integer(lane).filter(|lane| (0..target.wave_size().into()).contains(lane));
    let lane = lane.ok_or_else(|| unsupported(format!("`{mnemonic}` of a lane that is not a constant")))? as u8;
    Ok(match mnemonic {
        "v_readlane_b32" => {
            Movement::ReadLane { to: registers(to, false, 1, target)?, from: registers(from, true, 1, target)?, lane }
        }
        _ => Movement::WriteLane { to: registers(to, true, 1, target)?, from: scalar_or_constant(from)?, lane },
    })
}
