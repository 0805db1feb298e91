//! One delay for each pair of pins, read from Liberty's tables at a typical load.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::groups::{Group, parse_number};
use crate::base::FileError;

/// The typical load is this many input pins of the median capacitance.
const TYPICAL_FANOUT: f64 = 4.0;
/// The delay from a pin for which a library gives no timing.
const DEFAULT_DELAY: f64 = 1.0;

/// The units of a library group, in seconds and farads.
#[derive(Clone, Copy)]
pub(super) struct Units {
    time: f64,
    capacitance: f64,
}

impl Units {
    pub fn from_library(library: &Group) -> Result<Self, FileError> {
        let parse_attribute = |name: &str, symbol: char, default: f64| {
            let Some(attribute) = library.find_member(name) else {
                return Ok(default);
            };
            let text = attribute.values.concat();
            parse_quantity(&text, symbol)
                .ok_or_else(|| attribute.create_error(format!("`{text}` is not a valid {name}")))
        };
        Ok(Self {
            time: parse_attribute("time_unit", 's', 1e-9)?,
            capacitance: parse_attribute("capacitive_load_unit", 'f', 1e-12)?,
        })
    }
}

/// Parses a positive quantity such as `10ps`, whose unit is `symbol` with an SI prefix.
fn parse_quantity(text: &str, symbol: char) -> Option<f64> {
    const PREFIXES: [(char, f64); 5] = [
        ('f', 1e-15),
        ('p', 1e-12),
        ('n', 1e-9),
        ('u', 1e-6),
        ('m', 1e-3),
    ];
    let text = text.trim().to_ascii_lowercase();
    let scaled = text.strip_suffix(symbol)?;
    let (number, scale) = PREFIXES
        .iter()
        .find_map(|(prefix, scale)| Some((scaled.strip_suffix(*prefix)?, *scale)))
        .unwrap_or((scaled, 1.0));
    parse_number(number)
        .map(|number| number * scale)
        .filter(|quantity| *quantity > 0.0)
}

/// The delay tables of one library group.
pub(super) struct DelayModel<'a> {
    templates: FxHashMap<&'a str, &'a Group<'a>>,
    /// The typical load, in the group's own unit.
    load: f64,
    /// Converts the group's times to the unit of the first group.
    time_scale: f64,
}

impl<'a> DelayModel<'a> {
    /// Returns a model for each of `libraries`. All use the same load, and the time unit of the first.
    pub fn from_libraries(libraries: &[&'a Group<'a>]) -> Result<Vec<Self>, FileError> {
        let units: Vec<Units> = libraries
            .iter()
            .map(|library| Units::from_library(library))
            .try_collect()?;
        let mut capacitances = Vec::new();
        for (library, own_units) in libraries.iter().zip(&units) {
            let scale = own_units.capacitance / units[0].capacitance;
            let input_pins = library
                .iter_members("cell")
                .flat_map(|cell| cell.iter_members("pin"))
                .filter(|pin| pin.has_keyword("direction", "input"));
            capacitances.extend(
                input_pins
                    .filter_map(|pin| Some(scale * parse_number(pin.get_value("capacitance")?)?)),
            );
        }
        capacitances.sort_by(f64::total_cmp);
        let load = TYPICAL_FANOUT * capacitances.get(capacitances.len() / 2).unwrap_or(&0.0);

        let create_model = |(library, own_units): (&&'a Group<'a>, &Units)| Self {
            templates: library
                .iter_members("lu_table_template")
                .map(|template| (template.name(), template))
                .collect(),
            load: load * (units[0].capacitance / own_units.capacitance),
            time_scale: own_units.time / units[0].time,
        };
        Ok(libraries.iter().zip(&units).map(create_model).collect())
    }

    /// Returns the delay of the slowest rise or fall of the pin `output` after the pin `input`.
    pub fn compute_delay(&self, output: &Group, input: &str) -> f64 {
        let is_related = |arc: &&Group| {
            arc.get_value("related_pin")
                .is_some_and(|pins| pins.split_whitespace().contains(&input))
        };
        output
            .iter_members("timing")
            .filter(is_related)
            .flat_map(|arc| &arc.members)
            .filter_map(|member| match member.keyword {
                "cell_rise" | "cell_fall" => self.look_up_delay(member),
                "intrinsic_rise" | "intrinsic_fall" => parse_number(member.name()),
                _ => None,
            })
            .map(|delay| delay * self.time_scale)
            .filter(|delay| delay.is_finite())
            .reduce(f64::max)
            .map_or(DEFAULT_DELAY, |delay| delay.max(0.0))
    }

    /// Interpolates `table` along its load axis, at the first point of every other axis.
    fn look_up_delay(&self, table: &Group) -> Option<f64> {
        const AXES: [(&str, &str); 3] = [
            ("variable_1", "index_1"),
            ("variable_2", "index_2"),
            ("variable_3", "index_3"),
        ];
        let values = table.find_member("values")?.parse_numbers();
        let template = self.templates.get(table.name());
        let parse_axis = |index: &str| {
            let points = table
                .find_member(index)
                .or_else(|| template?.find_member(index))?;
            Some(points.parse_numbers())
        };
        let load_axis = AXES.iter().position(|(variable, _)| {
            template.is_some_and(|template| {
                template.has_keyword(variable, "total_output_net_capacitance")
            })
        });
        let Some(load_axis) = load_axis else {
            return values.first().copied();
        };
        let loads = parse_axis(AXES[load_axis].1)?;
        if loads.len() < 2 {
            return values.first().copied();
        }

        let stride = AXES[load_axis + 1..]
            .iter()
            .filter_map(|(_, index)| parse_axis(index))
            .fold(1, |stride: usize, points| {
                stride.saturating_mul(points.len())
            });
        let upper = loads
            .partition_point(|load| *load < self.load)
            .clamp(1, loads.len() - 1);
        let upper_value = values.get(upper.checked_mul(stride)?)?;
        let lower_value = values[(upper - 1) * stride];
        Some(
            lower_value
                + (upper_value - lower_value) * (self.load - loads[upper - 1])
                    / (loads[upper] - loads[upper - 1]),
        )
    }
}
