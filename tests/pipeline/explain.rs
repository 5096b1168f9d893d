//! `explain`, and SelectionDAG dumps as input.

use crate::support::{Folder, shared};

const LOG: &str = include_str!("../fixtures/isel.log");

const SWAP: &str = "define i32 @f(i32 %x, i32 inreg %n) {
  %swapped = call i32 @llvm.bswap.i32(i32 %x)
  %down = ashr i32 %swapped, 16
  %low = and i32 %down, 16777215
  %more = add i32 %n, 1
  %top = shl i32 %more, 28
  %r = or i32 %low, %top
  ret i32 %r
}
";

fn explain(text: &str, options: &str) -> crate::support::Run {
    let folder = Folder::new();
    folder.write("input", text);
    folder.run(format!("explain input --mcpu gfx900 --llc llc-22 {options}").trim())
}

#[track_caller]
fn assert_has_lines(text: &str, wanted: &[&str]) {
    let lines: Vec<_> = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    wanted.iter().for_each(|line| assert!(lines.iter().any(|own| own.starts_with(line)), "no `{line}` in\n{text}"));
}

#[test]
fn the_dumps_of_a_real_bug_are_traced_and_searched() {
    let Some(file) = shared("cases/mission/byte-trace.dag") else { return };
    let run = Folder::new().run(&format!("explain {file} --mcpu gfx900 --byte 3"));
    let trace = "\nt64[3] -> t63[3] -> t62[1] -> t83[1] -> t82[1] -> t51[0] -> t25[0] -> t19[12]\n";
    assert_eq!((run.code, run.out.matches(trace).count()), (0, 2), "{}", run.out);
    assert_eq!(run.out.matches("v_perm_b32 t25, t22, 0x04040703  (proved").count(), 2);
}

#[test]
fn a_function_gets_its_bytes_uniformity_rules_and_costs() {
    let run = explain(SWAP, "");
    assert_eq!(run.code, 0, "{}", run.errors);
    assert_has_lines(
        &run.out,
        &[
            "%r[0] -> %low[0] -> %down[0] -> %swapped[2] -> %x[1]",
            "%r[2] -> %low[2] -> %down[2] -> sign of %swapped[3] -> sign of %x[0]",
            "%r[bits 24-27] -> 0x00",
            "%r[bits 28-31] -> %top[bits 28-31] -> %more[bits 0-3] (from add i32 %n, 1)",
            "%r: no byte permute",
            "%n uniform an `inreg` argument",
            "%top uniform reads only uniform values",
            "%r divergent reads %low",
            "cycles bytes lanesmith cycles bytes llc-22",
        ],
    );
    let report = explain(SWAP, "--json").report();
    let cycles: u64 = report["code"].as_array().unwrap().iter().map(|line| line["cycles"].as_u64().unwrap()).sum();
    assert_eq!((report["cycles"].as_u64(), &report["llc"]["status"]), (Some(cycles), &"proved".into()));
    let (rules, code) = (report["rules"].as_array().unwrap(), report["asm"].to_string());
    assert!(
        !rules.is_empty() && rules.iter().all(|fired| code.contains(fired["opcodes"][0].as_str().unwrap())),
        "{report}"
    );
}

#[test]
fn a_node_and_a_byte_can_be_picked() {
    let run = explain(SWAP, "--node %down --byte 1");
    assert_has_lines(
        &run.out,
        &["%down[1] -> %swapped[3] -> %x[0]", "%down: v_perm_b32 %swapped, %swapped, 0x09090302 (proved"],
    );
    assert!(!run.out.contains("%down[0]") && !run.out.contains("Uniformity"));
    for (text, options, message) in
        [(SWAP, "--byte 4", "with a byte 4"), (SWAP, "--node q", "no value `q`"), (LOG, "--node t99", "`t99`")]
    {
        let run = explain(text, options);
        assert!(run.code == 2 && run.errors.contains(message), "{}", run.errors);
    }
}

