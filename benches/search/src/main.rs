//! `cargo run --release -p lanesmith-search-bench`

use clap::{Parser, ValueEnum};
use itertools::{Itertools, iproduct};
use lanesmith_isa::Target;
use lanesmith_search_bench::cvc5::Cvc5;
use lanesmith_search_bench::lanesmith::Lanesmith;
use lanesmith_search_bench::planted::{self, Planted};
use lanesmith_search_bench::report::planted::{
    LONGEST_MINIMAL, Trial, compare_with_cvc5, print_found, print_found_by_kind, print_minimal,
};
use lanesmith_search_bench::{Fallible, report::known};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

/// Measure the search, and print the figures as Markdown. Needs opt-22, llc-22 and python3 with pip
#[derive(Parser)]
#[command(after_help = "A short run:\n  --sections planted --lengths 1,2 --count 5 --timeout 1\n\n\
    Exit status: 0 measured; 1 the search made a false claim; 2 the benchmark could not run")]
struct Options {
    /// The sections to run [default: all]
    #[arg(long, value_delimiter = ',')]
    sections: Vec<Section>,
    /// The lengths of the planted programs [default: 1,2,3,4,6,8, and 3,4 for the mixed ones]
    #[arg(long, value_name = "K", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=12))]
    lengths: Vec<u8>,
    /// Planted problems for each length and processor
    #[arg(long, value_name = "N", default_value = "20")]
    count: usize,
    /// How many of those are searched to the end, for the section on minimality
    #[arg(long, value_name = "N", default_value = "6")]
    minimal_count: usize,
    /// How many of those cvc5 gets
    #[arg(long, value_name = "N", default_value = "4")]
    cvc5_count: usize,
    /// The longest planted programs that cvc5 gets
    #[arg(long, value_name = "K", default_value = "2")]
    cvc5_length: u32,
    /// The processors of the planted and Hacker's Delight problems
    #[arg(long, value_name = "CPU", value_delimiter = ',', default_value = "gfx900,gfx1100")]
    mcpu: Vec<String>,
    /// Decides the planted problems. Tune on another, such as 1, so that the default ones stay unseen
    #[arg(long, value_name = "N", default_value = "8117")]
    seed: u64,
    /// Seconds for each problem, for lanesmith and for cvc5
    #[arg(long, value_name = "S", default_value = "10", value_parser = seconds)]
    timeout: Duration,
    /// Seconds for each problem of examples/quantised/
    #[arg(long, value_name = "S", default_value = "60", value_parser = seconds)]
    quantised_timeout: Duration,
    /// Measure this program instead of building one
    #[arg(long, value_name = "PATH")]
    lanesmith: Option<PathBuf>,
    /// Only write the planted problems, as DIR/k<K>.<CPU>.ll. With `--sections mixed`, write the mixed ones
    #[arg(long, value_name = "DIR")]
    write: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    /// How many planted problems are found, and how soon
    Planted,
    /// The same for planted programs that are scalar, 64-bit or float, or have two results
    Mixed,
    /// How many short results are proved minimal
    Minimal,
    /// The planted problems, also given to cvc5
    Cvc5,
    /// examples/mission/at-most.tsv
    Mission,
    /// examples/missed/
    Missed,
    /// examples/quantised/
    Quantised,
    /// examples/hackers-delight.ll
    Delight,
}

#[derive(Clone, Copy, PartialEq)]
enum Generator {
    Vector,
    Mixed,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| *seconds > 0.0 && *seconds < 1e9);
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds above 0")
}

impl Options {
    fn wants(&self, section: Section) -> bool {
        self.sections.is_empty() || self.sections.contains(&section)
    }

    fn lengths(&self, generator: Generator) -> &[u8] {
        match generator {
            _ if !self.lengths.is_empty() => &self.lengths,
            Generator::Vector => &[1, 2, 3, 4, 6, 8],
            Generator::Mixed => &[3, 4],
        }
    }

    fn draw(&self, generator: Generator, length: u8, mcpu: &str) -> Fallible<Vec<Planted>> {
        let problems = if generator == Generator::Mixed { planted::mixed_problems } else { planted::problems };
        problems(&Target::new(mcpu, "")?, length.into(), self.count, self.seed)
    }

    fn write_problems(&self, folder: &Path) -> Fallible<()> {
        let generator = if self.sections == [Section::Mixed] { Generator::Mixed } else { Generator::Vector };
        std::fs::create_dir_all(folder)?;
        for (&length, mcpu) in iproduct!(self.lengths(generator), &self.mcpu) {
            let module = planted::module(&self.draw(generator, length, mcpu)?);
            std::fs::write(folder.join(format!("k{length}.{mcpu}.ll")), module)?;
        }
        Ok(())
    }

