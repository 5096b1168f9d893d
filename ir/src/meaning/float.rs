//! The float operations, with the freedom that NaNs, denormal modes and fast-math flags give.

use super::{Element, Evaluator, any_poison};
use crate::function::{Arithmetic, Cast, Flags, Instruction, Literal, Operand, Operation, Source};
use lanesmith_bits::{Float, Format, Rounding, Term, Word};

type Number<'p> = Float<Term<'p>>;

impl<'p> Evaluator<'p, '_> {
    fn float_flags(&self, instruction: &Instruction) -> Flags {
        let implied = [
            ("no-nans-fp-math", Flags::NNAN),
            ("no-infs-fp-math", Flags::NINF),
            ("no-signed-zeros-fp-math", Flags::NSZ),
            ("unsafe-fp-math", Flags::INEXACT | Flags::CONTRACT),
        ];
        let present = implied.into_iter().filter(|(name, _)| self.function.attribute(name) == Some("true"));
        present.fold(instruction.flags, |flags, (_, flag)| flags | flag)
    }

    fn maybe_flushed(&self, value: Number<'p>) -> Number<'p> {
        let flushes = self.function.flushes_denormals(matches!(value.format, Format::F32 | Format::Bf16));
        if flushes { value.unless(self.choice("flush", 1), value.flushed()) } else { value }
    }

    /// The result of arithmetic, which may be flushed, or be any NaN that the operands allow.
    fn computed(&self, result: Number<'p>, operands: &[Number<'p>]) -> Number<'p> {
        let wanted = result.format.of(self.choice("nan", result.format.width()));
        self.maybe_flushed(result).propagating_nan(wanted, operands)
    }

    /// Runs `operation` on float operands under the instruction's fast-math flags.
    fn fast_math(
        &mut self,
        instruction: &Instruction,
        operands: &[Element<Term<'p>>],
        operation: impl FnOnce(&mut Self, &[Number<'p>]) -> Element<Term<'p>>,
    ) -> Element<Term<'p>> {
        let flags = self.float_flags(instruction);
        if flags.contains(Flags::INEXACT) {
            self.open_ended =
                Some(format!("the fast-math flags on line {} allow other results", instruction.place.line));
        }
        let like = operands[0].bits;
        let forbidden = |x: Number<'p>| {
            flags.guard(Flags::NNAN, like, || x.is_nan()) | flags.guard(Flags::NINF, like, || x.is_infinite())
        };
        let any_zero = |this: &Self, x: Number<'p>| match flags.contains(Flags::NSZ) {
            true => x.unless(x.is_zero(), x.with_sign(this.choice("zero sign", 1))),
            false => x,
        };
        let typed = operands.iter().zip(&instruction.operands);
        let floats: Vec<_> = typed.filter_map(|(x, operand)| Some(operand.ty.scalar()?.format()?.of(x.bits))).collect();
        let poison = floats.iter().fold(any_poison(like, operands), |poison, &x| poison | forbidden(x));
        let signless: Vec<_> = floats.iter().map(|&x| any_zero(self, x)).collect();
        let result = operation(self, &signless).poisoned_if(poison);
        match instruction.ty.scalar().and_then(|scalar| scalar.format()).map(|format| format.of(result.bits)) {
            Some(number) => Element { bits: any_zero(self, number).bits, poison: result.poison | forbidden(number) },
            None => result,
        }
    }

    /// The fast-math flags of a `select` speak only of the value that it picks.
    pub(super) fn selected(&mut self, instruction: &Instruction, picked: Element<Term<'p>>) -> Element<Term<'p>> {
        let flags = self.float_flags(instruction);
        let Some(number) =
            instruction.ty.scalar().and_then(|scalar| scalar.format()).map(|format| format.of(picked.bits))
        else {
            return picked;
        };
        let any_sign = flags.guard(Flags::NSZ, picked.bits, || number.is_zero() & self.choice("zero sign", 1));
        Element { bits: number.unless(any_sign, number.negated()).bits, poison: picked.poison }
            .poisoned_if(flags.guard(Flags::NNAN, picked.bits, || number.is_nan()))
            .poisoned_if(flags.guard(Flags::NINF, picked.bits, || number.is_infinite()))
    }

    /// The factors of an operand that may be fused into the sum that uses it.
    fn fusable(&self, instruction: &Instruction, operand: &Operand, lane: usize) -> Option<[Number<'p>; 2]> {
        let Source::Value(index) = operand.source else { return None };
        let producer = self.function.body.get(index.checked_sub(self.function.parameters.len())?)?;
        let both = self.float_flags(instruction) & self.float_flags(producer);
        if !both.contains(Flags::CONTRACT) || !matches!(producer.operation, Operation::Float(Arithmetic::Multiply)) {
            return None;
        }
        let format = producer.ty.scalar()?.format()?;
        let factor = |operand: &Operand| match &operand.source {
            Source::Value(index) => Some(self.values[*index][lane].bits),
            Source::Constant(literals) => match literals[lane % literals.len()] {
                Literal::Bits(bits) => Some(self.pool.constant(format.width(), bits)),
                _ => None,
            },
        };
        let factors = [factor(&producer.operands[0])?, factor(&producer.operands[1])?];
        Some(factors.map(|bits| self.maybe_flushed(format.of(bits))))
    }

    pub(super) fn float_lane(
        &mut self,
        instruction: &Instruction,
        lane: usize,
        operands: &[Element<Term<'p>>],
    ) -> Element<Term<'p>> {
        let scalar = instruction.ty.scalar().expect("the reader checks that a float operation gives scalars");
        let to = scalar.format().unwrap_or(Format::F32);
        if let Operation::Cast(Cast::IntToFloat { signed }) = instruction.operation {
            let a = operands[0];
            let negative = instruction.flags.guard(Flags::NNEG, a.bits, || a.bits.sign());
            return Element { bits: to.from_int(a.bits, signed).bits, poison: a.poison | negative };
        }
        self.fast_math(instruction, operands, |this, given| {
            if let Operation::Float(Arithmetic::Negate) = instruction.operation {
                return Element::defined(given[0].negated().bits);
            }
            let x: Vec<_> = given.iter().map(|&operand| this.maybe_flushed(operand)).collect();
            let result = match instruction.operation {
                Operation::FloatCompare(accepted) => return Element::defined(x[0].compare(x[1], accepted)),
                Operation::Cast(Cast::FloatToInt { signed }) => return to_int(given[0], scalar.width(), signed),
                Operation::Float(Arithmetic::Multiply) => x[0].times(x[1]),
                Operation::Float(Arithmetic::Divide) => x[0].over(x[1]),
                Operation::Float(op) => {
                    let second = |x: Number<'p>| if op == Arithmetic::Subtract { x.negated() } else { x };
                    let mut sum = x[0].plus(second(x[1]));
                    if let Some([a, b]) = this.fusable(instruction, &instruction.operands[0], lane) {
                        sum = sum.unless(this.choice("fuse", 1), a.fma(b, second(x[1])));
                    }
                    if let Some([a, b]) = this.fusable(instruction, &instruction.operands[1], lane) {
                        sum = sum.unless(this.choice("fuse", 1), second(a).fma(b, x[0]));
                    }
                    if this.float_flags(instruction).contains(Flags::CONTRACT) {
                        this.open_ended =
                            Some(format!("`contract` on line {} allows other fusions", instruction.place.line));
                    }
                    sum
                }
                _ => x[0].convert(to),
            };
            Element::defined(this.computed(result, given).bits)
        })
    }

    /// One lane of a float intrinsic that `intrinsic::shape` knows.
    pub(super) fn float_intrinsic(
        &mut self,
        name: &str,
        instruction: &Instruction,
        operands: &[Element<Term<'p>>],
    ) -> Element<Term<'p>> {
        let width = instruction.ty.scalar().map_or(0, |scalar| scalar.width());
        self.fast_math(instruction, operands, |this, given| {
            let x: Vec<_> = given.iter().map(|&operand| this.maybe_flushed(operand)).collect();
            let (a, b) = (x[0], x[x.len().min(2) - 1]);
            let nan = a.pattern(a.format.nan());
            let extreme = if name.starts_with("min") { Float::min } else { Float::max };
            let exact = |bits| Element::defined(bits);
            let result = match name {
                "fabs" => return exact(given[0].abs().bits),
                "copysign" => return exact(given[0].with_sign(given[1].sign()).bits),
                "arithmetic.fence" => return exact(given[0].bits),
                "is.fpclass" => return exact(given[0].is_in_class(operands[1].bits)),
                "fptosi.sat" | "fptoui.sat" => return exact(given[0].to_int(width, name == "fptosi.sat")),
                "lrint" | "llrint" | "lround" | "llround" => {
                    let whole =
                        if name.ends_with("rint") { a.round(Rounding::NearestEven) } else { round_half_away(a) };
                    let inside = to_int(whole, width, true);
                    return exact(inside.poison.select(this.choice("out of range", width), inside.bits));
                }
                "canonicalize" => {
                    let flushes = this.function.flushes_denormals(matches!(a.format, Format::F32 | Format::Bf16));
                    let wanted = a.format.of(this.choice("nan", width)).quieted();
                    return exact(if flushes { given[0].flushed() } else { a }.propagating_nan(wanted, given).bits);
                }
                "floor" => a.round(Rounding::Down),
                "ceil" => a.round(Rounding::Up),
                "trunc" => a.round(Rounding::TowardZero),
                "rint" | "nearbyint" | "roundeven" => a.round(Rounding::NearestEven),
                "round" => round_half_away(a),
                "sqrt" => a.sqrt(),
                "fma" => a.fma(b, x[2]),
                "fmuladd" => this.maybe_flushed(a.times(b)).plus(x[2]).unless(this.choice("fuse", 1), a.fma(b, x[2])),
                "ldexp" => a.scale(operands[1].bits.sext(operands[1].bits.width().max(32)).saturate(32, true)),
                "minimumnum" | "maximumnum" => extreme(a, b),
                "minimum" | "maximum" => extreme(a, b).unless(a.is_nan() | b.is_nan(), nan),
                // A signalling operand of `minnum` or `maxnum` may be ignored like a quiet one, or not.
                _ => extreme(a, b).unless(this.choice("signal", 1) & (a.is_signalling() | b.is_signalling()), nan),
            };
            exact(this.computed(result, given).bits)
        })
    }

    /// One lane of `llvm.frexp`: the fraction, then the exponent.
    pub(super) fn frexp(&mut self, value: Element<Term<'p>>, format: Format, width: u32) -> [Element<Term<'p>>; 2] {
        let x = self.maybe_flushed(format.of(value.bits));
        let ((fraction, exponent), special) = (x.frexp(), x.exponent().is(-1));
        let exponent = x.is_zero().select(exponent.of(0), exponent).sext(width.max(32)).low(width);
        let fraction = self.computed(fraction.unless(special | x.is_zero(), x), &[x]);
        [fraction.bits, special.select(self.choice("exponent", width), exponent)]
            .map(|bits| Element { bits, poison: value.poison })
    }
}

