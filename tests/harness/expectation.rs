//! Compares a command's output with the expected lines, and updates those lines without losing their wildcards.

use crate::support::Run;
use crate::support::wildcard::{WILDCARD, matches};
use similar::{Algorithm, capture_diff_slices};

/// The expected result of a command. A line that is only a wildcard stands for any number of lines.
#[derive(Default)]
pub struct Expectation {
    pub stdout: Vec<String>,
    pub stderr: Vec<String>,
    pub status: i32,
}

impl Expectation {
    /// Makes the expectation match the run. Nothing changes if it already does.
    pub fn update(&mut self, run: &Run) {
        for (patterns, text) in [(&mut self.stdout, &run.stdout), (&mut self.stderr, &run.stderr)] {
            let lines: Vec<_> = text.trim_end_matches('\n').split_terminator('\n').collect();
            if !all_match(patterns, &lines) {
                *patterns = updated(patterns, &lines);
            }
        }
        self.status = run.status;
    }
}

fn all_match(patterns: &[String], lines: &[&str]) -> bool {
    match patterns {
        [] => lines.is_empty(),
        [first, rest @ ..] if first == WILDCARD => (0..=lines.len()).any(|skipped| all_match(rest, &lines[skipped..])),
        [first, rest @ ..] => lines.first().is_some_and(|line| matches(first, line)) && all_match(rest, &lines[1..]),
    }
}

/// Patterns that match the lines, among them the old patterns that still apply.
fn updated(patterns: &[String], lines: &[&str]) -> Vec<String> {
    let old: Vec<_> = patterns.iter().map(String::as_str).collect();
    // Each line gives way to the most specific pattern that matches it, so that a plain diff can align the two sides.
    let pattern_of = |line| {
        let matching = old.iter().copied().filter(|&pattern| pattern != WILDCARD && matches(pattern, line));
        matching.max_by_key(|pattern| pattern.replace(WILDCARD, "").len()).unwrap_or(line)
    };
    let new: Vec<_> = lines.iter().copied().map(pattern_of).collect();
    let mut result = Vec::new();
    for change in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (old, new) = (&old[change.old_range()], &new[change.new_range()]);
        match old.iter().position(|&pattern| pattern == WILDCARD) {
            // As many lines stay spelled out as before, so that a wildcard never swallows a line that changed.
            Some(gap) if new.len() + 1 >= old.len() => {
                let after = new.len() - (old.len() - gap - 1);
                result.extend([&new[..gap], &[WILDCARD], &new[after..]].concat());
            }
            _ => result.extend(new),
        }
    }
    result.into_iter().map(String::from).collect()
}