    /// Runs the section on mixed problems, and gives the false claims that the search made.
    fn measure_mixed(&self, lanesmith: &Lanesmith) -> Fallible<Vec<String>> {
        let lists = iproduct!(self.lengths(Generator::Mixed), &self.mcpu);
        let problems: Vec<_> =
            lists.map(|(&length, mcpu)| self.draw(Generator::Mixed, length, mcpu)).flatten_ok().try_collect()?;
        let trials: Vec<_> = problems.iter().map(|problem| Trial::until_found(problem, lanesmith)).try_collect()?;
        print_found_by_kind(&trials);
        Ok(trials.iter().filter_map(Trial::false_claim).collect())
    }

    /// Runs the sections on planted problems, and gives the false claims that the search made.
    fn measure_planted(&self, lanesmith: &Lanesmith) -> Fallible<Vec<String>> {
        let cvc5 = self.wants(Section::Cvc5).then(Cvc5::install).transpose()?;
        let (mut stopped, mut complete, mut rivalled) = (Vec::new(), Vec::new(), Vec::new());
        let shares = |length: u8| {
            let wanted = [
                (self.wants(Section::Planted), self.count),
                (self.wants(Section::Minimal) && u32::from(length) <= LONGEST_MINIMAL, self.minimal_count),
                (cvc5.is_some() && u32::from(length) <= self.cvc5_length, self.cvc5_count),
            ];
            wanted.map(|(is_wanted, count)| if is_wanted { count.min(self.count) } else { 0 })
        };
        let lists =
            iproduct!(self.lengths(Generator::Vector), &self.mcpu).filter(|(length, _)| shares(**length) != [0; 3]);
        let lists = lists.map(|(&length, mcpu)| Ok((self.draw(Generator::Vector, length, mcpu)?, shares(length))));
        let lists = lists.collect::<Fallible<Vec<_>>>()?;
        for (problems, [found, minimal, rival]) in &lists {
            let trials = problems[..*found.max(rival)].iter().map(|problem| Trial::until_found(problem, lanesmith));
            let trials = trials.collect::<Fallible<Vec<_>>>()?;
            rivalled.extend_from_slice(&trials[..*rival]);
            stopped.extend(trials);
            for problem in &problems[..*minimal] {
                complete.push(Trial::to_the_end(problem, lanesmith)?);
            }
        }
        if self.wants(Section::Planted) {
            print_found(&stopped);
        }
        if self.wants(Section::Minimal) {
            print_minimal(&complete);
        }
        if let Some(cvc5) = cvc5 {
            compare_with_cvc5(&rivalled, &cvc5, self.timeout)?;
        }
        Ok(stopped.iter().chain(&complete).filter_map(Trial::false_claim).collect())
    }

    fn run(&self) -> Fallible<ExitCode> {
        if let Some(folder) = &self.write {
            return self.write_problems(folder).map(|()| ExitCode::SUCCESS);
        }
        let lanesmith = Lanesmith::new(self.lanesmith.clone(), self.timeout)?;
        println!(
            "# The search\n\n{} s a problem on {} cores. Planted with seed {}: {} for each K on each of {}.",
            self.timeout.as_secs_f64(),
            std::thread::available_parallelism()?,
            self.seed,
            self.count,
            self.mcpu.join(", ")
        );
        let mut false_claims = self.measure_planted(&lanesmith)?;
        if self.wants(Section::Mixed) {
            false_claims.extend(self.measure_mixed(&lanesmith)?);
        }
        if self.wants(Section::Mission) {
            known::mission(&lanesmith)?;
        }
        if self.wants(Section::Missed) {
            known::missed_by_llc(&lanesmith)?;
        }
        if self.wants(Section::Quantised) {
            known::quantised(&lanesmith.with_timeout(self.quantised_timeout))?;
        }
        if self.wants(Section::Delight) {
            known::hackers_delight(&lanesmith, &self.mcpu)?;
        }
        if false_claims.is_empty() {
            return Ok(ExitCode::SUCCESS);
        }
        println!("\n## FALSE CLAIMS\n\n- {}", false_claims.join("\n- "));
        eprintln!("error: the search made {} false claims", false_claims.len());
        Ok(ExitCode::FAILURE)
    }
}

fn main() -> ExitCode {
    Options::parse().run().unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}
