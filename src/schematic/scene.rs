//! Everything that is drawn of a sheet, and what lies under a pointer.

use itertools::Itertools;

use super::device_symbols::SOURCE;
use super::devices::Rail;
use super::marks::text_width;
use super::placed::{input_tag, output_tag};
use super::symbol::shortened;
use super::{
    Analysis, Anchor, BUS_WEIGHT, Bounds, Feed, Form, Ink, Input, InputPin, LABEL_SIZE,
    LINE_WEIGHT, Mark, OutputPin, Part, PartId, Placed, Selection, Sheet, Spot, Symbols, spot,
};
use crate::base::Name;
use crate::elaboration::PortDecl;
use crate::elaboration::{BlockCatalog, Point};
use crate::expression::Expr;

pub const DOT_RADIUS: f32 = 0.3;

#[derive(Clone, Debug)]
pub struct Scene {
    /// In the order of their parts' ids.
    pub figures: Vec<Figure>,
    pub nets: Vec<NetFigure>,
    pub bounds: Bounds,
}

#[derive(Clone, Debug)]
pub struct Figure {
    pub part: PartId,
    pub placed: Placed,
    /// The symbol, then the tags at its pins.
    pub marks: Vec<Mark>,
    pub bounds: Bounds,
}

#[derive(Clone, Debug)]
pub struct NetFigure {
    pub name: Name,
    pub is_bus: bool,
    /// No two overlap.
    pub segments: Vec<[Point; 2]>,
    /// Where the net branches.
    pub dots: Vec<Point>,
    pub bounds: Bounds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hit {
    Input(InputPin),
    Output(OutputPin),
    Part(PartId),
    /// The wire to an input, and one of its segments.
    Wire(InputPin, usize),
}

impl Scene {
    pub fn new(sheet: &Sheet, analysis: &Analysis, catalog: &BlockCatalog) -> Self {
        let mut symbols = Symbols::new(catalog);
        let figure = |(id, part): (PartId, &Part)| {
            let placed = Placed {
                symbol: symbols.of(part),
                placement: part.placement,
            };
            let marks = placed
                .symbol
                .marks
                .iter()
                .cloned()
                .chain(tags(sheet, analysis, part, &placed, catalog));
            let marks = marks.map(|mark| placed.mark(mark)).collect_vec();
            let bounds = marks
                .iter()
                .map(Mark::bounds)
                .chain([placed.bounds()])
                .collect();
            Figure {
                part: id,
                placed,
                marks,
                bounds,
            }
        };
        let mut figures = sheet.parts().map(figure).collect_vec();
        add_device_marks(&mut figures, sheet, analysis, catalog);
        let net = |(name, pins): (&Name, &super::NetPins)| {
            let paths = pins
                .readers
                .iter()
                .map(|pin| &sheet[pin.0].inputs[pin.1].route.path[..])
                .collect_vec();
            NetFigure::new(
                name.clone(),
                analysis.width(name).is_some_and(|width| width > 1),
                &paths,
            )
        };
        let nets = analysis
            .nets
            .iter()
            .map(net)
            .filter(|net| !net.segments.is_empty())
            .collect_vec();
        let bounds = figures
            .iter()
            .map(|it| it.bounds)
            .chain(nets.iter().map(|it| it.bounds))
            .collect();
        Self {
            figures,
            nets,
            bounds,
        }
    }

    pub fn figure(&self, part: PartId) -> Option<&Figure> {
        self.figures
            .binary_search_by_key(&part, |figure| figure.part)
            .ok()
            .map(|index| &self.figures[index])
    }

    pub fn input_at(&self, pin: InputPin) -> Option<Point> {
        Some(
            self.figure(pin.0)
                .filter(|it| pin.1 < it.placed.symbol.inputs.len())?
                .placed
                .input(pin.1),
        )
    }

    pub fn output_at(&self, pin: OutputPin) -> Option<Point> {
        Some(
            self.figure(pin.0)
                .filter(|it| pin.1 < it.placed.symbol.outputs.len())?
                .placed
                .output(pin.1),
        )
    }

    pub fn bounds_of(&self, parts: impl IntoIterator<Item = PartId>) -> Bounds {
        parts
            .into_iter()
            .filter_map(|id| Some(self.figure(id)?.bounds))
            .collect()
    }

