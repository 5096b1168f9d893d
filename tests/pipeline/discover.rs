use crate::support::{Folder, asm};

/// A loop with a branch, memory, a call and a division. Its body has one masked merge twice, with the operands swapped.
const MODULE: &str = r#"target triple = "amdgcn-amd-amdhsa"
declare i32 @other(i32)

define void @"loop<script>"(ptr addrspace(1) %p, i32 %n, i32 %k) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr inbounds i32, ptr addrspace(1) %p, i32 %i
  %x = load i32, ptr addrspace(1) %at, align 4
  %a = and i32 %x, 16773135
  %b = and i32 %k, -16773136
  %merged = or disjoint i32 %a, %b
  %y = tail call i32 @other(i32 %merged)
  switch i32 %y, label %latch [
    i32 1, label %then
  ]
then:
  %c = and i32 %i, -16773136
  %d = and i32 %y, 16773135
  %again = or disjoint i32 %c, %d
  %q = udiv i32 %again, %n
  store i32 %q, ptr addrspace(1) %at, align 4
  br label %latch
latch:
  %next = add nuw i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %body
exit:
  ret void
}

define i16 @field(i16 %x) {
  %down = lshr i16 %x, 6
  %r = and i16 %down, 31
  ret i16 %r
}

define i32 @sum(i32 %x, i32 %y, i32 %z) {
  %flipped = xor i32 %x, %y
  %r = add i32 %flipped, %z
  ret i32 %r
}
"#;

const DISCOVER: &str = "discover m.ll --mcpu gfx1030 --base-only --cost instructions --budget 20000000 --timeout 100";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("m.ll", MODULE);
    folder
}

#[test]
fn fragments_of_text_and_bitcode_are_merged_and_ranked_by_saving_times_frequency() {
    let folder = folder();
    assert_eq!(folder.program("llvm-as-22", "m.ll -o m.bc").code, 0);
    for file in ["m.ll", "m.bc"] {
        let run = folder.run(&format!("{} --json", DISCOVER.replace("m.ll", file)));
        let (reports, number) =
            (run.reports(), |report: &serde_json::Value, field: &str| report[field].as_u64().unwrap());
        assert!(
            run.code == 0 && reports.len() >= 3 && run.errors.contains("a division by a variable"),
            "{}",
            run.errors
        );
        assert!(
            reports[0]["function"] == "loop<script>" && asm(&reports[0])[0].starts_with("v_bfi_b32"),
            "{}",
            reports[0]
        );
        assert_eq!(["saving", "frequency", "score"].map(|field| number(&reports[0], field)), [2, 2, 4]);
        assert!(reports.is_sorted_by_key(|report| std::cmp::Reverse(number(report, "score"))));
        assert!(reports.iter().all(|report| report["status"] == "proved"));
    }
    assert_eq!(folder.run(&format!("{DISCOVER} --limit 1 --json")).report()["frequency"], 2);
}

#[test]
fn a_long_vector_counts_as_pairs_of_lanes_unless_its_lanes_differ() {
    let folder = Folder::new();
    let function = |name: &str, operand: &str| {
        format!(
            "define <8 x i32> @{name}(<8 x i32> %x, <8 x i32> %y) {{\n %a = xor <8 x i32> %x, {operand}\n %r = add <8 x i32> %a, %y\n ret <8 x i32> %r\n}}\n"
        )
    };
    let unlike = "<i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8>";
    folder.write("m.ll", function("alike", "splat (i32 5)") + &function("unlike", unlike));
    let reports = folder.run(&format!("{DISCOVER} --json")).reports();
    let of = |name: &str| {
        reports.iter().find(|report| report["function"] == name).map(|own| [&own["saving"], &own["frequency"]])
    };
    assert!(of("alike").unwrap() == [2, 4] && of("unlike").unwrap() == [8, 1], "{reports:?}");
}

#[test]
fn against_llc_only_what_llc_misses_is_a_find() {
    let reports = folder().run(&format!("{DISCOVER} --llc llc-22 --json")).reports();
    let of = |name: &str| reports.iter().find(|report| report["function"] == name);
    assert!(of("sum").is_none(), "{reports:?}");
    let baseline = &of("field").unwrap()["baseline"];
    assert!(baseline["compiler"] == "llc-22" && baseline["instructions"] == 2, "{baseline}");
}

