//! An opcode with its modifiers: all that decides what an instruction computes, whatever its
//! registers and encoding.

use crate::{
    Assumption, Assumptions, Domain, Family, Features, FloatUnit, Inputs, Opcode, OpcodeId, Outputs, Target, Traits, Ty,
};
use lanesmith_bits::{Float, Format, Word};

/// The operands whose NaN payloads a result may inherit.
type Floats<W> = smallvec::SmallVec<[Float<W>; 6]>;

/// The part of a register that an operand reads or a result is written to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Part {
    #[default]
    Whole,
    Byte(u8),
    Half(u8),
}

impl Part {
    pub const ALL: [Part; 7] =
        [Part::Whole, Part::Half(0), Part::Half(1), Part::Byte(0), Part::Byte(1), Part::Byte(2), Part::Byte(3)];

    /// The part's lowest bit and its width.
    pub fn span(self) -> (u32, u32) {
        match self {
            Part::Whole => (0, 32),
            Part::Byte(index) => (8 * u32::from(index), 8),
            Part::Half(index) => (16 * u32::from(index), 16),
        }
    }
}

/// How a source is read. SDWA, `op_sel` and true16 are spellings of the same `part`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers {
    /// Of a packed source, `Half(1)` feeds the low result from the high half. Of a mixed-precision
    /// source, a half is an f16.
    pub part: Part,
    pub sext: bool,
    pub abs: bool,
    pub neg: bool,
    /// Packed only: the high result reads the low half.
    pub high_from_low: bool,
    pub neg_high: bool,
}

impl Modifiers {
    pub fn part(part: Part) -> Self {
        Self { part, ..Self::default() }
    }

    /// The operand that the opcode sees, from the 32 or 64 bits of a register or constant.
    pub fn read<W: Word>(self, raw: W, ty: Ty, mixed: bool) -> W {
        let signed = |value: W, neg: bool| {
            let positive = if self.abs { value & value.signed_max() } else { value };
            if neg { positive ^ positive.signed_min() } else { positive }
        };
        let (low, width) = self.part.span();
        if ty.is_packed() {
            let half = |high: bool| if high { raw.high(ty.width() / 2) } else { raw.low(ty.width() / 2) };
            return signed(half(!self.high_from_low), self.neg_high).concat(signed(half(low != 0), self.neg));
        }
        let value = match self.part {
            Part::Whole => raw,
            _ if mixed => return Format::F16.of(signed(raw.field(low, 16), self.neg)).convert(Format::F32).bits,
            _ => raw.field(low, width).extend(32, self.sext),
        };
        signed(value.low(ty.width()), self.neg)
    }
}

/// The contents of the destination bits that the result does not fill.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Rest {
    #[default]
    Zero,
    /// Copies of the sign above the result, zeros below.
    Sign,
    Keep,
    /// Unconstrained, because no source gives them.
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Destination {
    pub part: Part,
    pub rest: Rest,
}

impl Destination {
    /// The destination that the opcode writes on this target without SDWA or `op_sel`.
    pub fn natural(opcode: &Opcode, target: &Target) -> Self {
        let row = &opcode.row;
        if row.result.is_none_or(|ty| ty.width() != 16) {
            return Self::default();
        }
        let from_gfx8 = opcode.family(target) == Family::Short && target.has(Features::GFX8_9);
        let rest = match () {
            _ if row.is_scalar() => Rest::Unknown,
            _ if row.is(Traits::ZEROES_UPPER) || target.has(Features::GFX8) => Rest::Zero,
            _ if from_gfx8 && row.is(Traits::OPEN_UPPER) => Rest::Unknown,
            _ if from_gfx8 => Rest::Zero,
            _ => Rest::Keep,
        };
        Self { part: Part::Half(row.is(Traits::WRITES_HIGH).into()), rest }
    }

