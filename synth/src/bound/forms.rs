//! The forms and the inline constants of an opcode, of which a lower bound may leave none out.

use crate::space::variants;
use itertools::iproduct;
use lanesmith_bits::Lane;
use lanesmith_isa::{Form, Modifiers, Opcode, Part, Target, Traits};
use rustc_hash::FxHashSet;

/// The opcode's forms with each modifier that changes its result.
pub(super) fn forms(opcode: &'static Opcode, target: &Target) -> Vec<Form> {
    let row = &opcode.row;
    let scales = if opcode.mode(target).scales(row) { -1..3 } else { 0..1 };
    let tables = 0..=if row.is(Traits::TRUTH_TABLE) { 255 } else { 0 };
    iproduct!(variants(opcode, target), scales, tables)
        .map(|(form, scale, table)| Form { scale, table: form.table | table, ..form })
        .collect()
}

/// An inline constant, read through modifiers.
#[derive(Clone, Copy)]
pub(super) struct Inline {
    pub bits: u64,
    pub view: Modifiers,
    /// The value that the opcode sees.
    pub value: u64,
}

/// The inline constants of a source through each of its modifiers, one for each value and kind of encoding.
pub(super) fn inline_constants(plain: &Form, index: usize, views: &[Modifiers]) -> Vec<Inline> {
    let row = &plain.opcode.row;
    let (ty, mut inline, mut seen) = (row.sources[index], Vec::new(), FxHashSet::default());
    for &view in views.iter().filter(|_| row.immediate != Some(index)) {
        let mut form = *plain;
        form.sources[index] = view;
        for bits in form.constant_type(index).inline_constants() {
            let value = view.read(Lane::new(ty.width().max(32), bits), ty, row.is(Traits::MIXED)).bits();
            // A value that needs no modifier is never better for having one.
            let is_plain = view == Modifiers::default();
            if !seen.contains(&(value, true, false))
                && seen.insert((value, is_plain, view.sext || matches!(view.part, Part::Byte(_))))
            {
                inline.push(Inline { bits, view, value });
            }
        }
    }
    inline
}
