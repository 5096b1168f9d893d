//! Measures the checker: `cargo bench --bench verify [-- libclc lit mutants gfx900 ...]`.
//!
//! Arguments narrow the parts and the processors. Every result that is not the usual one is listed.

mod command;
mod growth;
mod kernels;
mod mutants;
mod oracle;
#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;
use support::{PROCESSORS, chosen, libclc, project};

const PARTS: [&str; 6] = ["libclc", "lit", "mutants", "growth", "kernels", "kernel-mutants"];
/// The processors of the parts that need the kernel corpus.
const KERNEL_PROCESSORS: [&str; 2] = ["gfx942", "gfx1100"];
/// How many mutants each processor gets, of libclc and of the kernels.
const MUTANTS: [usize; 2] = [1000, 250];
const OPEN: &str = " that differ only where the model is open";

fn summarise(title: &str, results: &[Value], usual: Option<&str>) {
    let mut seconds: Vec<_> = results.iter().filter_map(|result| result["seconds"].as_f64()).collect();
    seconds.sort_by(f64::total_cmp);
    let is_decided = |result: &&Value| {
        (result["status"] == "proved" || result["status"] == "refuted") && result["seconds"].as_f64() <= Some(10.0)
    };
    println!(
        "{title}: {}, of the unknown {} bounded; {:.2}% decided within 10 s, median {:.1} ms",
        support::count_statuses(results),
        results.iter().filter(|result| result["bounded"].is_number()).count(),
        100.0 * results.iter().filter(is_decided).count() as f64 / results.len() as f64,
        1000.0 * seconds.get(seconds.len() / 2).unwrap_or(&0.0),
    );
    usual.inspect(|usual| support::list_unless(usual, results));
}

fn runs(part: &str, processor: &str) -> Vec<(String, Vec<Value>)> {
    let (seed, target) =
        (support::position_of(processor), lanesmith_isa::Target::new(processor, "").expect("it is modelled"));
    match part {
        "libclc" => [("SelectionDAG", "-global-isel=0"), ("GlobalISel", "-global-isel")]
            .map(|(name, flag)| {
                (
                    format!(" {name}"),
                    command::verify(&libclc(), &["--mcpu", processor, "--", flag, "-global-isel-abort=0"]),
                )
            })
            .into(),
        "kernels" => vec![(String::new(), kernels::check(&target))],
        "kernel-mutants" => {
            let count = std::env::var("MUTANTS").map_or(2500, |count| count.parse().expect("MUTANTS is a number"));
            vec![(String::new(), kernels::check_mutants(&target, count))]
        }
        "lit" => {
            let results =
                support::lit_tests().into_iter().flat_map(|file| command::verify(&file, &["--mcpu", processor]));
            vec![(String::new(), results.filter(support::is_in_scope).collect())]
        }
        _ => {
            let files = [libclc(), project().join("examples/verify/kernels.ll")];
            let results = files.iter().zip(MUTANTS).map(|(file, count)| mutants::check(file, processor, count, seed));
            let (definite, open): (Vec<_>, Vec<_>) = results.unzip();
            vec![(" that differ".into(), definite.concat()), (OPEN.into(), open.concat())]
        }
    }
}

fn main() {
    if !support::is_measuring() {
        return;
    }
    for part in
        chosen(&PARTS).into_iter().filter(|part| !part.starts_with("kernel") || std::env::var_os("KERNELS").is_some())
    {
        if part == "growth" {
            chosen(&KERNEL_PROCESSORS).into_iter().for_each(growth::measure);
            continue;
        }
        let (mut all, mut open) = (Vec::new(), Vec::new());
        for processor in chosen(&PROCESSORS)
            .into_iter()
            .filter(|name| part != "lit" || ["gfx803", "gfx900", "gfx1100"].contains(name))
            .filter(|name| !part.starts_with("kernel") || KERNEL_PROCESSORS.contains(name))
        {
            for (variant, results) in runs(part, processor) {
                let usual =
                    Some(if part.ends_with("mutants") { "refuted" } else { "proved" }).filter(|_| variant != OPEN);
                summarise(&format!("{part} {processor}{variant}"), &results, usual);
                if variant == OPEN { &mut open } else { &mut all }.extend(results);
            }
        }
        summarise(part, &all, None);
        if !open.is_empty() {
            summarise(&format!("{part}{OPEN}"), &open, None);
        }
    }
}
