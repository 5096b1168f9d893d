//! No output replaces an input, another output or better content, and no command runs unasked.

use crate::regen::with_recipe;
use crate::support::{Folder, masked_merge};

const TABLE: &str = include_str!("../fixtures/table-v1.ron");
const SYNTH: &str = "synth f.ll --mcpu gfx900 --base-only --budget 20000000 --stop-at 1";
const DISCOVER: &str = "lanesmith discover f.ll --mcpu gfx900 --limit 0";
const BRANCHING: &str = "define void @g() {\n br label %next\nnext:\n ret void\n}\n";

fn folder() -> Folder {
    let folder = with_recipe();
    folder.write("f.ll", masked_merge(0x1234));
    folder.write("t.ron", TABLE);
    folder
}

#[test]
fn an_output_that_is_an_input_or_another_output_is_refused_under_any_name() {
    let folder = folder();
    folder.shell("ln -s f.ll soft; ln f.ll hard; ln -s . here; ln -s new dangling").says(0, "");
    folder.write("s.ron", include_str!("../fixtures/shard-v1.ron"));
    let contents = || ["f.ll", "t.ron", "s.ron", "recipe.ron", "input.ll"].map(|name| folder.read(name));
    let before = contents();
    for (command, role) in [
        ("compile f.ll --mcpu gfx900 -o f.ll", "an input"),
        ("compile f.ll --mcpu gfx900 -o soft", "an input"),
        ("compile hard --mcpu gfx900 -o here/f.ll", "an input"),
        ("compile - --mcpu gfx900 -o f.ll <f.ll", "an input"),
        ("compile f.ll --mcpu gfx900 --table t.ron -o t.ron", "an input"),
        ("explain f.ll --mcpu gfx900 --html f.ll", "an input"),
        ("discover f.ll --mcpu gfx900 --html soft", "an input"),
        ("table export t.ron --format smt2 -o t.ron", "an input"),
        ("table merge s.ron -o s.ron", "an input"),
        ("table regen --recipe recipe.ron -o recipe.ron", "an input"),
        ("table regen --recipe recipe.ron -o input.ll", "an input"),
        ("synth f.ll --mcpu gfx900 --emit t.ron -o t.ron", "another output"),
        ("synth f.ll --mcpu gfx900 --emit new -o dangling", "another output"),
        ("synth f.ll --mcpu gfx900 --emit - -o -", "another output"),
        ("discover f.ll --mcpu gfx900 --emit new --html here/new", "another output"),
    ] {
        folder.shell(&format!("lanesmith {command}")).says(2, &format!("it is also {role}"));
        assert!(contents() == before && !folder.path("new").exists(), "{command}");
    }
    // Rewriting the table of a report would drop its prose.
    folder.write("report.md", format!("Mine:\n```\n{TABLE}```\n"));
    folder.run("table check --stamp report.md").says(2, "it is also an input");
    folder.run(&format!("{SYNTH} --emit report.md")).says(2, "report.md:1:");
    folder.run(&format!("{SYNTH} --table t.ron --emit t.ron")).says(0, "proved");
    folder.run("table merge t.ron -o t.ron").says(0, "");
}

#[test]
fn a_shard_replaces_only_itself() {
    let folder = folder();
    let slurm = "SLURM_ARRAY_TASK_ID=1 SLURM_ARRAY_TASK_COUNT=2";
    for command in [
        format!("{DISCOVER} --shard 1/2 --emit t.ron"),
        format!("{slurm} {DISCOVER} --emit t.ron"),
        format!("{slurm} lanesmith table regen --recipe recipe.ron -o t.ron"),
    ] {
        folder.shell(&command).says(2, "cannot write shard 1/2 to t.ron");
        assert_eq!(folder.read("t.ron"), TABLE);
    }
    folder.shell(&format!("{DISCOVER} --shard 1/2 --emit s.ron && {slurm} {DISCOVER} --emit s.ron")).says(0, "");
    folder.shell(&format!("{DISCOVER} --shard 2/2 --emit s.ron")).says(2, "which holds shard 1/2");
}

#[test]
fn assembly_that_lacks_a_function_replaces_no_file() {
    let folder = folder();
    folder.write("f.ll", masked_merge(0x1234) + BRANCHING);
    folder.write("good.s", "kept");
    folder.run(&format!("{SYNTH} -o good.s")).says(3, "v_bfi_b32");
    assert_eq!(folder.read("good.s"), "kept");
    folder.run(&format!("{SYNTH} -o new.s")).says(3, "unsupported");
    assert!(folder.read("new.s").contains("v_bfi_b32"));
}

#[test]
fn a_dangling_link_is_followed_and_a_redirected_stream_is_added_to() {
    let folder = folder();
    let compile = "lanesmith compile f.ll --mcpu gfx900 -o";
    folder.shell(&format!("mkdir d; ln -s real.s d/b; ln -s d/b a; {compile} a && test -L a -a -L d/b")).says(0, "");
    assert!(folder.read("d/real.s").contains("v_bfi_b32"));
    folder.shell(&format!("ln -s loop loop; {compile} loop")).says(2, "cannot write loop");
    folder.shell(&format!("echo earlier >log; {compile} /dev/stdout >>log")).says(0, "");
    assert!(folder.read("log").starts_with("earlier\n") && folder.read("log").contains("v_bfi_b32"));
}

#[test]
fn a_dash_is_standard_output_and_holds_nothing_else() {
    let folder = folder();
    for command in [format!("lanesmith {SYNTH} --emit -"), "lanesmith table check --stamp - <t.ron".into()] {
        folder.shell(&format!("{command} >out.ron; lanesmith table show out.ron")).says(0, "v_bfi_b32");
    }
    let page = folder.run("explain f.ll --mcpu gfx900 --html -").out;
    assert!(page.to_lowercase().starts_with("<!doctype html>"), "{page:.200}");
    folder.run("discover f.ll --mcpu gfx900 --cache -").says(2, "a folder cannot go to standard output");
    assert!(!folder.path("-").exists());
}

#[test]
fn a_recipe_that_was_only_found_runs_nothing_and_writes_only_in_its_folder() {
    let folder = folder();
    let recipe = folder.read("recipe.ron").replace("most_cones: 20", "most_cones: 0");
    folder.shell("mkdir patterns below; cp input.ll patterns").says(0, "");
    folder.write("patterns/recipe.ron", recipe.replace("through: []", r#"through: ["sh", "-c", "touch ran; cat $0"]"#));
    folder.shell("cd below; lanesmith table regen --check").says(2, "name it with --recipe");
    assert!(!folder.path("patterns/ran").exists());
    folder.shell("lanesmith table regen --recipe patterns/recipe.ron && test -e patterns/ran").says(0, "is written");
    folder.write("patterns/recipe.ron", recipe.replace("table.ron", "../t.ron"));
    folder.shell("lanesmith table regen").says(2, "outside its folder");
    folder.write("patterns/recipe.ron", recipe.replace("through: []", "leaf_functions: Integer"));
    folder.shell("cd below; lanesmith table regen --check").says(0, "is up to date");
    assert!(!include_str!("../../patterns/recipe.ron").contains("through"));
}
