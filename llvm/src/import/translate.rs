//! Turns one pattern into the instances of a rule: one for each of its forms, and each set of processors on which its
//! instructions are the same.

use super::cpp::Subtargets;
use super::dags::{is_never, node, not, number};
use super::expand::{Expander, Tree, combinations};
use super::inference::infer;
use super::matched::Matched;
use super::nodes::MODAL;
use super::operations::short_name;
use super::pattern::{Pattern, PatternKind};
use super::reach::{self, TARGETS};
use super::registers::Held;
use super::result::{Selection, bare_name, operands};
use super::source::{Choices, Source, folding, type_of};
use super::unsupported::Unsupported;
use crate::records::{Argument, Records};
use itertools::{Itertools, iproduct};
use lanesmith_bits::{Binary, Op};
use lanesmith_isa::{Mode, Target};
use lanesmith_patterns::{Dag, Origin, Record, Rule};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

pub struct Translation {
    /// Empty if the pattern never matches.
    pub instances: Vec<Rule>,
    /// The processors that its predicates allow, but that lack one of its instructions.
    pub absent_on: Vec<&'static str>,
}

/// A rule without its predicates.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Statement {
    source: String,
    when: Vec<String>,
    result: Vec<String>,
}

/// Each statement with the indices of its `TARGETS`, in the order of their first occurrence.
#[derive(Default)]
struct Statements {
    all: Vec<(Statement, BTreeSet<usize>)>,
    positions: FxHashMap<Statement, usize>,
    absent: Vec<(&'static str, Unsupported)>,
    are_apart: bool,
}

/// A field of the root that the result must match: its lowest bit, its bits and when they are poison.
type Claim = (u32, Dag, Dag);

/// The lanes are claimed together unless one may be poison or undefined without the others.
fn claims(root: &Matched, source: &Source) -> Vec<Claim> {
    match root.whole(&source.dags).ok().filter(|_| root.lanes.iter().map(|lane| &lane.poison).all_equal()) {
        Some(whole) => vec![(0, whole, root.lanes[0].poison.clone())],
        None => {
            let claim = |(lane, index): (&super::matched::Lane, u32)| {
                Some((index * root.ty.width, lane.bits.clone()?, lane.poison.clone()))
            };
            root.lanes.iter().zip(0..).filter_map(claim).collect()
        }
    }
}

fn conjuncts(condition: Dag) -> Vec<Dag> {
    match condition {
        Dag::Node((Op::Binary(Binary::And), 1), sides) => sides.into_iter().flat_map(conjuncts).collect(),
        _ if condition == number(1, 1) => Vec::new(),
        other => vec![other],
    }
}

/// The source as a rule can have it: an operation that names every placeholder.
fn as_source(bits: &Dag, source: &Source) -> String {
    let (dags, width) = (&source.dags, source.dags.width(bits));
    let mut text = dags.text(bits);
    for index in (0..dags.placeholders.len()).filter(|&index| !bits.contains(&|dag| *dag == Dag::Placeholder(index))) {
        let absent = Dag::Placeholder(index);
        let is_same = node(Op::Binary(Binary::Eq), 1, vec![absent.clone(), absent]);
        text = format!("(select {}, {text}, 0)", dags.text(&is_same));
    }
    if text.starts_with('(') { text } else { format!("(or {text}, {})", dags.text(&number(width, 0))) }
}

pub struct Translator<'r> {
    records: &'r Records,
    /// For each predicate, whether it admits each of `TARGETS`.
    predicates: FxHashMap<&'r str, Result<Vec<bool>, Unsupported>>,
}

