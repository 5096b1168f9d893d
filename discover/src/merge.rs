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
use lanesmith_patterns::{Record, Rule, Table};
use lanesmith_proofs::{Verdict, check_rule};
use lanesmith_report::{Exit, Report, console, for_each_in_order};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub struct Merge<'a> {
    /// Shards and tables, in any order.
    pub files: &'a [PathBuf],
    /// The file to write the table to. It may be one of the tables.
    pub output: Option<&'a Path>,
    pub cache: Option<&'a Path>,
    pub proof_timeout: Duration,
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
        let (mut job, mut union) = self.read()?;
        let of_job = job.as_mut().map_or(Ok(Exit::Done), |job| self.keep_proved(&mut job.occurrences, show))?;
        let exit = self.stamp_proved(&mut union.rules, show).max(of_job);
        match exit {
            Exit::Done => {}
            Exit::Undecided => console::note("note: undecided finds are left out, and undecided rules get no stamp"),
            _ => {
                console::note("no table was written, since part of it is refuted");
                return Ok(Merged { table: None, exit });
            }
        }
        let cache = Cache::open(self.cache)?;
        let proved_from_tables = union.rules.iter().filter(|rule| rule.record.proof.is_some()).count();
        for rule in job.map(|job| job.table(&cache)).transpose()?.unwrap_or_default().rules {
            union.add(rule, "the shards")?;
        }
        // Undecided rules are set aside, since no rule may give way to one.
        let (mut rules, undecided): (Vec<_>, Vec<_>) =
            union.rules.into_iter().partition(|rule| rule.record.proof.is_some());
        let asked = (0..proved_from_tables).collect_vec();
        let mut verdicts = redundancies(&rules.iter().collect_vec(), &Table::shipped(true), &asked).into_iter();
        rules.retain(|rule| {
            let note = |why: &_| console::note(format!("note: `{}` is left out: {why}", rule.record.name));
            verdicts.next().flatten().inspect(note).is_none()
        });
        rules.extend(undecided);
        rules.sort_by(|a, b| a.record.name.cmp(&b.record.name));
        let table = Table { rules };
        self.output.map_or(Ok(()), |path| write_table(path, &table))?;
        Ok(Merged { table: Some(table), exit })
    }

    /// The job that the shards make up, if there are any, and the rules of the tables.
    fn read(&self) -> Result<(Option<Job>, Union), DiscoverError> {
        let (mut shards, mut union) = (Vec::new(), Union::default());
        for path in self.files {
            let file = TextFile::read(path, Content::Table)?;
            match Job::read(&file)? {
                Some(_) if self.output.is_some_and(|output| files::is_same_file(output, path)) => {
                    return Err(DiscoverError::OutputIsShard(file.name));
                }
                Some(job) => shards.push((file.name, job)),
                None => table_of(&file)?.rules.into_iter().try_for_each(|rule| union.add(rule, &file.name))?,
            }
        }
        Ok((joined(shards)?, union))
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

/// The rules of several tables.
#[derive(Default)]
struct Union {
    rules: Vec<Rule>,
    positions: HashMap<String, usize>,
}

impl Union {
    /// A rule may come twice, but one name may not stand for two rules. A copy with other predicates gets a longer name.
    fn add(&mut self, rule: Rule, file: &str) -> Result<(), DiscoverError> {
        let (meaning, name) =
            (|record: &Record| (record.source.clone(), record.when.clone(), record.result.clone()), &rule.record.name);
        match self.positions.get(name).map(|&position| &self.rules[position].record) {
            None => {
                self.positions.insert(name.clone(), self.rules.len());
                self.rules.push(rule);
            }
            Some(earlier) if meaning(earlier) != meaning(&rule.record) => {
                return Err(DiscoverError::NameClash { file: file.into(), name: name.clone() });
            }
            Some(earlier) if earlier.predicates == rule.record.predicates => {}
            Some(_) => {
                let name = format!("{name}_{}", rule.record.predicates.join("_").replace('|', "_").replace('!', "no_"));
                return self.add(Rule::new(Record { name, ..rule.record }).expect("it was read before"), file);
            }
        }
        Ok(())
    }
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
