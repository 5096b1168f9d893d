//! `lanesmith table merge`: makes one table of the shards of a job and of other tables, trusting none of them.

use crate::cache::Cache;
use crate::error::DiscoverError;
use crate::job::{Job, StoredOccurrence};
use crate::rules::redundancies;
use crate::shard::Shard;
use crate::target_name::named_target;
use itertools::Itertools;
use lanesmith_files::tables::{table_of, write_table};
use lanesmith_files::{self as files, Content, TextFile};
use lanesmith_patterns::{Expansion, Rule, Table, Union};
use lanesmith_proofs::{Verdict, check_rule};
use lanesmith_report::{Exit, Report, console, for_each_in_order};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub struct Merge<'a> {
    /// Shards and tables, in any order.
    pub files: &'a [PathBuf],
    /// The file to write the table to. It may be one of the tables.
    pub output: Option<&'a Path>,
    pub cache: Option<&'a Path>,
    pub proof_timeout: Duration,
    /// Stamps each case of an expansion that it proves, and reports on all.
    pub prove_expansions: fn(&mut [&mut Expansion], Duration) -> Vec<Report>,
}

pub struct Merged {
    /// `None` if a rule or a discovery was refuted.
    pub table: Option<Table>,
    pub exit: Exit,
}

/// Takes the report on each rule or discovery that is not proved.
type Show<'a> = &'a (dyn Fn(Report) + Sync);

impl Merge<'_> {
    /// Proves every rule and discovery, and hands `show` the report on each that fails.
    pub fn run(&self, show: Show) -> Result<Merged, DiscoverError> {
        self.output.map_or(Ok(()), files::reserve_for_update)?;
        let _lock = self.output.map(files::Lock::on).transpose()?;
        let (mut job, mut table) = self.read()?;
        let of_job = job.as_mut().map_or(Ok(Exit::Done), |job| self.keep_proved(&mut job.occurrences, show))?;
        let mut cases = table.expansions.iter_mut().collect_vec();
        cases.iter_mut().for_each(|case| case.record.proof = None);
        let of_expansions =
            (self.prove_expansions)(&mut cases, self.proof_timeout).into_iter().map(|report| judged(report, show));
        let exit = of_expansions.fold(self.stamp_proved(&mut table.rules, show).max(of_job), Exit::max);
        match exit {
            Exit::Done => {}
            Exit::Undecided => console::note("note: undecided finds are left out, and undecided rules get no stamp"),
            _ => {
                console::note("no table was written, since part of it is refuted");
                return Ok(Merged { table: None, exit });
            }
        }
        let cache = Cache::open(self.cache)?;
        let (from_tables, mut union) = (table.families().count(), Union::of(table));
        let of_job = job.map(|job| job.table(&cache)).transpose()?.unwrap_or_default();
        of_job.families().for_each(|rule| _ = union.add(rule));
        let table = union.into_table();
        // The rules of a job alone keep their order, which they were judged in.
        let mut rules = without_redundant(&table, from_tables);
        if from_tables > 0 {
            rules.sort_by(|a, b| a.record.name.cmp(&b.record.name));
        }
        let table = Table { rules, ..table };
        self.output.map_or(Ok(()), |path| write_table(path, &table))?;
        Ok(Merged { table: Some(table), exit })
    }

    /// The job that the shards make up, if there are any, and the rules of the tables.
    fn read(&self) -> Result<(Option<Job>, Table), DiscoverError> {
        let (mut shards, mut union) = (Vec::new(), Union::default());
        for path in self.files {
            let file = TextFile::read(path, Content::Table)?;
            match Job::read(&file)? {
                Some(_) if self.output.is_some_and(|output| files::is_same_file(output, path)) => {
                    return Err(DiscoverError::OutputIsShard(file.name));
                }
                Some(job) => shards.push((file.name, job)),
                None => {
                    let table = table_of(&file)?;
                    table.families().try_for_each(|rule| add(&mut union, rule, &file.name))?;
                    if let Some(cases) = table.expansion_families().find(|cases| !union.add_expansion(cases)) {
                        return Err(DiscoverError::NameClash { file: file.name, name: cases[0].record.name.clone() });
                    }
                }
            }
        }
        Ok((joined(shards)?, union.into_table()))
    }

    /// Stamps each rule that is proved, and removes the stamps of the others.
    fn stamp_proved(&self, rules: &mut [Rule], show: Show) -> Exit {
        let (mut verdicts, mut exit) = (Vec::new(), Exit::Done);
        let prove = |rule: &Rule| check_rule(rule, Instant::now() + self.proof_timeout);
        for_each_in_order("proving", rules, prove, |verdict| verdicts.push(verdict));
        for (rule, (verdict, failing)) in rules.iter_mut().zip(verdicts) {
            match &verdict {
                Verdict::Proved { assumptions, .. } => rule.stamp(assumptions.iter().copied()),
                _ => rule.record.proof = None,
            }
            let report = Report::of_rule(&rule.record.name, failing.map_or("all", |target| target.name()));
            exit = exit.max(judged(report.with_verdict(verdict), show));
        }
        exit
    }

    /// Keeps only the discoveries that are proved.
    fn keep_proved(&self, occurrences: &mut Vec<StoredOccurrence>, show: Show) -> Result<Exit, DiscoverError> {
        let targets: Vec<_> = occurrences.iter().map(|stored| named_target(&stored.processor)).try_collect()?;
        let (items, mut exits) = (occurrences.iter().zip(targets).collect_vec(), Vec::new());
        for_each_in_order(
            "proving",
            &items,
            |(stored, target)| {
                let verdict = stored.discovery.check(target, self.proof_timeout);
                Report::of_function(&stored.function, target.name()).with_verdict(verdict)
            },
            |report| exits.push(judged(report, show)),
        );
        let mut remaining = exits.iter();
        occurrences.retain(|_| remaining.next() == Some(&Exit::Done));
        Ok(exits.into_iter().max().unwrap_or_default())
    }
}

