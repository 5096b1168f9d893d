//! `lanesmith table export`.

use super::rules::Rules;
use anyhow::{Result, anyhow};
use lanesmith_backend::Backend;
use lanesmith_files::{self as files, TextFile};
use lanesmith_isa::CostModel;
use lanesmith_llvm::{ExportStatus, Exporter, Llc, LlvmTree, PatternOptions};
use lanesmith_patterns::{Rule, Table};
use lanesmith_proofs::Verdict;
use lanesmith_report::console;
use lanesmith_report::{Exit, Report};
use lanesmith_verify::smt2;
use lanesmith_verify::stamps;
use std::path::PathBuf;
use std::time::Duration;

/// A kernel of the user's modules may keep llc busy for this long.
const LLC_TIME_LIMIT: Duration = Duration::from_secs(60);
/// With more rules than this, the reasons are left to `--json`.
const MAX_NOTES: usize = 20;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// GCNPat records for the rules on which llc is longer
    Tablegen,
    /// The same as changes to LLVM for `git am`, each with a test and a message
    Patch,
    /// Each rule's instructions as a machine function, after its IR
    Mir,
    /// A test with CHECK lines for our code
    Lit,
    /// SMT-LIB queries that are all unsatisfiable if the rules hold
    Smt2,
}

/// Write rules in a form that other tools read
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lanesmith table export mine.ron --format tablegen -o Mine.td
  lanesmith table export --format patch --llvm-source llvm-project --module kernels.ll --top 10 -o best.patch
  lanesmith table export --format lit --mcpu gfx900 --rule bfi_from_masked_merge
  lanesmith table export --format smt2 -o rules.smt2 && cvc5 rules.smt2")]
pub struct Export {
    #[command(flatten)]
    rules: Rules,
    /// What to write
    #[arg(long)]
    format: Format,
    /// Write it here instead of to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The llc that TableGen patterns are for [default: $LLC, else the newest on the PATH]
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<PathBuf>,
    /// Take the names of records from this LLVM tree, and check the patterns in it with llvm-tblgen
    #[arg(long, value_name = "DIR")]
    llvm_source: Option<PathBuf>,
    /// The llvm-tblgen for that tree [default: $LLVM_TBLGEN, else the one beside llc]
    #[arg(long, value_name = "PROGRAM", requires = "llvm_source")]
    tblgen: Option<PathBuf>,
    /// Rank the patterns by what they save on this LLVM IR; takes several files
    #[arg(long, value_name = "FILE", num_args = 1..)]
    module: Vec<PathBuf>,
    /// Also write the patterns that make a function of those modules longer
    #[arg(long, requires = "module")]
    keep_longer: bool,
    /// Write only the patterns of the N best rules
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// With smt2, also write the queries of rules that lanesmith does not prove, for a second opinion
    #[arg(long)]
    allow_unproved: bool,
}

impl Export {
    pub fn run(&self) -> Result<Exit> {
        if self.allow_unproved && !matches!(self.format, Format::Smt2) {
            return Err(anyhow!("--allow-unproved is only for --format smt2, whose queries claim nothing"));
        }
        let is_for_patterns = self.llvm_source.is_some() || !self.module.is_empty() || self.top.is_some();
        if is_for_patterns && !matches!(self.format, Format::Tablegen | Format::Patch) {
            return Err(anyhow!("--llvm-source, --module and --top are only for --format tablegen and --format patch"));
        }
        let output = self.output.as_ref().filter(|path| !files::is_standard_output(path));
        files::reserve(output)?;
        let tables = self.rules.tables()?;
        let mut rules: Vec<_> =
            self.rules.chosen(&tables)?.into_iter().map(|(table, index)| tables[table].rules[index].clone()).collect();
        let is_wanted = self.rules.expansion_filter(self.rules.target.assumptions())?;
        for cases in tables.iter().flat_map(Table::expansion_families).filter(|_| !self.rules.is_whole_built_in()) {
            if cases.iter().any(&is_wanted) {
                console::note(format!("rule `{}` is not exported: it is an expansion", cases[0].record.name));
            }
        }
        let failures = if self.allow_unproved { Vec::new() } else { self.unproved(&mut rules) };
        let rules: Vec<_> = rules.iter().collect();
        let mut export = self.export(&rules, &tables)?;
        for (index, report) in &failures {
            let objection = stamps::objection(report);
            console::note(format!("rule `{}` is not exported: {objection}", rules[*index].record.name));
            export.statuses[*index] = ExportStatus::Inexpressible(objection);
        }
        match output {
            Some(path) if !failures.is_empty() && failures.len() == rules.len() && files::has_content(path) => {
                console::note(format!("{} was not written, since no rule is proved", path.display()));
            }
            Some(path) => files::write_atomically(path, &export.text)?,
            None if self.rules.json => {}
            None => console::print(&export.text),
        }
        self.report(&rules, &export);
        Ok(failures.iter().map(|(_, report)| report.status.exit()).max().unwrap_or_default())
    }

