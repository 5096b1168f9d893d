//! The hardware registers, and the float mode that MODE sets.

use super::registers::{set_scalars, uniform};
use super::state::WaveState;
use crate::{Fault, Features, HardwareField, HardwareRegister, IndexMode, Mode, Operand, Register, Target};
use lanesmith_bits::Word;

/// On gfx8 and gfx9, the bit that skips all vector instructions.
const SKIPS_VECTORS: u32 = 1 << 28;

/// The bits of MODE that read back as they were written, by `ModeRegisterMasks` in LLVM's `SIDefines.h`.
fn defined_mode_bits(target: &Target) -> u32 {
    let settings = if target.has(Features::GFX12) { 0xff } else { 0x7_ffff };
    settings
        | u32::from(target.has(Features::GFX9_UP)) << 23
        | u32::from(target.has(Features::GFX8_9)) << IndexMode::BIT
}

pub(super) fn get<S: WaveState>(to: Register, field: HardwareField, state: &mut S) {
    let (whole, defined) = match field.register {
        HardwareRegister::Mode => (state.scalar(Register::MODE), defined_mode_bits(state.target())),
        HardwareRegister::FlatScratch(word) => (state.scalar(Register::FLAT_SCRATCH.word(word)), u32::MAX),
        HardwareRegister::Apertures => {
            let [shared, private] =
                [Register::SHARED_BASE, Register::PRIVATE_BASE].map(|base| state.scalar(base.word(1)));
            (shared.high(16).concat(private.high(16)), u32::MAX)
        }
        HardwareRegister::Other => (state.constant(32, 0), 0),
    };
    let mut bits = whole & whole.of((field.mask() & defined).into());
    if field.mask() & !defined != 0 {
        bits = bits | state.unconstrained(whole) & whole.of((field.mask() & !defined).into());
    }
    set_scalars(state, to, bits.lshr(bits.of(field.low.into())));
}

pub(super) fn set<S: WaveState>(field: HardwareField, from: Operand, state: &mut S) -> Result<(), Fault> {
    let bits = uniform(state, from, 1).low(field.mask().count_ones());
    let register = match field.register {
        HardwareRegister::Mode => Register::MODE,
        HardwareRegister::FlatScratch(word) => Register::FLAT_SCRATCH.word(word),
        HardwareRegister::Apertures | HardwareRegister::Other => return Ok(()),
    };
    let whole = if bits.width() == 32 { bits } else { state.scalar(register).with_field(field.low.into(), bits) };
    state.set_scalar(register, whole);
    if register != Register::MODE {
        return Ok(());
    }
    let known = |mask: u32| state.known(whole & whole.of(mask.into()));
    if state.target().has(Features::GFX8_9) && known(field.mask() & SKIPS_VECTORS) != Some(0) {
        return Err(Fault::unsupported(state.line(), "a mode that may skip the vector instructions"));
    }
    let settings = known(Mode::register_mask(state.target()))
        .ok_or_else(|| Fault::unsupported(state.line(), "a float mode that is not a constant"))?;
    state.set_mode(Mode::from_register(settings as u32, state.target()));
    Ok(())
}
