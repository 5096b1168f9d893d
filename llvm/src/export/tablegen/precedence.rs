//! The `AddedComplexity` that lets each pattern win on its own example.
//!
//! Of the patterns that match a node, llc takes the one that TableGen counts as the largest.

use super::pattern::Pattern;
use super::source::{MODIFIERS_SIZE, NODE_SIZE};
use crate::words::is_among;

/// `VOP3Mods0`, which also has the clamp and the output modifier. LLVM gives it to any float operand.
const ALL_MODIFIERS_SIZE: u32 = 15;
/// The complex pattern of `v_bitop3` at the root.
const BITOP3_SIZE: u32 = 15;

/// The size of LLVM's pattern for the root alone, where its complex patterns make that large.
fn rival(pattern: &Pattern) -> u32 {
    let (probe, root) = (&pattern.probe, pattern.probe.node(pattern.probe.root));
    let operands = probe.operands(probe.root);
    let is_float = |output| probe.dump.type_of(output).is_some_and(|ty| ty.format().is_some());
    let mut of_llc = pattern.programs[0].iter().flat_map(|line| line.statement.instructions());
    match root.operation.as_str() {
        _ if pattern.example.is_scalar => 0,
        "select" => NODE_SIZE + 2 * MODIFIERS_SIZE,
        name if is_among(name, "and or xor") => {
            BITOP3_SIZE
                * u32::from(of_llc.any(|it| it.form.opcode.spelling(&pattern.example.target).contains("bitop3")))
        }
        "BUILD_VECTOR" => 0,
        _ if operands.iter().copied().any(is_float) => NODE_SIZE + ALL_MODIFIERS_SIZE * operands.len() as u32,
        _ => 0,
    }
}

/// The order among the patterns that are written, which are known by their positions.
#[derive(Default)]
pub struct Precedence {
    /// Each pattern's size with what is added to it.
    totals: Vec<u32>,
    /// Each pattern with one that matches its example too, and so must be smaller.
    contests: Vec<(usize, usize)>,
}

impl Precedence {
    /// Adds a pattern after the `earlier` ones. Fails with one of those if no order lets all of them win.
    pub fn add<'p>(&mut self, earlier: &[&'p Pattern], pattern: &Pattern) -> Result<(), &'p Pattern> {
        let (new, mut totals, mut contests) = (earlier.len(), self.totals.clone(), self.contests.clone());
        totals.push(pattern.complexity.max(rival(pattern) + 1));
        let mut stronger = None;
        for (index, other) in earlier.iter().enumerate() {
            if other.takes_example_of(pattern) {
                stronger.get_or_insert(*other);
                contests.push((new, index));
            }
            contests.extend(pattern.takes_example_of(other).then_some((index, new)));
        }
        // Without a circle, a longest chain of contests is settled in as many rounds as there are contests.
        for _ in 0..=contests.len() {
            let before = totals.clone();
            contests.iter().for_each(|&(winner, loser)| totals[winner] = totals[winner].max(totals[loser] + 1));
            if totals == before {
                *self = Self { totals, contests };
                return Ok(());
            }
        }
        Err(stronger.expect("a new circle passes through the new pattern"))
    }

    pub fn apply<'p>(self, patterns: impl Iterator<Item = &'p mut Pattern>) {
        patterns.zip(self.totals).for_each(|(pattern, total)| pattern.added_complexity = total - pattern.complexity);
    }
}
