//! Runs the analyses of waits and of hazards.

use crate::findings::{Findings, Rule};
use crate::subject::Subject;
use lanesmith_asm::{
    Addresses, Block, BlockId, Dataflow, Field, Graph, Hazards, InFlight, Mending, Needless, NeedlessPadding, Node,
    Operation, Start, Violation, hazard_violations, needless_padding, violations,
};
use lanesmith_isa::{Flow, Register, Statement};
use rustc_hash::FxHashSet;

const NEEDLESS_WAIT: Rule = Rule { name: "needless-wait", source: "SIInsertWaitcnts" };
const NEEDLESS_PADDING: Rule = Rule { name: "needless-padding", source: "GCNHazardRecognizer" };
static RETURN: Statement = Statement::Return(Register::scalar(30).spanning(2));

/// How much a check looks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// All faults and notes.
    Notes,
    /// No needless waits, needless padding or unwritten registers.
    Faults,
    /// As `Faults`, but no fault is taken as mended, so none hides a later one. One cause may then be reported often.
    Unmended,
}

/// An analysis that reports its violations, and goes on as the code does.
#[derive(Clone)]
struct Unmended<S>(S);

impl<S: Mending> Dataflow for Unmended<S> {
    fn join(&mut self, other: &Self) -> bool {
        self.0.join(&other.0)
    }

    fn advance(&mut self, node: Node) {
        self.0.advance(node);
    }
}

impl<S: Mending> Mending for Unmended<S> {
    fn mend(&mut self, node: Node) -> Vec<Violation> {
        self.0.clone().mend(node)
    }
}

/// The graph with a return where control runs off its end, as it does into a shader's epilogue.
fn with_return<'f>(mut graph: Graph<'f>, line: u32) -> Graph<'f> {
    let (end, added) = (graph.nodes.len(), BlockId(graph.blocks.len()));
    if let Some(last) = graph.blocks.last_mut()
        && graph.nodes[last.nodes.clone()].last().is_none_or(|node| matches!(node.flow(), Flow::Next | Flow::Branch(_)))
    {
        last.successors.push(added);
        graph.nodes.push(Node { line, operation: Operation::Modelled(&RETURN) });
        graph.blocks.push(Block { nodes: end..end + 1, successors: Vec::new() });
    }
    graph
}

pub(crate) fn check(subject: &Subject, addresses: Addresses, depth: Depth, findings: &mut Findings) {
    let (Subject { graph, target, .. }, is_called) = (subject, matches!(subject.start, Start::Called { .. }));
    let allocated = match subject.field(Field::AccumOffset) {
        0 => subject.field(Field::NextFreeVgpr),
        offset => offset.min(subject.field(Field::NextFreeVgpr)),
    };
    let hazards_in = |graph: &Graph| hazard_violations(graph, target, is_called, allocated as u16);
    let without =
        |waits: &[Violation]| graph.without(|node| waits.binary_search_by_key(&node.line, |wait| wait.line).is_ok());
    let (mut needless, hazards) = (check_waits(subject, addresses, depth, findings), hazards_in(graph));
    if depth == Depth::Unmended {
        findings.faults.extend(violations(graph, Unmended(Hazards::new(target, is_called)), |_, _| {}));
    }
    if subject.has_subroutines || depth != Depth::Notes {
        return findings.faults.extend(hazards);
    }
    // A wait for memory is also a wait state, and cures some hazards.
    if !needless.is_empty() {
        let known: FxHashSet<_> = hazards.iter().map(|hazard| hazard.line).collect();
        let uncovered = hazards_in(&without(&needless)).into_iter().filter(|hazard| !known.contains(&hazard.line));
        let spans: Vec<_> =
            uncovered.map(|hazard| (hazard.earlier.filter(|&line| line < hazard.line), hazard.line)).collect();
        needless.retain(|wait| {
            let next = spans.get(spans.partition_point(|&(_, end)| end < wait.line));
            next.is_none_or(|&(start, _)| start > Some(wait.line))
        });
        if spans.iter().any(|(start, _)| start.is_none()) {
            needless.clear();
        }
    }
    let note = |NeedlessPadding { line, instead }| match instead {
        Some(shorter) => NEEDLESS_PADDING.broken(line, format!("`{shorter}` is enough for the hazards here")),
        None => NEEDLESS_PADDING.broken(line, "no hazard needs this"),
    };
    findings.notes.extend(needless_padding(&without(&needless), target, is_called).into_iter().map(note));
    findings.notes.extend(needless);
    findings.faults.extend(hazards);
}

/// Adds the missing waits, and gives the needless ones.
fn check_waits(subject: &Subject, addresses: Addresses, depth: Depth, findings: &mut Findings) -> Vec<Violation> {
    let extended = subject.comments.epilogue.map(|line| with_return(subject.graph.clone(), line));
    let graph = extended.as_ref().unwrap_or(&subject.graph);
    // The waits that take the place of a needless one are kept, up to this line.
    let (mut kept_until, mut needless) = (0, Vec::new());
    let visit = |index: usize, state: &InFlight| {
        let node = graph.nodes[index];
        if !matches!(node.statement(), Some(Statement::Wait(_))) || node.line <= kept_until {
            return;
        }
        let block = &graph.blocks[graph.blocks.partition_point(|block| block.nodes.end <= index)];
        needless.extend(state.needless(&graph.nodes[index..block.nodes.end]).map(|reason| match reason {
            Needless::Satisfied => {
                NEEDLESS_WAIT.broken(node.line, "the wait is not needed: no counter can be above its count")
            }
            Needless::CoveredBy(later) => {
                kept_until = later;
                let note = NEEDLESS_WAIT.broken(node.line, "the wait is not needed: a later one comes in time");
                Violation { earlier: Some(later), ..note }
            }
        }));
    };
    let entry = InFlight::at(subject.start, &subject.target, addresses);
    findings.faults.extend(match depth {
        Depth::Notes => violations(graph, entry, visit),
        Depth::Faults => violations(graph, entry, |_, _| {}),
        Depth::Unmended => violations(graph, Unmended(entry), |_, _| {}),
    });
    needless
}
