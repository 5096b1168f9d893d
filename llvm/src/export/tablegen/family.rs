//! The patterns of one rule as TableGen: one multiclass for those that differ only in types, instructions and numbers.

use super::definitions::{Definitions, words};
use super::expr::{COLUMNS, Expr, comment, filled, instructions};
use super::pattern::Pattern;
use super::predicates::generation_predicate;
use itertools::Itertools;
use lanesmith_isa::Target;

/// The target's nodes that GlobalISel has an instruction for, and the generic ones that it lacks or that stand for
/// something else in it.
const IN_GLOBAL_ISEL: [&str; 6] =
    ["AMDGPUffb", "AMDGPUcvt_f32_ubyte", "AMDGPUsmed3", "AMDGPUumed3", "AMDGPUfmed3", "AMDGPUclamp"];
const NOT_IN_GLOBAL_ISEL: [&str; 7] =
    ["f16_to_fp", "fp_to_f16", "insertelt", "scalar_to_vector", "abds", "abdu", "sext_inreg"];

pub struct Family {
    pub symbol: String,
    /// The positions of the rule's instances that gave a pattern.
    pub rules: Vec<usize>,
    pub patterns: Vec<Pattern>,
    pub definitions: Definitions,
    /// Why GlobalISel skips a pattern.
    pub global_isel: Option<String>,
}

/// The TableGen type and the usual name of a template argument that can stand for a word.
fn parameter_for(word: &str) -> Option<(&'static str, &'static str)> {
    let is_type = word
        .trim_start_matches(['v', '2', '4', 'b'])
        .strip_prefix(['i', 'f'])
        .is_some_and(|bits| bits.parse::<u8>().is_ok());
    match () {
        _ if is_type => Some(("ValueType", "vt")),
        _ if word.starts_with("V_") || word.starts_with("S_") => Some(("Instruction", "inst")),
        _ if word[1.min(word.len())..].starts_with("Src_") => Some(("RegisterOperand", "src")),
        _ if word.starts_with(|first: char| first.is_ascii_digit() || first == '-') => Some(("int", "value")),
        _ => None,
    }
}

/// Both sides of a `GCNPat` as the operands of one dag, and the fields of its `let`.
type Entry = (Expr, Vec<String>);

/// The pattern with the kind of each word that a template argument can stand for.
fn shape((sides, _): &Entry) -> Expr {
    let mut sides = sides.clone();
    sides
        .words_mut()
        .into_iter()
        .for_each(|word| *word = parameter_for(word).map_or(word.clone(), |(ty, _)| ty.into()));
    sides
}

fn record(sides: &Expr, indent: usize) -> String {
    let Expr::Node(_, sides) = sides else { return String::new() };
    let (margin, [source, result]) =
        (" ".repeat(indent), [0, 1].map(|side| sides[side].laid_out(indent + 2, 1 - side)));
    format!("{margin}def : GCNPat<\n{margin}  {source},\n{margin}  {result}\n{margin}>;\n")
}

fn setting(settings: &[String]) -> String {
    let text = format!("let {} in\n", settings.join(", "));
    if text.len() <= COLUMNS + 1 { text } else { format!("let {} in\n", settings.join(",\n    ")) }
}

fn multiclass(name: &str, entries: &[Entry]) -> String {
    let mut all = entries.iter().map(|(sides, _)| sides.clone()).collect_vec();
    let rows =
        all.iter_mut().map(|sides| sides.words_mut().into_iter().map(|word| word.clone()).collect_vec()).collect_vec();
    let mut parameters = Vec::<(&str, String, Vec<&String>)>::new();
    for (position, word) in all[0].words_mut().into_iter().enumerate() {
        let column = rows.iter().map(|row| &row[position]).collect_vec();
        let Some((ty, stem)) = parameter_for(word).filter(|_| !column.iter().all_equal()) else { continue };
        if parameters.iter().all(|(.., known)| *known != column) {
            let earlier = parameters.iter().filter(|(known, ..)| *known == ty).count();
            parameters.push((ty, if earlier == 0 { stem.into() } else { format!("{stem}{earlier}") }, column.clone()));
        }
        *word =
            parameters.iter().find(|(.., known)| *known == column).map(|(_, name, _)| name.clone()).unwrap_or_default();
    }
    let angled = |items: Vec<String>| if items.is_empty() { String::new() } else { format!("<{}>", items.join(", ")) };
    let formals = angled(parameters.iter().map(|(ty, name, _)| format!("{ty} {name}")).collect());
    let mut text =
        filled(&format!("multiclass {name}{formals} {{"), "", "    ", COLUMNS) + &record(&all[0], 2) + "}\n\n";
    for (index, (_, settings)) in entries.iter().enumerate() {
        let actuals = angled(parameters.iter().map(|(.., column)| column[index].clone()).collect());
        text += &(setting(settings) + &filled(&format!("defm : {name}{actuals};"), "", "    ", COLUMNS));
    }
    text
}

