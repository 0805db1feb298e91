//! An analysis with all that is needed to show it.

use rustc_hash::FxHashMap;

use crate::base::JobControl;
use crate::base::format_count;
use crate::elaboration::Design;
use crate::gui::canvas::{Aim, Canvas};
use crate::ir::{BlockId, Circuit};
use crate::learning::{DifferingRegion, LearnError, LearnedRule, Precedent, PrecedentAnalysis};
use crate::schematic::{Bounds, PartId, Picture, Scene, sketch};
use crate::workspace::{Error, Workspace};

/// A larger circuit cannot be read whole, so it opens on its first difference.
const MAX_LEGIBLE_PARTS: usize = 24;
/// Grid steps around a difference that is brought into view.
const SURROUNDINGS: f32 = 14.0;

/// What a part of a drawing is to the other circuit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// Its partner has the same number.
    Matched(usize),
    /// It is in this one of [`Study::differences`].
    Differs(usize),
}

pub struct Side {
    pub picture: Picture,
    pub relations: FxHashMap<PartId, Relation>,
    /// Where each difference is drawn.
    pub regions: Vec<Bounds>,
    pub canvas: Canvas,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Pending,
    Accepted,
    Discarded,
}

/// A rule that the precedent would teach.
pub struct Proposal {
    pub lesson: LearnedRule,
    pub name: String,
    pub sides: [Scene; 2],
    pub decision: Decision,
}

pub struct Study {
    pub sides: [Side; 2],
    /// Why the circuits could not be analyzed. They are drawn all the same.
    pub failure: Option<Error>,
    pub matched: usize,
    pub differences: Vec<DifferingRegion>,
    pub undecided: usize,
    pub proposals: Vec<Proposal>,
    /// The difference that the user has picked.
    pub focus: Option<usize>,
}

impl Side {
    fn new(
        circuit: &Circuit,
        side: usize,
        analysis: &PrecedentAnalysis,
        workspace: &Workspace,
    ) -> Self {
        let picture = Picture::of(circuit, &workspace.context().catalog);
        let parts = |block: &BlockId| picture.parts_of(*block).iter().copied();
        let mut relations = FxHashMap::default();
        for (number, pair) in analysis.matched_blocks.iter().enumerate() {
            relations.extend(parts(&pair[side]).map(|part| (part, Relation::Matched(number))));
        }
        let mut regions = Vec::new();
        for (number, difference) in analysis.differences.iter().enumerate() {
            let drawn = difference.blocks[side].iter().flat_map(parts);
            relations.extend(drawn.clone().map(|part| (part, Relation::Differs(number))));
            regions.push(
                drawn
                    .filter_map(|part| Some(picture.scene.figure(part)?.placed.bounds()))
                    .collect(),
            );
        }
        Self {
            picture,
            relations,
            regions,
            canvas: Canvas::default(),
        }
    }
}

impl Proposal {
    fn new(lesson: LearnedRule, workspace: &Workspace) -> Self {
        let draw = |side| {
            sketch(
                &Design::new(side, lesson.required_definitions.clone()),
                &workspace.context().catalog,
            )
        };
        Self {
            name: lesson.name.to_string(),
            sides: lesson.generalized_sides.clone().map(draw),
            decision: Decision::Pending,
            lesson,
        }
    }
}

impl Study {
    /// Analyzes and draws, which takes a while.
    pub fn of(
        precedent: Precedent,
        workspace: &Workspace,
        control: &JobControl,
    ) -> Result<Self, String> {
        let (analysis, failure) = match workspace.analyze(&precedent, control) {
            Ok(analysis) => (analysis, None),
            Err(error) => {
                let (sides, (matched, parts, lessons)) =
                    ([precedent.before, precedent.after], Default::default());
                (
                    PrecedentAnalysis {
                        sides,
                        matched_blocks: matched,
                        differences: parts,
                        learned_rules: lessons,
                        undecided_count: 0,
                    },
                    Some(error),
                )
            }
        };
        if control.should_stop() {
            return Err("The analysis was stopped".into());
        }
        control.report_progress("laying out", 1.0);
        let sides = [0, 1].map(|side| Side::new(&analysis.sides[side], side, &analysis, workspace));
        let PrecedentAnalysis {
            matched_blocks: matched,
            differences: parts,
            learned_rules: lessons,
            undecided_count: undecided,
            ..
        } = analysis;
        let wanted = lessons.into_iter().take_while(|_| !control.should_stop());
        let proposals = wanted
            .map(|lesson| Proposal::new(lesson, workspace))
            .collect();
        let first = parts
            .iter()
            .position(|part| !part.rule_indices.is_empty())
            .or((!parts.is_empty()).then_some(0));
        let is_large = sides
            .iter()
            .any(|side| side.picture.sheet.part_count() > MAX_LEGIBLE_PARTS);
        let mut study = Self {
            sides,
            failure,
            matched: matched.len(),
            differences: parts,
            undecided,
            proposals,
            focus: None,
        };
        study.look_at(first.filter(|_| is_large));
        Ok(study)
    }

    /// The indices of the proposals that await a decision.
    pub fn pending(&self) -> impl Iterator<Item = usize> {
        (0..self.proposals.len())
            .filter(|index| self.proposals[*index].decision == Decision::Pending)
    }

    /// A few words for a list.
    pub fn summary(&self) -> String {
        let accepted = self
            .proposals
            .iter()
            .filter(|it| it.decision == Decision::Accepted)
            .count();
        match (&self.failure, self.pending().count()) {
            (Some(Error::Learn(LearnError::NotEquivalent(_))), _) => "not equal".into(),
            (Some(_), _) => "failed".into(),
            (None, 0) if !self.proposals.is_empty() => format!("{accepted} accepted"),
            (None, 0) => if self.undecided > 0 {
                "undecided"
            } else {
                "explained"
            }
            .into(),
            (None, pending) => format_count(pending, "new rule"),
        }
    }

    /// Brings a difference into view on both sides, or else everything.
    pub fn look_at(&mut self, difference: Option<usize>) {
        self.focus = difference;
        for side in &mut self.sides {
            side.canvas.aim = Some(difference.map_or(Aim::Everything, |it| {
                Aim::At(side.regions[it].grown(SURROUNDINGS))
            }));
        }
    }
}
