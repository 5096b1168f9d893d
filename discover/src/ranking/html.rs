//! The ranking as one page that needs no other file.

use super::listing::{Code, flags, llc_code};
use super::row::Row;
use crate::error::DiscoverError;
use crate::target_name::target_name;
use itertools::Itertools;
use lanesmith_isa::Cost;
use lanesmith_llvm::Llc;
use lanesmith_report::Exit;
use lanesmith_report::console::counted;
use maud::{DOCTYPE, Markup, PreEscaped, html};

fn costs(Cost { instructions, cycles, bytes }: Cost) -> String {
    format!("instructions {instructions}, cycles {cycles}, bytes {bytes}")
}

pub(super) fn page(files: &[&str], rows: &[Row], llc: Option<&Llc>) -> Result<String, DiscoverError> {
    let targets = rows.iter().map(|row| row.target).unique().collect_vec();
    let mut of_llc = vec![None; rows.len()];
    for (target, llc) in targets.iter().cartesian_product(llc) {
        let places = rows.iter().positions(|row| row.target == *target).collect_vec();
        let fragments = places.iter().map(|&place| rows[place].ir).collect_vec();
        for (place, code) in places.into_iter().zip(llc_code(llc, &fragments, target)?) {
            of_llc[place] = code.ok().map(|code| (llc.name(), code));
        }
    }
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { "lanesmith discover" }
            style { (PreEscaped(include_str!("page.css"))) }
            h1 { "lanesmith discover " small { (files.join(", ")) } }
            p { (summary(rows)) }
            form {
                label {
                    "Processor "
                    select #processor {
                        option value="" { "all" }
                        @for target in &targets { option { (target_name(target)) } }
                    }
                }
                label { "Text " input #text type="search" placeholder="function, opcode or IR"; }
                span #count role="status" {}
            }
            nav #chart aria-label="The largest savings" {
                @for (row, rank) in rows.iter().zip(1..) { (bar(row, rank, rows[0].score())) }
            }
            main { @for ((row, rank), llc) in rows.iter().zip(1..).zip(&of_llc) { (card(row, rank, llc.as_ref())) } }
            script { (PreEscaped(include_str!("page.js"))) }
        }
    };
    Ok(page.into_string() + "\n")
}

fn summary(rows: &[Row]) -> String {
    let Some(first) = rows.first() else { return "Nothing was found.".into() };
    format!(
        "{} saved against {} by {}. Each counts as often as it occurs.",
        first.amount(rows.iter().map(Row::score).sum::<u64>()),
        first.llc.unwrap_or("lanesmith's backend"),
        counted(rows.len(), "find")
    )
}

fn bar(row: &Row, rank: usize, best_score: u64) -> Markup {
    html! {
        a href={ "#find" (rank) } {
            span { (rank) ". " (row.places[0]) " " small { (row.target.name()) } }
            span { i style={ "width:" (90 * row.score() / best_score.max(1)) "%" } {} (row.score()) }
        }
    }
}

fn column(title: &str, note: &str, text: &str) -> Markup {
    html! { div { h3 { (title) " " small { (note) } } pre { (text) } } }
}

/// The IR, llc's code or else the baseline's, and the discovery, side by side.
fn card(row: &Row, rank: usize, llc: Option<&(String, Code)>) -> Markup {
    let listing = |title, code: &Code| column(title, &costs(code.cost), &code.asm.join("\n"));
    let (rival, rival_code) = llc.map_or((row.llc.unwrap_or("backend"), row.baseline), |(name, code)| (name, code));
    let (processor, is_proved) = (target_name(&row.target), row.exit() == Exit::Done);
    let is_worse = |code: &Code| row.model.rank(code.cost)[0] > row.model.rank(row.found.cost)[0];
    html! {
        article id={ "find" (rank) } data-processor=(processor) {
            header {
                h2 { (rank) ". " (row.places.join(", ")) }
                b { (processor) }
                span { "saves " (row.amount(row.score())) " (" (row.saving) " × " (row.frequency) ")" }
                span class=(if is_proved { "proved" } else { "open" }) { (row.status()) }
                @if let Some((name, code)) = llc.filter(|(_, code)| is_proved && is_worse(code)) {
                    button { "Copy bug report" }
                    textarea hidden readonly { (bug_report(row, name, code)) }
                }
            }
            section {
                (column("IR", "", &row.definition().join("\n")))
                (listing(rival, rival_code))
                (listing("lanesmith", &row.found))
            }
        }
    }
}

/// A report for LLVM's tracker, in Markdown.
fn bug_report(row: &Row, llc: &str, code: &Code) -> String {
    let measure = |code: &Code| row.model.rank(code.cost)[0];
    format!(
        "[AMDGPU] {} on {} where {} would do\n\n```llvm\n{}```\n\n`{llc} {}` gives ({}):\n\n```asm\n{}\n```\n\n\
         This does the same ({}):\n\n```asm\n{}\n```\n\n\
         Found by lanesmith {} and {} in its model of the instruction set. It was not run on a GPU.\n",
        row.amount(measure(code)),
        row.target.name(),
        measure(&row.found),
        row.ir,
        flags(&row.target).join(" "),
        costs(code.cost),
        code.asm.join("\n"),
        costs(row.found.cost),
        row.found.asm.join("\n"),
        env!("CARGO_PKG_VERSION"),
        row.status(),
    )
}
