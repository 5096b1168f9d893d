//! One form of an instruction, with its sources chosen one at a time and the rest unknown, so that one
//! wrong bit on one example rules out all that follows from the choices so far.

use super::constants::{self, Template};
use super::dependence::Dependence;
use super::descent::Constants;
use super::dot::{self, Sample};
use super::single::{Problem, Verdict, first_open};
use crate::find::weights;
use crate::space::views;
use itertools::{Itertools, iproduct};
use lanesmith_bits::{Known, Lane, Simd, ones};
use lanesmith_isa::{Assumption, Mode};
use lanesmith_isa::{
    Domain, Encoding, Features, Flag, Form, Instruction, Modifiers, Operand, Part, Register, Signals, Traits, Ty,
};
use lanesmith_patterns::{Sequence, Step, Value};
use lanesmith_simd::{Operands, Wanted, compute};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Register(Register),
    Inline(u64),
    Literal,
    /// Some constant, not yet chosen.
    Unknown,
}

#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    problem: &'a Problem<'a>,
    form: Form,
    destination: Register,
    sources: [Source; 3],
    /// The mask that is read; for SCC, any register of noise.
    flag: Register,
}

#[derive(Clone, Copy)]
pub(super) struct Inline {
    bits: u64,
    view: Modifiers,
    /// As the opcode sees it.
    pub value: u64,
}

/// What one source of an opcode can be.
pub(super) struct Options {
    registers: Vec<Register>,
    views: Vec<Modifiers>,
    inline: Vec<Inline>,
}

/// The examples that are tried on a partial choice.
const FEW: usize = 10;

impl Options {
    pub fn new(plain: &Form, index: usize, problem: &Problem) -> Self {
        let (row, views) = (&plain.opcode.row, views(plain, index, &problem.frame.target));
        let inline = inline_constants(plain, index, &views);
        Self { registers: problem.registers(row.sources[index], row.is_scalar()), views, inline }
    }
}

/// The inline constants of a source through each of its views, one for each value and kind of encoding.
pub(super) fn inline_constants(plain: &Form, index: usize, views: &[Modifiers]) -> Vec<Inline> {
    let row = &plain.opcode.row;
    let (ty, mut inline, mut seen) = (row.sources[index], Vec::new(), FxHashSet::default());
    for &view in views.iter().filter(|_| row.immediate != Some(index)) {
        let mut form = *plain;
        form.sources[index] = view;
        for bits in form.constant_type(index).inline_constants() {
            let value = view.read(Lane::new(ty.width().max(32), bits), ty, row.is(Traits::MIXED)).bits();
            // A value that needs no modifier is never better for having one.
            let is_plain = view == Modifiers::default();
            if !seen.contains(&(value, true, false))
                && seen.insert((value, is_plain, view.sext || matches!(view.part, Part::Byte(_))))
            {
                inline.push(Inline { bits, view, value });
            }
        }
    }
    inline
}

impl Template for Attempt<'_> {
    fn examples(&self) -> usize {
        self.problem.examples.len()
    }

    fn error<W: Domain>(&self, like: W, constants: &[W], example: usize) -> W {
        self.error_with(constants[0], example, |_, width| like.constant(width, 0))
    }

    fn work(&self) -> u64 {
        constants::work_of(&self.form)
    }

    fn spend(&self, work: u64) {
        self.problem.spend(work);
    }
}

/// An attempt with a constant of its own for each source.
struct Relaxed<'a>(&'a Attempt<'a>);

impl Template for Relaxed<'_> {
    fn examples(&self) -> usize {
        self.0.examples()
    }

    fn error<W: Domain>(&self, like: W, constants: &[W], example: usize) -> W {
        self.0.error_with(like.constant(32, 0), example, |index, _| constants[index])
    }

    fn work(&self) -> u64 {
        self.0.work()
    }

    fn spend(&self, work: u64) {
        self.0.spend(work);
    }
}

impl<'a> Attempt<'a> {
    pub fn search(
        problem: &'a Problem<'a>,
        form: Form,
        destination: Register,
        flag: Register,
        options: &[Options],
    ) -> Verdict {
        let attempt = Self { problem, form, destination, sources: [Source::Unknown; 3], flag };
        if attempt.is_out_of_range() { Verdict::RuledOut } else { attempt.choose_registers(0, options) }
    }

