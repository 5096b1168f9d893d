//! Sets a rule's example against LLVM: against the patterns of a dump, and against the code of llc.

use crate::Llc;
use crate::export::code::ExampleCode;
use crate::export::example::Example;
use crate::export::{Exporter, flags, llc_flags, symbols};
use lanesmith_ir::Program;
use lanesmith_isa::{Cost, Listing, Target};
use lanesmith_patterns::{Placeholder, Rule};
use lanesmith_proofs::{Counterexample, Verdict, check_function};
use rayon::prelude::*;
use std::time::Instant;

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

/// Whether llc's code for a refuted rule's example is wrong too.
pub enum Reduction {
    /// A lit test without CHECK lines, whose code is refuted.
    Miscompiled(String),
    /// llc's code is proved, so something keeps the pattern from the example.
    NotSelected,
    Undecided(String),
}

/// Runs llc on the rule's pattern as IR, with the constants of the counterexample.
pub fn reduce(rule: &Rule, target: &Target, failure: &Counterexample, llc: &Llc, deadline: Instant) -> Reduction {
    let sample = |placeholder: &Placeholder| {
        let given = failure.inputs.iter().find(|(name, _)| name.strip_prefix('#') == Some(&placeholder.name));
        placeholder
            .is_constant
            .then(|| given.map_or(lanesmith_bits::Bv::new(placeholder.width, 0), |(_, value)| *value))
    };
    let attempt = || -> Result<Reduction, Box<dyn std::error::Error>> {
        let example = Example::with_samples(rule, "f", target, rule.placeholders.iter().map(sample).collect())?;
        let (function, program) =
            (example.function(std::slice::from_ref(&example.source))?, Program::of([example.procedure()]));
        let [assembly, _] = llc.run(&program, 1, &llc_flags(target))??;
        let listed =
            Listing::read(&assembly, target).functions.into_iter().find(|listed| listed.name.as_deref() == Some("f"));
        let code = listed.ok_or("llc printed no code")?.program.map_err(|error| error.message)?;
        Ok(
            match check_function(&function, target, &code, deadline)
                .map_err(|problem| problem.message)?
                .allowing(target.assumptions())
            {
                Verdict::Refuted(_) => Reduction::Miscompiled(format!("; RUN: llc {} < %s\n{program}", flags(target))),
                Verdict::Proved { .. } => Reduction::NotSelected,
                Verdict::Faulty { reason, .. } | Verdict::Unknown(reason) | Verdict::Unsupported(reason) => {
                    Reduction::Undecided(reason)
                }
            },
        )
    };
    attempt().unwrap_or_else(|error| Reduction::Undecided(error.to_string()))
}
