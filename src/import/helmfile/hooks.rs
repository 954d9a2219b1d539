//! A release's hooks. helmfile renders them when they fire, in the folder of the file that holds them.

use regex_lite::Captures;
use tierup_base::paths;
use tierup_lang::Value;

use super::release::Converter;
use super::sources::innermost_actions;
use crate::import::draft::text;
use crate::template::edited;
use crate::text::regex;

/// What a bundle lacks: the environment's name and values.
const LOOKUP: &str = r"(^|[\s(])\$?\.(Environment\.Name|Environment\.Values|Environment|StateValues|Values)\b((?:\.\w+)*)";

impl Converter<'_> {
    pub(super) fn hooks(&mut self) {
        let hooks: Vec<_> = self.spec["hooks"].items().iter().map(|hook| self.hook(hook)).collect();
        self.block.set_list("helmfile.hooks", hooks);
    }

    fn hook(&mut self, hook: &Value) -> Value {
        let unset = ["".into(), false.into(), Value::list::<Value>([])];
        let set = hook.entries().filter(|(_, value)| !unset.contains(value));
        let hook = Value::map(set.map(|(key, value)| (key.clone(), value.clone())));
        let mut hook = hook.map_strings(&mut |text| {
            let codes =
                innermost_actions(text.as_bytes()).map(|it| it.range.start + 2..it.range.end - 2);
            let edits = codes.map(|code| (code.clone(), self.fill(&text[code]))).collect();
            edited(text.as_bytes(), edits)
                .map_or(text.into(), |bytes| (*String::from_utf8_lossy(&bytes)).into())
        });

        let mut words = vec![hook["command"].clone()];
        words.extend(hook["args"].items().iter().cloned());
        if let Some((kind, path)) = hook["kubectlApply"].entries().next() {
            let flag = if &**kind == "kustomize" { "-k" } else { "-f" };
            words = vec!["kubectl".into(), "apply".into(), flag.into(), path.clone()];
        }
        let is_local = |word: &str| {
            word.starts_with("./")
                || word.starts_with("../")
                || word.contains(['/', '.'])
                    && !word.starts_with('/')
                    && self.state.folder().join(word).exists()
        };
        if words.iter().flat_map(|word| text(word).split([' ', '=', '\n', '"', '\''])).any(is_local)
        {
            let folder = paths::relative(&self.bundle_folder(), self.state.folder());
            let start = ["-c", r#"cd "$0" && exec "$@""#, &folder].map(Value::from);
            hook = hook.without(&["kubectlApply"]);
            hook.merge(&Value::map([
                ("command", "sh".into()),
                ("args", Value::list(start.into_iter().chain(words))),
            ]));
            let remark = "hooks that name local files change to their old folder, which they find from bundle/ beside the recipe";
            self.notes.remark(remark, self.name);
        }
        hook
    }

    /// Writes the environment's name and plain values into an action.
    fn fill(&mut self, action: &str) -> Vec<u8> {
        let (name, state) = (Value::from(self.environment), self.state);
        let constant = |found: &Captures| {
            let root = match &found[2] {
                "Environment.Name" => &name,
                "Environment" => &Value::Null,
                _ => &state.document["renderedvalues"],
            };
            match found[3].split('.').skip(1).fold(root, |value, key| &value[key]) {
                Value::Null | Value::List(_) | Value::Map(_) => {
                    let path = format!(".{}{}", &found[2], &found[3]);
                    self.hold_back(format!("a hook reads `{path}`, which a bundle lacks"));
                    found[0].to_string()
                }
                scalar => format!("{}{}", &found[1], serde_json::json!(scalar)),
            }
        };
        regex!(LOOKUP).replace_all(action, constant).into_owned().into_bytes()
    }
}
