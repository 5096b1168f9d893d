//! Notes the loads, stores and machine intrinsics of a function as it runs on terms.
//!
//! Accesses at constant distances from one base form a group, as long as no store comes between that
//! may reach them. A group is cut into instructions later, once it is known which bytes are used.

use crate::calls::Calls;
use crate::expand::Expander;
use crate::promises::Simplifier;
use lanesmith_abi::{AccessError, Effects, loaded_parts};
use lanesmith_bits::{Binary, Op, Pool, Role, Term, Variable, Word};
use lanesmith_ir::{Access, Convention, Element, Expandable, Function, Origin, Place};
use lanesmith_isa::{Form, Target};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;

pub(crate) const FLAT: u32 = 0;
pub(crate) const SHARED: u32 = 3;
const CONSTANT: u32 = 4;

/// The most summands that an address is split into, so that a chain of addresses takes linear time.
const MAX_SUMMANDS: usize = 12;
/// The largest constant offset. It is far from the ends of both address widths, so it never wraps.
const MAX_OFFSET: i128 = 1 << 30;

/// An address without its constant offset, as the sum of a uniform part and a divergent part.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Base<'s> {
    pub uniform: Term<'s>,
    pub per_lane: Term<'s>,
}

/// The properties of a pointer that decide which stores may alias it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct AliasClass {
    space: u32,
    /// The pointer parameter, and whether it is `noalias`.
    parameter: Option<(usize, bool)>,
    is_anywhere: bool,
    is_invariant: bool,
}

pub(crate) struct Group<'s> {
    pub base: Base<'s>,
    pub space: u32,
    pub store: bool,
    pub volatile: bool,
    /// Whether the pointer is `undef` or poison.
    pub is_anywhere: bool,
    /// Whether nothing can have written these bytes, so that the scalar cache is not stale.
    pub is_unwritten: bool,
    pub bytes: BTreeMap<i64, Term<'s>>,
    /// For stores, in a record for the search: the condition under which each byte is poison.
    pub poison: BTreeMap<i64, Term<'s>>,
    /// An offset, and the alignment that its address is known to have.
    aligned: (i64, u64),
    /// If the pointer is flat and may point into LDS: the least offset that is known to lie in the object.
    pub inside: Option<i64>,
    /// For stores: the groups of loads that must be done before any of them.
    pub follows: Vec<usize>,
    /// For stores: the loads from the same base, each of which must be done before a store to its bytes.
    pub overwrites: Option<usize>,
}

#[derive(Default)]
struct Region<'s> {
    loads: Option<usize>,
    stored: BTreeMap<i64, Element<Term<'s>>>,
}

pub(crate) struct Record<'s> {
    pool: &'s Pool,
    target: Target,
    is_for_search: bool,
    pub groups: Vec<Group<'s>>,
    /// Without one, divisions, roots and transcendental functions are not expanded.
    pub expander: Option<Expander<'s>>,
    pub calls: Calls<'s>,
    /// Each argument or loaded value that has a range, as the extension of its significant bits.
    pub bounds: FxHashMap<Term<'s>, Term<'s>>,
    regions: FxHashMap<AliasClass, FxHashMap<Base<'s>, Region<'s>>>,
    /// The classes that have been stored to, the latest last.
    written: Vec<AliasClass>,
    /// The place of each instruction, with the index of the newest term that existed after it.
    places: Vec<(usize, Place)>,
    pub simplifier: Simplifier<'s>,
}

impl AliasClass {
    fn of(function: &Function, access: &Access) -> Result<Self, AccessError> {
        let parameter = match access.origin {
            Origin::Parameter(index) => Some((index, &function.parameters[index].attributes)),
            _ => None,
        };
        match access.address_space {
            FLAT | 1 | SHARED | CONSTANT => {}
            5 => return Err(AccessError::PrivateMemory),
            space => return Err(AccessError::AddressSpace(space)),
        }
        let is_invariant = (access.invariant || access.address_space == CONSTANT) && !access.volatile;
        let parameter = parameter.filter(|_| !is_invariant).map(|(index, attributes)| (index, attributes.noalias));
        let is_anywhere = access.origin == Origin::Undef || access.is_poison;
        Ok(Self { space: access.address_space, parameter, is_anywhere, is_invariant })
    }

