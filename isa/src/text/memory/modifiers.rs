//! Reads the modifiers of a memory instruction.

use super::shape::Shape;
use crate::policy::HintNames;
use crate::text::error::{Parsed, invalid, unsupported};
use crate::text::operands::integer;
use crate::{AccessKind, BufferFormat, Features, Policy, Target, Unit};

/// The modifiers that the access itself does not hold, and the items that are operands.
#[derive(Default)]
pub(super) struct Modifiers<'t> {
    pub offsets: [Option<i64>; 2],
    pub has_index: bool,
    pub has_offset_register: bool,
    pub operands: Vec<&'t str>,
}

pub(super) fn read<'t>(shape: &mut Shape, items: &[&'t str], target: &Target) -> Parsed<Modifiers<'t>> {
    let (access, mut found) = (&mut shape.access, Modifiers::default());
    let names = match access.kind {
        AccessKind::Atomic(_) => HintNames::Atomic,
        _ if access.store => HintNames::Store,
        _ => HintNames::Load,
    };
    let is_typed = matches!(access.kind, AccessKind::Formatted { format: BufferFormat::Other, .. });
    let (mut typed, mut split_format) = (BufferFormat::Other, 0);
    for &item in items {
        let (key, value) = item.split_once(':').unwrap_or((item, ""));
        let number = |range: std::ops::Range<i64>| {
            integer(value)
                .filter(|number| range.contains(number))
                .ok_or_else(|| invalid(format!("`{item}` is out of range")))
        };
        match (key, shape.pair) {
            ("offset", None) => found.offsets[0] = Some(number(access.unit.offsets(target))?),
            ("offset0" | "offset1", Some(stride)) => {
                found.offsets[usize::from(key == "offset1")] = Some(number(0..256)? * stride);
            }
            ("offen", _) if access.unit == Unit::Buffer => found.has_offset_register = true,
            ("idxen", _) if access.unit == Unit::Buffer => found.has_index = true,
            ("format", _) if is_typed && value.starts_with('[') => typed = named_format(value, target)?,
            ("format", _) if is_typed => typed = BufferFormat::numbered(number(0..128)? as u32, target),
            ("dfmt" | "nfmt", _) if is_typed && target.has(Features::GFX8_9) => {
                split_format |= if key == "dfmt" { number(0..16)? } else { number(0..8)? << 4 };
                typed = BufferFormat::numbered(split_format as u32, target);
            }
            ("lds", _) if takes_lds(access.unit, target) && !access.store && access.kind == AccessKind::Plain => {
                access.kind = AccessKind::ToLds { offset: 0 };
            }
            ("addr64" | "lds" | "tfe" | "gds" | "swz", _) => {
                return Err(unsupported(format!("an access with `{key}`")));
            }
            _ => match Policy::read(item, access.unit, names, target) {
                Some(bits) => access.policy |= bits,
                None => found.operands.push(item),
            },
        }
    }
    if items.iter().any(|item| item.strip_prefix("no").is_some_and(|bit| items.contains(&bit))) {
        return Err(invalid("a cache bit is both set and cleared"));
    }
    let bypasses = items.iter().any(|item| item.ends_with("_BYPASS"));
    if !matches!(names, HintNames::Atomic)
        && access.policy.temporal_hint() == 3
        && bypasses != access.policy.is_system_scope()
    {
        return Err(invalid("this `th` does not go with this scope"));
    }
    if let (AccessKind::Formatted { format, .. }, true) = (&mut access.kind, is_typed) {
        *format = typed;
    }
    Ok(found)
}

fn takes_lds(unit: Unit, target: &Target) -> bool {
    let is_modifier =
        unit == Unit::Buffer || matches!(unit, Unit::Global | Unit::Scratch) && !target.has(Features::GFX940);
    is_modifier && target.has(Features::GFX8_TO_10)
}

/// A list such as `[BUF_FMT_32_32_FLOAT]` or `[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_UINT]`.
fn named_format(list: &str, target: &Target) -> Parsed<BufferFormat> {
    let (mut words, mut is_plain) = (0, false);
    for name in list.trim_matches(['[', ']']).split(',').map(str::trim) {
        let unified = name.strip_prefix("BUF_FMT_").filter(|_| target.has(Features::GFX10_UP));
        let fields = unified.or(name.strip_prefix("BUF_DATA_FORMAT_")).or(name.strip_prefix("BUF_NUM_FORMAT_"));
        for field in fields.ok_or_else(|| invalid(format!("`{name}` is not a format")))?.split('_') {
            words += usize::from(field == "32");
            is_plain |= ["UINT", "SINT", "FLOAT"].contains(&field);
        }
    }
    Ok(if is_plain && (1..=4).contains(&words) { BufferFormat::Words(words as u8) } else { BufferFormat::Other })
}
