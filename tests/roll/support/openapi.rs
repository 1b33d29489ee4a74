//! Checks the fake GitHub's exchanges against GitHub's own OpenAPI description.

use std::collections::{BTreeSet, HashMap};

use jsonschema::Validator;
use serde_json::{Map, Value, json};

use super::github::Exchange;

pub struct Description {
    document: Value,
    validators: HashMap<String, Validator>,
    /// The id of each operation that an exchange has used.
    pub operations: BTreeSet<String>,
}

impl Description {
    /// Reads `generated/api.github.com.json` of the npm package `@octokit/openapi`.
    pub fn load() -> Self {
        let path = std::env::var("ROLL_TEST_OPENAPI").expect("ROLL_TEST_OPENAPI names the file");
        let document = serde_json::from_slice(&std::fs::read(&path).expect(&path)).unwrap();
        Self { document, validators: HashMap::new(), operations: BTreeSet::new() }
    }

    /// What is wrong with the request or its reply.
    pub fn faults(&mut self, exchange: &Exchange) -> Vec<String> {
        let Exchange { method, path, status, .. } = exchange;
        let Some(operation) = self.operation(&method.to_lowercase(), path) else {
            return vec![format!("{method} {path} is not an operation")];
        };
        let id = operation["operationId"].as_str().unwrap();
        self.operations.insert(id.to_owned());
        let mut faults = Vec::new();

        for (key, text) in &exchange.query {
            let mut known =
                operation["parameters"].as_array().unwrap().iter().map(|it| self.resolve(it));
            match known.find(|it| it["in"] == "query" && it["name"] == *key).cloned() {
                Some(parameter) => {
                    let is_number = parameter["schema"]["type"] == "integer";
                    let value =
                        if is_number { json!(text.parse::<u64>().unwrap()) } else { json!(text) };
                    faults.extend(self.validate(&parameter["schema"], &value));
                }
                None => faults.push(format!("it has no parameter `{key}`")),
            }
        }
        if let Value::Object(sent) = &exchange.body {
            let schema = &operation["requestBody"]["content"]["application/json"]["schema"];
            // The description allows any other key, which would hide a misspelt one.
            let unknown = sent.keys().filter(|&key| schema["properties"].get(key).is_none());
            faults.extend(unknown.map(|key| format!("its body has no key `{key}`")));
            faults.extend(self.validate(schema, &exchange.body));
        }
        match operation["responses"].get(status.to_string()) {
            Some(response) => {
                let schema =
                    self.resolve(response)["content"]["application/json"].get("schema").cloned();
                faults.extend(schema.iter().flat_map(|it| self.validate(it, &exchange.reply)));
            }
            // These can be the answer to any request, and few operations list them.
            None if matches!(status, 304 | 401 | 403 | 404) => {}
            None => faults.push(format!("it never answers {status}")),
        }
        faults.iter().map(|fault| format!("{id}: {fault}")).collect()
    }

    /// Of the templates that fit, the one with the fewest blanks.
    fn operation(&self, method: &str, path: &str) -> Option<Value> {
        let fits = |template: &str| {
            let (blanks, parts) = (template.split('/'), path.split('/'));
            // A branch's name may have slashes.
            let is_open_ended = template.ends_with("rules/branches/{branch}");
            let (wanted, found) = (blanks.clone().count(), parts.clone().count());
            (wanted == found || is_open_ended && wanted < found)
                && blanks.zip(parts).all(|(blank, part)| blank.starts_with('{') || blank == part)
        };
        let paths = self.document["paths"].as_object().unwrap().iter();
        let fitting = paths.filter(|(template, item)| fits(template) && item.get(method).is_some());
        let (_, item) = fitting.min_by_key(|(template, _)| template.matches('{').count())?;
        Some(item[method].clone())
    }

    fn resolve<'a>(&'a self, node: &'a Value) -> &'a Value {
        node["$ref"].as_str().map_or(node, |target| self.document.pointer(&target[1..]).unwrap())
    }

    fn validate(&mut self, schema: &Value, value: &Value) -> Vec<String> {
        let validator = self.validators.entry(schema.to_string()).or_insert_with(|| {
            let mut used = Map::new();
            let schema = to_json_schema(&self.document, schema, &mut used);
            let root = json!({"allOf": [schema], "components": {"schemas": used}});
            jsonschema::draft4::options().should_validate_formats(false).build(&root).unwrap()
        });
        let describe = |error: jsonschema::ValidationError| {
            format!("at `{}`: {}", error.instance_path(), error.masked())
        };
        validator.iter_errors(value).map(describe).collect()
    }
}

/// Rewrites OpenAPI's `nullable`, and gathers the schemas that `node` refers to in `used`.
fn to_json_schema(document: &Value, node: &Value, used: &mut Map<String, Value>) -> Value {
    match node {
        Value::Array(items) => items.iter().map(|it| to_json_schema(document, it, used)).collect(),
        Value::Object(fields) => {
            let target = node["$ref"].as_str();
            if let Some(name) = target.and_then(|it| it.strip_prefix("#/components/schemas/"))
                && !used.contains_key(name)
            {
                used.insert(name.to_owned(), Value::Null);
                let schema =
                    to_json_schema(document, &document["components"]["schemas"][name], used);
                used[name] = schema;
            }
            let fields =
                fields.iter().map(|(key, it)| (key.clone(), to_json_schema(document, it, used)));
            let schema = Value::Object(fields.collect());
            if node["nullable"] == true {
                json!({"anyOf": [{"type": "null"}, schema]})
            } else {
                schema
            }
        }
        other => other.clone(),
    }
}
