//! Binds the parameters of a definition from the settings of a block call, and selects the body that applies.

use itertools::Itertools;

use super::definition::{Definition, Parameter};
use super::error::ElaborateErrorKind;
use super::syntax::BodyStatement;
use crate::base::{Name, find_nearest_name};
use crate::expression::{Scope, Value};
use crate::ir::DONT_TOUCH_PARAMETER;

impl Definition {
    fn iter_parameter_names(&self) -> impl Iterator<Item = &str> {
        self.parameters
            .iter()
            .map(|parameter| parameter.name.as_str())
    }

    /// Returns an error unless the definition declares the parameter `name`.
    pub fn check_parameter(&self, name: &str) -> Result<(), ElaborateErrorKind> {
        if self.iter_parameter_names().contains(name) {
            return Ok(());
        }
        let suggestion = find_nearest_name(name, self.iter_parameter_names()).map(Name::new);
        Err(ElaborateErrorKind::NoSuchParameter {
            block: self.name.clone(),
            name: name.into(),
            suggestion,
        })
    }

    /// Binds each parameter, in declaration order, to its last value in `settings` or else to its default. Fails if a
    /// setting is undeclared, a value is missing or a guard condition is false.
    pub fn resolve_parameters(
        &self,
        settings: &[(Name, Value)],
    ) -> Result<Scope, ElaborateErrorKind> {
        for (name, _) in settings {
            self.check_parameter(name)?;
        }

        let mut scope = Scope::default();
        for Parameter { name, default } in &self.parameters {
            let setting = settings
                .iter()
                .rfind(|(setting_name, _)| setting_name == name);
            let value = match (setting, default) {
                (Some((_, value)), _) => value.clone(),
                (None, Some(default)) => default.evaluate_value(&scope)?,
                (None, None) => {
                    return Err(ElaborateErrorKind::MissingParameter {
                        block: self.name.clone(),
                        name: name.clone(),
                    });
                }
            };
            scope.bind_value(name.clone(), value);
        }

        for condition in &self.guard {
            if !condition.evaluate_bool(&scope)? {
                return Err(ElaborateErrorKind::GuardFailed {
                    block: self.name.clone(),
                    condition: condition.to_string(),
                });
            }
        }
        Ok(scope)
    }

    /// Returns the body of the first case whose condition holds in `scope`, or else the default body.
    pub fn select_body(&self, scope: &Scope) -> Result<&[BodyStatement], ElaborateErrorKind> {
        for case in &self.cases {
            if case.when.evaluate_bool(scope)? {
                return Ok(&case.body);
            }
        }
        Ok(&self.body)
    }

    /// Whether the setting `name` is the don't-touch attribute. A declared parameter of the same name shadows it.
    pub fn is_dont_touch_setting(&self, name: &str) -> bool {
        name == DONT_TOUCH_PARAMETER && !self.iter_parameter_names().contains(name)
    }

    /// Whether `settings` gives the don't-touch attribute a nonzero value.
    pub(crate) fn has_dont_touch_setting(&self, settings: &[(Name, Value)]) -> bool {
        settings
            .iter()
            .any(|(name, value)| self.is_dont_touch_setting(name) && *value != Value::Int(0))
    }
}
