//! `compile --llc`: llc, the peephole pass and the backend on one module.

use crate::check::Check;
use crate::error::CompileError;
use crate::mix::Mixer;
use crate::row::Row;
use itertools::Itertools;
use lanesmith_backend::{Platform, assembler_comment};
use lanesmith_files::TextFile;
use lanesmith_ir::{Definition, Module};
use lanesmith_llvm::{AssemblyError, AssemblyText, Invocation, Llc, TargetChoice, TargetChoiceError, WholeModule};
use lanesmith_optimize::{Input, Optimized};
use lanesmith_peephole::Optimizer;
use lanesmith_report::{Report, Status, console};
use lanesmith_verify::ModuleProver;
use std::path::Path;
use std::time::Duration;

/// llc is taken to hang after this long.
const MAX_LLC_TIME: Duration = Duration::from_secs(3600);

pub struct WithLlc<'a, 't> {
    /// `None` stands for `$LLC`, or else the newest on the PATH.
    pub program: Option<&'a Path>,
    pub optimizer: &'a Optimizer<'t>,
    pub target: &'a TargetChoice,
    /// All functions, if it is empty.
    pub functions: &'a [String],
    pub check: Check,
}

pub struct Mixed {
    /// `None` if a function is refuted or missing.
    pub text: Option<String>,
    /// In the order of the module.
    pub rows: Vec<Row>,
}

impl WithLlc<'_, '_> {
    pub fn run(&self, source: &TextFile, module: &Module) -> Result<Mixed, CompileError> {
        let is_whole = self.functions.is_empty();
        let chosen =
            if is_whole { module.definitions.iter().collect() } else { source.select(module, self.functions)? };
        let mcpu = self.processor(module, &chosen)?;
        let input = WholeModule::new(module, (!is_whole).then_some(&chosen[..]), &mcpu);
        // IR that was made for another target is taken as if it named none.
        let named = self.target.mtriple.as_deref().or(module.triple.as_deref());
        let triple = named.filter(|triple| triple.starts_with("amdgcn")).unwrap_or(input.default_triple());
        let mut choice = TargetChoice { mcpu: Some(mcpu.clone()), mtriple: Some(triple.into()), ..self.target.clone() };
        let subjects = chosen.iter().map(|&definition| Ok((definition, choice.resolve(Some(definition))?)));
        let subjects: Vec<_> = subjects.collect::<Result<_, TargetChoiceError>>()?;
        let flags = Invocation::new(choice.clone(), &[]).llc_flags(triple);
        let text = self.run_llc(source, &input.text(&source.text), &flags)?;
        let assembly = match input.wave_size_feature(&choice) {
            Ok(feature) => {
                choice.mattr.extend(feature);
                self.optimized(TextFile::new("llc's output", text.clone()), &choice).map_err(|error| error.to_string())
            }
            Err(error) => Err(error.to_string()),
        };
        let assembly = match assembly {
            Ok(assembly) => assembly,
            Err(reason) => {
                let rows = chosen.iter().map(|definition| self.untouched(definition, &mcpu, &reason)).collect();
                return Ok(Mixed { text: Some(text), rows });
            }
        };
        let mut platform = Platform::of(module);
        platform.triple = Some(triple);
        let (backend, prover) = (self.optimizer.backend, ModuleProver::new(module));
        let mixer = Mixer { backend, check: self.check, prover, platform, assembly: &assembly };
        let (text, target, rows) = mixer.run(&subjects);
        let is_complete = rows.iter().all(|row| !row.spoils_file);
        Ok(Mixed { text: is_complete.then(|| format!("{}{text}", assembler_comment(triple, &target))), rows })
    }

    fn processor(&self, module: &Module, chosen: &[&Definition]) -> Result<String, CompileError> {
        let mut declared = chosen.iter().filter_map(|definition| definition.processor.clone()).unique();
        match (self.target.mcpu.clone(), declared.next().or(module.processor.clone()), declared.next()) {
            (Some(asked), ..) | (None, Some(asked), None) => Ok(asked),
            (None, Some(one), Some(other)) => Err(CompileError::TwoProcessors(one, other)),
            (None, None, _) => Err(TargetChoiceError::NoProcessor.into()),
        }
    }

    fn run_llc(&self, source: &TextFile, input: &str, flags: &[String]) -> Result<String, CompileError> {
        let in_users_file = |message: &str| message.replace("<stdin>", &source.name);
        let [output, warnings] = Llc::find(self.program, MAX_LLC_TIME)?
            .run(&input, 1, flags)?
            .map_err(|complaint| CompileError::Rejected(in_users_file(&complaint.to_string())))?;
        warnings.lines().for_each(|line| console::note(console::harmless(&in_users_file(line))));
        Ok(output)
    }

    /// llc's text stays as it is if the assembler rejects it.
    fn optimized(&self, text: TextFile, target: &TargetChoice) -> Result<AssemblyText, AssemblyError> {
        let folder = Path::new(".");
        let optimized = Input::open(&text, folder, target)
            .and_then(|input| input.optimize_checked(self.optimizer, &input.functions()));
        let optimized = optimized.inspect_err(|error| console::note(format!("note: nothing was optimized: {error}")));
        let new = optimized.ok().and_then(Optimized::into_text).unwrap_or(text.text);
        AssemblyText::new(TextFile::new(text.name, new), folder, target)
    }

    /// The row of a function in a text that only llc understands.
    fn untouched(&self, definition: &Definition, mcpu: &str, reason: &str) -> Row {
        let mut report = Report::of_function(&definition.name, mcpu);
        report.status = Status::Compiled;
        let report = self.check.unsupported(reason).into_iter().fold(report, Report::with_verdict);
        Row::new(report, false, Some(format!("llc's text can be neither optimized nor checked: {reason}")))
    }
}
