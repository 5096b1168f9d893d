//! A rule that is not yet general or proved, on one target.

use crate::facts::Facts;
use crate::pattern::{appearances, letter, renumbered, sorted};
use itertools::Itertools;
use lanesmith_isa::Target;
use lanesmith_patterns::{Dag, Lowering, Placeholder, Record, Rule, Value, write_result, write_view};
use lanesmith_proofs::Equation;

#[derive(Clone)]
pub(super) struct Draft {
    pub placeholders: Vec<Placeholder>,
    /// For each placeholder, the constant or the known bits that the discovery had in its place.
    pub seeds: Vec<Seed>,
    pub source: Dag,
    pub conditions: Vec<Dag>,
    pub operands: Vec<Dag>,
    pub lowering: Lowering,
    pub target: Target,
}

/// The constant or the kind of value for which a placeholder first stood.
#[derive(Clone, Copy, Debug)]
pub(super) enum Seed {
    Value(Facts),
    Constant(lanesmith_bits::Bv),
}

impl Draft {
    pub fn of_rule(rule: &Rule, target: &Target) -> Option<Self> {
        Some(Self {
            placeholders: rule.placeholders.clone(),
            seeds: vec![Seed::Value(Facts::default()); rule.placeholders.len()],
            source: rule.source.clone(),
            conditions: rule.conditions.clone(),
            operands: rule.operands().to_vec(),
            lowering: rule.lowering(target)?,
            target: *target,
        })
    }

    pub fn equation(&self) -> Equation<'_> {
        let Self { placeholders, source, conditions, operands, lowering, target, .. } = self;
        Equation { placeholders, source, conditions, operands, lowering, target }
    }

    /// The draft in the normal form that all its spellings share. `None` if it reads a placeholder that its pattern
    /// does not bind.
    pub fn tidied(&self) -> Option<Self> {
        let (source, mut sequence) = (sorted(&self.source), self.lowering.sequence.pruned());
        let (order, mut operands) = (appearances(&source), Vec::new());
        let mut moved = |value: Value| {
            let Value::Input(word) = value else { return value };
            let operand = &self.operands[word as usize / 2];
            let index = operands.iter().position(|&known| known == operand);
            Value::Input(2 * index.unwrap_or_else(|| (operands.len(), operands.push(operand)).0) as u32 + word % 2)
        };
        sequence.steps.iter_mut().for_each(|step| *step = step.map(&mut moved));
        sequence.outputs.iter_mut().for_each(|output| *output = moved(*output));
        let mut read = operands.iter().copied().chain(&self.conditions).flat_map(appearances);
        (read.all(|index| order.contains(&index)) && matches!(source, Dag::Node(..))).then_some(())?;
        let mut counts = [0, 0];
        let renamed = |&index: &usize| {
            let placeholder = &self.placeholders[index];
            let number = counts[usize::from(placeholder.is_constant)];
            counts[usize::from(placeholder.is_constant)] += 1;
            let constant = || ["m", "n", "p", "q"].get(number).map_or(format!("k{number}"), |&name| name.into());
            Placeholder {
                name: if placeholder.is_constant { constant() } else { letter(number) },
                ..placeholder.clone()
            }
        };
        Some(Self {
            placeholders: order.iter().map(renamed).collect(),
            seeds: order.iter().map(|&index| self.seeds[index]).collect(),
            source: renumbered(&source, &order),
            conditions: self.conditions.iter().map(|condition| renumbered(condition, &order)).collect(),
            operands: operands.into_iter().map(|operand| renumbered(operand, &order)).collect(),
            lowering: Lowering { sequence, ..self.lowering },
            target: self.target,
        })
    }

    pub fn record(&self) -> Record {
        let write = |dag: &Dag| dag.write(&self.placeholders);
        let words = |operand: &Dag| match operand.width(&self.placeholders) {
            64 => [".lo", ".hi"].map(|word| write(operand) + word),
            _ => [write(operand), "0".into()],
        };
        let inputs = self.operands.iter().flat_map(words).collect_vec();
        let mut result = match (self.lowering.view, &self.lowering.sequence.steps[..], &self.operands[..]) {
            (Some(view), ..) => vec![write_view(view, &write(&self.operands[0]))],
            (_, [], [operand]) if operand.width(&self.placeholders) == self.source.width(&self.placeholders) => {
                vec![format!("$r = {}", write(operand))]
            }
            _ => write_result(&self.lowering.sequence, &inputs, &self.target),
        };
        for whole in (0..self.placeholders.len()).map(|index| write(&Dag::Placeholder(index))) {
            let pair = format!("[(trunc:i32 {whole}), (high:i32 {whole})]");
            result.iter_mut().for_each(|line| *line = line.replace(&pair, &whole));
        }
        Record {
            source: write(&self.source),
            when: self.conditions.iter().map(write).collect(),
            result,
            ..Record::default()
        }
    }

    /// The rule as it was discovered, with every known fact about its values as a condition.
    pub fn as_found(&self) -> Record {
        let conditions = |(placeholder, seed): (&Placeholder, &Seed)| match seed {
            Seed::Value(facts) => facts.conditions(&format!("${}", placeholder.name), placeholder.width),
            Seed::Constant(_) => Vec::new(),
        };
        let mut record = self.record();
        record.when.extend(self.placeholders.iter().zip(&self.seeds).flat_map(conditions));
        record
    }
}
