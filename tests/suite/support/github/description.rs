//! GitHub's own OpenAPI description, reduced to the operations that the stand-in serves.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::{Map, Value, json};

const FILE: &str = "target/tools/openapi-24.0.0/api.github.com.json";
const SERVED: &[&str] = &[
    "actions/list-repo-workflows",
    "actions/list-repo-variables",
    "actions/list-repo-organization-variables",
    "actions/list-workflow-runs-for-repo",
    "checks/list-for-ref",
    "issues/list-events-for-timeline",
    "pulls/list-reviews",
    "pulls/request-reviewers",
    "repos/list-activities",
    "git/create-commit",
    "git/create-ref",
    "issues/list-labels-for-repo",
    "pulls/merge",
    "repos/get-branch",
    "repos/get-branch-rules",
    "users/get-authenticated",
    "repos/get",
    "repos/get-latest-release",
    "repos/get-release-by-tag",
    "repos/list-releases",
    "repos/create-release",
    "repos/update-release",
    "repos/delete-release",
    "repos/list-release-assets",
    "repos/upload-release-asset",
    "repos/get-release-asset",
    "repos/delete-release-asset",
    "repos/create-commit-status",
    "repos/list-commit-statuses-for-ref",
    "pulls/list",
    "pulls/create",
    "pulls/get",
    "pulls/update",
    "issues/list-for-repo",
    "issues/create",
    "issues/update",
    "issues/add-labels",
    "issues/remove-label",
    "issues/delete-comment",
    "issues/list-comments",
    "issues/create-comment",
    "issues/update-comment",
];

pub static DESCRIPTION: LazyLock<Result<Description, String>> = LazyLock::new(|| {
    let text = std::fs::read_to_string(format!("{}/{FILE}", env!("CARGO_MANIFEST_DIR")))
        .map_err(|cause| format!("cannot read {FILE}: {cause}. Run scripts/test to fetch it"))?;
    Ok(Description::extract_from(&serde_json::from_str(&text).unwrap()))
});

pub struct Operation {
    pub id: String,
    method: String,
    path: String,
    /// The names and schemas of its query parameters.
    query: BTreeMap<String, Value>,
}

pub struct Description {
    operations: Vec<Operation>,
    /// JSON Schemas: GitHub's components, and those that [`key`] names.
    schemas: Map<String, Value>,
    compiled: boon::Schemas,
    indexes: BTreeMap<String, boon::SchemaIndex>,
}

fn key(operation: &str, part: impl std::fmt::Display) -> String {
    format!("{}.{part}", operation.replace('/', "."))
}

impl Description {
    fn extract_from(whole: &Value) -> Description {
        let follow = |node: &Value| match node["$ref"].as_str() {
            Some(pointer) => whole.pointer(&pointer[1..]).unwrap().clone(),
            None => node.clone(),
        };
        let (mut operations, mut roots, mut schemas) = (Vec::new(), Vec::new(), Map::new());
        for (path, methods) in whole["paths"].as_object().unwrap() {
            for (method, operation) in methods.as_object().unwrap() {
                let Some(id) = operation["operationId"].as_str().filter(|id| SERVED.contains(id))
                else {
                    continue;
                };
                let replies = operation["responses"].as_object().unwrap();
                let bodies = replies.iter().map(|(status, reply)| (status.as_str(), reply));
                for (part, body) in bodies.chain([("request", &operation["requestBody"])]) {
                    if let Some(schema) = follow(body).pointer("/content/application~1json/schema")
                    {
                        let schema = to_json_schema(schema, whole, &mut schemas);
                        schemas.insert(key(id, part), schema);
                        roots.push(key(id, part));
                    }
                }
                let query = (operation["parameters"].as_array().into_iter().flatten().map(follow))
                    .filter(|it| it["in"] == "query")
                    .map(|it| (it["name"].as_str().unwrap().to_owned(), it["schema"].clone()))
                    .collect();
                let (id, method, path) = (id.to_owned(), method.to_uppercase(), path.clone());
                operations.push(Operation { id, method, path, query });
            }
        }
        assert_eq!(operations.len(), SERVED.len());
        let (mut compiler, mut compiled) = (boon::Compiler::new(), boon::Schemas::new());
        compiler.add_resource("urn:github", json!({ "$defs": schemas })).unwrap();
        let indexes = (roots.into_iter().chain(["basic-error".to_owned()]))
            .map(|name| {
                let index = compiler.compile(&format!("urn:github#/$defs/{name}"), &mut compiled);
                (name, index.unwrap())
            })
            .collect();
        Description { operations, schemas, compiled, indexes }
    }

    /// The operation, and the values of its path's parameters in order.
    pub fn route(&self, method: &str, path: &str) -> Option<(&Operation, Vec<String>)> {
        self.operations.iter().filter(|it| it.method == method).find_map(|operation| {
            let parts = || operation.path.split('/').zip(path.split('/'));
            let fits = operation.path.split('/').count() == path.split('/').count()
                && parts().all(|(wanted, got)| wanted.starts_with('{') || wanted == got);
            let values = parts().filter(|(wanted, _)| wanted.starts_with('{'));
            fits.then(|| (operation, values.map(|(_, got)| got.to_owned()).collect()))
        })
    }

