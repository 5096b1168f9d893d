//! The instructions that expansions are made of, in one format and one float mode.

use crate::alu::compute;
use crate::terms::{Meaning, Terms, joined, split, without_nan_bits};
use lanesmith_bits::{Format, Term, Word};
use lanesmith_ir::program::Flags;
use lanesmith_isa::{Mode, OpcodeId, Outputs, Target, op};

/// Runs instructions on operands of their own widths.
pub(crate) trait Unit: Copy {
    type Word: Word;

    fn outputs(self, opcode: OpcodeId, sources: &[Self::Word], flag: Self::Word, mode: Mode) -> Outputs<Self::Word>;
}

/// Gives the terms that the code's instructions give.
#[derive(Clone, Copy)]
pub(crate) struct Symbolic<'p, 't> {
    pub terms: &'t Terms<'p>,
    pub target: &'t Target,
    /// The freedom of each sum and product.
    pub flags: Flags,
}

impl<'p, 't> Symbolic<'p, 't> {
    pub fn steps(terms: &'t Terms<'p>, target: &'t Target, format: Format) -> Steps<Self> {
        Steps { unit: Self { terms, target, flags: Flags::empty() }, format, mode: target.mode }
    }
}

impl<'p> Unit for Symbolic<'p, '_> {
    type Word = Term<'p>;

    fn outputs(self, opcode: OpcodeId, sources: &[Term<'p>], flag: Term<'p>, mode: Mode) -> Outputs<Term<'p>> {
        let (terms, mut target) = (self.terms, *self.target);
        target.mode = mode;
        let (form, result) = (opcode.form(&target), opcode.opcode().row.result.expect("each step has a result"));
        let sources: Vec<_> = sources.iter().map(|source| source.zext(source.width().next_multiple_of(32))).collect();
        let Outputs { value, flag } = compute(terms, &form, &sources, [flag, flag.constant(32, 0)], &target);
        let value = value.low(result.width());
        let is_relaxed =
            !self.flags.is_empty() && matches!(opcode, op::v_mul_f16 | op::v_mul_f32 | op::v_add_f16 | op::v_add_f32);
        let relaxed = |format: Format| {
            let meaning = Meaning::Relaxed(self.flags, format);
            terms.computed(format.of(terms.apply(meaning, vec![without_nan_bits(value)], format.width())))
        };
        Outputs { value: result.format().filter(|_| is_relaxed).map_or(value, relaxed), flag }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Steps<U> {
    pub unit: U,
    pub format: Format,
    pub mode: Mode,
}

/// The relations of [`Steps::compare`].
pub(super) const LESS: u8 = 1;
pub(super) const EQUAL: u8 = 2;
pub(super) const GREATER: u8 = 4;

impl<W: Word, U: Unit<Word = W>> Steps<U> {
    pub fn run(self, opcode: OpcodeId, sources: &[W]) -> W {
        self.unit.outputs(opcode, sources, sources[0].truth(false), self.mode).value
    }

    /// The opcodes are those for f16, f32 and f64.
    fn sized(self, opcodes: [OpcodeId; 3], sources: &[W]) -> W {
        self.run(opcodes[self.format.width() as usize / 32], sources)
    }

    pub fn single(self) -> Self {
        Self { format: Format::F32, ..self }
    }

    pub fn number(self, like: W, value: f64) -> W {
        like.constant(self.format.width(), self.format.encode(value))
    }

    pub fn negated(self, value: W) -> W {
        self.format.of(value).negated().bits
    }

    pub fn plus(self, a: W, b: W) -> W {
        self.sized([op::v_add_f16, op::v_add_f32, op::v_add_f64], &[a, b])
    }

    pub fn minus(self, a: W, b: W) -> W {
        self.run(op::v_sub_f32, &[a, b])
    }

    pub fn times(self, a: W, b: W) -> W {
        self.sized([op::v_mul_f16, op::v_mul_f32, op::v_mul_f64], &[a, b])
    }

    pub fn by(self, value: W, factor: f64) -> W {
        self.times(value, self.number(value, factor))
    }

    pub fn fma(self, a: W, b: W, c: W) -> W {
        self.sized([op::v_fma_f16, op::v_fma_f32, op::v_fma_f64], &[a, b, c])
    }

    /// `c - a * b`, rounded once.
    pub fn residual(self, a: W, b: W, c: W) -> W {
        self.fma(self.negated(a), b, c)
    }

    pub fn scaled(self, value: W, exponent: W) -> W {
        self.sized([op::v_ldexp_f16, op::v_ldexp_f32, op::v_ldexp_f64], &[value, exponent])
    }

    pub fn scaled_if(self, condition: W, value: W, exponent: i32) -> W {
        self.scaled(value, condition.select(value.constant(32, exponent as u128), value.constant(32, 0)))
    }

    pub fn reciprocal(self, value: W) -> W {
        self.sized([op::v_rcp_f16, op::v_rcp_f32, op::v_rcp_f64], &[value])
    }

    pub fn root(self, value: W) -> W {
        self.sized([op::v_sqrt_f16, op::v_sqrt_f32, op::v_sqrt_f64], &[value])
    }

    pub fn inverse_root(self, value: W) -> W {
        self.sized([op::v_rsq_f16, op::v_rsq_f32, op::v_rsq_f64], &[value])
    }

    pub fn widened(self, half: W) -> W {
        self.run(op::v_cvt_f32_f16, &[half])
    }

    pub fn narrowed(self, single: W) -> W {
        self.run(op::v_cvt_f16_f32, &[single])
    }

    pub fn compare(self, value: W, relations: u8, bound: f64) -> W {
        let [value, bound] = [value, self.number(value, bound)].map(|bits| self.format.of(bits));
        if self.mode.flushes(self.format) { value.flushed() } else { value }.compare(bound, relations)
    }

    /// Whether an f32 lies below the normal numbers.
    pub fn is_tiny(self, value: W) -> W {
        self.compare(value, LESS, f32::MIN_POSITIVE.into())
    }

    pub fn select(self, condition: W, if_set: W, if_clear: W) -> W {
        let word = |(set, clear)| self.unit.outputs(op::v_cndmask_b32, &[clear, set], condition, self.mode).value;
        joined(split(if_set, 32).zip(split(if_clear, 32)).map(word))
    }

    /// The number where the condition is set, and else zero.
    pub fn number_if(self, condition: W, value: f64) -> W {
        condition.select(self.number(condition, value), self.number(condition, 0.0))
    }
}
