//! Lists the names that a type's `Deserialize` implementation accepts, without needing a value of the type.
//!
//! The type is deserialized once for each node of its schema. A [`Probe`] follows a path of child indices to that node,
//! and aborts there with the node's description as the error.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::de::value::StrDeserializer;
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

/// One line for each leaf of `T`'s schema and of the structs that it contains: `Struct.field[]::Variant: type`.
/// Enum names are left out, since RON never spells them.
pub fn trace_schema<T: DeserializeOwned>() -> BTreeSet<String> {
    let (mut lines, mut struct_types) = (BTreeSet::new(), BTreeMap::new());
    let mut pending = vec![(Vec::new(), String::new())];
    while let Some((path, mut prefix)) = pending.pop() {
        let node = match T::deserialize(Probe { path: Some(&path) }) {
            Err(Abort::Found(node)) => node,
            Err(Abort::Failed(message)) => panic!("cannot trace {prefix}: {message}"),
            Ok(_) => panic!("cannot trace {prefix}: the probe did not reach it"),
        };
        let child_labels = match node {
            SchemaNode::Leaf(type_name) => {
                lines.insert(format!("{prefix}: {type_name}"));
                continue;
            }
            SchemaNode::Anonymous(child_labels) => child_labels,
            SchemaNode::Struct {
                name,
                rust_type,
                child_labels,
            } => {
                if !prefix.is_empty() {
                    lines.insert(format!("{prefix}: {name}"));
                }
                if let Some(previous) = struct_types.insert(name, rust_type) {
                    assert_eq!(
                        previous, rust_type,
                        "two structs have the serde name {name}"
                    );
                    continue;
                }
                prefix = name.into();
                child_labels
            }
        };
        for (index, label) in child_labels.iter().enumerate() {
            pending.push(([&path[..], &[index]].concat(), format!("{prefix}{label}")));
        }
    }
    lines
}

#[derive(Debug)]
enum SchemaNode {
    Leaf(&'static str),
    /// An option, list, map, tuple, enum or enum variant, with the label of each child.
    Anonymous(Vec<String>),
    Struct {
        name: &'static str,
        rust_type: &'static str,
        child_labels: Vec<String>,
    },
}

#[derive(Debug, thiserror::Error)]
enum Abort {
    #[error("found {0:?}")]
    Found(SchemaNode),
    #[error("{0}")]
    Failed(String),
}

impl de::Error for Abort {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::Failed(message.to_string())
    }
}

fn format_labels(separator: &str, names: impl IntoIterator<Item: fmt::Display>) -> Vec<String> {
    names
        .into_iter()
        .map(|name| format!("{separator}{name}"))
        .collect()
}

#[derive(Clone, Copy)]
struct Probe<'a> {
    /// The remaining child indices. `None` yields a placeholder value, for a tuple element or map key before the path.
    path: Option<&'a [usize]>,
}

impl Probe<'_> {
    /// Aborts with `node` at the end of the path. Otherwise returns the next child index and the probe for that child.
    fn descend(self, node: SchemaNode) -> Result<(usize, Self), Abort> {
        match self.path {
            None => Ok((0, self)),
            Some([]) => Err(Abort::Found(node)),
            Some([index, rest @ ..]) => Ok((*index, Self { path: Some(rest) })),
        }
    }
}