    fn error_with<W: Domain>(&self, literal: W, example: usize, unknown: impl Fn(usize, u32) -> W) -> W {
        let (problem, types) = (self.problem, self.form.opcode.row.sources);
        let source = |index: usize| {
            let index = index.min(types.len() - 1);
            let ty = types[index];
            match self.sources[index] {
                Source::Register(register) => problem.read(literal, register, example),
                Source::Inline(bits) => literal.constant(ty.width().max(32), bits.into()),
                Source::Literal if ty == Ty::F64 => literal.concat(literal.of(0)),
                Source::Literal => literal.extend(ty.width().max(32), ty == Ty::I64),
                Source::Unknown => unknown(index, ty.width().max(32)),
            }
        };
        let (flag, old) =
            (problem.read(literal, self.flag, example).bit(0), problem.read(literal, self.destination, example));
        let result = self
            .form
            .evaluate(
                Signals { sources: [0, 1, 2].map(source), flag, old, free: literal.constant(64, 0) },
                self.form.opcode.mode(&problem.frame.target),
            )
            .value;
        let (value, care) = problem.demanded(self.destination, example);
        (result ^ result.of(value as i128)) & result.of(care as i128)
    }

    /// Whether the choices so far already fail one of the first examples.
    fn is_refuted(&self, examples: usize) -> bool {
        self.problem.spend(256);
        (0..self.examples().min(examples))
            .any(|example| self.error_with(Known::anything(32), example, |_, width| Known::anything(width)).ones != 0)
    }

    /// Whether the sources before `chosen`, and `spare` more registers, can read all that is depended on.
    fn can_read_enough(&self, chosen: usize, spare: u32) -> bool {
        let (problem, row) = (self.problem, &self.form.opcode.row);
        let named = (0..chosen).map(|index| match self.sources[index] {
            Source::Register(register) => {
                problem.bytes(register, self.form.sources[index], row.sources[index], row.is(Traits::MIXED))
            }
            _ => 0,
        });
        let read = named.fold(problem.bytes(self.flag, Modifiers::default(), Ty::U64, false), |all, bytes| all | bytes);
        let (low, width) = self.form.destination.part.span();
        let computed = if self.form.keeps_destination() { ((1u32 << width) - 1) << low } else { u32::MAX };
        let is_unmet = |own: &&Dependence| {
            self.destination.overlaps(problem.frame.outputs[own.output])
                && own.bits & computed != 0
                && own.bytes & read == 0
        };
        let lacking = problem
            .dependences
            .iter()
            .filter(is_unmet)
            .filter(|own| spare == 0 || own.bytes >> (own.bytes.trailing_zeros() / 4 * 4) < 16);
        lacking.fold(0u32, |inputs, own| inputs | 1 << (own.bytes.trailing_zeros() / 4).min(31)).count_ones() <= spare
    }

    /// Decides for each source from `index` on whether it is a register, and which, or a constant.
    fn choose_registers(mut self, index: usize, options: &[Options]) -> Verdict {
        let (problem, row) = (self.problem, &self.form.opcode.row);
        if !self.can_read_enough(index, row.sources[index..].iter().map(|ty| u32::from(ty.registers())).sum()) {
            return Verdict::RuledOut;
        }
        if problem.is_late() {
            return Verdict::Open;
        }
        if index == row.sources.len() {
            return self.choose_constants(options);
        }
        if index > 0 && self.sources[index - 1] != Source::Unknown && self.is_refuted(2) {
            return Verdict::RuledOut;
        }
        let is_tied = row.is(Traits::TIED) && index + 1 == row.sources.len();
        let own = [self.destination];
        let registers = if is_tied { &own[..] } else { &options[index].registers };
        let halves = [Modifiers::default(), Modifiers::part(Part::Half(1))];
        let views = if is_tied { &halves[..] } else { &options[index].views };
        let named = iproduct!(registers, views).map(|(&register, &view)| (Source::Register(register), view));
        first_open(named.chain((!is_tied).then_some((Source::Unknown, Modifiers::default()))).map(|(source, view)| {
            (self.sources[index], self.form.sources[index]) = (source, view);
            self.choose_registers(index + 1, options)
        }))
    }

