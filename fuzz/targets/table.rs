#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| lanesmith_fuzz::table(text));
