//! The stages that replace initial values, which library cells cannot hold, by an assumption about the environment.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::error::{CheckError, ensure_valid};
use super::verified::{Assumption, Verified};
use crate::aig::{Aig, Lit, TernaryWord};
use crate::base::Name;
use crate::ir::{BitLevelCircuit, BlockType, Circuit, Clocking, Level, Register, Reset};

/// The number of clock cycles for which a reset is simulated, enough to pass a synchronizer and a short pipeline.
const RESET_CYCLE_COUNT: usize = 8;

/// An input that the environment holds at `active_level` after power-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PowerUpInput {
    /// Its position among the input bits.
    pub index: usize,
    pub active_level: bool,
}

/// Why all initial values of a word-level circuit may be removed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum InitialValueRemoval {
    /// The user said so.
    Ignored,
    /// These resets of the circuit give each register its initial value.
    GivenByResets(Vec<PowerUpInput>),
}

/// Makes `input` reset each register to its initial value, unless `input` and `other_resets` already do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PowerUpReset {
    pub input: PowerUpInput,
    pub other_resets: Vec<PowerUpInput>,
    pub is_synchronous: bool,
}

impl InitialValueRemoval {
    pub(super) fn apply_checked(&self, circuit: &Circuit) -> Result<Verified<Circuit>, CheckError> {
        let assumption = match self {
            Self::Ignored => Assumption::InitialValuesIgnored,
            Self::GivenByResets(resets) => {
                let bit_level = circuit.bit_blast();
                check_input_indices(&bit_level, resets)?;
                let names = list_unreset_registers(&bit_level, resets);
                ensure_valid(names.is_empty(), || {
                    format!("no reset gives `{}` its initial value", names[0])
                })?;
                Assumption::ResetGivesInitialValues
            }
        };
        Ok(Verified::new(
            circuit.without_initial_values(),
            [assumption].into(),
        ))
    }
}

impl PowerUpReset {
    pub const ASSUMPTIONS: [Assumption; 2] = [
        Assumption::ResetGivesInitialValues,
        Assumption::AddedResetStaysInactive,
    ];

    /// Returns `bit_level` with the new resets and no initial value. The nodes of its AIG keep their indices.
    pub fn apply_checked(
        &self,
        bit_level: &BitLevelCircuit,
    ) -> Result<BitLevelCircuit, CheckError> {
        let resets = [&[self.input], &self.other_resets[..]].concat();
        check_input_indices(bit_level, &resets)?;
        let is_active =
            bit_level.aig.inputs()[self.input.index].to_lit() ^ !self.input.active_level;

        let mut result = bit_level.clone();
        result.aig.outputs.truncate(bit_level.port_output_count());
        let reset_state = simulate_resets(bit_level, &resets);
        for (index, (element, inputs, _)) in bit_level.iter_boundary_pins().enumerate() {
            let mut pins = inputs.to_vec();
            if let Some(register) = element.block_type.as_initialized_register() {
                let mut register = register.clone();
                let initial = register.initial[0].take();
                if reset_state[index] != initial {
                    let value = initial == Some(true);
                    pins =
                        self.add_reset(&mut result.aig, &mut register, inputs, (is_active, value));
                }
                result.boundary_elements[index].block_type = BlockType::from_register(register);
            }
            result.aig.outputs.extend(pins);
        }
        Ok(result)
    }

    /// Changes `register` to take `value` while `is_active`, and returns its new pins. Its controls become active high.
    fn add_reset(
        &self,
        aig: &mut Aig,
        register: &mut Register,
        inputs: &[Lit],
        (is_active, value): (Lit, bool),
    ) -> Vec<Lit> {
        let [mut clock, mut enable, mut reset, mut set] = register.get_active_controls(inputs);
        let mut data = inputs[0];
        let mut reset_value = register
            .reset
            .as_ref()
            .map_or(value, |reset| reset.value[0]);
        let is_latch = matches!(register.clocking, Clocking::Latch(_));
        if self.is_synchronous {
            data = aig.create_mux(data, Lit::from_bool(value), is_active);
            enable = enable.map(|enable| aig.create_or(enable, is_active));
            if is_latch {
                clock = clock.map(|clock| aig.create_or(clock, is_active));
            }
        } else {
            if reset_value != value {
                // The new reset has priority, so the two controls change roles.
                let masked_set = set
                    .zip(reset)
                    .map(|(set, reset)| aig.create_and(set, !reset));
                (reset, set, reset_value) = (masked_set, reset, value);
            }
            reset = Some(aig.create_or(reset.unwrap_or(Lit::FALSE), is_active));
        }

        register.clocking = if is_latch {
            Clocking::Latch(Level::High)
        } else {
            Clocking::Edge(Level::High)
        };
        register.enable = enable.map(|_| Level::High);
        register.reset = reset.map(|_| Reset {
            active: Level::High,
            value: [reset_value][..].into(),
        });
        register.set = set.map(|_| Level::High);
        [Some(data), clock, enable, reset, set]
            .into_iter()
            .flatten()
            .collect()
    }
}

