//! The modes that a kernel descriptor sets, and the fields that the model cannot follow.

use crate::Environment;
use lanesmith_isa::{Features, Target};

/// The assembler counts the registers for these itself.
const COUNTED: [&str; 2] = [".amdgcn.next_free_vgpr", ".amdgcn.next_free_sgpr"];
/// The model has only the value zero of the fields whose names start like these.
const ALWAYS_ZERO: [&str; 5] =
    ["float_round_mode", "fp16_overflow", "exception_", "user_sgpr_kernarg_preload_length", "shared_vgpr_count"];

/// The target as the descriptor, not the IR, sets it up. An error is the reason why the kernel is unsupported.
pub fn as_described(mut target: Target, environment: &Environment) -> Result<Target, String> {
    if !environment.is_described() {
        return Ok(target);
    }
    for (directive, text) in environment.directives {
        let Some(name) = directive.strip_prefix(".amdhsa_") else { continue };
        match environment.field(name) {
            None if ["kernel", "inst_pref_size"].contains(&name) || COUNTED.contains(&text.as_str()) => {}
            None => return Err(format!("a kernel descriptor whose `{name}` is not a plain number")),
            Some(1..) if ALWAYS_ZERO.iter().any(|stem| name.starts_with(stem)) => {
                return Err(format!("a kernel descriptor that sets `{name}`"));
            }
            Some(_) => {}
        }
    }
    if environment.field("wavefront_size32").is_some_and(|wave32| (wave32 == 1) != (target.wave_size() == 32)) {
        return Err("a kernel descriptor with another wave size".into());
    }
    let flushes = |name, default| match environment.field(name).unwrap_or(default) {
        0 => Ok(true),
        3 => Ok(false),
        _ => Err("a kernel descriptor that flushes denormals only on input or only on output".to_owned()),
    };
    target.mode.flush_f32 = flushes("float_denorm_mode_32", 0)?;
    target.mode.flush_f16_f64 = flushes("float_denorm_mode_16_64", 3)?;
    if !target.has(Features::GFX12) {
        target.mode.ieee = environment.field("ieee_mode") != Some(0);
        target.mode.dx10_clamp = environment.field("dx10_clamp") != Some(0);
    }
    let is = |name, value| environment.field(name).map(|field| field == value);
    Ok(target.with_group_modes(is("workgroup_processor_mode", 0), is("tg_split", 1)))
}
