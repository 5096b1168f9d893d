use crate::support::{Folder, example, masked_merge};
use lanesmith_discover::{Cache, Discovery, Stage};
use std::process::{Command, Stdio};

/// A folder with a recipe whose rules the written ones do not give.
pub fn with_recipe() -> Folder {
    let folder = Folder::new();
    folder.write("recipe.ron", include_str!("../fixtures/recipe-v1.ron"));
    folder.write("input.ll", include_str!("../fixtures/recipe-input.ll"));
    folder
}

const REGEN: &str = "table regen --recipe recipe.ron";

#[test]
fn regen_gives_the_same_bytes_at_any_thread_count_and_after_a_kill() {
    let folder = with_recipe();
    let run = folder.run(&format!("{REGEN} --cache first --jobs 2"));
    let table = folder.read("table.ron");
    assert!(run.code == 0 && table.matches("Discovered(").count() >= 2, "{}{table}", run.errors);
    assert_eq!(folder.run("table check table.ron").code, 0);
    let again = format!("{REGEN} --cache second --jobs 1 -o again.ron");
    let mut command = Command::new(env!("CARGO_BIN_EXE_lanesmith"));
    let mut child = command.args(again.split(' ')).current_dir(folder.path("")).stderr(Stdio::null()).spawn().unwrap();
    let entries = || folder.path("second").read_dir().into_iter().flatten().flatten();
    while !entries().any(|entry| entry.path().extension().is_some_and(|own| own == "ron")) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    let run = folder.run(&again);
    assert!(run.code == 0 && !run.errors.contains(" 0 of them from the cache"), "{}", run.errors);
    assert_eq!(folder.read("again.ron"), table);
}

#[test]
fn regen_redoes_only_what_changed_and_check_reports_drift() {
    let (folder, regen) = (with_recipe(), format!("{REGEN} --cache cache"));
    let searches = |errors: &str| errors.split_once(" searches, ").map(|(count, _)| count.parse::<u32>().unwrap());
    let first = searches(&folder.run(&regen).errors).unwrap();
    let (table, run) = (folder.read("table.ron"), folder.run(&format!("{regen} --check")));
    assert_eq!((run.code, searches(&run.errors)), (0, None));
    folder.write(
        "input.ll",
        folder.read("input.ll") + &masked_merge(0x1234).replace("ret i32 %r", "%s = mul i32 %r, %r\n ret i32 %s"),
    );
    let run = folder.run(&regen);
    assert!(
        run.errors.starts_with(&format!("{} searches, {first} of them from the cache", first + 2)),
        "{}",
        run.errors
    );
    // A damaged entry is worked out again.
    let entries = folder.path("cache").read_dir().unwrap();
    entries.for_each(|entry| std::fs::write(entry.unwrap().path(), "(version: 1, val").unwrap());
    let edited = table.replacen("name: \"", "name: \"edited_", 1);
    folder.write("table.ron", &edited);
    let run = folder.run(&format!("{regen} --check"));
    assert!(run.code == 1 && run.out.contains("removed edited_") && run.out.contains("added   "), "{}", run.out);
    assert_eq!(folder.read("table.ron"), edited);
}

#[test]
fn a_broken_recipe_is_exit_2_with_its_cause() {
    let folder = with_recipe();
    let recipe = folder.read("recipe.ron");
    for (from, to, message) in [
        ("version: 1", "version: 3", "format version 3, and this lanesmith reads version 1"),
        ("cost:", "price:", "recipe.ron:4"),
        ("gfx900", "gfx901", "unknown processor `gfx901`"),
        ("input.ll", "none.ll", "install the package example 1.0"),
    ] {
        folder.write("recipe.ron", recipe.replace(from, to));
        let run = folder.run(&format!("{REGEN} --cache cache"));
        assert!(run.code == 2 && run.errors.contains(message), "{message}: {}", run.errors);
    }
}

#[test]
fn the_shipped_table_reaches_most_missed_lengths_with_other_constants_and_operand_orders() {
    let folder = Folder::new();
    let constants = [
        ("%x, 6\n", "%x, 3\n"),
        ("%down, 31", "%down, 255"),
        (", 127", ", 31"),
        ("%x, 7\n", "%x, 5\n"),
        ("%x, 14", "%x, 10"),
        ("%k, 0", "%k, 9"),
        ("i32 2, i32 7, i32 0, i32 5", "i32 6, i32 1, i32 4, i32 3"),
        ("%y, 8", "%y, 16"),
    ];
    let swapped = |line: &str| {
        let commutes =
            ["= and ", "= or ", "= add ", "= mul ", "max.", "min.", "add.sat"].iter().any(|own| line.contains(own));
        let Some((left, right)) = line.split_once(", ").filter(|_| commutes) else { return line.to_owned() };
        match (left.split_once('('), left.rsplit_once(' ')) {
            (Some((head, first)), _) => format!("{head}({}, {first})", right.trim_end_matches(')')),
            (_, Some((head, first))) => format!("{head} {right}, {first}"),
            _ => line.to_owned(),
        }
    };
    for is_changed in [false, true] {
        let mut missed = Vec::new();
        for entry in std::fs::read_dir(example("missed")).unwrap().flatten() {
            let text = std::fs::read_to_string(entry.path()).unwrap();
            let header = |key| text.lines().find_map(|line| line.strip_prefix(key)).unwrap();
            let changed = constants.iter().fold(text.clone(), |text, (from, to)| text.replace(from, to));
            let changed = changed.lines().map(swapped).collect::<Vec<_>>().join("\n");
            folder.write("f.ll", if is_changed { &changed } else { &text });
            let command = format!("compile f.ll --mcpu {} --cost instructions --verify --json", header("; mcpu: "));
            let assume = text.lines().find_map(|line| line.strip_prefix("; assume: "));
            let command = command + &assume.map_or(String::new(), |names| format!(" --assume {names}"));
            let count = folder.run(&command).report()["instructions"].as_u64().unwrap();
            missed.extend((count > header("; better: ").split('|').count() as u64).then(|| entry.file_name()));
        }
        assert!(missed.len() <= 3, "{missed:?}");
    }
}

#[test]
fn a_cache_entry_of_format_1_is_reused_and_one_of_another_is_not() {
    let folder = Folder::new();
    let cache = Cache::open(Some(&folder.path("cache"))).unwrap();
    let get = || cache.get_or::<Option<Discovery>>(Stage::Search, "key", || None);
    assert_eq!(get(), None);
    let entry = folder.path("cache").read_dir().unwrap().next().unwrap().unwrap().path();
    for (version, is_reused) in [("version:1", true), ("version:2", false)] {
        std::fs::write(&entry, include_str!("../fixtures/cache-v1.ron").replace("version:1", version)).unwrap();
        assert_eq!(get().is_some_and(|find| find.result[0].contains("v_xad_u32")), is_reused);
    }
}