fn check_input_indices(
    bit_level: &BitLevelCircuit,
    resets: &[PowerUpInput],
) -> Result<(), CheckError> {
    let input_count = bit_level.port_input_count();
    ensure_valid(resets.iter().all(|reset| reset.index < input_count), || {
        "a reset is not an input".into()
    })
}

/// Lists the names of the registers with an initial value that `resets` do not give them.
pub fn list_unreset_registers(bit_level: &BitLevelCircuit, resets: &[PowerUpInput]) -> Vec<Name> {
    let elements = bit_level
        .boundary_elements
        .iter()
        .zip(simulate_resets(bit_level, resets));
    elements
        .filter(|(element, value)| {
            element
                .block_type
                .as_initialized_register()
                .is_some_and(|register| register.initial[0] != *value)
        })
        .map(|(element, _)| element.name.clone())
        .collect()
}

/// Returns the value that each register has after `resets` were active while the clocks ran, if it is independent of
/// the power-up state and of the other inputs. Only a clock that is an input port is known to run.
pub fn simulate_resets(bit_level: &BitLevelCircuit, resets: &[PowerUpInput]) -> Vec<Option<bool>> {
    let ports = &bit_level.aig.inputs()[..bit_level.port_input_count()];
    let mut port_words = vec![TernaryWord::UNKNOWN; ports.len()];
    for reset in resets {
        port_words[reset.index] = to_word(reset.active_level);
    }

    let mut state = vec![TernaryWord::UNKNOWN; bit_level.boundary_elements.len()];
    for _ in 0..RESET_CYCLE_COUNT {
        let element_words =
            (bit_level.boundary_elements.iter().zip(&state)).flat_map(|(element, word)| {
                std::iter::repeat_n(*word, element.block_type.output_bit_count())
            });
        let node_words = bit_level
            .aig
            .simulate_nodes(port_words.iter().copied().chain(element_words));

        let mut next_state = state.clone();
        for ((element, inputs, _), word) in bit_level.iter_boundary_pins().zip(&mut next_state) {
            if let Some(register) = element.block_type.as_register() {
                let input_words = inputs
                    .iter()
                    .map(|lit| lit.get_word(&node_words))
                    .collect_vec();
                let has_port_clock = ports
                    .binary_search(&register.get_clock(inputs).node())
                    .is_ok();
                *word = compute_next_word(register, &input_words, *word, has_port_clock);
            }
        }
        if next_state == state {
            break;
        }
        state = next_state;
    }
    state.into_iter().map(|word| word.get_value(0)).collect()
}

fn to_word(value: bool) -> TernaryWord {
    TernaryWord::from_binary(if value { u64::MAX } else { 0 })
}

/// Returns the state of the one-bit `register` one clock cycle after `current`.
fn compute_next_word(
    register: &Register,
    inputs: &[TernaryWord],
    current: TernaryWord,
    has_port_clock: bool,
) -> TernaryWord {
    let [clock, enable, reset, set] = register.get_active_controls(inputs);
    let clock = clock.expect("a register has a clock pin");
    let is_loading = match register.clocking {
        _ if has_port_clock && clock == TernaryWord::UNKNOWN => to_word(true),
        Clocking::Latch(_) => clock,
        Clocking::Edge(_) => TernaryWord::UNKNOWN,
    };
    let loaded = enable.map_or(inputs[0], |enable| enable.select_word(inputs[0], current));
    let stored = is_loading.select_word(loaded, current);
    let reset_value = to_word(register.reset.as_ref().is_some_and(|reset| reset.value[0]));
    let unless_reset = set.map_or(stored, |set| set.select_word(!reset_value, stored));
    reset.map_or(unless_reset, |reset| {
        reset.select_word(reset_value, unless_reset)
    })
}
