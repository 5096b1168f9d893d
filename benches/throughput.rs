//! Candidates per second in the search's inner loop: each SIMD instruction set beside scalar code,
//! and two threads beside one.
//!
//!     cargo bench --bench throughput

use criterion::{Criterion, Throughput as Rate, criterion_group, criterion_main};
use lanesmith_abi::Contract;
use lanesmith_backend::Backend;
use lanesmith_bits::{Lane, Level, Pool, Sampler, Simd, Word};
use lanesmith_isa::{CostModel, Inputs, Meaning, Opcode, Target, Visitor, visit_meanings};
use lanesmith_patterns::Table;
use lanesmith_synth::Throughput;
use std::hint::black_box;

const VALUES: usize = 24;

fn problem(target: &Target) -> Throughput {
    let module = lanesmith_ir::Module::read(&format!("define i32 @f(<{VALUES} x i32> %x) {{ ret i32 0 }}")).unwrap();
    let (function, table) = (module.definitions[0].function.as_ref().unwrap(), Table::shipped(true));
    let (source, words) = (Pool::new(Level::Canonical), Pool::new(Level::Folded));
    let contract = Contract::new(&source, function, target).unwrap();
    Throughput::new(Backend::new(&table, CostModel::Instructions).select(function, &contract, &words).unwrap().frame)
}

/// The best that scalar code does: each meaning inlined into nested loops over ready operands, on one
/// example. Unlike the search, it lays out no tuples and applies no modifiers.
struct Scalar {
    target: Target,
    words: Vec<u64>,
    tried: u64,
}

impl Visitor for Scalar {
    fn visit<M: Meaning>(&mut self) {
        if const { M::ROW.sources.len() < 2 || M::ROW.result.is_none() || lanesmith_kernels::involves_floats(&M::ROW) }
        {
            return;
        }
        let is_narrow = M::ROW.sources.iter().all(|ty| ty.width() <= 32);
        if !is_narrow
            || M::ROW.is_scalar()
            || !Opcode::named(M::NAME).is_some_and(|opcode| opcode.exists_on(&self.target))
        {
            return;
        }
        let source = |index: usize, word: u64| Lane::new(M::ROW.sources.get(index).map_or(32, |ty| ty.width()), word);
        let evaluate = |sources: [Lane; 3]| {
            let (flag, free) = (sources[2].bit(0), Lane::new(64, 0));
            M::of(Inputs { sources, flag, free, clamp: false, parameter: 0, mode: None }).value
        };
        for (&a, &b) in self.words.iter().flat_map(|a| self.words.iter().map(move |b| (a, b))) {
            for &c in &self.words {
                // Hiding the operands keeps the compiler from vectorising the loop, or hoisting its work.
                let sources = [source(0, black_box(a)), source(1, black_box(b)), source(2, c)];
                let result = match M::ROW.is_lanewise() {
                    true => {
                        evaluate(sources.map(|word| word.high(16))).concat(evaluate(sources.map(|word| word.low(16))))
                    }
                    false => evaluate(sources),
                };
                self.tried += 1 + u64::from(result.bits() == 0x1234_5678);
            }
        }
    }
}

fn candidates(criterion: &mut Criterion) {
    let target = Target::new("gfx900", "").unwrap();
    let (problem, mut sampler) = (problem(&target), Sampler::new(0));
    let mut group = criterion.benchmark_group("candidates");
    group.sample_size(20);
    let words: Vec<_> = (0..VALUES).map(|_| sampler.uniform(32) as u64).collect();
    let scalar = || {
        let mut scalar = Scalar { target, words: words.clone(), tried: 0 };
        visit_meanings(&mut scalar);
        scalar.tried
    };
    group.throughput(Rate::Elements(scalar())).bench_function("scalar, 1 thread", |bencher| bencher.iter(scalar));
    group.throughput(Rate::Elements(problem.search(Simd::detect())));
    for (simd, threads) in Simd::available().into_iter().map(|simd| (simd, 1)).chain([(Simd::detect(), 2)]) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let name = format!("{}, {threads} thread{}", simd.name(), if threads == 1 { "" } else { "s" });
        group.bench_function(name, |bencher| bencher.iter(|| pool.install(|| problem.search(simd))));
    }
}

criterion_group!(benches, candidates);
criterion_main!(benches);
