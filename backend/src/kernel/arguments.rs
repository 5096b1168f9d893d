//! The list of a kernel's arguments in its metadata.

use super::calls;
use super::metadata::quoted;
use crate::header::Header;
use lanesmith_abi::Segment;
use lanesmith_ir::{Function, Scalar, Type};
use lanesmith_isa::Features;

/// What the runtime adds from code object version 5 on: the offset, the size, and the name.
const HIDDEN: [(u64, u64, &str); 23] = [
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
    (72, 8, "printf_buffer"),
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

fn has_hidden(name: &str, function: &Function, header: &Header) -> bool {
    let attribute = match name {
        "printf_buffer" => return header.printf_formats.is_some(),
        "dynamic_lds_size" => {
            return function.parameters.iter().any(|parameter| parameter.ty == Type::Scalar(Scalar::Pointer(3)));
        }
        "private_base" | "shared_base" => return header.target.has(Features::GFX8),
        "hostcall_buffer" => "hostcall-ptr".into(),
        "heap_v1" => "heap-ptr".into(),
        _ => name.replace('_', "-"),
    };
    function.attribute(&format!("amdgpu-no-{attribute}")).is_none()
}

pub(super) fn hidden_bytes(function: &Function, version: u32) -> u64 {
    let given = function.attribute("amdgpu-implicitarg-num-bytes").and_then(|bytes| bytes.parse().ok());
    let is_unused = function.attribute("amdgpu-no-implicitarg-ptr").is_some() && !calls(function, "implicitarg.ptr");
    if is_unused { 0 } else { given.unwrap_or(if version < 5 { 56 } else { 256 }) }
}

/// The fields of one explicit argument after its offset and size.
fn explicit(function: &Function, index: usize) -> Vec<String> {
    let parameter = &function.parameters[index];
    let (attributes, mut fields) = (&parameter.attributes, Vec::new());
    let opencl = |kind: &str| function.metadata.get(&format!("kernel_arg_{kind}"))?.operands().get(index)?.text();
    let ir_name = Some(parameter.name.as_str()).filter(|name| !name.bytes().all(|byte| byte.is_ascii_digit()));
    for (field, text) in [("name", opencl("name").or(ir_name)), ("type_name", opencl("type"))] {
        fields.extend(text.filter(|text| !text.is_empty()).map(|text| format!(".{field}: {}", quoted(text))));
    }
    let space = match attributes.by_reference.as_ref().unwrap_or(&parameter.ty) {
        Type::Scalar(Scalar::Pointer(space)) => Some(*space),
        _ => None,
    };
    let qualifiers: Vec<_> = opencl("type_qual").unwrap_or_default().split(' ').collect();
    let kind = match (opencl("base_type").unwrap_or_default(), space) {
        _ if qualifiers.contains(&"pipe") => "pipe",
        (name, _)
            if ["image1d_", "image2d_", "image3d_"].iter().any(|stem| name.starts_with(stem))
                && name.ends_with("_t") =>
        {
            "image"
        }
        ("sampler_t", _) => "sampler",
        ("queue_t", _) => "queue",
        (_, Some(3)) => "dynamic_shared_pointer",
        (_, Some(_)) => "global_buffer",
        (_, None) => "by_value",
    };
    fields.push(format!(".value_kind: {kind}"));
    let space_name =
        space.and_then(|space| ["generic", "global", "region", "local", "constant", "private"].get(space as usize));
    let is_buffer = matches!(kind, "global_buffer" | "dynamic_shared_pointer");
    fields.extend(space_name.filter(|_| is_buffer).map(|name| format!(".address_space: {name}")));
    fields.extend((space == Some(3)).then(|| format!(".pointee_align: {}", attributes.alignment.unwrap_or(1))));
    let access = opencl("access_qual").filter(|access| ["read_only", "write_only", "read_write"].contains(access));
    fields.extend(access.map(|access| format!(".access: {access}")));
    let actual = attributes.is_read_only.then_some("read_only").or(attributes.is_write_only.then_some("write_only"));
    fields.extend(actual.filter(|_| attributes.noalias).map(|access| format!(".actual_access: {access}")));
    let flags = ["const", "restrict", "volatile", "pipe"].into_iter().filter(|flag| qualifiers.contains(flag));
    fields.extend(flags.map(|flag| format!(".is_{flag}: true")));
    fields
}

/// Each argument as the inside of a YAML map.
pub(super) fn arguments(function: &Function, segment: &Segment, header: &Header) -> Vec<String> {
    let given = segment.parameters.iter().enumerate().map(|(index, span)| {
        format!(".offset: {}, .size: {}, {}", span.start, span.end - span.start, explicit(function, index).join(", "))
    });
    let (bytes, is_wanted) =
        (hidden_bytes(function, header.code_object_version), |name| has_hidden(name, function, header));
    let in_version_4 = |name| match name {
        "hostcall_buffer" if is_wanted("printf_buffer") => "printf_buffer",
        _ if is_wanted(name) => name,
        _ => "none",
    };
    let old = OLD_HIDDEN.into_iter().zip((0..).step_by(8)).map(|(name, at)| (at, 8, in_version_4(name)));
    let hidden: Vec<_> = match header.code_object_version {
        ..5 => old.filter(|(at, size, _)| at + size <= bytes).collect(),
        _ => HIDDEN.into_iter().filter(|(.., name)| bytes > 0 && is_wanted(name)).collect(),
    };
    let hidden = hidden.into_iter();
    given
        .chain(hidden.map(|(at, size, name)| {
            format!(".offset: {}, .size: {size}, .value_kind: hidden_{name}", segment.implicit + at)
        }))
        .collect()
}
