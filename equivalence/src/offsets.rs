//! Where the lines of a function lie in its code.

use crate::function::{Context, Function};
use lanesmith_asm::{BlockId, Violation};
use lanesmith_isa::{Directive, Effect, Flow, Item, Statement};

/// An image instruction with a list of addresses is the longest.
const MAX_INSTRUCTION_BYTES: u64 = 20;
/// A branch holds a signed 16-bit count of words from the next instruction.
const MAX_BRANCH_BYTES: u64 = 4 << 15;
/// The firmware that preloads kernel arguments enters this far past the label (LLVM's AMDGPUUsage).
const PRELOAD_ENTRY: u64 = 256;

/// The least and the most bytes before each line, and before the end. The label is aligned to two to the power
/// `alignment`. The bounds of two lines also bound their distance.
fn offsets(function: &Function, alignment: u32) -> Vec<[u64; 2]> {
    let mut offsets = vec![[0_u64; 2]];
    for line in function.lines {
        let [least, most] = offsets[offsets.len() - 1];
        let bytes = match &line.item {
            Item::Statement(statement) => [statement.cost(&function.context.target).bytes.max(4).into(); 2],
            Item::Opaque(opaque, _) => {
                opaque.exact.as_ref().map_or([4, MAX_INSTRUCTION_BYTES], |exact| [exact.bytes.into(); 2])
            }
            &Item::Directive(Directive::Align { log2, .. }) if least == most && log2 <= alignment => {
                [least.next_multiple_of(1 << log2) - least; 2]
            }
            &Item::Directive(Directive::Align { log2, .. }) => [0, (1_u64 << log2).saturating_sub(4)],
            Item::Directive(directive) => match directive.effect() {
                Effect::Pads | Effect::Emits(None) => [0, MAX_BRANCH_BYTES],
                Effect::Emits(Some(bytes)) => [0, bytes.min(MAX_BRANCH_BYTES)],
                _ => [0; 2],
            },
            Item::Empty | Item::Metadata => [0; 2],
        };
        offsets.push([least + bytes[0], most + bytes[1]]);
    }
    offsets
}

/// The branches whose targets are, or may be, too far away for their encoding.
pub(crate) fn far_branches(function: &Function, alignment: u32) -> Vec<Violation> {
    let (graph, offsets) = (&function.graph, offsets(function, alignment));
    let before = |line: u32| offsets[(line - function.first_line) as usize];
    let end = graph.nodes.last().map_or(function.first_line, |last| last.line + 1);
    let branches = graph.blocks.iter().filter_map(|block| {
        let branch = graph.nodes_of(block).last()?;
        let (Flow::Jump(label) | Flow::Branch(label)) = branch.flow() else { return None };
        Some((branch.line, graph.nodes.get(*graph.labels.get(label.as_str())?).map_or(end, |target| target.line)))
    });
    let violation = |(line, target): (u32, u32)| {
        let reach = if target > line { MAX_BRANCH_BYTES - 4 } else { MAX_BRANCH_BYTES };
        let [is_certain, is_possible] =
            [0, 1].map(|bound| before(target)[bound].abs_diff(before(line + 1)[bound]) > reach);
        is_possible.then(|| Violation {
            line,
            earlier: None,
            message: format!(
                "the target {} too far for the 16 bits of a branch",
                if is_certain { "is" } else { "may be" }
            ),
            rule: "branch-range",
            source: "AMD's manuals, SOPP",
            mend: None,
            is_certain,
        })
    };
    branches.filter_map(violation).collect()
}

/// The part of a kernel that runs when the firmware has preloaded its arguments, if the text shows where that starts.
pub(crate) fn after_preloading<'f>(kernel: &Function<'f>) -> Option<Function<'f>> {
    let offsets = offsets(kernel, PRELOAD_ENTRY.ilog2());
    let start = offsets.iter().position(|&bounds| bounds == [PRELOAD_ENTRY; 2])?;
    let context = Context { has_second_entry: false, ..kernel.context };
    Some(Function::new(&kernel.lines[start..], kernel.first_line + start as u32, context))
}

/// Whether the kernel's first block only loads whole words, and then goes to the start of the part. The part may then
/// start with any registers, so the proof of the kernel holds for it too.
pub(crate) fn only_loads_before(kernel: &Function, part: &Function) -> bool {
    let (graph, first) = (&kernel.graph, &kernel.graph.blocks[0]);
    let is_plain = |statement: &Statement| {
        statement.is_idle() || statement.access().is_some_and(|access| !access.store && access.size >= 4)
    };
    let start = |block: BlockId| graph.nodes.get(graph.blocks[block.0].nodes.start).map(|node| node.line);
    matches!(first.successors[..], [next] if start(next) == part.graph.nodes.first().map(|node| node.line))
        && graph
            .nodes_of(first)
            .iter()
            .all(|node| matches!(node.flow(), Flow::Jump(_)) || node.statement().is_some_and(is_plain))
}
