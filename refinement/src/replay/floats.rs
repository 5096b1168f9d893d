//! Gives each float that need not be the rounded one an error, so that the runs show how far a result may be off.

use super::interpreter::{Interpreter, certain};
use lanesmith_bits::{Bv, Format, Term, Word};
use lanesmith_ir::program::Flags;
use lanesmith_ir::{Element, Frame, Step, StepKind, intrinsic_stem};

/// The error in units of the last place, beside what `!fpmath` allows.
const ULPS: f64 = 16.0;
/// The intrinsics that round. The others give an operand, or a whole number.
const ROUNDING: [&str; 5] = ["fma", "fmuladd", "sqrt", "ldexp", "vector.reduce"];
type Function = fn(f64) -> f64;
const ELEMENTARY: [(&str, Function); 8] = [
    ("exp10", |value| 10f64.powf(value)),
    ("exp2", f64::exp2),
    ("exp", f64::exp),
    ("log2", f64::log2),
    ("log", f64::ln),
    ("log10", f64::log10),
    ("sin", f64::sin),
    ("cos", f64::cos),
];
const APPROXIMATE: [&str; 7] = ["rcp", "rsq", "sqrt", "exp2", "log", "sin", "cos"];

pub(super) fn as_number(format: Format, bits: Bv) -> f64 {
    let wide = if format == Format::F64 { bits } else { format.of(bits).convert(Format::F64).bits };
    f64::from_bits(wide.bits() as u64)
}

/// `None` if the IR leaves more open than the sign of a zero.
fn number_in(format: Format, element: Element<Term>) -> Option<f64> {
    let is_zero = element.bits.known().most() & !(1 << (format.width() - 1)) == 0 && element.poison.is_constant(0);
    certain(element).map(|bits| as_number(format, bits)).or(is_zero.then_some(0.0))
}

fn is_inexact(step: &Step) -> bool {
    let is_free = step.accuracy.flags.intersects(Flags::INEXACT | Flags::CONTRACT) || step.accuracy.ulps > 0.0;
    match step.kind {
        StepKind::Intrinsic(name) => match intrinsic_stem(name).strip_prefix("amdgcn.") {
            Some(name) => is_free || APPROXIMATE.iter().any(|start| name.starts_with(start)),
            None => {
                is_free && ROUNDING.into_iter().any(|start| name.starts_with(start))
                    || ELEMENTARY.iter().any(|(known, _)| *known == intrinsic_stem(name))
            }
        },
        StepKind::FloatArithmetic => is_free,
        _ => {
            is_free
                && step
                    .operand_types()
                    .next()
                    .and_then(|ty| ty.format())
                    .is_some_and(|from| Some(from) != step.ty.format())
        }
    }
}

impl<'p> Interpreter<'p, '_, '_> {
    /// A function of the C library, for which the IR sets no bound on the error.
    pub fn elementary(&self, step: &Step, frame: &mut Frame<'p, '_>) -> Option<Vec<Element<Term<'p>>>> {
        /// The error of an exponential grows with its operand.
        const MAX_OPERAND: f64 = 16.0;
        let (StepKind::Intrinsic(name), Some(Format::F32)) = (step.kind, step.ty.format()) else { return None };
        let &(name, function) = ELEMENTARY.iter().find(|(known, _)| *known == intrinsic_stem(name))?;
        let apply = |operand: Element<Term<'p>>| {
            let given = certain(operand)
                .map(|bits| as_number(Format::F32, bits))
                .filter(|given| name.starts_with("log") || given.abs() < MAX_OPERAND);
            let result = given.map(function).filter(|result| result.is_finite());
            result.map_or_else(
                || self.open(32),
                |result| Element::defined(operand.bits.of(Format::F32.encode(result) as i128)),
            )
        };
        Some(frame.operands(self.step).first()?.iter().copied().map(apply).collect())
    }

    pub fn blur(&mut self, step: &Step, frame: &mut Frame<'p, '_>, value: &mut [Element<Term<'p>>]) {
        let Some(format) = step.ty.format().filter(|_| is_inexact(step)) else { return };
        self.is_inexact = true;
        let (operands, reach) = (frame.operands(self.step), format.bias() as f64 / 2.0);
        let is_reduction = operands.iter().any(|operand| operand.len() > value.len());
        for (lane, element) in value.iter_mut().enumerate() {
            let given =
                operands.iter().zip(step.operand_types()).filter_map(|(operand, ty)| Some((operand, ty.format()?)));
            let given = given.flat_map(|(operand, format)| {
                operand
                    .iter()
                    .enumerate()
                    .filter(|(at, _)| is_reduction || *at == lane)
                    .map(move |(_, &element)| (element, format))
            });
            let numbers: Option<Vec<_>> = [(*element, format)]
                .into_iter()
                .chain(given)
                .map(|(element, format)| number_in(format, element))
                .collect();
            // Another order of the steps may overflow or underflow where this one does not.
            let Some(numbers) =
                numbers.filter(|all| all.iter().all(|&number| number == 0.0 || number.abs().log2().abs() < reach))
            else {
                element.bits = self.open(format.width()).bits;
                continue;
            };
            // A sum is as uncertain as its largest part, which is no smaller than its last.
            let (result, last) = (numbers[0], numbers[numbers.len() - 1]);
            let is_sum = !matches!(step.kind, StepKind::FloatArithmetic) || step.is_sum();
            let size = if is_reduction {
                numbers.iter().fold(0.0, |all, part| all + part.abs())
            } else {
                result.abs().max(if is_sum { last.abs() } else { 0.0 })
            };
            let share = match self.variant {
                0 => 0.0,
                1 => 1.0,
                2 => -1.0,
                _ => self.choices.pick(&[-1.0, -0.5, 0.5, 1.0]),
            };
            let ulps = if format.width() == 16 { ULPS / 4.0 } else { ULPS } + f64::from(step.accuracy.ulps);
            let error = share * ulps * size / f64::from(format.fraction_width()).exp2();
            if error != 0.0 {
                element.bits = element.bits.of(format.encode(result + error) as i128);
            }
        }
    }
}
