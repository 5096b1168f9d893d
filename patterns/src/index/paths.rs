//! A second level of the index, for many rules with the same top operations. Each rule is filed under the rarest path
//! through its pattern.
//!
//! A path is the list of operations from the root down to one node. It has no operand positions, so commuting operands
//! changes no path. A term that matches a pattern has all of the pattern's paths.

use super::matcher::{head, shape};
use crate::{Dag, Rule};
use lanesmith_bits::{Binary, Bv, Op, Term};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// The most nodes on a path. A term has up to three to this power paths.
const MAX_DEPTH: u32 = 5;

/// The hash of a path. A collision only puts more rules in one bucket.
type Path = u64;

#[derive(Hash)]
enum Node {
    Operation(Op),
    Number(Bv),
}

fn extended(path: Path, node: Node) -> Path {
    FxBuildHasher.hash_one((path, node))
}

pub(crate) struct PathIndex {
    /// The positions in the index's list of the rules that are filed under each path.
    by_path: FxHashMap<Path, Vec<usize>>,
}

impl PathIndex {
    pub fn new<'r>(rules: impl Iterator<Item = (usize, &'r Rule)>) -> Self {
        let with_paths = |(position, rule): (usize, &Rule)| {
            let mut paths = vec![Path::default()];
            pattern_paths(rule, &rule.source, Path::default(), MAX_DEPTH, &mut paths);
            (position, paths)
        };
        let (rules, mut counts): (Vec<_>, _) = (rules.map(with_paths).collect(), FxHashMap::<Path, usize>::default());
        rules.iter().flat_map(|(_, paths)| paths).for_each(|&path| *counts.entry(path).or_default() += 1);
        let mut by_path = FxHashMap::<_, Vec<_>>::default();
        for (position, paths) in rules {
            let rarest = paths.into_iter().rev().min_by_key(|path| counts[path]).unwrap_or_default();
            by_path.entry(rarest).or_default().push(position);
        }
        Self { by_path }
    }

    /// Calls `visit` with the position of each rule that may match, for some more than once.
    pub fn candidates(&self, term: Term, visit: &mut impl FnMut(usize)) {
        self.visit_bucket(Path::default(), visit);
        self.descend(term, Path::default(), MAX_DEPTH, visit);
    }

    fn visit_bucket(&self, path: Path, visit: &mut impl FnMut(usize)) {
        self.by_path.get(&path).into_iter().flatten().copied().for_each(visit);
    }

    fn descend(&self, term: Term, above: Path, depth: u32, visit: &mut impl FnMut(usize)) {
        let path = extended(above, term.value().map_or_else(|| Node::Operation(head(term)), Node::Number));
        self.visit_bucket(path, visit);
        if depth > 1 {
            shape(term).1.into_iter().for_each(|operand| self.descend(operand, path, depth - 1, visit));
        }
    }
}

fn pattern_paths(rule: &Rule, dag: &Dag, above: Path, depth: u32, paths: &mut Vec<Path>) {
    let node = match dag {
        Dag::Number(value) => Some(Node::Number(*value)),
        Dag::Placeholder(index) => required_value(rule, *index).map(Node::Number),
        // A word of a 64-bit placeholder can match any term.
        Dag::Node((Op::Extract(_), 32), whole) if matches!(whole[0], Dag::Placeholder(_)) => None,
        Dag::Node((op, _), _) => Some(Node::Operation(*op)),
        Dag::Undefined => None,
    };
    let Some(path) = node.map(|node| extended(above, node)) else { return };
    paths.push(path);
    if depth > 1 {
        dag.operands().iter().for_each(|operand| pattern_paths(rule, operand, path, depth - 1, paths));
    }
}

/// The value that a condition such as `(eq #n, 5)` gives a constant.
fn required_value(rule: &Rule, constant: usize) -> Option<Bv> {
    rule.conditions.iter().find_map(|condition| match (condition, condition.operands()) {
        (
            Dag::Node((Op::Binary(Binary::Eq), _), _),
            [Dag::Placeholder(index), Dag::Number(value)] | [Dag::Number(value), Dag::Placeholder(index)],
        ) if *index == constant && rule.placeholders[constant].is_constant => Some(*value),
        _ => None,
    })
}
