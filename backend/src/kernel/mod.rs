//! What the runtime must know of a kernel: its descriptor and its metadata.

mod arguments;
mod metadata;

pub(crate) use metadata::{metadata, metadata_of_file};

use lanesmith_ir::Function;
use lanesmith_isa::{Features, File, Line, Register, Target};

pub(crate) type Directives = Vec<(String, String)>;

/// How many registers a program takes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    vectors: u16,
    scalars: u16,
    vcc: bool,
}

impl Usage {
    pub fn of(program: &[Line], inputs: &[Register], target: &Target) -> Self {
        let named = program.iter().flat_map(|line| line.statement.registers());
        let registers: Vec<_> = inputs.iter().copied().chain(named).collect();
        let end = |file, limit: u16| {
            let own = registers.iter().filter(|own| own.file == file && own.index < limit);
            own.map(|own| own.index + u16::from(own.count)).max().unwrap_or(1)
        };
        let vcc = registers.iter().any(|own| own.overlaps(Register::VCC.spanning(2)));
        Self { vectors: end(File::Vector, 256), scalars: end(File::Scalar, target.scalar_registers()), vcc }
    }
}

fn calls(function: &Function, intrinsic: &str) -> bool {
    function.intrinsics().any(|name| name.strip_prefix("amdgcn.") == Some(intrinsic))
}

fn directives(fields: impl IntoIterator<Item = (&'static str, Option<u64>)>) -> impl Iterator<Item = (String, String)> {
    fields.into_iter().filter_map(|(name, value)| Some((format!(".amdhsa_{name}"), value?.to_string())))
}

/// The fields that decide how the kernel starts. Only the ids and pointers that it reads are asked for.
pub(crate) fn entry(function: &Function, target: &Target) -> Directives {
    let (mode, is_set) = (target.mode, |on: bool| Some(u64::from(on)));
    let [x, y, z] = ["x", "y", "z"].map(|axis| calls(function, &format!("workgroup.id.{axis}")));
    let groups = [x || !y && !z, y, z];
    let has_arguments = !function.parameters.is_empty()
        || ["implicitarg.ptr", "kernarg.segment.ptr"].iter().any(|name| calls(function, name));
    let pointers =
        [calls(function, "dispatch.ptr"), calls(function, "queue.ptr"), has_arguments, calls(function, "dispatch.id")];
    let count = |flags: &[bool]| flags.iter().filter(|on| **on).count() as u64;
    let padded = if target.pads_user_registers() { 16 - count(&groups) } else { 0 };
    let last_item_id = ["y", "z"].iter().rposition(|axis| calls(function, &format!("workitem.id.{axis}")));
    let before_gfx12 = |on: bool| is_set(on).filter(|_| !target.has(Features::GFX12));
    let fields = [
        ("user_sgpr_count", Some(padded.max(2 * count(&pointers)))),
        ("user_sgpr_dispatch_ptr", is_set(pointers[0])),
        ("user_sgpr_queue_ptr", is_set(pointers[1])),
        ("user_sgpr_kernarg_segment_ptr", is_set(pointers[2])),
        ("user_sgpr_dispatch_id", is_set(pointers[3])),
        ("wavefront_size32", is_set(target.wave_size() == 32).filter(|_| target.has(Features::GFX10_UP))),
        ("system_sgpr_workgroup_id_x", is_set(groups[0])),
        ("system_sgpr_workgroup_id_y", is_set(groups[1])),
        ("system_sgpr_workgroup_id_z", is_set(groups[2])),
        ("system_vgpr_workitem_id", Some(last_item_id.map_or(0, |last| last as u64 + 1))),
        ("float_denorm_mode_32", Some(if mode.flush_f32 { 0 } else { 3 })),
        ("float_denorm_mode_16_64", Some(if mode.flush_f16_f64 { 0 } else { 3 })),
        ("dx10_clamp", before_gfx12(mode.dx10_clamp)),
        ("ieee_mode", before_gfx12(mode.ieee)),
        ("workgroup_processor_mode", is_set(!target.is_in_cu_mode()).filter(|_| target.has(Features::GFX10_UP))),
        ("forward_progress", Some(1).filter(|_| target.has(Features::GFX10_UP))),
        ("tg_split", is_set(target.splits_groups()).filter(|_| target.has(Features::GFX90A))),
        ("group_segment_fixed_size", Some(lanesmith_abi::static_lds_bytes(function).into())),
    ];
    [(".amdhsa_kernel".into(), crate::print::symbol(&function.name))].into_iter().chain(directives(fields)).collect()
}

/// The rest of the descriptor.
pub(crate) fn resources(usage: Usage, argument_bytes: u64, target: &Target) -> impl Iterator<Item = (String, String)> {
    let only = |features, value: u16| target.has(features).then_some(u64::from(value));
    directives([
        ("kernarg_size", Some(argument_bytes)),
        ("next_free_vgpr", Some(usage.vectors.into())),
        ("next_free_sgpr", Some(usage.scalars.into())),
        ("accum_offset", only(Features::GFX90A, usage.vectors.next_multiple_of(4))),
        ("reserve_vcc", Some(usage.vcc.into())),
    ])
}
