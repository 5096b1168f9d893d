//! The instructions of a target, grouped by the operands that they can take. All instructions of a group run on the
//! same batch of operands.

use crate::constants::response::Response;
use itertools::{Itertools, iproduct};
use lanesmith_isa::{
    Assumption, Destination, Encoding, Flag, Form, Modifiers, Opcode, Part, Rest, Row, Target, Traits, Ty, op,
};
use lanesmith_patterns::{Bank, Step};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

/// One operand of an instruction: a word with every way to read it, or a flag.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Slot {
    /// The bank of the operand. A vector operand may also be a scalar.
    pub bank: Bank,
    pub ty: Ty,
    pub mixed: bool,
    /// The plain view comes first.
    pub views: Vec<Modifiers>,
}

impl Slot {
    pub fn is_flag(&self) -> bool {
        matches!(self.bank, Bank::Mask | Bank::Scc)
    }

    pub fn takes(&self, bank: Bank) -> bool {
        bank == self.bank || (bank, self.bank) == (Bank::Scalar, Bank::Vector)
    }
}

/// One form of an opcode, with every way to write its result.
pub(crate) struct Shape {
    pub form: Form,
    /// The ways to write the result. A comparison has none.
    pub destinations: Arc<[Destination]>,
    responses: OnceLock<[Response; 3]>,
}

impl Shape {
    pub fn responses(&self) -> &[Response; 3] {
        self.responses.get_or_init(|| [0, 1, 2].map(|source| Response::of(&self.form, source)))
    }
}

/// How much an opcode has to do with floats. Float opcodes seldom help integer code, so those above the level of a
/// window's opcodes get less of the effort.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Floats {
    None,
    /// Conversions, roundings and comparisons.
    Simple,
    Arithmetic,
}

impl Floats {
    pub fn of(row: &Row) -> Self {
        match row.sources.len() > 1
            && !row.is(Traits::SMALL_FLOATS)
            && row.result.is_some_and(|ty| ty.format().is_some())
        {
            true => Floats::Arithmetic,
            false if row.involves_floats() => Floats::Simple,
            false => Floats::None,
        }
    }
}

pub(crate) struct Group {
    /// Indices into the slots of the space.
    pub slots: Vec<usize>,
    pub shapes: Vec<Shape>,
    pub is_scalar: bool,
    pub floats: Floats,
    /// How many times as long as an integer opcode the group's loops take.
    pub slowness: u64,
}

impl Group {
    /// Integer code of this length may be taking a float apart.
    pub const LONG_WINDOW: u32 = 5;

    /// How many times fewer tuples the group gets in a window with these floats and this allowance.
    pub fn weight(&self, floats: Floats, allowance: u32) -> u64 {
        const OUT_OF_PLACE: u64 = 64;
        match self.slots.len() {
            _ if self.floats <= floats => self.slowness.isqrt(),
            1 => self.slowness / 2,
            2 if allowance >= Self::LONG_WINDOW => 2 * self.slowness,
            _ if self.floats == Floats::Arithmetic && allowance < 3 => u64::MAX,
            _ => OUT_OF_PLACE * self.slowness,
        }
    }
}

pub(crate) struct Space {
    pub slots: Vec<Slot>,
    pub groups: Vec<Group>,
    /// The forms with a 64-bit source or result, each with the views of its sources.
    wide: OnceLock<Vec<(Form, Vec<Slot>)>>,
    /// A step with a vector result and one with a scalar result.
    pub moves: [Step; 2],
}

pub(crate) fn slowness(row: &Row) -> u64 {
    let is_half = |ty: &Ty| ty.format().is_some_and(|format| format.width() == 16);
    match () {
        _ if !row.involves_floats() => 1,
        _ if !row.sources.iter().chain(&row.result).any(is_half) && !row.is_scalar() && !row.is(Traits::LOOSE) => 4,
        _ => 64,
    }
}

