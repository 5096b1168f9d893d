//! What the IR fixes of the outcome of one launch, and where the code's outcome is another.

use super::floats::as_number;
use super::interpreter::{Interpreter, Launch, certain};
use super::memory::{Cell, Initial, Region};
use itertools::Itertools;
use lanesmith_bits::{Bv, Format, Level, Pool, Word};
use lanesmith_ir::Element;
use std::collections::BTreeMap;

/// The runs of the IR that a difference must outlast.
const VARIANTS: u32 = 16;
/// A float is wrong once it is this many times as far off as any of those runs.
const MARGIN: f64 = 8.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Place {
    Memory(Cell),
    /// A scalar of a work-item's result.
    Result {
        item: usize,
        scalar: usize,
    },
}

#[derive(Clone, Copy)]
struct Observation {
    /// `None` if the IR leaves it open.
    bits: Option<Bv>,
    format: Option<Format>,
    /// The time, the work-item and the instruction of a store.
    store: Option<(usize, usize, usize)>,
}

pub(super) struct Expectation {
    observations: BTreeMap<Place, Observation>,
    path: u64,
    is_inexact: bool,
    /// Every byte that is stored to.
    written: rustc_hash::FxHashSet<Cell>,
}

pub(super) struct Difference {
    pub place: Place,
    pub expected: Bv,
    pub actual: Bv,
    /// The work-item and the instruction that stored the expected value.
    pub store: Option<(usize, usize)>,
}

impl Expectation {
    /// `None` if the launch shows nothing.
    pub fn new(launch: &Launch, initial: &mut Initial) -> Option<Self> {
        loop {
            let contended = initial.contended.clone();
            let expectation = Self::of_variant(launch, initial, 0)?;
            if contended == initial.contended {
                return Some(expectation);
            }
        }
    }

    fn of_variant(launch: &Launch, initial: &mut Initial, variant: u32) -> Option<Self> {
        let pool = Pool::new(Level::Folded);
        let mut interpreter = Interpreter::new(&pool, launch, initial, variant);
        let (results, mut observations) = (interpreter.run()?, BTreeMap::new());
        for (item, value) in results.into_iter().enumerate() {
            for (scalar, (element, ty)) in value.into_iter().zip(launch.flow.function.result.scalars()).enumerate() {
                observations.insert(
                    Place::Result { item, scalar },
                    Observation { bits: certain(element), format: ty.format(), store: None },
                );
            }
        }
        let stored = &interpreter.memory.stored;
        let mut cells = stored
            .iter()
            .filter(|((region, _), _)| !matches!(region, Region::Object(..)))
            .sorted_by_key(|(cell, _)| **cell)
            .peekable();
        while let Some((&cell, first)) = cells.next() {
            let (size, mut value) = (first.format.map_or(32, Format::width), first.byte);
            let follows = |value: Element<_>, (next, byte): &(&Cell, &super::memory::Stored)| {
                let width = Word::width(value.bits);
                width < size
                    && **next == (cell.0, cell.1 + u64::from(width / 8))
                    && byte.time == first.time
                    && byte.format.is_none()
            };
            while let Some((_, next)) = cells.next_if(|next| follows(value, next)) {
                value = Element { bits: next.byte.bits.concat(value.bits), poison: next.byte.poison | value.poison };
            }
            let (format, store) =
                (first.format.filter(|_| value.bits.width() == size), Some((first.time, first.item, first.step)));
            observations.insert(Place::Memory(cell), Observation { bits: certain(value), format, store });
        }
        Some(Self {
            observations,
            path: interpreter.path,
            is_inexact: interpreter.is_inexact,
            written: stored.keys().copied().collect(),
        })
    }

    /// Whether the IR leaves no stored value open.
    pub fn is_certain(&self) -> bool {
        self.observations.values().all(|seen| seen.bits.is_some())
    }

    /// Whether all runs take one path.
    pub fn is_stable(&self, launch: &Launch, initial: &mut Initial) -> bool {
        (1..VARIANTS)
            .all(|variant| Self::of_variant(launch, initial, variant).is_some_and(|other| other.path == self.path))
    }

    /// The differences, in the order of the IR. `actual` gives the code's bits at a place, if they are certain, and
    /// `changed` the bytes that it has changed, each with its old and its new value.
    pub fn differences(
        &self,
        launch: &Launch,
        initial: &mut Initial,
        actual: impl Fn(Place, u32) -> Option<Bv>,
        changed: impl IntoIterator<Item = (Cell, [u8; 2])>,
    ) -> Option<Vec<Difference>> {
        let differing = self
            .observations
            .iter()
            .sorted_by_key(|(_, seen)| seen.store.map_or(usize::MAX, |(time, ..)| time))
            .filter_map(|(&place, seen)| {
                let (expected, store) = (seen.bits?, seen.store.map(|(_, item, step)| (item, step)));
                let difference = Difference { place, expected, actual: actual(place, expected.width())?, store };
                let is_near = |format: Format| {
                    distance(format, expected, difference.actual)
                        <= as_number(format, expected).abs() * f64::from(format.fraction_width() / 2).exp2().recip()
                };
                (difference.actual != expected && !(self.is_inexact && seen.format.is_some_and(is_near)))
                    .then_some(difference)
            });
        let stray = changed.into_iter().filter(|(cell, _)| !self.written.contains(cell)).min().map(|(cell, bytes)| {
            let [expected, actual] = bytes.map(|byte| Bv::new(8, byte.into()));
            Difference { place: Place::Memory(cell), expected, actual, store: None }
        });
        let mut suspects = differing.chain(stray).collect_vec();
        for variant in 1..VARIANTS {
            (!suspects.is_empty()).then_some(())?;
            let other = Self::of_variant(launch, initial, variant).filter(|other| other.path == self.path)?;
            suspects.retain(|&Difference { place, expected, actual, .. }| match other.observations.get(&place) {
                None => true,
                Some(&Observation { bits: Some(bits), format: Some(format), .. }) if bits != expected => {
                    distance(format, expected, actual)
                        > MARGIN * distance(format, expected, bits).max(f64::MIN_POSITIVE)
                }
                Some(seen) => seen.bits == Some(expected),
            });
        }
        Some(suspects)
    }
}

/// Between two floats. A NaN is infinitely far from all.
fn distance(format: Format, a: Bv, b: Bv) -> f64 {
    (as_number(format, a) - as_number(format, b)).abs().min(f64::INFINITY)
}

impl Difference {
    /// Whether another run of the code, which gives `actual`, does not get this place right either.
    pub fn outlasts(&self, actual: impl Fn(Place, u32) -> Option<Bv>) -> bool {
        actual(self.place, self.expected.width()) != Some(self.expected)
    }

    /// The place where the two sides part, with `name` for the differing value.
    pub fn parting(&self, launch: &Launch, name: &str) -> String {
        let (flow, who) = (launch.flow, |item: usize| {
            let item = &launch.items[item];
            match launch.is_dispatch {
                true => format!("work-item {} of group {}", item.ids.iter().join(","), item.group_ids.iter().join(",")),
                false => format!("lane {}", item.lane),
            }
        });
        match (self.store, self.place) {
            (Some((item, step)), _) => {
                let block = &flow.blocks[flow.blocks.partition_point(|block| block.steps.end <= step)].name;
                format!(
                    "{} stores {name} on line {} of the IR, in block %{block}",
                    who(item),
                    flow.step(step).place.line
                )
            }
            (_, Place::Result { item, .. }) => format!("the result of {}", who(item)),
            _ => format!("the code stores to {name}, and the IR does not"),
        }
    }
}
