//! How the result of a form follows one of its sources, as found by running its meaning on trial operands.

use super::arithmetic::{difference, low_bits, product};
use super::equation::Equation;
use super::floats::{real, splat};
use crate::column::{Column, EXAMPLES, Goal, any, each, ever, noise};
use lanesmith_bits::Simd;
use lanesmith_isa::{Form, Traits, Ty};
use std::cell::Cell;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Response {
    /// Each bit of the result follows the same bit of the source.
    Bitwise,
    /// Each bit of the result follows one bit of the source, which the other operands choose.
    Routed,
    /// The result is the source or another operand.
    Selected,
    /// The result rises or falls with the source, one for one. At `base` it does not saturate.
    Offset {
        base: u32,
        falls: bool,
    },
    /// The result rises with the source, by a step that the other operands give.
    Factor,
    /// Each byte of the source picks the same byte of the result, from a few.
    Selector,
    /// Each byte of the result follows the same byte of the source.
    Bytewise,
    /// The result never falls as the source rises.
    Monotone,
    /// The source moves the result by less than `reach`, and leaves its lowest `shift` bits alone.
    Bounded {
        reach: u32,
        shift: u32,
    },
    /// The result is a float on a straight line in the source.
    Linear,
    Opaque,
}

/// The bytes that a selector tells apart lie below this.
pub(crate) const SELECTORS: u32 = 14;

impl Response {
    pub fn of(form: &Form, source: usize) -> Self {
        let row = &form.opcode.row;
        let Some(result) = row.result.filter(|_| source < row.sources.len() && !row.is(Traits::TRUTH_TABLE)) else {
            return Response::Opaque;
        };
        let probe = Probe { form, source, mask: low_bits(result.width()) };
        if row.involves_floats() {
            return if probe.is_linear(result) { Response::Linear } else { Response::Opaque };
        }
        let tests: [&dyn Fn() -> Option<Response>; 7] = [
            &|| probe.wiring(),
            &|| probe.is_selected().then_some(Response::Selected),
            &|| probe.offset(),
            &|| probe.is_factor().then_some(Response::Factor),
            &|| probe.bytewise(),
            &|| probe.is_monotone().then_some(Response::Monotone),
            &|| probe.bounded(),
        ];
        tests.into_iter().find_map(|test| test()).unwrap_or(Response::Opaque)
    }
}

struct Probe<'a> {
    form: &'a Form,
    source: usize,
    /// The bits of the result.
    mask: u32,
}

const ANY: u32 = u32::MAX;

fn all(holds: impl FnMut(usize) -> bool) -> bool {
    (0..EXAMPLES).all(holds)
}

/// Noise within `bits`.
fn trial(salt: u32, bits: u32) -> Column {
    noise(salt).map(|word| word & bits)
}

