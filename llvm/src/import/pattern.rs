//! The selection patterns of a dump, which are `Pat` records and the `Pattern` fields of instructions.

use crate::records::{Argument, DagInit, Init, Record, Records};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// What a pattern selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatternKind {
    /// Vector or scalar instructions that compute a value from the values of one lane.
    Alu,
    /// Matrix products, interpolation, and all else that reads other lanes.
    Wave,
    /// Only copies between registers.
    Copy,
    Memory,
    /// Branches, calls, waits, hardware registers and the pseudo instructions that C++ expands.
    Control,
}

pub struct Pattern<'r> {
    pub record: &'r Record,
    pub name: String,
    /// Both sides, if the pattern gives one value.
    pub sides: Option<[Argument; 2]>,
    pub kind: PatternKind,
}

/// The two sides of `(set type:$dst, source)`. The instruction takes its operands by name.
fn of_instruction(instruction: &Record, records: &Records) -> Option<[Argument; 2]> {
    let set =
        instruction.get("Pattern").items().iter().exactly_one().ok()?.dag().filter(|dag| dag.operator == "set")?;
    let [destination, source] = set.arguments.as_slice() else { return None };
    let first = instruction.get("OutOperandList").arguments().first();
    (first.and_then(|first| first.name.as_ref()) == destination.name.as_ref()).then_some(())?;
    let applied = |operator: &str, arguments| {
        Argument::unnamed(Init::Dag(Box::new(DagInit { operator: operator.into(), name: None, arguments })))
    };
    let class = records.of(&destination.value)?;
    let ty = Some(class.name.as_str()).filter(|_| class.is("ValueType")).or((class.name == "SCC").then_some("i1"));
    let source = ty.map_or(source.clone(), |ty| applied(ty, vec![source.clone()]));
    let operand = |formal: &Argument| {
        let default = records.of(&formal.value).and_then(|operand| operand.get("DefaultOps").arguments().first());
        match (named(&source, formal.name.as_deref()?), default) {
            (Some(leaf), _) => Some(leaf.clone()),
            (None, default) => default.cloned(),
        }
    };
    // A default before the last operand without one cannot be given, so it is left out here too.
    let formals = instruction.get("InOperandList").arguments();
    let has_default =
        |formal: &Argument| records.of(&formal.value).is_some_and(|operand| operand.get("DefaultOps").dag().is_some());
    let fixed = formals.iter().rposition(|formal| !has_default(formal)).unwrap_or(0);
    let given = formals.iter().enumerate().filter(|(index, formal)| *index >= fixed || !has_default(formal));
    let result = applied(&instruction.name, given.map(|(_, formal)| operand(formal)).collect::<Option<_>>()?);
    Some([source, result])
}

/// The leaf that has this name. A transform of its fragment applies to the instruction's operand.
fn named<'a>(argument: &'a Argument, name: &str) -> Option<&'a Argument> {
    let is_leaf = argument.name.as_deref() == Some(name) && argument.value.dag().is_none();
    if is_leaf { Some(argument) } else { argument.value.arguments().iter().find_map(|inner| named(inner, name)) }
}

fn kind(instructions: &[&Record], has_value: bool) -> PatternKind {
    let of_target = instructions.iter().filter(|record| record.get("Namespace").text() != "TargetOpcode").collect_vec();
    let is_alu = |record: &&&Record| {
        (record.name.starts_with("V_") || record.name.starts_with("S_")) && !record.has("hasSideEffects")
    };
    let reads_wave = |record: &&&Record| {
        record.has("isConvergent") && !record.has("VOPC")
            || ["IsMAI", "IsWMMA", "IsSWMMAC", "VINTERP", "VINTRP"].iter().any(|bit| record.has(bit))
    };
    match () {
        _ if of_target.iter().any(|record| record.has("mayLoad") || record.has("mayStore")) && !has_value => {
            PatternKind::Memory
        }
        _ if of_target.iter().any(|record| record.has("mayLoad")) => PatternKind::Memory,
        _ if has_value && of_target.iter().any(reads_wave) => PatternKind::Wave,
        _ if !has_value || !of_target.iter().all(is_alu) => PatternKind::Control,
        _ if of_target.is_empty() => PatternKind::Copy,
        _ => PatternKind::Alu,
    }
}