impl Family {
    /// The targets of its tests.
    pub fn targets(&self) -> Vec<Target> {
        self.patterns.iter().map(|pattern| pattern.example.target).unique_by(Target::features).collect()
    }

    /// Patterns that differ only in their predicates are one, where one predicate stands for all their processors.
    fn entries(&self) -> Vec<Entry> {
        let sides = |pattern: &Pattern| Expr::node("", [pattern.source.clone(), pattern.result.clone()]);
        let key = |pattern: &Pattern| (sides(pattern), pattern.added_complexity);
        let entries = |(wanted, added): (Expr, u32)| {
            let alike = self.patterns.iter().filter(|pattern| key(pattern) == (wanted.clone(), added)).collect_vec();
            let is_plain = alike.iter().flat_map(|pattern| &pattern.settings).all(|field| !field.starts_with("Other"));
            let reach = alike.iter().flat_map(|pattern| pattern.reach.clone()).collect_vec();
            let settings = match generation_predicate(&reach).filter(|_| is_plain && alike.len() > 1) {
                Some(predicate) => vec![vec![format!("SubtargetPredicate = {predicate}")]],
                None => alike.iter().map(|pattern| pattern.settings.clone()).collect(),
            };
            let added = Vec::from_iter((added > 0).then(|| format!("AddedComplexity = {added}")));
            settings.into_iter().map(|fields| (wanted.clone(), [fields, added.clone()].concat())).collect_vec()
        };
        self.patterns.iter().map(key).unique().flat_map(entries).collect()
    }

    /// The entries in groups that are one multiclass each.
    fn groups(&self) -> Vec<Vec<Entry>> {
        let entries = self.entries();
        entries
            .iter()
            .map(shape)
            .unique()
            .map(|wanted| entries.iter().filter(|entry| shape(entry) == wanted).cloned().collect())
            .collect()
    }

    fn patterns_text(&self) -> String {
        let stem: String = self
            .definitions
            .family
            .split('_')
            .map(|word| word.get(..1).unwrap_or_default().to_uppercase() + word.get(1..).unwrap_or_default())
            .collect();
        let write = |(index, group): (usize, Vec<Entry>)| match &group[..] {
            [(sides, settings)] => setting(settings) + &record(sides, 0),
            _ => multiclass(
                &format!("{stem}Pat{}", if index == 0 { String::new() } else { (index + 1).to_string() }),
                &group,
            ),
        };
        self.groups().into_iter().enumerate().map(write).join("\n")
    }

    /// The records, without comments.
    pub fn records(&self) -> String {
        let patterns = self.patterns_text();
        self.definitions.used_by(&patterns) + &patterns
    }

    /// Why GlobalISel would skip a pattern, as far as that can be told without LLVM's tree.
    pub fn expected_skip(&self) -> Option<String> {
        let text = self.records();
        let is_absent = |word: &&str| {
            word.starts_with("AMDGPU") && !IN_GLOBAL_ISEL.iter().any(|known| word.starts_with(known))
                || NOT_IN_GLOBAL_ISEL.contains(word)
        };
        let has_second_result = |pattern: &Pattern| {
            let is_one = |part: &&Expr| matches!(part, Expr::Node(name, _) if name.contains("_CO_") || name.starts_with("V_MAD_U64") || name.starts_with("V_MAD_I64"));
            pattern.result.parts().iter().skip(1).any(is_one)
        };
        match words(&text).find(is_absent) {
            Some(node) => Some(format!("it has no equivalent of {node}")),
            None if text.contains("PredicateCodeUsesOperands") => {
                Some("the fragment's predicate has no GISelPredicateCode".into())
            }
            None if text.contains("SDNodeXForm") => Some("the transform needs a GICustomOperandRenderer".into()),
            None => self.patterns.iter().any(has_second_result).then(|| "an inner instruction has two results".into()),
        }
    }

    /// The instructions that the first pattern gives, and how many they replace.
    fn effect(&self) -> String {
        let (first, [before, after]) = (&self.patterns[0], self.patterns[0].lengths());
        let selected = first.programs[1].iter().flat_map(|line| line.statement.instructions());
        let mnemonics = selected.map(|it| it.form.opcode.spelling(&first.example.target)).unique().join(", ");
        format!("{} ({mnemonics}) instead of {before}.", instructions(after.into()))
    }

    pub fn text(&self) -> String {
        let skip = self.global_isel.as_ref().map(|reason| comment(&format!("Not imported by GlobalISel: {reason}.")));
        comment(&format!("{}: {}", self.symbol, self.effect())) + &skip.unwrap_or_default() + &self.records()
    }
}