    /// The register after `value` is written; `other` is its old content, or unconstrained bits.
    pub fn write<W: Word>(self, value: W, other: W) -> W {
        let (low, width) = self.part.span();
        match (self.part, self.rest) {
            (Part::Whole, _) => value,
            (_, Rest::Keep | Rest::Unknown) => other.low(32).with_field(low, value.low(width)),
            (_, rest) => value.constant(32, 0).with_field(low, value.low(width).extend(32 - low, rest == Rest::Sign)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    pub opcode: &'static Opcode,
    pub sources: [Modifiers; 3],
    pub destination: Destination,
    pub clamp: bool,
    /// `omod`, as a power of two from -1 to 2.
    pub scale: i8,
    /// The `bitop3` table, or which sources of a dot product are signed.
    pub table: u8,
}

/// The values that an instruction runs on.
#[derive(Clone, Copy)]
pub struct Signals<W> {
    /// The sources as whole registers or constants, of 32 or 64 bits.
    pub sources: [W; 3],
    pub flag: W,
    /// The destination's old content.
    pub old: W,
    /// 64 bits of unconstrained behaviour, read only if [`Form::is_loose`].
    pub free: W,
}

impl OpcodeId {
    /// The opcode without modifiers.
    pub fn form(self, target: &Target) -> Form {
        Form::plain(self.opcode(), target)
    }
}

impl Form {
    pub fn plain(opcode: &'static Opcode, target: &Target) -> Self {
        let destination = Destination::natural(opcode, target);
        Self { opcode, sources: Default::default(), destination, clamp: false, scale: 0, table: 0 }
    }

    /// The type that gives a constant its bits.
    pub fn constant_type(&self, source: usize) -> Ty {
        let row = &self.opcode.row;
        match row.sources[source] {
            _ if row.is(Traits::MIXED) && self.sources[source].part != Part::Whole => Ty::F16,
            // The assembler has no f16 inline constants for scalar comparisons, roundings and conversions.
            Ty::F16 if row.is_scalar() && (row.result.is_none() || row.sources.len() == 1) => Ty::I16,
            ty => ty,
        }
    }

    pub fn parameter(&self) -> u8 {
        self.opcode.predicate | self.table
    }

    /// Whether the result depends on the destination's old content.
    pub fn keeps_destination(&self) -> bool {
        self.destination.rest == Rest::Keep
    }

    /// Whether a float result gets a NaN pattern that rests on an assumption.
    fn computes_nans(&self) -> bool {
        let row = &self.opcode.row;
        let is_float = |ty: &Ty| ty.format().is_some();
        row.result.iter().any(is_float) && row.sources.iter().any(is_float) && !row.is(Traits::DEFINES_NAN)
    }

    /// Whether the result is a float of this format that is flushed as the mode says, and quiet where NaNs are quieted.
    pub fn gives_canonical(&self, format: Format) -> bool {
        let row = &self.opcode.row;
        let is_exempt = row.is(Traits::MAY_SIGNAL | Traits::NEVER_FLUSHES | Traits::EXTREMUM | Traits::LOOSE);
        self.computes_nans()
            && !is_exempt
            && row.result.is_some_and(|ty| !ty.is_packed() && ty.format() == Some(format))
    }

    /// Whether the form has a modifier that assembles, but whose effect no source gives.
    pub fn has_unconfirmed_modifier(&self) -> bool {
        let row = &self.opcode.row;
        let on_integer = |(modifiers, ty): (&Modifiers, &Ty)| {
            (modifiers.neg || modifiers.neg_high || modifiers.abs)
                && ty.format().is_none()
                && !row.is(Traits::SIGN_MODIFIERS)
        };
        let float_result = row.result.is_some_and(|ty| ty.format().is_some());
        let selects = |(modifiers, ty): (&Modifiers, &Ty)| {
            ty.is_packed() && (modifiers.high_from_low || modifiers.part != Part::Whole)
        };
        self.sources.iter().zip(row.sources).any(on_integer)
            || row.is(Traits::DOT_PRODUCT) && self.sources.iter().zip(row.sources).any(selects)
            || self.clamp && !float_result && !row.is(Traits::SATURATES)
            || self.scale != 0 && !float_result
            || self.table > 3 && row.is(Traits::SIGNEDNESS)
    }

    /// Whether `clamp` saturates an integer that SDWA then narrows. No source says to which width.
    fn clamps_narrowed(&self) -> bool {
        let narrowed = |ty: Ty| ty.format().is_none() && self.destination.part.span().1 < ty.width().min(32);
        self.clamp && self.opcode.row.result.is_some_and(narrowed)
    }

    /// Whether the flag is unconstrained on some processor. It needs a separate variable, since a 64-bit result uses
    /// all of `Signals::free`.
    pub fn has_open_flag(&self) -> bool {
        self.opcode.row.writes.is_some() && (self.opcode.row.is(Traits::OPEN_FLAG) || self.has_unconfirmed_modifier())
    }

    /// Whether the flag is unconstrained on the processor of this unit.
    pub fn has_open_flag_in(&self, unit: FloatUnit) -> bool {
        self.has_open_flag() && (!unit.as_measured || self.has_unconfirmed_modifier())
    }

    /// Whether some bits of the result are unconstrained.
    pub fn is_loose(&self) -> bool {
        self.opcode.row.is(Traits::LOOSE)
            || self.computes_nans()
            || self.destination.rest == Rest::Unknown
            || self.scale != 0
            || self.clamps_narrowed()
            || self.has_unconfirmed_modifier()
            || self.assumptions().any(|assumption| assumption.source().is_none())
    }

    /// The assumptions that a result of this instruction may rest on.
    pub fn assumptions(&self) -> impl Iterator<Item = Assumption> + use<> {
        let row = &self.opcode.row;
        let nans = self.computes_nans().then_some(Assumption::NanPropagation);
        [row.assumption, row.clamp_assumption.filter(|_| self.clamp), nans].into_iter().flatten()
    }

    /// The form's assumptions that the target does not allow.
    pub fn doubted(&self, target: &Target) -> Assumptions {
        self.assumptions().collect::<Assumptions>() - target.assumptions()
    }

    /// The new destination, as whole registers, and the flag.
    pub fn evaluate<W: Domain>(&self, signals: Signals<W>, unit: FloatUnit) -> Outputs<W> {
        let row = &self.opcode.row;
        let mut sources = signals.sources;
        // The f16 sources of a mixed-precision opcode, whose NaN payloads do not survive `read`.
        let mut halves = Floats::new();
        for (index, &ty) in row.sources.iter().enumerate() {
            if let (Part::Half(half), true) = (self.sources[index].part, row.is(Traits::MIXED)) {
                let low = 16 * u32::from(half);
                let value = Format::F16.of(sources[index].field(low, 16));
                halves.push(value);
                // No source says which of the two denormal modes they follow. Mesa's ACO has `v_mad_mix` flush them in
                // every mode, and LLVM has it keep them.
                if unit.mode.flush_f16_f64 || row.is(Traits::NEVER_FLUSHES) {
                    let either = value.unless(signals.free.bit(32), value.flushed());
                    sources[index] = sources[index].with_field(low, either.bits);
                }
            }
            sources[index] = self.sources[index].read(sources[index], ty, row.is(Traits::MIXED));
        }
        let Signals { flag, free, .. } = signals;
        let clamp = self.clamp && row.is(Traits::SATURATES);
        let inputs = Inputs { sources, flag, free, clamp, parameter: self.parameter(), mode: Some(unit) };
        let mut outputs = if row.is_lanewise() {
            let width = sources[0].width() / 2;
            let half = |index: u32| {
                let sources =
                    [0, 1, 2].map(|source| sources[source.min(row.sources.len() - 1)].field(index * width, width));
                let free = free.lshr(free.of((32 * index).into()));
                self.element(Inputs { sources, free, ..inputs }, Floats::new(), unit).value
            };
            Outputs::from(half(1).concat(half(0)))
        } else {
            self.element(inputs, halves, unit)
        };
        if self.clamps_narrowed() && !unit.nominal {
            let (value, signed) = (outputs.value, row.is(Traits::SIGNED_RESULT));
            let fits = value.low(self.destination.part.span().1).extend(value.width(), signed).equals(value);
            outputs.value = fits.select(value, free.low(value.width()));
        }
        let leaves_mode_open = (row.is(Traits::ORDINARY_MODES) || self.scale != 0) && !unit.mode.is_ordinary();
        if (self.has_unconfirmed_modifier() || leaves_mode_open) && !unit.nominal {
            outputs = Outputs { value: free.low(outputs.value.width()), flag: free.sign() };
        }
        let other = if self.keeps_destination() { signals.old } else { free.high(32) };
        Outputs { value: self.destination.write(outputs.value, other), flag: outputs.flag }
    }

    /// The meaning on one element, inside the float unit's stages.
    fn element<W: Domain>(&self, mut inputs: Inputs<W>, mut floats: Floats<W>, unit: FloatUnit) -> Outputs<W> {
        let row = &self.opcode.row;
        for (index, ty) in row.sources.iter().enumerate() {
            let Some(format) = ty.format().filter(|format| format.width() == inputs.sources[index].width()) else {
                continue;
            };
            floats.push(format.of(inputs.sources[index]));
            if !row.is(Traits::NEVER_FLUSHES) {
                inputs.sources[index] = inputs.operand(floats[floats.len() - 1]).bits;
            }
        }
        let scales = self.scale != 0 && unit.scales(row);
        // An `omod` that is in effect flushes the result, before and after it scales (rocjitsu, `output_modifier.h`).
        if scales {
            inputs = inputs.under(|mode| mode.flushing(true));
        }
        let outputs = W::run(self.opcode, inputs);
        let format = row.result.and_then(Ty::format).filter(|_| !row.is(Traits::SMALL_FLOATS));
        let Some(mut result) = format.map(|format| format.of(outputs.value)) else { return outputs };
        if scales {
            let scaled =
                inputs.product(result.flushed(), result.pattern(result.format.power_of_two(self.scale.into())));
            let signless = scaled.unless(scaled.is_zero(), scaled.with_sign(inputs.free.bit(2)));
            result = if row.is(Traits::DEFINES_NAN) { signless.with_nan(result) } else { signless };
        }
        if row.is(Traits::MAY_SIGNAL) {
            let wanted = result.format.of(inputs.open(result.bits));
            let written = if row.is(Traits::NEVER_FLUSHES) { result } else { inputs.result(result) };
            result = written.propagating_nan(wanted, &floats);
        } else if self.computes_nans() {
            result = inputs.computed(result, &floats, 0);
        } else if unit.mode.flushes_results(result.format) && !unit.mode.flushes_operands(result.format) {
            // No source says whether a denormal that is only passed on counts as a result.
            result = result.flushed().unless(inputs.free.bit(34), result);
        }
        if self.clamp {
            let (zero, one) = (result.pattern(0), result.pattern(result.format.power_of_two(0)));
            result =
                result.max(zero).min(one).unless(result.is_nan(), if unit.mode.dx10_clamp { zero } else { result });
        }
        Outputs { value: result.bits, flag: if row.writes.is_some() { outputs.flag } else { result.bits } }
    }
}
