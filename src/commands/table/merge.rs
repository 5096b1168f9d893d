//! `lanesmith table merge`.

use crate::job::{Found, Job, named_target, open_cache};
use crate::options::seconds;
use anyhow::{Result, anyhow};
use lanesmith_files::tables::{table_of, write_table};
use lanesmith_files::{self as files, Content, TextFile};
use lanesmith_patterns::{Record, Rule, Table};
use lanesmith_proofs::{Verdict, check_rule};
use lanesmith_report::console;
use lanesmith_report::for_each_in_order;
use lanesmith_report::{Exit, Report};
use lanesmith_synth::redundancies;
use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Make one table of the shards of a job, or of other tables, proving all that they hold
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanesmith table merge shard-*.ron -o mine.ron")]
pub struct Merge {
    /// Shards of `discover --emit` or `table regen`, and tables
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Write the table here instead of to standard output
    #[arg(short, long, value_name = "T.ron")]
    output: Option<PathBuf>,
    /// Keep finished work here, and reuse it
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
    /// Seconds for each proof
    #[arg(long, value_name = "S", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// Print one JSON object for each rule or find that is not proved
    #[arg(long)]
    json: bool,
}

impl Merge {
    pub fn run(&self) -> Result<Exit> {
        let output = self.output.as_ref();
        // The output may be one of the tables, whose rules it keeps.
        output.map_or(Ok(()), |path| files::reserve_for_update(path))?;
        let _lock = output.map(|path| files::Lock::on(path)).transpose()?;
        let (mut shards, mut union) = (Vec::new(), Union::default());
        for path in &self.files {
            let file = TextFile::read(path, Content::Table)?;
            match Job::read(&file)? {
                Some(_) if output.is_some_and(|output| files::is_same_file(output, path)) => {
                    return Err(anyhow!("cannot write {}: it is also an input", file.name));
                }
                Some(job) => shards.push((file.name, job)),
                None => table_of(&file)?.rules.into_iter().try_for_each(|rule| union.add(rule, &file.name))?,
            }
        }
        let mut job = joined(shards)?;
        let of_finds = job.as_mut().map_or(Ok(Exit::Done), |job| self.prove_finds(&mut job.finds))?;
        let exit = self.prove_rules(&mut union.rules).max(of_finds);
        match exit {
            Exit::Done => {}
            Exit::Undecided => console::note("note: undecided finds are left out, and undecided rules get no stamp"),
            _ => {
                console::note("no table was written, since part of it is refuted");
                return Ok(exit);
            }
        }
        let cache = open_cache(self.cache.as_deref())?;
        let (undecided, proved): (Vec<_>, Vec<_>) =
            (0..union.rules.len()).partition(|&index| union.rules[index].record.proof.is_none());
        for rule in job.map(|job| job.table(&cache)).transpose()?.unwrap_or_default().rules {
            union.add(rule, "the shards")?;
        }
        // A rule must not give way to one that is not proved.
        let undecided: Vec<_> = undecided.iter().rev().map(|&index| union.rules.remove(index)).collect();
        let (mut rules, asked) = (union.rules, Vec::from_iter(0..proved.len()));
        let mut verdicts = redundancies(&rules.iter().collect::<Vec<_>>(), &Table::shipped(true), &asked).into_iter();
        rules.retain(|rule| {
            verdicts
                .next()
                .flatten()
                .inspect(|why| console::note(format!("note: `{}` is left out: {why}", rule.record.name)))
                .is_none()
        });
        rules.extend(undecided);
        rules.sort_by(|a, b| a.record.name.cmp(&b.record.name));
        match output {
            Some(path) => write_table(path, &Table { rules })?,
            None => console::print_file(&Table { rules }.write()),
        }
        Ok(exit)
    }

