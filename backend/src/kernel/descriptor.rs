//! The descriptor from which the hardware starts a kernel.

use super::usage::Usage;
use lanesmith_abi::static_lds_bytes;
use lanesmith_asm::{Descriptor, Field};
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::{Features, Target};

/// Fails if the kernel cannot get the LDS that it uses.
pub(crate) fn check_lds(function: &Function, target: &Target) -> Result<(), Problem> {
    const LDS: u32 = 3;
    let (needed, most) = (static_lds_bytes(function), target.lds_bytes());
    let reason = match () {
        _ if needed > most => format!("it needs {needed} bytes of LDS, and {} has {most}", target.name()),
        _ if target.splits_groups() && function.accesses(LDS) => "LDS with `+tgsplit`, which leaves none".into(),
        _ => return Ok(()),
    };
    Err(function.place.unsupported(reason))
}

fn calls(function: &Function, intrinsic: &str) -> bool {
    function.intrinsics().any(|name| name.strip_prefix("amdgcn.") == Some(intrinsic))
}

/// The fields that decide how the kernel starts. Only the ids and pointers that it reads are asked for.
pub(crate) fn entry(function: &Function, target: &Target) -> Descriptor {
    let (mode, is_set) = (target.mode, |on: bool| Some(u32::from(on)));
    let [x, y, z] = ["x", "y", "z"].map(|axis| calls(function, &format!("workgroup.id.{axis}")));
    let groups = [x || !y && !z, y, z];
    let has_arguments = !function.parameters.is_empty()
        || ["implicitarg.ptr", "kernarg.segment.ptr"].iter().any(|name| calls(function, name));
    let pointers =
        [calls(function, "dispatch.ptr"), calls(function, "queue.ptr"), has_arguments, calls(function, "dispatch.id")];
    let count = |flags: &[bool]| flags.iter().filter(|on| **on).count() as u32;
    let padded = if target.pads_user_registers() { 16 - count(&groups) } else { 0 };
    let last_item_id = ["y", "z"].iter().rposition(|axis| calls(function, &format!("workitem.id.{axis}")));
    let before_gfx12 = |on: bool| is_set(on).filter(|_| !target.has(Features::GFX12));
    let fields = [
        (Field::UserSgprCount, Some(padded.max(2 * count(&pointers)))),
        (Field::DispatchPtr, is_set(pointers[0])),
        (Field::QueuePtr, is_set(pointers[1])),
        (Field::KernargSegmentPtr, is_set(pointers[2])),
        (Field::DispatchId, is_set(pointers[3])),
        (Field::WavefrontSize32, is_set(target.wave_size() == 32).filter(|_| target.has(Features::GFX10_UP))),
        (Field::WorkgroupIdX, is_set(groups[0])),
        (Field::WorkgroupIdY, is_set(groups[1])),
        (Field::WorkgroupIdZ, is_set(groups[2])),
        (Field::WorkitemId, Some(last_item_id.map_or(0, |last| last as u32 + 1))),
        (Field::DenormMode32, Some(if mode.flush_f32 { 0 } else { 3 })),
        (Field::DenormMode16And64, Some(if mode.flush_f16_f64 { 0 } else { 3 })),
        (Field::Dx10Clamp, before_gfx12(mode.dx10_clamp)),
        (Field::IeeeMode, before_gfx12(mode.ieee)),
        (Field::WorkgroupProcessorMode, is_set(!target.is_in_cu_mode()).filter(|_| target.has(Features::GFX10_UP))),
        (Field::ForwardProgress, Some(1).filter(|_| target.has(Features::GFX10_UP))),
        (Field::TgSplit, is_set(target.splits_groups()).filter(|_| target.has(Features::GFX90A))),
        (Field::GroupSegmentFixedSize, Some(static_lds_bytes(function))),
    ];
    let mut descriptor = Descriptor::new(&function.name);
    descriptor.set(fields);
    descriptor
}

/// The fields that depend on the finished code.
pub(crate) fn resources(usage: Usage, argument_bytes: u64, target: &Target) -> [(Field, Option<u32>); 5] {
    let only = |features, value: u16| target.has(features).then_some(u32::from(value));
    [
        (Field::KernargSize, Some(argument_bytes.try_into().unwrap_or(u32::MAX))),
        (Field::NextFreeVgpr, Some(usage.vectors.into())),
        (Field::NextFreeSgpr, Some(usage.scalars.into())),
        (Field::AccumOffset, only(Features::GFX90A, usage.vectors.next_multiple_of(4))),
        (Field::ReserveVcc, Some(usage.vcc.into())),
    ]
}
