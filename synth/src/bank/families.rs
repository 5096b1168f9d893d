//! Fills the bank with the results of one more step, plainest first.
//!
//! The steps on one set of operands are a family. Each is enumerated once, for whichever window first gets that far.

use super::values::{Id, Newcomer, ValueBank};
use crate::column::{fingerprint, varying};
use crate::enumerate::context::Context;
use crate::enumerate::operands::oddity;
use crate::space::{Floats, Group, Shape, Slot};
use itertools::{Itertools, iproduct};
use lanesmith_isa::{Destination, Form, Modifiers, Part, Rest, Traits, op};
use lanesmith_patterns::{Bank, Step, Value};
use rayon::prelude::*;
use smallvec::SmallVec;

type Atoms = SmallVec<[Value; 3]>;

#[derive(Clone, Hash)]
pub(super) enum Family {
    /// Every opcode on just these entries and constants. The flag says whether sources are read through modifiers.
    Steps(Atoms, bool),
    /// Every truth table of three entries.
    Logic([Id; 3]),
    /// The low bytes of two entries as the halves of a word, on which one 16-bit instruction can work.
    Bytes([Id; 2]),
    /// An entry's step, writing a part of this width into another entry.
    Written(Id, Id, u32),
    /// A move of an entry or a constant into a part of this width of an entry.
    Moved(Value, Id, u32),
    /// An entry's step with one thing changed: its opcode, a constant, or how it reads a source or writes its result.
    Variants(Id),
}

/// The families on some entries and constants whose weight is at most `limit`, lightest first. A weight is the product of
/// the operands' ranks, and of a factor for how large and how odd that kind of family is.
pub(super) fn families(
    entries: &[Id],
    is_condition: impl Fn(Id) -> bool,
    constants: &[u32],
    limit: usize,
) -> Vec<Family> {
    const VIEWED: usize = 16;
    let mut all = Vec::new();
    let mut add =
        |weight: usize, family: &dyn Fn() -> Family| all.extend((weight <= limit).then(|| (weight, family())));
    let mut add_steps = |weight: usize, atoms: &[Value]| {
        add(weight, &|| Family::Steps(atoms.into(), false));
        add(weight * VIEWED, &|| Family::Steps(atoms.into(), true));
    };
    let values = entries.iter().map(|&id| Value::Input(id)).zip(1..).collect_vec();
    let constants = constants.iter().map(|&bits| Value::Constant(bits)).zip(1..).collect_vec();
    for &(a, i) in &values {
        add_steps(12 * i, &[a]);
        for &(c, k) in constants.iter().take_while(|(_, k)| 16 * i * k <= limit) {
            add_steps(16 * i * k, &[a, c]);
            constants[k..].iter().for_each(|&(d, l)| add_steps(64 * i * k * l, &[a, c, d]));
        }
        for &(b, j) in values[i..].iter().take_while(|(_, j)| 12 * i * j <= limit) {
            add_steps(12 * i * j, &[a, b]);
            values[j..].iter().for_each(|&(c, k)| add_steps(16 * i * j * k, &[a, b, c]));
            constants.iter().for_each(|&(c, k)| add_steps(48 * i * j * k, &[a, b, c]));
        }
    }
    for (&a, i) in entries.iter().zip(1..) {
        add(if is_condition(a) { 1 } else { 8 * i }, &|| Family::Variants(a));
        for ((&old, j), (width, factor)) in iproduct!(entries.iter().zip(1..), [(16, 1), (8, 16)]) {
            add(factor * i * j, &|| Family::Written(a, old, width));
            add(8 * factor * i * j, &|| Family::Moved(Value::Input(a), old, width));
        }
        for &(c, k) in &constants {
            add(16 * i * k, &|| Family::Moved(c, a, 16));
        }
        for (j, &b) in entries.iter().enumerate().skip(i).filter(|(_, b)| !is_condition(a) && !is_condition(**b)) {
            add(24 * i * j, &|| Family::Bytes([a, b]));
        }
        for [j, k] in (i..entries.len()).array_combinations() {
            add(8 * i * j * k, &|| Family::Logic([a, entries[j], entries[k]]));
        }
    }
    all.sort_by_key(|(weight, _)| *weight);
    all.into_iter().map(|(_, family)| family).collect()
}

