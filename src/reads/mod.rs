use serde::{Deserialize, Serialize};
#[derive(Serialize, Deserialize)]
pub struct ValueReads;
impl ValueReads {
    pub fn of(_: &tierup_registry::Chart) -> Self {
        Self
    }
    pub fn unread(&self, _: &tierup_lang::Value) -> Vec<UnreadKey> {
        Vec::new()
    }
}
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnreadKey {
    pub path: Vec<String>,
    pub meant: Option<Vec<String>>,
}
