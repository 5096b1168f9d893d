//! Puts independent instructions between one that gives a value and one that reads it. From gfx10 on, a wave issues
//! every cycle, and would otherwise stand still until the value is there.

use crate::code::{Code, Operation};
use itertools::Itertools;
use lanesmith_isa::{Features, Target};
use lanesmith_patterns::{Bank, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many waiting operations are looked at, which keeps the time linear.
const WINDOW: usize = 24;
/// With as many live values, the old order goes on, since more registers would mean fewer waves.
const MOST_LIVE: usize = 32;
/// What `llvm-mca` gives for `v_and_b32` and `s_and_b32`, less their one cycle of issue.
const VECTOR_DELAY: u32 = 4;
const SCALAR_DELAY: u32 = 1;
/// Far too little for a load, but enough to start it before all else.
const ACCESS_LATENCY: u32 = 64;
const WAITING: u32 = u32::MAX;

struct Node {
    operands: SmallVec<[Value; 4]>,
    /// Accesses keep their order, and so does what has a flag, since there is only one VCC and one SCC.
    after: Option<usize>,
    latency: u32,
    /// The cycles from its issue to the end of the longest chain that starts with it.
    height: u32,
}

fn nodes(code: &Code, target: &Target) -> Vec<Node> {
    let mut last_pinned = None;
    let node = |(index, operation): (usize, &Operation)| {
        let operands: SmallVec<_> = operation.uses().into_iter().sorted().dedup().collect();
        let is_pinned = operation.step().is_none_or(|step| {
            step.form.opcode.row.writes.is_some() || operands.iter().any(|own| matches!(own, Value::Flag(_)))
        });
        let latency = operation.step().map_or(ACCESS_LATENCY, |step| {
            let is_scalar = step.bank_of(Value::Word(0, 0)) == Bank::Scalar;
            step.form.opcode.cycles(target) + if is_scalar { SCALAR_DELAY } else { VECTOR_DELAY }
        });
        Node { operands, after: is_pinned.then(|| last_pinned.replace(index)).flatten(), latency, height: latency }
    };
    let mut nodes: Vec<_> = code.operations.iter().enumerate().map(node).collect();
    for index in (0..nodes.len()).rev() {
        let (earlier, [own, ..]) = nodes.split_at_mut(index) else { unreachable!("the index is within the nodes") };
        for source in own.operands.iter().filter_map(|value| value.step()) {
            earlier[source].height = earlier[source].height.max(earlier[source].latency + own.height);
        }
        own.after.inspect(|&source| earlier[source].height = earlier[source].height.max(1 + own.height));
    }
    nodes
}

/// The cycle in which the last result is there, if the operations issue in their order.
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

/// `None` if no order that ends sooner is found.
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
        // What stands behind an access may need a wait for it, which the latencies here do not know.
        let reach = window.iter().skip(1).take_while(|&&index| code.operations[index].step().is_some()).count();
        let candidates = (0..=reach).filter(|&at| at == 0 || live < MOST_LIVE || frees(&nodes[window[at]]));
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
