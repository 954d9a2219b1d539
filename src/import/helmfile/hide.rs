//! Compares the masked evaluation with the control, and decides what stands where they differ.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::take;

use tierup_lang::{Diagnostic, Result, Value, syntax};

use super::input::Input;
use super::masks::Masks;
use super::release::Converted;
use super::sources::{COMMANDS, SECRET_READERS};
use super::state::is_installed;
use crate::import::draft::Notes;
use crate::text::first_few;

/// For each variable that the import made up, the value that it stands for, where that is known.
pub type StandIns = BTreeMap<String, String>;

struct Hider<'a> {
    input: &'a Input<'a>,
    notes: &'a mut Notes,
    stand_ins: StandIns,
    /// Equal values share a variable.
    by_value: HashMap<[String; 2], String>,
    made_up: BTreeSet<String>,
    release: String,
    variables: BTreeSet<String>,
    lost: Vec<String>,
}

/// Replaces or drops what depends on a hidden value, in one environment's releases.
/// No part of `control` gets into them.
pub fn hide(
    masked: &mut [Converted],
    control: &[Converted],
    input: &Input,
    notes: &mut Notes,
) -> Result<StandIns> {
    // By name, since a template that ranges over `keys` gives releases in any order.
    let mut rest: Vec<_> = control.iter().collect();
    let mut twin = |a: &Converted| {
        let is_same = |b: &&Converted| {
            (&a.id.name, &a.id.namespace, &a.needs) == (&b.id.name, &b.id.namespace, &b.needs)
        };
        Some(rest.remove(rest.iter().position(is_same)?))
    };
    let control: Vec<_> = masked.iter().map_while(&mut twin).collect();
    let other = masked.get(control.len());
    if other.is_some() || !rest.is_empty() {
        let handle = other.map(|release| input.masks.describe(&release.id.handle));
        let what = handle.map(|it| format!("the name, namespace or needs of release `{it}`"));
        let what = what.unwrap_or("which releases there are".into());
        let error = Diagnostic::error(format!("a variable, a command or a secret decides {what}"));
        return Err(error.help(format!("to have its value written, {}", input.remedy())).into());
    }
    let (stand_ins, by_value, made_up, release, variables, lost) = Default::default();
    let mut hider = Hider { input, notes, stand_ins, by_value, made_up, release, variables, lost };
    masked.iter_mut().zip(control).for_each(|(masked, control)| hider.release(masked, control));
    Ok(hider.stand_ins)
}