#[test]
fn a_wave_s_number_is_uniform_only_where_no_wave_spans_two() {
    for (processor, uniform) in [("gfx900", 4), ("gfx1030", 6)] {
        let reports = Folder::new()
            .run(&format!("explain examples/mission/wave-id.ll --mcpu {processor} --byte 0 --json"))
            .reports();
        let is_uniform = |report: &&serde_json::Value| {
            report["uniformity"]
                .as_array()
                .unwrap()
                .iter()
                .any(|own| own["value"] == "%value" && own["uniform"] == true)
        };
        let names: Vec<_> =
            reports.iter().filter(is_uniform).map(|report| report["function"].as_str().unwrap()).collect();
        assert_eq!(names, ["lshr5", "ashr5", "lshr6", "masked", "divided", "or_then_shift"][6 - uniform..]);
    }
}

#[test]
fn a_log_gives_each_dump_before_selection() {
    let run = explain(LOG, "--function pack");
    assert_eq!((run.code, run.out.matches("\nBytes of ").count()), (0, 2), "{}{}", run.out, run.errors);
    assert_has_lines(
        &run.out,
        &[
            "from the dump on line 3: Initial selection DAG",
            "t13[0] -> t12[0] -> t11[0] -> t10[0] -> t9[3] -> t2[3]",
            "t13[3] -> t8[3] -> t6[1] -> t5[1]",
            "t13: v_perm_b32 t5, t2, 0x05040103 (proved",
            // It has instructions, since undefined lanes do not make the whole of it poison.
            "cycles bytes lanesmith",
            "t20[1] -> t2[1]",
            "t20[2] -> t19[0]",
            "t5 uniform the dump does not mark it",
            "t2 divergent the dump marks it",
        ],
    );
    assert_has_lines(&explain(LOG, "--node t6").out, &["t6[2] -> undefined"]);
}

#[test]
fn a_mail_may_quote_and_wrap_a_dump() {
    let traces = |text: &str| {
        explain(text, "--json").reports().iter().map(|report| report["values"].clone()).collect::<Vec<_>>()
    };
    let nodes: Vec<_> =
        LOG.lines().take_while(|line| !line.starts_with("=====")).filter(|line| line.starts_with("  ")).collect();
    for width in [48, 60, 72] {
        let mut mail = "Hi,\r\n\r\nt13 looks wrong to me: see below.\r\n".to_owned();
        for line in &nodes {
            let mut row = String::from("> >");
            for word in line.split_whitespace() {
                if row.len() + word.len() > width {
                    mail += &(std::mem::replace(&mut row, "> >".into()) + "\r\n");
                }
                row += &format!(" {word}");
            }
            mail += &(row + "\r\n");
        }
        assert_eq!(traces(&(mail + "\r\nThanks\r\n")), traces(LOG), "at {width} columns");
    }
}

/// The one dump that a release build of llc prints.
#[test]
fn llc_s_own_dag_is_read_and_means_what_the_ir_does() {
    let folder = Folder::new();
    let body = "%b = call i32 @llvm.bswap.i32(i32 %x)\n %n = trunc i32 %b to i8\n %s = sext i8 %n to i32\n %c = icmp slt i32 %x, 77
        %m = mul i32 %s, 1000\n %z = call i32 @llvm.ctlz.i32(i32 %x, i1 false)\n %r = select i1 %c, i32 %m, i32 %z";
    let sink = "%p = inttoptr i32 %r to ptr addrspace(3)\n call void @llvm.va_end.p3(ptr addrspace(3) %p)";
    folder.write("stuck.ll", format!("define void @f(i32 %x) {{\n {body}\n {sink}\n ret void\n}}"));
    folder.write("f.ll", format!("define i32 @f(i32 %x) {{\n {body}\n ret i32 %r\n}}"));
    folder.write("llc", "llc-22 -mtriple=amdgcn -mcpu=gfx900 -disable-symbolication stuck.ll 2> error.txt; true");
    folder.program("sh", "llc");
    let report = folder.run("compile error.txt --mcpu gfx900 --json").report();
    folder.write("f.s", crate::support::asm(&report).join("\n"));
    assert_eq!(folder.run("verify f.ll --mcpu gfx900 --asm f.s --json").report()["status"], "proved");
}

