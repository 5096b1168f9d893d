//! How the runtime fills in a kernel's arguments: the kind of each explicit one, and the hidden ones that it adds. The
//! source is LLVM's `AMDGPUHSAMetadataStreamer.cpp`.

use lanesmith_asm::{Hidden, ValueKind};
use lanesmith_ir::{Function, Parameter, Scalar, Type};
use lanesmith_isa::{Features, Target};
use std::ops::Range;

/// The offset and size of each hidden argument from code object version 5 on.
const HIDDEN: [(u64, u64, Hidden); 23] = [
    (0, 4, Hidden::BlockCountX),
    (4, 4, Hidden::BlockCountY),
    (8, 4, Hidden::BlockCountZ),
    (12, 2, Hidden::GroupSizeX),
    (14, 2, Hidden::GroupSizeY),
    (16, 2, Hidden::GroupSizeZ),
    (18, 2, Hidden::RemainderX),
    (20, 2, Hidden::RemainderY),
    (22, 2, Hidden::RemainderZ),
    (40, 8, Hidden::GlobalOffsetX),
    (48, 8, Hidden::GlobalOffsetY),
    (56, 8, Hidden::GlobalOffsetZ),
    (64, 2, Hidden::GridDims),
    (72, 8, Hidden::PrintfBuffer),
    (80, 8, Hidden::HostcallBuffer),
    (88, 8, Hidden::MultigridSyncArg),
    (96, 8, Hidden::Heap),
    (104, 8, Hidden::DefaultQueue),
    (112, 8, Hidden::CompletionAction),
    (120, 4, Hidden::DynamicLdsSize),
    (192, 4, Hidden::PrivateBase),
    (196, 4, Hidden::SharedBase),
    (200, 8, Hidden::QueuePtr),
];

/// The hidden arguments before version 5, of eight bytes each. One that is left out is listed as `hidden_none`.
const OLD_HIDDEN: [Hidden; 7] = [
    Hidden::GlobalOffsetX,
    Hidden::GlobalOffsetY,
    Hidden::GlobalOffsetZ,
    Hidden::HostcallBuffer,
    Hidden::DefaultQueue,
    Hidden::CompletionAction,
    Hidden::MultigridSyncArg,
];

/// The code object version, which a module flag gives in hundreds. Without one, it is llc 22's default.
pub fn code_object_version(given: Option<u32>) -> u32 {
    given.map_or(6, |given| if given >= 100 { given / 100 } else { given })
}

/// The size of the hidden arguments together.
pub fn hidden_bytes(function: &Function, version: u32) -> u64 {
    let given = function.attribute("amdgpu-implicitarg-num-bytes").and_then(|bytes| bytes.parse::<u32>().ok());
    let is_read = function.intrinsics().any(|name| name == "amdgcn.implicitarg.ptr");
    let is_unused = function.attribute("amdgpu-no-implicitarg-ptr").is_some() && !is_read;
    if is_unused { 0 } else { given.unwrap_or(if version < 5 { 56 } else { 256 }).into() }
}

/// The hidden arguments that a kernel gets, each with its bytes from the start of the first.
pub fn hidden_arguments(
    function: &Function,
    target: &Target,
    version: u32,
    has_printf: bool,
) -> Vec<(Range<u64>, Hidden)> {
    let lacks = |name: &str| function.attribute(&format!("amdgpu-no-{name}")).is_some();
    let is_wanted = |hidden: Hidden| match hidden {
        Hidden::PrintfBuffer => has_printf,
        Hidden::DynamicLdsSize => {
            function.parameters.iter().any(|parameter| parameter.ty == Type::Scalar(Scalar::Pointer(3)))
        }
        Hidden::PrivateBase | Hidden::SharedBase => target.has(Features::GFX8),
        Hidden::HostcallBuffer => !lacks("hostcall-ptr"),
        Hidden::Heap => !lacks("heap-ptr"),
        _ => !lacks(&hidden.name().replace('_', "-")),
    };
    let bytes = hidden_bytes(function, version);
    if version >= 5 {
        let wanted = HIDDEN.into_iter().filter(|&(.., hidden)| bytes > 0 && is_wanted(hidden));
        return wanted.map(|(offset, size, hidden)| (offset..offset + size, hidden)).collect();
    }
    let listed = OLD_HIDDEN.map(|hidden| match hidden {
        Hidden::HostcallBuffer if has_printf => Hidden::PrintfBuffer,
        _ if is_wanted(hidden) => hidden,
        _ => Hidden::None,
    });
    (0..bytes / 8).map(|index| 8 * index..8 * index + 8).zip(listed).collect()
}

/// The address space of a pointer argument. That of a `byref` argument is the space of the value that is passed.
pub fn address_space(parameter: &Parameter) -> Option<u32> {
    match parameter.attributes.by_reference.as_ref().unwrap_or(&parameter.ty) {
        Type::Scalar(Scalar::Pointer(space)) => Some(*space),
        _ => None,
    }
}

/// An argument's entry in OpenCL's metadata `!kernel_arg_` followed by `property`.
pub fn opencl_property<'f>(function: &'f Function, index: usize, property: &str) -> Option<&'f str> {
    function.metadata.get(&format!("kernel_arg_{property}"))?.operands().get(index)?.text()
}

/// The kind of an explicit argument as far as its type in the IR shows.
pub(crate) fn plain_kind(parameter: &Parameter) -> ValueKind {
    match address_space(parameter) {
        Some(3) => ValueKind::DynamicSharedPointer,
        Some(_) => ValueKind::GlobalBuffer,
        None => ValueKind::ByValue,
    }
}

/// The kind of an explicit argument, which for an OpenCL object depends on its type in the source.
pub fn value_kind(function: &Function, index: usize) -> ValueKind {
    let property = |name| opencl_property(function, index, name).unwrap_or_default();
    match property("base_type") {
        _ if property("type_qual").split(' ').any(|qualifier| qualifier == "pipe") => ValueKind::Pipe,
        name if ["image1d_", "image2d_", "image3d_"].iter().any(|stem| name.starts_with(stem))
            && name.ends_with("_t") =>
        {
            ValueKind::Image
        }
        "sampler_t" => ValueKind::Sampler,
        "queue_t" => ValueKind::Queue,
        _ => plain_kind(&function.parameters[index]),
    }
}
