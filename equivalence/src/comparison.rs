//! The verdict on each function of two files.
//!
//! A function is proved if its surroundings are the same, lint finds no new fault in it, and `prove` shows the same
//! events and registers. A call is one event, so the callee needs a verdict of its own.

use crate::faults::{Faults, Inspection};
use crate::lemma::Lemmas;
use crate::mismatch::Suspect;
use crate::objection::Objection;
use crate::offsets::{after_preloading, only_loads_before};
use crate::product::prove;
use crate::replay::Replay;
use crate::surroundings::{Pair, Surroundings};
use lanesmith_asm::{AssemblyFile, Image, Violation};
use lanesmith_lint::Linter;
use lanesmith_proofs::{Counterexample, Method, Verdict};
use std::sync::OnceLock;
use std::time::Instant;

type Places<'f> = Box<dyn Fn(usize, u32) -> String + Send + Sync + 'f>;

/// The facts of two whole files. Their functions can then be checked apart, on any thread.
pub struct Comparison<'f> {
    surroundings: Surroundings<'f>,
    lemmas: Lemmas,
    linters: [OnceLock<Linter<'f>>; 2],
    images: OnceLock<Option<[Image; 2]>>,
    place: Places<'f>,
}

/// The result for one function.
pub struct Judgement {
    pub verdict: Verdict,
    /// Unless it is proved: the line of the new file at which the check failed, if there is one.
    pub line: Option<u32>,
    /// The faults of the new function that the old one has too.
    pub inherited: Vec<Violation>,
}

impl<'f> Comparison<'f> {
    pub fn new(old: &'f AssemblyFile, new: &'f AssemblyFile) -> Self {
        let (lemmas, linters, images) = Default::default();
        let place = Box::new(|side, line| format!("{} line {line}", ["old", "new"][side]));
        Self { surroundings: Surroundings::new([old, new]), lemmas, linters, images, place }
    }

    /// Reasons and counterexamples then show a line of the old file, 0, or of the new, 1, as `place` does.
    pub fn with_places(self, place: impl Fn(usize, u32) -> String + Send + Sync + 'f) -> Self {
        Self { place: Box::new(place), ..self }
    }

    /// The index and the name of each function with code in the old file, 0, or in the new, 1.
    pub fn functions(&self, side: usize) -> impl Iterator<Item = (usize, &'f str)> {
        let inventory = &self.surroundings.inventories[side];
        (0..inventory.file.functions.len())
            .filter(|&index| inventory.has_code(index))
            .map(|index| (index, inventory.name(index)))
    }

    /// The index in the new file of the function with this index in the old.
    pub fn partner(&self, index: usize) -> Option<usize> {
        let [old, new] = &self.surroundings.inventories;
        new.index_of(old.name(index)).filter(|&partner| new.has_code(partner) == old.has_code(index))
    }

    /// The functions of the old file that this one may run, as far as the text shows.
    pub fn callees(&self, index: usize) -> Vec<usize> {
        let old = &self.surroundings.inventories[0];
        let tabled = old.calls(index).then(|| old.tabled_functions());
        let mut callees: Vec<_> = old.callees(index).chain(tabled.into_iter().flatten()).collect();
        callees.sort_unstable();
        callees.dedup();
        callees
    }

