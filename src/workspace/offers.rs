//! Steering by hand: the other ways to draw a block, and the blocks that some parts are. Every offer is proved.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Error, Workspace};
use crate::base::JobControl;
use crate::base::Name;
use crate::elaboration::{BlockCatalog, BodyStatement, Definition, Design, WireExpr};
use crate::expression::Value;
use crate::flow::{
    Effort, InitialValuePolicy, Objective, SynthesisContext, SynthesisParams, synthesize_circuit,
};
use crate::ir::{BlockType, Circuit, DONT_TOUCH_PARAMETER};
use crate::passes::datapath::find_equivalent_blocks;
use crate::rules::RuleValidity;
use crate::schematic::{Analysis, Edit, Form, Part, PartId, Project, Scene, Site, Swap, sketch};
use crate::timing::QualityOfResults;
use crate::verify::{RuleDirection, RuleInstance};

const MAX_FOLDS: usize = 6;

/// Some parts of a sheet.
#[derive(Clone, Debug)]
pub struct Choice {
    pub project: Project,
    pub site: Site,
    pub parts: BTreeSet<PartId>,
}

/// A step that may be taken by hand.
#[derive(Clone, Debug)]
pub struct Offer {
    pub step: HandStep,
    pub about: String,
    /// What the parts would become.
    pub picture: Scene,
    /// The rest being left to the engine at low effort: its result for area, and that for delay.
    pub scores: [QualityOfResults; 2],
    /// The parts before the step and after it, at the parameters where they were chosen.
    pub instance: Arc<RuleInstance>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HandStep {
    /// The rule, or the block type for its definition.
    pub rule: Name,
    pub way: RuleDirection,
    /// The line of the one block that is refined, or that the parts are folded into.
    pub block: BodyStatement,
    pub swap: Arc<Swap>,
}

impl HandStep {
    /// The rule that refines, or the block type that is folded into.
    pub fn title(&self) -> String {
        let BodyStatement::Assign(_, WireExpr::Call(call)) = &self.block else {
            return self.rule.to_string();
        };
        match self.way {
            RuleDirection::Forward if self.rule == call.block => {
                format!("Definition of {}", call.block)
            }
            RuleDirection::Forward => self.rule.to_string(),
            RuleDirection::Backward => WireExpr::Call(call.clone()).to_string(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum OfferError {
    #[error("Select one block to see its alternatives")]
    NotOneBlock,
    #[error("Select the blocks to fold; ports stay where they are")]
    NoBlocks,
    #[error("{0} is locked; unlock it first")]
    Locked(String),
    #[error("The selection is not finished: {0}")]
    Unfinished(String),
    #[error(transparent)]
    Engine(#[from] Error),
}

impl Workspace {
    /// The definition of the chosen block, and the right side of each rule that applies to it.
    pub fn alternatives(
        &self,
        choice: &Choice,
        control: &JobControl,
    ) -> Result<Vec<Offer>, OfferError> {
        let judge = Judge::new(self, choice, control)?;
        let id = *judge
            .choice
            .parts
            .iter()
            .exactly_one()
            .map_err(|_| OfferError::NotOneBlock)?;
        let part = judge.part(id);
        let block = part.line().ok_or(OfferError::NotOneBlock)?;
        let signatures = choice.project.signatures(&self.context().catalog);
        let mut offers = Vec::new();
        for (about, body) in judge.bodies(part) {
            let Some(swap) = choice
                .project
                .expansion(&choice.site, id, body, &signatures)
            else {
                continue;
            };
            let name = if body.name == part.form.type_name() {
                "Expand"
            } else {
                "Apply"
            };
            let swap = Arc::new(Swap {
                name: format!("{name} {}", body.name),
                ..swap
            });
            offers.extend(judge.offer(
                HandStep {
                    rule: body.name.clone(),
                    way: RuleDirection::Forward,
                    block: block.clone(),
                    swap,
                },
                about,
            )?);
        }
        Ok(offers)
    }

    /// The single blocks that the chosen parts are. Those that were refined in `earlier` steps are tried first.
    pub fn folds(
        &self,
        choice: &Choice,
        earlier: &[HandStep],
        control: &JobControl,
    ) -> Result<Vec<Offer>, OfferError> {
        let judge = Judge::new(self, choice, control)?;
        let refined = earlier
            .iter()
            .rev()
            .filter(|step| step.way == RuleDirection::Forward)
            .map(|step| (step.block.clone(), Some(step)));
        let found = find_equivalent_blocks(&judge.regions[0].0.top, &judge.catalog, control)
            .into_iter()
            .map(|line| (line, None));
        let mut offers: Vec<Offer> = Vec::new();
        for (block, refinement) in refined.chain(found) {
            let BodyStatement::Assign(_, WireExpr::Call(call)) = &block else {
                continue;
            };
            let is_same = |id: &PartId| {
                judge.choice.parts.len() == 1 && judge.part(*id).form.type_name() == call.block
            };
            let name = format!("Fold into {}", call.block);
            if offers.len() == MAX_FOLDS
                || judge.choice.parts.iter().any(is_same)
                || offers.iter().any(|it| it.step.swap.name == name)
            {
                continue;
            }
            let mut swap = Swap {
                name,
                parts: judge.choice.parts.clone(),
                lines: vec![block.clone()],
                ..Swap::default()
            };
            if let Some(HandStep { swap: undone, .. }) = refinement {
                let lets = undone.lines.iter().filter_map(|line| {
                    if let BodyStatement::Let(name, _) = line {
                        Some(name.clone())
                    } else {
                        None
                    }
                });
                (swap.spent_guards, swap.spent_lets) = (undone.guards.clone(), lets.collect());
            }
            let about = judge
                .catalog
                .get_definition(&call.block)
                .map_or("", |definition| &definition.about);
            let rule = refinement.map_or(&call.block, |step| &step.rule).clone();
            offers.extend(judge.offer(
                HandStep {
                    rule,
                    way: RuleDirection::Backward,
                    block,
                    swap: Arc::new(swap),
                },
                about,
            )?);
        }
        Ok(offers)
    }
}

/// Proves and costs the swaps of one choice.
struct Judge<'a> {
    workspace: &'a Workspace,
    control: &'a JobControl,
    /// Without its ports and notes.
    choice: Choice,
    /// The libraries and the design's own block types.
    catalog: Arc<BlockCatalog>,
    /// The parts where they were chosen, then at all other parameters that the design gives their sheet.
    regions: Vec<(Design, Circuit)>,
    is_design_finished: bool,
}

impl<'a> Judge<'a> {
    fn new(
        workspace: &'a Workspace,
        choice: &Choice,
        control: &'a JobControl,
    ) -> Result<Self, OfferError> {
        let (mut choice, libraries) = (choice.clone(), &workspace.context().catalog);
        let sheet = choice
            .project
            .sheet(choice.site.sheet)
            .ok_or(OfferError::NoBlocks)?
            .clone();
        choice.parts.retain(|id| {
            sheet
                .part(*id)
                .is_some_and(|part| !part.form.is_port() && !part.outputs.is_empty())
        });
        let mut parts = choice.parts.iter().map(|id| &sheet[*id]);
        if !parts
            .clone()
            .any(|part| matches!(part.form, Form::Block(_) | Form::Formula { .. }))
        {
            return Err(OfferError::NoBlocks);
        } else if let Some(locked) = parts.find(|part| part.is_locked()) {
            return Err(OfferError::Locked(locked.title()));
        }
        let whole = choice.project.circuit(&Site::default(), libraries);
        let mut uses = vec![choice.site.settings.clone()];
        whole.iter().for_each(|whole| {
            collect_uses(whole, sheet.name(), &mut FxHashSet::default(), &mut uses)
        });
        let is_own = choice.project.block(sheet.name()) == Some(choice.site.sheet);
        uses.truncate(if is_own { uses.len() } else { 1 });
        let catalog = libraries.with_blocks(choice.project.design().blocks);
        let region = |settings| {
            let design = choice.project.region(
                &Site {
                    settings,
                    ..choice.site.clone()
                },
                &choice.parts,
                libraries,
            );
            let circuit = catalog
                .elaborate_definition(&design.top, &[])
                .map_err(|it| OfferError::Unfinished(it.cause.to_string()))?;
            Ok::<_, OfferError>((design, circuit))
        };
        let regions = uses.into_iter().unique().map(region).try_collect()?;
        Ok(Self {
            workspace,
            control,
            catalog,
            regions,
            is_design_finished: whole.is_ok(),
            choice,
        })
    }

    fn part(&self, id: PartId) -> &Part {
        &self
            .choice
            .project
            .sheet(self.choice.site.sheet)
            .expect("seen before")[id]
    }

    /// What a block may be replaced by, each with its description.
    fn bodies(&self, part: &Part) -> Vec<(&str, &Definition)> {
        let (grammar, name) = (self.workspace.grammar(), part.form.type_name());
        let sheet = self
            .choice
            .project
            .sheet(self.choice.site.sheet)
            .expect("seen before");
        let settings = Analysis::new(sheet, &self.catalog, &self.choice.site.settings)
            .block_settings(part, &self.catalog);
        let kind = settings.and_then(|settings| {
            self.catalog
                .resolve_block_type(name, &settings, &vec![None; part.inputs.len()])
                .ok()
        });
        let refinements = kind
            .iter()
            .flat_map(|kind| grammar.get_refinement_rules(kind))
            .map(|rule| grammar.get_rule(*rule));
        let identities = grammar
            .iter_active_rules()
            .map(|(_, rule)| rule)
            .filter(|rule| {
                rule.implements.is_none()
                    && rule.validity == RuleValidity::Behavior
                    && is_one_block(&rule.left, name)
            });
        let definition = self
            .catalog
            .get_definition(name)
            .filter(|definition| definition.has_body());
        let by_rules = refinements
            .chain(identities)
            .map(|rule| (rule.description.as_str(), &rule.right));
        definition
            .map(|it| (it.about.as_str(), it))
            .into_iter()
            .chain(by_rules)
            .collect()
    }

    /// The step, if it is proved wherever the sheet is used and leaves a finished design finished.
    fn offer(&self, step: HandStep, about: &str) -> Result<Option<Offer>, Error> {
        let (libraries, Choice { project, site, .. }) =
            (&self.workspace.context().catalog, &self.choice);
        let catalog = self.catalog.with_blocks(step.swap.blocks.iter().cloned());
        let proved = |(design, before): &(Design, Circuit)| {
            let after = catalog
                .elaborate_definition(&step.swap.applied_to(design).top, &[])
                .ok()
                .filter(|_| !self.control.should_stop())?;
            let prover = self.workspace.grammar().prover();
            let [first, second] = Circuit::align_supplied_clocks([before.clone(), after.clone()]);
            let verdict = prover.prove_equivalence(&first, &second, self.control);
            verdict.is_proved().then_some(after)
        };
        self.control.report_progress("proving", 0.3);
        let Some(circuits) = self.regions.iter().map(proved).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let Ok((edited, _)) = project.edited(site, &Edit::Swap(step.swap.clone()), libraries)
        else {
            return Ok(None);
        };
        let is_clashing = edited.sheet(site.sheet).is_some_and(|sheet| {
            let shared = |sheet: &crate::schematic::Sheet| {
                sheet
                    .nets()
                    .values()
                    .filter(|pins| pins.drivers.len() > 1)
                    .count()
            };
            project
                .sheet(site.sheet)
                .is_some_and(|before| shared(sheet) > shared(before))
        });
        if is_clashing
            || self.is_design_finished && edited.circuit(&Site::default(), libraries).is_err()
        {
            return Ok(None);
        }
        self.control.report_progress("costing", 0.6);
        // A candidate is not a use of the rules, so it goes past the workspace, which counts those.
        let table = self.workspace.cell_table()?;
        let score = |objective| {
            let params = SynthesisParams {
                objective,
                effort: Effort::Low,
                initial_values: InitialValuePolicy::Ignore,
                ..SynthesisParams::default()
            };
            synthesize_circuit(
                &circuits[0],
                SynthesisContext {
                    grammar: self.workspace.grammar(),
                    cell_table: table,
                    params,
                    control: self.control,
                },
            )
            .map(|outcome| outcome.quality)
        };
        let scores = [score(Objective::Area)?, score(Objective::Delay)?];
        let picture = sketch(&step.swap.applied_to(&self.regions[0].0), libraries);
        let (from, to) = (self.regions[0].1.clone(), circuits[0].clone());
        let instance = Arc::new(RuleInstance {
            rule: step.rule.clone(),
            direction: step.way,
            parameters: Vec::new(),
            from,
            to,
            only_refines: false,
        });
        Ok(Some(Offer {
            step,
            about: about.into(),
            picture,
            scores,
            instance,
        }))
    }
}

/// Whether a side of a rule is one block of this type on all of its inputs, in their order.
fn is_one_block(side: &Definition, name: &str) -> bool {
    let [BodyStatement::Assign(_, WireExpr::Call(call))] = side.body.as_slice() else {
        return false;
    };
    let ports = side
        .inputs
        .iter()
        .map(|port| WireExpr::Net(port.name.clone()));
    call.block == name
        && call.count.is_none()
        && call.inputs.iter().map(|input| input.wire.clone()).eq(ports)
}

/// Adds the parameters of every block of one type, at any depth.
fn collect_uses<'a>(
    circuit: &'a Circuit,
    name: &str,
    seen: &mut FxHashSet<&'a BlockType>,
    uses: &mut Vec<Vec<(Name, Value)>>,
) {
    for kind in circuit.block_types() {
        let BlockType::Composite(composite) = kind else {
            continue;
        };
        if seen.insert(kind) {
            let settings = composite
                .parameters()
                .iter()
                .filter(|(name, _)| !kind.is_dont_touch() || name != DONT_TOUCH_PARAMETER);
            uses.extend((kind.get_base_type_name() == name).then(|| settings.cloned().collect()));
            collect_uses(composite.body(), name, seen, uses);
        }
    }
}