/// A place's file without its folder, and its line.
pub fn file_and_line(place: &str) -> (&str, Option<u32>) {
    let (file, line) = place.rsplit_once(':').unwrap_or((place, ""));
    (file.rsplit(['/', '\\']).next().unwrap_or(file), line.parse().ok())
}

impl<'r> Pattern<'r> {
    fn new(record: &'r Record, records: &'r Records) -> Self {
        let results = record.get("ResultInstrs");
        let (sides, instructions) = match results.items() {
            _ if record.is("Instruction") => (of_instruction(record, records), vec![record]),
            all => {
                let sides =
                    all.iter().exactly_one().ok().map(|result| {
                        [record.get("PatternToMatch"), result].map(|side| Argument::unnamed(side.clone()))
                    });
                (
                    sides,
                    results
                        .defs()
                        .into_iter()
                        .filter_map(|name| records.get(name))
                        .filter(|def| def.is("Instruction"))
                        .collect(),
                )
            }
        };
        let gives_value =
            |root: &&Record| !root.get("OutOperandList").arguments().is_empty() || root.name.starts_with("S_CMP");
        let sides = sides.filter(|_| instructions.first().is_none_or(gives_value));
        let kind = kind(&instructions, sides.is_some());
        let place = record
            .places
            .first()
            .map(|place| file_and_line(place))
            .map(|(file, line)| format!("{file}:{}", line.unwrap_or(0)));
        let name = place
            .into_iter()
            .chain((!record.is_anonymous() || record.places.is_empty()).then(|| record.name.clone()))
            .join("/");
        Self { record, name, sides, kind }
    }

    /// All the patterns, by file and line. Those of one line are numbered from the second on.
    pub fn all(records: &'r Records) -> Vec<Self> {
        let instructions = records.instances("Instruction").filter(|record| !record.get("Pattern").items().is_empty());
        let order = |record: &&'r Record| {
            (record.places.iter().map(|place| file_and_line(place)).collect_vec(), record.name.len(), &record.name)
        };
        let sorted = records.instances("Pattern").chain(instructions).sorted_by_cached_key(order);
        let mut counts = FxHashMap::<String, u32>::default();
        let numbered = |mut pattern: Self| {
            let count = counts.entry(pattern.name.clone()).and_modify(|count| *count += 1).or_insert(1);
            pattern.name.extend((*count > 1).then(|| format!("#{count}")));
            pattern
        };
        sorted.map(|record| Self::new(record, records)).map(numbered).collect()
    }
}

/// Hashes records by all that they say, and not by their lines or the numbers of anonymous records, which any patch
/// moves.
pub struct Fingerprints<'r> {
    records: &'r Records,
    known: FxHashMap<&'r str, u64>,
}

impl<'r> Fingerprints<'r> {
    pub fn new(records: &'r Records) -> Self {
        Self { records, known: FxHashMap::default() }
    }

    pub fn of(&mut self, name: &'r str) -> u64 {
        if let Some(&known) = self.known.get(name) {
            return known;
        }
        // A record that names itself sees this in its place.
        self.known.insert(name, 0);
        let (record, mut hasher) = (self.records.get(name), DefaultHasher::new());
        record.filter(|record| record.is_anonymous()).map_or(name, Record::label).hash(&mut hasher);
        for (field, value) in record.into_iter().flat_map(Record::fields) {
            field.hash(&mut hasher);
            stacker::maybe_grow(256 << 10, 4 << 20, || self.add(value, &mut hasher));
        }
        *self.known.entry(name).insert_entry(hasher.finish()).get()
    }

    fn add(&mut self, value: &'r Init, hasher: &mut DefaultHasher) {
        std::mem::discriminant(value).hash(hasher);
        match value {
            Init::Unset => {}
            Init::Integer(number) => number.hash(hasher),
            Init::Text(text) | Init::Unresolved(text) => text.split_whitespace().for_each(|word| word.hash(hasher)),
            Init::Def(name) => self.of(name).hash(hasher),
            Init::List(items) => items.iter().for_each(|item| self.add(item, hasher)),
            Init::Dag(dag) => {
                (self.of(&dag.operator), &dag.name, dag.arguments.len()).hash(hasher);
                for argument in &dag.arguments {
                    argument.name.hash(hasher);
                    self.add(&argument.value, hasher);
                }
            }
        }
    }
}