impl Hider<'_> {
    fn release(&mut self, masked: &mut Converted, control: &Converted) {
        self.release = masked.id.name.clone();
        let block = &mut masked.block;
        block.layers.retain(|layer| control.block.layers.contains(layer));
        block.fields = self.value(&block.fields, &control.block.fields, &[]).unwrap_or_default();
        if masked.id.context != control.id.context {
            masked.id.context.clear();
            self.lost.push("kubeContext".into());
        }
        block.held_back =
            block.held_back.iter().map(|why| self.input.masks.describe(why)).collect();
        if !control.block.is_applied() && block.is_applied() {
            self.lost.push("a setting".into());
        }
        masked.has_chart &=
            !self.lost.iter().any(|path| ["chart", "repo", "git"].contains(&path.as_str()));
        let (variables, mut lost) = (take(&mut self.variables), take(&mut self.lost));
        // What is only uninstalled renders nothing.
        let is_uninstalled = !is_installed(&block.fields["helmfile"]);
        lost.retain(|path| !is_uninstalled || !path.starts_with("values"));
        if !lost.is_empty() {
            let (paths, remedy) = (first_few(lost, 4), self.input.remedy());
            let why = format!("a variable, a command, a secret or the clock decides {paths}");
            block.held_back.insert(format!("{why}; {remedy}"));
        }
        if !variables.is_empty() && !is_uninstalled {
            let require =
                |name: &String| Value::from(format!("{{{{ $_ := requiredEnv `{name}` }}}}"));
            let guard = Value::map([
                ("name", "required-variables".into()),
                ("events", Value::list(["prepare"])),
                ("command", "true".into()),
                ("args", Value::list(variables.iter().map(require))),
            ]);
            let hooks = block.fields["helmfile"]["hooks"].items().to_vec();
            block.set_list("helmfile.hooks", [guard].into_iter().chain(hooks));
            let why = "An unset variable would give an empty value, so a hook requires each.";
            block.comments.insert(why.into());
        }
    }

    /// What the recipe holds for a value. `None` where nothing can stand in.
    fn value(&mut self, masked: &Value, control: &Value, path: &[String]) -> Option<Value> {
        let count = |list: &Value, item| list.items().iter().filter(|it| *it == item).count();
        let is_shuffled = || {
            let (left, right) = (masked.items(), control.items());
            !left.is_empty()
                && left.iter().chain(right).all(|it| count(masked, it) == count(control, it))
        };
        if masked == control || self.input.sources.calls(&["keys"]) && is_shuffled() {
            return Some(masked.clone());
        }
        let below = |key: &str| [path, &[key.into()]].concat();
        let kept = match (masked, control) {
            (Value::Map(left), Value::Map(right)) => {
                let shared =
                    left.iter().filter_map(|(key, left)| Some((key, left, right.get(key)?)));
                let kept = Value::map(shared.filter_map(|(key, left, right)| {
                    Some((key.clone(), self.value(left, right, &below(key))?))
                }));
                if !left.keys().eq(right.keys()) {
                    let what = (!path.is_empty()).then(|| syntax::path(path));
                    self.lost.push(what.unwrap_or("a setting".into()));
                }
                return Some(kept);
            }
            (Value::List(left), Value::List(right)) if left.len() == right.len() => {
                // Every item is visited, so that all that is lost is named.
                let item = |at: usize| self.value(&left[at], &right[at], &below(&at.to_string()));
                let items: Vec<_> = (0..left.len()).map(item).collect();
                return items.into_iter().collect::<Option<Vec<_>>>().map(Value::list);
            }
            _ => masked.as_str().zip(control.as_str()).and_then(|it| self.text(it.0, it.1, path)),
        };
        if kept.is_none() {
            self.lost.push(syntax::path(path));
        }
        kept
    }

    fn text(&mut self, masked: &str, control: &str, path: &[String]) -> Option<Value> {
        let masks = &self.input.masks;
        let is_passed_through = masks.as_control(masked) == control;
        let keys: Vec<_> = path.iter().map(String::as_str).collect();
        match keys[..] {
            ["helmfile", "hooks", _, "args" | "command", ..]
                if is_passed_through && !masked.contains("{{") && !control.contains("ref+") =>
            {
                Some(masks.fill(masked, |name, _| format!("{{{{ requiredEnv `{name}` }}}}")).into())
            }
            ["values", ..] | ["helmfile", "set" | "setString", _, "value" | "values", ..] => {
                let passed = is_passed_through.then(|| self.passed_through(masked)).flatten();
                let text = passed
                    .unwrap_or_else(|| self.stand_in([masked, control].map(String::from), path));
                Some(Value::text_or_secret_ref(&text))
            }
            _ => None,
        }
    }

    fn passed_through(&mut self, masked: &str) -> Option<String> {
        let mut names = Vec::new();
        let text = self.input.masks.fill(masked, |name, _| {
            names.push(name.to_string());
            format!("ref+envsubst://${name}+")
        });
        if !names.iter().all(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')) {
            return None;
        }
        for name in names {
            self.notes.remark("these variables are read when the bundle is applied", &name);
            self.variables.insert(name);
        }
        let mut text = Masks::with_references(&text);
        if text.ends_with('+') && !masked.ends_with('+') && text.matches("ref+").count() == 1 {
            text.pop();
        }
        Some(text)
    }

    /// A reference to a new variable, for a value that a template computed from a hidden one.
    fn stand_in(&mut self, texts: [String; 2], path: &[String]) -> String {
        let sources = &self.input.sources;
        // One call of `exec` gives one stand-in, whatever its arguments.
        let runs_commands = sources.calls(&COMMANDS);
        let is_true =
            !runs_commands && !sources.calls(&SECRET_READERS) && !sources.has_environment_secrets();
        let shared = self.by_value.get(&texts).filter(|_| !runs_commands).cloned();
        let name = shared.unwrap_or_else(|| {
            let words = format!("{}_{}", self.release, path[1..].join("_"));
            let mut name = words.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_uppercase();
            if name.starts_with(|c: char| c.is_ascii_digit()) {
                name.insert(0, 'V');
            }
            while !self.made_up.insert(name.clone()) {
                name.push('_');
            }
            let why = "values computed from a variable, a command, a secret or the clock: set these variables to them before you apply";
            self.notes.lost(why, format!("{name} ({}.{})", self.release, syntax::path(path)));
            name
        });

        self.stand_ins.extend(is_true.then(|| (name.clone(), texts[1].clone())));
        self.by_value.insert(texts, name.clone());
        self.variables.insert(name.clone());
        format!("ref+envsubst://${name}")
    }
}
