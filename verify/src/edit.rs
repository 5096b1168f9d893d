//! `verify OLD.s --asm NEW.s`: a row for each function of two files of assembly.

use crate::VerifyError;
use crate::assembly::statements;
use lanesmith_asm::{SourcePlace, Violation};
use lanesmith_equivalence::{Comparison, Judgement};
use lanesmith_isa::{Cost, suggestion};
use lanesmith_llvm::Assembly;
use lanesmith_proofs::Verdict;
use lanesmith_report::{Report, console, for_each_in_order};
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

/// The most inherited faults that are shown for one function.
const MAX_NOTES: usize = 8;

pub struct Edit<'a> {
    /// The old file and the new.
    pub files: [&'a Assembly; 2],
    /// For each function.
    pub timeout: Duration,
}

pub struct EditRow {
    pub report: Report,
    notes: Vec<String>,
}

impl EditRow {
    pub fn print(&self, json: bool) {
        self.report.print(json);
        self.notes.iter().filter(|_| !json).for_each(|note| console::show(&format!("  note: {note}")));
    }
}

fn is_proved(judgement: &Judgement) -> bool {
    matches!(judgement.verdict, Verdict::Proved { .. })
}

impl Edit<'_> {
    /// The rows of the named functions, or of all: first those of the old file, and then those that were added.
    pub fn check(&self, wanted: &[String]) -> Result<Vec<EditRow>, VerifyError> {
        let [old, new] = self.files;
        let comparison =
            Comparison::new(&old.file, &new.file).with_places(|side, line| self.files[side].place(line).to_string());
        let [mut kept, mut added] = [0, 1].map(|side| Vec::from_iter(comparison.functions(side)));
        if let Some((_, file)) = [&kept, &added].iter().zip(self.files).find(|(functions, _)| functions.is_empty()) {
            return Err(VerifyError::NoInstruction(file.name.clone()));
        }
        let old_names: BTreeSet<_> = kept.iter().map(|&(_, name)| name).collect();
        added.retain(|(_, name)| !old_names.contains(name));
        let wanted: BTreeSet<_> = wanted.iter().map(|name| name.trim_start_matches('@')).collect();
        if let Some(&name) =
            wanted.iter().find(|&name| !old_names.contains(name) && added.iter().all(|(_, added)| added != name))
        {
            let hint = suggestion(name, old_names);
            return Err(VerifyError::MissingLabel { file: old.name.clone(), name: name.into(), hint });
        }
        for functions in [&mut kept, &mut added] {
            functions.retain(|(_, name)| wanted.is_empty() || wanted.contains(name));
        }
        let judged = self.judge(&comparison, kept.iter().map(|&(index, _)| index).collect());
        let row = |&(index, name): &(usize, &str)| self.row(&comparison, index, name, &judged[&index]);
        let added_row = |&(index, name): &(usize, &str)| {
            let verdict = Verdict::Unknown("the old file has no such function".into());
            EditRow { report: self.report(name, 1, index).with_verdict(verdict), notes: Vec::new() }
        };
        Ok(kept.iter().map(row).chain(added.iter().map(added_row)).collect())
    }

    /// The verdicts on these functions and on all that they may call. A proof stands only if those of the callees do.
    fn judge(&self, comparison: &Comparison, mut indices: Vec<usize>) -> BTreeMap<usize, (Judgement, Duration)> {
        let mut callers: BTreeMap<_, _> = indices.iter().map(|&index| (index, Vec::new())).collect();
        let mut next = 0;
        while let Some(&caller) = indices.get(next) {
            for callee in comparison.callees(caller) {
                indices.extend((!callers.contains_key(&callee)).then_some(callee));
                callers.entry(callee).or_default().push(caller);
            }
            next += 1;
        }
        let check = |&index: &usize| {
            let start = Instant::now();
            (index, (comparison.check(index, true, start + self.timeout), start.elapsed()))
        };
        let mut judged = BTreeMap::new();
        for_each_in_order("verifying", &indices, check, |entry| judged.extend([entry]));
        let mut failed = Vec::from_iter(indices.into_iter().filter(|index| !is_proved(&judged[index].0)));
        while let Some(callee) = failed.pop() {
            let name = self.files[0].file.functions[callee].name.as_deref().unwrap_or_default();
            for &caller in &callers[&callee] {
                if let Some((judgement, _)) = judged.get_mut(&caller).filter(|(judgement, _)| is_proved(judgement)) {
                    judgement.verdict = Verdict::Unknown(format!("it may run `{name}`, which is not proved"));
                    failed.push(caller);
                }
            }
        }
        judged
    }

    fn report(&self, name: &str, side: usize, index: usize) -> Report {
        let target = &self.files[side].file.functions[index].target;
        let report = Report::of_function(name, target.name());
        if side == 1 { report.with_code(&statements(&self.files[1].file, index), target) } else { report }
    }

    /// `line 7`, where that says it all.
    fn brief(&self, place: &SourcePlace) -> String {
        let is_plain = place.line > 0 && place.file == self.files[1].name && place.invoked_from.is_empty();
        if is_plain { format!("line {}", place.line) } else { place.to_string() }
    }

    fn row(
        &self,
        comparison: &Comparison,
        index: usize,
        name: &str,
        (judgement, time): &(Judgement, Duration),
    ) -> EditRow {
        let ([old, new], Judgement { verdict, line, inherited }) = (self.files, judgement);
        let report = comparison
            .partner(index)
            .map_or_else(|| self.report(name, 0, index), |partner| self.report(name, 1, partner));
        let place = line.map(|line| new.place(line));
        let mut report = report
            .with_verdict(verdict.clone())
            .at_line(place.as_ref().map(|place| place.line).filter(|&line| line > 0));
        if let (Some(place), Verdict::Faulty { reason, .. } | Verdict::Unknown(reason) | Verdict::Unsupported(reason)) =
            (&place, verdict)
        {
            report.reason = Some(format!("{}: {reason}", self.brief(place)));
        }
        report.seconds = time.as_secs_f64();
        report.add_field("start", Cost::of(&statements(&old.file, index), &old.file.functions[index].target));
        let note = |fault: &Violation| {
            format!("{}, as in the old code: {}", self.brief(&new.place(fault.line)), comparison.describe(fault))
        };
        let mut notes: Vec<_> = inherited.iter().take(MAX_NOTES).map(note).collect();
        notes.extend(
            (inherited.len() > MAX_NOTES)
                .then(|| format!("`lanesmith lint` shows {} more", inherited.len() - MAX_NOTES)),
        );
        if !notes.is_empty() {
            report.add_field("notes", &notes);
        }
        EditRow { report, notes }
    }
}