    fn may_be_changed_by(self, store: AliasClass) -> bool {
        let distinct = matches!((self.parameter, store.parameter), (Some((a, x)), Some((b, y))) if a != b && (x || y));
        !self.is_invariant && !distinct && (self.space == SHARED) == (store.space == SHARED)
    }
}

impl<'s> Group<'s> {
    /// The alignment that the address of this offset is known to have.
    pub fn alignment(&self, offset: i64) -> u64 {
        let (at, alignment) = self.aligned;
        alignment.min(1 << (offset - at).trailing_zeros().min(32))
    }

    /// Whether a load may read this byte. An aligned block never spans two pages, so if the IR reads one of its bytes, all of
    /// it is dereferenceable.
    pub fn is_readable(&self, at: i64) -> bool {
        let starts = |size: i64| (at - size + 1..=at).find(|&start| self.alignment(start) >= size as u64);
        let block = [64, 32, 16, 8, 4, 1].into_iter().find_map(|size| starts(size).map(|start| start..start + size));
        block.is_some_and(|block| self.bytes.range(block).next().is_some())
    }

    fn note(&mut self, offset: i64, access: &Access<'s, '_>) {
        self.note_alignment(offset, access.alignment);
        if access.is_generic {
            let bases = access.inbounds_bases.iter().map(|&pointer| split(pointer));
            let inside = bases.filter(|(base, _)| *base == self.base).map(|(_, offset)| offset);
            self.inside = inside.chain([offset]).chain(self.inside).min();
        }
    }

    fn note_alignment(&mut self, offset: i64, alignment: u64) {
        if alignment > self.aligned.1 {
            self.aligned = (offset, alignment);
        }
    }
}

fn split(address: Term) -> (Base, i64) {
    let zero = address.of(0);
    let (mut summands, mut pending, mut constant) = (Vec::new(), vec![address], zero);
    while let Some(term) = pending.pop() {
        match term.as_binary(Binary::Add) {
            _ if summands.len() + pending.len() > MAX_SUMMANDS => summands.push(term),
            Some((a, b)) => pending.extend([b, a]),
            // A small constant beside a scaled index has become its low bits.
            None if matches!(term.op(), Op::Constant | Op::Concat) => {
                let ones = term.constant(term.width(), term.known().ones);
                constant = constant + ones;
                summands.push(term & !ones);
            }
            None => summands.push(term),
        }
    }
    let offset = constant.value().map(|value| value.signed()).filter(|offset| offset.abs() < MAX_OFFSET);
    summands.extend(offset.is_none().then_some(constant));
    summands.sort_unstable();
    let sum = |per_lane| {
        summands.iter().filter(|summand| summand.is_per_lane() == per_lane).fold(zero, |sum, &summand| sum + summand)
    };
    (Base { uniform: sum(false), per_lane: sum(true) }, offset.unwrap_or(0) as i64)
}

impl<'s> Record<'s> {
    pub fn new(pool: &'s Pool, target: &Target) -> Self {
        let (groups, calls, regions, written, places, simplifier, bounds) = Default::default();
        let (target, is_for_search, expander) = (*target, false, None);
        Self { pool, target, is_for_search, expander, groups, calls, bounds, regions, written, places, simplifier }
    }

    /// A record that keeps poison, and whose loaded values are named as in the checker's counterexamples.
    pub fn for_search(pool: &'s Pool, target: &Target) -> Self {
        Self { is_for_search: true, ..Self::new(pool, target) }
    }

