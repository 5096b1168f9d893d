//! Sets a rule's example against the patterns of a dump.

use crate::export::code::ExampleCode;
use crate::export::example::Example;
use crate::export::{Exporter, symbols};
use lanesmith_isa::Cost;
use lanesmith_patterns::Rule;
use rayon::prelude::*;

/// A rule that beats the exporter's backend on its example.
pub struct Gain {
    pub processor: &'static str,
    /// The instructions without the rule, and with it.
    pub instructions: [u32; 2],
}

impl Exporter<'_> {
    /// For each rule, the first usual processor on which the backend needs more instructions than the rule.
    pub fn gains(&self, rules: &[&Rule]) -> Vec<Option<Gain>> {
        let gain = |(example, code): (Example, ExampleCode)| {
            let other = self.backend.compile(&code.function, &example.target).ok()?;
            let instructions = [&other, &code.program].map(|program| Cost::of(program, &example.target).instructions);
            (instructions[1] < instructions[0]).then(|| Gain { processor: example.target.name(), instructions })
        };
        let (symbols, targets) = (symbols(rules), self.targets());
        let first =
            |(rule, symbol): (&&Rule, &String)| self.examples(rule, symbol, &targets).ok()?.into_iter().find_map(gain);
        rules.par_iter().zip(&symbols).map(first).collect()
    }
}
