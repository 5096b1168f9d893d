//! The results that an instruction may give when an assumption about it is switched off.

use crate::{Assumption, Form, Traits, Ty};
use lanesmith_bits::{Format, Term, Word};

/// The new destination `value`, with the unconstrained `anything` in each bit that the assumption would have fixed.
pub(super) fn loosened<'p>(
    assumption: Assumption,
    form: &Form,
    sources: [Term<'p>; 3],
    value: Term<'p>,
    anything: Term<'p>,
) -> Term<'p> {
    let row = &form.opcode.row;
    let source = |index: usize| form.sources[index].read(sources[index], row.sources[index], row.is(Traits::MIXED));
    let (low, written) = form.destination.part.span();
    let result_width = row.result.map_or(0, Ty::width);
    let each_element = |width: u32, loosen: &dyn Fn(usize, Term<'p>, Term<'p>) -> Term<'p>| {
        (low..low + result_width).step_by(width as usize).enumerate().fold(value, |value, (index, at)| {
            value.with_field(at, loosen(index, value.field(at, width), anything.field(at, width)))
        })
    };
    let halves_are_sources = result_width == 16 * row.sources.len() as u32;
    match assumption {
        _ if written < result_width.min(32) || low + result_width > value.width() => anything,
        Assumption::NanPropagation => {
            let Some(format) = row.result.and_then(Ty::format).or(row.packs) else { return anything };
            each_element(format.width(), &|_, assumed, any| format.of(assumed).with_nan(format.of(any)).bits)
        }
        Assumption::UnsignedPackSaturates if halves_are_sources => {
            each_element(16, &|index, assumed, any| source(index).high(16).is_zero().select(assumed, any))
        }
        Assumption::NarrowConversionSaturates if halves_are_sources && row.sources[0].format().is_some() => {
            let signed = row.is(Traits::SIGNED_RESULT);
            each_element(16, &|index, assumed, any| {
                let number = row.sources[index].format().unwrap_or(Format::F32).of(source(index));
                let fits = number.to_int(32, true).equals(assumed.extend(32, signed)) & !number.is_nan();
                fits.select(assumed, any)
            })
        }
        // Rounding once and twice differ only where the f32 lies halfway between two f16 values.
        Assumption::MixRoundsTwice => {
            let [a, b, c] = [0, 1, 2].map(|index| Format::F32.of(source(index)));
            let single = a.fma(b, c);
            let [below, above] =
                [-1, 1].map(|step| Format::F32.of(single.bits + single.bits.of(step)).convert(Format::F16));
            let is_tie = !below.bits.equals(above.bits) & !below.is_nan() & !above.is_nan();
            each_element(16, &|_, rounded, any| is_tie.select(any, rounded))
        }
        _ => each_element(result_width, &|_, _, any| any),
    }
}
