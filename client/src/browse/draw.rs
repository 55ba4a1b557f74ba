//! Lays out the list, the diff and the keys. Only the rows on the screen are ever made.

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Block, Clear, Paragraph, Row, Table, TableState};

use super::detail::Detail;
use super::lists::{Lists, Tab};
use super::{keys, text};
use crate::hosts::program;
use crate::output::{BOLD, DIM, escape, paint, warning_line};
use crate::render;

/// From this width on, the diff stands beside the list and not below it.
const WIDE: u16 = 150;

const BORDERS: u16 = 2;

pub(super) fn browser(frame: &mut Frame, lists: &mut Lists, detail: &mut Detail) {
    let [panes, _] = Layout::vertical([Fill(1), Length(1)]).areas(frame.area());
    let rows = u16::try_from(lists.current().items.len().max(1)).unwrap_or(u16::MAX);
    let [list_area, detail_area] = match panes.width >= WIDE {
        true => Layout::horizontal([Fill(1), Fill(1)]).areas(panes),
        false => {
            let height = rows.saturating_add(BORDERS).min(panes.height * 2 / 5);
            Layout::vertical([Length(height), Fill(1)]).areas(panes)
        }
    };
    let now = Timestamp::now();
    list(frame, list_area, lists, now);
    diff(frame, detail_area, lists, detail, now);
    footer(frame, &keys::footer(lists.tab));
}

pub(super) fn footer(frame: &mut Frame, rendered: &str) {
    let [_, area] = Layout::vertical([Fill(1), Length(1)]).areas(frame.area());
    frame.render_widget(Clear, area);
    frame.render_widget(text::line(rendered), area);
}

pub(super) fn label(rendered: &str) -> Line<'static> {
    text::line(&format!(" {rendered} "))
}

/// Such as "21-40 of 95", where not all of it shows.
pub(super) fn extent(top: usize, height: usize, total: usize) -> Line<'static> {
    match total > height {
        true => label(&format!("{}-{} of {total}", top + 1, top + height)).right_aligned(),
        false => Line::default(),
    }
}

fn list(frame: &mut Frame, area: Rect, lists: &mut Lists, now: Timestamp) {
    let block = Block::bordered()
        .title(label(&tabs(lists.tab)))
        .title(scope(lists).map_or_else(Line::default, |it| label(&it).right_aligned()));
    let (inner, nothing) = (block.inner(area), nothing(lists));
    let (list, height) = (lists.current(), usize::from(inner.height.max(1)));
    list.top = list.top.min(list.items.len().saturating_sub(height));
    list.top = list
        .top
        .clamp((list.selected + 1).saturating_sub(height), list.selected);
    frame.render_widget(
        block.title_bottom(extent(list.top, height, list.items.len())),
        area,
    );
    if list.items.is_empty() {
        return frame.render_widget(label(&paint(DIM, nothing)), inner);
    }

    let shown = list.items.iter().skip(list.top).take(height);
    let cells: Vec<_> = shown.map(|item| item.cells(now)).collect();
    let width_of = |column: usize, most: u16| {
        let widths = cells
            .iter()
            .map(|row| console::measure_text_width(&row[column]));
        widths.max().unwrap_or(0).min(most.into()) as u16
    };
    let [name, first_fact, second_fact] = [0, 2, 3].map(|column| width_of(column, inner.width / 4));
    let words = inner
        .width
        .saturating_sub(name + first_fact + second_fact + 4);
    let widths = [name, words, first_fact, second_fact];
    let row = |cells: &[String; 4]| {
        let fit = |(cell, width): (&String, u16)| {
            text::line(&console::truncate_str(cell, width.into(), "…"))
        };
        Row::new(cells.iter().zip(widths).map(fit))
    };
    let table = Table::new(cells.iter().map(row), widths.map(Length))
        .row_highlight_style(Style::new().reversed())
        .highlight_symbol(">");
    let mut state = TableState::new().with_selected(list.selected - list.top);
    frame.render_stateful_widget(table, inner, &mut state);
}

fn tabs(shown: Tab) -> String {
    let name = |(tab, name): (Tab, &str)| match tab == shown {
        true => paint(BOLD, format!("[{name}]")),
        false => name.into(),
    };
    let names = Tab::ALL
        .into_iter()
        .zip(["1 Sessions", "2 Turns", "3 Backups"]);
    names.map(name).collect::<Vec<_>>().join("  ")
}

/// What the list is of.
fn scope(lists: &Lists) -> Option<String> {
    match lists.tab {
        Tab::Sessions if lists.query.is_empty() => None,
        Tab::Sessions => Some(format!("with {}", render::first_words(&lists.query, 30))),
        Tab::Turns => lists.session.as_ref().map(|session| {
            let host = session.host.map(|host| program(host).title().to_owned());
            let name = host.unwrap_or_else(|| format!("{:.20}", escape(&session.id)));
            format!("{name}, attempt {}", session.attempt)
        }),
        Tab::Backups => None,
    }
}

fn nothing(lists: &Lists) -> &'static str {
    match lists.tab {
        Tab::Sessions if lists.query.is_empty() => "No session is recorded in this worktree.",
        Tab::Sessions => "No session has that. Esc shows them all.",
        Tab::Turns => "This session has no turn yet. 1 lists the others.",
        Tab::Backups => "There is no backup yet. Each move makes one.",
    }
}

fn diff(frame: &mut Frame, area: Rect, lists: &Lists, detail: &mut Detail, now: Timestamp) {
    let item = lists.selected();
    let block =
        Block::bordered().title(item.map_or_else(Line::default, |it| label(&it.title(now))));
    let inner = block.inner(area);
    let mut heading: Vec<_> = lists.warnings.iter().map(|it| warning_line(it)).collect();
    heading.extend(
        item.map(|item| item.introduction())
            .filter(|it| !it.is_empty()),
    );
    let heading: Vec<_> = heading
        .iter()
        .flat_map(|it| text::wrapped(it, inner.width))
        .collect();

    let loading = Vec::from_iter(detail.is_loading().then(|| paint(DIM, "Loading…")));
    let body = detail.lines.as_ref().unwrap_or(&loading);
    let (total, height) = (heading.len() + body.len(), usize::from(inner.height));
    let top = detail.top.min(total.saturating_sub(height));
    let of_body = body.iter().skip(top.saturating_sub(heading.len()));
    let rows = heading
        .into_iter()
        .skip(top)
        .chain(of_body.map(|it| text::line(it)));
    let rows: Vec<_> = rows.take(height).collect();
    let widest = rows.iter().map(Line::width).max().unwrap_or(0);
    let hidden = u16::try_from(widest)
        .unwrap_or(u16::MAX)
        .saturating_sub(inner.width);
    (detail.top, detail.left, detail.height) = (top, detail.left.min(hidden), height);

    let scrolls = (total > height).then(|| keys::hints(&[("space", "more"), ("b", "back")]));
    let pans = (hidden > 0).then(|| keys::hints(&[("← →", "sideways")]));
    let hints = scrolls.into_iter().chain(pans);
    let block = hints.fold(block, |block, hint| block.title_bottom(label(&hint)));
    let block = block.title_bottom(extent(top, height, total));
    frame.render_widget(
        Paragraph::new(rows).scroll((0, detail.left)).block(block),
        area,
    );
}