impl Probe<'_> {
    fn run(&self, sources: [Column; 3], operand: &Column) -> Column {
        let (goal, work) = (&Goal { target: *operand, care: *operand }, &Cell::new(0));
        let equation = Equation { simd: Simd::detect(), form: self.form, sources: sources.each_ref(), goal, work };
        equation.with_operand(self.source, operand).map(|word| word & self.mask)
    }

    /// The results for an operand, where the others are noise within `others`.
    fn on(&self, others: u32, operand: Column) -> Column {
        self.run([1, 2, 3].map(|salt| trial(salt, others)), &operand)
    }

    fn at(&self, others: u32, constant: u32) -> Column {
        self.on(others, [constant; EXAMPLES])
    }

    fn is_packed(&self) -> bool {
        self.form.opcode.row.is_lanewise()
    }

    /// These bits in each element.
    fn each_element(&self, bits: u32) -> u32 {
        if self.is_packed() { bits * 0x1_0001 } else { bits }
    }

    fn wiring(&self) -> Option<Response> {
        let (whole, part) = (noise(4), noise(5));
        let (mut is_in_place, mut moves) = (true, 0);
        for others in [ANY, 0x0707_0707] {
            let (zero, ones) = (self.at(others, 0), self.at(others, ANY));
            let [both, first, second] = [whole, each(|at| whole[at] & part[at]), each(|at| whole[at] & !part[at])]
                .map(|operand| self.on(others, operand))
                .map(|results| each(|at| results[at] ^ zero[at]));
            all(|at| first[at] & second[at] == 0 && first[at] | second[at] == both[at]).then_some(())?;
            is_in_place &= all(|at| both[at] == whole[at] & (zero[at] ^ ones[at]));
            moves |= any(both);
        }
        Some(match moves {
            0 => Response::Opaque,
            _ if is_in_place => Response::Bitwise,
            _ => Response::Routed,
        })
    }

    fn is_selected(&self) -> bool {
        let (results, operands) = (self.on(ANY, noise(4)), [1, 2, 3, 4].map(noise));
        let element = if self.is_packed() { 0xffff } else { self.mask };
        all(|at| operands.iter().any(|operand| (operand[at] ^ results[at]) & element == 0))
    }

    fn offset(&self) -> Option<Response> {
        let (others, steps) = (self.each_element(0x3f), trial(4, 0x3fff_3fff));
        let minus = |a, b| difference(self.is_packed(), a, b);
        [0, ANY].into_iter().flat_map(|base| [(base, false), (base, true)]).find_map(|(base, falls)| {
            // A large operand keeps a saturating difference from its floor.
            let sources =
                [1, 2, 3].map(|salt| trial(salt, others).map(|word| if falls { word | 0x4000_4000 } else { word }));
            let operand = steps.map(|step| step ^ base);
            let (from, to) = (self.run(sources, &[base; EXAMPLES]), self.run(sources, &operand));
            let moved = |at: usize| if falls { minus(from[at], to[at]) } else { minus(to[at], from[at]) };
            all(|at| (moved(at) ^ minus(operand[at], base)) & self.mask == 0)
                .then_some(Response::Offset { base, falls })
        })
    }

    fn is_factor(&self) -> bool {
        let (others, is_packed) = (self.each_element(0x3f), self.is_packed());
        let is_narrow = is_packed || self.form.opcode.row.sources[self.source].width() == 16;
        let factor = if is_narrow { self.each_element(0x135) } else { 0x1_0135 };
        let [zero, one, many] = [0, self.each_element(1), factor].map(|constant| self.at(others, constant));
        let rise = |to: &Column, at: usize| difference(is_packed, to[at], zero[at]);
        one != zero && all(|at| (product(is_packed, factor, rise(&one, at)) ^ rise(&many, at)) & self.mask == 0)
    }

    fn bytewise(&self) -> Option<Response> {
        let operand = trial(4, 0x8f8f_8f8f);
        let results = self.on(ANY, operand);
        let stays_in_byte = |byte: u32| {
            let changed = self.on(ANY, operand.map(|word| word ^ 0x85 << (8 * byte)));
            let moved = ever(|at| changed[at] ^ results[at]);
            moved != 0 && moved & !(0xff << (8 * byte)) == 0
        };
        (0..4).all(stays_in_byte).then(|| {
            let beyond = noise(5).map(|word| word | 0x1010_1010);
            match self.on(ANY, beyond) == self.at(ANY, (SELECTORS - 1) * 0x0101_0101) {
                true => Response::Selector,
                false => Response::Bytewise,
            }
        })
    }

    fn is_monotone(&self) -> bool {
        let (lesser, more) = (trial(4, 0x3f_ffff), trial(5, 0x3f_ffff));
        let [low, high] = [lesser, each(|at| lesser[at] + more[at])].map(|operand| self.on(0x7f_ffff, operand));
        low.iter().zip(high).filter(|(low, high)| *low < high).count() > EXAMPLES / 2 && all(|at| low[at] <= high[at])
    }

    fn bounded(&self) -> Option<Response> {
        const MAX_REACH: u32 = 1 << 20;
        let others = 0x7fff_ffff;
        let (zero, moved) = (self.at(others, 0), self.on(others, noise(4)));
        let distances = ever(|at| (moved[at].wrapping_sub(zero[at]) as i32).unsigned_abs());
        // The trial operands do not reach the extremes.
        let (reach, shift) = (distances.checked_next_power_of_two()?.checked_mul(4)?, distances.trailing_zeros());
        let is_wide = self.mask == ANY && self.form.opcode.row.sources.len() == 3;
        (is_wide && distances != 0 && reach >> shift <= MAX_REACH).then_some(Response::Bounded { reach, shift })
    }

    fn is_linear(&self, result: Ty) -> bool {
        let types = self.form.opcode.row.sources;
        let Some(format) = result.format().filter(|_| types[self.source].format().is_some() && types.len() > 1) else {
            return false;
        };
        let others = [0, 1, 2].map(|at: usize| types[at.min(types.len() - 1)]);
        let others = others.map(|ty| [if ty.format().is_some() { splat(ty, 1.5) } else { 0x3434_3434 }; EXAMPLES]);
        let operand = each(|at| splat(types[self.source], f64::from(1 << (at % 3))));
        let results = self.run(others, &operand);
        let [one, two, four] = [0, 1, 2].map(|at| real(format, results[at] & low_bits(format.width())));
        one != two && four - two == 2.0 * (two - one)
    }
}

#[cfg(test)]
mod tests {
    use super::{Response::*, *};
    use lanesmith_isa::{Opcode, Target};

    #[test]
    fn probing_shows_what_each_source_does() {
        let (sum, target) = (Offset { base: 0, falls: false }, Target::new("gfx906", "").unwrap());
        let distance = Bounded { reach: 4096, shift: 0 };
        let cases = [
            ("v_and_or_b32", [Bitwise, Bitwise, Bitwise]),
            ("v_perm_b32", [Routed, Routed, Selector]),
            ("v_med3_i16", [Selected, Selected, Selected]),
            ("v_sub_u32", [sum, Offset { base: 0, falls: true }, Opaque]),
            ("v_pk_mad_u16", [Factor, Factor, sum]),
            ("v_mul_hi_u32", [Monotone, Monotone, Opaque]),
            ("v_sad_u8", [distance, distance, sum]),
            ("v_fma_f32", [Linear, Linear, Linear]),
            ("v_pk_mul_f16", [Linear, Linear, Opaque]),
            ("v_max_f32", [Opaque, Opaque, Opaque]),
        ];
        for (name, expected) in cases {
            let form = Form::plain(Opcode::named(name).unwrap(), &target);
            assert_eq!([0, 1, 2].map(|source| Response::of(&form, source)), expected, "{name}");
        }
    }
}
