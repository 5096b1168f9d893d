//! The HTML pages of `discover` and `explain`, in headless Chromium.

use crate::support::Folder;
use std::os::unix::fs::MetadataExt;

/// The title of a page, as HTML, after its scripts have run.
fn title_in_browser(folder: &Folder, page: &str) -> String {
    const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --user-data-dir=profile --dump-dom";
    // Chromium has no sandbox for root.
    let sandbox = if folder.path(page).metadata().unwrap().uid() == 0 { " --no-sandbox" } else { "" };
    let run = folder.shell(&format!("chromium {FLAGS}{sandbox} {page}"));
    let title = run.stdout.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    title.expect(&run.stderr).0.into()
}

/// Uses the page's filters and its copy button, and puts the results into the title.
const USE_FILTERS: &str = r#"<script>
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
fn the_page_of_discover_filters_and_copies_a_bug_report() {
    let folder = Folder::new();
    let options = "--mcpu gfx900,gfx1030 --base-only --cost instructions --budget 20000000 --timeout 100";
    let reports = folder.run(&format!("discover tests/fixtures/fragments.ll {options} --html p.html --json")).reports();
    let page = folder.read("p.html");
    assert!(!page.contains("src=") && !page.contains("http:") && !page.contains("https:"));
    folder.write("p.html", page + USE_FILTERS);
    let title = title_in_browser(&folder, "p.html");
    let (all, gfx900) = (reports.len(), reports.iter().filter(|report| report["mcpu"] == "gfx900").count());
    assert!(title.starts_with(&format!("{all} {},{gfx900} {gfx900},1 1,1 1|2|[AMDGPU]", all.min(8))), "{title}");
    assert!(
        ["lshr i16 %x0, 6", "-mcpu=gfx900", "v_bfe_u32", "not run on a GPU"].iter().all(|part| title.contains(part)),
        "{title}"
    );
}

#[test]
fn the_page_of_explain_draws_each_byte_and_keeps_names_as_text() {
    const COUNT_TRACES: &str = "<script>
        const traces = [...document.querySelectorAll('.trace')];
        const colours = new Set(traces.map(trace => getComputedStyle(trace.querySelector('rect')).stroke));
        const drawn = traces.filter(trace => trace.getBBox().height > 0);
        document.title = [traces.length, drawn.length, colours.size, document.images.length, document.querySelector('h2').textContent].join('|');
    </script>";
    let folder = Folder::new();
    let source = include_str!("../fixtures/byte-swap.ll");
    folder.write("f.ll", source.replace("@f", "@\"<img src=x>\"").replace("%down", "%\"</svg><img src=y>\""));
    assert_eq!(folder.run("explain f.ll --mcpu gfx900 --llc llc-22 --html p.html").status, 0);
    let page = folder.read("p.html");
    assert!(!page.contains("<script") && !page.contains("http:") && !page.contains("https:"));
    folder.write("p.html", page.replace("default-src 'none'", "script-src 'unsafe-inline'") + COUNT_TRACES);
    assert_eq!(title_in_browser(&folder, "p.html"), "5|5|4|0|&lt;img src=x&gt;");
}