    fn judged(&self, report: Report, verdict: Verdict) -> Exit {
        let report = report.with_verdict(verdict);
        match report.status.exit() {
            Exit::Done => {}
            // Standard output is about to take the table.
            Exit::Undecided if self.output.is_none() => console::note(report.summary()),
            _ => report.print(self.json),
        }
        report.status.exit()
    }

    fn prove_rules(&self, rules: &mut [Rule]) -> Exit {
        let (mut verdicts, mut exit) = (Vec::new(), Exit::Done);
        for_each_in_order(
            "proving",
            rules,
            |rule| check_rule(rule, Instant::now() + self.timeout),
            |own| verdicts.push(own),
        );
        for (rule, (verdict, failing)) in rules.iter_mut().zip(verdicts) {
            match &verdict {
                Verdict::Proved { assumptions, .. } => rule.stamp(assumptions.iter().copied()),
                _ => rule.record.proof = None,
            }
            exit = exit
                .max(self.judged(Report::of_rule(&rule.record.name, failing.map_or("all", |own| own.name())), verdict));
        }
        exit
    }

    /// Keeps only those that are proved.
    fn prove_finds(&self, finds: &mut Vec<Found>) -> Result<Exit> {
        let items: Vec<_> =
            finds.iter().map(|found| Ok((found, named_target(&found.processor)?))).collect::<Result<_>>()?;
        let mut exits = Vec::new();
        for_each_in_order(
            "proving",
            &items,
            |(found, target)| {
                (Report::of_function(&found.function, target.name()), found.find.check(target, self.timeout))
            },
            |(report, verdict)| exits.push(self.judged(report, verdict)),
        );
        let mut each = exits.iter();
        finds.retain(|_| each.next() == Some(&Exit::Done));
        Ok(exits.into_iter().max().unwrap_or_default())
    }
}

/// The rules of several tables.
#[derive(Default)]
struct Union {
    rules: Vec<Rule>,
    positions: HashMap<String, usize>,
}

impl Union {
    /// The same rule may come twice, but a name may not mean two things.
    fn add(&mut self, rule: Rule, file: &str) -> Result<()> {
        let (meaning, name) =
            (|record: &Record| (record.source.clone(), record.when.clone(), record.result.clone()), &rule.record.name);
        match self.positions.get(name).map(|&position| &self.rules[position].record) {
            None => {
                self.positions.insert(name.clone(), self.rules.len());
                self.rules.push(rule);
            }
            Some(earlier) if meaning(earlier) != meaning(&rule.record) => {
                return Err(anyhow!("{file}: an earlier file has another rule called `{name}`"));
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

/// The whole job, if there are any shards.
fn joined(shards: Vec<(String, Job)>) -> Result<Option<Job>> {
    let mut shards = shards.into_iter();
    let Some((first, mut whole)) = shards.next() else { return Ok(None) };
    let (count, mut present) = (whole.shard.count, vec![whole.shard]);
    for (name, part) in shards {
        if (&part.id, part.shard.count, &part.settings) != (&whole.id, count, &whole.settings) {
            let cause = "their inputs, options, number of shards or lanesmith differ";
            return Err(anyhow!("{name} and {first} are not shards of one job: {cause}"));
        }
        if !present.iter().any(|own| own.owns(part.shard.index)) {
            present.push(part.shard);
            whole.corpus.extend(part.corpus);
            whole.finds.extend(part.finds);
        }
    }
    let has = |index| present.iter().any(|own| own.index == index);
    let name = |index| match index {
        0 => format!("0/{count} (or {count}/{count}, if they count from 1)"),
        _ => format!("{index}/{count}"),
    };
    let missing: Vec<_> = (0..count).filter(|&index| !has(index) && (index > 0 || !has(count))).map(name).collect();
    match &missing[..] {
        [] => Ok(Some(whole)),
        [one] => Err(anyhow!("shard {one} is missing")),
        many => Err(anyhow!("{} shards are missing: {:.2000}", many.len(), many.join(", "))),
    }
}
