//! One form of an instruction with some of its sources chosen and the rest unknown. One wrong bit on one example rules
//! out every way to complete it.

use super::problem::Problem;
use crate::bound::dependence::Dependence;
use crate::bound::dot::{self, Sample};
use crate::bound::forms::Inline;
use crate::bound::verdict::SOLVER_SHARE;
use crate::constants::bit_search::Constants;
use crate::constants::exact::{self, Template};
use crate::constants::weights;
use itertools::Itertools;
use lanesmith_bits::{Known, Lane, Simd, ones};
use lanesmith_isa::{Assumption, Domain, Features, Form, Mode, Modifiers, Register, Signals, Traits, Ty};
use lanesmith_simd::{Operands, Wanted, compute_coarsely};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Register(Register),
    Inline(u64),
    Literal,
    /// A constant that is not chosen yet.
    Unknown,
}

#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    pub problem: &'a Problem<'a>,
    pub form: Form,
    pub destination: Register,
    pub sources: [Source; 3],
    /// The mask that the instruction reads. For SCC it is any register of noise.
    pub flag: Register,
}

/// How many examples are tried on a partial choice.
pub(super) const FEW: usize = 10;

impl Template for Attempt<'_> {
    fn examples(&self) -> usize {
        self.problem.examples.len()
    }

    fn error<W: Domain>(&self, like: W, constants: &[W], example: usize) -> W {
        self.error_with(constants[0], example, |_, width| like.constant(width, 0))
    }

    fn work(&self) -> u64 {
        exact::work_of(&self.form)
    }

    fn spend(&self, work: u64) {
        self.problem.spend(work);
    }
}

/// An attempt in which each unknown source may be a different literal.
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

impl Attempt<'_> {
    /// The wrong bits of the result on an example. `unknown` gives each unknown source, from its index and width.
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
                self.form.opcode.mode(&problem.frame.target).coarse(),
            )
            .value;
        let (value, care) = problem.demanded(self.destination, example);
        (result ^ result.of(value as i128)) & result.of(care as i128)
    }

    /// Whether the choices so far already fail one of the first examples.
    pub fn is_refuted(&self, examples: usize) -> bool {
        self.problem.spend(256);
        (0..self.examples().min(examples))
            .any(|example| self.error_with(Known::anything(32), example, |_, width| Known::anything(width)).ones != 0)
    }

    /// Whether the sources before `chosen`, with `spare` more registers, can read every byte that the result depends
    /// on.
    pub fn can_read_enough(&self, chosen: usize, spare: u32) -> bool {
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
        let is_unmet = |dependence: &&Dependence| {
            self.destination.overlaps(problem.frame.outputs[dependence.output])
                && dependence.bits & computed != 0
                && dependence.bytes & read == 0
        };
        let lacking =
            problem.dependences.iter().filter(is_unmet).filter(|dependence| {
                spare == 0 || dependence.bytes >> (dependence.bytes.trailing_zeros() / 4 * 4) < 16
            });
        lacking
            .fold(0u32, |inputs, dependence| inputs | 1 << (dependence.bytes.trailing_zeros() / 4).min(31))
            .count_ones()
            <= spare
    }

    /// Solves for all unknown sources at once, as if each could be a literal. This is quicker than trying each pair of
    /// inline constants.
    pub fn fails_with_any_constants(&self) -> bool {
        let unknown = self.form.opcode.row.sources.iter().zip(self.sources).map(|(ty, source)| {
            Known::new(ty.width().max(32), 0, if source == Source::Unknown { ones(ty.width()) } else { 0 })
        });
        let telling = &mut self.problem.telling.borrow_mut();
        matches!(
            exact::solve(&Relaxed(self), &unknown.collect_vec(), telling, self.problem.clock, SOLVER_SHARE),
            Constants::None
        )
    }

    /// A chosen source, as the opcode sees it on an example.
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

    /// The wanted value and the demanded bits of the part of the result that the opcode computes.
    fn demanded(&self, example: usize) -> (u32, u32) {
        let ((value, care), (low, width)) =
            (self.problem.demanded(self.destination, example), self.form.destination.part.span());
        let width = width.min(self.form.opcode.row.result.map_or(32, Ty::width));
        ((value >> low) as u32, (care >> low) as u32 & u32::MAX >> (32 - width))
    }

    /// Whether an example demands a float that the form never gives: a value outside the range of `clamp`, or a NaN
    /// other than the one that arithmetic gives when nothing is left open.
    pub fn is_out_of_range(&self) -> bool {
        let row = &self.form.opcode.row;
        let Some(format) = row.result.and_then(Ty::format).filter(|format| format.width() <= 32) else { return false };
        let is_arithmetic = !row.is(Traits::DEFINES_NAN)
            && self.form.assumptions().any(|assumption| assumption == Assumption::NanPropagation);
        let clamps = self.form.clamp && self.problem.frame.target.mode.dx10_clamp;
        let element = u32::MAX >> (32 - format.width());
        (0..self.examples()).map(|example| self.demanded(example)).any(|(value, care)| {
            let bits = u128::from(value & element);
            let is_odd_nan = bits & u128::from(element >> 1) > format.infinity() && bits != format.nan();
            care & element == element && (is_arithmetic && is_odd_nan || clamps && bits > format.power_of_two(0))
        })
    }

    /// A float minimum or maximum gives one of its operands, perhaps quieted, or a bound of `clamp`. So it can give
    /// only a few values that are in none of its registers.
    pub fn selects_from_too_few(&self) -> bool {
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

    pub fn is_no_dot_product(&self) -> bool {
        let sample = |example: usize| {
            let (value, care) = self.demanded(example);
            Sample { sources: [0, 1, 2].map(|index| self.seen(index, example).map(|bits| bits as u32)), value, care }
        };
        let samples = || (0..self.examples().min(6 * FEW)).map(sample).collect_vec();
        weights::width(&self.form).is_some_and(|width| dot::is_ruled_out(width, &samples()))
    }

    /// Whether the SIMD loops match the model with nothing left open, apart from NaNs.
    pub fn is_exact_in_kernels(&self) -> bool {
        let (row, target) = (&self.form.opcode.row, &self.problem.frame.target);
        let is_default = Mode { ieee: target.mode.ieee || target.has(Features::GFX12), ..target.mode } == Mode::COMPUTE;
        !row.involves_floats()
            || is_default && self.form.scale == 0 && !(self.form.clamp && row.result.is_some_and(|ty| ty.width() == 64))
    }

    /// The inline constants for the last open source that no early example refutes, all tried at once.
    pub fn surviving(&self, open: usize, constants: &[Inline]) -> Vec<Inline> {
        let (mut alive, row) = (constants.to_vec(), &self.form.opcode.row);
        let mut results = vec![0; alive.len()];
        // The SIMD loops give all NaNs one pattern, so an example whose result may be a NaN says nothing.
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
            compute_coarsely(Simd::detect(), &self.form, Wanted::Low, &operands, &mut results);
            self.problem.spend(alive.len() as u64);
            let ((value, care), mut results) = (self.demanded(example), results.iter());
            alive.retain(|_| results.next().is_some_and(|result| (result ^ value) & care == 0));
            if alive.is_empty() {
                break;
            }
        }
        alive
    }

    /// As `demanded`, but the bits above a 16-bit result are demanded to be clear.
    fn demanded_or_clear(&self, example: usize) -> (u32, u32) {
        let (value, care) = self.demanded(example);
        if self.form.opcode.row.result.is_some_and(|ty| ty.width() == 16) {
            (value & 0xffff, care | 0xffff_0000)
        } else {
            (value, care)
        }
    }
}
