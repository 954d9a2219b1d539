//! Params: what each accepts, and the values that one target gives them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::condition::{Arguments, Constant, constant};
use super::scope::Scope;
use super::{Datum, Evaluator};
use crate::syntax::ast::{Body, Expr, Name, StatementKind};
use crate::{Diagnostic, Result, SourceFile, Span, Spanned, Value, nearest, syntax};

/// Values by the position of their param.
pub(crate) type Given = BTreeMap<usize, Datum>;

#[derive(Debug)]
pub(crate) struct Param {
    pub name: Spanned<Name>,
    /// The values that it may have, with `null` if there is no default.
    pub choices: Option<BTreeMap<Constant, Value>>,
    /// The default, unless it has an error.
    default: Option<Datum>,
    default_constant: Constant,
    is_required: bool,
}

impl Param {
    fn declare(
        name: &Spanned<Name>,
        choices: Option<&Expr>,
        default: Option<&Expr>,
        is_required: bool,
        evaluator: &mut Evaluator,
    ) -> Self {
        let scope = Scope::default();
        let default = match default {
            Some(default) => evaluator.constant(default, &scope, "a default"),
            None => Some(Datum::new(Value::Null, &name.span)),
        };
        let choices = choices.and_then(|list| {
            let list = evaluator.constant(list, &scope, "a param's choices")?;
            let items = evaluator.errors.keep(list.as_list("a param's choices"))?;
            let unset = default.iter().filter(|default| default.value.is_null() && !is_required);
            let values = items.iter().chain(unset).map(|choice| &choice.value);
            Some(values.map(|value| (constant(value), value.clone())).collect())
        });
        let default_constant =
            constant(default.as_ref().map_or(&Value::Null, |datum| &datum.value));
        let param = Self { name: name.clone(), choices, default, default_constant, is_required };
        let default = param.default.as_ref().filter(|_| !is_required);
        if let Some(Err(error)) = default.map(|default| param.accepts(default)) {
            evaluator.report(error);
        }
        param
    }

    pub fn accepts(&self, datum: &Datum) -> Result<()> {
        let name = &self.name.value;
        let Some(choices) = &self.choices else {
            let typed = self.default.as_ref().filter(|default| !default.value.is_null());
            let Some(default) = typed else { return Ok(()) };
            if datum.value.is_null() || datum.value.kind() == default.value.kind() {
                return Ok(());
            }
            let error = datum.mismatch(&format!("`{name}`"), default.value.kind());
            return Err(error.label(&default.span, "its default sets its type").into());
        };
        let text = constant(&datum.value);
        if choices.contains_key(&text) {
            return Ok(());
        }
        let error = datum.error(format!("`{name}` cannot be {text}"));
        let words = choices.values().filter_map(Value::as_str);
        Err(match nearest(datum.value.as_str().unwrap_or(&text), words) {
            Some(word) => error.help(format!("did you mean {}?", constant(&word.into()))),
            None => error.label(&self.name.span, "its choices are here"),
        }
        .into())
    }

    /// Reads `--set`. `like` is a value that some target gives this param.
    fn parse(&self, text: &str, like: Option<&Datum>, evaluator: &mut Evaluator) -> Option<Datum> {
        let offset = self.name.len() + 1;
        let text_of_file = format!("{}={text}", self.name.value);
        let file = Arc::new(SourceFile { path: "--set".into(), text: text_of_file });
        let span = Span { range: offset..file.text.len(), file: file.clone() };
        let mut datum = Datum::new(Value::text_or_secret_ref(text), &span);
        let typed = self.default.iter().chain(like).find(|datum| !datum.value.is_null());
        if let Some(choices) = &self.choices {
            let choice = choices.get(&constant(&datum.value)).or(choices.get(text));
            datum.value = choice.cloned().unwrap_or(datum.value);
        } else if typed.is_some_and(|typed| typed.value.as_str().is_none())
            && let Ok(expr) = syntax::parse_value(&file, offset)
            && let Ok(parsed) = evaluator.alone().value(&expr, &Scope::default())
        {
            (datum.value, datum.sources) = (parsed.value, parsed.sources);
        }
        evaluator.errors.keep(self.accepts(&datum)).map(|()| datum)
    }
}

#[derive(Debug)]
pub(crate) struct Params {
    pub list: Vec<Param>,
    positions: HashMap<Name, usize>,
}

impl Params {
    pub fn declare(statements: &Body, evaluator: &mut Evaluator) -> Self {
        let declared = statements.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Param { name, choices, default, is_required } => {
                let (choices, default) = (choices.as_ref(), default.as_ref());
                Some(Param::declare(name, choices, default, *is_required, evaluator))
            }
            _ => None,
        });
        let list: Vec<Param> = declared.collect();
        let positions =
            list.iter().enumerate().map(|(at, param)| (param.name.value.clone(), at)).collect();
        Self { list, positions }
    }

    pub fn position(&self, name: &str) -> Result<usize, Diagnostic> {
        let known = self.list.iter().map(|param| &*param.name.value);
        let unknown = || Diagnostic::error(format!("no param is named `{name}`"));
        self.positions.get(name).copied().ok_or_else(|| unknown().suggest(name, known))
    }

    /// Reads the `--set` pairs. What `targets` give a param tells its type.
    pub fn overrides(
        &self,
        pairs: &[(String, String)],
        targets: &[&Given],
        evaluator: &mut Evaluator,
    ) -> Option<Given> {
        let parsed = pairs.iter().map(|(name, text)| {
            let position = self.position(name).map_err(|error| evaluator.report(error)).ok()?;
            let mut given = targets.iter().filter_map(|given| given.get(&position));
            let like = given.find(|datum| !datum.value.is_null());
            Some((position, self.list[position].parse(text, like, evaluator)?))
        });
        parsed.collect::<Vec<_>>().into_iter().collect()
    }

    /// Every param's value: from `overrides`, or else from the target, or else its default.
    pub fn resolve(&self, overrides: &Given, target: &Given) -> Arc<Arguments> {
        let resolve = |(position, param): (usize, &Param)| match overrides
            .get(&position)
            .or(target.get(&position))
        {
            Some(given) if !(param.is_required && given.value.is_null()) => {
                (Some(given.clone()), constant(&given.value))
            }
            _ if param.is_required => (None, param.default_constant.clone()),
            _ => (param.default.clone(), param.default_constant.clone()),
        };
        let (values, constants) = self.list.iter().enumerate().map(resolve).unzip();
        Arc::new(Arguments { values, constants })
    }

    /// An error for each required param without a value.
    pub fn lacking(&self, arguments: &Arguments, is_declared_target: bool) -> Vec<Diagnostic> {
        let lacking = self.list.iter().zip(&arguments.values);
        let error = |(Param { name, .. }, _): (&Param, _)| {
            let (span, name) = (&name.span, &name.value);
            let in_target = format!("write `{name} = ...` in the target, or ");
            let in_target = if is_declared_target { &in_target } else { "" };
            Diagnostic::error(format!("the required param `{name}` has no value"))
                .at(span)
                .help(format!("{in_target}pass `--set {name}=VALUE`"))
        };
        lacking.filter(|(param, value)| param.is_required && value.is_none()).map(error).collect()
    }
}
