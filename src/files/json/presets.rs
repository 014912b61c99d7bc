//! The variables that CMake's presets set.

use std::sync::Arc;

use super::members::each_member;
use super::{children, top};
use crate::base::text::range_in;
use crate::files::cmake::Configuration;
use crate::files::document::Document;
use crate::files::inputs::FETCH_LIMIT;
use crate::files::traced::Traced;

const LONGEST_SETTING: usize = 2000;

pub(in crate::files) fn presets(document: &Arc<Document>) -> Vec<Configuration> {
    let mut all = Vec::new();
    if !document.text.contains("\"cacheVariables\"") || children(document).is_err() {
        return all;
    }
    let mut count = 0;
    each_member(member(top(document), "configurePresets").unwrap_or_default(), |_, preset| {
        let mut settings = Vec::new();
        each_member(member(preset, "cacheVariables").unwrap_or_default(), |name, raw| {
            let raw = member(raw, "value").unwrap_or(raw);
            let is_plain = raw.starts_with('"') && !raw.contains('$');
            if is_plain && name.len() + raw.len() < LONGEST_SETTING && count < FETCH_LIMIT {
                let range = range_in(&document.text, raw);
                let value = Traced::written(document.spot(range.start + 1..range.end - 1));
                settings.push((name.to_owned(), value.with_replaced("\\/", "/")));
                count += 1;
            }
        });
        if !settings.is_empty() {
            let statement = document.spot(range_in(&document.text, preset));
            all.push(Configuration { statement, settings });
        }
    });
    all
}

fn member<'a>(object: &'a str, wanted: &str) -> Option<&'a str> {
    let mut found = None;
    each_member(object, |key, value| {
        if key == wanted {
            found = Some(value);
        }
    });
    found
}
