//! YAML as a tree whose nodes know their lines, which the library's own tree does not.

use rustc_hash::FxHashSet;
use yaml_rust2::parser::{Event, Parser};

/// Metadata nests five deep. The limit keeps the recursion of dropping a tree shallow.
const MAX_DEPTH: usize = 32;

#[derive(Debug, thiserror::Error)]
pub enum MetadataError {
    #[error("{}", .0.info())]
    Syntax(#[from] yaml_rust2::ScanError),
    #[error("it uses an alias")]
    Alias,
    #[error("it is nested too deeply")]
    TooDeep,
    #[error("the key `{0}` is given twice")]
    RepeatedKey(String),
    #[error("`{0}` is not a plain number")]
    NotANumber(String),
}

pub(super) struct Node {
    /// Counted from one in the YAML text.
    pub line: u32,
    content: Content,
}

enum Content {
    Scalar(String),
    List(Vec<Node>),
    /// Keys and values alternate.
    Map(Vec<Node>),
}

impl Node {
    pub fn scalar(&self) -> Option<&str> {
        if let Content::Scalar(text) = &self.content { Some(text) } else { None }
    }

    pub fn items(&self) -> &[Node] {
        if let Content::List(items) = &self.content { items } else { &[] }
    }

    /// Each key of a map with its line and its value.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, u32, &Node)> {
        let nodes = if let Content::Map(nodes) = &self.content { &nodes[..] } else { &[] };
        nodes.chunks_exact(2).filter_map(|pair| Some((pair[0].scalar()?, pair[0].line, &pair[1])))
    }

    pub fn get(&self, wanted: &str) -> Option<&Node> {
        self.pairs().find(|(key, ..)| *key == wanted).map(|(.., value)| value)
    }
}

/// The root of each document.
pub(super) fn documents(text: &str) -> Result<Vec<Node>, MetadataError> {
    let (mut parser, mut open, mut roots) = (Parser::new_from_str(text), Vec::<Node>::new(), Vec::new());
    loop {
        let (event, mark) = parser.next_token()?;
        let node = |content| Node { line: mark.line() as u32, content };
        let complete = match event {
            Event::StreamEnd => return Ok(roots),
            Event::Alias(_) => return Err(MetadataError::Alias),
            _ if open.len() > MAX_DEPTH => return Err(MetadataError::TooDeep),
            Event::SequenceStart(..) => {
                open.push(node(Content::List(Vec::new())));
                None
            }
            Event::MappingStart(..) => {
                open.push(node(Content::Map(Vec::new())));
                None
            }
            Event::Scalar(text, ..) => Some(node(Content::Scalar(text))),
            Event::SequenceEnd | Event::MappingEnd => open.pop(),
            _ => None,
        };
        let Some(complete) = complete else { continue };
        let mut seen = FxHashSet::default();
        if let Some((key, ..)) = complete.pairs().find(|(key, ..)| !seen.insert(*key)) {
            return Err(MetadataError::RepeatedKey(key.into()));
        }
        match open.last_mut().map(|parent| &mut parent.content) {
            Some(Content::List(children) | Content::Map(children)) => children.push(complete),
            _ => roots.push(complete),
        }
    }
}
