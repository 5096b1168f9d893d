//! The regions, the logs of stores and the events that both sides add to.

use super::budget::{Budget, OverBudget};
use lanesmith_bits::{Binary, Pool, Term, Word};
use lanesmith_ir::{Aliasing, Element};
use lanesmith_isa::Target;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

pub(super) type Byte<'p> = Element<Term<'p>>;

/// A byte of a region.
pub(super) type Cell = (usize, i64);

/// How addresses are told apart.
#[derive(Clone, Copy)]
pub enum Addressing<'p> {
    /// Addresses are compared as terms. With `guess`, their values on samples count too.
    Symbolic { guess: bool },
    /// Addresses are compared by value, to run one input. The function gives the value of each variable by its name.
    Concrete(&'p dyn Fn(&str) -> u128),
}

/// Two values that must be equal unless the expected one is poison.
pub struct Demand<'p> {
    pub name: String,
    pub expected: Element<Term<'p>>,
    pub actual: Term<'p>,
}

pub(super) struct Region<'p> {
    /// The base address has 32 bits in LDS, and 64 elsewhere.
    pub(super) base: Term<'p>,
    /// Whether the base is the one arbitrary address that `undef` stands for, which overlaps nothing else.
    pub(super) is_undef: bool,
    /// The pointer argument that the region is reached from, and whether the argument is `noalias`.
    pub(super) argument: Option<(usize, bool)>,
    /// For each byte that the IR accesses, whether all its pointers are flat and may point into LDS.
    pub(super) generic: BTreeMap<i64, bool>,
    /// Addresses in the same object: by base, the least and the greatest offset.
    pub(super) inside: BTreeMap<Term<'p>, (i64, i64)>,
    /// For each byte, the metadata of its accesses, and whether each is a store.
    pub(super) aliasing: BTreeMap<i64, Vec<(Rc<Aliasing>, bool)>>,
    pub(super) initial: BTreeMap<i64, Term<'p>>,
    /// The bytes that the IR loads or stores without `volatile`, and those of them that it stores.
    pub(super) accessed: BTreeSet<i64>,
    pub(super) stored: BTreeSet<i64>,
    /// The bytes that the IR loads before it stores to them, each with the number of events before that load.
    pub(super) read_first: BTreeMap<i64, usize>,
    /// For each byte that the IR stores, the last event that does.
    pub(super) last_store: BTreeMap<i64, usize>,
    pub(super) invariant: BTreeSet<i64>,
    /// The dereferenceable bytes, given that the IR's accesses do not fault.
    pub(super) readable: Vec<Range<i64>>,
    /// Offsets whose addresses are multiples of an alignment.
    pub(super) aligned: Vec<(i64, u64)>,
}

/// Stores in order; neighbours to one region share an entry.
#[derive(Default)]
pub(super) struct Log<'p>(Vec<(usize, BTreeMap<i64, Byte<'p>>)>);

/// A store or a volatile load of the IR.
pub(super) struct Event<'p> {
    pub(super) line: u32,
    pub(super) store: bool,
    pub(super) region: usize,
    pub(super) offset: i64,
    pub(super) bytes: Vec<Byte<'p>>,
    /// The size of each element, in bytes.
    pub(super) step: usize,
    /// Whether other waves can observe the access, which they cannot in LDS or constant memory.
    pub(super) is_observed: bool,
    /// For a volatile access, the value that the machine has loaded or stored for each byte so far.
    pub(super) performed: Option<Vec<Option<Term<'p>>>>,
}

#[derive(Default)]
pub struct Scratch<'p> {
    /// The address of this wave's scratch, and the other words of its descriptor unless the code must make them.
    pub descriptor: Option<(Term<'p>, Option<[Term<'p>; 2]>)>,
    /// The address that the loader fills in.
    pub relocated: Option<Term<'p>>,
    /// Where the function's frame starts; `None` if it has none.
    pub frame: Option<Term<'p>>,
    pub size: Option<u32>,
    pub has_flat_scratch: bool,
    pub(super) bytes: BTreeMap<i64, Term<'p>>,
}

pub struct Memory<'p> {
    pub(super) pool: &'p Pool,
    pub(super) addressing: Addressing<'p>,
    pub(super) target: Target,
    pub(super) is_called: bool,
    pub(super) budget: Budget<'p>,
    pub(super) regions: Vec<Region<'p>>,
    /// The bytes that each load of the machine reads, and that the IR's stores may change.
    pub(super) loads_by_line: BTreeMap<u32, Vec<Cell>>,
    pub(super) events: Vec<Event<'p>>,
    pub(super) source_log: Log<'p>,
    pub(super) machine_log: Log<'p>,
    pub(super) demands: Vec<Demand<'p>>,
    /// Each variable that stands for loaded bytes, with its address.
    pub(crate) loaded: Vec<(Term<'p>, Term<'p>)>,
    pub(crate) scratch: Scratch<'p>,
    /// How many more bytes the machine may store to `undef`.
    pub(super) undef_bytes_left: usize,
    /// Why a mismatch may be the fault of how accesses were paired.
    pub ambiguity: Option<String>,
}

impl<'p> Region<'p> {
    pub(super) fn new(base: Term<'p>) -> Self {
        Self {
            base,
            is_undef: false,
            argument: None,
            generic: BTreeMap::new(),
            inside: BTreeMap::new(),
            aliasing: BTreeMap::new(),
            read_first: BTreeMap::new(),
            last_store: BTreeMap::new(),
            initial: BTreeMap::new(),
            accessed: BTreeSet::new(),
            stored: BTreeSet::new(),
            invariant: BTreeSet::new(),
            readable: Vec::new(),
            aligned: Vec::new(),
        }
    }

