//! Computes a rule's stamp. A stamp goes stale when the rule, the meaning of one of its instructions, or the set of
//! processors that it reaches changes.

use crate::{Rule, Stamp};
use lanesmith_bits::{Level, Pool, Role, Term, Word};
use lanesmith_isa::{Assumption, Machine, Mode, Wave};
use sha2::{Digest, Sha256};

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

/// A mode's text in the hash, which must not change either. Rules apply only in ordinary modes.
fn hashed_mode(Mode { ieee, dx10_clamp, flush_f32, flush_f16_f64, .. }: Mode) -> String {
    format!("Mode {{ ieee: {ieee}, dx10_clamp: {dx10_clamp}, flush_f32: {flush_f32}, flush_f16_f64: {flush_f16_f64} }}")
}

impl Rule {
    #[doc(hidden)]
    pub fn stamp_hash(&self) -> String {
        let mut hasher = Sha256::new();
        let mut add = |text: String| hasher.update(text + "\n");
        [&self.source]
            .into_iter()
            .chain(&self.conditions)
            .chain(self.operands())
            .for_each(|dag| add(dag.write(&self.placeholders)));
        add(self.conditions.len().to_string());
        if self.involves_floats() {
            add(format!("floats {FLOAT_PATTERN_REVISION}"));
        }
        for (lowering, targets) in self.variants() {
            targets.iter().for_each(|target| {
                add(format!("{} {} {}", target.name(), target.attributes(), hashed_mode(target.mode)))
            });
            add(format!("{:?}", lowering.view));
            let pool = Pool::new(Level::Constant);
            let words = self
                .operands()
                .iter()
                .flat_map(|operand| [if operand.width(&self.placeholders) == 1 { 1 } else { 32 }; 2]);
            let inputs: Vec<_> = words.map(|width| pool.variable("", width, Role::Input)).collect();
            let mut machine = Machine::new(&pool, &targets[0], Wave::full(&pool, &targets[0]));
            let outputs = lowering.sequence.evaluate(&mut machine, &inputs);
            let mut numbers = 0..;
            let roots = Term::fold(&outputs, |term, operands: &[u32]| {
                let identity = term.variable().map_or(format!("{:?}", term.op()), |variable| {
                    format!("{} {:?}", hashed_name(variable.role), inputs.iter().position(|&input| input == term))
                });
                add(format!("{identity} {} {:?} {operands:?}", term.width(), term.value()));
                numbers.next().unwrap_or(0)
            });
            add(format!("{roots:?}"));
            machine.assumptions().into_iter().for_each(|assumption| add(assumption.name().into()));
        }
        hasher.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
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