static SPACES: LazyLock<Mutex<FxHashMap<Target, Arc<Space>>>> = LazyLock::new(Mutex::default);

/// Says whether a form that adds modifiers to `plain` is encodable. Modifiers never open another encoding.
fn encodability(plain: &Form, target: &Target) -> impl Fn(&Form) -> bool {
    let open: SmallVec<[_; 3]> =
        Encoding::ALL.into_iter().filter(|&encoding| plain.fits(encoding, target).is_ok()).collect();
    move |form| open.iter().any(|&encoding| form.fits(encoding, target).is_ok())
}

/// Every encodable way to read a source, the plain way first.
pub(crate) fn views(plain: &Form, index: usize, target: &Target) -> Vec<Modifiers> {
    let (row, both) = (&plain.opcode.row, [false, true]);
    let (ty, mixed) = (row.sources[index], row.is(Traits::MIXED));
    let signs = &both[..if ty.format().is_some() || row.is(Traits::SIGN_MODIFIERS) { 2 } else { 1 }];
    let halves = &both[..if ty.is_packed() { 2 } else { 1 }];
    let changes_something = |view: &Modifiers| match view.part {
        Part::Whole => !view.sext,
        Part::Half(half) => mixed || ty.width() != 16 || half == 1 && !view.sext,
        Part::Byte(_) => true,
    };
    let has_room = encodability(plain, target);
    let is_encodable = |view: &Modifiers| {
        let mut form = *plain;
        form.sources[index] = *view;
        has_room(&form)
    };
    // A sign modifier never makes room for a part, so most views need no trial.
    let parts = iproduct!(both, Part::ALL).map(|(sext, part)| Modifiers { part, sext, ..Modifiers::default() });
    let parts: SmallVec<[_; 14]> = parts.filter(changes_something).filter(is_encodable).collect();
    let all = iproduct!(signs, signs, signs.iter().take(halves.len()), halves, &parts)
        .map(|(&abs, &neg, &neg_high, &high_from_low, &part)| Modifiers { abs, neg, high_from_low, neg_high, ..part });
    all.filter(|view| parts.contains(view) || is_encodable(view)).collect()
}

/// Every encodable way to write the result, the natural way first.
pub(crate) fn destinations(plain: &Form, target: &Target) -> Vec<Destination> {
    let Some(ty) = plain.opcode.row.result else { return Vec::new() };
    let parts = iproduct!(&Part::ALL[1..], [Rest::Zero, Rest::Sign, Rest::Keep])
        .map(|(&part, rest)| Destination { part, rest });
    let has_room = encodability(plain, target);
    let is_encodable = |&destination: &Destination| {
        let mut form = Form { destination, ..*plain };
        if let (true, Part::Half(1)) = (plain.opcode.row.is(Traits::TIED) && ty.width() == 16, destination.part) {
            form.sources[plain.opcode.row.sources.len() - 1].part = destination.part;
        }
        ty.width() <= 32 && has_room(&form)
    };
    [plain.destination].into_iter().chain(parts.filter(is_encodable)).unique().collect()
}

/// The opcode with each `clamp` and signedness whose effect is known.
pub(crate) fn variants(opcode: &'static Opcode, target: &Target) -> Vec<Form> {
    let tables = 0..if opcode.row.is(Traits::SIGNEDNESS) { 4 } else { 1 };
    let forms =
        iproduct!([false, true], tables).map(|(clamp, table)| Form { clamp, table, ..Form::plain(opcode, target) });
    forms.filter(|form| form.is_encodable(target) && !form.has_unconfirmed_modifier()).collect()
}

/// Whether another opcode does the same on swapped sources. The backend chooses among such equals.
fn is_mirror(opcode: &'static Opcode, target: &Target) -> bool {
    opcode.swapped().is_some_and(|other| other.exists_on(target) && other.name < opcode.name)
}

