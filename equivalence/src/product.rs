//! The proof that two functions agree.
//!
//! Both are walked side by side on one value graph. They must branch on equal conditions, have the same events on equal
//! operands, and leave equal registers wherever control goes to other code. By induction over the paired paths, any run
//! of one then has the events of a run of the other. A clock or a status register counts as a load, and the same
//! instruction on the same operands is taken to give the same result.

use crate::footprint::Footprint;
use crate::function::Function;
use crate::lemma::Lemmas;
use crate::mismatch::{Mismatch, Suspect};
use crate::outline::{Exit, Outline, Unsupported};
use crate::state::State;
use crate::sweep::Sweeper;
use crate::values::{Definition, ValueId, Values};
use crate::walk::{Observer, Side, Stop, Thread, Walk};
use itertools::Itertools;
use lanesmith_asm::{BlockId, Node};
use lanesmith_isa::{AccessKind, Features, Item, Operand, Register, SourceLine, Statement, Unit};
use lanesmith_proofs::Method;
use std::time::Instant;

struct Prover<'a> {
    sides: [Side<'a>; 2],
    sweeper: Sweeper<'a>,
    /// Where each function last stopped.
    lines: [u32; 2],
}

/// Proves that the functions have the same events and leave the same registers, if every load and result arrives at
/// once. Waits and hazards are left to the caller. The proof rests on no named assumption.
pub(crate) fn prove(old: &Function, new: &Function, lemmas: &Lemmas, deadline: Instant) -> Result<Method, Mismatch> {
    if is_same_code(old.lines, new.lines) {
        return Ok(Method::Rewrite);
    }
    let refusal = |side: usize, Unsupported { line, construct }| {
        let [old_line, new_line] = if side == 0 { [line, new.first_line] } else { [old.first_line, line] };
        Mismatch { old_line, new_line, reason: construct.into(), is_unsupported: true, suspects: Vec::new() }
    };
    let outlines =
        [Outline::of(old).map_err(|cause| refusal(0, cause))?, Outline::of(new).map_err(|cause| refusal(1, cause))?];
    if old.context.has_second_entry && !is_same_code(old.first_block(), new.first_block()) {
        return Err(refusal(
            1,
            Unsupported { line: new.first_line, construct: "a change to the prologue that preloaded arguments skip" },
        ));
    }
    let sides = [Side { function: old, outline: &outlines[0] }, Side { function: new, outline: &outlines[1] }];
    let attempt = |is_optimistic| {
        let mut prover =
            Prover { sides, sweeper: Sweeper::new(lemmas, deadline), lines: [old.first_line, new.first_line] };
        Walk::new(sides.into(), is_optimistic).run(&mut prover).map(|()| prover.sweeper.method)
    };
    attempt(false)
        .or_else(|first| if outlines[0].loops.is_empty() { Err(first) } else { attempt(true).map_err(|_| first) })
}

