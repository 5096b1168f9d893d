//! The ranking as one page that needs no other file.

use super::listing::{Code, Llc, flags};
use super::row::Row;
use crate::html::escaped;
use crate::job::target_name;
use anyhow::Result;
use lanesmith_isa::Cost;
use lanesmith_report::Exit;
use lanesmith_report::console::counted;

fn costs(Cost { instructions, cycles, bytes }: Cost) -> String {
    format!("instructions {instructions}, cycles {cycles}, bytes {bytes}")
}

pub fn page(files: &[&str], rows: &[Row], llc: Option<&Llc>) -> Result<String> {
    let (mut targets, mut of_llc) = (Vec::new(), vec![None; rows.len()]);
    rows.iter().for_each(|row| targets.extend(Some(row.target).filter(|own| !targets.contains(own))));
    for (target, llc) in targets.iter().filter_map(|target| Some((target, llc?))) {
        let (places, own): (Vec<_>, Vec<_>) = rows
            .iter()
            .enumerate()
            .filter(|(_, row)| row.target == *target)
            .map(|(place, row)| (place, row.ir))
            .unzip();
        for (place, code) in places.into_iter().zip(llc.compile(&own, target)?) {
            of_llc[place] = code.ok().map(|code| (llc.name.as_str(), code));
        }
    }
    let summary = rows.first().map_or("Nothing was found.".into(), |first| {
        let (total, against) = (rows.iter().map(Row::score).sum::<u64>(), first.llc.unwrap_or("lanesmith's backend"));
        format!(
            "{} saved against {against} by {}. Each counts as often as it occurs.",
            first.amount(total),
            counted(rows.len(), "find")
        )
    });
    let parts = [
        escaped(&files.join(", ")),
        escaped(&summary),
        targets.iter().map(|target| format!("<option>{}</option>", escaped(&target_name(target)))).collect(),
        rows.iter().zip(1..).map(|(row, rank)| bar(row, rank, rows[0].score())).collect(),
        rows.iter().zip(1..).zip(&of_llc).map(|((row, rank), llc)| card(row, rank, llc.as_ref())).collect(),
        String::new(),
    ];
    Ok(include_str!("page.html")
        .split("<!--part-->")
        .zip(parts)
        .map(|(fixed, part)| fixed.to_owned() + &part)
        .collect())
}

fn bar(row: &Row, rank: usize, most: u64) -> String {
    let (score, name, processor) = (row.score(), escaped(&row.places[0]), row.target.name());
    format!(
        "<a href=\"#find{rank}\"><span>{rank}. {name} <small>{processor}</small></span>\
         <span><i style=\"width:{}%\"></i>{score}</span></a>\n",
        90 * score / most.max(1)
    )
}

fn card(row: &Row, rank: usize, llc: Option<&(&str, Code)>) -> String {
    let column = |title: &str, note: &str, text: &str| {
        format!("<div><h3>{} <small>{note}</small></h3><pre>{}</pre></div>", escaped(title), escaped(text))
    };
    let code = |title, code: &Code| column(title, &costs(code.cost), &code.asm.join("\n"));
    let (name, other) = llc.map_or((row.llc.unwrap_or("backend"), row.baseline), |(name, code)| (name, code));
    let is_worse = |code: &Code| row.model.rank(code.cost)[0] > row.model.rank(row.ours.cost)[0];
    let report = llc.filter(|(_, code)| is_worse(code) && row.exit() == Exit::Done).map(|(name, code)| {
        format!(
            "<button>Copy bug report</button><textarea hidden readonly>{}</textarea>",
            escaped(&bug_report(row, name, code))
        )
    });
    let definition: Vec<_> = row.ir.lines().filter(|line| !line.starts_with("declare")).collect();
    format!(
        "<article id=\"find{rank}\" data-processor=\"{processor}\"><header><h2>{rank}. {}</h2><b>{processor}</b>\
         <span>saves {} ({} &times; {})</span><span class=\"{}\">{}</span>{}</header><section>{}{}{}</section></article>\n",
        escaped(&row.places.join(", ")),
        row.amount(row.score()),
        row.saving,
        row.frequency,
        if row.exit() == Exit::Done { "proved" } else { "open" },
        escaped(&row.status()),
        report.unwrap_or_default(),
        column("IR", "", &definition.join("\n")),
        code(name, other),
        code("lanesmith", &row.ours),
        processor = escaped(&target_name(&row.target)),
    )
}

/// In Markdown, for LLVM's tracker.
fn bug_report(row: &Row, llc: &str, code: &Code) -> String {
    let measure = |code: &Code| row.model.rank(code.cost)[0];
    format!(
        "[AMDGPU] {} on {} where {} would do\n\n```llvm\n{}```\n\n`{llc} {}` gives ({}):\n\n```asm\n{}\n```\n\n\
         This does the same ({}):\n\n```asm\n{}\n```\n\n\
         Found by lanesmith {} and {} in its model of the instruction set. It was not run on a GPU.\n",
        row.amount(measure(code)),
        row.target.name(),
        measure(&row.ours),
        row.ir,
        flags(&row.target).join(" "),
        costs(code.cost),
        code.asm.join("\n"),
        costs(row.ours.cost),
        row.ours.asm.join("\n"),
        env!("CARGO_PKG_VERSION"),
        row.status(),
    )
}
