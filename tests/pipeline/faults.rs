//! No fault of the disk, the terminal or another process loses a rule.

use crate::support::Folder;

const EMIT: &str = "lanesmith synth --mcpu gfx900 --base-only --budget 20000000 --stop-at 1 --emit t.ron";
/// Each is one instruction that the base rules do not give.
const FUSIONS: [(&str, &str); 4] = [("add", "add"), ("or", "or"), ("and", "or"), ("xor", "add")];

fn folder() -> Folder {
    let folder = Folder::new();
    for (index, (inner, outer)) in FUSIONS.iter().enumerate() {
        let body = format!("%x = {inner} i32 %a, %b\n %y = {outer} i32 %x, %c\n ret i32 %y");
        folder.write(&format!("{index}.ll"), format!("define i32 @f{index}(i32 %a, i32 %b, i32 %c) {{\n {body}\n}}\n"));
    }
    // Its search goes on until it is stopped.
    let slow = "%p = mul i32 %a, %b\n %q = xor i32 %p, %a\n %r = mul i32 %q, %q\n %s = sub i32 %r, %b\n ret i32 %s";
    folder.write("slow.ll", format!("define i32 @slow(i32 %a, i32 %b) {{\n {slow}\n}}\n"));
    folder
}

fn rules(folder: &Folder) -> usize {
    let run = folder.run("table check t.ron --json");
    assert_eq!(run.code, 0, "{}{}", run.out, run.errors);
    run.reports().len()
}

#[test]
fn processes_that_write_one_table_keep_each_others_rules() {
    let folder = folder();
    folder.shell(&format!("{EMIT} 0.ll")).says(0, "rule ");
    // Holding the lock lets all of them reach the table before any may write.
    let script = format!(
        "exec 9>>.t.ron.lock; flock 9
         for n in 1 2 3; do {EMIT} $n.ll 9>&- & done; lanesmith table check --stamp t.ron 9>&- &
         sleep 2; grep -c name: t.ron; exec 9>&-; wait; ls -A | grep '^[.]'"
    );
    let run = folder.shell(&script);
    assert!(run.out.starts_with("1\n") && !run.out.contains(".lock"), "{}", run.out);
    assert_eq!(rules(&folder), FUSIONS.len());
}

#[test]
fn a_table_that_cannot_be_written_stays_whole_and_the_new_rules_are_shown() {
    let folder = folder();
    folder.shell(&format!("{EMIT} 0.ll")).says(0, "rule ");
    let before = folder.read("t.ron");
    // To the writer, a limit on the size of files is a full disk.
    let full = folder.shell(&format!("trap '' XFSZ; ulimit -f 0; {EMIT} 1.ll"));
    full.says(2, "cannot write t.ron");
    assert!(full.errors.contains("v_or3_b32"), "{}", full.errors);
    folder.shell(&format!("chmod a-w t.ron; {EMIT} 1.ll")).says(2, "cannot write t.ron: the file is read-only");
    assert_eq!((folder.read("t.ron"), folder.shell("ls -A | grep -c '^[.]'").out), (before, "0\n".into()));
    folder.run("synth slow.ll --mcpu gfx900 --timeout 9999 --emit absent/t.ron").says(2, "cannot write absent/t.ron");
    folder.shell("lanesmith compile 0.ll --mcpu gfx900 >/dev/full").says(2, "cannot write to standard output");
}

#[test]
fn a_search_that_is_killed_or_interrupted_keeps_the_rules_that_it_has_shown() {
    for (signal, code, mention) in [("KILL", 137, "rule "), ("INT", 0, "stopped: interrupted")] {
        let folder = folder();
        let script = format!(
            "set -m; cat 0.ll slow.ll >both.ll; touch out
             lanesmith synth both.ll --mcpu gfx900 --base-only --timeout 9999 --stop-at 1 --emit t.ron >out &
             until grep -q 'rule ' out; do sleep 0.1; done
             kill -{signal} $!; wait $!; code=$?; cat out; exit $code"
        );
        folder.shell(&script).says(code, mention);
        assert_eq!(rules(&folder), 1);
    }
}

#[test]
fn a_closed_pipe_ends_quietly_unless_a_file_is_still_due() {
    let folder = folder();
    let closed = |command: &str| folder.shell(&format!("mkfifo p; exec 8<>p 9>p 8<&-; rm p; {command}"));
    let run = closed("cat 0.ll slow.ll | lanesmith synth - --mcpu gfx900 --timeout 9999 --stop-at 1 >&9");
    assert_eq!((run.code, run.errors.as_str()), (141, ""));
    assert_eq!(closed("lanesmith compile absent.ll 2>&9").code, 2);
    assert_eq!(closed(&format!("cat 0.ll 1.ll | {EMIT} - >&9")).code, 0);
    assert_eq!(rules(&folder), 2);
}

#[test]
fn rewriting_a_table_keeps_its_comments() {
    let folder = folder();
    let table = r#"// Mine.
        (version: 1, rules: [
            // From a /* hash.
            (name: "xad", source: "(add (xor $a, $b), $c)", /* any /* order */ */ result: ["$r = v_xad_u32 $a, $b, $c"]),
            // More to come.
        ])"#;
    folder.write("t.ron", table);
    folder.shell(&format!("lanesmith table check --stamp t.ron && {EMIT} 0.ll")).says(0, "rule ");
    let (text, expected) =
        (folder.read("t.ron"), "    // From a /* hash.\n    /* any /* order */ */\n    (\n      name: \"xad\"");
    assert!(text.starts_with("// Mine.\n// More to come.\n(") && text.contains(expected), "{text}");
    assert_eq!(rules(&folder), 2);
}