    /// Fills the unknown sources with each inline constant, and with the literal.
    fn choose_constants(mut self, options: &[Options]) -> Verdict {
        let sources = &self.sources[..self.form.opcode.row.sources.len()];
        if self.is_refuted(2)
            || self.instruction(0x1234).is_none()
            || self.selects_from_too_few()
            || self.is_no_dot_product()
        {
            return Verdict::RuledOut;
        }
        let Some(index) = sources.iter().position(|&source| source == Source::Unknown) else {
            return self.choose_literal();
        };
        let (has_literal, is_last) =
            (sources.contains(&Source::Literal), !sources[index + 1..].contains(&Source::Unknown));
        let is_batched = is_last && !has_literal && self.is_exact_in_kernels();
        if !is_batched && self.is_refuted(FEW) {
            return Verdict::RuledOut;
        }
        if !is_last && !has_literal && self.fails_with_any_constants() {
            return Verdict::RuledOut;
        }
        let own = &options[index];
        let inline = if is_batched { self.surviving(index, &own.inline) } else { own.inline.clone() };
        // A view of a literal that is read once is just another literal.
        let may_be_shared = has_literal || !is_last || self.form.opcode.row.sources[index].width() == 64;
        let literal =
            own.views.iter().take(if may_be_shared { usize::MAX } else { 1 }).map(|&view| (Source::Literal, view));
        first_open(inline.iter().map(|inline| (Source::Inline(inline.bits), inline.view)).chain(literal).map(
            |(source, view)| {
                (self.sources[index], self.form.sources[index]) = (source, view);
                if self.problem.is_late() { Verdict::Open } else { self.choose_constants(options) }
            },
        ))
    }

    /// Solving for all unknown sources at once, as if each could be a literal, is quicker than trying each pair of inline
    /// constants.
    fn fails_with_any_constants(&self) -> bool {
        let unknown = self.form.opcode.row.sources.iter().zip(self.sources).map(|(ty, source)| {
            Known::new(ty.width().max(32), 0, if source == Source::Unknown { ones(ty.width()) } else { 0 })
        });
        let telling = &mut self.problem.telling.borrow_mut();
        matches!(constants::solve(&Relaxed(self), &unknown.collect_vec(), telling, self.problem.clock), Constants::None)
    }

    /// A source that is chosen, as the opcode sees it on an example.
    fn seen(&self, index: usize, example: usize) -> Option<u64> {
        let row = &self.form.opcode.row;
        let raw = match self.sources[index] {
            Source::Register(register) => self.problem.read(Known::anything(1), register, example).ones as u64,
            Source::Inline(bits) => bits,
            Source::Literal | Source::Unknown => return None,
        };
        let ty = *row.sources.get(index)?;
        Some(self.form.sources[index].read(Lane::new(ty.width().max(32), raw), ty, row.is(Traits::MIXED)).bits())
    }

    /// The part of the result that the opcode computes: its demanded value and cared bits.
    fn demanded(&self, example: usize) -> (u32, u32) {
        let ((value, care), (low, width)) =
            (self.problem.demanded(self.destination, example), self.form.destination.part.span());
        let width = width.min(self.form.opcode.row.result.map_or(32, Ty::width));
        ((value >> low) as u32, (care >> low) as u32 & u32::MAX >> (32 - width))
    }

    /// Whether some example demands a float that the form never gives: one outside the range of
    /// `clamp`, or a NaN other than the one that arithmetic gives when nothing is left open.
    fn is_out_of_range(&self) -> bool {
        let row = &self.form.opcode.row;
        let Some(format) = row.result.and_then(Ty::format).filter(|format| format.width() <= 32) else { return false };
        let is_arithmetic =
            !row.is(Traits::OWN_NAN) && self.form.assumptions().any(|own| own == Assumption::NanPropagation);
        let clamps = self.form.clamp && self.problem.frame.target.mode.dx10_clamp;
        let element = u32::MAX >> (32 - format.width());
        (0..self.examples()).map(|example| self.demanded(example)).any(|(value, care)| {
            let bits = u128::from(value & element);
            let is_odd_nan = bits & u128::from(element >> 1) > format.infinity() && bits != format.nan();
            care & element == element && (is_arithmetic && is_odd_nan || clamps && bits > format.power_of_two(0))
        })
    }