    /// The bytes of a load that each of its variables holds, with the variable's name.
    fn parts_of(&self, access: &Access) -> Vec<(Range<usize>, String)> {
        if self.is_for_search {
            return loaded_parts(access);
        }
        let size = access.size as usize;
        (0..size).step_by(8).map(|first| (first..size.min(first + 8), format!("%{}", access.name))).collect()
    }

    /// The place of the instruction that first computed the term with this index.
    pub fn place_of(&self, term: usize) -> Option<Place> {
        self.places.get(self.places.partition_point(|(youngest, _)| *youngest < term)).map(|(_, place)| *place)
    }

    fn open(&mut self, base: Base<'s>, class: AliasClass, store: bool, volatile: bool) -> usize {
        self.groups.push(Group {
            base,
            space: class.space,
            store,
            volatile,
            is_anywhere: class.is_anywhere,
            is_unwritten: class.is_invariant,
            bytes: BTreeMap::new(),
            poison: BTreeMap::new(),
            aligned: (0, 1),
            inside: None,
            follows: Vec::new(),
            overwrites: None,
        });
        self.groups.len() - 1
    }

    fn region(&mut self, class: AliasClass, base: Base<'s>) -> &mut Region<'s> {
        self.regions.entry(class).or_default().entry(base).or_default()
    }

    /// The bytes of a store, less the words at its ends that were loaded from the same place and are still there.
    fn changed(&mut self, class: AliasClass, base: Base<'s>, offset: i64, bytes: &[Element<Term<'s>>]) -> Range<usize> {
        let Some(loads) = self.region(class, base).loads else { return 0..bytes.len() };
        let (loaded, stored) = (&self.groups[loads].bytes, &self.regions[&class][&base].stored);
        let is_changed = |&index: &usize| {
            let at = offset + index as i64;
            stored.contains_key(&at) || loaded.get(&at) != Some(&bytes[index].bits)
        };
        let ends = (0..bytes.len()).find(is_changed).zip((0..bytes.len()).rfind(is_changed));
        ends.map_or(0..0, |(first, last)| first / 4 * 4..bytes.len().min(last / 4 * 4 + 4))
    }

    /// Forgets the regions that a store may clobber, and gives their groups of loads, which must finish first.
    fn close(&mut self, store: AliasClass, spared: Option<Base<'s>>) -> Vec<usize> {
        let kept = spared.and_then(|base| self.regions.get_mut(&store)?.remove_entry(&base));
        let reached = self.regions.iter_mut().filter(|(class, _)| class.may_be_changed_by(store));
        let regions = reached.flat_map(|(_, regions)| std::mem::take(regions).into_values());
        let mut closed: Vec<_> = regions.filter_map(|region| region.loads).collect();
        closed.sort_unstable();
        self.regions.entry(store).or_default().extend(kept);
        closed
    }
}

