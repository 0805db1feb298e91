//! Schematics as SVG, from the same scene that the window draws.

use std::fmt::{self, Write};

use itertools::Itertools;

use super::marks::{Bounds, Ink, LINE_WEIGHT, Look, Mark, Spot, Text};
use super::scene::Scene;

const PIXELS_PER_STEP: f32 = 10.0;
const MARGIN: f32 = 2.0;

pub fn is_named_by(path: &std::path::Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("svg"))
}

pub fn print(scene: &Scene, title: &str) -> String {
    let mut svg = String::new();
    write_scene(&mut svg, scene, title).expect("a string takes any text");
    svg
}

fn write_scene(svg: &mut String, scene: &Scene, title: &str) -> fmt::Result {
    let bounds = if scene.bounds.is_nothing() {
        Bounds::around([Spot::default()])
    } else {
        scene.bounds
    }
    .grown(MARGIN);
    let [x, y, width, height] =
        [bounds.min.x, bounds.min.y, bounds.size().x, bounds.size().y].map(pixels);
    write!(
        svg,
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="{x} {y} {width} {height}" width="{width}" "#
    )?;
    writeln!(
        svg,
        r#"height="{height}" font-family="Ubuntu, Helvetica, Arial, sans-serif" stroke-linejoin="round">"#
    )?;
    writeln!(svg, "<title>{}</title>", escaped(title))?;
    writeln!(
        svg,
        r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{}"/>"#,
        color(Ink::Paper)
    )?;
    for net in &scene.nets {
        let path = net.segments.iter().format_with("", |[a, b], f| {
            f(&format_args!(
                "M{}L{}",
                pair((*a).into()),
                pair((*b).into())
            ))
        });
        let stroke = stroke(net.ink(), net.weight());
        writeln!(
            svg,
            r#"<path d="{path}" {stroke} stroke-linecap="square"><title>{}</title></path>"#,
            escaped(&net.name)
        )?;
        for dot in &net.dots {
            write_mark(
                svg,
                &Mark::Circle {
                    center: (*dot).into(),
                    radius: net.dot_radius(),
                    fill: net.ink(),
                    outline: net.ink(),
                },
            )?;
        }
    }
    for figure in &scene.figures {
        writeln!(svg, "<g>")?;
        figure
            .marks
            .iter()
            .try_for_each(|mark| write_mark(svg, mark))?;
        writeln!(svg, "</g>")?;
    }
    writeln!(svg, "</svg>")
}

fn write_mark(svg: &mut String, mark: &Mark) -> fmt::Result {
    let list = |points: &[Spot]| points.iter().copied().map(pair).join(" ");
    match mark {
        Mark::Line {
            points,
            ink,
            weight,
        } => {
            writeln!(
                svg,
                r#"<polyline points="{}" fill="none" {}/>"#,
                list(points),
                stroke(*ink, *weight)
            )
        }
        Mark::Area { points, fill } => {
            writeln!(
                svg,
                r#"<polygon points="{}" fill="{}" {}/>"#,
                list(points),
                color(*fill),
                stroke(Ink::Outline, LINE_WEIGHT)
            )
        }
        Mark::Circle {
            center,
            radius,
            fill,
            outline,
        } => {
            let [x, y, radius] = [center.x, center.y, *radius].map(pixels);
            writeln!(
                svg,
                r#"<circle cx="{x}" cy="{y}" r="{radius}" fill="{}" {}/>"#,
                color(*fill),
                stroke(*outline, LINE_WEIGHT)
            )
        }
        Mark::Text(Text {
            text,
            at,
            anchor,
            upward,
            size,
            ink,
        }) => {
            let (turn, anchor) = (
                if *upward { " rotate(-90)" } else { "" },
                ["start", "middle", "end"][*anchor as usize],
            );
            // Not every viewer knows `dominant-baseline`, so the baseline is lowered by hand.
            write!(
                svg,
                r#"<text transform="translate({}){turn}" y="{}" "#,
                pair(*at),
                pixels(0.35 * size)
            )?;
            writeln!(
                svg,
                r#"font-size="{}" text-anchor="{anchor}" fill="{}">{}</text>"#,
                pixels(*size),
                color(*ink),
                escaped(text)
            )
        }
    }
}

fn pixels(steps: f32) -> f32 {
    (steps * PIXELS_PER_STEP * 10.0).round() / 10.0
}

fn pair(spot: Spot) -> String {
    format!("{},{}", pixels(spot.x), pixels(spot.y))
}

fn color(ink: Ink) -> String {
    format!("#{:02x}", ink.rgb(Look::Light).iter().format(""))
}

fn stroke(ink: Ink, weight: f32) -> String {
    format!(
        r#"stroke="{}" stroke-width="{}""#,
        color(ink),
        pixels(weight)
    )
}

/// Text for an element's content. XML has no way to write most control characters.
fn escaped(text: &str) -> String {
    let text = text.replace(
        |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'),
        "\u{fffd}",
    );
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