    /// A float extremum gives one of its operands, maybe quieted, or a bound of `clamp`. So it cannot
    /// give more values that no register has than those few.
    fn selects_from_too_few(&self) -> bool {
        let (row, mode) = (&self.form.opcode.row, self.problem.frame.target.mode);
        let format = row.result.and_then(Ty::format).filter(|format| format.width() <= 32 && row.is(Traits::EXTREMUM));
        let Some(format) = format.filter(|_| {
            self.form.scale == 0
                && !mode.flush_f32
                && !mode.flush_f16_f64
                && self.sources[..row.sources.len()].contains(&Source::Unknown)
        }) else {
            return false;
        };
        let beyond = (0..self.examples().min(8 * FEW)).filter_map(|example| {
            let (value, care) = self.demanded(example);
            let settled = u32::MAX >> (32 - format.width()) & !format.quiet_bit() as u32;
            let is_register = |index: usize| matches!(self.sources[index], Source::Register(_));
            let echoes = (0..row.sources.len()).any(|index| {
                is_register(index) && self.seen(index, example).is_some_and(|seen| (seen as u32 ^ value) & settled == 0)
            });
            (care & settled == settled && !echoes).then_some(value & settled)
        });
        beyond.unique().nth(row.sources.len() + 2).is_some()
    }

    fn is_no_dot_product(&self) -> bool {
        let sample = |example: usize| {
            let (value, care) = self.demanded(example);
            Sample { sources: [0, 1, 2].map(|index| self.seen(index, example).map(|bits| bits as u32)), value, care }
        };
        let samples = || (0..self.examples().min(6 * FEW)).map(sample).collect_vec();
        weights::width(&self.form).is_some_and(|width| dot::is_ruled_out(width, &samples()))
    }

    /// Whether the SIMD kernels give what the model does with nothing left open, NaNs aside.
    fn is_exact_in_kernels(&self) -> bool {
        let (row, target) = (&self.form.opcode.row, &self.problem.frame.target);
        let is_default = Mode { ieee: target.mode.ieee || target.has(Features::GFX12), ..target.mode } == Mode::COMPUTE;
        !row.involves_floats()
            || is_default && self.form.scale == 0 && !(self.form.clamp && row.result.is_some_and(|ty| ty.width() == 64))
    }

    /// The inline constants for the last open source that no early example refutes, all tried at once.
    fn surviving(&self, open: usize, constants: &[Inline]) -> Vec<Inline> {
        let (mut alive, row) = (constants.to_vec(), &self.form.opcode.row);
        let mut results = vec![0; alive.len()];
        // The kernels spell every NaN alike, so an example whose result may be one says nothing.
        let may_be_nan = |(value, care): (u32, u32)| {
            [0x7f80_0000, 0x7c00_0000, 0x7c00].iter().any(|&exponent| exponent & care & !value == 0)
        };
        let is_telling = |&example: &usize| {
            !row.involves_floats()
                || row.result.is_some_and(|ty| ty.width() < 64) && !may_be_nan(self.demanded_or_clear(example))
        };
        for example in (0..self.examples().min(4 * FEW)).filter(is_telling) {
            let words = |index: usize, shift: u32| match self.seen(index, example) {
                _ if index == open => alive.iter().map(|inline| (inline.value >> shift) as u32).collect(),
                seen => vec![(seen.unwrap_or(0) >> shift) as u32; alive.len()],
            };
            let [low, high] = [0, 32].map(|shift| [0, 1, 2].map(|index| words(index, shift)));
            let flag = vec![self.problem.content(self.flag.word(0), example) & 1; alive.len()];
            let operands = Operands {
                low: low.each_ref().map(|words| &words[..]),
                high: high.each_ref().map(|words| &words[..]),
                flag: &flag,
            };
            results.truncate(alive.len());
            compute(Simd::detect(), &self.form, Wanted::Low, &operands, &mut results);
            self.problem.spend(alive.len() as u64);
            let ((value, care), mut results) = (self.demanded(example), results.iter());
            alive.retain(|_| results.next().is_some_and(|result| (result ^ value) & care == 0));
            if alive.is_empty() {
                break;
            }
        }
        alive
    }

