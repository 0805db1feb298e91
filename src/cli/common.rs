//! The options that every command takes.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use clap::Args;
use indexmap::IndexMap;

use crate::base::{JobControl, Name};
use crate::expression::{Expr, Scope, Value};
use crate::formats::{MacroDefinition, PreprocessorOptions, ReadOptions, SettingValue};
use crate::verify::PortPairing;
use crate::workspace::{self, InitialValueChoice, Setup, Workspace};

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub(super) struct Common {
    /// Set a parameter of the design; may repeat
    #[arg(long, global = true, value_name = "NAME=VALUE", value_parser = parse_setting)]
    set: Vec<(Name, Setting)>,
    /// Search this directory for Verilog includes; may repeat
    #[arg(short = 'I', global = true, value_name = "DIR")]
    include_directories: Vec<PathBuf>,
    /// Define a Verilog macro; may repeat
    #[arg(short = 'D', global = true, value_name = "NAME[=VALUE]")]
    macros: Vec<MacroDefinition>,
    /// The top module
    #[arg(long, global = true, value_name = "NAME")]
    pub top: Option<Name>,
    /// Also use this library; may repeat
    #[arg(long, global = true, value_name = "FILE")]
    pub library: Vec<PathBuf>,
    /// Use no shipped or personal rules, only those of --library
    #[arg(long, global = true)]
    pub bare: bool,
    /// A genlib or Liberty file, perhaps .gz, in place of the default CMOS cells; may repeat
    #[arg(long, global = true, value_name = "FILE")]
    pub cells: Vec<PathBuf>,
    /// Do not select the cells with this name, in which * matches anything; may repeat
    #[arg(long, global = true, value_name = "PATTERN")]
    dont_use: Vec<glob::Pattern>,
    /// What becomes of initial values, which Liberty cells cannot hold: ignore them, or reset to them by the input NAME
    #[arg(long, global = true, value_name = "ignore|reset=NAME[=0]", value_parser = parse_initial_values)]
    pub initial_values: Option<InitialValueChoice>,
    /// Pair the ports of two circuits by order, not by name
    #[arg(long, global = true)]
    pub by_position: bool,
    /// Stop searching after this many seconds, and finish with the best so far
    #[arg(long, global = true, value_name = "S", value_parser = seconds)]
    pub time_limit: Option<Duration>,
    /// Print one JSON object, and nothing else
    #[arg(long, global = true)]
    pub json: bool,
    /// The control of this run. Its time limit starts at the first use.
    #[arg(skip)]
    control: OnceLock<JobControl>,
}

/// The value of a `--set` option.
#[derive(Clone)]
enum Setting {
    /// A constant expression of Akin's own language, which every format takes.
    Expression(Value),
    Literal(SettingValue),
}

impl Common {
    pub fn setup(&self) -> Setup {
        Setup {
            libraries: self.library.clone(),
            bare: self.bare,
            cells: self.cells.clone(),
            dont_use: self.dont_use.clone(),
            initial_values: self.initial_values.clone(),
            ..Setup::personal()
        }
    }

    pub fn workspace(&self) -> Result<Workspace, workspace::Error> {
        Workspace::open(self.setup())
    }

    pub fn read_options(&self) -> ReadOptions {
        let mut options = ReadOptions {
            top: self.top.clone(),
            preprocessor: PreprocessorOptions {
                include_directories: self.include_directories.clone(),
                macros: self.macros.clone(),
            },
            control: self.control(),
            ..ReadOptions::default()
        };
        // The last setting of a name wins.
        let settings: IndexMap<Name, Setting> = self.set.iter().cloned().collect();
        for (name, setting) in settings {
            match setting {
                Setting::Expression(value) => options.settings.push((name, value)),
                Setting::Literal(value) => options.literal_settings.push((name, value)),
            }
        }
        options
    }

    pub fn pairing(&self) -> PortPairing {
        if self.by_position {
            PortPairing::ByPosition
        } else {
            PortPairing::ByName
        }
    }

    pub fn control(&self) -> JobControl {
        let create_control = || match self.time_limit {
            Some(limit) => JobControl::default().with_time_limit(limit),
            None => JobControl::default(),
        };
        self.control.get_or_init(create_control).clone()
    }
}

fn parse_setting(text: &str) -> Result<(Name, Setting), String> {
    let (name, text) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    let expression = text.parse::<Expr>().ok();
    let setting = match expression.map(|value| value.evaluate_value(&Scope::default())) {
        Some(Ok(value)) => Setting::Expression(value),
        _ => Setting::Literal(text.parse()?),
    };
    Ok((name.trim().into(), setting))
}

fn parse_initial_values(text: &str) -> Result<InitialValueChoice, String> {
    let (name, active_level) = match text.split('=').map(str::trim).collect::<Vec<_>>()[..] {
        ["ignore"] => return Ok(InitialValueChoice::Ignore),
        ["reset", name] if !name.is_empty() => (name, None),
        ["reset", name, level @ ("0" | "1")] if !name.is_empty() => (name, Some(level == "1")),
        _ => {
            return Err(
                "write `ignore`, `reset=NAME`, or `reset=NAME=0` for an active-low reset".into(),
            );
        }
    };
    Ok(InitialValueChoice::Reset {
        name: name.into(),
        active_level,
    })
}

pub(super) fn amount(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|amount: &f64| amount.is_finite() && *amount >= 0.0)
        .ok_or("it must be a number, 0 or more".into())
}

fn seconds(text: &str) -> Result<Duration, String> {
    Duration::try_from_secs_f64(amount(text)?).map_err(|error| error.to_string())
}