#[test]
fn emitted_rules_pass_the_check_and_fire_on_other_constants() {
    let folder = folder();
    assert_eq!(folder.run(&format!("{DISCOVER} --emit t.ron")).code, 0);
    let check = folder.run("table check t.ron");
    assert_eq!(check.code, 0, "{}", check.out);
    for (shift, mask, instructions) in [(3, 255, 1), (9, 7, 1), (6, 29, 2)] {
        let text =
            format!("define i16 @f(i16 %x) {{\n %s = lshr i16 %x, {shift}\n %r = and i16 {mask}, %s\n ret i16 %r\n}}");
        folder.write("f.ll", text);
        let report = folder.run("compile f.ll --mcpu gfx900 --base-only --table t.ron --verify --json").report();
        assert_eq!(report["instructions"], instructions, "{report}\n{}", folder.read("t.ron"));
    }
}

#[test]
fn shards_merge_into_the_table_of_one_process_and_are_not_trusted() {
    let folder = folder();
    folder.run(&format!("{DISCOVER} --emit whole.ron --jobs 1"));
    (1..=3).for_each(|index| _ = folder.run(&format!("{DISCOVER} --emit {index}.ron --shard {index}/3")));
    assert_eq!(folder.run("table merge 3.ron 1.ron 2.ron").out, folder.read("whole.ron"));
    folder.run(&format!("{DISCOVER} --emit other.ron --shard 2/3 --function sum"));
    for (command, message) in [
        ("table merge 1.ron 3.ron", "shard 2/3 is missing"),
        ("table merge 1.ron other.ron 3.ron", "not shards of one job"),
        ("table check 1.ron", "one shard of a job"),
        ("discover m.ll --mcpu gfx900 --shard 4/3", "expected I/N"),
    ] {
        let run = folder.run(command);
        assert!(run.code == 2 && run.errors.contains(message), "{command}: {}", run.errors);
    }
    folder.write("3.ron", folder.read("3.ron").replace("v_bfi_b32", "v_and_or_b32"));
    let run = folder.run("table merge 1.ron 2.ron 3.ron -o merged.ron");
    assert!(run.code == 1 && run.out.contains("refuted") && !folder.path("merged.ron").exists(), "{}", run.errors);
}

#[test]
fn a_shard_of_format_1_merges() {
    let (folder, text) = (Folder::new(), include_str!("../fixtures/shard-v1.ron"));
    folder.write("s.ron", text);
    assert!(folder.run("table merge s.ron").out.contains("v_xad_u32"));
    folder.write("s.ron", text.replace("version: 1", "version: 9"));
    assert!(folder.run("table merge s.ron").errors.contains("format version 9, and this lanesmith reads version 1"));
}

#[test]
fn bad_input_is_exit_2_with_its_cause() {
    let folder = folder();
    folder.write("broken.bc", b"BC\xc0\xde and no more");
    folder.write("broken.ll", "define i32 @f() {\n ret i32 %x\n}");
    for (arguments, message) in [
        ("broken.bc --mcpu gfx900", "cannot read broken.bc"),
        ("broken.ll --mcpu gfx900", "broken.ll:2"),
        ("m.ll", "--mcpu"),
        ("m.ll --mcpu gfx900 --function none", "no file defines `none`"),
    ] {
        let run = folder.run(&format!("discover {arguments}"));
        assert!(run.code == 2 && run.errors.contains(message), "{arguments}: {}", run.errors);
    }
}

/// Uses the page as a reader would, and puts what that shows into the title.
const READER: &str = r#"<script>
const shown = selector => [...document.querySelectorAll(selector)].filter(part => part.offsetParent !== null);
const set = (id, value) => {
  document.getElementById(id).value = value;
  document.getElementById(id).dispatchEvent(new Event("input", { bubbles: true }));
  return `${shown("article").length} ${shown('#chart a').length}`;
};
const seen = [set("text", ""), set("processor", "gfx900"), set("text", "FIELD"), set("text", "<script>")];
set("text", "field");
navigator.clipboard.writeText = async report => document.title = `${seen.join(",")}|${document.scripts.length}|${report}`;
shown("button")[0].click();
</script>"#;

#[test]
fn the_page_filters_and_copies_a_bug_report_in_a_browser() {
    let folder = folder();
    let reports =
        folder.run(&format!("{} --html p.html --json", DISCOVER.replace("gfx1030", "gfx900,gfx1030"))).reports();
    let page = folder.read("p.html");
    assert!(!page.contains("src=") && !page.contains("http:") && !page.contains("https:"));
    folder.write("p.html", page + READER);
    let title = folder.title_in_browser("p.html");
    let (all, own) = (reports.len(), reports.iter().filter(|report| report["mcpu"] == "gfx900").count());
    assert!(title.starts_with(&format!("{all} {},{own} {own},1 1,1 1|2|[AMDGPU]", all.min(8))), "{title}");
    assert!(
        ["lshr i16 %x0, 6", "-mcpu=gfx900", "v_bfe_u32", "not run on a GPU"].iter().all(|part| title.contains(part)),
        "{title}"
    );
}
