//! The sections of the report, each printed as Markdown as soon as it is measured.

pub mod known;
pub mod planted;

use itertools::Itertools;

fn print_table<const N: usize>(title: &str, header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    println!("\n## {title}\n\n| {} |\n|{}", header.join(" | "), "---|".repeat(N));
    for row in rows {
        println!("| {} |", row.iter().map(|cell| cell.replace('|', "\\|")).join(" | "));
    }
}

fn print_list(title: &str, items: impl IntoIterator<Item = String>) {
    let items = items.into_iter().join(", ");
    println!("\n{title}: {}.", if items.is_empty() { "none" } else { &items });
}

fn share(part: usize, whole: usize) -> String {
    // The share is rounded down, so that it never seems to reach a goal that it misses.
    (100 * part).checked_div(whole).map_or("-".into(), |percent| format!("{part} of {whole} ({percent}%)"))
}

fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let sorted = values.into_iter().sorted_by(f64::total_cmp).collect_vec();
    Some((sorted.get(sorted.len() / 2)? + sorted[(sorted.len() - 1) / 2]) / 2.0)
}

fn seconds(value: Option<f64>) -> String {
    value.map_or("-".into(), |seconds| format!("{seconds:.3} s"))
}
