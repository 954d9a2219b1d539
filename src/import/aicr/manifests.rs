//! A component's manifests as a release: plain files as they are, templates in a small chart.

use serde_json::json;
use tierup_lang::Result;

use super::data::{ComponentRef, Data};
use crate::import::copies::UniquePaths;
use crate::import::draft::{Block, Draft, first_set};
use crate::text::regex;

/// A hook annotation. AICR installs such objects as ordinary ones; as hooks, Helm would delete them at each upgrade.
const HOOK: &str = r#"(?m)^ +["']?helm\.sh/hook(-weight|-delete-policy)?["']?:.*\n"#;

/// Matches an action up to a call of `default`, the call's arguments, and what ends them.
fn default_call() -> String {
    let string = r#""(?:[^"\\]|\\.)*"|`[^`]*`"#;
    let group = (0..4)
        .fold(string.into(), |inner: String, _| format!(r#"{string}|\((?:{inner}|[^"`()])*\)"#));
    let (before, arguments) =
        (format!(r#"(?:{string}|[^"`}}])*?[\s(|]"#), format!(r#"{group}|[^"`()|}}]"#));
    format!(r"(\{{\{{(?:{before})??)default\s+((?:{arguments})+?)(\s*(?:[|)]|-?\}}\}}))")
}

pub struct ManifestReleases<'a> {
    pub component: &'a ComponentRef,
    pub namespace: &'a str,
    /// The component's values.
    pub shared: &'a Block,
    pub data: &'a Data,
    pub draft: &'a mut Draft,
}

impl ManifestReleases<'_> {
    /// The releases before the chart. None can live in a Namespace that it makes, so those are apart.
    pub fn before(&mut self) -> Result<Vec<Block>> {
        let (mut namespaces, mut others) = (Vec::new(), Vec::new());
        let namespace = regex!(r#"(?m)^kind: *["']?Namespace\b"#);
        for path in &self.component.pre_manifest_files {
            let is_namespace = namespace.is_match(&self.data.read(path)?.text);
            if is_namespace { &mut namespaces } else { &mut others }.push(path.clone());
        }
        let name = &self.component.name;
        let first = self.release(&format!("{name}-namespace"), "kube-system", &namespaces)?;
        let second = self.release(&format!("{name}-pre"), self.namespace, &others)?;
        Ok(first.into_iter().chain(second).collect())
    }

    pub fn release(&mut self, key: &str, home: &str, paths: &[String]) -> Result<Option<Block>> {
        let files = paths.iter().map(|path| self.data.read(path)).collect::<Result<Vec<_>>>()?;
        if files.is_empty() {
            return Ok(None);
        }
        let is_templated = files.iter().any(|file| file.text.contains("{{"));
        let chart = format!("charts/{key}");
        let folder =
            if is_templated { format!("{chart}/manifests") } else { format!("manifests/{key}") };
        let (mut places, mut copies) = (UniquePaths::default(), Vec::new());
        for file in &files {
            let name = file.path.file_name().unwrap_or_default().to_string_lossy();
            let copy = places.claim(&format!("{folder}/{name}"));
            let unhooked = regex!(HOOK).replace_all(&file.text, "");
            if unhooked != file.text {
                let remark =
                    "`helm.sh/hook` annotations were taken off, so that Helm keeps the objects";
                self.draft.notes.remark(remark, &copy);
            }
            self.add(&copy, &with_own_default(&unhooked));
            copies.push(copy);
        }
        let mut release = if is_templated { self.shared.clone() } else { Block::new(key) };
        release.key = key.into();
        if home != key {
            release.set("namespace", home);
        }
        if is_templated {
            let metadata = format!("apiVersion: v2\nname: {key}\nversion: 0.1.0\n");
            self.add(&format!("{chart}/Chart.yaml"), &metadata);
            self.add(&format!("{chart}/templates/manifests.yaml"), &self.template(home));
            release.set("chart", format!("./{chart}"));
        } else {
            release.set_list("manifests", copies);
        }
        Ok(Some(release))
    }

    fn add(&mut self, path: &str, text: &str) {
        self.draft.files.insert(path.into(), text.as_bytes().into());
    }

    fn template(&self, home: &str) -> String {
        let ComponentRef { name, chart, version, .. } = self.component;
        let (chart, version) =
            (first_set([chart, name]), first_set([version.trim_start_matches('v'), "0.1.0"]));
        let [name, chart, version, namespace] =
            [name, chart, version, self.namespace].map(|text| json!(text).to_string());
        let namespace = if home == self.namespace { ".Release.Namespace" } else { &namespace };
        format!(
            r#"{{{{- /* Renders manifests/ as AICR does, with the values under the component's name. */}}}}
{{{{- define "aicr.default" }}}}
{{{{- $value := last .arguments }}}}
{{{{- $isUnset := or (kindIs "invalid" $value) (eq (toString $value) "") }}}}
{{{{- $_ := set . "result" (ternary (first .arguments) $value $isUnset) }}}}result
{{{{- end }}}}
{{{{- $release := dict "Namespace" {namespace} "Service" .Release.Service }}}}
{{{{- $chart := dict "Name" {chart} "Version" {version} }}}}
{{{{- $context := dict "Values" (dict {name} .Values) "Release" $release "Chart" $chart "Template" .Template }}}}
{{{{- range $path, $_ := .Files.Glob "manifests/*" }}}}
---
{{{{ tpl ($.Files.Get $path) $context }}}}
{{{{- end }}}}
"#
        )
    }
}

/// AICR's `default` keeps `false`, `0` and empty lists, which Helm's replaces. A function cannot be
/// redefined, so each call hands its arguments to the chart's `aicr.default`.
fn with_own_default(text: &str) -> String {
    let mut text = text.to_string();
    while let Some(found) = regex!(&default_call()).captures(&text) {
        let rest = r#"| set $ "arguments" | include "aicr.default" | get $"#;
        let call = format!("{}list {} {rest}{}", &found[1], &found[2], &found[3]);
        text = text.replacen(&found[0], &call, 1);
    }
    text
}