    /// The rules that are not proved under the assumptions that are on. They lose their stamps.
    fn unproved(&self, rules: &mut [Rule]) -> Vec<(usize, Report)> {
        let (mut failures, allowed) = (stamps::renew(rules).failures, self.rules.target.assumptions());
        for (index, rule) in rules.iter_mut().enumerate() {
            let missing = rule.assumptions() - allowed;
            if !missing.is_empty() && rule.record.proof.take().is_some() {
                let verdict = Verdict::Unknown(format!("its proof assumes {missing}, which is off"));
                failures.push((index, Report::of_rule(&rule.record.name, "any processor").with_verdict(verdict)));
            }
        }
        failures
    }

    fn export(&self, rules: &[&Rule], tables: &[Table]) -> Result<lanesmith_llvm::Export> {
        if matches!(self.format, Format::Smt2) {
            let wanted: Vec<_> =
                rules.iter().copied().filter(|rule| self.allow_unproved || rule.record.proof.is_some()).collect();
            return Ok(lanesmith_llvm::Export {
                text: smt2::script(&wanted),
                statuses: vec![ExportStatus::Exported; rules.len()],
                ..Default::default()
            });
        }
        // The backend gets the table that `compile --table` would use.
        let mut added: Vec<_> =
            tables.iter().filter(|_| !self.rules.files.is_empty()).flat_map(|table| table.rules.clone()).collect();
        stamps::renew(&mut added);
        let mut table = Table::shipped(self.rules.base_only);
        table.rules.extend(added.into_iter().filter(|rule| rule.record.proof.is_some()));
        let backend = Backend::new(&table, CostModel::Cycles);
        let target = self.rules.target.mcpu.as_ref().and_then(|_| self.rules.target.choice().resolve(None).ok()?.ok());
        let exporter = Exporter { backend: &backend, target };
        match self.format {
            Format::Mir => Ok(exporter.mir(rules)),
            Format::Lit => Ok(exporter.lit(rules)),
            _ => self.patterns(&exporter, rules),
        }
    }

    fn patterns(&self, exporter: &Exporter, rules: &[&Rule]) -> Result<lanesmith_llvm::Export> {
        let llc = &Llc::find(self.llc.as_deref(), LLC_TIME_LIMIT)?;
        let modules = TextFile::read_modules(&self.module)?
            .iter()
            .map(|file| Ok((file.name.clone(), file.module()?)))
            .collect::<Result<Vec<_>>>()?;
        let tree = self
            .llvm_source
            .as_deref()
            .map(|folder| LlvmTree::open(folder, self.tblgen.as_deref(), llc))
            .transpose()?;
        let (keeps_longer, as_patches) = (self.keep_longer, matches!(self.format, Format::Patch));
        let options =
            PatternOptions { llc, tree: tree.as_ref(), modules: &modules, keeps_longer, top: self.top, as_patches };
        Ok(exporter.tablegen(rules, &options)?)
    }

    fn report(&self, rules: &[&Rule], export: &lanesmith_llvm::Export) {
        let statuses = &export.statuses;
        for (index, (rule, status)) in rules.iter().zip(statuses).enumerate() {
            let (name, reason) = match status {
                ExportStatus::Exported => ("exported", None),
                ExportStatus::AlreadyInLlc => ("left_out", Some("llc already gets it")),
                ExportStatus::LeftOut(reason) => ("left_out", Some(reason.as_str())),
                ExportStatus::Inexpressible(reason) => ("unsupported", Some(reason.as_str())),
            };
            let mut object = serde_json::json!({ "rule": rule.record.name, "status": name });
            reason.inspect(|reason| object["reason"] = (*reason).into());
            if let Some(standing) = export.standings.get(&index) {
                object["rank"] = standing.rank.into();
                object["saves"] = standing.saves.into();
                object["global_isel"] = standing.global_isel.as_deref().unwrap_or("imported").into();
            }
            // A patch has no place for the rules that it lacks.
            match reason.filter(|_| matches!(self.format, Format::Patch) && rules.len() <= MAX_NOTES) {
                _ if self.rules.json => console::print(&format!("{object}\n")),
                Some(reason) => console::note(format!("rule `{}` has no patch: {reason}", rule.record.name)),
                None => {}
            }
        }
        let count = |wanted: ExportStatus| statuses.iter().filter(|status| **status == wanted).count();
        let (exported, known) = (count(ExportStatus::Exported), count(ExportStatus::AlreadyInLlc));
        if exported < rules.len() {
            let rest = rules.len() - exported - known;
            console::note(format!(
                "{exported} exported, {known} left out as llc gets them, {rest} listed with a reason"
            ));
        }
    }
}
