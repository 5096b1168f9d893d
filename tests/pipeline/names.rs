//! Names from the input stay text wherever they are written.

use crate::support::Folder;

/// As IR spells them.
const NAMES: [&str; 9] = [
    "a b",
    r"x\0A\09s_endpgm\0Ay",
    r"x\0D\09s_endpgm",
    r"q\22: s_endpgm ;",
    r"back\5Cn\5C",
    "$(touch made)`touch made`'",
    "../<script>made</script>",
    r"\1B[31m\C3\A9",
    "*/ }] | (assert false) //",
];

fn folder() -> Folder {
    let function = |name: &&str| {
        format!(
            "define i32 @\"{name}\"(i32 %\"{name}\", i32 %b, i32 %c) {{
               %x = xor i32 %\"{name}\", %b\n %\"y{name}\" = add i32 %x, %c\n ret i32 %\"y{name}\"\n}}
             define amdgpu_kernel void @\"k{name}\"(ptr addrspace(1) %\"{name}\") {{
               store i32 1, ptr addrspace(1) %\"{name}\"\n ret void\n}}\n"
        )
    };
    let folder = Folder::new();
    folder.write("f.ll", NAMES.iter().map(function).collect::<String>());
    folder
}

#[test]
fn in_assembly_which_assembles_and_is_read_back() {
    let folder = folder();
    let run = folder.run("compile f.ll --mcpu gfx900 -o f.s");
    assert!(run.code == 0 && run.out.lines().count() == 2 * NAMES.len() && !run.out.contains('\x1b'), "{}", run.out);
    folder.assemble("f.s");
    let ends = folder.shell("llvm-objdump-22 -d out.o | grep -c 's_endpgm  *//'").out;
    assert_eq!(ends.trim(), NAMES.len().to_string());
    // llc itself prints the kernel with a line feed in its name as assembly that cannot be read.
    for (source, code, proved) in [(" --asm f.s", 0, 2 * NAMES.len()), ("", 3, 2 * NAMES.len() - 1)] {
        let run = folder.run(&format!("verify f.ll --mcpu gfx900{source}"));
        assert_eq!((run.code, run.out.matches("proved").count()), (code, proved), "{}{}", run.out, run.errors);
    }
}

#[test]
fn in_tables_their_exports_pages_and_commands() {
    let folder = folder();
    folder
        .run("discover f.ll --mcpu gfx900 --base-only --budget 20000000 --emit t.ron --html a.html")
        .says(0, "1 rule for");
    let explained = folder.run("explain f.ll --mcpu gfx900 --html b.html");
    assert!(explained.code == 0 && !explained.out.contains(['\x1b', '\r']));
    assert!(["a.html", "b.html"].iter().all(|page| !folder.read(page).contains("<script>made")));
    let rule = r#"(name: "x\n\") (assert false) */ }] \u{1b}|", source: "(add (xor $a, $b), $c)", result: ["$r = v_xad_u32 $a, $b, $c"])"#;
    folder.write("t.ron", format!("(version: 1, rules: [{rule}])"));
    let shown = folder.shell("lanesmith table check --stamp t.ron && lanesmith table show t.ron");
    assert!(shown.code == 0 && !shown.out.contains('\x1b'), "{}{}", shown.out, shown.errors);
    for format in ["tablegen", "mir", "lit", "smt2"] {
        let run = folder.run(&format!("table export t.ron --mcpu gfx900 --format {format}"));
        assert!(
            run.code == 0 && run.out.lines().all(|line| !line.contains("(assert false)") || line.starts_with("(echo")),
            "{format}: {}{}",
            run.out,
            run.errors
        );
    }
    folder.run("hunt f.ll --mcpu gfx900 --count 40");
    assert_eq!(
        folder.shell("for script in finds/*/repeat.sh; do sh $script; done &>/dev/null; find . -name '*made*'").out,
        ""
    );
}
