//! The metadata from which the runtime launches a kernel.

use super::Usage;
use super::arguments::{arguments, hidden_bytes};
use crate::header::Header;
use itertools::Itertools;
use lanesmith_abi::{Segment, extra_scalars, most_items, static_lds_bytes};
use lanesmith_bits::Format;
use lanesmith_ir::{Function, Metadata, Module, Scalar, Type};
use lanesmith_isa::Features;
use std::fmt::Write;

/// A YAML string that no name can break out of.
pub(super) fn quoted(name: &str) -> String {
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

/// The type of `!vec_type_hint` as OpenCL spells it.
fn hinted_type(hint: &Metadata) -> Option<String> {
    let [Metadata::Value(ty), Metadata::Integer(signed)] = hint.operands() else { return None };
    let sign = if *signed == 0 { "u" } else { "" };
    let element = match ty.scalar()? {
        Scalar::Int(width @ (8 | 16 | 32 | 64)) => {
            format!("{sign}{}", ["char", "short", "int", "long"][width.ilog2() as usize - 3])
        }
        Scalar::Int(width) => format!("{sign}i{width}"),
        Scalar::Float(Format::F16) => "half".into(),
        Scalar::Float(Format::F32) => "float".into(),
        Scalar::Float(Format::F64) => "double".into(),
        _ => "unknown".into(),
    };
    Some(if let Type::Vector(count, _) = ty { format!("{element}{count}") } else { element })
}

/// The fields that repeat the source.
fn declared(function: &Function, module: Option<&Module>, version: u32) -> Vec<(String, String)> {
    let sizes = |kind: &str| function.metadata.get(kind).map(Metadata::integers).filter(|sizes| sizes.len() == 3);
    let language = module.and_then(|module| module.metadata.get("opencl.ocl.version")?.operands().first());
    let language = language.map(Metadata::integers).filter(|numbers| numbers.len() >= 2);
    let is_uniform = matches!(function.attribute("uniform-work-group-size"), Some("true" | "")) && version >= 5;
    let kind = ["init", "fini"].into_iter().find(|kind| function.attribute(&format!("device-{kind}")).is_some());
    let fields = [
        ("language", language.as_ref().map(|_| "OpenCL C".to_owned())),
        ("language_version", language.map(|numbers| format!("{:?}", &numbers[..2]))),
        ("reqd_workgroup_size", sizes("reqd_work_group_size").map(|sizes| format!("{sizes:?}"))),
        ("workgroup_size_hint", sizes("work_group_size_hint").map(|sizes| format!("{sizes:?}"))),
        ("vec_type_hint", function.metadata.get("vec_type_hint").and_then(hinted_type)),
        ("uniform_work_group_size", is_uniform.then(|| "1".into())),
        ("kind", kind.map(str::to_owned)),
    ];
    let counts = function.attribute("amdgpu-max-num-workgroups").unwrap_or_default().split(',').zip(["x", "y", "z"]);
    let counts = counts.filter_map(|(count, axis)| {
        let count = count.trim().parse().ok().filter(|count| (1..u32::MAX).contains(count))?;
        Some((format!("max_num_workgroups_{axis}"), count.to_string()))
    });
    fields.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).chain(counts).collect()
}

/// The kernel's entry in the list, and the size of its argument segment.
pub(crate) fn metadata(
    function: &Function,
    module: Option<&Module>,
    segment: &Segment,
    usage: Usage,
    header: &Header,
) -> (String, u64) {
    let (target, version) = (&header.target, header.code_object_version);
    let hidden = hidden_bytes(function, version);
    let size = if hidden > 0 { segment.implicit + hidden } else { segment.end() }.next_multiple_of(4);
    let scalars = target.fixed_scalar_allocation().unwrap_or(usage.scalars + extra_scalars(usage.vcc, true, target));
    let fields = [
        ("kernarg_segment_size", Some(size)),
        ("kernarg_segment_align", Some(segment.alignment.max(if hidden > 0 { 8 } else { 4 }))),
        ("group_segment_fixed_size", Some(static_lds_bytes(function).into())),
        ("private_segment_fixed_size", Some(0)),
        ("max_flat_workgroup_size", Some(most_items(function).into())),
        ("wavefront_size", Some(target.wave_size().into())),
        (
            "workgroup_processor_mode",
            (version >= 5 && target.has(Features::GFX10_UP)).then_some((!target.is_in_cu_mode()).into()),
        ),
        ("sgpr_count", Some(scalars.into())),
        ("vgpr_count", Some(usage.vectors.into())),
        ("agpr_count", target.has(Features::GFX908).then_some(0)),
        ("sgpr_spill_count", Some(0)),
        ("vgpr_spill_count", Some(0)),
    ];
    let mut text =
        format!("  - .name: {}\n    .symbol: {}\n", quoted(&function.name), quoted(&format!("{}.kd", function.name)));
    let numbers =
        fields.into_iter().filter_map(|(name, value): (_, Option<u64>)| Some((name.to_owned(), value?.to_string())));
    numbers
        .chain(declared(function, module, version))
        .for_each(|(name, value)| _ = writeln!(text, "    .{name}: {value}"));
    text.extend((version >= 5).then_some("    .uses_dynamic_stack: false\n"));
    let arguments = arguments(function, segment, header);
    text += if arguments.is_empty() { "    .args: []\n" } else { "    .args:\n" };
    arguments.iter().for_each(|argument| _ = writeln!(text, "      - {{ {argument} }}"));
    (text, size)
}

pub(crate) fn metadata_of_file(entries: &str, header: &Header) -> String {
    let (id, minor) = (quoted(&header.target_id()), if header.code_object_version < 5 { 1 } else { 2 });
    let formats = header.printf_formats.as_ref().map(|formats| formats.iter().map(|format| quoted(format)).join(", "));
    let printf = formats.map(|formats| format!("amdhsa.printf: [{formats}]\n")).unwrap_or_default();
    format!(
        "\n\t.amdgpu_metadata\n---\namdhsa.version: [1, {minor}]\namdhsa.target: {id}\n{printf}\
         amdhsa.kernels:\n{entries}...\n\t.end_amdgpu_metadata\n"
    )
}
