//! Finds the dumps in a log or a mail, and reads their nodes.

use super::graph::{Dump, Node, Output};
use crate::limits::{MAX_NODE_BYTES, MAX_NODES};
use crate::problem::{Place, Problem};
use rustc_hash::FxHashMap;

/// A node's line, with any lines that it was wrapped onto.
struct Printed {
    line: u32,
    id: String,
    types: String,
    rest: String,
}

/// `t12`, or the address that a release build prints instead.
fn is_id(word: &str) -> bool {
    let all = |digits: &str, radix| !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
    word.strip_prefix('t').is_some_and(|digits| all(digits, 10))
        || word.strip_prefix("0x").is_some_and(|digits| all(digits, 16))
}

fn reference(word: &str) -> Option<(&str, usize)> {
    let (id, result) = word.split_once(':').unwrap_or((word, "0"));
    is_id(id).then_some((id, result.parse().ok()?))
}

impl Printed {
    fn read(text: &str, line: u32) -> Option<Self> {
        let (id, rest) = text.split_once(':').filter(|(id, _)| is_id(id))?;
        let (types, rest) = rest.split_once('=')?;
        let is_list = types.trim().chars().all(|c| c.is_ascii_alphanumeric() || c == ',') && !types.trim().is_empty();
        is_list.then(|| Self { line, id: id.into(), types: types.trim().into(), rest: rest.trim().into() })
    }

    /// Whether a mail program has cut the line before `next`.
    fn continues_with(&self, next: &str) -> bool {
        let first = next.split([' ', ',']).next().unwrap_or(next);
        let is_operand = reference(first).is_some() && (first == next || next[first.len()..].starts_with(','))
            || first.split_once(':').is_some_and(|(_, ty)| !ty.is_empty()) && self.lacks_operands();
        self.rest.is_empty()
            || self.rest.ends_with([',', '#'])
            || !split(&self.rest, ',').1
            || is_operand
            || next.starts_with("# D:")
            || first.starts_with(['%', '$'])
                && self.rest.rsplit(' ').next().is_some_and(|last| last.starts_with("Register:"))
    }

    fn lacks_operands(&self) -> bool {
        !split(&self.rest, ' ').0[1..].iter().any(|word| starts_operand(word))
    }
}