impl<'s> Effects<'s> for Record<'s> {
    fn load(&mut self, function: &Function, access: Access<'s, '_>) -> Result<Vec<Element<Term<'s>>>, AccessError> {
        let (class, (base, offset)) = (AliasClass::of(function, &access)?, split(access.address));
        let span = offset..offset + access.size as i64;
        let stored: Vec<_> = match access.volatile {
            true => vec![None; access.size as usize],
            false => span.clone().map(|at| self.region(class, base).stored.get(&at).copied()).collect(),
        };
        if let Some(bytes) = stored.iter().copied().collect() {
            return Ok(bytes);
        }
        let index = match self.region(class, base).loads.filter(|_| !access.volatile) {
            Some(index) => index,
            None => self.open(base, class, false, access.volatile),
        };
        if !access.volatile {
            let is_first = self.region(class, base).loads.replace(index).is_none();
            // Only a kernel knows of every store since the scalar cache was last cleared.
            self.groups[index].is_unwritten |= is_first
                && function.convention == Convention::Kernel
                && !self.written.iter().any(|&store| class.may_be_changed_by(store));
        }
        let (pool, parts, group) = (self.pool, self.parts_of(&access), &mut self.groups[index]);
        group.note(offset, &access);
        for (bytes, name) in parts {
            let start = offset + bytes.start as i64;
            let part = start..offset + bytes.end as i64;
            if part.clone().any(|at| !group.bytes.contains_key(&at)) {
                let per_lane = base.per_lane.is_per_lane() || access.volatile;
                let variable = Variable { name, role: Role::Input, per_lane };
                let loaded = pool.declare(variable, 8 * (part.end - start) as u32);
                part.for_each(|at| {
                    _ = group.bytes.entry(at).or_insert_with(|| loaded.field(8 * (at - start) as u32, 8))
                });
            }
        }
        Ok(span.zip(stored).map(|(at, byte)| byte.unwrap_or(Element::defined(group.bytes[&at]))).collect())
    }

    fn store(
        &mut self,
        function: &Function,
        access: Access<'s, '_>,
        bytes: Vec<Element<Term<'s>>>,
    ) -> Result<(), AccessError> {
        let (class, (base, offset)) = (AliasClass::of(function, &access)?, split(access.address));
        let changed = if access.volatile || self.is_for_search {
            0..bytes.len()
        } else {
            self.changed(class, base, offset, &bytes)
        };
        if changed.is_empty() {
            return Ok(());
        }
        let (first, bytes) = (offset + changed.start as i64, &bytes[changed]);
        let continues = |last: &Group| last.store && !last.volatile && !access.volatile && last.base == base;
        let index = match self.groups.last().is_some_and(continues) && self.written.last() == Some(&class) {
            true => self.groups.len() - 1,
            false => self.open(base, class, true, access.volatile),
        };
        self.written.retain(|&earlier| earlier != class);
        self.written.push(class);
        let follows = self.close(class, (!access.volatile).then_some(base));
        if !access.volatile {
            self.region(class, base).stored.extend((first..).zip(bytes.iter().copied()));
        }
        let bits = |&byte: &Element<Term<'s>>| if self.is_for_search { byte.bits } else { self.simplifier.bits(byte) };
        let bits: Vec<_> = bytes.iter().map(bits).collect();
        let (overwrites, group) = (self.region(class, base).loads, &mut self.groups[index]);
        group.note(offset, &access);
        group.bytes.extend((first..).zip(bits));
        if self.is_for_search {
            group.poison.extend((first..).zip(bytes.iter().map(|byte| byte.poison)));
        }
        group.follows.extend(follows);
        group.overwrites = overwrites;
        Ok(())
    }

    fn hold_arguments(&mut self, pointer: Term<'s>, bytes: Vec<(i64, Term<'s>)>, _: u64) {
        let (class, (base, _)) =
            (AliasClass { space: CONSTANT, parameter: None, is_anywhere: false, is_invariant: true }, split(pointer));
        let index = self.open(base, class, false, false);
        self.region(class, base).loads = Some(index);
        self.groups[index].bytes.extend(bytes);
        self.groups[index].note_alignment(0, 16);
    }

    fn instruction(&mut self, form: &Form, operands: &[Term<'s>], width: u32) -> Option<Term<'s>> {
        self.calls.intrinsic(form, operands, width, &self.target)
    }

    fn expansion(&mut self, operation: Expandable, operands: &[Term<'s>]) -> Option<Term<'s>> {
        self.expander.as_mut()?.expand(operation, operands, &mut self.calls)
    }

    fn bounded(&mut self, value: Term<'s>, bits: u32, is_signed: bool) -> Term<'s> {
        // A part of a register needs its mask anyway, and a narrower one would only make the proof harder.
        if self.is_for_search || value.width() < 32 || !value.has_role(Role::Input) || self.calls.gives(value) {
            return value;
        }
        *self.bounds.entry(value).or_insert(value.low(bits).extend(value.width(), is_signed))
    }

    fn computed(&mut self, place: Place, value: &[Element<Term<'s>>]) {
        let before = self.places.last().map_or(0, |(youngest, _)| *youngest);
        self.places.push((value.iter().map(|element| element.bits.index()).fold(before, usize::max), place));
    }
}
