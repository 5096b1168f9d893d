//! Whether a pattern matches a DAG, above all that of its own test.
//!
//! The test takes and returns integers in the calling convention's registers, where the probe has whole values of
//! their own types. llc's combines see that difference, so the pattern is looked for in the test's DAG too.

use super::probe::{Probe, behind_barrier, ended_with, shown};
use super::source::leaves;
use crate::Llc;
use crate::export::ExportError;
use crate::export::example::Example;
use crate::words::is_among;
use itertools::Itertools;
use lanesmith_bits::Bv;
use lanesmith_ir::program::Opcode;
use lanesmith_ir::{Builder, Dump, Node, Output, Procedure, Program, Type};
use std::collections::HashMap;

const COMMUTATIVE: &str =
    "add mul mulhu mulhs and or xor smin smax umin umax uaddsat saddsat fadd fmul fma fmad MUL_U24 MUL_I24";

/// The test with `va_end` in place of its `ret`. A wide result is taken apart, as it is for its two registers.
fn probed(test: &Procedure) -> Option<Program> {
    let mut procedure = test.clone();
    let mut value = procedure.blocks.last_mut()?.instructions.pop()?.operands.first()?.clone();
    let mut ir = Builder::resume(procedure);
    if value.ty.store_size() == 8 {
        let pair = ir.cast(Opcode::BitCast, &value, &Type::vector(2, false, Type::int(32)));
        let words = [0, 1].map(|lane| ir.extract_lane(&pair, lane));
        value = behind_barrier(&mut ir, words.each_ref());
    }
    Some(Program::of([ended_with(ir, value)]))
}

/// The source side of a pattern.
#[derive(Clone, Copy)]
pub struct Shape<'s> {
    pub probe: &'s Probe,
    pub example: &'s Example,
    /// The constants that stay symbolic.
    pub open: &'s [usize],
}

struct Matching<'m> {
    shape: Shape<'m>,
    leaves: Vec<Output>,
    test: &'m Dump,
}

/// The node of the test that each node of the pattern has matched.
type Found = HashMap<Output, Output>;

impl Matching<'_> {
    /// Each way in which `given` has the shape of `wanted`.
    fn matches(&self, wanted: Output, given: Output, mut found: Found) -> Vec<Found> {
        let (shape, node) = (self.shape.probe.node(wanted), &self.test.nodes[given.node]);
        let is_leaf = self.leaves.contains(&wanted);
        if let Some(earlier) = found.insert(wanted, given).filter(|_| !shape.id.is_empty()) {
            return Vec::from_iter((earlier == given).then_some(found));
        } else if is_leaf {
            // Below the depth that llc shows, a node has no type.
            let fits = node.types.get(given.result).is_none_or(|ty| *ty == shape.types[wanted.result]);
            return Vec::from_iter(fits.then_some(found));
        }
        // The probe's float constants have been completed since they were printed.
        let has_details =
            shape.details == node.details || shape.operation == "ConstantFP" && printed(shape) == printed(node);
        let is_open = self.shape.probe.constant(wanted, self.shape.example, self.shape.open).is_some();
        let is_alike = (&shape.operation, &shape.types, shape.operands.len())
            == (&node.operation, &node.types, node.operands.len());
        if !is_alike || !has_details && !is_open {
            return Vec::new();
        }
        let mut orders = vec![node.operands.clone()];
        if is_among(&shape.operation, COMMUTATIVE) {
            orders.push(node.operands.clone());
            orders[1].swap(0, 1);
        }
        let in_order = |order: Vec<Output>| {
            shape.operands.iter().zip(order).fold(vec![found.clone()], |all, (&wanted, given)| {
                all.into_iter().flat_map(|found| self.matches(wanted, given, found)).collect()
            })
        };
        orders.into_iter().flat_map(in_order).collect()
    }

    /// Whether the inner nodes have no other users than in the probe, which the guards for one use demand.
    fn is_private(&self, found: &Found) -> bool {
        let uses = self.test.nodes.iter().flat_map(|node| &node.operands).counts();
        let is_inner = |wanted: Output| {
            wanted != self.shape.probe.root
                && !self.leaves.contains(&wanted)
                && !self.shape.probe.operands(wanted).is_empty()
        };
        found.iter().all(|(&wanted, given)| !is_inner(wanted) || uses[given] == self.shape.probe.users(wanted).len())
    }

    fn meets_conditions(&self, found: &Found) -> bool {
        let Shape { probe, example, open } = self.shape;
        let given = |(&wanted, given): (&Output, &Output)| {
            Some((probe.constant(wanted, example, open)?, self.test.nodes[given.node].integer()?))
        };
        let constants: HashMap<_, _> = found.iter().filter_map(given).collect();
        example.admits(|index| {
            constants.get(&index).map(|&value| Bv::new(example.placeholders[index].width, value as u128))
        })
    }
}

/// A constant's digits as llc has printed them.
fn printed(constant: &Node) -> Option<&str> {
    Some(constant.text.split_once('<')?.1.split_once('>')?.0)
}

impl Shape<'_> {
    /// Whether the pattern matches this node of a DAG.
    pub fn matches(self, dump: &Dump, root: Output) -> bool {
        let matching = Matching { shape: self, leaves: leaves(self.probe).into_values().collect(), test: dump };
        let all = matching.matches(self.probe.root, root, Found::new());
        all.iter().any(|found| matching.is_private(found) && matching.meets_conditions(found))
    }

    /// Fails unless the pattern matches in llc's DAG for the test.
    pub fn check_in(self, test: &Procedure, llc: &Llc) -> Result<(), ExportError> {
        let test = shown(&probed(test).ok_or(ExportError::NoDag)?, &self.example.target, llc)?;
        let fires = (0..test.nodes.len()).any(|node| self.matches(&test, Output { node, ..self.probe.root }));
        fires.then_some(()).ok_or(ExportError::NotInTest)
    }
}
