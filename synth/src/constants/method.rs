//! The methods that solve for holes, and which of them suit a form's responses.

use super::arithmetic::bottom_run;
use super::equation::{Equation, Filling, filled};
use super::response::{Response, SELECTORS};
use super::{fitting, reading, weights};
use crate::column::EXAMPLES;
use smallvec::{SmallVec, smallvec};

/// The sources that are holes, one bit for each.
pub(crate) type Holes = u8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Method {
    /// There is no hole.
    Direct,
    Offset,
    Mask,
    Factor,
    Selector,
    Bytes,
    /// One or two constants whose bits are moved, such as the table of a permute.
    Routed,
    /// Least squares, where the target is near the result for zero.
    NearSum,
    /// Least squares, where the goal is too narrow to show that, or an addend is a hole as well.
    AnySum,
    FactorAndAddend,
    Sparse,
    Least,
    Float,
}

pub(crate) fn sources_of(holes: Holes) -> impl Iterator<Item = usize> {
    (0..3).filter(move |source| holes >> source & 1 == 1)
}

/// Whether the demanded bits show that a sum is out of reach.
pub(crate) fn shows_reach(demanded: u32, reach: u32) -> bool {
    bottom_run(false, demanded) >= 4 * reach
}

impl Method {
    /// The methods for these holes, where the goal demands these bits.
    pub fn suited(responses: &[Response; 3], holes: Holes, demanded: u32) -> SmallVec<[Method; 3]> {
        let mut responses = sources_of(holes).map(|source| responses[source]);
        match (responses.next(), responses.next()) {
            (Some(Response::Offset { .. }), None) => smallvec![Method::Offset],
            (Some(Response::Bitwise), None) => smallvec![Method::Mask],
            (Some(Response::Factor), None) if demanded & 0xf == 0xf => smallvec![Method::Factor],
            (Some(Response::Factor), None) => smallvec![Method::Sparse, Method::Least],
            (Some(Response::Selector), None) => smallvec![Method::Selector],
            (Some(Response::Bytewise), None) => smallvec![Method::Bytes],
            (Some(Response::Routed), None | Some(Response::Routed)) => smallvec![Method::Routed],
            (Some(Response::Monotone), None) => smallvec![Method::Least, Method::Sparse],
            (Some(Response::Bounded { reach, .. }), None) if shows_reach(demanded, reach) => smallvec![Method::NearSum],
            (Some(Response::Bounded { .. }), None | Some(Response::Offset { .. })) => smallvec![Method::AnySum],
            (Some(Response::Factor), Some(Response::Offset { .. })) => smallvec![Method::FactorAndAddend],
            (Some(Response::Linear), None) => smallvec![Method::Float],
            _ => smallvec![],
        }
    }

    /// How many times fewer tuples the method gets, since it is slower or seldom succeeds.
    pub fn weight(self) -> u64 {
        match self {
            Method::Direct => 1,
            Method::Offset | Method::Mask => 4,
            Method::Selector => 8,
            Method::Factor | Method::Float => 16,
            Method::NearSum => 32,
            Method::Bytes => 128,
            Method::Routed | Method::FactorAndAddend | Method::Least => 256,
            Method::AnySum | Method::Sparse => 1024,
        }
    }

    /// Constants for the holes with which the form meets its goal on all examples.
    pub fn solve(self, equation: &Equation, responses: &[Response; 3], holes: Holes) -> Option<Filling> {
        let holes: SmallVec<[usize; 2]> = sources_of(holes).collect();
        let (hole, addend) = (*holes.first()?, holes.get(1).copied());
        let checked = |bits: u32| {
            let mut filling = filled(hole, bits);
            if let Some((addend, Response::Offset { base, falls })) = addend.map(|addend| (addend, responses[addend])) {
                let (mut sources, constant) = (equation.sources, [bits; EXAMPLES]);
                sources[hole] = &constant;
                filling[addend] = reading::offset(&Equation { sources, ..*equation }, addend, base, falls);
            }
            equation.checked(filling)
        };
        match (self, responses[hole]) {
            (Method::Offset, Response::Offset { base, falls }) => {
                checked(reading::offset(equation, hole, base, falls)?)
            }
            (Method::Mask, _) => reading::masks(equation, hole).into_iter().find_map(checked),
            (Method::Factor | Method::FactorAndAddend, _) => {
                checked(reading::factor(equation, hole, addend.is_some())?)
            }
            // The selector of zero comes first, so that a byte that does not matter reads nothing.
            (Method::Selector, _) => checked(reading::bytes::<16>(equation, hole, |index| (index + 12) % SELECTORS)?),
            (Method::Bytes, _) => checked(reading::bytes::<256>(equation, hole, |index| index)?),
            (Method::Routed, _) => equation.checked(reading::routed(equation, &holes)?),
            (Method::NearSum | Method::AnySum, Response::Bounded { shift, .. }) => {
                checked(sum(equation, hole, shift, addend.is_some())?)
            }
            (Method::Sparse, _) => checked(fitting::sparse(equation, hole)?),
            (Method::Least, _) => checked(fitting::least(equation, hole)?),
            (Method::Float, _) => {
                let nearest = reading::float(equation, hole)?;
                [0, 1, u32::MAX].into_iter().find_map(|step| checked(nearest.wrapping_add(step)))
            }
            _ => None,
        }
    }
}

