//! Decides which pass runs next, and with what effort.
//!
//! Each pass is run again with four times the effort until something improves, and then all start over. The next turn
//! goes to the pass that will have used the least, for its share. A pass that pays gets a larger share. Work is counted,
//! not timed, so the order does not depend on the clock.

use crate::window::survey::Care;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pass {
    /// Replace values of the current program by single steps on its other values, until nothing changes.
    Descend,
    /// The same, to gain in the other measures of cost.
    BreakTies,
    /// Look for a cheaper last step for each value of the current program.
    Replace(Care),
    /// The same, from the goal's side.
    Invert,
    /// Grow the bank toward the starting program.
    Grow,
    /// Find the cheapest way to each value of the starting program, from the inputs up.
    Remap,
    /// Try the steps with 64-bit sources or results.
    Widen,
    /// Take random steps of equal cost, each followed by a descent.
    Walk,
    /// Leave out a step, and solve for all the constants around it.
    Sketch,
    /// Rule out every program of one instruction, or of two.
    RuleOutOne,
    RuleOutTwo,
}

/// What the cost of a pass grows with.
#[derive(Clone, Copy)]
enum Size {
    Fixed,
    Current,
    Start,
}

struct Row {
    pass: Pass,
    /// The effort of the first turn.
    effort: u64,
    /// What that turn is expected to cost for a program of eight steps, in millions of units of work.
    millions: u64,
    size: Size,
    turns: u32,
    /// In eighths.
    share: u64,
}

const fn row(pass: Pass, effort: u64, millions: u64, size: Size, turns: u32, share: u64) -> Row {
    Row { pass, effort, millions, size, turns, share }
}

const PASSES: [Row; 12] = [
    row(Pass::Descend, 1, 1, Size::Fixed, 1, 8),
    row(Pass::Replace(Care::Anywhere), 1 << 11, 30, Size::Current, 8, 24),
    row(Pass::Grow, 1 << 8, 60, Size::Fixed, 8, 4),
    row(Pass::Remap, 1 << 10, 30, Size::Start, 8, 10),
    row(Pass::Replace(Care::Exact), 1 << 11, 30, Size::Current, 7, 3),
    row(Pass::BreakTies, 1, 60, Size::Current, 1, 4),
    row(Pass::Invert, 1 << 13, 70, Size::Current, 6, 6),
    row(Pass::Walk, 1, 60, Size::Fixed, 5, 5),
    row(Pass::Widen, 1 << 9, 20, Size::Current, 5, 4),
    row(Pass::RuleOutOne, 1, 100, Size::Fixed, 2, 8),
    row(Pass::RuleOutTwo, 1, 500, Size::Fixed, 2, 8),
    row(Pass::Sketch, 1, 4000, Size::Fixed, 1, 8),
];

const GROWTH: u64 = 4;

#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub pass: Pass,
    pub effort: u64,
    /// What the turn is expected to cost.
    pub estimate: u64,
    /// What the pass will have used since the last improvement, for its share.
    pub price: u64,
}

#[derive(Clone, Copy, Default)]
struct Account {
    /// The turns since the last improvement, what they cost, and what the last of them cost.
    turns: u32,
    spent: u64,
    last: u64,
    /// What recent improvements add to the share.
    credit: u64,
}

#[derive(Default)]
pub(super) struct Schedule([Account; PASSES.len()]);

impl Schedule {
    /// The next turn, for a current and a starting program of these lengths. `None` once every pass has had all its turns.
    pub fn next(&self, current: usize, start: usize) -> Option<Turn> {
        let turn = |(&Row { pass, effort, millions, size, turns, share }, account): (&Row, &Account)| {
            let steps = match size {
                Size::Fixed => 8,
                Size::Current => current,
                Size::Start => start,
            };
            let scale = GROWTH.pow(account.turns);
            let estimate = (millions * 125_000 * steps.max(2) as u64 * scale).max(GROWTH * account.last);
            let price = (account.spent + estimate) * 8 / (share + account.credit);
            (account.turns < turns).then_some(Turn { pass, effort: effort * scale, estimate, price })
        };
        PASSES.iter().zip(&self.0).filter_map(turn).min_by_key(|turn| turn.price)
    }

    /// Starts every pass over, since the current program has changed.
    pub fn restart(&mut self) {
        self.0 = self.0.map(|account| Account { credit: account.credit, ..Account::default() });
    }

    pub fn record(&mut self, pass: Pass, cost: u64, has_paid: bool) {
        const REWARD: u64 = 8;
        for (&Row { pass: listed, .. }, account) in PASSES.iter().zip(&mut self.0) {
            if has_paid {
                *account = Account {
                    credit: account.credit / 2 + if listed == pass { REWARD } else { 0 },
                    ..Account::default()
                };
            } else if listed == pass {
                (account.turns, account.spent, account.last) = (account.turns + 1, account.spent + cost, cost);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turns_of(pass: Pass, mut schedule: Schedule) -> (usize, usize) {
        let turns =
            std::iter::from_fn(|| schedule.next(8, 8).inspect(|turn| schedule.record(turn.pass, turn.estimate, false)));
        let places: Vec<_> = turns.enumerate().filter(|(_, turn)| turn.pass == pass).map(|(place, _)| place).collect();
        (places[0], places.len())
    }

    #[test]
    fn a_pass_that_paid_comes_sooner_and_every_pass_ends() {
        let mut schedule = Schedule::default();
        schedule.record(Pass::Invert, 1, true);
        let ((paid, turns), (usual, usual_turns)) =
            (turns_of(Pass::Invert, schedule), turns_of(Pass::Invert, Schedule::default()));
        assert!(paid < usual);
        assert_eq!(turns, usual_turns);
    }
}
