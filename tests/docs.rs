//! Each relative link in the docs leads to a file, and its anchor to a heading there.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use walkdir::WalkDir;

use crate::support::{has_extension, repository};

#[test]
fn every_link_leads_somewhere() {
    let mut checked = 0;
    let mut broken = Vec::new();
    for page in pages() {
        for link in relative_links(&page) {
            checked += 1;
            if !leads_somewhere(&page, &link) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(checked > 0, "no link was found");
    assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
}

fn pages() -> Vec<PathBuf> {
    let mut pages = Vec::new();
    for root in ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", "docs"] {
        for entry in WalkDir::new(repository().join(root)) {
            let path = entry.unwrap().into_path();
            if has_extension(&path, "md") {
                pages.push(path);
            }
        }
    }
    pages
}

/// The lines of a page that lie outside fenced code.
fn prose(page: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    // The backticks of the open fence, or 0. Only a fence of at least as many closes it.
    let mut open_fence = 0;
    for line in fs::read_to_string(page).unwrap().lines() {
        let backticks = line.trim_start().chars().take_while(|c| *c == '`').count();
        if open_fence > 0 {
            if backticks >= open_fence {
                open_fence = 0;
            }
        } else if backticks >= 3 {
            open_fence = backticks;
        } else {
            lines.push(line.to_owned());
        }
    }
    assert_eq!(open_fence, 0, "{} ends inside a fence", page.display());
    lines
}

/// The target of each `[text](target)` that has no scheme, such as `https:`.
fn relative_links(page: &Path) -> Vec<String> {
    let mut links = Vec::new();
    for line in prose(page) {
        for rest in line.split("](").skip(1) {
            if let Some((target, _)) = rest.split_once(')')
                && !target.contains(':')
            {
                links.push(target.to_owned());
            }
        }
    }
    links
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if path.is_empty() {
        page.to_owned()
    } else {
        page.parent().unwrap().join(path)
    };
    if anchor.is_empty() {
        return target.exists();
    }
    target.is_file() && anchors(&target).contains(&anchor.to_owned())
}

/// The anchors of a page's headings. GitHub adds `-1`, `-2` and so on to those that repeat.
fn anchors(page: &Path) -> Vec<String> {
    let mut slugs = Vec::new();
    for line in prose(page) {
        if line.starts_with('#')
            && let Some(heading) = line.trim_start_matches('#').strip_prefix(' ')
        {
            slugs.push(slug(heading));
        }
    }
    let mut anchors = Vec::new();
    for (slug, count) in slugs.into_iter().counts() {
        anchors.extend((1..count).map(|repeat| format!("{slug}-{repeat}")));
        anchors.push(slug);
    }
    anchors
}

/// A heading as GitHub spells it in an anchor: in lower case, with hyphens, without punctuation.
fn slug(heading: &str) -> String {
    let mut slug = heading.trim().to_lowercase().replace(' ', "-");
    slug.retain(|c| c.is_alphanumeric() || c == '-' || c == '_');
    slug
}

#[test]
fn the_page_has_the_types_of_the_protocol() {
    let path = repository().join("web/src/engine/types.ts");
    let generated = lakeloom_core::protocol::typescript();
    if crate::support::is_updating() {
        fs::write(&path, &generated).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap() == generated;
    assert!(
        is_current,
        "`make types` writes web/src/engine/types.ts anew"
    );
}
