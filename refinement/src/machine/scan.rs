//! The loop with which llc combines a value over the active lanes, one lane in each round.
//!
//! A round takes the lowest bit off a mask, reads that lane, may write the sum so far to that lane of another register,
//! and adds. If the mask starts as EXEC and the sum as the identity, the loop is a reduction and an exclusive scan.

use super::state::{Scalar, Shared, Slot, State};
use super::tracer::Tracer;
use crate::lanes::{REDUCTIONS, identity};
use crate::terms::joined;
use crate::walk::{Body, Edges};
use itertools::Itertools;
use lanesmith_bits::{Term, Unary, Word};
use lanesmith_isa::{self as isa, Action, Operand, Register, Statement};
use lanesmith_proofs::{Answer, satisfy};
use std::time::{Duration, Instant};

impl<'p> Tracer<'p, '_, '_> {
    /// The exit of the loop, if it is such a one.
    pub fn scan(&mut self, body: &Body, entry: &State<'p>) -> Option<Edges<State<'p>>> {
        let (graph, active) = (self.graph, self.active(entry));
        let nodes = graph.nodes_of(&graph.blocks[body.cut]);
        let statements: Vec<_> = nodes.iter().map(|node| self.text.statement(node.line).ok()).collect::<Option<_>>()?;
        let (Some(&Action::Branch(condition @ (isa::Condition::Zero(_) | isa::Condition::NonZero(_)))), steps) =
            statements.split_last().map(|(last, steps)| (last.action(), steps))?
        else {
            return None;
        };
        let reads_lane = steps.iter().any(|step| matches!(step.action(), Some(Action::ReadLane { .. })));
        (reads_lane
            && body.blocks.len() == 1
            && nodes.iter().all(|node| !self.text.inline.contains_key(&node.line))
            && self.has_active_lane(entry))
        .then_some(())?;
        let is_scanning = |step: &Statement| matches!(step.action(), Some(Action::WriteLane { .. }));
        let (mut written, mut carried) = (Vec::new(), Vec::new());
        for step in steps {
            carried.extend(step.reads().into_iter().flat_map(Register::words).filter(|word| !written.contains(word)));
            written.extend(step.writes().into_iter().flat_map(Register::words).filter(|_| !is_scanning(step)));
        }
        let written = written.into_iter().filter(|word| *word != Register::SCC).unique().collect_vec();
        carried.retain(|word| written.contains(word));
        written.iter().all(|word| !word.overlaps(Register::EXEC.spanning(2))).then_some(())?;
        // GlobalISel keeps the mask and the sum in vector registers, alike in all lanes.
        let mut after = entry.clone();
        for &word in &written {
            let content = self.arbitrary(word, 32, true);
            self.write(&mut after, word, content).ok()?;
        }
        self.clobber(&mut after, [Register::SCC]).ok()?;
        let (mut round, fetched, mut read, mut scanned) =
            (after.clone(), self.arbitrary("a lane", 32, true), Vec::new(), Vec::new());
        for step in steps {
            let mut word = |operand| self.read(&round, operand, 1, round.here).ok();
            match (step, step.action()) {
                (_, Some(&Action::ReadLane { to, from, lane })) => {
                    read.push((from, word(lane)?));
                    self.write(&mut round, to, fetched).ok()?;
                }
                (_, Some(&Action::WriteLane { to, from, lane })) => scanned.push((to, word(from)?, word(lane)?)),
                (Statement::Alu(_) | Statement::Dual(_), _) => self.alu(&mut round, step.instructions(), None).ok()?,
                (Statement::Wait(_) | Statement::Nop(_) | Statement::Hint(_), _) => {}
                _ => return None,
            }
        }
        let ((from, lane), scanned) = (read.into_iter().exactly_one().ok()?, scanned.into_iter().at_most_one().ok()?);
        let vectors = written.iter().filter(|word| word.is_vector()).map(|word| (&round, word));
        for (state, &word) in vectors.chain(carried.iter().filter(|word| word.is_vector()).map(|word| (entry, word))) {
            let content = self.read(state, Operand::Register(word), 1, active).ok()?;
            self.terms.is_uniform(content).then_some(())?;
        }
        let is_apart = |register| {
            !written.contains(register)
                && !steps
                    .iter()
                    .any(|step| !is_scanning(step) && step.reads().iter().any(|read| read.overlaps(*register)))
        };
        (!written.contains(&from) && scanned.iter().all(|(to, ..)| is_apart(to))).then_some(())?;
        let count = self.target.mask_registers();
        let mut is_exec = |word: Register, half: u8| match entry.scalars.get(&Scalar::Register(word)) {
            Some(&Shared::Mask(held, bit)) => held == half && bit & entry.here == active,
            _ => [word, Register::EXEC.word(half)]
                .map(|word| self.read(entry, Operand::Register(word), 1, active).ok())
                .iter()
                .all_equal(),
        };
        let mut masks = carried.iter().map(|word| word.spanning(count));
        let mask = masks
            .find(|mask| mask.words().zip(0..).all(|(word, half)| carried.contains(&word) && is_exec(word, half)))?;
        let goes_on = self.is_taken(&round, condition).ok()?.term();
        let mut value = |state: &State<'p>, register: Register| {
            self.words(state, Operand::Register(register), register.count, active).ok().map(joined)
        };
        let (rest, next, bits) = (value(&after, mask)?, value(&round, mask)?, self.target.wave_size().ilog2());
        let lowest = rest.unary(Unary::TrailingZeros).low(bits);
        let mut is_round =
            next.equals(rest & (rest - rest.of(1))) & !(goes_on ^ !next.is_zero()) & lane.low(bits).equals(lowest);
        let mut value = |state: &State<'p>, register: Register| {
            self.words(state, Operand::Register(register), 1, active).ok().map(joined)
        };
        let (sum, operation) = carried.iter().copied().cartesian_product(REDUCTIONS).find(|&(sum, operation)| {
            value(&round, sum) == value(&after, sum).map(|old| old.binary(operation, fetched))
                && value(entry, sum) == Some(identity(operation, fetched))
        })?;
        let (old, operand) = (value(&after, sum)?, value(entry, from)?);
        is_round = scanned.iter().fold(is_round, |all, &(to, given, lane)| {
            all & given.equals(old) & lane.low(bits).equals(lowest) & given.truth(to != from)
        });
        matches!(satisfy(!rest.is_zero() & !is_round, Instant::now() + Duration::from_secs(2)), Answer::Never(_))
            .then_some(())?;
        let (lanes, exec) = (self.lanes(active), self.exec(entry));
        self.write(&mut after, sum, lanes.reduction(operation, operand)).ok()?;
        if let Some((to, ..)) = scanned {
            let prefix: Term = lanes.prefix(operation, operand);
            self.set_cases(&mut after, Slot::Register(to), &[(self.terms.always(), prefix)], exec).ok()?;
        }
        let loops_back = matches!(nodes.last()?.flow(), isa::Flow::Branch(label) if graph.labels.get(label.as_str()) == Some(&graph.blocks[body.cut].nodes.start));
        (loops_back && body.cut + 1 < graph.blocks.len()).then(|| vec![(body.cut + 1, after)])
    }
}
