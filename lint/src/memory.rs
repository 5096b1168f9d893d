//! Accesses of LDS and of scratch against the sizes that the kernel is given. One is a fault only if every address that
//! it can have lies outside, since EXEC may turn the other lanes off.

use crate::addresses::{Extent, Survey};
use crate::descriptor::{DESCRIPTOR, with_field};
use crate::findings::{Findings, Rule};
use crate::subject::Subject;
use lanesmith_asm::{Field, Hidden, Key, Value, ValueKind, Violation};

const LDS: Rule = Rule { name: "lds-size", ..DESCRIPTOR };
const SCRATCH: Rule = Rule { name: "scratch-size", ..DESCRIPTOR };

/// Whether a launch adds LDS to the fixed size. The descriptor does not say.
#[derive(PartialEq, Eq)]
enum DynamicLds {
    Listed,
    Possible,
    Absent,
}

fn dynamic_lds(subject: &Subject) -> DynamicLds {
    let launch = &subject.function.launch;
    let Some(metadata) = &launch.metadata else {
        let is_open = subject.comments.is_compiled || subject.field(Field::GroupSegmentFixedSize) == 0;
        return if is_open { DynamicLds::Possible } else { DynamicLds::Absent };
    };
    let lists =
        |kind| metadata.arguments.iter().any(|argument| argument.get(Key::ValueKind) == Some(&Value::Kind(kind)));
    // A compiler lists the dynamic size only among the other hidden arguments, and OpenCL has only explicit ones.
    let would_list = !subject.comments.is_compiled && !launch.is_disassembled
        || lists(ValueKind::Hidden(Hidden::BlockCountX))
        || metadata.entries.get(Key::Language).is_some_and(|language| language.to_string().contains("OpenCL"));
    match lists(ValueKind::DynamicSharedPointer) || lists(ValueKind::Hidden(Hidden::DynamicLdsSize)) {
        true => DynamicLds::Listed,
        false if would_list => DynamicLds::Absent,
        false => DynamicLds::Possible,
    }
}

/// The first access that lies outside the size, and the size that all those need at least. An address must be bounded
/// by `most`, since an unknown one may point into memory that is added later.
fn first_outside(extents: &[Extent], size: u32, most: u32) -> Option<(u32, u32)> {
    let mut outside = extents.iter().filter(|extent| extent.ends[0] > size && extent.ends[1] <= most).peekable();
    Some((outside.peek()?.line, outside.map(|extent| extent.ends[0]).max()?))
}

pub(crate) fn check(subject: &Subject, survey: &Survey, findings: &mut Findings) {
    let (target, most) = (&subject.target, subject.target.lds_bytes());
    for extent in survey.lds.iter().filter(|extent| extent.ends[0] > most) {
        let message = format!("the access lies outside the {most} bytes of LDS that {} has", target.name());
        findings.faults.push(LDS.broken(extent.line, message));
    }
    let Some(descriptor) = subject.descriptor else { return };
    let [lds_use, scratch_use] = survey.first_uses;
    if let Some(line) = lds_use.filter(|_| target.splits_groups()) {
        let fault = LDS.broken(line, "LDS is used, but `tg_split` leaves none");
        findings.faults.push(with_field(fault, descriptor, Field::TgSplit, 0));
    }
    let (size, dynamic) = (subject.field(Field::GroupSegmentFixedSize), dynamic_lds(subject));
    if let Some((line, needed)) = first_outside(&survey.lds, size, most).filter(|_| dynamic != DynamicLds::Listed) {
        let is_certain = dynamic == DynamicLds::Absent;
        let unless = if is_certain { "" } else { ", so the launch must add dynamic LDS" };
        let message = format!("the access lies outside the kernel's {size} bytes of LDS{unless}");
        let violation = with_field(
            Violation { is_certain, ..LDS.broken(line, message) },
            descriptor,
            Field::GroupSegmentFixedSize,
            needed,
        );
        // A compiler knows the sizes of its variables, so it means the dynamic part.
        let is_meant = !is_certain && (subject.comments.is_compiled || subject.function.launch.is_disassembled);
        if is_meant { &mut findings.notes } else { &mut findings.faults }.push(violation);
    }
    let (size, enabling) = (subject.field(Field::PrivateSegmentFixedSize), Field::EnablePrivateSegment);
    if let Some(line) = scratch_use.filter(|_| subject.field(enabling) == 0 && target.has_architected_scratch()) {
        let fault = SCRATCH.broken(line, "scratch is used, but the descriptor does not enable it");
        findings.faults.push(with_field(fault, descriptor, enabling, 1));
    } else if subject.field(Field::UsesDynamicStack) == 0
        && let Some((line, needed)) = first_outside(&survey.scratch, size, i32::MAX as u32)
    {
        let fault = SCRATCH.broken(line, format!("the access lies outside the kernel's {size} bytes of scratch"));
        findings.faults.push(with_field(fault, descriptor, Field::PrivateSegmentFixedSize, needed));
    }
}
