//! Instructions that are right only in some places, whatever path leads there.

use super::event::Event;
use super::finding::{LLVM, Need};
use super::kinds::Is;
use crate::graph::{Node, Operation};
use crate::violation::{Mend, Violation};
use lanesmith_isa::{
    Exact, ExactKind, Fault, Features, Flow, HintKind, Instruction, Line, Statement, Target, Traits, integer,
};

const CLAUSES: &str = "LLVM's SIInsertHardClauses";
const FEATURES: &str = "LLVM's AMDGPU.td";
const WAITS: &str = "LLVM's SIInsertWaitcnts";
const MESA: &str = "Mesa's README-ISA";

/// The first line that stands where it must not, and why. `allocated` counts the vector registers that a kernel's
/// descriptor asks for.
pub fn first_misplaced(program: &[Line], allocated: u16, target: &Target) -> Option<Fault> {
    let nodes: Vec<_> = program.iter().map(Node::from).collect();
    let placement = Placement::new(&nodes, allocated, target);
    (0..nodes.len()).find_map(|index| {
        let misplaced = placement.misplaced(index).filter(|misplaced| misplaced.need.stops_checker())?;
        Some(Fault::wrong(nodes[index].line, misplaced.message))
    })
}

struct Misplaced {
    rule: &'static str,
    source: &'static str,
    message: &'static str,
    need: Need,
    /// The line of the instruction that does not fit the clause.
    member: Option<u32>,
    mend: Option<Mend>,
}

fn misplaced(rule: &'static str, source: &'static str, message: &'static str) -> Misplaced {
    Misplaced { rule, source, message, need: Need::Confirmed, member: None, mend: None }
}

pub(super) struct Placement<'a> {
    nodes: &'a [Node<'a>],
    target: &'a Target,
    /// The number of vector registers, on the processor where it matters.
    allocation: u16,
}

fn exact<'a>(node: &Node<'a>) -> Option<&'a Exact> {
    if let Operation::Opaque(opaque) = node.operation { opaque.exact.as_ref() } else { None }
}

/// The bytes of an image instruction.
fn image_size(node: &Node) -> Option<u32> {
    let is_image =
        |exact: &&Exact| matches!(exact.kind, ExactKind::Image | ExactKind::Sample | ExactKind::RayIntersection);
    exact(node).filter(is_image).map(|exact| exact.bytes)
}