    /// The pin, else the part, else the wire that is within `reach` of a spot.
    pub fn hit(&self, sheet: &Sheet, at: Spot, reach: f32) -> Option<Hit> {
        let near = self
            .figures
            .iter()
            .rev()
            .filter(|figure| figure.bounds.grown(reach).contains(at))
            .collect_vec();
        let pins = near.iter().flat_map(|Figure { part, placed, .. }| {
            let inputs = (0..placed.symbol.inputs.len())
                .filter(|pin| placed.input_flow(*pin) != Point::default())
                .map(|pin| (placed.input(pin), Hit::Input(InputPin(*part, pin))));
            inputs.chain(
                (0..placed.symbol.outputs.len())
                    .map(|pin| (placed.output(pin), Hit::Output(OutputPin(*part, pin)))),
            )
        });
        let pin = pins
            .map(|(point, hit)| (at.distance(point.into()), hit))
            .min_by(|a, b| a.0.total_cmp(&b.0));
        let part = || {
            near.iter()
                .find(|figure| figure.placed.bounds().contains(at))
                .map(|figure| Hit::Part(figure.part))
        };
        let wire = || {
            let is_on =
                |segment: [Point; 2]| Bounds::around(segment).grown(reach.min(0.5)).contains(at);
            let net = self.nets.iter().find(|net| {
                net.bounds.grown(reach).contains(at) && net.segments.iter().any(|it| is_on(*it))
            })?;
            sheet
                .inputs()
                .filter(|(_, input)| input.net() == Some(&net.name))
                .find_map(|(pin, input)| {
                    Some(Hit::Wire(
                        pin,
                        input
                            .route
                            .path
                            .array_windows()
                            .position(|segment| is_on(*segment))?,
                    ))
                })
        };
        pin.filter(|(distance, _)| *distance <= reach)
            .map(|(_, hit)| hit)
            .or_else(part)
            .or_else(wire)
    }

