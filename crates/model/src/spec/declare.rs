//! Two macros that give every section and every closed set of the file the same derives.

/// Declares sections of the file. Keys are camel case, and what the file omits is not written back.
macro_rules! sections {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident {
            $($(#[$field_meta:meta])* pub $field:ident: $type:ident $(<$inner:ty>)?,)*
        }
    )*) => {$(
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        $(#[$meta])*
        pub struct $name {$(
            $(#[$field_meta])*
            #[serde(skip_serializing_if = "crate::spec::declare::Omitted::is_omitted")]
            pub $field: $type $(<$inner>)?,
        )*}
    )*};
}

/// Declares closed sets of values, each with `ALL`, `as_str` and `Display` in the file's spelling.
macro_rules! choices {
    ($(
        $(#[$meta:meta])*
        pub enum $name:ident {
            $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)*
        }
    )*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $(#[$meta])*
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $text)] $variant,)*
        }

        impl $name {
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// The value as the file spells it.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            /// The value with exactly this spelling.
            pub fn named(text: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| value.as_str() == text)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    )*};
}

pub(super) use {choices, sections};

/// Whether the file leaves a field out. Required fields are always written.
pub(super) trait Omitted {
    fn is_omitted(&self) -> bool {
        false
    }
}

impl<T> Omitted for Option<T> {
    fn is_omitted(&self) -> bool {
        self.is_none()
    }
}

impl<T> Omitted for Vec<T> {}
impl Omitted for String {}
impl Omitted for u32 {}
impl Omitted for ipnet::IpNet {}
impl Omitted for super::AccessScope {}
impl Omitted for super::AccessScopeType {}
impl Omitted for super::ApiVersion {}
impl Omitted for super::ArgoCdRole {}
impl Omitted for super::CapabilityType {}
impl Omitted for super::IdentityProviderType {}
impl Omitted for super::Protocol {}
impl Omitted for super::SsoIdentityType {}
impl Omitted for super::Kind {}
impl Omitted for super::Metadata {}
impl Omitted for super::RepairAction {}
impl Omitted for super::SelectorOperator {}
impl Omitted for super::ServiceAccountMetadata {}