impl<'a> Placement<'a> {
    pub fn new(nodes: &'a [Node<'a>], allocated: u16, target: &'a Target) -> Self {
        let counted = if target.has(Features::GFX90A) && !target.has(Features::GFX940) { nodes } else { &[] };
        let named =
            counted.iter().map(|&node| Event::of(node)).flat_map(|event| event.reads.into_iter().chain(event.writes));
        let ends =
            named.filter(|register| register.is_vector()).map(|register| register.index + u16::from(register.count));
        Self { nodes, target, allocation: ends.fold(allocated, u16::max) }
    }

    pub fn violation(&self, index: usize) -> Option<Violation> {
        let (Misplaced { rule, source, message, need, member, mend }, line) =
            (self.misplaced(index)?, self.nodes[index].line);
        let (line, earlier) = member.map_or((line, None), |member| (member, Some(line)));
        Some(Violation {
            line,
            earlier,
            message: message.to_owned(),
            rule,
            source,
            mend,
            is_certain: need.is_certain(),
        })
    }

    fn misplaced(&self, index: usize) -> Option<Misplaced> {
        let node = &self.nodes[index];
        match (node.statement(), node.flow()) {
            (Some(Statement::Hint(hint)), _) => self.hint(hint.kind, index),
            // The assembler pads a branch to a label that lies so far.
            (_, Flow::Jump(offset) | Flow::Branch(offset)) => (self.target.is_gfx10_1()
                && integer(offset) == Some(0x3f))
            .then(|| misplaced("branch-offset", FEATURES, "gfx10.1 mishandles a branch with the offset 0x3f")),
            (Some(statement), _) => statement.instructions().iter().find_map(|instruction| self.alu(instruction)),
            (None, _) if self.target.is_gfx10_1() && image_size(node) > Some(12) => Some(Misplaced {
                need: Need::Suspected,
                ..misplaced("nsa-size", MESA, "gfx10.1 is unstable with more than five listed image addresses")
            }),
            (None, _) => self.export(index),
        }
    }

    fn alu(&self, instruction: &Instruction) -> Option<Misplaced> {
        if overwrites_source(instruction, self.target) {
            let message = "the destination is written before an overlapping source is read";
            return Some(misplaced("early-clobber", "LLVM's VOP3Instructions.td", message));
        }
        let amount =
            instruction.form.opcode.row.is(Traits::NARROW_BUS).then(|| instruction.sources[0].register())??;
        let message = "gfx90a misreads the amount of a 64-bit shift from the last register of the allocation";
        (self.target.misreads_shift_amount(amount) && amount.index + 1 == self.allocation)
            .then(|| misplaced("shift-amount", LLVM, message))
    }

    fn hint(&self, kind: HintKind, index: usize) -> Option<Misplaced> {
        let (previous, next) = (self.nodes[..index].last(), self.nodes.get(index + 1));
        Some(match kind {
            HintKind::CodeEnd => {
                misplaced("code-end", "AMD's RDNA manuals", "`s_code_end` is an illegal instruction, and is reached")
            }
            HintKind::Prefetch if self.target.is_gfx10_1() => {
                misplaced("inst-prefetch", FEATURES, "`s_inst_prefetch` hangs gfx10.1")
            }
            HintKind::ReleaseVectors if next.is_some_and(|next| !ends_wave(next)) => {
                misplaced("dealloc-early", WAITS, "the vector registers are given up before the wave ends")
            }
            HintKind::ReleaseVectors if !matches!(previous.and_then(Node::statement), Some(Statement::Nop(_))) => {
                let message = "a hardware hazard needs `s_nop 0` before the vector registers are given up";
                let mend = Mend { instruction: Statement::Nop(1).print(self.target), before: self.nodes[index].line };
                Misplaced { mend: Some(mend), ..misplaced("dealloc-nop", WAITS, message) }
            }
            HintKind::Clause(length) => self.clause(length.into(), &self.nodes[index + 1..])?,
            _ => return None,
        })
    }

    /// A hard clause holds instructions of one kind, and no-ops.
    fn clause(&self, length: usize, later: &[Node]) -> Option<Misplaced> {
        if length > if self.target.has(Features::GFX10) { 63 } else { 32 } {
            return Some(misplaced("clause-length", FEATURES, "the clause is longer than the processor allows"));
        }
        let is_internal = |node: &&Node| match node.statement() {
            Some(Statement::Wait(wait)) => wait.is_for_alu(),
            other => matches!(other, Some(Statement::Nop(_) | Statement::Hint(_))),
        };
        let members: Vec<_> = later.iter().take(length).filter(|node| !is_internal(node)).collect();
        let events: Vec<_> = members.iter().map(|&&node| Event::of(node)).collect();
        let is_doubtful = events.iter().any(|event| event.is(Is::UNKNOWN));
        let mixed = |member: Option<&Event>, need: Need| Misplaced {
            member: member.map(|member| member.line),
            need: need.doubted_if(is_doubtful),
            ..misplaced("clause-kinds", CLAUSES, "the clause holds instructions that cannot share one")
        };
        let unit = |event: &Event| event.kinds & (Is::VALU | Is::SMEM | Is::VMEM | Is::FLAT | Is::DS);
        let Some(first) = events.first() else { return Some(mixed(None, Need::Confirmed)) };
        if let Some(stranger) = events.iter().find(|event| unit(event).is_empty() || unit(event) != unit(first)) {
            return Some(mixed(Some(stranger), Need::Confirmed));
        }
        if self.target.has(Features::GFX11_UP) && first.is(Is::VMEM) {
            let work = |index: usize| {
                let is_atomic = events[index].access.is_some_and(|access| access.atomic().is_some());
                let image = image_size(members[index]).and(exact(members[index])).map(|exact| exact.kind);
                (image, events[index].is(Is::STORE), is_atomic)
            };
            let stranger = (1..events.len()).find(|&index| work(index) != work(0))?;
            return Some(mixed(Some(&events[stranger]), Need::Stated));
        }
        let listed = members.iter().find(|member| self.target.is_gfx10_1() && image_size(member) > Some(8))?;
        let message = "on gfx10.1, a clause must not hold an image instruction that lists its addresses";
        Some(Misplaced { member: Some(listed.line), ..misplaced("clause-nsa", CLAUSES, message) })
    }

    /// LLVM lowers the wave's priority after each run of exports on gfx11.5, and does not say what else would go wrong.
    fn export(&self, index: usize) -> Option<Misplaced> {
        let is_affected = self.target.has(Features::GFX11)
            && (self.target.has(Features::SCALAR_FLOAT) || self.target.name() == "gfx11-generic");
        let (is_export, next) = (|node: &Node| Event::of(*node).is(Is::EXPORT), self.nodes.get(index + 1)?);
        let sets_priority = matches!(next.statement(), Some(Statement::Hint(hint)) if hint.kind == HintKind::Priority);
        (is_affected && is_export(&self.nodes[index]) && !is_export(next) && !sets_priority).then(|| Misplaced {
            need: Need::Suspected,
            mend: Some(Mend { instruction: "s_setprio 0".to_owned(), before: next.line }),
            ..misplaced("export-priority", LLVM, "gfx11.5 needs the wave's priority lowered after its exports")
        })
    }
}

fn ends_wave(node: &Node) -> bool {
    *node.flow() == Flow::Stop && !matches!(node.statement(), Some(Statement::Return(_)))
}

/// Whether a destination is written before an overlapping source is read. The sliding sums of differences do that on
/// every processor, and the 64-bit multiply-adds on gfx11.0.
fn overwrites_source(instruction: &Instruction, target: &Target) -> bool {
    let row = &instruction.form.opcode.row;
    let multiplies = row.writes.is_some();
    let early = row.is(Traits::EARLY_CLOBBER) && (!multiplies || target.has(Features::TRANSCENDENTAL_HAZARD));
    // llc lets the upper word of the addend overlap where it does not use the upper word of the sum.
    let mut sources = instruction.reads().map(|read| if multiplies { read.word(0) } else { read });
    early && instruction.destination.is_some_and(|written| sources.any(|read| read.overlaps(written)))
}
