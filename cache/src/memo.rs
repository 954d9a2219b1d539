//! Work that several threads ask for in one run is done once.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

pub struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// The value for `key`, computed once. Others who ask meanwhile wait, so `compute` must not use
    /// rayon: its thread could pick up a task that waits for this very key.
    pub fn get_or(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let cell = locked(&self.0).entry(key).or_default().clone();
        cell.get_or_init(compute).clone()
    }

    pub fn get(&self, key: &K) -> Option<V> {
        locked(&self.0).get(key)?.get().cloned()
    }

    pub fn clear(&self) {
        locked(&self.0).clear();
    }
}

/// Locks a mutex, even a poisoned one: the thread that panicked has been reported already.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