    fn linter(&self, side: usize) -> &Linter<'f> {
        // A linter is made on all threads, so the cell must not be locked meanwhile.
        self.linters[side].get().unwrap_or_else(|| {
            let linter = Linter::new(self.surroundings.inventories[side].file);
            self.linters[side].get_or_init(|| linter)
        })
    }

    /// Checks the function with this index in the old file against the one of its name in the new. With
    /// `seeks_refutation`, both are run where the proof fails, and the faults of unchanged code are looked for too.
    pub fn check(&self, index: usize, seeks_refutation: bool, deadline: Instant) -> Judgement {
        let Some(partner) = self.partner(index) else {
            let verdict = Verdict::Unknown("the new file has no such function".into());
            return Judgement { verdict, line: None, inherited: Vec::new() };
        };
        let pair = Pair::new(&self.surroundings, [index, partner]);
        let compared = pair.compare(&|side| self.linter(side).highest_registers(pair.indices[side]));
        let needs_lint = seeks_refutation || compared.is_ok() && !pair.lints_alike();
        let Faults { made, inherited } =
            if needs_lint && pair.has_same_target() { self.faults(&pair) } else { Faults::default() };
        let doubt = match made.map(|fault| (fault.is_certain, fault.line, self.describe(&fault))) {
            Some((true, line, reason)) => {
                return Judgement { verdict: Verdict::Faulty { line, reason }, line: Some(line), inherited };
            }
            doubt => doubt.map(|(_, line, reason)| Objection::new([None, Some(line)], reason)),
        };
        // The runs get the last quarter of the time, if the proof takes the rest.
        let spared =
            if seeks_refutation { deadline.saturating_duration_since(Instant::now()) / 4 } else { Default::default() };
        let mut suspects = Vec::new();
        let proved = compared
            .and_then(|()| doubt.map_or(Ok(()), Err))
            .and_then(|()| self.prove(&pair, deadline - spared, &mut suspects));
        let (verdict, line) = match proved {
            Ok(verdict) => (verdict, None),
            Err(objection) => match seeks_refutation.then(|| self.refute(&pair, &suspects, deadline)).flatten() {
                Some((example, line)) => (Verdict::Refuted(example), Some(line)),
                None => (self.undecided(&objection), objection.lines[1]),
            },
        };
        Judgement { verdict, line, inherited }
    }

    fn faults(&self, pair: &Pair) -> Faults {
        let original = Some(pair.functions[0].lines);
        let inspection = Inspection {
            functions: pair.functions.each_ref(),
            lint: &|side, depth| self.linter(side).check_edited(pair.indices[side], original, depth).faults,
            alignments: pair.alignments(),
            has_same_code: pair.has_same_code,
            has_same_sizes: pair.has_same_sizes(),
        };
        inspection.faults()
    }

    /// A fault of the new file in one sentence, with its other line and its mend.
    pub fn describe(&self, Violation { message, earlier, mend, .. }: &Violation) -> String {
        let other = earlier.map(|line| format!(" ({})", (self.place)(1, line)));
        let advice = mend.as_ref().map(|mend| format!("; it needs `{}`", mend.instruction.replace('\n', "`, `")));
        format!("{message}{}{}", other.unwrap_or_default(), advice.unwrap_or_default())
    }

    fn prove(&self, pair: &Pair, deadline: Instant, suspects: &mut Vec<Suspect>) -> Result<Verdict, Objection> {
        if pair.has_same_code {
            return Ok(Verdict::Proved { method: Method::Rewrite, assumptions: Default::default() });
        }
        let mut prove = |[old, new]: [&_; 2]| {
            prove(old, new, &self.lemmas, deadline).map_err(|mismatch| {
                suspects.clone_from(&mismatch.suspects);
                Objection::from(&mismatch)
            })
        };
        let mut method = prove(pair.functions.each_ref())?;
        if pair.functions[0].context.has_second_entry {
            let [Some(old), Some(new)] = pair.functions.each_ref().map(after_preloading) else {
                let reason = "a kernel with preloaded arguments that has no line 256 bytes past its label";
                return Err(Objection::unsupported(1, pair.functions[1].first_line, reason));
            };
            if !only_loads_before(&pair.functions[0], &old) || !only_loads_before(&pair.functions[1], &new) {
                method = method.max(prove([&old, &new])?);
            }
        }
        Ok(Verdict::Proved { method, assumptions: Default::default() })
    }

    fn refute(&self, pair: &Pair, suspects: &[Suspect], deadline: Instant) -> Option<(Counterexample, u32)> {
        // Both must be given the same arguments in the same places.
        let is_fair =
            pair.has_same_target() && pair.has_same_sizes() && self.surroundings.has_same_metadata(pair.name());
        if !is_fair || pair.runs_alike() {
            return None;
        }
        let [old, new] = &self.surroundings.inventories;
        let images = self.images.get_or_init(|| Some([Image::load(old.file).ok()?, Image::load(new.file).ok()?]));
        let replay = Replay {
            name: pair.name(),
            images: images.as_ref()?.each_ref(),
            files: [old.file, new.file],
            functions: pair.functions.each_ref(),
            trusts_data: !old.has_addresses_in_data() && !new.has_addresses_in_data(),
            place: &self.place,
        };
        replay.search(suspects, deadline)
    }

    fn undecided(&self, Objection { lines, reason, is_unsupported }: &Objection) -> Verdict {
        let reason = match *lines {
            [Some(line), Some(_)] => format!("{reason} (against {})", (self.place)(0, line)),
            [Some(line), None] => format!("{reason} ({})", (self.place)(0, line)),
            [None, _] => reason.clone(),
        };
        if *is_unsupported { Verdict::Unsupported(reason) } else { Verdict::Unknown(reason) }
    }
}
