//! Decides whether any constants that can be encoded make a pair right.

use super::lanes::{Values, has_exact_kernel};
use super::shape::Source;
use super::template::{Pair, Trial};
use crate::bound::verdict::SOLVER_SHARE;
use crate::constants::bit_search::{BitSearch, Constants, PerConstant, Telling};
use crate::constants::exact::{self, Template};
use itertools::Itertools;
use lanesmith_isa::Ty;

/// Constants with up to this many values in all are enumerated without any other try.
const AT_ONCE: u64 = 1 << 9;
/// Constants with up to this many values in all are enumerated instead of solved for.
pub(super) const BEFORE_SOLVING: u64 = 1 << 17;
/// A constant with up to this many values is fixed to each in turn, if that leaves others to solve for.
const FEW_VALUES: u64 = 1 << 9;
const MAX_TELLING: usize = 6;

pub(super) enum Outcome {
    RuledOut,
    Passes(Box<Pair>, PerConstant<u64>),
    Open,
}

impl Outcome {
    /// The first outcome that rules nothing out.
    pub fn first_open(mut outcomes: impl Iterator<Item = Self>) -> Self {
        outcomes.find(|outcome| !matches!(outcome, Outcome::RuledOut)).unwrap_or(Outcome::RuledOut)
    }
}

impl<'a> Trial<'a> {
    fn inline(&self, (is_first, index): (bool, usize)) -> Values<'a> {
        Values::Listed(&self.problem.inline[&(self.pair.instruction(is_first).0.form.opcode, index)])
    }

    /// The values that an open source can be encoded as.
    fn values(&self, (is_first, index): (bool, usize)) -> Values<'a> {
        let (shape, (destination, _)) = self.pair.instruction(is_first);
        let is_narrow = shape.form.opcode.row.sources[index].width() <= 32;
        match shape.with_short_selector().sources[index] {
            _ if is_narrow && !shape.takes_literal(index, destination, &self.problem.frame.target) => {
                self.inline((is_first, index))
            }
            Source::Open(bits) => Values::Within(if is_narrow { bits } else { u64::MAX }),
            _ => unreachable!("the source is open"),
        }
    }

    /// Decides whether any constants that can be encoded make the pair pass all examples.
    pub fn decide(&self, telling: &mut Telling) -> Outcome {
        if self.problem.is_late(self.spent) {
            return Outcome::Open;
        }
        telling.drain(..telling.len().saturating_sub(MAX_TELLING));
        let (sources, mut pair): (PerConstant<_>, _) = (self.pair.open_sources().collect(), self.pair);
        let values: PerConstant<_> = sources.iter().map(|&source| self.values(source)).collect();
        let is_exact =
            has_exact_kernel(&pair.last.shape) && pair.first.iter().all(|(shape, _)| has_exact_kernel(shape));
        let work =
            values.iter().fold(if is_exact { 1u64 } else { 32 }, |work, choices| work.saturating_mul(choices.count()));
        pair.last.shape = pair.last.shape.with_short_selector();
        pair.first = pair.first.map(|(shape, writing)| (shape.with_short_selector(), writing));
        let (relaxed, unknown) = (Trial { pair, ..*self }, pair.open_constants());
        if work > AT_ONCE {
            let mut search =
                BitSearch::new(&unknown, self.examples(), |constants, example| relaxed.doubt(constants, example));
            search.telling = telling.clone();
            if search.finds_none(false) {
                return Outcome::RuledOut;
            }
        }
        let fewest = sources.iter().zip(&values).min_by_key(|(_, choices)| choices.count());
        let constants = match fewest.filter(|(_, choices)| choices.count() <= FEW_VALUES) {
            _ if work <= BEFORE_SOLVING => {
                self.enumerate(&values, 0..self.examples(), telling).map_or(Constants::None, Constants::Are)
            }
            Some((&source, values)) => return self.decide_each(self.fixing(source, *values), telling),
            None => exact::solve(&relaxed, &unknown, telling, self.problem.clock, SOLVER_SHARE),
        };
        match (constants, self.two_literals(&sources)) {
            (Constants::None, _) => Outcome::RuledOut,
            (Constants::Undecided, _) => Outcome::Open,
            (Constants::Are(constants), None) => Outcome::Passes(self.pair.into(), constants),
            // An instruction has only one literal.
            (Constants::Are(_), Some((first, second))) => {
                let shared = self
                    .pair
                    .with_source(first, Source::Open(u32::MAX.into()))
                    .with_source(second, Source::Same(first.1 as u8));
                let inline = [first, second].into_iter().flat_map(|source| self.fixing(source, self.inline(source)));
                self.decide_each(inline.chain([shared]), telling)
            }
        }
    }

    fn fixing(&self, source: (bool, usize), values: Values) -> impl Iterator<Item = Pair> {
        values.iter().map(move |bits| self.pair.with_source(source, Source::Fixed(bits)))
    }

    fn decide_each(&self, pairs: impl Iterator<Item = Pair>, telling: &mut Telling) -> Outcome {
        Outcome::first_open(pairs.map(|pair| Trial { pair, ..*self }.decide(telling)))
    }

    /// Two open sources of one instruction. Sources that could read different parts of one literal do not count.
    fn two_literals(&self, sources: &[(bool, usize)]) -> Option<((bool, usize), (bool, usize))> {
        let is_whole = |&(is_first, index): &(bool, usize)| {
            let row = &self.pair.instruction(is_first).0.form.opcode.row;
            row.sources[index] == Ty::I32 && row.immediate.is_none()
        };
        sources.iter().copied().filter(is_whole).tuple_windows().find(|(a, b): &((bool, _), (bool, _))| a.0 == b.0)
    }
}