/// Cuts at each separator outside brackets, and says whether all brackets close.
fn split(text: &str, separator: char) -> (Vec<&str>, bool) {
    let (mut parts, mut open, mut start) = (Vec::new(), Vec::new(), 0);
    for (at, character) in text.char_indices() {
        match character {
            _ if open.last() == Some(&character) => _ = open.pop(),
            _ if open.last() == Some(&'"') => {}
            '<' => open.push('>'),
            '(' => open.push(')'),
            '[' => open.push(']'),
            '"' => open.push('"'),
            _ if character == separator && open.is_empty() => {
                parts.push(text[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(text[start..].trim());
    (parts, open.is_empty())
}

fn starts_operand(word: &str) -> bool {
    let name = word.split_once(':').map(|(name, _)| name).filter(|name| *name != "D");
    reference(word).is_some() || name.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

/// The leading name, without `AMDGPUISD::`, and what follows it.
fn leading_name(text: &str) -> (&str, &str) {
    let text = text.split_once("ISD::").filter(|(target, _)| !target.contains(' ')).map_or(text, |(_, rest)| rest);
    text.split_at(text.find([' ', '<', '[', ':', '\'']).unwrap_or(text.len()))
}

fn details(text: &str) -> String {
    let inner = text.split_once('<').and_then(|(_, rest)| rest.rsplit_once('>')).map(|(inner, _)| inner);
    inner.unwrap_or(text.trim_start_matches(':')).trim().into()
}

#[derive(Default)]
struct Draft {
    title: Option<String>,
    line: u32,
    printed: Vec<Printed>,
}

impl Draft {
    /// A node that is printed again must be the same; otherwise another dump has begun.
    fn finish(self, dumps: &mut Vec<Dump>) -> Result<(), Problem> {
        let mut dump = Dump { title: self.title, line: self.line, nodes: Vec::new() };
        let (mut indices, mut kept) = (FxHashMap::<String, usize>::default(), Vec::<&Printed>::new());
        for printed in &self.printed {
            match indices.get(&printed.id).map(|&index| kept[index]) {
                Some(earlier) if earlier.rest == printed.rest && earlier.rest != "EntryToken" => continue,
                Some(_) => {
                    let next = Dump { line: printed.line, ..Dump::default() };
                    dumps.push(with_nodes(std::mem::replace(&mut dump, next), &kept, std::mem::take(&mut indices))?);
                    kept.clear();
                }
                None => {}
            }
            indices.insert(printed.id.clone(), kept.len());
            kept.push(printed);
        }
        if !kept.is_empty() {
            dump.line = if dump.line == 0 { kept[0].line } else { dump.line };
            dumps.push(with_nodes(dump, &kept, indices)?);
        }
        Ok(())
    }
}

fn with_nodes(mut dump: Dump, all: &[&Printed], mut indices: FxHashMap<String, usize>) -> Result<Dump, Problem> {
    dump.nodes.resize(all.len(), Node::default());
    for (index, printed) in all.iter().enumerate() {
        let (line, (parts, is_closed)) = (printed.line, split(&printed.rest, ','));
        if !is_closed || parts[0].is_empty() {
            return Err(Place { line, column: 0 }.invalid(format!("the line of {} is cut short", printed.id)));
        }
        let ((operation, after), words) = (leading_name(parts[0]), split(parts[0], ' ').0);
        let first = words[1..].iter().position(|word| starts_operand(word)).map(|at| words[at + 1..].join(" "));
        let head = words.iter().skip(1).take_while(|word| !starts_operand(word));
        let head: Vec<_> = [split(after, ' ').0[0]].into_iter().chain(head.copied()).collect();
        let mut operands = Vec::new();
        for text in first.as_deref().into_iter().chain(parts[1..].iter().copied()) {
            let fresh = dump.nodes.len();
            if let Some((id, result)) = reference(text) {
                let node = *indices.entry(id.into()).or_insert(fresh);
                dump.nodes.extend((node == fresh).then(|| Node { id: id.into(), line, ..Node::default() }));
                operands.push(Output { node, result });
            } else if let Some(node) = in_place(text, line) {
                dump.nodes.push(node);
                operands.push(Output { node: fresh, result: 0 });
            }
        }
        let is_detail = |word: &&&str| word.contains('<') || word.starts_with([':', '%', '$']);
        dump.nodes[index] = Node {
            id: printed.id.clone(),
            line,
            operation: if operation.is_empty() { words[0] } else { operation }.into(),
            details: head.iter().find(is_detail).map_or(String::new(), |word| details(word)),
            types: printed.types.split(',').map(str::to_owned).collect(),
            is_divergent: head.contains(&"D:1"),
            operands,
            text: printed.rest.clone(),
            users: Vec::new(),
        };
    }
    for user in 0..all.len() {
        for operand in dump.nodes[user].operands.clone() {
            dump.nodes[operand.node].users.push(user);
        }
    }
    Ok(dump)
}

/// An operand such as `Constant:i32<3>`; `None` for the source location that may follow the operands.
fn in_place(text: &str, line: u32) -> Option<Node> {
    let (operation, rest) = leading_name(text);
    let (ty, rest) = leading_name(rest.strip_prefix(':')?);
    ty.starts_with(|first: char| first.is_ascii_alphabetic()).then(|| Node {
        line,
        operation: operation.into(),
        details: details(rest.split(" [").next().and_then(|rest| rest.split(" #").next()).unwrap_or(rest)),
        types: vec![ty.into()],
        text: text.into(),
        ..Node::default()
    })
}

impl Dump {
    /// Every dump in the text; none if it is something else, such as IR that quotes a dump in a comment.
    pub fn read(text: &str) -> Result<Vec<Dump>, Problem> {
        let (mut dumps, mut draft, mut is_in_node) = (Vec::new(), Draft::default(), false);
        for (raw, line) in text.lines().zip(1..).filter(|(raw, _)| !raw.trim_start().starts_with(';')) {
            let unescaped =
                raw.contains('&').then(|| raw.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"));
            let mut bare = unescaped.as_deref().unwrap_or(raw).trim_start_matches([' ', '\t', '>', '|']).trim_end();
            let error = bare.split_once("Cannot select: ").filter(|(_, node)| Printed::read(node, line).is_some());
            let is_title = bare.contains("selection DAG:");
            let is_header = bare.starts_with("SelectionDAG has ") && !draft.printed.is_empty();
            if is_title || is_header || error.is_some() {
                let next = Draft { title: is_title.then(|| bare.into()), line, printed: Vec::new() };
                std::mem::replace(&mut draft, next).finish(&mut dumps)?;
                bare = error.map_or("", |(_, node)| node);
            }
            let wrapped =
                draft.printed.last_mut().filter(|last| is_in_node && !bare.is_empty() && last.continues_with(bare));
            match (Printed::read(bare, line), wrapped) {
                (Some(printed), _) => {
                    draft.printed.push(printed);
                    is_in_node = true;
                }
                (None, Some(last)) => last.rest = format!("{} {bare}", last.rest).trim().into(),
                (None, None) => is_in_node = false,
            }
            let excess = |limit: String| Err(Place { line, column: 0 }.unsupported(limit));
            if draft.printed.len() > MAX_NODES {
                return excess(format!("a dump of more than {MAX_NODES} nodes"));
            }
            if draft.printed.last().is_some_and(|last| last.rest.len() > MAX_NODE_BYTES) {
                return excess(format!("a node of more than {MAX_NODE_BYTES} bytes"));
            }
        }
        draft.finish(&mut dumps)?;
        Ok(dumps)
    }
}
