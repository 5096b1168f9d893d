//! The waits that can be deleted whatever the program means. A wait for an access whose result is not used may still
//! serve a fence or a volatile access, so it is not among them.

use super::state::InFlight;
use crate::graph::Node;
use lanesmith_isa::{Counter, Statement};

/// The most instructions between a wait and a later one that takes its place.
const MAX_DISTANCE: usize = 16;

/// Why a wait is not needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needless {
    /// No counter can be above its count.
    Satisfied,
    /// The waits up to the one on this line ask as much, and nothing before them needs it.
    CoveredBy(u32),
}

impl InFlight {
    /// `nodes` starts with the instruction that this state precedes, and ends with its block.
    pub fn needless(&self, nodes: &[Node]) -> Option<Needless> {
        let Some(Statement::Wait(wait)) = nodes.first()?.statement() else { return None };
        if wait.counts.iter().any(|&(counter, _)| counter > Counter::Km) {
            return None;
        }
        let mut open: Vec<_> =
            wait.counts.iter().filter(|&&(counter, count)| self.may_exceed(counter, count)).collect();
        if open.is_empty() {
            return Some(Needless::Satisfied);
        }
        let mut without = std::borrow::Cow::Borrowed(self);
        for &node in nodes.iter().skip(1).take(MAX_DISTANCE) {
            match node.statement()? {
                Statement::Wait(later) => {
                    open.retain(|(counter, count)| {
                        !later.counts.iter().any(|(other, most)| other == counter && most <= count)
                    });
                    without.to_mut().wait(&later.counts);
                }
                Statement::Alu(_) | Statement::Dual(_) | Statement::Nop(_) if without.needs(node).is_empty() => {}
                _ => return None,
            }
            if open.is_empty() {
                return Some(Needless::CoveredBy(node.line));
            }
        }
        None
    }
}
