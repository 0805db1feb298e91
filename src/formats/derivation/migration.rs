//! Migrates a version 1 derivation, in which registers may share an implicit clock that has no pins.
//!
//! Every such register, and every block that contains one, gains a clock pin. A circuit with no port for the clock gains
//! a supplied one. New pins create no bit, block or gate, so the numbers in a stage change only if the circuit that it
//! transforms gains that port: all its bits and AIG nodes but the constants then move up by one.
//!
//! Nothing here is trusted. The checker proves the migrated derivation.

use itertools::Itertools;

use super::version_1 as stored;
use crate::aig::{Lit, Node};
use crate::base::FormatError;
use crate::ir::{Bit, BlockType, Circuit, Clocking, Register, SerializedCircuit, Signal};
use crate::verify::{
    BlockClaim, CellCover, Derivation, GatePass, Implementation, PortMap, PortPairing,
    RecognitionStage, Refinement, RewriteStage, RuleDirection, RuleInstance, Stage,
    is_nondeterministic,
};

/// The input bit of a block type that takes the implicit clock.
#[derive(Clone, Copy)]
enum ClockPin {
    /// Version 1 has no input bit at this position.
    Added(usize),
    /// A module declares the input bit at this position.
    Declared(usize),
}

pub(super) fn migrate_derivation(
    derivation: stored::Derivation,
) -> Result<Derivation, FormatError> {
    let (start, _) = migrate_circuit(derivation.start)?;
    let mut migration = StageMigration::new(&start);
    let stages = derivation
        .stages
        .into_iter()
        .map(|stage| migration.migrate_stage(stage))
        .try_collect()?;
    let manual_steps = derivation
        .by_hand
        .into_iter()
        .map(migrate_instance)
        .try_collect()?;
    Ok(Derivation {
        is_from_version_1: true,
        manual_steps,
        ..Derivation::new(start, stages)
    })
}

/// Also returns the input bit of the result that takes the implicit clock, if a register uses that clock.
fn migrate_circuit(circuit: stored::Circuit) -> Result<(Circuit, Option<ClockPin>), FormatError> {
    let (block_types, pins_by_type): (Vec<_>, Vec<_>) = circuit
        .block_types
        .into_iter()
        .map(migrate_block_type)
        .collect::<Result<_, _>>()?;

    // Added pins read a constant until the circuit is valid and can gain a port.
    let mut blocks = circuit.blocks;
    let mut clock_positions = Vec::with_capacity(blocks.len());
    for (type_index, inputs) in &mut blocks {
        clock_positions.push(match pins_by_type.get(*type_index) {
            Some(&Some(ClockPin::Added(position))) if position <= inputs.len() => {
                inputs.insert(position, Bit::ZERO);
                Some(position)
            }
            Some(&Some(ClockPin::Declared(position))) => Some(position),
            _ => None,
        });
    }
    let unclocked = Circuit::try_from(SerializedCircuit {
        name: circuit.name,
        ports: circuit.ports,
        clock: circuit.clock,
        is_clock_supplied: false,
        block_types,
        blocks,
        labels: circuit.labels,
        block_names: circuit.block_names,
    })
    .map_err(FormatError::new)?;
    if clock_positions.iter().all(Option::is_none) {
        return Ok((unclocked, None));
    }

    let clocked = unclocked.rebuild_with(|builder, block, inputs| {
        let position = (*clock_positions.get(block.id.index())?)?;
        let mut inputs = Signal::from(inputs);
        *inputs.get_mut(position)? = builder.get_or_supply_clock();
        Some(unclocked.copy_block(builder, block, &inputs))
    })?;
    let clock_pin = unclocked
        .get_clock_index()
        .map_or(ClockPin::Added(0), ClockPin::Declared);
    Ok((clocked, Some(clock_pin)))
}

