//! The modes that a kernel descriptor sets, and the fields that the model cannot follow.

use crate::Environment;
use lanesmith_asm::{Field, Setting, SettingValue};
use lanesmith_isa::{Features, Target};

/// The fields whose only modelled value is zero.
const ALWAYS_ZERO: [Field; 12] = [
    Field::RoundMode32,
    Field::RoundMode16And64,
    Field::Fp16Overflow,
    Field::KernargPreloadLength,
    Field::SharedVgprCount,
    Field::TrapInvalid,
    Field::TrapDenormal,
    Field::TrapDivideByZero,
    Field::TrapOverflow,
    Field::TrapUnderflow,
    Field::TrapInexact,
    Field::TrapIntegerDivideByZero,
];

/// A descriptor that the model cannot follow.
#[derive(Debug, thiserror::Error)]
pub(crate) enum UnmodelledDescriptor {
    #[error("a kernel descriptor whose `{}` is not a plain number", .0.name())]
    Expression(Field),
    #[error("a kernel descriptor that sets `{}`", .0.name())]
    Sets(Field),
    #[error("a kernel descriptor with another wave size")]
    WaveSize,
    #[error("a kernel descriptor that flushes denormals only on input or only on output")]
    PartialFlush,
}

/// The target as the descriptor, not the IR, sets it up.
pub(crate) fn as_described(mut target: Target, environment: &Environment) -> Result<Target, UnmodelledDescriptor> {
    let Some(descriptor) = environment.descriptor() else { return Ok(target) };
    for &Setting { field, ref value, .. } in &descriptor.settings {
        match value {
            SettingValue::Expression(_) if field != Field::InstPrefSize => {
                return Err(UnmodelledDescriptor::Expression(field));
            }
            SettingValue::Number(1..) if ALWAYS_ZERO.contains(&field) => return Err(UnmodelledDescriptor::Sets(field)),
            _ => {}
        }
    }
    if descriptor.get(Field::WavefrontSize32).is_some_and(|wave32| (wave32 == 1) != (target.wave_size() == 32)) {
        return Err(UnmodelledDescriptor::WaveSize);
    }
    let flushes = |field, default| match descriptor.get(field).unwrap_or(default) {
        0 => Ok(true),
        3 => Ok(false),
        _ => Err(UnmodelledDescriptor::PartialFlush),
    };
    target.mode.flush_f32 = flushes(Field::DenormMode32, 0)?;
    target.mode.flush_f16_f64 = flushes(Field::DenormMode16And64, 3)?;
    if !target.has(Features::GFX12) {
        target.mode.ieee = descriptor.get(Field::IeeeMode) != Some(0);
        target.mode.dx10_clamp = descriptor.get(Field::Dx10Clamp) != Some(0);
    }
    let is = |field, wanted| descriptor.get(field).map(|value| value == wanted);
    Ok(target.with_group_modes(is(Field::WorkgroupProcessorMode, 0), is(Field::TgSplit, 1)))
}
