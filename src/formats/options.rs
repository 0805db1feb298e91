//! Applies `--set` and `--top` to a file that may declare only some of the parameters and modules that they name.

use std::sync::{Mutex, PoisonError};

use super::{Context, PreprocessorOptions, SettingValue};
use crate::base::FormatError;
use crate::base::{JobControl, Name};
use crate::expression::Value;

/// One entry of [`ReadOptions`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReadOption {
    Top,
    Setting(Name),
}

/// An option that names a module or a parameter that the file does not declare.
#[derive(Clone, Debug)]
pub struct SkippedOption {
    pub option: ReadOption,
    /// The error to report if no other file declares it.
    pub error: FormatError,
}

/// What a reader does with an option that its file does not declare.
#[derive(Clone, Copy)]
pub(crate) enum UndeclaredOptions<'a> {
    Reject,
    Skip(&'a Mutex<Vec<SkippedOption>>),
}

impl Request<'_> {
    /// Records that the file does not declare `option`, or returns `error` if every option must apply.
    pub(super) fn skip_option(
        &self,
        option: ReadOption,
        error: FormatError,
    ) -> Result<(), FormatError> {
        let UndeclaredOptions::Skip(skipped) = self.undeclared_options else {
            return Err(error);
        };
        skipped
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(SkippedOption { option, error });
        Ok(())
    }

    /// The module that `--top` names, as `find_module` returns it. `None` selects the file's default top module.
    pub(crate) fn select_top<T>(
        &self,
        find_module: impl FnOnce(&str) -> Result<T, FormatError>,
    ) -> Result<Option<T>, FormatError> {
        match self.options.top.as_deref().map(find_module) {
            Some(Err(error)) => self.skip_option(ReadOption::Top, error).map(|()| None),
            found => found.transpose(),
        }
    }

    /// The settings whose names `check_declared` accepts, for a format that takes no literal settings.
    pub(crate) fn select_settings(
        &self,
        check_declared: impl Fn(&str) -> Result<(), FormatError>,
    ) -> Result<Vec<(&Name, &Value)>, FormatError> {
        let literals = self.filter_declared(&self.options.literal_settings, &check_declared)?;
        if let Some((name, _)) = literals.first() {
            return Err(create_non_integer_error(name));
        }
        self.filter_declared(&self.options.settings, &check_declared)
    }

    /// The settings of all kinds whose names `check_declared` accepts, for a hardware description language.
    pub(crate) fn select_hdl_settings(
        &self,
        check_declared: impl Fn(&str) -> Result<(), FormatError>,
    ) -> Result<Vec<(&str, SettingValue)>, FormatError> {
        let mut selected = Vec::new();
        for (name, value) in self.filter_declared(&self.options.settings, &check_declared)? {
            let Value::Int(value) = value else {
                return Err(create_non_integer_error(name));
            };
            selected.push((name.as_str(), SettingValue::Integer(*value)));
        }
        for (name, value) in
            self.filter_declared(&self.options.literal_settings, &check_declared)?
        {
            selected.push((name.as_str(), value.clone()));
        }
        Ok(selected)
    }

    fn filter_declared<'s, T>(
        &self,
        settings: &'s [(Name, T)],
        check_declared: impl Fn(&str) -> Result<(), FormatError>,
    ) -> Result<Vec<(&'s Name, &'s T)>, FormatError> {
        let mut selected = Vec::new();
        for (name, value) in settings {
            match check_declared(name) {
                Ok(()) => selected.push((name, value)),
                Err(error) => self.skip_option(ReadOption::Setting(name.clone()), error)?,
            }
        }
        Ok(selected)
    }
}

fn create_non_integer_error(name: &str) -> FormatError {
    FormatError::new(format!("the parameter `{name}` must be a whole number"))
}

impl ReadOptions {
    /// Fails if there is a literal setting. For readers of RON that do not go through a [`Request`].
    pub(crate) fn reject_literal_settings(&self) -> Result<(), FormatError> {
        match self.literal_settings.first() {
            Some((name, _)) => Err(create_non_integer_error(name)),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub top: Option<Name>,
    pub settings: Vec<(Name, Value)>,
    /// The settings that only a hardware description language can take: strings, and numbers with a width.
    pub literal_settings: Vec<(Name, SettingValue)>,
    pub preprocessor: PreprocessorOptions,
    /// Ends an external program that reads the sources.
    pub control: JobControl,
}

/// What a reader is asked for.
pub(crate) struct Request<'a> {
    /// What to call a circuit that its file does not name.
    pub name: &'a str,
    pub context: &'a Context,
    pub options: &'a ReadOptions,
    pub undeclared_options: UndeclaredOptions<'a>,
}
