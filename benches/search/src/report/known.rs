//! The sections on the problems in `examples/`, each of which has a length to reach.

use super::{print_list, print_table, seconds, share};
use crate::lanesmith::{Answer, Lanesmith};
use crate::process::in_repository;
use crate::{Fallible, llvm};
use itertools::Itertools;
use lanesmith_ir::Module;
use std::fs::read_to_string;

struct Row {
    name: String,
    mcpu: String,
    goal: u32,
    answer: Answer,
}

pub fn mission(lanesmith: &Lanesmith) -> Fallible<()> {
    let folder = in_repository("examples/mission");
    let table = read_to_string(folder.join("at-most.tsv"))?;
    let lines = table.lines().map(|line| line.split('\t').collect_vec()).collect_vec();
    let (header, lines) = lines.split_first().ok_or("at-most.tsv is empty")?;
    let mut rows = Vec::new();
    for line in lines {
        let [file, function, goals @ ..] = &line[..] else { return Err("a short line in at-most.tsv".into()) };
        let text = read_to_string(folder.join(file))?;
        for (&mcpu, goal) in header.iter().skip(2).zip(goals) {
            let goal = goal.parse()?;
            let answer = lanesmith.synth(&text, function, mcpu, Some(goal))?;
            rows.push(Row { name: format!("{file} {function}"), mcpu: mcpu.into(), goal, answer });
        }
    }
    print_rows("Mission", "at most", &rows);
    Ok(())
}

pub fn missed_by_llc(lanesmith: &Lanesmith) -> Fallible<()> {
    with_better_code("Known to be missed by llc", "examples/missed", lanesmith)
}

pub fn quantised(lanesmith: &Lanesmith) -> Fallible<()> {
    with_better_code("Quantised formats", "examples/quantised", lanesmith)
}

/// Searches each file of a folder down to the length of the code in its `; better:` line.
fn with_better_code(title: &str, folder: &str, lanesmith: &Lanesmith) -> Fallible<()> {
    let entries = std::fs::read_dir(in_repository(folder))?;
    let paths: Vec<_> = entries.map_ok(|entry| entry.path()).try_collect()?;
    let mut rows = Vec::new();
    for path in paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "ll")).sorted() {
        let (text, name) = (read_to_string(path)?, path.file_stem().unwrap_or_default().display().to_string());
        let note =
            |start| text.lines().find_map(|line| line.strip_prefix(start)).ok_or(format!("{name} has no `{start}`"));
        let (mcpu, better) = (note("; mcpu: ")?.trim(), note("; better: ")?);
        let goal = (better.split(" | ").count() + better.matches("::").count()) as u32;
        let module = Module::read(&text)?;
        let [definition] = &module.definitions[..] else { return Err(format!("{name} must have one function").into()) };
        let assumption = note("; assume: ").ok();
        let answer = lanesmith.assuming(assumption).synth(&text, &definition.name, mcpu, Some(goal))?;
        let name = assumption.map_or(name.clone(), |assumption| format!("{name}, assuming `{assumption}`"));
        rows.push(Row { name, mcpu: mcpu.into(), goal, answer });
    }
    print_rows(title, "better", &rows);
    Ok(())
}

/// llc's length is the one to beat, so these searches stop only below it.
pub fn hackers_delight(lanesmith: &Lanesmith, processors: &[String]) -> Fallible<()> {
    let text = read_to_string(in_repository("examples/hackers-delight.ll"))?;
    let mut rows = Vec::new();
    for mcpu in processors {
        let llc = llvm::llc_counts(&text, mcpu)?;
        for name in Module::read(&text)?.definitions.into_iter().map(|definition| definition.name) {
            let goal = *llc.get(&name).ok_or_else(|| format!("llc left out {name}"))?;
            rows.push(Row {
                answer: lanesmith.synth(&text, &name, mcpu, Some(goal.saturating_sub(1)))?,
                name,
                mcpu: mcpu.clone(),
                goal,
            });
        }
    }
    print_rows("Hacker's Delight", "llc's best", &rows);
    let shorter = rows.iter().filter(|row| row.answer.proved_length().is_some_and(|length| length < row.goal));
    println!("\nShorter than llc's best: {}.", share(shorter.count(), rows.len()));
    Ok(())
}

fn print_rows(title: &str, goal_title: &str, rows: &[Row]) {
    let cells = rows.iter().map(|Row { name, mcpu, goal, answer }| {
        [name.clone(), mcpu.clone(), goal.to_string(), answer.summary(), seconds(answer.seconds_to_best)]
    });
    print_table(title, ["problem", "processor", goal_title, "ours", "time to ours"], cells);
    let missed = rows.iter().filter(|row| !row.answer.reaches(row.goal)).collect_vec();
    println!("\nReached: {}.", share(rows.len() - missed.len(), rows.len()));
    print_list("Missed", missed.iter().map(|row| format!("{} on {}", row.name, row.mcpu)));
}