/// The fields of a sum of products or of distances.
fn sum(equation: &Equation, hole: usize, shift: u32, has_addend: bool) -> Option<u32> {
    match weights::width(equation.form).filter(|_| !has_addend) {
        Some(width) => {
            equation.work.set(equation.work.get() + weights::WORK);
            weights::solve(width, equation.sources[1 - hole], equation.sources[2], equation.goal)
        }
        None => fitting::parity_allows(equation, hole, shift)
            .then(|| fitting::least_squares(equation, hole, shift, has_addend))?,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::column::{Column, Goal, each};
    use lanesmith_bits::{Sampler, Simd};
    use lanesmith_isa::{Form, Opcode, Target};
    use std::cell::Cell;

    /// Whether the methods find constants that do what these do, on operands within `operands` and in `demanded` bits.
    fn recovers(name: &str, constants: Filling, operands: u32, demanded: u32, sampler: &mut Sampler) -> bool {
        let form = &Form::plain(Opcode::named(name).unwrap(), &Target::new("gfx906", "").unwrap());
        let mut operand =
            |index: usize| if index.is_multiple_of(2) { sampler.value(32) } else { sampler.uniform(32) } as u32;
        let sources: [Column; 3] =
            constants.map(|bits| each(|index| if bits.is_some() { 0 } else { operand(index) & operands }));
        let (nothing, work) = (Goal { target: [0; EXAMPLES], care: [0; EXAMPLES] }, &Cell::new(0));
        let planted = Equation { simd: Simd::detect(), form, sources: sources.each_ref(), goal: &nothing, work };
        let goal =
            &Goal { target: planted.with_filling(constants).map(|bits| bits & demanded), care: [demanded; EXAMPLES] };
        let responses = [0, 1, 2].map(|source| Response::of(form, source));
        let holes = (0..3).map(|source| Holes::from(constants[source].is_some()) << source).sum();
        let equation = &Equation { goal, ..planted };
        Method::suited(&responses, holes, demanded)
            .into_iter()
            .any(|method| method.solve(equation, &responses, holes).is_some())
    }

    #[test]
    fn planted_constants_are_recovered() {
        let cases: [(&str, Holes); 19] = [
            ("v_sub_u32", 0b10),
            ("v_pk_sub_u16", 0b01),
            ("v_bfi_b32", 0b001),
            ("v_mul_lo_u32", 0b10),
            ("v_pk_mul_lo_u16", 0b10),
            ("v_mad_u32_u24", 0b110),
            ("v_mul_hi_u32", 0b10),
            ("v_perm_b32", 0b100),
            ("v_perm_b32", 0b011),
            ("v_alignbit_b32", 0b011),
            ("v_lerp_u8", 0b010),
            ("v_sad_u8", 0b010),
            ("v_sad_u8", 0b110),
            ("v_sad_hi_u8", 0b010),
            ("v_sad_u16", 0b010),
            ("v_msad_u8", 0b001),
            ("v_msad_u8", 0b010),
            ("v_dot4_i32_i8", 0b010),
            ("v_dot8_u32_u4", 0b010),
        ];
        let mut sampler = Sampler::new(9);
        let counts = cases.map(|(name, holes)| {
            let recovered = (0..20).filter(|_| {
                let constants = [0, 1, 2].map(|source| (holes >> source & 1 == 1).then(|| sampler.uniform(32) as u32));
                recovers(name, constants, u32::MAX, u32::MAX, &mut sampler)
            });
            (name, holes, recovered.count())
        });
        assert!(counts.iter().all(|&(.., count)| count >= 19), "{counts:?}");
    }

    #[test]
    fn factors_are_recovered_from_some_bits_and_as_floats() {
        let cases = [
            ("v_mul_u32_u24", 0x0020_4081, 0xf, 0x0101_0101),
            ("v_mul_lo_u32", 0x1020_4080, 0x0101_0101, 0xf000_0000),
            ("v_mul_u32_u24", 0xaaab, 0x3ff, 0xfffe_0000),
            ("v_mul_f16", 0x5c00, 0x3f80, 0xffff),
            ("v_pk_add_f16", 0xe408_e400, 0x67ff_67ff, u32::MAX),
            ("v_mul_f32", 0.3f32.to_bits(), 0x47ff_ffff, u32::MAX),
        ];
        for (name, constant, operands, demanded) in cases {
            assert!(
                recovers(name, filled(1, constant), operands, demanded, &mut Sampler::new(4)),
                "{name}: {constant:#x}"
            );
        }
    }
}
