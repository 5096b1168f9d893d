//! Memory as both sides see it.
//!
//! The IR runs first. Each of its addresses is a base term plus a constant, and the bytes that share
//! a base form a [`Region`]. A load looks through the stores before it, and compares addresses
//! wherever regions may overlap. The machine's addresses are then placed in those regions: by their
//! spelling, or by a guess that becomes a [`Demand`]. One that cannot be placed is compared with
//! every byte. What the regions hold at the start is independent, which covers more than can happen,
//! so a failing input counts only if it is also [`Memory::consistent`].

mod budget;
mod duties;
mod machine;
mod outcome;
mod placing;
mod scratch;
mod source;

use budget::{Budget, OverBudget};
use lanesmith_bits::{Binary, Pool, Term, Word};
use lanesmith_ir::{Aliasing, Element};
use lanesmith_isa::Target;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

pub(crate) use scratch::Scratch;

type Byte<'p> = Element<Term<'p>>;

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

struct Region<'p> {
    /// The base address has 32 bits in LDS, and 64 elsewhere.
    base: Term<'p>,
    /// Whether the base is the one arbitrary address that `undef` stands for, which overlaps nothing else.
    is_undef: bool,
    /// The pointer argument that the region is reached from, and whether the argument is `noalias`.
    argument: Option<(usize, bool)>,
    /// For each byte that the IR accesses, whether all its pointers are flat and may point into LDS.
    generic: BTreeMap<i64, bool>,
    /// Addresses in the same object: by base, the least and the greatest offset.
    inside: BTreeMap<Term<'p>, (i64, i64)>,
    /// For each byte, the metadata of its accesses, and whether each is a store.
    aliasing: BTreeMap<i64, Vec<(Rc<Aliasing>, bool)>>,
    initial: BTreeMap<i64, Term<'p>>,
    /// The bytes that the IR loads or stores without `volatile`, and those of them that it stores.
    accessed: BTreeSet<i64>,
    stored: BTreeSet<i64>,
    /// The bytes that the IR loads before it stores to them, each with the number of events before that load.
    read_first: BTreeMap<i64, usize>,
    /// For each byte that the IR stores, the last event that does.
    last_store: BTreeMap<i64, usize>,
    invariant: BTreeSet<i64>,
    /// The dereferenceable bytes, given that the IR's accesses do not fault.
    readable: Vec<Range<i64>>,
    /// Offsets whose addresses are multiples of an alignment.
    aligned: Vec<(i64, u64)>,
}

/// Stores in order; neighbours to one region share an entry.
#[derive(Default)]
struct Log<'p>(Vec<(usize, BTreeMap<i64, Byte<'p>>)>);

/// A store or a volatile load of the IR.
struct Event<'p> {
    line: u32,
    store: bool,
    region: usize,
    offset: i64,
    bytes: Vec<Byte<'p>>,
    /// The size of each element, in bytes.
    step: usize,
    /// Whether other waves can observe the access, which they cannot in LDS or constant memory.
    is_observed: bool,
    /// For a volatile access, the value that the machine has loaded or stored for each byte so far.
    performed: Option<Vec<Option<Term<'p>>>>,
}

pub struct Memory<'p> {
    pool: &'p Pool,
    addressing: Addressing<'p>,
    target: Target,
    is_called: bool,
    budget: Budget<'p>,
    regions: Vec<Region<'p>>,
    /// The bytes that each load of the machine reads, and that the IR's stores may change.
    loads_by_line: BTreeMap<u32, Vec<duties::Cell>>,
    events: Vec<Event<'p>>,
    source_log: Log<'p>,
    machine_log: Log<'p>,
    demands: Vec<Demand<'p>>,
    /// Each variable that stands for loaded bytes, with its address.
    pub(crate) loaded: Vec<(Term<'p>, Term<'p>)>,
    pub(crate) scratch: Scratch<'p>,
    /// How many more bytes the machine may store to `undef`.
    undef_bytes_left: usize,
    /// Why a mismatch may be the fault of how accesses were paired.
    pub ambiguity: Option<String>,
}

impl<'p> Region<'p> {
    fn new(base: Term<'p>) -> Self {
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

    fn at(&self, offset: i64) -> Term<'p> {
        self.base + self.base.of(offset.into())
    }

    fn shares_space_with(&self, other: &Self) -> bool {
        self.base.width() == other.base.width() && !self.is_undef && !other.is_undef
    }

    /// Whether the function promises that no store to `other` changes this byte.
    fn is_apart_from(&self, offset: i64, other: &Self) -> bool {
        let distinct = matches!((self.argument, other.argument), (Some((a, x)), Some((b, y))) if a != b && (x || y));
        distinct || self.invariant.contains(&offset)
    }

    /// Whether the function promises that no store to that byte of `other` changes this byte.
    fn is_shielded(&self, offset: i64, other: &Self, other_offset: i64) -> bool {
        let by_metadata = || {
            self.aliasing.get(&offset).zip(other.aliasing.get(&other_offset)).is_some_and(|(these, those)| {
                these
                    .iter()
                    .any(|(a, stores)| those.iter().any(|(b, also_stores)| (*stores || *also_stores) && a.excludes(b)))
            })
        };
        self.is_apart_from(offset, other) || by_metadata()
    }

    fn has_generic_bytes(&self) -> bool {
        self.generic.values().any(|&is_generic| is_generic)
    }

    fn shows_alignment(&self, offset: i64, alignment: u32) -> bool {
        let alignment = i64::from(alignment);
        alignment == 1
            || self.aligned.iter().any(|&(at, known)| known >= alignment as u64 && (offset - at) % alignment == 0)
    }

    /// Whether the byte at `offset` is the one at `other_offset` of `other`.
    fn meets(&self, offset: i64, other: &Self, other_offset: i64) -> Term<'p> {
        (self.base - other.base).is(i128::from(other_offset) - i128::from(offset))
    }
}

impl<'p> Log<'p> {
    fn record(&mut self, region: usize, offset: i64, byte: Byte<'p>) {
        match self.0.last_mut() {
            Some((last, bytes)) if *last == region => _ = bytes.insert(offset, byte),
            _ => self.0.push((region, BTreeMap::from([(offset, byte)]))),
        }
    }

    /// A byte after these stores. `before` is called only if no store is sure to have written it.
    fn read(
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
    fn value_of(&self, term: Term<'p>) -> Option<u128> {
        let Addressing::Concrete(value) = self.addressing else { return None };
        Some(
            Term::evaluate(&[term], |variable| variable.variable().map_or(0, |variable| value(&variable.name)))[0]
                .bits(),
        )
    }

    /// An address as a base and a constant.
    fn split(&self, address: Term<'p>) -> (Term<'p>, i64) {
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

    fn demand(&mut self, name: String, expected: Term<'p>, actual: Term<'p>) {
        if expected != actual {
            self.demands.push(Demand { name, expected: Element::defined(expected), actual });
        }
    }
}
