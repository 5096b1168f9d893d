//! Runs the `console` blocks of the README and the manual, and checks the help.
//!
//! A page's commands run in order in one empty folder that has `examples/` and `tests/`. Each line shown under a
//! command must be printed by it, in that order, where `…` stands for any text.

use crate::support::wildcard::matches;
use crate::support::{Folder, project};
use std::path::PathBuf;

fn pages() -> Vec<PathBuf> {
    let files = project("docs").read_dir().unwrap().map(|file| file.unwrap().path());
    files
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([project("README.md")])
        .collect()
}

/// Each command with the lines that are shown under it.
fn commands(page: &str) -> Vec<(String, Vec<&str>)> {
    let mut found = Vec::<(String, Vec<&str>)>::new();
    let blocks = page.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next());
    for line in blocks.flat_map(str::lines) {
        let is_open =
            |command: &str| command.ends_with('\\') || command.contains("<<'END'") && !command.ends_with("\nEND");
        match (found.last_mut(), line.strip_prefix("$ ")) {
            (Some((command, _)), _) if is_open(command) => *command += &format!("\n{line}"),
            (_, Some(command)) => found.push((command.into(), Vec::new())),
            (Some((_, shown)), None) => shown.push(line),
            (None, None) => panic!("`{line}` follows no command"),
        }
    }
    found
}

#[test]
fn the_commands_print_what_the_pages_show() {
    let mut count = 0;
    for path in pages() {
        let (folder, page) = (Folder::new(), std::fs::read_to_string(&path).unwrap());
        for (command, shown) in commands(&page) {
            let run = folder.shell(&format!("exec 2>&1; set -o pipefail\n{command}"));
            let mut printed = run.stdout.lines();
            let missing = shown.iter().find(|line| !printed.any(|actual| matches(line.trim(), actual.trim())));
            let is_expected = run.status == 0 || run.status <= 3 && !shown.is_empty();
            assert!(
                is_expected && missing.is_none(),
                "{}: {command}\nlacks {missing:?}:\n{}",
                path.display(),
                run.stdout
            );
            count += 1;
        }
    }
    assert!(count >= 20, "only {count} commands were found");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for path in pages() {
        let page = std::fs::read_to_string(&path).unwrap();
        for link in
            page.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|link| !link.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let anchor = |line: &str| {
                let words = line.strip_prefix('#')?.trim_start_matches(['#', ' ']).to_lowercase();
                Some(words.replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', ""))
            };
            let has_heading =
                || std::fs::read_to_string(&target).unwrap().lines().filter_map(anchor).any(|found| found == heading);
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{}: {link}", path.display());
        }
    }
}

#[test]
fn every_help_has_an_example() {
    let (folder, mut pending, mut count) = (Folder::new(), vec![String::new()], 0);
    while let Some(command) = pending.pop() {
        let run = folder.run(&format!("{command}--help"));
        run.says(0, &format!("\n  lanesmith {command}"));
        let listed = run
            .stdout
            .lines()
            .skip_while(|line| *line != "Commands:")
            .skip(1)
            .map_while(|line| line.split_whitespace().next());
        pending.extend(listed.filter(|name| *name != "help").map(|name| format!("{command}{name} ")));
        count += 1;
    }
    assert!(count >= 15);
}
