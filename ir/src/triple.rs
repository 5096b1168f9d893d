//! Target triples. From LLVM 23 on the architecture is `amdgpu`, and its sub-architecture names the processor.

/// A triple in the spelling that every LLVM reads.
#[derive(Debug, PartialEq, Eq)]
pub struct Triple {
    /// The triple, with `amdgcn` in place of `amdgpu` and its sub-architecture.
    pub name: String,
    /// The processor that the triple names, such as gfx90a for `amdgpu9.0a`, or gfx10-3-generic for the family `amdgpu10.3`.
    pub processor: Option<String>,
}

impl Triple {
    /// A triple of another architecture than `amdgpu` stays as it is.
    pub fn read(text: &str) -> Self {
        let (architecture, rest) = text.split_at(text.find('-').unwrap_or(text.len()));
        let unchanged = || Self { name: text.into(), processor: None };
        let Some(version) = architecture.strip_prefix("amdgpu") else { return unchanged() };
        let (major, minor) = version.split_once('.').unwrap_or((version, ""));
        let is_version = major.parse::<u8>().is_ok() && minor.bytes().all(|byte| byte.is_ascii_hexdigit());
        let processor = match minor.len() {
            _ if version.is_empty() => None,
            0 if is_version => Some(format!("gfx{major}-generic")),
            1 if is_version => Some(format!("gfx{major}-{minor}-generic")),
            2 if is_version => Some(format!("gfx{major}{minor}")),
            _ => return unchanged(),
        };
        Self { name: format!("amdgcn{rest}"), processor }
    }

    /// The processor, unless the triple names only a family, of which `--mcpu` may pick any.
    pub fn exact_processor(&self) -> Option<&str> {
        self.processor.as_deref().filter(|name| !name.ends_with("-generic"))
    }
}