impl Family {
    /// The kinds of family take turns, so that the large ones do not crowd out the rest.
    pub fn kind(&self) -> usize {
        match self {
            Family::Written(..) | Family::Moved(..) => 0,
            Family::Steps(..) | Family::Logic(_) | Family::Bytes(_) => 1,
            Family::Variants(_) => 2,
        }
    }

    /// The entries that every member needs.
    pub fn needs(&self) -> impl Iterator<Item = Id> {
        let atoms: Atoms = match self {
            Family::Steps(atoms, _) => atoms.clone(),
            Family::Logic(ids) => ids.map(Value::Input).into(),
            Family::Bytes(ids) => ids.iter().copied().map(Value::Input).collect(),
            Family::Moved(part, old, _) => [*part, Value::Input(*old)].into_iter().collect(),
            Family::Written(_, old, _) => [Value::Input(*old)].into_iter().collect(),
            Family::Variants(_) => Atoms::new(),
        };
        atoms.into_iter().filter_map(|atom| if let Value::Input(id) = atom { Some(id) } else { None })
    }
}

impl ValueBank {
    /// The members of some families, in order.
    pub(super) fn members(&mut self, families: &[Family], floats: Floats, context: Context) -> Vec<Id> {
        let key = |family: &Family| fingerprint((family, floats as u8));
        let new =
            families.iter().filter(|family| self.has_room() && !self.families.contains_key(&key(family))).collect_vec();
        let enumerated: Vec<_> = new.par_iter().map(|family| self.enumerated(family, floats, context)).collect();
        for (family, newcomers) in new.into_iter().zip(enumerated) {
            let (mut members, mut known) = (Vec::new(), (SmallVec::<[Id; 4]>::new(), Vec::new()));
            for newcomer in newcomers {
                let operands: SmallVec<_> = newcomer.recipe.operands().sorted_unstable().dedup().collect();
                if operands != known.0 {
                    known = (operands.clone(), self.cone(operands));
                }
                let is_carry = newcomer.recipe.has_two_results()
                    && newcomer.recipe.step.bank_of(newcomer.recipe.result) == Bank::Mask;
                let id = self.admit(newcomer, &known.1);
                members.push(id);
                if is_carry && matches!(family, Family::Steps(atoms, false) if atoms.len() == 2) {
                    members.extend(self.upper_words(id, context));
                }
            }
            self.families.insert(key(family), members);
        }
        families.iter().filter_map(|family| self.families.get(&key(family))).flatten().copied().collect()
    }

    /// A carry as the upper word of its sum or difference. It is the only way for most steps to read a carry.
    fn upper_words(&mut self, carry: Id, context: Context) -> Vec<Id> {
        let (select, cone) = (op::v_cndmask_b32.form(&context.frame.target), self.cone([carry]));
        let step = |fill: u32| Step { flag: Value::Input(carry), ..Step::new(select, &[0, fill].map(Value::Constant)) };
        let newcomers = [1, u32::MAX].into_iter().flat_map(|fill| self.newcomers(step(fill), context)).collect_vec();
        newcomers.into_iter().map(|newcomer| self.admit(newcomer, &cone)).collect()
    }

    fn enumerated(&self, family: &Family, floats: Floats, context: Context) -> Vec<Newcomer> {
        /// What simulating, pricing and filing one step costs, in candidates.
        const WORK: u64 = 1536;
        let steps = match family {
            Family::Steps(atoms, is_viewed) => self.steps_on(atoms, *is_viewed, floats, context),
            Family::Logic(ids) => truth_tables(*ids, context),
            Family::Bytes(ids) => byte_pairs(*ids, context),
            Family::Written(id, old, width) => self.written(*id, *old, *width, context),
            Family::Moved(part, old, width) => self.moved(*part, *old, *width, context),
            Family::Variants(id) => self.variants(*id, floats, context),
        };
        context.clock.spend(WORK * (steps.len() as u64 + 2));
        let newcomers = steps.into_iter().flat_map(|step| self.newcomers(step, context));
        newcomers.filter(|newcomer| varying(&newcomer.column) != 0).collect()
    }

