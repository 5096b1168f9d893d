//! The parts of a function that the checks cannot follow.

use crate::findings::{Findings, Rule, UNKNOWN_INSTRUCTION};
use crate::subject::{Subject, is_return};
use crate::subroutines::Subroutines;
use lanesmith_asm::{Field, Node, Operation};
use lanesmith_isa::{Flow, HintKind, Item, Statement};

const BRANCH: Rule = Rule { name: "unresolved-branch", source: "the control-flow graph" };
const UNREACHED: Rule = Rule { name: "unreached", ..BRANCH };

/// Whether it is an instruction, and not what fills the space after a function.
fn is_work(node: &Node) -> bool {
    match node.statement() {
        Some(Statement::Hint(hint)) => hint.kind != HintKind::CodeEnd,
        Some(Statement::Nop(_) | Statement::End) | None => false,
        Some(_) => true,
    }
}

pub(crate) fn check(subject: &Subject, subroutines: &Subroutines, findings: &mut Findings) {
    let Subject { graph, file, .. } = subject;
    let source = |line: u32| &file.listing.lines[line as usize - 1];
    let mut is_reached = vec![false; graph.blocks.len()];
    graph.reverse_postorder().iter().for_each(|block| is_reached[block.0] = true);
    let mut has_lost_path = false;
    for (index, block) in graph.blocks.iter().enumerate().filter(|(index, _)| is_reached[*index]) {
        let nodes = graph.nodes_of(block);
        for node in
            nodes.iter().filter(|node| matches!(node.operation, Operation::Opaque(opaque) if !opaque.is_exact()))
        {
            let line = source(node.line);
            let name = line.code().split_whitespace().next().unwrap_or_default();
            let message = match &line.item {
                Item::Opaque(_, reason) if reason.message.contains(name) => reason.message.clone(),
                Item::Opaque(_, reason) => format!("`{name}` is not understood: {}", reason.message),
                _ => format!("`{name}` puts data among the instructions"),
            };
            findings.faults.push(UNKNOWN_INSTRUCTION.in_doubt(node.line, message));
        }
        let calls = nodes.iter().filter(|node| *node.flow() == Flow::Call);
        for call in calls.filter(|call| graph.unresolved.binary_search(&call.line).is_ok()) {
            findings.faults.push(BRANCH.in_doubt(call.line, "the subroutines are too deep or too long to follow"));
        }
        if let Some(last) = nodes.last().filter(|last| *source(last.line).flow() != Flow::Call)
            && (graph.unresolved.binary_search(&last.line).is_ok()
                || graph.computed.binary_search_by_key(&index, |block| block.0).is_ok()
                || subject.function.launch.descriptor.is_some() && is_return(last))
        {
            let message = format!("`{}` goes to no known label of this function", source(last.line).code());
            findings.faults.push(BRANCH.in_doubt(last.line, message));
            has_lost_path = true;
        }
    }
    // A compiler ends a kernel in this way where its IR is unreachable.
    if let Some((block, node)) = graph.blocks.last().zip(graph.nodes.last())
        && is_reached.last() == Some(&true)
        && (subject.descriptor.is_some() || subject.precedes_code && !subject.function.launch.is_disassembled)
        && !subject.comments.is_compiled
        && (block.nodes.is_empty() || matches!(node.flow(), Flow::Next | Flow::Branch(_) | Flow::Call))
    {
        let message = match subject.descriptor {
            Some(_) => "control runs past the kernel's last instruction",
            None => "control runs on into the next function",
        };
        findings.faults.push(BRANCH.in_doubt(node.line, message));
    }
    let unreached = graph.blocks.iter().zip(is_reached).filter(|(_, is_reached)| !is_reached);
    let mut unreached = unreached.flat_map(|(block, _)| graph.nodes_of(block));
    let Some(first) = unreached.find(|node| is_work(node) && !subroutines.hold(node.line)) else { return };
    let may_be_called = subject.calls && !subject.comments.is_compiled;
    if may_be_called || subject.field(Field::KernargPreloadLength) > 0 {
        let how = if may_be_called { "a call" } else { "the entry past the preloading code" };
        findings
            .faults
            .push(UNREACHED.in_doubt(first.line, format!("only {how} can reach this code, so it is not checked")));
    } else if !has_lost_path {
        findings.notes.push(UNREACHED.broken(first.line, "no path reaches this code, so it is not checked"));
    }
}
