//! Resolves the user's choice for initial values against the ports of a circuit.

use std::borrow::Cow;

use super::setup::InitialValueChoice;
use super::{Error, Workspace};
use crate::base::Name;
use crate::flow::{
    InitialValuePolicy, SynthesisError, find_reset_inputs, infer_reset_level, plan_power_up_reset,
};
use crate::formats::Format;
use crate::ir::{BitLevelCircuit, Circuit};
use crate::verify::{Assumption, PowerUpInput, PowerUpReset, list_unreset_registers};

/// The name of the input that a drawn design gains.
const DRAWN_RESET_NAME: &str = "reset";

impl InitialValueChoice {
    /// Returns the default for a source in `format`.
    pub fn from_format(format: Format) -> Self {
        if format == Format::Design {
            Self::NewReset
        } else {
            Self::Refuse
        }
    }

    /// Returns the policy for `circuit`, and `circuit` with the reset input if one is needed and missing.
    fn resolve_ports<'a>(
        &self,
        circuit: &'a Circuit,
    ) -> Result<(Cow<'a, Circuit>, InitialValuePolicy), Error> {
        let unchanged = |policy| Ok((Cow::Borrowed(circuit), policy));
        let has_port = |name: &str| circuit.ports().iter().any(|port| port.net.name == name);
        let (name, active_level) = match self {
            Self::Ignore => return unchanged(InitialValuePolicy::Ignore),
            Self::Reset { name, active_level } if circuit.has_initial_value() => {
                (name.clone(), *active_level)
            }
            Self::NewReset if circuit.has_initial_value() => {
                let mut name = Name::new(DRAWN_RESET_NAME);
                while has_port(&name) {
                    name.push('_');
                }
                (name, None)
            }
            _ => return unchanged(InitialValuePolicy::Refuse),
        };

        let bit_level = circuit.bit_blast();
        let mut input_bits = circuit.iter_inputs().flat_map(|net| net.iter_named_bits());
        if let Some(index) = input_bits.position(|(bit_name, _)| bit_name == name) {
            let active_level = active_level
                .or_else(|| Some(infer_reset_level(&bit_level, index)?.active_level))
                .unwrap_or(true);
            return unchanged(InitialValuePolicy::Reset(PowerUpInput {
                index,
                active_level,
            }));
        }
        if has_port(&name) {
            return Err(Error::InvalidResetPort(name));
        }
        if are_initial_values_reset(circuit, &bit_level) {
            return unchanged(InitialValuePolicy::Refuse);
        }
        let input = PowerUpInput {
            index: circuit.iter_input_bits().len(),
            active_level: active_level.unwrap_or(true),
        };
        Ok((
            Cow::Owned(circuit.with_extra_input(&name)),
            InitialValuePolicy::Reset(input),
        ))
    }
}

/// Whether the resets of `circuit`, whose bit-level form is `bit_level`, give all its registers their initial values.
fn are_initial_values_reset(circuit: &Circuit, bit_level: &BitLevelCircuit) -> bool {
    list_unreset_registers(bit_level, &find_reset_inputs(circuit, bit_level, None)).is_empty()
}

impl Workspace {
    /// Returns the circuit to synthesize and the policy for its [`crate::flow::SynthesisParams`]. Generic registers hold
    /// their initial values, so the choice matters only with a physical library.
    pub fn prepare_initial_values<'a>(
        &self,
        circuit: &'a Circuit,
        default_choice: InitialValueChoice,
    ) -> Result<(Cow<'a, Circuit>, InitialValuePolicy), Error> {
        if self.context.cells.is_physical {
            self.setup
                .initial_values
                .as_ref()
                .unwrap_or(&default_choice)
                .resolve_ports(circuit)
        } else {
            Ok((Cow::Borrowed(circuit), InitialValuePolicy::Refuse))
        }
    }

    /// Returns `source` as synthesis under `choice` takes it, so that a netlist can be compared with it, and the
    /// assumptions that relate it to `source`.
    pub fn replace_initial_values(
        &self,
        source: &Circuit,
        choice: &InitialValueChoice,
    ) -> Result<(Circuit, Vec<Assumption>), Error> {
        let (circuit, policy) = choice.resolve_ports(source)?;
        if !source.has_initial_value() {
            return Ok((circuit.into_owned(), Vec::new()));
        }
        let assumption = match policy {
            InitialValuePolicy::Ignore => Assumption::InitialValuesIgnored,
            InitialValuePolicy::Refuse if are_initial_values_reset(source, &source.bit_blast()) => {
                Assumption::ResetGivesInitialValues
            }
            InitialValuePolicy::Refuse => return Ok((circuit.into_owned(), Vec::new())),
            InitialValuePolicy::Reset(input) => {
                let bit_level = circuit.bit_blast();
                let stage = plan_power_up_reset(&circuit, &bit_level, input, &self.context.cells);
                let reset = stage
                    .apply_checked(&bit_level)
                    .map_err(SynthesisError::from)?;
                let rebuilt = reset.rebuild_circuit(&circuit, |builder, inputs| {
                    builder.add_aig(&reset.aig, inputs).to_vec()
                });
                return Ok((rebuilt, PowerUpReset::ASSUMPTIONS.into()));
            }
        };
        Ok((circuit.without_initial_values(), vec![assumption]))
    }
}
