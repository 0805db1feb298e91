//! Text helpers: pluralized counts, and serialization through `Display` and `FromStr`.

/// Formats `count` with the singular or plural of `noun`: `1 input` or `3 inputs`.
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Implements `Serialize` and `Deserialize` for a type as a string, using its `Display` and `FromStr`.
macro_rules! stored_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = $crate::base::Name::deserialize(deserializer)?;
                text.parse()
                    .map_err(|error| serde::de::Error::custom(format!("{error} in \"{text}\"")))
            }
        }
    };
}
pub(crate) use stored_as_text;
