//! Joins rules from several places into one table, in which a name stands for one pattern.

use crate::family::shared_pattern;
use crate::{Record, Rule, Table};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Union {
    rules: Vec<Vec<Rule>>,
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
            self.get(name).is_empty()
                || instances.iter().all(|new| self.get(name).iter().any(|known| is_same(&known.record, &new.record)))
                || shared_pattern(&Vec::from_iter(self.get(name).iter().chain(instances).map(|rule| &rule.record)))
                    .is_some()
        };
        let numbered = (2..self.rules.len() + 3).map(|number| format!("{wanted}_{number}"));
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

    pub fn into_table(self) -> Table {
        Table { rules: self.rules.into_iter().flatten().collect() }
    }
}

fn is_same(a: &Record, b: &Record) -> bool {
    (&a.source, &a.when, &a.result, &a.predicates) == (&b.source, &b.when, &b.result, &b.predicates)
}
