//! Keeps the results of searches for the next build.

use crate::window::Window;
use lanesmith_files::{Store, digest};
use lanesmith_isa::{CostModel, Destination, Form, Modifiers, Opcode, Part, Rest, Target};
use lanesmith_patterns::{Sequence, Step, Table, Value};
use serde::{Deserialize, Serialize};
use std::time::Duration;

pub struct Cache {
    store: Store,
    /// A hash of the code, the solver and the rules that search.
    engine: String,
}

/// One search.
#[derive(Clone, Copy)]
pub(crate) struct Query<'a> {
    pub window: &'a Window,
    pub target: &'a Target,
    pub model: CostModel,
    /// The candidates that the search is allowed.
    pub budget: u64,
}

/// What a search of one window gave. It is not trusted: each replacement is proved in its place.
#[derive(Clone)]
pub(crate) struct Searched {
    pub time: Duration,
    /// Over the window's inputs. `None` if nothing cheaper was found.
    pub replacement: Option<Sequence>,
}

impl Cache {
    /// `sources` identifies the code of the pass and of the search.
    pub fn new(store: Store, sources: &str, table: &Table) -> Self {
        let rules: Vec<_> = table.rules.iter().map(|rule| &rule.record).collect();
        Self { store, engine: digest([sources, lanesmith_proofs::solver_version(), &format!("{rules:?}")]) }
    }

    fn key(&self, Query { window, target, model, budget }: &Query) -> String {
        digest([&self.engine, &format!("{window:?} {target:?} {model:?} {budget}")])
    }

    pub(crate) fn get(&self, query: &Query) -> Option<Searched> {
        let key = self.key(query);
        let Entry { time, replacement, checksum } = self.store.get(&[&key])?;
        let replacement = match replacement {
            Some((steps, outputs)) => Some(Sequence {
                steps: steps.into_iter().map(StoredStep::step).collect::<Option<_>>()?,
                outputs: outputs.into_iter().map(|StoredValue(value)| value).collect(),
            }),
            None => None,
        };
        Some(Searched { time, replacement }).filter(|searched| searched.checksum(&key) == checksum)
    }

    pub(crate) fn put(&self, query: &Query, searched: &Searched) {
        let key = self.key(query);
        let replacement = searched.replacement.as_ref().map(|Sequence { steps, outputs }| {
            (steps.iter().map(StoredStep::of).collect(), outputs.iter().copied().map(StoredValue).collect())
        });
        self.store.put(&[&key], &Entry { time: searched.time, replacement, checksum: searched.checksum(&key) });
    }
}

impl Searched {
    /// Damage may leave an entry readable, with a value that its window does not have.
    fn checksum(&self, key: &str) -> String {
        digest([key, &format!("{:?} {:?}", self.time, self.replacement)])
    }
}

#[derive(Serialize, Deserialize)]
struct Entry {
    time: Duration,
    replacement: Option<(Vec<StoredStep>, Vec<StoredValue>)>,
    checksum: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Value")]
enum ValueShape {
    Undefined,
    Constant(u32),
    Exec,
    Input(u32),
    Word(u32, u8),
    Flag(u32),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Part")]
enum PartShape {
    Whole,
    Byte(u8),
    Half(u8),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Rest")]
enum RestShape {
    Zero,
    Sign,
    Keep,
    Unknown,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Modifiers")]
struct ModifiersShape {
    #[serde(with = "PartShape")]
    part: Part,
    sext: bool,
    abs: bool,
    neg: bool,
    high_from_low: bool,
    neg_high: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredValue(#[serde(with = "ValueShape")] Value);

#[derive(Serialize, Deserialize)]
struct StoredModifiers(#[serde(with = "ModifiersShape")] Modifiers);

#[derive(Serialize, Deserialize)]
struct StoredStep {
    opcode: String,
    sources: [[StoredValue; 2]; 3],
    modifiers: [StoredModifiers; 3],
    flag: StoredValue,
    old: StoredValue,
    #[serde(with = "PartShape")]
    part: Part,
    #[serde(with = "RestShape")]
    rest: Rest,
    clamp: bool,
    scale: i8,
    table: u8,
    on_masks: bool,
}

impl StoredStep {
    fn of(&Step { form, sources, flag, old, on_masks, .. }: &Step) -> Self {
        let Form { opcode, sources: modifiers, destination: Destination { part, rest }, clamp, scale, table } = form;
        let (sources, modifiers) = (sources.map(|words| words.map(StoredValue)), modifiers.map(StoredModifiers));
        let (opcode, flag, old) = (opcode.name.to_string(), StoredValue(flag), StoredValue(old));
        Self { opcode, sources, modifiers, flag, old, part, rest, clamp, scale, table, on_masks }
    }

    fn step(self) -> Option<Step> {
        let Self { opcode, sources, modifiers, flag, old, part, rest, clamp, scale, table, on_masks } = self;
        let (opcode, destination) = (Opcode::named(&opcode)?, Destination { part, rest });
        let form = Form { opcode, sources: modifiers.map(|stored| stored.0), destination, clamp, scale, table };
        Some(Step {
            form,
            sources: sources.map(|words| words.map(|stored| stored.0)),
            flag: flag.0,
            old: old.0,
            on_masks,
            keeps_denormals: false,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::window::Input;

    #[test]
    fn every_opcode_comes_back_unless_the_entry_is_damaged_or_for_another_search() {
        let (folder, target) = (tempfile::tempdir().unwrap(), Target::new("gfx1100", "").unwrap());
        let (cache, model) =
            (Cache::new(Store::open(folder.path()).unwrap(), "these", &Table::default()), CostModel::Cycles);
        let step = |opcode| Step::new(Form::plain(opcode, &target), &[Value::Input(0), Value::Constant(12345)]);
        let sequence = Sequence { steps: Opcode::all().iter().map(step).collect(), outputs: vec![Value::Word(0, 0)] };
        let inputs = vec![Input { is_vector: true, ones: 0, zeros: 0 }];
        let window = Window { sequence: sequence.pruned(), inputs, demanded: vec![u32::MAX] };
        let (query, time) = (Query { window: &window, target: &target, model, budget: 7 }, Duration::from_millis(30));
        cache.put(&query, &Searched { time, replacement: Some(sequence.clone()) });
        let searched = cache.get(&query).unwrap();
        assert!(searched.time == time && searched.replacement == Some(sequence));

        assert!(cache.get(&Query { window: &Window { demanded: vec![1], ..window.clone() }, ..query }).is_none());
        assert!(cache.get(&Query { target: &target.with_wave_size(64), ..query }).is_none());
        assert!(cache.get(&Query { budget: 8, ..query }).is_none());
        assert!(Cache::new(cache.store.clone(), "others", &Table::default()).get(&query).is_none());
        let entry = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
        std::fs::write(&entry, std::fs::read_to_string(&entry).unwrap().replacen("Input(0)", "Input(9)", 1)).unwrap();
        assert!(cache.get(&query).is_none());
    }
}
