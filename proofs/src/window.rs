//! Checks that straight-line assembly may replace other assembly.
//!
//! Both run on the same registers, and every live bit must come out equal. Unlike IR, assembly leaves no freedom: there
//! is no poison, and NaNs must match. The wave is taken to have an active lane. Waits and hazards between the window
//! and the code around it are not checked here.

use crate::answer::TIMED_OUT;
use crate::function::reread;
use crate::goal::{GRACE, UNCONFIRMED, by_name};
use crate::{Claim, Counterexample, Decision, Goal, Verdict};
use lanesmith_asm::{first_hazard, first_misplaced};
use lanesmith_bits::{Known, Level, Pool, Role, Variable};
use lanesmith_isa::{Assumption, Fault, Line, Machine, Register, Statement, Target, Wave};
use std::collections::BTreeSet;
use std::time::Instant;

/// Straight-line assembly, with what the code before it guarantees and what the code after it needs.
#[derive(Clone, Copy, Default)]
pub struct AsmWindow<'a> {
    pub program: &'a [Line],
    /// The known bits of single registers on entry.
    pub known: &'a [(Register, Known)],
    /// The registers that later code reads, each with the demanded bits of each of its words. A register that the
    /// window writes is dead unless it is listed here.
    pub live_out: &'a [(Register, u32)],
    /// Other dead registers, which a replacement may overwrite. It must preserve all the rest.
    pub free: &'a [Register],
    /// Whether later code reads SCC.
    pub scc_is_live: bool,
}

impl AsmWindow<'_> {
    /// The bits of one register that a replacement must leave as the window does.
    pub fn demanded_bits(&self, word: Register) -> u32 {
        let listed = self.live_out.iter().filter(|(register, _)| register.overlaps(word)).map(|&(_, bits)| bits);
        let written = self.program.iter().flat_map(|line| line.statement.writes());
        let is_dead = self.free.iter().copied().chain(written).any(|register| register.overlaps(word));
        listed.reduce(|a, b| a | b).unwrap_or(if is_dead { 0 } else { u32::MAX })
    }

    /// Whether a replacement may leave anything in one register.
    pub fn is_dead(&self, word: Register) -> bool {
        self.demanded_bits(word) == 0
    }

    /// The machine on entry, with an input variable in the unknown bits of each of these single registers.
    #[doc(hidden)]
    pub fn entry<'p>(&self, pool: &'p Pool, target: &Target, words: impl Iterator<Item = Register>) -> Machine<'p> {
        let mut machine = Machine::new(pool, target, Wave::any(pool, target));
        for word in words {
            let known = self.known.iter().find(|(register, _)| *register == word);
            let (ones, zeros) = known.map_or((0, 0), |(_, known)| (known.ones, known.zeros()));
            let bits =
                pool.declare(Variable { name: word.to_string(), role: Role::Input, per_lane: word.is_vector() }, 32);
            machine.set(word, bits & !pool.constant(32, zeros) | pool.constant(32, ones));
        }
        machine
    }

    /// The claims that make a replacement right, and the assumptions behind the instructions of both sides.
    fn goal<'p>(
        &self,
        pool: &'p Pool,
        target: &Target,
        replacement: &[Line],
    ) -> Result<(Goal<'p>, BTreeSet<Assumption>), Fault> {
        let lines = || self.program.iter().chain(replacement);
        let words: BTreeSet<_> =
            lines().flat_map(|line| line.statement.registers()).flat_map(Register::words).collect();
        let mut old = self.entry(pool, target, words.into_iter());
        let mut new = old.clone();
        old.run(self.program)?;
        new.run(replacement)?;
        let claim = |name, expected, actual| Claim { name, expected, poison: pool.truth(false), actual };
        let mut claims = Vec::from_iter(self.scc_is_live.then(|| claim("scc".into(), old.scc, new.scc)));
        let written: BTreeSet<_> = old.written().into_iter().chain(new.written()).map(|(word, _)| word).collect();
        for word in written {
            let demanded = pool.constant(32, self.demanded_bits(word).into());
            claims.push(claim(word.to_string(), old.read(word) & demanded, new.read(word) & demanded));
        }
        Ok((Goal { defined: pool.truth(true), claims }, &old.assumptions() | &new.assumptions()))
    }
}

/// Checks a replacement for a window, as the replacement prints.
pub fn check_window(window: &AsmWindow, target: &Target, replacement: &[Line], deadline: Instant) -> Verdict {
    match reread(replacement, target).map(|replacement| check(window, target, &replacement, deadline)) {
        Ok(Ok(verdict)) | Err(verdict) => verdict,
        Ok(Err(fault)) if fault.unsupported => Verdict::Unsupported(fault.to_string()),
        Ok(Err(Fault { line, reason, .. })) => Verdict::Faulty { line, reason },
    }
}

fn check(window: &AsmWindow, target: &Target, replacement: &[Line], deadline: Instant) -> Result<Verdict, Fault> {
    let is_plain = |line: &&Line| {
        matches!(line.statement, Statement::Alu(_) | Statement::Dual(_) | Statement::Swap(..) | Statement::Nop(_))
    };
    // A replacement may add waits and hints as hazard padding, but nothing shows that it keeps the window's.
    let is_padding = |line: &&Line| matches!(line.statement, Statement::Wait(_) | Statement::Hint(_));
    let mut lines = window.program.iter().chain(replacement.iter().filter(|line| !is_padding(line)));
    if let Some(line) = lines.find(|line| !is_plain(line)) {
        return Err(Fault::unsupported(line.number, "a window may hold only ALU instructions and `s_nop`"));
    }
    first_hazard(replacement, target, false).or_else(|| first_misplaced(replacement, 0, target)).map_or(Ok(()), Err)?;
    let pool = Pool::new(Level::Algebraic).with_deadline(deadline + GRACE);
    let (goal, assumptions) = window.goal(&pool, target, replacement)?;
    if pool.has_stopped() {
        return Ok(Verdict::Unknown(TIMED_OUT.into()));
    }
    Ok(match goal.decide(deadline) {
        Decision::Holds(method) => Verdict::Proved { method, assumptions },
        Decision::Unknown(reason) => Verdict::Unknown(reason),
        Decision::Fails(model) => {
            // Both sides run again without rewrites, so that a wrong rewrite cannot refute.
            let (values, plain) = (by_name(&model), Pool::new(Level::Constant));
            let (goal, _) = window.goal(&plain, target, replacement)?;
            let example = goal.counterexample(&values, &[]).filter(|_| goal.must_fail(&values, deadline));
            example.map_or(Verdict::Unknown(UNCONFIRMED.into()), |example| {
                Verdict::Refuted(Counterexample { assumptions, ..example })
            })
        }
    })
}
