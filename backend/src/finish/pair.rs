//! Joins neighbouring instructions into VOPD pairs.

use lanesmith_isa::{Features, Instruction, Statement, Target};

pub(super) fn paired(statements: Vec<Statement>, target: &Target) -> Vec<Statement> {
    let mut paired: Vec<Statement> = Vec::new();
    for statement in statements {
        let pair = match (paired.last(), &statement) {
            (Some(Statement::Alu(first)), Statement::Alu(second)) if !feeds(first, second) => {
                [(first, second), (second, first)]
                    .into_iter()
                    .find(|(x, y)| is_safe_pair(x, y, target))
                    .map(|(x, y)| [x.clone(), y.clone()])
            }
            _ => None,
        };
        paired.truncate(paired.len() - usize::from(pair.is_some()));
        paired.push(pair.map_or(statement, |pair| Statement::Dual(Box::new(pair))));
    }
    paired
}

fn feeds(first: &Instruction, second: &Instruction) -> bool {
    first.writes().any(|written| second.reads().any(|read| read.overlaps(written)))
}

/// On gfx11, sources of equal parity can miss an interlock, and LLVM avoids X writing a source of Y.
fn is_safe_pair(x: &Instruction, y: &Instruction, target: &Target) -> bool {
    let vectors = x.sources.iter().zip(&y.sources).filter(|(a, b)| a.is_vector() && b.is_vector());
    let same_parity =
        vectors.filter_map(|(a, b)| a.register().zip(b.register())).any(|(a, b)| a.index % 2 == b.index % 2);
    x.pairs_with(y, target).is_ok() && !feeds(x, y) && !(same_parity && target.has(Features::GFX11))
}