    /// The parts that a box touches.
    pub fn within(&self, area: Bounds) -> Selection {
        Selection::of(
            self.figures
                .iter()
                .filter(|it| it.placed.bounds().intersects(area))
                .map(|it| it.part),
        )
    }
}

/// The rails, and the dots where wires that a junction joins have already met.
fn add_device_marks(
    figures: &mut [Figure],
    sheet: &Sheet,
    analysis: &Analysis,
    catalog: &BlockCatalog,
) {
    let rails = Rail::all(
        figures.iter().map(|it| (&sheet[it.part], &it.placed)),
        catalog,
    );
    if rails.is_empty() && !sheet.parts().any(|(_, part)| part.is_junction(catalog)) {
        return;
    }
    let joined = sheet.joined_nets(&analysis.nets, catalog);
    let paths = analysis.nets.values().zip(&joined).flat_map(|(pins, net)| {
        pins.readers
            .iter()
            .map(|pin| (*net, &sheet[pin.0].inputs[pin.1].route.path[..]))
    });
    let mut paths = paths.into_group_map();
    for figure in figures {
        let part = &sheet[figure.part];
        if let Some(value) = part.rail(&figure.placed, catalog) {
            let own = rails.iter().filter(|rail| rail.value == value);
            figure
                .marks
                .extend(own.flat_map(|rail| rail.marks_at(figure.placed.input(SOURCE))));
        } else if part.is_junction(catalog)
            && let Some(paths) = analysis
                .nets
                .get_index_of(&part.outputs[0].net)
                .and_then(|it| paths.remove(&joined[it]))
        {
            let dot = |at: Point| Mark::Circle {
                center: at.into(),
                radius: DOT_RADIUS,
                fill: Ink::Wire,
                outline: Ink::Wire,
            };
            figure.marks.splice(
                0..0,
                NetFigure::new(Name::default(), false, &paths)
                    .dots
                    .into_iter()
                    .map(dot),
            );
        }
        figure.bounds = figure
            .marks
            .iter()
            .map(Mark::bounds)
            .chain([figure.bounds])
            .collect();
    }
}

/// The text at a part's pins, in the symbol's own coordinates.
fn tags(
    sheet: &Sheet,
    analysis: &Analysis,
    part: &Part,
    placed: &Placed,
    catalog: &BlockCatalog,
) -> Vec<Mark> {
    let is_wired = |input: &Input| !input.route.path.is_empty();
    let mut marks = Vec::new();
    let mut write = |text: String, pin: &Point, by: Spot, anchor, ink| {
        let at = spot(pin.x as f32 + by.x, pin.y as f32 + by.y);
        marks.extend((!text.is_empty()).then(|| Mark::text(text, at, anchor, LABEL_SIZE, ink)));
    };
    // A source on a rail needs no tag.
    let tagged = if part.rail(placed, catalog).is_some() {
        SOURCE
    } else {
        usize::MAX
    };
    for (input, pin) in part.inputs.iter().zip(&placed.symbol.inputs).take(tagged) {
        let by = if is_wired(input) {
            spot(0.2, -0.7)
        } else {
            spot(
                if input.feed == Feed::Open {
                    -0.6
                } else {
                    -0.25
                },
                0.0,
            )
        };
        write(
            input_tag(part, input, is_wired(input)),
            pin,
            by,
            Anchor::End,
            Ink::Label,
        );
    }
    // The width of a bus stands under its pin, where the name of the next pin would start.
    let (mut slashes, mut indent) = (Vec::new(), 0.0);
    for (output, pin) in part.outputs.iter().zip(&placed.symbol.outputs) {
        let tag = output_tag(sheet, &analysis.nets, part, output, is_wired);
        let has_label = analysis.nets[&output.net]
            .readers
            .iter()
            .any(|pin| !is_wired(&sheet[pin.0].inputs[pin.1]));
        write(
            tag,
            pin,
            if part.is_junction(catalog) {
                spot(0.8, -0.9)
            } else {
                spot(0.3 + std::mem::take(&mut indent), -0.7)
            },
            Anchor::Start,
            if has_label { Ink::Label } else { Ink::Faint },
        );
        if let Some(width) = analysis.width(&output.net).filter(|width| *width != 1) {
            write(
                width.to_string(),
                pin,
                spot(0.1, 0.8),
                Anchor::Start,
                Ink::Bus,
            );
            indent = text_width(&width.to_string(), LABEL_SIZE);
            let Spot { x, y } = (*pin).into();
            slashes.push(Mark::Line {
                points: vec![spot(x - 0.4, y + 0.5), spot(x + 0.1, y - 0.5)],
                ink: Ink::Bus,
                weight: LINE_WEIGHT,
            });
        }
    }
    if let Form::Input(width) | Form::Output(PortDecl { width, .. }) = &part.form
        && !matches!(width, Expr::Int(_))
    {
        let (x, anchor) = if part.inputs.is_empty() {
            (placed.symbol.size.x as f32 - 1.4, Anchor::End)
        } else {
            (1.0, Anchor::Start)
        };
        marks.push(Mark::text(
            shortened(&width.to_string()),
            spot(x, 2.6),
            anchor,
            0.9,
            Ink::Faint,
        ));
    }
    marks.extend(slashes);
    marks
}

impl NetFigure {
    fn new(name: Name, is_bus: bool, paths: &[&[Point]]) -> Self {
        let pieces = paths
            .iter()
            .flat_map(|path| path.array_windows())
            .map(|[a, b]| [*a.min(b), *a.max(b)]);
        let line = |[a, b]: &[Point; 2]| if a.y == b.y { (0, a.y) } else { (1, a.x) };
        let segments = (pieces.sorted_unstable_by_key(|piece| (line(piece), piece[0])))
            .coalesce(|a, b| {
                if line(&a) == line(&b) && b[0] <= a[1] {
                    Ok([a[0], a[1].max(b[1])])
                } else {
                    Err((a, b))
                }
            })
            .collect_vec();
        let arms = |point: Point| {
            let through = segments
                .iter()
                .filter(|segment| Bounds::around(**segment).contains(point.into()));
            through.flatten().filter(|end| **end != point).count()
        };
        let corners = paths
            .iter()
            .copied()
            .flatten()
            .copied()
            .filter(|_| paths.len() > 1);
        let dots = corners
            .sorted_unstable()
            .dedup()
            .filter(|corner| arms(*corner) > 2)
            .collect();
        Self {
            name,
            is_bus,
            bounds: Bounds::around(segments.iter().flatten().copied()),
            segments,
            dots,
        }
    }

    pub fn ink(&self) -> Ink {
        if self.is_bus { Ink::Bus } else { Ink::Wire }
    }

    pub fn weight(&self) -> f32 {
        if self.is_bus { BUS_WEIGHT } else { LINE_WEIGHT }
    }

    pub fn dot_radius(&self) -> f32 {
        DOT_RADIUS + self.weight() - LINE_WEIGHT
    }
}
