//! The variables of one running template.

use std::rc::Rc;

use super::data::Data;

pub struct Variables {
    /// The innermost is the last.
    declared: Vec<(Rc<str>, Data)>,
    /// For each assignment so far, the variable's place and what it held before.
    replaced: Vec<(usize, Data)>,
}

/// A moment to come back to.
#[derive(Clone, Copy)]
pub struct Moment {
    declared: usize,
    replaced: usize,
}

impl Variables {
    /// `dollar` is what `$` holds.
    pub fn new(dollar: &Data) -> Self {
        Self { declared: vec![("$".into(), dollar.clone())], replaced: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.declared.len()
    }

    fn place(&self, name: &str) -> Option<usize> {
        self.declared.iter().rposition(|(declared, _)| **declared == *name)
    }

    pub fn get(&self, name: &str) -> Data {
        self.place(name).map(|place| self.declared[place].1.clone()).unwrap_or_default()
    }

    pub fn bind(&mut self, name: &Rc<str>, value: Data, declares: bool) {
        match if declares { None } else { self.place(name) } {
            Some(place) => self.assign(place, value),
            None => self.declared.push((name.clone(), value)),
        }
    }

    /// What each variable holds.
    pub fn values(&self) -> Vec<Data> {
        self.declared.iter().map(|(_, value)| value.clone()).collect()
    }

    /// The reverse of [`Self::values`].
    pub fn assign_all(&mut self, values: &[Data]) {
        for (place, value) in values.iter().enumerate() {
            if self.declared[place].1 != *value {
                self.assign(place, value.clone());
            }
        }
    }

    fn assign(&mut self, place: usize, value: Data) {
        self.replaced.push((place, std::mem::replace(&mut self.declared[place].1, value)));
    }

    pub fn now(&self) -> Moment {
        Moment { declared: self.declared.len(), replaced: self.replaced.len() }
    }

    /// Forgets the variables declared since.
    pub fn leave(&mut self, start: Moment) {
        self.declared.truncate(start.declared);
        let replaced = self.replaced.split_off(start.replaced);
        self.replaced.extend(replaced.into_iter().filter(|(place, _)| *place < start.declared));
    }

    /// As [`Self::leave`], for code that may not have run, or not to its end: a variable may still
    /// hold whatever it has held since. Gives the places of those that may hold something new.
    pub fn leave_branch(&mut self, start: Moment) -> Vec<usize> {
        self.leave(start);
        let mut replaced = self.replaced.split_off(start.replaced);
        for (place, old) in &replaced {
            self.declared[*place].1.add(old);
        }
        replaced.sort_by_key(|(place, _)| *place);
        replaced.dedup_by_key(|(place, _)| *place);
        replaced.retain(|(place, first)| self.declared[*place].1 != *first);
        let grown = replaced.iter().map(|(place, _)| *place).collect();
        self.replaced.extend(replaced);
        grown
    }

    /// Lets a variable hold anything, and gives what it held.
    pub fn blur(&mut self, place: usize) -> &Data {
        self.declared[place].1.add(&Data::unknown());
        &self.declared[place].1
    }
}