    fn fits(&self, atom: Value, slot: &Slot) -> bool {
        if let Value::Input(id) = atom { slot.takes(self.entry(id).bank) } else { !slot.is_flag() }
    }

    fn steps_on(&self, atoms: &[Value], is_viewed: bool, floats: Floats, context: Context) -> Vec<Step> {
        const MAX_ODDITY: usize = 3;
        let mut steps = Vec::new();
        for group in context.space.groups.iter().filter(|group| is_likely(group, floats)) {
            let slots = group.slots.iter().map(|&slot| &context.space.slots[slot]).collect_vec();
            // An operand that is read twice is as odd as a modifier, unless the opcode has nothing else to read.
            let repeats = slots.len() == 3 && atoms.len() < 3;
            if slots.len() < atoms.len() || repeats && !is_viewed {
                continue;
            }
            let views = |atom: Value, slot: &Slot| {
                let count = if is_viewed && !repeats && matches!(atom, Value::Input(_)) { usize::MAX } else { 1 };
                slot.views.iter().take(count).map(|&view| (atom, view)).collect::<SmallVec<[_; 4]>>()
            };
            let choices = |slot: &&Slot| {
                atoms.iter().filter(|&&atom| self.fits(atom, slot)).flat_map(|&atom| views(atom, slot)).collect_vec()
            };
            for tuple in slots.iter().map(choices).multi_cartesian_product() {
                let odd = tuple.iter().map(|(_, view)| oddity(*view)).sum::<usize>();
                let reads_all = atoms.iter().all(|atom| tuple.iter().any(|(read, _)| read == atom));
                if !reads_all || odd > MAX_ODDITY || is_viewed && odd == 0 && !repeats {
                    continue;
                }
                let is_swapped = tuple.len() > 1 && slots[0] == slots[1] && tuple[0].0 > tuple[1].0;
                let is_new = |shape: &&Shape| {
                    let row = &shape.form.opcode.row;
                    !(row.is(Traits::TRUTH_TABLE) || is_swapped && row.is(Traits::COMMUTES))
                };
                steps.extend(group.shapes.iter().filter(is_new).map(|shape| step_of(shape.form, &slots, &tuple)));
            }
        }
        steps
    }

    /// The step with each way to write a part of this width into an entry.
    fn in_parts(&self, step: Step, shape: &Shape, old: Id, width: u32) -> Vec<Step> {
        let is_into = |destination: &&Destination| {
            destination.rest == Rest::Keep && destination.part.span().1 == width && self.entry(old).bank == Bank::Vector
        };
        let into = |&destination: &Destination| Step {
            old: Value::Input(old),
            form: Form { destination, ..step.form },
            ..step
        };
        shape.destinations.iter().filter(is_into).map(into).collect()
    }

    fn written(&self, id: Id, old: Id, width: u32, context: Context) -> Vec<Step> {
        let recipe = self.entry(id).recipe.filter(|recipe| recipe.result == Value::Word(0, 0) && id != old);
        let shaped = recipe.and_then(|recipe| Some((recipe.step, context.space.shape_of(&recipe.step.form)?.1)));
        shaped.map_or(Vec::new(), |(step, shape)| self.in_parts(step, shape, old, width))
    }

    fn moved(&self, part: Value, old: Id, width: u32, context: Context) -> Vec<Step> {
        let mut steps = Vec::new();
        for group in context.space.groups.iter().filter(|group| !group.is_scalar && group.slots.len() == 1) {
            let slot = &context.space.slots[group.slots[0]];
            let is_moved = |view: &&Modifiers| {
                let (low, span) = view.part.span();
                let is_upper = low > 0 && span == width && matches!(part, Value::Input(_));
                **view == Modifiers::part(view.part) && (view.part == Part::Whole || is_upper) && self.fits(part, slot)
            };
            let moves = group.shapes.iter().filter(|shape| shape.form.opcode.row.is(Traits::COPIES));
            for (shape, &view) in iproduct!(moves, slot.views.iter().filter(is_moved)) {
                steps.extend(self.in_parts(step_of(shape.form, &[slot], &[(part, view)]), shape, old, width));
            }
        }
        steps
    }

