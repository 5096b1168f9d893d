//! Rules out a dot product of bytes or nibbles with any constants. Partly known bits say nothing of a
//! sum of signed products, and Z3 is slow on it.

use crate::constants::weights::{REACH, SATURATED};
use itertools::Itertools;

/// One example: the sources, the wanted value and its demanded bits. A constant that is not chosen yet is `None`.
pub(super) struct Sample {
    pub sources: [Option<u32>; 3],
    pub value: u32,
    pub care: u32,
}

/// `width` is the width of each factor.
pub(super) fn is_ruled_out(width: u32, samples: &[Sample]) -> bool {
    is_out_of_reach(samples) || has_wrong_parity(width, samples)
}

/// With or without `clamp`, every result is within `REACH` of its addend.
fn is_out_of_reach(samples: &[Sample]) -> bool {
    let whole = samples.iter().filter(|sample| sample.care == u32::MAX);
    let offsets = whole.map(|sample| sample.value.wrapping_sub(sample.sources[2].unwrap_or(0)));
    offsets.tuple_windows().any(|(a, b)| (a.wrapping_sub(b) as i32).unsigned_abs() >= 2 * REACH)
}

/// Unless the result saturates, its lowest bit is linear in the lowest bits of the constants.
fn has_wrong_parity(width: u32, samples: &[Sample]) -> bool {
    let lowest_bits = u32::MAX / (u32::MAX >> (32 - width));
    let mut basis: Vec<u64> = Vec::new();
    for &Sample { sources: [a, b, addend], value, care } in samples {
        let Some(factors) = a.xor(b) else { return false };
        if care & 1 == 0 || SATURATED.iter().any(|limit| (limit ^ value) & care == 0) {
            continue;
        }
        // From the top, an equation holds the factor of each weight, the factor of a constant addend, and the sum.
        let sum = (value ^ addend.unwrap_or(0)) & 1;
        let equation = u64::from(factors & lowest_bits) << 2 | u64::from(addend.is_none()) << 1 | u64::from(sum);
        match basis.iter().fold(equation, |rest, known| rest.min(rest ^ known)) {
            0 => {}
            1 => return true,
            rest => basis.push(rest),
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::constants::weights;
    use crate::space::variants;
    use lanesmith_bits::{Sampler, Simd};
    use lanesmith_isa::{Opcode, Target};
    use lanesmith_simd::{Operands, Wanted, compute_coarsely};

    #[test]
    fn what_a_dot_product_gives_is_never_ruled_out_and_noise_is() {
        let (mut sampler, mut forms) = (Sampler::new(5), Vec::new());
        for target in ["gfx90a", "gfx1100"].map(|name| Target::new(name, "").unwrap()) {
            let opcodes = Opcode::all().iter().filter(|opcode| opcode.exists_on(&target));
            forms.extend(opcodes.flat_map(|opcode| variants(opcode, &target)));
        }
        let dots = forms.iter().filter_map(|form| Some((form, weights::width(form)?))).collect_vec();
        assert!(dots.len() > 20, "{}", dots.len());
        for (&(form, width), round) in dots.iter().cartesian_product(0..200) {
            let is_constant = |source: usize| round >> source & 1 == 1;
            let columns = [0, 1, 2].map(|source| {
                let constant = sampler.value(32);
                [(); 64].map(|()| if is_constant(source) { constant } else { sampler.value(32) } as u32)
            });
            let (mut results, operands) = ([0; 64], Operands::narrow(columns.each_ref().map(|column| &column[..])));
            compute_coarsely(Simd::detect(), form, Wanted::Low, &operands, &mut results);
            let sample = |index: usize, value: u32, care: u32| Sample {
                sources: [0, 1, 2].map(|source| (!is_constant(source)).then_some(columns[source][index])),
                value: value & care,
                care,
            };
            let care = if round & 8 == 0 { u32::MAX } else { sampler.value(32) as u32 };
            let samples = (0..64).map(|index| sample(index, results[index], care)).collect_vec();
            assert!(!is_ruled_out(width, &samples), "{} in round {round}", form.opcode.name);
            let noise = (0..64).map(|index| sample(index, sampler.uniform(32) as u32, u32::MAX)).collect_vec();
            assert!(is_out_of_reach(&noise));
            assert_eq!(has_wrong_parity(width, &noise), is_constant(0) != is_constant(1));
        }
    }
}