/// `fptosi` or `fptoui`, which are poison where the truncated value does not fit.
fn to_int<W: Word>(x: Float<W>, width: u32, signed: bool) -> Element<W> {
    let format = x.format;
    let limit = 2f64.powi(width as i32 - i32::from(signed));
    let number = |value: f64| x.pattern(format.encode(value));
    let above_least = match signed {
        false => number(-1.0).less(x),
        true if width <= format.fraction_width() + 1 => number(-limit - 1.0).less(x),
        // The next float below the limit is more than one away; a limit past the range is infinite.
        true => x.pattern((format.encode(-limit) + 1).min(format.encode(f64::NEG_INFINITY))).less(x),
    };
    // Out of range any bits will do, and these are what a conversion to a whole register gives.
    let register = if format == Format::F16 && width <= 16 { 16 } else { width.next_multiple_of(32) };
    let bits = x.to_int(register, signed).low(width);
    Element { bits, poison: !(above_least & x.less(number(limit))) }
}

fn round_half_away<W: Word>(x: Float<W>) -> Float<W> {
    let whole = x.round(Rounding::TowardZero);
    let half_or_more = x.plus(whole.negated()).abs().compare(x.pattern(x.format.power_of_two(-1)), 6);
    whole.plus(x.pattern(0).unless(half_or_more, x.pattern(x.format.power_of_two(0))).with_sign(x.sign()))
}
