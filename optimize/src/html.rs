//! The summary as one page that needs no other file.

use crate::row::{Row, total};
use maud::{DOCTYPE, Markup, PreEscaped, html};

pub fn page(file: &str, rows: &[Row]) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { "lanesmith optimize " (file) }
            style { (PreEscaped(include_str!("page.css"))) }
            h1 { "lanesmith optimize " small { (file) } }
            p { (total(rows)) }
            @if rows.len() > 1 {
                nav aria-label="Functions" {
                    @for (index, row) in rows.iter().enumerate() {
                        a href={ "#function" (index) } { (row.function.name) " " small { (row.rewrites().len()) } }
                    }
                }
            }
            main { @for (index, row) in rows.iter().enumerate() { (card(row, index)) } }
        }
    };
    page.into_string() + "\n"
}

fn card(row: &Row, index: usize) -> Markup {
    let costs = row.costs();
    let code = |lines: &[String]| lines.iter().map(|line| line.trim()).collect::<Vec<_>>().join("\n");
    html! {
        article id={ "function" (index) } {
            h2 { (row.heading()) }
            table {
                tr { @for cell in &costs[0] { th scope="col" { (cell) } } }
                @for cells in &costs[1..] {
                    tr { th scope="row" { (cells[0]) } @for cell in &cells[1..] { td { (cell.replace("->", "→")) } } }
                }
            }
            p { (row.registers().replace("->", "→")) }
            @for (rewrite, source) in row.rewrites() {
                section {
                    h3 { (row.caption(rewrite, source)) }
                    pre.before { (code(&rewrite.before)) }
                    pre.after { (code(&rewrite.after)) }
                }
            }
        }
    }
}
