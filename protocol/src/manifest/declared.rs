//! The rules for a tool that a client declares.

use serde_json::Value;

use super::{Argument, Name, Shape, Tool, Type};

impl Tool {
    /// The tool with these `parameters`, under the manifest's `entry` of its name if there is one.
    /// An entry that lists arguments allows no others, since an extra one could redirect a value.
    pub fn declared(
        entry: Option<&Self>,
        description: String,
        parameters: Value,
    ) -> Result<Self, &'static str> {
        let mut tool = entry.cloned().unwrap_or_default();
        if tool.server().is_some() {
            return Err("has the name of a tool that the enclave calls itself");
        }
        if tool.description.is_empty() {
            tool.description = description;
        }
        if tool.is_scanned_whole() {
            tool.result = Shape::scanned();
        }
        if tool.args.is_empty() {
            let required = parameters.get("required").and_then(Value::as_array);
            let properties = parameters.get("properties").and_then(Value::as_object);
            for (name, schema) in properties.into_iter().flatten() {
                let mut argument = Argument::of_schema(schema);
                argument.optional = !required.is_some_and(|all| all.iter().any(|it| it == name));
                let unusable =
                    "has an argument whose name is not 1 to 64 letters, digits, `_` or `-`";
                tool.args.insert(Name::try_from(name.clone()).map_err(|_| unusable)?, argument);
            }
            tool.schema = Some(parameters);
        }
        Ok(tool)
    }
}

impl Argument {
    /// It takes no hidden value.
    fn of_schema(schema: &Value) -> Self {
        let type_of = |schema: &Value| {
            let named = schema.get("type").cloned().map(serde_json::from_value);
            named.and_then(Result::ok).unwrap_or(Type::Any)
        };
        let mut argument = Self::default();
        argument.json_type = type_of(schema);
        if argument.json_type == Type::Array {
            let items = schema.get("items").map(type_of).filter(|&it| it != Type::Array);
            argument.items = Some(items.unwrap_or(Type::Any));
        }
        argument
    }
}