fn judged(report: Report, show: Show) -> Exit {
    let exit = report.status.exit();
    if exit != Exit::Done {
        show(report);
    }
    exit
}

/// Adds the instances of a rule. It may come twice, and with other predicates. A name that a person chose may not stand
/// for two rules, while a generated rule gets another.
fn add(union: &mut Union, instances: &[Rule], file: &str) -> Result<(), DiscoverError> {
    let (record, known) = (&instances[0].record, union.get(&instances[0].record.name));
    let is_alike = |other: &Rule| {
        (&other.record.source, &other.record.when, &other.record.result)
            == (&record.source, &record.when, &record.result)
    };
    if !record.origin.is_generated() && !known.is_empty() && !known.iter().any(is_alike) {
        return Err(DiscoverError::NameClash { file: file.into(), name: record.name.clone() });
    }
    union.add(instances);
    Ok(())
}

/// Leaves out those of the first `count` rules that add nothing. No rule gives way to an undecided one.
fn without_redundant(table: &Table, count: usize) -> Vec<Rule> {
    let is_proved = |rule: &&Rule| rule.record.proof.is_some();
    let (proved, judged) = (
        table.rules.iter().filter(is_proved).collect_vec(),
        table.families().take(count).flatten().filter(is_proved).count(),
    );
    let (mut verdicts, mut kept) =
        (redundancies(&proved, &Table::shipped(true), &(0..judged).collect_vec()).into_iter(), Vec::new());
    for instances in table.families() {
        let verdicts = instances.iter().map(|rule| is_proved(&rule).then(|| verdicts.next()?)?).collect_vec();
        match verdicts.into_iter().collect::<Option<Vec<_>>>() {
            Some(reasons) => console::note(format!("note: `{}` is left out: {}", instances[0].record.name, reasons[0])),
            None => kept.extend_from_slice(instances),
        }
    }
    kept
}

/// The whole job, if there are any shards. Each shard comes with the name of its file.
fn joined(shards: Vec<(String, Job)>) -> Result<Option<Job>, DiscoverError> {
    let mut shards = shards.into_iter();
    let Some((first, mut whole)) = shards.next() else { return Ok(None) };
    let (count, mut present) = (whole.shard.count, vec![whole.shard]);
    let has = |present: &[Shard], index| present.iter().any(|shard| shard.owns(index));
    for (file, part) in shards {
        if (&part.id, part.shard.count, &part.settings) != (&whole.id, count, &whole.settings) {
            return Err(DiscoverError::DifferentJobs { file, first });
        }
        if !has(&present, part.shard.index) {
            present.push(part.shard);
            whole.corpus.extend(part.corpus);
            whole.occurrences.extend(part.occurrences);
        }
    }
    let missing = (0..count).filter(|&index| !has(&present, index)).map(|index| Shard { index, count }).collect_vec();
    if missing.is_empty() { Ok(Some(whole)) } else { Err(DiscoverError::MissingShards(missing)) }
}
