//! Rules as one SMT-LIB script, in which each query says its rule's name and then stands alone.

use lanesmith_patterns::Rule;
use lanesmith_proofs::rule_queries;
use lanesmith_report::for_each_in_order;
use std::time::{Duration, Instant};

pub fn script(rules: &[&Rule]) -> String {
    let mut script = String::from("; A rule holds if all its queries are unsat.\n");
    for_each_in_order("exporting", rules, |rule| queries(rule), |text| script += &text);
    script
}

fn queries(rule: &Rule) -> String {
    let name = rule.record.name.escape_default().to_string().replace('"', "\"\"");
    let written = |query: lanesmith_proofs::Query| {
        let mut processors: Vec<_> = query.targets.iter().map(|target| target.name()).collect();
        processors.sort_unstable();
        processors.dedup();
        let (processors, text) = (processors.join(" "), query.text);
        format!("\n; on {processors}\n(set-logic QF_BV)\n(echo \"{name}\")\n{text}(check-sat)\n(reset)\n")
    };
    rule_queries(rule, Instant::now() + Duration::from_secs(60)).into_iter().map(written).collect()
}
