//! `lanesmith table merge`.

use crate::console;
use crate::failure::{Failure, Fallible};
use crate::files::{self, Content, TextFile};
use crate::job::{Found, Job, named_target, open_cache};
use crate::options::seconds;
use crate::progress::for_each_in_order;
use crate::report::{Exit, Report};
use crate::tables::{table_of, write_table};
use lanesmith_patterns::{Record, Rule, Table};
use lanesmith_proofs::{Verdict, check_rule};
use lanesmith_synth::redundancies;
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
    pub fn run(&self) -> Fallible<Exit> {
        let output = self.output.as_ref().filter(|path| path.as_os_str() != "-");
        files::reserve(output)?;
        // The output may be one of the inputs.
        let _lock = output.map(|path| files::Lock::on(path)).transpose()?;
        let (mut shards, mut rules) = (Vec::new(), Vec::new());
        for path in &self.files {
            let file = TextFile::read(path, Content::Ron)?;
            match Job::read(&file)? {
                Some(job) => shards.push((file.name, job)),
                None => table_of(&file)?.rules.into_iter().try_for_each(|rule| add(&mut rules, rule, &file.name))?,
            }
        }
        let job = joined(shards)?;
        let exit = self.prove_rules(&mut rules).max(self.prove_finds(job.as_ref().map_or(&[], |job| &job.finds))?);
        if exit != Exit::Done {
            console::note("no table was written, since not all of it is proved");
            return Ok(exit);
        }
        let (cache, given) = (open_cache(self.cache.as_deref())?, rules.len());
        for rule in job.map(|job| job.table(&cache)).transpose()?.unwrap_or_default().rules {
            add(&mut rules, rule, "the shards")?;
        }
        let verdicts =
            redundancies(&rules.iter().collect::<Vec<_>>(), &Table::shipped(true), &Vec::from_iter(0..given));
        let mut verdicts = verdicts.into_iter();
        rules.retain(|rule| {
            verdicts
                .next()
                .flatten()
                .inspect(|why| console::note(format!("note: `{}` is left out: {why}", rule.record.name)))
                .is_none()
        });
        rules.sort_by(|a, b| a.record.name.cmp(&b.record.name));
        match output {
            Some(path) => write_table(path, &Table { rules })?,
            None => console::print(&Table { rules }.write()),
        }
        Ok(Exit::Done)
    }

    fn judged(&self, report: Report, verdict: Verdict) -> Exit {
        let report = report.with_verdict(verdict);
        if report.status.exit() != Exit::Done {
            report.print(self.json);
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
            if let Verdict::Proved { assumptions, .. } = &verdict {
                rule.stamp(assumptions.iter().copied());
            }
            exit = exit
                .max(self.judged(Report::of_rule(&rule.record.name, failing.map_or("all", |own| own.name())), verdict));
        }
        exit
    }

    fn prove_finds(&self, finds: &[Found]) -> Fallible<Exit> {
        let items: Vec<_> =
            finds.iter().map(|own| Ok((own, named_target(&own.processor)?))).collect::<Fallible<_>>()?;
        let mut exit = Exit::Done;
        for_each_in_order(
            "proving",
            &items,
            |(own, target)| (Report::of_function(&own.function, target.name()), own.find.check(target, self.timeout)),
            |(report, verdict)| exit = exit.max(self.judged(report, verdict)),
        );
        Ok(exit)
    }
}

/// The same rule may come twice, but a name may not mean two things.
fn add(rules: &mut Vec<Rule>, rule: Rule, file: &str) -> Fallible<()> {
    let meaning = |own: &Record| (own.source.clone(), own.when.clone(), own.result.clone());
    match rules.iter().find(|own| own.record.name == rule.record.name) {
        None => rules.push(rule),
        Some(own) if meaning(&own.record) != meaning(&rule.record) => {
            return Err(Failure::new(format!(
                "{file}: an earlier file has another rule called `{}`",
                rule.record.name
            )));
        }
        Some(own) if own.record.predicates == rule.record.predicates => {}
        Some(_) => {
            let name = format!(
                "{}_{}",
                rule.record.name,
                rule.record.predicates.join("_").replace('|', "_").replace('!', "no_")
            );
            return add(rules, Rule::new(Record { name, ..rule.record }).expect("it was read before"), file);
        }
    }
    Ok(())
}

/// The whole job, if there are any shards.
fn joined(shards: Vec<(String, Job)>) -> Fallible<Option<Job>> {
    let mut shards = shards.into_iter();
    let Some((first, mut whole)) = shards.next() else { return Ok(None) };
    let (count, mut present) = (whole.shard.count, vec![whole.shard]);
    for (name, part) in shards {
        if (&part.id, part.shard.count, &part.settings) != (&whole.id, count, &whole.settings) {
            let cause = "their inputs, options, number of shards or lanesmith differ";
            return Err(Failure::new(format!("{name} and {first} are not shards of one job: {cause}")));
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
        [one] => Err(Failure::new(format!("shard {one} is missing"))),
        many => Err(Failure::new(format!("{} shards are missing: {:.2000}", many.len(), many.join(", ")))),
    }
}
