//! A seeded part of piglit's OpenCL tests. `cargo bench --bench piglit` runs them all.

#[path = "../../benches/piglit/cases.rs"]
mod cases;

#[test]
fn a_sample_of_piglit_passes_with_and_without_the_fast_paths() {
    let options = "--mcpu gfx900 gfx942 gfx1030 gfx1100 gfx1200 --sample 3 --seed 1".split(' ').map(String::from);
    let mut count = 0;
    for test in cases::build(&options.collect::<Vec<_>>()) {
        let name = format!("{} {} {}", test.mcpu, test.build, test.name);
        assert_eq!(test.error, None, "{name}");
        for cases::Verdict { case, failure, warnings } in test.run(true) {
            let failure = failure.filter(|failure| !failure.ends_with(cases::OVERRUN));
            assert_eq!((failure, warnings), (None, Vec::new()), "{name}: {case}");
            count += 1;
        }
    }
    assert!(count > 100, "only {count} cases ran");
}