#[test]
fn a_long_load_and_a_narrow_store_keep_their_byte_numbers() {
    let dump = "t2: v16i32,ch = load<LD64[%p(addrspace=1)]> t0, t9, undef:i64
        t3: i32 = extract_vector_elt t2, Constant:i32<15>
        t7: i32 = Constant<8>
        t4: i32 = sra t3, t7
        t5: ch = store<(store (s16) into %ir.\"a>b\", addrspace 1), trunc to i16> t0, t4, t9, undef:i64";
    let run = explain(dump, "");
    assert_has_lines(
        &run.out,
        &["t4[1] -> t3[2] -> t2[62]", "t4: v_perm_b32 t3, t3, 0x0c0c0201 (proved", "t2 uniform"],
    );
    assert!(run.code == 0 && !run.out.contains("t4[2]"), "{}", run.out);
}

#[test]
fn synth_takes_dumps() {
    let folder = Folder::new();
    folder.write(
        "dump",
        "t1: i32,ch = CopyFromReg # D:1 t0, Register:i32 %0\nt2: i32 = rotl # D:1 t1, Constant:i32<8>\n",
    );
    let report = folder.run("synth dump --mcpu gfx900 --stop-at 1 --timeout 300 --json").report();
    assert_eq!(
        (&report["function"], &report["status"], &report["instructions"]),
        (&"dump1_t2".into(), &"proved".into(), &1.into())
    );
}

#[test]
fn what_is_wrong_with_a_dump_is_said() {
    let input = "t1: i32,ch = CopyFromReg t0, Register:i32 %0\n";
    for (rest, code, message) in [
        ("t2: i32 = add t3, t1\nt3: i32 = add t2, t1\nt4: i32 = add t3, t1", 2, "input:3:1: t3 depends on itself"),
        ("t2: i32,ch = load<(load (s32) from", 2, "input:2:1: the line of t2 is cut short"),
        ("t2: f64 = bitcast t1", 2, "input:2:11: the node's operands do not fit it"),
        ("t2: i32 = FROBNICATE t1", 3, "input:2: `FROBNICATE` is not modelled"),
        ("t2: i32 = FROBNICATE t1\nt3: i32 = srl t2, Constant:i32<8>", 0, "so it is an input"),
    ] {
        let run = explain(&format!("{input}{rest}\n"), "");
        assert!(run.code == code && run.errors.contains(message), "{rest}: {} {}", run.code, run.errors);
    }
}

#[test]
fn a_dump_in_a_comment_is_not_read() {
    assert_eq!(explain(&format!("; t2: i32 = add t1, t1\n{SWAP}"), "--json").report()["function"], "f");
}

#[test]
fn the_page_draws_each_byte_and_keeps_names_as_text() {
    const READER: &str = "<script>
        const traces = [...document.querySelectorAll('.trace')];
        const colours = new Set(traces.map(own => getComputedStyle(own.querySelector('rect')).stroke));
        const drawn = traces.filter(own => own.getBBox().height > 0);
        document.title = [traces.length, drawn.length, colours.size, document.images.length, document.querySelector('h2').textContent].join('|');
    </script>";
    let folder = Folder::new();
    folder.write("f.ll", SWAP.replace("@f", "@\"<img src=x>\"").replace("%down", "%\"</svg><img src=y>\""));
    assert_eq!(folder.run("explain f.ll --mcpu gfx900 --llc llc-22 --html p.html").code, 0);
    let page = folder.read("p.html");
    assert!(!page.contains("<script") && !page.contains("http:") && !page.contains("https:"));
    folder.write("p.html", page.replace("default-src 'none'", "script-src 'unsafe-inline'") + READER);
    assert_eq!(folder.title_in_browser("p.html"), "5|5|4|0|&lt;img src=x&gt;");
}
