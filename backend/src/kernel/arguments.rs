//! The list of a kernel's arguments in its metadata.

use crate::header::Header;
use lanesmith_abi::{Segment, address_space, hidden_arguments, opencl_property, value_kind};
use lanesmith_asm::{Entries, Key, Value, ValueKind};
use lanesmith_ir::Function;
use std::ops::Range;

const SPACE_NAMES: [&str; 6] = ["generic", "global", "region", "local", "constant", "private"];

fn place(bytes: &Range<u64>) -> [(Key, Option<Value>); 2] {
    [(Key::Offset, Some(Value::Number(bytes.start))), (Key::Size, Some(Value::Number(bytes.end - bytes.start)))]
}

fn explicit(function: &Function, index: usize, bytes: &Range<u64>) -> Entries {
    let (parameter, kind) = (&function.parameters[index], value_kind(function, index));
    let (attributes, space) = (&parameter.attributes, address_space(parameter));
    let opencl = |property| opencl_property(function, index, property);
    let name = |text: Option<&str>| text.filter(|text| !text.is_empty()).map(|text| Value::Name(text.into()));
    let word = |text: Option<&str>| text.map(|text| Value::Word(text.into()));
    let flag =
        |wanted| opencl("type_qual")?.split(' ').any(|qualifier| qualifier == wanted).then_some(Value::Flag(true));
    let ir_name = Some(parameter.name.as_str()).filter(|name| !name.bytes().all(|byte| byte.is_ascii_digit()));
    let is_buffer = matches!(kind, ValueKind::GlobalBuffer | ValueKind::DynamicSharedPointer);
    let actual = attributes.is_read_only.then_some("read_only").or(attributes.is_write_only.then_some("write_only"));
    let entries = [
        (Key::Name, name(opencl("name").or(ir_name))),
        (Key::TypeName, name(opencl("type"))),
        (Key::ValueKind, Some(Value::Kind(kind))),
        (
            Key::AddressSpace,
            word(space.filter(|_| is_buffer).and_then(|space| SPACE_NAMES.get(space as usize).copied())),
        ),
        (Key::PointeeAlign, (space == Some(3)).then(|| Value::Number(attributes.alignment.unwrap_or(1)))),
        (
            Key::Access,
            word(opencl("access_qual").filter(|access| ["read_only", "write_only", "read_write"].contains(access))),
        ),
        (Key::ActualAccess, word(actual.filter(|_| attributes.noalias))),
        (Key::IsConst, flag("const")),
        (Key::IsRestrict, flag("restrict")),
        (Key::IsVolatile, flag("volatile")),
        (Key::IsPipe, flag("pipe")),
    ];
    place(bytes).into_iter().chain(entries).collect()
}

/// The explicit arguments, and then the hidden ones.
pub(super) fn arguments(function: &Function, segment: &Segment, header: &Header) -> Vec<Entries> {
    let given = segment.parameters.iter().enumerate().map(|(index, bytes)| explicit(function, index, bytes));
    let hidden =
        hidden_arguments(function, &header.target, header.code_object_version, header.printf_formats.is_some());
    let added = hidden.into_iter().map(|(bytes, hidden)| {
        let kind = (Key::ValueKind, Some(Value::Kind(ValueKind::Hidden(hidden))));
        place(&(segment.implicit + bytes.start..segment.implicit + bytes.end)).into_iter().chain([kind]).collect()
    });
    given.chain(added).collect()
}
