//! What both sides may read without an event: the memory that the dispatch fills, and the addresses of symbols.

use crate::terms::{Terms, base_and_offset};
use lanesmith_abi::Start;
use lanesmith_bits::{Term, Word};
use lanesmith_proofs::follows_by_algebra;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::time::Instant;

/// Ends the name of a symbol's entry.
const IN_TABLE: &str = " in the global offset table";

/// Memory that does not change during a dispatch, at constant offsets from one pointer.
struct Region<'p> {
    name: String,
    pointer: Term<'p>,
    /// So many bytes may be read.
    size: i128,
    bytes: BTreeMap<i128, Term<'p>>,
}

pub(crate) struct Surroundings<'p> {
    terms: &'p Terms<'p>,
    regions: Vec<Region<'p>>,
    symbols: FxHashMap<String, Term<'p>>,
    deadline: Instant,
}

impl<'p> Surroundings<'p> {
    pub fn new(terms: &'p Terms<'p>, start: &Start<'p>, deadline: Instant) -> Self {
        let arguments = start.segment.iter().map(|segment| Region {
            name: "the arguments".into(),
            pointer: segment.pointer,
            size: segment.size.next_multiple_of(16).into(),
            bytes: segment.bytes.iter().map(|&(offset, byte)| (offset.into(), byte)).collect(),
        });
        Self { terms, regions: arguments.collect(), symbols: FxHashMap::default(), deadline }
    }

    /// Adds the memory behind a pointer, of which so many bytes may be read.
    pub fn add(&mut self, name: &str, pointer: Term<'p>, size: u64) {
        let (pointer, offset) = base_and_offset(pointer);
        let size = offset + i128::from(size);
        match self.regions.iter_mut().find(|region| region.pointer == pointer) {
            Some(region) => region.size = region.size.max(size),
            None => self.regions.push(Region { name: name.into(), pointer, size, bytes: BTreeMap::new() }),
        }
    }

    pub fn symbol(&mut self, name: &str) -> Term<'p> {
        *self.symbols.entry(name.into()).or_insert_with(|| self.terms.variable(format!("@{name}"), 64, true))
    }

    pub fn symbol_at(&self, address: Term<'p>) -> Option<&str> {
        let is_at = |(_, symbol): &(&String, &Term<'p>)| self.offset_from(**symbol, address) == Some(0);
        self.symbols.iter().find(is_at).map(|(name, _)| name.as_str())
    }

    /// The address of the entry of the global offset table that holds a symbol's address.
    pub fn table_entry(&mut self, name: &str) -> Term<'p> {
        let (address, pointer) = (self.symbol(name), self.symbol(&format!("{name}{IN_TABLE}")));
        if self.regions.iter().all(|region| region.pointer != pointer) {
            let bytes = (0..).zip(crate::terms::split(address, 8)).collect();
            self.regions.push(Region { name: name.into(), pointer, size: 8, bytes });
        }
        pointer
    }

    pub fn is_table_entry(&self, address: Term<'p>) -> bool {
        self.symbols.iter().any(|(name, &entry)| entry == address && name.ends_with(IN_TABLE))
    }

    /// An address as the pointer plus a constant, if it is that.
    pub fn simplified(&self, pointer: Term<'p>, address: Term<'p>) -> Option<Term<'p>> {
        Some(pointer + pointer.of(self.offset_from(pointer, address)?))
    }

    /// The constant distance of an address from a pointer, however the code has added the two.
    fn offset_from(&self, pointer: Term<'p>, address: Term<'p>) -> Option<i128> {
        const MAX_TERMS: usize = 64;
        match base_and_offset(address) {
            (base, offset) if base == pointer => return Some(offset),
            _ if address.width() != 64 || address.is_per_lane() => return None,
            _ => {}
        }
        let mut count = 0;
        let terms = self.terms.cone(&[address], |_| {
            count += 1;
            count <= MAX_TERMS
        });
        (count <= MAX_TERMS && terms.contains(&pointer)).then_some(())?;
        let offset = Term::evaluate(&[address], |_| 0)[0].signed();
        follows_by_algebra([address, pointer + pointer.of(offset)], &[], self.deadline).then_some(offset)
    }

    /// The bytes of a load, if it lies in one of the regions. `alignment` is given for a load of the IR, which shows that
    /// its bytes can be read.
    pub fn read(&mut self, address: Term<'p>, size: u32, alignment: Option<u64>) -> Option<Vec<Term<'p>>> {
        let placed = |(index, region): (usize, &Region<'p>)| Some((index, self.offset_from(region.pointer, address)?));
        let (index, start) = self.regions.iter().enumerate().find_map(placed)?;
        let (region, end) = (&mut self.regions[index], start + i128::from(size));
        if let Some(alignment) = alignment {
            region.size = region.size.max(start + i128::from(u64::from(size).next_multiple_of(alignment.min(16))));
        }
        // A word never spans two pages.
        (start >= 0 && end <= (region.size + 3) & !3).then_some(())?;
        for first in (start & !3..end).step_by(4) {
            if (first..first + 4).any(|at| !region.bytes.contains_key(&at)) {
                let word = self.terms.variable(format!("byte {first} of {}", region.name), 32, true);
                (first..)
                    .zip(crate::terms::split(word, 8))
                    .for_each(|(at, byte)| _ = region.bytes.entry(at).or_insert(byte));
            }
        }
        Some((start..end).map(|at| region.bytes[&at]).collect())
    }
}
