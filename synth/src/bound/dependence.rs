//! The input bytes that a correct program must read, as pairs of examples show.

use crate::examples::{Example, Oracle};
use itertools::Itertools;
use lanesmith_bits::{Role, Sampler, Word};
use lanesmith_isa::{Modifiers, Part, Ty};

/// Bit `4 * r + b` is byte `b` of input `r`.
pub(super) type Bytes = u128;

/// Two inputs that differ only in `bytes` demand different results, so a correct program reads one of these bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Dependence {
    pub bytes: Bytes,
    pub output: usize,
    /// The bits of the output that differ.
    pub bits: u32,
}

/// The bytes of a register that a source reads.
pub(super) fn bytes_read(view: Modifiers, ty: Ty, mixed: bool) -> Bytes {
    let (low, width) = match view.part {
        _ if ty.is_packed() || ty.width() == 64 => (0, 32),
        Part::Whole if !mixed => (0, ty.width()),
        part => part.span(),
    };
    ((1 << (width / 8)) - 1) << (low / 8)
}

/// With more inputs than this, no dependence is claimed.
const MAX_INPUTS: usize = 32;
const TRIALS: usize = 12;

/// The dependences that show when one byte of an input variable is changed.
pub(super) fn dependences(oracle: &Oracle, examples: &[&Example]) -> Vec<Dependence> {
    let (mut sampler, mut found) = (Sampler::new(3), Vec::new());
    let variables = oracle
        .variables
        .iter()
        .enumerate()
        .filter(|(_, variable)| variable.has_role(Role::Input) && examples[0].inputs.len() <= MAX_INPUTS);
    for (index, variable) in variables {
        for (low, _) in (0..variable.width()).step_by(8).cartesian_product(0..TRIALS) {
            let (first, width) = (sampler.pick(examples), (variable.width() - low).min(8));
            let mut values = first.variables.clone();
            values[index] ^= (sampler.uniform(width) | sampler.uniform(1) << (width - 1)).max(1) << low;
            let Some(second) = oracle.example(values) else { continue };
            let differing = first
                .inputs
                .iter()
                .zip(&second.inputs)
                .flat_map(|(a, b)| (a ^ b).to_le_bytes())
                .positions(|byte| byte != 0);
            let bytes = differing.fold(0, |bytes: Bytes, position| bytes | 1 << position);
            let outputs = first.outputs.iter().zip(&second.outputs).map(|(a, b)| (a.0 ^ b.0) & a.1 & b.1).enumerate();
            found.extend(outputs.filter(|&(_, bits)| bits != 0).map(|(output, bits)| Dependence {
                bytes,
                output,
                bits,
            }));
        }
    }
    let merged = found
        .into_iter()
        .into_grouping_map_by(|dependence| (dependence.bytes, dependence.output))
        .fold(0, |bits, _, dependence| bits | dependence.bits);
    merged.into_iter().sorted().map(|((bytes, output), bits)| Dependence { bytes, output, bits }).collect()
}
