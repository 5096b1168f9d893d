//! Candidates per second. `evaluate` sets scalar code beside each SIMD instruction set, on the same
//! opcodes and operands. `search` is the search's whole inner loop, with each set on one thread and on two.
//!
//!     cargo bench --bench throughput

use criterion::{Criterion, Throughput as Rate, criterion_group, criterion_main};
use lanesmith_abi::Contract;
use lanesmith_backend::Backend;
use lanesmith_bits::{Lane, Level, Pool, Sampler, Simd, Word};
use lanesmith_isa::{CostModel, Form, Inputs, Meaning, Opcode, Target, Visitor, visit_meanings};
use lanesmith_patterns::Table;
use lanesmith_simd::{BLOCK, Operands, Wanted, compute, keep_matching};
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

/// As many operand triples as a batch of the search holds.
const BATCH: usize = 1024;
const TARGET: u32 = 0x1234_5678;

/// Tries the vector integer opcodes on a batch: with SIMD, or with each meaning inlined into a scalar loop.
struct Evaluation<'a> {
    operands: &'a [Vec<u32>; 3],
    simd: Option<Simd>,
    forms: &'a [Option<Form>],
    next: usize,
    results: Vec<u32>,
    tried: u64,
}

impl Visitor for Evaluation<'_> {
    fn visit<M: Meaning>(&mut self) {
        self.next += 1;
        if const { M::ROW.result.is_none() || M::ROW.involves_floats() } {
            return;
        }
        let Some(form) = &self.forms[self.next - 1] else { return };
        self.tried += BATCH as u64;
        let [a, b, c] = self.operands.each_ref().map(|words| &words[..]);
        if let Some(simd) = self.simd {
            let mut alive = [u64::MAX; BATCH / BLOCK];
            compute(simd, form, Wanted::Low, &Operands::narrow([a, b, c]), &mut self.results);
            keep_matching(simd, &self.results, TARGET, u32::MAX, &mut alive);
            black_box(alive);
            return;
        }
        let source =
            |index: usize, word: u32| Lane::new(M::ROW.sources.get(index).map_or(32, |ty| ty.width()), word.into());
        let evaluate = |sources: [Lane; 3]| {
            let (flag, free) = (sources[2].bit(0), Lane::new(64, 0));
            M::of(Inputs { sources, flag, free, clamp: false, parameter: 0, mode: None }).value
        };
        for ((&a, &b), &c) in a.iter().zip(b).zip(c) {
            let sources = [source(0, a), source(1, b), source(2, c)];
            let result = match M::ROW.is_lanewise() {
                true => evaluate(sources.map(|word| word.high(16))).concat(evaluate(sources.map(|word| word.low(16)))),
                false => evaluate(sources),
            };
            // Taking each verdict by itself keeps the compiler from vectorising the loop.
            black_box(result.bits() == u64::from(TARGET));
        }
    }
}

fn candidates(criterion: &mut Criterion) {
    let (target, mut sampler) = (Target::new("gfx900", "").unwrap(), Sampler::new(0));
    let operands: &[Vec<u32>; 3] = &[(); 3].map(|()| (0..BATCH).map(|_| sampler.uniform(32) as u32).collect());
    let mut forms = vec![None; Opcode::all().len()];
    for opcode in Opcode::all().iter().filter(|opcode| opcode.exists_on(&target) && !opcode.row.is_scalar()) {
        forms[opcode.meaning] =
            opcode.row.sources.iter().all(|ty| ty.width() <= 32).then(|| Form::plain(opcode, &target));
    }
    let mut group = criterion.benchmark_group("evaluate");
    for simd in [None].into_iter().chain(Simd::available().into_iter().map(Some)) {
        let evaluate = || {
            let mut evaluation =
                Evaluation { operands, simd, forms: &forms, next: 0, results: vec![0; BATCH], tried: 0 };
            visit_meanings(&mut evaluation);
            evaluation.tried
        };
        group.throughput(Rate::Elements(evaluate()));
        group.bench_function(simd.map_or("scalar", Simd::name), |bencher| bencher.iter(evaluate));
    }
    group.finish();
    let (problem, mut group) = (problem(&target), criterion.benchmark_group("search"));
    group.sample_size(20).throughput(Rate::Elements(problem.search(Simd::detect())));
    for (simd, threads) in itertools::iproduct!(Simd::available(), [1, 2]) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        group.bench_function(format!("{}, threads: {threads}", simd.name()), |bencher| {
            bencher.iter(|| pool.install(|| problem.search(simd)))
        });
    }
}

criterion_group!(benches, candidates);
criterion_main!(benches);
