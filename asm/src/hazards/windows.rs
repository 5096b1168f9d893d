//! Runs the tables of rules: the windows that are open at one point of a function.

use super::event::Event;
use super::finding::{Finding, Padding};
use super::kinds::Is;
use super::rule::{Clock, Meeting, Origin, Window};
use super::rules::RULES;
use lanesmith_isa::{Register, Target};

/// No rule tells more of the instructions that it counts apart.
const MAX_COUNTED: u8 = 3;

#[derive(Clone)]
pub(super) struct Windows {
    /// A bit for each of the rules that can apply.
    active: u64,
    open: Vec<Window>,
}

/// Whether two windows differ at most in their age and their line.
fn are_alike(one: &Window, other: &Window) -> bool {
    std::ptr::eq(one.rule, other.rule)
        && one.register == other.register
        && (one.origin, one.counted, one.is_doubtful) == (other.origin, other.counted, other.is_doubtful)
}

fn lies_within(part: Register, whole: Register) -> bool {
    part.word(0).overlaps(whole) && part.word(part.count - 1).overlaps(whole)
}

impl Windows {
    /// Only the rules about the `present` kinds of instruction are run.
    pub fn new(target: &Target, present: Is) -> Self {
        let applying = RULES.iter().enumerate().filter(|(_, rule)| {
            rule.holds_on(target) && present.intersects(rule.first.any_of) && present.intersects(rule.second.any_of)
        });
        Self { active: applying.fold(0, |bits, (index, _)| bits | 1 << index), open: Vec::new() }
    }

    pub fn find(&self, later: &Event, target: &Target, findings: &mut Vec<Finding>) {
        for window in &self.open {
            let rule = window.rule;
            if !rule.second.takes(later) || rule.is_waited_for_by(later) {
                continue;
            }
            rule.second.operands.for_each(later, |used| {
                let meeting = Meeting { window, later, used, target };
                let distance = if used.overlaps(window.register) { (rule.distance)(&meeting) } else { 0 };
                if window.age < distance {
                    findings.push(Finding {
                        about: &rule.about,
                        earlier: window.line,
                        register: if used.count < window.register.count { used } else { window.register },
                        padding: rule.padding.unwrap_or(Padding::States(distance - window.age)),
                        need: (rule.need)(&meeting).doubted_if(window.is_doubtful || self.is_shadowed(window, used)),
                    });
                }
            });
        }
    }

    /// Whether a later matrix instruction has a part of the same operand. llc then looks no further, though the manuals'
    /// tables make no such exception.
    fn is_shadowed(&self, window: &Window, used: Register) -> bool {
        let is_later = |other: &Window| std::ptr::eq(other.rule, window.rule) && other.age < window.age;
        window.origin.class.is_some() && self.open.iter().any(|other| is_later(other) && other.register.overlaps(used))
    }

    pub fn advance(&mut self, event: &Event, target: &Target) {
        self.open.retain_mut(|window| {
            let rule = window.rule;
            window.age = window.age.saturating_add(match rule.clock {
                Clock::WaitStates => event.states,
                Clock::VectorInstructions => event.is(Is::VALU).into(),
                Clock::Stopped => 0,
            });
            window.counted = (window.counted + u8::from(event.is(rule.counts))).min(MAX_COUNTED);
            window.is_doubtful |= event.is(Is::UNKNOWN | Is::CALL);
            window.age < rule.reach && !rule.is_waited_for_by(event) && !(rule.is_closed_by)(window, event)
        });
        let (mut left, mut origin) = (self.active, None);
        while left != 0 {
            let rule = RULES[left.trailing_zeros() as usize];
            left &= left - 1;
            if rule.first.takes(event) {
                let origin = *origin.get_or_insert_with(|| Origin::of(event, target));
                let (counted, is_doubtful) = (event.is(rule.counts).into(), event.is(Is::UNKNOWN));
                rule.first.operands.for_each(event, |register| {
                    self.push(Window { rule, line: event.line, register, origin, age: 0, counted, is_doubtful });
                });
            }
        }
    }

    fn push(&mut self, new: Window) {
        if new.rule.supersedes {
            self.open.retain(|old| !(std::ptr::eq(old.rule, new.rule) && lies_within(old.register, new.register)));
        } else if new.rule.clock == Clock::Stopped {
            self.open.retain(|old| !are_alike(old, &new));
        }
        self.open.push(new);
    }

    /// Of windows that are alike, the youngest stands for all.
    pub fn join(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        for new in &other.open {
            if !self.open.iter().any(|old| old.age <= new.age && are_alike(old, new)) {
                self.open.retain(|old| !are_alike(old, new));
                self.open.push(*new);
                has_changed = true;
            }
        }
        has_changed
    }
}
