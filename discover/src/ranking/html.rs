//! The ranking as one page that needs no other file.

use super::listing::{Code, flags, llc_code};
use super::row::{Rival, Row};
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

pub(super) fn page(files: &[String], rows: &[Row], llc: Option<&Llc>) -> Result<String, DiscoverError> {
    let processors = rows.iter().map(processor).unique().collect_vec();
    let mut of_llc = vec![None; rows.len()];
    let fragments = rows.iter().enumerate().filter(|(_, row)| row.sites.is_empty());
    let fragments = fragments.filter_map(|(place, row)| Some((row.target, (place, row.ir.as_deref()?))));
    for ((target, fragments), llc) in fragments.into_group_map().iter().cartesian_product(llc) {
        let (places, texts): (Vec<_>, Vec<_>) = fragments.iter().copied().unzip();
        for (place, code) in places.into_iter().zip(llc_code(llc, &texts, target)?) {
            of_llc[place] = code.ok().map(|code| (llc.name(), code));
        }
    }
    for (row, of_llc) in rows.iter().zip(&mut of_llc).filter(|(row, _)| !row.sites.is_empty()) {
        *of_llc = matches!(row.rival, Rival::Llc(_)).then(|| (row.rival.name().into(), row.baseline.clone()));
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
                        @for processor in &processors { option { (processor) } }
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

/// A kernel's target has modes from its descriptor, which the user did not choose.
fn processor(row: &Row) -> String {
    if row.sites.is_empty() { target_name(&row.target) } else { row.target.name().into() }
}

fn summary(rows: &[Row]) -> String {
    let Some(first) = rows.first() else { return "Nothing was found.".into() };
    let rival = |rival: &Rival| match rival {
        Rival::Backend => "lanesmith's backend".into(),
        Rival::Llc(name) => name.clone(),
        Rival::Assembly => "the assembly".into(),
    };
    format!(
        "{} saved against {} by {}. Each counts as often as it occurs{}.",
        first.amount(rows.iter().map(Row::score).sum::<u64>()),
        rows.iter().map(|row| &row.rival).unique().map(rival).join(" and "),
        counted(rows.len(), "find"),
        if rows.iter().all(|row| row.weight() == u64::from(row.frequency)) { "" } else { ", and more in loops" }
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
    let (rival, rival_code) = llc.map_or((row.rival.name(), &row.baseline), |(name, code)| (name, code));
    let (processor, is_proved) = (processor(row), row.exit() == Exit::Done);
    let is_worse = |code: &Code| row.model.rank(code.cost)[0] > row.model.rank(row.found.cost)[0];
    html! {
        article id={ "find" (rank) } data-processor=(processor) {
            header {
                h2 { (rank) ". " (row.places.join(", ")) }
                b { (processor) }
                span { "saves " (row.amount(row.score())) " (" (row.saving) " × " (row.weight()) ")" }
                span class=(if is_proved { "proved" } else { "open" }) { (row.status()) }
                @if let Some((name, code)) = llc.filter(|(_, code)| is_proved && is_worse(code)) {
                    button { "Copy bug report" }
                    textarea hidden readonly { (bug_report(row, name, code)) }
                }
            }
            section {
                @if !row.sites.is_empty() {
                    (column("Places", &row.rule().unwrap_or_default(), &row.site_lines().join("\n")))
                }
                @if row.ir.is_some() { (column("IR", "", &row.definition().join("\n"))) }
                (listing(rival, rival_code))
                (listing("lanesmith", &row.found))
            }
        }
    }
}

/// A report for LLVM's tracker, in Markdown.
fn bug_report(row: &Row, llc: &str, code: &Code) -> String {
    let measure = |code: &Code| row.model.rank(code.cost)[0];
    let subject = match row.sites.is_empty() {
        true => format!("```llvm\n{}```", row.ir.as_deref().unwrap_or_default()),
        false => format!("```text\n{}\n```", row.site_lines().join("\n")),
    };
    format!(
        "[AMDGPU] {} on {} where {} would do\n\n{subject}\n\n`{llc} {}` gives ({}):\n\n```asm\n{}\n```\n\n\
         This does the same ({}):\n\n```asm\n{}\n```\n\n\
         Found by lanesmith {} and {} in its model of the instruction set. It was not run on a GPU.\n",
        row.amount(measure(code)),
        row.target.name(),
        measure(&row.found),
        flags(&row.target).join(" "),
        costs(code.cost),
        code.asm.join("\n"),
        costs(row.found.cost),
        row.found.asm.join("\n"),
        env!("CARGO_PKG_VERSION"),
        row.status(),
    )
}
