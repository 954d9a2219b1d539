//! Holds a decoded object to the rules of its schema.

use std::sync::LazyLock;

use regex_lite::Regex;
use tierup_cache::Memo;
use tierup_lang::Value;

use super::builtin::Builtins;
use super::fault::{Log, Problem};
use super::format::{Format, is_unresolved};
use super::model::{Comparison, Measure, Rule, Schema, number};

#[derive(Clone, Copy)]
pub(super) struct Validator<'a> {
    pub builtins: &'a Builtins,
    pub is_builtin: bool,
}

/// Whether all of a value was checked. One that was not may break a rule that tierup cannot judge.
type IsSure = bool;

impl Validator<'_> {
    pub fn validate(self, value: &Value, field: &Schema, log: &mut Log) -> IsSure {
        let schema = self.builtins.resolve(field);
        let is_zero = self.is_builtin
            && value.as_str() == Some("")
            && !field.has(&Rule::Bound(Measure::Characters, Comparison::AtLeast, 1.0));
        // The decoder has reported a wrong type.
        if field.has(&Rule::Lax)
            || value.is_null()
            || is_zero
            || schema.kind.is_some_and(|it| !it.admits(value))
        {
            return true;
        } else if is_unresolved(value) {
            return false;
        }
        let referred = field.reference.iter().flat_map(|_| &schema.rules);
        let mut is_sure = true;
        for rule in field.rules.iter().chain(referred) {
            is_sure &= self.check(rule, value, log);
        }
        for (position, (item, inner)) in
            value.items().iter().filter_map(|it| Some((it, schema.inner.as_ref()?))).enumerate()
        {
            is_sure &= log.at(position, |log| self.validate(item, inner, log));
        }
        for (key, inner) in value.entries() {
            if &**key == "metadata" && schema.has(&Rule::Resource) {
                log.at("metadata", |log| {
                    Self { is_builtin: true, ..self }.validate(inner, self.builtins.metadata(), log)
                });
            }
            if let Some(field) = schema.properties.get(&**key).or(schema.inner.as_deref()) {
                is_sure &= log.at(&**key, |log| self.validate(inner, field, log));
            }
        }
        is_sure
    }

    pub fn check(self, rule: &Rule, value: &Value, log: &mut Log) -> IsSure {
        let problem = match (rule, value.as_str()) {
            (Rule::Required(fields), _) if value.as_map().is_some() => {
                for field in fields.iter().filter(|field| self.is_absent(value.get(field))) {
                    log.at(field.as_str(), |log| log.invalid(Problem::Missing));
                }
                None
            }
            (Rule::KeyFormat(format), _) => {
                for (key, _) in value.entries().filter(|(key, _)| !format.admits(key)) {
                    log.at(&**key, |log| log.invalid(Problem::KeyFormat(*format)));
                }
                None
            }
            (Rule::Enum(values), _) => {
                (!values.contains(value)).then(|| Problem::NotAmong(values.clone()))
            }
            (Rule::Pattern(pattern), Some(text)) => match compiled(pattern) {
                Some(regex) => (!regex.is_match(text)).then(|| Problem::Pattern(pattern.clone())),
                None => return false,
            },
            (Rule::Format(format), Some(text))
                if self.validates(*format) && !format.admits(text) =>
            {
                Some(Problem::Format(*format))
            }
            // Their checks are lenient.
            (Rule::Format(_) | Rule::OtherFormat, Some(_)) => return false,
            (&Rule::Bound(measure, comparison, bound), _) => measured(measure, value)
                .filter(|size| !holds(*size, comparison, bound))
                .map(|_| Problem::Bound(measure, comparison, bound)),
            (&Rule::MultipleOf(factor), _) => {
                let quotient = number(value).map(|number| number / factor);
                quotient
                    .filter(|it| (it - it.round()).abs() > 1e-6)
                    .map(|_| Problem::NotMultiple(factor))
            }
            (Rule::AllOf(all), _) => {
                return all.iter().filter(|it| !self.validate(value, it, log)).count() == 0;
            }
            (Rule::AnyOf(any) | Rule::OneOf(any), _) => {
                let fits = Vec::from_iter(any.iter().map(|it| self.fits(value, it)));
                let surely = fits.iter().filter(|it| **it == Some(true)).count();
                let is_too_many = matches!(rule, Rule::OneOf(_)) && surely > 1;
                if !is_too_many && fits.contains(&None) {
                    return false;
                }
                let required = any.iter().map(|it| {
                    it.rules.iter().find_map(|rule| {
                        if let Rule::Required(all) = rule { Some(all) } else { None }
                    })
                });
                let lacking = required
                    .map(|fields| fields?.iter().find(|it| self.is_absent(value.get(it))).cloned());
                let problem = lacking
                    .collect::<Option<_>>()
                    .map_or(Problem::Alternatives, Problem::MissingAll);
                (is_too_many || (surely == 0 && !any.is_empty())).then_some(problem)
            }
            (Rule::Not(schema), _) => match self.fits(value, schema) {
                Some(fits) => fits.then_some(Problem::Alternatives),
                None => return false,
            },
            _ => None,
        };
        problem.into_iter().for_each(|problem| log.invalid(problem));
        true
    }

    /// `None` where tierup cannot tell.
    fn fits(self, value: &Value, schema: &Schema) -> Option<bool> {
        let mut log = Log::default();
        let is_sure = self.validate(value, schema, &mut log);
        let fits = log.faults.is_empty() && schema.kind.is_none_or(|kind| kind.admits(value));
        (is_sure || !fits).then_some(fits)
    }

    /// A Go type cannot tell an empty string or list from an absent one.
    fn is_absent(self, value: Option<&Value>) -> bool {
        value.is_none_or(|it| {
            self.is_builtin
                && (it.as_str() == Some("") || matches!(it, Value::List(items) if items.is_empty()))
        })
    }

    /// For a built-in kind, the decoder has checked the forms that Go parses.
    fn validates(self, format: Format) -> bool {
        match format {
            Format::Byte | Format::DateTime => !self.is_builtin,
            Format::Quantity => false,
            _ => self.is_builtin || format < Format::DnsLabel,
        }
    }
}

fn measured(measure: Measure, value: &Value) -> Option<f64> {
    match (measure, value) {
        (Measure::Value, _) => number(value),
        (Measure::Characters, _) => value.as_str().map(|text| text.chars().count() as f64),
        (Measure::Items, Value::List(items)) => Some(items.len() as f64),
        (Measure::Keys, Value::Map(map)) => Some(map.len() as f64),
        _ => None,
    }
}

fn holds(size: f64, comparison: Comparison, bound: f64) -> bool {
    match comparison {
        Comparison::AtLeast => size >= bound,
        Comparison::AtMost => size <= bound,
        Comparison::Above => size > bound,
        Comparison::Below => size < bound,
    }
}

/// `None` for a pattern that Go reads and this engine does not, or reads otherwise.
fn compiled(pattern: &str) -> Option<Regex> {
    static COMPILED: LazyLock<Memo<String, Option<Regex>>> = LazyLock::new(Memo::default);
    let differs = pattern.contains(r"\<") || pattern.contains(r"\>");
    COMPILED.get_or(pattern.into(), || Regex::new(pattern).ok().filter(|_| !differs))
}
