//! Runs a function and its code side by side, and states what must then be equal.

use crate::{Claim, Code, Goal, rules};
use lanesmith_abi::{Addressing, World, is_callable, is_preserved};
use lanesmith_asm::{InFlight, execute};
use lanesmith_bits::{Op, Pool, Term, Word};
use lanesmith_ir::{Function, Problem};
use lanesmith_isa::{Fault, Statement, Target};

/// A function and the code that is to implement it on a target.
#[derive(Clone, Copy)]
pub(crate) struct Lowering<'a> {
    pub function: &'a Function,
    pub target: &'a Target,
    pub code: &'a Code<'a>,
}

pub(crate) struct Run<'p> {
    pub world: World<'p>,
    pub goal: Goal<'p>,
    /// A failure that needs no input. If there is one, the goal has no claims.
    pub fault: Option<Fault>,
}

impl Lowering<'_> {
    pub fn run<'p>(&self, pool: &'p Pool, addressing: Addressing<'p>) -> Result<Run<'p>, Problem> {
        let mut world = World::new(pool, self.function, self.target, &self.code.environment, addressing)?;
        let (claims, fault) =
            self.claims(&mut world).map_or_else(|fault| (Vec::new(), Some(fault)), |claims| (claims, None));
        let roots: Vec<_> = claims
            .iter()
            .filter(|claim| claim.expected != claim.actual)
            .flat_map(|claim| [claim.expected, claim.actual])
            .collect();
        let lane = Term::variables(&[world.contract.machine.wave.lane]);
        // A concrete run has no rewrites, so every lane mask would seem to read the lane number, although the failing
        // input was found without it.
        let reads_lane = matches!(addressing, Addressing::Symbolic { .. })
            && Term::variables(&roots).iter().any(|variable| lane.contains(variable));
        Ok(Run { goal: Goal { defined: world.defined(self.function, reads_lane), claims }, world, fault })
    }

    fn claims<'p>(&self, world: &mut World<'p>) -> Result<Vec<Claim<'p>>, Fault> {
        if let Some(reason) = world.why_started_wrongly() {
            return Err(Fault::wrong(self.code.program.first().map_or(0, |line| line.number), reason));
        }
        let (machine, lines) = (&mut world.contract.machine, rules::executed(self.code.program));
        let mut in_flight = InFlight::new(machine.target(), self.code.is_whole && is_callable(self.function));
        execute(lines, machine, &mut world.memory, &mut in_flight)?;
        rules::check(self.function, world, self.code)?;
        let (last_line, ends) = lines.last().map_or((0, false), |last| (last.number, last.statement == Statement::End));
        if !ends {
            in_flight.check_return(last_line, !self.code.is_whole)?;
        }
        let machine = &mut world.contract.machine;
        let mut claims = Vec::new();
        for result in &world.contract.results {
            for field in &result.fields {
                let (register, low, width) = (result.register, field.low, field.value.bits.width());
                let name =
                    if width == 32 { register.to_string() } else { format!("{register}[{}:{low}]", low + width - 1) };
                let actual = machine.read(register).field(low, width);
                claims.push(Claim { name, expected: field.value.bits, poison: field.value.poison, actual });
            }
        }
        let never = machine.scc.truth(false);
        for (register, line) in machine.written() {
            if is_preserved(self.function, self.target, register) {
                let name = format!("{register}, which must be preserved but is written on line {line}");
                claims.push(Claim {
                    name,
                    expected: machine.initial(register),
                    poison: never,
                    actual: machine.read(register),
                });
            }
        }
        claims.extend(world.memory.finish(last_line)?.into_iter().map(|demand| Claim {
            name: demand.name,
            expected: demand.expected.bits,
            poison: demand.expected.poison,
            actual: demand.actual,
        }));
        let roots: Vec<_> = claims.iter().flat_map(|claim| [claim.expected, claim.actual]).collect();
        if let Some(reason) = self.function.unmodelled_float_mode()
            && Term::reachable(&roots).iter().any(|term| matches!(term.op(), Op::Float(..)))
        {
            return Err(Fault::unsupported(last_line, reason));
        }
        Ok(claims)
    }
}