fn migrate_block_type(
    block_type: stored::BlockType,
) -> Result<(BlockType, Option<ClockPin>), FormatError> {
    use stored::BlockType as Stored;
    let unclocked_type = match block_type {
        Stored::Register(register) => return Ok(migrate_register(register)),
        Stored::Composite(composite) => {
            let (body, clock_pin) = migrate_circuit(composite.body)?;
            return Ok((BlockType::from_body(body, composite.parameters), clock_pin));
        }
        Stored::Gate {
            gate,
            inputs,
            width,
        } => BlockType::Gate {
            gate,
            inputs,
            width,
        },
        Stored::Word { operator, width } => BlockType::Word { operator, width },
        Stored::Multiply {
            a,
            b,
            width,
            signedness,
        } => BlockType::Multiply {
            a,
            b,
            width,
            signedness,
        },
        Stored::Shift {
            shift,
            width,
            amount,
        } => BlockType::Shift {
            shift,
            width,
            amount,
        },
        Stored::BitSum { heights } => BlockType::BitSum { heights },
        Stored::Table(table) => BlockType::Table(table),
        Stored::Cell(cell) => BlockType::Cell(cell),
        Stored::BlackBox(black_box) => BlockType::BlackBox(black_box),
    };
    Ok((unclocked_type, None))
}

fn migrate_register(register: stored::Register) -> (BlockType, Option<ClockPin>) {
    let (clocking, clock_pin) = match register.clocking {
        stored::Clocking::Implicit => (
            Clocking::RISING,
            Some(ClockPin::Added(register.initial.len())),
        ),
        stored::Clocking::Edge(level) => (Clocking::Edge(level), None),
        stored::Clocking::Latch(level) => (Clocking::Latch(level), None),
    };
    let register = Register {
        clocking,
        enable: register.enable,
        reset: register.reset,
        ..Register::new_delay(register.initial)
    };
    (BlockType::from_register(register), clock_pin)
}

fn migrate_instance(instance: stored::Instance) -> Result<RuleInstance, FormatError> {
    let (from, _) = migrate_circuit(instance.from)?;
    let (to, _) = migrate_circuit(instance.to)?;
    let [from, to] = Circuit::align_supplied_clocks([from, to]);
    // Version 1 has no marks. The checker proves the reverse of each instance that is left without one.
    let only_refines = instance.way == RuleDirection::Forward && is_nondeterministic(&from);
    Ok(RuleInstance {
        only_refines,
        rule: instance.rule,
        direction: instance.way,
        parameters: instance.parameters,
        from,
        to,
    })
}

fn migrate_implementation(
    implementation: stored::Implementation,
) -> Result<Implementation, FormatError> {
    let (block_type, _) = migrate_block_type(implementation.kind)?;
    let (mut body, _) = migrate_circuit(implementation.body)?;
    if block_type.has_supplied_clock() {
        body = body.with_supplied_clock();
    }
    Ok(Implementation {
        block_type,
        rule: implementation.rule,
        body,
        parts: implementation.parts,
    })
}

/// Renumbers the stages that transform a circuit with the ports of `interface`.
struct StageMigration {
    interface: Circuit,
    /// 1 if `interface` has gained a port, and otherwise 0.
    shift: u32,
}

impl StageMigration {
    fn new(interface: &Circuit) -> Self {
        Self {
            interface: interface.clone(),
            shift: interface.supplied_clock().is_some().into(),
        }
    }

    fn migrate_stage(&mut self, stage: stored::Stage) -> Result<Stage, FormatError> {
        Ok(match stage {
            stored::Stage::Open(blocks) => Stage::Inline(blocks),
            stored::Stage::Rewrite(rewrite) => Stage::Rewrite(self.migrate_rewrite(rewrite)?),
            stored::Stage::Refine(refinement) => Stage::Refine(Refinement {
                implementations: refinement
                    .implementations
                    .into_iter()
                    .map(migrate_implementation)
                    .try_collect()?,
                parts: refinement.parts,
            }),
            stored::Stage::Gates(mut pass) => {
                self.shift_gate_pass(&mut pass);
                Stage::Gates(pass)
            }
            stored::Stage::Cover(mut cover) => {
                self.shift_cover(&mut cover);
                Stage::Cover(cover)
            }
            stored::Stage::Latches(circuit) => {
                let (circuit, _) = migrate_circuit(circuit)?;
                *self = Self::new(&circuit);
                Stage::Latches(Box::new(circuit))
            }
            stored::Stage::Transistors(transistors) => Stage::Transistors(transistors),
            stored::Stage::Recognize(recognition) => {
                Stage::Recognize(self.migrate_recognition(recognition)?)
            }
            stored::Stage::Meet(circuit) => {
                let (circuit, _) = migrate_circuit(circuit)?;
                Stage::Specification(Box::new(self.align_specification(circuit)))
            }
        })
    }

