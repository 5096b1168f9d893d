//! The float operations, with the freedom that NaNs, denormal modes and fast-math flags give.

use super::element::{Element, any_poison};
use super::evaluator::Evaluator;
use crate::function::freedoms::is_product;
use crate::function::operation::{Arithmetic, Cast, Instruction, Literal, Operand, Operation, Source};
use crate::program::Flags;
use lanesmith_bits::{Bv, Float, Format, Rounding, Term, Word};

type Number<'p> = Float<Term<'p>>;

impl<'p, 'f> Evaluator<'p, 'f> {
    fn float_flags(&self, instruction: &Instruction) -> Flags {
        instruction.flags | self.implied_flags
    }

    /// `"denormal-fp-math-f32"` applies to `float` alone, and not to `bfloat`.
    fn flushes(&self, format: Format) -> bool {
        self.function.flushes_denormals(format == Format::F32)
    }

    /// Reads an operand of arithmetic. In a mode that flushes, a denormal must count as zero.
    fn read(&mut self, operand: Number<'p>) -> Number<'p> {
        self.has_read_mode = true;
        if self.flushes(operand.format) { operand.flushed() } else { operand }
    }

    /// Gives a result of arithmetic. In a mode that flushes, a tiny result may become zero.
    fn rounded(&self, kept: Number<'p>, flushed: impl FnOnce() -> Number<'p>) -> Number<'p> {
        if self.flushes(kept.format) { kept.unless(self.choice("flush", 1), flushed()) } else { kept }
    }

