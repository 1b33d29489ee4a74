//! Stores each message's key and arguments beside its English.
//!
//! A message serialises as a plain string, which is what programs read. A stored object gets one
//! more field, `wording`, that has an entry for each of its messages. A string without an entry,
//! such as all of an older Roll's, is shown as it is. So is one whose entry cannot be read or does not
//! spell it: a claim or evidence may come from any clone, and only its English is the record.

use std::cell::RefCell;
use std::collections::HashMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::message::{Message, Part};

const FIELD: &str = "wording";

thread_local! {
    /// The entries of the object that is being stored or read, by their English.
    static TABLE: RefCell<Option<HashMap<String, Vec<Part>>>> = const { RefCell::new(None) };
}

/// The JSON of `object`, with its messages' wording.
pub fn to_stored(object: &impl Serialize) -> serde_json::Result<Value> {
    TABLE.set(Some(HashMap::new()));
    let json = serde_json::to_value(object);
    let table = TABLE.take().filter(|table| !table.is_empty());
    let mut json = json?;
    if let (Some(fields), Some(table)) = (json.as_object_mut(), table) {
        let mut table = serde_json::to_value(table)?;
        // The same evidence has to give the same bytes.
        table.sort_all_objects();
        fields.insert(FIELD.to_owned(), table);
    }
    Ok(json)
}

pub fn from_stored<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    #[derive(Deserialize)]
    struct Stored {
        #[serde(default)]
        wording: Value,
    }
    if json.contains(FIELD) {
        let Stored { wording } = serde_json::from_str(json)?;
        let read = |(english, parts): (&String, &Value)| {
            Some((english.clone(), Vec::deserialize(parts).ok()?))
        };
        TABLE.set(wording.as_object().map(|entries| entries.iter().filter_map(read).collect()));
    }
    let object = serde_json::from_str(json);
    TABLE.set(None);
    object
}

impl Message {
    /// Its wording, for a column of its own.
    pub fn to_stored(&self) -> serde_json::Result<String> {
        serde_json::to_string(self.wording())
    }

    pub fn from_stored(english: &str, wording: Option<&str>) -> Self {
        Self::restore(english.into(), wording.and_then(|json| serde_json::from_str(json).ok()))
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        TABLE.with_borrow_mut(|table| {
            let is_ours = self.wording().iter().any(|part| matches!(part, Part::Key(..)));
            if let Some(table) = table.as_mut().filter(|_| is_ours) {
                table.insert(self.to_string(), self.wording().to_vec());
            }
        });
        serializer.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let english = String::deserialize(deserializer)?;
        let wording = TABLE.with_borrow(|table| table.as_ref()?.get(&english).cloned());
        Ok(Self::restore(english, wording))
    }
}
