//! A rule as a file has it: one pattern for several widths, with a result for each bank or processor.
//!
//! In memory, each width of each alternative is a record of the rule's name. Writing finds the `N` again, as the number
//! in which their texts differ.

use crate::{Origin, Record, Saving, Stamp};
use itertools::Itertools;
use lanesmith_isa::Cost;
use serde::{Deserialize, Serialize, Serializer};

const WIDTHS: [u32; 4] = [8, 16, 32, 64];

/// The first alternative's fields stand beside the pattern. `Others` is the list of the rest, or its text.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Record", deny_unknown_fields, bound(serialize = "Others: Serialize"))]
pub(crate) struct Family<Others = Vec<Alternative>> {
    pub name: String,
    source: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    widths: Vec<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    when: Vec<String>,
    result: Vec<String>,
    #[serde(default)]
    predicates: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cost: Option<Cost>,
    #[serde(default)]
    origin: Origin,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    saves: Option<Saving>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    proof: Option<Stamp>,
    #[serde(default = "Option::default", skip_serializing_if = "Option::is_none", serialize_with = "without_some")]
    or: Option<Others>,
}

/// RON writes `Some` around a raw value, although it is implicit elsewhere.
pub(crate) fn without_some<S: Serializer>(others: &Option<impl Serialize>, serializer: S) -> Result<S::Ok, S::Error> {
    match others {
        Some(others) => others.serialize(serializer),
        None => serializer.serialize_none(),
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Alternative {
    /// The default is the pattern of the first alternative.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    /// The default is the widths of the first alternative.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    widths: Vec<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    when: Vec<String>,
    result: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    predicates: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cost: Option<Cost>,
    /// The default is the origin of the first alternative.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    origin: Option<Origin>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    saves: Option<Saving>,
    /// Its hash has one word for each width.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    proof: Option<Stamp>,
}

/// The text with `width` for each `N` that is not next to a digit.
fn at_width(text: &str, width: Option<u32>) -> String {
    let (Some(width), mut parts) = (width, text.split('N')) else { return text.into() };
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |done, rest| {
        let is_digit = |letter: char| letter.is_ascii_digit();
        if done.ends_with(is_digit) || rest.starts_with(is_digit) {
            done + "N" + rest
        } else {
            format!("{done}{width}{rest}")
        }
    })
}

/// The text's numbers, and the pieces between them.
fn pieces(text: &str) -> Vec<&[u8]> {
    text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).collect()
}

/// The one text that gives each of these at its width.
fn generic<'t>(texts: impl IntoIterator<Item = (&'t str, u32)>) -> Option<String> {
    let texts = texts.into_iter().map(|(text, width)| (pieces(text), width.to_string())).collect_vec();
    let length = texts.iter().map(|(pieces, _)| pieces.len()).all_equal_value().ok()?;
    let piece = |index: usize| {
        let is_width = || texts.iter().all(|(pieces, width)| pieces[index] == width.as_bytes()).then_some(&b"N"[..]);
        texts.iter().map(|(pieces, _)| pieces[index]).all_equal_value().ok().or_else(is_width)
    };
    String::from_utf8((0..length).map(piece).collect::<Option<Vec<_>>>()?.concat()).ok()
}

/// The pattern that these records share, and the width of each, which is zero if they have the same pattern. `None` if
/// they cannot be one rule.
pub(crate) fn shared_pattern(records: &[&Record]) -> Option<(String, Vec<u32>)> {
    let sources = records.iter().map(|record| pieces(&record.source)).collect_vec();
    let differs = |&index: &usize| !sources.iter().map(|pieces| pieces.get(index)).all_equal();
    let widths = match (0..sources[0].len()).find(differs) {
        Some(index) => {
            let width = |pieces: &Vec<&[u8]>| str::from_utf8(pieces.get(index)?).ok()?.parse().ok();
            sources.iter().map(|pieces| width(pieces).filter(|width| WIDTHS.contains(width))).collect::<Option<_>>()?
        }
        None => vec![0; records.len()],
    };
    Some((generic(records.iter().map(|record| &*record.source).zip(widths.iter().copied()))?, widths))
}

impl Alternative {
    /// The alternative that gives each record at its width, if there is one.
    fn of(members: &[(&Record, u32)]) -> Option<Self> {
        let first = members[0].0;
        let lines = |of: fn(&Record) -> &Vec<String>| {
            let count = members.iter().map(|(record, _)| of(record).len()).all_equal_value().ok()?;
            (0..count)
                .map(|line| generic(members.iter().map(|&(record, width)| (&*of(record)[line], width))))
                .collect::<Option<Vec<_>>>()
        };
        let assumptions = |record: &Record| record.proof.as_ref().map(|stamp| stamp.assumptions.clone());
        let agree = members.iter().map(|(record, _)| (&record.predicates, assumptions(record))).all_equal();
        (agree && members.iter().map(|(_, width)| width).all_unique()).then_some(())?;
        let hash = members.iter().filter_map(|(record, _)| record.proof.as_ref()).map(|stamp| &stamp.hash).join(" ");
        Some(Self {
            source: None,
            widths: members.iter().map(|(_, width)| *width).filter(|&width| width > 0).collect(),
            when: lines(|record| &record.when)?,
            result: lines(|record| &record.result)?,
            predicates: first.predicates.clone(),
            cost: first.cost,
            origin: Some(first.origin.clone()),
            saves: members.iter().filter_map(|(record, _)| record.saves).reduce(|a, b| a + b),
            proof: first.proof.clone().map(|stamp| Stamp { hash, ..stamp }),
        })
    }
}