macro_rules! deserialize_leaves {
    ($($method:ident $type_name:literal $visit:ident($($placeholder:expr)?),)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Abort> {
            self.descend(SchemaNode::Leaf($type_name))?;
            visitor.$visit($($placeholder)?)
        }
    )+};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Abort;

    deserialize_leaves! {
        deserialize_any "untagged" visit_u64(0),
        deserialize_bool "bool" visit_bool(false),
        deserialize_i32 "i32" visit_i32(0),
        deserialize_i64 "i64" visit_i64(0),
        deserialize_u32 "u32" visit_u32(0),
        deserialize_u64 "u64" visit_u64(0),
        deserialize_f64 "f64" visit_f64(0.0),
        deserialize_str "string" visit_str(""),
        deserialize_string "string" visit_str(""),
        deserialize_unit "unit" visit_unit(),
    }

    serde::forward_to_deserialize_any! {
        i8 i16 u8 u16 f32 char bytes byte_buf unit_struct newtype_struct tuple_struct identifier ignored_any
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Abort> {
        let (_, probe) = self.descend(SchemaNode::Anonymous(vec!["?".into()]))?;
        visitor.visit_some(probe)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Abort> {
        let (index, probe) = self.descend(SchemaNode::Anonymous(vec!["[]".into()]))?;
        visitor.visit_seq(IndexedChild { index, probe })
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Abort> {
        let (index, probe) = self.descend(SchemaNode::Anonymous(format_labels(".", 0..length)))?;
        visitor.visit_seq(IndexedChild { index, probe })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Abort> {
        let (index, probe) = self.descend(SchemaNode::Anonymous(vec![
            "{key}".into(),
            "{value}".into(),
        ]))?;
        visitor.visit_map(IndexedChild { index, probe })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Abort> {
        let rust_type = std::any::type_name::<V::Value>();
        let (index, probe) = self.descend(SchemaNode::Struct {
            name,
            rust_type,
            child_labels: format_labels(".", fields),
        })?;
        visitor.visit_map(NamedChild {
            name: fields[index],
            probe,
        })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Abort> {
        let (index, probe) = self.descend(SchemaNode::Anonymous(format_labels("::", variants)))?;
        visitor.visit_enum(NamedChild {
            name: variants[index],
            probe,
        })
    }
}

/// Yields `index` placeholder values, and then deserializes from `probe`.
struct IndexedChild<'a> {
    index: usize,
    probe: Probe<'a>,
}

impl IndexedChild<'_> {
    fn deserialize_next<'de, S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<S::Value, Abort> {
        if self.probe.path.is_none() {
            return Err(Abort::Failed(
                "placeholder lists, tuples and maps are not supported".into(),
            ));
        }
        if self.index == 0 {
            return seed.deserialize(self.probe);
        }
        self.index -= 1;
        seed.deserialize(Probe { path: None })
    }
}

impl<'de> SeqAccess<'de> for IndexedChild<'_> {
    type Error = Abort;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Abort> {
        self.deserialize_next(seed).map(Some)
    }
}

impl<'de> MapAccess<'de> for IndexedChild<'_> {
    type Error = Abort;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Abort> {
        self.deserialize_next(seed).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Abort> {
        self.deserialize_next(seed)
    }
}

/// Selects the field or variant `name`, and deserializes its value from `probe`.
struct NamedChild<'a> {
    name: &'static str,
    probe: Probe<'a>,
}

impl<'de> MapAccess<'de> for NamedChild<'_> {
    type Error = Abort;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Abort> {
        seed.deserialize(StrDeserializer::new(self.name)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Abort> {
        seed.deserialize(self.probe)
    }
}

impl<'de, 'a> EnumAccess<'de> for NamedChild<'a> {
    type Error = Abort;
    type Variant = Probe<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Probe<'a>), Abort> {
        Ok((
            seed.deserialize(StrDeserializer::<Abort>::new(self.name))?,
            self.probe,
        ))
    }
}

impl<'de> VariantAccess<'de> for Probe<'_> {
    type Error = Abort;

    fn unit_variant(self) -> Result<(), Abort> {
        self.descend(SchemaNode::Leaf("unit")).map(drop)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Abort> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Abort> {
        self.deserialize_tuple(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Abort> {
        let (index, probe) = self.descend(SchemaNode::Anonymous(format_labels(".", fields)))?;
        visitor.visit_map(NamedChild {
            name: fields[index],
            probe,
        })
    }
}
