//! The text of a load or store, which the assembly reader then checks and gives its meaning.

use crate::code::Shape;
use crate::error::CodegenError;
use lanesmith_isa::{Features, Policy, Register, Statement, Target, Unit};

fn width(shape: &Shape, renamed: bool) -> String {
    let Shape { size, store, signed, .. } = *shape;
    let extends = size < 4 && !store;
    match (renamed, size) {
        (true, _) if extends => format!("{}{}", if signed { 'i' } else { 'u' }, 8 * size),
        (true, _) => format!("b{}", 8 * size),
        (false, 1 | 2) => {
            let sign = if store { "" } else { ["u", "s"][usize::from(signed)] };
            format!("{sign}{}", if size == 1 { "byte" } else { "short" })
        }
        (false, 4) => "dword".into(),
        (false, _) => format!("dwordx{}", size / 4),
    }
}

fn mnemonic(shape: &Shape, target: &Target) -> String {
    let (is_new, is_shared) = (target.has(Features::GFX11_UP), shape.unit == Unit::Shared);
    let unit = match shape.unit {
        Unit::Scalar => "s",
        Unit::Shared => "ds",
        Unit::Flat => "flat",
        _ => "global",
    };
    let verb = if is_shared && !is_new { ["read", "write"] } else { ["load", "store"] };
    let (verb, width) = (verb[usize::from(shape.store)], width(shape, is_new || is_shared));
    match shape.from_high {
        true if is_new && !is_shared => format!("{unit}_{verb}_d16_hi_{width}"),
        true => format!("{unit}_{verb}_{width}_d16_hi"),
        false => format!("{unit}_{verb}_{width}"),
    }
}

pub(super) fn statement(
    shape: &Shape,
    [base, index]: [Option<Register>; 2],
    data: Register,
    target: &Target,
) -> Result<Statement, CodegenError> {
    let name = |register: Option<Register>| register.map_or("off".into(), |register| register.to_string());
    let mut operands =
        if shape.store { vec![name(index), data.to_string()] } else { vec![data.to_string(), name(index)] };
    let mut offset = if shape.offset == 0 { String::new() } else { format!(" offset:{}", shape.offset) };
    match shape.unit {
        Unit::Scalar => {
            operands.insert(1, name(base));
            if index.is_none() {
                (operands[2], offset) = (format!("{:#x}", shape.offset), String::new());
            }
        }
        Unit::Global => operands.push(name(base)),
        _ => {}
    }
    let mut text = format!("{} {}{offset}", mnemonic(shape, target), operands.join(", "));
    if shape.volatile && shape.unit != Unit::Shared {
        text.extend(Policy::of_volatile(shape.store, target).modifiers().flat_map(|modifier| [" ", modifier]));
    }
    Statement::read(&text, target).map_err(|error| CodegenError::InvalidTransfer { text, reason: error.message })
}
