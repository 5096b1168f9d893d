//! The metadata from which the runtime lays out a kernel's arguments.

use super::{Usage, calls};
use lanesmith_abi::Segment;
use lanesmith_ir::{Function, Parameter, Scalar, Type};
use lanesmith_isa::{Features, Target};
use std::fmt::Write;

/// What the runtime adds from code object version 5 on: the offset, the size, and the name.
const HIDDEN: [(u64, u64, &str); 22] = [
    (0, 4, "block_count_x"),
    (4, 4, "block_count_y"),
    (8, 4, "block_count_z"),
    (12, 2, "group_size_x"),
    (14, 2, "group_size_y"),
    (16, 2, "group_size_z"),
    (18, 2, "remainder_x"),
    (20, 2, "remainder_y"),
    (22, 2, "remainder_z"),
    (40, 8, "global_offset_x"),
    (48, 8, "global_offset_y"),
    (56, 8, "global_offset_z"),
    (64, 2, "grid_dims"),
    (80, 8, "hostcall_buffer"),
    (88, 8, "multigrid_sync_arg"),
    (96, 8, "heap_v1"),
    (104, 8, "default_queue"),
    (112, 8, "completion_action"),
    (120, 4, "dynamic_lds_size"),
    (192, 4, "private_base"),
    (196, 4, "shared_base"),
    (200, 8, "queue_ptr"),
];

/// The same in version 4, where one that is left out is called `none`.
const OLD_HIDDEN: [&str; 7] = [
    "global_offset_x",
    "global_offset_y",
    "global_offset_z",
    "hostcall_buffer",
    "default_queue",
    "completion_action",
    "multigrid_sync_arg",
];

fn has_hidden(name: &str, function: &Function, target: &Target) -> bool {
    let attribute = match name {
        "dynamic_lds_size" => return function.parameters.iter().any(|own| own.ty == Type::Scalar(Scalar::Pointer(3))),
        "private_base" | "shared_base" => return target.has(Features::GFX8),
        "hostcall_buffer" => "hostcall-ptr".into(),
        "heap_v1" => "heap-ptr".into(),
        _ => name.replace('_', "-"),
    };
    function.attribute(&format!("amdgpu-no-{attribute}")).is_none()
}

fn hidden_bytes(function: &Function, version: u32) -> u64 {
    let given = function.attribute("amdgpu-implicitarg-num-bytes").and_then(|bytes| bytes.parse().ok());
    let is_unused = function.attribute("amdgpu-no-implicitarg-ptr").is_some() && !calls(function, "implicitarg.ptr");
    if is_unused { 0 } else { given.unwrap_or(if version < 5 { 56 } else { 256 }) }
}

/// A YAML string that no name can break out of.
fn quoted(name: &str) -> String {
    let escaped = |c: char| {
        if c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii() { c.into() } else { format!("\\x{:02x}", c as u32) }
    };
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
    if is_plain {
        format!("!str {name}")
    } else {
        format!("!str \"{}\"", name.chars().map(escaped).collect::<String>())
    }
}

fn kind(parameter: &Parameter) -> String {
    let (Type::Scalar(Scalar::Pointer(space)), None) = (&parameter.ty, &parameter.attributes.by_reference) else {
        return ".value_kind: by_value".into();
    };
    let name = match space {
        3 => {
            let alignment = parameter.attributes.alignment.unwrap_or(1);
            return format!(".value_kind: dynamic_shared_pointer, .address_space: local, .pointee_align: {alignment}");
        }
        0 => "generic",
        1 => "global",
        2 => "region",
        4 => "constant",
        5 => "private",
        _ => return ".value_kind: global_buffer".into(),
    };
    format!(".value_kind: global_buffer, .address_space: {name}")
}

/// The kernel's entry in the list, and the size of its argument segment.
pub(crate) fn metadata(
    function: &Function,
    segment: &Segment,
    usage: Usage,
    version: u32,
    target: &Target,
) -> (String, u64) {
    let (mut arguments, hidden) = (Vec::new(), hidden_bytes(function, version));
    for (parameter, span) in function.parameters.iter().zip(&segment.parameters) {
        let is_numbered = parameter.name.bytes().all(|byte| byte.is_ascii_digit());
        let name = if is_numbered { String::new() } else { format!(".name: {}, ", quoted(&parameter.name)) };
        arguments.push(format!("{name}.offset: {}, .size: {}, {}", span.start, span.end - span.start, kind(parameter)));
    }
    let is_wanted = |name| has_hidden(name, function, target);
    let old =
        OLD_HIDDEN.iter().zip((0..).step_by(8)).map(|(&name, at)| (at, 8, if is_wanted(name) { name } else { "none" }));
    let list: Vec<_> = match version {
        ..5 => old.filter(|(at, size, _)| at + size <= hidden).collect(),
        _ => HIDDEN.into_iter().filter(|(.., name)| hidden > 0 && is_wanted(name)).collect(),
    };
    for (at, size, name) in list {
        arguments.push(format!(".offset: {}, .size: {size}, .value_kind: hidden_{name}", segment.implicit + at));
    }
    let size = if hidden > 0 { segment.implicit + hidden } else { segment.end() }.next_multiple_of(4);
    let limit = function
        .attribute("amdgpu-flat-work-group-size")
        .and_then(|limits| limits.split_once(',')?.1.trim().parse().ok());
    // VCC and, before gfx10, the flat scratch and XNACK registers lie above those that are named.
    let extra = if target.has(Features::GFX8_9) { 6 } else { 2 * u16::from(usage.vcc) };
    let fields = [
        ("kernarg_segment_size", size),
        ("kernarg_segment_align", segment.alignment.max(if hidden > 0 { 8 } else { 4 })),
        ("group_segment_fixed_size", 0),
        ("private_segment_fixed_size", 0),
        ("max_flat_workgroup_size", limit.unwrap_or(1024)),
        ("wavefront_size", target.wave_size().into()),
        ("sgpr_count", (usage.scalars + extra).into()),
        ("vgpr_count", usage.vectors.into()),
        ("sgpr_spill_count", 0),
        ("vgpr_spill_count", 0),
    ];
    let mut text =
        format!("  - .name: {}\n    .symbol: {}\n", quoted(&function.name), quoted(&format!("{}.kd", function.name)));
    fields.iter().for_each(|(name, value)| _ = writeln!(text, "    .{name}: {value}"));
    function.required_group_size.inspect(|sizes| _ = writeln!(text, "    .reqd_workgroup_size: {sizes:?}"));
    text += if arguments.is_empty() { "    .args: []\n" } else { "    .args:\n" };
    arguments.iter().for_each(|argument| _ = writeln!(text, "      - {{ {argument} }}"));
    (text, size)
}

pub(crate) fn metadata_of_file(entries: &str, version: u32, target: &Target) -> String {
    let (name, minor) = (target.name(), if version < 5 { 1 } else { 2 });
    format!(
        "\n\t.amdgpu_metadata\n---\namdhsa.version: [1, {minor}]\namdhsa.target: amdgcn-amd-amdhsa--{name}\n\
         amdhsa.kernels:\n{entries}...\n\t.end_amdgpu_metadata\n"
    )
}