impl Family {
    /// The rule that these records of one name make up.
    pub fn of(records: &[&Record]) -> Self {
        let shared = shared_pattern(records).filter(|_| !records[0].origin.is_imported());
        let (source, widths) = shared.unwrap_or_else(|| (records[0].source.clone(), vec![0; records.len()]));
        let mut groups = Vec::<Vec<(&Record, u32)>>::new();
        for member in records.iter().copied().zip(widths) {
            let fits =
                |group: &&mut Vec<_>| member.1 > 0 && Alternative::of(&[&group[..], &[member]].concat()).is_some();
            match groups.iter_mut().find(fits) {
                Some(group) => group.push(member),
                None => groups.push(vec![member]),
            }
        }
        let mut all = groups.iter().map(|group| {
            let (record, width) = group[0];
            let alternative = Alternative::of(group).expect("a group was formed by this test");
            Alternative {
                source: (width == 0 && record.source != source).then(|| record.source.clone()),
                ..alternative
            }
        });
        let Alternative { widths, when, result, predicates, cost, origin, saves, proof, .. } =
            all.next().expect("a rule has an instance");
        let others = all.map(|other| Alternative {
            widths: if other.widths == widths { Vec::new() } else { other.widths },
            origin: other.origin.filter(|other| Some(other) != origin.as_ref()),
            ..other
        });
        let (name, or) = (records[0].name.clone(), Some(others.collect_vec()).filter(|others| !others.is_empty()));
        Self {
            name,
            source,
            widths,
            when,
            result,
            predicates,
            cost,
            origin: origin.unwrap_or_default(),
            saves,
            proof,
            or,
        }
    }

    /// The oldest version of the format that can hold the rule.
    pub fn version(&self) -> u32 {
        let is_new = |other: &Alternative| other.source.is_some() || other.origin.iter().any(Origin::is_imported);
        if self.origin.is_imported() || self.or.iter().flatten().any(is_new) {
            return 3;
        }
        let has_open_pair = self.result.iter().any(|line| line.contains("undef]"));
        if self.widths.is_empty() && self.or.is_none() && self.saves.is_none() && !has_open_pair { 1 } else { 2 }
    }

    pub fn with_others<Others>(self, write: impl FnOnce(Vec<Alternative>) -> Others) -> Family<Others> {
        let Self { name, source, widths, when, result, predicates, cost, origin, saves, proof, or } = self;
        Family { name, source, widths, when, result, predicates, cost, origin, saves, proof, or: or.map(write) }
    }

    /// A record for each width of each alternative. `None` if a list of widths is not valid.
    pub fn records(self) -> Option<Vec<Record>> {
        let Self { name, source, widths, when, result, predicates, cost, origin, saves, proof, or } = self;
        let first = Alternative {
            source: None,
            widths: Vec::new(),
            when,
            result,
            predicates,
            cost,
            origin: None,
            saves,
            proof,
        };
        let mut records = Vec::new();
        for alternative in [first].into_iter().chain(or.into_iter().flatten()) {
            let widths = if alternative.widths.is_empty() { &widths } else { &alternative.widths };
            (widths.iter().all_unique() && widths.iter().all(|width| WIDTHS.contains(width))).then_some(())?;
            for index in 0..widths.len().max(1) {
                let width = widths.get(index).copied();
                let lines = |lines: &[String]| lines.iter().map(|line| at_width(line, width)).collect();
                let of_width = |stamp: &Stamp| Stamp {
                    hash: stamp.hash.split(' ').nth(index).unwrap_or_default().into(),
                    assumptions: stamp.assumptions.clone(),
                };
                records.push(Record {
                    name: name.clone(),
                    source: at_width(alternative.source.as_ref().unwrap_or(&source), width),
                    when: lines(&alternative.when),
                    result: lines(&alternative.result),
                    predicates: alternative.predicates.clone(),
                    cost: alternative.cost,
                    origin: alternative.origin.as_ref().unwrap_or(&origin).clone(),
                    saves: alternative.saves.filter(|_| index == 0),
                    proof: alternative.proof.as_ref().map(of_width),
                });
            }
        }
        Some(records)
    }
}