    /// As `demanded`, with the bits above a 16-bit result said to be clear.
    fn demanded_or_clear(&self, example: usize) -> (u32, u32) {
        let (value, care) = self.demanded(example);
        if self.form.opcode.row.result.is_some_and(|ty| ty.width() == 16) {
            (value & 0xffff, care | 0xffff_0000)
        } else {
            (value, care)
        }
    }

    fn choose_literal(self) -> Verdict {
        let types = self.form.opcode.row.sources;
        let widths = types
            .iter()
            .zip(self.sources)
            .filter(|(_, source)| *source == Source::Literal)
            .map(|(ty, _)| ty.width().min(32));
        let literal = Known::new(32, 0, widths.max().map_or(0, ones));
        match constants::solve(&self, &[literal], &mut self.problem.telling.borrow_mut(), self.problem.clock) {
            Constants::None => Verdict::RuledOut,
            Constants::Undecided => Verdict::Open,
            Constants::Are(values) => self.sequence(values[0] as u32).map_or(Verdict::Open, Verdict::Passes),
        }
    }

    /// `None` if no encoding takes these operands. An unknown source counts as the most acceptable constant.
    fn instruction(&self, literal: u32) -> Option<Instruction> {
        let row = &self.form.opcode.row;
        let operand = |(index, ty): (usize, &Ty)| match self.sources[index] {
            Source::Register(register) => Operand::Register(register),
            Source::Inline(bits) => Operand::Constant(bits),
            Source::Unknown if row.immediate != Some(index) => Operand::Constant(0),
            _ if *ty == Ty::F64 => Operand::Constant(u64::from(literal) << 32),
            _ if *ty == Ty::I64 => Operand::Constant(i64::from(literal as i32) as u64),
            _ => Operand::Constant(literal.into()),
        };
        let vcc = Register::VCC.spanning(self.problem.frame.target.mask_registers());
        let (mask_out, mask_in) = (
            (row.writes == Some(Flag::Mask)).then_some(vcc),
            (row.reads == Some(Flag::Mask)).then_some(Operand::Register(self.flag)),
        );
        let sources = row.sources.iter().enumerate().map(operand).collect();
        Instruction {
            form: self.form,
            encoding: Encoding::Short,
            destination: Some(self.destination),
            sources,
            mask_out,
            mask_in,
        }
        .encoded(&self.problem.frame.target)
        .ok()
    }

    /// `None` if it reads a mask, which a sequence cannot take from an argument.
    fn sequence(&self, literal: u32) -> Option<Sequence> {
        let (problem, instruction) =
            (self.problem, self.instruction(literal).filter(|_| self.form.opcode.row.reads.is_none())?);
        let held = |word: Register| problem.input(word).map_or(Value::Undefined, |input| Value::Input(input as u32));
        let mut step = Step {
            old: if self.form.keeps_destination() { held(self.destination) } else { Value::Undefined },
            ..Step::new(self.form, &[])
        };
        for (index, operand) in instruction.sources.iter().enumerate() {
            for word in 0..step.source_words(index) {
                step.sources[index][word] = match *operand {
                    Operand::Register(register) => Some(held(register.word(word as u8)))
                        .filter(|&value| value != Value::Undefined)
                        .unwrap_or(Value::Constant(0)),
                    Operand::Constant(bits) => Value::Constant((bits >> (32 * word)) as u32),
                };
            }
        }
        let output = |&register: &Register| {
            self.destination
                .words()
                .position(|word| word == register)
                .map_or(held(register), |word| Value::Word(0, word as u8))
        };
        Some(Sequence { steps: vec![step], outputs: problem.frame.outputs.iter().map(output).collect() })
    }
}
