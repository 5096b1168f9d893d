//! The wildcard of the test files and of the manual's examples.

pub const WILDCARD: &str = "…";

/// Whether a line matches a pattern in which each wildcard stands for any text.
pub fn matches(pattern: &str, line: &str) -> bool {
    let Some((start, rest)) = pattern.split_once(WILDCARD) else { return pattern == line };
    line.strip_prefix(start)
        .is_some_and(|tail| (0..=tail.len()).filter_map(|at| tail.get(at..)).any(|tail| matches(rest, tail)))
}