fn is_same_code(old: &[SourceLine], new: &[SourceLine]) -> bool {
    let matters = |line: &&SourceLine| line.label.is_some() || !matches!(line.item, Item::Empty);
    let is_same = |(a, b): (&SourceLine, &SourceLine)| {
        let is_read_alike = match (&a.item, &b.item) {
            (Item::Statement(a), Item::Statement(b)) => a == b,
            (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
        };
        a.label == b.label && a.code() == b.code() && is_read_alike
    };
    old.iter().filter(matters).count() == new.iter().filter(matters).count()
        && old.iter().filter(matters).zip(new.iter().filter(matters)).all(is_same)
}

/// Whether two spellings are one load, store or atomic but for their registers. The words after the mnemonic must agree
/// too, in case the model leaves one out.
fn is_same_access(lines: [&SourceLine; 2]) -> bool {
    let [old, new] = lines.map(|line| {
        let Item::Statement(statement) = &line.item else { return None };
        let (mut access, blank) = (statement.access()?.clone(), |register: &mut Register| register.index = 0);
        match &mut access.kind {
            AccessKind::Plain => {}
            AccessKind::Atomic(atomic) => atomic.second.iter_mut().chain(&mut atomic.result).for_each(blank),
            _ => return None,
        }
        let addends = access
            .addends
            .iter_mut()
            .filter_map(|addend| if let Operand::Register(register) = addend { Some(register) } else { None });
        access
            .parts
            .iter_mut()
            .map(|(data, _)| data)
            .chain(addends)
            .chain(&mut access.descriptor)
            .chain(&mut access.index)
            .for_each(blank);
        let skeleton = line.skeleton().to_lowercase().replace("offset : 0 ", "");
        Some((access, skeleton.split(' ').skip(1).map(str::to_owned).sorted().collect_vec()))
    });
    old.is_some() && old == new
}

impl<'a> Prover<'a> {
    fn node(&self, side: usize, index: usize) -> &'a Node<'a> {
        &self.sides[side].function.graph.nodes[index]
    }

    fn mismatch(&self, reason: impl Into<String>) -> Mismatch {
        let [old_line, new_line] = self.lines;
        Mismatch { old_line, new_line, reason: reason.into(), is_unsupported: false, suspects: Vec::new() }
    }

    /// The mismatch for two values that were not proved equal.
    fn difference(&self, values: &Values, subject: &str) -> Mismatch {
        let suspect = |&(leaf, bits): &(ValueId, u32)| {
            let bits = bits & values.known(leaf).unknown() | values.known(leaf).ones;
            match values.definition(leaf) {
                Definition::Entry(register) if !values.is_condition(leaf) => {
                    Some(Suspect { line: None, register, bits })
                }
                Definition::Loaded { node, word } => {
                    let mut written =
                        self.sides[0].outline.footprints[node as usize].writes.iter().flat_map(|to| to.words());
                    Some(Suspect {
                        line: Some(self.node(0, node as usize).line),
                        register: written.nth(word.into())?,
                        bits,
                    })
                }
                _ => None,
            }
        };
        let cause = self.sweeper.undecided.as_ref().map_or(String::new(), |reason| format!(": {reason}"));
        let suspects = self.sweeper.refuting.iter().filter_map(suspect).collect();
        Mismatch { suspects, ..self.mismatch(format!("{subject} was not shown to be the same{cause}")) }
    }

    fn compare_operands(
        &mut self,
        walk: &mut Walk,
        threads: &mut [Thread],
        footprints: [&Footprint; 2],
        ignored: &[Register],
    ) -> Result<(), Mismatch> {
        let [old, new] = [0, 1].map(|side| {
            walk.with_machine(side, &mut threads[side].state, &mut |_, value| value, |machine| {
                machine.operands(footprints[side])
            })
        });
        if old.len() != new.len() {
            return Err(self.mismatch("the instructions have different operands"));
        }
        for ((_, expected, demanded), (register, actual, _)) in old.into_iter().zip(new) {
            if !ignored.contains(&register) && !self.sweeper.insist(&walk.values, [expected, actual], demanded) {
                let subject = match register {
                    Register::EXEC => "EXEC".into(),
                    Register::MODE => "the float mode".into(),
                    Register::SCC => "SCC".into(),
                    _ => register.to_string(),
                };
                return Err(self.difference(&walk.values, &subject));
            }
        }
        Ok(())
    }

    fn compare_events(&mut self, walk: &mut Walk, threads: &mut [Thread], events: [usize; 2]) -> Result<(), Mismatch> {
        let [old, new] = [0, 1].map(|side| self.sides[side].function.line(self.node(side, events[side]).line));
        let footprints @ [before, after] = [0, 1].map(|side| walk.footprint(side, events[side]));
        let statement = self.node(0, events[0]).statement();
        // Only an access and a symbol's address may move to other registers.
        let may_rename = !before.is_unbounded
            && statement.is_some_and(|statement| statement.action().is_none() || !before.crosses_lanes);
        let has_same_registers = (&before.reads, &before.writes) == (&after.reads, &after.writes);
        let placement = |side: usize| {
            let Side { function, outline } = self.sides[side];
            let block = function.graph.blocks.partition_point(|block| block.nodes.end <= events[side]);
            let is_last = function.graph.blocks[block].nodes.end == events[side] + 1;
            (
                outline.distances.get(&events[side]),
                is_last && matches!(outline.exits[block], Exit::Leave),
                footprints[side].is_unbounded,
            )
        };
        if old.code() != new.code()
            && (old.skeleton() != new.skeleton() && !is_same_access([old, new]) || !may_rename && !has_same_registers)
        {
            return Err(self.mismatch(format!("`{}` stands in the place of `{}`", new.code(), old.code())));
        } else if placement(0) != placement(1) {
            return Err(
                self.mismatch("the instruction lies at another distance from `s_getpc_b64`, or in another mode")
            );
        }
        let ignored = match statement {
            Some(Statement::End) => return Ok(()),
            Some(Statement::Return(_)) => &self.sides[0].outline.dead_on_return[..],
            Some(statement) if statement.access().is_some_and(|access| access.unit == Unit::Scalar) => {
                let names_exec = before.reads.iter().any(|read| read.overlaps(Register::EXEC.spanning(2)));
                if names_exec { &[] } else { &[Register::EXEC][..] }
            }
            _ => &[],
        };
        self.compare_operands(walk, threads, footprints, ignored)?;
        self.compare_waits(threads, Some(self.node(0, events[0])))
    }

    fn compare_waits(&self, threads: &[Thread], event: Option<&Node>) -> Result<(), Mismatch> {
        let excess = threads[1].in_flight.excess_over(&threads[0].in_flight, event);
        excess.map_or(Ok(()), |counter| {
            Err(self.mismatch(format!("the old code has waited further on {counter}, which may order its accesses")))
        })
    }

    fn compare_branches(
        &mut self,
        walk: &mut Walk,
        threads: &[Thread],
        nodes: [usize; 2],
        [old, new]: [ValueId; 2],
    ) -> Result<bool, Mismatch> {
        let [was_stale, is_stale] = [0, 1].map(|side| {
            let reads_vcc = walk.footprint(side, nodes[side]).reads.iter().any(|read| read.overlaps(Register::VCC));
            Some(threads[side].state.get(&walk.layout, Register::VCCZ))
                .filter(|&is_fresh| reads_vcc && is_fresh != ValueId::TRUE)
        });
        if is_stale.is_some() && is_stale != was_stale && walk.values.target.has(Features::GFX8_9) {
            return Err(self.mismatch("the branch may read a stale VCCZ, since VCC was last written by halves"));
        }
        let opposite = walk.values.not(new);
        let is_crossed =
            !self.sweeper.agree(&walk.values, [old, new], 1) && self.sweeper.agree(&walk.values, [old, opposite], 1);
        match is_crossed || self.sweeper.insist(&walk.values, [old, new], 1) {
            true => Ok(is_crossed),
            false => Err(self.difference(&walk.values, "the condition of the branch")),
        }
    }
}

impl Observer for Prover<'_> {
    type Failure = Mismatch;

    fn sweep(&mut self, values: &Values, side: usize, value: ValueId) -> ValueId {
        if side == 0 {
            self.sweeper.note_old(value);
            return value;
        }
        self.sweeper.replace_new(values, value)
    }

    fn enter(&mut self, _: BlockId, _: &State) {}

    fn compare(&mut self, walk: &mut Walk, threads: &mut [Thread], stops: &[Stop]) -> Result<bool, Mismatch> {
        for (side, stop) in stops.iter().enumerate() {
            let graph = &self.sides[side].function.graph;
            let node = match *stop {
                Stop::Event(node) | Stop::Branch { node, .. } => node,
                Stop::Join(block) => graph.blocks[block.0].nodes.start,
                Stop::EndOfText => graph.nodes.len(),
            };
            self.lines[side] = graph.nodes.get(node).or(graph.nodes.last()).map_or(self.lines[side], |node| node.line);
        }
        if Instant::now() > self.sweeper.deadline {
            return Err(self.mismatch("the time limit was reached"));
        }
        match [stops[0], stops[1]] {
            [Stop::Event(old), Stop::Event(new)] => self.compare_events(walk, threads, [old, new])?,
            [Stop::Branch { node, condition }, Stop::Branch { node: other, condition: actual }] => {
                return self.compare_branches(walk, threads, [node, other], [condition, actual]);
            }
            [Stop::Join(_), Stop::Join(_)] => self.compare_waits(threads, None)?,
            [Stop::EndOfText, Stop::EndOfText] => {
                self.compare_operands(walk, threads, [&Footprint::everything(); 2], &[])?;
                self.compare_waits(threads, None)?;
            }
            [old, new] => {
                let [old, new] = [(0, old), (1, new)].map(|(side, stop)| match stop {
                    Stop::Event(_) => format!("`{}`", self.sides[side].function.line(self.lines[side]).code()),
                    Stop::Branch { .. } => "a branch".into(),
                    Stop::Join(_) => "a block where paths meet".into(),
                    Stop::EndOfText => "the end of the code".into(),
                });
                return Err(self.mismatch(format!("{new} comes where the old code has {old}")));
            }
        }
        Ok(false)
    }

    fn arrive(&mut self, walk: &Walk, states: &mut [State]) {
        let [old, new] = states else { return };
        for (&expected, actual) in old.slots.iter().zip(&mut new.slots) {
            if self.sweeper.agree(&walk.values, [expected, *actual], u32::MAX) {
                *actual = expected;
            }
        }
    }

    fn give_up(&self, reason: &'static str) -> Mismatch {
        self.mismatch(reason)
    }
}
