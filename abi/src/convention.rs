//! The registers that each calling convention uses.

use crate::layout::slots;
use lanesmith_ir::{Convention, Function, Problem, Scalar};
use lanesmith_isa::{Features, Mode, Register, Target};
use std::ops::Range;

/// Whether the function is entered by a call, and so returns and preserves registers.
pub fn is_callable(function: &Function) -> bool {
    matches!(function.convention, Convention::Ordinary | Convention::Graphics)
}

/// The target in the float mode that the function runs in.
pub fn target_for(function: &Function, target: &Target) -> Target {
    let setting = |name, default| function.attribute(name).map_or(default, |value| value == "true");
    let is_shader = matches!(function.convention, Convention::PixelShader | Convention::Shader);
    let mut target = *target;
    // gfx12 has neither bit: `omod` works as without IEEE mode, and `clamp` as with DX10.
    target.mode = Mode {
        ieee: setting("amdgpu-ieee", !is_shader) && !target.has(Features::GFX12),
        dx10_clamp: setting("amdgpu-dx10-clamp", true) || target.has(Features::GFX12),
        flush_f32: function.flushes_denormals(true),
        flush_f16_f64: function.flushes_denormals(false),
        ..Mode::COMPUTE
    };
    target
}

/// Refuses the attributes that change what a function's code must do in a way that is not modelled.
pub(crate) fn check_attributes(function: &Function) -> Result<(), Problem> {
    const UNMODELLED: [&str; 10] = [
        "naked",
        "prefix",
        "prologue",
        "gc",
        "patchable-function",
        "instrument-function-",
        "amdgpu-dynamic-vgpr-block-size",
        "amdgpu-gds-size",
        "amdgpu-cluster-dims",
        "runtime-handle",
    ];
    let is_unmodelled = |(name, value): &(&String, &String)| {
        UNMODELLED.iter().any(|stem| name == stem || stem.contains('-') && name.starts_with(stem))
            && !["0", "0,0,0"].contains(&value.as_str())
    };
    let found = function.attributes.iter().find(is_unmodelled);
    found.map_or(Ok(()), |(name, _)| Err(function.place.unsupported(format!("the attribute `{name}`"))))
}

/// Whether a function must leave this register as it found it.
pub fn is_preserved(function: &Function, target: &Target, register: Register) -> bool {
    let index = register.index;
    match function.convention {
        _ if !is_callable(function) => false,
        _ if register.is_vector() => index >= 40 && index % 16 >= 8,
        _ if index >= target.scalar_registers() => register.overlaps(Register::FLAT_SCRATCH.spanning(2)),
        _ if index < 4 => target.has_scratch_descriptor(),
        Convention::Graphics => !(34..64).contains(&index),
        _ => (30..40).contains(&index) || index >= 96 || index >= 48 && index % 16 < 8,
    }
}

/// Whether attributes remove an implicit input. A group's id is also its cluster's id, so both must be removed.
pub(crate) fn lacks(function: &Function, input: &str) -> bool {
    [input, &input.replace("workgroup", "cluster")]
        .iter()
        .all(|name| function.attribute(&format!("amdgpu-no-{name}")).is_some())
}

/// The registers of an ordinary function's implicit arguments. An attribute that removes one moves no other.
const IMPLICIT_ARGUMENTS: [(&str, Range<u16>); 8] = [
    ("dispatch-ptr", 4..6),
    ("queue-ptr", 6..8),
    ("implicitarg-ptr", 8..10),
    ("dispatch-id", 10..12),
    ("workgroup-id-x", 12..13),
    ("workgroup-id-y", 13..14),
    ("workgroup-id-z", 14..15),
    ("lds-kernel-id", 15..16),
];

/// The first register of an implicit argument of an ordinary function, by its name in attributes.
pub(crate) fn implicit_argument(function: &Function, name: &str) -> Option<u16> {
    let found = IMPLICIT_ARGUMENTS.into_iter().find(|(known, _)| *known == name && !lacks(function, name));
    found.map(|(_, registers)| registers.start)
}

fn scalar_arguments(function: &Function, target: &Target) -> Vec<u16> {
    match function.convention {
        Convention::Graphics => (4..30).collect(),
        Convention::Ordinary => {
            let freed = IMPLICIT_ARGUMENTS
                .into_iter()
                .filter(|(name, _)| lacks(function, name))
                .flat_map(|(_, registers)| registers);
            (0..4).filter(|_| !target.has_scratch_descriptor()).chain(freed).chain(16..30).collect()
        }
        // Mesa puts the address of a buffer in s0 and s1.
        _ => (2 * u16::from(target.is_on_mesa())..44).collect(),
    }
}

/// For each parameter, the register of each of its slots; none for one that a pixel shader drops.
pub(crate) fn argument_registers(function: &Function, target: &Target) -> Result<Vec<Vec<Register>>, Problem> {
    if function.convention == Convention::Kernel {
        return Ok(vec![Vec::new(); function.parameters.len()]);
    }
    let interpolated = || function.parameters.iter().filter(|parameter| !parameter.attributes.inreg);
    let requested: u32 = function.attribute("InitialPSInputAddr").and_then(|bits| bits.parse().ok()).unwrap_or(0);
    let enabled =
        interpolated().take(16).zip(0..).fold(requested, |bits, (input, index)| bits | u32::from(input.used) << index);
    let is_pixel_shader = function.convention == Convention::PixelShader;
    // The hardware needs an interpolation mode, so one is turned on, in v0 and v1, if none is used.
    let forced = is_pixel_shader && (enabled & 0x7f == 0 || enabled & 0x80f == 0x800);
    let mut vectors = match function.convention {
        Convention::Ordinary => 0..31,
        Convention::Graphics => 0..32,
        _ => 2 * u16::from(forced)..136,
    };
    let (mut scalars, mut inputs) = (scalar_arguments(function, target).into_iter(), 0u32..);
    let mut registers = Vec::new();
    for parameter in &function.parameters {
        if function.convention == Convention::Graphics && parameter.ty.scalars().contains(&Scalar::Int(1)) {
            return Err(function.place.unsupported("an i1 argument of amdgpu_gfx, which is passed in private memory"));
        }
        let inreg = parameter.attributes.inreg;
        let dropped =
            is_pixel_shader && !inreg && inputs.next().is_some_and(|input| input < 16 && enabled >> input & 1 == 0);
        let next = |_| if inreg { scalars.next().map(Register::scalar) } else { vectors.next().map(Register::vector) };
        let assigned: Option<Vec<_>> = slots(&parameter.ty).iter().filter(|_| !dropped).map(next).collect();
        let on_stack =
            || format!("%{} does not fit the argument registers, so it is passed in private memory", parameter.name);
        registers.push(assigned.ok_or_else(|| function.place.unsupported(on_stack()))?);
    }
    Ok(registers)
}

pub(crate) fn result_registers(function: &Function) -> Result<Vec<Register>, Problem> {
    let callable = is_callable(function);
    let (mut vectors, mut scalars) = (0..if callable { 32 } else { 136 }, 0..44);
    let registers = slots(&function.result).into_iter().map(|slot| match callable || slot.is_float {
        true => vectors.next().map(Register::vector),
        false => scalars.next().map(Register::scalar),
    });
    let in_memory = "the result does not fit the result registers, so it is returned in private memory";
    registers.collect::<Option<_>>().ok_or_else(|| function.place.unsupported(in_memory))
}