    fn variants(&self, id: Id, floats: Floats, context: Context) -> Vec<Step> {
        let Some(step) = self.entry(id).recipe.map(|recipe| recipe.step).filter(|step| !step.on_masks) else {
            return Vec::new();
        };
        let Some((group, shape)) = context.space.shape_of(&step.form) else { return Vec::new() };
        let (row, mut variants) = (&step.form.opcode.row, Vec::new());
        for other in
            context.space.groups.iter().filter(|other| other.is_scalar == group.is_scalar && other.floats <= floats)
        {
            let is_alike = |shape: &&Shape| {
                let other = &shape.form.opcode.row;
                (other.sources.len(), other.reads) == (row.sources.len(), row.reads) && !other.is(Traits::TRUTH_TABLE)
            };
            for shape in other.shapes.iter().filter(is_alike) {
                let keeps_destination = shape.destinations.contains(&step.form.destination);
                let mut form = if keeps_destination {
                    Form { destination: step.form.destination, ..shape.form }
                } else {
                    shape.form
                };
                for ((view, known), &slot) in form.sources.iter_mut().zip(step.form.sources).zip(&other.slots) {
                    *view =
                        Some(known).filter(|known| context.space.slots[slot].views.contains(known)).unwrap_or_default();
                }
                variants.push(Step { form, ..step });
            }
        }
        let written = shape.destinations.iter().filter(|destination| destination.rest != Rest::Keep);
        variants.extend(written.map(|&destination| Step { form: Form { destination, ..step.form }, ..step }));
        for (index, &slot) in group.slots.iter().enumerate().take(row.sources.len()) {
            let Slot { ty, views, .. } = &context.space.slots[slot];
            let changed = |value: Value, view: Modifiers| {
                let mut variant = step;
                (variant.sources[index][0], variant.form.sources[index]) = (value, view);
                variant
            };
            match step.sources[index][0] {
                Value::Constant(_) => {
                    variants.extend(ty.inline_constants().map(|bits| changed(Value::Constant(bits as u32), views[0])))
                }
                value => variants.extend(views.iter().map(|&view| changed(value, view))),
            }
        }
        variants.iter_mut().filter(|step| !step.form.keeps_destination()).for_each(|step| step.old = Value::Undefined);
        variants
    }
}

/// Conversions are few, so they are enumerated in integer code too.
fn is_likely(group: &Group, floats: Floats) -> bool {
    group.floats <= floats || group.slots.len() == 1
}

fn step_of(form: Form, slots: &[&Slot], tuple: &[(Value, Modifiers)]) -> Step {
    let mut step = Step::new(form, &[]);
    for (index, (slot, &(value, view))) in slots.iter().zip(tuple).enumerate() {
        let value = if let (Value::Constant(bits), 16) = (value, slot.ty.width()) {
            Value::Constant(bits & 0xffff)
        } else {
            value
        };
        if slot.is_flag() {
            step.flag = value
        } else {
            (step.sources[index][0], step.form.sources[index]) = (value, view)
        }
    }
    step
}

/// One of each table and its complement, since a table on top reads either.
/// Each byte fills the bottom of its half, the top, or both.
fn byte_pairs([a, b]: [Id; 2], context: Context) -> Vec<Step> {
    let mut forms = context.space.groups.iter().flat_map(|group| &group.shapes).map(|shape| shape.form);
    let form = forms.find(|form| form.opcode.id == op::v_perm_b32);
    let step = |(form, selector)| Step::new(form, &[Value::Input(a), Value::Input(b), Value::Constant(selector)]);
    iproduct!(form, [0x0c04_0c00, 0x040c_000c, 0x0404_0000]).map(step).collect()
}

fn truth_tables(ids: [Id; 3], context: Context) -> Vec<Step> {
    let shapes = context.space.groups.iter().flat_map(|group| &group.shapes);
    let form = shapes
        .map(|shape| shape.form)
        .find(|form| form.opcode.row.is(Traits::TRUTH_TABLE) && form.destination.part == Part::Whole);
    iproduct!(form, (0..=u8::MAX).step_by(2))
        .map(|(form, table)| Step::new(Form { table, ..form }, &ids.map(Value::Input)))
        .collect()
}
