//! Computes a rule's stamp. A stamp goes stale when the rule, the meaning of one of its instructions, or the set of
//! processors that it reaches changes.

use crate::{Rule, Stamp};
use lanesmith_bits::{Level, Pool, Role, Term, Word};
use lanesmith_isa::{Assumption, Machine, Mode, Target, Wave};
use sha2::{Digest as _, Sha256};

/// Raise this when the checker gives a pattern's float operations another meaning, so that those rules are proved
/// again.
const FLOAT_PATTERN_REVISION: u32 = 2;

/// A role's name in the hash. Changing one of these names would make every stored stamp stale.
fn hashed_name(role: Role) -> &'static str {
    match role {
        Role::Input => "Input",
        Role::UndefinedContents => "Leftover",
        Role::Choice => "Choice",
        Role::Unconstrained => "Unconstrained",
    }
}

/// A target's text in the hash, which must not change either. Rules apply only in ordinary modes.
pub(crate) fn hashed_target(target: &Target) -> String {
    let (name, attributes, Mode { ieee, dx10_clamp, flush_f32, flush_f16_f64, .. }) =
        (target.name(), target.attributes(), target.mode);
    format!(
        "{name} {attributes} Mode {{ ieee: {ieee}, dx10_clamp: {dx10_clamp}, flush_f32: {flush_f32}, flush_f16_f64: {flush_f16_f64} }}"
    )
}

#[derive(Default)]
pub(crate) struct Digest(Sha256);

impl Digest {
    pub fn add(&mut self, line: String) {
        self.0.update(line + "\n");
    }

    pub fn add_terms<'p>(&mut self, roots: &[Term<'p>], inputs: &[Term<'p>]) {
        let mut numbers = 0..;
        let roots = Term::fold(roots, |term, operands: &[u32]| {
            let identity = term.variable().map_or(format!("{:?}", term.op()), |variable| {
                format!("{} {:?}", hashed_name(variable.role), inputs.iter().position(|&input| input == term))
            });
            self.add(format!("{identity} {} {:?} {operands:?}", term.width(), term.value()));
            numbers.next().unwrap_or(0)
        });
        self.add(format!("{roots:?}"));
    }

    pub fn finish(self) -> String {
        self.0.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

impl Rule {
    #[doc(hidden)]
    pub fn stamp_hash(&self) -> String {
        let mut digest = Digest::default();
        [&self.source]
            .into_iter()
            .chain(&self.conditions)
            .chain(self.operands())
            .for_each(|dag| digest.add(dag.write(&self.placeholders)));
        digest.add(self.conditions.len().to_string());
        if self.involves_floats() {
            digest.add(format!("floats {FLOAT_PATTERN_REVISION}"));
        }
        for (lowering, targets) in self.variants() {
            targets.iter().for_each(|target| digest.add(hashed_target(target)));
            digest.add(format!("{:?}", lowering.view));
            let pool = Pool::new(Level::Constant);
            let words = self
                .operands()
                .iter()
                .flat_map(|operand| [if operand.width(&self.placeholders) == 1 { 1 } else { 32 }; 2]);
            let inputs: Vec<_> = words.map(|width| pool.variable("", width, Role::Input)).collect();
            let mut machine = Machine::new(&pool, &targets[0], Wave::full(&pool, &targets[0]));
            digest.add_terms(&lowering.sequence.evaluate(&mut machine, &inputs), &inputs);
            machine.assumptions().into_iter().for_each(|assumption| digest.add(assumption.name().into()));
        }
        digest.finish()
    }

    /// Whether the rule has a stamp that is not stale.
    pub fn is_stamped(&self) -> bool {
        self.record.proof.as_ref().is_some_and(|stamp| stamp.hash == self.stamp_hash())
    }

    /// Stamps the rule. The caller must have proved it under these assumptions.
    #[doc(hidden)]
    pub fn stamp(&mut self, assumptions: impl IntoIterator<Item = Assumption>) {
        self.record.cost = self.nominal_cost();
        self.record.proof = Some(Stamp { hash: self.stamp_hash(), assumptions: assumptions.into_iter().collect() });
    }
}