    fn migrate_rewrite(&self, rewrite: stored::Rewrite) -> Result<RewriteStage, FormatError> {
        let instances: Vec<RuleInstance> = rewrite
            .instances
            .into_iter()
            .map(migrate_instance)
            .try_collect()?;
        // A step that moves registers to a clock which the circuit lacks then fails its proof.
        let clock = self.interface.clock().unwrap_or(Bit::ZERO);

        let mut steps = rewrite.steps;
        for step in &mut steps {
            for literal in step.inputs.iter_mut().chain(&mut step.outputs) {
                if literal.bit.as_constant().is_none() {
                    literal.bit = Bit::from_index(literal.bit.index() + self.shift as usize);
                }
            }
            if let Some(instance) = instances.get(step.instance)
                && instance.from.supplied_clock().is_some()
            {
                step.inputs.insert(0, clock.into());
            }
        }
        Ok(RewriteStage {
            instances,
            steps,
            gains: Vec::new(),
        })
    }

    fn migrate_recognition(
        &self,
        recognition: stored::Recognition,
    ) -> Result<RecognitionStage, FormatError> {
        // The constant is node 0, and the inputs follow it.
        let clock_node = self
            .interface
            .get_clock_index()
            .map_or(0, |index| index + 1);
        let clock = Node(clock_node as u32).to_lit();

        let mut gates = recognition.gates;
        self.shift_literals(gates.iter_mut().flatten());
        let mut claims = Vec::new();
        for mut claim in recognition.claims {
            self.shift_literals(
                claim
                    .inputs
                    .iter_mut()
                    .chain(claim.outputs.iter_mut().flatten()),
            );
            let (block_type, clock_pin) = migrate_block_type(claim.kind)?;
            if let Some(ClockPin::Added(position)) = clock_pin
                && position <= claim.inputs.len()
            {
                claim.inputs.insert(position, clock);
            }
            claims.push(BlockClaim {
                block_type,
                inputs: claim.inputs,
                outputs: claim.outputs,
                registers: claim.registers,
            });
        }
        Ok(RecognitionStage { gates, claims })
    }

    /// Gives `specification` the ports of the interface, whichever of the two has gained a clock port.
    fn align_specification(&self, specification: Circuit) -> Circuit {
        match PortMap::from_circuits(&self.interface, &specification, PortPairing::ByPosition) {
            Ok(port_map) => port_map
                .align_ports(&self.interface, &specification)
                .with_name(specification.name().clone()),
            Err(_) => specification,
        }
    }

    fn shift_gate_pass(&self, pass: &mut GatePass) {
        if let Some(cover) = &mut pass.base_cover {
            self.shift_cover(cover);
        }
        self.shift_nodes(&mut pass.swapped);
        self.shift_literals(pass.gates.iter_mut().flatten());
        for step in &mut pass.steps {
            self.shift_nodes(step.leaves.iter_mut().chain([&mut step.node]));
            self.shift_literals([&mut step.replacement]);
            for (node, replacement) in &mut step.extra_replacements {
                self.shift_nodes([node]);
                self.shift_literals([replacement]);
            }
        }
    }

    fn shift_cover(&self, cover: &mut CellCover) {
        for instance in &mut cover.gates {
            self.shift_nodes(&mut instance.leaves);
            self.shift_literals(
                instance
                    .inputs
                    .iter_mut()
                    .chain(instance.outputs.iter_mut().flatten()),
            );
        }
    }

    fn shift_nodes<'a>(&self, nodes: impl IntoIterator<Item = &'a mut Node>) {
        for node in nodes.into_iter().filter(|node| **node != Node::CONSTANT) {
            node.0 = node.0.saturating_add(self.shift);
        }
    }

    fn shift_literals<'a>(&self, literals: impl IntoIterator<Item = &'a mut Lit>) {
        for literal in literals
            .into_iter()
            .filter(|literal| !literal.is_constant())
        {
            literal.0 = literal.0.saturating_add(2 * self.shift);
        }
    }
}
