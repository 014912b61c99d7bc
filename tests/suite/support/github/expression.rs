//! As much of Actions' `${{ }}` language as our workflows use. Anything else panics.

use std::iter::Peekable;

use regex::{Captures, Regex};
use serde_json::{Value, json};

pub fn is_true(value: &Value) -> bool {
    !(value.is_null() || *value == false || *value == "" || *value == 0)
}

pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn number(value: &Value) -> u64 {
    text(value).parse().unwrap()
}

/// A value of a workflow file, with its expressions filled in.
pub fn fill(value: &Value, context: &Value) -> String {
    let filled = |found: &Captures<'_>| text(&evaluate(&found[1], context));
    Regex::new(r"(?s)\$\{\{(.*?)\}\}").unwrap().replace_all(&text(value), filled).into_owned()
}

/// An `if:`. `context["success"]` says whether all before it went well.
pub fn holds(condition: &Value, context: &Value) -> bool {
    let condition = text(condition).replace("${{", "").replace("}}", "");
    let asks = ["always()", "cancelled()"].iter().any(|it| condition.contains(it));
    (asks || context["success"] == true)
        && (condition.is_empty() || is_true(&evaluate(&condition, context)))
}

fn evaluate(source: &str, context: &Value) -> Value {
    let token = Regex::new(r"'[^']*'|[\w.-]+|[=!<]=|&&|\|\||\S").unwrap();
    let tokens = token.find_iter(source).map(|it| it.as_str()).peekable();
    let mut parser = Parser { tokens, context };
    let value = parser.binary(0);
    assert_eq!(parser.tokens.next(), None, "in {source}");
    value
}

struct Parser<'a, Tokens: Iterator<Item = &'a str>> {
    tokens: Peekable<Tokens>,
    context: &'a Value,
}

impl<'a, Tokens: Iterator<Item = &'a str>> Parser<'a, Tokens> {
    fn binary(&mut self, level: usize) -> Value {
        let loosest_first: [&[&str]; 3] = [&["||"], &["&&"], &["==", "!=", "<="]];
        let Some(operators) = loosest_first.get(level) else { return self.single() };
        let mut left = self.binary(level + 1);
        while let Some(operator) = self.tokens.next_if(|it| operators.contains(it)) {
            let right = self.binary(level + 1);
            left = match operator {
                "==" | "!=" => json!((text(&left) == text(&right)) == (operator == "==")),
                "<=" => json!(number(&left) <= number(&right)),
                _ if is_true(&left) == (operator == "||") => left,
                _ => right,
            };
        }
        left
    }

    fn single(&mut self) -> Value {
        match self.tokens.next().unwrap() {
            "!" => json!(!is_true(&self.single())),
            "(" => self.arguments().remove(0),
            quoted if quoted.starts_with('\'') => json!(quoted.trim_matches('\'')),
            name if self.tokens.next_if_eq(&"(").is_some() => self.call(name),
            word => serde_json::from_str(word).unwrap_or_else(|_| look_up(self.context, word)),
        }
    }

    fn arguments(&mut self) -> Vec<Value> {
        let mut values = Vec::new();
        while self.tokens.next_if_eq(&")").is_none() {
            values.push(self.binary(0));
            self.tokens.next_if_eq(&",");
        }
        values
    }

    fn call(&mut self, name: &str) -> Value {
        match (name, &self.arguments()[..]) {
            ("always", []) => json!(true),
            ("cancelled", []) => json!(false),
            _ => panic!("no function {name} with these arguments"),
        }
    }
}

fn look_up(value: &Value, path: &str) -> Value {
    match path.split_once('.') {
        None => value[path].clone(),
        Some((first, rest)) => look_up(&value[first], rest),
    }
}