fn is_searched(opcode: &'static Opcode, target: &Target) -> bool {
    let row = &opcode.row;
    let is_narrow = row.sources.iter().chain(&row.result).all(|ty| ty.width() <= 32);
    let is_repeat = row.immediate.is_some() || row.is(Traits::TIED) && (!row.is_scalar() || row.reads.is_some());
    let has_room =
        row.sources.len() + usize::from(row.reads.is_some()) <= 3 && (row.reads.is_none() || row.sources.len() == 2);
    opcode.exists_on(target)
        && is_narrow
        && has_room
        && !is_mirror(opcode, target)
        && !is_repeat
        && !row.is(Traits::CROSS_LANE | Traits::SCALAR_RESULT)
}

impl Space {
    pub fn of(target: &Target) -> Arc<Self> {
        SPACES
            .lock()
            .expect("building a space does not panic")
            .entry(*target)
            .or_insert_with(|| Arc::new(Self::new(target)))
            .clone()
    }

    fn new(target: &Target) -> Self {
        let moves = [op::v_mov_b32, op::s_mov_b32].map(|opcode| Step::new(opcode.form(target), &[]));
        let mut space = Self { slots: Vec::new(), groups: Vec::new(), wide: OnceLock::new(), moves };
        let shapes = shapes(Opcode::all().iter().filter(|opcode| is_searched(opcode, target)), target);
        let mut known_slots = FxHashMap::<Signature, Vec<usize>>::default();
        // The comparisons of one row differ only in their predicates.
        for (_, shapes) in &shapes.into_iter().chunk_by(|shape| shape.form.opcode.meaning) {
            let shapes = shapes.collect_vec();
            let (opcode, row) = (shapes[0].form.opcode, &shapes[0].form.opcode.row);
            let indices = || slots(opcode, target).into_iter().map(|slot| space.index_of(slot)).collect();
            let slots = known_slots.entry(signature(opcode, target)).or_insert_with(indices).clone();
            let new =
                Group { slots, shapes, is_scalar: row.is_scalar(), floats: Floats::of(row), slowness: slowness(row) };
            let is_alike = |group: &&mut Group| {
                (&group.slots, group.floats, group.slowness) == (&new.slots, new.floats, new.slowness)
            };
            match space.groups.iter_mut().find(is_alike) {
                Some(group) => group.shapes.extend(new.shapes),
                None => space.groups.push(new),
            }
        }
        space
    }

    pub fn wide(&self, target: &Target) -> &[(Form, Vec<Slot>)] {
        let is_wide = |opcode: &&'static Opcode| {
            let row = &opcode.row;
            let is_open = row.is(Traits::LOOSE) && !row.is(Traits::SMALL_FLOATS);
            let is_plain =
                row.reads.is_none() && !is_open && !row.is(Traits::TIED | Traits::CROSS_LANE | Traits::SCALAR_RESULT);
            is_plain
                && opcode.exists_on(target)
                && !is_mirror(opcode, target)
                && row.sources.iter().chain(&row.result).any(|ty| ty.width() == 64)
        };
        self.wide.get_or_init(|| {
            let shapes = shapes(Opcode::all().iter().filter(is_wide), target);
            shapes.into_iter().map(|shape| (shape.form, slots(shape.form.opcode, target))).collect()
        })
    }

    fn index_of(&mut self, slot: Slot) -> usize {
        self.slots.iter().position(|known| *known == slot).unwrap_or_else(|| {
            self.slots.push(slot);
            self.slots.len() - 1
        })
    }

    /// The group and the shape of a form, whatever its views and destination.
    pub fn shape_of(&self, form: &Form) -> Option<(&Group, &Shape)> {
        let is_same = |shape: &&Shape| {
            let opcodes = [Some(form.opcode), form.opcode.swapped()];
            opcodes.contains(&Some(shape.form.opcode)) && shape.form.clamp == form.clamp
        };
        self.groups.iter().find_map(|group| Some((group, group.shapes.iter().find(is_same)?)))
    }
}

