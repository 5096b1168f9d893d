//! A comparison as a comment on a pull request: the totals, a table from the worst change on, and short diffs.

use super::change::Change;
use super::comparison::Comparison;
use crate::footprint::Footprint;
use itertools::Itertools;
use lanesmith_report::console::{counted, harmless};
use lanesmith_report::{Status, columns};
use std::cmp::Reverse;

/// GitHub takes 65,536 characters. The rest is for the totals and the notes on what is left out.
const ROOM: usize = 64_000;
/// The most that the folded lines take of that, and then the table.
const FOLDED_ROOM: usize = 8_000;
const TABLE_ROOM: usize = 32_000;
const MAX_CELL: usize = 240;
const DIFF_LINES: usize = 14;

/// In the order in which a reviewer should see them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Wrong,
    Longer,
    Shorter,
    AsLong,
    New,
    /// One of the rows that are folded.
    Unchecked,
}

fn group(change: &Change) -> Group {
    match (change.new.report.status, change.difference().map(|difference| difference.instructions)) {
        (Status::Refuted, _) => Group::Wrong,
        (Status::Unsupported, _) => Group::Unchecked,
        _ if change.new.footprint.is_none() => Group::Unchecked,
        (_, Some(1..)) => Group::Longer,
        (_, Some(..0)) => Group::Shorter,
        (_, Some(0)) => Group::AsLong,
        (_, None) => Group::New,
    }
}

fn clipped(text: &str) -> String {
    let text = harmless(text);
    if text.chars().count() > MAX_CELL { format!("{text:.MAX_CELL$}…") } else { text }
}

fn name(change: &Change) -> String {
    let file = change
        .file
        .as_ref()
        .map(|file| format!("{}: ", file.rsplit_once("CodeGen/AMDGPU/").map_or(file.as_str(), |(_, name)| name)));
    clipped(&(file.unwrap_or_default() + change.new.report.function.as_deref().unwrap_or_default()))
}

fn processor(change: &Change) -> String {
    let report = &change.new.report;
    clipped(&report.extra.get("run_line").map_or(report.mcpu.clone(), |line| format!("{} (line {line})", report.mcpu)))
}

fn row(change: &Change) -> Vec<String> {
    let [old, new] = [change.old.as_ref(), Some(&change.new)]
        .map(|side| side.and_then(|side| side.footprint).map(|it| it.columns()).unwrap_or_default());
    let cell = |pair: (Option<i64>, Option<i64>)| match pair {
        (Some(old), Some(new)) if old != new => format!("{new} ({:+})", new - old),
        (_, new) => new.map_or("?".into(), |new| new.to_string()),
    };
    let summary =
        [clipped(&change.summary())].into_iter().chain(change.shorter.as_ref().map(|it| it.summary())).join("; ");
    let head = [name(change), processor(change), format!("{:?}", change.new.report.status).to_lowercase()];
    head.into_iter().chain(old.into_iter().zip(new).map(cell)).chain([summary]).collect()
}

/// A reason without the places in it, so that it is the same for all functions that have it.
fn general(reason: &str) -> String {
    let (mut words, mut kept) = (reason.split(" (`").next().unwrap_or_default().split(' ').peekable(), Vec::new());
    while let Some(word) = words.next() {
        let is_place =
            word == "line" && words.next_if(|next| next.starts_with(|first: char| first.is_ascii_digit())).is_some();
        kept.extend((!is_place).then_some(word));
    }
    clipped(&kept.join(" "))
}

/// The first items whose sizes stay within `room`, which is reduced by them.
fn within<T>(room: &mut usize, items: impl IntoIterator<Item = T>, size: impl Fn(&T) -> usize) -> Vec<T> {
    items.into_iter().take_while(|item| room.checked_sub(size(item)).map(|left| *room = left).is_some()).collect()
}

struct Writer {
    is_markdown: bool,
}

impl Writer {
    fn plain(&self, text: &str) -> String {
        if self.is_markdown { columns::escaped(text) } else { text.into() }
    }

    fn block(&self, language: &str, lines: impl Iterator<Item = String>) -> String {
        let mut lines = lines.map(|line| clipped(&line)).collect_vec();
        if lines.len() > DIFF_LINES + 1 {
            let rest = lines.split_off(DIFF_LINES).len();
            lines.push(format!("  … {rest} more lines"));
        }
        if !self.is_markdown {
            return lines.iter().map(|line| format!("  {line}\n")).collect();
        }
        let longest = lines.iter().flat_map(|line| line.split(|letter| letter != '`')).map(str::len).max();
        let fence = "`".repeat(longest.unwrap_or(0).max(2) + 1);
        format!("{fence}{language}\n{}\n{fence}\n", lines.join("\n"))
    }

