//! The command-line spellings of the engine's enums.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::ebl::ExplanationStructure;
use crate::flow::{Effort, Objective, SynthesisTarget};

/// Returns a parser that accepts the name of each of `choices`, and yields the value beside it.
fn parse_choice<T: Copy + Send + Sync + 'static, const COUNT: usize>(
    choices: [(PossibleValue, T); COUNT],
) -> impl TypedValueParser<Value = T> {
    let names = choices.clone().map(|(name, _)| name);
    PossibleValuesParser::new(names).map(move |text| {
        let choice = choices.iter().find(|(name, _)| name.get_name() == text);
        choice.expect("clap accepts only the listed names").1
    })
}

pub(super) fn parse_objective() -> impl TypedValueParser<Value = Objective> {
    let delay_help = "Delay, where 1 % less of it costs under 2 % more area";
    parse_choice([
        (
            PossibleValue::new("area").help("Area alone"),
            Objective::Area,
        ),
        (
            PossibleValue::new("delay").help(delay_help),
            Objective::Delay,
        ),
    ])
}

pub(super) fn parse_target() -> impl TypedValueParser<Value = SynthesisTarget> {
    parse_choice([
        ("cells".into(), SynthesisTarget::Cells),
        ("transistors".into(), SynthesisTarget::Transistors),
    ])
}

pub(super) fn parse_effort() -> impl TypedValueParser<Value = Effort> {
    parse_choice([
        ("low".into(), Effort::Low),
        ("normal".into(), Effort::Normal),
        ("high".into(), Effort::High),
    ])
}

pub(super) fn parse_explanation() -> impl TypedValueParser<Value = ExplanationStructure> {
    let structures = [
        ("ldg", ExplanationStructure::Ldg),
        ("cpg", ExplanationStructure::Cpg),
        ("pcpg", ExplanationStructure::Pcpg),
        ("rdg", ExplanationStructure::Rdg),
    ];
    parse_choice(structures.map(|(name, structure)| {
        (
            PossibleValue::new(name).help(structure.get_description()),
            structure,
        )
    }))
}
