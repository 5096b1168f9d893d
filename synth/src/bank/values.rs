//! The entries of the bank, each with the cheapest known step that gives its behaviour.

use super::pieces::{Pieces, Prints};
use crate::column::{Column, fingerprint};
use crate::enumerate::context::Context;
use crate::examples::Block;
use crate::simulate::{Trace, fixed_column, place, run};
use crate::window::{MAX_UNITS, Support, input_bit, results_of, units};
use itertools::Itertools;
use lanesmith_isa::Modifiers;
use lanesmith_patterns::{Bank, Sequence, Step, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// The number of an entry. The inputs come first, and within the bank `Value::Input` names any entry.
pub(crate) type Id = u32;

/// The entry of each value of a sequence.
pub(crate) type Ids = FxHashMap<Value, Id>;

/// What an entry takes with its share of the indices, and of a window that it is offered to.
const BYTES_OF_ENTRY: usize = 2 << 10;

#[derive(Clone, Copy)]
pub(super) struct Recipe {
    pub step: Step,
    /// Which result of the step the entry is, as if the step had the number 0.
    pub result: Value,
    pub units: u32,
}

impl Recipe {
    pub fn operands(&self) -> impl Iterator<Item = Id> + use<> {
        self.step.uses().filter_map(|used| if let Value::Input(id) = used { Some(id) } else { None })
    }

    pub fn has_two_results(&self) -> bool {
        results_of(&self.step, 0).nth(1).is_some()
    }
}

pub(crate) struct Entry {
    pub column: Column,
    pub bank: Bank,
    pub support: Support,
    /// The cost of all the steps that it needs.
    pub cost: u32,
    /// An input has none.
    pub(super) recipe: Option<Recipe>,
    /// `None` for a value that nothing speaks for, beyond being cheap.
    pub(super) promise: Option<Promise>,
}

/// Why a value may be part of a short program.
#[derive(Clone, Copy)]
pub(super) struct Promise {
    pub prints: Prints,
    /// How much cheaper than its cost the value is ranked.
    pub merit: i32,
    /// How many steps of the starting program read it.
    readers: usize,
}

/// A step with one of its results, on its way into the bank.
pub(super) struct Newcomer {
    pub recipe: Recipe,
    pub column: Column,
    pub behaviour: u64,
}

pub(crate) struct ValueBank {
    pub(super) entries: Vec<Entry>,
    by_behaviour: FxHashMap<u64, Id>,
    /// The entries with a promise. `rank` puts the likeliest first.
    pub(super) promising: Vec<Id>,
    pub(super) pieces: Pieces,
    /// The members of each family that was enumerated, by its fingerprint.
    pub(super) families: FxHashMap<u64, Vec<Id>>,
    /// The least cost at which growth has found each arrangement of pieces.
    pub(super) arrangements: FxHashMap<u64, u32>,
    /// The inputs of the other blocks.
    checks: Vec<Vec<Column>>,
    /// The most entries that fit in memory.
    room: usize,
    /// Counts the changes to promising entries.
    pub generation: u64,
    ranked_generation: u64,
}

fn behaviour(column: &Column, bank: Bank) -> u64 {
    fingerprint((column, bank))
}

impl ValueBank {
    pub fn new(blocks: &[Block], memory: usize, context: Context) -> Self {
        let block = &blocks[0];
        let input = |(&column, index): (&Column, u32)| {
            let bank = context.frame.bank_of(Value::Input(index), &[]);
            Entry { column, bank, support: input_bit(index), cost: 0, recipe: None, promise: None }
        };
        let mut bank = Self {
            entries: block.inputs.iter().zip(0..).map(input).collect(),
            by_behaviour: FxHashMap::default(),
            promising: Vec::new(),
            pieces: Pieces::new(|example| block.outputs.iter().any(|goal| goal.care[example] != 0)),
            families: FxHashMap::default(),
            arrangements: FxHashMap::default(),
            checks: blocks[1..].iter().map(|block| block.inputs.clone()).collect(),
            room: memory / BYTES_OF_ENTRY,
            generation: 0,
            ranked_generation: 0,
        };
        for id in (0..bank.entries.len() as Id).rev() {
            let Entry { column, bank: kind, .. } = bank.entries[id as usize];
            bank.by_behaviour.insert(behaviour(&column, kind), id);
            bank.pieces.add(&column, u32::MAX, id, 0);
            bank.promote(id);
        }
        bank
    }

    pub fn entry(&self, id: Id) -> &Entry {
        &self.entries[id as usize]
    }

    pub fn promising(&self) -> &[Id] {
        &self.promising
    }

    pub(super) fn has_room(&self) -> bool {
        self.entries.len() < self.room
    }

    /// Marks the demanded bytes of a value of the starting program as worth having.
    pub fn want(&mut self, id: Id, demanded: u32, readers: usize) {
        self.entries[id as usize].promise.iter_mut().for_each(|promise| promise.readers += readers);
        let Entry { column, cost, bank, .. } = &self.entries[id as usize];
        if matches!(bank, Bank::Vector | Bank::Scalar) {
            self.pieces.add(column, demanded, id, *cost);
        }
    }

    /// The entries that these need, themselves included, each after its operands. Inputs are left out.
    pub fn cone(&self, roots: impl IntoIterator<Item = Id>) -> Vec<Id> {
        let (mut seen, mut cone) = (FxHashSet::default(), Vec::new());
        let mut pending = roots.into_iter().map(|id| (id, false)).collect_vec();
        while let Some((id, is_ready)) = pending.pop() {
            match &self.entry(id).recipe {
                Some(_) if is_ready => cone.push(id),
                Some(recipe) if seen.insert(id) => {
                    pending.push((id, true));
                    pending.extend(recipe.operands().map(|operand| (operand, false)));
                }
                _ => {}
            }
        }
        cone
    }

    pub(super) fn cost_of(&self, cone: &[Id]) -> u32 {
        let mut shared = SmallVec::<[Step; 2]>::new();
        let mut is_new = |recipe: &&Recipe| {
            let is_known = recipe.has_two_results() && shared.contains(&recipe.step);
            shared.extend((recipe.has_two_results() && !is_known).then_some(recipe.step));
            !is_known
        };
        cone.iter()
            .filter_map(|&id| self.entry(id).recipe.as_ref())
            .filter(|recipe| is_new(recipe))
            .map(|recipe| recipe.units)
            .sum()
    }

    /// The program for these values.
    pub fn sequence(&self, outputs: &[Value]) -> Sequence {
        let entry = |value: &Value| if let Value::Input(id) = value { Some(*id) } else { None };
        let (mut sequence, mut values, mut places) = (Sequence::default(), FxHashMap::default(), FxHashMap::default());
        let renamed = |value: Value, values: &FxHashMap<Id, Value>| {
            entry(&value).and_then(|id| values.get(&id).copied()).unwrap_or(value)
        };
        for id in self.cone(outputs.iter().filter_map(entry)) {
            let Some(recipe) = &self.entry(id).recipe else { continue };
            let step = recipe.step.map(|used| renamed(used, &values));
            let place = *places.entry(step).or_insert_with(|| sequence.push(step));
            values.insert(id, recipe.result.with_step(place.step().unwrap_or(0)));
        }
        sequence.outputs = outputs.iter().map(|&output| renamed(output, &values)).collect();
        sequence
    }

    pub(super) fn column(&self, value: Value) -> Column {
        if let Value::Input(id) = value { self.entry(id).column } else { fixed_column(value) }
    }

    /// The results of a step on entries. There are none if no instruction can do it.
    pub(super) fn newcomers(&self, step: Step, context: Context) -> SmallVec<[Newcomer; 1]> {
        let bank_of = |value: Value| if let Value::Input(id) = value { self.entry(id).bank } else { Bank::Scalar };
        let Some(cost) = context.estimate(&with_typical_constants(step), bank_of) else { return SmallVec::new() };
        let (units, columns) =
            (units(cost, context.model).clamp(1, MAX_UNITS), run(context.simd, &step, |value| self.column(value)));
        let newcomer = |result: Value| {
            let column = columns[place(result)];
            Newcomer {
                recipe: Recipe { step, result, units },
                behaviour: behaviour(&column, step.bank_of(result)),
                column,
            }
        };
        results_of(&step, 0).map(newcomer).collect()
    }

    /// Files a value under its behaviour, and keeps the cheaper of two recipes. `cone` is that of its operands.
    pub(super) fn admit(&mut self, Newcomer { recipe, column, behaviour }: Newcomer, cone: &[Id]) -> Id {
        let cost = self.cost_of(cone) + recipe.units;
        let support = recipe.operands().fold(0, |support, operand| support | self.entry(operand).support);
        let id = *self.by_behaviour.entry(behaviour).or_insert(self.entries.len() as Id);
        let Some(known) = self.entries.get(id as usize) else {
            let bank = recipe.step.bank_of(recipe.result);
            self.entries.push(Entry { column, bank, support, cost, recipe: Some(recipe), promise: None });
            return id;
        };
        // A sum that also gives its carry may save a step where both are read.
        let gives_more = known.promise.is_none()
            && recipe.has_two_results()
            && known.recipe.is_some_and(|known| !known.has_two_results());
        if cost < known.cost + u32::from(gives_more) && !cone.contains(&id) {
            let (is_promising, before) = (known.promise.is_some(), (known.recipe, known.cost, known.support));
            let checked = is_promising.then(|| self.on_checks(id));
            let entry = &mut self.entries[id as usize];
            (entry.recipe, entry.cost, entry.support) = (Some(recipe), cost, support);
            // The search rests on a promising entry, so a recipe that only looks the same must not take its place.
            if checked.is_some_and(|checked| checked != self.on_checks(id)) {
                let entry = &mut self.entries[id as usize];
                (entry.recipe, entry.cost, entry.support) = before;
            } else {
                self.generation += u64::from(is_promising);
            }
        }
        id
    }

    fn on_checks(&self, id: Id) -> u64 {
        let sequence = self.sequence(&[Value::Input(id)]);
        fingerprint(
            self.checks.iter().map(|inputs| Trace::new(&sequence, inputs).column(sequence.outputs[0])).collect_vec(),
        )
    }

    pub(super) fn promote(&mut self, id: Id) {
        let entry = &mut self.entries[id as usize];
        if entry.promise.is_none() {
            entry.promise = Some(Promise { prints: self.pieces.prints(&entry.column), merit: 0, readers: 0 });
            self.promising.push(id);
            self.generation += 1;
        }
    }

    /// Adds the results of a step on entries, as promising ones.
    pub fn add_step(&mut self, step: Step, context: Context) -> SmallVec<[(Value, Id); 2]> {
        let newcomers = self.newcomers(step, context);
        let cone = newcomers.first().map_or(Vec::new(), |first| self.cone(first.recipe.operands()));
        context.clock.spend(4096 + 128 * cone.len() as u64);
        let added = |newcomer: Newcomer| {
            let (result, id) = (newcomer.recipe.result, self.admit(newcomer, &cone));
            self.promote(id);
            (result, id)
        };
        newcomers.into_iter().map(added).collect()
    }

    /// Adds every value of a program. One that no instruction can give has no entry, and neither have its users.
    pub fn add(&mut self, sequence: &Sequence, context: Context) -> Ids {
        let mut ids: Ids = (0..context.frame.inputs.len() as Id).map(|input| (Value::Input(input), input)).collect();
        for (index, step) in sequence.steps.iter().enumerate() {
            if step.uses().all(|used| used.step().is_none() || ids.contains_key(&used)) {
                let step = step.map(|used| ids.get(&used).map_or(used, |&id| Value::Input(id)));
                ids.extend(self.add_step(step, context).into_iter().map(|(result, id)| (result.with_step(index), id)));
            }
        }
        ids
    }

    /// The programs of all promising entries, for a bank on other examples.
    pub fn keepsakes(&self) -> Sequence {
        self.sequence(&self.promising.iter().map(|&id| Value::Input(id)).collect_vec())
    }

    /// The pieces among the bytes of a value that none of its operands holds.
    pub(super) fn computed(&self, prints: Prints, operands: impl Iterator<Item = Id>) -> [Option<u32>; 4] {
        let prints_of = |id: Id| {
            self.entry(id).promise.map_or_else(|| self.pieces.prints(&self.entry(id).column), |promise| promise.prints)
        };
        let passed: SmallVec<[u32; 16]> = operands.flat_map(prints_of).collect();
        prints.map(|print| {
            Some(print).filter(|print| self.pieces.by_print.contains_key(print) && !passed.contains(print))
        })
    }

    /// Brings the costs and merits of the promising entries up to date, and sorts them.
    pub fn rank(&mut self, context: Context) {
        if std::mem::replace(&mut self.ranked_generation, self.generation) == self.generation {
            return;
        }
        for id in self.promising.clone() {
            let cone = self.cone([id]);
            context.clock.spend(2048 + 128 * cone.len() as u64);
            let cost = self.cost_of(&cone);
            let entry = &mut self.entries[id as usize];
            entry.cost = cost;
            for print in entry.promise.iter().flat_map(|promise| promise.prints) {
                self.pieces.by_print.entry(print).and_modify(|piece| piece.least_cost = piece.least_cost.min(cost));
            }
        }
        for id in self.promising.clone() {
            let merit = self.merit(self.entry(id));
            self.entries[id as usize].promise.iter_mut().for_each(|promise| promise.merit = merit);
        }
        let entries = &self.entries;
        self.promising.sort_by_key(|&id| (entries[id as usize].standing(entries[id as usize].cost), id));
    }

    /// A value is the likelier the more separate values of the starting program it stands for, and the more it saves.
    fn merit(&self, entry: &Entry) -> i32 {
        let (Some(recipe), Some(promise)) = (&entry.recipe, entry.promise) else { return i32::from(u8::MAX) };
        let computed = self.computed(promise.prints, recipe.operands());
        let pieces: SmallVec<[_; 4]> =
            computed.iter().flatten().unique().map(|print| &self.pieces.by_print[print]).collect();
        let holders = pieces.iter().map(|piece| piece.holder).unique().count() as i32;
        let excess = pieces.iter().map(|piece| entry.cost - piece.least_cost.min(entry.cost)).min().unwrap_or(0) as i32;
        let saves = pieces.iter().any(|piece| entry.cost < piece.first_cost);
        let shared = promise.readers.saturating_sub(1).min(3) as i32;
        match holders {
            0 => shared / 2 - 2,
            _ => 2 * (holders - 1) + pieces.len() as i32 / 2 + i32::from(saves) + shared - 2 * excess,
        }
    }
}

impl Entry {
    /// Where a promising entry ranks if it has this cost. Less is earlier.
    pub(super) fn standing(&self, cost: u32) -> i32 {
        cost as i32 - self.promise.map_or(0, |promise| promise.merit)
    }
}

/// A step that is encoded as this one is. The backend caches encodings by constant, and most constants come only once.
fn with_typical_constants(step: Step) -> Step {
    let mut typical = step;
    for (index, &ty) in step.form.opcode.row.sources.iter().enumerate().filter(|(_, ty)| ty.width() <= 32) {
        let (Value::Constant(bits), true) = (step.sources[index][0], step.form.sources[index] == Modifiers::default())
        else {
            continue;
        };
        let is_splat = ty.is_packed() && bits >> 16 == bits & 0xffff;
        let is_inline = |bits: u32| ty.is_inline(bits.into());
        let is_free = is_inline(bits)
            || (ty.width() == 16 || is_splat) && [bits & 0xffff, bits as i16 as u32].into_iter().any(is_inline);
        let first = step.sources.iter().position(|source| *source == step.sources[index]).unwrap_or(index);
        if step.form.opcode.row.immediate != Some(index) {
            typical.sources[index][0] = Value::Constant(if is_free { 1 } else { 0x1234 + first as u32 });
        }
    }
    typical
}
