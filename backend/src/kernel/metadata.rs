//! The metadata from which the runtime launches a kernel.

use super::arguments::arguments;
use super::usage::Usage;
use crate::header::Header;
use lanesmith_abi::{Segment, extra_scalars, hidden_bytes, most_items, static_lds_bytes};
use lanesmith_asm::{KernelMetadata, Key, Value};
use lanesmith_bits::Format;
use lanesmith_ir::{Function, Metadata, Module, Scalar, Type};
use lanesmith_isa::Features;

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

/// The entries that repeat the source's attributes.
fn declared(function: &Function, module: Option<&Module>, version: u32) -> impl Iterator<Item = (Key, Option<Value>)> {
    let list = |numbers: &[u128]| Value::Numbers(numbers.iter().map(|&number| number as u64).collect());
    let sizes = |kind: &str| {
        function.metadata.get(kind).map(Metadata::integers).filter(|sizes| sizes.len() == 3).map(|sizes| list(&sizes))
    };
    let language = module.and_then(|module| module.metadata.get("opencl.ocl.version")?.operands().first());
    let language = language.map(Metadata::integers).filter(|numbers| numbers.len() >= 2);
    let is_uniform = matches!(function.attribute("uniform-work-group-size"), Some("true" | "")) && version >= 5;
    let kind = ["init", "fini"].into_iter().find(|kind| function.attribute(&format!("device-{kind}")).is_some());
    let entries = [
        (Key::Language, language.as_ref().map(|_| Value::Word("OpenCL C".into()))),
        (Key::LanguageVersion, language.map(|numbers| list(&numbers[..2]))),
        (Key::ReqdWorkgroupSize, sizes("reqd_work_group_size")),
        (Key::WorkgroupSizeHint, sizes("work_group_size_hint")),
        (Key::VecTypeHint, function.metadata.get("vec_type_hint").and_then(hinted_type).map(Value::Word)),
        (Key::UniformWorkGroupSize, is_uniform.then_some(Value::Number(1))),
        (Key::Kind, kind.map(|kind| Value::Word(kind.into()))),
    ];
    let count = |text: &str| text.trim().parse().ok().filter(|count| (1..u32::MAX).contains(count));
    let counts = function.attribute("amdgpu-max-num-workgroups").unwrap_or_default().split(',');
    let counts = counts.map(move |text| count(text).map(|count| Value::Number(count.into())));
    entries
        .into_iter()
        .chain([Key::MaxNumWorkgroupsX, Key::MaxNumWorkgroupsY, Key::MaxNumWorkgroupsZ].into_iter().zip(counts))
}

/// The kernel's entry in the list, and the size of its argument segment.
pub(crate) fn metadata(
    function: &Function,
    module: Option<&Module>,
    segment: &Segment,
    usage: Usage,
    header: &Header,
) -> (KernelMetadata, u64) {
    let (target, version) = (&header.target, header.code_object_version);
    let hidden = hidden_bytes(function, version);
    let size = if hidden > 0 { segment.implicit + hidden } else { segment.end() }.next_multiple_of(4);
    let scalars = target.fixed_scalar_allocation().unwrap_or(usage.scalars + extra_scalars(usage.vcc, true, target));
    let names = [(Key::Name, function.name.clone()), (Key::Symbol, format!("{}.kd", function.name))];
    let numbers = [
        (Key::KernargSegmentSize, Some(size)),
        (Key::KernargSegmentAlign, Some(segment.alignment.max(if hidden > 0 { 8 } else { 4 }))),
        (Key::GroupSegmentFixedSize, Some(static_lds_bytes(function).into())),
        (Key::PrivateSegmentFixedSize, Some(0)),
        (Key::MaxFlatWorkgroupSize, Some(most_items(function).into())),
        (Key::WavefrontSize, Some(target.wave_size().into())),
        (
            Key::WorkgroupProcessorMode,
            (version >= 5 && target.has(Features::GFX10_UP)).then_some((!target.is_in_cu_mode()).into()),
        ),
        (Key::SgprCount, Some(scalars.into())),
        (Key::VgprCount, Some(usage.vectors.into())),
        (Key::AgprCount, target.has(Features::GFX908).then_some(0)),
        (Key::SgprSpillCount, Some(0)),
        (Key::VgprSpillCount, Some(0)),
    ];
    let entries = (names.map(|(key, name)| (key, Some(Value::Name(name)))).into_iter())
        .chain(numbers.map(|(key, number)| (key, number.map(Value::Number))))
        .chain(declared(function, module, version))
        .chain([(Key::UsesDynamicStack, (version >= 5).then_some(Value::Flag(false)))]);
    (KernelMetadata { entries: entries.collect(), arguments: arguments(function, segment, header) }, size)
}
