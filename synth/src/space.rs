//! The instructions of a target, grouped by the operands that they can take. All instructions of a group run on the
//! same batch of operands.

use itertools::{Itertools, iproduct};
use lanesmith_isa::{Assumption, Destination, Flag, Form, Modifiers, Opcode, Part, Rest, Row, Target, Traits, Ty};
use rustc_hash::FxHashMap;
use std::sync::{Arc, LazyLock, Mutex};

/// One operand of an instruction: a word with every way to read it, or a flag.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    Word { ty: Ty, mixed: bool, views: Vec<Modifiers> },
    Flag(Flag),
}

/// One form of an opcode, with every way to write its result.
pub(crate) struct Shape {
    pub form: Form,
    /// The ways to write the result. A comparison has none.
    pub destinations: Vec<Destination>,
}

/// How much an opcode has to do with floats. Float opcodes are slow to simulate and seldom help integer code, so a
/// window is searched only up to the level of the opcodes that it already has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Floats {
    None,
    /// Conversions, roundings and comparisons.
    Simple,
    Arithmetic,
}

impl Floats {
    pub fn of(row: &Row) -> Self {
        match row.sources.len() > 1 && row.result.is_some_and(|ty| ty.format().is_some()) {
            true => Floats::Arithmetic,
            false if row.involves_floats() => Floats::Simple,
            false => Floats::None,
        }
    }
}

pub(crate) struct Group {
    pub slots: Vec<Slot>,
    pub shapes: Vec<Shape>,
    pub is_scalar: bool,
    pub floats: Floats,
    /// Whether the group's opcodes convert one float to an integer.
    pub decodes_float: bool,
}

pub(crate) struct Space {
    pub groups: Vec<Group>,
}

static SPACES: LazyLock<Mutex<FxHashMap<Target, Arc<Space>>>> = LazyLock::new(Mutex::default);

/// Every encodable way to read a source, the plain way first.
pub(crate) fn views(plain: &Form, index: usize, target: &Target) -> Vec<Modifiers> {
    let (row, both) = (&plain.opcode.row, [false, true]);
    let (ty, mixed) = (row.sources[index], row.is(Traits::MIXED));
    let signs = &both[..if ty.format().is_some() || row.is(Traits::SIGN_MODIFIERS) { 2 } else { 1 }];
    let halves = &both[..if ty.is_packed() { 2 } else { 1 }];
    let all = iproduct!(signs, signs, signs.iter().take(halves.len()), halves, both, Part::ALL);
    let all = all.map(|(&abs, &neg, &neg_high, &high_from_low, sext, part)| Modifiers {
        part,
        sext,
        abs,
        neg,
        high_from_low,
        neg_high,
    });
    let changes_something = |view: &Modifiers| match view.part {
        Part::Whole => !view.sext,
        Part::Half(half) => mixed || ty.width() != 16 || half == 1 && !view.sext,
        Part::Byte(_) => true,
    };
    let is_encodable = |view: &Modifiers| {
        let mut form = *plain;
        form.sources[index] = *view;
        form.is_encodable(target)
    };
    all.filter(changes_something).filter(is_encodable).collect()
}

/// Every encodable way to write the result, the natural way first.
pub(crate) fn destinations(plain: &Form, target: &Target) -> Vec<Destination> {
    let Some(ty) = plain.opcode.row.result else { return Vec::new() };
    let parts = iproduct!(&Part::ALL[1..], [Rest::Zero, Rest::Sign, Rest::Keep])
        .map(|(&part, rest)| Destination { part, rest });
    let is_encodable = |&destination: &Destination| {
        let mut form = Form { destination, ..*plain };
        if let (true, Part::Half(1)) = (plain.opcode.row.is(Traits::TIED) && ty.width() == 16, destination.part) {
            form.sources[plain.opcode.row.sources.len() - 1].part = destination.part;
        }
        ty.width() <= 32 && form.is_encodable(target)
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

/// An opcode is skipped if another does the same, since the backend chooses among such equals.
fn is_searched(opcode: &'static Opcode, target: &Target) -> bool {
    let row = &opcode.row;
    let is_mirror = opcode.swapped().is_some_and(|other| other.exists_on(target) && other.name < opcode.name);
    let is_narrow = row.sources.iter().chain(&row.result).all(|ty| ty.width() <= 32);
    let is_repeat = row.immediate.is_some() || row.is(Traits::TIED) && (!row.is_scalar() || row.reads.is_some());
    let has_room =
        row.sources.len() + usize::from(row.reads.is_some()) <= 3 && (row.reads.is_none() || row.sources.len() == 2);
    opcode.exists_on(target)
        && is_narrow
        && has_room
        && !is_mirror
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
        let mut groups: Vec<Group> = Vec::new();
        for opcode in Opcode::all().iter().filter(|opcode| is_searched(opcode, target)) {
            let (row, plain) = (&opcode.row, Form::plain(opcode, target));
            let word = |(index, &ty): (usize, &Ty)| Slot::Word {
                ty,
                mixed: row.is(Traits::MIXED),
                views: views(&plain, index, target),
            };
            let slots: Vec<_> = row.sources.iter().enumerate().map(word).chain(row.reads.map(Slot::Flag)).collect();
            let (is_scalar, floats) = (row.is_scalar(), Floats::of(row));
            let decodes_float =
                floats != Floats::None && slots.len() == 1 && row.result.is_some_and(|ty| ty.format().is_none());
            let known = groups.iter().position(|group| {
                group.slots == slots
                    && (group.is_scalar, group.floats, group.decodes_float) == (is_scalar, floats, decodes_float)
            });
            let index = known.unwrap_or_else(|| {
                (groups.len(), groups.push(Group { slots, shapes: Vec::new(), is_scalar, floats, decodes_float })).0
            });
            groups[index].shapes.extend(
                variants(opcode, target)
                    .into_iter()
                    // Samples cannot show that a program needs an assumption. Most programs do not need the one on
                    // NaNs.
                    .filter(|form| (form.doubted(target) - Assumption::NanPropagation).is_empty())
                    .map(|form| Shape { form, destinations: destinations(&form, target) }),
            );
        }
        groups.retain(|group| !group.shapes.is_empty());
        Self { groups }
    }
}