fn slots(opcode: &'static Opcode, target: &Target) -> Vec<Slot> {
    let (row, plain) = (&opcode.row, Form::plain(opcode, target));
    let (bank, mixed) = (if row.is_scalar() { Bank::Scalar } else { Bank::Vector }, row.is(Traits::MIXED));
    let word = |(index, &ty): (usize, &Ty)| Slot { bank, ty, mixed, views: views(&plain, index, target) };
    let flag = |flag: Flag| Slot { bank: flag.into(), ty: Ty::I32, mixed: false, views: vec![Modifiers::default()] };
    row.sources.iter().enumerate().map(word).chain(row.reads.map(flag)).collect()
}

fn shapes(opcodes: impl Iterator<Item = &'static Opcode>, target: &Target) -> Vec<Shape> {
    // Samples cannot show that a program needs an assumption. Most programs do not need the one on NaNs.
    let is_allowed = |form: &Form| (form.doubted(target) - Assumption::NanPropagation).is_empty();
    let mut known = FxHashMap::<_, Arc<[Destination]>>::default();
    let shape = |form: Form| {
        let entry = known.entry((signature(form.opcode, target), form.clamp));
        let destinations = entry.or_insert_with(|| destinations(&form, target).into()).clone();
        Shape { form, destinations, responses: OnceLock::new() }
    };
    opcodes.flat_map(|opcode| variants(opcode, target)).filter(is_allowed).map(shape).collect()
}

/// Opcodes with one signature take the same modifiers. Trying them on each would be most of a short search.
type Signature = ([u8; 2], u64, &'static [Ty], Option<Ty>, Option<u32>, Option<u8>);

fn signature(opcode: &'static Opcode, target: &Target) -> Signature {
    let (row, families) = (&opcode.row, [opcode.row.family as u8, opcode.family(target) as u8]);
    let traits = row.traits.difference(Traits::COMMUTES).bits();
    (families, traits, row.sources, row.result, row.small_source, row.reads.map(|flag| flag as u8))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lower bounds rest on this.
    #[test]
    fn modifiers_never_open_another_encoding() {
        for target in targets() {
            let opcodes = Opcode::all().iter().filter(|opcode| opcode.exists_on(&target));
            for plain in
                opcodes.flat_map(|opcode| variants(opcode, &target).into_iter().chain([Form::plain(opcode, &target)]))
            {
                let (has_room, both) = (encodability(&plain, &target), [false, true]);
                let read = iproduct!(0..plain.opcode.row.sources.len(), Part::ALL, both, both).map(
                    |(index, part, sext, neg)| {
                        let mut form = plain;
                        form.sources[index] = Modifiers { sext, neg, ..Modifiers::part(part) };
                        form
                    },
                );
                let written = iproduct!(Part::ALL, [Rest::Zero, Rest::Sign, Rest::Keep])
                    .map(|(part, rest)| Form { destination: Destination { part, rest }, ..plain });
                for form in read.chain(written) {
                    assert_eq!(has_room(&form), form.is_encodable(&target), "{form:?} on {}", target.name());
                }
            }
        }
    }

    fn targets() -> [Target; 7] {
        ["gfx803", "gfx900", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1200"]
            .map(|name| Target::new(name, "").unwrap())
    }

    #[test]
    fn each_shape_has_the_modifiers_of_its_opcode() {
        for target in targets() {
            let space = Space::new(&target);
            for (group, Shape { form, destinations: known, .. }) in
                space.groups.iter().flat_map(|group| group.shapes.iter().map(move |shape| (group, shape)))
            {
                let has_slots = group.slots.iter().map(|&slot| &space.slots[slot]).eq(&slots(form.opcode, &target));
                assert!(has_slots && known[..] == destinations(form, &target), "{form:?} on {}", target.name());
            }
        }
    }
}