    fn diff(&self, change: &Change) -> String {
        let [old, new] = [change.old.as_ref(), Some(&change.new)]
            .map(|side| side.iter().flat_map(|side| &side.lines).map(String::as_str).collect_vec());
        let diff = similar::TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_slices(&old, &new);
        let hunks = diff.grouped_ops(1).into_iter().map(|hunk| {
            hunk.iter()
                .flat_map(|part| diff.iter_changes(part))
                .map(|line| format!("{} {}", line.tag(), line.value()))
                .collect_vec()
        });
        let lines = Itertools::intersperse(hunks, vec!["  …".into()]).flatten().collect_vec();
        let title = format!("\n{} on {}:", self.plain(&name(change)), self.plain(&processor(change)));
        let mut text = match lines.is_empty() {
            true => format!("{title} the code is the same, and its IR or its RUN line is not.\n"),
            false => format!("{title}\n{}", self.block("diff", lines.into_iter())),
        };
        if let Some(shorter) = change.shorter.as_ref().filter(|shorter| !shorter.asm.is_empty()) {
            text += &format!("Shorter:\n{}", self.block("", shorter.asm.iter().cloned()));
        }
        text
    }

    /// Only Markdown has a limit.
    fn room(&self, limit: usize) -> usize {
        if self.is_markdown { limit } else { usize::MAX }
    }

    fn table(&self, changes: &[&Change]) -> (String, usize) {
        let heading = ["function", "processor", "status"].into_iter().chain(Footprint::COLUMNS).chain(["summary"]);
        let size = |row: &Vec<String>| row.iter().map(|cell| self.plain(cell).len() + 3).sum::<usize>() + 2;
        let rows = [heading.map(str::to_owned).collect()].into_iter().chain(changes.iter().map(|change| row(change)));
        let rows = within(&mut self.room(TABLE_ROOM), rows, size);
        (if self.is_markdown { columns::markdown(&rows) } else { columns::aligned(&rows) }, rows.len() - 1)
    }

    /// One line for each reason, from the commonest.
    fn folded(&self, cases: Vec<(String, String)>) -> String {
        let line = |(reason, names): (String, Vec<String>)| {
            let others = if names.len() > 1 { format!(" and {} more", names.len() - 1) } else { String::new() };
            format!("- Not checked, {}{others}: {}\n", self.plain(&names[0]), self.plain(&reason))
        };
        let reasons = cases
            .into_iter()
            .into_group_map()
            .into_iter()
            .sorted_by_key(|(reason, names)| (Reverse(names.len()), reason.clone()));
        let (count, lines) = (reasons.len(), within(&mut self.room(FOLDED_ROOM), reasons.map(line), String::len));
        let rest = (count > lines.len())
            .then(|| format!("- Not checked, for {}.\n", counted(count - lines.len(), "more reason")));
        lines.into_iter().chain(rest).collect()
    }
}

fn totals(comparison: &Comparison) -> String {
    let (changes, unchanged) = (&comparison.changes, comparison.unchanged);
    let with_status = |status| changes.iter().filter(|change| change.new.report.status == status).count();
    let (right, wrong) = (with_status(Status::Proved), with_status(Status::Refuted));
    let differences =
        changes.iter().filter_map(Change::difference).map(|difference| difference.instructions).collect_vec();
    let [longer, shorter] =
        [1, -1].map(|sign| differences.iter().filter(|difference| difference.signum() == sign).count());
    let skipped = comparison.skipped.iter().map(|(file, _)| file).unique().count();
    let skipped =
        if skipped > 0 { format!(" {} not checked in full.", counted(skipped, "file")) } else { String::new() };
    match changes.len() {
        0 => format!("No code changed ({unchanged} compared).{skipped}"),
        all => format!(
            "{right} right, {wrong} wrong, {} not decided; {longer} longer, {shorter} shorter, {:+} instructions in all. {unchanged} unchanged and not checked.{skipped}",
            all - right - wrong,
            differences.iter().sum::<i64>()
        ),
    }
}

impl Comparison {
    pub fn text(&self, is_markdown: bool) -> String {
        let (writer, mut text) = (Writer { is_markdown }, totals(self) + "\n");
        let size = |change: &Change| Reverse(change.difference().map(|difference| difference.instructions.abs()));
        let sorted = self.changes.iter().sorted_by_key(|change| (group(change), size(change)));
        let (unchecked, listed): (Vec<_>, Vec<_>) = sorted.partition(|change| group(change) == Group::Unchecked);
        let reasons = unchecked
            .iter()
            .map(|change| (general(change.new.report.reason.as_deref().unwrap_or_default()), name(change)));
        let folded = writer.folded(
            reasons.chain(self.skipped.iter().map(|(file, reason)| (clipped(reason), clipped(file)))).collect(),
        );
        let (table, rows) = writer.table(&listed);
        text.extend((rows > 0).then(|| format!("\n{table}")));
        text.extend((!folded.is_empty()).then(|| format!("\n{folded}")));
        let diffs = within(
            &mut (writer.room(ROOM) - text.len()),
            listed[..rows].iter().map(|change| writer.diff(change)),
            String::len,
        );
        let rest = (diffs.len() < listed.len()).then(|| {
            let [rows, diffs] =
                [(rows, "row"), (diffs.len(), "diff")].map(|(shown, noun)| counted(listed.len() - shown, noun));
            format!("\nThe last {rows} and {diffs} do not fit in a comment. Without `--markdown`, all are shown.\n")
        });
        text + &diffs.concat() + &rest.unwrap_or_default()
    }
}
