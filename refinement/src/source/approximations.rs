//! What `afn` and `!fpmath` let the code compute for a quotient, a root, an exponential or a logarithm.
//!
//! `afn` allows any approximation, and these are llc's. Under `!fpmath`, each has the error that is given with it, if the
//! approximate instruction is off by one unit in the last place at most, as AMD's manuals say.

use super::tracer::Tracer;
use super::values::RELAXING;
use crate::alu::compute;
use crate::terms::{Meaning, without_nan_bits};
use lanesmith_bits::{FloatOp, Format, Op, Term, Word};
use lanesmith_ir::program::Flags;
use lanesmith_ir::{Accuracy, Element};
use lanesmith_isa::{Features, Form, OpcodeId, op};

impl<'p> Tracer<'p, '_, '_> {
    /// An instruction on 32-bit operands.
    fn run(&self, opcode: OpcodeId, sources: &[Term<'p>]) -> Term<'p> {
        let target = &self.start.requested;
        compute(
            self.terms,
            &Form::plain(opcode.opcode(), target),
            sources,
            [sources[0].truth(false), sources[0].of(0)],
            target,
        )
        .value
    }

    fn constant(&self, value: f32) -> Term<'p> {
        self.terms.pool.constant(32, value.to_bits().into())
    }

    fn is_below(&self, value: Term<'p>, bound: f32) -> Term<'p> {
        Format::F32.of(value).less(Format::F32.of(self.constant(bound)))
    }

    fn scaled_if(&self, condition: Term<'p>, value: Term<'p>, exponent: i128) -> Term<'p> {
        self.run(op::v_ldexp_f32, &[value, condition.select(value.of(exponent), value.of(0))])
    }

    /// The other results that an instruction's accuracy allows for `core`.
    pub fn approximations(&self, Accuracy { flags, ulps }: Accuracy, format: Format, core: Term<'p>) -> Vec<Term<'p>> {
        let is_free = flags.contains(Flags::AFN) && matches!(format, Format::F16 | Format::F32);
        let apply = |meaning, operand| self.terms.apply(meaning, vec![operand], format.width());
        let mut found = Vec::from_iter(match core.op() {
            Op::Float(FloatOp::Div, _) if is_free => Some(
                format.of(core.operand(0)).times(format.of(apply(Meaning::Reciprocal(format), core.operand(1)))).bits,
            ),
            Op::Float(FloatOp::Sqrt, _) if is_free => {
                Some(apply(Meaning::Open(format!("v_sqrt_f{}", format.width())), core.operand(0)))
            }
            _ => None,
        });
        let allowed = if format != Format::F32 {
            0.0
        } else if is_free {
            f32::INFINITY
        } else {
            ulps
        };
        match core.op() {
            Op::Float(FloatOp::Div, _) if allowed >= 1.0 => {
                let quotients = self.quotients(core.operand(0), core.operand(1), flags.contains(Flags::ARCP));
                found
                    .extend(quotients.into_iter().filter(|(error, _)| *error <= allowed).map(|(_, quotient)| quotient));
            }
            // Scaling by an even power of two is exact.
            Op::Float(FloatOp::Sqrt, _) if allowed >= 1.0 => {
                let (value, is_tiny) = (core.operand(0), self.is_below(core.operand(0), f32::MIN_POSITIVE));
                found.push(self.scaled_if(
                    is_tiny,
                    self.run(op::v_sqrt_f32, &[self.scaled_if(is_tiny, value, 32)]),
                    -16,
                ));
                found.extend(self.start.requested.mode.flush_f32.then(|| self.run(op::v_sqrt_f32, &[value])));
            }
            _ => {}
        }
        found.into_iter().map(without_nan_bits).collect()
    }

    /// Each with its error in units of the last place. That of a reciprocal is at most 2^-23 of it, which is two units of a
    /// product, and the product's rounding adds a half. Scaling by a power of two adds nothing.
    fn quotients(&self, dividend: Term<'p>, divisor: Term<'p>, may_invert: bool) -> Vec<(f32, Term<'p>)> {
        let parts = |value| [op::v_frexp_mant_f32, op::v_frexp_exp_i32_f32].map(|opcode| self.run(opcode, &[value]));
        let (times, inverse) = (|a, b| self.run(op::v_mul_f32, &[a, b]), |value| self.run(op::v_rcp_f32, &[value]));
        let flushes = self.start.requested.mode.flush_f32;
        let reciprocal = |value| {
            let [fraction, exponent] = parts(value);
            if flushes { inverse(value) } else { self.run(op::v_ldexp_f32, &[inverse(fraction), exponent.negated()]) }
        };
        let ([above, raised], [below, lowered]) = (parts(dividend), parts(divisor));
        let mut found = vec![(2.5, self.run(op::v_ldexp_f32, &[times(above, inverse(below)), raised - lowered]))];
        found.extend((dividend == self.constant(1.0)).then(|| (1.0, reciprocal(divisor))));
        found.extend(
            (dividend == self.constant(-1.0)).then(|| (1.0, reciprocal(Format::F32.of(divisor).negated().bits))),
        );
        found.extend(may_invert.then(|| (1.0, times(dividend, reciprocal(divisor)))));
        if flushes {
            let is_huge = Format::F32.of(self.constant(2f32.powi(96))).less(Format::F32.of(divisor).abs());
            let scale = is_huge.select(self.constant(2f32.powi(-32)), self.constant(1.0));
            found.push((2.5, times(scale, times(dividend, inverse(times(divisor, scale))))));
        }
        found
    }

    /// A function of the C library under `afn`. `None` for any other intrinsic.
    pub fn elementary(&self, name: &str, operand: Element<Term<'p>>) -> Option<Element<Term<'p>>> {
        use std::f32::consts::{FRAC_1_PI, LN_2, LOG2_E, LOG10_2};
        let (step, value) = (self.flow.step(self.index), operand.bits);
        (step.accuracy.flags.contains(Flags::AFN) && step.ty.format() == Some(Format::F32)).then_some(())?;
        // The steps of an expansion have the flags of the call, so llc may merge them with those that give its operand.
        let relaxed = |opcode, a, b| {
            let meaning = Meaning::Relaxed(step.accuracy.flags & RELAXING, Format::F32);
            self.terms.computed(Format::F32.of(self.terms.apply(
                meaning,
                vec![without_nan_bits(self.run(opcode, &[a, b]))],
                32,
            )))
        };
        let (times, plus) = (|a, b| relaxed(op::v_mul_f32, a, self.constant(b)), |a, b| relaxed(op::v_add_f32, a, b));
        let if_else = |condition: Term<'p>, value: f32| condition.select(self.constant(value), self.constant(0.0));
        let exp2 = |value| self.run(op::v_exp_f32, &[value]);
        let is_tiny = self.is_below(value, f32::MIN_POSITIVE);
        let [plain, scaled] =
            [value, self.scaled_if(is_tiny, value, 32)].map(|value| self.run(op::v_log_f32, &[value]));
        // The instructions flush denormals, so llc scales where one may come in or out.
        let forms = match name {
            "exp2" => {
                let is_low = self.is_below(value, -126.0);
                vec![exp2(value), self.scaled_if(is_low, exp2(plus(value, if_else(is_low, 64.0))), -64)]
            }
            "exp" => {
                let is_low = self.is_below(value, f32::from_bits(0xc2ae_ac50));
                let raised = exp2(times(is_low.select(plus(value, self.constant(64.0)), value), LOG2_E));
                vec![
                    exp2(times(value, LOG2_E)),
                    self.terms.resolved(is_low.select(times(raised, f32::from_bits(0x114b_4ea4)), raised)),
                ]
            }
            "log2" => vec![plain, self.run(op::v_sub_f32, &[scaled, if_else(is_tiny, 32.0)])],
            "log" | "log10" => {
                let factor = if name == "log" { LN_2 } else { LOG10_2 };
                vec![
                    times(plain, factor),
                    self.run(op::v_fma_f32, &[scaled, self.constant(factor), if_else(is_tiny, -32.0 * factor)]),
                ]
            }
            "sin" | "cos" => {
                let turns = times(value, FRAC_1_PI / 2.0);
                let reduced =
                    if self.start.requested.has(Features::GFX8) { self.run(op::v_fract_f32, &[turns]) } else { turns };
                vec![self.run(if name == "sin" { op::v_sin_f32 } else { op::v_cos_f32 }, &[reduced])]
            }
            _ => return None,
        };
        let relaxed = self.terms.apply(
            Meaning::Relaxed(Flags::AFN, Format::F32),
            forms.into_iter().map(without_nan_bits).collect(),
            32,
        );
        Some(Element { bits: self.terms.computed(Format::F32.of(relaxed)), ..operand })
    }
}