    /// Stricter than the description in one way: a name that GitHub would ignore is a mistake.
    pub fn check_request(
        &self,
        operation: &Operation,
        query: &BTreeMap<String, String>,
        body: &Value,
    ) -> Result<(), String> {
        for (name, value) in query {
            let schema = operation.query.get(name).ok_or(format!("no parameter `{name}`"))?;
            let listed = schema["enum"].as_array().is_none_or(|all| all.contains(&json!(value)));
            if !listed || (schema["type"] == "integer" && value.parse::<u64>().is_err()) {
                return Err(format!("`{name}` cannot be `{value}`"));
            }
        }
        let name = key(&operation.id, "request");
        let Some(schema) = self.schemas.get(&name) else {
            return if body.is_null() { Ok(()) } else { Err("it takes no body".to_owned()) };
        };
        if let (Some(known), Some(given)) = (schema["properties"].as_object(), body.as_object())
            && let Some(stray) = given.keys().find(|name| !known.contains_key(*name))
        {
            return Err(format!("no field `{stray}`"));
        }
        self.validate(&name, body)
    }

    /// Adds what the description requires and the stand-in doesn't model, then validates.
    pub fn finish_reply(&self, operation: &str, status: u16, body: Value) -> Result<Value, String> {
        let mut name = key(operation, status);
        if status >= 400 && !self.schemas.contains_key(&name) {
            name = "basic-error".to_owned();
        }
        let schema = self.schemas.get(&name).ok_or(format!("it never answers {status}"))?;
        let body = self.fill(schema, Some(body));
        self.validate(&name, &body).map(|()| body)
    }

    fn validate(&self, name: &str, value: &Value) -> Result<(), String> {
        self.compiled.validate(value, self.indexes[name]).map_err(|cause| format!("{cause:#}"))
    }

    /// Whatever may be null is, since nulls are what trips a client up.
    fn fill(&self, schema: &Value, given: Option<Value>) -> Value {
        if let Some(pointer) = schema["$ref"].as_str() {
            return self.fill(&self.schemas[pointer.rsplit('/').next().unwrap()], given);
        }
        if schema["if"]["type"] == "null" {
            let given = given.filter(|value| !value.is_null());
            return given.map_or(Value::Null, |value| self.fill(&schema["else"], Some(value)));
        }
        if let Some(first) = ["oneOf", "anyOf", "allOf"].iter().find_map(|it| schema[it].get(0)) {
            return self.fill(first, given);
        }
        match (schema["type"].as_str(), given) {
            (Some("array"), Some(Value::Array(items))) => {
                items.into_iter().map(|item| self.fill(&schema["items"], Some(item))).collect()
            }
            (Some("object"), given @ (None | Some(Value::Object(_)))) => {
                let mut object = given.unwrap_or(json!({}));
                for (name, value) in object.as_object_mut().unwrap() {
                    *value = self.fill(&schema["properties"][name], Some(value.take()));
                }
                for name in schema["required"].as_array().into_iter().flat_map(|all| all.iter()) {
                    let name = name.as_str().unwrap();
                    if object.get(name).is_none() {
                        object[name] = self.fill(&schema["properties"][name], None);
                    }
                }
                object
            }
            (_, Some(value)) => value,
            (_, None) if schema["enum"].is_array() => schema["enum"][0].clone(),
            (Some("array"), None) => json!([]),
            (Some("boolean"), None) => json!(false),
            (Some("integer" | "number"), None) => json!(1),
            (_, None) if schema["format"] == "date-time" => json!("2026-01-01T00:00:00Z"),
            (_, None) => json!("https://example.test/unused"),
        }
    }
}

/// Rewrites OpenAPI 3.0's `nullable`, and gathers the components that `node` refers to.
fn to_json_schema(node: &Value, whole: &Value, gathered: &mut Map<String, Value>) -> Value {
    let Some(fields) = node.as_object() else { return node.clone() };
    if let Some(pointer) = node["$ref"].as_str() {
        let name = pointer.rsplit('/').next().unwrap();
        if !gathered.contains_key(name) {
            gathered.insert(name.to_owned(), Value::Null);
            gathered[name] = to_json_schema(whole.pointer(&pointer[1..]).unwrap(), whole, gathered);
        }
        return json!({ "$ref": format!("#/$defs/{name}") });
    }
    let mut convert = |node| to_json_schema(node, whole, gathered);
    let mut schema = json!({});
    for (name, value) in fields {
        schema[name] = match (name.as_str(), value) {
            ("description" | "example" | "title" | "nullable", _) => continue,
            ("properties", Value::Object(all)) => {
                Value::Object(all.iter().map(|(name, it)| (name.clone(), convert(it))).collect())
            }
            ("oneOf" | "anyOf" | "allOf", Value::Array(all)) => {
                all.iter().map(&mut convert).collect()
            }
            ("items" | "additionalProperties", _) => convert(value),
            _ => value.clone(),
        };
    }
    if node["nullable"] == true {
        json!({ "if": { "type": "null" }, "else": schema })
    } else {
        schema
    }
}
