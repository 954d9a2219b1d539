//! Everything that a render depends on, besides the chart and Helm itself.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use tierup_cache::{Digest, Key};
use tierup_lang::{Diagnostic, KubeVersion, Result, SetEntry, Value, yaml};

use crate::passthrough::Passthrough;

#[derive(Clone, Debug)]
pub struct Invocation {
    pub name: String,
    pub namespace: String,
    pub kubernetes: String,
    /// What the chart sees in `.Capabilities.APIVersions` beyond Helm's own list.
    pub apis: Vec<String>,
    /// YAML. Secret references and encrypted values stand in it unresolved.
    pub values: Arc<str>,
    overrides: Vec<Override>,
    skip_schema: bool,
    is_upgrade: bool,
}

#[derive(Clone, Debug)]
enum Override {
    /// `flag` is `--set=NAME` or `--set-string=NAME`.
    Set {
        flag: String,
        value: String,
    },
    /// The whole flag.
    List(String),
    File {
        name: String,
        content: Arc<[u8]>,
    },
}

impl Invocation {
    /// Renders as helmfile would with these release keys.
    pub fn new(
        name: &str,
        namespace: &str,
        kubernetes: KubeVersion,
        values: &Value,
        helmfile: &Passthrough,
    ) -> Result<Self> {
        let (keys, mut values) = (&helmfile.keys, values.clone());
        for encrypted in keys.secrets.iter().filter_map(|path| helmfile.files.get(path)) {
            values.merge(&keys_of_encrypted(encrypted)?);
        }
        let as_override = |entry: &SetEntry| {
            let name = escape(&entry.name);
            let flag = format!("{}={name}", if entry.is_string { "--set-string" } else { "--set" });
            let list = Vec::from_iter(entry.values.iter().map(|item| escape(item))).join(",");
            match (entry.value.clone().filter(|it| !it.is_empty()), helmfile.file_of(entry)) {
                (Some(value), _) => Some(Override::Set { flag, value }),
                (_, Some(file)) if !entry.is_string => {
                    Some(Override::File { name, content: file.clone() })
                }
                _ => {
                    (!entry.values.is_empty()).then(|| Override::List(format!("{flag}={{{list}}}")))
                }
            }
        };
        Ok(Self {
            name: name.into(),
            namespace: namespace.into(),
            kubernetes: keys.kube_version.clone().unwrap_or_else(|| kubernetes.to_string()),
            apis: keys.api_versions.clone(),
            values: yaml::write(&values).into(),
            overrides: keys.set.iter().filter_map(as_override).collect(),
            skip_schema: keys.skip_schema_validation,
            is_upgrade: false,
        })
    }

    pub fn with_apis(&self, apis: impl IntoIterator<Item = String>) -> Self {
        let mut invocation = self.clone();
        invocation.apis.extend(apis);
        invocation.apis.sort();
        invocation.apis.dedup();
        invocation
    }

    /// The same render with `.Release.IsUpgrade` true and `.Release.IsInstall` false.
    pub fn as_upgrade(&self) -> Self {
        Self { is_upgrade: true, ..self.clone() }
    }

    pub fn digest(&self) -> Digest {
        let mut key = Key::new("invocation")
            .with(&self.name)
            .with(&self.namespace)
            .with(&self.kubernetes)
            .with(self.apis.join(","))
            .with(&*self.values)
            .with([self.skip_schema, self.is_upgrade].map(u8::from));
        for text in self.overrides.iter().flat_map(Override::parts) {
            key.add(text);
        }
        key.finish()
    }

    /// Text that a chart may run through `tpl`.
    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.overrides.iter().flat_map(Override::parts).chain([self.values.as_bytes()])
    }

    /// With the values, and each file that sets one, passed through `edit`.
    pub fn with_texts(&self, edit: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Self {
        let mut invocation = self.clone();
        if let Some(values) = edit(self.values.as_bytes()) {
            invocation.values = String::from_utf8_lossy(&values).into();
        }
        for item in &mut invocation.overrides {
            match item {
                Override::Set { value, .. } => {
                    *value = edit(value.as_bytes())
                        .map_or_else(|| value.clone(), |it| String::from_utf8_lossy(&it).into());
                }
                Override::File { content, .. } => {
                    *content = edit(content).map_or_else(|| content.clone(), Into::into);
                }
                Override::List(_) => {}
            }
        }
        invocation
    }

    /// With the values, and each `set`, passed through `edit`. The chart's schema no longer counts.
    pub fn with_values(&self, edit: impl Fn(&Value) -> Value) -> Self {
        let values = yaml::read_documents(&self.values).unwrap_or_default();
        let values = yaml::write(&edit(values.first().unwrap_or(&Value::Null))).into();
        let mut invocation = Self { values, skip_schema: true, ..self.clone() };
        for item in &mut invocation.overrides {
            if let Override::Set { value, .. } = item
                && let Some(edited) = edit(&value.as_str().into()).as_str()
            {
                *value = edited.into();
            }
        }
        invocation
    }

    pub(super) fn flags(&self, scratch: &Path) -> Result<Vec<OsString>> {
        let mut flags = Vec::from_iter(self.skip_schema.then(|| "--skip-schema-validation".into()));
        flags.extend(self.is_upgrade.then(|| "--is-upgrade".into()));
        for item in &self.overrides {
            flags.push(match item {
                Override::Set { flag, value } => format!("{flag}={}", escape(value)).into(),
                Override::List(flag) => flag.into(),
                Override::File { name, content } => {
                    let mut file = tempfile::NamedTempFile::new_in(scratch)?;
                    file.write_all(content)?;
                    file.disable_cleanup(true);
                    let path =
                        file.path().to_string_lossy().replace('\\', "\\\\").replace(',', "\\,");
                    format!("--set-file={name}={path}").into()
                }
            });
        }
        Ok(flags)
    }
}

impl Override {
    fn parts(&self) -> [&[u8]; 2] {
        match self {
            Self::Set { flag, value } => [flag.as_bytes(), value.as_bytes()],
            Self::List(flag) => [flag.as_bytes(), b""],
            Self::File { name, content } => [name.as_bytes(), content],
        }
    }
}

/// As helmfile does before it hands `set` to Helm.
fn escape(text: &str) -> String {
    text.replace('{', "\\{").replace('}', "\\}").replace(',', "\\,")
}

/// sops leaves keys readable, so the chart sees each value as set, to its ciphertext.
fn keys_of_encrypted(file: &[u8]) -> Result<Value> {
    let documents = yaml::read_documents(&String::from_utf8_lossy(file))
        .map_err(|error| Diagnostic::error(format!("a file in `helmfile.secrets`: {error}")))?;
    let entries = documents.iter().flat_map(Value::entries).filter(|(key, _)| &***key != "sops");
    Ok(Value::map(entries.map(|(key, value)| (key.clone(), value.clone()))))
}
