//! Where in a file each field of its documents is written.

use std::collections::HashMap;
use std::sync::Arc;

use saphyr_parser::{Event, Marker, Parser};

use super::reader::{offset, offset_in_line};
use crate::{SourceFile, Span};

/// One node of a document. A list's items go by their position, as text.
#[derive(Debug)]
pub struct Places {
    start: Marker,
    inner: HashMap<String, Places>,
}

/// A map or a list that is being read.
struct Open {
    places: Places,
    is_list: bool,
    /// The key whose value comes next, and where it is.
    key: Option<(String, Marker)>,
}

impl Places {
    /// One for each document that is a map, as far as the file can be read.
    pub fn of(file: &SourceFile) -> Vec<Self> {
        let (mut documents, mut open) = (Vec::new(), Vec::<Open>::new());
        for (event, span) in Parser::new_from_str(&file.text).map_while(Result::ok) {
            let mut places = Self { start: span.start, inner: HashMap::new() };
            let text = match event {
                Event::MappingStart(..) | Event::SequenceStart(..) => {
                    open.push(Open {
                        places,
                        is_list: matches!(event, Event::SequenceStart(..)),
                        key: None,
                    });
                    continue;
                }
                Event::MappingEnd | Event::SequenceEnd => {
                    places = open.pop().map_or(places, |it| it.places);
                    None
                }
                Event::Scalar(text, ..) => Some(text.into_owned()),
                Event::Alias(_) => Some(String::new()),
                _ => continue,
            };
            match open.last_mut() {
                None => documents.extend(text.is_none().then_some(places)),
                Some(list) if list.is_list => {
                    _ = list.places.inner.insert(list.places.inner.len().to_string(), places)
                }
                Some(map) => match map.key.take() {
                    None => map.key = Some((text.unwrap_or_default(), places.start)),
                    Some((key, start)) => {
                        _ = map.places.inner.insert(key, Self { start, ..places })
                    }
                },
            }
        }
        documents
    }

    pub fn get(&self, step: &str) -> Option<&Self> {
        self.inner.get(step)
    }

    /// The rest of the line on which it starts.
    pub fn span(&self, file: &Arc<SourceFile>) -> Span {
        Span::rest_of_line(file, offset(&file.text, self.start))
    }

    /// As `span`, without a pass over the file.
    pub(crate) fn span_among(&self, file: &Arc<SourceFile>, line_starts: &[usize]) -> Option<Span> {
        let start = *line_starts.get(self.start.line().checked_sub(1)?)?;
        Some(Span::rest_of_line(file, offset_in_line(&file.text, start, self.start)))
    }
}
