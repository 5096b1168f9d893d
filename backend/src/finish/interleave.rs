//! List scheduling that puts independent instructions between a value's definition and its use. From gfx10 on, a wave
//! can issue every cycle, and would otherwise stall until the value is ready.

use crate::code::{Code, Operation};
use itertools::Itertools;
use lanesmith_isa::{Features, Target};
use lanesmith_patterns::{Bank, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many waiting operations are looked at, which keeps the time linear.
const WINDOW: usize = 24;
/// From this many live values on, the original order is kept, since more registers would lower the occupancy.
const MAX_LIVE: usize = 32;
/// The latencies that `llvm-mca` gives for `v_and_b32` and `s_and_b32`, less their one cycle of issue.
const VECTOR_DELAY: u32 = 4;
const SCALAR_DELAY: u32 = 1;
/// Far below a load's real latency, but enough to issue it before everything else.
const ACCESS_LATENCY: u32 = 64;
const WAITING: u32 = u32::MAX;

struct Node {
    operands: SmallVec<[Value; 4]>,
    /// The operation that this one must follow. Accesses keep their order, and so do operations with flags, since there
    /// is only one VCC and one SCC.
    after: Option<usize>,
    latency: u32,
    /// The length in cycles of the critical path that starts at this operation.
    height: u32,
}

fn nodes(code: &Code, target: &Target) -> Vec<Node> {
    let mut last_pinned = None;
    let node = |(index, operation): (usize, &Operation)| {
        let operands: SmallVec<_> = operation.uses().into_iter().sorted().dedup().collect();
        let is_pinned = operation.step().is_none_or(|step| {
            step.form.opcode.row.writes.is_some() || operands.iter().any(|operand| matches!(operand, Value::Flag(_)))
        });
        let latency = operation.step().map_or(ACCESS_LATENCY, |step| {
            let is_scalar = step.bank_of(Value::Word(0, 0)) == Bank::Scalar;
            step.form.opcode.cycles(target) + if is_scalar { SCALAR_DELAY } else { VECTOR_DELAY }
        });
        Node { operands, after: is_pinned.then(|| last_pinned.replace(index)).flatten(), latency, height: latency }
    };
    let mut nodes: Vec<_> = code.operations.iter().enumerate().map(node).collect();
    for index in (0..nodes.len()).rev() {
        let (earlier, [reader, ..]) = nodes.split_at_mut(index) else { unreachable!("the index is within the nodes") };
        for source in reader.operands.iter().filter_map(|value| value.step()) {
            earlier[source].height = earlier[source].height.max(earlier[source].latency + reader.height);
        }
        reader.after.inspect(|&source| earlier[source].height = earlier[source].height.max(1 + reader.height));
    }
    nodes
}

/// The cycle in which the last result is ready, if the operations issue in their order.
fn duration(nodes: &[Node]) -> u32 {
    let (mut done, mut now) = (Vec::<u32>::with_capacity(nodes.len()), 0);
    for node in nodes {
        let start =
            node.operands.iter().filter_map(|value| value.step()).map(|source| done[source]).fold(now, u32::max);
        done.push(start + node.latency);
        now = start + 1;
    }
    done.into_iter().max().unwrap_or(0)
}

/// The code in an order that ends sooner, if one is found.
pub(super) fn interleaved(code: &Code, target: &Target) -> Option<Code> {
    let nodes = Some(nodes(code, target)).filter(|nodes| nodes.len() > 2 && target.has(Features::GFX10_UP))?;
    let mut readers = FxHashMap::<Value, u32>::default();
    let read = nodes.iter().flat_map(|node| &node.operands).chain(&code.outputs);
    read.for_each(|value| *readers.entry(*value).or_default() += 1);
    let mut live = readers.keys().filter(|value| matches!(value, Value::Input(_))).count();
    let (mut done, mut order, mut window, mut now) = (vec![WAITING; nodes.len()], Vec::new(), Vec::new(), 0);
    while order.len() < nodes.len() {
        window.extend(order.len() + window.len()..nodes.len().min(order.len() + WINDOW));
        let start = |node: &Node| {
            let sources = node.operands.iter().filter_map(|value| value.step());
            let is_turn = node.after.is_none_or(|earlier| done[earlier] != WAITING);
            if is_turn { sources.map(|source| done[source]).fold(now, u32::max) } else { WAITING }
        };
        let frees = |node: &Node| node.operands.iter().any(|value| readers[value] == 1);
        // Nothing is hoisted over an access, since it may need a wait that these latencies do not model.
        let reach = window.iter().skip(1).take_while(|&&index| code.operations[index].step().is_some()).count();
        let candidates = (0..=reach).filter(|&at| at == 0 || live < MAX_LIVE || frees(&nodes[window[at]]));
        let index = window.remove(candidates.min_by_key(|&at| (start(&nodes[window[at]]), !nodes[window[at]].height))?);
        now = start(&nodes[index]) + 1;
        done[index] = now - 1 + nodes[index].latency;
        live += usize::from(code.operations[index].result_words());
        for value in &nodes[index].operands {
            readers.entry(*value).and_modify(|left| *left -= 1);
            live = live.saturating_sub(usize::from(readers[value] == 0 && !matches!(value, Value::Flag(_))));
        }
        order.push(index);
    }
    (done.into_iter().max()? < duration(&nodes)).then(|| code.reordered(&order))
}