    fn sum(&self, a: Number<'p>, b: Number<'p>) -> Number<'p> {
        self.rounded(a.plus(b), || a.plus(b).flushed())
    }

    fn product(&self, a: Number<'p>, b: Number<'p>) -> Number<'p> {
        self.rounded(a.times(b), || a.times_flushing(b))
    }

    fn fused(&self, a: Number<'p>, b: Number<'p>, c: Number<'p>) -> Number<'p> {
        self.rounded(a.fma(b, c), || a.fma_flushing(b, c))
    }

    fn maybe_fused(&self, unfused: Number<'p>, [a, b, c]: [Number<'p>; 3]) -> Number<'p> {
        // The backend takes the choices called "fuse", and no instruction fuses a bfloat.
        let name = if a.format == Format::Bf16 { "fuse bfloat" } else { "fuse" };
        unfused.unless(self.choice(name, 1), self.fused(a, b, c))
    }

    /// The result with any NaN that the operands allow.
    fn with_any_nan(&self, result: Number<'p>, operands: &[Number<'p>]) -> Number<'p> {
        result.propagating_nan(result.format.of(self.choice("nan", result.format.width())), operands)
    }

    /// A zero may change its sign under `nsz`. With the choice clear, the term is that of the plain operation.
    fn with_any_zero(&self, value: Number<'p>, flags: Flags) -> Number<'p> {
        match flags.contains(Flags::NSZ) {
            true => value.unless(self.choice("zero sign", 1), value.with_sign(value.sign() ^ value.is_zero())),
            false => value,
        }
    }

    fn definition_of(&self, operand: &Operand) -> Option<&'f Instruction> {
        let Source::Value(index) = operand.source else { return None };
        self.producer(index)
    }

    /// Whether float arithmetic gave the value, with at most its sign changed or its lanes moved since.
    fn is_computed(&self, operand: &Operand, depth: u32) -> bool {
        let Some(producer) = self.definition_of(operand).filter(|_| depth > 0) else { return false };
        let all = |operands: &[Operand]| {
            operands.iter().all(|operand| is_quiet_constant(operand) || self.is_computed(operand, depth - 1))
        };
        let moves_bits = |name: &str| {
            ["fabs", "copysign", "arithmetic.fence", "amdgcn.readfirstlane"].iter().any(|stem| name.starts_with(stem))
        };
        match &producer.operation {
            Operation::Float(Arithmetic::Negate) | Operation::ExtractElement => all(&producer.operands[..1]),
            Operation::Intrinsic(name) if moves_bits(name) => all(&producer.operands[..1]),
            Operation::InsertElement | Operation::Shuffle => all(&producer.operands[..2]),
            Operation::Select => all(&producer.operands[1..]),
            Operation::Float(_) | Operation::Intrinsic(_) | Operation::Cast(_) => true,
            _ => false,
        }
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
        let typed = operands.iter().zip(&instruction.operands);
        let floats: Vec<_> = typed.filter_map(|(x, operand)| Some(operand.ty.format()?.of(x.bits))).collect();
        let poison = floats.iter().fold(any_poison(like, operands), |poison, &x| poison | forbidden(x));
        let signless: Vec<_> = floats.iter().map(|&x| self.with_any_zero(x, flags)).collect();
        let result = operation(self, &signless).poisoned_if(poison);
        match instruction.ty.format().map(|format| format.of(result.bits)) {
            Some(number) => {
                Element { bits: self.with_any_zero(number, flags).bits, poison: result.poison | forbidden(number) }
            }
            None => result,
        }
    }

    /// The fast-math flags of a `select` apply only to the chosen value.
    pub(super) fn selected(&mut self, instruction: &Instruction, chosen: Element<Term<'p>>) -> Element<Term<'p>> {
        let flags = self.float_flags(instruction);
        let Some(number) = instruction.ty.format().map(|format| format.of(chosen.bits)) else {
            return chosen;
        };
        Element { bits: self.with_any_zero(number, flags).bits, poison: chosen.poison }
            .poisoned_if(flags.guard(Flags::NNAN, chosen.bits, || number.is_nan()))
            .poisoned_if(flags.guard(Flags::NINF, chosen.bits, || number.is_infinite()))
    }

    /// The factors of an operand that may be fused into the sum that uses it.
    fn fusable(&self, sum: &Instruction, operand: &Operand, lane: usize) -> Option<[Number<'p>; 2]> {
        // A frozen product that is not poison is the product, and one that is may be any value.
        let thawed = |operand| match self.definition_of(operand)? {
            Instruction { operation: Operation::Freeze, operands, .. } => self.definition_of(&operands[0]),
            producer => Some(producer),
        };
        let mut producer = thawed(operand)?;
        let is_negated = matches!(producer.operation, Operation::Float(Arithmetic::Negate));
        if is_negated {
            producer = thawed(&producer.operands[0])?;
        }
        let both = self.float_flags(sum) & self.float_flags(producer);
        if !both.contains(Flags::CONTRACT) || !is_product(producer) {
            return None;
        }
        let format = producer.ty.format()?;
        let factor = |operand: &Operand| match &operand.source {
            Source::Value(index) => Some(format.of(self.values[*index][lane].bits)),
            Source::Constant(literals) => match literals[lane % literals.len()] {
                Literal::Bits(bits) => Some(format.of(self.pool.constant(format.width(), bits))),
                _ => None,
            },
        };
        let (a, mut b) = (factor(&producer.operands[0])?, factor(&producer.operands[1])?);
        if matches!(producer.operation, Operation::Float(Arithmetic::Add)) {
            b = b.pattern(format.power_of_two(1));
        }
        Some([a, if is_negated { b.negated() } else { b }])
    }

    /// `fadd` or `fsub`, into which either operand may be fused.
    fn contracted(&mut self, instruction: &Instruction, lane: usize, given: &[Number<'p>]) -> Number<'p> {
        let subtracts = matches!(instruction.operation, Operation::Float(Arithmetic::Subtract));
        let signed = |index: usize, x: Number<'p>| if subtracts && index == 1 { x.negated() } else { x };
        let summands = [0, 1].map(|index| self.read(signed(index, given[index])));
        let mut sum = self.sum(summands[0], summands[1]);
        for (index, operand) in instruction.operands.iter().enumerate() {
            if let Some([a, b]) = self.fusable(instruction, operand, lane) {
                let operands = [self.read(signed(index, a)), self.read(b), summands[1 - index]];
                sum = self.maybe_fused(sum, operands);
            }
        }
        sum
    }

    pub(super) fn float_lane(
        &mut self,
        instruction: &Instruction,
        lane: usize,
        operands: &[Element<Term<'p>>],
    ) -> Element<Term<'p>> {
        let scalar = instruction.ty.scalar().expect("the view checks that a float operation gives scalars");
        let to = scalar.format().unwrap_or(Format::F32);
        if let Operation::Cast(Cast::IntToFloat { signed }) = instruction.operation {
            let a = operands[0];
            let negative = instruction.flags.guard(Flags::NNEG, a.bits, || a.bits.sign());
            self.has_read_mode = true;
            // A conversion takes no `nsz`, but has that of the function's attribute.
            let number = self.with_any_zero(to.from_int(a.bits, signed), self.float_flags(instruction));
            return Element { bits: number.bits, poison: a.poison | negative };
        }
        let absorbs = match instruction.operation {
            Operation::Float(arithmetic) => arithmetic != Arithmetic::Negate,
            _ => matches!(instruction.operation, Operation::Cast(Cast::FloatResize)),
        };
        let is_intermediate = |operand: &Operand| {
            self.definition_of(operand).is_some_and(|producer| !matches!(producer.operation, Operation::Load { .. }))
        };
        if absorbs
            && self.float_flags(instruction).contains(Flags::CONTRACT)
            && instruction.operands.iter().any(is_intermediate)
        {
            self.open_ended = Some(format!("`contract` on line {} allows other fusions", instruction.place.line));
        }
        self.fast_math(instruction, operands, |this, given| {
            let result = match instruction.operation {
                Operation::Float(Arithmetic::Negate) => return Element::defined(given[0].negated().bits),
                Operation::Cast(Cast::FloatToInt { signed }) => return to_int(given[0], scalar.width(), signed),
                Operation::Float(Arithmetic::Add | Arithmetic::Subtract) => this.contracted(instruction, lane, given),
                _ => {
                    let (a, b) = (this.read(given[0]), this.read(given[given.len() - 1]));
                    match instruction.operation {
                        Operation::FloatCompare(accepted) => return Element::defined(a.compare(b, accepted)),
                        Operation::Float(Arithmetic::Multiply) => this.product(a, b),
                        Operation::Float(_) => this.rounded(a.over(b), || a.over_flushing(b)),
                        _ => this.rounded(a.convert(to), || a.convert_flushing(to)),
                    }
                }
            };
            Element::defined(this.with_any_nan(result, given).bits)
        })
    }

    /// One lane of a float intrinsic that `intrinsic::shape` knows.
    pub(super) fn float_intrinsic(
        &mut self,
        name: &str,
        instruction: &Instruction,
        operands: &[Element<Term<'p>>],
    ) -> Element<Term<'p>> {
        let width = instruction.ty.element_width();
        self.fast_math(instruction, operands, |this, given| {
            Element::defined(match name {
                "fabs" => given[0].abs().bits,
                "copysign" => given[0].with_sign(given[1].sign()).bits,
                "arithmetic.fence" => given[0].bits,
                "is.fpclass" => this.is_in_class(given[0], operands[1].bits),
                "fptosi.sat" | "fptoui.sat" => given[0].to_int(width, name == "fptosi.sat"),
                "lrint" | "llrint" | "lround" | "llround" => {
                    let a = this.read(given[0]);
                    let whole =
                        if name.ends_with("rint") { a.round(Rounding::NearestEven) } else { round_half_away(a) };
                    let inside = to_int(whole, width, true);
                    inside.poison.select(this.choice("out of range", width), inside.bits)
                }
                "canonicalize" => this.canonical(given[0], &instruction.operands[0]).bits,
                _ => {
                    let result = this.arithmetic(name, given, operands[operands.len() - 1].bits);
                    this.with_any_nan(result, given).bits
                }
            })
        })
    }

    /// `llvm.canonicalize` is a product with one that quiets a NaN. The language reference lets it be left out after
    /// arithmetic, whose NaN may have stayed signalling.
    fn canonical(&mut self, value: Number<'p>, operand: &Operand) -> Number<'p> {
        const MAX_MOVES: u32 = 6;
        let product = self.read(value).times(value.pattern(value.format.power_of_two(0)));
        let wanted = value.format.of(self.choice("nan", value.format.width()));
        product.propagating_nan(if self.is_computed(operand, MAX_MOVES) { wanted } else { wanted.quieted() }, &[value])
    }

    /// `last` is the last operand, which for `ldexp` is no float.
    fn arithmetic(&mut self, name: &str, given: &[Number<'p>], last: Term<'p>) -> Number<'p> {
        let x: Vec<_> = given.iter().map(|&operand| self.read(operand)).collect();
        let (a, b) = (x[0], x[x.len().min(2) - 1]);
        let nan = a.pattern(a.format.nan());
        let extreme = if name.starts_with("min") { Float::min } else { Float::max };
        match name {
            "floor" => a.round(Rounding::Down),
            "ceil" => a.round(Rounding::Up),
            "trunc" => a.round(Rounding::TowardZero),
            "rint" | "nearbyint" | "roundeven" => a.round(Rounding::NearestEven),
            "round" => round_half_away(a),
            "sqrt" => a.sqrt(),
            "fma" => self.fused(a, b, x[2]),
            "fmuladd" => self.maybe_fused(self.sum(self.product(a, b), x[2]), [a, b, x[2]]),
            "ldexp" => {
                let exponent = last.sext(last.width().max(32)).saturate(32, true);
                self.rounded(a.scale(exponent), || a.scale_flushing(exponent))
            }
            "minimumnum" | "maximumnum" => extreme(a, b),
            "minimum" | "maximum" => extreme(a, b).unless(a.is_nan() | b.is_nan(), nan),
            // A signalling operand of `minnum` or `maxnum` may be ignored like a quiet one, or not.
            _ => extreme(a, b).unless(self.choice("signal", 1) & (a.is_signalling() | b.is_signalling()), nan),
        }
    }

    fn is_in_class(&mut self, value: Number<'p>, classes: Term<'p>) -> Term<'p> {
        let bits = if value.format == Format::Bf16 { value.bits.concat(value.bits.of(0)) } else { value.bits };
        self.host.preferred_intrinsic("class", &[bits, classes], 1).unwrap_or_else(|| value.is_in_class(classes))
    }

    /// The fraction and the exponent of `llvm.frexp`, if the host prefers the target's intrinsics.
    fn preferred_frexp(&mut self, value: Term<'p>, format: Format, width: u32) -> Option<[Term<'p>; 2]> {
        let (name, size) = if format == Format::F16 { ("frexp.exp.i16", 16) } else { ("frexp.exp.i32", 32) };
        let exponent = (format != Format::Bf16).then(|| self.host.preferred_intrinsic(name, &[value], size))??;
        let fraction = self.host.preferred_intrinsic("frexp.mant", &[value], format.width())?;
        Some([fraction, exponent.sext(width.max(size)).low(width)])
    }

    /// One lane of `llvm.frexp`: the fraction, then the exponent.
    pub(super) fn frexp(&mut self, value: Element<Term<'p>>, format: Format, width: u32) -> [Element<Term<'p>>; 2] {
        let x = self.read(format.of(value.bits));
        if let Some(parts) = self.preferred_frexp(value.bits, format, width) {
            return parts.map(|bits| Element { bits, poison: value.poison });
        }
        let ((fraction, exponent), special) = (x.frexp(), x.exponent().is(-1));
        let exponent = x.is_zero().select(exponent.of(0), exponent).sext(width.max(32)).low(width);
        let fraction = self.with_any_nan(fraction.unless(special | x.is_zero(), x), &[x]);
        [fraction.bits, special.select(self.choice("exponent", width), exponent)]
            .map(|bits| Element { bits, poison: value.poison })
    }
}

fn is_quiet_constant(operand: &Operand) -> bool {
    let (Source::Constant(literals), Some(format)) = (&operand.source, operand.ty.format()) else {
        return false;
    };
    let signals = |bits| format.of(Bv::new(format.width(), bits)).is_signalling().is_set();
    !literals.iter().any(|literal| matches!(*literal, Literal::Bits(bits) if signals(bits)))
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
    // Out of range the result is poison, so it may have the bits that a conversion to a whole register gives.
    let register = if format == Format::F16 && width <= 16 { 16 } else { width.next_multiple_of(32) };
    let whole = x.to_int(register, signed);
    // The second cause follows from the first. It tells a compiler that the register holds the result extended.
    let is_cut = !whole.low(width).extend(register, signed).equals(whole);
    Element { bits: whole.low(width), poison: !(above_least & x.less(number(limit))) | is_cut }
}

fn round_half_away<W: Word>(x: Float<W>) -> Float<W> {
    let whole = x.round(Rounding::TowardZero);
    let half_or_more = x.plus(whole.negated()).abs().compare(x.pattern(x.format.power_of_two(-1)), 6);
    whole.plus(x.pattern(0).unless(half_or_more, x.pattern(x.format.power_of_two(0))).with_sign(x.sign()))
}
