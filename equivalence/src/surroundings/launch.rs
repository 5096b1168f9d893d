//! Compares the descriptors of a kernel, and the registers that a function without one may use.

use super::inventory::Inventory;
use crate::objection::Objection;
use lanesmith_asm::{Descriptor, Field, Key};
use lanesmith_isa::Register;

/// The fields that only grant registers. Lint checks that the new ones are enough.
const COUNTS: [Field; 4] = [Field::NextFreeVgpr, Field::NextFreeSgpr, Field::AccumOffset, Field::ReserveVcc];
/// The symbols in which LLVM tells a function's callers its registers, in the order of [`Highest`].
const SYMBOLS: [&str; 4] = ["num_vgpr", "num_agpr", "numbered_sgpr", "uses_vcc"];

/// The highest vector, accumulation and scalar register, and word of VCC, each with its line.
pub(crate) type Highest = [Option<(Register, u32)>; 4];

/// `names_all` says whether lint sees every register that the kernel may touch.
pub(super) fn compare_descriptors(
    [old, new]: [&Descriptor; 2],
    inventory: &Inventory,
    index: usize,
    names_all: bool,
) -> Result<(), Objection> {
    let at = |field| [old, new].map(|descriptor| Some(descriptor.line_of(field)));
    let shown = |field: Field, descriptor: &Descriptor| descriptor.get(field).unwrap_or(0);
    for &field in Field::ALL.iter().filter(|&&field| field != Field::InstPrefSize) {
        let (name, [before, after]) = (field.name(), [old, new].map(|descriptor| shown(field, descriptor)));
        match COUNTS.contains(&field) {
            true => Objection::unless(before <= after || names_all, at(field), || {
                format!("`.amdhsa_{name}` has fallen, but a callee or an index may reach the registers that are gone")
            }),
            false => Objection::unless(before == after, at(field), || {
                format!("`.amdhsa_{name}` is {after}, and was {before}")
            }),
        }?;
    }
    let [before, after] = [old, new]
        .map(|descriptor| shown(Field::NextFreeVgpr, descriptor).saturating_sub(shown(Field::AccumOffset, descriptor)));
    Objection::unless(before <= after || names_all, at(Field::AccumOffset), || {
        "fewer accumulation registers are left, but a callee or an index may reach those that are gone".into()
    })?;
    let function = &inventory.file.functions[index];
    let items =
        function.launch.metadata.as_ref().and_then(|metadata| metadata.entries.number(Key::MaxFlatWorkgroupSize));
    let Some(items) = items.map(|items| items.clamp(1, 1024) as u32) else { return Ok(()) };
    let most = u32::from(function.target.vector_registers_for_group(items));
    // The answer stops at the 256 of one kind, and a group with one wave on each of four SIMDs can have both kinds.
    let is_bounded = most < 256 || items > 4 * function.target.wave_size();
    let [before, after] = [old, new].map(|descriptor| shown(Field::NextFreeVgpr, descriptor));
    Objection::unless(after <= before.max(most) || !is_bounded, at(Field::NextFreeVgpr), || {
        format!("a group of {items} work-items no longer fits, since it leaves each {most} vector registers")
    })
}

/// The line of a field that makes a float operation trap, so that even a dead one counts.
pub(super) fn enabled_trap(descriptor: &Descriptor) -> Option<u32> {
    use Field::*;
    let traps = [
        TrapInvalid,
        TrapDenormal,
        TrapDivideByZero,
        TrapOverflow,
        TrapUnderflow,
        TrapInexact,
        TrapIntegerDivideByZero,
    ];
    traps.into_iter().find(|&field| descriptor.get(field) == Some(1)).map(|field| descriptor.line_of(field))
}

pub(super) fn has_same_counts([old, new]: [&Descriptor; 2]) -> bool {
    COUNTS.iter().all(|&field| old.get(field) == new.get(field))
}

/// The count that a function states for itself, without those of its callees, and its line.
fn stated(inventory: &Inventory, name: &str, symbol: &str) -> Option<(u32, u32)> {
    // The symbols of a function that is not exported are local.
    let (value, line) =
        ["", ".L"].iter().find_map(|start| inventory.assignments.get(&format!("{start}{name}.{symbol}")))?.last()?;
    let count = value.as_ref().and_then(|value| value.evaluate(&inventory.file.listing.target, |_| Ok(0)).ok());
    Some((count.and_then(|count| count.try_into().ok()).unwrap_or(0), *line))
}

fn needed(highest: Option<(Register, u32)>) -> u32 {
    highest.map_or(0, |(register, _)| match register {
        _ if register.is_accumulator() => u32::from(register.index - Register::FIRST_ACCUMULATOR) + 1,
        _ if register.overlaps(Register::VCC.spanning(2)) => 1,
        _ => u32::from(register.index) + 1,
    })
}

/// Whoever calls or launches a function without a descriptor has allocated what the old one stated or used. Code that
/// neither a compiler wrote nor states anything is taken to get what it uses.
pub(super) fn compare_counts(
    inventories: &[Inventory; 2],
    name: &str,
    (is_compiled, names_all): (bool, bool),
    highest: &dyn Fn(usize) -> Highest,
) -> Result<(), Objection> {
    for (bank, (symbol, used)) in SYMBOLS.into_iter().zip(highest(1)).enumerate() {
        let both = inventories.each_ref().map(|inventory| stated(inventory, name, symbol));
        let [before, after] = both.map(|stated| stated.map_or(0, |(count, _)| count));
        Objection::unless(
            before <= after || names_all && needed(used) <= after,
            both.map(|stated| Some(stated?.1)),
            || format!("`{name}.{symbol}` no longer covers the function's registers"),
        )?;
        if let Some((register, line)) = used.filter(|_| is_compiled || both[0].is_some()) {
            let is_granted = needed(used) <= before || needed(used) <= needed(highest(0)[bank]);
            Objection::unless(is_granted, [None, Some(line)], || {
                format!("{register} lies beyond the registers that the old function's callers allocate")
            })?;
        }
    }
    Ok(())
}
