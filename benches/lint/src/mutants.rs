//! Deletes or weakens one wait or no-op of a clean function, and sorts the mutants that are not refuted by what the
//! instruction stood beside.

use crate::corpus::Source;
use lanesmith_asm::{AssemblyFile, MachineFunction};
use lanesmith_isa::{AccessKind, Action, Counter, Idle, Item, SourceLine, Statement, Target, Wait};
use lanesmith_lint::{Findings, Linter, Status};
use rayon::prelude::*;
use std::collections::BTreeMap;

fn statement(line: &SourceLine) -> Option<&Statement> {
    if let Item::Statement(statement) = &line.item { Some(statement) } else { None }
}

fn is_padding(line: &SourceLine) -> bool {
    statement(line).is_some_and(|statement| {
        matches!(statement, Statement::Wait(_) | Statement::Nop(_))
            || statement.action() == Some(&Action::Idle(Idle::VectorNop))
    })
}

/// The instruction with one wait state less or one count raised by one. `None` if only deleting weakens it.
fn weakened(statement: &Statement, target: &Target, random: &mut fastrand::Rng) -> Option<Statement> {
    match statement {
        &Statement::Nop(states @ 2..) => Some(Statement::Nop(states - 1)),
        Statement::Wait(wait) if wait.counts.iter().all(|&(counter, _)| counter <= Counter::Km) => {
            let mut counts = wait.counts.clone();
            counts.get_mut(random.usize(..wait.counts.len().max(1)))?.1 += 1;
            Some(Statement::Wait(Wait::for_memory(&counts, target)))
        }
        _ => None,
    }
}

/// The nearest instructions before and after a line that are neither padding nor hints.
fn neighbours(lines: &[SourceLine], at: usize) -> [Option<&Statement>; 2] {
    let is_work = |statement: &&Statement| !statement.is_idle();
    [
        lines[..at].iter().rev().filter_map(statement).find(is_work),
        lines[at + 1..].iter().filter_map(statement).find(is_work),
    ]
}

/// Why a mutant may have survived. `findings` are those of the function as llc wrote it.
fn class_of(file: &AssemblyFile, function: &MachineFunction, findings: &Findings, index: usize) -> &'static str {
    let (lines, at) = (file.lines(function), index - function.lines.start);
    let [before, after] = neighbours(lines, at);
    let orders = |statement: &Statement| {
        matches!(statement.action(), Some(Action::Barrier { .. }))
            || statement
                .access()
                .is_some_and(|access| matches!(access.kind, AccessKind::Cache(_) | AccessKind::Atomic(_)))
    };
    match statement(&lines[at]) {
        _ if findings.notes.iter().any(|note| note.line as usize == index + 1) => "noted as needless",
        Some(Statement::Wait(wait)) if wait.is_for_alu() => "a wait for the ALU",
        Some(Statement::Wait(_)) if before.is_none() => "a wait on entry",
        Some(Statement::Wait(_)) if before.into_iter().chain(after).any(orders) => {
            "a wait at a barrier, fence or atomic"
        }
        Some(Statement::Wait(_)) if before.is_some_and(|before| before.access().is_some()) => {
            "a wait straight after an access"
        }
        Some(Statement::Wait(_)) => "another wait for memory",
        _ => "a no-op",
    }
}

/// A wait or a no-op: its rank in the random order, its function, and the index of its line.
type Site = (usize, usize, usize);

/// The class and the text of each mutant of a clean function, after its rank.
fn try_sites(
    source: &Source,
    file: &mut AssemblyFile,
    sites: &[Site],
    seed: u64,
) -> Vec<(usize, &'static str, String)> {
    let (mut originals, mut results) = (BTreeMap::new(), Vec::new());
    for &(rank, function, index) in sites {
        let findings = originals.entry(function).or_insert_with(|| Linter::new(file).check(function));
        let (target, mut random) = (file.functions[function].target, fastrand::Rng::with_seed(seed ^ rank as u64));
        let Some(original) = statement(&file.listing.lines[index]).filter(|_| findings.status() == Status::Clean)
        else {
            continue;
        };
        let weaker = weakened(original, &target, &mut random).filter(|_| random.bool());
        let change = format!(
            "{} -> {}",
            original.print(&target),
            weaker.as_ref().map_or("deleted".into(), |new| new.print(&target))
        );
        let kept = std::mem::replace(&mut file.listing.lines[index].item, weaker.map_or(Item::Empty, Item::Statement));
        let status = Linter::new(file).check(function).status();
        file.listing.lines[index].item = kept;
        let class = match status {
            Status::Refuted => "refuted",
            Status::Unknown => "unknown",
            Status::Clean => class_of(file, &file.functions[function], findings, index),
        };
        results.push((rank, class, format!("{}:{}: {change}", source.path.display(), index + 1)));
    }
    results
}

pub fn run(sources: &[Source], count: usize, seed: u64) {
    let mut files: Vec<_> = sources.par_iter().map(|source| source.read(&source.text)).collect();
    let (mut sites, mut chosen) = (Vec::new(), vec![Vec::new(); files.len()]);
    for (number, file) in files.iter().enumerate() {
        for (function, MachineFunction { lines, .. }) in file.functions.iter().enumerate() {
            let padding = lines.clone().filter(|&index| is_padding(&file.listing.lines[index]));
            sites.extend(padding.map(|index| (number, function, index)));
        }
    }
    fastrand::Rng::with_seed(seed).shuffle(&mut sites);
    // A few lie in functions that are not clean, and are left out.
    for (rank, &(number, function, index)) in sites.iter().enumerate().take(count + count / 8) {
        chosen[number].push((rank, function, index));
    }
    let work = sources.par_iter().zip(&mut files).zip(&chosen);
    let mut results: Vec<_> = work.flat_map(|((source, file), sites)| try_sites(source, file, sites, seed)).collect();
    results.sort();
    results.truncate(count);
    let mut classes = BTreeMap::new();
    for (_, class, mutant) in &results {
        *classes.entry(class).or_insert(0) += 1;
        if *class != "refuted" {
            println!("{class}: {mutant}");
        }
    }
    for (class, count) in classes {
        println!("{count:5} {:5.1}% {class}", 100.0 * f64::from(count) / results.len() as f64);
    }
}
