//! Writes an `impl Wire` for each type of the schema. `proto/service.proto` states the rules.

use heck::{ToSnakeCase, ToUpperCamelCase};
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, FileDescriptorSet};

/// These check an invariant as they are read, in `src/wire.rs`.
const WRITTEN_BY_HAND: [&str; 1] = ["TaskSet"];

pub fn generate(schema: &FileDescriptorSet) -> String {
    let files = schema.file.iter().filter(|file| file.package() == "sluice");
    let enumerations = files.clone().flat_map(|file| &file.enum_type).map(unit_enum);
    let messages =
        files.flat_map(|file| &file.message_type).filter(|message| !WRITTEN_BY_HAND.contains(&message.name()));
    let is_choice = |message: &DescriptorProto| message.oneof_decl.iter().any(|oneof| oneof.name() == "kind");
    let messages = messages.map(|message| if is_choice(message) { data_enum(message) } else { structure(message) });
    enumerations.chain(messages).collect()
}

fn implementation(name: &str, wire_type: &str, into_wire: &str, from_wire: &str) -> String {
    format!(
        "impl Wire<{wire_type}> for sluice_model::{name} {{
            fn into_wire(self) -> {wire_type} {{ {into_wire} }}
            fn from_wire(wire: {wire_type}) -> Result<Self, Malformed> {{ {from_wire} }}
        }}\n"
    )
}

fn unit_enum(enumeration: &EnumDescriptorProto) -> String {
    let name = enumeration.name();
    let (mut sent, mut received) = (String::new(), String::new());
    for value in &enumeration.value {
        let (variant, number) = (value.name().to_upper_camel_case(), value.number());
        let variant = variant.strip_prefix(name).unwrap_or(&variant);
        sent += &format!("Self::{variant} => {number},\n");
        received += &format!("{number} => Ok(Self::{variant}),\n");
    }
    let from_wire = format!("match wire {{ {received} _ => Err(Malformed({name:?})) }}");
    implementation(name, "i32", &format!("match self {{ {sent} }}"), &from_wire)
}

fn structure(message: &DescriptorProto) -> String {
    let Fields { names, sent, received } = Fields::of(message);
    let wire_type = format!("schema::{}", message.name());
    let into_wire = format!("let Self {{ {names} }} = self; {wire_type} {{ {sent} }}");
    implementation(message.name(), &wire_type, &into_wire, &format!("Ok(Self {{ {received} }})"))
}

fn data_enum(message: &DescriptorProto) -> String {
    let name = message.name();
    let module = format!("schema::{}", name.to_snake_case());
    let (mut sent, mut received) = (String::new(), String::new());
    for field in &message.field {
        let variant = field.name().to_upper_camel_case();
        let nested =
            message.nested_type.iter().find(|nested| field.type_name() == format!(".sluice.{name}.{}", nested.name()));
        let (pattern, payload, binding, value) = match nested {
            Some(nested) => {
                let Fields { names, sent, received } = Fields::of(nested);
                let payload = format!("{module}::{} {{ {sent} }}", nested.name());
                (format!("{{ {names} }}"), payload, "wire", format!("{{ {received} }}"))
            }
            None if field.type_name() == ".google.protobuf.Empty" => (String::new(), "()".into(), "()", String::new()),
            None => ("(value)".into(), "value.into_wire()".into(), "wire", "(Wire::from_wire(wire)?)".into()),
        };
        sent += &format!("Self::{variant} {pattern} => {module}::Kind::{variant}({payload}),\n");
        received += &format!("{module}::Kind::{variant}({binding}) => Self::{variant} {value},\n");
    }
    let into_wire = format!("schema::{name} {{ kind: Some(match self {{ {sent} }}) }}");
    let from_wire = format!("Ok(match wire.kind.ok_or(Malformed({name:?}))? {{ {received} }})");
    implementation(name, &format!("schema::{name}"), &into_wire, &from_wire)
}

/// A message's fields as the insides of a pattern, of the message's literal and of the model's literal.
#[derive(Default)]
struct Fields {
    names: String,
    sent: String,
    received: String,
}

impl Fields {
    fn of(message: &DescriptorProto) -> Fields {
        let mut fields = Fields::default();
        for field in &message.field {
            let name = format!("r#{}", field.name());
            let (sent, received) = match is_required_message(field) {
                true => (format!("Some({name}.into_wire())"), format!("wire.{name}.unwrap_or_default()")),
                false => (format!("{name}.into_wire()"), format!("wire.{name}")),
            };
            fields.names += &format!("{name}, ");
            fields.sent += &format!("{name}: {sent},\n");
            fields.received += &format!("{name}: Wire::from_wire({received})?,\n");
        }
        fields
    }
}

/// prost wraps such a field in an `Option` that the model does not have.
fn is_required_message(field: &FieldDescriptorProto) -> bool {
    field.r#type() == Type::Message && field.label() != Label::Repeated && !field.proto3_optional()
}
