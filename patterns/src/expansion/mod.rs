//! Expansions: the rules for operations that no instruction computes, such as a division or a root.
//!
//! An expansion puts steps in the operation's place before selection. Its instructions stay as they are named, and
//! the other rules select its dags.

mod pattern;
mod steps;
mod stored;

pub use pattern::Expanded;
pub use steps::ExpansionStep;
pub(crate) use stored::{StoredExpansion, write_expansions};

use crate::dag::DagReader;
use crate::error::RuleError;
use crate::predicate::Predicate;
use crate::stamp::{Digest, hashed_target};
use crate::{Record, Stamp};
use itertools::{Itertools, iproduct};
use lanesmith_bits::{Format, Level, Pool, Role, Term};
use lanesmith_ir::Expandable;
use lanesmith_isa::{Assumption, Assumptions, Cost, Features, Form, Machine, Mode, Opcode, Target, Wave};
use pattern::Pattern;
use std::ops::Range;

/// Raise this when the checker withdraws a lemma or a freedom, so that all expansions are proved again.
const LEMMA_REVISION: u32 = 1;

/// One case of an expansion, parsed and type-checked but not proved.
#[derive(Clone, Debug)]
pub struct Expansion {
    /// Its `result` has all the steps.
    pub record: Record,
    /// The lines that all cases of this name share.
    shared: Range<usize>,
    pattern: Pattern,
    predicates: Vec<Predicate>,
    steps: Vec<ExpansionStep>,
}

#[doc(hidden)]
impl Expansion {
    fn new(record: Record, shared: Range<usize>) -> Result<Self, RuleError> {
        let error = |text: &str, reason| RuleError { text: text.into(), reason };
        let mut placeholders = Vec::new();
        let pattern =
            Pattern::read(&record.source, &mut placeholders).map_err(|reason| error(&record.source, reason))?;
        let steps = steps::read(&record.result, DagReader::over(placeholders), pattern.width)
            .map_err(|(line, reason)| error(record.result.get(line).unwrap_or(&record.source), reason))?;
        let predicates =
            record.predicates.iter().map(|text| Predicate::read(text).map_err(|reason| error(text, reason)));
        Ok(Self { predicates: predicates.try_collect()?, record, shared, pattern, steps })
    }

    /// Each step reads the pattern's operands and then the earlier steps as its placeholders. The last is the result.
    pub fn steps(&self) -> &[ExpansionStep] {
        &self.steps
    }

    fn opcodes(&self) -> impl Iterator<Item = &'static Opcode> {
        self.steps.iter().filter_map(ExpansionStep::opcode)
    }

    /// Whether the target has its instructions and meets its predicates, whatever assumptions it needs.
    pub fn applies_on(&self, target: &Target) -> bool {
        self.predicates.iter().all(|predicate| predicate.holds(target))
            && self.opcodes().all(|opcode| opcode.exists_on(target) && Form::plain(opcode, target).is_encodable(target))
    }

    /// The values of the placeholders, if the pattern matches.
    pub fn matches<'p>(
        &self,
        operation: Expandable,
        operands: &[Term<'p>],
        earlier: &Expanded<'p>,
    ) -> Option<Vec<Term<'p>>> {
        let mut bindings = Vec::new();
        self.pattern.matches(operation, operands, earlier, &mut bindings).then_some(bindings)
    }

    /// A module whose one function computes the pattern in this mode, with no freedom beyond those that it asks for.
    pub fn module(&self, mode: Mode) -> String {
        self.pattern.module(mode)
    }

    /// A target for each distinct meaning of the steps.
    pub fn variants(&self) -> Vec<Target> {
        let formats = self.steps.iter().flat_map(ExpansionStep::formats).collect_vec();
        let flushes = |is_single| match formats.iter().any(|&format| (format == Format::F32) == is_single) {
            true => &[false, true][..],
            false => &[false],
        };
        let modes = iproduct!([true, false], flushes(true), flushes(false));
        let targets =
            iproduct!(modes, Target::representatives()).map(|((ieee, &flush_f32, &flush_f16_f64), mut target)| {
                target.mode =
                    Mode { ieee: ieee && !target.has(Features::GFX12), flush_f32, flush_f16_f64, ..Mode::COMPUTE };
                target
            });
        // The sine and the cosine of gfx8 take only a few turns.
        let meaning = |target: &Target| {
            (target.mode, target.has(Features::GFX8), self.opcodes().map(|opcode| opcode.mode(target)).collect_vec())
        };
        targets.filter(|target| self.applies_on(target)).unique_by(meaning).collect()
    }

    pub fn assumptions(&self) -> Assumptions {
        self.record.proof.iter().flat_map(|stamp| stamp.assumptions.iter().copied()).collect()
    }

    fn stamp_hash(&self) -> String {
        let mut digest = Digest::default();
        digest.add(format!("lemmas {LEMMA_REVISION}"));
        [&self.record.source]
            .into_iter()
            .chain(&self.record.predicates)
            .chain(&self.record.result)
            .for_each(|line| digest.add(line.clone()));
        for target in self.variants() {
            digest.add(hashed_target(&target));
            let pool = Pool::new(Level::Constant);
            let mut machine = Machine::new(&pool, &target, Wave::full(&pool, &target));
            for opcode in self.opcodes().unique_by(|opcode| opcode.id) {
                let widths = opcode.row.sources.iter().map(|ty| ty.width().next_multiple_of(32)).chain([1, 32]);
                let inputs = widths.map(|width| pool.variable("", width, Role::Input)).collect_vec();
                let (sources, &[flag, old]) = inputs.split_last_chunk().expect("both were just added");
                let outputs = machine.compute(&Form::plain(opcode, &target), sources, flag, old);
                digest.add_terms(&[outputs.value, outputs.flag], &inputs);
            }
        }
        digest.finish()
    }

    /// Whether it has a stamp that is not stale.
    pub fn is_stamped(&self) -> bool {
        self.record.proof.as_ref().is_some_and(|stamp| stamp.hash == self.stamp_hash())
    }

    /// The caller must have proved it under these assumptions.
    pub fn stamp(&mut self, cost: Cost, assumptions: impl IntoIterator<Item = Assumption>) {
        self.record.cost = Some(cost);
        self.record.proof = Some(Stamp { hash: self.stamp_hash(), assumptions: assumptions.into_iter().collect() });
    }
}