impl<'r> Translator<'r> {
    pub fn new(records: &'r Records, patterns: &[Pattern<'r>]) -> Self {
        let subtargets = Subtargets::of(records);
        let used = patterns.iter().flat_map(|pattern| records.all_in(pattern.record.get("Predicates")));
        let decide = |predicate: &'r crate::records::Record| {
            let admitted = subtargets.admitted(predicate.get("CondString").text(), &TARGETS);
            (
                predicate.name.as_str(),
                admitted.map_err(|cause| Unsupported::Predicate { name: predicate.label().into(), cause }),
            )
        };
        Self { records, predicates: used.unique_by(|predicate| &predicate.name).map(decide).collect() }
    }

    /// The indices of the targets that a pattern's predicates allow.
    fn admitted(&self, pattern: &Pattern) -> Result<Vec<usize>, Unsupported> {
        let names = pattern.record.get("Predicates").defs();
        let answer =
            |name: &&str| self.predicates.get(*name).cloned().unwrap_or(Err(Unsupported::Construct((*name).into())));
        let (known, unknown): (Vec<_>, Vec<_>) = names.iter().map(answer).partition_result();
        let admitted = (0..TARGETS.len()).filter(|&index| known.iter().all(|admits| admits[index])).collect_vec();
        if admitted.is_empty() {
            Err(Unsupported::NoProcessor)
        } else {
            unknown.into_iter().next().map_or(Ok(admitted), Err)
        }
    }

    /// The constants that the result puts in a field of an instruction, with the number of that field's values.
    fn fields(&self, result: &Argument) -> Vec<(String, u32)> {
        let Some(dag) = result.value.dag() else { return Vec::new() };
        let named =
            self.records.get(&dag.operator).and_then(|instruction| operands(instruction, &dag.arguments, self.records));
        let field = |(slot, count)| Some((bare_name(named.as_ref()?.get(slot)?, self.records)?.to_owned(), count));
        let below = dag.arguments.iter().flat_map(|argument| self.fields(argument));
        [("clamp", 2), ("omod", 4), ("bitop3", 256)].into_iter().filter_map(field).chain(below).collect()
    }

    fn choices(&self, tree: &Tree, result: &Argument, are_paired: bool) -> Result<Vec<Choices>, Unsupported> {
        let (mut open, mut by_selector) = (Vec::<(String, Vec<u32>)>::new(), Vec::new());
        for node in tree.nodes() {
            let Some((folding, name)) = folding(node)? else { continue };
            let values = folding.values(type_of(node)?, are_paired);
            open.extend(name.map(|name| (name.to_owned(), values)));
            by_selector.extend(node.operands.iter().flat_map(|operand| &operand.names));
        }
        let fields = self.fields(result).into_iter().filter(|(name, _)| !by_selector.contains(&name));
        open.extend(fields.map(|(name, count)| (name, (0..count).collect())));
        let (names, values): (Vec<_>, Vec<_>) = open.into_iter().unique_by(|(name, _)| name.clone()).unzip();
        let modes = match tree.nodes().iter().any(|node| MODAL.contains(&short_name(node).as_str())) {
            true => iproduct!([true, false], [true, false])
                .map(|(ieee, dx10_clamp)| Some(Mode { ieee, dx10_clamp, ..Mode::COMPUTE }))
                .collect(),
            false => vec![None],
        };
        let choice =
            |(values, mode): (Vec<u32>, _)| Choices { values: names.iter().cloned().zip(values).collect(), mode };
        Ok(iproduct!(combinations(values)?, modes).map(choice).collect())
    }

    /// The lines of the result for one claim, and whether the modifiers stayed with their registers.
    fn select(
        &self,
        source: &Source,
        root: &Matched,
        claim: &Claim,
        result: &Argument,
        target: &Target,
    ) -> Result<(Vec<String>, bool), Unsupported> {
        let (mut selection, width) = (Selection::new(self.records, source, target), source.dags.width(&claim.1));
        let held = selection.argument(result)?;
        let emitter = &mut selection.emitter;
        let outputs = match (&held, root.ty.bits()) {
            (_, bits) if short_name(root.tree) == "A::SETCC" => vec![emitter.ballot(&held, bits)?],
            (Held::Condition(_), _) | (_, 1) if root.ty.bits() == 1 => vec![emitter.condition(&held)?],
            _ => emitter.field(&held, claim.0, width)?,
        };
        Ok((selection.emitter.finish(outputs), selection.are_paired))
    }

    fn add_form(
        &self,
        statements: &mut Statements,
        tree: &Tree,
        choices: &Choices,
        result: &Argument,
        admitted: &[usize],
    ) -> Result<(), Unsupported> {
        let Some((source, root)) = Source::of(tree, choices)? else { return Ok(()) };
        let is_in_mode = |index: &&usize| {
            let Mode { ieee, dx10_clamp, .. } = TARGETS[**index].mode;
            choices.mode.is_none_or(|mode| (mode.ieee, mode.dx10_clamp) == (ieee, dx10_clamp))
        };
        let (claims, targets) = (claims(&root, &source), admitted.iter().filter(is_in_mode).copied().collect_vec());
        claims.first().ok_or(Unsupported::UndefinedBits)?;
        for claim in claims.iter().filter(|(.., poison)| !is_never(&not(poison.clone()))) {
            let conditions = source.conditions.iter().cloned().chain([not(claim.2.clone())]).flat_map(conjuncts);
            let (text, when) =
                (as_source(&claim.1, &source), conditions.unique().map(|dag| source.dags.text(&dag)).collect_vec());
            for modes in targets.chunk_by(|&a, &b| TARGETS[a].features() == TARGETS[b].features()) {
                let target = &TARGETS[modes[0]];
                let (result, are_paired) = match self.select(&source, &root, claim, result, target) {
                    Err(absence @ Unsupported::Instruction(_)) => {
                        statements.absent.push((target.name(), absence));
                        continue;
                    }
                    selected => selected?,
                };
                statements.are_apart |= !are_paired;
                let statement = Statement { source: text.clone(), when: when.clone(), result };
                let position = *statements.positions.entry(statement.clone()).or_insert(statements.all.len());
                statements.all.extend((position == statements.all.len()).then(|| (statement, BTreeSet::new())));
                statements.all[position].1.extend(modes);
            }
        }
        Ok(())
    }

    fn statements(
        &self,
        trees: &[Tree],
        result: &Argument,
        admitted: &[usize],
        are_paired: bool,
    ) -> Result<Statements, Unsupported> {
        let mut statements = Statements::default();
        for tree in trees {
            for choices in self.choices(tree, result, are_paired)? {
                self.add_form(&mut statements, tree, &choices, result, admitted)?;
            }
        }
        if statements.are_apart && are_paired {
            self.statements(trees, result, admitted, false)
        } else {
            Ok(statements)
        }
    }

    pub fn translate(&self, pattern: &Pattern) -> Result<Translation, Unsupported> {
        let nothing = Translation { instances: Vec::new(), absent_on: Vec::new() };
        if pattern.record.get("Pattern").defs().contains(&"null_frag") {
            return Ok(nothing);
        }
        (pattern.kind != PatternKind::Memory).then_some(()).ok_or(Unsupported::Memory)?;
        let [source, result] = pattern.sides.as_ref().ok_or(Unsupported::NotOneValue)?;
        let trees = Expander::trees(self.records, source);
        if trees.as_ref().is_ok_and(Vec::is_empty) {
            return Ok(nothing);
        }
        let admitted = self.admitted(pattern)?;
        let typed = trees?.into_iter().update(|tree| infer(tree, self.records));
        let trees: Vec<_> = typed.map(Tree::forms).flatten_ok().try_collect()?;
        let Statements { all, absent, .. } = self.statements(&trees, result, &admitted, true)?;
        if let Some((_, absence)) = absent.first().filter(|_| all.is_empty()) {
            return Err(absence.clone());
        }
        let instance = |(Statement { source, when, result }, reached): (Statement, BTreeSet<usize>)| {
            let (inside, outside): (Vec<_>, Vec<_>) = (0..TARGETS.len()).partition(|index| reached.contains(index));
            let [inside, outside] =
                [inside, outside].map(|indices| indices.iter().map(|&index| &TARGETS[index]).collect_vec());
            let (name, origin) = (pattern.name.clone(), Origin::Imported(pattern.record.places.clone()));
            let record = Record {
                name,
                source,
                when,
                result,
                predicates: reach::predicates(&inside, &outside),
                origin,
                ..Record::default()
            };
            Rule::new(record).map_err(|error| Unsupported::NoRule(error.reason.to_string()))
        };
        let absent_on = absent.iter().map(|(name, _)| *name).unique().collect();
        Ok(Translation { instances: all.into_iter().map(instance).try_collect()?, absent_on })
    }
}
