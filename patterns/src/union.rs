//! Joins rules from several places into one table, in which a name stands for one pattern.

use crate::family::shared_pattern;
use crate::{Expansion, Record, Rule, Table};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Union {
    rules: Vec<Vec<Rule>>,
    expansions: Vec<Expansion>,
    positions: FxHashMap<String, usize>,
}

impl Union {
    /// The instances of the rule with this name.
    pub fn get(&self, name: &str) -> &[Rule] {
        self.positions.get(name).map_or(&[], |&position| &self.rules[position])
    }

    /// Adds the instances of one rule, and gives the name that it now has. A rule of the same name and pattern gains
    /// them as alternatives. If the name is that of another pattern, a number is added to it.
    pub fn add(&mut self, instances: &[Rule]) -> String {
        let wanted = &instances[0].record.name;
        let is_open = |name: &String| {
            self.get(name).is_empty() && self.expansion(name).is_empty()
                || instances.iter().all(|new| self.get(name).iter().any(|known| is_same(&known.record, &new.record)))
                || !self.get(name).is_empty()
                    && shared_pattern(&Vec::from_iter(self.get(name).iter().chain(instances).map(|rule| &rule.record)))
                        .is_some()
        };
        let numbered = (2..self.rules.len() + self.expansions.len() + 3).map(|number| format!("{wanted}_{number}"));
        let name = [wanted.clone()].into_iter().chain(numbered).find(is_open).unwrap_or_else(|| wanted.clone());
        let position = *self.positions.entry(name.clone()).or_insert(self.rules.len());
        self.rules.resize_with(self.rules.len().max(position + 1), Vec::new);
        for instance in instances {
            let (mut instance, known) = (instance.clone(), &mut self.rules[position]);
            instance.record.name.clone_from(&name);
            match known.iter_mut().find(|known| is_same(&known.record, &instance.record)) {
                Some(known) => *known = instance,
                None => known.push(instance),
            }
        }
        name
    }

    fn expansion(&self, name: &str) -> &[Expansion] {
        let mut families = self.expansions.chunk_by(|a, b| a.record.name == b.record.name);
        families.find(|cases| cases[0].record.name == name).unwrap_or_default()
    }

    /// Adds the cases of one expansion, unless it is there already. `false` if its name is that of another rule.
    #[must_use]
    pub fn add_expansion(&mut self, cases: &[Expansion]) -> bool {
        let (name, known) = (&cases[0].record.name, self.expansion(&cases[0].record.name));
        if known.is_empty() && self.get(name).is_empty() {
            self.expansions.extend_from_slice(cases);
            return true;
        }
        known.len() == cases.len() && known.iter().zip(cases).all(|(a, b)| is_same(&a.record, &b.record))
    }

    /// The union of one table, whose names are distinct.
    pub fn of(table: Table) -> Self {
        let mut union = Self::default();
        table.families().for_each(|rule| _ = union.add(rule));
        Self { expansions: table.expansions, ..union }
    }

    pub fn into_table(self) -> Table {
        Table { rules: self.rules.into_iter().flatten().collect(), expansions: self.expansions }
    }
}

fn is_same(a: &Record, b: &Record) -> bool {
    (&a.source, &a.when, &a.result, &a.predicates) == (&b.source, &b.when, &b.result, &b.predicates)
}
