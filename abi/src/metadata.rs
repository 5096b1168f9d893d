//! Checks that the runtime, which goes by the metadata, launches a kernel as its IR expects.

use crate::arguments::{code_object_version, hidden_arguments, plain_kind, value_kind};
use crate::dispatch::{Dispatch, most_items};
use crate::{Environment, Segment};
use lanesmith_asm::{Entries, Field, Hidden, KernelMetadata, Key, Value, ValueKind};
use lanesmith_ir::Function;
use lanesmith_isa::{Fault, Target};
use std::cell::LazyCell;
use std::ops::Range;

/// The runtime aligns the segment at least this much.
const SEGMENT_ALIGNMENT: u64 = 16;

pub(crate) fn check_metadata(
    function: &Function,
    target: &Target,
    environment: &Environment,
    dispatch: &Dispatch,
    first_line: u32,
) -> Result<(), Fault> {
    let Ok(segment) = Segment::new(function, environment) else { return Ok(()) };
    let is_waived = |attribute| function.attribute(attribute).is_some();
    let calls = |intrinsic| function.intrinsics().any(|name| name == intrinsic);
    let has_hidden = !is_waived("amdgpu-no-implicitarg-ptr");
    let reads_hidden = has_hidden && calls("amdgcn.implicitarg.ptr");
    let needed =
        if reads_hidden && !is_waived("amdgpu-implicitarg-num-bytes") { segment.implicit + 1 } else { segment.end() };
    check_size(environment, needed, first_line)?;
    if environment.listed(Key::WavefrontSize).is_some_and(|size| size != target.wave_size().into()) {
        return Err(Fault::wrong(first_line, "the metadata gives another wave size than the code has"));
    }
    if let Some(kernel) = environment.metadata() {
        check_explicit(function, &segment, kernel, first_line)?;
        check_bounds(function, &kernel.entries)?;
    }
    match reads_hidden || has_hidden && (calls("amdgcn.kernarg.segment.ptr") || dispatch.passes_hidden) {
        true => check_hidden(function, target, environment, &segment, dispatch, first_line),
        false => Ok(()),
    }
}

fn check_size(environment: &Environment, needed: u64, line: u32) -> Result<(), Fault> {
    let described = environment.field(Field::KernargSize).filter(|&size| size != 0).map(u64::from);
    match described.into_iter().chain(environment.listed(Key::KernargSegmentSize)).find(|&size| size < needed) {
        Some(given) => Err(Fault::wrong(
            line,
            format!("the kernel is given {given} bytes of arguments, and needs at least {needed}"),
        )),
        None => Ok(()),
    }
}

