//! Measures the hazard rules on llc's code: the violations that they find in it, and how often they notice that one of
//! its no-ops or ALU waits is deleted or shortened.
//!
//! `cargo run --release -p lanesmith-asm --example hazards -- [--list] FILE.s...`
//!
//! A file names its processor in `.amdgcn_target`, or in llc's flags on its first line. `--list` prints each case.

use lanesmith_asm::{
    AssemblyFile, Dataflow, Graph, Hazards, Mending, Node, Operation, Violation, hazard_violations, needless_padding,
    violations,
};
use lanesmith_isa::{Action, Counter, Idle, Statement, Target, Wait};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

/// A change counts as unnoticed if no violation follows within this many instructions.
const MAX_STEPS: usize = 300;
const COUNTERS: [Counter; 5] = [Counter::SaSdst, Counter::VaVcc, Counter::VmVsrc, Counter::VaSdst, Counter::VaVdst];

fn target_of(text: &str) -> Option<Target> {
    let flags = |name| {
        text.lines().next().into_iter().flat_map(str::split_whitespace).filter_map(move |flag| flag.strip_prefix(name))
    };
    let id = text.split_once(".amdgcn_target").and_then(|(_, rest)| rest.split('"').nth(1)?.split_once("--"));
    let name = flags("-mcpu=").next().or(id.map(|(_, name)| name))?;
    Target::new(name, &flags("-mattr=").collect::<Vec<_>>().join(",")).ok()
}

/// What may stand in the place of padding. `None` deletes it.
fn changes(statement: &Statement, target: &Target) -> Vec<Option<Statement>> {
    match statement {
        Statement::Nop(states) => {
            [None].into_iter().chain((*states > 1).then(|| Some(Statement::Nop(states - 1)))).collect()
        }
        Statement::Wait(wait) if wait.is_for_alu() => {
            let drained: Vec<_> = COUNTERS.into_iter().filter(|&counter| wait.drains(counter)).collect();
            let fewer = (drained.len() > 1).then(|| Some(Statement::Wait(Wait::for_alu(&drained[1..], target))));
            [None].into_iter().chain(fewer).collect()
        }
        _ if statement.action() == Some(&Action::Idle(Idle::VectorNop)) => vec![None],
        _ => Vec::new(),
    }
}

/// The most certain violation soon after the instruction at `index`, given the state after it.
fn first_after(graph: &Graph, index: usize, state: Hazards, known: &[Violation]) -> Option<Violation> {
    let block = graph.blocks.partition_point(|block| block.nodes.end <= index);
    let (mut walks, mut seen, mut found) = (vec![(block, index + 1, state, 0)], BTreeSet::new(), None);
    while let Some((block, start, mut state, steps)) = walks.pop() {
        let block = &graph.blocks[block];
        for &node in graph.nodes[start..block.nodes.end].iter().take(MAX_STEPS - steps) {
            for violation in state.mend(node) {
                if known.iter().any(|old| old.rule == violation.rule && old.earlier == violation.earlier) {
                    continue;
                } else if violation.is_certain {
                    return Some(violation);
                }
                found.get_or_insert(violation);
            }
            state.advance(node);
        }
        let steps = steps + block.nodes.end - start;
        for next in block.successors.iter().filter(|next| steps < MAX_STEPS && seen.insert(next.0)) {
            walks.push((next.0, graph.blocks[next.0].nodes.start, state.clone(), steps));
        }
    }
    found
}

fn main() -> std::io::Result<()> {
    let (lists, mut tally) =
        (std::env::args().any(|flag| flag == "--list"), BTreeMap::<_, BTreeMap<String, u128>>::new());
    for path in std::env::args().skip(1).filter(|path| path != "--list") {
        let text = std::fs::read_to_string(&path)?;
        let Some(target) = target_of(&text) else { continue };
        let file = AssemblyFile::read(&text, &target);
        let counts = tally.entry(format!("{} wave{}", target.name(), target.wave_size())).or_default();
        let mut count = |what: String, line: Option<u32>, amount: u128| {
            line.filter(|_| lists).inspect(|line| println!("{path}:{line}: {}: {what}", target.name()));
            *counts.entry(what).or_default() += amount;
        };
        for function in &file.functions {
            let graph = file.graph(function);
            let Some(first) = graph.nodes.first() else { continue };
            // llc starts each function that is called with a wait for its caller's accesses.
            let is_called =
                function.launch.descriptor.is_none() && matches!(first.statement(), Some(Statement::Wait(_)));
            let start = Instant::now();
            let known = hazard_violations(&graph, &target, is_called, 0);
            let needless = needless_padding(&graph, &target, is_called);
            count("microseconds".into(), None, start.elapsed().as_micros());
            count("functions".into(), None, 1);
            count("instructions".into(), None, graph.nodes.len() as u128);
            needless.iter().for_each(|padding| count("needless".into(), Some(padding.line), 1));
            for Violation { line, rule, is_certain, .. } in &known {
                count(format!("{} {rule}", if *is_certain { "FAULT" } else { "DOUBT" }), Some(*line), 1);
            }
            violations(&graph, Hazards::of_graph(&graph, &target, is_called), |index, before| {
                let node = graph.nodes[index];
                for instead in node.statement().map_or(Vec::new(), |statement| changes(statement, &target)) {
                    let mut state = before.clone();
                    instead
                        .iter()
                        .for_each(|shorter| state.advance(Node { operation: Operation::Modelled(shorter), ..node }));
                    let releases = graph.nodes.get(index + 1).and_then(Node::statement);
                    let (what, line) = match first_after(&graph, index, state, &known) {
                        _ if releases.is_some_and(|next| next.print(&target).contains("DEALLOC")) => {
                            ("certain".into(), None)
                        }
                        Some(violation) if violation.is_certain => ("certain".into(), None),
                        Some(violation) => (format!("uncertain {}", violation.rule), None),
                        None => ("unnoticed".into(), Some(node.line)),
                    };
                    count(format!("changes {what}"), line, 1);
                }
            });
        }
    }
    for (processor, counts) in tally {
        let counts: Vec<_> = counts.iter().map(|(what, count)| format!("{what} {count}")).collect();
        println!("{processor}: {}", counts.join(", "));
    }
    Ok(())
}