    pub(super) fn at(&self, offset: i64) -> Term<'p> {
        self.base + self.base.of(offset.into())
    }

    pub(super) fn shares_space_with(&self, other: &Self) -> bool {
        self.base.width() == other.base.width() && !self.is_undef && !other.is_undef
    }

    /// Whether the function promises that no store to `other` changes this byte.
    pub(super) fn is_apart_from(&self, offset: i64, other: &Self) -> bool {
        let distinct = matches!((self.argument, other.argument), (Some((a, x)), Some((b, y))) if a != b && (x || y));
        distinct || self.invariant.contains(&offset)
    }

    /// Whether the function promises that no store to that byte of `other` changes this byte.
    pub(super) fn is_shielded(&self, offset: i64, other: &Self, other_offset: i64) -> bool {
        let by_metadata = || {
            self.aliasing.get(&offset).zip(other.aliasing.get(&other_offset)).is_some_and(|(these, those)| {
                these
                    .iter()
                    .any(|(a, stores)| those.iter().any(|(b, also_stores)| (*stores || *also_stores) && a.excludes(b)))
            })
        };
        self.is_apart_from(offset, other) || by_metadata()
    }

    pub(super) fn has_generic_bytes(&self) -> bool {
        self.generic.values().any(|&is_generic| is_generic)
    }

    pub(super) fn shows_alignment(&self, offset: i64, alignment: u32) -> bool {
        let alignment = i64::from(alignment);
        alignment == 1
            || self.aligned.iter().any(|&(at, known)| known >= alignment as u64 && (offset - at) % alignment == 0)
    }

    /// Whether the byte at `offset` is the one at `other_offset` of `other`.
    pub(super) fn meets(&self, offset: i64, other: &Self, other_offset: i64) -> Term<'p> {
        (self.base - other.base).is(i128::from(other_offset) - i128::from(offset))
    }
}

impl<'p> Log<'p> {
    pub(super) fn record(&mut self, region: usize, offset: i64, byte: Byte<'p>) {
        match self.0.last_mut() {
            Some((last, bytes)) if *last == region => _ = bytes.insert(offset, byte),
            _ => self.0.push((region, BTreeMap::from([(offset, byte)]))),
        }
    }

    /// A byte after these stores. `before` is called only if no store is sure to have written it.
    pub(super) fn read(
        &self,
        memory: &Memory<'p>,
        index: usize,
        offset: i64,
        before: impl FnOnce() -> Byte<'p>,
    ) -> Result<Byte<'p>, OverBudget> {
        let last = self.0.iter().rposition(|(region, bytes)| *region == index && bytes.contains_key(&offset));
        let (read, mut byte) = (&memory.regions[index], last.map_or_else(before, |last| self.0[last].1[&offset]));
        let later = &self.0[last.map_or(0, |last| last + 1)..];
        memory.budget.spend(later.len())?;
        for (region, bytes) in later {
            let other = &memory.regions[*region];
            if *region == index || !read.shares_space_with(other) || read.is_apart_from(offset, other) {
                continue;
            }
            memory.budget.spend(bytes.len())?;
            for (&at, &new) in bytes.iter().filter(|(at, _)| !read.is_shielded(offset, other, **at)) {
                memory.budget.spend_on_bytes(1)?;
                byte = Element::select(read.meets(offset, other, at), new, byte);
            }
        }
        Ok(byte)
    }
}

impl<'p> Memory<'p> {
    pub(crate) fn new(pool: &'p Pool, addressing: Addressing<'p>, target: &Target, is_called: bool) -> Self {
        Self {
            pool,
            addressing,
            target: *target,
            is_called,
            budget: Budget::new(pool),
            regions: Vec::new(),
            loads_by_line: BTreeMap::new(),
            events: Vec::new(),
            source_log: Log::default(),
            machine_log: Log::default(),
            demands: Vec::new(),
            loaded: Vec::new(),
            scratch: Scratch::default(),
            undef_bytes_left: 0,
            ambiguity: None,
        }
    }

    /// The value of a term on the one input that is being run.
    pub(super) fn value_of(&self, term: Term<'p>) -> Option<u128> {
        let Addressing::Concrete(value) = self.addressing else { return None };
        Some(
            Term::evaluate(&[term], |variable| variable.variable().map_or(0, |variable| value(&variable.name)))[0]
                .bits(),
        )
    }

    /// An address as a base and a constant.
    pub(super) fn split(&self, address: Term<'p>) -> (Term<'p>, i64) {
        /// Far from the ends of both address widths, so that offsets never wrap.
        const MOST_OFFSET: i128 = 1 << 30;
        if let Some(bits) = self.value_of(address) {
            // The address space is cut into quarters, so that an offset fits an `i64`.
            return (address.of(bits as i128 & !(i64::MAX as i128 >> 1)), (bits as i64) & i64::MAX >> 1);
        }
        let (base, constant) = address.as_binary(Binary::Add).unwrap_or((address.of(0), address));
        match constant.value().map(|constant| constant.signed()).filter(|offset| offset.abs() < MOST_OFFSET) {
            Some(offset) => (base, offset as i64),
            None => (address, 0),
        }
    }

    pub(super) fn demand(&mut self, name: String, expected: Term<'p>, actual: Term<'p>) {
        if expected != actual {
            self.demands.push(Demand { name, expected: Element::defined(expected), actual });
        }
    }
}