fn bytes_of(argument: &Entries) -> Option<Range<u64>> {
    let offset = argument.number(Key::Offset)?;
    Some(offset..offset.saturating_add(argument.number(Key::Size)?))
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

/// An excerpt may list only some keys. It lists the arguments if it gives the size of their segment, or any argument.
fn lists_arguments(kernel: &KernelMetadata) -> bool {
    kernel.entries.get(Key::KernargSegmentSize).is_some() || !kernel.arguments.is_empty()
}

fn check_explicit(
    function: &Function,
    segment: &Segment,
    kernel: &KernelMetadata,
    first_line: u32,
) -> Result<(), Fault> {
    let parameters = function.parameters.iter().zip(&segment.parameters).enumerate();
    for (index, (parameter, span)) in parameters.filter(|_| lists_arguments(kernel)) {
        let name = &parameter.name;
        let Some(argument) = kernel.arguments.get(index).filter(|argument| bytes_of(argument).as_ref() == Some(span))
        else {
            return Err(Fault::wrong(
                first_line,
                format!("the metadata does not put %{name} at bytes {span:?} of the arguments"),
            ));
        };
        let kinds = [value_kind(function, index), plain_kind(parameter)];
        if let Some(listed) = argument.get(Key::ValueKind).filter(|listed| !kinds.map(Value::Kind).contains(listed)) {
            let reason = format!("the metadata passes %{name} as `{listed}`, not as `{}`", kinds[0]);
            return Err(Fault::wrong(argument.line_of(Key::ValueKind), reason));
        }
        let needed =
            parameter.attributes.alignment.filter(|_| kinds[1] == ValueKind::DynamicSharedPointer).unwrap_or(1);
        if let Some(given) = argument.number(Key::PointeeAlign).filter(|&given| given < needed) {
            let reason = format!("the metadata aligns the LDS of %{name} to {given} bytes, and the IR to {needed}");
            return Err(Fault::wrong(argument.line_of(Key::PointeeAlign), reason));
        }
    }
    let overwrites = |added: &&Entries| {
        bytes_of(added).is_some_and(|bytes| segment.parameters.iter().any(|span| overlap(span, &bytes)))
    };
    if let Some(added) = kernel.arguments.iter().skip(function.parameters.len()).find(overwrites) {
        return Err(Fault::wrong(
            added.line_of(Key::Offset),
            "the metadata puts another argument over an explicit one",
        ));
    }
    match kernel
        .entries
        .number(Key::KernargSegmentAlign)
        .filter(|&given| given.max(SEGMENT_ALIGNMENT) < segment.alignment)
    {
        Some(given) => {
            let reason =
                format!("the metadata aligns the arguments to {given} bytes, and they need {}", segment.alignment);
            Err(Fault::wrong(kernel.entries.line_of(Key::KernargSegmentAlign), reason))
        }
        None => Ok(()),
    }
}

/// The metadata may allow fewer launches than the IR, but not more.
fn check_bounds(function: &Function, entries: &Entries) -> Result<(), Fault> {
    let (listed, most) = (entries.number(Key::MaxFlatWorkgroupSize), most_items(function));
    let required = function.required_group_size.map(|sizes| Value::Numbers(sizes.map(u64::from).into()));
    match (&required, entries.get(Key::ReqdWorkgroupSize)) {
        (Some(required), Some(given)) if given != required => {
            let reason = format!("the metadata requires groups of {given} work-items, and the IR of {required}");
            Err(Fault::wrong(entries.line_of(Key::ReqdWorkgroupSize), reason))
        }
        (Some(required), None) if listed.is_some() => {
            let reason =
                format!("the metadata allows other groups than the {required} work-items that the IR requires");
            Err(Fault::wrong(entries.line_of(Key::MaxFlatWorkgroupSize), reason))
        }
        _ => listed.filter(|&listed| listed > most.into()).map_or(Ok(()), |listed| {
            let reason = format!("the metadata allows groups of {listed} work-items, and the IR only {most}");
            Err(Fault::wrong(entries.line_of(Key::MaxFlatWorkgroupSize), reason))
        }),
    }
}

/// Each hidden argument that the IR loads must be the one that its code object version puts there.
fn check_hidden(
    function: &Function,
    target: &Target,
    environment: &Environment,
    segment: &Segment,
    dispatch: &Dispatch,
    first_line: u32,
) -> Result<(), Fault> {
    let Some(launch) = environment.launch else { return Ok(()) };
    let version =
        code_object_version(environment.code_object_version.or(launch.versions.first().map(|stated| stated.0)));
    let loaded = LazyCell::new(|| dispatch.loaded_arguments());
    // A load at a variable offset may read any argument, so it leaves the verdict open.
    let if_loaded = |bytes: Range<u64>, fault: Fault| match &*loaded {
        Some(loads) if !loads.iter().any(|load| overlap(load, &bytes)) => Ok(()),
        loads => Err(Fault { unsupported: loads.is_none(), ..fault }),
    };
    if let Some((stated, line)) = launch.versions.iter().find(|(stated, _)| (*stated < 5) != (version < 5)) {
        let reason = format!(
            "code object version {stated} has other hidden arguments than version {version}, which the code reads"
        );
        if_loaded(segment.implicit..u64::MAX, Fault::wrong(*line, reason))?;
    }
    let expected = hidden_arguments(function, target, version, launch.has_printf);
    for (bytes, hidden) in expected.into_iter().filter(|(_, hidden)| *hidden != Hidden::None) {
        let (bytes, kind) = (segment.implicit + bytes.start..segment.implicit + bytes.end, ValueKind::Hidden(hidden));
        let misplaced = environment.metadata().filter(|kernel| lists_arguments(kernel)).and_then(|kernel| {
            let is_right = |argument: &&Entries| {
                bytes_of(argument).as_ref() == Some(&bytes) && argument.get(Key::ValueKind) == Some(&Value::Kind(kind))
            };
            let mut there = kernel.arguments.iter().filter(|argument| bytes_of(argument).is_some_and(|listed| overlap(&listed, &bytes)));
            let line = match there.clone().find(|argument| !is_right(argument)) {
                Some(other) => other.line_of(Key::ValueKind),
                None => there.next().is_none().then(|| kernel.entries.line_of(Key::KernargSegmentSize))?,
            };
            Some(Fault::wrong(line, format!("the code reads `{kind}` at bytes {bytes:?} of the arguments, but the metadata does not put it there")))
        });
        let is_sized = function.attribute("amdgpu-implicitarg-num-bytes").is_none();
        let cut_off = check_size(environment, bytes.end, first_line).err().filter(|_| is_sized);
        misplaced.or(cut_off).map_or(Ok(()), |fault| if_loaded(bytes, fault))?;
    }
    Ok(())
}
