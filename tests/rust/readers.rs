//! The properties of the fuzz targets, on seeded mutations of the examples and fixtures.

#[path = "../../fuzz/readers.rs"]
mod properties;

use crate::support::project;
use fastrand::Rng;

/// Drops, repeats and replaces words and lines, so that most of the text still means something.
fn damaged(text: &str, random: &mut Rng) -> String {
    const EXTREMES: [&str; 8] = ["0 ", "-1 ", "4294967296 ", "i1 ", "i128 ", "\"", "(", "é"];
    let mut words: Vec<_> = text.split_inclusive([' ', '\n', '<', '(', ':']).collect();
    for _ in 0..random.usize(1..4) {
        let (at, other) = (random.usize(..words.len()), words[random.usize(..words.len())]);
        match random.u8(..4) {
            0 => words[at] = "",
            1 => words.insert(at, other),
            2 => words[at] = other,
            _ => words[at] = EXTREMES[random.usize(..EXTREMES.len())],
        }
    }
    words.concat()
}

fn check(property: fn(&str), texts: &[String]) {
    let mut random = Rng::with_seed(7);
    for text in texts.iter().cycle().take(1500) {
        let text = damaged(text, &mut random);
        assert!(std::panic::catch_unwind(|| property(&text)).is_ok(), "on this text:\n{text}");
    }
}

fn examples(extension: &str) -> Vec<String> {
    let files = ["wrong", "missed"].iter().flat_map(|folder| project("examples").join(folder).read_dir().unwrap());
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|actual| actual == extension));
    paths.sort();
    paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect()
}

#[test]
fn ir() {
    check(properties::ir, &examples("ll"));
}

#[test]
fn assembly() {
    check(properties::assembly, &examples("s"));
}

#[test]
fn dumps() {
    check(properties::dump, &[include_str!("../fixtures/isel.log").into()]);
}

#[test]
fn tables() {
    check(properties::table, &[include_str!("../fixtures/table-v1.ron").into()]);
}
